"""Turns what releases 0.1 and 0.2 kept of sessions into records. It can be run again after a kill."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import timestamp
from notewell.notes.format.text import outline
from notewell.notes.store import receipts
from notewell.notes.store.files import delete, delete_folder
from notewell.notes.store.home import read_object
from notewell.sessions.record.files import FOREVER, MODEL, PART, Records, content_of
from notewell.sessions.record.lines import Event, Json, event_in, lines_in, parse_line
from notewell.sessions.record.reading import read_marks

_FOLDERS = ("spool", "queue", "said")
_OF_RECEIPTS = ("id", "source", "briefed", "given", "reminded", "receipts")


def is_due(internal: Path) -> bool:
    return any((internal / name).exists() for name in (*_FOLDERS, "imported.json")) or any(_states(internal))


def upgrade(internal: Path) -> None:
    """The caller holds the folder's lock."""
    if not is_due(internal):
        return
    old, records = _Old(internal), Records(internal)
    for path in _states(internal):
        old.take_state(path)
    for path in sorted(internal.glob("queue/*.json")):
        old.take_queued(path)
    for path in sorted(internal.glob("spool/*.json")):
        old.take_spooled(path)
    for session in {*old.said, *old.lines}:
        lines: list[Event | Json] = [*old.said[session].values(), {"unkept": FOREVER}, *old.lines[session]]
        records.add(records.path(session), lines, durable=True)
    for session, kind in old.flags:
        records.flag(records.path(session), kind, durable=True)
    for name, mark in _imported(internal / "imported.json"):
        path = records.folder / f"{name}.jsonl"
        # Where hooks have gone on with an imported session, they wrote its digest last.
        records.add(path, [mark | {"digest": read_marks(path).digest or mark["digest"]}], durable=True)
    records.count_as_changed()
    for path in [*_states(internal), internal / "imported.json", records.swept]:
        delete(path)
    for name in _FOLDERS:
        delete_folder(internal / name)


class _Old:
    """By session: the turns of which the sentences were kept, and the lines that are to follow those."""

    def __init__(self, internal: Path) -> None:
        self.said: defaultdict[str, dict[str, Event]] = defaultdict(dict)
        self.lines: defaultdict[str, list[Event | Json]] = defaultdict(list)
        self.flags: set[tuple[str, str]] = set()
        seen = _object_in(internal / "said" / "seen.json").get("marks")
        hashes = {*map(str, seen)} if isinstance(seen, list) else set()
        for path in sorted(internal.glob("said/*.jsonl")):
            # The files of an import have its id after their day.
            change = path.name.split(".")[-2] if path.name.count(".") > 1 else ""
            for row in filter(None, (parse_line(line) for _, line in lines_in(content_of(path)))):
                session, time, text = (str(row.get(name, "")) for name in ("session", "time", "text"))
                blank = Event(sha1(ascii([session, time]), 12), session, time, change=change, is_partial=True)
                event = self.said[session].setdefault(time, blank)
                event.is_whole = event.has_prompt = event.has_answer = True
                event.prompt = f"{event.prompt}\n\n{text}".strip()
                if sha1(outline(text), 10) in hashes:
                    self.lines[session].append({"seen": [text]})

    def take_state(self, path: Path) -> None:
        state = _object_in(path)
        if not isinstance(session := state.get("id"), str):
            return
        if state.get("briefed") or state.get("receipts"):
            entry = {name: state[name] for name in _OF_RECEIPTS if name in state}
            receipts.add(str(path.with_suffix(".jsonl")), entry)
        event = event_in({**state, "summary": "", "has_plan": True, "session": session})
        event.id, event.time = sha1(path.name, 12), timestamp(path.stat().st_mtime)
        event.has_prompt, lines = bool(event.prompt or event.lesson), self.lines[session]
        if event.has_prompt and (state.get("is_closed") is False or event.lesson):
            lines += [event, {"of": event.id, "is_heard": state.get("is_heard") is True}]
        elif last := max(self.said[session].values(), key=lambda each: each.time, default=None):
            last.prompt = event.prompt if outline(last.prompt)[:40] in outline(event.prompt) else last.prompt
        outcomes = state["outcomes"] if isinstance(state.get("outcomes"), dict) else {}
        seen = [each for name in ("events", "captured") if isinstance(state.get(name), list) for each in state[name]]
        known = {str(id): " ".join(map(str, outcomes.get(str(id), ["known", ""]))) for id in seen}
        lines.append({"known": known, **{name: state.get(name, "") for name in ("digest", "topic", "summary")}})

    def take_queued(self, path: Path) -> None:
        event = event_in({**_object_in(path), "id": sha1(path.name, 12), "is_whole": True, "has_answer": True})
        event.has_prompt, event.time = bool(event.prompt), timestamp(int(re.sub(r"\D", "", path.stem) or 0) / 1e9)
        if event.session:
            self.lines[event.session] += [event, {"of": event.id, "is_queued": True}]
            self.flags.add((event.session, MODEL))

    def take_spooled(self, path: Path) -> None:
        fields, kind = _object_in(path), path.stem.rpartition("-")[2]
        event = event_in({**fields, "has_answer": kind == "answer"})
        event.time = event.time or timestamp(path.stat().st_mtime)
        event.errors = {str(len(event.commands) - 1): ""} if fields.get("failed") else {}
        if event.session:
            self.lines[event.session] += [event] if event.id else []
            self.flags.add((event.session, kind if kind in ("answer", "secret") else PART))


def _imported(path: Path) -> Iterator[tuple[str, Json]]:
    """The ledger names a session as its record is named. An erase had put a word in place of the fingerprint."""
    with suppress(TypeError, ValueError, AttributeError):
        for name, (stamp, turns, digest, change) in _object_in(path).get("sessions", {}).items():
            mark = {"stamp": stamp, "learnt": turns, "change": change, "is_undone": not change, "unkept": FOREVER}
            if re.fullmatch("[0-9a-f]{20}", name):
                sealed = {"sealed": timestamp(path.stat().st_mtime)} if digest == "erased" else {}
                yield name, {**mark, **sealed, "digest": digest}


def _states(internal: Path) -> Iterator[Path]:
    return internal.glob("sessions/*.json")


def _object_in(path: Path) -> Json:
    with suppress(NotewellError):
        return read_object(str(path), "")
    return {}
