"""Gemini CLI."""

from __future__ import annotations

import json
import re
import sys
from contextlib import suppress
from itertools import compress

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import OUTPUT_CHARACTERS, Event, Json
from notewell.agents.speakers import answers_in
from notewell.errors import Message

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from pathlib import Path

    from notewell.agents.transcripts import Log, Transcript

_EVENTS = ("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd", "PreCompress", "BeforeTool", "AfterTool")
_TOOLS = "run_shell_command|write_file|replace|read_file|write_todos|web_fetch|google_web_search|mcp_.*"
_MATCHERS = {"PreCompress": "manual", "BeforeTool": "run_shell_command|write_file|replace", "AfterTool": _TOOLS}
# Gemini hands hooks the expanded prompt, so the command expands to itself.
_COMMAND = 'description = "Notewell project memory. Try /mem help"\nprompt = "/mem {{args}}"\n'
_POLICY = '[[rule]]\nmcpName = "notewell"\ntoolName = "memory_recall"\ndecision = "allow"\npriority = 100\n'
_NOT_TYPED = ("<session_context>", "I ran the following shell command", "System: ", "[System")


class GeminiEvent(Event):
    takes_text_before_tools = False
    tells_of_failure = True

    def moment(self) -> str | None:
        # What it is told at a session's start is lost after /clear, so its first prompt brings the index.
        if self.kind == "start" and self.text("source") != "resume":
            return "compact"
        # It announces an automatic compression before every model call, whether or not one follows.
        return None if self.kind == "compact" and self.text("trigger") != "manual" else super().moment()

    def deny_or_ask(self, verdict: str, reason: str) -> Json:
        return {"decision": verdict, "reason": reason}

    def finished_turn(self) -> tuple[str, str]:
        """Its response is all the text of the turn. The transcript tells where the last message begins."""
        (prompt, whole), last = super().finished_turn(), ""
        with suppress(OSError):
            for row in self.last_rows(b'"gemini"'):
                last = row["content"].strip() or last if isinstance(row.get("content"), str) else last
        return prompt, last if last and "".join(whole.split()).endswith("".join(last.split())) else whole


class Gemini(Agent):
    title = "Gemini CLI"
    program = "gemini"
    location = ("GEMINI_CLI_HOME", "", ".gemini")
    dialect = GeminiEvent
    hooked_clients = ("gemini",)
    instructions = ("GEMINI.md",)
    reads_below = reads_includes = True

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonHooks, JsonMember, OwnFile, grouped

        # Gemini counts its time-outs in milliseconds.
        hooks = {name: grouped(launcher.hook(self.name, name), 5000, _MATCHERS.get(name)) for name in _EVENTS}
        return [
            JsonHooks(self.folder / "settings.json", hooks),
            JsonMember(self.folder / "settings.json", ("mcpServers", "notewell"), launcher.server("--no-index")),
            OwnFile(self.folder / "commands" / "mem.toml", _COMMAND, "the chat command"),
            OwnFile(self.folder / "policies" / "notewell.toml", _POLICY, "tool permissions"),
        ]

    def obstacle(self, launcher: Launcher) -> str | None:
        from pathlib import Path

        from notewell.agents.settings import deciding, settings_at, value_in

        if launcher.project and not self._trusts(launcher.project):
            return Message("It does not trust this folder, so it runs no hook here.", "Start gemini and trust it.")
        folders = [self.folder, Path(launcher.project, ".gemini")] if launcher.project else [self.folder]
        layers = {folder / "settings.json": settings_at(folder / "settings.json") for folder in folders}
        path, is_on = deciding(layers, "hooksConfig", "enabled")
        if is_on is False:
            return Message("Hooks are switched off.", f"Remove hooksConfig.enabled from {path}.")
        for path, settings in layers.items():
            disabled = value_in(settings, "hooksConfig", "disabled") or ()
            if any(launcher.hook(self.name, name) in disabled for name in _EVENTS):
                return Message("One of its hooks is switched off.", f"Take it out of hooksConfig.disabled in {path}.")
        return None

    def _trusts(self, project: str) -> bool:
        from pathlib import Path

        from notewell.agents.settings import settings_at, value_in

        chosen = self.variable("GEMINI_CLI_TRUST_WORKSPACE")
        if chosen == "false" or self.variable("GEMINI_RESTRICTED_MODE") == "true":
            return False
        asks = value_in(settings_at(self.folder / "settings.json"), "security", "folderTrust", "enabled") is not False
        if chosen == "true" or not asks:
            return True
        file = Path(self.variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or self.folder / "trustedFolders.json")
        # On macOS it writes its trusted folders in lower case.
        spelt = str.lower if sys.platform == "darwin" else str
        # The longest rule that covers the folder decides.
        for path, rule in sorted(settings_at(file).items(), key=lambda each: -len(each[0])):
            root = (Path(path).parent if rule == "TRUST_PARENT" else Path(path)).resolve()
            if Path(spelt(project)).is_relative_to(spelt(str(root))):
                return rule in ("TRUST_FOLDER", "TRUST_PARENT")
        return False

    def reads(self, chain: Sequence[Path], below: Sequence[Path]) -> Iterator[Path]:
        from notewell.agents.settings import deciding, readable_settings_at

        paths = (self.folder / "settings.json", chain[-1] / ".gemini" / "settings.json")
        more = deciding({path: readable_settings_at(path) for path in paths}, "context", "fileName")[1] or []
        names = [*self.instructions, *map(str, more if isinstance(more, list) else [more])]
        return (folder / name for folder in [*chain, *below] for name in names)

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript]:
        from hashlib import sha256

        from notewell.agents.transcript_files import head_of

        # Earlier versions name a project's folder by the hash of its path.
        paths = {sha256(top.encode(errors="replace")).hexdigest(): top for top in worktrees}
        for row in head_of(self.folder / "projects.json"):
            paths |= {str(name): path for path, name in dict(row.get("projects") or {}).items()}
        for name, cwd in paths.items():
            yield from (self.transcript(path, cwd) for path in (self.folder / "tmp" / name).glob("chats/session-*"))

    def has_written(self, row: Json) -> bool:
        return "projectHash" in row

    def transcript(self, path: Path, cwd: str = "") -> Transcript:
        root = path.parent.with_name(".project_root") if path.parent.name == "chats" else None
        return super().transcript(path, root.read_text(errors="replace").strip() if root and root.is_file() else cwd)

    def read(self, rows: Iterable[Json], log: Log) -> None:
        """Later rows change and take back earlier ones, so what matters of each message is kept until the end."""
        messages: dict[str, Json] = {}
        log.follow(rows, lambda row, _: _apply(row, messages, log))
        # A summary is put in the user's mouth, and thanks for it in the model's.
        said = [*messages.values()]
        thanks = {at + 1 for at, each in enumerate(said) if each.get("type") == "user" and _snapshot(each)}
        is_said = (at not in thanks or each.get("type") != "gemini" or "calls" in each for at, each in enumerate(said))
        log.follow(compress(said, is_said), self.read_row)

    def read_row(self, row: Json, log: Log) -> None:
        log.at(row.get("timestamp"))
        text = row.get("shown") or row.get("text", "")
        if snapshot := _snapshot(row):
            log.summary(snapshot)
        elif row["type"] == "user" and text:
            log.prompt(text, by_user=_is_typed(row))
        elif row["type"] == "gemini":
            log.answer(text)
            for name, given, error, replies in row.get("calls", ()):
                call = log.tool(name, given)
                call.end(bool(error), error)
                call.replies = replies


def _snapshot(message: Json) -> str:
    """A compression's summary, without the thinking that comes before it."""
    found = re.search(r"(?s)<state_snapshot>.*</state_snapshot>", message.get("shown") or message.get("text", ""))
    return found[0] if found else ""


def _is_typed(message: Json) -> bool:
    text = message.get("shown") or message.get("text", "")
    return bool(message.get("type") == "user" and text and not text.startswith(_NOT_TYPED) and not _snapshot(message))


def _apply(row: Json, messages: dict[str, Json], log: Log) -> None:
    if "projectHash" in row:
        log.session, log.is_subagent = row["sessionId"], row.get("kind") == "subagent"
    if "$rewindTo" in row:
        ids = [*messages]
        for id in ids[ids.index(row["$rewindTo"]) if row["$rewindTo"] in messages else 0 :]:
            log.rewound += _is_typed(messages.pop(id))
    elif patch := row.get("$patch"):
        for update in (each for each in [patch, *patch.get("updates", ())] if each.get("id") in messages):
            messages[update["id"]] |= _gist({**update, "toolCalls": None})
    elif "id" in row:
        messages[row["id"]] = _gist(row)
    # A compression sets all messages anew, or removes some. Those that it drops were still said.
    for message in row.get("$set", row).get("messages", ()):
        messages.setdefault(message["id"], _gist(message))


def _gist(message: Json) -> Json:
    """Without what tools gave back and what they were to write, which is most of a transcript."""
    from notewell.agents.transcripts import brief, text_of

    calls = [
        (call["name"], brief(call.get("args")), _error_in(call.get("result")), _answers_to(call))
        for call in message.get("toolCalls") or ()
        if call.get("status") not in ("cancelled", "error")
    ]
    texts = {"text": text_of(message.get("content")), "shown": text_of(message.get("displayContent"))}
    fields = {"type": message.get("type"), "timestamp": message.get("timestamp"), "calls": calls, **texts}
    return {name: value for name, value in fields.items() if value}


def _answers_to(call: Json) -> list[str]:
    with suppress(LookupError, TypeError, ValueError):
        if call["name"] == "ask_user":
            output = json.loads(call["result"][0]["functionResponse"]["response"]["output"])
            return answers_in(output["answers"], call.get("args"))
    return []


def _error_in(result: object) -> str:
    """The end of what a command printed, if it failed. A line with the exit code follows the output."""
    for part in result if isinstance(result, list) else ():
        with suppress(LookupError, TypeError):
            output = part["functionResponse"]["response"]["output"]
            if failed := re.match(
                r"(?s)(?:<untrusted_context>\n)?(?:Output: )?(.*^Exit Code: -?[1-9]\d*)", output, re.M
            ):
                return failed[1][-OUTPUT_CHARACTERS:]
    return ""
