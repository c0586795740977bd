"""A save that the user is asked about. Unless they approve it, nothing is learnt from the turn in which it came up."""

import os
import time

from notewell.notes.format.model import timestamp
from notewell.notes.format.words import stems
from notewell.notes.project.opening import Project
from notewell.notes.store.files import stamp_of
from notewell.sessions.learning import hearing
from notewell.sessions.record.lines import Event
from notewell.sessions.record.reading import read_record
from notewell.sessions.record.turns import Turn

_OPEN_SECONDS = 86400


def ask(project: Project, mark: str, text: str) -> None:
    """An editor does not say which chat calls its tool, so that is the one whose prompt is closest to the `text`."""
    caller, words = project.caller, stems(text)

    def closeness(turn: Turn) -> tuple[bool, int]:
        return turn.source.partition(":")[2] == caller.source.partition(":")[2], len(words & stems(turn.prompt))

    turns = [turn for turn in _open_turns(project) if any(closeness(turn))]
    closest = max(turns, key=lambda turn: (closeness(turn), turn.time), default=None)
    if session := caller.session or (closest and closest.session):
        hearing.add(project, Event(os.urandom(6).hex(), session, timestamp(), asks=mark))


def approve(project: Project, mark: str) -> None:
    known = project.caller.session
    for session in [known] if known else [turn.session for turn in _open_turns(project) if mark in turn.unapproved]:
        hearing.add(project, Event(os.urandom(6).hex(), session, timestamp(), approves=mark))


def _open_turns(project: Project) -> list[Turn]:
    since = (time.time() - _OPEN_SECONDS) * 1e9
    active = (path for path in project.records.paths() if (stamp := stamp_of(path)) and stamp[0] > since)
    return [turn for path in active if (turn := read_record(path).open_turn)]
