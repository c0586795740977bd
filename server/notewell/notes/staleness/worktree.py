"""Whether what a note cites is still in a worktree. It reads files, and asks git about renames."""

from __future__ import annotations

import json
import os
import posixpath
import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.format.model import Name
from notewell.notes.staleness.cites import mentions
from notewell.notes.staleness.losses import Loss
from notewell.notes.staleness.names import CITE
from notewell.notes.store.files import read_text, stamp_of
from notewell.notes.store.git import ask_git
from notewell.notes.store.identity import Place, true_path

_STATE_FILES = ("index", "HEAD", "logs/HEAD", "reftable/tables.list")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"(?m)^([^\s:#=][^:#=\n]{0,500}+)::?(?![:=])")
_INCLUDE = re.compile(r"(?m)^-?s?include[ \t]+(.+)")
_MOST_RENAMES, _MOST_REMEMBERED, _MOST_HASHED = 8, 5000, 200

# By worktree and path: the state of git when it was looked up, and where the path went.
Renames = dict[tuple[str, str], tuple[str, str | None]]


class Worktree:
    """One call's view. A cite is a path from the top, `DIR/package.json#SCRIPT` or `DIR/Makefile#TARGET`."""

    def __init__(self, place: Place, renames: Renames, seconds: float) -> None:
        self._place, self._top, self._renames = place, place.worktree, renames
        self._names: dict[str, set[str] | None] = {}
        self._hidden: dict[str, bool] = {}
        # How long git may take in all. Past that, a stale note is offered no new path until a later call.
        self.seconds = seconds

    def cites_of(self, texts: Sequence[str], cwd: str) -> list[tuple[str, ...]]:
        """For each text, what it names that exists now. What git ignores comes and goes, and does not count."""
        here = os.path.relpath(true_path(cwd), self._top).replace(os.sep, "/")
        found = [self._existing(text, here) for text in texts]
        paths = "".join(f"./{path}\0" for path in {cite.partition("#")[0] for cites in found for cite in cites})
        if paths and self._place.git_dir:
            ignored = (ask_git(self._top, "check-ignore", "-z", "--stdin", given=paths) or "").split("\0")
            found = [[cite for cite in cites if f"./{cite.partition('#')[0]}" not in ignored] for cites in found]
        return [tuple(cites) for cites in found]

    def missing(self, cites: Sequence[str]) -> list[str]:
        gone = (cite for cite in cites if _is_inside(cite) and not self._has(cite))
        return [cite for cite in gone if not self.is_left_out(cite.partition("#")[0])]

    def losses(self, cites: Sequence[str]) -> list[Loss]:
        return [Loss(Name(CITE, cite), self.renamed(cite)) for cite in self.missing(cites)]

    def renamed(self, path: str) -> str | None:
        if "#" in path or not self._place.git_dir:
            return None
        state = git_state(self._place)
        known = self._renames.get((self._top, path))
        if known and (self._has(known[1]) if known[1] else known[0] == state):
            return known[1]
        new: str | None = path
        for _ in range(_MOST_RENAMES):
            new = self._next_name(new) if new and not self._has(new) else new
        new = new if new and self._has(new) else None
        if new or self.seconds > 0:
            if len(self._renames) > _MOST_REMEMBERED:
                self._renames.clear()
            self._renames[self._top, path] = (state, new)
        return new

    def _existing(self, text: str, here: str) -> list[str]:
        named, found = mentions(text), []
        for path in named.paths:
            path = path.removeprefix(self._top.replace(os.sep, "/") + "/")
            # Of a pattern, the folder in front of it can go missing.
            path = path.partition("*")[0].rpartition("/")[0] if "*" in path else path
            options = (posixpath.normpath(posixpath.join(base, path)) for base in (".", here))
            found += [each for each in options if self._is_citable(each)][:1]
        folders = [*(path for path in found if os.path.isdir(os.path.join(self._top, path))), here, "."]
        for files, names in ((("package.json",), named.scripts), (_MAKEFILES, named.targets)):
            for name in names:
                manifests = (posixpath.normpath(f"{folder}/{file}") for folder in folders for file in files)
                found += [f"{file}#{name}" for file in manifests if name in (self._defined(file) or ())][:1]
        return list(dict.fromkeys(found))

    def _is_citable(self, path: str) -> bool:
        """What is in a submodule or behind a link may be missing from a worktree without being gone."""
        if "#" in path or not _is_inside(path) or not os.path.lexists(os.path.join(self._top, path)):
            return False
        folders = [Path(self._top, each) for each in Path(path).parents[:-1]]
        return not any(folder.is_symlink() or (folder / ".git").exists() for folder in folders)

    def is_left_out(self, path: str) -> bool:
        """Whether a sparse checkout only hides it. If git has no time to say, it counts as hidden."""
        if not (self._place.git_dir and os.path.exists(os.path.join(self._place.git_dir, "info", "sparse-checkout"))):
            return False
        if path not in self._hidden:
            listed = self._git("ls-files", "-t", "--sparse", "--", f":(literal){path}")
            self._hidden[path] = listed.startswith("S") or self.seconds <= 0
        return self._hidden[path]

    def _has(self, cite: str) -> bool:
        file, _, name = cite.partition("#")
        if not name:
            return os.path.lexists(os.path.join(self._top, file))
        folder, base = posixpath.split(file)
        others = [posixpath.join(folder, each) for each in _MAKEFILES] if base in _MAKEFILES else [file]
        # A file that cannot be read, as in the middle of a merge, proves nothing.
        return any(names is None or _defines(names, name) for names in map(self._defined, others))

    def _defined(self, file: str) -> set[str] | None:
        if file not in self._names:
            self._names[file] = None
            with suppress(NotewellError, OSError, ValueError, TypeError, AttributeError, RecursionError):
                text = self._read(Path(self._top, file))
                is_json = file.endswith(".json")
                self._names[file] = (
                    {*json.loads(text or "{}").get("scripts", ())} if is_json else self._targets(file, text)
                )
        return self._names[file]

    def _targets(self, file: str, text: str) -> set[str]:
        folder = Path(self._top, file).parent
        included = (name.removeprefix("./") for line in _INCLUDE.findall(text) for name in line.split())
        patterns = [name for name in included if _is_inside(name) and "**" not in name]
        texts = [text, *(self._read(path) for pattern in patterns[:50] for path in folder.glob(pattern))]
        found = {name for each in texts for names in _RULE.findall(each.replace("\\\n", " ")) for name in names.split()}
        # Only make could say what a file that is named through a variable defines.
        if any("$" in name and not name.endswith((".d", ".d)", "DEPS)")) for name in patterns):
            found.add("%")
        return found

    def _read(self, path: Path) -> str:
        return read_text(path, limits.MB) if path.is_file() else ""

    def _next_name(self, path: str) -> str | None:
        """From the staged changes, the untracked files, or else from the last commit that touched the path."""
        listing = ("-r", "-M", "-z", "--name-status", "--diff-filter=R")
        if new := _moved(path, self._git("diff-index", "--cached", *listing, "HEAD")):
            return new
        if new := _moved(path, self._unstaged_renames(path)):
            return new
        commit = self._git("rev-list", "-1", "HEAD", "--", f":(literal){path}").strip()
        return _moved(path, self._git("diff-tree", "--no-commit-id", *listing, commit)) if commit else None

    def _unstaged_renames(self, path: str) -> str:
        """An editor's rename leaves a tracked file gone, and an untracked one with its content. Listed as git would."""
        entries = (
            each.split("\t", 1) for each in self._git("ls-files", "-sz", "--", f":(literal){path}").split("\0")[:-1]
        )
        gone = {about.split()[1]: old for about, old in entries}
        others = self._git("ls-files", "-oz", "--exclude-standard").split("\0")[:-1] if gone else []
        endings = {os.path.splitext(old)[1] for old in gone.values()}
        alike = [new for new in others if os.path.splitext(new)[1] in endings and not new.endswith("/")][:_MOST_HASHED]
        hashes = self._git("hash-object", "--no-filters", "--", *alike).split() if alike else []
        return "".join(f"R\0{gone[hash]}\0{new}\0" for hash, new in zip(hashes, alike, strict=False) if hash in gone)

    def _git(self, *arguments: str) -> str:
        start = time.monotonic()
        output = ask_git(self._top, *arguments, seconds=self.seconds) if self.seconds > 0 else None
        self.seconds -= time.monotonic() - start
        return output or ""


def git_state(place: Place) -> str:
    """It changes with every commit, checkout and `git add`."""
    return str([stamp_of(os.path.join(place.git_dir or "", name)) for name in _STATE_FILES])


def _defines(names: set[str], name: str) -> bool:
    return name in names or any(fnmatchcase(name, each.replace("%", "*")) for each in names if "%" in each)


def _moved(path: str, listing: str) -> str | None:
    """A folder went where most of its files did."""
    fields, votes = listing.split("\0"), Counter[str]()
    for old, new in zip(fields[1::3], fields[2::3], strict=False):
        if f"{old}/".startswith(f"{path}/") and new.endswith(old[len(path) :]):
            votes[new.removesuffix(old[len(path) :])] += 1
    return votes.most_common(1)[0][0] if votes else None


def _is_inside(path: str) -> bool:
    parts = path.partition("#")[0].replace("\\", "/").split("/")
    return parts[0] not in ("", ".", ".git") and ".." not in parts and "\0" not in path and ":" not in parts[0]
