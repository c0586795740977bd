"""What is learnt from the user's words with nobody's help: the unmistakable, the likely, and what is said again."""

import re
from collections.abc import Sequence
from functools import cache

from notewell.conflicts.relations import HABIT
from notewell.learning import cues, stance
from notewell.learning.findings import WORDS, Finding
from notewell.learning.said import Said, Saying
from notewell.record.turns import Turn

_MOST_COMPARED = 12
# Two sessions with this many sentences in common had one prompt sent to both, and its details are no habits.
# With the second number, one is a copy of the other.
_RESENT, _COPIED = 4, 10
_SAVING_SESSIONS = 3


def findings_in(turn: Turn, said: Said | None = None) -> list[Finding]:
    """With what was `said` before, also those that recur."""
    own, doubtful = turn.typed
    strengths = _strengths(own)
    candidates = sorted(filter(_may_recur, strengths if said else ()), key=lambda each: -strengths[each])
    sessions = _sessions_saying(candidates[:_MOST_COMPARED], turn, said) if said else {}
    found = []
    for sentence in sorted(strengths, key=lambda each: -strengths[each]):
        strength, count = strengths[sentence], sessions.get(sentence, 1)
        if strength < cues.LIKELY and count == 1:
            continue
        is_rule = cues.stands_alone(sentence) and not cues.is_temporary(sentence)
        is_rule |= cues.is_order(sentence) and len(cues.subject(cues.without_lead_in(sentence))) >= 2
        # What recurs is saved once, and not again in each wording that follows.
        if (is_rule and strength == cues.CERTAIN) or count == _SAVING_SESSIONS:
            found.append(_finding(sentence, own, turn, None))
        elif count < _SAVING_SESSIONS and (count > 1 or (is_rule and strength >= cues.LIKELY)):
            found.append(_finding(sentence, own, turn, "said_again" if count > 1 else "likely"))
    for sentence in doubtful[-3:]:
        if cues.strength(sentence) == cues.CERTAIN and cues.stands_alone(sentence) and not cues.is_temporary(sentence):
            found.append(_finding(sentence, doubtful, turn, "pasted"))
    return found


def _says_the_same(first: str, second: str) -> bool:
    if (habit := cues.habit_of(first)) or cues.habit_of(second):
        return habit == cues.habit_of(second)
    ours, theirs = stance.terms(first), stance.terms(second)
    shared = len(ours & theirs)
    is_alike = shared >= 2 and shared * 2 >= 0.7 * (len(ours) + len(theirs))
    return is_alike and stance.numbers(first) == stance.numbers(second) and not stance.opposes(first, second)


def _strengths(own: Sequence[str]) -> dict[str, int]:
    """A "Remember that." makes the sentence before it certain, and a "No." the one after it stronger."""
    strengths: dict[str, int] = {}
    for before, sentence, after in zip(["", *own], own, [*own[1:], ""], strict=False):
        if cues.asks_to_remember(after) and not (cues.is_question(sentence) or cues.is_not_meant(sentence)):
            strengths[sentence] = cues.CERTAIN
        else:
            strengths[sentence] = cues.strength(f"No, {sentence}" if _is_a_no(before) else sentence)
    return strengths


def _is_a_no(sentence: str) -> bool:
    return cues.is_refusal(sentence) and not cues.without_lead_in(f"{sentence} ").strip()


def _may_recur(sentence: str) -> bool:
    if cues.habit_of(sentence):
        return len(sentence) <= cues.LONGEST and not cues.is_not_meant(sentence)
    is_lasting = cues.stands_alone(sentence) and not cues.is_temporary(sentence)
    return cues.is_instruction(sentence) and is_lasting and bool(cues.beyond_steering(sentence))


def _sessions_saying(sentences: Sequence[str], turn: Turn, said: Said) -> dict[str, int]:
    """In how many sessions each was said, this one among them."""

    @cache
    def texts_of(session: str) -> set[str]:
        return {*(saying.text for saying in said.of(session)), *(turn.typed.own if session == turn.session else ())}

    def is_copy(saying: Saying) -> bool:
        in_common = texts_of(saying.session) & texts_of(turn.session)
        return len(in_common) >= (_COPIED if cues.strength(saying.text) >= cues.DIRECTIVE else _RESENT)

    counts = {}
    for sentence in sentences:
        terms, sessions = stance.terms(sentence), {turn.session}
        words, least = (cues.HABIT_WORDS, 1) if cues.habit_of(sentence) else (terms, max(len(terms) // 2, 2))
        for each in said.holding(words, least):
            is_another = each.session not in sessions and len(sessions) <= _SAVING_SESSIONS
            if is_another and _says_the_same(sentence, each.text) and _may_recur(each.text) and not is_copy(each):
                sessions.add(each.session)
        counts[sentence] = len(sessions)
    return counts


def _finding(sentence: str, prompt: Sequence[str], turn: Turn, doubt: str | None) -> Finding:
    text, place = cues.without_lead_in(sentence).strip(), prompt.index(sentence)
    if cues.habit_of(sentence) and cues.strength(sentence) < cues.CERTAIN:
        # It was asked for one task each time, and as a rule it would stop all work.
        return Finding(f'{HABIT}"{text}"', "preference", WORDS, turn, None, [sentence], sentence, doubt)
    is_correction = cues.is_refusal(sentence) or (place > 0 and _is_a_no(prompt[place - 1]))
    return Finding(text, "correction" if is_correction else _kind(text), WORDS, turn, None, [sentence], sentence, doubt)


def _kind(text: str) -> str:
    if re.search(r"(?i)\b(?:prefer\w*|i (?:like|hate|dislike|want)|i['’]d (?:like|rather))\b", text):
        return "preference"
    if re.search(r"(?i)\b(?:decided|agreed|chose|picked|switched|migrated|we(?:['’]re| are)? us(?:e|ing))\b", text):
        return "decision"
    is_put_as_a_fact = re.search(r"(?i)^(?:the|our|my|i['’]?m|i am)\b", text)
    return "fact" if is_put_as_a_fact and cues.strength(text) < cues.CERTAIN else "constraint"
