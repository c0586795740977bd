"""Past sessions as part of an import: read before the lock is taken, and written with the import's one change."""

import os
import time
from collections.abc import Sequence

from notewell.agents.transcripts import Transcript
from notewell.autosave import handoff, redacting
from notewell.autosave.sessions import drop_session, read_session, write_session
from notewell.exchange.batch import ImportBatch
from notewell.exchange.past import sources
from notewell.exchange.past.ledger import Entry, Ledger
from notewell.exchange.past.replay import SOURCE, Replay, Replayed
from notewell.learning import saving
from notewell.notes.model import Change, Digest, Edit, Note, timestamp
from notewell.project.opening import Project
from notewell.project.transaction import Transaction
from notewell.project.view import View
from notewell.store import watched
from notewell.store.said import Said, Saying


class History:
    """`known` counts the sessions that had come in before, or that hooks had captured."""

    def __init__(self, project: Project, worktrees: sources.Worktrees) -> None:
        self._project, self._replay = project, Replay(project, worktrees)
        self._digests: list[tuple[Replayed, Digest, list[Digest]]] = []
        self.known = 0

    def read(self, found: Sequence[Transcript], batch: ImportBatch) -> None:
        project, ledger, distinct = self._project, Ledger(self._project.internal), sources.each_once(found)
        new = [each for each in distinct if not ledger.is_current(each)]
        self.known = len(distinct) - len(new)
        for number, transcript in enumerate(new):
            project.runtime.progress(number, len(new))
            try:
                done = self._replay.read(transcript, (ledger.get(transcript.session) or Entry()).turns)
            except OSError as error:
                batch.skip(transcript.path, None, sources.unreadable(error))
                continue
            if done.damaged:
                lines = "One line is" if done.damaged == 1 else f"{done.damaged} lines are"
                batch.pass_over(transcript.path, None, f"{lines} cut off, or too long. The rest was read.")
        project.runtime.progress(len(new), len(new))
        if new and project.settings.text("capture.strategy") != "turn":
            project.warnings.append("Your prompts were not read, as capture.strategy is not `turn`.")

    def plan(self, view: View, beside: Sequence[Note]) -> list[Edit]:
        """Call it in the transaction. The notes `beside` it come with the same change."""
        ledger, sessions = Ledger(self._project.internal), self._replay.sessions
        held = {digest.session: digest for digest in view.digests.newest_first()}
        gone = {digest.session for digest in view.digests.discarded()}
        reads_prompts = self._project.settings.text("capture.strategy") == "turn"
        for done in sessions if self._project.settings.text("capture.strategy") != "explicit" else ():
            entry, earlier = ledger.get(done.transcript.session), held.get(done.session.id)
            if earlier:
                is_wanted = entry is not None and entry.digest == handoff.fingerprint(earlier)
            else:
                # A digest that is gone was thrown away, unless it went with the undo of an import.
                was_thrown_away = done.session.id in gone or bool(entry and entry.digest)
                is_wanted = not was_thrown_away or bool(entry and not entry.change)
            # An answer with neither a request nor an edit is the reply to a command, such as `/mem learn`.
            has_content = done.session.goal or done.session.all_files or (done.session.outcome and not reads_prompts)
            if is_wanted and has_content and (digest := handoff.digest_of(self._project, done.session, done.updated)):
                self._digests.append((done, digest, [earlier] if earlier else []))
            elif earlier and not done.new:
                self.known += 1
        return saving.past_edits(view, self._replay.findings, beside)

    @property
    def new_digests(self) -> list[Digest]:
        return [digest for _, digest, earlier in self._digests if not earlier]

    @property
    def counts(self) -> dict[str, int]:
        digested = {id(done) for done, _, _ in self._digests}
        sessions = [done for done in self._replay.sessions if done.new or id(done) in digested]
        sentences = len(self._sentences_to_keep())
        return {"sessions": len(sessions), "turns": sum(done.new for done in sessions), "sentences": sentences}

    def write(self, transaction: Transaction, change: Change | None) -> None:
        """The ledger comes last, so that a run which was cut short is simply done again."""
        internal, name = self._project.internal, change.id if change else os.urandom(4).hex()
        replaced = [each for _, _, earlier in self._digests for each in earlier]
        transaction.add_digests([digest for _, digest, _ in self._digests], replacing=replaced)
        handoff.keep_within_limit(transaction)
        for done, digest, _ in self._digests:
            # With this record, hooks go on with the digest if the session is resumed.
            done.session.digest = handoff.fingerprint(handoff.as_stored(digest))
            write_session(internal, done.session)
        if sentences := self._sentences_to_keep():
            Said(internal).add_past(sentences, name)
        ledger = Ledger(internal)
        for done in self._replay.sessions:
            if done.marks:
                watched.add_marks(internal, done.session.id, done.marks)
            if done.marks and ledger.get(done.transcript.session):
                redacting.go_back(transaction, done.session.id)
            digest_mark = done.session.digest or (ledger.get(done.transcript.session) or Entry()).digest
            ledger.put(done.transcript.session, Entry(done.transcript.stamp, done.turns, digest_mark, name))
        ledger.save()

    def _sentences_to_keep(self) -> list[Saying]:
        seconds = self._project.settings.seconds("retention.said")
        oldest = timestamp(max(time.time() - seconds, 0)) if seconds else ""
        return [each for each in self._replay.heard.new if each.time >= oldest] if self._project.keeps_sentences else []


def take_back(transaction: Transaction, undone: Change) -> None:
    """After an import was undone, its sentences go too, and its sessions can come in again."""
    internal = transaction.project.internal
    ledger = Ledger(internal)
    if ledger.take_back(undone.id):
        Said(internal).drop_past(undone.id)
        for session in undone.digests:
            if read_session(internal, session).source.startswith(SOURCE):
                drop_session(internal, session)
        ledger.save()
