"""A past session as the lines that its record lacks, and what they teach. Nothing here writes, or needs a lock."""

import ntpath
import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from notewell.agents.transcripts import Log, PastTurn, Transcript
from notewell.exchange.past.forks import Forks
from notewell.exchange.past.sources import Worktrees
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import timestamp
from notewell.notes.format.text import one_line, outline, visible
from notewell.notes.project.opening import Project
from notewell.notes.store import secret_marks
from notewell.notes.store.identity import from_disk
from notewell.sessions.language import prose
from notewell.sessions.learning import capture, checks, expiring, hearing
from notewell.sessions.learning.checks import Finding
from notewell.sessions.learning.session_filter import Watch
from notewell.sessions.record.lines import Event, Json
from notewell.sessions.record.reading import Record, read_marks, read_record
from notewell.sessions.record.turns import Run, Turn

SOURCE = "import"
# This bounds the notes of one import, however long the history is. Doubted lines give way first, and then the oldest.
_MOST_FINDINGS = 5000


@dataclass
class Replayed:
    """`record` is as it would be with all the `events`, which are the turns that it lacks, each with its marks."""

    transcript: Transcript
    record: Record
    log: Log
    events: list[tuple[Event, list[Json]]] = field(default_factory=list)
    # How many turns the transcript has, and how many prompts are new.
    turns: int = 0
    new: int = 0
    # The turns that another session had first, those of another project, and those from before an erase.
    copied: int = 0
    foreign: int = 0
    sealed: int = 0
    # When its first and its last turn began.
    opening: str = ""
    closing: str = ""
    typed: dict[str, prose.Prose] = field(default_factory=dict)
    # Of the secrets that were recognised in it.
    marks: list[str] = field(default_factory=list)


def is_current(project: Project, transcript: Transcript) -> bool:
    """Whether it has come in as it is, with all the turns that may be kept."""
    marks = read_marks(project.records.path(one_line(transcript.session, 128)))
    return marks.stamp == transcript.stamp and not (
        project.keeps_turns and marks.unkept > max(marks.sealed, expiring.cutoff(project))
    )


class Replay:
    """Give it the sessions oldest first, so that a fork comes after the session that it copied."""

    def __init__(self, project: Project, worktrees: Worktrees, found: Sequence[Transcript]) -> None:
        self._project, self._worktrees = project, worktrees
        self._findings: dict[tuple[str, str | None], Finding] = {}
        self._forks = Forks(project.records, [one_line(each.session, 128) for each in found])

    @property
    def findings(self) -> list[Finding]:
        return [*self._findings.values()]

    def read(self, transcript: Transcript) -> Replayed:
        session, turns = one_line(transcript.session, 128), list[PastTurn]()
        log = Log(turns.append, transcript.cwd, transcript.modified)
        log.sought = self._project.settings.text("capture.marker").rstrip(":")
        transcript.read(log)
        log.close()
        record = read_record(self._project.records.path(session))
        watch = Watch(self._project, secret_marks.marks(self._project.internal, session))
        done = Replayed(transcript, record, log, turns=len(turns), marks=watch.new)
        events = self._events(done, session, turns, watch)
        done.opening = next((event.began for event in events.values()), "")
        done.closing = max((event.began for event in events.values()), default="")
        done.copied = self._forks.copied(session, log.parent, [*events.values()])
        own = dict([*events.items()][done.copied :])
        done.sealed = sum(event.began <= record.marks.sealed for event in own.values())
        self._take(done, {number: event for number, event in own.items() if event.began > record.marks.sealed})
        return done

    def _events(self, done: Replayed, session: str, turns: Sequence[PastTurn], watch: Watch) -> dict[int, Event]:
        """By their numbers in the transcript, without those of our own commands."""
        project, events, is_ours, clean = self._project, dict[int, Event](), False, 0
        for number, past in enumerate(turns):
            if not (top := self._worktrees.top_of(past.cwd)):
                done.foreign += 1
                continue
            known = len(watch.new)
            event = hearing.event_of(
                project,
                watch,
                prompt=past.prompt,
                answer=hearing.with_earlier_lines(project, past.answer, past.remarks),
                runs=[Run(run.command, run.output if run.failed else None) for run in past.runs],
                files=[self._relative(path, past.cwd, top) for path in past.files],
                plan=past.plan,
                summary=past.summary,
                by_user=past.by_user,
                replies=past.replies,
                outside=past.is_outside,
            )
            clean = number if len(watch.new) > known else clean
            if is_ours := event.is_ours or (is_ours and not past.prompt):
                continue
            is_main = not (project.place and os.path.isdir(top)) or top == project.place.canonical
            event.id, event.session, event.is_whole = sha1(ascii([session, number, past.began]), 12), session, True
            event.began, event.time = (timestamp(min(each, time.time())) for each in (past.began, past.time))
            event.source, event.cwd = f"{SOURCE}:{done.transcript.agent}", top
            event.worktree = "." if is_main else visible(from_disk(top))
            event.branch = project.filtered(one_line(past.branch, 128)) if past.branch else ""
            events[number] = event
            # The filter has just read the prompt, and the result is still at hand.
            done.typed[event.prompt] = prose.read(event.prompt)
        # A value may have been said before the turn that showed it to be a secret.
        return {number: watch.scrubbed(event) if number < clean else event for number, event in events.items()}

    def _take(self, done: Replayed, events: dict[int, Event]) -> None:
        record = done.record
        has_it, marks = _Held(record.turns), record.marks
        missing = {number: event for number, event in events.items() if event.id not in record.turn_of}
        missing = {number: event for number, event in missing.items() if not has_it.takes(event)}
        heard = {each for turn in record.turns if turn.is_partial for each in turn.said}
        record.add(missing.values())
        for number, event in missing.items():
            turn = record.turn_of[event.id]
            turn.typed = (turn.by_user and done.typed.get(turn.prompt)) or turn.typed
            marked = capture.marked_in(self._project, turn, record.turns)
            turn.doubted = [finding.text for finding in marked if finding.doubt]
            done.events.append((event, [{"of": event.id, "doubted": turn.doubted}] if turn.doubted else []))
            # After a rewind, a new turn has the number of an old one.
            is_new = number >= marks.learnt or event.began > marks.closing > ""
            if is_new and not (turn.said and heard.issuperset(turn.said)):
                self._learn([*marked, *checks.dictated_in(turn)])
                done.new += event.has_prompt

    def _learn(self, findings: Sequence[Finding]) -> None:
        for finding in findings:
            slim = replace(finding, turn=replace(finding.turn, prompt="", answer="", replies=[], runs=[], files=[]))
            earlier = self._findings.pop((finding.text, finding.doubt), slim)
            self._findings[finding.text, finding.doubt] = max(slim, earlier, key=lambda each: each.turn.ended)
        while len(self._findings) > _MOST_FINDINGS:
            del self._findings[next((name for name in self._findings if name[1]), None) or next(iter(self._findings))]

    def _relative(self, path: str, cwd: str, top: str) -> str:
        """An export says neither where it ran nor on which system, so there the project's name marks the top."""
        whole = path if ntpath.splitdrive(path)[0] else os.path.join(cwd, path)
        whole, top = whole.replace("\\", "/"), top.replace("\\", "/")
        mark = f"{top}/" if whole.startswith(f"{top}/") else f"/{self._project.name}/"
        return whole.partition(mark)[2] or whole


class _Held:
    """The turns that a record has under other ids: from hooks, or from another export of the session."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        whole = [turn for turn in turns if not turn.is_partial]
        live = [turn for turn in whole if not turn.is_past]
        self._span = (live[0].time, live[-1].ended) if live else ("", "")
        self._live = Counter(_words(turn) for turn in whole if not turn.source.startswith(SOURCE))
        self._past = Counter((turn.time, _words(turn)) for turn in whole if turn.is_past)

    def takes(self, event: Event) -> bool:
        """Each stands for one turn of the transcript only."""
        if not (self._past or self._live):
            return False
        words = _words(Turn("", "", "", prompt=event.prompt, answer=event.answer, has_prompt=event.has_prompt))
        if self._past[event.began, words] > 0:
            self._past[event.began, words] -= 1
            return True
        self._live[words] -= 1
        return self._live[words] >= 0 or self._span[0] <= event.time <= self._span[1]


def _words(turn: Turn) -> str:
    """An agent may wrap a prompt otherwise for a hook than for its transcript."""
    return outline(" ".join(turn.typed.own) or turn.prompt if turn.has_prompt and turn.prompt else turn.answer)
