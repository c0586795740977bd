"""Codex CLI. It rejects any key of a hook's output that it does not know."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Event, Json
from notewell.errors import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from pathlib import Path

    from notewell.agents.transcripts import Log, Transcript

_EVENTS = ("SessionStart", "UserPromptSubmit", "SubagentStart", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
_MOST_BYTES = 32 * 1024
_APPROVE = 'Start codex and accept "Hooks need review".'
_SKILL_POLICY = "# Notewell: only the user calls this skill.\npolicy:\n  allow_implicit_invocation: false\n"


class CodexEvent(Event):
    # Its terminal keeps every slash for itself, and calls skills with a dollar sign.
    chat_command = "$mem"

    def is_headless(self) -> bool:
        """Only its transcript tells. A session that `exec` began may go on in the terminal."""
        with suppress(OSError, LookupError, TypeError, AttributeError):
            if self.first_row()["payload"]["originator"] == "codex_exec":
                from notewell.agents.codex_sessions import is_started_by_exec

                starts = [row["payload"] for row in self.last_rows(b'"task_started"')]
                return not starts or is_started_by_exec(starts[-1])
        return False


class Codex(Agent):
    title = "Codex CLI"
    program = "codex"
    location = ("CODEX_HOME", ".codex")
    next_step = 'Start codex, and accept "Hooks need review" if it asks. Then type $mem status.'
    dialect = CodexEvent
    hooked_clients = ("codex",)
    instructions = ("AGENTS.override.md", "AGENTS.md")

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonHooks, OwnFile, TomlTable, grouped, skill

        # Three seconds is the most that Codex allows at a session's end.
        hooks = {name: grouped(launcher.hook(self.name, name), 3) for name in _EVENTS}
        approvals = {"memory_save": {"approval_mode": "prompt"}, "memory_recall": {"approval_mode": "approve"}}
        server = {**launcher.server("--no-index"), "tools": approvals}
        return [
            JsonHooks(self.folder / "hooks.json", hooks),
            TomlTable(self.folder / "config.toml", ("mcp_servers", "notewell"), server),
            skill(self.folder),
            OwnFile(self.folder / "skills" / "mem" / "agents" / "openai.yaml", _SKILL_POLICY, "the chat command"),
        ]

    def obstacle(self, launcher: Launcher) -> str | None:
        import tomllib
        from pathlib import Path

        from notewell.agents.settings import deciding, settings_at, value_in

        config = settings_at(self.folder / "config.toml", tomllib.loads)
        layers = {self.folder / "config.toml": config}
        # It reads a project's own settings only if it trusts the project.
        if launcher.project and _trusts(config, launcher.project):
            own = Path(launcher.project, ".codex", "config.toml")
            layers[own] = settings_at(own, tomllib.loads)
        # The switch's earlier name counts where no file has the present one.
        switch = "hooks" if deciding(layers, "features", "hooks")[0] else "codex_hooks"
        path, is_on = deciding(layers, "features", switch)
        if is_on is False:
            return Message("Hooks are switched off.", f"Remove {switch} = false from the features in {path}.")
        return self._unapproved(value_in(config, "hooks", "state") or {})

    def _unapproved(self, states: Json) -> str | None:
        """An approval names a hook by its file, event and position, and holds for the hook as it was then."""
        from notewell.agents import jsonc
        from notewell.agents.entries import our_hooks

        path = self.folder / "hooks.json"
        try:
            text = path.read_text("utf-8")
            json.loads(text)
        except ValueError:
            return Message(
                f"It cannot read {path}.", "Save that as strict JSON in UTF-8, with no comment and no byte order mark."
            )
        for event in _EVENTS:
            name = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
            for position in our_hooks(text, event):
                keys = [f"{file}:{name}:{position[2]}:{position[-1]}" for file in (path, path.resolve())]
                state: Json = next(filter(None, map(states.get, keys)), {})
                if not state.get("enabled", True):
                    return Message(f"Its {event} hook is switched off.", "Start codex, and switch it on under /hooks.")
                matcher = jsonc.get(text, (*position[:3], "matcher"))
                if state.get("trusted_hash") != _hash(name, matcher, jsonc.get(text, position)):
                    return Message(f"Its {event} hook is not approved, so it does not run.", _APPROVE)
        return None

    def own_memory(self, project: str) -> str:
        """It has that of all projects."""
        return str(self.folder / "memories")

    def reads(self, chain: Sequence[Path], below: Sequence[Path]) -> Iterator[Path]:
        """In each folder, the first that there is."""
        from notewell.agents.settings import value_in

        config = self._config()
        others = config.get("project_doc_fallback_filenames")
        names = [*self.instructions, *map(str, others if isinstance(others, list) else ())]
        for folder in chain if value_in(config, "projects", str(chain[0]), "trust_level") != "untrusted" else ():
            yield from [folder / name for name in names if (folder / name).is_file()][:1]

    def most_bytes(self) -> int:
        most = self._config().get("project_doc_max_bytes")
        return most if isinstance(most, int) else _MOST_BYTES

    def _config(self) -> Json:
        import tomllib

        from notewell.agents.settings import readable_settings_at

        return readable_settings_at(self.folder / "config.toml", tomllib.loads)

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript]:
        folders = (self.folder / name for name in ("sessions", "archived_sessions"))
        paths = (path for folder in folders for path in folder.rglob("rollout-*"))
        return (self.transcript(path) for path in paths if path.name.endswith((".jsonl", ".jsonl.zst")))

    def has_written(self, row: Json) -> bool:
        return row.get("type") == "session_meta"

    def read(self, rows: Iterable[Json], log: Log) -> None:
        from notewell.agents.codex_sessions import Reader

        log.follow(rows, Reader().read_row)


def _trusts(config: Json, project: str) -> bool:
    """A linked worktree that the user has not decided on is trusted if the main one is."""
    from notewell.agents.settings import value_in
    from notewell.notes.store.identity import repository_at

    place = repository_at(project)
    own, main = (
        value_in(config, "projects", top, "trust_level") for top in (project, place.canonical if place else "")
    )
    return bool((own or main) == "trusted")


def _hash(event: str, matcher: str | None, hook: Json) -> str:
    """The hash by which Codex knows that a hook is the one that was approved."""
    from hashlib import sha256

    identity = {"event_name": event, "hooks": [{"async": False, **hook}], **({"matcher": matcher} if matcher else {})}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"
