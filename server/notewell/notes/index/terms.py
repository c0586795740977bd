"""The tokens that a keyword index stores for a text, and those that it is asked for.

FTS5 stems English. In other languages a word's forms are found by how they start, which needs neither a stemmer nor
the name of the language. What a text gives must not change with a library's version, as a row is deleted by its tokens.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from typing import NamedTuple

from notewell.notes.format.words import STOP_WORDS, UNSPACED, terms
from notewell.notes.privacy.frequency import commonest, languages

# The stop words that are not also common in some other language.
_ENGLISH = {word for word in STOP_WORDS if len(word) > 2}.difference(
    ("all", "also", "are", "but", "can", "did", "dont", "for", "had", "has", "have", "her", "just", "most", "over"),
    ("under", "was", "will"),
) | {"it", "if"}
_WORDS_FOR_EACH_ENGLISH = 30
# So many of a language's commonest words are its stop words, and so many of English are known to be English.
_COMMON, _KNOWN = 200, 10_000
# The language of a query is told from this many words.
_SAMPLE = 40
# FTS5 takes accents off Latin letters only, and knows no letter with a stroke. Arabic has several ways to write some.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]")
_LETTERS = str.maketrans(
    dict(zip("đðıłøħґىیکةךםןףץ", "ddilohгييكهכמנפצ", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)
_NOT_SPELT = re.compile(rf"[\d{UNSPACED}]")
# Arabic and Hebrew leave out most vowels, and join articles and prepositions to the front of a word.
_ABJAD = re.compile("[\u05d0-\u06ff]")
_FRONTS = re.compile("(?:[وف]?(?:[بك]?ال|لل)|[وبل]|ו?[בלמשכ]?ה|ו?[בלמשכ]|ו)(?=...)")
_LONGEST_KIN = 6
_SHORTEST_HEAD, _SHORTEST_TAIL, _LONGEST_COMPOUND = 4, 5, 32
_VIETNAMESE = re.compile("(?i)[ơư\u1ea0-\u1ef9]")
_HANGUL = re.compile("[\uac00-\ud7af]{2,}")
# How much of a word a pair of characters is, alone and after another that matched. Hiragana is mostly grammar.
_PAIRS = (
    (re.compile("[\u3400-\u9fff\U00020000-\U0003134f]+"), (0.85, 0.4)),
    (re.compile("[\u30a1-\u30fc]+"), (0.3, 0.25)),
    (re.compile("[\u0e00-\u17ff]+"), (0.0, 0.2)),
)
# Vietnamese writes a word as several syllables.
_SYLLABLE, _COMMON_SYLLABLE = (0.5, 0.7), (0.2, 0.45)
_WORD, _SHORT_WORD, _TINY_WORD, _NOTHING = (1.0, 1.0), (0.8, 0.8), (0.4, 0.4), (0.0, 0.0)


class Term(NamedTuple):
    """`word` is a token to match exactly, and `kin` a prefix that its other forms start with, or empty."""

    word: str
    kin: str


class Piece(NamedTuple):
    """A term at its place in a query, and how much of a word it is: `alone`, and if the piece before matched too."""

    word: str
    alone: float
    following: float


def indexed(text: str) -> list[str]:
    """Its words. Outside English, also the ends of each long one, by which the last part of a compound is found."""
    words = terms(text)
    if not is_english(words):
        return [token for word in words for token in (_known_tokens if len(word) < 40 else _tokens)(word)]
    if text.isascii():
        return words
    return [token for word in words for token in ((word,) if word.isascii() else _tokens(word))]


def asked(query: str) -> list[Term]:
    """Each term once, without stop words."""
    words = terms(query, query=True)
    in_english, common = _language_of(tuple(words))
    telling = [word for word in words if word not in STOP_WORDS]
    if not _VIETNAMESE.search(query):
        telling = [word for word in telling if word not in common] or telling
    return [*dict.fromkeys(_term_of(word, in_english) for word in telling)]


def pieces(query: str) -> list[Piece]:
    """What a query says outside English, in its order."""
    words, in_syllables = terms(query, query=True), bool(_VIETNAMESE.search(query))
    in_english, common = _language_of(tuple(words))
    # A Korean word is known by its start, and the rest is mostly grammar.
    starts = {word[:2] for word in _HANGUL.findall(unicodedata.normalize("NFKC", query))}
    found = []
    for word in words:
        if in_english and word.isascii():
            continue
        if in_syllables:
            worth = _COMMON_SYLLABLE if word in common else _SYLLABLE
        else:
            worth = _NOTHING if word in common or word in STOP_WORDS else _WORD if word in starts else _worth(word)
        found.append(Piece(folded(word), *worth))
    return found


def reads_as_english(query: str) -> bool:
    return _language_of(tuple(terms(query, query=True)))[0]


def is_grammar(pair: str) -> bool:
    """Whether a pair of characters has one that is a stop word by itself. Most such pairs are no word."""
    return bool(_PAIRS[0][0].search(pair)) and any(f" {each} " in _common_words()["zh"] for each in pair)


def are_forms(first: str, second: str) -> bool:
    """Whether they differ only by an ending, or one is the first part of the other. Longer stems take longer ones."""
    shorter, longer = sorted((len(first), len(second)))
    shared = next((place for place in range(shorter) if first[place] != second[place]), shorter)
    return shorter - shared <= shared - 2 and (shared >= _SHORTEST_TAIL or longer - shared <= shared)


def is_english(words: Sequence[str]) -> bool:
    """Whether they surely are. A few words without a stop word may be of any language."""
    return sum(map(_ENGLISH.__contains__, words)) * _WORDS_FOR_EACH_ENGLISH >= len(words)


def folded(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFD", word))).translate(_LETTERS) or word


def bare(word: str) -> str:
    """Without the article or preposition that is joined to its front."""
    front = _FRONTS.match(word)
    return word[front.end() :] if front else word


def kin_of(word: str) -> str:
    """The longer a word is, the more of it may be an ending."""
    if len(word) < (3 if _ABJAD.match(word) else 4) or _NOT_SPELT.search(word):
        return ""
    if len(word) <= 5 and not word.isascii():
        return word[:3]
    if len(word) == 4:
        return word
    kin = word[: min((len(word) + 3) // 2, _LONGEST_KIN)]
    # FTS5 stems a prefix too, and would make an "i" of this.
    return kin.removesuffix("y")


def tails(word: str) -> list[str]:
    """What may be the last part of a compound."""
    if len(word) > _LONGEST_COMPOUND or _NOT_SPELT.search(word):
        return []
    return [word[start:] for start in range(_SHORTEST_HEAD, len(word) - _SHORTEST_TAIL + 1)]


def _term_of(word: str, in_english: bool) -> Term:
    if in_english and word.isascii():
        return Term(word, "")
    word = folded(word)
    return Term(word, kin_of(bare(word)))


@lru_cache(16)
def _language_of(words: tuple[str, ...]) -> tuple[bool, frozenset[str]]:
    """Whether a query reads as English. If not, the stop words of the language that has the most of them in it."""
    if is_english(words):
        return True, frozenset()
    sample = [f" {word} " for word in islice(dict.fromkeys(words), _SAMPLE)]
    hits = {language: sum(word in common for word in sample) for language, common in _common_words().items()}
    most = max(hits.values())
    if most <= hits["en"] + 1:
        long = [word for word in sample if len(word.strip()) > 3] or sample
        # With a stop word of English among them, more of the words may be names and jargon.
        if sum(word in _known_words() for word in long) * (3 if hits["en"] == most > 0 else 2) >= len(long):
            return True, frozenset()
    likeliest = (_common_words()[language].split() for language in hits if hits[language] == most)
    return False, frozenset(words).intersection(chain.from_iterable(likeliest))


@cache
def _common_words() -> dict[str, str]:
    return {language: _commonest(language, _COMMON) for language in languages()}


@cache
def _known_words() -> str:
    return _commonest("en", _KNOWN)


def _commonest(language: str, count: int) -> str:
    """With a space around each, as one string takes a tenth of the memory of a set."""
    return f" {' '.join(commonest(language, count))} "


def _worth(word: str) -> tuple[float, float]:
    if _NOT_SPELT.search(word) and not word.isascii():
        return next((worth for script, worth in _PAIRS if script.fullmatch(word)), _NOTHING)
    letters = len(bare(folded(word))) + bool(_ABJAD.match(word))
    return _WORD if letters > 4 else {4: _SHORT_WORD, 3: _TINY_WORD}.get(letters, _NOTHING)


def _tokens(word: str) -> tuple[str, ...]:
    word = folded(word)
    if _ABJAD.match(word):
        return tuple(dict.fromkeys((word, bare(word), bare(bare(word)))))
    return word, *tails(word)


_known_tokens = lru_cache(4096)(_tokens)
