"""`notewell doctor`: what works, what does not, and the fix for each."""

from __future__ import annotations

import os
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import click

from notewell.agents import AGENTS, installing
from notewell.agents.agent import Agent, Launcher
from notewell.agents.loading import load
from notewell.errors import Message, NotewellError, explain, from_parts, parts_in
from notewell.fronts import daemon_client
from notewell.fronts.commands.wording import count, when
from notewell.fronts.terminal import control
from notewell.fronts.terminal.installer import launcher_for
from notewell.fronts.terminal.shell import Json, Shell, wants_colour
from notewell.memory import Memory
from notewell.notes.index.database import open_blank
from notewell.notes.store.drives import is_on_network
from notewell.notes.store.fired import last_fired

Findings = Iterator[Json]

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


def run(shell: Shell, _: Json) -> bool:
    checks = {"fts5": _fts5, "home": _home, "project": _project, "daemon": _daemon}
    checks |= {name: partial(_agent, load(name)) for name in AGENTS}
    findings: list[Json] = []
    for name, check in checks.items():
        try:
            findings += [{"check": name, **finding} for finding in check(shell)]
        except (NotewellError, OSError) as error:
            message = (explain(error) if isinstance(error, OSError) else error).message
            findings.append({"check": name, **_worded("problem", message)})
    lines: list[str] = []
    for finding in findings:
        level = finding["level"].ljust(8)
        level = click.style(level, fg=_COLOURS[finding["level"]]) if wants_colour() else level
        lines.append(f"{level}{finding['check']:15}{finding['detail']}")
        if finding["fix"]:
            lines.append(f"{'':23}Fix: {finding['fix']}")
    is_ok = all(finding["level"] != "problem" for finding in findings)
    shell.show({"ok": is_ok, "findings": findings}, "\n".join(lines))
    return not is_ok


def _finding(level: str, detail: str, fix: str | None = None, **more: object) -> Json:
    return {"level": level, "detail": detail, "fix": fix, **more}


def _worded(level: str, message: str) -> Json:
    """A message's first part is the cause, and the rest the fix."""
    cause, *fix = parts_in(message)
    return _finding(level, from_parts([cause]), from_parts(fix) or None)


def _fts5(shell: Shell) -> Findings:
    with closing(open_blank()):
        yield _finding("ok", f"SQLite {sqlite3.sqlite_version} has FTS5.")


def _home(shell: Shell) -> Findings:
    home = Path(shell.home)
    nearest = next(path for path in (home, *home.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        yield _finding("problem", f"{nearest} cannot be written to.", "Fix its permissions, or set NOTEWELL_HOME.")
    elif os.name != "nt" and home.exists() and home.stat().st_mode & 0o077:
        yield _finding("note", f"Other users can look into {home}.", f"chmod 700 '{home}'")
    elif is_on_network(home):
        cause = f"{home} is on a network file system, where two machines may not see each other's locks."
        yield _finding("note", cause, "Give each machine a NOTEWELL_HOME on its own disk, and set sync.remote.")
    else:
        yield _finding("ok", str(home))


def _project(shell: Shell) -> Findings:
    if launcher_for(shell).project is None:
        yield _finding("note", "This folder is no project.", "Run doctor in a repository to check its memory.")
        return
    # In this process, a message keeps its cause apart from its fix.
    status = Memory(shell.cwd, home=shell.home, source="terminal").status()
    if not status.enabled:
        yield _finding("note", "Memory is off here, so hooks stay silent.", "notewell on")
    elif not os.access(status.folder, os.W_OK):
        yield _finding("problem", f"{status.folder} cannot be written to.", "Fix its permissions.")
    else:
        yield _finding("ok", f"Memory is on, with {count(status.notes, 'note')}, in {status.folder}")
    if (sync := status.sync) and status.enabled:
        last = f"last succeeded {when(sync.succeeded)}" if sync.succeeded else "has not succeeded yet"
        if sync.error:
            yield _finding("problem", f"Sync {last}: {sync.error}", "Mend that, and run `notewell sync`.", check="sync")
        else:
            level, fix = ("ok", None) if sync.succeeded else ("note", "notewell sync")
            yield _finding(level, f"Sync with {sync.remote} {last}.", fix, check="sync")
    yield from (_worded("problem", warning) for warning in status.warnings)
    yield from (_worded("note", hint) for hint in status.hints)


def _daemon(shell: Shell) -> Findings:
    if daemon_client.daemon_is_forbidden():
        yield _finding("note", "NOTEWELL_NO_DAEMON is set, so every call starts cold.", "Unset it.")
        return
    if launcher_for(shell).project and daemon_client.is_on(shell.home, shell.cwd):
        daemon = daemon_client.wait_for_daemon(shell.home, shell.cwd, 10)
        if daemon:
            daemon.socket.close()
        elif not control.ask(shell.home, "status")["running"]:
            yield _finding("problem", "It does not start.", f"See {Path(shell.home, 'daemon', 'daemon.log')}.")
            return
    about = control.ask(shell.home, "status")
    yield _finding("ok", f"Running as process {about['pid']}." if about["running"] else "Not needed yet.")


def _agent(agent: Agent, shell: Shell) -> Findings:
    launcher = launcher_for(shell)
    install = f"notewell install {agent.name}"
    if not installing.plan(agent, launcher, install=False):
        if installing.is_present(agent):
            yield _finding("note", f"{agent.title} is here, but not connected.", install, installed=False)
        return
    python = installing.read_record(shell.home, agent).get("python", launcher.python)
    installed = Launcher(shell.home, launcher.project, python)
    last = last_fired(shell.home).get(agent.name)
    finding = partial(_finding, installed=True, last_fired=last)
    if not Path(python).exists():
        yield finding("problem", f"It starts {python}, which is gone.", install)
    elif not _starts(python):
        yield finding("problem", f"It starts {python}, which cannot run Notewell.", install)
    elif not agent.pins_project and installing.plan(agent, installed, install=True):
        yield finding(
            "problem", "Its entries are from an earlier release, edited, or for another home folder.", install
        )
    elif obstacle := _obstacle(agent, installed):
        yield finding(**_worded("problem", obstacle), trusted=False)
    elif not agent.dialect:
        yield finding("ok", "Connected through MCP.", trusted=True)
    # An organisation's policy can switch hooks off where we cannot see it, so only a hook that ran is proof.
    elif last and last >= installing.installed_at(shell.home, agent):
        yield finding("ok", f"Connected. Its hook last fired {when(last)}.", trusted=True)
    else:
        yield finding(
            "note", "Installed, but its hook has not fired yet where memory is on.", agent.next_step, trusted=True
        )


@cache
def _starts(python: str) -> bool:
    """An environment can outlive the package, or the Python that it was made from."""
    try:
        command = Launcher("", python=python).arguments("--version")
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _obstacle(agent: Agent, launcher: Launcher) -> str | None:
    try:
        return agent.obstacle(launcher)
    except NotewellError as error:
        return error.message
    except (ValueError, AttributeError, TypeError):
        return Message(f"Its settings in {agent.folder} cannot be read.", "Check them.")
