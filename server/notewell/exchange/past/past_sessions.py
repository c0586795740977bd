"""Past sessions as part of an import: read before the lock is taken, and written with the import's one change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from notewell.agents.transcripts import Transcript
from notewell.errors import Message, remedy
from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.past import sources
from notewell.exchange.past.replay import Replay, Replayed, is_current
from notewell.notes.format.model import Change, Digest, Edit, Note
from notewell.notes.format.text import one_line
from notewell.notes.privacy.remembered import remembering
from notewell.notes.project.transaction import Transaction, new_id
from notewell.notes.project.view import View
from notewell.notes.store import notices, secret_marks
from notewell.sessions.handoff import handoff
from notewell.sessions.learning import expiring, redacting, saving
from notewell.sessions.record import upkeep
from notewell.sessions.record.lines import Event, Json
from notewell.sessions.record.reading import read_marks


class _Session(NamedTuple):
    """What is to be written of one. `new` counts its new prompts, and `unkept` the turns that are too old to keep."""

    id: str
    lines: list[Event | Json]
    mark: Json
    digest: Digest | None
    secrets: list[str]
    new: int
    sentences: int
    unkept: int


class PastSessions:
    """`known` counts the sessions that had come in before, or that hooks had captured."""

    def __init__(self, view: View, worktrees: sources.Worktrees, found: Sequence[Transcript]) -> None:
        self._view, self._project, self._found = view, view.project, sources.each_once(found)
        self._replay = Replay(view.project, worktrees, self._found)
        self._sessions: list[_Session] = []
        self._digests: dict[str, tuple[Digest, list[Digest]]] = {}
        self.known = 0

    def read(self, batch: ImportBatch) -> None:
        project = self._project
        new = [each for each in self._found if not is_current(project, each)]
        self.known, cutoff = len(self._found) - len(new), expiring.cutoff(project)
        for number, transcript in enumerate(new):
            project.progress("Reading past sessions", number, len(new))
            try:
                with remembering():
                    done = self._replay.read(transcript)
            except OSError as error:
                batch.skip(transcript.path, None, sources.unreadable(error))
                continue
            for reason in _left_out(done):
                batch.pass_over(transcript.path, None, reason)
            self._sessions.append(self._to_write(done, cutoff))
        project.progress("Reading past sessions", len(new), len(new))
        project.warnings += self._warnings() if new else []

    def plan(self, view: View, beside: Sequence[Note]) -> list[Edit]:
        """Call it in the transaction. The notes `beside` it come with the same change."""
        held = {digest.session: digest for digest in view.digests.newest_first()}
        gone = {digest.session for digest in view.digests.discarded()}
        for session in self._sessions:
            marks, earlier = read_marks(self._project.records.path(session.id)), held.get(session.id)
            if earlier:
                is_wanted = handoff.is_ours(earlier, marks)
            else:
                # A digest that is gone was thrown away, unless it went with the undo of an import.
                is_wanted = marks.is_undone or not (session.id in gone or marks.digest or marks.sealed)
            digest = session.digest
            if is_wanted and digest and not (earlier and earlier.summary == handoff.as_stored(digest).summary):
                updated = max(digest.updated, earlier.updated if earlier else "")
                self._digests[session.id] = replace(digest, updated=updated), [earlier] if earlier else []
            elif earlier and not (session.new or session.lines):
                self.known += 1
        return saving.past_edits(view, self._replay.findings, beside)

    @property
    def new_digests(self) -> list[Digest]:
        return [digest for digest, earlier in self._digests.values() if not earlier]

    @property
    def counts(self) -> dict[str, int]:
        sessions = [each for each in self._sessions if each.new or each.lines or each.id in self._digests]
        turns = sum(
            max(each.new, sum(isinstance(line, Event) and line.has_prompt for line in each.lines)) for each in sessions
        )
        return {"sessions": len(sessions), "turns": turns, "sentences": sum(each.sentences for each in sessions)}

    def write(self, transaction: Transaction, change: Change | None) -> None:
        """The records come last, so that a run which was cut short is simply done again."""
        project, name = self._project, change.id if change else new_id()
        replaced = [each for _, earlier in self._digests.values() for each in earlier]
        stored = transaction.add_digests([digest for digest, _ in self._digests.values()], replacing=replaced)
        marks = {session: handoff.fingerprint(digest) for session, digest in zip(self._digests, stored, strict=True)}
        handoff.keep_within_limit(transaction)
        for session in self._sessions:
            path = project.records.path(session.id)
            was_there = path.exists()
            lines = [_brought_by(line, name) for line in (*session.lines, session.mark)]
            if session.id in marks:
                # With this, hooks go on with the digest if the session is resumed.
                lines.append({"digest": marks[session.id]})
            project.records.add(path, lines)
            if session.secrets:
                secret_marks.add_marks(project.internal, session.id, session.secrets)
            if session.secrets and was_there:
                redacting.go_back(transaction, session.id)
        if self._sessions:
            project.records.count_as_changed()
        if any(session.sentences for session in self._sessions):
            notices.offer_learn(project.internal)

    def _to_write(self, done: Replayed, cutoff: str) -> _Session:
        """All else of the session is let go of here, as an import may read thousands."""
        record, transcript = done.record, done.transcript
        kept = [(event, marks) for event, marks in done.events if event.time >= cutoff]
        unkept = [event.time for event, _ in done.events if event.time < cutoff]
        mark: Json = {"stamp": transcript.stamp, "opening": done.opening, "is_undone": False}
        mark |= {"learnt": done.turns, "closing": done.closing}
        # What the record lacked, the transcript has made up for, unless something was erased.
        mark["unkept"] = max(unkept, default="") or (min(record.marks.unkept, record.marks.sealed))
        return _Session(
            one_line(transcript.session, 128),
            [*(event for event, _ in kept), *(mark for _, marks in kept for mark in marks)],
            mark,
            self._digest(done) if done.events else None,
            done.marks,
            done.new,
            sum(len(record.turn_of[event.id].said) for event, _ in kept),
            len(unkept),
        )

    def _digest(self, done: Replayed) -> Digest | None:
        record, strategy = done.record, self._project.settings.text("capture.strategy")
        # An answer with neither a request nor an edit is the reply to a command, such as `/mem learn`.
        has_content = strategy == "assistant_only" or any(turn.said or turn.files for turn in record.turns)
        if strategy == "explicit" or not has_content:
            return None
        before = handoff.parts_before(self._view, record) if record.marks.sealed or record.marks.follows else {}
        return handoff.digest_of(self._project, record, max(turn.ended for turn in record.turns), before)

    def _warnings(self) -> list[str]:
        project, old = self._project, [each for each in self._sessions if each.unkept]
        if project.settings.text("capture.strategy") != "turn":
            return ["Your prompts were not read, and no turn is kept, as capture.strategy is not `turn`."]
        if not old:
            return []
        if not project.keeps_turns:
            return [
                Message(
                    "No turn is kept, as auto-save is off.", remedy("To search them: {}, and import again.", "auto on")
                )
            ]
        return [
            Message(
                f"{sum(each.unkept for each in old)} turn(s) of {len(old)} session(s) are older than retention.said, "
                "so only their notes and digests are kept.",
                remedy("To search them too: {}, and import again.", "config retention.said off"),
            )
        ]


def _brought_by(line: Event | Json, change: str) -> Event | Json:
    return replace(line, change=change) if isinstance(line, Event) else line | {"change": change}


def _left_out(done: Replayed) -> Iterator[str]:
    if damaged := done.log.damaged:
        yield f"{'One line is' if damaged == 1 else f'{damaged} lines are'} cut off, or too long. The rest was read."
    reasons = {
        "were rewound": done.log.rewound,
        "are copies of another session's": done.copied,
        "took place in another project": done.foreign,
        "are from before something of the session was erased": done.sealed,
    }
    yield from (f"{count} turn(s) {reason}, and were left out." for reason, count in reasons.items() if count)


def take_back(transaction: Transaction, undone: Change) -> None:
    """After an import was undone, its turns go too, and its sessions can come in again."""
    if undone.action == "import":
        upkeep.take_back(transaction.project.records, undone.id)
        notices.offer_learn(transaction.project.internal, is_due=False)
        transaction.view.remove_past_residue()
