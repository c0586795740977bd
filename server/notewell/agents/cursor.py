"""Cursor. Its permissions.json is left alone: creating it would replace the user's in-app list."""

from __future__ import annotations

import json
import re
import sys
from contextlib import suppress

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import OUTPUT_CHARACTERS, Event, Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from notewell.agents.transcripts import Log, Transcript

_EVENTS = (
    "sessionStart beforeSubmitPrompt preCompact preToolUse postToolUse postToolUseFailure afterAgentResponse sessionEnd"
)


class CursorEvent(Event):
    takes_text_before_tools = False
    runs_two_hooks = True

    def __init__(self, hook: str, agent: str, name: str, payload: Json) -> None:
        """A tool's result is JSON inside a text."""
        super().__init__(hook, agent, name, payload)
        self._result: Json = {}
        with suppress(ValueError, TypeError, RecursionError):
            self._result = dict(json.loads(self.text("tool_output")))

    def actions(self) -> tuple[list[str], list[str]]:
        """A call that the user refused or stopped is reported as a failure."""
        was_stopped = self.text("failure_type") == "permission_denied" or self.payload.get("is_interrupt")
        return ([], []) if was_stopped else super().actions()

    @property
    def transcript_path(self) -> str:
        """Its transcripts hold no results, and its hooks tell of every call."""
        return ""

    @property
    def has_failed(self) -> bool:
        return bool(self._result.get("exitCode")) or super().has_failed

    def error(self) -> str:
        if "exitCode" not in self._result:
            return self.text("error_message")[-OUTPUT_CHARACTERS:] or super().error()
        printed = "\n".join(str(text) for name in ("output", "stdout", "stderr") if (text := self._result.get(name)))
        return printed[-OUTPUT_CHARACTERS:] if self.has_failed else ""

    @staticmethod
    def mended(payload: Json, text: str) -> Json:
        is_piped = sys.platform == "win32" and "cursor_version" in payload
        return json.loads(unmangled(text, "mbcs")) if is_piped else payload

    def inject(self, text: str) -> Json:
        return {"additional_context": text, "continue": True} if self.kind == "prompt" else {"additional_context": text}

    def deny_or_ask(self, verdict: str, reason: str) -> Json:
        """Some versions give the model the message that is meant for the user."""
        return {"permission": verdict, "agent_message": reason, "user_message": reason}

    @property
    def silence(self) -> Json | None:
        return {} if self.kind == "before_tool" else None

    def show_result(self, text: str) -> Json:
        return {"continue": False, "user_message": text}

    def notice(self, text: str) -> Json:
        return {}


class Cursor(Agent):
    title = "Cursor"
    program = "cursor"
    location = ("", ".cursor")
    next_step = "Restart Cursor and type /mem status in a chat."
    dialect = CursorEvent
    hooked_clients = ("cursor",)
    instructions = ("AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules/**/*.mdc")
    reads_by_pattern = True

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonDefault, JsonHooks, JsonMember, skill

        hooks = self.folder / "hooks.json"
        server = launcher.server("--no-index", "--project", "${workspaceFolder}")
        return [
            JsonDefault(hooks, ("version",), 1),
            JsonHooks(hooks, {name: {"command": launcher.hook(self.name, name)} for name in _EVENTS.split()}),
            JsonMember(self.folder / "mcp.json", ("mcpServers", "notewell"), server),
            skill(self.folder),
        ]

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript]:
        """Its transcripts say neither where nor when they were written. Their folder and their file's date do."""
        for top in worktrees:
            name = re.sub(r"[^A-Za-z0-9]+", "-", top).strip("-")
            folder = self.folder / "projects" / name / "agent-transcripts"
            yield from (self.transcript(path, top) for path in [*folder.glob("*.jsonl"), *folder.glob("*/*.jsonl")])

    def has_written(self, row: Json) -> bool:
        return "role" in row and "message" in row and "type" not in row

    def read_row(self, row: Json, log: Log) -> None:
        from notewell.agents.transcripts import text_of

        content = row["message"]["content"]
        if row["role"] == "user":
            queries = re.findall(r"(?s)<user_query>(.*)</user_query>", text := text_of(content))
            log.prompt(queries[0] if queries else text)
        elif row["role"] == "assistant":
            log.answer(content)
            for block in (block for block in content if block["type"] == "tool_use"):
                name, given = block["name"], block["input"]
                log.tool(
                    f"mcp__{given.get('server')}__{given.get('toolName')}" if name == "CallMcpTool" else name, given
                )


def unmangled(text: str, code_page: str) -> str:
    """Cursor pipes its UTF-8 through a PowerShell that may read it in the system's code page."""
    try:
        return text.encode(code_page).decode()
    except UnicodeError:
        return text
