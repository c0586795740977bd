"""What a project's manifests and task files declare. They are only read, never run."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

# As pathspecs. Those from `Makefile` on declare nothing here, but show which programs are still in use.
PATTERNS = (
    *("package.json", "composer.json", "deno.json", "pyproject.toml", "Cargo.toml", "Pipfile", "mise.toml", "go.mod"),
    *("requirements*.txt", "Gemfile", "justfile", "Justfile", "Taskfile.y*ml", "setup.py", "setup.cfg"),
    *("Makefile", "Dockerfile", ".pre-commit-config.yaml", ".tool-versions", ".github/workflows/*", "tox.ini"),
)
_PACKAGE = re.compile(r"[@A-Za-z][\w./-]*")
_LINE_PATTERNS = {
    "go.mod": r"^(?:require)?\s+([\w.-]+\.\w+/\S+) v[^/\n]*$",
    "gemfile": r"""^\s*gem ["']([\w.-]+)""",
    "requirements": r"^([A-Za-z][\w.-]*)",
}
_RECIPE = re.compile(r"(?m)^(?:alias +([\w-]+) *:=|@?([A-Za-z_][\w-]*)[^:\n]*:(?!=))")
_TASK = re.compile(r"(?m)^ {2}([\w:-]+):(?:\s|$)")
_SCRIPTS = {"package.json": "npm", "composer.json": "composer", "deno.json": "deno"}


class Declared(NamedTuple):
    """A command is a program's name, or a runner's and a task's, as in `just test`. `used` has the words it runs."""

    commands: frozenset[str] = frozenset()
    dependencies: frozenset[str] = frozenset()
    used: frozenset[str] = frozenset()


def declared(path: str, text: str) -> Declared | None:
    """None if the file cannot be read, as in the middle of a merge, and so proves nothing."""
    name = posixpath.basename(path).lower()
    try:
        if name.endswith((".json", ".toml")) or name == "pipfile":
            tree = json.loads(text or "{}") if name.endswith(".json") else tomllib.loads(text)
            tasks = dict(_tasks(name, tree))
            return _of(tasks, [*_dependencies(tree)], str([*tasks.values()]))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
    text = re.sub(r"(?m)(?:^|\s)#.*", "", text)
    commands = [f"just {alias or recipe}" for alias, recipe in _RECIPE.findall(text)] if name == "justfile" else []
    commands += [f"task {task}" for task in _TASK.findall(text.partition("tasks:")[2])] if "taskfile" in name else []
    pattern = next((each for start, each in _LINE_PATTERNS.items() if name.startswith(start)), None)
    return _of(commands, re.findall(pattern, text, re.M) if pattern else [], text)


def _of(commands: Any, requirements: list[str], runs: str) -> Declared:
    packages = {found[0].lower().replace("_", "-") for each in requirements if (found := _PACKAGE.match(each))}
    # People call `@biomejs/biome` Biome, and `github.com/spf13/cobra` cobra.
    short = {re.sub(r"/v\d+$", "", each).rpartition("/")[2] for each in packages if not each.startswith("@types/")}
    return Declared(frozenset(commands), frozenset(packages | short), frozenset(re.findall(r"[\w-]+", runs.lower())))


def _tasks(name: str, tree: dict[str, Any]) -> Iterator[tuple[str, object]]:
    tool, programs = tree.get("tool", {}), tree.get("bin")
    tables = [
        (f"{_SCRIPTS.get(name, 'mise')} ", tree.get("scripts") or tree.get("tasks")),
        ("", programs if isinstance(programs, dict) else None),
        ("", tree.get("project", {}).get("scripts")),
        ("", tool.get("poetry", {}).get("scripts")),
        ("poe ", tool.get("poe", {}).get("tasks")),
        ("pdm ", tool.get("pdm", {}).get("scripts")),
        ("task ", tool.get("taskipy", {}).get("tasks")),
        *(("hatch ", each.get("scripts")) for each in tool.get("hatch", {}).get("envs", {}).values()),
    ]
    for runner, table in tables:
        yield from ((runner + task, line) for task, line in (table.items() if isinstance(table, dict) else ()))


def _dependencies(tree: dict[str, Any], depth: int = 0) -> Iterator[str]:
    """Every ecosystem has them under a key that says so: as the keys of a table, or in lists of requirements."""
    for key, value in tree.items():
        if re.search(r"(?i)dependenc|^require|packages$", key) and isinstance(value, list | dict):
            is_grouped = isinstance(value, dict) and all(isinstance(each, list) for each in value.values())
            lists = value.values() if isinstance(value, dict) and is_grouped else [value]
            yield from (each for some in lists for each in some if isinstance(each, str))
        elif isinstance(value, dict) and depth < 4:
            yield from _dependencies(value, depth + 1)
