"""Claude Code."""

from __future__ import annotations

import json
import os
import re

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Event, Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from pathlib import Path

    from notewell.agents.transcripts import Log, Transcript

_TOOLS = "Bash|PowerShell|Edit|Write|MultiEdit|NotebookEdit|TodoWrite"
_EVENTS = (
    "SessionStart UserPromptSubmit SubagentStart Stop SessionEnd PreToolUse PostToolUse PostToolUseFailure PostCompact"
)
_NOT_TYPED = ("<command-", "<local-command-", "<bash-", "[Request interrupted")
# A longer name of a project's folder is cut, and ends in a hash.
_NAME_LENGTH = 200


class ClaudeCodeEvent(Event):
    tells_of_failure = True

    def __init__(self, hook: str, agent: str, name: str, payload: Json) -> None:
        super().__init__(hook, agent, name, payload)
        self.first_folder = os.environ.get("CLAUDE_PROJECT_DIR")

    @staticmethod
    def other_sender(payload: Json) -> str | None:
        # Cursor and VS Code also run the hooks in Claude Code's settings, with input of their own shape.
        if "cursor_version" in payload:
            return "cursor"
        return "vscode" if "timestamp" in payload else None

    def answer(self, text: str) -> Json:
        hidden = {"hookEventName": self.name, "suppressOriginalPrompt": True}
        return {**super().answer(text), "hookSpecificOutput": hidden}


class ClaudeCode(Agent):
    title = "Claude Code"
    program = "claude"
    location = ("CLAUDE_CONFIG_DIR", ".claude")
    dialect = ClaudeCodeEvent
    hooked_clients = ("claude-code",)
    instructions = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md")

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonHooks, JsonItem, JsonMember, JsonOffer, grouped, skill

        settings = self.folder / "settings.json"
        servers = self.folder_from("CLAUDE_CONFIG_DIR", "", ".claude.json")
        lines = {name: launcher.hook(self.name, name, or_bash=True) for name in _EVENTS.split()}
        hooks = {name: grouped(line, 5, _TOOLS if "Tool" in name else None) for name, line in lines.items()}
        return [
            JsonHooks(settings, hooks),
            JsonItem(settings, ("permissions", "allow"), "mcp__notewell__memory_recall"),
            # An ask rule outranks any allow rule, so saving asks even after "always allow", until the user removes it.
            JsonOffer(settings, ("permissions", "ask"), "mcp__notewell__memory_save"),
            JsonMember(servers, ("mcpServers", "notewell"), {"type": "stdio", **launcher.server("--no-index")}),
            skill(self.folder),
        ]

    def obstacle(self, launcher: Launcher) -> str | None:
        from notewell.agents.settings import all_hooks_off, project_files, readable_settings_at

        for name in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"):
            if self.is_true(name):
                return f"{name} is set, so it runs no hook. Unset it."
        # It passes over a file that is not strict JSON.
        user = self.folder / "settings.json"
        files = [user, *project_files(launcher.project, ".claude")]
        layers = {path: readable_settings_at(path, json.loads) for path in files}
        if not layers[user]:
            return f"It cannot read {user}. Save that as strict JSON, with no comment and no trailing comma."
        return all_hooks_off(layers)

    def own_memory(self, project: str) -> str | None:
        from notewell.agents.settings import readable_settings_at

        if chosen := readable_settings_at(self.folder / "settings.json").get("autoMemoryDirectory"):
            return str(self.folder_from("", str(chosen).removeprefix("~/")))
        if chosen := self._chosen_folder():
            return str(chosen / "memory")
        usual = self.folder / "projects" / _folder_name(project)
        cut = self._folders(project) if len(usual.name) == _NAME_LENGTH else iter(())
        return str(next(cut, usual) / "memory")

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript | None]:
        folders = {folder for top in worktrees for folder in self._folders(top)}
        folders.update(filter(None, [self._chosen_folder()]))
        return (self.transcript(path) for folder in folders for path in folder.glob("*.jsonl"))

    def has_written(self, row: Json) -> bool:
        return row.get("type") in ("user", "assistant") and "message" in row

    def read_row(self, row: Json, log: Log) -> None:
        if row.get("isSidechain"):
            log.is_subagent |= not log.cwd
            return
        log.session = row.get("sessionId", log.session)
        log.at(row.get("timestamp"), row.get("cwd"), row.get("gitBranch"))
        if row["type"] == "attachment" and row["attachment"].get("commandMode") == "prompt":
            # The user typed it while the agent was at work.
            log.prompt(row["attachment"]["prompt"], by_user=_is_typed(row["attachment"]))
        content = row["message"]["content"]
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        if row["type"] == "assistant" and not row.get("isApiErrorMessage"):
            log.answer(blocks)
            for block in (block for block in blocks if block["type"] == "tool_use"):
                log.tool(block["name"], block["input"], block["id"])
        elif results := [block for block in blocks if block["type"] == "tool_result"]:
            for result in results:
                log.finished(result["tool_use_id"], failed=str(result.get("content")).startswith("Exit code"))
        elif row.get("isCompactSummary"):
            log.summary(blocks)
        elif row["type"] == "user" and (row.get("hookFeedback") or not row.get("isMeta")):
            log.prompt(blocks, by_user=_is_typed(row) and not blocks[0].get("text", "").startswith(_NOT_TYPED))

    def _chosen_folder(self) -> Path | None:
        """It takes a name for the project's folder only together with a configuration folder."""
        name = self.variable("CLAUDE_CODE_PROJECT_DIR_NAME") or ""
        is_taken = self.variable("CLAUDE_CONFIG_DIR") and re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)
        return self.folder / "projects" / name if is_taken else None

    def _folders(self, top: str) -> Iterator[Path]:
        """Of the sessions that began in this folder or below it, or in another whose name starts alike."""
        return (self.folder / "projects").glob(f"{_folder_name(top)}*")


def _folder_name(path: str) -> str:
    # It is JavaScript, to which an emoji is two characters.
    return re.sub(r"[^A-Za-z0-9]", lambda each: "--" if ord(each[0]) > 0xFFFF else "-", path)[:_NAME_LENGTH]


def _is_typed(row: Json) -> bool:
    is_human = (row.get("origin") or {}).get("kind", "human") == "human"
    return is_human and not row.get("isMeta") and row.get("promptSource") != "system"
