"""A long pattern is slow to try at every place of a text, so it is tried only where it can match."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


class Starts:
    """How the matches of a pattern begin, in lower case: `stems` anywhere, and `words` after anything but a to z.

    A · stands for a space. A missing start would hide a cue, so test_shortcuts.py proves that none is missing.
    """

    def __init__(self, stems: str, words: str) -> None:
        self.stems, self.words = ([each.replace("·", " ") for each in some.split()] for some in (stems, words))

    def places_in(self, text: str) -> list[int]:
        places = [match.start() for match in self._before_word.finditer(f" {text}")]
        # Searching is quicker with one byte a character.
        narrow = text if text.isascii() else text.encode("ascii", "replace").decode()
        for stem in filter(narrow.__contains__, self._ascii_stems):
            places += places_of(stem, narrow)
        others = "" if text.isascii() else "".join(_NOT_ASCII.findall(text))
        for stem, letter in self._other_stems if others else ():
            places += places_of(stem, text) if letter in others else []
        return places

    @cached_property
    def _ascii_stems(self) -> list[str]:
        return [stem for stem in self.stems if stem.isascii()]

    @cached_property
    def _other_stems(self) -> list[tuple[str, str]]:
        """Each with one of its letters that is not ASCII."""
        return [(stem, max(stem)) for stem in self.stems if not stem.isascii()]

    @cached_property
    def _before_word(self) -> re.Pattern[str]:
        groups = groupby(sorted(self.words), lambda word: word[0])
        words = (f"{first}(?:{'|'.join(re.escape(word[1:]) for word in group)})" for first, group in groups)
        return re.compile(f"[^a-z](?={'|'.join(words)})")


def places_of(part: str, text: str) -> list[int]:
    """Also those that overlap."""
    places, place = [], text.find(part)
    while place >= 0:
        places.append(place)
        place = text.find(part, place + 1)
    return places


def matches_at(places: Iterable[int], pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """What `finditer` gives, if no match is empty and each starts at one of the places."""
    done = 0
    for place in sorted(places):
        if place >= done and (match := pattern.match(text, place)):
            done = match.end()
            yield match


def matches_around(
    stretches: Iterable[tuple[int, int]], pattern: re.Pattern[str], text: str
) -> Iterator[re.Match[str]]:
    """What `finditer` gives in and around the stretches, each of which is widened to the next spaces.

    No match may hold a space, and the pattern must take a space after a match as it takes the end of the text.
    """
    done = 0
    for start, end in sorted(stretches):
        if end > done:
            first = max(text.rfind(" ", done, max(start, 0)), done)
            done = space if (space := text.find(" ", end)) >= 0 else len(text)
            yield from pattern.finditer(text, first, done)
