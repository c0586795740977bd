"""What follows a failed call: a smaller request, a pause, or giving up a turn that is itself the cause."""

from __future__ import annotations

import time

from notewell.autosave.model_errors import Cause, ModelError
from notewell.autosave.model_prompt import LEAST_ROOM
from notewell.autosave.queue import Meter

# After so many failures in a row the user is told, and the daemon waits for a new turn before it tries again.
ATTEMPTS = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 30, 3600
# An input of this many bytes takes under half of the smallest context that servers start with.
_SMALL_ROOM = 3000
# How far each cause shrinks the input. A model answers in prose if a server cut the instructions off a long one.
_LEAST_ROOMS = {
    Cause.TOO_LONG: LEAST_ROOM,
    Cause.UNCLEAR: LEAST_ROOM,
    Cause.CUT_OFF: _SMALL_ROOM,
    Cause.NOT_JSON: _SMALL_ROOM,
}


def pause(meter: Meter) -> float:
    """The seconds from the last call to the next that failures call for."""
    return min(_FIRST_PAUSE * meter.attempts**2, _LONGEST_PAUSE)


def needs_trial(meter: Meter, error: ModelError, turns: int) -> bool:
    """Whether only a request without the user's words can tell if those are the cause."""
    if error.cause is Cause.NOT_JSON:
        return turns == 1 and meter.attempts >= ATTEMPTS
    return error.cause is Cause.UNCLEAR or (error.cause is Cause.REFUSED and turns == 1)


def recover(meter: Meter, error: ModelError, turns: int, size: int) -> bool:
    """Sets up the next call, after one with this many turns and bytes. Returns whether to give those turns up."""
    meter.not_before = time.time() + error.retry_after if error.retry_after else 0.0
    if error.cause is Cause.ENDPOINT:
        return False
    room = max(size // 2, _LEAST_ROOMS.get(error.cause, size))
    # One turn's words may be the cause, and the others should not be cut short while it is looked for.
    is_searching = error.cause is Cause.UNCLEAR and turns > 1
    if room < min(size, meter.room or size) and not is_searching:
        meter.room = room
    elif turns > 1:
        meter.most_turns = turns // 2
    else:
        may_be_chance = error.cause in (Cause.UNCLEAR, Cause.NOT_JSON)
        return error.cause is Cause.REFUSED or (may_be_chance and meter.attempts >= ATTEMPTS)
    meter.attempts, meter.is_urgent = 0, True
    return False
