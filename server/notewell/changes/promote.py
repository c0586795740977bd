"""Moving a note into the repository, where git shows it as a change to review."""

from __future__ import annotations

import difflib
import os
from dataclasses import replace
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.keys import numbered
from notewell.notes.markdown import split_lines
from notewell.notes.model import Edit, Note
from notewell.notes.text import same_statement
from notewell.project.opening import Project
from notewell.recall import search
from notewell.results import Promoted
from notewell.store.files import Watched, read_text, write_files
from notewell.store.git import ask_git

_HEADING = "## Project notes"


def promote(project: Project, key: str, to_agents_md: bool) -> Promoted:
    with project.writing():
        note = search.resolve(project, key)
        if project.place is None:
            raise NotewellError("There is no repository here to promote it into. Change to a project.", "no_project")
        top = Path(project.place.worktree)
        # A retired note goes with its correction, as a team note could not keep it retired.
        family = [each for each in project.notebooks[note.scope].under(note.key) if not each.pending]
        removals = [Edit(each, None) for each in family]
        if to_agents_md:
            path, diff = _add_to_agents_md(top, note)
            for other, agent in ((top / "CLAUDE.md", "Claude Code"), (top / "GEMINI.md", "Gemini CLI")):
                if other.is_file() and not other.samefile(path) and b"AGENTS.md" not in other.read_bytes():
                    project.warnings.append(f"{agent} reads {other.name} instead. Add the line @AGENTS.md there.")
            change = project.commit("promote", removals)
            return Promoted(note=note, path=str(path), diff=diff, change=change.id)
        team = project.notebook("team")
        if note.scope == "team":
            raise NotewellError(f"{note.key} is a team note already. --agents-md moves it into AGENTS.md.", "invalid")
        is_correction = note.kind == "correction"
        rivals = [each for each in team.under(note.key) if each.kind == "correction" or not is_correction]
        twin = next((each for each in rivals if is_correction or same_statement(each.text, note.text)), None)
        old = read_text(team.path_of(twin)) if twin else ""
        front = project.notebooks[note.scope].front_of(note)
        moved = replace(
            note, scope="team", key=note.key if twin or is_correction else numbered(note.key, team), front=front
        )
        change = project.commit("promote", [Edit(twin, moved), *removals])
        placed = change.edits[0].note
        path = team.path_of(placed)
        diff = _diff(top, path, old, read_text(path))
        if ask_git(str(top), "check-ignore", "--", str(path)):
            project.warnings.append(f"Git ignores {path}, so it will not reach the team. Change .gitignore.")
        return Promoted(note=project.present(placed), path=str(path), diff=diff, change=change.id)


def _add_to_agents_md(top: Path, note: Note) -> tuple[Path, str]:
    path = Path(os.path.realpath(top / "AGENTS.md"))
    if not path.is_relative_to(top) or ".git" in path.relative_to(top).parts or path.suffix.lower() != ".md":
        raise NotewellError(f"{top / 'AGENTS.md'} links to {path}, so it is left alone. Add the note there yourself.")
    file = Watched(path, str)
    file.refresh()
    if file.problem:
        raise NotewellError(file.problem, "unreadable")
    old = file.value or ""
    newline = "\r\n" if "\r\n" in old else "\n"
    bullet = ("- " + note.text.replace("\n", "\n  ") + "\n").replace("\n  \n", "\n\n").replace("\n", newline)
    if bullet.rstrip() + newline in old + newline:
        return path, ""
    lines = split_lines(old + newline * (not old.endswith(("\n", "\r")) and old != ""))
    headings = [number for number, line in enumerate(lines) if line.strip() == _HEADING]
    if headings:
        place = headings[0] + 1 + (headings[0] + 1 < len(lines) and not lines[headings[0] + 1].strip())
        lines.insert(place, bullet)
    else:
        lines += [newline * bool(lines and lines[-1].strip()), _HEADING, newline * 2, bullet]
    write_files([(path, file.encode("".join(lines)))], mode=0o644)
    return path, _diff(top, path, old, "".join(lines))


def _diff(top: Path, path: Path, old: str, new: str) -> str:
    name = path.relative_to(top).as_posix()
    sides = (f"a/{name}" if old else "/dev/null", f"b/{name}")
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), *sides, lineterm=""))
