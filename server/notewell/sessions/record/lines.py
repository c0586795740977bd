"""The lines of a record. An event says what happened in the session, and a mark what Notewell has made of that."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from notewell.notes.privacy.private import REDACTED

Json = dict[str, Any]

# It stands for `REDACTED` in an overwritten line that has no room for that. No kept text holds it otherwise.
_SHORT_SIGN = "\x7f"
# The fields that hold words of the session's.
WORDED = {"prompt", "answer", "commands", "errors", "files", "plan", "tasks", "summary", "marked", "quotes", "lesson"}
WORDED |= {"doubted", "withdrawn", "outdated", "seen", "topic", "replies", "replaced", "scheduled"}


@dataclass
class Event:
    """A prompt, something that the agent did, or an answer with any of those.

    A hook may send one event twice, to the daemon and then to itself, and both times it has the same `id`.
    """

    id: str = ""
    session: str = ""
    time: str = ""
    source: str = ""
    cwd: str = ""
    worktree: str = ""
    branch: str = ""
    # It is a turn by itself, and has been taken in. One that `is_partial` has only what an earlier release kept.
    is_whole: bool = False
    is_partial: bool = False
    # The import that brought it, and when its prompt was sent.
    change: str = ""
    began: str = ""
    # The mark of a save that the user is asked about, or that they have approved.
    asks: str = ""
    approves: str = ""
    has_prompt: bool = False
    is_ours: bool = False
    by_user: bool = True
    prompt: str = ""
    # What the user typed while the agent was at work: in refusing a tool, or in answer to a question.
    replies: list[str] = field(default_factory=list)
    # The agent took in a web page, a search or what another server's tool gave.
    is_outside: bool = False
    # The prompts that the agent will send itself.
    scheduled: list[str] = field(default_factory=list)
    # The prompt was shortened, and a rule of the user's stood in what was left out.
    is_cut: bool = False
    # The sentences that `learn` has handed to the agent, whose next answer is about them.
    lesson: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    # For each command that failed, by its number, the lines that said why.
    errors: dict[str, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    # The open items of the agent's to-do list, or by their ids those that changed. One that is done has no text.
    has_plan: bool = False
    plan: list[str] = field(default_factory=list)
    tasks: dict[str, str] = field(default_factory=dict)
    # What the agent wrote to compact its context.
    summary: str = ""
    has_answer: bool = False
    answer: str = ""
    # For each marked line, its kind and text, what it quotes, and the note that it replaces.
    marked: list[str] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)


_BLANK = vars(Event())


def event_in(fields: Json) -> Event:
    """Whatever is missing or damaged has its default."""
    return Event(**{name: value for name, value in fields.items() if fits(value, _BLANK.get(name))})


def fits(value: object, default: object) -> bool:
    if type(value) is not type(default) or default is None:
        return False
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return all(isinstance(item, str) for item in items)


def format_line(line: Event | Mapping[str, Any]) -> bytes:
    if isinstance(line, Event):
        line = {name: value for name, value in vars(line).items() if value != _BLANK[name]}
    return json.dumps(line, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"


def parse_line(line: bytes) -> Json | None:
    """None if it is damaged."""
    with suppress(ValueError, RecursionError):
        fields = json.loads(line.decode().replace(_SHORT_SIGN, REDACTED))
        return fields if isinstance(fields, dict) else None
    return None


def lines_in(content: bytes) -> Iterator[tuple[int, bytes]]:
    """Those that are not blank, each with its offset and without its line break."""
    offset = 0
    for line in content.split(b"\n"):
        if line and not line.isspace():
            yield offset, line
        offset += len(line) + 1


def covering(old: bytes, fields: Json | None) -> bytes:
    """A line of the old one's length: these fields, or blanks."""
    new = format_line(fields)[:-1] if fields else b""
    if len(new) > len(old):
        new = new.replace(REDACTED.encode(), _SHORT_SIGN.encode())
    return (new if len(new) <= len(old) else b"").ljust(len(old))


def reworded(fields: Json, change: Callable[[str], str]) -> Json:
    """With each of the session's texts changed."""

    def changed(value: object) -> object:
        if isinstance(value, dict):
            return {name: changed(item) for name, item in value.items()}
        if isinstance(value, list):
            return [*map(changed, value)]
        return change(value) if isinstance(value, str) else value

    return {name: changed(value) if name in WORDED or name == "branch" else value for name, value in fields.items()}
