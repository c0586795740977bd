"""What each note names in the code, with a file that showed it, and what has since become of those names."""

from collections.abc import Sequence
from typing import NamedTuple

from notewell.notes.format.model import Name
from notewell.notes.index.database import Database

_DONE = "named up to"


class Fate(NamedTuple):
    """Of a name that its first file no longer shows: the `file` that does, or else its `new_name` if it has one."""

    state: str
    file: str | None
    new_name: str | None


class Named:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def done(self) -> int:
        """The last row of the notes that have been looked at."""
        return int(self._database.get(_DONE) or 0)

    def add(self, rows: Sequence[tuple[str, str, str, str]], last_row: int, generation: object) -> None:
        """Each row has a note's id, a name's kind and text, and the file."""

        def job() -> None:
            self._database.many("INSERT OR IGNORE INTO named SELECT id, ?2, ?3, ?4 FROM notes WHERE id = ?1", rows)
            # An index that was built anew meanwhile numbers its rows differently.
            if self._database.get("generation") == generation:
                self._database.set(_DONE, max(last_row, self.done))

        self._database.write(job)

    def of(self, id: str | None = None) -> list[tuple[Name, str]]:
        """Of one note, or of all."""
        query, values = ("WHERE id = ?", [id]) if id else ("", [])
        rows = self._database.rows(f"SELECT DISTINCT kind, name, file FROM named {query}", *values)
        return [(Name(kind, name), file) for kind, name, file in rows]

    def fate(self, worktree: str, name: Name) -> Fate | None:
        query = "SELECT state, file, new_name FROM fates WHERE (worktree, kind, name) = (?, ?, ?)"
        return next(iter(self._database.rows(query, worktree, *name, make=Fate)), None)

    def settle(self, worktree: str, fates: dict[Name, Fate]) -> None:
        rows = [(worktree, *name, *fate) for name, fate in fates.items()]
        self._database.write(lambda: self._database.many("REPLACE INTO fates VALUES (?, ?, ?, ?, ?, ?)", rows))
