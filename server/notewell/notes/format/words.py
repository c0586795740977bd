"""A text as the terms that search and comparison work on."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any anything are as at be because been before being both but by can
        cant could did didnt do does doesnt doing dont each for from get got had has have he her here hers him his how
        i if im in into is isnt it its ive just let lets me might more most much must my need no nor not of off on or
        our ours out over please she should so some something such than that the their them then there these they this
        those to too under up us very was we were what whats when where which while who whom whose why will with would
        you your""",
    )
)
# Scripts that put no space between words: Chinese, Japanese, Korean, Thai, Lao, Burmese and Khmer.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_RUN = re.compile(f"([{UNSPACED}]+)")
# `\w` leaves out combining marks, without which Hindi and Arabic words fall apart.
_LETTER = r"(?:[^\W_]|[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff])"
_TOKEN = re.compile(rf"{_LETTER}++(?:(?:[_./\\:-]{{1,2}}){_LETTER}++)*+")
_PART = re.compile(rf"{_LETTER}+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_SYMBOLS = re.compile(r"(?i)\b([a-z])(\+\+|#)(?!\w)")
_APOSTROPHE = re.compile(r"(?<=\w)['’](?:s\b|(?=(?:t|re|ve|ll|d|m)\b))")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ments?|ing|ies|ied|ed|es|(?<!s)s|e|y)$")


def terms(text: str, *, query: bool = False) -> list[str]:
    """Lower-case words. A code token gives its parts and their joined whole; unspaced scripts give pairs."""
    words = unicodedata.normalize("NFKC", text).split()
    return [term for word in words for term in (_known_terms if len(word) < 40 else _terms_of)(word, query)]


def query_terms(text: str) -> list[str]:
    """Each term once, without stop words."""
    return [term for term in dict.fromkeys(terms(text, query=True)) if term not in STOP_WORDS]


@lru_cache(4096)
def stem(term: str) -> str:
    """A rough stem: enough to compare two notes, where search has FTS5's."""
    return re.sub(r"([b-df-hj-np-tv-z])\1$", r"\1", _ENDING.sub("", term)).removesuffix("at") or term


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, query_terms(text)))


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    """The share of the smaller set that both have."""
    return len(first & second) / max(min(len(first), len(second)), 1)


def _terms_of(word: str, query: bool) -> tuple[str, ...]:
    found: list[str] = []
    for number, piece in enumerate([word] if word.isascii() else _RUN.split(word)):
        if number % 2:
            found += [piece[n : n + 2] for n in range(len(piece) - 1)]
            found += piece if not query or len(piece) == 1 else ""
            continue
        if "+" in piece or "#" in piece:
            piece = _SYMBOLS.sub(lambda match: match[1] + ("sharp" if match[2] == "#" else "plusplus"), piece)
        for token in _TOKEN.findall(_APOSTROPHE.sub("", piece) if "'" in piece or "’" in piece else piece):
            found += [token.casefold()] if token.isalnum() and token[1:] == token[1:].lower() else _code_terms(token)
    return tuple(found)


_known_terms = lru_cache(8192)(_terms_of)


def _code_terms(token: str) -> list[str]:
    found = []
    parts = _PART.findall(token)
    for part in parts:
        humps = _HUMP.split(part)
        found += [*humps, part] if len(humps) > 1 else humps
    if len(parts) > 1:
        found.append("".join(parts))
    return [term.casefold() for term in found]
