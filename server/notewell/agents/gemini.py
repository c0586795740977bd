"""Gemini CLI."""

from __future__ import annotations

import sys

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Event

_EVENTS = ("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd", "PreCompress", "AfterTool")
_MATCHERS = {"PreCompress": "manual", "AfterTool": "run_shell_command|write_file|replace|read_file|write_todos"}
# Gemini hands hooks the expanded prompt, so the command expands to itself.
_COMMAND = 'description = "Notewell project memory. Try /mem help"\nprompt = "/mem {{args}}"\n'
_POLICY = '[[rule]]\nmcpName = "notewell"\ntoolName = "memory_recall"\ndecision = "allow"\npriority = 100\n'


class GeminiEvent(Event):
    takes_text_before_tools = False

    def moment(self) -> str | None:
        # What it is told at a session's start is lost after /clear, so its first prompt brings the index.
        if self.kind == "start" and self.text("source") != "resume":
            return "compact"
        # It announces an automatic compression before every model call, whether or not one follows.
        return None if self.kind == "compact" and self.text("trigger") != "manual" else super().moment()


class Gemini(Agent):
    title = "Gemini CLI"
    program = "gemini"
    location = ("GEMINI_CLI_HOME", "", ".gemini")
    dialect = GeminiEvent
    hooked_clients = ("gemini",)

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonHooks, JsonMember, OwnFile, grouped

        # Gemini counts its time-outs in milliseconds.
        hooks = {name: grouped(launcher.hook(self.name, name), 5000, _MATCHERS.get(name)) for name in _EVENTS}
        return [
            JsonHooks(self.folder / "settings.json", hooks),
            JsonMember(self.folder / "settings.json", ("mcpServers", "notewell"), launcher.server("--no-index")),
            OwnFile(self.folder / "commands" / "mem.toml", _COMMAND),
            OwnFile(self.folder / "policies" / "notewell.toml", _POLICY),
        ]

    def obstacle(self, launcher: Launcher) -> str | None:
        from pathlib import Path

        from notewell.agents import jsonc
        from notewell.store.files import read_text

        settings = read_text(self.folder / "settings.json")
        trust = self.folder / "trustedFolders.json"
        if jsonc.get(settings, ("hooksConfig", "enabled")) is False:
            return "Hooks are switched off. Remove hooksConfig.enabled from its settings.json."
        if not launcher.project or jsonc.get(settings, ("security", "folderTrust", "enabled")) is False:
            return None
        # On macOS it writes its trusted folders in lower case.
        spelt = str.lower if sys.platform == "darwin" else str
        for path, rule in jsonc.get(read_text(trust), ()).items() if trust.exists() else ():
            root = Path(spelt(path)).parent if rule == "TRUST_PARENT" else Path(spelt(path))
            if rule != "DO_NOT_TRUST" and Path(spelt(launcher.project)).is_relative_to(root):
                return None
        return "It does not trust this folder, so it runs no hook here. Start gemini and trust it."
