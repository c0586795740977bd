"""Serving the folder in which Claude Code keeps its own notes to the other agents. It is only ever read."""

from pathlib import Path

from notewell.agents.loading import load
from notewell.errors import NotewellError
from notewell.notes.model import CLAUDE
from notewell.project.opening import Project
from notewell.project.transaction import writing
from notewell.project.view import View
from notewell.results import Linked


def folder_of(project: Project) -> Path:
    """All worktrees share it. It is there only once Claude Code has saved something."""
    assert project.place
    return Path(load(CLAUDE, project.runtime.variable).own_memory(project.place.canonical) or "")


def link(view: View) -> Linked:
    with writing(view) as transaction:
        if view.project.claude != (folder := folder_of(view.project)):
            transaction.commit("link", [], fields={"claude": str(folder)})
    if not any(folder.glob("*.md")):
        view.project.warnings.append(
            "Claude Code has saved nothing for this project yet. What it saves will be served."
        )
    return Linked(
        status="linked",
        folder=str(folder),
        notes=[note for note in view.served() if note.scope == CLAUDE],
        target=CLAUDE,
    )


def unlink(view: View) -> Linked:
    if not (folder := view.project.claude):
        raise NotewellError("Claude Code's memory is not linked, so there is nothing to end.", "not_found")
    with writing(view, need_on=False) as transaction:
        transaction.commit("unlink", [], fields={"claude": None})
        view.drop_unused_links()
    return Linked(status="unlinked", folder=str(folder), target=CLAUDE)
