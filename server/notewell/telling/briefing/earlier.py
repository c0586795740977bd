"""What the user said in the earlier sessions that are clearly the closest to a prompt."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from notewell.notes.format.age import local
from notewell.notes.format.text import one_line, outline
from notewell.notes.index.past import TURN_SHIFT, Entry, Past
from notewell.notes.project.view import View
from notewell.sessions.record.passages import AGENT, USER
from notewell.telling.briefing.subjects import Subject, closest
from notewell.telling.recall import meaning
from notewell.telling.recall.past import hidden_sessions

MOST_BYTES = 4500
_HEADING = (
    "What the user said in earlier sessions on this subject, oldest first. A later one may amend an earlier one. "
    "memory_recall with a sessionID has the agent's side too."
)
# A session is on a prompt's subject from this score, if it is so far ahead of the fourth, and the words that the user
# said in both weigh this much. A second one must come near the first.
_CLEAR, _LEAD, _LEAST_SHARED, _SECOND = 2.2, 1.5, 7.5, 0.75
# A short prompt cannot score so. It names a subject if the user said this much of it, and few sessions are near.
_SHORT, _NAMING, _NAMING_SHARE, _LONE_LEAD = 26, 4.0, 0.3, 6
_NOT_UNLIKE, _ALIKE = 0.24, 0.42
# A later session may amend it if it scores so for its words. It takes less if it is near the prompt too, or alone.
_AMENDING, _ALSO_AMENDING, _ALONE_AMENDING, _NEAR_THE_PROMPT = 3.5, 2.8, 1.9, 1.0
_AMENDING_SHARE = 0.16
_MOST_SESSIONS, _QUERY_CHARACTERS = 4, 1500
# A session that is this close, or this short, is all about the subject. Of any other, the turns count in which the
# user said this share of what they said in the closest, each with the few that follow it. A later one takes less.
_ALL_ABOUT_IT, _SOME_TURNS, _FEW_TURNS = 4, 20, 6
_ON_THE_SUBJECT, _LATER_ON_IT, _FOLLOWING = 0.6, 0.4, 2
_SHORTEST, _RESERVED, _HABIT_BYTES = 12, 900, 20


class Excerpt(NamedTuple):
    session: str
    lines: list[str]


def for_prompt(view: View, typed: str, known: Collection[str], room: int) -> list[Excerpt]:
    """Without the sessions that are `known`. `room` is in bytes."""
    past = view.past
    # An index that is not complete may lack the session that amends a decision.
    if not (past.is_complete and len(past)):
        return []
    left_out = past.numbers_of([view.project.caller.session or ""]) | hidden_sessions(view)
    subjects = _on_the_subject(view, typed, left_out)
    if not past.is_true_to_the_files(each.session for each in subjects):
        subjects = _on_the_subject(view, typed, left_out)
    given = past.numbers_of(known) if subjects else set()
    said = {each.session: past.of(each.session, USER) for each in subjects if each.session not in given}
    due = [each for each in subjects if said.get(each.session)]
    room, excerpts = min(room, MOST_BYTES - 200) - len(_HEADING), []
    # The closest is served first, and leaves some room for each of the others.
    for number, subject in enumerate(due, 1):
        reserved = sum(min(_size(said[each.session]) + 150, _RESERVED) for each in due[number:])
        time, excerpt = _excerpt(subject, said[subject.session], room - reserved, typed)
        room -= sum(len(line.encode()) + 1 for line in excerpt.lines)
        excerpts.append((time, excerpt))
    return [excerpt for _, excerpt in sorted(excerpts) if excerpt.lines[1:]]


def lines_of(excerpts: Sequence[Excerpt]) -> list[str]:
    return [_HEADING, *(line for excerpt in excerpts for line in excerpt.lines)]


def _on_the_subject(view: View, typed: str, left_out: set[int]) -> list[Subject]:
    past = view.unrefreshed_past
    found = _closest(past, typed, left_out)
    fourth = found[3].score if found[3:] else 0
    best = (each for each in found[:2] if each.score >= _SECOND * found[0].score)
    chosen = [each for each in best if _is_close(view, typed, each, fourth)]
    near = {each.session for each in found if each.score >= _NEAR_THE_PROMPT}
    # The list grows as it is gone through, since an amendment may have been amended.
    for subject in chosen:
        if len(chosen) < _MOST_SESSIONS:
            chosen += _amending(past, subject, near, left_out | {each.session for each in chosen})[:1]
    return chosen


def _closest(past: Past, text: str, left_out: set[int]) -> list[Subject]:
    found = closest(past, text, left_out)
    own = _without_habits(past, text, found)
    return found if own == text else closest(past, own, left_out)


def _without_habits(past: Past, typed: str, found: Sequence[Subject]) -> str:
    """People end many requests with the same phrases, which make those alike whatever they are about."""
    earlier = outline(" ".join(_said_in(past, each.turn) for each in found if each.score >= _NEAR_THE_PROMPT))
    clauses = re.split(r"(?<=[.,;:!?]) |(?<=[。，；！？])", typed) if earlier else []
    own = [each for each in clauses if len(outline(each).encode()) < _HABIT_BYTES or outline(each) not in earlier]
    # A request that is mostly the same is about the same.
    return " ".join(own) if len(own) < len(clauses) and 3 * sum(map(len, own)) >= len(typed) else typed


def _said_in(past: Past, turn: int) -> str:
    entries = past.between(turn << TURN_SHIFT, turn + 1 << TURN_SHIFT)
    return " ".join(each.text for each in entries if each.speaker == USER)


def _is_close(view: View, typed: str, subject: Subject, fourth: float) -> bool:
    """Words may be shared by chance. The fewer there are, the more the search model has to agree, if it is there."""
    is_clear = subject.score >= max(_CLEAR, _LEAD * fourth) and subject.shared >= _LEAST_SHARED
    if is_clear and subject.score >= _ALL_ABOUT_IT:
        return True
    if not (is_clear or _is_named(subject, fourth)):
        return False
    likeness = meaning.cosine(view.project, typed, _said_in(view.unrefreshed_past, subject.turn))
    return likeness is None or likeness >= (_NOT_UNLIKE if is_clear else _ALIKE)


def _is_named(subject: Subject, fourth: float) -> bool:
    is_short = subject.words > 1 and subject.whole <= _SHORT
    is_said = subject.turns.get(subject.turn, 0) >= max(_NAMING, _NAMING_SHARE * subject.whole)
    return is_short and is_said and subject.score >= max(_NEAR_THE_PROMPT, _LONE_LEAD * fourth)


def _amending(past: Past, subject: Subject, near: set[int], left_out: set[int]) -> list[Subject]:
    """The later sessions on its subject, best first. They may share no word with the prompt."""
    window = past.between(subject.turn - 1 << TURN_SHIFT, subject.turn + 2 << TURN_SHIFT)
    # The turns beside it may be on something else.
    on_it = [each for each in window if (turn := each.row >> TURN_SHIFT) == subject.turn or turn in subject.turns]
    spoken = " ".join(each.text for speaker in (USER, AGENT) for each in on_it if each.speaker == speaker)
    since = max(each.time for each in on_it)
    found = _closest(past, spoken[:_QUERY_CHARACTERS], left_out | past.ended_before(since))
    third = found[2].score if found[2:] else 0

    def least(later: Subject) -> float:
        bar = _ALSO_AMENDING if later.session in near else _AMENDING
        return max(min(bar, max(_ALONE_AMENDING, _LONE_LEAD * third)), _LEAD * third)

    said_again = (each for each in found[:2] if each.shared >= max(_LEAST_SHARED, _AMENDING_SHARE * each.whole))
    return [each for each in said_again if each.score >= least(each)]


def _excerpt(subject: Subject, said: list[Entry], room: int, typed: str) -> tuple[str, Excerpt]:
    """With the time of its closest turn. Where not all fits, the turns that are furthest from that one go."""
    turns = {turn: [*entries] for turn, entries in groupby(said, lambda each: each.row >> TURN_SHIFT)}
    is_whole = len(turns) <= (_SOME_TURNS if subject.score >= _ALL_ABOUT_IT else _FEW_TURNS)
    wanted = [*turns] if is_whole else [*_on_it(subject).intersection(turns)]
    # What follows a subject's turn is likelier to settle it than what led up to it.
    wanted.sort(key=lambda turn: turn - subject.turn if turn >= subject.turn else 2 * (subject.turn - turn))
    first = turns[wanted[0]][0] if wanted else said[0]
    head = f"Session {one_line(first.session, 128)}, {local(first.time)}:"
    room, lines = room - len(head.encode()) - 1, dict[int, str]()
    for turn in wanted:
        line = f"- {one_line(' '.join(each.text for each in turns[turn]))}"
        if not lines and len(line.encode()) >= room:
            line = line.encode()[: max(room - 4, 0)].decode(errors="ignore").rpartition(" ")[0] + "…"
        if _SHORTEST <= len(line.encode()) < room and line not in (*lines.values(), f"- {typed}"):
            lines[turn], room = line, room - len(line.encode()) - 1
    return first.time, Excerpt(first.session, [head, *(lines[turn] for turn in sorted(lines))])


def _on_it(subject: Subject) -> set[int]:
    most = max(subject.turns.values())
    bars = {turn: _LATER_ON_IT if turn > subject.turn else _ON_THE_SUBJECT for turn in subject.turns}
    turns = [subject.turn, *(turn for turn, bar in bars.items() if subject.turns[turn] >= bar * most)]
    return {turn + step for turn in turns for step in range(_FOLLOWING + 1)}


def _size(entries: Sequence[Entry]) -> int:
    return sum(len(each.text.encode()) for each in entries)
