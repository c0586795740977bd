"""Finding an erased text: by its words during the erase, and by a salted hash of them afterwards."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from notewell.notes.format.keys import is_derived, stems_of
from notewell.notes.format.model import fingerprint
from notewell.notes.privacy.secrets import REDACTED, cut_out, merged
from notewell.notes.privacy.shapes import Span

# Scripts without spaces have a word in every character.
_WORD = re.compile(r"[^\W_\u2e80-\ud7ff]+|[^\W_]")
_QUOTED = 5  # This many words in a row are a quotation.
_HASHED = 40  # A longer text has several hashes.
_DISTINCTIVE = 4  # A shorter text is the erased note only where it stands alone.
UNMISTAKABLE = 8  # This many characters are no chance part of another word.
_BEYOND_GUESSING, _HEAD = 3, 6
# A text of so many words is a statement, which must not be learnt again. A shorter one may be a secret.
SENTENCE_WORDS = 6
_KEYED, _MENTIONS = "keyed-", "mentions-"
_BREAK = re.compile(r"""[.:;!?]\s|['"“”\n。]""")

# By salt, each hash with its count of words.
Record = dict[str, dict[str, int]]
# Gives a key that is on no disk.
Key = Callable[[], bytes]


class Traces:
    """Finds quotations of some texts, whatever their case and punctuation."""

    def __init__(self, texts: Sequence[str], *, also_within_words: bool = False) -> None:
        long = [re.escape(text) for text in texts if also_within_words and len(text) >= UNMISTAKABLE]
        self._literal = re.compile("|".join(long), re.IGNORECASE) if long else None
        worded = [tuple(_words(text)) for text in texts]
        self._runs = {each[n : n + _QUOTED] for each in worded if each for n in range(max(len(each) - _QUOTED, 0) + 1)}
        self._sizes = {len(run) for run in self._runs}
        self._starts = [" ".join(words[:_QUOTED]) for words in worded]
        self._by_length = [sorted(run, key=len, reverse=True) for run in self._runs]
        self._longest = [max(words, key=len) for words in worded if words]
        self._cut_starts = [re.compile(r".{0,9}".join(map(re.escape, each[:8].split())), re.S) for each in self._starts]
        # An earlier erase of a like text leaves only an end of this one, beside its sign.
        ends = (
            r"\W+".join(map(re.escape, each[-n:])) for each in worded for n in range(min(len(each), _QUOTED) - 1, 0, -1)
        )
        # Or only its start. A word as short as "the" may stand before any sign.
        starts = (each[:n] for each in worded for n in range(min(len(each), _QUOTED) - 1, 0, -1))
        heads = "|".join(r"\W+".join(map(re.escape, each)) for each in starts if len("".join(each)) >= _HEAD) or "(?!)"
        sign, tails = re.escape(REDACTED), "|".join(ends) or "(?!)"
        self._rest = re.compile(rf"(?<!\w)(?:{heads}) {sign}(?: (?:{tails})(?!\w))?|{sign} (?:{tails})(?!\w)", re.I)
        self._wholes = [text for text, words in zip(texts, worded, strict=True) if not words]

    def may_be_in(self, text: str) -> bool:
        """A quick look, at a text or its JSON. If it says no, `scrub` would change nothing."""
        folded = text.casefold()
        if self._wholes or (REDACTED in folded and self._rest.search(text)):
            return True
        if self._literal and any(each in folded for each in self._longest):
            return True
        for run in self._by_length:
            if run[0] in folded and all(word in folded for word in run):
                return True
        return ("…" in text or "..." in text) and any(start.search(folded) for start in self._cut_starts)

    def scrub(self, text: str) -> str:
        if not self.may_be_in(text):
            return text
        text = self._literal.sub(REDACTED, text) if self._literal else text
        text = self._rest.sub(REDACTED, text)
        for whole in self._wholes:
            text = text.replace(whole, "")
        words = tuple(_words(text))
        runs = [
            (n, size) for size in self._sizes for n in range(len(words) - size + 1) if words[n : n + size] in self._runs
        ]
        if not (runs or "…" in text or "..." in text):
            return text
        found = list(_WORD.finditer(text))
        spans: list[Span] = [(found[n].start(), found[n + size - 1].end(), "") for n, size in runs]
        # A preview may have been cut a few words into it.
        for last in (n for n, match in enumerate(found) if text.startswith(("…", "..."), match.end())):
            for first in range(max(last - _QUOTED + 1, 0), last + 1):
                start = " ".join(words[first : last + 1])
                if len(start) >= 8 and any(each.startswith(start) for each in self._starts):
                    spans.append((found[first].start(), found[last].end(), ""))
        return cut_out(text, merged(spans))


def with_hashes(record: object, texts: Sequence[str], key: Key) -> Record:
    """A folder's record of what was erased, with these texts added. The hash of a short one takes the key."""
    salted = read_record(record)
    plain = next((salt for salt in salted if not salt.startswith(_KEYED)), None) or os.urandom(16).hex()
    for words in (run for text in texts for run in _hashed_runs(text)):
        salted.setdefault(plain, {})
        salt = plain if len(words) >= _BEYOND_GUESSING else _KEYED + plain
        salted.setdefault(salt, {})[_hash(_spelt_out(salt, key), words)] = len(words)
    return salted


def whole_hashes(notes: Sequence[tuple[str, str]], texts: Iterable[str]) -> Record:
    """For another machine to know keys and texts by. A text that is short enough to be guessed gets none."""
    salt, hashes = os.urandom(16).hex(), dict[str, int]()
    for key, text in notes:
        if len(words := _words(text)) >= _BEYOND_GUESSING:
            hashes |= {_hash(salt, words): len(words), _hash(f"{salt} {key}:", words): len(words)}
        stems = (_words(stem) for stem in stems_of(key) if is_derived(stem, text))
        hashes |= {_hash(f"{salt} key", words): len(words) for words in stems if len(words) >= _BEYOND_GUESSING}
    # These get a table of their own, as they take no note with them.
    other, worded = _MENTIONS + salt, (text for text in texts if len(text.split()) >= SENTENCE_WORDS)
    return {salt: hashes, other: {_hash(other, run): len(run) for text in worded for run in _hashed_runs(text)}}


def mentions(text: str, record: Record) -> Iterator[str]:
    """The parts of a text that are one of those notes or texts."""
    return (text[start:end] for salt, hashes in record.items() for start, end, _ in _spans(text, salt, hashes))


def erased_stems(key: str, records: Sequence[Record]) -> list[str]:
    """Those of a key's stems that were made of the words of one of those notes."""
    tables = [table for record in records for table in record.items()]
    return [stem for stem in stems_of(key) if any(_hash(f"{salt} key", _words(stem)) in some for salt, some in tables)]


def is_among(key: str, text: str, record: Record) -> bool:
    """Whether a text is one of those, or is a note's with more words added, and under that note's key."""
    words = _words(text)
    for salt, hashes in _of_notes(record):
        runs = (words[n : n + size] for size in {*hashes.values()} for n in range(len(words) - size + 1))
        if _hash(salt, words) in hashes or any(_hash(f"{salt} {key}:", run) in hashes for run in runs):
            return True
    return False


def may_be_guessed(text: str) -> bool:
    return len(_words(text)) < _BEYOND_GUESSING


def has_notes(record: Record) -> bool:
    return any(hashes for _, hashes in _of_notes(record))


def _of_notes(record: Record) -> Iterator[tuple[str, dict[str, int]]]:
    return (table for table in record.items() if not table[0].startswith(_MENTIONS))


def without_keyed(record: object) -> Record:
    """Those of a folder's hashes that mean something on another machine."""
    return {salt: hashes for salt, hashes in read_record(record).items() if hashes and not salt.startswith(_KEYED)}


def without_erased(text: str, record: object, key: Key) -> str:
    tables = read_record(record).items()
    return cut_out(
        text, merged(span for salt, hashes in tables for span in _spans(text, _spelt_out(salt, key), hashes))
    )


def _spelt_out(salt: str, key: Key) -> str:
    return f"{salt} {key().hex()}" if salt.startswith(_KEYED) else salt


def read_record(record: object) -> Record:
    tables = [each for each in record.items() if isinstance(each[1], dict)] if isinstance(record, dict) else []
    return {
        salt: {name: size for name, size in hashes.items() if type(size) is int and size > 0} for salt, hashes in tables
    }


def _spans(text: str, salt: str, hashes: Mapping[str, int]) -> Iterator[Span]:
    found = list(_WORD.finditer(text))
    words = _words(text)

    def is_break(number: int) -> bool:
        return number in (0, len(found)) or bool(_BREAK.search(text, found[number - 1].end(), found[number].start()))

    for size in set(hashes.values()):
        for start in range(len(words) - size + 1):
            may_be = size >= _DISTINCTIVE or (is_break(start) and is_break(start + size))
            if may_be and _hash(salt, words[start : start + size]) in hashes:
                yield found[start].start(), found[start + size - 1].end(), ""


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


def _hashed_runs(text: str) -> list[list[str]]:
    """They cover it. The last reaches back, so that none is short enough to be guessed."""
    words = _words(text)
    return [words[: end + _HASHED][-_HASHED:] for end in range(0, len(words), _HASHED)]


def _hash(salt: str, words: Sequence[str]) -> str:
    return fingerprint(f"{salt} {' '.join(words)}")[:24]
