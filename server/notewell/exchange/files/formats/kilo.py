"""A Kilo or Notewell memory folder."""

from pathlib import Path

from notewell.exchange.files import vault
from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.files.formats import markdown
from notewell.notes.format.model import CORRECTIONS, ENVIRONMENT, PROJECT, TEMPLATES


def detect(path: Path, names: set[str]) -> bool:
    sources = names & {PROJECT, ENVIRONMENT, CORRECTIONS}
    return len(sources) > 1 or bool(sources and names & {"state.json", "manifest.json"})


def read(batch: ImportBatch, folder: Path) -> None:
    for path, top in batch.walk(folder, report_others=False):
        if top == "sessions":
            batch.read_digest(path)
        elif top in TEMPLATES and path.parent == folder:
            markdown.read_source(batch, path)
        elif top not in ("MEMORY.md", "trash"):
            vault.read_file(batch, path, top)
