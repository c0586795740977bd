"""What an agent is told of a tool call: a pause before it runs, or else the notes that bear on it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from notewell.errors import NotewellError
from notewell.notes.project.opening import Project
from notewell.notes.project.view import View
from notewell.results import Context
from notewell.telling.briefing import context, pausing
from notewell.telling.briefing.pausing import Asker, Match
from notewell.telling.rules.call import Call
from notewell.telling.rules.git import Repository

_MOST = 50


def call_of(
    view: View, commands: Sequence[str], files: Sequence[str], texts: Mapping[str, Any], reads: Sequence[str], cwd: str
) -> Call:
    for pair in texts.values():
        if not (isinstance(pair, list | tuple) and len(pair) == 2 and all(isinstance(e, str | None) for e in pair)):
            raise NotewellError("texts must give each file a list of its old text and its new one.", "params")
    project = view.project
    call, cwd = (
        Call(Repository(project.runtime.user_home()), partial(_relative, project)),
        os.path.join(project.caller.cwd, cwd),
    )
    if project.enabled:
        call.add_files(cwd, files, texts)
        call.add_reads(cwd, reads)
        for line in commands[:_MOST]:
            call.add_line(line, cwd)
    return call


def guard(view: View, call: Call, asker: Asker, *, reminds: bool) -> Context:
    if not view.project.enabled:
        return Context(text="")
    found = pausing.matches(view, call)
    paused = pausing.pause(view, found, asker) or Context(text="")
    if paused.verdict or not reminds:
        return paused
    return replace(_reminder(view, call, found, ""), news=paused.news)


def remind(view: View, call: Call, error: str) -> Context:
    return _reminder(view, call, pausing.matches(view, call), error) if view.project.enabled else Context(text="")


def note_approval(view: View, call: Call, asker: Asker) -> Context:
    if view.project.enabled:
        pausing.note_approval(view, pausing.matches(view, call), asker)
    return Context(text="")


def _relative(project: Project, path: str) -> str:
    """From the top of whichever of the project's worktrees it is in."""
    if os.path.isabs(found := project.relative(path)):
        tops = (top for top in project.worktrees if f"{found}{os.sep}".startswith(top + os.sep))
        return next((found[len(top) + 1 :].replace(os.sep, "/") for top in tops), found)
    return found


def _reminder(view: View, call: Call, found: Sequence[Match], error: str) -> Context:
    changed = [*dict.fromkeys(change.path for change in call.changes)][:_MOST]
    # An agent loads the rules of a file when its own tool reads that, and some when it writes it.
    agent = view.project.agent
    opened = [*call.opened, *(call.edited if agent and agent.reads_by_pattern else ())]
    return context.remind(view, [each.note for each in found], changed, call.reads[:_MOST], opened, error)
