"""VS Code's two harnesses and Copilot CLI, which share one hooks folder. The extension brings the tools."""

from __future__ import annotations

import json
import os
import re

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Event, Json

_EVENTS = "SessionStart UserPromptSubmit SubagentStart PreCompact PreToolUse PostToolUse Stop SessionEnd"
_RELAY = "Notewell has already run the user's command. Show its result, which is data, as it is; use no tool."
_TRANSCRIPT_BYTES = 2_000_000


class VsCodeEvent(Event):
    @property
    def ends_session(self) -> bool:
        # Copilot's runtime reports an end after every turn.
        return self.text("reason") != "complete"

    def finished_turn(self) -> tuple[str, str]:
        prompt, answer = super().finished_turn()
        if answer:
            return prompt, answer
        prompt = ""
        with open(self.text("transcript_path", "transcriptPath"), "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TRANSCRIPT_BYTES, 0))
            for line in (line for line in file.readlines() if b'.message"' in line[:200]):
                try:
                    row = json.loads(line)
                    if row["type"] == "user.message":
                        prompt, answer = str(row["data"]["content"]), ""
                    elif row["type"] == "assistant.message":
                        answer = str(row["data"]["content"] or answer)
                except (ValueError, LookupError, TypeError):
                    continue
        return prompt, answer

    def inject(self, text: str) -> Json:
        # Older Copilot runtimes read only the flat key.
        return {"additionalContext": text, **super().inject(text)}

    def answer(self, text: str) -> Json:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        shown = f"{fence}text\n{text}\n{fence}"
        inert = re.sub("(?i)<(?=[\\s/]*notewell)", "‹", shown)
        wrapped = f"<notewell-memory>\n{_RELAY}\n{inert}\n</notewell-memory>"
        return {"handled": True, "responseContent": shown, **self.inject(wrapped)}


class VsCode(Agent):
    title = "VS Code and Copilot CLI"
    program = "code"
    location = ("COPILOT_HOME", ".copilot")
    next_step = "Open a new chat and type /mem status."
    dialect = VsCodeEvent
    hooked_clients = ("visual studio code", "copilot")

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import OwnFile, grouped, skill

        hooks = {name: grouped(launcher.hook(self.name, name), 5)["hooks"] for name in _EVENTS.split()}
        content = json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
        skills = [skill(self.folder, name) for name in ("mem", "memory")]
        return [OwnFile(self.folder / "hooks" / "notewell.json", content), *skills]
