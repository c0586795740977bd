"""The one table of methods that serves every front end: JSON in, JSON out."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import cast

from notewell.errors import NotewellError
from notewell.fronts.commands import advice
from notewell.fronts.commands.calls import MEMORY_METHODS, Json, invoke, to_wire
from notewell.memory import Memory
from notewell.results import Reply


def find(name: str) -> Callable[..., Reply] | None:
    """The function behind `memory/<name>`. A method of `Memory` needs no further import, which keeps hooks quick."""
    if name in MEMORY_METHODS:
        return MEMORY_METHODS[name]
    from notewell.fronts.commands import chat, table, tools

    others: dict[str, Callable[..., Reply]] = {"chat": chat.run, "tool": tools.run}
    others |= {"shown": Memory._shown, "decline": Memory._decline, "scrubbed": Memory._scrubbed}
    return table.COMMANDS[name].run if name in table.COMMANDS else others.get(name)


def call(home: str, name: str, params: object) -> Json:
    """Runs the method `memory/<name>`. Raises `NotewellError`."""
    if not (function := find(name)):
        raise NotewellError(f"There is no method memory/{name[:40]}.", "params")
    if not isinstance(params, dict):
        raise NotewellError('The params must be an object, such as {"cwd": "/path/to/project"}.', "params")
    given = {key: value for key, value in params.items() if value is not None}
    cwd = given.pop("cwd", None)
    caller = given.pop("caller", {})
    deadline = given.pop("deadline", None)
    confirms = given.pop("confirms", None) is True
    if not isinstance(deadline, int | float | None):
        raise NotewellError("deadline must be a time in seconds since 1970.", "params")
    if cwd is None and (name == "projects" or given.get("global") is True):
        cwd = home
    if not isinstance(cwd, str) or not os.path.isabs(cwd) or "\0" in cwd:
        raise NotewellError("cwd must be the absolute path of a folder in the project.", "params")
    if not isinstance(caller, dict) or not all(isinstance(value, str | None) for value in caller.values()):
        raise NotewellError("caller must be an object with a source and a session, both text.", "params")
    source = caller.get("source") or "rpc"
    memory = Memory(cwd, home=home, source=source, session=caller.get("session"), deadline=deadline, _confirms=confirms)
    memory._caller = memory._caller._replace(switches=caller.get("switches") or "")
    word = partial(advice.worded, program=caller.get("program") or "", is_in_editor=source in ("editor", "tool:vscode"))
    try:
        return cast(Json, to_wire(invoke(memory, name, function, given), word))
    except NotewellError as error:
        if (worded := word(error.message)) in ("", error.message):
            raise
        raise NotewellError(worded, error.code) from None
