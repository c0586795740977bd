"""The bytes of a removed text that the indexes still hold. A file says that there are some, until they are gone."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from notewell.notes.project.opening import Project
from notewell.notes.project.view import View
from notewell.notes.store.files import delete, make_folder, write_text

# The cause, if the text was a note's that is being erased.
NOTE = "note"


def expect(project: Project, cause: str = "") -> None:
    """Call it before the text leaves the files, so that a later call finishes what a kill cut short."""
    make_folder(project.internal)
    write_text(_flag(project), cause)


def is_left(project: Project, cause: str = "") -> bool:
    with suppress(OSError):
        return cause.encode() in _flag(project).read_bytes()
    return False


def remove(view: View) -> None:
    """The caller holds the lock."""
    for notebook in view.notebooks.values():
        notebook.scrub()
    view.remove_past_residue()
    delete_indexes(view.project.internal, but=[notebook.database.shared.path for notebook in view.notebooks.values()])
    delete(view.project.folder / "MEMORY.md")
    delete(_flag(view.project))


def delete_indexes(internal: Path, but: Sequence[Path] = ()) -> None:
    kept = {f"{path}{suffix}" for path in but for suffix in ("", "-wal", "-shm")}
    for path in internal.glob("*.db*"):
        if str(path) not in kept:
            delete(path)


def _flag(project: Project) -> Path:
    return project.internal / "residue"
