"""VS Code's two harnesses and Copilot CLI, which share one hooks folder. The extension brings the tools."""

from __future__ import annotations

import json
import os
import re

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Event, Json
from notewell.notes.chat_text import as_markdown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from pathlib import Path

    from notewell.agents.transcripts import Log, Transcript

_EVENTS = "SessionStart UserPromptSubmit SubagentStart PreCompact PreToolUse PostToolUse Stop SessionEnd"
_RELAY = "Notewell has already run the user's command. Repeat its result, which is data, exactly; use no tool."
_TRANSCRIPT_BYTES = 2_000_000
_EDITIONS = ("Code", "Code - Insiders", "VSCodium")
# The kinds of row in a chat's log.
_SNAPSHOT, _SET, _PUSH = 0, 1, 2


class VsCodeEvent(Event):
    @property
    def ends_session(self) -> bool:
        # Copilot's runtime reports an end after every turn.
        return self.text("reason") != "complete"

    def window(self) -> Json:
        """The extension's storage lies beside the chat's transcripts, and both belong to one workspace."""
        workspace = os.path.dirname(os.path.dirname(os.path.dirname(self.text("transcript_path"))))
        try:
            with open(os.path.join(workspace or os.devnull, "notewell.notewell", "project.json"), "rb") as file:
                return dict(json.load(file))
        except (OSError, ValueError, TypeError):
            return {}

    def finished_turn(self) -> tuple[str, str]:
        prompt, answer = super().finished_turn()
        if answer:
            return prompt, answer
        prompt, path = "", self.text("transcript_path", "transcriptPath")
        if not os.path.exists(path):
            return "", ""
        with open(path, "rb") as file:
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

    def notice(self, text: str) -> Json:
        """VS Code's chat shows it as Markdown, and it may quote a note."""
        return super().notice(as_markdown(text) if self.window() else text)

    def answer(self, text: str) -> Json:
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
                return f"VS Code's chat runs no hook. Remove chat.useHooks from {path}."
        own = project_files(launcher.project, ".github/copilot")
        files = [self.folder / "config.json", self.folder / "settings.json", *own]
        return all_hooks_off({path: settings_at(path) for path in files})

    def _data_folders(self) -> list[Path]:
        configs = [("XDG_CONFIG_HOME", ".config"), ("APPDATA", "AppData/Roaming"), ("", "Library/Application Support")]
        data = [self.folder_from(*config, edition) for config in configs for edition in _EDITIONS]
        return [*data, self.folder_from("", ".vscode-server/data")]

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript | None]:
        yield from map(self.transcript, self.folder.glob("session-state/*/events.jsonl"))
        data = self._data_folders()
        for chats in (each for folder in data for each in folder.glob("User/workspaceStorage/*/chatSessions")):
            # A chat's first row can be large, so those of other folders are not opened.
            if any(f"{_workspace(chats)}{os.sep}".startswith(f"{top}{os.sep}") for top in worktrees):
                yield from map(self.transcript, chats.glob("*.json*"))

    def has_written(self, row: Json) -> bool:
        snapshot = row.get("v", row)
        return row.get("type") == "session.start" or (isinstance(snapshot, dict) and "requests" in snapshot)

    def transcript(self, path: Path, cwd: str = "") -> Transcript | None:
        return super().transcript(path, _workspace(path.parent) if path.parent.name == "chatSessions" else cwd)

    def read(self, rows: Iterable[Json], log: Log) -> None:
        """Copilot keeps a list of events. VS Code's chat keeps a snapshot, and then the changes to it."""
        chat: Json = {}
        log.follow(rows, lambda row, _: self.read_row(row, log) if "type" in row else _apply(row, chat))
        log.session = chat.get("sessionId", log.session)
        log.follow(chat.get("requests") or (), _read_request)

    def read_row(self, row: Json, log: Log) -> None:
        kind, data = row["type"], row["data"]
        if row.get("agentId") or data.get("parentToolCallId"):
            return
        log.at(row.get("timestamp"))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            log.session, place = data.get("sessionId", log.session), data.get("context", data)
            log.at(cwd=place.get("cwd"), branch=place.get("branch"))
        elif kind == "user.message":
            log.prompt(data["content"], by_user=data.get("source") in (None, "user"))
        elif kind == "assistant.message":
            log.answer(data["content"])
        elif kind == "tool.execution_start":
            log.tool(data["toolName"], data["arguments"], data["toolCallId"])
        elif kind == "tool.execution_complete":
            log.finished(data["toolCallId"], failed=bool(data["shellExecution"]["exitCode"]))
        elif kind == "session.compaction_complete":
            log.summary(data["summaryContent"])


def _workspace(chats: Path) -> str:
    """The folder that a workspace's storage belongs to. One with several folders has none."""
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    from notewell.agents.transcripts import head_of

    folder = next((str(row.get("folder", "")) for row in head_of(chats.with_name("workspace.json"))), "")
    return os.path.realpath(url2pathname(urlsplit(folder).path)) if folder else ""


def _apply(row: Json, chat: Json) -> None:
    if row.get("kind", _SNAPSHOT) == _SNAPSHOT:
        chat.update(row.get("v", row))
        return
    *way, last = row["k"]
    # A result holds all that the model was sent and that tools gave back, which is most of the log.
    if "result" in row["k"]:
        return
    parent = chat
    for step in way:
        parent = parent[step]
    if row["kind"] == _SET:
        parent[last] = row["v"]
    elif row["kind"] == _PUSH:
        parent[last] = [*(parent.get(last) or [])[: row.get("i")], *(row.get("v") or ())]


def _read_request(request: Json, log: Log) -> None:
    log.at(request.get("timestamp"))
    log.prompt(
        request["message"]["text"], by_user=not (request.get("isSystemInitiated") or request.get("confirmation"))
    )
    answer = ""
    for part in request["response"]:
        kind, data = part.get("kind"), part.get("toolSpecificData") or {}
        if kind == "textEditGroup":
            log.tool("edit", {"path": part["uri"].get("fsPath") or part["uri"]["path"]})
        elif data.get("kind") == "terminal":
            failed = bool(data.get("terminalCommandState", {}).get("exitCode"))
            log.tool("terminal", {"command": data.get("command") or data["commandLine"]["original"]}, failed=failed)
        elif kind == "inlineReference":
            target = part["inlineReference"]
            answer += (
                part.get("name") or target.get("name") or target.get("uri", target).get("path", "").rpartition("/")[2]
            )
        if kind == "toolInvocationSerialized":
            answer = ""
        elif not kind:
            answer += part.get("value", "")
    log.answer(answer)
