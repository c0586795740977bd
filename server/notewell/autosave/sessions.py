"""What each session has done: the turn under way, and what its rule-made digest is made of."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from notewell.errors import NotewellError
from notewell.notes.keys import sha1
from notewell.store.files import make_folder, write_json
from notewell.store.home import read_object

R = TypeVar("R")


@dataclass
class Session:
    id: str = ""
    # The turn under way, the ids of the latest events, and fingerprints of the turns that were captured.
    prompt: str = ""
    commands: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    is_ours: bool = False
    is_closed: bool = False
    events: list[str] = field(default_factory=list)
    captured: list[str] = field(default_factory=list)
    # By the ids of the latest answers: the status, the change and the ids of the notes that came of each.
    outcomes: dict[str, list[str]] = field(default_factory=dict)
    # What the rule-made digest is made of, and a fingerprint of the digest that we last wrote.
    goal: str = ""
    latest: str = ""
    outcome: str = ""
    all_commands: list[str] = field(default_factory=list)
    all_files: list[str] = field(default_factory=list)
    digest: str = ""


def read_session(internal: Path, session: str) -> Session:
    return replace(read_record(_path(internal, session), Session), id=session)


def write_session(internal: Path, session: Session) -> None:
    """Call it in a transaction. Fields that an earlier release wrote stay."""
    path = _path(internal, session.id)
    make_folder(path.parent)
    write_json(path, _read(path) | vars(session), durable=False)


def read_record(path: Path, kind: type[R]) -> R:
    """A dataclass from a JSON file. Whatever is missing or damaged has its default."""
    blank = vars(kind())
    return kind(**{name: value for name, value in _read(path).items() if type(value) is type(blank.get(name, ...))})


def _read(path: Path) -> dict[str, object]:
    with suppress(NotewellError):
        return read_object(str(path), "")
    return {}


def _path(internal: Path, session: str) -> Path:
    return internal / "sessions" / f"{sha1(session, 20)}.json"
