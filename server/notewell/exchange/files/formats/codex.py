"""Codex's memory folder. Its two lists come in, piece by piece, without the accounts of sessions behind them."""

from pathlib import Path

from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.files.formats import markdown

_SUMMARY = "memory_summary.md"


def detect(path: Path, names: set[str]) -> bool:
    return _SUMMARY in names


def read(batch: ImportBatch, folder: Path) -> None:
    for path in (folder / name for name in ("MEMORY.md", _SUMMARY) if (folder / name).exists()):
        markdown.read_text(batch, path, (batch.read(path) or "").removeprefix("v1"))
