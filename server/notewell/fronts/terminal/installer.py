"""`notewell install` and `uninstall`: sum up the changes, ask, and make them."""

from __future__ import annotations

import difflib
import os
from dataclasses import dataclass
from pathlib import Path

import click

from notewell.agents import AGENTS, installing
from notewell.agents.agent import Agent, Launcher
from notewell.agents.loading import load
from notewell.errors import NotewellError
from notewell.fronts.terminal.shell import Json, Shell, wants_colour
from notewell.notes.privacy.secrets import redact
from notewell.notes.store.home import decode
from notewell.notes.store.identity import locate
from notewell.notes.store.programs import typed

_NONE_FOUND = f"No agent was found. Name one: {', '.join(AGENTS)}."


def launcher_for(shell: Shell) -> Launcher:
    place = locate(shell.cwd, os.path.expanduser("~"))
    return Launcher(shell.home, place.worktree if place else None)


def run(install: bool, shell: Shell, params: Json) -> bool:
    names = list(params["agent"]) or [name for name in AGENTS if installing.is_present(load(name))]
    if refusal := _refusal(install, names, shell, params):
        if shell.as_json:
            shell.show({"found": names, "agents": [], "error": {"code": refusal.code, "message": str(refusal)}}, "")
        click.echo(str(refusal), err=True)
        return True
    if not names:
        shell.show({"found": [], "agents": []}, _NONE_FOUND)
        return False
    reports = []
    for name in names:
        change = _Change(load(name), shell, install, shows_diff=params["diff"] or params["dry_run"])
        report: Json = {"agent": name, "files": [], "changed": False, "backup": None, "error": None}
        try:
            change.make(report, dry=params["dry_run"], ask=shell.can_ask and not params["yes"])
        except NotewellError as error:
            report["error"] = str(error)
            click.echo(str(error), err=True)
        if install and report["changed"]:
            change.offer_own_memory()
        reports.append(report)
    if shell.as_json:
        shell.show({"found": names, "agents": reports}, "")
    return any(report["error"] for report in reports)


def offer(shell: Shell) -> bool:
    """Asks about each agent here that is not connected, or has outdated entries. Returns whether one failed."""
    agents = [agent for agent in map(load, AGENTS) if installing.is_present(agent) and not agent.pins_project]
    if not agents:
        click.echo(f"No agent was found. Once you have one, `notewell install` connects it: {', '.join(AGENTS)}.")
    has_failed = False
    for agent in agents:
        try:
            _Change(agent, shell, install=True, shows_diff=False).make({}, dry=False, ask=True)
        except NotewellError as error:
            click.echo(str(error), err=True)
            has_failed = True
    return has_failed


def _refusal(install: bool, names: list[str], shell: Shell, params: Json) -> NotewellError | None:
    """Why the command cannot go on, if it cannot. To find nothing to disconnect is no failure."""
    if params["agent"] or params["dry_run"]:
        return None
    may_choose = shell.can_ask or params["yes"]
    if not names:
        return NotewellError(_NONE_FOUND, "not_found") if install or not may_choose else None
    if may_choose:
        return None
    cause = "--json asks no questions" if shell.as_json else "there is no terminal to ask in"
    return NotewellError(
        f"Nothing was changed: no agent was named, and {cause}. Found: {', '.join(names)}. "
        f"Run `notewell {'install' if install else 'uninstall'} NAME`, or add --yes for all of them.",
        "unconfirmed",
    )


@dataclass(frozen=True)
class _Change:
    """Connecting or disconnecting one agent."""

    agent: Agent
    shell: Shell
    install: bool
    shows_diff: bool

    def make(self, report: Json, *, dry: bool, ask: bool) -> None:
        agent, install, launcher = self.agent, self.install, launcher_for(self.shell)
        if install and agent.pins_project and not launcher.project:
            raise NotewellError(
                f"{agent.title} has no project of its own. Run this in the repository that it should use."
            )
        changes = installing.plan(agent, launcher, install=install)
        report["files"] = [{"path": str(change.path), "diff": _diff(change)} for change in changes]
        if not changes:
            self._say(f"{agent.title} is {'already connected' if install else 'not connected'}.")
            return
        self._show(changes, with_diff=self.shows_diff)
        if dry or (ask and not self._is_wanted(changes)):
            self._say("Nothing was changed.")
            return
        # The agent may have rewritten its files while the user was reading.
        backup = installing.apply(agent, launcher, installing.plan(agent, launcher, install=install), install=install)
        report.update(changed=True, backup=backup and str(backup), next=agent.next_step if install else None)
        if backup:
            self._say(f"  The files as they were: {_short(backup)}")
        if install:
            self._say(f"{agent.title} is connected. {agent.next_step}", "green")
        else:
            self._say(f"{agent.title} is disconnected.", "green")

    def _show(self, changes: list[installing.FileChange], *, with_diff: bool) -> None:
        self._say(f"{self.agent.title}:", "cyan")
        for change in changes:
            verb = "Create" if change.before is None else "Delete" if change.after is None else "Edit"
            self._say(f"  {verb:6} {_short(change.path)} ({', '.join(change.purposes)})")
            for line in _diff(change).splitlines() if with_diff else ():
                self._say(line, {"+": "green", "-": "red"}.get(line[:1]))

    def _is_wanted(self, changes: list[installing.FileChange]) -> bool:
        question = f"Make these changes for {self.agent.title}? [Y/n, or d for the diff]"
        answers = click.Choice(["y", "yes", "n", "no", "d"], case_sensitive=False)
        while (answer := click.prompt(question, "y", type=answers, show_default=False, show_choices=False)) == "d":
            self._show(changes, with_diff=True)
        return answer in ("y", "yes")

    def offer_own_memory(self) -> None:
        place = locate(self.shell.cwd, os.path.expanduser("~"))
        if place and (own := self.agent.own_memory(place.canonical)) and any(Path(own).glob("*.md")):
            link = f"notewell link {self.agent.name}"
            self._say(f"Its own memory is left as it is. To serve those notes to other agents: {link}")
            self._say(f"To copy them instead: notewell import {typed(own)}")

    def _say(self, text: str, colour: str | None = None) -> None:
        if not self.shell.as_json:
            click.secho(text, fg=colour, color=wants_colour())


def _short(path: Path) -> str:
    return str(Path("~", path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else path)


def _diff(change: installing.FileChange) -> str:
    before, after = (decode(data or b"").splitlines() for data in (change.before, change.after))
    # These files hold other servers' keys too.
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return redact("\n".join(line for line in lines if not line.startswith("@@")))
