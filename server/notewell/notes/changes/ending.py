"""Giving a note its folder and its triggers."""

import os
from dataclasses import replace

from notewell.errors import NotewellError
from notewell.notes.changes import save
from notewell.notes.format.ending import NONE, checked_when, parts_of, with_when
from notewell.notes.format.model import LINKED, Edit, Note
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.results import Saved
from notewell.sessions.language import dictation
from notewell.telling.recall import lookup


def remember(
    view: View, text: str, key: str | None, kind: str | None, scope: str | None, when: str | None, folder: str | None
) -> Saved:
    """A note that is there already only gets the triggers. A new one that forbids something is a constraint."""
    view.project.require_on()
    parts = parts_of(text.rstrip())
    if when is not None or parts.when:
        parts = parts._replace(when=checked_when(parts.when if when is None else when))
    if folder is not None:
        parts = parts._replace(folder=_folder(view.project, folder))
    if parts.when and not parts.statement and key:
        return _set_when(view, lookup.resolve(view, key, scope), parts.when)
    text = parts.text if parts.statement and (when or folder) else text
    same = save.known(view, text, scope) if parts.when else None
    if same and key in (None, same.key) and kind in (None, same.kind):
        return _set_when(view, same, parts.when)
    is_rule = parts.when.casefold() not in ("", NONE) or dictation.forbids(parts.statement)
    return save.remember(view, text, key, kind, scope, "constraint" if is_rule else "fact")


def check(text: str) -> None:
    parts = parts_of(f"_ {text.strip()}")
    if parts.when:
        checked_when(parts.when)
    if parts.statement == "_" and text.strip():
        raise NotewellError("The note has triggers or a folder, but no text. Say what the rule is.", "invalid")


def reworded(project: Project, old: Note, text: str, kind: str) -> Note:
    """A note that keeps its quote also keeps the session in which that was said."""
    new = project.new_note(old.key, text, kind, old.scope, old)
    return replace(new, quote=old.quote, session=old.session if old.quote else new.session)


def kind_with(note: Note, when: str) -> str:
    """A note is a fact if no kind was chosen for it. Once it is given triggers, it is a constraint."""
    return "constraint" if note.kind == "fact" and when.casefold() not in ("", NONE) else note.kind


def _set_when(view: View, old: Note, when: str) -> Saved:
    """It stays whose word it was, unless a person takes it up. A linked note is only read, so it gets a copy."""
    project, text = view.project, save.admit(view.project, with_when(old.text, when), old.key)[0]
    if old.scope in LINKED:
        return save.remember(view, text, None, "constraint", None)
    is_by_tool = project.caller.source.startswith("tool")
    if text == old.text and (is_by_tool or (old.kind == kind_with(old, when) and not old.source.startswith("import"))):
        return Saved(status="known", note=view.present(old))
    with writing(view) as transaction:
        old = lookup.in_service(view, lookup.identified(view, old.id))
        kind = kind_with(old, when)
        new = replace(reworded(project, old, text, kind), branch=old.branch)
        if is_by_tool:
            new = replace(new, source=old.source, session=old.session)
        change = transaction.commit("remember", [Edit(old, new)])
    note = view.by_id(change.edits[0].note.id) or change.edits[0].note
    return Saved(status="updated", note=view.present(note), change=change.id)


def _folder(project: Project, path: str) -> str:
    """It is looked for from the caller's folder, and then from the top."""
    top = project.place.worktree if project.place else ""
    for start in (project.caller.cwd, top) if top and "\0" not in path else ():
        if os.path.isdir(whole := os.path.join(start, path)) and not os.path.isabs(found := project.relative(whole)):
            return found
    raise NotewellError(f"{path[:200]!r} is no folder of this project. Name one, such as packages/web.", "invalid")
