"""Removing a text from the files of a memory folder that only mention it. The caller holds the lock."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from notewell.errors import NotewellError
from notewell.notes.format.model import Change, Edit, Note
from notewell.notes.privacy.erased import Traces
from notewell.notes.privacy.private import REDACTED
from notewell.notes.store import journal, pauses
from notewell.notes.store.files import delete, read_text, sweep, write_text

Scrub = Callable[[str], str]

# Fields that hold no words of the user's.
_OURS = {"id", "source", "time", "briefed", "reason", "why", "scope", "session", "sessions", "pauses"}
_BORROWING = re.compile(f'"(?:{"|".join(journal.BORROWED)})": ')
_HEADER = re.compile(
    r"(?m)^(# Session .*|Version: \d+|Updated: \S+|(?:Fallback|Brief): true|Worktree: .*|Branch: .*|## Summary|Topic: )"
)


def scrub_folder(folder: Path, traces: Traces, keys: Collection[str], marks: Collection[str]) -> None:
    """All but the notes, the journal, the sessions' records and the index. The `keys` and `marks` go too."""
    in_records = _Records(traces.scrub, keys, marks)
    scrub_digests([*folder.glob("sessions/*.md"), *folder.glob("trash/*.md")], traces.scrub, traces.may_be_in)
    for path in _records(folder):
        _rewrite(path, in_records.in_file(path))
    for path in folder.glob("*.bad-*"):
        write_text(path, in_records.in_lines(path.read_bytes().decode(errors="replace")))
    # The second is where Notewell 0.1 kept the keys of notes in conflict.
    for name in ("MEMORY.md", ".internal/conflicts.json", ".internal/tidy.json", ".internal/arrived.json"):
        delete(folder / name)
    for each in [folder, *folder.glob("*/"), *folder.glob(".internal/*/"), folder / ".internal"]:
        sweep(each)


def count_records(folder: Path, traces: Traces) -> int:
    """How many quotes, receipts and other entries `scrub_folder` and `scrub_journal` would change."""
    records = _Records(traces.scrub)
    paths = [*_records(folder), *folder.glob("*.bad-*")]
    texts = ((path, path.read_bytes().decode(errors="replace")) for path in paths)
    changed = (records.in_file(path)(text).strip() != text.strip() for path, text in texts)
    quoting = journal.changes_where(
        folder / "journal.jsonl", lambda line: bool(_BORROWING.search(line)) and traces.may_be_in(line)
    )
    edits = (edit for change in quoting for edit in change.edits)
    quotes = {text for edit in edits for note in (edit.before, edit.after) if note for text in _borrowed(note).values()}
    return sum(changed) + sum(traces.scrub(quote) != quote for quote in quotes)


def _borrowed(note: Note) -> dict[str, Any]:
    return {name: text for name in journal.BORROWED if (text := getattr(note, name))}


def _records(folder: Path) -> list[Path]:
    names = ("sessions/*.jsonl", "synced.json", pauses.FILE)
    return [path for name in names for path in folder.glob(f".internal/{name}")]


def scrub_digests(paths: Iterable[Path], scrub: Scrub, may_hold: Callable[[str], bool] = bool) -> None:
    def in_digest(text: str) -> str:
        if not may_hold(text):
            return text
        return "".join(part if number % 2 else scrub(part) for number, part in enumerate(_HEADER.split(text)))

    for path in paths:
        _rewrite(path, in_digest)


def scrub_journal(
    path: Path, doomed: Sequence[Note], scrub: Scrub, *, has_damage: bool = False
) -> list[journal.Rewritten] | None:
    """The `doomed` notes go, and the quotes of the others are scrubbed. Damaged lines go too.

    Returns the lines that changed, unless one of them was damaged.
    """
    marks, may_hold_one = {note.mark for note in doomed}, journal.mentioning([note.key for note in doomed])

    def scrubbed(note: Note | None) -> Note | None:
        if not note or note.mark in marks:
            return None
        borrowed: dict[str, Any] = {name: scrub(text) for name, text in _borrowed(note).items()}
        return replace(note, **borrowed)

    def anew(change: Change) -> Change | None:
        pairs = ([scrubbed(each.before), scrubbed(each.after)] for each in change.edits)
        edits = tuple(Edit(*pair) for pair in pairs if any(pair))
        return replace(change, edits=edits) if edits or change.digests or change.fields else None

    kept, rewritten, offset, is_damaged = list[bytes](), list[journal.Rewritten](), 0, False
    for line in journal.lines(path):
        kept.append(line)
        if has_damage or may_hold_one(line) or _BORROWING.search(line.decode(errors="replace")):
            if not (old := journal.parse(line)):
                kept[-1], is_damaged = b"", True
            elif (new := journal.line_of(change) if (change := anew(old)) else b"") != line:
                kept[-1] = new
                rewritten.append(journal.Rewritten(offset, len(line) - len(new), old, change))
        offset += len(line)
    if rewritten or is_damaged:
        journal.rewrite(path, kept)
    return None if is_damaged else rewritten


class _Records:
    """Scrubs JSON."""

    def __init__(self, scrub: Scrub, keys: Collection[str] = (), marks: Collection[str] = ()) -> None:
        self._scrub, self._marks, self._names = scrub, marks, {*keys, *marks}

    def in_file(self, path: Path) -> Scrub:
        return self.in_one if path.suffix == ".json" else self.in_lines

    def in_lines(self, text: str) -> str:
        return "".join(self.in_one(f"{line}\n") if line else "\n" for line in text.removesuffix("\n").split("\n"))

    def in_one(self, text: str) -> str:
        with suppress(ValueError, RecursionError):
            clean = self._clean(value := json.loads(text))
            return text if clean == value else json.dumps(clean) + "\n"
        # In a damaged record, escapes would hide the words.
        plain = re.sub(r"\\u([0-9a-f]{4})|\\[nrt]", lambda match: chr(int(match[1] or "20", 16)), text)
        return text if self._scrub(plain) == plain else ""

    def _clean(self, value: object) -> object:
        if isinstance(value, dict):
            kept = ((name, item) for name, item in value.items() if name not in self._marks)
            return {name: item if name in _OURS else self._clean(item) for name, item in kept}
        if isinstance(value, list):
            return [self._clean(item) for item in value if not (isinstance(item, str) and item in self._names)]
        if isinstance(value, str):
            return REDACTED if value in self._names else self._scrub(value)
        return value


def _rewrite(path: Path, change: Scrub) -> bool:
    with suppress(NotewellError):
        if (old := read_text(path)) and (new := change(old)) != old:
            write_text(path, new)
            return True
    return False
