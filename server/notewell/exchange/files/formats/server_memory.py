"""The knowledge graph of the MCP project's server-memory: JSON Lines, or one object with `entities` and `relations`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from notewell.exchange.files.batch import ImportBatch, parse_json, start_of
from notewell.exchange.files.formats import markdown
from notewell.exchange.files.jsonl import records_of
from notewell.notes.documents.pieces import Piece

_FIELD = re.compile(r'[{,]\s*"(?:entityType|relationType|entities)"\s*:')


def detect(path: Path, names: set[str]) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") and _FIELD.search(start_of(path)) is not None


def read(batch: ImportBatch, path: Path) -> None:
    pieces = []
    for line, record in _records(batch, path):
        found = _pieces(record, (line or 1) - 1) if isinstance(record, dict) else []
        if not found:
            batch.skip(path, line, "It is neither an entity with a name nor a relation with its two ends.")
        pieces += found
        batch.check_count(len(pieces))
    markdown.add_pieces(batch, path, pieces)


def _records(batch: ImportBatch, path: Path) -> Iterator[tuple[int | None, Any]]:
    text = batch.read(path) or ""
    with suppress(ValueError, RecursionError, TypeError, AttributeError):
        graph = parse_json(text)
        if records := [*graph.get("entities", ()), *graph.get("relations", ())]:
            return ((None, record) for record in records)
        if "entities" in graph:
            return iter(())
    return records_of(batch, path, text)


def _pieces(record: dict[str, Any], line: int) -> list[Piece]:
    texts = {name: value.strip() for name, value in record.items() if isinstance(value, str) and value.strip()}
    if {"from", "to", "relationType"} <= texts.keys():
        return [Piece(line, (), f"{texts['from']} {texts['relationType'].replace('_', ' ')} {texts['to']}")]
    if "name" not in texts:
        return []
    name, kind, given = texts["name"], texts.get("entityType", ""), record.get("observations")
    entity = name if kind.casefold() in name.casefold() else f"{name} ({kind})"
    observations = [str(each).strip() for each in (given if isinstance(given, list) else [given]) if each]
    return [Piece(line, (entity,), each) for each in observations] or [Piece(line, (), f"There is {entity}.")]
