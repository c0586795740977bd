"""Which notes have yet to be compared with the others. The index remembers how far that has come in each scope."""

from collections.abc import Iterable

from notewell.notes.format.model import Note
from notewell.notes.project.view import View

# With more new notes than this, one pass over all is quicker than a search for each.
_ONE_BY_ONE = 30


class Backlog:
    """The notes that were new when this was made. `size` counts them, but not far past what `is_small`."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._database = view.own.database
        self._generation = self._database.get("generation")
        # By scope: the name under which progress is kept, the last row that was compared, and the last that there is.
        self._spans: dict[str, tuple[str, int, int]] = {}
        self.size = 0
        for scope, notebook in view.notebooks.items():
            name = "compared" if notebook is view.own else f"compared in {notebook.database.get('generation')}"
            done = self._database.get(name) or 0
            self._spans[scope] = (name, done, notebook.database.value("SELECT max(row) FROM notes") or 0)
            self.size += len(notebook.database.rows("SELECT 1 FROM notes WHERE row > ? LIMIT ?", done, _ONE_BY_ONE + 1))

    def is_small(self) -> bool:
        return self.size <= _ONE_BY_ONE

    def notes(self) -> list[Note]:
        notebooks = self._view.notebooks
        spans = self._spans.items()
        return [note for scope, (_, *rows) in spans for note in notebooks[scope].select("row > ? AND row <= ?", *rows)]

    def finish(self, found: Iterable[tuple[Note, Note, int]], *, is_all: bool = True) -> None:
        """Keeps the pairs that were found. If that `is_all`, the notes count as compared."""
        database, rows = self._database, [(note.id, other.id, relation) for note, other, relation in found]

        def job() -> None:
            database.many("REPLACE INTO pairs VALUES (?1, ?2, ?3), (?2, ?1, ?3)", rows)
            # An index that was built anew meanwhile numbers its rows differently.
            if is_all and database.get("generation") == self._generation:
                for name, _, last in self._spans.values():
                    database.set(name, max(last, database.get(name) or 0))

        database.write(job)
