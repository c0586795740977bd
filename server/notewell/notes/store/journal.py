"""The journal: one JSON line a change. It gives provenance, history, the trash and undo."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from notewell.notes.format.model import Change, Edit, Note
from notewell.notes.store.drives import empty_caches, sync_folders
from notewell.notes.store.files import write_files
from notewell.notes.store.home import private

_TEXTS = ("key", "text", "created", "updated", "front", "kind", "scope", "file", "section", "source")
_OPTIONAL_TEXTS = ("session", "branch", "reason", "quote", "imported_from")
# The fields that may hold words of another text that is erased.
BORROWED = ("quote", "imported_from")


class Rewritten(NamedTuple):
    """A line that was at an `offset`, and has become `shorter` by so many bytes."""

    offset: int
    shorter: int
    old: Change
    new: Change | None


def append(path: Path, change: Change) -> None:
    """Call it with the folder's lock held."""
    line = line_of(change)
    with open(path, "a+b", buffering=0, opener=private) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        data = memoryview(line if file.read(1) in (b"", b"\n") else b"\n" + line)
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
            empty_caches([path.parent])
        except OSError as error:
            with suppress(OSError):
                file.truncate(size)
            raise OSError(error.errno, error.strerror, str(path)) from None
    if not size:
        sync_folders([path.parent])


def lines(path: Path, offset: int = 0) -> Iterator[bytes]:
    with suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as file:
        file.seek(offset)
        yield from file


def changes(path: Path) -> Iterator[Change]:
    """Oldest first, without the damaged ones."""
    return filter(None, map(parse, lines(path)))


def changes_where(path: Path, may_hold: Callable[[str], bool]) -> Iterator[Change]:
    """Those whose JSON passes a quick test."""
    return filter(None, (parse(line) for line in lines(path) if may_hold(line.decode(errors="replace"))))


def rewrite(path: Path, kept: Iterable[Change | bytes]) -> None:
    write_files([(path, b"".join(each if isinstance(each, bytes) else line_of(each) for each in kept))])


def mentioning(texts: Iterable[str]) -> Callable[[bytes], bool]:
    """A quick test for the lines in which a note may have one of these as its key or text."""
    spellings = {
        json.dumps(text, ensure_ascii=escaped).encode(errors="backslashreplace")
        for text in texts
        for escaped in (False, True)
    }
    return lambda line: any(spelling in line for spelling in spellings)


def parse(line: bytes) -> Change | None:
    """None for a line that is damaged or blank."""
    try:
        record = json.loads(line)
        sides = ([edit[side] and note_of(edit[side]) for side in ("before", "after")] for edit in record["edits"])
        edits = tuple(Edit(before or None, after or None) for before, after in sides)
        digests = tuple(map(str, record.get("digests", ())))
        fields = {name: [old, new] for name, (old, new) in record.get("fields", {}).items()}
        if not (edits or digests or fields) or not all(edit.before or edit.after for edit in edits):
            return None
        required = {name: str(record[name]) for name in ("id", "time", "action", "source")}
        optional = {name: str(record[name]) for name in ("session", "branch", "undoes", "origin") if record.get(name)}
        order = int(record.get("order", 0)) % 2**62
        return Change(edits=edits, digests=digests, order=order, fields=fields, **required, **optional)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        return None


def record_of(note: Note) -> dict[str, Any]:
    names = (*_TEXTS, *_OPTIONAL_TEXTS, "pending", "cites")
    return {name: value for name in names if (value := getattr(note, name)) or name in ("key", "text")}


def note_of(record: dict[str, Any]) -> Note:
    texts: dict[str, Any] = {name: str(record[name]) for name in (*_TEXTS, *_OPTIONAL_TEXTS) if name in record}
    return Note(**texts, pending=bool(record.get("pending")), cites=tuple(map(str, record.get("cites", ()))))


def line_of(change: Change) -> bytes:
    names = ("id", "time", "order", "action", "source", "session", "branch", "undoes", "digests", "origin", "fields")
    record: dict[str, Any] = {name: value for name in names if (value := getattr(change, name))}
    record["edits"] = [
        {"before": edit.before and record_of(edit.before), "after": edit.after and record_of(edit.after)}
        for edit in change.edits
    ]
    return json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
