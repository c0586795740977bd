"""What each session has done: the turn under way, and what its digest is made of."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from notewell.errors import NotewellError
from notewell.notes.keys import sha1
from notewell.store.files import delete, make_folder, write_json
from notewell.store.home import read_object

R = TypeVar("R")

MOST_LISTED = 50


@dataclass
class Session:
    id: str = ""
    source: str = ""
    cwd: str = ""
    worktree: str = ""
    branch: str = ""
    # The turn under way. Its prompt `is_heard` once it has been read for notes, and it `is_closed` by an answer.
    prompt: str = ""
    commands: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    by_user: bool = True
    is_ours: bool = False
    is_goodbye: bool = False
    is_heard: bool = False
    is_closed: bool = False
    # When it began, or else when the one before it ended.
    began: str = ""
    # The marks of the saves that the user was asked about in it, and has not approved.
    unapproved: list[str] = field(default_factory=list)
    # The sentences that `learn` has handed to the agent, whose next answer is about them.
    lesson: list[str] = field(default_factory=list)
    # The ids of the latest events, and fingerprints of the turns that were captured.
    events: list[str] = field(default_factory=list)
    captured: list[str] = field(default_factory=list)
    # By the ids of the latest answers: the status, the change and the ids of the notes that came of each.
    outcomes: dict[str, list[str]] = field(default_factory=dict)
    # What the digest is made of. Until the session `has_request`, its goal is whatever was said first.
    prompts: int = 0
    has_request: bool = False
    goal: str = ""
    earlier: list[str] = field(default_factory=list)
    latest: str = ""
    outcome: str = ""
    left: str = ""
    plan: list[str] = field(default_factory=list)
    failing: str = ""
    ruled: list[str] = field(default_factory=list)
    all_commands: list[str] = field(default_factory=list)
    all_files: list[str] = field(default_factory=list)
    # The gist of the agent's own summary, from when it compacted its context.
    compacted: str = ""
    # What a model wrote, and whether anything has happened since.
    topic: str = ""
    summary: str = ""
    is_summary_behind: bool = False
    # A fingerprint of the digest that we last wrote.
    digest: str = ""


def read_session(internal: Path, session: str) -> Session:
    record = read_record(_path(internal, session), Session)
    # Earlier releases did not count prompts.
    if record.captured and not record.source:
        record.prompts, record.has_request, record.is_heard = len(record.captured), bool(record.goal), True
    return replace(record, id=session)


def write_session(internal: Path, session: Session) -> None:
    """Call it in a transaction. Fields that an earlier release wrote stay."""
    path = _path(internal, session.id)
    make_folder(path.parent)
    write_json(path, _read(path) | vars(session), durable=False)


def drop_session(internal: Path, session: str) -> None:
    delete(_path(internal, session))


def drop_prompts(internal: Path) -> None:
    """Takes the last prompt out of every session's record. Call it in a transaction."""
    for path in internal.glob("sessions/*.json"):
        if (record := _read(path)).get("prompt") or record.get("lesson"):
            write_json(path, record | {"prompt": "", "lesson": []}, durable=False)


def merged(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Each once, the latest last."""
    return list(dict.fromkeys([*(each for each in old if each not in new), *filter(None, new)]))[-MOST_LISTED:]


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
