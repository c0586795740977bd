"""Vectors on disk, by the hash of their text. It is only a cache: any failure means computing them again."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from notewell.store.files import private


class VectorCache:
    """With no `internal` folder, nothing is kept."""

    def __init__(self, internal: Path | None) -> None:
        self._path = internal / "vectors.db" if internal else None

    def read(self, model: str, hashes: Sequence[bytes]) -> dict[bytes, bytes]:
        query = f"SELECT hash, vector FROM vectors WHERE model = ? AND hash IN ({','.join('?' * len(hashes))})"
        with suppress(OSError, sqlite3.Error), self._open() as database:
            return dict(database.execute(query, [model, *hashes]))
        return {}

    def write(self, model: str, vectors: dict[bytes, bytes]) -> None:
        with suppress(OSError, sqlite3.Error), self._open() as database:
            rows = [(model, name, vector) for name, vector in vectors.items()]
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def keep_only(self, hashes: Collection[bytes]) -> None:
        if self._path and self._path.exists():
            try:
                with self._open() as database:
                    gone = [row for row in database.execute("SELECT hash FROM vectors") if row[0] not in hashes]
                    database.executemany("DELETE FROM vectors WHERE hash = ?", gone)
            except sqlite3.Error:
                self._path.unlink(missing_ok=True)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        if self._path is None:
            raise FileNotFoundError
        # Its parents are never made, so that work which outlives a purge brings no folder back.
        self._path.parent.mkdir(0o700, exist_ok=True)
        if not self._path.exists():
            open(self._path, "ab", opener=private).close()
        try:
            with closing(sqlite3.connect(self._path, timeout=0.5)) as database, database:
                database.executescript(
                    "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA journal_mode = MEMORY;"
                    "CREATE TABLE IF NOT EXISTS vectors (model, hash, vector, PRIMARY KEY (hash, model));"
                )
                yield database
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):
                self._path.unlink(missing_ok=True)
            raise


def hash_of(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:16]


def chunks_of(text: str, length: int = 700) -> list[str]:
    """Pieces that the model reads whole, cut at a paragraph or a sentence where there is one."""
    pieces, start = [], 0
    while len(text) - start > length * 1.3:
        window = text[start : start + length]
        cuts = (window.rfind(mark, length // 3) + len(mark) for mark in ("\n\n", ". ", "\n", "。", " "))
        end = start + next((cut for cut in cuts if cut > length // 3), length)
        pieces.append(text[start:end])
        start = end
    return [piece for piece in [*pieces, text[start:]] if piece.strip()]
