"""The `tidy` that an agent is working on. What its tool changes for that is one step of undo."""

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from notewell.errors import NotewellError
from notewell.notes.store.files import delete, write_json
from notewell.notes.store.home import read_object

_OPEN_SECONDS = 3600


def begin(internal: Path, id: str, session: str | None, keys: Collection[str]) -> None:
    step = {"id": id, "time": time.time(), "session": session, "keys": [*keys]}
    write_json(_path(internal), step, durable=False)


def id_for(internal: Path, session: str | None, keys: Collection[str]) -> str | None:
    """The step's id, if a tool's change to these keys is a part of it. Few agents tell a tool its `session`."""
    with suppress(LookupError, TypeError):
        step = _read(internal)
        # Where the end of the agent's turn will not be heard of, only the notes that it was handed count.
        is_its_work = session in (None, step["session"]) if step["session"] else bool({*keys} & {*step["keys"]})
        if is_its_work and abs(time.time() - step["time"]) < _OPEN_SECONDS:
            return str(step["id"])
    return None


def end(internal: Path, session: str | None = None) -> None:
    """With a `session`, only if the step is that one's."""
    if session is None or _read(internal).get("session") == session:
        delete(_path(internal))


def _read(internal: Path) -> dict[str, Any]:
    with suppress(NotewellError):
        return read_object(str(_path(internal)), "")
    return {}


def _path(internal: Path) -> Path:
    return internal / "tidy.json"
