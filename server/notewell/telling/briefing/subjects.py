"""The earlier sessions that are about what a text is about, by how densely a few of their turns hold its rare words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from notewell.notes.index import terms
from notewell.notes.index.past import SESSION_SHIFT, TURN_SHIFT, Past, speaker_of
from notewell.notes.privacy.signs import english_rank
from notewell.sessions.record.passages import AGENT, USER
from notewell.telling.recall.past import words_of

# A turn is named by its passages' rows without their last bits, and a session by fewer still.
_IN_SESSION = SESSION_SHIFT - TURN_SHIFT
_MOST_ROWS, _LOOKED_AT = 500, 6
# A word is as likely in a turn as it is in the other sessions' turns, or at least as its rank in English makes it.
_BY_RANK, _UNRANKED, _FOREIGN_RANK, _FEWEST_TURNS = 25, 20_000, 8000, 20
_WORDS_A_TURN, _CHARACTERS_A_WORD, _FEWEST_WORDS = 120, 9, 30
# So much surprise, in nats, is no sign of anything.
_CHANCE = 1.5
_SHARES = {USER: 1.0, AGENT: 0.3}
_BESIDE = 0.4
# A path is one name, however many folders lead to it.
_FOLDERS = re.compile(r"(?<!\S)\S*?[/\\]\S*[/\\](?=[^\s/\\])")
# Every text counts as this much longer, since a few words are easily shared by chance.
_SHORT_TEXT = 6


class Subject(NamedTuple):
    """The `turn` around which a session is closest, and by turn, the weight of the text's words that the user said."""

    session: int
    turn: int
    score: float
    turns: dict[int, float]
    # The weight of those that the user said there, and of all of them.
    shared: float
    whole: float
    # How many there are.
    words: int


class _Word(NamedTuple):
    """`counts` has by turn how many of its passages hold it, each counted by its speaker's share."""

    surprise: float
    worth: float
    counts: dict[int, float]
    typed: set[int]

    @property
    def weight(self) -> float:
        return (self.surprise - _CHANCE) * self.worth


def closest(past: Past, text: str, left_out: Collection[int]) -> list[Subject]:
    """Best first. A score is the sum of the surprises, over the root of what the whole text could give."""
    words = _words(past, _FOLDERS.sub("", text), left_out)
    weights = defaultdict[int, float](float)
    for word in words:
        weight = word.weight
        for turn, count in word.counts.items():
            weights[turn] += weight * min(count, 1)
    best: dict[int, tuple[float, int]] = {}
    for turn, weight in weights.items():
        around = weight + _BESIDE * max(weights.get(turn - 1, 0), weights.get(turn + 1, 0))
        best[turn >> _IN_SESSION] = max(best.get(turn >> _IN_SESSION, (0.0, 0)), (around, turn))
    found = [_subject(past, words, turn) for _, turn in sorted(best.values())[-_LOOKED_AT:]]
    return sorted(found, key=lambda each: -each.score)


def _words(past: Past, text: str, left_out: Collection[int]) -> list[_Word]:
    size, words = past.count_turns() + _FEWEST_TURNS, []
    # Outside English a term may be only a part of a word.
    worths = {piece.word: max(piece.alone, piece.following) for piece in terms.pieces(text)}

    def by_rank(word: str) -> float:
        return _BY_RANK / ((english_rank(word) or (_FOREIGN_RANK if word in worths else _UNRANKED)) + 1)

    def is_telling(word: str) -> bool:
        """Numbers are mostly of items, lines and dates."""
        return not (word.isdigit() or terms.is_grammar(word)) and -math.log(by_rank(word)) > _CHANCE

    for word in words_of(past, text, _MOST_ROWS, is_wanted=is_telling):
        counts, typed = defaultdict[int, float](float), set()
        for row in () if word.is_common else (*word.rows, *word.kin):
            if (share := _SHARES.get(speaker_of(row))) and row >> SESSION_SHIFT not in left_out:
                counts[row >> TURN_SHIFT] += share
                typed.add(row >> TURN_SHIFT if share == 1 else -1)
        # The session that has it most, and a turn or two of the next, may be a decision and its amendment. They say
        # nothing of how usual it is.
        *others, second, _ = [0, 0, *sorted(Counter(turn >> _IN_SESSION for turn in counts).values())]
        elsewhere = sum(others) + max(second - 2, 0)
        surprise = -math.log(max(elsewhere / size, by_rank(word.text)))
        if surprise > _CHANCE and not word.is_common and (worth := worths.get(word.text, 1)):
            words.append(_Word(surprise, worth, counts, typed))
    return words


def _subject(past: Past, words: list[_Word], turn: int) -> Subject:
    session = turn >> _IN_SESSION
    window = range(max(turn - 1, session << _IN_SESSION), turn + 2)
    sizes = past.sizes(window.start << TURN_SHIFT, window.stop << TURN_SHIFT)
    length = sum(_SHARES.get(speaker, 0) * size for speaker, size in sizes) / _CHARACTERS_A_WORD + _FEWEST_WORDS
    score = 0.0
    for word in words:
        if count := sum(word.counts.get(each, 0) for each in window):
            score += max(math.log(count / length * _WORDS_A_TURN) + word.surprise - _CHANCE, 0) * word.worth
    turns = defaultdict[int, float](float)
    for word in words:
        for each in (each for each in word.typed if each >> _IN_SESSION == session):
            turns[each] += word.weight
    shared = sum(word.weight for word in words if not word.typed.isdisjoint(window))
    whole = sum(word.weight for word in words)
    return Subject(session, turn, score / math.sqrt(_SHORT_TEXT + whole), turns, shared, whole, len(words))
