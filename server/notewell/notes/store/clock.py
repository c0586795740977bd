"""The time by which old records are deleted. A clock that has jumped ahead is believed only once it stays there."""

import time
from contextlib import suppress
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.store.files import write_json
from notewell.notes.store.home import read_object

_STEP_SECONDS, _JUMP_SECONDS, _TRIAL_SECONDS = 3600, 7 * 86400, 86400


def trusted_now(internal: Path) -> float:
    """After more than a week without a call, that is the time of the last one, until another day has passed."""
    path, now = internal / "clock.json", time.time()
    trusted, jumped = 0.0, 0.0
    with suppress(NotewellError, LookupError, TypeError, ValueError):
        record = read_object(str(path), "")
        trusted, jumped = float(record["trusted"]), float(record["jumped"])
    if trusted and now - trusted > _JUMP_SECONDS and not (jumped and now - jumped > _TRIAL_SECONDS):
        if not 0 < jumped <= now:
            _write(path, trusted, now)
        return trusted
    if jumped or abs(now - trusted) > _STEP_SECONDS:
        _write(path, now, 0)
    return now


def _write(path: Path, trusted: float, jumped: float) -> None:
    with suppress(OSError):
        write_json(path, {"trusted": trusted, "jumped": jumped}, durable=False)
