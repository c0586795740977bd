"""What a command is: all that the terminal, chat and the daemon need to know of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from notewell.fronts.commands.calls import Json, wire_name
from notewell.fronts.commands.wording import Lines, Renderer
from notewell.notes.format.model import SCOPES
from notewell.results import Reply

R = TypeVar("R", bound=Reply)
Render = Callable[[Renderer, R], Lines]


@dataclass(frozen=True)
class Argument:
    """`form` is text (all remaining words), word, phrase, path, number, flag or list (a repeatable option)."""

    name: str
    help: str = ""
    form: str = "word"
    required: bool = False
    # The parameter of an option that can stand in for this required argument.
    unless: str | None = None
    choices: tuple[str, ...] = ()
    in_chat: bool = True

    @property
    def param(self) -> str:
        return self.name.lstrip("-").replace("-", "_")

    @property
    def is_option(self) -> bool:
        return self.name.startswith("--")

    def is_missing_from(self, params: Json) -> bool:
        return self.required and self.param not in params and self.unless not in params


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    run: Callable[..., Reply]
    render: Render[Any]
    arguments: Sequence[Argument]
    # What follows the name in the example that `--help` shows.
    example: str = ""
    in_chat: bool = True
    # False if running it twice does harm, so that a lost reply is reported and not retried.
    repeatable: bool = True
    # In the terminal's own process, progress shows, Ctrl-C stops it, and the variables are the user's own.
    in_client: bool = False
    # How many a person is shown at a time, where a program gets all.
    page: int | None = None
    # What a person at a terminal must say yes to before it takes a text. Without one it is refused.
    question: str = ""
    # With this flag, a person at a terminal is first shown a dry run, and asked.
    previewed: str = ""
    # What to say for each `status` of a reply which means that the command did not do what was asked.
    failures: Mapping[str | None, str] = field(default_factory=dict)


def command(run: Callable[..., R], *arguments: Argument, **fields: Any) -> Callable[[Render[R]], Command]:
    """Declares a command on the function that renders `run`'s reply, which gives it its name and its help."""
    return lambda render: Command(
        wire_name(render.__name__), " ".join((render.__doc__ or "").split()), run, render, arguments, **fields
    )


KEY = Argument("key", required=True, unless="id")
ID = Argument("--id", "The very note that has this id, which --json shows.")
SCOPE = Argument("--scope", "Whose note it is.", choices=SCOPES)
LIMIT = Argument("--limit", "How many to show.", form="number")
OFFSET = Argument("--offset", "How many to skip.", form="number")
