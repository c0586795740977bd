"""The stricter filter, for text that is kept unasked: turns, and the digests and sentences that are made of them.

Beside the secrets that a note is refused for, it takes whatever stands where a credential goes. People put one in
more ways than can be listed, so in a prompt it also weighs the signs of each word. scripts/train_filter.py fits the
weights.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from notewell.notes.privacy.everyday import is_talk
from notewell.notes.privacy.remembered import remembering
from notewell.notes.privacy.secrets import as_shown, as_written, find_secrets
from notewell.notes.privacy.shapes import Span, placed_secrets
from notewell.notes.privacy.signs import Signs, is_of_the_trade, language_of
from notewell.notes.privacy.slots import ACCOUNT, in_reply, in_slots, name_before, phrase_at, words_for_slots
from notewell.notes.privacy.splitting import Word, words_of
from notewell.notes.privacy.surroundings import asked_in
from notewell.notes.privacy.values import is_technical

WEIGHTS = Path(__file__).with_name("weights.json")
_SHORTEST = 4
_ASKS_FOR_CODE = re.compile(
    r"(?i)\b(?:the|your|verification|sms|2fa) code\b[^.]*\?|one-time|authenticator|\botp|\bdigits\b"
)


class Found(NamedTuple):
    """The spans may overlap. A note would be refused for the `sure` ones.

    The `slight` ones are not worth looking for elsewhere: the name beside a password, and a common word on a weak sign.
    """

    sure: list[Span]
    placed: list[Span]
    slight: list[Span]


@remembering()
def find_unasked(
    text: str,
    allowed: Container[str] = (),
    *,
    asked: Collection[str] = (),
    is_typed: bool,
    dictated: Sequence[str] = (),
) -> Found:
    """`asked` is `asked_for` the answer before it. A text that `is_typed` is a prompt.

    The `dictated` sentences are notes that the user asks for, so nothing in them is taken on a guess.
    """
    shown = as_shown(text)
    words, sure, placed, values = read(shown, allowed, asked, is_typed=is_typed)
    weak: list[range] = []
    if is_typed:
        signs = Signs(shown, words, asked, numbers_in(words, [*sure, *placed], values))
        notes = _sentences_of(shown, words, dictated)
        values = [value for value in values if not _is_guess(value, words, notes.get(value.start))]
        for value in _weighed(words, signs, but=notes):
            (weak if signs.is_weak(value) else values).append(value)
    seconds = [*values, *weak, *(range(number, number + 1) for number in numbers_in(words, sure, []))]
    slight: list[Span] = []
    for each in seconds:
        if name := name_before(words, each):
            is_swapped = ACCOUNT.fullmatch(words[each.start].text) or not re.fullmatch(
                r"[^\W\d]+|\S+[@.]\S+", name.text
            )
            (placed if is_swapped else slight).append((name.start, name.end, "a name"))
    for spans, some in ((placed, values), (slight, weak)):
        spans += [(words[each.start].start, words[each[-1]].end, "a password") for each in some]
    found = ([span for span in spans if shown[span[0] : span[1]] not in allowed] for spans in (sure, placed, slight))
    return Found(*(as_written(text, spans) if spans and shown != text else spans for spans in found))


def parts_of(value: str) -> list[str]:
    """Where a value ends is a guess, so the secret may be any of these unusual words in it."""
    words = [word.text for word in words_of(value)]
    parts = [*words, *(part for word in words for part in re.split("[@%/#]", word) if not part.islower())]
    return [part for part in dict.fromkeys(parts) if part != value and _is_unusual(part)]


def asked_for(answer: str) -> list[str]:
    """The sorts of credential that an agent may be waiting for: those of its question, and of its last sentences."""
    end = " ".join(re.split(r"[.!?] |\n", answer[-300:].strip())[-2:])
    sorts = {word.cue for word in words_of(end)} if "?" in end else set()
    if _ASKS_FOR_CODE.search(end):
        sorts.add("pin")
    return sorted({*asked_in(answer), *(sorts & {"password", "pin", "lock"})})


def read(
    text: str, allowed: Container[str], asked: Collection[str], *, is_typed: bool
) -> tuple[list[Word], list[Span], list[Span], list[range]]:
    """All that takes no weighing: the words, the secrets, the values in URLs and commands, and those in slots."""
    sure = find_secrets(text, allowed, asked=asked)
    words = words_of(text) if is_typed else words_for_slots(text, whole=bool(sure or asked))
    # "The code" that an agent asks about is more often the project's, so a PIN must have a digit.
    is_awaited = "password" in asked or ("pin" in asked and re.search(r"\d", text))
    values = [*in_slots(text, words), *(in_reply(words) if is_awaited else ())]
    return words, sure, [*placed_secrets(text)], values


def numbers_in(words: Sequence[Word], spans: Sequence[Span], values: Sequence[range]) -> set[int]:
    """Of the words that lie within one of the spans, or are one of the values."""
    covered = {place for start, end, _ in spans for place in range(start, end)}
    inside = [n for n, word in enumerate(words) if word.start in covered and word.end - 1 in covered] if covered else []
    return {*inside, *(number for value in values for number in value)}


def _is_unusual(word: str) -> bool:
    is_everyday = is_talk(word, by_ending=False) or (word.isalpha() and is_of_the_trade(word))
    return len(word) >= _SHORTEST and not (is_everyday or is_technical(word))


def _sentences_of(text: str, words: Sequence[Word], sentences: Sequence[str]) -> dict[int, range]:
    """For each word of these sentences, the numbers of all the words of its own."""
    starts, found = [word.start for word in words], dict[int, range]()
    for sentence in sentences:
        for match in re.finditer(r"\s+".join(map(re.escape, sentence.split())), text):
            numbers = range(bisect_left(starts, match.start()), bisect_left(starts, match.end()))
            found |= dict.fromkeys(numbers, numbers)
    return found


def _is_guess(value: range, words: Sequence[Word], sentence: range | None) -> bool:
    """A slot tells a plain word that is a value from one that describes it only in English."""
    if not sentence or not all(words[number].text.isalpha() for number in value):
        return False
    return language_of([words[number] for number in sentence]) != "en"


def _weighed(words: Sequence[Word], signs: Signs, but: Container[int]) -> Iterator[range]:
    for number in (each for each in signs.candidates() if each not in but):
        weights = _weights()
        if weights["bias"] + sum(map(weights.get, signs.of(number), repeat(0))) > 0:
            phrase = phrase_at(words, number)
            is_whole = len(phrase) > 2 or not any(is_talk(words[each].text) for each in phrase)
            value = phrase if is_whole else range(number, number + 1)
            if words[value[-1]].end - words[value.start].start >= _SHORTEST:
                yield value


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS.read_bytes())
    return weights
