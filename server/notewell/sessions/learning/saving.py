"""From findings to notes. Only what is equal is dropped, and only what is named is replaced."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.changes import save, trash
from notewell.notes.conflicts.claims import contradicts
from notewell.notes.format.ending import TOP, are_apart, with_when
from notewell.notes.format.keys import key_for
from notewell.notes.format.model import RULES, Edit, Note
from notewell.notes.format.text import outline, same_statement
from notewell.notes.format.words import stems
from notewell.notes.privacy.secrets import REDACTED
from notewell.notes.project import instructions
from notewell.notes.project.transaction import Transaction
from notewell.notes.project.view import View
from notewell.sessions.language import dictation
from notewell.sessions.learning import news, replacing
from notewell.sessions.learning.checks import WORDS, Finding

_MOST_QUOTING, _MOST_BY_TOOL = 200, 20
# A rewording may leave these out.
_FRAMING = stems("always never ever use uses here now going forward remember project repo")
_WITHHELD = "A note was not saved, as it seems to hold a secret, personal data or an erased text."


class Learnt(NamedTuple):
    notes: list[Note]
    change: str | None
    replaced: Sequence[Note] = ()


def save_findings(transaction: Transaction, findings: Sequence[Finding]) -> Learnt:
    """Saves what passes, as one change."""
    view = transaction.view
    if not (findings and (batch := _Batch(view, findings)).edits):
        return Learnt([], None)
    try:
        change = transaction.commit("auto-save", batch.edits, source=f"auto:{findings[0].how}")
    except NotewellError as error:
        # Trying again would never help, and would hold up the turns after this one.
        if error.code not in ("invalid", "too_large"):
            raise
        view.project.warnings.append(error.message)
        news.add_problem(view.project, error.message)
        return Learnt([], None)
    saved = [view.present(edit.after) for edit in change.edits if edit.is_news and edit.after]
    return Learnt(saved, change.id, batch.replaced)


def past_edits(view: View, findings: Sequence[Finding], beside: Sequence[Note]) -> list[Edit]:
    """What past sessions add. The notes `beside` them come with the same change."""
    return _Batch(view, sorted(findings, key=lambda each: each.turn.ended, reverse=True), beside).edits


def is_verbatim(note: Note) -> bool:
    """Whether it is a sentence of the user's, as they dictated it."""
    return note.source.startswith(f"auto:{WORDS}")


class _Batch:
    def __init__(self, view: View, findings: Sequence[Finding], beside: Sequence[Note] = ()) -> None:
        self._view, self._quoting = view, view.own.quoting(_MOST_QUOTING)
        self._marked = [each for each in findings if each.how != WORDS and each.passage]
        self._instructions = [line.lstrip(" -*") for line in instructions.statements(view.project)]
        self._keys = {note.key for note in beside}
        # By their letters, the texts that need no saving.
        self._texts: dict[str, list[str]] = {}
        for note in beside:
            self._texts.setdefault(outline(note.text), []).append(note.text)
        self.edits: list[Edit] = []
        self.replaced: list[Note] = []
        # Of two that are equal the first stays. An agent words a statement better than the user's sentence does.
        for finding in sorted(findings, key=lambda each: (bool(each.doubt), each.how == WORDS)):
            is_reworded = finding.how == WORDS and self._is_reworded(finding.quote or "")
            if not (is_reworded or self._was_replaced(finding)) and (admitted := self._admitted(finding)):
                self._consider(admitted)

    def _consider(self, finding: Finding) -> None:
        view, gone = self._view, {edit.before for edit in self.edits}
        finding, old = replacing.placed(view, finding)
        giving_way = [note for note in self._giving_way(finding) if note not in gone]
        known = [note for note in self._known(finding, giving_way) if note not in gone]
        # Asked whether its note replaces another, an agent marks it again, and may not quote the user twice.
        said = next((note.quote for note in known if note.quote and note.session == finding.turn.session), None)
        if said and not (finding.passage or finding.doubt):
            finding = replace(finding, passage=[said], quote=said)
        if old and (old.key in self._keys or old in gone or same_statement(old.statement, finding.text)):
            old = None
        old = old if old and replacing.may_replace(finding, old) else None
        reason = finding.doubt or ("review_all" if view.project.settings.flag("capture.review") else None)
        is_change = bool(old and finding.passage)
        known = [note for note in known if note != old]
        # What the user has said since the words that it quotes still holds.
        is_outdated = old and old.session == finding.turn.session and old.updated > finding.said_at > ""
        if known and not is_change and not reason:
            self._add_triggers(finding, known[0])
        if (known and not is_change) or (is_outdated and not finding.is_said_now) or self._was_thrown_away(finding):
            return
        is_new = not any(same_statement(finding.placed, each) for each in self._texts.get(outline(finding.placed), ()))
        if not is_change and (not is_new or self._is_in_the_instructions(finding)):
            return
        if len(known) == 1 and known[0].auto and len(view.notes("name = ?", known[0].key)) == 1:
            giving_way, known = [*giving_way, *known], []
        if old and not reason and (any(map(view.is_served, known)) or not is_new) and old.scope == view.project.scope:
            # The new note stands elsewhere already, so the old one only has to go.
            retired = [note for note in view.own.under(old.key) if view.is_retired(note)]
            self.edits += [Edit(note, None) for note in (old, *retired)]
            self.replaced.append(old)
        elif not reason or all(note.pending and note.reason != reason for note in giving_way):
            self._add(finding, old, reason, giving_way)
            gone = {edit.before for edit in self.edits}
            self.edits += [
                Edit(note, None) for note in replacing.outdated_in_the_inbox(view, finding) if note not in gone
            ]

    def _add(self, finding: Finding, old: Note | None, reason: str | None, giving_way: list[Note]) -> None:
        note = self._note(finding, old.key if old else key_for(finding.text, self._view, self._keys), reason)
        if old and not reason:
            edits = save.retiring(self._view, old, note) if finding.passage else [Edit(old, note)]
            self.replaced.append(old)
        else:
            edits = [Edit(next(iter(giving_way), None), note)]
        self.edits += [*edits, *(Edit(each, None) for each in giving_way if each != edits[0].before)]
        self._keys.add(note.key)
        self._texts.setdefault(outline(finding.placed), []).append(finding.placed)

    def _add_triggers(self, finding: Finding, note: Note) -> None:
        """To a rule that has none, if the user has just said it again."""
        is_open = note.scope == self._view.project.scope and not note.when and note.key not in self._keys
        if finding.when and finding.is_said_now and is_open and self._view.is_served(note):
            new = self._note(finding, note.key, None)
            kind = note.kind if note.kind == "correction" else new.kind
            text = with_when(note.text, finding.when)
            self.edits.append(Edit(note, replace(new, text=text, kind=kind, created=note.created)))
            self._keys.add(note.key)

    def _is_reworded(self, sentence: str) -> bool:
        """Whether marked lines quote it, and together leave none of it out."""
        found = [each for each in self._marked if _is_among(sentence, each.passage)]
        covered = stems(" ".join(f"{each.text} {each.quote}" for each in found))
        return bool(found) and stems(dictation.without_lead_in(sentence)) - _FRAMING <= covered

    def _was_replaced(self, finding: Finding) -> bool:
        """An import may bring a note together with the later line that replaced it."""
        later = (each for each in self._marked if each.replaces and each.turn.ended > finding.turn.ended)
        return any(replacing.names(each.replaces, finding.text) for each in later)

    def _admitted(self, finding: Finding) -> Finding | None:
        project = self._view.project
        with suppress(NotewellError):
            if REDACTED not in project.filtered(finding.text):
                quote = project.filtered(finding.quote)[: limits.LINE_CHARACTERS] if finding.quote else None
                when = finding.when if project.filtered(finding.when) == finding.when else ""
                return replace(finding, text=save.admit(project, finding.text)[0], quote=quote, when=when)
        if not (finding.doubt or finding.turn.is_past):
            news.add_problem(project, _WITHHELD)
        return None

    def _giving_way(self, finding: Finding) -> list[Note]:
        """The automatic notes that hold it already, but are not in service as the user's, or are a bare sentence."""
        if not finding.passage:
            return []
        view = self._view
        same = (note for note in view.own.stating(finding.placed) if note.auto)
        weaker = (
            note
            for note in same
            if note.pending or not note.quote or (finding.is_said_now and view.is_from_abandoned_branch(note))
        )
        bare = (
            note
            for note in self._quoting
            if is_verbatim(note) and note.quote in finding.passage and finding.how != WORDS
        )
        bare = (note for note in bare if note.session == finding.turn.session or not _is_elsewhere(finding, note))
        different = (note for note in bare if not same_statement(note.text, finding.placed))
        reworded = (note for note in different if self._is_reworded(note.quote or ""))
        return [*dict.fromkeys([*weaker, *reworded])]

    def _known(self, finding: Finding, giving_way: list[Note]) -> list[Note]:
        view = self._view

        def counts(note: Note) -> bool:
            # What the user says again after a correction is news, and so is what they confirm while it waits.
            is_in_service = view.is_served(note) or not (finding.is_said_now or (note.pending and finding.passage))
            return is_in_service and note not in giving_way

        # A rule of the whole repository holds in each package. What a rules file says is weighed later.
        notebooks = (each for each in view.notebooks.values() if each.scope != RULES)
        same = [note for each in notebooks for text in {finding.placed, finding.text} for note in each.stating(text)]
        same = [*filter(counts, same)]
        if finding.is_said_now:
            view.own.count_use([note.id for note in same if note.session != finding.turn.session])
            same += (note for note in islice(view.served(), _MOST_BY_TOOL) if _is_saved_by_tool(finding, note))
        return same or ([] if giving_way else _from_the_same_words(finding, filter(counts, self._quoting)))

    def _is_in_the_instructions(self, finding: Finding) -> bool:
        is_ordered = finding.is_said_now and any(
            each in finding.passage for each in dictation.ordered(finding.turn.said)
        )
        # Only a note of the user's own can pause a call.
        return not (is_ordered or finding.when) and any(
            same_statement(finding.text, each) for each in self._instructions
        )

    def _was_thrown_away(self, finding: Finding) -> bool:
        """That holds until the user says it again."""
        text, turn = finding.text, finding.turn
        if finding.is_said_now and not turn.began:
            return False
        since, texts = turn.began if finding.is_said_now else "", dict.fromkeys([text, *finding.passage])
        thrown = [note for each in texts for note, when in trash.resembling(self._view, each) if when > since]
        return any(same_statement(text, note.statement) for note in thrown) or bool(
            _from_the_same_words(finding, thrown)
        )

    def _note(self, finding: Finding, key: str, reason: str | None) -> Note:
        project, turn = self._view.project, finding.turn
        note = project.new_note(key, with_when(finding.placed, finding.when), finding.kind, project.scope, None)
        return replace(
            note,
            created=turn.ended if turn.is_past else note.created,
            updated=turn.ended if turn.is_past else note.updated,
            source=f"auto:{finding.how}:{turn.source.rpartition(':')[2]}",
            session=turn.session or None,
            branch=turn.branch or None,
            quote=finding.quote,
            pending=bool(reason),
            reason=reason,
        )


def _from_the_same_words(finding: Finding, notes: Iterable[Note]) -> list[Note]:
    """The notes that come from the very words that it does, if it takes nothing more from those."""
    said = [*filter(None, (*finding.passage, finding.quote))]
    found = [note for note in notes if note.quote and _is_among(note.quote, said)]
    found = [note for note in found if not (contradicts(finding.text, note.statement) or _is_elsewhere(finding, note))]
    taken = stems(finding.text) & stems(" ".join(said)) - _FRAMING
    return found if frozenset() < taken <= stems(" ".join(note.text for note in found)) else []


def _is_elsewhere(finding: Finding, note: Note) -> bool:
    return finding.folder != TOP and are_apart(note.folder, finding.folder)


def _is_saved_by_tool(finding: Finding, note: Note) -> bool:
    """Whether the agent has saved all of it with its tool, in the turn in which it was said."""
    turn = finding.turn
    is_of_turn = note.session == turn.session or (note.session is None and bool(turn.began))
    is_of_turn &= note.source.startswith("tool") and note.updated >= turn.began
    return is_of_turn and stems(note.text) >= stems(finding.text) - _FRAMING > frozenset()


def _is_among(sentence: str, others: Iterable[str]) -> bool:
    own = dictation.without_lead_in(sentence)
    return any(same_statement(own, dictation.without_lead_in(other)) for other in others)
