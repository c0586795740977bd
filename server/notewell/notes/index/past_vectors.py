"""The meaning of past turns: a vector for each sentence of the user's, and for the answers of the latest sessions.

They stay on disk. A search goes over one bit of each number, and reads only the likeliest vectors whole.
"""

from collections.abc import Sequence
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from notewell.notes.index.database import LISTED, Database
from notewell.notes.index.encoder import Encoder
from notewell.notes.index.past import IN_SESSION, SPEAKER, Past, speaker_of
from notewell.notes.index.schema import PAST_SCHEMA
from notewell.notes.store.locks import file_lock
from notewell.sessions.record.passages import AGENT, USER

# The user's words are few, and answers many.
_SESSIONS_WITH_ANSWERS = 200
# In older sessions, a vector counts only for a passage that its words have found.
_SESSIONS_GONE_OVER = 600
_SHORTEST_SENTENCE, _COMPUTED_AT_ONCE, _LIKELIEST = 16, 16, 120
_LATEST = f"SELECT number FROM sessions ORDER BY ended DESC LIMIT {_SESSIONS_WITH_ANSWERS}"


class PastVectors:
    """A sketch has the signs of all of one speaker's vectors in a session. It is made once they are all there."""

    def __init__(self, encoder: Encoder, past: Past) -> None:
        self.encoder = encoder
        self._shared, self._lock = past.database.shared, past.lock

    def is_behind(self, database: Database) -> bool:
        return self._next(database) is not None

    def work(self) -> bool:
        """Computes the next few, on the embedder's thread. Returns whether there were any."""
        with closing(Database(self._shared, may_create=False, schema=PAST_SCHEMA)) as database:
            if database.is_copy or (session := self._next(database)) is None:
                return False
            speakers = [USER, AGENT] if database.value(f"SELECT ? IN ({_LATEST})", session) else [USER]
            missing = f"""SELECT row, text FROM passages WHERE row {IN_SESSION} AND {SPEAKER} {LISTED}
                AND NOT EXISTS (SELECT 1 FROM vectors WHERE row = passages.row AND model = ?) LIMIT ?"""
            wanted = (session, speakers, self.encoder.name, _COMPUTED_AT_ONCE)
            computed = [(self.encoder.name, self._packed(*each), *each) for each in database.rows(missing, *wanted)]

            def store() -> None:
                # A text that was erased meanwhile gets no vector after all.
                database.many(
                    "REPLACE INTO vectors SELECT row, ?, ? FROM passages WHERE row = ? AND text = ?", computed
                )
                if not database.rows(missing, *wanted):
                    self._sketch(database, session)

            with file_lock(self._lock, 10):
                database.write(store)
        return True

    def likeness(self, database: Database, query: str, rows: Sequence[int]) -> dict[int, float]:
        """The best cosine of each of these passages that has a vector, and of those that are likeliest by theirs."""
        vector = self.encoder.encode(query)
        wanted = [*{*rows, *self._likeliest(database, np.packbits(vector > 0))}]
        stored = database.rows(
            f"SELECT row, data FROM vectors WHERE row {LISTED} AND model = ?", wanted, self.encoder.name
        )
        if not (stored := [each for each in stored if each[1]]):
            return {}
        vectors = self._unpacked(b"".join(data for _, data in stored)).astype(np.float32)
        cosines = vectors @ vector / np.linalg.norm(vectors, axis=1).clip(1)
        starts = np.cumsum([0, *(len(data) // self.encoder.size for _, data in stored[:-1])])
        return dict(zip((row for row, _ in stored), np.maximum.reduceat(cosines, starts).tolist(), strict=True))

    def _next(self, database: Database) -> int | None:
        """The latest session that has no sketch by this model."""
        query = "SELECT number FROM sessions WHERE model IS NOT ? ORDER BY ended DESC LIMIT 1"
        found: int | None = database.value(query, self.encoder.name)
        return found

    def _likeliest(self, database: Database, signs: NDArray[np.uint8]) -> list[int]:
        latest = f"SELECT number FROM sessions ORDER BY ended DESC LIMIT {_SESSIONS_GONE_OVER}"
        query = "SELECT rows, signs FROM sketches WHERE speaker = ? AND model = ? AND session IN ({})"
        some = [
            sketch
            for speaker, sessions in ((USER, latest), (AGENT, _LATEST))
            for sketch in database.rows(query.format(sessions), speaker, self.encoder.name)
        ]
        word = np.uint8 if len(signs) % 8 else np.uint64
        theirs = np.frombuffer(b"".join(each for _, each in some), word).reshape(-1, len(signs.view(word)))
        found = np.frombuffer(b"".join(each for each, _ in some), np.int64)
        far = np.zeros(len(found), np.uint16)
        for column, ours in zip(theirs.T, signs.view(word), strict=True):
            far += np.bitwise_count(column ^ ours)
        return [*map(int, found[np.argpartition(far, _LIKELIEST)[:_LIKELIEST]] if len(far) > _LIKELIEST else found)]

    def _sketch(self, database: Database, session: int) -> None:
        query = f"SELECT row, data FROM vectors WHERE row {IN_SESSION} AND model = ?2"
        stored = database.rows(query, session, self.encoder.name)
        for speaker in (USER, AGENT):
            own = [(row, self._unpacked(data)) for row, data in stored if speaker_of(row) == speaker]
            rows = np.array([row for row, vectors in own for _ in vectors], np.int64).tobytes()
            signs = b"".join(np.packbits(vectors > 0, axis=1).tobytes() for _, vectors in own)
            database.rows(
                "REPLACE INTO sketches VALUES (?, ?, ?, ?, ?)", session, speaker, self.encoder.name, rows, signs
            )
        database.rows("UPDATE sessions SET model = ? WHERE number = ?", self.encoder.name, session)

    def _packed(self, row: int, text: str) -> bytes:
        """As whole numbers. A text that the model cannot read has none."""
        pieces = text.split("\n") if speaker_of(row) == USER else [text]
        readable = (each for each in pieces if len(each) >= _SHORTEST_SENTENCE and not self.encoder.is_foreign(each))
        vectors = map(self.encoder.encode, readable)
        return b"".join(np.rint(each * 127 / np.abs(each).max()).astype(np.int8).tobytes() for each in vectors)

    def _unpacked(self, data: bytes) -> NDArray[np.int8]:
        return np.frombuffer(data, np.int8).reshape(-1, self.encoder.size)
