"""What all terminal commands share: common options, output, and errors as one line."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from notewell import wire
from notewell.errors import NotewellError, explain
from notewell.fronts import daemon_client
from notewell.fronts.commands.calls import Json as Json
from notewell.fronts.commands.table import COMMANDS
from notewell.fronts.commands.wording import summary
from notewell.notes.format.text import visible
from notewell.notes.store.home import find_home


@dataclass(frozen=True)
class Shell:
    home: str
    cwd: str
    as_json: bool

    @property
    def can_ask(self) -> bool:
        return sys.stdin.isatty() and sys.stdout.isatty() and not self.as_json

    def call(self, name: str, params: Json) -> Json:
        params = {"cwd": self.cwd, "caller": {"source": "terminal"}, **params}
        if name in COMMANDS and COMMANDS[name].in_client:
            return daemon_client.call_here(self.home, name, params, _show_progress)
        return daemon_client.call(self.home, name, params)

    def show(self, reply: Json, text: str) -> None:
        if self.as_json:
            is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
            click.echo(json.dumps(reply, ensure_ascii=not is_unicode, indent=2))
            return
        click.echo(text, color=wants_colour())
        for warning in reply.get("warnings", ()):
            click.secho(f"Warning: {visible(warning)}", fg="yellow", err=True, color=wants_colour())


def common_options() -> list[click.Parameter]:
    return [
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."),
        click.Option(["--project"], type=click.Path(), help="A folder of the project, instead of the current one."),
        click.Option(["--home"], type=click.Path(), help="Notewell's home folder, instead of NOTEWELL_HOME."),
    ]


def command(
    name: str, help: str, example: str, parameters: list[click.Parameter], run: Callable[[Shell, Json], object]
) -> click.Command:
    """A command whose `run` returns something true to exit with 1."""

    def callback(**params: Any) -> None:
        outer = click.get_current_context().find_root().params
        as_json, project, home = (params.pop(key) or outer.get(key) for key in ("as_json", "project", "home"))
        try:
            cwd = os.path.abspath(os.path.expanduser(project or "."))
            failed = run(Shell(find_home(home), cwd, bool(as_json)), params)
        except (BrokenPipeError, click.ClickException, click.Abort):
            raise
        except Exception as error:
            _report(explain(error) if isinstance(error, OSError) else error, bool(as_json))
            failed = True
        sys.exit(1 if failed else 0)

    epilog = f"\b\nExample:\n  notewell {example}"
    params = [*parameters, *common_options()]
    return click.Command(name, params=params, callback=callback, help=help, short_help=summary(help), epilog=epilog)


def _report(error: Exception, as_json: bool) -> None:
    refusal = error if isinstance(error, NotewellError) else NotewellError(wire.unexpected(error))
    if as_json:
        click.echo(json.dumps({"error": {"code": refusal.code, "message": str(refusal)}}))
    click.echo(visible(str(refusal).replace("\n", " ")), err=True)


def _show_progress(event: Json) -> None:
    if event["action"] != "progress":
        return
    progress = f"{event['step']}: {event['done']} of {event['total']}"
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{progress if event['done'] < event['total'] else ''}", nl=False, err=True)
    elif event["done"] and event["done"] % 1000 == 0:
        click.echo(progress, err=True)


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
