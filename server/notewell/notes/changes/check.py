"""`check`: what may no longer be true, and the three ways to settle it."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from functools import cache

from notewell.errors import Message, NotewellError, remedy
from notewell.notes.changes import forget, kept, rechecking, save
from notewell.notes.conflicts import detection
from notewell.notes.conflicts.backlog import Backlog
from notewell.notes.conflicts.relations import CONFLICT, POSSIBLE, REWORDING
from notewell.notes.format.ending import triggers_in
from notewell.notes.format.model import LINKED, Edit, Note
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View, pair_hash
from notewell.notes.staleness.branches import TRUNKS
from notewell.notes.staleness.losses import with_new_names
from notewell.notes.staleness.names import CITE
from notewell.results import Checked, NotePair
from notewell.telling.recall import links, lookup

ACTIONS = ("fix", "keep", "merge")


def check(
    view: View,
    action: str | None,
    key: str | None,
    scope: str | None,
    id: str | None,
    quick: bool,
    only: str | None = None,
) -> Checked:
    """A `quick` one does not wait for a large backlog to be compared, and of pairs lists only the conflicts."""
    view.project.require_on()
    if (action, key, id) != (None, None, None) and (action not in ACTIONS or not (key or id)):
        raise NotewellError("Say `check`, `check fix KEY`, `check keep KEY` or `check merge KEY`.", "invalid")
    is_thorough = not quick or action in ("keep", "merge")
    stale = rechecking.stale_notes(view, is_thorough=is_thorough)
    if is_thorough and (backlog := Backlog(view)).size:
        detection.catch_up(view, backlog)
        view.refresh()
    change = None
    if action:
        with writing(view) as transaction:
            note = lookup.in_service(view, lookup.resolve(view, key, scope, id))
            if action == "keep":
                change = _keep(transaction, note, only)
            elif action == "fix":
                change = _fix(transaction, note)
            else:
                change = _merge(transaction, note)
        stale = rechecking.stale_notes(view, is_thorough=False)
    detection.catch_up_if_quick(view)
    located = cache(view.located)
    pairs: dict[int, list[NotePair]] = {CONFLICT: [], POSSIBLE: [], REWORDING: []}
    for pair in detection.open_pairs(view):
        if pair.relation == CONFLICT or is_thorough:
            pairs[pair.relation].append(NotePair(note=located(pair.note), other=located(pair.other)))
    return Checked(
        warnings=[
            *_doubled_keys(view),
            *_unreadable_triggers(view),
            *(warning for each in view.notebooks.values() for warning in each.secrets_on_disk()),
        ],
        stale=[*map(located, stale)],
        broken=links.all_broken(view),
        conflicts=pairs[CONFLICT],
        duplicates=pairs[REWORDING],
        possible=pairs[POSSIBLE],
        change=change,
    )


def _doubled_keys(view: View) -> list[str]:
    notes = view.served("name IN (SELECT name FROM notes GROUP BY name HAVING count(*) > 1)")
    counts = Counter((note.name, note.kind == "correction") for note in notes)
    keys = [name[1] for (name, _), count in counts.items() if count > 1]
    return [Message(f"Several notes have the key {key}.", remedy("Rename one with {}.", "edit")) for key in keys]


def _unreadable_triggers(view: View) -> list[str]:
    notes = (note for note in view.served("instr(lower(text), '[when:')") if note.scope not in LINKED)
    return [
        Message(
            f"The `when` of {note.key} cannot be read.",
            remedy('End the note like [when: run "a"]: {}', f"edit {note.key}"),
        )
        for note in notes
        if triggers_in(note.when) is None and re.search(r'(?i)(?<!`)\[when:[^]]*"', note.text)
    ]


def _fix(transaction: Transaction, note: Note) -> str | None:
    project, text = transaction.project, with_new_names(note.text, transaction.view.losses(note))
    if text == note.text:
        raise NotewellError(
            "Git shows no new path or name for that note. Correct it, forget it or keep it.", "not_found"
        )
    text = save.admit(project, text, note.key)[0]
    if note.scope == "project" and project.branch not in (None, *TRUNKS):
        project.warnings.append("Other branches get the new name too, and call it stale until they have the change.")
    return transaction.commit("fix", [Edit(note, project.new_note(note.key, text, note.kind, note.scope, note))]).id


def _keep(transaction: Transaction, note: Note, only: str | None) -> str | None:
    view = transaction.view
    partners = [other for other in _partners(view, note) if only in (None, other.id)]
    losses = view.losses(note) if only in (None, "stale") else []
    missing = [loss.name.text for loss in losses if loss.name.kind == CITE]
    marks = [pair_hash(note, other) for other in partners]
    marks += [loss.mark(note) for loss in losses if loss.name.kind != CITE]
    if not (marks or missing):
        raise NotewellError("That note is neither stale nor in conflict.", "not_found", remedy("See {}.", "check"))
    still_right = replace(note, cites=tuple(cite for cite in note.cites if cite not in missing))
    change = None if note.scope in LINKED and not missing else transaction.commit("keep", [Edit(note, still_right)]).id
    if marks:
        kept.add(transaction, marks, change)
    return change


def _merge(transaction: Transaction, note: Note) -> str | None:
    view = transaction.view
    duplicates = [other for other, relation in _partners(view, note).items() if relation == REWORDING]
    gone = [each for other in duplicates if other.scope == note.scope for each in forget.with_retired(view, other)]
    if not gone:
        raise NotewellError("No other note in its scope rewords that one.", "not_found", remedy("See {}.", "check"))
    return transaction.commit("merge", [Edit(each, None) for each in gone]).id


def _partners(view: View, note: Note) -> dict[Note, int]:
    """The notes that it has an open relation to."""
    pairs = [pair for pair in detection.open_pairs(view) if note in (pair.note, pair.other)]
    return {pair.other if pair.note == note else pair.note: pair.relation for pair in pairs}
