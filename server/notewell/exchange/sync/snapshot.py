"""What one machine has of one shelf, as files in a commit: `notewell.json`, and parts in JSON Lines."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from notewell.errors import NotewellError
from notewell.exchange.files.jsonl import one_json_line, record_of
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import KINDS, Digest, Note, seconds_of, timestamp
from notewell.notes.privacy.erased import Record, read_record
from notewell.notes.store.ledger import ERASES, Ledger, Version, part_of

FORMAT = 1
HEAD = "notewell.json"
_DIGEST_FIELDS = ("topic", "summary", "updated", "fallback", "branch", "brief")
_TAG = re.compile("(?:[0-9a-f]{16}){1,2}")


@dataclass
class Snapshot:
    """The `notes` are by their tags, with the fields of an export. A digest that was forgotten has only its version."""

    notes: dict[str, dict[str, Any]] = field(default_factory=dict)
    gone: set[str] = field(default_factory=set)
    moved: set[str] = field(default_factory=set)
    erased: set[str] = field(default_factory=set)
    erases: dict[str, Record] = field(default_factory=dict)
    versions: dict[str, Version] = field(default_factory=dict)
    digests: dict[str, Digest] = field(default_factory=dict)


def files_of(
    ledger: Ledger, parts: Collection[str], notes: Mapping[str, Note], digests: Mapping[str, Digest]
) -> dict[str, bytes]:
    """The head and these parts. The `notes` are by their tags, and the `digests` by their sessions."""
    rows: dict[str, list[dict[str, object]]] = {part: [] for part in parts}
    for tag, note in sorted(notes.items()):
        rows[part_of(tag)].append({"tag": tag, **record_of(note)})
    for tag in sorted(tag for tag in ledger.gone if part_of(tag) in rows):
        rows[part_of(tag)].append(
            {"erased" if tag in ledger.erased else "moved" if tag in ledger.moved else "gone": tag}
        )
    for session, version in sorted(ledger.versions.items()):
        if (part := part_of(sha1(session, 2))) in rows:
            content = {name: getattr(digests[session], name) for name in _DIGEST_FIELDS} if session in digests else {}
            rows[part].append({"session": session, "version": version, **content})
    texts = {f"{part}.jsonl": "".join(f"{one_json_line(row)}\n" for row in some) for part, some in rows.items()}
    texts[HEAD] = json.dumps({"format": FORMAT, "erases": ledger.erases}, sort_keys=True) + "\n"
    return {name: text.encode("utf-8", "backslashreplace") for name, text in texts.items()}


def parse(files: Mapping[str, bytes]) -> Snapshot:
    """All of it or nothing. Raises `ValueError` for one that is damaged."""
    try:
        head = json.loads(files[HEAD])
        if head["format"] > FORMAT:
            raise NotewellError("is from a newer Notewell, so it was left out. Upgrade Notewell here.", "newer")
        snapshot = Snapshot(erases={_tag(id): read_record(record) for id, record in head["erases"].items()})
        for name in files.keys() - {HEAD}:
            for line in files[name].splitlines():
                _take(snapshot, json.loads(line))
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError from error
    return snapshot


def _take(snapshot: Snapshot, row: dict[str, Any]) -> None:
    if "tag" in row:
        _require(row["kind"] in KINDS, type(row["key"]) is str, type(row["text"]) is str)
        snapshot.notes[_tag(row["tag"])] = row
    elif "version" in row:
        session, version = row["session"], Version(*row["version"])
        _require([*map(type, (session, *version))] == [str, int, int, str, str], version.last_erase in ("", *ERASES))
        snapshot.versions[session] = version
        if "summary" in row:
            _require(*(type(each) is str for each in (row["topic"], row["summary"], row["branch"] or "")))
            updated = timestamp(max(seconds_of(row["updated"]) or 0, 0))
            flags = {name: row[name] is True for name in ("fallback", "brief")}
            snapshot.digests[session] = Digest(
                session,
                row["topic"],
                row["summary"],
                updated,
                flags["fallback"],
                None,
                None,
                row["branch"],
                flags["brief"],
            )
    elif "erased" in row:
        snapshot.erased.add(_tag(row["erased"]))
    elif "moved" in row:
        snapshot.moved.add(_tag(row["moved"]))
    else:
        snapshot.gone.add(_tag(row["gone"]))


def _tag(text: str) -> str:
    _require(bool(_TAG.fullmatch(text)))
    return text


def _require(*truths: bool) -> None:
    if not all(truths):
        raise ValueError
