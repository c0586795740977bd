"""Forgetting: one certain match goes to the trash, and several are only listed."""

from __future__ import annotations

import re

from notewell.errors import NotewellError
from notewell.notes.keys import is_derived, normal_key
from notewell.notes.model import Edit, Note
from notewell.notes.text import one_line, same_statement
from notewell.notes.words import terms
from notewell.project.opening import Project
from notewell.recall import search
from notewell.results import Forgotten


def forget(project: Project, query: str, every: bool, scope: str | None) -> Forgotten:
    if not _matches(project, query, scope):
        return _forget_digest(project, query.strip(), scope)
    with project.writing(need_on=False):
        groups = _matches(project, query, scope)
        if not groups:
            raise nothing_matches(project, query)
        notes = [project.present(note) for group in groups for note in group]
        if len(groups) > 1 and not every:
            return Forgotten(status="ambiguous", matches=notes)
        change = project.commit("forget", [Edit(note, None) for group in groups for note in group])
    if not project.enabled:
        project.warnings.append("Memory is off here, so undo needs `notewell on` first.")
    return Forgotten(status="forgotten", removed=notes, change=change.id)


def nothing_matches(project: Project, query: str) -> NotewellError:
    return NotewellError(
        f"No note matches, so nothing was forgotten. {search.did_you_mean(project, query)}", "not_found"
    )


def select(notes: list[Note], query: str) -> list[Note]:
    """The notes that have the query as their key; else as their whole text; else that hold all its words."""
    query = query.strip()
    if not query:
        raise NotewellError("Say what to forget: a key, a note's text, or some of its words.", "invalid")
    key, start = normal_key(query), query.casefold().split()
    keyed = [note for note in notes if normal_key(note.key) == key]
    if keyed and len(start) == 1:
        return keyed
    if stated := [note for note in notes if note.text == query] or [n for n in notes if same_statement(n.text, query)]:
        return stated
    # Words can spell a key that the user chose, but a sentence must not hit the key made from another one.
    if re.fullmatch(r"[\w. -]{1,80}", query) and (named := [n for n in keyed if not is_derived(n.key, n.text)]):
        return named
    words = set(terms(query, query=True))
    symbols = [word for word in start if not re.search(r"\w", word) or word.startswith("-")]
    return [
        note
        for note in notes
        if words and words <= set(terms(note.text)) and all(word in one_line(note.text).casefold() for word in symbols)
    ]


def grouped(project: Project, notes: list[Note]) -> list[list[Note]]:
    """Each note, with the correction or the retired note that counts as one with it."""
    groups: dict[object, list[Note]] = {}
    for note in notes:
        family = [each for each in project.notebooks[note.scope].under(note.key) if not each.pending]
        if sorted(each.kind == "correction" for each in family) == [False, True]:
            groups[note.name] = family
        else:
            groups[note] = [note]
    return list(groups.values())


def _forget_digest(project: Project, session: str, scope: str | None) -> Forgotten:
    digests = project.folder.digests
    if scope not in (None, project.folder.scope) or not digests.of(session):
        raise nothing_matches(project, session)
    with project.writing(need_on=False):
        own = [digests.by_path[path] for path in digests.own() if digests.by_path[path].session == session]
        if not own:
            raise NotewellError("That digest is Kilo's, so it is left alone. Delete it in Kilo's folder.", "invalid")
        digests.discard(own)
        return Forgotten(status="forgotten", digests=own, change=project.commit("forget", [], digests=[session]).id)


def _matches(project: Project, query: str, scope: str | None) -> list[list[Note]]:
    pool = project.notebook(scope).notes.values() if scope else project.notes()
    return grouped(project, select([note for note in pool if not note.pending], query))
