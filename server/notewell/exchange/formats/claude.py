"""A Claude Code or BRICKS memory folder: MEMORY.md, and the topic files that it points to."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from notewell.exchange import vault
from notewell.exchange.batch import ImportBatch
from notewell.exchange.formats import markdown

_POINTER = re.compile(r"\W{0,4}\[[^\]]{0,200}\]\(<?([^)>]{1,300}\.md)>?\)")


def detect(path: Path, names: set[str]) -> bool:
    return "MEMORY.md" in names


def read(batch: ImportBatch, folder: Path) -> None:
    def is_pointer(bullet: str) -> bool:
        link = _POINTER.match(bullet)
        return link is not None and os.path.isfile(folder / unquote(link[1]))

    for path, top in batch.walk(folder):
        if path == folder / "MEMORY.md":
            markdown.read_file(batch, path, is_pointer=is_pointer)
        else:
            vault.read_file(batch, path, top)
