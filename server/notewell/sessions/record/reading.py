"""A session's record as its turns, and as what Notewell has done with them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from notewell.notes.format.text import outline
from notewell.sessions.record.files import content_of
from notewell.sessions.record.lines import Event, Json, event_in, fits, lines_in, parse_line
from notewell.sessions.record.turns import Turn

KNOWN = ["known", ""]


@dataclass
class Marks:
    """What marks say of a whole session. A later one overrules an earlier one, or adds to its list."""

    # A fingerprint of the digest that we last wrote.
    digest: str = ""
    # What a model wrote of the session, and the last turn that it had read.
    topic: str = ""
    summary: str = ""
    summed_up: str = ""
    # The session that was cleared as this one began, and the one whose work this one was told to continue.
    after: str = ""
    follows: str = ""
    # The sentences that `learn` has had read, and the texts that were taken back.
    seen: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    # The texts that the session itself has changed its mind on. Such a mark names the turns that are `spared`.
    outdated: list[str] = field(default_factory=list)
    spared: list[str] = field(default_factory=list)
    # The time of the latest turn that the record lacks. Of some such turns, the ids or fingerprints and outcomes.
    unkept: str = ""
    known: dict[str, str] = field(default_factory=dict)
    # Something was erased at this time, so no import adds an earlier turn.
    sealed: str = ""
    # Of the last import: the transcript's stamp, when its first and last turns began, and how many it had.
    stamp: str = ""
    opening: str = ""
    closing: str = ""
    learnt: int = 0
    change: str = ""
    is_undone: bool = False

    def take(self, mark: Json) -> None:
        for name, value in mark.items():
            if fits(value, old := vars(self).get(name)):
                both = {**old, **value} if isinstance(old, dict) else old + value if isinstance(old, list) else value
                setattr(self, name, both)


class Record:
    """`turn_of` has the turn of each event, by its id. `plan` has the open items of the agent's to-do list."""

    def __init__(self, lines: Iterable[Json | Event | None] = ()) -> None:
        self.session, self.damaged = "", 0
        self.turns: list[Turn] = []
        self.turn_of: dict[str, Turn] = {}
        self.plan: dict[str, str] = {}
        self.marks = Marks()
        self._live: Turn | None = None
        self.repeats: set[str] = set()
        self._fingerprints: set[str] = set()
        self._scheduled: set[str] = set()
        self.add(lines)

    def add(self, lines: Iterable[Json | Event | None]) -> None:
        for line in lines:
            if line is None:
                self.damaged += 1
            elif isinstance(line, Event) or "id" in line:
                self._take(line if isinstance(line, Event) else event_in(line))
            else:
                self._take_mark(line)
        if any(turn.is_partial for turn in self.turns):
            whole = [outline(turn.prompt) for turn in self.turns if not turn.is_partial]
            self.turns = [turn for turn in self.turns if not (turn.is_partial and _is_among(turn, whole))]
        if any(turn.is_past for turn in self.turns):
            self.turns.sort(key=lambda turn: turn.time)

    @property
    def open_turn(self) -> Turn | None:
        return self._live if self._live and not self._live.is_closed else None

    def outcome_of(self, event: Event) -> list[str]:
        """Nothing if its turn has not been taken in."""
        if event.id in self.marks.known:
            return self.marks.known[event.id].split(" ")
        turn = self.turn_of.get(event.id)
        return turn.outcome if turn else KNOWN if self.is_repeat(event) else []

    def is_repeat(self, event: Event) -> bool:
        """Whether it is the answer of a turn that had its answer already. Frameworks hand over whole sessions again."""
        if event.id in self.repeats:
            return True
        if not event.has_answer or self.open_turn or event.id in self.turn_of:
            return False
        last, again = self._live, Turn("", "", "", prompt=event.prompt)
        again.take(event)
        is_last = last and last.answer == event.answer and (not event.has_prompt or _is_same(last.prompt, event.prompt))
        is_known = again.fingerprint in self._fingerprints or again.fingerprint in self.marks.known
        return is_known or bool(is_last and not (event.commands or event.files))

    def _take(self, event: Event) -> None:
        if event.id in self.turn_of or event.id in self.marks.known:
            return
        self.session = event.session or self.session
        if not event.is_whole and self.is_repeat(event):
            self.repeats.add(event.id)
            return
        turn = self.turn_of[event.id] = self._whole(event) if event.is_whole else self._turn_for(event)
        is_scheduled = bool(self._scheduled) and event.has_prompt and _start_of(event.prompt) in self._scheduled
        turn.take(replace(event, by_user=False) if is_scheduled else event)
        self._scheduled.update(map(_start_of, event.scheduled))
        if turn.is_closed:
            turn.is_again = (mark := turn.fingerprint) in self._fingerprints or mark in self.marks.known
            self._fingerprints.add(mark)
        if event.has_plan:
            self.plan = {f"item {number}": item for number, item in enumerate(event.plan)}
        self.plan = {id: item for id, item in (self.plan | event.tasks).items() if item}

    def _whole(self, event: Event) -> Turn:
        turn = self._new(event, has_prompt=event.has_prompt)
        turn.time, turn.is_partial = event.began or event.time, event.is_partial
        turn.is_past, turn.is_heard, turn.outcome = True, True, KNOWN
        return turn

    def _turn_for(self, event: Event) -> Turn:
        last, open_turn = self._live, self.open_turn
        # Gemini sends a hook's feedback as a prompt, and the user's prompt again with the answer to that.
        earlier = self.turns[-10:-1] if event.has_answer and not event.by_user else []
        is_feedback = any(_is_same(turn.prompt, event.prompt) for turn in earlier)
        if open_turn and (not event.has_prompt or is_feedback or _repeats_prompt(event, open_turn)):
            return open_turn
        if open_turn and event.has_answer and not open_turn.has_prompt:
            self.turns.remove(open_turn)
            own = replace(open_turn, prompt=event.prompt, has_prompt=True, is_ours=event.is_ours, by_user=True)
            self.turn_of = {id: own if turn is open_turn else turn for id, turn in self.turn_of.items()}
            self.turns.append(own)
            self._live, own.is_heard, own.is_cut = own, False, event.is_cut
            return own
        goes_on = last and (not event.has_prompt or (event.has_answer and _is_same(last.prompt, event.prompt)))
        turn = self._live = self._new(event, has_prompt=event.has_prompt and not goes_on)
        turn.began = event.time if event.has_prompt and not event.has_answer else last.ended if last else ""
        if last and goes_on:
            turn.prompt, turn.by_user, turn.is_ours = last.prompt, last.by_user, last.is_ours
        if last:
            turn.source, turn.cwd, turn.worktree, turn.branch = last.source, last.cwd, last.worktree, last.branch
        return turn

    def _new(self, event: Event, *, has_prompt: bool) -> Turn:
        turn = Turn(self.session, "", "", prompt=event.prompt, id=event.id, time=event.time, ended=event.time)
        turn.has_prompt, turn.is_ours, turn.is_cut = has_prompt, event.is_ours, event.is_cut
        self.turns.append(turn)
        return turn

    def _take_mark(self, mark: Json) -> None:
        if "of" not in mark:
            self.marks.take(mark)
            if "withdrawn" in mark or "outdated" in mark:
                (own := Marks()).take(mark)
                for turn in (turn for turn in self.turns if turn.id not in own.spared):
                    turn.withdrawn = [*turn.withdrawn, *own.withdrawn, *own.outdated]
        elif marked := self.turn_of.get(str(mark["of"])):
            for name in ("is_heard", "is_queued", "outcome", "doubted"):
                if fits(mark.get(name), getattr(marked, name)):
                    setattr(marked, name, mark[name])


def read_record(path: Path) -> Record:
    return Record(parse_line(line) for _, line in lines_in(content_of(path)))


def read_marks(path: Path) -> Marks:
    """It passes over the events, which are most of a record."""
    lines = (line for _, line in lines_in(content_of(path)) if not line.startswith((b'{"id"', b'{"of"')))
    return Record(map(parse_line, lines)).marks


def _repeats_prompt(event: Event, turn: Turn) -> bool:
    """Some agents repeat the prompt with the answer, more or less as it was sent, and some run a hook twice."""
    if not turn.has_prompt or event.is_ours or turn.is_ours:
        return event.is_ours and turn.is_ours
    old, new = outline(turn.prompt), outline(event.prompt)
    if event.has_answer:
        return old == new or (bool(old and new) and (old in new or new in old))
    return turn.prompt == event.prompt and not (turn.runs or turn.files or turn.unapproved)


def _start_of(prompt: str) -> str:
    return outline(prompt[:150])


def _is_same(first: str, second: str) -> bool:
    return outline(first) == outline(second) != ""


def _is_among(turn: Turn, prompts: list[str]) -> bool:
    """Sentences that were kept with one time may be from several prompts."""
    return all(any(line in prompt for prompt in prompts) for line in map(outline, turn.prompt.splitlines()))
