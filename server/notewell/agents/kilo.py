"""Kilo. It has no hooks, and gets the index as the MCP server's instructions."""

from __future__ import annotations

from notewell.agents.agent import Agent, Entry, Launcher


class Kilo(Agent):
    title = "Kilo"
    program = "kilo"
    location = ("XDG_CONFIG_HOME", ".config", "kilo")
    next_step = "Start a new session."

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonDefault, JsonMember

        config = self.folder / ("kilo.jsonc" if (self.folder / "kilo.jsonc").exists() else "kilo.json")
        return [
            JsonMember(config, ("mcp", "notewell"), {"type": "local", "command": launcher.arguments("mcp")}),
            JsonDefault(config, ("permission", "notewell_memory_save"), "ask"),
        ]
