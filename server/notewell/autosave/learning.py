"""The checks between a proposed note and memory. Auto-save adds, and updates its own; it never deletes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from notewell import limits
from notewell.autosave.proposals import Proposal, needs_review
from notewell.autosave.turns import Turn
from notewell.changes import history, save
from notewell.conflicts.claims import contradicts, restates, rewords
from notewell.errors import NotewellError
from notewell.notes.keys import key_for
from notewell.notes.model import Edit, Note
from notewell.notes.text import same_statement
from notewell.notes.words import stems
from notewell.privacy.secrets import REDACTED
from notewell.project.opening import Project
from notewell.recall import search
from notewell.store.files import read_text

_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")


def learn(project: Project, proposals: Sequence[tuple[Proposal, Turn]], how: str) -> tuple[list[Note], str | None]:
    """Saves what passes, as one change. Returns the notes and the change's id. Call it inside `writing`."""
    if not proposals:
        return [], None
    refused = [note.text for note, _ in history.trashed(project)]
    refused += [note.text for note in project.notes() if note.pending]
    refused += _instructions(project)
    edits: dict[str, Edit] = {}
    for proposal, turn in proposals:
        with suppress(NotewellError):
            text, key = save.admit(project, proposal.text, proposal.key)
            others = [*refused, *(edit.note.text for edit in edits.values())]
            if edit := _judge(project, replace(proposal, text=text, key=key), turn, others, {*edits}):
                source = f"auto:{how}:{turn.source.removeprefix('hook:')}"
                note = replace(edit.note, source=source, session=turn.session, branch=turn.branch)
                edits.setdefault(note.key, Edit(edit.before, note))
    if not edits:
        return [], None
    change = project.commit("auto-save", list(edits.values()), source=f"auto:{how}")
    return [project.present(edit.note) for edit in change.edits], change.id


def opposes_instructions(project: Project, text: str) -> bool:
    words = stems(text)
    return any(words & stems(line) and contradicts(text, line.lstrip(" -*")) for line in _instructions(project))


def _judge(project: Project, proposal: Proposal, turn: Turn, refused: list[str], taken: set[str]) -> Edit | None:
    text, notebook = proposal.text, project.folder.notebook
    if (
        REDACTED in project.filtered(text)
        or len(text) > limits.LINE_CHARACTERS
        or any(_repeats(text, other) for other in refused)
    ):
        return None
    near = [*search.nearest(project, text, 10), *(note for note in project.notes() if note.kind == "correction")]
    retired = [old for note in near if note.kind == "correction" for old in notebook.under(note.key)]
    if save.known(project, text) or any(_repeats(text, note.text) for note in near + retired):
        return None
    named = notebook.under(proposal.key) if proposal.key else []
    old = next((note for note in named if project.is_served(note)), None)
    overrules = (old and not old.auto) or any(contradicts(text, note.text) and not note.auto for note in near)
    overrules = overrules or opposes_instructions(project, text)
    pending = overrules or project.settings.flag("capture.review") or needs_review(proposal, turn.prompt, turn.commands)
    key = old.key if old else key_for(text, taken | {note.key for note in project.notes()})
    # Its own correction stays one, or the note that it retired would be served again.
    kind = "correction" if old and old.kind == "correction" else proposal.kind
    note = replace(project.new_note(key, text, kind, notebook.scope, old), pending=pending)
    waiting = next((each for each in named if each.pending and each.auto and old), None)
    return Edit(waiting if pending else old, note)


def _repeats(new: str, old: str) -> bool:
    return same_statement(new, old) or restates(new, old) or (rewords(new, old) and len(new) <= len(old) * 1.2)


def _instructions(project: Project) -> list[str]:
    """Each line and sentence of the files that agents read anyway."""
    found = []
    for name in _INSTRUCTION_FILES if project.place else ():
        with suppress(OSError, NotewellError):
            text = read_text(Path(project.place.worktree if project.place else "", name), limits.NOTE_BYTES)
            found += [*text.splitlines(), *re.split(r"(?<=[.!?])\s+|\n\s*\n|\n\s*[-*#]+ ", text)]
    return [line for line in dict.fromkeys(found) if line.strip()]
