"""The notes that an agent need not be sent, as it reads a file that says the same by itself."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from notewell import limits
from notewell.agents.agent import Agent
from notewell.errors import NotewellError
from notewell.notes.format.model import CLAUDE, LINKED, RULES, Note
from notewell.notes.format.text import outline
from notewell.notes.project.opening import Project
from notewell.notes.store.files import Stamp, read_text, stamp_of
from notewell.notes.store.identity import from_disk, on_disk

# What Claude Code reads of its MEMORY.md.
_MEMORY_LINES, _MEMORY_BYTES = 200, 25_000


class ReadAnyway:
    """It goes by what the files say now, in this worktree. The agent is `touching` some files, from the top."""

    def __init__(self, project: Project, touching: Sequence[str] = ()) -> None:
        self._project, self._touching = project, [each for each in touching if not os.path.isabs(each)]

    def __contains__(self, note: Note) -> bool:
        is_copy = note.source.startswith("import") or note.id in self._project.promoted
        if not (is_copy or note.scope in LINKED) or not self._project.agent:
            return False
        if note.scope == RULES and self.has_whole(note.file):
            return True
        statement = outline(note.statement)
        return any(statement in each for each in self._statements(with_memory=note.scope == CLAUDE or is_copy))

    def has_whole(self, file: str) -> bool:
        return self._files.get(file, 0) >= limits.NOTE_BYTES

    def _statements(self, *, with_memory: bool) -> Iterator[frozenset[str]]:
        place, agent = self._project.place, self._project.agent
        if not (place and agent):
            return
        for name, most in self._files.items():
            path = Path(place.worktree, on_disk(name))
            yield _statements(path, stamp_of(path), place.name, most)
        if with_memory and (own := self._own_memory):
            yield _statements(own, stamp_of(own), place.name, _MEMORY_BYTES, _MEMORY_LINES)

    @cached_property
    def _own_memory(self) -> Path | None:
        place, agent = self._project.place, self._project.agent
        is_loaded = place and agent and agent.loads_own_memory(Path(place.worktree))
        return Path(agent.own_memory(place.canonical) or "", "MEMORY.md") if place and agent and is_loaded else None

    @cached_property
    def _files(self) -> dict[str, int]:
        """By their paths from the top, how many bytes the agent reads of each."""
        place, agent = self._project.place, self._project.agent
        if not (place and agent):
            return {}
        found, room = dict[str, int](), agent.most_bytes()
        for name in filter(None, map(self._project.rules_files.resolved, self._names(agent, Path(place.worktree)))):
            size = (stamp_of(Path(place.worktree, on_disk(name))) or (0, 0, 0))[2]
            found.setdefault(name, limits.NOTE_BYTES if size <= room else max(room, 0))
            room -= size
        return found

    def _names(self, agent: Agent, top: Path) -> Iterator[str]:
        files, here = self._project.rules_files, self._project.relative(self._project.caller.cwd)
        chain = _down_to(top, here)
        below = {folder for path in self._touching for folder in _down_to(top, path)[:-1]} - {*chain}
        for path in (each for each in agent.reads(chain, sorted(below)) if each.is_relative_to(top)):
            terms = files.terms_of(name := from_disk(path.relative_to(top).as_posix()))
            is_attached = terms and agent.reads_by_pattern and any(map(terms.applies_to, self._touching))
            if not terms or terms.is_always or is_attached:
                yield name
                included = files.included_by(name) if agent.reads_includes else []
                yield from (each for each in included if not here or each.startswith(f"{here}/"))


def _down_to(top: Path, path: str) -> list[Path]:
    parts = Path(on_disk(path)).parts
    return [top.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)]


@lru_cache(1024)
def _statements(
    path: Path, _: Stamp | None, project: str, most_bytes: int, most_lines: int | None = None
) -> frozenset[str]:
    from notewell.notes.documents.documents import pieces_of

    with suppress(OSError, NotewellError):
        start = read_text(path, limits.NOTE_BYTES).encode()[:most_bytes].decode(errors="ignore")
        pieces = pieces_of(path.as_posix(), "".join(start.splitlines(keepends=True)[:most_lines]), project)
        bare = (piece.bare for piece in pieces if piece.is_true_alone)
        return frozenset(map(outline, [*(piece.text for piece in pieces), *bare]))
    return frozenset()
