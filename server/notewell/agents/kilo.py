"""Kilo, a fork of OpenCode that has a memory of its own."""

from __future__ import annotations

from notewell.agents.events import Json
from notewell.agents.opencode import OpenCode, PluginEvent


class KiloEvent(PluginEvent):
    def brief(self, text: str, reminder: str, receipt: Json) -> Json:
        """A linked folder's notes are in our index, which knows the retired ones, so Kilo's list of them gives way."""
        answer = super().brief(text, reminder, receipt)
        if folder := receipt.get("kilo_folder"):
            opening = f"```kilo-memory-v1 context_not_instruction\nscope: project\nroot: {folder}\n"
            answer["replaces"] = {"from": opening, "to": "\n```"}
        return answer


class Kilo(OpenCode):
    title = "Kilo"
    program = "kilo"
    location = ("XDG_CONFIG_HOME", ".config", "kilo")
    dialect = KiloEvent
