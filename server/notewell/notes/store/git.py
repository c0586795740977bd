"""Asking git a question. Every failure is simply no answer."""

from __future__ import annotations

import os
import subprocess

from notewell.errors import Message
from notewell.notes.store.programs import find_program, typed

_CONFIG_FILES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")

# What git may need in order to reach the sync remote. The second lot can hold a secret.
SYNC_VARIABLES = (
    *("SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"),
    *("DBUS_SESSION_BUS_ADDRESS", "REMOTE_CONTAINERS_IPC", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA"),
)
SYNC_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "https_proxy", "HTTPS_PROXY", "http_proxy", "no_proxy", "NO_PROXY")

# By worktree: the list of its reference tables, and what HEAD named then.
_heads: dict[str, tuple[str, str]] = {}


def ask_git(worktree: str, *arguments: str, seconds: float = 2, given: str = "") -> str | None:
    """Its output, or None. No argument is ever seen by a shell."""
    done = _run(worktree, *arguments, seconds=seconds, given=given)
    return done.stdout.decode(errors="replace") if done and done.returncode in (0, 1) else None


def head_in_table(worktree: str, tables: str) -> str:
    """The reference that HEAD names in a reftable repository, if any. Git is asked when the `tables` have changed."""
    if worktree not in _heads or _heads[worktree][0] != tables:
        head = ask_git(worktree, "symbolic-ref", "--quiet", "HEAD", seconds=0.5)
        if head is None:
            return ""
        _heads[worktree] = (tables, head.strip())
    return _heads[worktree][1]


def refusal(worktree: str) -> str | None:
    """If git will not work in this repository, the cause and then the fix."""
    done = _run(worktree, "rev-parse", "--git-dir")
    if not done or done.returncode == 0:
        return None
    loss = "so renames, vanished names and unmerged branches go unnoticed"
    # The setting's name is the same in every language that git speaks.
    if b"safe.directory" in done.stderr:
        command = f"git config --global --add safe.directory {typed(worktree.replace(os.sep, '/'))}"
        return Message(
            f"Git refuses this repository because another user owns it, {loss}.", f"If you trust it: `{command}`"
        )
    return Message(f"Git cannot read this repository, {loss}.", "Run `git status` to see why; it may need a newer git.")


def trust_variables() -> dict[str, str]:
    """Those of git's variables that say which repositories the user trusts. Other settings may hold a token."""
    total, folders = os.environ.get("GIT_CONFIG_COUNT", ""), []
    for number in range(int(total) if total.isdecimal() else 0):
        if (key := os.environ.get(f"GIT_CONFIG_KEY_{number}")) is None:
            break
        if key.lower() == "safe.directory":
            folders.append(os.environ.get(f"GIT_CONFIG_VALUE_{number}", ""))
    variables = {name: os.environ[name] for name in _CONFIG_FILES if name in os.environ}
    for number, folder in enumerate(folders):
        variables |= {f"GIT_CONFIG_KEY_{number}": "safe.directory", f"GIT_CONFIG_VALUE_{number}": folder}
    return {**variables, "GIT_CONFIG_COUNT": str(len(folders))}


def _run(
    worktree: str, *arguments: str, seconds: float = 2, given: str = ""
) -> subprocess.CompletedProcess[bytes] | None:
    # A hook may run inside a git command, whose variables would point at another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    if not (git := find_program("git")):
        return None
    try:
        return subprocess.run(
            [git, "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", worktree, *arguments],
            input=given.encode(errors="replace"),
            capture_output=True,
            timeout=seconds,
            env={**environment, **trust_variables(), "GIT_NO_LAZY_FETCH": "1"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
