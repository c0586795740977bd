"""Zil's seed files: YAML with a list of `memories`, or JSON Lines."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from notewell import limits
from notewell.errors import NotewellError
from notewell.exchange.batch import ImportBatch, parse_json
from notewell.exchange.jsonl import is_jsonl, one_json_line, records_in
from notewell.notes import yaml


def read(path: Path) -> ImportBatch:
    batch = ImportBatch("seed")
    if not path.is_file():
        raise NotewellError(f"{path} is no file. Name a seed file in YAML or JSON Lines.", "not_found")
    if is_jsonl(path):
        for line, entry in records_in(batch, path):
            _take(batch, path, line, entry)
        return batch
    text = batch.read(path)
    if text is not None:
        entries = _entries(path, text)
        for line, entry in zip(getattr(entries, "lines", None) or [None] * len(entries), entries, strict=True):
            _take(batch, path, line, entry)
    return batch


def _entries(path: Path, text: str) -> list[object]:
    document = None
    with suppress(ValueError, RecursionError):
        document = parse_json(text) if path.suffix.lower() == ".json" else None
    try:
        document = document or yaml.load(re.sub(r"(?m)^```\w*\r?$", "", text).rstrip("\x1a"))
    except yaml.YamlError as error:
        raise NotewellError(f"{path}, line {error.line}: {error}. Nothing was seeded.", "invalid") from None
    entries = document.get("memories") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise NotewellError(f"{path}, line 1: there is no list under `memories:`. Add one.", "invalid")
    return entries


def _take(batch: ImportBatch, path: Path, line: int | None, entry: object) -> None:
    fields: dict[str, Any] = entry if isinstance(entry, dict) else {"content": entry}
    extra = fields.get("metadata")
    extra = dict(extra) if isinstance(extra, dict) else {}
    kind, topic = extra.pop("kind", fields.get("kind")), extra.pop("topic", fields.get("topic"))
    if not isinstance(fields.get("content"), str):
        batch.skip(path, line, "It has no `content`. If it is a text with a colon in it, put it in quotes.")
    elif not _is_small(extra):
        batch.skip(path, line, "Its metadata is too large or too deep.")
    else:
        # These names mean something else in front matter.
        named = {
            f"seed_{name}" if name in ("key", "status", "type", "cites") else name: each for name, each in extra.items()
        }
        front = "".join(f"{one_json_line(name)}: {one_json_line(value)}\n" for name, value in named.items())
        batch.add(path, line, fields["content"], {"key": topic, "kind": kind, "front": front})


def _is_small(value: object) -> bool:
    """A few aliases can stand for billions of values, so this counts before anything writes them out."""
    waiting, size = [(value, 0)], 0
    while waiting and size <= limits.NOTE_BYTES:
        value, depth = waiting.pop()
        parts = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []
        size += (
            len(parts) + (len(value) if isinstance(value, str) else 1) + limits.NOTE_BYTES * (depth > limits.YAML_DEPTH)
        )
        waiting += [(part, depth + 1) for part in parts]
    return size <= limits.NOTE_BYTES
