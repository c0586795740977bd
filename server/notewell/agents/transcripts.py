"""Past sessions as agents keep them. An agent's file says what each row means, and a `Log` makes turns of that."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from notewell import limits
from notewell.agents.events import Event, Json
from notewell.notes.model import seconds_of

# Which session a file holds, and where it ran, is said within this many rows.
_HEAD_ROWS = 200
_MOST_ACTIONS = 50
# What a row that is not as we know it can raise.
_ODD_ROW = (LookupError, TypeError, AttributeError, ValueError)


@dataclass
class PastTurn:
    """`time` is in seconds since 1970. A turn that the agent began by itself has no prompt."""

    time: float
    cwd: str
    branch: str
    prompt: str = ""
    answer: str = ""
    commands: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    # The last command that failed and has not passed since, the open to-dos, and the summary of a compaction.
    failing: str = ""
    plan: list[str] | None = None
    summary: str = ""


@dataclass(frozen=True)
class Transcript:
    """One session. `cwd` is empty if nothing says where it ran. The `stamp` changes whenever the session does."""

    agent: str
    session: str
    cwd: str
    path: Path
    modified: float
    stamp: str
    read: Callable[[Log], object]


class Log:
    """Hands each turn to `take` as soon as it is complete, and keeps none."""

    def __init__(self, take: Callable[[PastTurn], object], cwd: str = "", modified: float = 0) -> None:
        self.session, self.cwd, self.branch, self.time = "", cwd, "", modified
        self.is_subagent = self.has_begun = False
        self.damaged = 0
        self._take = take
        self._turn: PastTurn | None = None
        # A turn is dated by the last thing that happened in it.
        self._latest = 0.0
        self._running: dict[object, str] = {}

    def at(self, moment: object = None, cwd: object = None, branch: object = None) -> None:
        """When and where what follows happened. The moment is an ISO date, or milliseconds."""
        seconds = moment / 1000 if isinstance(moment, int | float) else moment and seconds_of(moment)
        self.time = min(seconds, time.time()) if isinstance(seconds, float) and seconds > 0 else self.time
        self.cwd = cwd if isinstance(cwd, str) and cwd else self.cwd
        self.branch = branch if isinstance(branch, str) and branch != "HEAD" else self.branch

    def prompt(self, content: object, *, by_user: bool = True) -> None:
        text = text_of(content) if by_user else ""
        self.has_begun |= bool(text)
        # Some formats have each prompt twice.
        if not (self._turn and self._turn.prompt == text and not self._turn.answer):
            self.close()
            self._current().prompt = text

    def answer(self, content: object) -> None:
        """The last text is the answer."""
        if text := text_of(content):
            self._current().answer, self.has_begun = text, True

    def tool(self, name: str, given: object, id: object = None, *, failed: bool = False) -> None:
        """A call, which is read as a hook's is. Its output is never looked at."""
        event, turn = Event("", "", "", {"tool_name": name, "tool_input": given}), self._current()
        commands, files = ([], []) if event.is_reading else event.actions()
        turn.commands = [*turn.commands, *commands][-_MOST_ACTIONS:]
        turn.files = [*turn.files, *(file for file in files if file not in turn.files)][-_MOST_ACTIONS:]
        turn.plan = turn.plan if (plan := event.plan()) is None else plan
        for command in commands:
            # What the agent said before it went on working was no answer.
            turn.answer, self._running[id] = "", command
            self.finished(id, failed=failed)

    def finished(self, id: object, *, failed: bool) -> None:
        command, turn = self._running.get(id), self._turn
        if turn and command and (failed or command == turn.failing):
            turn.failing = command if failed else ""

    def summary(self, content: object) -> None:
        self._current().summary = text_of(content)

    def follow(self, rows: Iterable[Json], read_row: Callable[[Json, Log], object]) -> None:
        """No format is a promise, so a row that is not as expected is passed over."""
        for row in rows:
            try:
                read_row(row, self)
            except _ODD_ROW:
                continue

    def close(self) -> None:
        turn, self._turn, self._running = self._turn, None, {}
        if turn and (turn.prompt or turn.answer or turn.files or turn.summary):
            turn.time = self._latest
            self._take(turn)

    def _current(self) -> PastTurn:
        self._turn, self._latest = self._turn or PastTurn(self.time, self.cwd, self.branch), self.time
        return self._turn


def text_of(content: object) -> str:
    """Of a text, or of a list of parts of which some have a `text`."""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) and not part.get("thought") else part for part in content)
        return "\n".join(part for part in parts if isinstance(part, str)).strip()
    return content.strip() if isinstance(content, str) else ""


def brief(given: object) -> Json:
    """A tool's input without the content of files."""
    fields = given.items() if isinstance(given, dict) else ()
    return {
        name: value[:1000] if isinstance(value, str) else value
        for name, value in fields
        if "string" not in name and name != "content"
    }


def rows_in(path: Path, log: Log) -> Iterator[Json]:
    """Each line's object, or a `.json` file's one. The log counts the lines that are cut off or too long to hold."""
    with path.open("rb") as file:
        read = file.read if path.suffix == ".json" else file.readline
        while line := read(limits.TRANSCRIPT_ROW_BYTES):
            is_too_long = len(line) == limits.TRANSCRIPT_ROW_BYTES
            while len(line) == limits.TRANSCRIPT_ROW_BYTES and not line.endswith(b"\n"):
                line = read(limits.TRANSCRIPT_ROW_BYTES)
            try:
                row = None if is_too_long else json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if isinstance(row, dict):
                yield row
            else:
                log.damaged += is_too_long or bool(line.strip())


def head_of(path: Path) -> Iterator[Json]:
    """The first rows. A file that cannot be read has none."""
    try:
        yield from islice(rows_in(path, Log(_ignore)), _HEAD_ROWS) if path.is_file() else ()
    except OSError:
        return


def open_transcript(
    agent: str, path: Path, read: Callable[[Iterable[Json], Log], object], cwd: str
) -> Transcript | None:
    """Reads only as far as it takes to know the session. None if it is empty, or a subagent's."""
    log, rows = Log(_ignore, cwd), 0

    def head() -> Iterator[Json]:
        nonlocal rows
        for row in head_of(path):
            rows += 1
            yield row
            if log.is_subagent or (log.session and log.cwd and log.has_begun):
                return

    read(head(), log)
    if log.is_subagent or not (log.has_begun or rows == _HEAD_ROWS):
        return None
    return of_file(agent, str(log.session or path.stem), log.cwd, path, partial(_read_whole, read, path))


def of_file(agent: str, session: str, cwd: str, path: Path, read: Callable[[Log], object]) -> Transcript:
    status = os.stat(path)
    return Transcript(agent, session, cwd, path, status.st_mtime, f"{status.st_size}:{status.st_mtime_ns}", read)


def _read_whole(read: Callable[[Iterable[Json], Log], object], path: Path, log: Log) -> None:
    read(rows_in(path, log), log)


def _ignore(_: PastTurn) -> None:
    """A look at a file's head wants no turns."""
