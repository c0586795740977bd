"""The trash: the notes that went and have not come back. It is a view of the journal."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from notewell.errors import NotewellError, remedy
from notewell.notes.changes import forget, retention
from notewell.notes.changes.history import brought_back, histories, is_import
from notewell.notes.format.keys import normal_key, numbered, short_key
from notewell.notes.format.model import Change, Edit, Note
from notewell.notes.index.database import LISTED
from notewell.notes.index.history import Gone, History, text_hash
from notewell.notes.index.keywords import FOR_NOTE
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.results import Changed, Page, Recalled, Row
from notewell.telling.recall import lookup
from notewell.telling.recall.search import check_page


def trash(view: View, limit: int | None, offset: int) -> Recalled:
    check_page(limit, offset)
    found = page(view, slice(offset, offset + limit if limit else None))
    return Recalled(
        notes=[row.note for row in found.rows if row.note],
        digests=[row.digest for row in found.rows if row.digest],
        omitted=max(found.total - offset - len(found.rows), 0),
    )


def page(view: View, part: slice) -> Page:
    """Notes and then digests, newest first. A note's `updated` is when it went."""
    if view.project.enabled and any(each.outside_edits(even_emptied=True) for each in view.notebooks.values()):
        # Whoever looks here after emptying a file wants its notes now.
        with suppress(NotewellError, OSError), writing(view, timeout=1) as transaction:
            transaction.record_outside_edits(even_emptied=True)
    digests = view.digests.discarded()
    notes = sum(each.database.value(f"SELECT count(*) FROM trash WHERE {_losses(view)}") for each in histories(view))
    start, end, _ = part.indices(notes + len(digests))
    gone = _gone(view, "true ORDER BY rank DESC, number LIMIT ?", end)
    rows = [Row(note=replace(note, updated=change.time)) for note, change in _read(gone[start:end])]
    rows += [Row(digest=digest) for digest in digests[max(start - notes, 0) : max(end - notes, 0)]]
    return Page(rows=rows, total=notes + len(digests))


def restore(view: View, key: str | None, id: str | None) -> Changed:
    is_by_id = lookup.is_by_id(key, id)
    with writing(view) as transaction:
        transaction.record_outside_edits(even_emptied=True)
        found = identified(view, id or "") if is_by_id else _last_under(view, key or "")
        if not found and retention.restore_digest(transaction, key or ""):
            view.project.warnings.append("The digest is back. If capture.max_digests took it, raise that.")
            return Changed(change=transaction.commit("restore", [], digests=[key or ""]).id)
        if not found:
            raise NotewellError(
                "Nothing in the trash has that key.", "not_found", remedy("{} lists what is there.", "trash")
            )
        return brought_back(view, transaction.commit("restore", returning(view, found)))


def returning(view: View, notes: list[Note]) -> list[Edit]:
    """A note whose key is taken comes back under a new one. A correction and the note that it retired share theirs."""
    edits: list[Edit] = []
    for note in (retention.renewed(view.project, note) for note in notes):
        rivals = [each.note.key for each in edits if (each.note.kind == "correction") == (note.kind == "correction")]
        if (free := numbered(note.name[1], view.notebook(note.scope), rivals)) != note.name[1]:
            view.project.warnings.append(f"Another note has that key now, so this one is back as {free}, beside it.")
            note = replace(note, key=free)
        edits.append(Edit(None, note))
    return edits


def trashed(view: View, condition: str = "true", *values: object) -> list[tuple[Note, Change]]:
    """Each note with the change that took it, newest first."""
    return [*_read(_gone(view, condition, *values))]


def overwritten(view: View, condition: str, *values: object) -> Iterator[Note]:
    """The earlier texts that some `edits` replaced, newest first, unless they are back."""
    query = f"SELECT rank, id_before FROM edits WHERE {condition}"
    edits = [(rank, id, history) for history in histories(view) for rank, id in history.database.rows(query, *values)]
    for rank, id, history in sorted(edits, key=lambda edit: edit[0], reverse=True):
        if id and not view.by_id(id) and (change := history.change_at(rank)):
            yield from (edit.before for edit in change.edits if edit.after and edit.before and edit.before.id == id)


def resembling(view: View, text: str) -> list[tuple[Note, str]]:
    """Of the notes that a person threw away, those that share the most words with a text, and when each went."""
    condition = f"{_losses(view)} AND how != 'lapsed'"
    found = _gone(view, f"{condition} AND text_hash = ?", text_hash(text))[:1]
    for history in histories(view):
        hits = history.trash.search(text, None, partial(history.rows_in, condition), 5, FOR_NOTE)
        found += [(gone, history) for gone in history.gone(f"row {LISTED}", [hit.item for hit in hits])]
    return [(note, by.time) for note, by in _read(found) if not (by.undoes and is_import(view, by.undoes))]


def _last_under(view: View, key: str) -> list[Note]:
    """Failing the trash, it is the text that the key held before it was last overwritten."""
    for name in (normal_key(key), short_key(key)):
        if gone := _gone(view, "name = ?", name):
            return [note for note, _ in _read(each for each in gone if each[0].rank == gone[0][0].rank)]
        for note in overwritten(view, "name = ?", name):
            return [note]
    return []


def identified(view: View, id: str) -> list[Note]:
    """The note, and the correction or the retired note that went with it."""
    if found := _gone(view, "id = ?", id):
        gone, _ = found[0]
        together = [note for note, _ in trashed(view, "name = ? AND rank = ?", gone.name, gone.rank)]
        return together if forget.is_corrected_pair(together) else [note for note in together if note.id == id]
    if view.by_id(id):
        raise NotewellError("That note is back already.", "changed")
    for note in overwritten(view, "id_before = ?", id):
        return [note]
    raise NotewellError("Nothing in the trash has that id.", "not_found", remedy("{} lists the ids.", "trash --json"))


def _losses(view: View) -> str:
    """The condition for what counts as being in the trash here."""
    # Git can take a team note away, so one that was promoted is out of the trash only where it is.
    team = view.notebooks["team"].keys() if "team" in view.notebooks else []
    # Keys in their normal form hold no quotes.
    condition = "NOT (how = 'promoted' AND name IN ('{}'))".format("', '".join(team))
    # Kilo overwrites notes that merely look alike, so its edits count as losses.
    return condition if view.project.kilo else f"{condition} AND how != 'overwritten by hand'"


def _gone(view: View, condition: str, *values: object) -> list[tuple[Gone, History]]:
    condition = f"{_losses(view)} AND {condition}"
    found = [(gone, history) for history in histories(view) for gone in history.gone(condition, *values)]
    return sorted(found, key=lambda pair: (-pair[0].rank, pair[0].number))


def _read(gone: Iterable[tuple[Gone, History]]) -> Iterator[tuple[Note, Change]]:
    change_at = lru_cache(1)(History.change_at)
    for each, history in gone:
        if (change := change_at(history, each.rank)) and (note := change.edits[each.number].before):
            yield note, change
