"""Every command, and the tasks by which help groups them."""

from __future__ import annotations

from collections.abc import Collection
from importlib import import_module

from notewell.fronts.commands.grammar import Command

_FILES = ["switches", "notes", "history", "maintenance", "exchange", "settings"]
_TASKS = {
    "Every day": "remember recall correct forget show get review undo status",
    "Set up": "on off install uninstall doctor auto config",
    "Look around": "list index why log edit inspect projects",
    "Keep it right": "check tidy learn flush promote allow",
    "Bring in and share": "import export link unlink seed sync",
    "Clean up and recover": "trash restore clear-auto rebuild purge",
    "For programs": "hook mcp url lsp daemon completion",
}
# Those that `--help` shows.
FIRST = ("remember", "recall", "correct", "forget", "show", "review", "undo", "status", "on", "off", "doctor", "check")

COMMANDS = {
    each.name: each
    for file in _FILES
    for each in vars(import_module(f"notewell.fronts.commands.{file}")).values()
    if isinstance(each, Command)
}


def by_task(names: Collection[str]) -> dict[str, list[str]]:
    """These commands under their headings, the everyday ones first."""
    groups = {task: [name for name in listed.split() if name in names] for task, listed in _TASKS.items()}
    placed = {name for group in groups.values() for name in group}
    groups["Other"] = [name for name in names if name not in placed]
    return {task: group for task, group in groups.items() if group}
