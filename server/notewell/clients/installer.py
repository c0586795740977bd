"""`notewell install` and `uninstall`: show the changes, ask, and make them."""

from __future__ import annotations

import difflib
import os
import sys
from pathlib import Path

import click

from notewell.agents import AGENTS, installing
from notewell.agents.agent import Agent, Launcher
from notewell.agents.loading import load
from notewell.clients.shell import Json, Shell, wants_colour
from notewell.errors import NotewellError
from notewell.privacy.secrets import redact
from notewell.store.home import decode
from notewell.store.identity import locate
from notewell.store.programs import typed


def launcher_for(shell: Shell) -> Launcher:
    place = locate(shell.cwd, os.path.expanduser("~"))
    return Launcher(shell.home, place.worktree if place else None)


def run(install: bool, shell: Shell, params: Json) -> bool:
    verb = "install" if install else "uninstall"
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not shell.as_json
    names = list(params["agent"]) or [name for name in AGENTS if installing.is_present(load(name))]
    if not names or not (params["agent"] or can_ask or params["yes"] or params["dry_run"]):
        found = f"Found: {', '.join(names)}. Run `notewell {verb} NAME`, or add --yes for all of them."
        text = found if names else f"No agent was found. Name one: {', '.join(AGENTS)}."
        shell.show({"found": names, "agents": []}, text)
        return False
    reports = []
    for name in names:
        report: Json = {"agent": name, "files": [], "changed": False, "backup": None, "error": None}
        try:
            _change(load(name), shell, report, install, dry=params["dry_run"], ask=can_ask and not params["yes"])
        except NotewellError as error:
            report["error"] = str(error)
            click.echo(str(error), err=True)
        reports.append(report)
    if shell.as_json:
        shell.show({"found": names, "agents": reports}, "")
    return any(report["error"] for report in reports)


def _change(agent: Agent, shell: Shell, report: Json, install: bool, *, dry: bool, ask: bool) -> None:
    def say(text: str, colour: str | None = None) -> None:
        if not shell.as_json:
            click.secho(text, fg=colour, color=wants_colour())

    launcher = launcher_for(shell)
    if install and agent.pins_project and not launcher.project:
        raise NotewellError(f"{agent.title} has no project of its own. Run this in the repository that it should use.")
    changes = installing.plan(agent, launcher, install=install)
    report["files"] = [{"path": str(change.path), "diff": _diff(change)} for change in changes]
    if not changes:
        say(f"{agent.title} is {'already connected' if install else 'not connected'}.")
        return
    for file in report["files"]:
        say(f"{agent.title}: {file['path']}", "cyan")
        for line in file["diff"].splitlines():
            say(line, {"+": "green", "-": "red"}.get(line[:1]))
    if dry or (ask and not click.confirm(f"Make these changes for {agent.title}?", default=True)):
        say("Nothing was changed.")
        return
    # The agent may have rewritten its files while the user was reading.
    backup = installing.apply(agent, launcher, installing.plan(agent, launcher, install=install), install=install)
    report.update(changed=True, backup=backup and str(backup), next=agent.next_step if install else None)
    say(f"{agent.title} is connected. {agent.next_step}" if install else f"{agent.title} is disconnected.", "green")
    place = locate(shell.cwd, os.path.expanduser("~"))
    if install and place and (own := agent.own_memory(place.canonical)) and any(Path(own).glob("*.md")):
        say(f"Its own memory is left as it is. To serve those notes to other agents: notewell link {agent.name}")
        say(f"To copy them instead: notewell import {typed(own)}")
    if backup:
        say(f"The files as they were: {backup}")


def _diff(change: installing.FileChange) -> str:
    before, after = (decode(data or b"")[0].splitlines() for data in (change.before, change.after))
    # These files hold other servers' keys too.
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return redact("\n".join(line for line in lines if not line.startswith("@@")))
