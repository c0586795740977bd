"""The pieces from which replies are put into words, for a terminal or for chat."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from notewell.fronts.commands.calls import Json
from notewell.notes.format.ending import parts_of
from notewell.notes.format.model import Digest, Note
from notewell.notes.format.text import one_line, visible
from notewell.notes.store.programs import typed
from notewell.results import Passage

Lines = Iterator[str]

_STYLES = {"key": "36", "good": "32", "warn": "33", "dim": "2", "head": "1"}


@dataclass(frozen=True)
class Renderer:
    """`params` are those that the command ran with. `program` is how the reader runs one: `notewell` or `/mem`.

    `advise` puts a message that names terminal commands into what this reader can do.
    A chat that `has_agent` hands a task on to it. A terminal that `can_ask` offers the next steps itself.
    """

    params: Json
    program: str = "notewell"
    colour: bool = False
    advise: Callable[[str], str] = str
    has_agent: bool = False
    can_ask: bool = False

    def style(self, name: str, text: str) -> str:
        return f"\x1b[{_STYLES[name]}m{visible(text)}\x1b[0m" if self.colour else visible(text)

    def note(self, note: Note, indent: str = "  ", *, kind: bool = True, labels: bool = True) -> str:
        said = parts_of(note.text)._replace(folder="").text if labels else note.text
        is_long = "\n" in said or len(said) > 1000
        text = one_line(said, 160 if is_long else 1000)
        if is_long and note.passage:
            text = f"{one_line(note.text, 60)} {one_line(note.passage)}"
        parts = [text, self.style("key", f"[{note.key}, {note.kind}]" if kind else f"[{note.key}]")]
        if labels and note.labels:
            parts.append(self.style("warn", f"({'; '.join(note.labels)})"))
        return indent + "  ".join(filter(None, parts))

    def notes(self, heading: str, notes: list[Note]) -> list[str]:
        return [heading, *map(self.note, notes)] if notes else []

    def digest(self, digest: Digest, length: int | None = 240) -> str:
        head = f"{when(digest.updated)}  {self.style('key', digest.topic)}  {self.style('dim', digest.session)}"
        return f"  {head}\n    {one_line(digest.summary, length)}"

    def passage(self, passage: Passage, *, is_hit: bool) -> str:
        """A hit is on one line, and says how to read on."""
        head = f"  {when(passage.time)}  {self.style('key', passage.speaker)}"
        if not is_hit:
            return "\n".join([head, *(f"    {line}" for line in visible(passage.text).splitlines())])
        more = f"{self.reading(passage.session)} --offset {passage.offset}"
        return f"{head}  {self.style('dim', more)}\n    {one_line(passage.text)}"

    def reading(self, session: str) -> str:
        """The command that prints a session."""
        name = typed(one_line(session)) if self.program == "notewell" else one_line(session)
        return f"{self.program} recall --session {name}"

    def first_note(self) -> str:
        """A command for a newcomer to try. Only a shell needs the quotes."""
        text = '"Use pnpm, not npm"' if self.program == "notewell" else "Use pnpm, not npm"
        return f"{self.program} remember {text}"


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def listed(files: Sequence[str]) -> str:
    more = f" and {len(files) - 3} more files" if files[4:] else ""
    return visible(", ".join(files[:3] if more else files)) + more


def record_of(rule: Note) -> str:
    return f"held {count(rule.held, 'time')}" + (
        f", passed over {count(rule.overridden, 'time')}" * bool(rule.overridden)
    )


def summary(help: str) -> str:
    return help.split(". ")[0].rstrip(".")


def when(stamp: str) -> str:
    try:
        return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M")
    except (ValueError, OverflowError):
        return "at an unknown time"
