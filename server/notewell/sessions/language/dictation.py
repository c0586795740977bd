"""The sentences in which a user dictates a note, in English. They are all that is saved with no agent's help."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from notewell.notes.format.words import query_terms
from notewell.sessions.language.prose import RULES_FOLLOW, plain_form

# In a longer prompt, a "never" is as likely to be about the task, or part of a text for someone else.
_SHORT_SENTENCES, _SHORT_CHARACTERS, _LONGEST = 3, 400, 300
_LEAD_IN = re.compile(
    r"(?i)(?:(?:(?:(?P<refusal>no+|nope|wrong|(?:that|this)(?:['’]?s| is) (?:wrong|incorrect|not right))"
    r"|ok(?:ay)?|yes|oh|also|and|but|so|actually|btw|by the way|important|note)(?:\s*[,.:;!]+|\s+[-–—]+)"
    r"|(?:also|and|but|so|btw|ok)\b"
    rf"|(?P<order>{RULES_FOLLOW}|(?:please |just )?(?:remember|don['’]?t forget)(?: that|(?: this)?[,:])))\s+)*"
)
_REMEMBER_THAT = re.compile(r"(?i)\W*(?:(?:and|please),? )*remember (?:that|this|it)(?: for [\w ]{1,14}|,? please)?\W*")
_FROM_NOW_ON = re.compile(r"^(?:please )?(?:(?:from now on|going forward)\b|(?:always|never)(?:,? please)?:)")
_RULE = re.compile(
    r"(?:please |remember to )?(?:always|never|dont ever) (?!(?:mind|\w+[^e]ed|\w+[^s]s|been|seen|had)\b)"
)
_WE_USE = re.compile(r"(?:we|this (?:repo|repository|project)) uses? .+\b(?:not|never|instead of|rather than) \S")
_OPEN = re.compile(r"\?\W*$|:$|\b(?:above|below)\W*$")
# It is joked or meant for a while, or it points at something that the next session will not see.
_PASSING = re.compile(
    r"\b(?:lol|jk|kidding|yet|for now|today|this (?:time|once|session|chat|task|pr))\b"
    r"|^\W*(?:[\w,]+ ){0,6}(?:it|that|this(?! repo| project)|these|those|them)\b"
    r"(?:\W*$|,| (?:again|way|from|like|in|to)\b)"
)


class Dictated(NamedTuple):
    sentence: str
    text: str
    kind: str


def dictated(sentences: Sequence[str]) -> list[Dictated]:
    """Of the sentences of one message."""
    is_short = len(sentences) <= _SHORT_SENTENCES and sum(map(len, sentences)) <= _SHORT_CHARACTERS
    found, told = [], ordered(sentences)
    for before, sentence in zip(["", *sentences], sentences, strict=False):
        text = without_lead_in(sentence)
        plain = plain_form(text)
        is_rule = _FROM_NOW_ON.search(plain) or (_RULE.match(plain) and (is_short or sentence in told))
        is_choice = _WE_USE.match(plain) and (is_short or sentence in told)
        is_meant = not _OPEN.search(plain) if sentence in told else (is_rule or is_choice) and _lasts(plain)
        if is_meant and len({*query_terms(_FROM_NOW_ON.sub("", text.casefold()))} - {"always", "never"}) >= 2:
            is_correction = _lead_in(sentence)["refusal"] or _is_a_no(before)
            kind = "correction" if is_correction else "constraint" if is_rule else "decision" if is_choice else "fact"
            found.append(Dictated(sentence, text, kind))
    return found


def forbids(text: str) -> bool:
    """Whether it is an order that starts with "Never" or "Do not"."""
    plain = plain_form(text[:_LONGEST])
    return _RULE.match(re.sub("^(?:dont|do not) ", "never ", plain)) is not None and "always" not in plain[:24]


def ordered(sentences: Sequence[str]) -> list[str]:
    """Those that the user asks to be remembered, in the sentence itself or with the next."""
    following = zip(sentences, [*sentences[1:], ""], strict=False)
    return [each for each, after in following if _lead_in(each)["order"] or _REMEMBER_THAT.fullmatch(after)]


def without_lead_in(sentence: str) -> str:
    """Without the "No," or "Remember that" with which it opens."""
    return sentence[_lead_in(sentence).end() :].strip()


def _lasts(plain: str) -> bool:
    return len(plain) <= _LONGEST and not (_OPEN.search(plain) or _PASSING.search(plain))


def _is_a_no(sentence: str) -> bool:
    lead_in = _LEAD_IN.fullmatch(f"{sentence} ")
    return bool(lead_in and lead_in["refusal"])


def _lead_in(sentence: str) -> re.Match[str]:
    match = _LEAD_IN.match(sentence)
    assert match
    return match
