"""Serena's `.serena/memories`: one Markdown file for each subject."""

from pathlib import Path

from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.files.formats import markdown


def detect(path: Path, names: set[str]) -> bool:
    return ".serena" in path.parts[-3:] and markdown.detect(path, names)


def read(batch: ImportBatch, path: Path) -> None:
    markdown.read(batch, path / "memories" if (path / "memories").is_dir() else path)
