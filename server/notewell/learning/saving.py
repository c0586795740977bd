"""The checks between a finding and memory. Auto-save drops only what is equal, and replaces nothing on likeness."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from notewell import limits
from notewell.changes import save, trash
from notewell.conflicts.claims import contradicts
from notewell.errors import NotewellError
from notewell.learning import cues, inbox, news, repeats
from notewell.learning.findings import WORDS, Finding
from notewell.notes.keys import key_for
from notewell.notes.model import Edit, Note
from notewell.notes.text import outline, same_statement
from notewell.notes.words import stems
from notewell.privacy.secrets import REDACTED
from notewell.project import instructions
from notewell.project.transaction import Transaction
from notewell.project.view import View
from notewell.recall import search

_MOST_QUOTING, _MOST_BY_TOOL = 200, 20
_WITHHELD = "A note was not saved, as it seems to hold a secret, personal data or an erased text."


class Learnt(NamedTuple):
    notes: list[Note]
    change: str | None


def save_findings(transaction: Transaction, findings: Sequence[Finding]) -> Learnt:
    """Saves what passes, as one change."""
    if not findings:
        return Learnt([], None)
    view = transaction.view
    batch = _Batch(view, findings)
    # Of two that are equal the first stays.
    for finding in sorted(findings, key=lambda each: (bool(each.doubt), each.how == WORDS)):
        batch.consider(finding)
    if not batch.edits:
        return Learnt([], None)
    lapsed = inbox.overflow(view, batch.edits)
    edits = [*batch.edits, *(Edit(note, None) for note in lapsed)]
    try:
        change = transaction.commit("auto-save", edits, source=edits[0].note.source.rpartition(":")[0])
    except NotewellError as error:
        # Trying again would never help, and would hold up the turns after this one.
        if error.code not in ("invalid", "too_large"):
            raise
        view.project.warnings.append(str(error))
        news.add_problem(view.project, str(error))
        return Learnt([], None)
    if lapsed:
        view.project.warnings.append(news.inbox_is_full(lapsed))
    return Learnt([view.present(edit.after) for edit in change.edits if edit.after], change.id)


def past_edits(view: View, findings: Sequence[Finding], beside: Sequence[Note]) -> list[Edit]:
    """What past sessions add. Guesses take only the inbox's free room."""
    batch, room, left_out = _Batch(view, findings, beside), inbox.room(view), 0
    newest_first = sorted(findings, key=lambda each: each.turn.ended, reverse=True)
    for finding in sorted(newest_first, key=lambda each: (inbox.rank(each.doubt, each.quote), each.how == WORDS)):
        count = len(batch.edits)
        if room > 0 or not finding.doubt:
            batch.consider(finding)
        else:
            left_out += 1
        room -= bool(finding.doubt) and len(batch.edits) > count
    if left_out:
        view.project.warnings.append(
            f"The inbox had no room for {left_out} more guesses. `/mem learn` in a chat goes over what you said."
        )
    return batch.edits


class _Batch:
    """It will be asked to consider the `findings`. The notes `beside` it will be saved with its own."""

    def __init__(self, view: View, findings: Sequence[Finding], beside: Sequence[Note] = ()) -> None:
        self._view = view
        self._rewordings = [each for each in findings if each.how != WORDS]
        self._quoting = view.own.quoting(_MOST_QUOTING)
        self._instructions = [line.lstrip(" -*") for line in instructions.statements(view.project)]
        self._keys = {note.key for note in beside}
        # By their letters, the texts that need no saving.
        self._texts: dict[str, list[str]] = {}
        for note in beside:
            self._texts.setdefault(outline(note.text), []).append(note.text)
        self.edits: list[Edit] = []

    def consider(self, finding: Finding) -> None:
        # An agent words a statement better than the user's sentence does.
        if finding.how == WORDS and repeats.rewordings_of(finding.quote or "", self._rewordings, bool(finding.doubt)):
            return
        if not (admitted := self._admitted(finding)):
            return
        view, giving_way = self._view, self._giving_way(finding)
        if self._is_known(finding := admitted, giving_way) or self._was_thrown_away(finding):
            return
        named = [note for note in (view.own.under(finding.key) if finding.key else ()) if view.is_served(note)]
        old = min((note for note in named if note.key not in self._keys), key=lambda note: note.auto, default=None)
        reason = self._reason_to_wait(finding, named if old else [])
        if reason and not all(note.pending and note.reason != reason for note in giving_way):
            return
        if reason == "contradicts_instructions" and not old and (old := self._imported_rule_against(finding)):
            reason = "changes_note"
        # What waits under a note's key is shown beside that note, and replaces it once approved.
        key = old.key if old else key_for(finding.text, view, self._keys)
        replaced = [*dict.fromkeys([*(named if old and not reason else ()), *giving_way])]
        note = replace(self._note(finding, key, old), pending=bool(reason), reason=reason)
        self.edits += [Edit(next(iter(replaced), None), note), *(Edit(each, None) for each in replaced[1:])]
        self._keys.add(key)
        self._texts.setdefault(outline(note.text), []).append(note.text)

    def _imported_rule_against(self, finding: Finding) -> Note | None:
        """A correction of the repository's instructions waits anyway, so the user can be asked about their copy too."""
        near = search.nearest(self._view, finding.text, 10)
        opposed = [note for note in near if note.source.startswith("import") and contradicts(finding.text, note.text)]
        return opposed[0] if len(opposed) == 1 and opposed[0].scope == self._view.project.scope else None

    def _admitted(self, finding: Finding) -> Finding | None:
        project = self._view.project
        with suppress(NotewellError):
            if REDACTED not in project.filtered(finding.text):
                text, key = save.admit(project, finding.text, finding.key)
                quote = project.filtered(finding.quote)[: limits.LINE_CHARACTERS] if finding.quote else None
                return replace(finding, text=text, key=key, quote=quote)
        if not (finding.doubt or finding.turn.is_past):
            news.add_problem(project, _WITHHELD)
        return None

    def _giving_way(self, finding: Finding) -> list[Note]:
        """The automatic notes that hold it already, but wait in the inbox, are of a dead branch or a bare sentence."""
        if not finding.is_users:
            return []
        same, is_unclaimed = self._view.own.stating(finding.text), self._view.is_from_abandoned_branch
        waiting = [
            note for note in same if note.auto and (note.pending or (finding.is_said_now and is_unclaimed(note)))
        ]
        bare = (note for note in self._quoting if repeats.is_verbatim(note) and note.quote in finding.passage)
        bare = (note for note in bare if note.pending or not same_statement(note.text, finding.text))
        reworded = (
            note for note in bare if finding in repeats.rewordings_of(note.quote or "", self._rewordings, note.pending)
        )
        gone = {edit.before for edit in self.edits}
        return [note for note in dict.fromkeys([*waiting, *reworded]) if note not in gone]

    def _is_known(self, finding: Finding, giving_way: list[Note]) -> bool:
        view, text = self._view, finding.text
        if any(same_statement(text, each) for each in self._texts.get(outline(text), ())):
            return True
        if not _is_ordered(finding) and any(same_statement(text, line) for line in self._instructions):
            return True

        def counts(note: Note) -> bool:
            # What the user says again after a correction is news, and so is what they confirm while it waits.
            is_in_service = view.is_served(note) or not (finding.is_said_now or (note.pending and finding.is_users))
            return is_in_service and note not in giving_way

        same = [note for notebook in view.notebooks.values() for note in notebook.stating(text) if counts(note)]
        if finding.is_said_now:
            view.own.count_use([note.id for note in same if note.session != finding.turn.session])
        # A sentence with two rules gives way to the first of its rewordings, and must not stand in for the second.
        gone = {edit.before for edit in self.edits}
        quoting = (note for note in self._quoting if note not in gone and counts(note))
        newest = islice(view.served(), _MOST_BY_TOOL) if finding.is_said_now else ()
        by_tool = (note for note in newest if repeats.is_saved_by_tool(finding, note))
        return bool(same) or any(by_tool) or (not giving_way and repeats.is_learnt_already(finding, quoting))

    def _was_thrown_away(self, finding: Finding) -> bool:
        """That holds until the user says it again."""
        is_dictated = finding.how != WORDS or cues.strength(finding.quote or "") == cues.CERTAIN or _is_ordered(finding)
        is_said_again = finding.is_said_now and is_dictated
        since = finding.turn.began if is_said_again else ""
        if is_said_again and not since:
            return False
        texts = dict.fromkeys([finding.text, *finding.passage])
        notes = [note for text in texts for note, when in trash.resembling(self._view, text) if when > since]
        is_equal = any(same_statement(finding.text, note.text) for note in notes)
        return is_equal or repeats.is_learnt_already(finding, notes)

    def _reason_to_wait(self, finding: Finding, named: list[Note]) -> str | None:
        def outranks_it(note: Note) -> bool:
            return not note.auto or (bool(note.quote) and not finding.is_users)

        text, words = finding.text, stems(finding.text)
        near = [] if finding.is_users else search.nearest(self._view, text, 10)
        lines = [] if _is_ordered(finding) else self._instructions
        reasons = {
            "changes_note": any(map(outranks_it, named)),
            "contradicts_note": any(outranks_it(note) and contradicts(text, note.text) for note in near),
            "contradicts_instructions": any(words & stems(line) and contradicts(text, line) for line in lines),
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
            created=min(note.created, turn.ended) if turn.is_past else note.created,
            updated=turn.ended if turn.is_past else note.updated,
            source=f"auto:{finding.how}:{turn.source.rpartition(':')[2]}",
            session=turn.session or None,
            branch=turn.branch or None,
            quote=finding.quote,
        )


def _is_ordered(finding: Finding) -> bool:
    """Whether the user has just said to remember it."""
    if not finding.is_said_now:
        return False
    ordered = cues.ordered(finding.turn.typed.own)
    return any(cues.is_order(sentence) or sentence in ordered for sentence in finding.passage)
