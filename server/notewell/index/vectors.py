"""The vectors of one corpus, and their likeness to a query."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from notewell.index.encoder import Encoder
from notewell.index.vector_cache import VectorCache, chunks_of, hash_of

_BATCH, _COMPUTED_AT_ONCE, _TOP = 500, 16, 128


class Vectors:
    """A text has one vector for each of its chunks. The embedder's thread and a search may both `work`."""

    def __init__(self, encoder: Encoder, cache: VectorCache) -> None:
        self.encoder = encoder
        self.foreign: set[int] = set()
        self._cache = cache
        self._mutex = threading.Lock()
        self._waiting: dict[tuple[int, int], str] = {}
        self._chunks: dict[int, int] = {}
        self._matrix = np.zeros((0, encoder.size), np.float32)
        # The row that each vector belongs to; 0 marks a free place.
        self._owners = np.zeros(0, np.int64)
        self._free: list[int] = []

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def add(self, texts: Iterable[tuple[int, str]]) -> None:
        with self._mutex:
            for row, text in texts:
                pieces = chunks_of(text)
                self._chunks[row] = len(pieces)
                self._waiting.update(((row, number), piece) for number, piece in enumerate(pieces))

    def remove(self, row: int) -> None:
        with self._mutex:
            for number in range(self._chunks.pop(row, 0)):
                self._waiting.pop((row, number), None)
            places = np.flatnonzero(self._owners == row)
            self._owners[places], self._matrix[places] = 0, 0
            self._free += places.tolist()
            self.foreign.discard(row)

    def work(self) -> bool:
        """Loads or computes some of the missing vectors. Returns whether more are missing."""
        with self._mutex:
            batch = {name: (text, hash_of(text)) for name, text in islice(self._waiting.items(), _BATCH)}
        found = self._cache.read(self.encoder.name, [each for _, each in batch.values()]) if batch else {}
        found = {name: blob for name, blob in found.items() if len(blob) == 1 + self.encoder.size * 2}
        missing = list({name: text for text, name in batch.values() if name not in found}.items())
        fresh = {name: self._packed(text) for name, text in missing[:_COMPUTED_AT_ONCE]}
        with self._mutex:
            found |= fresh
            done = [(name, each) for name, (_, each) in batch.items() if each in found and name in self._waiting]
            self._reserve(len(done))
            for name, each in done:
                del self._waiting[name]
                place = self._free.pop()
                self._owners[place], self._matrix[place] = name[0], np.frombuffer(found[each], np.float16, offset=1)
                if found[each][0]:
                    self.foreign.add(name[0])
            # Under the mutex, so that the vector of a note which was erased meanwhile is not written after all.
            if kept := {each: fresh[each] for _, each in done if each in fresh}:
                self._cache.write(self.encoder.name, kept)
        return bool(self._waiting)

    def rank(self, query: str, bonus: dict[int, float], floor: float) -> Iterator[tuple[int, float]]:
        """Rows by their best cosine plus their bonus; of equals, the newest. Those with a bonus need no `floor`."""
        vector = self.encoder.encode(query)
        with self._mutex:
            scores = np.zeros(max(int(self._owners.max(initial=0)), max(bonus, default=0)) + 1, np.float32)
            np.maximum.at(scores, self._owners, np.einsum("ij,j->i", self._matrix, vector))
            if self.foreign and self.encoder.is_foreign(query, query=True):
                scores[list(self.foreign)] = 0
        is_found = scores >= floor
        rows = np.fromiter(bonus, np.int64, len(bonus))
        scores[rows] += np.fromiter(bonus.values(), np.float32, len(bonus))
        is_found[rows], is_found[0] = True, False
        found = np.flatnonzero(is_found)[::-1]
        # Few callers look past the first rows, and sorting all the others would take longer than finding them.
        is_top = scores[found] >= (np.partition(scores[found], -_TOP)[-_TOP] if len(found) > _TOP else -1)
        for part in (found[is_top], found[~is_top]):
            ordered = part[np.argsort(-scores[part], kind="stable")]
            yield from zip(ordered.tolist(), scores[ordered].tolist(), strict=True)

    def _packed(self, text: str) -> bytes:
        return bytes([self.encoder.is_foreign(text)]) + self.encoder.encode(text).astype(np.float16).tobytes()

    def _reserve(self, count: int) -> None:
        if count > len(self._free):
            size = len(self._owners)
            grown = size + max(len(self._waiting), size // 32, 16)
            self._matrix.resize((grown, self.encoder.size), refcheck=False)
            self._owners.resize(grown, refcheck=False)
            self._free += range(grown - 1, size - 1, -1)
