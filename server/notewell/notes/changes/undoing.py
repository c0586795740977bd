"""Undo: taking back the change that the user was last told of, or the one that they name."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from notewell.errors import Message, NotewellError, remedy
from notewell.notes.changes import history, kept, retention
from notewell.notes.changes.history import change_with, ranked
from notewell.notes.format.model import Change, Edit, Note
from notewell.notes.format.text import outline
from notewell.notes.index.database import LISTED
from notewell.notes.project.transaction import Transaction, new_id, writing
from notewell.notes.project.view import View
from notewell.notes.store import last_undo, notices, tidy_step
from notewell.results import Undone

# Takes what an import keeps outside the journal back with it.
TakeBack = Callable[[Transaction, Change], None]

# One of these can change the user's notes and a project's at once.
_SPANNING = ("import", "seed", "pull", "promote")
_MOST_WEIGHED = 50


def undo(view: View, change_id: str | None, take_back: TakeBack) -> Undone:
    """Call `last_undo.clear` once the reply is on its way. Until then, a bare undo counts as this one again."""
    project = view.project
    with writing(view) as transaction:
        finish(transaction, take_back)
        undone = _undone(view)
        if change_id is None and (reply := _instead_of_another(view)):
            return reply
        target, edits = _named(view, change_id, undone) if change_id is not None else _last_told(view, undone)
        if _took_digests(view, target) and any(map(view.digests.of, target.digests)):
            raise NotewellError(
                "That session has a digest again, so nothing was undone.", "changed", remedy("See {}.", "show")
            )
        fields = {name: old for name, (old, new) in target.fields.items() if project.own.get(name) == new}
        tidy_step.end(project.internal)
        last_undo.write(project.internal, last_undo.Mark(id := new_id()))
        change = transaction.commit("undo", edits, undoes=target.id, digests=target.digests, fields=fields, id=id)
        finish(transaction, take_back)
    if target.action == "promote" and not any(edit.after for edit in target.edits):
        project.warnings.append("AGENTS.md still has the note. Take it out there, or with git.")
    if target.action == "sync":
        project.warnings.append(
            Message("Your other machines will follow.", remedy("{} takes this back.", f"undo {change.id}"))
        )
    return _reply(view, change, target)


def finish(transaction: Transaction, take_back: TakeBack) -> None:
    """Does what follows from the latest undo outside the note files, unless that is done."""
    view, internal = transaction.view, transaction.project.internal
    if not (mark := last_undo.read(internal)) or mark.is_finished:
        return None
    if not ranked(view, "id = ?", mark.change):
        return last_undo.clear(internal)
    change = change_with(view, mark.change)
    target = change_with(view, change.undoes or "")
    kept.undo(transaction, target.id, change.id)
    if _took_digests(view, target):
        for session in target.digests:
            retention.restore_digest(transaction, session)
    else:
        transaction.discard_digests([digest for session in target.digests if (digest := view.digests.of(session))])
    if target.action == "import":
        take_back(transaction, target)
    view.drop_unused_links()
    return last_undo.write(internal, last_undo.Mark(change.id, view.last_rank(), is_finished=True))


def _instead_of_another(view: View) -> Undone | None:
    """After an erase, or an undo that never replied, an older change is not what the user means."""
    internal = view.project.internal
    if not (mark := last_undo.read(internal)):
        return None
    last_undo.clear(internal)
    is_superseded = notices.Told(internal).last_rank() > mark.rank
    if is_superseded or ranked(view, "rank > ? AND (is_explicit OR undoes NOT NULL) LIMIT 1", mark.rank):
        return None
    again = remedy("To take back the change before it, run {} again.", "undo")
    if not mark.change:
        raise NotewellError("The last change was an erase, which cannot be undone.", "not_found", again)
    view.project.warnings.append(Message("That undo had been cut short, and is now finished.", again))
    change = change_with(view, mark.change)
    return _reply(view, change, change_with(view, change.undoes or ""))


def _reply(view: View, change: Change, target: Change) -> Undone:
    notes = history.brought_back(view, change)
    return Undone(change=change.id, added=notes.added, removed=notes.removed, undone=replace(target, edits=()))


def _undone(view: View) -> set[str]:
    """An undo that was itself undone counts for nothing."""
    query = "SELECT rank, id, undoes FROM changes WHERE undoes NOT NULL"
    undos = [row for each in history.histories(view) for row in each.database.rows(query)]
    undone: set[str] = set()
    for _, id, undoes in sorted(undos, reverse=True):
        if id not in undone:
            undone.add(undoes)
    return undone


def _named(view: View, id: str, undone: set[str]) -> tuple[Change, list[Edit]]:
    rank, change = history.rank_of(view, id), change_with(view, id)
    if change.origin not in (None, view.project.folder.name) and change.action in _SPANNING:
        raise NotewellError("That change touched another project too. Undo it there.", "changed")
    edits = [] if id in undone else _reversal(view, change, rank, undone)
    if id in undone or not (edits or change.digests or change.fields):
        raise NotewellError("That change is undone already.", "changed", remedy("{} shows the history.", "log"))
    return change, edits


def _last_told(view: View, undone: set[str]) -> tuple[Change, list[Edit]]:
    for rank, change in _told_of(view, undone):
        if (edits := _reversal(view, change, rank, undone)) or change.digests or change.fields:
            return change, edits
    raise NotewellError("There is nothing to undo.", "not_found", remedy("{} lists every change with its id.", "log"))


def _told_of(view: View, undone: set[str]) -> Iterator[tuple[int, Change]]:
    """The changes that stand, the last that was told first. In a chat, what other chats were told comes last."""
    project = view.project
    told, session = notices.Told(project.internal).places, project.caller.session
    standing = f"id NOT {LISTED} AND is_explicit AND coalesce(origin, ?2) = ?2 ORDER BY rank DESC LIMIT {_MOST_WEIGHED}"
    ranks = {id: rank for rank, id in ranked(view, standing, [*undone], project.folder.name)}
    ranks |= {id: rank for rank, id in ranked(view, f"id {LISTED}", [*(told.keys() - undone)])}
    # A notice comes after the change that was the latest at the time.
    order = sorted(ranks, key=lambda id: (told[id][0] if id in told else ranks[id], id in told, ranks[id]))
    changes = ((ranks[id], change_with(view, id)) for id in reversed(order))
    if not session:
        return changes
    some = [*islice(changes, _MOST_WEIGHED)]
    told_in = {change.id: told[change.id][1] if change.id in told else change.session for _, change in some}
    if session in told_in.values():
        some.sort(key=lambda pair: told_in[pair[1].id] not in (None, session))
    return iter(some)


def _took_digests(view: View, change: Change) -> bool:
    """Whether the digests that it names went to the trash, rather than came."""
    if change.digests and change.undoes:
        return not _took_digests(view, change_with(view, change.undoes))
    return change.action == "forget"


def _reversal(view: View, change: Change, rank: int, undone: set[str]) -> list[Edit]:
    """Empty for an automatic change that later steps have taken back."""
    found = []
    for edit in reversed(change.edits):
        due = _as_it_stands(view, edit, rank) if change.action == "auto-save" else (edit, rank)
        found += [_reversed(view, *due, undone)] if due else []
    return found


def _as_it_stands(view: View, edit: Edit, rank: int) -> tuple[Edit, int] | None:
    """A rule and its rewording are one step, whichever of the two is undone."""
    if _is_rewording(edit):
        edit = Edit(None, edit.after)
    if not edit.after or view.by_id(edit.after.id):
        return edit, rank
    id = edit.after.id
    for later_rank, later_id in ranked(view, "rank IN (SELECT rank FROM edits WHERE id_before = ?)", id)[:1]:
        later = change_with(view, later_id)
        for taking in (each for each in later.edits if each.before and each.before.id == id and later_rank > rank):
            if later.action in ("auto-save", "undo") and not taking.after:
                return None
            if later.action == "auto-save" and _is_rewording(taking):
                return _as_it_stands(view, taking, later_rank)
    return edit, rank


def _is_rewording(edit: Edit) -> bool:
    """Whether an agent or a model has put the user's own sentence into its words, in the same session."""
    old, new = edit.before, edit.after
    if not (old and new and old.source.startswith("auto:words") and old.session == new.session):
        return False
    shorter, longer = sorted((outline(note.quote or "") for note in (old, new)), key=len)
    return new.source.startswith(("auto:marker", "auto:model")) and bool(shorter) and shorter in longer


def _reversed(view: View, edit: Edit, rank: int, undone: set[str]) -> Edit:
    scope, name = edit.note.name
    is_later = "undoes IS NULL AND rank IN (SELECT rank FROM edits WHERE (name, scope) = (?, ?) AND rank > ?)"
    later = (id for _, id in ranked(view, is_later, name, scope, rank) if id not in undone)
    # A correction stands beside the note that it retires, even where both say the same.
    same = [
        note
        for note in view.notebook(scope).under(name)
        if note.text == edit.note.text and (note.kind == "correction") == (edit.note.kind == "correction")
    ]
    # An undone removal may have put the note into another file than it first had.
    candidates = sorted(
        (note for note in same if note.pending == edit.note.pending), key=lambda note: note.file != edit.note.file
    )
    is_as_it_was_left = bool(candidates) if edit.after else not same
    if not is_as_it_was_left or any(_touches(change_with(view, id), edit.note) for id in later):
        key = edit.note.key
        raise NotewellError(
            f"{key} has changed since, so nothing was undone.", "changed", remedy("See {}.", f"log {key}")
        )
    return Edit(candidates[0] if edit.after else None, edit.before and retention.renewed(view.project, edit.before))


def _touches(change: Change, note: Note) -> bool:
    """What only waited in the inbox under a note's key has not changed that note."""
    sides = (side for edit in change.edits for side in (edit.before, edit.after) if side and side.name == note.name)
    return any(note.pending or not side.pending for side in sides)
