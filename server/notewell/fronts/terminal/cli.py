"""The command line for memory, built from the shared grammar."""

from __future__ import annotations

import io
import locale
import os
import re
import sys
import time
from contextlib import suppress
from functools import partial
from typing import get_type_hints

import click

import notewell
from notewell import limits
from notewell.errors import NotewellError
from notewell.fronts.commands.calls import from_wire
from notewell.fronts.commands.grammar import Argument, Command
from notewell.fronts.commands.table import COMMANDS, FIRST, by_task
from notewell.fronts.commands.wording import Renderer
from notewell.fronts.terminal.shell import Json, Shell, command, common_options, wants_colour
from notewell.notes.store.files import text_of
from notewell.notes.store.home import find_home

_HELP = """Project memory for coding agents: say it once, and every agent in every worktree knows it.

To start, run `notewell on` in a repository. It offers to connect your agents, and to take in your past sessions.
"""
_MORE = "`notewell --help-all` lists all commands, and `notewell COMMAND --help` explains one."
_AGENT_VARIABLES = ("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "CURSOR_AGENT", "OPENCODE", "AI_AGENT")


class Group(click.Group):
    """Builds only the command that is run. Help, completion and the other commands need the whole list."""

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return _build_command(COMMANDS[name]) if name in COMMANDS else self.all_commands().get(name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.UsageError as error:
            raise click.UsageError(f"{error.format_message()}\n{_MORE}", ctx) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.all_commands())

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands, is_whole = self.all_commands(), ctx.meta.get("lists_all")
        width = max(map(len, commands))
        for task, names in by_task(commands if is_whole else FIRST).items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), commands[name].get_short_help_str()) for name in names])
        if not is_whole:
            formatter.write_paragraph()
            formatter.write_text(_MORE)

    def all_commands(self) -> dict[str, click.Command]:
        from notewell.fronts.terminal import connecting

        if not self.commands:
            for built in [*map(_build_command, COMMANDS.values()), *connecting.commands(self)]:
                self.add_command(built)
        return dict(self.commands)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                errors="backslashreplace",
                encoding=locale.getencoding() if stream.isatty() and os.name != "nt" else "utf-8",
            )
    build().main(prog_name="notewell", windows_expand_args=False)


def build() -> Group:
    group = Group("notewell", params=common_options(), help=_HELP, context_settings={"max_content_width": 100})
    click.version_option(notewell.__version__, message="notewell %(version)s")(group)
    click.help_option("-h", "--help")(group)
    about = "Show all commands and exit."
    click.option("--help-all", is_flag=True, is_eager=True, expose_value=False, callback=_list_all, help=about)(group)
    return group


def _list_all(context: click.Context, _: click.Parameter, is_wanted: bool) -> None:
    if is_wanted:
        context.meta["lists_all"] = True
        click.echo(context.get_help())
        context.exit()


def _build_command(spec: Command) -> click.Command:
    parameters = [_parameter(spec.name, argument) for argument in spec.arguments]
    if spec.previewed:
        parameters.append(
            click.Option(["--yes", "-y"], is_flag=True, help=f"With --{spec.previewed}, do not ask first.")
        )
    built = command(spec.name, spec.help, f"{spec.name} {spec.example}".strip(), parameters, partial(_run, spec))
    # A note, a key or a query may well start with a dash; `_text` tells those from a mistyped option.
    takes_text = any(argument.form == "text" or argument.name == "key" for argument in spec.arguments)
    built.ignore_unknown_options = takes_text and spec.name != "config"
    return built


def _parameter(name: str, argument: Argument) -> click.Parameter:
    forms = {"number": click.INT, "path": click.Path(path_type=str)}
    kind = click.Choice(argument.choices, case_sensitive=False) if argument.choices else forms.get(argument.form)
    is_key = argument.param == "key" or (name, argument.param) == ("forget", "query")
    shared: Json = {"type": kind, "shell_complete": partial(_complete_key, name) if is_key else None}
    if argument.form == "flag":
        return click.Option([argument.name], is_flag=True, help=argument.help)
    if argument.is_option:
        return click.Option([argument.name], multiple=argument.form == "list", help=argument.help, **shared)
    is_required = argument.required and not argument.unless
    return click.Argument([argument.name], required=is_required, nargs=-1 if argument.form == "text" else 1, **shared)


def _complete_key(name: str, context: click.Context, _: click.Parameter, start: str) -> list[str]:
    with suppress(NotewellError, OSError):
        shell = Shell(find_home(context.params.get("home")), os.getcwd(), as_json=False)
        # Nobody reads this reply's warnings, so it must not count as a person's call.
        reply = shell.call({"config": "config", "restore": "trash"}.get(name, "show"), {"caller": {"source": "shell"}})
        keys = reply["settings"] if name == "config" else [note["key"] for note in reply["notes"]]
        return [key for key in keys if key.startswith(start)]
    return []


def _run(spec: Command, shell: Shell, given: Json) -> bool:
    params = _params(spec, given)
    if spec.question and "text" in params:
        _ask_a_person(spec)
    if spec.page and sys.stdout.isatty() and not shell.as_json:
        params.setdefault("limit", spec.page)
    if spec.previewed in params and shell.can_ask and not (given["yes"] or given["dry_run"]):
        if _run(spec, shell, given | {"dry_run": True}):
            return True
        click.confirm("This cannot be undone. Go ahead?", default=False, abort=True)
    reply = shell.call(spec.name, params)
    if spec.name == "on":
        reply = _after_download(shell, reply)
    if spec.name in ("edit", "inspect") and not shell.as_json:
        from notewell.fronts import desktop

        if spec.name == "inspect":
            desktop.reveal(reply["url"] or reply["folder"])
        elif desktop.edit(reply["path"], reply["line"]):
            reply["warnings"] = shell.call("status", {})["warnings"]
    out = Renderer(params, colour=wants_colour(), can_ask=shell.can_ask)
    lines = [] if shell.as_json else spec.render(out, from_wire(get_type_hints(spec.run)["return"], reply))
    shell.show(reply, "\n".join(lines))
    if failure := spec.failures.get(reply.get("status")):
        click.echo(failure, err=True)
    if spec.name == "on" and shell.can_ask:
        return _finish_setting_up(shell, reply)
    return failure is not None


def _finish_setting_up(shell: Shell, status: Json) -> bool:
    """Returns whether anything failed."""
    from notewell.fronts.terminal import installer

    has_failed = False
    if status["found"] and click.confirm("Take it in now?", default=False):
        importing = COMMANDS["import"]
        has_failed = _run(importing, shell, {each.param: None for each in importing.arguments} | {"all": True})
    elif status["found"]:
        shell.call("decline", {})
    return installer.offer(shell) or has_failed


def _ask_a_person(spec: Command) -> None:
    """An agent can run any command, but seldom in a terminal, and most say in a variable that it is theirs."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()) or any(map(os.environ.get, _AGENT_VARIABLES)):
        raise NotewellError(
            f"Only a person can say that. Type `notewell {spec.name}` in a terminal of your own.", "terminal"
        )
    click.confirm(spec.question, default=False, abort=True, err=True)


def _params(spec: Command, given: Json) -> Json:
    params: Json = {}
    if given.get("id") and given.get("action") and given.get("key") and "text" in given:
        # With an id, what follows the action is all text.
        given = {**given, "key": None, "text": (given["key"], *given["text"])}
    for argument in spec.arguments:
        value = given[argument.param]
        if argument.form in ("text", "word", "phrase") and value and re.search("[\udc80-\udcff]", "".join(value)):
            raise NotewellError("That is not UTF-8. Set your terminal to UTF-8, and type it again.", "invalid")
        if argument.form == "text" and value:
            value = _text(value, strict=spec.name != "recall")
        elif argument.form == "path" and value:
            # cmd and Windows PowerShell leave `~` to the program.
            value = os.path.abspath(os.path.expanduser(value))
        if value is not None and value is not False and value != ():
            params[argument.param] = value
    if missing := next((each for each in spec.arguments if each.is_missing_from(params)), None):
        raise click.UsageError(f"Missing argument '{missing.name.upper()}', or the option --{missing.unless}.")
    return params


def _after_download(shell: Shell, first: Json) -> Json:
    """Shows the search model's download until it ends. Ctrl-C, or a slow one, leaves it to go on unseen."""
    if first["search_state"] != "downloading":
        return first
    click.echo("Fetching the search model, once. `config search.model none` does without it.", err=True)
    status = first
    deadline = time.monotonic() + 120
    with suppress(KeyboardInterrupt):
        while status["search_state"] == "downloading" and time.monotonic() < deadline:
            if sys.stderr.isatty():
                click.echo(f"\r{status['search_detail']}", nl=False, err=True)
            time.sleep(0.3)
            status = shell.call("status", {})
    if sys.stderr.isatty():
        click.echo(err=True)
    return {**status, "warnings": first["warnings"], "found": first["found"]}


def _text(words: tuple[str, ...], *, strict: bool) -> str:
    if words == ("-",):
        data = sys.stdin.buffer.read(limits.NOTE_BYTES * 4 + 1)
        if len(data) > limits.NOTE_BYTES * 4:
            raise NotewellError(f"The text is over {limits.NOTE_BYTES // limits.KB} KB. Split it.", "too_large")
        try:
            return text_of(data)
        except ValueError as error:
            raise NotewellError(f"Standard input cannot be read. {error}", "invalid") from None
    # In a query, a lone word with dashes is what to look for; beside other words it is more likely a slip.
    options = [word for word in words if re.fullmatch(r"--?[A-Za-z][A-Za-z0-9-]*(=\S*)?", word)]
    if options and "--" not in sys.argv and (strict or len(words) > 1):
        name = options[0].split("=")[0]
        raise click.UsageError(f"No such option: {name}. If it is part of the text, put the whole text in quotes.")
    return " ".join(words)
