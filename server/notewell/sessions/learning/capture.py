"""Taking in a session's turns: notes and the digest at once, and a mark on each turn that a model is to read."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.format.model import Edit, Note
from notewell.notes.format.text import one_line
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View
from notewell.notes.store.files import delete
from notewell.results import Recorded
from notewell.sessions.handoff import handoff, withdrawing
from notewell.sessions.learning import checks, hearing, lessons, news, redacting, replacing
from notewell.sessions.learning.checks import MARKER, Finding, Witness
from notewell.sessions.learning.saving import Learnt, save_findings
from notewell.sessions.record import upkeep
from notewell.sessions.record.files import ANSWER, MODEL, SECRET
from notewell.sessions.record.lines import Json
from notewell.sessions.record.reading import KNOWN, Record, read_record
from notewell.sessions.record.turns import Run, Turn
from notewell.telling.recall import meaning

_DAMAGED = "A turn could not be kept, as its record was damaged. Say again what should last."
_CUT = "A prompt was too long to keep whole, so a rule in its middle was not saved. Say that by itself."
_DECLINED = "Nothing was learnt from a turn in which you chose not to save."
_SKIPPED = ["skipped", ""]


def has_model(project: Project) -> bool:
    settings = project.settings
    is_chosen = settings.text("model.name" if settings.text("model.api") != "openai" else "model.url") != ""
    return is_chosen and settings.text("capture.strategy") != "explicit"


def record(
    view: View, prompt: str, answer: str, commands: Sequence[str], files: Sequence[str], by_user: bool
) -> Recorded:
    project = view.project
    if not project.load().is_capturing:
        return Recorded(status="off")
    runs = [*map(Run, commands)]
    event = hearing.hear(project, prompt=prompt, answer=answer, runs=runs, files=files, by_user=by_user)
    before = read_record(path := project.records.path(event.session))
    if not before.outcome_of(event):
        hearing.add(project, event)
    with writing(view) as transaction:
        failure = drain(transaction).get(path)
    # Another call may have taken it in while this one waited for the lock, so the outcome is on record.
    outcome = before.outcome_of(event) or read_record(path).outcome_of(event)
    if failure and not outcome:
        raise failure
    status, change, *ids = outcome if outcome[1:] else KNOWN
    notes = [view.present(note) for note in map(view.by_id, ids) if note]
    return Recorded(status=status, notes=notes, change=change or None)


def take_in(view: View, *, wait: float = 0, but: str | None = None) -> None:
    """Drains what is due, unless another writer is at work for longer than `wait`."""
    with suppress(NotewellError, OSError), writing(view, timeout=wait) as transaction:
        drain(transaction, but)


def drain(transaction: Transaction, but: str | None = None) -> dict[Path, Exception]:
    """Takes in what is due, but for one session's turn under way. Returns by record why some had to stay.

    A flag goes only once the notes and the digest that follow from its event are written.
    """
    records, failures = transaction.project.records, dict[Path, Exception]()
    for path, flags in records.flagged().items():
        kinds = {flag.suffix[1:] for flag in flags}
        if but and path == records.path(but) and not kinds & {ANSWER, SECRET}:
            continue
        try:
            if SECRET in kinds and (session := read_record(path).session):
                redacting.go_back(transaction, session)
            _Intake(transaction, path).run()
            for flag in flags:
                delete(flag)
        except (NotewellError, OSError) as error:
            failures[path] = error
    return failures


def marked_in(project: Project, turn: Turn, turns: Sequence[Turn]) -> list[Finding]:
    """`turns` are those of its session."""
    if not turn.marked:
        return []
    witness = Witness(turns, partial(meaning.cosine, project), latest=turn)
    return [witness.judge(each, MARKER) for each in checks.proposals_of(turn)]


def thin(project: Project, path: Path, record: Record) -> None:
    """Our own commands are no part of the record, and no turn is unless the strategy is `turn`."""
    done = (turn for turn in record.turns if turn.outcome and not turn.is_queued)
    upkeep.thin(project.records, path, record, [turn for turn in done if turn.is_ours or not project.keeps_turns])


class _Intake:
    def __init__(self, transaction: Transaction, path: Path) -> None:
        self._transaction, self._project = transaction, transaction.project
        self._path, self._record = path, read_record(path)
        self._replaced: list[Note] = []

    def run(self) -> None:
        project = self._project
        if redacting.catch_up(project, self._path, self._record):
            self._record = read_record(self._path)
        record = self._record
        if record.damaged and upkeep.clear_damage(self._path):
            news.add_problem(project, _DAMAGED)
        new = [turn for turn in record.turns if not turn.outcome]
        for turn in new:
            if turn is not record.open_turn:
                self._conclude(turn)
            # No answer may ever come: the user may have pressed Esc, or the agent run out of quota.
            elif _is_unheard(turn) and not turn.unapproved:
                self._hear(turn, [])
                self._mark({"of": turn.id, "is_heard": True})
        # After a kill, the turn may have its mark and the digest not have the turn.
        if record.turns and not record.turns[-1].is_ours and project.settings.text("capture.strategy") != "explicit":
            handoff.write(self._transaction, record, only_if_changed=not new)
        thin(project, self._path, record)
        withdrawing.withdraw(self._transaction, self._replaced)
        project.records.count_as_changed()

    def _conclude(self, turn: Turn) -> None:
        mark: Json = {"of": turn.id, "is_heard": True, "outcome": _SKIPPED}
        if turn.lesson and turn.answer:
            learnt = lessons.take_answer(self._transaction, turn.lesson, checks.proposals_of(turn), turn)
            mark["outcome"] = _outcome(learnt)
            self._replaced += learnt.replaced
        elif turn.is_again and not turn.unapproved:
            mark["outcome"] = KNOWN
        elif not turn.is_ours and (turn.answer or turn.files or turn.replies or (turn.prompt and turn.has_prompt)):
            findings = marked_in(self._project, turn, self._record.turns)
            learnt = self._decline(turn, findings) if turn.unapproved else self._hear(turn, findings)
            mark["outcome"] = _outcome(learnt)
            if doubted := [finding.text for finding in findings if finding.doubt]:
                mark["doubted"] = doubted
            if has_model(self._project) and not turn.unapproved and (turn.is_closed or turn.said):
                self._project.records.flag(self._path, MODEL, durable=True)
                mark["is_queued"] = True
        self._mark(mark)

    def _hear(self, turn: Turn, marked: Sequence[Finding]) -> Learnt:
        """Saves those lines and what was dictated. A prompt is read for that only the first time that it is heard."""
        view, is_unheard = self._transaction.view, _is_unheard(turn)
        if turn.is_heard and not turn.by_user:
            self._take_back(turn)
        dictated = (each for each in checks.dictated_in(turn) if is_unheard or each.quote not in turn.typed.own)
        learnt = save_findings(self._transaction, findings := [*marked, *dictated])
        self._replaced += learnt.replaced
        replacing.leave_questions(view, turn.session, findings, learnt.notes)
        if is_unheard and turn.is_cut:
            news.add_problem(self._project, _CUT)
        if is_unheard and (earlier := handoff.continued_by(view, self._record, turn)):
            self._mark({"follows": earlier})
        return learnt

    def _decline(self, turn: Turn, marked: Sequence[Finding]) -> Learnt:
        """The user did not approve a save in this turn. Nothing is learnt from it."""
        self._take_back(turn)
        if texts := [text for each in (*marked, *checks.dictated_in(turn)) for text in (each.text, *each.passage)]:
            self._mark({"withdrawn": withdrawing.sayings_of(self._record.turns, texts)})
            news.add_problem(self._project, _DECLINED)
        return Learnt([], None)

    def _take_back(self, turn: Turn) -> None:
        """What was saved from its prompt while it was under way."""
        ours = (note for note in self._transaction.view.own.quoting(200) if note.auto and note.session == turn.session)
        early = (note for note in ours if note.updated >= turn.began and (note.quote or "") in one_line(turn.prompt))
        if edits := [Edit(note, None) for note in early]:
            self._transaction.commit("auto-save", edits, source="auto")

    def _mark(self, mark: Json) -> None:
        self._project.records.add(self._path, [mark])
        self._record.add([mark])


def _is_unheard(turn: Turn) -> bool:
    return bool(turn.prompt) and turn.has_prompt and not turn.is_heard


def _outcome(learnt: Learnt) -> list[str]:
    return ["recorded", learnt.change or "", *(note.id for note in learnt.notes)]
