"""Moving a note into the repository, where git shows it as a change to review."""

from __future__ import annotations

import difflib
import os
from dataclasses import replace
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.changes import forget, promoted
from notewell.notes.format.keys import numbered
from notewell.notes.format.markdown import split_lines
from notewell.notes.format.model import RULES, Edit, Note
from notewell.notes.format.text import same_statement, visible
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View
from notewell.notes.store.files import TextFile, read_text, write_files
from notewell.notes.store.git import ask_git
from notewell.results import Promoted
from notewell.telling.recall import lookup

_HEADING = "## Project notes"


def promote(view: View, key: str | None, to_agents_md: bool, id: str | None) -> Promoted:
    with writing(view) as transaction:
        note = lookup.in_service(view, lookup.resolve(view, key, None, id))
        if view.project.place is None:
            raise NotewellError("There is no repository here to promote it into. Change to a project.", "no_project")
        view.notebook(note.scope).layout.require_writable(note.file)
        # A retired note goes with its correction, as a team note could not keep it retired.
        removals = [Edit(each, None) for each in forget.with_retired(view, note)]
        # Until the commit reaches them, other worktrees have only memory's copy. And AGENTS.md pauses no call.
        is_kept = note.scope == "project" and (promoted.checkouts(view)[1:] or (to_agents_md and note.when))
        move = _to_agents_md if to_agents_md else _to_team
        return move(transaction, Path(view.project.place.worktree), note, [] if is_kept else removals)


def _to_team(transaction: Transaction, top: Path, note: Note, removals: list[Edit]) -> Promoted:
    view, team = transaction.view, transaction.view.notebook("team")
    if note.scope == "team":
        raise NotewellError(f"{note.key} is a team note already. --agents-md moves it into AGENTS.md.", "invalid")
    if note.kind == "correction":
        replaced = next((each for each in team.under(note.key) if each.kind == "correction"), None)
    else:
        replaced = next((each for each in team.under(note.key) if same_statement(each.text, note.text)), None)
    key = note.key if replaced or note.kind == "correction" else numbered(note.key, team)
    old = read_text(team.layout.path(replaced.file)) if replaced else ""
    moved = replace(view.notebooks[note.scope].with_front(note), scope="team", key=key, text=visible(note.text))
    change = transaction.commit("promote", [Edit(replaced, moved), *removals])
    placed = view.by_id(change.edits[0].note.id) or change.edits[0].note
    path = team.layout.path(placed.file)
    transaction.update_own("promote", **promoted.with_one(view, note, path.relative_to(top).as_posix()))
    if ask_git(str(top), "check-ignore", "--", str(path)):
        view.project.warnings.append(f"Git ignores {path}, so it will not reach the team. Change .gitignore.")
    return Promoted(
        note=view.present(placed), path=str(path), diff=_diff(top, path, old, read_text(path)), change=change.id
    )


def _to_agents_md(transaction: Transaction, top: Path, note: Note, removals: list[Edit]) -> Promoted:
    path, diff = _add_to_agents_md(top, note)
    for other, agent in ((top / "CLAUDE.md", "Claude Code"), (top / "GEMINI.md", "Gemini CLI")):
        if (
            RULES not in transaction.project.linked
            and other.is_file()
            and not other.samefile(path)
            and b"AGENTS.md" not in other.read_bytes()
        ):
            transaction.project.warnings.append(f"{agent} reads {other.name} instead. Add the line @AGENTS.md there.")
    fields = promoted.with_one(transaction.view, note, path.relative_to(top).as_posix())
    if not removals and fields.items() <= transaction.project.own.items():
        raise NotewellError("That note is in AGENTS.md already.", "exists")
    return Promoted(
        note=note, path=str(path), diff=diff, change=transaction.commit("promote", removals, fields=fields).id
    )


def _add_to_agents_md(top: Path, note: Note) -> tuple[Path, str]:
    path = Path(os.path.realpath(top / "AGENTS.md"))
    if not path.is_relative_to(top) or ".git" in path.relative_to(top).parts or path.suffix.lower() != ".md":
        raise NotewellError(f"{top / 'AGENTS.md'} links to {path}, so it is left alone. Add the note there yourself.")
    file = TextFile(path)
    old = file.text()
    newline = "\r\n" if "\r\n" in old else "\n"
    bullet = (
        ("- " + visible(_for_people(note)).replace("\n", "\n  ") + "\n")
        .replace("\n  \n", "\n\n")
        .replace("\n", newline)
    )
    if bullet.rstrip() + newline in old + newline:
        return path, ""
    lines = split_lines(old if not old or old.endswith(("\n", "\r")) else old + newline)
    heading = next((number for number, line in enumerate(lines) if line.strip() == _HEADING), None)
    if heading is None:
        gap = [newline] if lines and lines[-1].strip() else []
        lines += [*gap, _HEADING, newline * 2, bullet]
    else:
        has_gap = heading + 1 < len(lines) and not lines[heading + 1].strip()
        lines.insert(heading + 2 if has_gap else heading + 1, bullet)
    write_files([(path, file.encode("".join(lines)))], mode=0o644)
    return path, _diff(top, path, old, "".join(lines))


def _for_people(note: Note) -> str:
    return f"In `{note.folder}`: {note.statement}" if note.folder else note.statement


def _diff(top: Path, path: Path, old: str, new: str) -> str:
    name = path.relative_to(top).as_posix()
    sides = (f"a/{name}" if old else "/dev/null", f"b/{name}")
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), *sides, lineterm=""))
