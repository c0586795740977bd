"""What the user says in session after session, in any language. The agent is asked about it, once."""

from collections.abc import Sequence
from itertools import combinations

from notewell.notes.format.text import outline
from notewell.notes.format.words import stem
from notewell.notes.index.past import speaker_of
from notewell.notes.index.terms import asked, folded
from notewell.notes.project.view import View
from notewell.sessions.language import rule_likeness
from notewell.sessions.learning.checks import shared
from notewell.sessions.record.passages import USER

_MOST_TRIED, _MOST_ROWS, _MOST_READ, _LONGEST = 3, 1000, 30, 300
# With so many sentences in common, one prompt was sent twice, and its details are no habits.
_RESENT = 4
# Two sentences are much the same if the words that they share are this much of all their words.
_SHARE = 0.35


def question(view: View, sentences: Sequence[str]) -> str:
    """About one of the sentences of the caller's prompt, or nothing."""
    project, session = view.project, view.project.caller.session or ""
    tried = sorted((each for each in sentences[:50] if len(each) <= _LONGEST), key=rule_likeness.weight, reverse=True)
    for sentence in tried[:_MOST_TRIED] if session else ():
        earlier = _earlier(view, sentence, sentences)
        if len({name for name, _ in earlier} - {session}) < 2:
            continue
        quotes = (note.quote or "" for note in view.own.quoting(200))
        known = {*map(outline, view.past.seen()), *map(outline, quotes)} - {""}
        if not any(each in outline(text) for each in known for _, text in [*earlier, ("", sentence)]):
            project.records.mark(session, seen=[project.filtered(earlier[0][1])])
            project.records.count_as_changed()
            return f'The user said much the same in two earlier sessions: "{earlier[0][1]}" Mark it if it should hold.'
    return ""


def _earlier(view: View, sentence: str, prompt: Sequence[str]) -> list[tuple[str, str]]:
    """The sessions in which much the same was said, each with its words."""
    terms = asked(sentence)
    if len(terms) < 2:
        return []
    longest = sorted(terms, key=lambda term: -len(term.word))[:3]
    words = [f'"{kin}"*' if kin else f'"{word}"' for word, kin in longest]
    rows = view.past.holding(" OR ".join(f"({a} {b})" for a, b in combinations(words, 2)), _MOST_ROWS)
    starts, found = [kin or stem(word) for word, kin in terms], []

    def is_alike(line: str) -> bool:
        # Most lines fail the first test, which does not have to tell their language.
        plain = folded(line.casefold())
        if len(line) > 2 * len(sentence) or sum(each in plain for each in starts) < _SHARE * len(terms):
            return False
        return shared(sentence, line) >= _SHARE * (len(terms) + len(asked(line)))

    for entry in view.past.entries([row for row in rows if speaker_of(row) == USER][:_MOST_READ]):
        lines = entry.text.split("\n")
        if len({*lines} & {*prompt}) < _RESENT:
            found += [(entry.session, line) for line in lines if is_alike(line)]
    return found
