"""The kinds of entry that we put into an agent's configuration. Each can add itself to a text, and take itself out."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import tomlkit

from notewell.agents import AGENTS, jsonc
from notewell.agents.agent import Entry
from notewell.agents.events import Json

T = TypeVar("T")

_OUR_HOOK = re.compile(rf"notewell\S*\s(?:.*\s)?hook (?:{'|'.join(AGENTS)}) ")
_OUR_FILE = re.compile(r"""(?m)^(?:description(?:: | = ")Notewell project memory\. |# Notewell: only the user)""")
# By the section of a file that holds the entry.
_PURPOSES = {
    "plugin": "the plugin",
    "mcp": "the MCP server",
    "mcpServers": "the MCP server",
    "mcp_servers": "the MCP server",
    "permission": "tool permissions",
    "permissions": "tool permissions",
}
_SKILL = """---
name: {name}
description: Notewell project memory. Follow it with help, status, remember, recall or forget.
argument-hint: on | status | remember TEXT | recall QUERY | forget QUERY | learn | tidy | help
disable-model-invocation: true
---
Notewell's prompt hook runs this command itself. If its result is in your context, show that to the user as it is;
for `learn` and `tidy` it is a page, with which you do as that page says.
If there is none, the hook did not run and nothing was done: say so, and suggest `notewell doctor`.
Do not imitate the command.
"""


@dataclass
class OwnFile(Entry):
    path: Path
    content: str
    purpose: str

    def add(self, text: str) -> str:
        if text.strip() and not self._is_ours(text):
            raise ValueError("it is not Notewell's")
        return self.content

    def remove(self, text: str) -> str:
        return "" if self._is_ours(text) else text

    def _is_ours(self, text: str) -> bool:
        return "notewell" in text.lower() if self.path.stem == "notewell" else _OUR_FILE.search(text) is not None


@dataclass
class NpmDefaults(Entry):
    """Lines of an `.npmrc`, under a comment that marks them as ours. A setting that the user has made stands."""

    path: Path
    reason: str
    settings: dict[str, object]
    purpose = "a quick start when offline"

    def add(self, text: str) -> str:
        if self.remove(text) != text:
            return text
        due = [name for name in self.settings if not re.search(rf"(?m)^\s*{name}\s*=", text)]
        lines = [f"# Notewell: {self.reason}", *(f"{name}={self.settings[name]}" for name in due)] if due else []
        return "".join(line + jsonc.newline_of(text) for line in lines) + text

    def remove(self, text: str) -> str:
        ours = "|".join(f"{name}={value}" for name, value in self.settings.items())
        return re.sub(rf"(?m)^# Notewell: .*\n(?:(?:{ours})\r?$\n?)*", "", text)


@dataclass
class _Value(Entry, Generic[T]):
    path: Path
    where: tuple[str, ...]
    value: T

    def __post_init__(self) -> None:
        self.purpose = _PURPOSES.get(self.where[0], "")


class JsonMember(_Value[Json]):
    """A member of ours. Fields that the user added to it stay."""

    def add(self, text: str) -> str:
        for name, value in self.value.items():
            text = jsonc.put(text, (*self.where, name), value)
        return text

    def remove(self, text: str) -> str:
        return _prune(text, self.where)


class JsonDefault(_Value[object]):
    """A value that is set only if the user has none."""

    def add(self, text: str) -> str:
        return text if jsonc.get(text, self.where) is not None else jsonc.put(text, self.where, self.value)

    def remove(self, text: str) -> str:
        # The file's other content may need it, as with a version.
        is_ours = "notewell" in self.where[-1] and jsonc.get(text, self.where) == self.value
        return _prune(text, self.where) if is_ours else text


class JsonItem(_Value[str]):
    def add(self, text: str) -> str:
        return text if self.value in _items(text, self.where) else _append(text, self.where, self.value)

    def remove(self, text: str) -> str:
        items = _items(text, self.where)
        return _prune(text, (*self.where, items.index(self.value))) if self.value in items else text


class JsonOffer(JsonItem):
    is_optional = True


class Withdrawn(Entry):
    """An entry that no longer belongs in its file, so that `install` takes it out too."""

    def __init__(self, entry: Entry) -> None:
        self.path, self.purpose, self._entry = entry.path, entry.purpose, entry

    def add(self, text: str) -> str:
        return self.remove(text)

    def remove(self, text: str) -> str:
        return self._entry.remove(text)


@dataclass
class JsonHooks(Entry):
    """One item for each event, appended or updated in place: Codex ties its approval to a hook's position."""

    path: Path
    events: dict[str, Json]
    purpose = "hooks"

    def add(self, text: str) -> str:
        for event, item in self.events.items():
            ours = our_hooks(text, event)
            if not ours:
                text = _append(text, ("hooks", event), item)
            elif _shares_group(text, ours[0]):
                text = jsonc.put(text, ours[0], item["hooks"][0])
            else:
                text = jsonc.put(text, ours[0][:3], item)
        return text

    def remove(self, text: str) -> str:
        events = jsonc.get(text, ("hooks",))
        for event in events if isinstance(events, dict) else ():
            for position in reversed(our_hooks(text, event)):
                text = _prune(text, position if _shares_group(text, position) else position[:3])
        return text


class TomlTable(_Value[Json]):
    """A table of ours. Fields that the user added to it stay."""

    def add(self, text: str) -> str:
        document, plain = _toml(text)
        parent, name = self.where
        ours = plain.get(parent, {}).get(name) if isinstance(plain.get(parent, {}), dict) else None
        if isinstance(ours, dict):
            for key, value in self.value.items():
                if key not in ours or (ours[key] != value and not isinstance(value, dict)):
                    document[parent][name][key] = value
            return tomlkit.dumps(document)
        newline = jsonc.newline_of(text)
        if text:
            text += newline if text.endswith("\n") else newline * 2
        text += tomlkit.dumps({parent: {name: self.value}}).replace("\n", newline)
        # An inline table cannot be extended, which this reports.
        _toml(text)
        return text

    def remove(self, text: str) -> str:
        document, plain = _toml(text)
        parent, name = self.where
        if not isinstance(plain.get(parent), dict) or name not in plain[parent]:
            return text
        # Cutting lines keeps the comments below our table, which a TOML library would take with it.
        section = rf"(?m)(?:^\r?\n)?^\[{parent}\.{name}[].].*\n?(?:[ \t]*[\w\"'\]].*\n?)*"
        cut = re.sub(section, "", text)
        del plain[parent][name], document[parent][name]
        try:
            is_exact = {parent: {}, **_toml(cut)[1]} == plain
        except ValueError:
            is_exact = False
        return cut if is_exact else tomlkit.dumps(document)


def skill(folder: Path, name: str = "mem") -> OwnFile:
    return OwnFile(folder / "skills" / name / "SKILL.md", _SKILL.format(name=name), "the chat command")


def grouped(command: str, timeout: int, matcher: str | None = None) -> Json:
    """A hook in the shape that Claude Code, Codex and Gemini share."""
    hooks = [{"type": "command", "command": command, "timeout": timeout}]
    return {"matcher": matcher, "hooks": hooks} if matcher else {"hooks": hooks}


def our_hooks(text: str, event: str) -> list[tuple[str | int, ...]]:
    """The path of each hook of ours for an event, whether it is an item itself or in an item's group."""
    found: dict[tuple[str | int, ...], object] = {}
    for number, item in enumerate(_items(text, ("hooks", event))):
        found["hooks", event, number] = item
        group = item.get("hooks") if isinstance(item, dict) else None
        for index, hook in enumerate(group if isinstance(group, list) else ()):
            found["hooks", event, number, "hooks", index] = hook
    commands = {where: str(hook.get("command")) for where, hook in found.items() if isinstance(hook, dict)}
    return [where for where, command in commands.items() if _OUR_HOOK.search(command.replace("'", ""))]


def _shares_group(text: str, position: jsonc.Path) -> bool:
    return len(position) > 3 and len(_items(text, position[:-1])) > 1


def _append(text: str, where: jsonc.Path, item: object) -> str:
    return jsonc.put(text, (*where, len(_items(text, where))), item)


def _items(text: str, where: jsonc.Path) -> list[Any]:
    items = jsonc.get(text, where)
    return items if isinstance(items, list) else []


def _prune(text: str, where: jsonc.Path) -> str:
    """Removes a value, and the containers that it leaves empty."""
    if jsonc.get(text, where) is None:
        return text
    text = jsonc.remove(text, where)
    return _prune(text, where[:-1]) if len(where) > 1 and not jsonc.get(text, where[:-1]) else text


def _toml(text: str) -> tuple[Any, Json]:
    try:
        plain = tomllib.loads(text)
        return tomlkit.parse(text), plain
    except ValueError as error:
        where = re.search(r"line \d+", str(error))
        raise ValueError(f"{where.group() if where else 'its end'} is not valid TOML, or cannot be extended") from None
