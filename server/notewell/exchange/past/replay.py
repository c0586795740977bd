"""Past turns, taken through the steps that a live one goes through. Nothing here writes, and it needs no lock."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from notewell.agents.transcripts import Log, PastTurn, Transcript
from notewell.autosave import capture, handoff, spool
from notewell.autosave.sessions import Session
from notewell.autosave.watch import Watch
from notewell.exchange.past.sources import Worktrees
from notewell.learning import cues, floor, stance
from notewell.learning.findings import Finding
from notewell.learning.turns import Turn
from notewell.notes.model import timestamp
from notewell.notes.text import one_line, visible
from notewell.project.opening import Project
from notewell.store import watched
from notewell.store.identity import from_disk
from notewell.store.said import Said, Saying

SOURCE = "import"
# These bound the memory that an import takes, however long the history is. The oldest give way.
_MOST_SAYINGS, _MOST_FINDINGS, _MOST_COMPARED = 50_000, 5000, 300


class Heard:
    """All that the user has said, in memory. `new` is what was not kept before."""

    def __init__(self, kept: Iterable[Saying]) -> None:
        self.new: dict[Saying, None] = {}
        self._by_session: defaultdict[str, dict[str, Saying]] = defaultdict(dict)
        self._by_word: defaultdict[str, dict[Saying, None]] = defaultdict(dict)
        for saying in kept:
            self._index(saying)

    def add(self, sayings: Iterable[Saying]) -> None:
        for saying in (each for each in sayings if not self.has(each)):
            self.new[saying] = None
            self._index(saying)
        while len(self.new) > _MOST_SAYINGS:
            oldest = next(iter(self.new))
            del self.new[oldest], self._by_session[oldest.session][oldest.text]

    def drop(self, sayings: Iterable[Saying]) -> None:
        for saying in [*sayings]:
            self.new.pop(saying, None)
            del self._by_session[saying.session][saying.text]

    def has(self, saying: Saying) -> bool:
        return saying.text in self._by_session[saying.session]

    def had(self, saying: Saying) -> bool:
        """Whether it was kept before this import, as by a hook."""
        return self.has(saying) and self._by_session[saying.session][saying.text] not in self.new

    def of(self, session: str) -> Sequence[Saying]:
        return [*self._by_session[session].values()]

    def holding(self, words: Collection[str], least: int) -> Iterable[Saying]:
        hits = Counter(saying for word in words for saying in self._by_word.get(word, ()))
        return (saying for saying, count in hits.items() if count >= least)

    def _index(self, saying: Saying) -> None:
        self._by_session[saying.session][saying.text] = saying
        if saying.weight:
            for word in cues.HABIT_WORDS if cues.habit_of(saying.text) else stance.terms(saying.text):
                holders = self._by_word[word]
                holders[saying] = None
                if len(holders) > _MOST_COMPARED:
                    del holders[next(iter(holders))]


@dataclass
class Replayed:
    """`turns` counts all that the transcript has, and `new` those that were learnt from this time."""

    transcript: Transcript
    session: Session
    updated: str = ""
    turns: int = 0
    new: int = 0
    damaged: int = 0
    # Of the secrets that were recognised in it.
    marks: list[str] = field(default_factory=list)


class Replay:
    """Give it the sessions oldest first, so that it sees what is said again."""

    def __init__(self, project: Project, worktrees: Worktrees) -> None:
        self._project, self._worktrees = project, worktrees
        self._findings: dict[tuple[str, str | None], Finding] = {}
        self._prompts: dict[int, str] = {}
        self.heard = Heard(Said(project.internal).all())
        self.sessions: list[Replayed] = []

    @property
    def findings(self) -> list[Finding]:
        return [*self._findings.values()]

    def read(self, transcript: Transcript, known_turns: int) -> Replayed:
        """The turns that are known only go into the digest."""
        session = Session(one_line(transcript.session, 128), f"{SOURCE}:{transcript.agent}")
        done = Replayed(transcript, session)
        watch = Watch(self._project, watched.marks(self._project.internal, session.id))

        def take(past: PastTurn) -> None:
            done.turns += 1
            if top := self._worktrees.top_of(past.cwd):
                done.updated = max(done.updated, timestamp(min(past.time, time.time())))
                done.new += self._take(session, watch, past, top, is_new=done.turns > known_turns)

        log = Log(take, transcript.cwd, transcript.modified)
        transcript.read(log)
        log.close()
        done.damaged, session.prompt, session.is_heard = log.damaged, "", True
        if watch.new:
            self._go_back(done, watch)
        self.sessions.append(done)
        return done

    def _go_back(self, done: Replayed, watch: Watch) -> None:
        """A value may have been said before the turn that showed it to be a secret."""

        def holds(*texts: str | None) -> bool:
            return any(watch.followed.spans(text or "") for text in texts)

        name = done.session.id
        done.session, done.marks = watch.scrubbed(done.session), watch.new
        self.heard.drop(each for each in self.heard.of(name) if holds(each.text))
        self._findings = {
            key: each
            for key, each in self._findings.items()
            if each.turn.session != name or not holds(each.text, each.quote, each.key)
        }

    def _take(self, session: Session, watch: Watch, past: PastTurn, top: str, *, is_new: bool) -> bool:
        """Returns whether the turn had a prompt that was new."""
        project, files = self._project, [self._relative(path, past.cwd, top) for path in past.files]
        commands = [*(each for each in past.commands if each != past.failing), *filter(None, [past.failing])]
        event = spool.event_of(
            project,
            watch,
            prompt=past.prompt,
            answer=past.answer,
            commands=commands,
            failed=bool(past.failing),
            files=files,
            plan=past.plan,
            summary=past.summary,
        )
        session.is_ours = event.is_ours or (session.is_ours and not past.prompt)
        if session.is_ours:
            return False
        is_main = not (project.place and os.path.isdir(top)) or top == project.place.canonical
        session.cwd, session.worktree = top, "." if is_main else visible(from_disk(top))
        session.branch = project.filtered(one_line(past.branch, 128)) if past.branch else ""
        session.prompt, session.commands, session.files = event.prompt, [], []
        session.is_closed = bool(event.answer or event.files) or not past.prompt
        where = (session.id, session.source, top, session.branch or None)
        turn = Turn(*where, event.prompt, event.answer, event.commands, event.files, time=timestamp(past.time))
        marked = capture.marked_findings(turn, event.proposals(), self.heard)
        if turn.prompt:
            handoff.note_prompt(session, turn)
        if turn.answer:
            session.commands, session.files = turn.commands, turn.files
            handoff.note_answer(session, capture.answer_for_digest(project, turn, marked))
        handoff.note_actions(session, event)
        return is_new and self._learn(turn, marked) and bool(past.prompt)

    def _learn(self, turn: Turn, marked: list[Finding]) -> bool:
        # A session that was forked, or exported twice, starts with the very turns of another.
        if self._prompts.setdefault(hash((turn.time, turn.prompt, turn.answer)), turn.session) != turn.session:
            return False
        sayings = floor.sayings_in(turn)
        is_heard = bool(sayings) and all(map(self.heard.had, sayings))
        for finding in [*marked, *(() if is_heard else floor.findings_in(turn, self.heard))]:
            slim = replace(finding, turn=replace(turn, prompt="", answer="", commands=[], files=[]))
            earlier = self._findings.pop((finding.text, finding.doubt), slim)
            self._findings[finding.text, finding.doubt] = max(slim, earlier, key=lambda each: each.turn.time)
        self.heard.add(sayings)
        if len(self._findings) > _MOST_FINDINGS:
            del self._findings[next((name for name in self._findings if name[1]), None) or next(iter(self._findings))]
        if len(self._prompts) > _MOST_SAYINGS:
            self._prompts.clear()
        return not is_heard

    def _relative(self, path: str, cwd: str, top: str) -> str:
        """An export says neither where it ran nor on which system, so there the project's name marks the top."""
        whole, top = os.path.join(cwd, path).replace("\\", "/"), top.replace("\\", "/")
        mark = f"{top}/" if whole.startswith(f"{top}/") else f"/{self._project.name}/"
        return whole.partition(mark)[2] or whole
