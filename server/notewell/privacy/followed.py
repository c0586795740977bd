"""Finding a secret again once it was recognised, by a mark that holds only hashes of it."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable
from zlib import crc32

from notewell.notes.model import fingerprint
from notewell.privacy.secrets import cut_out, merged
from notewell.privacy.shapes import Span

# A mark has a value's length, 12 bits of a checksum of its start, a salt, and 32 bits of its salted hash.
_MARK = re.compile(r"(\d{1,3}) (\d{1,4}) (\w{8}) (\w{8})( ordinary)?")
_SHORTEST, _LONGEST = 4, 400
# A shorter value counts only where it is not part of a longer word or number.
_DISTINCTIVE = 8


class Followed:
    """A person has said that the `allowed` values are no secrets after all."""

    def __init__(self, marks: Iterable[str] = (), allowed: Container[str] = ()) -> None:
        # By the checksum of their start, and then by their length and salt, the hashes.
        self._hashes: dict[int, dict[tuple[int, str], set[str]]] = {}
        # The salt and the hash of each value that is not ordinary.
        self._distinctive: set[tuple[str, str]] = set()
        self._allowed, self._salt = allowed, os.urandom(4).hex()
        for mark in marks:
            self._take(mark)

    def __bool__(self) -> bool:
        return bool(self._hashes)

    def add(self, value: str, *, is_ordinary: bool = False) -> str | None:
        """Returns its mark, if it is new. A value that `is_ordinary` may stand elsewhere for something else."""
        if not _SHORTEST <= len(value) <= _LONGEST or self._knows(value, is_ordinary):
            return None
        mark = f"{len(value)} {_start_of(value[:_SHORTEST])} {self._salt} {_hash(self._salt, value)}"
        if is_ordinary:
            mark += " ordinary"
        self._take(mark)
        return mark

    def scrub(self, text: str) -> str:
        return cut_out(text, self.spans(text))

    def spans(self, text: str) -> list[Span]:
        if not self:
            return []
        found: list[Span] = []
        for start in range(len(text) - _SHORTEST + 1):
            for (length, salt), hashes in self._hashes.get(_start_of(text[start : start + _SHORTEST]), {}).items():
                end = start + length
                value, edges = text[start:end], text[start - 1 : start] + text[end : end + 1]
                is_part = length < _DISTINCTIVE and re.search("[0-9A-Za-z]", edges)
                if not is_part and _hash(salt, value) in hashes and value not in self._allowed:
                    found.append((start, end, "a secret that was given earlier"))
        return merged(found)

    def _knows(self, value: str, is_ordinary: bool) -> bool:
        """An ordinary value that turns out to be a secret needs a second mark."""
        if is_ordinary:
            return [span[:2] for span in self.spans(value)] == [(0, len(value))]
        salts = (salt for _, salt in self._hashes.get(_start_of(value[:_SHORTEST]), ()))
        return any((salt, _hash(salt, value)) in self._distinctive for salt in salts)

    def _take(self, mark: str) -> None:
        if parts := _MARK.fullmatch(mark):
            self._salt = parts[3]
            self._hashes.setdefault(int(parts[2]), {}).setdefault((int(parts[1]), parts[3]), set()).add(parts[4])
            if not parts[5]:
                self._distinctive.add((parts[3], parts[4]))


def distinctive(marks: Iterable[str]) -> list[str]:
    """Only these may refuse a note, or change one that was saved before."""
    return [mark for mark in marks if not mark.endswith(" ordinary")]


def _start_of(text: str) -> int:
    return crc32(text.encode(errors="replace")) & 0xFFF


def _hash(salt: str, value: str) -> str:
    return fingerprint(f"{salt} {value}")[:8]
