"""The index of the records: their passages, and which of those hold a word. It is a database of its own."""

import json
import os
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from notewell.errors import NotewellError
from notewell.notes.index import terms
from notewell.notes.index.database import LISTED, Database
from notewell.notes.store.files import delete, stamp_of
from notewell.notes.store.locks import file_lock
from notewell.sessions.record.files import Records
from notewell.sessions.record.passages import SPEAKERS, USER, passages_in
from notewell.sessions.record.reading import read_record
from notewell.sessions.record.turns import Turn

# A passage's row is made of the numbers of its session, its turn, its speaker and itself. So a search learns all
# that from the keywords alone, and rows sort in the order in which a session is read.
SESSION_SHIFT, TURN_SHIFT, SPEAKER_SHIFT = 30, 10, 7
_BATCH_SECONDS = 0.2
IN_SESSION = f"BETWEEN ?1 << {SESSION_SHIFT} AND (?1 + 1 << {SESSION_SHIFT}) - 1"
SPEAKER = f"row >> {SPEAKER_SHIFT} & 7"


class Entry(NamedTuple):
    """A passage, with the session and the source that it is from."""

    row: int
    session: str
    source: str
    time: str
    text: str

    @property
    def speaker(self) -> int:
        return speaker_of(self.row)


def speaker_of(row: int) -> int:
    return row >> SPEAKER_SHIFT & 7


def turn_of(row: int) -> int:
    """Its number in the session, from 0."""
    return (row & (1 << SESSION_SHIFT) - 1) >> TURN_SHIFT


class Past:
    def __init__(self, records: Records, database: Database, *, is_kept: bool) -> None:
        """Unless their content `is_kept`, the records only hold what waits to be taken in, and none is indexed."""
        self.database, self._is_kept = database, is_kept
        self.is_complete = False
        self._records = records
        self.lock = records.folder / "indexing.lock"
        database.refill = self._refill

    def refresh(self, seconds: float | None = None, *, is_thorough: bool = False) -> bool:
        """Takes in the records that changed, the latest first, for so long at most. Returns whether it is complete.

        Only one that `is_thorough` looks for changes that Notewell did not make itself.
        """
        version, end = self._records.version() if self._is_kept else "", time.monotonic() + (seconds or float("inf"))
        if version == (self.database.get("version") or "") and not is_thorough:
            self.is_complete = True
            return True
        self.is_complete, stamps = False, self._stamps()
        known = dict(self.database.rows("SELECT name, stamp FROM sessions"))
        due = [name for name in {*stamps, *known} if known.get(name) != (name in stamps and hash(stamps[name]))]
        # What has gone comes first.
        due.sort(key=lambda name: stamps[name][0] if name in stamps else float("inf"))
        with suppress(NotewellError, OSError):
            while time.monotonic() < end:
                # Without the lock, a second process would copy the whole database into memory.
                with file_lock(self.lock, min(end - time.monotonic(), 40)):
                    self.database.write(partial(self._take_batch, due, min(end, time.monotonic() + _BATCH_SECONDS)))
                    if not due:
                        self.database.write(partial(self.database.set, "version", version))
                        self.is_complete = True
                        return True
                # A hook that waits for the lock gets its turn.
                time.sleep(0.006)
        return False

    def remove_residue(self) -> None:
        """Leaves no trace of what has left the records. The caller holds the folder's lock."""
        is_complete = self.refresh(is_thorough=True)
        self.database.write(partial(self.database.rows, "INSERT INTO keywords (keywords) VALUES ('optimize')"))
        if is_complete:
            self.database.scrub()
        else:
            self.database.discard()
        delete(self._records.scrubbed)

    def read_anew(self) -> None:
        """Takes in every record again. The vectors of what has not changed stay, as they are slow to compute."""
        self.database.verify()
        self.database.write(partial(self.database.rows, "UPDATE sessions SET stamp = NULL"))
        self.refresh(is_thorough=True)

    def __len__(self) -> int:
        return int(self.database.get("passages") or 0)

    def count_turns(self) -> int:
        return int(self.database.get("turns") or 0)

    def count_sentences(self) -> int:
        return int(self.database.value("SELECT total(sentences) FROM sessions"))

    def numbers_of(self, sessions: Iterable[str]) -> set[int]:
        return {
            number for (number,) in self.database.rows(f"SELECT number FROM sessions WHERE id {LISTED}", [*sessions])
        }

    def holding(self, expression: str, most: int) -> list[int]:
        """The rows that match an expression of FTS5's. Those of the sessions that came in last are first."""
        found = "SELECT rowid FROM keywords WHERE keywords MATCH ? ORDER BY rowid DESC LIMIT ?"
        return self._listed(f"SELECT json_group_array(rowid) FROM ({found})", expression, most)

    def holding_in(self, expression: str, session: int) -> list[int]:
        query = f"SELECT json_group_array(rowid) FROM keywords WHERE rowid {IN_SESSION} AND keywords MATCH ?2"
        return self._listed(query, session, expression)

    def entries(self, rows: Sequence[int]) -> list[Entry]:
        """In the order of the rows."""
        found = {entry.row: entry for entry in self._select(f"row {LISTED}", [*rows])}
        return [found[row] for row in rows if row in found]

    def of(self, session: int, speaker: int | None = None, limit: int = -1, offset: int = 0) -> list[Entry]:
        is_wanted = f"coalesce(?2 = {SPEAKER}, true)"
        condition = f"row {IN_SESSION} AND {is_wanted} ORDER BY row LIMIT ?3 OFFSET ?4"
        return self._select(condition, session, speaker, limit, offset)

    def between(self, first: int, end: int) -> list[Entry]:
        return self._select("row >= ? AND row < ?", first, end)

    def sizes(self, first: int, end: int) -> list[tuple[int, int]]:
        """The speaker and the length of each passage between two rows."""
        return self.database.rows(
            f"SELECT {SPEAKER}, length(text) FROM passages WHERE row >= ? AND row < ?", first, end
        )

    def ended_before(self, time: str) -> set[int]:
        return {*self._listed("SELECT json_group_array(number) FROM sessions WHERE ended <= ?", time)}

    def typed(self, limit: int, offset: int) -> list[Entry]:
        """The user's passages, newest first."""
        condition = f"{SPEAKER} = {USER} ORDER BY time DESC LIMIT ? OFFSET ?"
        return self._select(condition, limit, offset)

    def seen(self) -> set[str]:
        """The sentences that `learn` has had read."""
        return {each for (each,) in self.database.rows("SELECT value FROM sessions, json_each(seen)")}

    def count_before(self, row: int) -> int:
        """Of the passages of its session."""
        first = row >> SESSION_SHIFT << SESSION_SHIFT
        return int(self.database.value("SELECT count(*) FROM passages WHERE row >= ? AND row < ?", first, row))

    def is_true_to_the_files(self, sessions: Iterable[int]) -> bool:
        """A person may have edited or deleted a record. If so, it is taken in again, and the search must be too."""
        known = self.database.rows(f"SELECT name, stamp FROM sessions WHERE number {LISTED}", [*sessions])
        if due := [name for name, stamp in known if stamp != hash(stamp_of(self._records.folder / name))]:
            with suppress(NotewellError, OSError), file_lock(self.lock, _BATCH_SECONDS):
                self.database.write(partial(self._take_batch, [*due], float("inf")))
        return not due

    def _listed(self, query: str, *values: object) -> list[int]:
        rows: list[int] = json.loads(self.database.value(query, *values))
        return rows

    def _select(self, condition: str, *values: object) -> list[Entry]:
        joined = f"passages CROSS JOIN sessions ON number = row >> {SESSION_SHIFT}"
        query = f"SELECT row, id, source, time, text FROM {joined} WHERE {condition}"
        return self.database.rows(query, *values, make=Entry)

    def _stamps(self) -> dict[str, tuple[int, ...]]:
        folder = os.fspath(self._records.folder)
        names = self._records.names() if self._is_kept else []
        return {name: stamp for name in names if (stamp := stamp_of(f"{folder}/{name}"))}

    def _refill(self) -> None:
        """It is called within a write that failed, and so under the lock, or else on a copy."""
        self.database.write(partial(self._take_batch, [*self._stamps()], float("inf")))

    def _take_batch(self, due: list[str], end: float) -> None:
        """It takes them from the end of the list."""
        while due and time.monotonic() < end:
            self._take(self._records.folder / due.pop())
        for name in ("passages", "turns"):
            self.database.set(name, self.database.value(f"SELECT total({name}) FROM sessions"))

    def _take(self, path: Path) -> None:
        """Only the turns from the first one that differs are indexed anew."""
        database, stamp = self.database, stamp_of(path)
        database.rows("INSERT OR IGNORE INTO sessions (name) VALUES (?)", path.name)
        number, known, sums = database.rows("SELECT number, stamp, sums FROM sessions WHERE name = ?", path.name)[0]
        if stamp and known == hash(stamp):
            return
        record = read_record(path)
        old, new = json.loads(sums), [*map(_checksum, record.turns)]
        same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        span = (number << SESSION_SHIFT | same << TURN_SHIFT, number + 1 << SESSION_SHIFT)
        gone = database.rows("SELECT row, text FROM passages WHERE row >= ? AND row < ?", *span)
        database.many("INSERT INTO keywords (keywords, rowid, body) VALUES ('delete', ?, ?)", map(_tokens, gone))
        for table in ("passages", "vectors"):
            database.rows(f"DELETE FROM {table} WHERE row >= ? AND row < ?", *span)
        if old != new:
            database.rows("DELETE FROM sketches WHERE session = ?", number)
            database.rows("UPDATE sessions SET model = NULL WHERE number = ?", number)
        rows = [row for n, turn in enumerate(record.turns[same:], same) for row in _rows(number, n, turn)]
        database.many("INSERT INTO passages (row, text, time) VALUES (?, ?, ?)", rows)
        database.many("INSERT INTO keywords (rowid, body) VALUES (?, ?)", map(_tokens, rows))
        if not stamp:
            database.rows("DELETE FROM sessions WHERE number = ?", number)
            return
        sentences = f"iif({SPEAKER}, 0, length(text) - length(replace(text, char(10), '')) + 1)"
        database.rows(
            f"""UPDATE sessions SET (id, source, stamp, sums, seen, turns, ended) = (?2, ?3, ?4, ?5, ?6, ?7, ?8),
            (passages, sentences) =
            (SELECT count(*), total({sentences}) FROM passages WHERE row {IN_SESSION}) WHERE number = ?1""",
            *(number, record.session, record.turns[-1].source if record.turns else "", hash(stamp)),
            *(new, record.marks.seen, len(new), max((turn.time for turn in record.turns), default="")),
        )


def _rows(session: int, number: int, turn: Turn) -> Iterable[tuple[int, str, str]]:
    counts = [0] * len(SPEAKERS)
    for speaker, text in passages_in(turn):
        if (count := counts[speaker]) < 1 << SPEAKER_SHIFT:
            counts[speaker] += 1
            row = session << SESSION_SHIFT | number << TURN_SHIFT | speaker << SPEAKER_SHIFT | count
            yield row, text, turn.time


def _tokens(row: tuple[int, str] | tuple[int, str, str]) -> tuple[int, str]:
    return row[0], " ".join(terms.indexed(row[1]))


def _checksum(turn: Turn) -> int:
    parts = (turn.time, turn.prompt, turn.answer, turn.summary, turn.runs, turn.files, turn.withdrawn, turn.unapproved)
    return zlib.crc32(repr((parts, turn.by_user)).encode(errors="replace"))
