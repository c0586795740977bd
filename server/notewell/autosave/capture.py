"""Taking in a session's events: notes and the digest at once, and the turn queued for a model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from notewell.autosave import handoff, redacting, spool
from notewell.autosave.queue import Queue
from notewell.autosave.sessions import MOST_LISTED, Session, merged, read_record, read_session, write_session
from notewell.autosave.spool import Event
from notewell.autosave.watch import Watch
from notewell.errors import NotewellError
from notewell.learning import floor, lessons, news, trust
from notewell.learning.findings import MARKER, Finding, judged
from notewell.learning.marked import Proposal, without_marked
from notewell.learning.saving import Learnt, save_findings
from notewell.learning.turns import Turn
from notewell.notes.keys import sha1
from notewell.notes.model import Edit
from notewell.notes.text import outline
from notewell.project.opening import ANSWER_EVENT, SECRET_EVENT, Project
from notewell.project.transaction import Transaction, writing
from notewell.project.view import View
from notewell.results import Recorded
from notewell.store.files import delete
from notewell.store.said import Said

_DAMAGED = "A turn could not be kept, as its file was damaged. Say again what should last."
_CUT = "A prompt was too long to keep whole, so a rule in its middle was not saved. Say that by itself."
_DECLINED = "Nothing was learnt from a turn in which you chose not to save."


def has_model(project: Project) -> bool:
    settings = project.settings
    is_chosen = settings.text("model.name" if settings.text("model.api") != "openai" else "model.url") != ""
    return is_chosen and settings.text("capture.strategy") != "explicit"


def record(
    view: View, prompt: str, answer: str, commands: Sequence[str], files: Sequence[str], by_user: bool
) -> Recorded:
    if not view.project.load().is_capturing:
        return Recorded(status="off")
    event = spool.put(view.project, prompt=prompt, answer=answer, commands=commands, files=files, by_user=by_user)
    with writing(view) as transaction:
        failure = drain(transaction).get(event.session)
        session = read_session(view.project.internal, event.session)
    if failure and event.id not in session.events:
        raise failure
    # Another call may have taken it in while this one waited for the lock, so the outcome is on record.
    status, change, *ids = session.outcomes.get(event.id, ["known", ""])
    notes = [view.present(note) for note in map(view.by_id, ids) if note]
    return Recorded(status=status, notes=notes, change=change or None)


def take_in(view: View, *, wait: float = 0, but: str | None = None) -> None:
    """Drains the spool, unless another writer is at work for longer than `wait`."""
    with suppress(NotewellError, OSError), writing(view, timeout=wait) as transaction:
        drain(transaction, but)


def drain(transaction: Transaction, but: str | None = None) -> dict[str, Exception]:
    """Takes in the spool, in order, but for one session's turn under way. Returns by session why some had to stay."""
    project, failures = transaction.project, dict[str, Exception]()
    by_session: dict[str, dict[Path, Event]] = {}
    for path in (project.spool / name for name in project.spooled()):
        event = read_record(path, Event)
        if event.session:
            by_session.setdefault(event.session, {})[path] = event
        else:
            news.add_problem(project, _DAMAGED)
            delete(path)
    for name, events in by_session.items():
        alarms = [path for path in events if path.name.endswith(SECRET_EVENT)]
        if name != but or alarms or any(map(_is_answer, events)):
            try:
                watch = Watch.of(project, name)
                if alarms:
                    redacting.go_back(transaction, name)
                events = {path: watch.scrubbed(event) for path, event in events.items() if path not in alarms}
                _Intake(transaction, read_session(project.internal, name)).take(events)
                for path in alarms:
                    delete(path)
            except (NotewellError, OSError) as error:
                failures[name] = error
    return failures


def marked_findings(turn: Turn, proposals: Sequence[Proposal], said: floor.Earlier) -> list[Finding]:
    # An agent may get round to marking a statement only a turn or two later.
    earlier = [each.text for each in said.of(turn.session)] if any(each.evidence for each in proposals) else []
    return [judged(each, trust.judge(each, turn, earlier), turn, MARKER) for each in proposals]


def answer_for_digest(project: Project, turn: Turn, marked: Sequence[Finding]) -> str:
    answer = without_marked(turn.answer, project.settings.text("capture.marker"))
    return handoff.without_doubted(answer, [finding.text for finding in marked if finding.doubt])


class _Intake:
    """Most agents name the prompt only when it is sent, so the session's record keeps it until the answer comes."""

    def __init__(self, transaction: Transaction, session: Session) -> None:
        self._transaction, self._session = transaction, session
        self._project = transaction.project
        self._strategy = self._project.settings.text("capture.strategy")

    def take(self, events: dict[Path, Event]) -> None:
        """An event leaves the spool only once the notes and the digest that follow from it are written."""
        session, taken, is_changed = self._session, [], False
        for number, (path, event) in enumerate(events.items(), 1):
            if event.id not in session.events:
                is_changed |= self._take(event, is_answer=_is_answer(path))
            taken.append(path)
            if _is_answer(path) or number == len(events):
                # No answer may ever come: the user may have pressed Esc, or the agent run out of quota.
                self._hear_alone()
                if is_changed and self._strategy != "explicit":
                    handoff.write(self._transaction, session)
                write_session(self._project.internal, session)
                for each in taken:
                    delete(each)
                taken, is_changed = [], False

    def _take(self, event: Event, *, is_answer: bool) -> bool:
        """Returns whether the digest may have changed."""
        session = self._session
        session.events = [*session.events, event.id][-MOST_LISTED:]
        if event.asks or event.approves:
            session.unapproved = [mark for mark in merged(session.unapproved, [event.asks]) if mark != event.approves]
            return False
        if event.has_prompt:
            self._take_prompt(event, is_answer=is_answer)
        session.source, session.cwd, session.branch = event.source, event.cwd, event.branch
        session.worktree = event.worktree
        session.by_user &= event.by_user
        handoff.note_actions(session, event)
        if not is_answer:
            return not session.is_ours
        reply = self._take_answer(event)
        session.began = event.time if session.is_closed else session.began
        outcome = [reply.status, reply.change or "", *(note.id for note in reply.notes)]
        session.outcomes = dict([*session.outcomes.items()][-3:]) | {event.id: outcome}
        return reply.status != "known" and not session.is_ours

    def _take_prompt(self, event: Event, *, is_answer: bool) -> None:
        session = self._session
        old, new = outline(session.prompt), outline(event.prompt)
        # Some agents repeat the prompt with the answer, more or less as it was sent.
        is_repeated = (
            is_answer and bool(old and new) and (old == new or (not session.is_closed and (old in new or new in old)))
        )
        if not is_repeated:
            if session.unapproved:
                self._decline([])
            else:
                self._hear_alone()
                self._queue_unanswered()
            session.is_heard, session.by_user, session.unapproved = False, True, []
            session.began = session.began if is_answer else event.time
        if session.is_closed or not is_answer:
            session.commands, session.files = [], []
        session.prompt, session.is_ours = event.prompt, event.is_ours
        if event.is_cut and not is_repeated:
            news.add_problem(self._project, _CUT)
        session.is_closed &= is_answer
        if not event.is_ours:
            session.lesson = []

    def _take_answer(self, event: Event) -> Recorded:
        session = self._session
        proposals = event.proposals()
        if session.lesson and event.answer:
            learnt = lessons.take_answer(self._transaction, session.lesson, proposals, replace(self._turn(), prompt=""))
            session.lesson, session.is_ours = [], True
            return Recorded(status="recorded", notes=learnt.notes, change=learnt.change)
        if session.is_ours or not (event.answer or session.files or self._is_unheard()):
            return Recorded(status="skipped")
        said, did = sha1(ascii([session.prompt, event.answer]), 12), sha1(ascii([session.commands, session.files]), 6)
        # A repeated event comes without the commands and files of the first.
        is_bare = session.is_closed and not (event.commands or event.files)
        is_known = said + did in session.captured or (
            is_bare and any(last.startswith(said) for last in session.captured[-1:])
        )
        if is_known:
            session.is_heard = session.is_closed = True
            return Recorded(status="known")
        learnt = self._capture(replace(self._turn(), answer=event.answer), proposals)
        session.captured, session.is_closed = [*session.captured, said + did][-2000:], True
        return Recorded(status="recorded", notes=learnt.notes, change=learnt.change)

    def _capture(self, turn: Turn, proposals: Sequence[Proposal]) -> Learnt:
        findings = marked_findings(turn, proposals, Said(self._project.internal))
        if self._session.unapproved:
            findings = [replace(each, doubt="declined") for each in findings]
        learnt = self._decline(findings) if self._session.unapproved else self._hear(turn, findings)
        if self._strategy != "explicit":
            handoff.note_answer(self._session, answer_for_digest(self._project, turn, findings))
        if has_model(self._project) and not self._session.unapproved:
            Queue(self._project.internal).put(turn)
        return learnt

    def _decline(self, findings: Sequence[Finding]) -> Learnt:
        """The user did not approve a save in this turn. Nothing is learnt from it, and what was goes again."""
        session, turn, said = self._session, self._turn(), Said(self._project.internal)
        found = [*findings, *floor.findings_in(turn, said)]
        if self._is_unheard():
            handoff.note_prompt(session, turn)
        elif own := {*turn.typed().own}:
            said.drop(lambda saying: saying.session == session.id and saying.text in own)
        handoff.leave_out(session, [text for each in found for text in (each.text, *each.passage)])
        ours = (note for note in self._transaction.view.own.quoting(200) if note.auto and note.session == session.id)
        if early := [Edit(note, None) for note in ours if note.updated >= session.began]:
            self._transaction.commit("auto-save", early, source="auto")
        if found and not (session.is_heard and session.is_closed):
            news.add_problem(self._project, _DECLINED)
        session.is_heard = True
        return Learnt([], None)

    def _hear(self, turn: Turn, findings: Sequence[Finding]) -> Learnt:
        """Saves the findings, and with them what the prompt holds, the first time that it is heard."""
        if not self._is_unheard():
            return save_findings(self._transaction, findings)
        said = Said(self._project.internal)
        learnt = save_findings(self._transaction, [*findings, *floor.findings_in(turn, said)])
        said.add(floor.sayings_in(turn))
        handoff.take_over(self._transaction.view, self._session, turn)
        handoff.note_prompt(self._session, turn)
        self._session.is_heard = True
        return learnt

    def _hear_alone(self) -> None:
        if self._is_unheard() and not self._session.unapproved:
            self._hear(self._turn(), [])

    def _queue_unanswered(self) -> None:
        if not self._session.is_closed and has_model(self._project) and self._turn().typed().own:
            Queue(self._project.internal).put(self._turn())

    def _is_unheard(self) -> bool:
        return bool(self._session.prompt) and not self._session.is_heard

    def _turn(self) -> Turn:
        session = self._session
        where = (session.id, session.source, session.cwd, session.branch or None)
        return Turn(*where, session.prompt, "", session.commands, session.files, session.by_user, "", session.began)


def _is_answer(path: Path) -> bool:
    return path.name.endswith(ANSWER_EVENT)
