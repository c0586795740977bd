"""An export as JSON Lines: one object for each note and digest."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from notewell.errors import NotewellError
from notewell.exchange.files.batch import ImportBatch, moment, parse_json
from notewell.notes.format.markdown import split_lines
from notewell.notes.format.model import Digest, Note, timestamp
from notewell.notes.store.state import FORMAT

_FIELDS = ("key", "text", "kind", "scope", "section", "pending", "source", "created", "updated", "session", "branch")
_DIGEST_FIELDS = ("session", "topic", "summary", "updated", "fallback", "worktree", "branch", "brief")


def is_jsonl(path: Path) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson")


def record_of(note: Note) -> dict[str, Any]:
    return {name: value for name in (*_FIELDS, "cites", "front", "quote") if (value := getattr(note, name))}


def dump(notes: Sequence[Note], digests: Sequence[Digest]) -> str:
    records = [{"type": "note", **record_of(note)} for note in notes]
    records += [{"type": "digest", **{name: getattr(digest, name) for name in _DIGEST_FIELDS}} for digest in digests]
    return "".join(f"{one_json_line({**record, 'format': FORMAT})}\n" for record in records)


def one_json_line(value: object) -> str:
    """Other readers split lines at these three characters too."""
    line = json.dumps(value, ensure_ascii=False)
    return line.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def detect(path: Path, names: set[str]) -> bool:
    return is_jsonl(path) and not path.is_dir()


def read(batch: ImportBatch, path: Path) -> None:
    for line, record in records_in(batch, path):
        record = record if isinstance(record, dict) else {"text": record}
        check_format(record, path)
        text = record.get("text", record.get("content"))
        if record.get("type") == "digest" and all(isinstance(record.get(n), str) for n in ("session", "summary")):
            batch.add_digest(_digest_of(record))
        elif isinstance(text, str):
            batch.add(path, line, text, record)
        else:
            batch.skip(path, line, 'It has no "text".')


def _digest_of(record: dict[str, Any]) -> Digest:
    given = {name: value for name, value in record.items() if isinstance(value, str) and value}
    return Digest(
        session=record["session"],
        topic=str(record.get("topic") or "Session"),
        summary=record["summary"],
        updated=moment(record.get("updated")) or timestamp(),
        fallback=record.get("fallback") is True,
        worktree=given.get("worktree"),
        branch=given.get("branch"),
        brief=record.get("brief") is True,
    )


def check_format(record: dict[str, Any], path: Path) -> None:
    if isinstance(record.get("format"), int) and record["format"] > FORMAT:
        raise NotewellError(f"{path} was exported by a newer Notewell. Upgrade Notewell to import it.", "newer")


def records_in(batch: ImportBatch, path: Path) -> Iterator[tuple[int | None, Any]]:
    return records_of(batch, path, batch.read(path) or "")


def records_of(batch: ImportBatch, path: Path, text: str) -> Iterator[tuple[int | None, Any]]:
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith("["):
            yield from ((None, record) for record in parse_json(text))
            return
    for number, line in enumerate(split_lines(text), 1):
        # Files that were joined with `cat` have a byte order mark in the middle, and DOS ended one with Ctrl-Z.
        line = line.strip().strip("\ufeff\x1a").strip()
        if line and not line.startswith(("#", "//", "```")):
            try:
                yield number, parse_json(line.removesuffix(","), strict=False)
            except (ValueError, RecursionError):
                batch.skip(path, number, "It is not JSON. Put one whole value on each line, with straight quotes.")
