"""Kilo, a fork of OpenCode that has a memory of its own."""

from __future__ import annotations

from notewell.agents.agent import Entry, Launcher
from notewell.agents.events import Json
from notewell.agents.opencode import OpenCode, PluginEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from pathlib import Path

_RULES = (".kilo/rules/*.md", ".kilocode/rules/*.md", ".kilocoderules")
# In the order in which they are read.
_CONFIGS = ("config.json", "kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc")
_PLUGIN = "./notewell.js"
_NOT_MIGRATING = "# Notewell: only the user lets Kilo run shell commands without asking.\n"


class KiloEvent(PluginEvent):
    # Its terminal keeps /mem and /memory for that memory.
    chat_command = "$mem"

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
    next_step = "Restart it and type $mem status."
    dialect = KiloEvent

    def entries(self, launcher: Launcher) -> list[Entry]:
        return [*super().entries(launcher), *self._first_start_entries()]

    def reads(self, chain: Sequence[Path], below: Sequence[Path]) -> Iterator[Path]:
        yield from super().reads(chain, below)
        yield from (path for name in _RULES for path in chain[-1].glob(name))

    def plugin_entries(self, source: str) -> list[Entry]:
        """The configuration names the file. For one in the `plugin` folder, Kilo would wait for npm at its start."""
        from notewell.agents.entries import JsonItem, OwnFile, Withdrawn
        from notewell.agents.settings import readable_settings_at

        # Of several lists of plugins only the last counts.
        paths = [self.folder / name for name in _CONFIGS]
        listing = [path for path in paths if readable_settings_at(path).get("plugin") is not None]
        *overridden, last = (JsonItem(path, ("plugin",), _PLUGIN) for path in listing or [self.config()])
        return [OwnFile(self.folder / _PLUGIN, source, "the plugin"), last, *map(Withdrawn, overridden)]

    def _first_start_entries(self) -> list[Entry]:
        """If it finds settings at its first start, Kilo takes them for an old user's and allows every shell command.

        A file tells it not to. Once it has started, and written its `.gitignore`, that file is Kilo's to keep.
        """
        from notewell.agents.entries import OwnFile
        from notewell.notes.store.files import read_text

        marker = self.folder / ".bash-permission-migrated"
        is_new = not marker.exists() and not any((self.folder / name).exists() for name in (*_CONFIGS, "config"))
        has_started = (self.folder / ".gitignore").exists()
        is_ours = marker.exists() and not has_started and read_text(marker) == _NOT_MIGRATING
        if is_new or is_ours:
            return [OwnFile(marker, _NOT_MIGRATING, "so that it still asks before shell commands")]
        return []
