"""Every command. Help lists them in the order of these files, and of the definitions in each."""

from __future__ import annotations

from importlib import import_module

from notewell.commands.grammar import Command

_FILES = ["switches", "notes", "history", "maintenance", "exchange", "settings"]

COMMANDS = {
    each.name: each
    for file in _FILES
    for each in vars(import_module(f"notewell.commands.{file}")).values()
    if isinstance(each, Command)
}
