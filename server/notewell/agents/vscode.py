"""VS Code's two harnesses and Copilot CLI, which share one hooks folder. The extension brings the tools."""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Event, Json, last_lines, rows_in
from notewell.agents.speakers import is_outside_tool
from notewell.errors import Message
from notewell.notes.format.chat_text import as_markdown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from pathlib import Path
    from typing import TypeVar

    from notewell.agents.transcripts import Log, Transcript

    T = TypeVar("T")

_EVENTS = "SessionStart UserPromptSubmit SubagentStart PreCompact PreToolUse PostToolUse Stop SessionEnd"
_RELAY = "Notewell has already run the user's command. Repeat its result, which is data, exactly; use no tool."
_EDITIONS = ("Code", "Code - Insiders", "VSCodium")


# A subagent's parent is among this many sessions that were written to last.
_MOST_PARENTS = 8
# Copilot writes its events a moment after they happen, so a hook may have to look again.
_LOOKS, _PAUSE_SECONDS = 10, 0.04


class VsCodeEvent(Event):
    can_ask = True
    runs_two_hooks = True

    def __init__(self, hook: str, agent: str, name: str, payload: Json) -> None:
        super().__init__(hook, agent, name, payload)
        with suppress(OSError):
            if parent := self._parent():
                self.subagent, self.session, self.is_subagent = self.session, parent, True
            elif self.kind == "answer" and self.transcript_path.endswith("events.jsonl"):
                _soon(self._has_answered)

    def _has_answered(self) -> bool:
        rows = [row for row in self.last_rows(b'.message"') if not row.get("agentId")]
        data = rows[-1].get("data") if rows and rows[-1].get("type") == "assistant.message" else None
        return isinstance(data, dict) and not data.get("toolRequests")

    def _parent(self) -> str:
        """To hooks, a subagent of Copilot's is a session. But it has no folder, and its events are in its parent's."""
        folder, file = os.path.split(self.transcript_path)
        if file:
            is_anothers = file == "events.jsonl" and os.path.basename(folder) != self.session
            return os.path.basename(folder) if is_anothers and self._is_named_in(self.transcript_path) else ""
        states = _states()
        if not self.session or os.path.isdir(os.path.join(states, self.session)):
            return ""
        paths = filter(os.path.isfile, (os.path.join(states, each, "events.jsonl") for each in os.listdir(states)))
        latest = sorted(paths, key=os.path.getmtime, reverse=True)[:_MOST_PARENTS]

        def parent() -> str:
            return next((os.path.basename(os.path.dirname(path)) for path in latest if self._is_named_in(path)), "")

        return _soon(parent) if latest and self.kind == "prompt" else parent()

    def _is_named_in(self, events: str) -> bool:
        mark = f'"agentId":{json.dumps(self.session)}'.encode()
        return any(mark in line for line in last_lines(events))

    @property
    def is_outside(self) -> bool:
        """Copilot names another server's tool SERVER-TOOL. In VS Code's chat, an extension's may have a hyphen too."""
        return is_outside_tool(self.tool, is_mcp="-" in self.tool)

    @property
    def ends_session(self) -> bool:
        # Copilot's runtime reports an end after every turn.
        return self.text("reason") != "complete"

    def window(self) -> Json:
        """The extension's storage lies beside the chat's transcripts, and both belong to one workspace."""
        workspace = os.path.dirname(os.path.dirname(os.path.dirname(self.text("transcript_path"))))
        storage = os.path.join(workspace or os.devnull, "notewell.notewell")
        try:
            with open(os.path.join(storage, "project.json"), "rb") as file:
                return dict(json.load(file), storage=storage)
        except (OSError, ValueError, TypeError):
            return {}

    def place(self) -> str:
        """Retry takes the prompt out of Copilot's events, with all that followed. The local harness has no such id."""
        events = os.path.join(_states(), self.session, "events.jsonl")

        def look() -> str:
            found, is_current = "", False
            for row in rows_in(last_lines(events)):
                if row.get("type") in ("session.start", "user.message") and not row.get("agentId"):
                    found, is_current = str(row.get("id") or ""), False
                elif row.get("type") == "hook.start":
                    is_current |= self._is_input(row)
            return found if is_current else ""

        with suppress(OSError, ValueError):
            return _soon(look) if not self.transcript_path and os.path.isdir(os.path.dirname(events)) else ""
        return ""

    def _is_input(self, row: Json) -> bool:
        """Whether an event is this hook's own start. Until that is written, earlier ones may be missing too."""
        from datetime import datetime

        with suppress(LookupError, TypeError, ValueError):
            sent = round(datetime.fromisoformat(self.text("timestamp")).timestamp() * 1000)
            return bool(row["data"]["input"]["timestamp"] == sent)
        return False

    def finished_turn(self) -> tuple[str, str]:
        prompt, answer = super().finished_turn()
        if answer:
            return prompt, answer
        prompt = ""
        for row in (row for row in self.last_rows(b'.message"') if not row.get("agentId")):
            with suppress(LookupError, TypeError):
                if row["type"] == "user.message":
                    prompt, answer = str(row["data"]["content"]), ""
                elif row["type"] == "assistant.message":
                    answer = str(row["data"]["content"] or answer)
        return prompt, answer

    def plan(self) -> list[str] | None:
        """Copilot's list is a table that any statement may change, so the table itself is read."""
        if self.tool != "sql" or self.is_subagent or "todos" not in str(self.payload.get("tool_input")).lower():
            return super().plan()
        from notewell.agents.vscode_sessions import todos_in

        is_a_name = re.fullmatch(r"[\w-]+", self.session)
        return todos_in(VsCode(self.agent).folder / "session-state" / self.session) if is_a_name else None

    def inject(self, text: str) -> Json:
        # Older Copilot runtimes read only the flat key.
        return {"additionalContext": text, **super().inject(text)}

    def show_result(self, text: str) -> Json:
        shown = as_markdown(text)
        inert = re.sub("(?i)<(?=[\\s/]*notewell)", "‹", shown)
        wrapped = f"<notewell-memory>\n{_RELAY}\n{inert}\n</notewell-memory>"
        return {"handled": True, "responseContent": shown, **self.inject(wrapped)}


class VsCode(Agent):
    title = "VS Code (with Copilot CLI)"
    program = "code"
    location = ("COPILOT_HOME", ".copilot")
    next_step = "Open a new chat and type /mem status."
    dialect = VsCodeEvent
    hooked_clients = ("visual studio code", "copilot")
    # Each harness reads some more, but a hook's input does not tell for sure which of them sent it.
    instructions = ("AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md", ".github/instructions/**/*.md")

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import OwnFile, grouped, skill

        hooks = {name: grouped(launcher.hook(self.name, name), 5)["hooks"] for name in _EVENTS.split()}
        content = json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
        skills = [skill(self.folder, name) for name in ("mem", "memory")]
        return [OwnFile(self.folder / "hooks" / "notewell.json", content, "hooks"), *skills]

    def obstacle(self, launcher: Launcher) -> str | None:
        from notewell.agents.settings import all_hooks_off, project_files, settings_at

        for path in (folder / "User" / "settings.json" for folder in self._data_folders()):
            if settings_at(path).get("chat.useHooks") is False:
                return Message("VS Code's chat runs no hook.", f"Remove chat.useHooks from {path}.")
        own = project_files(launcher.project, ".github/copilot")
        files = [self.folder / "config.json", self.folder / "settings.json", *own]
        return all_hooks_off({path: settings_at(path) for path in files})

    def _data_folders(self) -> list[Path]:
        configs = [("XDG_CONFIG_HOME", ".config"), ("APPDATA", "AppData/Roaming"), ("", "Library/Application Support")]
        data = [self.folder_from(*config, edition) for config in configs for edition in _EDITIONS]
        return [*data, self.folder_from("", ".vscode-server/data")]

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript]:
        yield from map(self.transcript, self.folder.glob("session-state/*/events.jsonl"))
        data = self._data_folders()
        for chats in (each for folder in data for each in folder.glob("User/workspaceStorage/*/chatSessions")):
            # A chat's first row can be large, so those of other folders are not opened.
            if any(f"{_workspace(chats)}{os.sep}".startswith(f"{top}{os.sep}") for top in worktrees):
                yield from map(self.transcript, chats.glob("*.json*"))

    def has_written(self, row: Json) -> bool:
        chat = row.get("v", row)
        is_chat = isinstance(chat, dict) and "requests" in chat and ("sessionId" in chat or "responderUsername" in chat)
        return row.get("type") == "session.start" or is_chat

    def transcript(self, path: Path, cwd: str = "") -> Transcript:
        from notewell.agents.vscode_sessions import with_todos

        found = super().transcript(path, _workspace(path.parent) if path.parent.name == "chatSessions" else cwd)
        return with_todos(found) if path.name == "events.jsonl" else found

    def read(self, rows: Iterable[Json], log: Log) -> None:
        from notewell.agents.vscode_sessions import read

        read(rows, log)


def _states() -> str:
    return os.path.join(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"), "session-state")


def _soon(look: Callable[[], T]) -> T:
    for _ in range(_LOOKS):
        if found := look():
            return found
        time.sleep(_PAUSE_SECONDS)
    return look()


def _workspace(chats: Path) -> str:
    """The folder that a workspace's storage belongs to. One with several folders has none."""
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    from notewell.agents.transcript_files import head_of

    folder = next((str(row.get("folder", "")) for row in head_of(chats.with_name("workspace.json"))), "")
    return os.path.realpath(url2pathname(urlsplit(folder).path)) if folder else ""
