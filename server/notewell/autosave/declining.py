"""A save that the user is asked about. Unless they approve it, nothing is learnt from the turn in which it came up."""

import time

from notewell.autosave import spool
from notewell.autosave.sessions import Session, read_record
from notewell.autosave.spool import Event
from notewell.notes.model import timestamp
from notewell.notes.words import stems
from notewell.project.opening import ANSWER_EVENT, Project
from notewell.store.files import stamp_of

_OPEN_SECONDS = 86400


def ask(project: Project, mark: str, text: str) -> None:
    """An editor does not say which chat calls its tool, so that is the one whose prompt is closest to the `text`."""
    caller, words = project.caller, stems(text)

    def closeness(turn: Event) -> tuple[bool, int]:
        return turn.source.partition(":")[2] == caller.source.partition(":")[2], len(words & stems(turn.prompt))

    turns = [turn for turn in _open_turns(project) if any(closeness(turn))]
    closest = max(turns, key=lambda turn: (closeness(turn), turn.time), default=None)
    if session := caller.session or (closest and closest.session):
        _put(project, Event(session=session, asks=mark))


def approve(project: Project, mark: str) -> None:
    known = project.caller.session
    for session in [known] if known else [turn.session for turn in _open_turns(project)]:
        _put(project, Event(session=session, approves=mark))


def _put(project: Project, event: Event) -> None:
    event.time = timestamp()
    event.id = f"{event.time} {event.asks} {event.approves}"
    project.spool.mkdir(0o700, exist_ok=True)
    spool.write(project, event, "part")


def _open_turns(project: Project) -> list[Event]:
    """The prompt of each turn that has no answer yet."""
    since, turns = (time.time() - _OPEN_SECONDS) * 1e9, dict[str, Event]()
    for path in project.internal.glob("sessions/*.json"):
        if (stamp := stamp_of(path)) and stamp[0] > since and not (each := read_record(path, Session)).is_closed:
            turns[each.id] = Event(session=each.id, source=each.source, prompt=each.prompt, time=each.began)
    for name in project.spooled():
        event = read_record(project.spool / name, Event)
        if name.endswith(ANSWER_EVENT):
            turns.pop(event.session, None)
        elif event.has_prompt:
            turns[event.session] = event
    return [turn for turn in turns.values() if turn.session]
