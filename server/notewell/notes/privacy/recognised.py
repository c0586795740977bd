"""Finding a secret again once it was recognised, by a mark that holds only hashes of it."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable
from hashlib import blake2s

from notewell.notes.privacy.secrets import cut_out, merged
from notewell.notes.privacy.shapes import Span
from notewell.notes.privacy.starts import places_of
from notewell.notes.privacy.values import Look, look_of

# A mark has a value's length, a salt, 16 bits of a hash of its start and 64 of a hash of the whole. Unless the value
# is beyond guessing, both hashes are under a key that is on no disk.
_MARK = re.compile(r"(\d{1,3}) (\w{8}) (keyed|open) (\w{4}) (\w{16})( guessed| ordinary)?")
# Only its place made the value suspect; or it may stand elsewhere for something else.
GUESSED, ORDINARY = "guessed", "ordinary"
_SHORTEST, _LONGEST, _BEYOND_GUESSING = 4, 400, 20
# A shorter value counts only where it is not part of a longer word or number.
_DISTINCTIVE = 8


class Followed:
    """Marks that were made under another `key` find nothing. The `allowed` values are no secrets after all."""

    def __init__(self, marks: Iterable[str], key: bytes, allowed: Container[str] = ()) -> None:
        # By what their hashes are made with, then by the hash of their start, the lengths and hashes of the values.
        self._values: dict[tuple[str, str], dict[str, set[tuple[int, str]]]] = {}
        self._marks: set[str] = set()
        self._key, self._allowed, self._salt = key, allowed, os.urandom(4).hex()
        for mark in marks:
            self._take(mark)
        # The start of a value that is added here can be looked for as it is. Of the others there are only hashes.
        self._only_hashed = {*self._values}
        self._starts: dict[tuple[str, str], dict[str, str]] = {}

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, value: str, doubt: str = "") -> str | None:
        """Returns its mark, if it is new. The `doubt` is GUESSED or ORDINARY."""
        is_open = len(value) >= _BEYOND_GUESSING and look_of(value) in (Look.HEX, Look.RANDOM, Look.UNMISTAKABLE)
        means = (self._salt, "open" if is_open else "keyed")
        start = self._hash(means, value[:_SHORTEST])[:4]
        mark = f"{len(value)} {' '.join(means)} {start} {self._hash(means, value)}"
        # A doubtful value that turns out to be a secret needs a second mark.
        new = f"{mark} {doubt}".strip()
        if not _SHORTEST <= len(value) <= _LONGEST or {mark, new} & self._marks:
            return None
        self._take(new)
        self._starts.setdefault(means, {})[_as_hashed(value[:_SHORTEST])] = start
        return new

    def scrub(self, text: str) -> str:
        return cut_out(text, self.spans(text))

    def spans(self, text: str) -> list[Span]:
        found: list[Span] = []
        for means, values in self._values.items():
            for start, hashed in self._places(means, text):
                for length, whole in values[hashed]:
                    end = start + length
                    value, edges = text[start:end], text[start - 1 : start] + text[end : end + 1]
                    is_part = length < _DISTINCTIVE and re.search("[0-9A-Za-z]", edges)
                    if not is_part and self._hash(means, value) == whole and value not in self._allowed:
                        found.append((start, end, "a secret that was given earlier"))
        return merged(found)

    def _places(self, means: tuple[str, str], text: str) -> list[tuple[int, str]]:
        """Where a value may start, with the hash of that start."""
        text = _as_hashed(text)
        if means in self._only_hashed:
            pieces = [text[place : place + _SHORTEST] for place in range(len(text) - _SHORTEST + 1)]
            hashes = {piece: self._hash(means, piece)[:4] for piece in {*pieces}}
            return [
                (place, hashes[piece]) for place, piece in enumerate(pieces) if hashes[piece] in self._values[means]
            ]
        return [(place, hashed) for start, hashed in self._starts[means].items() for place in places_of(start, text)]

    def _hash(self, means: tuple[str, str], text: str) -> str:
        salt, key = means[0].encode()[:8], self._key if means[1] == "keyed" else b""
        return blake2s(text.encode(errors="replace"), digest_size=8, key=key, salt=salt).hexdigest()

    def _take(self, mark: str) -> None:
        if parts := _MARK.fullmatch(mark):
            self._salt = parts[2]
            self._marks.add(mark)
            self._values.setdefault((parts[2], parts[3]), {}).setdefault(parts[4], set()).add((int(parts[1]), parts[5]))


def _as_hashed(text: str) -> str:
    """Half of a surrogate pair counts as a question mark."""
    return text.encode(errors="replace").decode()


def distinctive(marks: Iterable[str]) -> list[str]:
    """Only these are looked for in what a session has left earlier."""
    return [mark for mark in marks if not mark.endswith(ORDINARY)]


def certain(marks: Iterable[str]) -> list[str]:
    """Only these may refuse a note wherever they stand in it, or withhold one that was saved before."""
    return [mark for mark in marks if not mark.endswith((GUESSED, ORDINARY))]
