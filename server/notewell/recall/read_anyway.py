"""The imported notes that an agent need not be sent, as it reads the file that they came from by itself."""

from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.model import Note
from notewell.notes.text import outline
from notewell.project.opening import Project
from notewell.store.files import Stamp, read_text, stamp_of


class ReadAnyway:
    """It goes by what the files say now, in this worktree. A note whose line has gone from its file is sent again."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def __contains__(self, note: Note) -> bool:
        if not note.source.startswith("import") or not self._files:
            return False
        statement = outline(note.text)
        return any(statement in each for each in self._files)

    @cached_property
    def _files(self) -> list[frozenset[str]]:
        agent, place = self._project.agent, self._project.place
        if not (agent and place):
            return []
        top, own = Path(place.worktree), agent.own_memory(place.canonical)
        paths = [path for pattern in agent.instructions for path in top.glob(pattern)]
        paths += Path(own).glob("*.md") if own else ()
        found = [_statements(path, stamp_of(path), place.name) for path in paths]
        # A line such as `@AGENTS.md` includes that file.
        if any(outline("@AGENTS.md") in each for each in found):
            found.append(_statements(top / "AGENTS.md", stamp_of(top / "AGENTS.md"), place.name))
        return found


@lru_cache(1024)
def _statements(path: Path, _: Stamp | None, project: str) -> frozenset[str]:
    from notewell.notes.documents import pieces_of
    from notewell.notes.topic import parse_topic

    with suppress(OSError, NotewellError):
        text = read_text(path, limits.NOTE_BYTES)
        pieces = pieces_of(path.as_posix(), text, project)
        bare = (piece.bare for piece in pieces if piece.is_true_alone)
        return frozenset(map(outline, [parse_topic(text).text, *(piece.text for piece in pieces), *bare]))
    return frozenset()
