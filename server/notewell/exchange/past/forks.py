"""The turns with which a forked session begins, which were said only once: in the session that it copied."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from notewell.sessions.record.files import Records
from notewell.sessions.record.lines import Event
from notewell.sessions.record.reading import read_marks, read_record


class Forks:
    def __init__(self, records: Records, sessions: Sequence[str]) -> None:
        """The `sessions` are all that were found, whether or not they have come in before."""
        self._records, self._sessions = records, sessions
        # Of those that this import has read: the time and a hash of each turn.
        self._turns: dict[str, list[tuple[str, int]]] = {}

    def copied(self, session: str, parent: str, events: Sequence[Event]) -> int:
        """How many of its first turns are copies. Where it names no `parent`, a copy has the time of its original."""
        turns = [(event.began, hash((event.prompt, event.answer))) for event in events]
        copied = 0
        if turns:
            alike = self._by_opening.setdefault(turns[0][0], [])
            # An earlier import gave the shared turns to whichever session it read first.
            others = [each for each in [*alike, parent] if each and each != session]
            theirs = {turn for other in others for turn in self._turns_of(other)}
            texts = {text for _, text in self._turns_of(parent)} if parent else set()
            copied = sum(1 for _ in takewhile(lambda turn: turn in theirs or turn[1] in texts, turns))
            alike.append(session)
        self._turns[session] = turns
        return copied

    @cached_property
    def _by_opening(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for session in self._sessions:
            found.setdefault(read_marks(self._records.path(session)).opening, []).append(session)
        return found

    def _turns_of(self, session: str) -> list[tuple[str, int]]:
        if session not in self._turns:
            turns = read_record(self._records.path(session)).turns
            self._turns[session] = [(turn.time, hash((turn.prompt, turn.answer))) for turn in turns]
        return self._turns[session]
