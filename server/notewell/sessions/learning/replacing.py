"""A change of mind: the note that a line names, and what the agent is asked where it named none."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from notewell.notes.conflicts.claims import contradicts
from notewell.notes.conflicts.relations import CONFLICT, POSSIBLE, relation
from notewell.notes.format.ending import TOP, are_apart
from notewell.notes.format.keys import normal_key
from notewell.notes.format.model import RULES, Note
from notewell.notes.format.text import one_line, same_statement
from notewell.notes.format.words import overlap, stems
from notewell.notes.project import instructions
from notewell.notes.project.view import View
from notewell.notes.store import receipts
from notewell.sessions.language import prose
from notewell.sessions.learning.checks import Finding
from notewell.telling.recall import meaning, search

_MOST_ASKED, _CLOSE = 3, 0.6


def placed(view: View, finding: Finding) -> tuple[Finding, Note | None]:
    """The finding with the folder that it is for, and the served note that it names.

    A line that names no folder is for that of the note which it replaces, or else for the package that it was said in.
    """
    project = view.project
    top = project.place.worktree if project.place else ""
    is_there = finding.folder and ".." not in finding.folder.split("/") and os.path.isdir(f"{top}/{finding.folder}")
    named, package = finding.folder if is_there else "", project.package_at(finding.turn.cwd)

    def is_within_reach(note: Note) -> bool:
        return named in (TOP, note.folder) if named else not are_apart(note.folder, package)

    old = _named_by(view, finding, is_within_reach)
    return replace(finding, folder=named or ((old.folder or TOP) if old else package)), old


def may_replace(finding: Finding, old: Note) -> bool:
    """An agent's own finding replaces only another such."""
    return bool(finding.passage or finding.doubt or (old.auto and not old.quote))


def _named_by(view: View, finding: Finding, is_within_reach: Callable[[Note], bool]) -> Note | None:
    if not (words := finding.replaces):
        return None
    found = [*filter(view.is_served, view.notes("name = ?", normal_key(words)))]
    if len(found) != 1:
        near = [
            note for note in search.nearest(view, words, 10) if is_within_reach(note) and names(words, note.statement)
        ]
        found = [note for note in near if same_statement(words, note.statement)] or near
    if len(found) != 1 or not is_within_reach(old := found[0]):
        return None
    if finding.turn.is_past and old.updated > finding.turn.ended:
        return None
    # A correction here would also retire this scope's note under that key.
    return None if old.scope != view.project.scope and old.key in view.own else old


def outdated_in_the_inbox(view: View, finding: Finding) -> list[Note]:
    """The one waiting note that a line in the user's words names. Approving it would bring the old rule back."""
    if not (finding.replaces and finding.passage) or finding.turn.is_past:
        return []
    waiting = (note for note in view.notes("pending") if note.auto and not same_statement(note.statement, finding.text))
    found = [note for note in waiting if names(finding.replaces, note.statement)]
    return found if len(found) == 1 else []


def names(words: str, text: str) -> bool:
    """Every one of the words must stand in it, and a part of a note does not name all of it."""
    ours, theirs = stems(words), stems(text)
    has_each_sentence = all(stems(each) & ours for line in text.splitlines() for each in prose.sentences(line))
    return frozenset() < ours <= theirs and len(ours) * 2 >= len(theirs) and has_each_sentence


def leave_questions(view: View, session: str, findings: Sequence[Finding], saved: Sequence[Note]) -> None:
    """For the session's next prompt: each new note of the user's, with a close one or a file that says otherwise."""
    due, new = [], {note.id for note in saved}
    said = [note for note in saved if note.quote and not note.pending]
    lines = instructions.statements(view.project) if said else {}
    for note in said:
        words = next((each.replaces for each in findings if each.quote == note.quote and each.replaces), "")
        about = stems(f"{note.statement} {words}")
        related = ((line.strip(" -*"), file) for line, file in lines.items() if stems(line) & about)
        if file := next(
            (file for line, file in related if names(words, line) or contradicts(note.statement, line)), None
        ):
            due.append({"note": _named(note), "file": file})
        if len(view.notes("name = ?", note.key)) == 1:
            near = (each for text in filter(None, (words, note.statement)) for each in search.nearest(view, text, 4))
            rivals = (each for each in near if each.id not in new and each.folder == note.folder)
            # `file` above stands for what a rules file says.
            rivals = (each for each in rivals if each.scope != RULES)
            close = (each for each in rivals if _is_close(view, note.statement, each.statement, words))
            due += [{"note": _named(note), "other": _named(each)} for each in islice(close, 1)]
    if due:
        receipts.add(receipts.path_of(view.project.internal, session), {"due": due})


def _is_close(view: View, new: str, old: str, named: str) -> bool:
    if relation(new, old) in (CONFLICT, POSSIBLE) or any(
        overlap(stems(each), stems(old)) >= 0.5 for each in (new, named)
    ):
        return True
    return (meaning.cosine(view.project, new, old) or 0) >= _CLOSE


def questions(view: View, due: Sequence[dict[str, Any]]) -> list[str]:
    """Of those that were left, the ones whose notes are still in service."""
    lines = []
    for each in due:
        note, other = (_found(view, each.get(name)) for name in ("note", "other"))
        if not (note and view.is_served(note)):
            continue
        saved = f'Saved: "{one_line(note.statement, 300)}"'
        if "file" in each:
            lines.append(f"{saved} {each['file']} seems to say otherwise. If so, offer the user to edit that file.")
        elif other and view.is_undecided(note, other):
            lines.append(
                f'{saved} Memory also holds: "{one_line(other.statement, 300)}" If that no longer holds, mark the new '
                f"one again, adding [replaces: {other.key}]. If both hold, say nothing."
            )
    return lines[-_MOST_ASKED:]


def _named(note: Note) -> list[str]:
    """By what an erase takes out of receipts."""
    return [note.key, note.mark]


def _found(view: View, named: object) -> Note | None:
    notes = view.notes("name = ?", normal_key(str(named[0]))) if isinstance(named, list) and named else []
    return next((note for note in notes if _named(note) == named), None)
