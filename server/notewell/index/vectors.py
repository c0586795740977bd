"""The vectors of one corpus as a matrix in memory, and their likeness to a query."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from notewell.index.database import Database, Shared
from notewell.index.encoder import Encoder
from notewell.notes.passages import PASSAGE_CHARACTERS, passages_of

_CHUNK_CHARACTERS = 700
# A long note also has a vector for each short passage. With so many, one is easily alike by chance.
_PASSAGE_WEIGHT = 0.9
# The path of headings in front of an imported note would drown the note. Its last one stays.
_OUTER_HEADINGS = re.compile(r"^.{0,400} › ")
_LOADED_AT_ONCE, _COMPUTED_AT_ONCE, _MULTIPLIED_AT_ONCE = 500, 16, 256
_TOP, _CROWD = 128, 10
_STORED = "(SELECT data FROM vectors WHERE row = texts.row AND model = ?)"
_AFTER = "FROM texts WHERE corpus = ? AND row > ?"


class Vectors:
    """A text has one vector for each of its chunks. A removed text's stay, until `is_outdated` says so."""

    def __init__(self, encoder: Encoder, database: Database, corpus: str) -> None:
        self.encoder = encoder
        # The rows whose language the model cannot read.
        self.foreign: set[int] = set()
        self._shared: Shared = database.shared
        self._generation = database.get("generation")
        self._corpus = corpus
        self._mutex = threading.Lock()
        # Each vector as whole numbers, and what to multiply them by. That takes a quarter of the memory.
        self._matrix = np.zeros((0, encoder.size), np.int8)
        self._scales = np.zeros(0, np.float32)
        # The row that each vector belongs to, in rising order.
        self._owners = np.zeros(0, np.int64)
        self._texts = self._last_row = 0

    def is_outdated(self, encoder: Encoder, database: Database, size: int) -> bool:
        is_bloated = self._texts > size * 1.2 + 200
        return is_bloated or encoder is not self.encoder or database.get("generation") != self._generation

    def load(self, database: Database) -> int:
        """Takes in the vectors that are stored. Returns about how many are still to be computed."""
        query = f"SELECT row, {_STORED} {_AFTER} ORDER BY row LIMIT {_LOADED_AT_ONCE}"
        while rows := database.rows(query, self.encoder.name, *self._after):
            missing = (number for number, (_, data) in enumerate(rows) if not self._is_whole(data))
            ready = next(missing, len(rows))
            self._append(rows[:ready])
            if ready < len(rows):
                chunks = f"SELECT total(1 + length(text) / {_CHUNK_CHARACTERS}) {_AFTER} AND {_STORED} IS NULL"
                return max(int(database.value(chunks, *self._after, self.encoder.name)), 1)
        return 0

    def compute(self, database: Database) -> bool:
        """Computes and stores the next few missing vectors. Returns whether there were any."""
        query = f"SELECT row, text, {_STORED} {_AFTER} ORDER BY row LIMIT {_COMPUTED_AT_ONCE}"
        rows = database.rows(query, self.encoder.name, *self._after)
        packed = [(row, text, data if self._is_whole(data) else self._packed(text)) for row, text, data in rows]
        # A text that was erased meanwhile gets no vector after all.
        insert = "REPLACE INTO vectors SELECT row, ?, ? FROM texts WHERE row = ? AND text = ?"
        database.write(
            lambda: database.many(insert, ((self.encoder.name, data, row, text) for row, text, data in packed))
        )
        self._append([(row, data) for row, _, data in packed])
        return bool(rows)

    def work(self) -> bool:
        """`compute`, for the embedder's thread."""
        with closing(Database(self._shared, may_create=False)) as database:
            is_current = database.get("generation") == self._generation
            return is_current and self.load(database) > 0 and self.compute(database)

    def rank(self, query: str, bonus: dict[int, float], floor: float) -> tuple[Iterator[tuple[int, float]], float]:
        """Rows by their best cosine plus their bonus; of equals, the newest. Those with a bonus need no `floor`.

        With them comes the tenth best cosine, which says how alike a text can be without being about the query.
        """
        vector = self.encoder.encode(query)
        with self._mutex:
            owners, scales, matrix = self._owners, self._scales, self._matrix[: len(self._owners)]
            last = max([self._last_row, *bonus])
        scores = np.zeros(last + 1, np.float32)
        likeness, floats = np.empty_like(scales), np.empty((_MULTIPLIED_AT_ONCE, len(vector)), np.float32)
        for start in range(0, len(matrix), _MULTIPLIED_AT_ONCE):
            part = matrix[start : start + _MULTIPLIED_AT_ONCE]
            floats[: len(part)] = part
            np.dot(floats[: len(part)], vector, out=likeness[start : start + len(part)])
        np.maximum.at(scores, owners, likeness * scales)
        if self.foreign and self.encoder.is_foreign(query, query=True):
            scores[[row for row in self.foreign if row <= last]] = 0
        crowd = float(np.partition(scores, -_CROWD)[-_CROWD]) if len(scores) > _CROWD else 0.0
        is_found = scores >= floor
        rows = np.fromiter(bonus, np.int64, len(bonus))
        scores[rows] += np.fromiter(bonus.values(), np.float32, len(bonus))
        is_found[rows] = True
        return _best_first(scores, is_found), crowd

    def passages(self, text: str) -> list[str]:
        found = passages_of(text, PASSAGE_CHARACTERS) if self._corpus == "notes" else []
        return found if len(found) > 1 else []

    def likeness(self, row: int, query: str) -> list[float]:
        """Of each of a row's chunks, and then of its passages."""
        with self._mutex:
            start, end = np.searchsorted(self._owners, [row, row + 1])
            passages, scales = self._matrix[start:end], self._scales[start:end]
        return [*map(float, passages @ self.encoder.encode(query) * scales)]

    @property
    def _after(self) -> tuple[str, int]:
        return self._corpus, self._last_row

    def _packed(self, text: str) -> bytes:
        """A byte that says whether it is foreign, and its vectors in half precision."""
        chunks, passages = passages_of(text, _CHUNK_CHARACTERS), self.passages(text)
        weights = [[1.0]] * len(chunks) + [[_PASSAGE_WEIGHT]] * len(passages)
        meant = (_OUTER_HEADINGS.sub("", each) for each in [*chunks, *passages])
        vectors = (np.array([*map(self.encoder.encode, meant)]) * weights).astype(np.float16)
        return bytes([any(map(self.encoder.is_foreign, chunks))]) + vectors.tobytes()

    def _is_whole(self, data: object) -> bool:
        return isinstance(data, bytes) and len(data) > 1 and len(data) % (self.encoder.size * 2) == 1

    def _append(self, packed: list[tuple[int, bytes]]) -> None:
        with self._mutex:
            # Another thread may have been quicker.
            if not (packed := [(row, data) for row, data in packed if row > self._last_row]):
                return
            new = np.frombuffer(b"".join(data[1:] for _, data in packed), np.float16).reshape(-1, self.encoder.size)
            used, needed = len(self._owners), len(self._owners) + len(new)
            if needed > len(self._matrix):
                grown = np.empty((needed + max(needed // 2, 64), self.encoder.size), np.int8)
                grown[:used], self._matrix = self._matrix[:used], grown
            scales = np.abs(new).max(axis=1, initial=1e-3).astype(np.float32) / 127
            self._matrix[used:needed] = np.rint(new / scales[:, None])
            self._scales = np.append(self._scales, scales)
            counts = [len(data) // (self.encoder.size * 2) for _, data in packed]
            self._owners = np.append(self._owners, np.repeat([row for row, _ in packed], counts))
            self._texts += len(packed)
            self.foreign = self.foreign | {row for row, data in packed if data[0]}
            self._last_row = packed[-1][0]


def _best_first(scores: NDArray[np.float32], is_found: NDArray[np.bool_]) -> Iterator[tuple[int, float]]:
    found = np.flatnonzero(is_found)[::-1]
    # Few callers look past the first rows, and sorting all the others would take longer than finding them.
    is_top = scores[found] >= (np.partition(scores[found], -_TOP)[-_TOP] if len(found) > _TOP else -1)
    for group in (found[is_top], found[~is_top]):
        ordered = group[np.argsort(-scores[group], kind="stable")]
        yield from zip(ordered.tolist(), scores[ordered].tolist(), strict=True)
