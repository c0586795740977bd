"""Zil's seed files: YAML with a list of `memories`, or JSON Lines."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from notewell import limits
from notewell.errors import NotewellError
from notewell.exchange.files.batch import ImportBatch, parse_json
from notewell.exchange.files.jsonl import is_jsonl, one_json_line, records_in
from notewell.notes.format import yaml

# These names mean something else in front matter.
_RESERVED = ("key", "status", "type", "cites")


def read(path: Path) -> ImportBatch:
    batch = ImportBatch("seed")
    if not path.is_file():
        raise NotewellError(f"{path} is no file. Name a seed file in YAML or JSON Lines.", "not_found")
    for line, entry in records_in(batch, path) if is_jsonl(path) else _entries(batch, path):
        _take(batch, path, line, entry)
    return batch


def _entries(batch: ImportBatch, path: Path) -> Iterable[tuple[int | None, object]]:
    if (text := batch.read(path)) is None:
        return []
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
    return zip_longest(getattr(entries, "lines", ()), entries)


def _take(batch: ImportBatch, path: Path, line: int | None, entry: object) -> None:
    fields: dict[str, Any] = entry if isinstance(entry, dict) else {"content": entry}
    extra = fields.get("metadata")
    extra = dict(extra) if isinstance(extra, dict) else {}
    kind, topic = (extra.pop(name, fields.get(name)) for name in ("kind", "topic"))
    if not isinstance(fields.get("content"), str):
        batch.skip(path, line, "It has no `content`. If it is a text with a colon in it, put it in quotes.")
    elif not _is_small(extra):
        batch.skip(path, line, "Its metadata is too large or too deep.")
    else:
        named = {f"seed_{name}" if name in _RESERVED else name: each for name, each in extra.items()}
        front = "".join(f"{one_json_line(name)}: {one_json_line(value)}\n" for name, value in named.items())
        batch.add(path, line, fields["content"], {"key": topic, "kind": kind, "front": front})


def _is_small(metadata: object) -> bool:
    """A few aliases can stand for billions of values, so this counts before anything writes them out."""
    waiting, size = [(metadata, 0)], 0
    while waiting:
        value, depth = waiting.pop()
        parts = value if isinstance(value, list) else []
        if isinstance(value, dict):
            parts = [*value, *value.values()]
        size += len(value) if isinstance(value, str) else 1 + len(parts)
        if size > limits.NOTE_BYTES or depth > limits.YAML_DEPTH:
            return False
        waiting += [(part, depth + 1) for part in parts]
    return True
