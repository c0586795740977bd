"""What the journal makes possible: the log, undo, the trash and restoring from it."""

from __future__ import annotations

from dataclasses import replace

from notewell.changes import retention
from notewell.errors import NotewellError
from notewell.notes.keys import normal_key, numbered
from notewell.notes.model import BY_HAND, Change, Edit, Note
from notewell.privacy.secrets import REDACTED
from notewell.project.opening import Project
from notewell.results import Changed, Log, Recalled

# One of these can change the user's notes and a project's at once.
_SPANNING = ("import", "seed", "pull", "promote")


def log(project: Project, key: str | None, limit: int, offset: int) -> Log:
    if limit < 1 or offset < 0:
        raise NotewellError("The limit must be 1 or more, and the offset 0 or more.", "invalid")
    found = changes(project)[::-1]
    if key:
        narrowed = (
            replace(each, edits=tuple(e for e in each.edits if e.note.name[1] == normal_key(key))) for each in found
        )
        found = [change for change in narrowed if change.edits]
    return Log(changes=found[offset : offset + limit], omitted=max(len(found) - offset - limit, 0))


def undo(project: Project, change_id: str | None) -> Changed:
    with project.writing():
        history = changes(project)
        undone: set[str] = set()
        for change in reversed(history):
            if change.undoes and change.id not in undone:
                undone.add(change.undoes)
        standing = [change for change in history if change.id not in undone]
        target = _target(project, standing, undone, change_id)
        later = [change for change in standing[standing.index(target) + 1 :] if not change.undoes]
        touched = {edit.note.name: change.id for change in later for edit in change.edits}
        edits = []
        for edit in reversed(target.edits):
            notebook = project.notebook(edit.note.scope)
            current = _current(project, edit.after) if edit.after else None
            is_back = not edit.after and any(each.text == edit.note.text for each in notebook.under(edit.note.key))
            if edit.note.name in touched or (edit.after and not current) or is_back:
                raise NotewellError(
                    f"{edit.note.key} has changed since, so nothing was undone. See `notewell log {edit.note.key}`.",
                    "changed",
                )
            edits.append(Edit(current, edit.before and retention.renewed(project, edit.before)))
        present = [digest for session in target.digests if (digest := project.folder.digests.of(session))]
        if present and target.action == "forget":
            raise NotewellError(
                "That session has a digest again, so nothing was undone. See `notewell show`.", "changed"
            )
        change = project.commit("undo", edits, undoes=target.id, digests=target.digests)
        project.folder.digests.discard(present)
        for session in () if present else target.digests:
            retention.restore_digest(project, session)
        if target.action == "promote" and not any(edit.after for edit in target.edits):
            project.warnings.append("AGENTS.md still has the note. Take it out there, or with git.")
        return _brought_back(project, change)


def trash(project: Project) -> Recalled:
    """Newest first. A note's `updated` is when it went."""
    notes = [replace(note, updated=change.time) for note, change in trashed(project)]
    return Recalled(notes=notes, digests=project.folder.digests.discarded())


def restore(project: Project, key: str) -> Changed:
    with project.writing():
        wanted = normal_key(key)
        # Failing the trash, it is the text that the key held before it was last overwritten.
        found = [pair for pair in trashed(project) if normal_key(pair[0].key) == wanted] or [
            pair for pair in trashed(project, overwritten=True) if normal_key(pair[0].key) == wanted
        ]
        if not found and retention.restore_digest(project, key):
            project.warnings.append("The digest is back. If capture.max_digests took it, raise that.")
            return Changed()
        if not found:
            raise NotewellError("Nothing in the trash has that key. `notewell trash` lists what is there.", "not_found")
        notes = [retention.renewed(project, note) for note, change in found if change is found[0][1]]
        free = {note.scope: numbered(wanted, project.notebook(note.scope)) for note in notes}
        edits = [
            Edit(None, note if free[note.scope] == wanted else replace(note, key=free[note.scope])) for note in notes
        ]
        if renamed := [name for name in free.values() if name != wanted]:
            project.warnings.append(f"Another note has that key now, so this one is back as {renamed[0]}, beside it.")
        return _brought_back(project, project.commit("restore", edits))


def changes(project: Project) -> list[Change]:
    """Oldest first. A change that touched two journals is one again."""
    merged: dict[str, Change] = {}
    for change in (change for folder in project.folders.values() for change in folder.journal.changes()):
        part = merged.get(change.id)
        merged[change.id] = replace(change, edits=part.edits + change.edits) if part else change
    found = list(merged.values())
    return found if len(project.folders) == 1 else sorted(found, key=lambda change: change.time)


def changed(change: Change) -> Changed:
    added = [edit.after for edit in change.edits if edit.after]
    return Changed(change=change.id, added=added, removed=[edit.before for edit in change.edits if edit.before])


def trashed(project: Project, *, overwritten: bool = False) -> list[tuple[Note, Change]]:
    """The notes that went and have not come back, each with the change that took it. Newest first."""
    gone: dict[str, list[tuple[Note, Change]]] = {}
    for change in changes(project):
        # Kilo overwrites notes that merely look alike, so its edits count as losses.
        is_loss = overwritten or (change.source == BY_HAND and project.folder.kilo is not None)
        for edit in change.edits:
            if edit.before and (is_loss or not edit.after):
                others = [pair for pair in gone.get(edit.before.text, []) if pair[0].name != edit.before.name]
                gone[edit.before.text] = [*others, (edit.before, change)]
        for edit in change.edits:
            # Git can take a team note away, so one that was promoted counts as back only where it is.
            if edit.after and (edit.after.scope != "team" or _is_in_team(project, edit.after)):
                gone.pop(edit.after.text, None)
    return sorted((pair for pairs in gone.values() for pair in pairs), key=lambda pair: pair[1].time, reverse=True)


def _is_in_team(project: Project, note: Note) -> bool:
    return "team" in project.notebooks and bool(project.notebooks["team"].under(note.key))


def _brought_back(project: Project, change: Change) -> Changed:
    reply = changed(change)
    if any(REDACTED in note.text for note in reply.added):
        project.warnings.append(f"History holds no secret, so {REDACTED} stands where one was.")
    return reply


def _target(project: Project, standing: list[Change], undone: set[str], change_id: str | None) -> Change:
    if change_id in undone:
        raise NotewellError("That change is undone already. `notewell log` shows the history.", "changed")
    for change in reversed(standing):
        is_explicit = not change.source.startswith(("auto", BY_HAND)) and change.action not in ("undo", "expire")
        is_foreign = change.origin not in (None, project.folder.path.name)
        if change.id == change_id and is_foreign and change.action in _SPANNING:
            raise NotewellError("That change touched another project too. Undo it there.", "changed")
        if change.id == change_id or (change_id is None and is_explicit and not is_foreign):
            return change
    problem = "No change has that id" if change_id else "There is nothing to undo"
    raise NotewellError(f"{problem}. `notewell log` lists every change with its id.", "not_found")


def _current(project: Project, note: Note) -> Note | None:
    # An undone removal may have put the note into another file than it first had.
    notes = project.notebook(note.scope).under(note.key)
    same = [each for each in notes if (each.text, each.pending) == (note.text, note.pending)]
    return next((each for each in same if each.file == note.file), same[0] if same else None)
