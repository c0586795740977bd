"""What the repository's own instructions for agents say."""

import re
from contextlib import suppress
from pathlib import Path

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.project.opening import Project
from notewell.notes.store.files import read_text

_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")


def statements(project: Project) -> dict[str, str]:
    """Each line and sentence, with the name of its file."""
    found: dict[str, str] = {}
    for name in _FILES:
        with suppress(OSError, NotewellError):
            text = read_text(Path(project.place.worktree, name), limits.NOTE_BYTES) if project.place else ""
            for line in [*text.splitlines(), *re.split(r"(?<=[.!?])\s+|\n\s*\n|\n\s*[-*#]+ ", text)]:
                found.setdefault(line, name)
    return {line: name for line, name in found.items() if line.strip()}
