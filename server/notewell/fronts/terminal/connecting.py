"""The terminal commands that concern processes and programs rather than notes."""

from __future__ import annotations

from functools import partial

import click

from notewell.agents import AGENTS
from notewell.agents.loading import load
from notewell.fronts.terminal import control
from notewell.fronts.terminal.shell import Json, Shell, command


def commands(group: click.Group) -> list[click.Command]:
    action = click.Argument(["action"], type=click.Choice(["status", "stop"]), default="status")
    shell = click.Argument(["shell"], type=click.Choice(["bash", "zsh", "fish"]))
    agents = [
        click.Argument(["agent"], nargs=-1, type=click.Choice(list(AGENTS)), metavar="[AGENT]..."),
        click.Option(["--yes", "-y"], is_flag=True, help="Do not ask."),
        click.Option(["--diff"], is_flag=True, help="Show each line that changes."),
        click.Option(["--dry-run"], is_flag=True, help="Show each line that would change, and change nothing."),
        click.Option(["--pause"], is_flag=True, help="Wait for a key at the end, for a terminal that would close."),
    ]
    mcp: list[click.Parameter] = [
        click.Option(["--no-index"], is_flag=True, help="Leave the index out: this agent gets it through hooks."),
        click.Option(["--http"], is_flag=True, help="Serve at a secret URL on 127.0.0.1."),
        click.Option(["--port"], type=click.IntRange(0, 65535), help="With --http. The last one used, or 8765."),
        click.Option(["--rotate"], is_flag=True, help="With --http. Replace the secret, and forget the tunnel."),
    ]
    tunnel = click.Option(["--tunnel"], metavar="HOST", help="Print the URL behind this host, and admit that host.")
    hooked = [name for name in AGENTS if load(name).dialect]
    event = [click.Argument(["agent"], type=click.Choice(hooked)), click.Argument(["event"])]
    *others, last = AGENTS
    known = f"AGENT is {', '.join(others)} or {last}; with none, those that are found are offered."
    return [
        command("install", f"Connect agents. {known}", "install claude-code", [*agents], partial(_install, True)),
        command("uninstall", f"Disconnect agents. {known}", "uninstall codex", [*agents], partial(_install, False)),
        command("doctor", "Check that everything works, and say how to fix what does not.", "doctor", [], _doctor),
        command("hook", "Answer an agent's hook, read from standard input.", "hook codex Stop", [*event], _hook),
        command("mcp", "Serve the two tools over MCP.", "mcp --project ~/src/shop", mcp, _mcp),
        command("url", "Print the secret URL of `mcp --http`.", "url --tunnel memory.example.com", [tunnel], _url),
        command("daemon", "Show or stop the background process.", "daemon stop", [action], _daemon),
        command("lsp", "Serve JSON-RPC and the language features on standard streams.", "lsp", [], _lsp),
        command(
            "completion",
            "Print the script for shell completion.",
            "completion bash >> ~/.bashrc",
            [shell],
            partial(_completion, group),
        ),
    ]


def _daemon(shell: Shell, params: Json) -> None:
    reply = control.ask(shell.home, params["action"])
    if reply["running"]:
        text = f"The daemon is running: process {reply['pid']}, version {reply['version']}.\nLog: {reply['log']}"
    else:
        text = f"The daemon {'was stopped' if 'pid' in reply else 'is not running'}. It starts when it is needed."
    shell.show(reply, text)


def _install(install: bool, shell: Shell, params: Json) -> bool:
    from notewell.fronts.terminal import installer

    try:
        return installer.run(install, shell, params)
    finally:
        if params["pause"]:
            click.pause()


def _doctor(shell: Shell, params: Json) -> bool:
    from notewell.fronts.terminal import doctor

    return doctor.run(shell, params)


def _hook(shell: Shell, params: Json) -> None:
    from notewell.fronts.hooks import entry

    entry.main([params["agent"], params["event"]], shell.home)


def _mcp(shell: Shell, params: Json) -> None:
    from notewell.fronts.relays import mcp, mcp_http

    if params["http"]:
        service = mcp.Service(shell.home, shell.cwd, index=not params["no_index"])
        mcp_http.serve(service, params["port"], params["rotate"], lambda url: shell.show({"url": url}, url))
    elif params["rotate"] or params["port"] is not None:
        raise click.UsageError("--port and --rotate go with --http.")
    else:
        mcp.serve(shell.home, shell.cwd, index=not params["no_index"])


def _url(shell: Shell, params: Json) -> None:
    from notewell.fronts.relays import mcp_http

    url = mcp_http.url_of(mcp_http.address(shell.home, tunnel=params["tunnel"]), public=params["tunnel"] is not None)
    shell.show({"url": url}, url)


def _lsp(shell: Shell, _: Json) -> None:
    from notewell.fronts.relays import lsp

    lsp.serve(shell.home)


def _completion(group: click.Group, shell: Shell, params: Json) -> None:
    from click.shell_completion import get_completion_class

    completer = get_completion_class(params["shell"])
    assert completer
    script = completer(group, {}, "notewell", "_NOTEWELL_COMPLETE").source()
    shell.show({"script": script}, script)
