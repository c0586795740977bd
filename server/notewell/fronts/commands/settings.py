"""The commands that reach beyond one project: the list of projects, and the settings."""

from __future__ import annotations

import json

from notewell.fronts.commands.grammar import Argument, command
from notewell.fronts.commands.wording import Lines, Renderer
from notewell.memory import Memory
from notewell.results import Config, Projects

_KEY = Argument("key")
_VALUE = Argument("value")
_GLOBAL = Argument("--global", "For all projects rather than this one.", form="flag")
_UNSET = Argument("--unset", "Go back to the default.", form="flag")


@command(Memory.projects)
def projects(out: Renderer, reply: Projects) -> Lines:
    """List every project that has memory."""
    for project in reply.projects:
        state = out.style("good", "on ") if project.enabled else "off"
        yield f"{state}  {project.project}" + out.style("warn", "" if project.exists else "  (moved or deleted)")
    if not reply.projects:
        yield f"No project has memory yet. Run `{out.program} on` in one."


@command(Memory.config, _KEY, _VALUE, _GLOBAL, _UNSET, example="--global defaults.auto false", in_chat=False)
def config(out: Renderer, reply: Config) -> Lines:
    """List the settings, read one, or change one."""
    if reply.key and "value" not in out.params and "unset" not in out.params:
        yield reply.value if isinstance(reply.value, str) else json.dumps(reply.value)
        return
    for name, value in reply.settings.items():
        origin = out.style("dim", f"({reply.origins[name]})")
        yield f"{out.style('key', name)} = {json.dumps(value, ensure_ascii=False)}  {origin}"
    yield from filter(None, [reply.notice])
