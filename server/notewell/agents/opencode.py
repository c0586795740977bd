"""OpenCode. It has no hooks, so `plugin.js` runs ours for its events, and applies what they answer."""

from __future__ import annotations

import json
from contextlib import suppress

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Event, Json
from notewell.agents.opencode_sessions import command_line_of, replies_to, sessions_in, typed_in, written_in
from notewell.agents.speakers import Asides, is_outside_tool
from notewell.errors import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from pathlib import Path

    from notewell.agents.transcripts import Transcript

_BLANK_SETUP = '{ hook: [], tools: [], guarded: [], command: "" }'
_GUARDED = ("bash", "edit", "multiedit", "write", "apply_patch")
_TOOLS = (*_GUARDED, "read", "todowrite")
_TOOLS_OF_OTHERS = ("webfetch", "websearch", "codesearch", "read_mcp_resource", "question")
# Before it loads a plugin, it waits for npm to fetch a package of its own. Offline, npm would retry for over a minute.
_NPM_REASON = "with a plugin here, every start waits for npm until it has once reached its registry."
_NPM_SETTINGS: dict[str, object] = {"fetch-retries": 0, "fetch-timeout": 10000}


class PluginEvent(Event):
    """The plugin sends a message as its `parts`, and with a prompt a `source` for as long as it has no index."""

    takes_text_before_tools = False
    tells_of_failure = True

    def __init__(self, hook: str, agent: str, name: str, payload: Json) -> None:
        super().__init__(hook, agent, name, payload)
        self._written = written_in(payload.get("parts"))
        self.prompt = typed_in(self._written) if self.kind == "prompt" and not self.is_subagent else ""

    def command(self) -> tuple[str, str] | None:
        """A command with a template is the user's own, also if they have named it mem."""
        return None if any(map(command_line_of, self._written)) else super().command()

    def moment(self) -> str | None:
        if self.is_subagent and self.kind in ("start", "prompt"):
            return "subagent" if self.text("source") else None
        if self.kind == "prompt" and self.text("source") == "clear":
            return "restart"
        return super().moment()

    @property
    def has_failed(self) -> bool:
        return bool(self.payload.get("exit"))

    def actions(self) -> tuple[list[str], list[str]]:
        return ([], []) if self.payload.get("is_mcp") else super().actions()

    @property
    def is_outside(self) -> bool:
        return is_outside_tool(self.tool, is_mcp=bool(self.payload.get("is_mcp")))

    def replies(self) -> list[str]:
        given, answers, error = map(self.payload.get, ("tool_input", "answers", "error"))
        return replies_to(self.tool, given, answers, error, is_outside=self.is_outside)

    def completed(self, asides: Asides) -> Asides:
        asides.remarks = [part["text"] for part in written_in(self.payload.get("earlier"))]
        return asides

    def display(self, text: str) -> Json:
        """It stores what it shows, and some providers reject an empty message."""
        return {"shown": text.rstrip()} if text.strip() else {}

    def finished_turn(self) -> tuple[str, str]:
        return "", "\n".join(part["text"] for part in self._written)

    def summary(self) -> str:
        return self.finished_turn()[1]

    def inject(self, text: str) -> Json:
        return {"context": text}

    def brief(self, text: str, reminder: str, receipt: Json) -> Json:
        """The plugin adds the index to every request, and the rest to one message."""
        if receipt.get("has_index"):
            return {"index": text, **self.inject(reminder)}
        return super().brief(text, reminder, receipt)

    def deny_or_ask(self, verdict: str, reason: str) -> Json:
        return {"denial": reason}

    def show_result(self, text: str) -> Json:
        return {"result": text}

    def notice(self, text: str) -> Json:
        return {"notice": text}


class OpenCode(Agent):
    title = "OpenCode"
    program = "opencode"
    location = ("XDG_CONFIG_HOME", ".config", "opencode")
    next_step = "Restart it and type /mem status."
    # It names no `hooked_clients`: where an MCP entry is all that was installed, that has to bring the index.
    dialect: type[Event] = PluginEvent
    instructions: tuple[str, ...] = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
    true_words = (*Agent.true_words, "y")

    def entries(self, launcher: Launcher) -> list[Entry]:
        from importlib.resources import files

        from notewell.agents.entries import JsonDefault, JsonMember

        tools = {"tools": [*_TOOLS, *_TOOLS_OF_OTHERS], "guarded": _GUARDED}
        setup = {"hook": launcher.arguments("hook", self.name), **tools, "command": self.dialect.chat_command}
        source = files("notewell.agents").joinpath("plugin.js").read_text("utf-8")
        config, server = self.config(), {"type": "local", "command": launcher.arguments("mcp", "--no-index")}
        return [
            *self.plugin_entries(source.replace(_BLANK_SETUP, json.dumps(setup))),
            JsonMember(config, ("mcp", "notewell"), server),
            JsonDefault(config, ("permission", "notewell_memory_save"), "ask"),
        ]

    def plugin_entries(self, source: str) -> list[Entry]:
        from notewell.agents.entries import NpmDefaults, OwnFile

        plugin = OwnFile(self.folder / "plugin" / "notewell.js", source, "the plugin")
        return [plugin, NpmDefaults(self.folder / ".npmrc", _NPM_REASON, _NPM_SETTINGS)]

    def obstacle(self, launcher: Launcher) -> str | None:
        name = f"{self.program.upper()}_PURE"
        return Message(f"{name} is set, so {self.title} loads no plugin.", "Unset it.") if self.is_true(name) else None

    def reads(self, chain: Sequence[Path], below: Sequence[Path]) -> Iterator[Path]:
        """The first name that any folder of the chain has, and further down the first in each folder."""
        from notewell.agents.settings import readable_settings_at

        is_off = any(self.is_true(f"{self.program.upper()}_DISABLE_CLAUDE_CODE{end}") for end in ("", "_PROMPT"))
        names = [name for name in self.instructions if not (is_off and name == "CLAUDE.md")]
        for folders in (chain, *([each] for each in below)):
            found = ([folder / name for folder in folders if (folder / name).is_file()] for name in names)
            yield from next(filter(None, found), [])
        for path in (self.config(), *(chain[0] / f"{self.name}.{ending}" for ending in ("json", "jsonc"))):
            patterns = readable_settings_at(path).get("instructions")
            for pattern in map(str, patterns if isinstance(patterns, list) else ()):
                with suppress(ValueError, NotImplementedError):
                    yield from chain[0].glob(pattern)

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript]:
        for path in self.folder_from("XDG_DATA_HOME", ".local/share", self.name).glob(f"{self.name}*.db"):
            yield from sessions_in(path, self.name)

    def config(self) -> Path:
        """It reads both files, so our entry stays in the one that has it."""
        from notewell.agents.settings import readable_settings_at, value_in

        plain, commented = (self.folder / f"{self.name}.{ending}" for ending in ("json", "jsonc"))
        for path in (commented, plain):
            if value_in(readable_settings_at(path), "mcp", "notewell") is not None:
                return path
        return commented if commented.exists() else plain
