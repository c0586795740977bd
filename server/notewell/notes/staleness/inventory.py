"""Looking for names in the code: in a worktree as it is now, or at one of its commits."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from pathlib import Path

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.format.model import Name
from notewell.notes.staleness import manifests
from notewell.notes.staleness.names import COMMAND, DEPENDENCY, PATH, SYMBOL, TYPE
from notewell.notes.staleness.worktree import git_state
from notewell.notes.store.files import read_text, stamp_of
from notewell.notes.store.git import ask_git
from notewell.notes.store.identity import Place

# What only talks about the code goes on naming a thing long after it has gone.
_NOT_CODE = (
    *("*.md", "*.mdc", "*.mdx", "*.rst", "*.adoc", "*.lock", "*-lock.*", "*.sum", "*.svg", "*.map", "*.min.*", "*.log"),
    *("*.jsonl", "*CHANGELOG*", ".specstory", ".claude", ".cursor", ".serena", ".cursorrules"),
)
_DEFINING = "(class|interface|struct|enum|type|trait|object|record|function|const|def|as)"
_IS_TEST = re.compile(r"(?i)test|spec|fixture|example")
_IS_SAMPLE = re.compile(r"(?:fixtures|testdata|test_data|tests?/(?:resources|data)|node_modules|vendor)/")
_MANIFEST = re.compile(
    "|".join("(?:^|/)" + re.escape(each).replace(r"\*", "[^/]*") + "$" for each in manifests.PATTERNS)
)
_SEARCHED_AT_ONCE, _MOST_MANIFESTS = 200, 500
_TOKEN = re.compile(r"[\w-]+|\S")


class OutOfTimeError(Exception):
    """Git gave no answer, so nothing is known."""


class Git:
    """All that is asked of it shares one time limit."""

    def __init__(self, place: Place, seconds: float) -> None:
        self.place, self._deadline = place, time.monotonic() + seconds

    def ask(self, *arguments: str) -> str:
        seconds = self._deadline - time.monotonic()
        if seconds <= 0 or (output := ask_git(self.place.worktree, *arguments, seconds=seconds)) is None:
            raise OutOfTimeError
        return output

    @cached_property
    def commits(self) -> list[tuple[int, str]]:
        """The time and the name of each, newest first."""
        lines = self.ask("rev-list", "--first-parent", "--timestamp", "-20000", "--ignore-missing", "HEAD", "--")
        return [(int(moment), name) for moment, name in map(str.split, lines.splitlines())]


class Inventory:
    def __init__(self, git: Git, commit: str | None = None) -> None:
        self._git, self._commit, self._top = git, commit, git.place.worktree

    def find(self, names: Collection[Name], *, is_lenient: bool = False) -> dict[Name, str]:
        """A file that shows each name that is there. If it `is_lenient`, a program that is still run counts too."""
        found = {name: file for name in names if name.kind == PATH and (file := self._ending_in(name.text))}
        declarable = [name for name in names if name.kind in (COMMAND, DEPENDENCY)]
        for file, declared in self._manifests() if declarable else ():
            if declared or is_lenient:
                found |= {name: file for name in declarable if name not in found and _has(declared, name, is_lenient)}
        for name in (name for name in declarable if is_lenient and name.kind == DEPENDENCY and name not in found):
            files = self._grep("-l", "-F", "-e", f'"{name.text}', "-e", f"'{name.text}").split("\0")
            running = (file for file in files if file and not _IS_TEST.search(file))
            if file := next((each for each in running if still_shows(self._top, each, name)), ""):
                found[name] = file
        words = [name for name in names if name.kind in (SYMBOL, TYPE)]
        for start in range(0, len(words), _SEARCHED_AT_ONCE):
            found |= self._search(words[start : start + _SEARCHED_AT_ONCE])
        return found

    def new_name(self, name: Name, file: str) -> str | None:
        """What took the name's place in a line of that file: since the last commit, or in the last that dropped it."""
        runner, _, old = name.text.rpartition(" ")
        plain = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv")
        path = ("--", f":(literal){file}")
        # As a whole word, since the new name often has the old one in it.
        dropping = ("--pickaxe-regex", f"-S(^|[^[:alnum:]_-]){old}([^[:alnum:]_-]|$)")
        for asked in (("diff", *plain, "HEAD"), ("log", "-1", "-p", "--format=", *plain, *dropping)):
            new = _replacement(old, self._git.ask(*asked, *path)) if self._git.commits else None
            if new and self.find([renamed := Name(name.kind, f"{runner} {new}".strip())]):
                return renamed.text
        return None

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """The paths of all files and folders, by their last part."""
        listing = ["ls-files", "-co", "--exclude-standard"]
        if self._commit:
            listing = ["ls-tree", "-r", "--name-only", self._commit]
        files, found = self._git.ask(*listing, "-z").split("\0"), dict[str, list[str]]()
        folders = {file.rpartition("/")[0] for file in files}
        all_folders = {each.as_posix() for folder in folders for each in (Path(folder), *Path(folder).parents)}
        for path in [*files, *sorted(all_folders)]:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def _ending_in(self, end: str) -> str | None:
        paths = (path for path in self._files.get(end.rpartition("/")[2], ()) if f"/{path}".endswith(f"/{end}"))
        return next((path for path in paths if self._commit or os.path.lexists(os.path.join(self._top, path))), None)

    def _manifests(self) -> Iterator[tuple[str, manifests.Declared | None]]:
        if self._commit:
            for file in _nearest_first(path for paths in self._files.values() for path in paths):
                text = self._git.ask("cat-file", "blob", f"{self._commit}:{file}")
                yield file, manifests.declared(file, text.removeprefix("\ufeff"))
            return
        state = git_state(self._git.place)
        if _tracked.get(self._top, ("",))[0] != state:
            listed = self._git.ask("ls-files", "-z", "--", *(f"*{each}" for each in manifests.PATTERNS))
            _tracked[self._top] = state, _nearest_first(listed.split("\0"))
        for file in dict.fromkeys([*_nearest_first(os.listdir(self._top)), *_tracked[self._top][1]]):
            yield file, _declared(Path(self._top, file), stamp_of(Path(self._top, file)))

    def _grep(self, *options: str) -> str:
        where = self._commit or "--untracked"
        plain = ("-I", "-z", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
        return self._git.ask("grep", *plain, *options, where, "--", *(f":!{each}" for each in _NOT_CODE))

    def _search(self, names: list[Name]) -> dict[Name, str]:
        """The file that defines a name is the best witness, and a test the worst."""
        pattern = f"({_DEFINING} +)?({'|'.join({name.text for name in names})})"
        output = self._grep("-o", "-w", "-E", "-e", pattern)
        # By word: whether it is only used there, whether that is a test, and the file.
        best: dict[str, tuple[bool, bool, str]] = {}
        for file, _, match in (line.partition("\0") for line in set(output.split("\n")) if "\0" in line):
            word, file = match.rpartition(" ")[2], file.removeprefix(f"{self._commit}:")
            rank = (word == match, _IS_TEST.search(file) is not None, file)
            best[word] = min(rank, best.get(word, rank))
        return {
            name: best[name.text][2]
            for name in names
            if name.text in best and not (name.kind == TYPE and best[name.text][0])
        }


# By worktree: the state of git, and the manifests that it tracked then.
_tracked: dict[str, tuple[str, list[str]]] = {}


def still_shows(top: str, file: str, name: Name) -> bool:
    """It asks git nothing, and reads a file only when that has changed."""
    path = Path(top, file)
    return os.path.lexists(path) if name.kind == PATH else _shows(path, stamp_of(path), name)


@lru_cache(8192)
def _shows(path: Path, stamp: object, name: Name) -> bool:
    if not stamp:
        return False
    if name.kind in (COMMAND, DEPENDENCY) and _is_manifest(path.as_posix()):
        return _has(_declared(path, stamp), name, is_lenient=True)
    with suppress(OSError), path.open("rb") as file:
        text = file.read(limits.FILE_BYTES if path.is_file() else 0).decode(errors="replace")
        defining = {TYPE: f"{_DEFINING} +", DEPENDENCY: "[\"']"}.get(name.kind, r"(?<!\w)")
        return name.text in text and re.search(rf"{defining}{re.escape(name.text)}\b", text) is not None
    return True


@lru_cache(1024)
def _declared(path: Path, _: object) -> manifests.Declared | None:
    with suppress(OSError, NotewellError):
        return manifests.declared(path.name, read_text(path, limits.MB) if path.is_file() else "")
    return None


def _has(declared: manifests.Declared | None, name: Name, is_lenient: bool) -> bool:
    if declared is None:
        return True
    if name.kind == COMMAND:
        return name.text in declared.commands
    return name.text in declared.dependencies or (is_lenient and name.text in declared.used)


def _nearest_first(paths: Iterable[str]) -> list[str]:
    """Of these paths, the project's manifests."""
    found = (path for path in paths if _is_manifest(path) and not _IS_SAMPLE.search(path))
    return sorted(found, key=lambda path: (path.count("/"), path))[:_MOST_MANIFESTS]


def _is_manifest(path: str) -> bool:
    return _MANIFEST.search(path) is not None


def _replacement(old: str, diff: str) -> str | None:
    """The new word that stands where the old one did, in a line that is otherwise much the same."""
    for hunk in diff[: limits.MB].split("\n@@"):
        removed, added = (
            [_TOKEN.findall(line[1:300]) for line in hunk.split("\n") if line[:1] == sign] for sign in "-+"
        )
        known = {word for line in removed for word in line}
        for before, after in ((a, b) for a in removed if old in a for b in added[:50] if len(a) == len(b)):
            new: str = after[before.index(old)]
            changed = sum(ours != theirs for ours, theirs in zip(before, after, strict=True))
            is_kin = SequenceMatcher(None, old.lower(), new.lower()).ratio() >= 0.5 or len(removed) == len(added) == 1
            if new not in known and changed * 4 <= max(len(before), 4) and is_kin and re.fullmatch(r"[\w-]+", new):
                return new
    return None
