"""A lil-memory vault: one file a note, in a folder for each scope."""

from pathlib import Path

from notewell.exchange.files import vault
from notewell.exchange.files.batch import ImportBatch


def detect(path: Path, names: set[str]) -> bool:
    return ".lil-memory" in names


def read(batch: ImportBatch, folder: Path) -> None:
    for path, top in batch.walk(folder):
        if path.parent == folder or top == "imports":
            batch.skip(path, None, "lil-memory does not count it as a note. Import it by its own path.")
        else:
            vault.read_file(batch, path, top)
