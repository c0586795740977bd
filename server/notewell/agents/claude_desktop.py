"""Claude Desktop. It has no hooks and no project folder, so the repository is pinned."""

from __future__ import annotations

import sys
from pathlib import Path

from notewell.agents.agent import Agent, Entry, Launcher


class ClaudeDesktop(Agent):
    title = "Claude Desktop"
    program = "claude-desktop"
    next_step = "Quit it fully and start it again. It uses the project that this command was run in."
    pins_project = True

    @property
    def folder(self) -> Path:
        if sys.platform == "darwin":
            return Path.home() / "Library" / "Application Support" / "Claude"
        if sys.platform == "win32":
            # Installed as a package, it has a roaming folder of its own.
            packaged = self.folder_from("LOCALAPPDATA", "AppData/Local").glob(
                "Packages/Claude_*/LocalCache/Roaming/Claude"
            )
            return next(packaged, self.folder_from("APPDATA", "AppData/Roaming", "Claude"))
        return self.folder_from("XDG_CONFIG_HOME", ".config", "Claude")

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonMember

        server = launcher.server("--project", launcher.project) if launcher.project else launcher.server()
        return [JsonMember(self.folder / "claude_desktop_config.json", ("mcpServers", "notewell"), server)]
