"""Recognising what a path holds, and reading it. Nothing here writes."""

from __future__ import annotations

from pathlib import Path

from notewell.errors import NotewellError, remedy
from notewell.exchange.files import jsonl, vault
from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.files.formats import (
    basic_memory,
    claude,
    codex,
    cursor,
    kilo,
    lil_memory,
    markdown,
    memory_bank,
    openorca,
    serena,
    server_memory,
)

# The first whose `detect(path, names)` is true gets to `read(batch, path)`. The names are those in a folder.
FORMATS = {
    "server-memory": server_memory,
    "jsonl": jsonl,
    "vault": vault,
    "lil-memory": lil_memory,
    "kilo": kilo,
    "codex": codex,
    "claude": claude,
    "openorca": openorca,
    "cursor": cursor,
    "serena": serena,
    "memory-bank": memory_bank,
    "basic-memory": basic_memory,
    "markdown": markdown,
}


def read(path: Path, project: str = "") -> ImportBatch:
    if not path.exists():
        raise NotewellError(f"{path} does not exist. Name a memory folder, an export or a Markdown file.", "not_found")
    path = _memory_in(path)
    names = {each.name for each in path.iterdir()} if path.is_dir() else set()
    for name, module in FORMATS.items():
        if module.detect(path, names):
            batch = ImportBatch(name, project=project)
            module.read(batch, path)
            return batch
    raise NotewellError(
        f"{path} is neither Markdown nor .jsonl.", "invalid", remedy("For a YAML seed, use {}.", "seed")
    )


def _memory_in(path: Path) -> Path:
    """People also name the folder that their memory folder is in."""
    if (path / ".orca" / "memory").is_dir():
        return path / ".orca" / "memory"
    is_holder = path.name in (".orca", ".openorca") or (path / "memory" / "MEMORY.md").is_file()
    return path / "memory" if is_holder and (path / "memory").is_dir() else path
