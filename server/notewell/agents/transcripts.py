"""Past sessions as agents keep them. An agent's reader says what each row means, and a `Log` makes turns of that."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from notewell.agents.events import OUTPUT_CHARACTERS, Event, Json, summary_in
from notewell.agents.speakers import HEADLESS_CHARACTERS
from notewell.notes.format.model import seconds_of

_MOST_ACTIONS = 50
# What a row that is not as we know it can raise.
_ODD_ROW = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
# Some models think in the text of their answer.
_THINKING = re.compile(r"(?s)\A<(think|thinking)>.*?(?:</\1>\s*|\Z)")


class Run(NamedTuple):
    """Only a command that failed has an `output`, which is the end of what it printed."""

    command: str
    failed: bool
    output: str


@dataclass
class PastTurn:
    """A turn that the agent began by itself has no prompt.

    `began` is the time of the prompt and `time` that of the last thing that happened, in seconds since 1970.
    """

    time: float
    cwd: str
    branch: str
    prompt: str = ""
    answer: str = ""
    files: list[str] = field(default_factory=list)
    # All of the session's open to-dos, if the turn changed them.
    plan: list[str] | None = None
    # Of a compaction.
    summary: str = ""
    runs: list[Run] = field(default_factory=list)
    began: float = 0
    # False if a program wrote the prompt.
    by_user: bool = True
    # What the user typed in refusing a tool, or in answer to a question.
    replies: list[str] = field(default_factory=list)
    # The agent took in a web page, a search or what another server's tool gave.
    is_outside: bool = False
    # The agent's messages that hold the log's `sought` word.
    remarks: list[str] = field(default_factory=list)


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
    # Why there is nothing to take from it, if that is so.
    left_out: str = ""
    # What it says of the checkout in which it began.
    branch: str = ""
    commit: str = ""
    remote: str = ""


@dataclass
class Call:
    """What a tool call did. A reader amends it when it comes to the result."""

    commands: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    plan: list[str] | None = None
    tasks: dict[str, str] = field(default_factory=dict)
    failed: bool = False
    output: str = ""
    is_outside: bool = False
    # What the user said in refusing it, or in answer to it.
    replies: list[str] = field(default_factory=list)

    def end(self, failed: bool, output: object = "") -> None:
        self.failed, self.output = failed, text_of(output)[-OUTPUT_CHARACTERS:] if failed else ""

    def cancel(self) -> None:
        """It was refused, or came to nothing. An error can be another server's text, so it stays `is_outside`."""
        self.commands, self.files, self.plan, self.tasks = [], [], None, {}


class Log:
    """Holds the turns until it is closed, as a later row can take some back. Then it hands each to `take`."""

    def __init__(self, take: Callable[[PastTurn], object], cwd: str = "", modified: float = 0) -> None:
        self.session, self.cwd, self.branch, self.time = "", cwd, "", modified
        # The session that this one was forked from, and the commit and the remote with which it began.
        self.parent = self.commit = self.remote = ""
        self.is_subagent = self.has_begun = self.is_headless = False
        # The transcript's file, where other files beside it may be read too.
        self.path = ""
        # A message with this in it is kept, even if it is not the answer.
        self.sought: str | None = None
        # The lines that could not be read, and the prompts that the user took back.
        self.damaged = self.rewound = 0
        self._take = take
        self._turns: list[tuple[PastTurn, list[Call]]] = []
        self._is_in_turn = False

    def at(self, moment: object = None, cwd: object = None, branch: object = None) -> None:
        """When and where what follows happened. The moment is an ISO date, or milliseconds."""
        seconds = moment / 1000 if isinstance(moment, int | float) else moment and seconds_of(moment)
        self.time = min(seconds, time.time()) if isinstance(seconds, float) and seconds > 0 else self.time
        self.cwd = cwd if isinstance(cwd, str) and cwd else self.cwd
        self.branch = branch if isinstance(branch, str) and branch != "HEAD" else self.branch

    def prompt(self, content: object, *, by_user: bool = True) -> None:
        text = text_of(content) if by_user else ""
        self.has_begun |= bool(text)
        if not self.is_waiting_on(text):
            self.mark()
            self._current().prompt = text
            self._current().by_user = not (self.is_headless and len(text) > HEADLESS_CHARACTERS)

    def scheduled_prompt(self, content: object) -> None:
        """One that the agent sent itself. Its text is kept, as a hook hears it too."""
        self.mark()
        self._current().prompt, self._current().by_user = text_of(content), False

    def is_waiting_on(self, prompt: str) -> bool:
        """Whether that is the latest prompt, and nothing has come of it. Some formats have each prompt twice."""
        if not self._is_in_turn:
            return False
        turn, calls = self._turns[-1]
        return turn.prompt == prompt and not (turn.answer or calls)

    def answer(self, content: object) -> None:
        """The last text is the answer."""
        if text := _THINKING.sub("", text_of(content)):
            self._current().answer, self.has_begun = text, True
            if self.sought is not None and self.sought in text:
                self._current().remarks.append(text)

    def tool(self, name: str, given: object) -> Call:
        """A call, which is read as a hook's is."""
        event = Event("", "", "", {"tool_name": name, "tool_input": given})
        commands, files = ([], []) if event.is_reading else event.actions()
        return self.add(Call(commands, files, event.plan(), is_outside=event.is_outside))

    def add(self, call: Call) -> Call:
        turn = self._current()
        self._turns[-1][1].append(call)
        # What the agent said before it went on working was no answer.
        turn.answer = "" if call.commands else turn.answer
        return call

    def summary(self, content: object) -> None:
        if text := summary_in(text_of(content)):
            self._current().summary = text

    def mark(self) -> int:
        """Ends the turn, and returns a place to which `rewind` can go back."""
        self._is_in_turn = False
        return len(self._turns)

    def rewind(self, mark: int) -> None:
        self.rewound += sum(bool(turn.prompt) for turn, _ in self._turns[mark:])
        del self._turns[mark:]
        self.mark()

    def follow(self, rows: Iterable[Json], read_row: Callable[[Json, Log], object]) -> None:
        """No format is a promise, so a row that is not as expected is passed over."""
        for row in rows:
            try:
                read_row(row, self)
            except _ODD_ROW:
                continue

    def close(self) -> None:
        turns, self._turns, self._is_in_turn = self._turns, [], False
        tasks: dict[str, str] = {}
        for turn, calls in turns:
            _sum_up(turn, calls, tasks)
            has_words = turn.prompt or turn.answer or turn.summary or turn.replies
            if has_words or turn.files or turn.runs or turn.is_outside or turn.plan is not None:
                self._take(turn)

    def _current(self) -> PastTurn:
        if not self._is_in_turn:
            self._turns.append((PastTurn(self.time, self.cwd, self.branch, began=self.time), []))
        turn, self._is_in_turn = self._turns[-1][0], True
        turn.time = self.time
        return turn


def _sum_up(turn: PastTurn, calls: list[Call], tasks: dict[str, str]) -> None:
    """The `tasks` are those of the whole session, and are brought up to date."""
    runs = [Run(command, call.failed, call.output) for call in calls for command in call.commands]
    turn.runs = runs[-_MOST_ACTIONS:]
    turn.files = [*dict.fromkeys(file for call in calls for file in call.files)][-_MOST_ACTIONS:]
    turn.replies = [reply for call in calls for reply in call.replies]
    turn.is_outside = any(call.is_outside for call in calls)
    for call in calls:
        tasks |= call.tasks
        if call.tasks or call.plan is not None:
            turn.plan = [*filter(None, tasks.values())] if call.tasks else call.plan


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
