"""Which of the repository's files a note was imported from, to tell when that file stops saying it.

notewell.json has, for each file, the hashes of its notes' texts. With each goes the length of the note's end that
stands in the file as it is, since a note starts with the headings above it.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.keys import sha1
from notewell.notes.model import Note
from notewell.notes.text import outline
from notewell.project.opening import Project
from notewell.store.files import Stamp, read_text, stamp_of

Record = dict[str, dict[str, int]]


class ImportedFrom:
    def __init__(self, project: Project) -> None:
        self._project = project

    def dropped_by(self, note: Note) -> str | None:
        """The file that has dropped or changed this note. One that is gone altogether has handed its notes over."""
        if not note.source.startswith("import") or not self._record:
            return None
        text = outline(note.text)
        name = sha1(text, 10)
        ends = {file: text[-notes[name] :] for file, notes in self._record.items() if name in notes}
        says = {file: end in words for file, end in ends.items() if (words := self._words(file)) is not None}
        return None if any(says.values()) else next(iter(says), None)

    def record_with(self, found: Iterable[tuple[Note, str]]) -> Record:
        """Takes each note as it was read, with its text without the headings."""
        place, record = self._project.place, {file: dict(notes) for file, notes in self._record.items()}
        for note, bare in found:
            path, text, end = Path(note.path or ""), outline(note.text), outline(bare)
            if place and path.is_relative_to(place.worktree) and end and text.endswith(end):
                file = path.relative_to(place.worktree).as_posix()
                if end in (self._words(file) or ""):
                    record.setdefault(file, {})[sha1(text, 10)] = len(end)
        return record

    @cached_property
    def _record(self) -> Record:
        stored = self._project.own.get("imported_from")
        files = stored.items() if isinstance(stored, dict) else ()
        return {
            file: {name: length for name, length in notes.items() if isinstance(length, int)}
            for file, notes in files
            if isinstance(notes, dict)
        }

    def _words(self, file: str) -> str | None:
        if not self._project.place:
            return None
        path = Path(self._project.place.worktree, file)
        return _outline_of(path, stamp_of(path))


@lru_cache(256)
def _outline_of(path: Path, _: Stamp | None) -> str | None:
    try:
        return outline(read_text(path))
    except (OSError, NotewellError):
        return None
