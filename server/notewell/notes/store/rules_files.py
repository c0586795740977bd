"""The files that a repository keeps for agents: where they are, and when each applies."""

import json
import os
import posixpath
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.format.ending import is_inside
from notewell.notes.format.globs import covers
from notewell.notes.format.keys import sha1
from notewell.notes.store.files import Stamp, make_folder, read_text, stamp_of, write_json
from notewell.notes.store.git import ask_git
from notewell.notes.store.identity import Place, from_disk, on_disk

_FILES = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md"),
    *(".gemini/GEMINI.md", ".github/copilot-instructions.md", ".junie/guidelines.md", ".junie/AGENTS.md"),
    *(".cursorrules", ".windsurfrules", ".clinerules", ".roorules", ".kilocoderules"),
)
# With whether a file in it applies always, if it does not say.
_FOLDERS = {
    **dict.fromkeys((".cursor/rules", ".github/instructions", ".serena/memories"), False),
    **dict.fromkeys(("memory-bank", ".kilocode/rules/memory-bank"), False),
    **dict.fromkeys((".kiro/steering", ".clinerules"), True),
    **{f".{name}/rules": True for name in ("claude", "roo", "kilo", "kilocode", "continue", "amazonq", "augment")},
    **{f".{name}/rules": True for name in ("windsurf", "devin", "agent", "agents", "trae")},
}
_A_FILE, _A_FOLDER = ("|".join(map(re.escape, names)) for names in (_FILES, _FOLDERS))
_PATH = re.compile(rf"(?:(?P<folder>.+?)/)??(?:{_A_FILE}|(?P<in>{_A_FOLDER})/.+\.mdc?)")
_STARTS = {name.partition("/")[0] for name in (*_FILES, *_FOLDERS)}
_MOST_FILES, _MOST_HOPS, _FRESH_SECONDS = 1000, 4, 10
# A file's time lags behind the clock by up to this much.
_CLOCK_STEP = 0.02


class RulesFile(NamedTuple):
    """It is for the files in its `folder` that its `patterns` match. With none, it is only searched."""

    folder: str
    patterns: tuple[str, ...]

    @property
    def is_always(self) -> bool:
        return self.patterns == ("**",)

    def applies_to(self, path: str) -> bool:
        inner = path[len(self.folder) :].lstrip("/")
        is_within = is_inside(path, self.folder) and not os.path.isabs(path)
        return is_within and (self.is_always or any(covers(each, inner) for each in self.patterns))


class RulesFiles:
    """Those at the top are looked for with every call. Git lists the nested ones, and that list is kept."""

    def __init__(self, place: Place, internal: Path) -> None:
        self._place, self._top = place, Path(place.worktree)
        self._real: dict[str, str] = {}
        self._list = internal / f"nested-{sha1(place.worktree, 12)}.json"

    def find(self) -> dict[str, RulesFile]:
        """By their paths from the top. A link stands for its target, and an included file is on its host's terms."""
        found: dict[str, RulesFile] = {}
        for name in [*self._in(""), *self._kept()[1]][:_MOST_FILES]:
            if not (file := self.terms_of(name)):
                continue
            for each in filter(None, map(self.resolved, [name, *self.included_by(name)])):
                found[each] = max(found.get(each, file), file, key=_reach)
        return found

    def terms_of(self, name: str) -> RulesFile | None:
        """None if it is no rules file."""
        if not ((match := _PATH.fullmatch(name)) and (real := self.resolved(name))):
            return None
        is_always = _FOLDERS.get(match["in"], True) and "/memory-bank/" not in name
        path = os.path.join(self._place.worktree, on_disk(real))
        return RulesFile(match["folder"] or "", _front(path, stamp_of(path), is_always)[0])

    def included_by(self, name: str) -> list[str]:
        found, last = list[str](), [name] if name.endswith(_FILES) else []
        for _ in range(_MOST_HOPS if last else 0):
            paths = {
                each: os.path.join(self._place.worktree, on_disk(real))
                for each in last
                if (real := self.resolved(each))
            }
            named = (
                posixpath.normpath(posixpath.join(posixpath.dirname(each), other))
                for each, path in paths.items()
                for other in _front(path, stamp_of(path), True)[1]
            )
            found += (last := [each for each in dict.fromkeys(named) if each not in found and self.resolved(each)])
        return found

    def resolved(self, name: str) -> str | None:
        """A link in somebody's repository can lead anywhere, so it counts only if it leads to Markdown in there."""
        folder, file = os.path.split(path := os.path.join(self._place.worktree, on_disk(name)))
        if folder not in self._real:
            self._real[folder] = os.path.realpath(folder)
        real = os.path.realpath(path) if os.path.islink(path) else os.path.join(self._real[folder], file)
        if not (real.startswith(self._place.worktree + os.sep) and os.path.isfile(real)):
            return None
        inner = from_disk(real[len(self._place.worktree) + 1 :].replace(os.sep, "/"))
        is_rules = inner == name or inner.endswith((".md", ".mdc", *_FILES))
        return inner if is_rules and "/.git/" not in f"/{inner}" else None

    def list_nested(self, seconds: float, near: Iterable[str] = (), *, is_due: bool = False) -> bool:
        """Asks git anew if that `is_due`, or if unknown ones lie above the paths `near`. Returns whether it did."""
        listed, nested, seen = self._kept()
        folders = {"/".join(parts[:n]) for each in near for parts in [each.split("/")] for n in range(len(parts) + 1)}
        above = {name for folder in folders - {""} if not os.path.isabs(folder) for name in self._in(folder)}
        changed = (stamp_of(f"{self._place.git_dir}/index") or (0,))[0] if self._place.git_dir else 0
        is_old = changed / 1e9 > listed - _CLOCK_STEP or abs(time.time() - listed) > _FRESH_SECONDS
        if above <= {*nested, *seen} and not (is_due and is_old):
            return False
        if self._place.git_dir:
            specs = [*(f":(glob)*/**/{name}" for name in _FILES), *(f":(glob)*/**/{name}/**" for name in _FOLDERS)]
            listing = ask_git(str(self._top), "ls-files", "-zco", "--exclude-standard", "--", *specs, seconds=seconds)
        else:
            listing = None
        names = {*nested, *above} if listing is None else {*listing.split("\0")}
        nested = sorted(name for name in names if (match := _PATH.fullmatch(name)) and match["folder"])
        with suppress(OSError):
            if self._list.parent.parent.is_dir():
                make_folder(self._list.parent)
                write_json(self._list, [time.time(), nested, sorted({*seen, *above} - {*nested})], durable=False)
        return True

    def _kept(self) -> tuple[float, list[str], list[str]]:
        """When git was asked, what it listed, and those that it left out."""
        with suppress(OSError, ValueError, TypeError):
            listed, nested, seen = json.loads(self._list.read_bytes())
            return float(listed), [*map(str, nested)], [*map(str, seen)]
        return 0, [], []

    def _in(self, folder: str) -> Iterator[str]:
        base = self._top / on_disk(folder)
        try:
            present = _STARTS & {*os.listdir(base)}
        except (OSError, ValueError):
            return
        for name in (each for each in _FILES if each.partition("/")[0] in present and os.path.isfile(base / each)):
            yield posixpath.join(folder, name)
        for name in (each for each in _FOLDERS if each.partition("/")[0] in present):
            for parent, _, files in sorted(os.walk(base / name)):
                inner = from_disk(Path(parent).relative_to(self._top).as_posix())
                yield from (f"{inner}/{from_disk(each)}" for each in sorted(files) if each.endswith((".md", ".mdc")))


def _reach(file: RulesFile) -> tuple[bool, bool, int]:
    return file.is_always, bool(file.patterns), -len(file.folder)


@lru_cache(2048)
def _front(path: str, _: Stamp | None, is_always: bool) -> tuple[tuple[str, ...], list[str]]:
    """Its patterns, and what it includes."""
    from notewell.notes.documents.documents import includes_in, patterns_of

    text = ""
    with suppress(OSError, NotewellError):
        text = read_text(Path(path), limits.NOTE_BYTES)
    return patterns_of(text, is_always=is_always), includes_in(text)
