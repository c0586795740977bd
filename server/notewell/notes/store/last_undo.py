"""An undo whose reply may not have reached the user, or an erase. The next bare `undo` must not reach past either."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from notewell.errors import NotewellError
from notewell.notes.store.files import delete, make_folder, write_json
from notewell.notes.store.home import read_object


class Mark(NamedTuple):
    """`change` is the undo's id, and empty for an erase. `rank` is the journal's last once it `is_finished`."""

    change: str
    rank: int = 0
    is_finished: bool = False


def read(internal: Path) -> Mark | None:
    with suppress(NotewellError, LookupError, TypeError, ValueError, ArithmeticError):
        record = read_object(str(_path(internal)), "")
        return Mark(str(record["change"]), int(record["rank"]) % 2**62, record["is_finished"] is True)
    return None


def write(internal: Path, mark: Mark) -> None:
    make_folder(internal)
    write_json(_path(internal), mark._asdict(), durable=False)


def clear(internal: Path, change: str | None = None) -> None:
    """With a `change`, only if it is that one's mark."""
    with suppress(OSError):
        if change is None or (read(internal) or Mark("")).change == change:
            delete(_path(internal))


def _path(internal: Path) -> Path:
    return internal / "undo.json"
