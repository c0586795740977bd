"""What a session has been told, and `why`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from notewell.errors import NotewellError, remedy
from notewell.notes.project.opening import Project
from notewell.notes.store import receipts
from notewell.results import Receipts

_MOST_LISTED = 100


class Told:
    """`given` maps the mark of each note in the session's context to its key. `briefed` is when it got the index."""

    def __init__(self, path: str | None) -> None:
        entries = receipts.read(path) if path else []
        self.seen = len(entries)
        self.id = self.source = self.briefed = ""
        self.given: dict[str, str] = {}
        self.reminded: list[str] = []
        # The questions that auto-save has left for its next prompt.
        self.due: list[dict[str, Any]] = []
        # The calls that were paused, and those that were then repeated.
        self.pauses: list[dict[str, Any]] = []
        self.was_cleared = False
        self.receipts: list[dict[str, Any]] = []
        for entry in entries:
            with suppress(TypeError, ValueError):
                self.take(entry)

    def take(self, entry: dict[str, Any]) -> None:
        if entry.get("is_cleared"):
            self.briefed, self.given, self.reminded, self.was_cleared = "", {}, [], True
            self.pauses = []
        for name in ("id", "source", "briefed"):
            setattr(self, name, str(entry.get(name) or getattr(self, name)))
        for mark in entry.get("withdrawn", ()):
            self.given.pop(mark, None)
        self.given.update(entry.get("given", {}))
        self.reminded += entry.get("reminded", ())
        self.pauses += map(dict, entry.get("pauses", ()))
        self.due = [*self.due[int(entry.get("asked", 0)) :], *map(dict, entry.get("due", ()))]
        self.receipts += map(dict, entry.get("receipts", ()))

    def tokens(self) -> int:
        return sum(int(receipt.get("tokens", 0)) for receipt in self.receipts)


def _with_one_reminder(receipts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Nearly every prompt brings the reminder, so one receipt stands for them all."""
    reminders = [each for each in receipts if each.get("reason") == "reminder"]
    others = [each for each in receipts if each.get("reason") != "reminder"]
    tokens = sum(int(each.get("tokens", 0)) for each in reminders)
    return others + [{**each, "tokens": tokens, "prompts": len(reminders)} for each in reminders[-1:]]


def why(project: Project, name: str | None) -> Receipts:
    """Of the session whose id starts with `name`; by default the caller's own, or else the latest."""
    logs = map(str, Path(project.internal, "sessions").glob("*.jsonl"))
    sessions = [told for told in map(Told, logs) if told.receipts]
    sessions.sort(key=lambda told: str(told.receipts[-1].get("time")), reverse=True)
    wanted = name or project.caller.session or ""
    found = sorted((told for told in sessions if told.id.startswith(wanted)), key=lambda told: told.id != wanted)
    if name and not found:
        raise NotewellError(
            "No session with that id has been told anything.", "not_found", remedy("{} lists some.", "why")
        )
    session = next(iter(found or sessions), Told(None))
    return Receipts(
        session=session.id or None,
        source=session.source or None,
        tokens=session.tokens(),
        receipts=_with_one_reminder(session.receipts)[-_MOST_LISTED:],
        sessions=[
            {"session": each.id, "source": each.source, "time": each.receipts[-1].get("time"), "tokens": each.tokens()}
            for each in sessions[:_MOST_LISTED]
        ],
    )
