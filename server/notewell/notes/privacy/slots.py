"""The places where a credential goes. In text that is kept unasked, whatever stands in one is redacted.

A wrong guess costs one word there, so these go by the place, and hardly by what the value looks like.
"""

import re
from collections.abc import Iterator, Sequence

from notewell.notes.privacy.cues import in_lower_case
from notewell.notes.privacy.everyday import is_small, is_talk
from notewell.notes.privacy.private import REDACTED
from notewell.notes.privacy.splitting import Word, around, cue_ends, is_in_code, words_in
from notewell.notes.privacy.starts import places_of
from notewell.notes.privacy.values import is_stand_in, is_technical

# The sorts of cue that have a slot.
CUES = ("password", "pass", "login", "pin")
LINK = re.compile(
    r"(?i)[:=–—]+|-+>?|=>|is|was|be|been|its|it['’]s|that['’]?s|ist|lautet|es|est|c['’]est|[éè]|är|jest|это|.{0,6}[是为為は는은：]"
)
ACCOUNT = re.compile(r"(?i)\w*admin\w*|root|sa|pi|guest|postgres|elastic|ubuntu|demo|test(?:er|user)\w*|\S+@\S+")
CODE = re.compile(r"\d{4,}|\d{3,}(?:-\d{2,})+|(?=.*\d)\w{4,6}(?:-\w{4,6})+")
_OWNING = ("for", "of", "on", "to", "für", "du", "de", "del", "do", "da", "для", "от")
_FILLING = (
    "just",
    "now",
    "still",
    "literally",
    "actually",
    "simply",
    "currently",
    "the",
    "word",
    "jetzt",
    "ahora",
    "\n",
)
_CHANGING = re.compile(r"(?i)(?:re)?set|chang(?:e|ed|ing)|updated?|rotated?")
_CLOSING = re.compile("[\"'`”’»“]")
_MOST_OWNING, _LONGEST_PHRASE = 6, 24
# How many words before and after its cue a slot is judged by, with some to spare: a link, then a pair or a phrase.
_AROUND_PAIR, _AROUND_PHRASE = (6, _MOST_OWNING + 10), (_LONGEST_PHRASE + 2, _MOST_OWNING + 10 + _LONGEST_PHRASE)
# With more cues than this, it is quicker to split all of a text.
_MOST_STRETCHES = 40


def words_for_slots(text: str, *, whole: bool) -> list[Word]:
    """No words if no cue has a slot. Unless the `whole` text is wanted, only those that `in_slots` looks at."""
    cues = cue_ends(text)
    if {*CUES}.isdisjoint(cues.values()):
        return []
    lower = in_lower_case(text)
    reaches = {"password": _AROUND_PHRASE, "login": _AROUND_PAIR, "pin": _AROUND_PAIR}
    if re.search("[_-](?i:pass)", text):
        reaches["pass"] = _AROUND_PHRASE
    places = [(end - 1, reaches[sort]) for end, sort in cues.items() if sort in reaches]
    places += [(place, _AROUND_PAIR) for word in ("login", "account") for place in places_of(word, lower)]
    # The wide space of Chinese and Japanese parts no words, so `around` would miscount them.
    if whole or len(places) > _MOST_STRETCHES or "\u3000" in text:
        return words_in(text, [(0, len(text))], cues)
    return words_in(text, [around(text, place, *reach) for place, reach in places], cues)


def in_slots(text: str, words: Sequence[Word]) -> Iterator[range]:
    """The numbers of the words of each value."""
    for number, word in enumerate(words):
        if word.cue == "password" or (word.cue == "pass" and re.search(r"(?i)[_-]pass$", word.text)):
            yield from filter(
                None, [_value_at(text, words, place, "phras" in word.text) for place in _linked(words, number)]
            )
            yield from _before(words, number)
        elif word.cue == "login" or word.text.lower() in ("login", "account"):
            # What follows "logging in" is as often a place.
            places = [*([] if word.text.lower() in ("in", "on", "into") else [number + 1]), *_linked(words, number)]
            yield from (range(place + 2, place + 3) for place in places if _is_pair(words[place : place + 3]))
        elif word.cue == "pin":
            places = [number + 1, *_linked(words, number)]
            yield from (range(n, n + 1) for n in places if n < len(words) and CODE.fullmatch(words[n].text))


def in_reply(words: Sequence[Word]) -> Iterator[range]:
    """A reply to a question for a credential that is hardly more than a value."""
    values = [
        number for number, word in enumerate(words) if may_be_value(word) and not is_talk(word.text, by_ending=False)
    ]
    if values and len(words) <= 4 and len(values) * 2 >= len(words):
        yield range(values[0], values[-1] + 1)


def name_before(words: Sequence[Word], value: range) -> Word | None:
    """The first half, if the value is the second of a pair. People write one in either order."""
    pair = words[max(value.start - 2, 0) : value.start]
    return pair[0] if len(pair) == 2 and _is_slash(pair[1]) and _is_name(pair[0]) else None


def phrase_at(words: Sequence[Word], number: int) -> range:
    """The quotation that a word is in, or else the words around it that no small word or punctuation parts."""
    for first in range(number, max(number - _LONGEST_PHRASE, -1), -1):
        if first < number and words[first].after:
            break
        if words[first].before and re.search("[\"'`“‘«„]", words[first].before):
            ends = range(number, min(first + _LONGEST_PHRASE, len(words)))
            if (last := next((n for n in ends if _CLOSING.search(words[n].after)), None)) is not None:
                return range(first, last + 1)

    def joins(left: Word, right: Word) -> bool:
        if left.after or right.before:
            return False
        are_words = left.text.isalpha() and right.text.isalpha() and not (left.cue or right.cue)
        return (are_words and not (is_small(left.text) or is_small(right.text))) or (left.text + right.text).isdigit()

    first = last = number
    while first and number - first < _LONGEST_PHRASE and joins(words[first - 1], words[first]):
        first -= 1
    while last + 1 < len(words) and last - number < _LONGEST_PHRASE and joins(words[last], words[last + 1]):
        last += 1
    return range(first, last + 1)


def may_be_value(word: Word) -> bool:
    is_word = len(word.text) >= 3 and word.text != REDACTED and re.search(r"\w", word.text) is not None
    return (
        (is_word or word.text.isdigit())
        and word.text[0] < "\u2e80"
        and not (is_small(word.text) or is_stand_in(word.text))
    )


def _linked(words: Sequence[Word], cue: int) -> Iterator[int]:
    """Where the value is in "CUE: X" and "the CUE for the VPN is now X"."""
    is_owned = cue + 1 < len(words) and words[cue + 1].text in (*_OWNING, "which", "really") and not words[cue].after
    is_changed = any(_CHANGING.fullmatch(word.text) for word in words[max(cue - 4, 0) : cue])
    for number in range(cue, min(cue + 2 + is_owned * _MOST_OWNING, len(words) - 1)):
        word = words[number]
        if word.after.endswith(":") or (
            number > cue and (LINK.fullmatch(word.text) or (is_changed and word.text == "to"))
        ):
            following = range(number + 1, min(number + 5, len(words)))
            place = next((place for place in following if words[place].text not in _FILLING), None)
            if place and words[place - 1].text != "the":
                yield place
            return
        if word.after.strip("\"'`*") or word.text == "\n":
            return


def _value_at(text: str, words: Sequence[Word], number: int, is_phrase: bool) -> range | None:
    """None where the words only say something of the credential, or are code."""
    word, phrase = words[number], phrase_at(words, number)
    if is_phrase and word.text.isalpha() and not is_talk(word.text):
        # A passphrase may have small words in it, so it goes to the end of its clause.
        ends = range(number, min(number + 6, len(words)))
        last = next((n for n in ends if words[n].after or n + 1 == len(words) or words[n + 1].text == "\n"), phrase[-1])
        return range(number, max(last + 1, phrase.stop))
    phrase = range(number, phrase.stop)
    unusual = [each for each in words[number : phrase.stop] if not is_talk(each.text, by_ending=len(phrase) > 1)]
    if len(phrase) > 2 and len(unusual) * 3 >= len(phrase) * 2:
        return phrase
    is_quoted = len(phrase) == 1 and _CLOSING.search(word.after) and not word.text.istitle()
    is_expression = not is_quoted and word.text.isalpha() and word.after in (",", ";", ")") and is_in_code(text, word)
    if not may_be_value(word) or is_technical(word.text) or is_expression or not (is_quoted or word in unusual):
        return None
    return range(number, number + len(unusual)) if len(unusual) == len(phrase) else range(number, number + 1)


def _before(words: Sequence[Word], cue: int) -> Iterator[range]:
    """X in "X is the password", and in "use X as the password", where it may be a whole phrase."""
    texts = [word.text.lower().replace("\n", "¶") for word in words[max(cue - 12, 0) : cue]]
    if said := re.search(r"(\S+) is (?:the|my) (?:\S+ ){0,2}$", " ".join([*texts, ""])):
        word = words[number := cue - said[0].count(" ")]
        is_subject = number and words[number - 1].text.lower() in ("the", "a", "this", "my", "our")
        if may_be_value(word) and not (is_subject or word.after.strip("\"'`") or is_talk(word.text, by_ending=False)):
            yield range(number, number + 1)
    elif found := re.search(r"\buse ((?:\S+ ){1,7})as (?:the|my|your|its) (?:\S+ ){0,2}$", " ".join([*texts, ""])):
        first = cue - found[0].count(" ") + 1
        value = range(first, first + found[1].count(" "))
        if any(not (is_talk(words[each].text) or is_technical(words[each].text)) for each in value):
            yield value


def _is_pair(words: Sequence[Word]) -> bool:
    if len(words) < 3 or not (_is_name(words[0]) and _is_slash(words[1])):
        return False
    name, _, value = words
    is_value = may_be_value(value) and not (is_technical(value.text) or is_talk(value.text))
    return is_value or value.text in (name.text, "password")


def _is_slash(word: Word) -> bool:
    return word.text in ("/", "//", "|", ":")


def _is_name(word: Word) -> bool:
    is_word = re.fullmatch(r"[^\W\d][\w.@+\\-]{1,60}", word.text) is not None and word.after in ("", "`", '"', "'")
    return is_word and bool(ACCOUNT.fullmatch(word.text) or not (is_talk(word.text) or word.cue))
