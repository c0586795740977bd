"""Finding a secret again once it was recognised, by a mark from which it cannot be read."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Container, Iterable
from zlib import crc32

from notewell.privacy.secrets import cut_out, merged
from notewell.privacy.shapes import Span

# A mark has a value's length, 12 bits of a checksum of its start, a salt, and 32 bits of its salted hash.
_MARK = re.compile(r"(\d{1,3}) (\d{1,4}) (\w{8}) (\w{8})")
_SHORTEST, _LONGEST = 4, 400
# A shorter value counts only where it is not part of a longer word or number.
_DISTINCTIVE = 8


class Followed:
    """A person has said that the `allowed` values are no secrets after all."""

    def __init__(self, marks: Iterable[str] = (), allowed: Container[str] = ()) -> None:
        self._by_start: dict[int, list[tuple[int, str, str]]] = {}
        self._allowed = allowed
        for mark in marks:
            self._take(mark)

    def __bool__(self) -> bool:
        return bool(self._by_start)

    def add(self, value: str) -> str | None:
        """Returns its mark, if it is new."""
        if not _SHORTEST <= len(value) <= _LONGEST or self.scrub(value) != value:
            return None
        salt = os.urandom(4).hex()
        self._take(mark := f"{len(value)} {_start_of(value[:_SHORTEST])} {salt} {_hash(salt, value)}")
        return mark

    def scrub(self, text: str) -> str:
        return cut_out(text, self.spans(text))

    def spans(self, text: str) -> list[Span]:
        found: list[Span] = []
        for start in range(len(text) - _SHORTEST + 1) if self else ():
            for length, salt, digest in self._by_start.get(_start_of(text[start : start + _SHORTEST]), ()):
                end = start + length
                is_part = length < _DISTINCTIVE and re.search(
                    "[0-9A-Za-z]", text[start - 1 : start] + text[end : end + 1]
                )
                if not is_part and _hash(salt, text[start:end]) == digest and text[start:end] not in self._allowed:
                    found.append((start, end, "a secret that was given earlier"))
        return merged(found)

    def _take(self, mark: str) -> None:
        if parts := _MARK.fullmatch(mark):
            self._by_start.setdefault(int(parts[2]), []).append((int(parts[1]), parts[3], parts[4]))


def _start_of(text: str) -> int:
    return crc32(text.encode(errors="replace")) & 0xFFF


def _hash(salt: str, value: str) -> str:
    return hashlib.sha256(f"{salt} {value}".encode(errors="replace")).hexdigest()[:8]
