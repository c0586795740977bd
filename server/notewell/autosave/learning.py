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
from notewell.changes import save, trash
from notewell.conflicts.claims import contradicts, restates, rewords
from notewell.errors import NotewellError
from notewell.index.database import LISTED
from notewell.index.keywords import FOR_NOTE
from notewell.index.notebook import STANDING
from notewell.notes.keys import key_for
from notewell.notes.model import Edit, Note
from notewell.notes.text import same_statement
from notewell.notes.words import stems
from notewell.privacy.secrets import REDACTED
from notewell.project.opening import Project
from notewell.project.transaction import Transaction
from notewell.project.view import View
from notewell.recall import search
from notewell.store.files import read_text

_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")


def learn(
    transaction: Transaction, proposals: Sequence[tuple[Proposal, Turn]], how: str
) -> tuple[list[Note], str | None]:
    """Saves what passes, as one change. Returns the notes and the change's id."""
    if not proposals:
        return [], None
    view = transaction.view
    instructions = _instructions(view.project)
    edits: dict[str, Edit] = {}
    for proposal, turn in proposals:
        with suppress(NotewellError):
            text, key = save.admit(view.project, proposal.text, proposal.key)
            near = _near(view, text)
            if _is_new(view, text, near, [*instructions, *(edit.note.text for edit in edits.values())]):
                edit = _judge(view, replace(proposal, text=text, key=key), turn, near, instructions, {*edits})
                source = f"auto:{how}:{turn.source.removeprefix('hook:')}"
                note = replace(edit.note, source=source, session=turn.session, branch=turn.branch)
                edits.setdefault(note.key, Edit(edit.before, note))
    try:
        change = transaction.commit("auto-save", list(edits.values()), source=f"auto:{how}") if edits else None
    except NotewellError as error:
        # Trying again would never help, and would hold up the turns after this one.
        if error.code not in ("invalid", "too_large"):
            raise
        view.project.warnings.append(str(error))
        change = None
    return ([view.present(edit.note) for edit in change.edits], change.id) if change else ([], None)


def _near(view: View, text: str) -> list[Note]:
    """The nearest served notes, and the nearest of the corrections, of what they retired and of the inbox."""

    def load(rows: list[int]) -> dict[int, Note]:
        return dict(view.own.numbered(f"row {LISTED} AND (kind = 'correction' OR NOT ({STANDING}))", rows))

    special = view.own.corpus.search(text, None, load, 5, FOR_NOTE)
    return [*search.nearest(view, text, 10), *(hit.item for hit in special)]


def _is_new(view: View, text: str, near: list[Note], also_said: list[str]) -> bool:
    """It is not if it repeats a note that is served, waits, was corrected or was thrown away."""
    if REDACTED in view.project.filtered(text) or len(text) > limits.LINE_CHARACTERS or save.known(view, text):
        return False
    others = [note.text for note in [*near, *view.own.stating(text)]]
    return not any(_repeats(text, other) for other in [*others, *trash.resembling(view, text), *also_said])


def _judge(
    view: View, proposal: Proposal, turn: Turn, near: list[Note], instructions: list[str], taken: set[str]
) -> Edit:
    text, words = proposal.text, stems(proposal.text)
    named = view.own.under(proposal.key) if proposal.key else []
    old = next((note for note in named if view.is_served(note)), None)
    theirs = (note for note in near if not note.auto and view.is_served(note))
    reasons = {
        "changes_note": old and not old.auto,
        "contradicts_note": any(contradicts(text, note.text) for note in theirs),
        "contradicts_instructions": any(
            words & stems(line) and contradicts(text, line.lstrip(" -*")) for line in instructions
        ),
        "review_all": view.project.settings.flag("capture.review"),
        "not_the_users": needs_review(proposal, turn.prompt, turn.commands),
    }
    reason = next((code for code, applies in reasons.items() if applies), None)
    key = old.key if old else key_for(text, view, taken)
    # Its own correction stays one, or the note that it retired would be served again.
    kind = "correction" if old and old.kind == "correction" else proposal.kind
    note = replace(view.project.new_note(key, text, kind, view.project.scope, old), pending=bool(reason), reason=reason)
    waiting = next((each for each in named if each.pending and each.auto and old), None)
    return Edit(waiting if reason else old, note)


def _repeats(new: str, old: str) -> bool:
    return same_statement(new, old) or restates(new, old) or (rewords(new, old) and len(new) <= len(old) * 1.2)


def _instructions(project: Project) -> list[str]:
    """Each line and sentence of the files that agents read anyway."""
    found = []
    for path in [Path(project.place.worktree, name) for name in _INSTRUCTION_FILES] if project.place else ():
        with suppress(OSError, NotewellError):
            text = read_text(path, limits.NOTE_BYTES)
            found += [*text.splitlines(), *re.split(r"(?<=[.!?])\s+|\n\s*\n|\n\s*[-*#]+ ", text)]
    return [line for line in dict.fromkeys(found) if line.strip()]
