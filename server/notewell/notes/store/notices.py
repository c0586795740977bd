"""What the user has been told, and the problems that they are still to hear of. Hooks import this; it needs no lock."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from notewell.errors import Message, from_parts, parts_in, remedy
from notewell.notes.format.keys import sha1
from notewell.notes.store.home import private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A full disk still takes an empty file, so the name alone says these.
_NAMED = {
    "unwritten": "A turn could not be kept, as the disk was full or read-only. Say again what should last.",
    "too-large": "A turn could not be kept, as it was over the size that a hook takes. Say again what should last.",
    "failed": Message("A turn could not be kept. Say again what should last.", remedy("See {}.", "doctor")),
    "learn": remedy("The agent can find the rules in the sessions that you imported ({}).", "learn"),
}
_PROBLEM = "problem-"
# It waits for the start of a session.
LEARN = _PROBLEM + "learn"
_TAIL_BYTES = 32_000


class Told:
    """Every change up to the rank `upto` is dealt with, and so are those that are `passed`.

    `places` has for each change that was announced the journal's last rank at the time, and the session that was told.
    """

    def __init__(self, internal: str | os.PathLike[str]) -> None:
        self.upto = 0
        self.passed: set[str] = set()
        self.places: dict[str, tuple[int, str | None]] = {}
        with suppress(OSError), open(os.path.join(internal, "told.jsonl"), "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            for line in filter(None, file.read().splitlines()):
                # A damaged line only means that something is told twice.
                with suppress(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
                    self._take(json.loads(line))

    def last_rank(self) -> int:
        """The journal's last rank when the user was last told of a change."""
        return max((rank for rank, _ in self.places.values()), default=0)

    def _take(self, entry: dict[str, Any]) -> None:
        self.upto = max(self.upto, int(entry["upto"]) % 2**62)
        self.passed.update(entry["passed"], () if entry.get("is_aside") else entry["told"])
        self.places.update((id, (int(rank), entry["session"])) for id, rank in entry["told"].items())


def receipt_for(
    internal: str | os.PathLike[str],
    session: str | None,
    upto: int,
    told: dict[str, int],
    passed: list[str],
    problems: list[str],
) -> dict[str, Any]:
    entry = {"session": session, "upto": upto, "told": told, "passed": passed}
    return {"folder": os.fspath(internal), "entry": entry, "problems": problems}


def confirm(receipt: dict[str, Any]) -> None:
    """Call it once the notice has been delivered."""
    with suppress(OSError):
        for name in receipt["problems"]:
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(receipt["folder"], name))
        with open(os.path.join(receipt["folder"], "told.jsonl"), "ab", opener=private) as file:
            file.write(b"\n" + json.dumps(receipt["entry"]).encode() + b"\n")


def confirm_aside(internal: str | os.PathLike[str], change: str, rank: int) -> None:
    """An editor has shown the change. It is still announced in its chat, which may be in another program."""
    receipt = receipt_for(internal, None, 0, {change: rank}, [], [])
    receipt["entry"]["is_aside"] = True
    confirm(receipt)


def add_problem(internal: str | os.PathLike[str], problem: str) -> None:
    """The problem must hold none of the user's words."""
    _add(internal, sha1(problem, 12), json.dumps(parts_in(problem)))


def add_lost_turn(internal: str | os.PathLike[str], cause: str) -> None:
    _add(internal, cause, "")


def offer_learn(internal: str | os.PathLike[str], *, is_due: bool = True) -> None:
    if is_due:
        _add(internal, "learn", "")
    else:
        with suppress(OSError):
            os.unlink(os.path.join(internal, LEARN))


def lost_turn(cause: str) -> str:
    return _NAMED[cause]


def problems(internal: str | os.PathLike[str]) -> dict[str, str]:
    """By their names, oldest first."""
    found = {}
    with suppress(OSError), os.scandir(internal) as entries:
        ours = (entry for entry in entries if entry.name.startswith(_PROBLEM))
        for entry in sorted(ours, key=lambda entry: entry.stat().st_mtime_ns):
            # One that is being written is told the next time.
            with open(entry.path, "rb") as file, suppress(ValueError, TypeError, AttributeError, RecursionError):
                found[entry.name] = _NAMED.get(entry.name.removeprefix(_PROBLEM)) or from_parts(json.load(file))
    return found


def _add(internal: str | os.PathLike[str], name: str, text: str) -> None:
    with suppress(OSError):
        # The project's own folder is never made, so that a late hook brings none back after a purge.
        if not os.path.isdir(internal):
            os.mkdir(internal, 0o700)
        with open(os.path.join(internal, _PROBLEM + name), "wb", opener=private) as file:
            file.write(text.encode())
