"""The vectors of one corpus as a matrix in memory, and their likeness to a query."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from notewell.notes.format.passages import PASSAGE_CHARACTERS, passages_of, sentences_of
from notewell.notes.index.database import Database, Shared
from notewell.notes.index.encoder import Encoder, Vector
from notewell.notes.index.terms import reads_as_english

_CHUNK_CHARACTERS = 700
# A long note also has a vector for each short passage. With so many, one is easily alike by chance.
_PASSAGE_WEIGHT = 0.9
# The path of headings in front of an imported note would drown the note. Its last one stays.
_OUTER_HEADINGS = re.compile(r"^.{0,400} › ")
_LOADED_AT_ONCE, _COMPUTED_AT_ONCE, _MULTIPLIED_AT_ONCE = 500, 16, 256
_TOP, _CROWD = 128, 10
# The vectors of sentences stay on disk. A search reads those of the likeliest long notes, up to about so many.
_READ_NOTES, _READ_SENTENCES = 12, 1000
_FOREIGN = 2
_STORED = "(SELECT data FROM vectors WHERE row = texts.row AND model = ?)"
_AFTER = "FROM texts WHERE corpus = ? AND row > ?"


class Vectors:
    """A text has one vector for each of its chunks. A removed text's stay, until `is_outdated` says so."""

    def __init__(self, encoder: Encoder, database: Database, corpus: str) -> None:
        self.encoder = encoder
        # The rows whose language the model cannot read, and with them those too terse to tell.
        self._foreign: set[int] = set()
        self._doubtful: set[int] = set()
        self._sentence_model = f"{encoder.name} sentences"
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
        packed, stored = [], []
        for row, text, data in rows:
            if not self._is_whole(data):
                data, sentences = self._packed(text)
                stored += [(self._sentence_model, sentences, row, text)] if sentences else []
            stored.append((self.encoder.name, data, row, text))
            packed.append((row, data))
        # A text that was erased meanwhile gets no vector after all.
        insert = "REPLACE INTO vectors SELECT row, ?, ? FROM texts WHERE row = ? AND text = ?"
        database.write(lambda: database.many(insert, stored))
        self._append(packed)
        return bool(rows)

    def work(self) -> bool:
        """`compute`, for the embedder's thread."""
        with closing(Database(self._shared, may_create=False)) as database:
            is_current = database.get("generation") == self._generation
            return is_current and self.load(database) > 0 and self.compute(database)

    def unread(self, query: str) -> set[int]:
        """The rows of which the model cannot tell whether they are about the query."""
        is_foreign = self._doubtful and self.encoder.is_foreign(query, query=True) and not reads_as_english(query)
        return self._doubtful if is_foreign else self._foreign

    def rank(
        self, database: Database, query: str, bonus: dict[int, float], floor: float, *, by_sentence: bool
    ) -> tuple[Iterator[tuple[int, float]], float]:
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
        if self._doubtful and self.encoder.is_foreign(query, query=True):
            scores[[row for row in self.unread(query) if row <= last]] = 0
        crowd = float(np.partition(scores, -_CROWD)[-_CROWD]) if len(scores) > _CROWD else 0.0
        read = 0
        for row in _likeliest_long(owners, scores) if by_sentence and self._corpus == "notes" else ():
            sentences = self._sentence_likeness(database, row, vector)
            # The bonus may be for the words of other sentences, so a sentence has to do without it.
            scores[row] = max(scores[row], sentences.max(initial=0) * _PASSAGE_WEIGHT - bonus.get(row, 0))
            if (read := read + len(sentences)) > _READ_SENTENCES:
                break
        is_found = scores >= floor
        rows = np.fromiter(bonus, np.int64, len(bonus))
        scores[rows] += np.fromiter(bonus.values(), np.float32, len(bonus))
        is_found[rows] = True
        return _best_first(scores, is_found), crowd

    def likeness(self, database: Database, row: int, passages: list[str], query: str) -> list[float]:
        """Of the best sentence in each of a row's passages."""
        sentences = iter(self._sentence_likeness(database, row, self.encoder.encode(query)).tolist())
        return [max(islice(sentences, len(sentences_of(each))), default=0) * _PASSAGE_WEIGHT for each in passages]

    @property
    def _after(self) -> tuple[str, int]:
        return self._corpus, self._last_row

    def _sentence_likeness(self, database: Database, row: int, vector: Vector) -> Vector:
        data = database.value("SELECT data FROM vectors WHERE row = ? AND model = ?", row, self._sentence_model)
        if not isinstance(data, bytes) or len(data) % self.encoder.size:
            return np.zeros(0, np.float32)
        sentences = np.frombuffer(data, np.int8).reshape(-1, self.encoder.size).astype(np.float32)
        likeness: Vector = sentences @ vector / np.linalg.norm(sentences, axis=1).clip(1)
        return likeness

    def _packed(self, text: str) -> tuple[bytes, bytes]:
        """A byte that says how foreign it is, and its vectors in half precision. Then those of its sentences."""
        chunks = passages_of(text, _CHUNK_CHARACTERS)
        passages = passages_of(text, PASSAGE_CHARACTERS) if self._corpus == "notes" else []
        groups = [self._encoded(sentences_of(each)) for each in passages] if len(passages) > 1 else []
        sums = (group.sum(axis=0) for group in groups)
        vectors = [*self._encoded(chunks), *(each * _PASSAGE_WEIGHT / np.linalg.norm(each) for each in sums)]
        is_foreign = any(map(self.encoder.is_foreign, chunks))
        is_doubtful = len(text.split()) > 2 and self.encoder.is_foreign(chunks[0], query=True)
        data = bytes([_FOREIGN if is_foreign else is_doubtful]) + np.array(vectors, np.float16).tobytes()
        whole = (np.rint(group * 127 / np.abs(group).max(axis=1, keepdims=True)) for group in groups)
        return data, b"".join(group.astype(np.int8).tobytes() for group in whole)

    def _encoded(self, texts: list[str]) -> NDArray[np.float32]:
        return np.array([self.encoder.encode(_OUTER_HEADINGS.sub("", text)) for text in texts])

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
            self._foreign = self._foreign | {row for row, data in packed if data[0] == _FOREIGN}
            self._doubtful = self._doubtful | {row for row, data in packed if data[0]}
            self._last_row = packed[-1][0]


def _likeliest_long(owners: NDArray[np.int64], scores: NDArray[np.float32]) -> list[int]:
    """Of the rows that have several vectors."""
    repeated = owners[1:][owners[1:] == owners[:-1]]
    rows = repeated[np.diff(repeated, prepend=-1) > 0]
    rows = rows[scores[rows] > 0]
    return [*map(int, rows[np.argsort(-scores[rows])[:_READ_NOTES]])]


def _best_first(scores: NDArray[np.float32], is_found: NDArray[np.bool_]) -> Iterator[tuple[int, float]]:
    found = np.flatnonzero(is_found)[::-1]
    # Few callers look past the first rows, and sorting all the others would take longer than finding them.
    is_top = scores[found] >= (np.partition(scores[found], -_TOP)[-_TOP] if len(found) > _TOP else -1)
    for group in (found[is_top], found[~is_top]):
        ordered = group[np.argsort(-scores[group], kind="stable")]
        yield from zip(ordered.tolist(), scores[ordered].tolist(), strict=True)
