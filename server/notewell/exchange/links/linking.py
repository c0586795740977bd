"""Serving what others keep, where it is: the repository's rules files, and two agents' memories. They are only read."""

from pathlib import Path

from notewell.agents.loading import load
from notewell.errors import NotewellError
from notewell.notes.format.model import LINK_FIELDS, LINK_TITLES, RULES
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.results import Linked


def folder_of(project: Project, scope: str) -> Path:
    """An agent's is there only once it has saved something."""
    assert project.place
    if scope == RULES:
        return Path(project.place.worktree)
    return Path(load(scope, project.runtime.variable).own_memory(project.place.canonical) or "")


def field_for(project: Project, scope: str) -> dict[str, object]:
    return {LINK_FIELDS[scope]: True if scope == RULES else str(folder_of(project, scope))}


def link(view: View, scope: str) -> Linked:
    with writing(view) as transaction:
        if not (fields := field_for(view.project, scope)).items() <= view.project.own.items():
            transaction.commit("link", [], fields=fields)
        view.look_for_rules_files(everywhere=True)
    notes = [note for note in view.served() if note.scope == scope]
    if not notes:
        view.project.warnings.append("Nothing is saved there for this project yet. What comes will be served.")
    return Linked(status="linked", folder=str(folder_of(view.project, scope)), notes=notes, target=scope)


def unlink(view: View, scope: str) -> Linked:
    project = view.project
    if scope not in project.linked:
        raise NotewellError(f"There is nothing to end, as it is not linked: {LINK_TITLES[scope]}.", "not_found")
    folder = folder_of(project, scope) if scope == RULES else project.own[LINK_FIELDS[scope]]
    with writing(view, need_on=False) as transaction:
        # `on` links the rules files, unless the user has said no.
        transaction.commit("unlink", [], fields={LINK_FIELDS[scope]: False if scope == RULES else None})
        view.drop_unused_links()
    return Linked(status="unlinked", folder=str(folder), target=scope)
