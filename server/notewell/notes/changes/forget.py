"""Forgetting: one certain match goes to the trash, and several are only listed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from notewell.errors import Message, NotewellError, remedy
from notewell.notes.format.keys import is_derived, normal_key
from notewell.notes.format.model import LINKED, Change, Digest, Edit, Note
from notewell.notes.format.text import one_line, same_statement
from notewell.notes.format.words import terms
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View
from notewell.results import Forgotten
from notewell.telling.recall import lookup


def forget(view: View, query: str | None, every: bool, scope: str | None, id: str | None) -> Forgotten:
    if not lookup.is_by_id(query, id) and not _matches(view, query or "", scope):
        return _forget_digest(view, (query or "").strip(), scope)
    with writing(view, need_on=False) as transaction:
        if id is None:
            groups = _matches(view, query or "", scope)
        else:
            groups = [with_retired(view, lookup.identified(view, id, scope))]
        if not groups:
            raise nothing_matches(view, query or "")
        notes = [view.present(note) for group in groups for note in group]
        if len(groups) > 1 and not every:
            return Forgotten(status="ambiguous", matches=notes)
        change = to_trash(transaction, [note for group in groups for note in group], [])
    return Forgotten(status="forgotten", removed=notes, change=change.id)


def to_trash(transaction: Transaction, notes: Iterable[Note], digests: Sequence[Digest]) -> Change:
    sessions = [*dict.fromkeys(digest.session for digest in digests)]
    change = transaction.commit("forget", [Edit(note, None) for note in notes], digests=sessions)
    transaction.discard_digests(digests)
    if not transaction.project.enabled:
        transaction.project.warnings.append(Message("Memory is off here.", remedy("An undo needs {} first.", "on")))
    return change


def with_retired(view: View, note: Note) -> list[Note]:
    """A correction takes along the note that it retired, or that one would be served again."""
    return grouped(view, [note])[0] if note.kind == "correction" and not note.pending else [note]


def nothing_matches(view: View, query: str) -> NotewellError:
    return NotewellError("No note matches, so nothing was forgotten.", "not_found", lookup.did_you_mean(view, query))


def select(notes: list[Note], query: str) -> list[Note]:
    """The notes that have the query as their key; else as their whole text; else that hold all its words."""
    query = query.strip()
    if not query:
        raise NotewellError("Say what to forget: a key, a note's text, or some of its words.", "invalid")
    words = query.casefold().split()
    key = normal_key(query)
    keyed = [note for note in notes if note.name[1] == key]
    if keyed and len(words) == 1:
        return keyed
    wanted = set(terms(query, query=True))
    stated = [note for note in notes if note.text == query]
    if stated := stated or [n for n in notes if any(same_statement(each, query) for each in {n.text, n.statement})]:
        return stated
    # Words can spell a key that the user chose, but a sentence must not hit the key made from another one.
    if re.fullmatch(r"[\w. -]{1,80}", query) and (named := [n for n in keyed if not is_derived(n.key, n.text)]):
        return named
    symbols = [word for word in words if not re.search(r"\w", word) or word.startswith("-")]
    holding = (note for note in notes if wanted and wanted <= set(terms(note.text)))
    return [note for note in holding if all(symbol in one_line(note.text).casefold() for symbol in symbols)]


def grouped(view: View, notes: list[Note]) -> list[list[Note]]:
    """Each note, with the correction or the retired note that counts as one with it."""
    groups: dict[object, list[Note]] = {}
    for note in notes:
        family = [each for each in view.notebooks[note.scope].under(note.key) if not each.pending]
        if is_corrected_pair(family) and view.notebooks[note.scope].is_corrected(note.key):
            groups[note.name] = family
        else:
            groups[note] = [note]
    return list(groups.values())


def is_corrected_pair(notes: Sequence[Note]) -> bool:
    """Whether the notes under a key are one correction and the one note that it retired."""
    return len(notes) == 2 and sum(note.kind == "correction" for note in notes) == 1


def _forget_digest(view: View, session: str, scope: str | None) -> Forgotten:
    view.digests.refresh()
    if scope not in (None, view.project.scope) or not view.digests.of(session):
        raise nothing_matches(view, session)
    with writing(view, need_on=False) as transaction:
        own = [*filter(view.digests.is_own, view.digests.all_of(session))]
        if not own:
            raise NotewellError("That digest is Kilo's, so it is left alone. Delete it in Kilo's folder.", "invalid")
        return Forgotten(status="forgotten", digests=own, change=to_trash(transaction, [], own).id)


def _matches(view: View, query: str, scope: str | None) -> list[list[Note]]:
    notebooks = view.notebooks_in(scope)

    def among(condition: str, *values: object) -> list[Note]:
        notes = [note for each in notebooks for note in each.select(f"NOT pending AND {condition}", *values)]
        return select(notes, query)

    by_key = among("name = ?", normal_key(query.strip())) if len(query.split()) == 1 else []
    by_key = by_key or [note for each in notebooks for note in each.under_shortened(query.strip())]
    found = by_key or among("true")
    # A linked note cannot be forgotten, so it makes no match ambiguous.
    groups = grouped(view, [note for note in found if note.scope not in LINKED] or found)
    # A promoted note and memory's copy of it are one.
    is_one = len({note.text for note in found}) == 1 and any(note.id in view.project.promoted for note in found)
    return [[note for group in groups for note in group]] if is_one else groups
