"""Ruling out nearly all rules at a glance, so that a call is not tried against each trigger."""

import re
from collections.abc import Iterable, Iterator

from notewell.notes.format.ending import EDIT, RUN, WRITE, Parts, Trigger, parts_of, triggers_in
from notewell.telling.rules import implied, triggers
from notewell.telling.rules.call import Call

_ANY = "*"


class Sieve:
    """By what a call must do, such as `edit` or `git push`: a word that it must then hold, and the rule's id."""

    def __init__(self, rules: Iterable[tuple[str, str]]) -> None:
        """Takes the id and the text of each."""
        self._needs: dict[str, list[tuple[str, str]]] = {}
        for id, text in rules:
            for action, word in _needs(parts_of(text)):
                self._needs.setdefault(action, []).append((word, id))

    def passing(self, call: Call) -> list[str]:
        """The ids of the rules that may match."""
        found = dict[str, None]()
        for action, text in self._actions(call):
            found |= {id: None for word, id in self._needs.get(action, ()) if text is None or word in text}
        return [*found]

    def _actions(self, call: Call) -> Iterator[tuple[str, str | None]]:
        for run in call.runs:
            is_git = run.program == "git"
            for action in {_ANY, f"{RUN} {run.program}", f"{RUN} git {''.join(run.words[1:2])}" * is_git}:
                if action in self._needs:
                    unsaid = run.unsaid() if action != _ANY or run.words[1:2] == ["push"] else ()
                    yield action, " ".join([*run.variables, *run.words, run.given, *unsaid]).casefold()
        for change in call.changes:
            # What is removed may be a folder, and hold files of any name.
            yield EDIT, change.path.casefold() if change.new else None
            yield WRITE, change.new.casefold()


def _needs(rule: Parts) -> Iterator[tuple[str, str]]:
    if (written := triggers_in(rule.when)) is None:
        ban = implied.ban_in(rule.statement)
        written = (*ban.triggers, *ban.named)
        yield from ((_ANY, word.casefold()) for phrase in ban.phrases for word in phrase)
    yield from map(_need, written)


def _need(trigger: Trigger) -> tuple[str, str]:
    if trigger.verb != RUN:
        return trigger.verb, _longest(
            re.sub(r"\{.*\}|\[.*\]", " ", trigger.pattern) if trigger.verb == EDIT else trigger.pattern
        )
    program, *words = triggers.words_of(trigger.pattern)
    if program == "git" and words and re.fullmatch("[a-z][a-z-]*", words[0]):
        program, words = f"git {words[0]}", words[1:]
    named = " ".join(word for word in words if not word.startswith("-"))
    return _ANY if _ANY in program else f"{RUN} {program}", _longest(named)


def _longest(text: str) -> str:
    return max(re.findall(r"\w+", text.casefold()), key=len, default="")
