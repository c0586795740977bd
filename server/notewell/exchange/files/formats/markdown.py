"""Any Markdown file or folder. A file with front matter is one note; any other is cut into notes that stand alone."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from notewell.exchange.files import vault
from notewell.exchange.files.batch import MARKDOWN, ImportBatch
from notewell.notes.documents import documents
from notewell.notes.documents.blocks import count_blocks
from notewell.notes.documents.pieces import Piece
from notewell.notes.format.markdown import Document
from notewell.notes.format.model import CORRECTIONS, ENVIRONMENT, INBOX, TEMPLATES, kind_of, timestamp
from notewell.notes.format.topic import parse_topic

_KEYED = re.compile(r"([\w.-]+)[ \t\xa0]::[ \t\xa0]+")


def detect(path: Path, names: set[str]) -> bool:
    return path.is_dir() or path.suffix.lower() in MARKDOWN or path.name in documents.RULE_FILES


def read(batch: ImportBatch, source: Path) -> None:
    for path in batch.files_in(source):
        if path.name in (ENVIRONMENT, CORRECTIONS):
            read_source(batch, path)
        elif text := batch.read(path):
            read_text(batch, path, text)


def read_text(batch: ImportBatch, path: Path, text: str, is_pointer: Callable[[str], bool] = lambda _: False) -> None:
    if not documents.is_rule_file(path.name, text) and path.name not in ("MEMORY.md", *TEMPLATES):
        if (topic := parse_topic(text)).front:
            vault.read_note(batch, path, topic)
            return
        del topic  # It holds a copy of the text, which can be large.
    wanted = []
    for piece in pieces_of(batch, path, text):
        if is_pointer(piece.bare):
            batch.pass_over(path, piece.line + 1, "It only points to a file, which is imported.")
        elif documents.is_about_the_file(piece):
            batch.pass_over(path, piece.line + 1, "It only describes the file.")
        else:
            wanted.append(piece)
    add_pieces(batch, path, wanted)


def pieces_of(batch: ImportBatch, path: Path, text: str) -> list[Piece]:
    batch.check_count(count_blocks(text))
    return documents.pieces_of(path.as_posix(), text, batch.project)


def add_pieces(batch: ImportBatch, path: Path, pieces: Iterable[Piece]) -> None:
    """Notes are served newest first, so each is a millisecond older than the one above it."""
    modified = path.stat().st_mtime
    for number, piece in enumerate(pieces):
        if keyed := _KEYED.match(piece.bare) if piece.is_bullet else None:
            piece = replace(piece, bare=piece.bare[keyed.end() :])
        fields = {"key": keyed and keyed[1], "kind": piece.kind, "updated": timestamp(modified - number / 1000)}
        batch.add(path, piece.line + 1, piece.text, fields)
        batch.pieces[piece.text] = piece


def read_source(batch: ImportBatch, path: Path) -> None:
    """A file in our own format. Its bullets are taken as they are, and anything between them as other Markdown is."""
    if not (text := batch.read(path)):
        return
    batch.check_count(count_blocks(text))
    usual = {"updated": timestamp(path.stat().st_mtime), "pending": path.name == INBOX}
    document = Document(text)
    for entry, line, _ in document.spans():
        if entry.text:
            kind = kind_of(path.name, entry.section)
            batch.add(path, line + 1, entry.text, {**usual, "key": entry.key, "kind": kind, "section": entry.section})
    if path.name != INBOX:
        add_pieces(batch, path, pieces_of(batch, path, document.without_bullets()))
