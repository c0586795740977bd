"""One file a note, as Obsidian, lil-memory and Claude Code keep them, and as an export writes them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from notewell.errors import NotewellError
from notewell.exchange.files.batch import ImportBatch, parse_json
from notewell.exchange.files.jsonl import check_format, one_json_line, record_of
from notewell.notes.format.digest import digest_name, format_digest
from notewell.notes.format.keys import file_stem, numbered, sha1
from notewell.notes.format.links import links_in
from notewell.notes.format.model import Digest, Note, timestamp
from notewell.notes.format.topic import Topic, parse_topic
from notewell.notes.store.files import read_text
from notewell.notes.store.state import FORMAT

MARK = ".notewell-export"
# Our own record of a note is one line of its front matter, so that it cannot clash with a field of the user's.
_OURS = re.compile(r"notewell: (\{.*\})\s*$")
# These become parts of the note. Any other field stays front matter.
_TAKEN = re.compile(r"(?:id|cites|key|kind|type|status|source|created|updated) *:")


def files_of(
    notes: Sequence[Note], digests: Sequence[Digest], follow: Callable[[str, str], Note | None]
) -> dict[str, str]:
    """By their relative paths. `follow` gives the note that a link in a scope leads to."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    # Obsidian finds a link's target by its file's name alone, which therefore is unique in the whole vault.
    for note in sorted(notes, key=lambda note: note.retired or note.pending):
        stems[note.mark] = numbered(file_stem(note.key), taken)
        taken.add(stems[note.mark])
    files = {f"sessions/{digest_name(digest)}": format_digest(digest) for digest in digests}
    for note in notes:
        text = note.text
        for link in reversed(links_in(text)):
            target = follow(link.target, note.scope)
            written = text[link.start : link.end]
            if target and (stem := stems[target.mark]) != written.lower():
                close = text.index("]]", link.end)
                alias = "" if "|" in text[link.end : close] else f"|{written}"
                text = f"{text[: link.start]}{stem}{text[link.end : close]}{alias}{text[close:]}"
        record = {**record_of(note), "format": FORMAT}
        if text == note.text:
            record.pop("text", None)
        else:
            record["relinked"] = sha1(text, 12)
        is_readable = not parse_topic(f"---\n{note.front}---\n").problem
        front = str(record.pop("front", "")) if is_readable else ""
        folder = "retired" if note.retired else note.scope
        if note.pending:
            folder = "inbox"
        name = stems[note.mark] if f"{folder}/{stems[note.mark]}.md" not in files else numbered(stems[note.mark], taken)
        files[f"{folder}/{name}.md"] = f"---\n{front}notewell: {one_json_line(record)}\n---\n{text}\n"
    return files


def is_exported(path: Path) -> bool:
    with suppress(NotewellError):
        is_digest = path.parent.name == "sessions" and re.search(r"_id_[0-9a-f]{10}$", path.stem)
        return bool(is_digest or _our_record(parse_topic(read_text(path))))
    return False


def detect(path: Path, names: set[str]) -> bool:
    return MARK in names


def read(batch: ImportBatch, folder: Path) -> None:
    for path, top in batch.walk(folder):
        if top == "sessions":
            batch.read_digest(path)
        else:
            read_file(batch, path, top)


def read_file(batch: ImportBatch, path: Path, top: str) -> None:
    if (text := batch.read(path)) is not None:
        read_note(batch, path, parse_topic(text), is_pending=top == "inbox")


def read_note(batch: ImportBatch, path: Path, topic: Topic, *, is_pending: bool = False) -> None:
    record = _our_record(topic)
    if record:
        check_format(record, path)
        rest = "".join(line.rstrip("\r\n") + "\n" for line in topic.front if not _OURS.match(line))
        # Unless it was edited since, the text comes back with its links as they were written.
        is_relinked = record.get("relinked") == sha1(topic.text, 12) and isinstance(record.get("text"), str)
        batch.add(path, 1, record["text"] if is_relinked else topic.text, {"front": rest, **record})
        return
    if topic.get("status") == "superseded":
        batch.skip(path, 1, "It is marked as superseded.")
        return
    if topic.problem:
        batch.skip(path, None, f"Its text is imported, but its front matter cannot be read ({topic.problem}).")
    fields = {
        "key": topic.get("key") or path.stem,
        "kind": topic.kind(),
        "pending": topic.get("status") == "pending" or (is_pending and topic.get("status") != "active"),
        "created": topic.get("created") or timestamp(path.stat().st_mtime),
        "updated": topic.get("updated"),
        "front": "" if topic.problem else _other_fields(topic),
    }
    batch.add(path, len(topic.front) + 3 if topic.front else 1, topic.text or topic.get("description") or "", fields)


def _our_record(topic: Topic) -> dict[str, Any]:
    for match in filter(None, map(_OURS.match, topic.front)):
        with suppress(ValueError, RecursionError):
            return dict(parse_json(match[1]))
    # Obsidian rewrites front matter as a block once a property is edited.
    record = topic.fields.get("notewell")
    if not isinstance(record, dict):
        return {}
    return {**record, "pending": record.get("pending") == "true", "front": _other_fields(topic)}


def _other_fields(topic: Topic) -> str:
    empty = [name for name, value in topic.fields.items() if not value or name == "notewell"]
    lines, is_kept = [], True
    for line in (line.rstrip("\r\n") for line in topic.front if line.strip()):
        if not line.startswith((" ", "\t", "- ")):
            is_kept = not _TAKEN.match(line) and line.partition(":")[0].strip() not in empty
        if is_kept:
            lines.append(line + "\n")
    return "".join(lines)
