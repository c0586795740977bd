"""What each agent's file fills in. Hooks import both, so only methods that no hook calls import what is slow."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress

from notewell.agents.events import Event, Json
from notewell.agents.speakers import Asides

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from pathlib import Path

    from notewell.agents.transcripts import Log, Transcript

# PowerShell takes each of these for a single quote.
_QUOTE = "(['‘’‚‛])"


class Agent:
    title: str
    program: str
    # The variable that names its folder (or an empty text), the default in the user's home, and any folders below it.
    location: tuple[str, ...]
    next_step = "Start a new session and type /mem status."
    # None for an agent without hooks.
    dialect: type[Event] | None = None
    # Parts of its names as an MCP client, in lower case, if its hooks bring the index and MCP therefore must not.
    hooked_clients: tuple[str, ...] = ()
    # Whether it has no working folder, so that its entries name one project.
    pins_project = False
    # The files that it reads by itself, as globs, in each folder from the repository's top to its working folder.
    instructions: tuple[str, ...] = ()
    # Whether it also reads those of a folder further down, once it reads a file there.
    reads_below = False
    # Whether it reads a file that is for a pattern when that matches, and whether it follows `@file.md`.
    reads_by_pattern = reads_includes = False
    # The values of a variable that it takes for true.
    true_words: tuple[str, ...] = ("1", "true", "yes", "on")

    def __init__(self, name: str, variable: Callable[[str], str | None] = os.environ.get) -> None:
        self.name = name
        self.variable = variable

    @property
    def folder(self) -> Path:
        return self.folder_from(*self.location)

    def folder_from(self, variable: str, default: str, *below: str) -> Path:
        from pathlib import Path

        home = self.variable("USERPROFILE" if os.name == "nt" else "HOME") or Path.home()
        return Path(self.variable(variable) or Path(home, default), *below)

    def is_true(self, variable: str) -> bool:
        return (self.variable(variable) or "").lower() in self.true_words

    def entries(self, launcher: Launcher) -> list[Entry]:
        raise NotImplementedError

    def obstacle(self, launcher: Launcher) -> str | None:
        """What keeps the installed hooks from running in the launcher's project, with the fix.

        A settings file that cannot be read raises `NotewellError`.
        """
        return None

    def own_memory(self, project: str) -> str | None:
        """The folder of the notes that the agent keeps for a project by itself, or would keep."""
        return None

    def reads(self, chain: Sequence[Path], below: Sequence[Path]) -> Iterator[Path]:
        """The rules files that it loads by itself, as far as their own terms allow.

        The `chain` leads from the top to its working folder. It has read files in the folders `below`.
        """
        folders = [*chain, *below] if self.reads_below else chain
        return (path for folder in folders for pattern in self.instructions for path in sorted(folder.glob(pattern)))

    def most_bytes(self) -> int:
        """How much it reads of all those together."""
        return sys.maxsize

    def loads_own_memory(self, top: Path) -> bool:
        """Whether it starts with the MEMORY.md in its `own_memory`."""
        return False

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript]:
        """Its past sessions. Those of other folders may be among them, as the caller checks each one's `cwd`."""
        return iter(())

    def has_written(self, row: Json) -> bool:
        """Whether a row is one of its transcripts', and no other agent's."""
        return False

    def transcript(self, path: Path, cwd: str = "") -> Transcript:
        from notewell.agents.transcript_files import open_transcript

        return open_transcript(self.name, path, self.read, cwd)

    def read(self, rows: Iterable[Json], log: Log) -> None:
        log.follow(rows, self.read_row)

    def read_row(self, row: Json, log: Log) -> None:
        raise NotImplementedError

    def asides(self, event: Event) -> Asides:
        """Of the turn that is ending. No hook tells of some, so the end of the transcript is read as an import would.

        A page of an earlier turn counts too, as the agent still has it.
        """
        from notewell.agents.transcripts import Log, PastTurn

        turns, rows = list[PastTurn](), list[Json]()
        with suppress(OSError):
            rows = [*event.last_rows()]
        if rows:
            log = Log(turns.append)
            log.path, log.sought = event.transcript_path, ""
            self.read(rows, log)
            log.close()
        last = turns[-1] if turns and event.is_up_to_date(rows) else PastTurn(0, "", "")
        outside = any(turn.is_outside for turn in turns)
        return event.completed(Asides(last.replies, last.remarks, outside=outside, by_user=last.by_user))


class Entry:
    """Something of ours in a file. A missing file is an empty text, and one that cannot be parsed a `ValueError`."""

    path: Path
    # It is added with the first install, and the user may take it out for good.
    is_optional = False
    # What it is for, in the words of `install`'s summary.
    purpose: str

    def add(self, text: str) -> str:
        raise NotImplementedError

    def remove(self, text: str) -> str:
        raise NotImplementedError


class Launcher:
    """How an agent starts us. The interpreter outlives upgrades; the home is pinned, as agents drop variables."""

    def __init__(self, home: str, project: str | None = None, python: str = sys.executable) -> None:
        self.home, self.project, self.python = home, project, python

    def arguments(self, *words: str) -> list[str]:
        # -E and -P keep the agent's Python variables, and any `notewell` folder in the repository, out of our imports.
        return [self.python, "-E", "-P", "-m", "notewell", *words, "--home", self.home]

    def server(self, *options: str) -> Json:
        command, *arguments = self.arguments("mcp", *options)
        return {"command": command, "args": arguments}

    def hook(self, agent: str, event: str, *, or_bash: bool = False, windows: bool = os.name == "nt") -> str:
        """A shell line that succeeds even when Notewell is gone, since a failing hook can block its agent.

        On Windows it is for PowerShell; with `or_bash`, for an agent that takes Git Bash where there is one.
        """
        import shlex

        words = self.arguments("hook", agent, event)
        if not windows:
            return shlex.join(words) + " || true"
        if or_bash:
            return " ".join(map(_for_both_shells, words)) + "; exit 0"
        return "& " + " ".join("'" + re.sub(_QUOTE, r"\1\1", word) + "'" for word in words) + "; exit 0"


def _for_both_shells(word: str) -> str:
    """To PowerShell a word that starts with a quote is no command, so the quotes open after the first character."""
    word = word.replace("\\", "/")
    if re.fullmatch(r"[\w:/.-]+", word):
        return word
    return word[0] + "'" + re.sub(_QUOTE, r"""'"\1"'""", word[1:]) + "'"
