"""Claude Code."""

from __future__ import annotations

import os
import re

from notewell.agents.agent import Agent, Entry, Launcher, folder_from
from notewell.agents.events import Event, Json

_TOOLS = "Bash|PowerShell|Edit|Write|MultiEdit|NotebookEdit|TodoWrite"
_EVENTS = (
    "SessionStart UserPromptSubmit SubagentStart Stop SessionEnd PreToolUse PostToolUse PostToolUseFailure PostCompact"
)


class ClaudeCodeEvent(Event):
    def __init__(self, hook: str, agent: str, name: str, payload: Json) -> None:
        super().__init__(hook, agent, name, payload)
        self.first_folder = os.environ.get("CLAUDE_PROJECT_DIR")

    @staticmethod
    def other_sender(payload: Json) -> str | None:
        # Cursor and VS Code also run the hooks in Claude Code's settings, with input of their own shape.
        if "cursor_version" in payload:
            return "cursor"
        return "vscode" if "timestamp" in payload else None

    def answer(self, text: str) -> Json:
        hidden = {"hookEventName": self.name, "suppressOriginalPrompt": True}
        return {**super().answer(text), "hookSpecificOutput": hidden}


class ClaudeCode(Agent):
    title = "Claude Code"
    program = "claude"
    location = ("CLAUDE_CONFIG_DIR", ".claude")
    dialect = ClaudeCodeEvent
    hooked_clients = ("claude-code",)

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonHooks, JsonItem, JsonMember, JsonOffer, grouped, skill

        settings = self.folder / "settings.json"
        servers = folder_from("CLAUDE_CONFIG_DIR", "", ".claude.json")
        lines = {name: launcher.hook(self.name, name, or_bash=True) for name in _EVENTS.split()}
        hooks = {name: grouped(line, 5, _TOOLS if "Tool" in name else None) for name, line in lines.items()}
        return [
            JsonHooks(settings, hooks),
            JsonItem(settings, ("permissions", "allow"), "mcp__notewell__memory_recall"),
            # An ask rule outranks any allow rule, so saving asks even after "always allow", until the user removes it.
            JsonOffer(settings, ("permissions", "ask"), "mcp__notewell__memory_save"),
            JsonMember(servers, ("mcpServers", "notewell"), {"type": "stdio", **launcher.server("--no-index")}),
            skill(self.folder),
        ]

    def obstacle(self, launcher: Launcher) -> str | None:
        from notewell.agents import jsonc
        from notewell.store.files import read_text

        settings = self.folder / "settings.json"
        is_off = jsonc.get(read_text(settings), ("disableAllHooks",))
        return f"Hooks are switched off. Remove disableAllHooks from {settings}." if is_off else None

    def own_memory(self, project: str) -> str | None:
        folder = self.folder / "projects" / re.sub(r"[^A-Za-z0-9]", "-", project) / "memory"
        return str(folder) if any(folder.glob("*.md")) else None
