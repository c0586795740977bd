"""What a project could start with: past sessions, Claude Code's memory, and the files that are kept for agents."""

from pathlib import Path
from typing import NamedTuple

from notewell.agents.transcripts import Transcript
from notewell.exchange import claude_memory
from notewell.exchange.batch import ImportBatch
from notewell.exchange.past import sources
from notewell.exchange.past.replay import is_current
from notewell.project.opening import Project
from notewell.results import Source

# By their place in a repository: what to call one of them, and what to call several.
_FILES = {
    "AGENTS.md": ("AGENTS.md", ""),
    "CLAUDE.md": ("CLAUDE.md", ""),
    ".claude/CLAUDE.md": (".claude/CLAUDE.md", ""),
    "GEMINI.md": ("GEMINI.md", ""),
    ".cursorrules": (".cursorrules", ""),
    ".github/copilot-instructions.md": ("Copilot's instructions", ""),
    ".github/instructions/**/*.md": ("1 Copilot rule", "Copilot rules"),
    ".claude/rules/**/*.md": ("1 Claude Code rule", "Claude Code rules"),
    ".cursor/rules/**/*.mdc": ("1 Cursor rule", "Cursor rules"),
    ".serena/memories/**/*.md": ("1 Serena memory", "Serena memories"),
    "memory-bank": ("a memory bank", ""),
    ".kilocode/rules/memory-bank": ("Kilo's memory bank", ""),
}


class Offer(NamedTuple):
    found: list[Source]
    transcripts: list[Transcript]
    paths: list[Path]
    has_claude_memory: bool


def look(project: Project, worktrees: sources.Worktrees, batch: ImportBatch, *, only_new: bool) -> Offer:
    """It opens no more of a file than its start. With `only_new`, what has come in before is left out."""
    assert project.place
    top = Path(project.place.worktree)
    transcripts = sources.each_once(sources.find(project, worktrees, batch))
    count = sum(not (only_new and is_current(project, each)) for each in transcripts)
    label = "1 past session" if count == 1 else f"{count} past sessions"
    found = [Source(kind="sessions", label=label, count=count)] if count else []
    theirs = claude_memory.folder_of(project)
    notes = 0 if project.claude else len([*theirs.glob("*.md")])
    if notes:
        found.append(Source(kind="claude-code", label="Claude Code's memory", count=notes, paths=[str(theirs)]))
    paths, seen = [], {*project.own.get("imported", ())} if only_new else set()
    for pattern, (one, several) in _FILES.items():
        # A CLAUDE.md is often a link to AGENTS.md. A link in somebody's repository can also lead anywhere else.
        files = [each for each in sorted(top.glob(pattern)) if _is_inside(each, top) and not each.is_symlink()]
        if files := [each for each in files if each.relative_to(top).as_posix() not in seen]:
            label = f"{len(files)} {several}" if files[1:] else one
            found.append(Source(kind="files", label=label, count=len(files), paths=[*map(str, files)]))
            paths += files
    return Offer(found, transcripts, paths, bool(notes))


def found_in(project: Project) -> list[Source]:
    return look(project, sources.Worktrees(project), ImportBatch(""), only_new=True).found if project.place else []


def _is_inside(path: Path, top: Path) -> bool:
    return path.exists() and path.resolve().is_relative_to(top)
