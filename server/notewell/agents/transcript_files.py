"""The files and databases in which agents keep their sessions."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from notewell import limits
from notewell.agents.events import Json
from notewell.agents.transcripts import Log, PastTurn, Transcript

ENDINGS = (".json", ".jsonl", ".jsonl.zst")
OF_A_SUBAGENT = "It is a subagent's transcript, in which the prompts are not yours."
EMPTY = "It holds no prompt and no answer."
UNKNOWN = "It is not a transcript in a known format."
# Which session a file holds, and where it ran, is said within this many rows.
_HEAD_ROWS = 200

Reader = Callable[[Iterable[Json], Log], object]


def rows_in(path: Path, log: Log) -> Iterator[Json]:
    """Each line's object, or a `.json` file's one. The log counts the lines that are cut off or too long to hold."""
    for line in _unpacked(path) if path.suffix == ".zst" else _plain(path):
        try:
            row = None if line is None else json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if isinstance(row, dict):
            yield row
        else:
            log.damaged += line is None or bool(line.strip())


def _plain(path: Path) -> Iterator[bytes | None]:
    with path.open("rb") as file:
        yield from _lines(file.read if path.suffix == ".json" else file.readline)


def _unpacked(path: Path) -> Iterator[bytes | None]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    with zstd.ZstdFile(path) as file:
        try:
            yield from _lines(file.readline)
        except (zstd.ZstdError, EOFError):
            yield None


def _lines(read: Callable[[int], bytes]) -> Iterator[bytes | None]:
    """None stands for one that is too long."""
    while line := read(limits.TRANSCRIPT_ROW_BYTES):
        yield None if len(line) == limits.TRANSCRIPT_ROW_BYTES else line
        while len(line) == limits.TRANSCRIPT_ROW_BYTES and not line.endswith(b"\n"):
            line = read(limits.TRANSCRIPT_ROW_BYTES)


def head_of(path: Path) -> Iterator[Json]:
    """The first rows. A file that cannot be read has none."""
    with suppress(OSError):
        yield from islice(rows_in(path, Log(_ignore)), _HEAD_ROWS) if path.is_file() else ()


def open_transcript(agent: str, path: Path, read: Reader, cwd: str) -> Transcript:
    """Reads only as far as it takes to know the session."""
    log, rows = Log(_ignore, cwd), 0

    def head() -> Iterator[Json]:
        nonlocal rows
        for row in islice(rows_in(path, log), _HEAD_ROWS) if path.is_file() else ():
            rows += 1
            yield row
            if log.is_subagent or (log.session and log.cwd and log.has_begun):
                return

    try:
        read(head(), log)
        found = of_file(agent, str(log.session or path.stem), log.cwd, path, partial(_read_whole, read, path))
    except OSError as error:
        return Transcript(agent, path.stem, log.cwd, path, 0, "", lambda _: None, unreadable(error))
    if log.is_subagent:
        return replace(found, left_out=OF_A_SUBAGENT)
    if not (log.has_begun or rows == _HEAD_ROWS):
        return replace(found, left_out=UNKNOWN if log.damaged and not log.session else EMPTY)
    return replace(found, branch=log.branch, commit=log.commit, remote=log.remote)


def of_file(agent: str, session: str, cwd: str, path: Path, read: Callable[[Log], object]) -> Transcript:
    status = os.stat(path)
    return Transcript(agent, session, cwd, path, status.st_mtime, f"{status.st_size}:{status.st_mtime_ns}", read)


def unreadable(error: Exception) -> str:
    return f"It cannot be read ({getattr(error, 'strerror', None) or 'it is not in a known format'})."


def query(path: Path, statement: str, *values: str) -> Iterator[Any]:
    """The rows of an agent's database, which is left as it is."""
    import sqlite3

    # Even a reader makes a log and its index beside the database, unless it is told that nobody writes.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
            yield from database.execute(statement, values)
    except sqlite3.Error as error:
        raise OSError(0, str(error), str(path)) from None


def _read_whole(read: Reader, path: Path, log: Log) -> None:
    log.path = str(path)
    read(rows_in(path, log), log)


def _ignore(_: PastTurn) -> None:
    """A look at a file's head wants no turns."""
