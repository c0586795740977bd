"""The checks between a finding and memory. Auto-save adds, and replaces its own notes; never a person's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from notewell import limits
from notewell.changes import save, trash
from notewell.conflicts.claims import contradicts
from notewell.errors import NotewellError
from notewell.index.database import LISTED
from notewell.index.keywords import FOR_NOTE
from notewell.index.notebook import STANDING
from notewell.learning import inbox, likeness, news, stance
from notewell.learning.findings import WORDS, Finding
from notewell.notes.keys import key_for
from notewell.notes.model import Edit, Note
from notewell.notes.words import stems
from notewell.privacy.secrets import REDACTED
from notewell.project import instructions
from notewell.project.transaction import Transaction
from notewell.project.view import View
from notewell.recall import search

_MOST_RELATED = 30
_WITHHELD = "A note was not saved, as it seems to hold a secret, personal data or an erased text."


class Learnt(NamedTuple):
    notes: list[Note]
    change: str | None


def save_findings(transaction: Transaction, findings: Sequence[Finding]) -> Learnt:
    """Saves what passes, as one change."""
    if not findings:
        return Learnt([], None)
    view = transaction.view
    batch = _Batch(view)
    # Of two that say the same the first stays.
    for finding in sorted(_best_worded(findings), key=lambda each: (bool(each.doubt), each.how == WORDS)):
        batch.consider(finding)
    if not batch.edits:
        return Learnt([], None)
    edits = [*batch.edits, *(Edit(note, None) for note in inbox.overflow(view, batch.edits))]
    try:
        change = transaction.commit("auto-save", edits, source=edits[0].note.source.rpartition(":")[0])
    except NotewellError as error:
        # Trying again would never help, and would hold up the turns after this one.
        if error.code not in ("invalid", "too_large"):
            raise
        view.project.warnings.append(str(error))
        news.add_problem(view.project, str(error))
        return Learnt([], None)
    return Learnt([view.present(edit.after) for edit in change.edits if edit.after], change.id)


def past_edits(view: View, findings: Sequence[Finding], beside: Sequence[Note]) -> list[Edit]:
    """What past sessions add. The user's latest word on a thing wins, and guesses take only the inbox's free room."""
    batch, room = _Batch(view, beside), inbox.room(view)
    newest_first = sorted(_best_worded(findings), key=lambda each: each.turn.time, reverse=True)
    for finding in sorted(newest_first, key=lambda each: inbox.rank(each.doubt, each.quote)):
        if (room > 0 or not finding.doubt) and not batch.has_later_word(finding):
            count = len(batch.edits)
            batch.consider(finding)
            if finding.doubt and len(batch.edits) > count:
                room -= 1
    return batch.edits


def _best_worded(findings: Sequence[Finding]) -> list[Finding]:
    """An agent words a statement better than the user's sentence does."""
    marked = {sentence for each in findings if each.is_users and each.how != WORDS for sentence in each.passage}
    return [each for each in findings if each.how != WORDS or each.quote not in marked]


class _Batch:
    """The notes `beside` it will be saved with its own."""

    def __init__(self, view: View, beside: Sequence[Note] = ()) -> None:
        self._view = view
        self._beside = {note: stems(note.text) for note in beside}
        self._instructions = instructions.statements(view.project)
        self.edits: list[Edit] = []

    def has_later_word(self, finding: Finding) -> bool:
        later = (note for note in self._related(finding) if note.updated > finding.turn.time and not note.pending)
        return any(_disagree(finding, note) for note in later)

    def consider(self, finding: Finding) -> None:
        if not (admitted := self._admitted(finding)):
            return
        finding, view = admitted, self._view
        near = [note for note in _near(view, finding) if all(note != edit.before for edit in self.edits)]
        same = [note for note in near if likeness.repeats(finding, note)]
        if finding.is_users and not finding.turn.time:
            view.own.count_use([note.id for note in same if note.session != finding.turn.session])
        if self._is_known(finding) or not all(_gives_way(note, finding) for note in same):
            return
        others = [note for note in near if note not in same and view.is_served(note)]
        if finding.turn.time and any(note.updated > finding.turn.time and _disagree(finding, note) for note in others):
            return
        named = view.own.under(finding.key) if finding.key else []
        outdated = [note for note in named if view.is_served(note)] or [
            note for note in others if note.scope == view.project.scope and likeness.overrules(finding, note)
        ]
        reason = self._reason_to_wait(finding, outdated, others)
        if reason and not all(note.pending and note.reason != reason for note in same):
            return
        # What waits under a note's key is shown beside that note, and replaces it once approved.
        old = min(outdated, key=lambda note: note.auto, default=None)
        taken = {note.key for note in [*(edit.note for edit in self.edits), *self._beside]}
        if old and (reason or finding.key or len(view.own.under(old.key)) > 1):
            key = old.key
        else:
            key = key_for(finding.text, view, taken)
        if key in taken:
            return
        waiting = [note for note in view.own.under(key) if note.pending and note.auto]
        replaced = [*dict.fromkeys([*(waiting[:1] if reason else outdated), *same])]
        note = replace(self._note(finding, key, old), pending=bool(reason), reason=reason)
        self.edits += [Edit(next(iter(replaced), None), note), *(Edit(each, None) for each in replaced[1:])]

    def _related(self, finding: Finding) -> list[Note]:
        """Of this batch's notes, those that share the most words with a finding. An import can have hundreds."""
        notes, words = [edit.after for edit in self.edits if edit.after], stance.terms(finding.text)
        return sorted(
            notes, key=lambda note: -len(words & stance.terms(note.text)) - stance.share_a_job(note.text, finding.text)
        )[:_MOST_RELATED]

    def _admitted(self, finding: Finding) -> Finding | None:
        project = self._view.project
        if REDACTED in project.filtered(finding.text):
            if not (finding.doubt or finding.turn.time):
                news.add_problem(project, _WITHHELD)
            return None
        with suppress(NotewellError):
            text, key = save.admit(project, finding.text, finding.key)
            quote = project.filtered(finding.quote)[: limits.LINE_CHARACTERS] if finding.quote else None
            return replace(finding, text=text, key=key, quote=quote) if len(text) <= limits.LINE_CHARACTERS else None
        return None

    def _is_known(self, finding: Finding) -> bool:
        """Whether this batch or the repository's instructions have it, or a person threw it away."""
        words = stems(finding.text)
        notes = [note for note, theirs in self._beside.items() if len(words & theirs) * 2 >= len(words)]
        notes += [*self._related(finding), *trash.resembling(self._view, finding.text)]
        is_instruction = any(likeness.repeats_text(finding.text, line) for line in self._instructions)
        return is_instruction or any(likeness.repeats(finding, note) for note in notes)

    def _reason_to_wait(self, finding: Finding, outdated: list[Note], others: list[Note]) -> str | None:
        def outranks_it(note: Note) -> bool:
            return not note.auto or (bool(note.quote) and not finding.is_users)

        text, words = finding.text, stems(finding.text)
        reasons = {
            "changes_note": any(map(outranks_it, outdated)),
            "contradicts_note": any(outranks_it(note) and contradicts(text, note.text) for note in others),
            "contradicts_instructions": any(
                words & stems(line) and contradicts(text, line.lstrip(" -*")) for line in self._instructions
            ),
            finding.doubt: bool(finding.doubt),
            "review_all": self._view.project.settings.flag("capture.review"),
        }
        return next((code for code, applies in reasons.items() if applies), None)

    def _note(self, finding: Finding, key: str, old: Note | None) -> Note:
        project, turn = self._view.project, finding.turn
        # Its own correction stays one, or the note that it retired would be served again.
        kind = "correction" if old and old.kind == "correction" else finding.kind
        note = project.new_note(key, finding.text, kind, project.scope, old)
        return replace(
            note,
            created=min(note.created, turn.time or note.created),
            updated=turn.time or note.updated,
            source=f"auto:{finding.how}:{turn.source.rpartition(':')[2]}",
            session=turn.session or None,
            branch=turn.branch,
            quote=finding.quote,
        )


def _disagree(finding: Finding, note: Note) -> bool:
    """Whether one of the two takes the other back, whichever was said first."""
    as_finding = replace(finding, text=note.text, quote=note.quote, passage=[note.text])
    as_note = replace(note, text=finding.text, quote=finding.quote)
    return likeness.overrules(finding, note) or likeness.overrules(as_finding, as_note)


def _gives_way(note: Note, finding: Finding) -> bool:
    """Whether an automatic note that says the same is replaced: one that waits, or one in the user's bare words."""
    is_reworded = likeness.is_verbatim(note) and finding.how != WORDS
    return note.auto and finding.is_users and (note.pending or is_reworded)


def _near(view: View, finding: Finding) -> list[Note]:
    """The nearest notes, served or not; and, as a rewording may share few words, the latest that quote the user."""

    def load(rows: list[int]) -> dict[int, Note]:
        return dict(view.own.numbered(f"row {LISTED} AND (kind = 'correction' OR NOT ({STANDING}))", rows))

    special = view.own.corpus.search(finding.text, None, load, 5, FOR_NOTE)
    same = [note for notebook in view.notebooks.values() for note in notebook.stating(finding.text)]
    quoting = view.own.quoting(200) if finding.passage else []
    return [*dict.fromkeys([*search.nearest(view, finding.text, 10), *(hit.item for hit in special), *same, *quoting])]
