"""Claude Code."""

from __future__ import annotations

import json
import os
import re

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Event, Json
from notewell.errors import Message
from notewell.notes.store.identity import composed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from pathlib import Path

    from notewell.agents.speakers import Asides
    from notewell.agents.transcripts import Log, Transcript

_TOOLS = "Bash|PowerShell|Edit|Write|MultiEdit|NotebookEdit|TodoWrite|TaskCreate|TaskUpdate"
_RESULTS = f"{_TOOLS}|WebFetch|WebSearch|ReadMcpResourceTool|mcp__.*"
_MATCHERS = {"PreToolUse": f"{_TOOLS}|Read", "PostToolUse": _RESULTS, "PostToolUseFailure": _RESULTS}
_EVENTS = (
    "SessionStart UserPromptSubmit SubagentStart Stop SessionEnd PreToolUse PostToolUse PostToolUseFailure PostCompact"
    " MessageDisplay"
)
# A longer name of a project's folder is cut, and ends in a hash.
_NAME_LENGTH = 200


class ClaudeCodeEvent(Event):
    can_ask = True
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

    def is_headless(self) -> bool:
        # Programs that are built on its SDK have other names.
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"

    def is_up_to_date(self, rows: list[Json]) -> bool:
        return not self.turn or any(row.get("promptId") == self.turn for row in rows)

    def completed(self, asides: Asides) -> Asides:
        crons = self.payload.get("session_crons")
        prompts = (each.get("prompt") for each in (crons if isinstance(crons, list) else ()) if isinstance(each, dict))
        asides.scheduled = [each for each in prompts if isinstance(each, str) and each]
        return asides

    def tasks(self) -> dict[str, str]:
        if self.kind != "after_tool" or self.is_subagent or self.has_failed:
            return {}
        from notewell.agents.claude_tasks import changed_tasks

        return changed_tasks(self.tool, self.payload.get("tool_input"), self.payload.get("tool_response"))

    def show_result(self, text: str) -> Json:
        hidden = {"hookEventName": self.name, "suppressOriginalPrompt": True}
        return {**super().show_result(text), "hookSpecificOutput": hidden}


class ClaudeCode(Agent):
    title = "Claude Code"
    program = "claude"
    location = ("CLAUDE_CONFIG_DIR", ".claude")
    dialect = ClaudeCodeEvent
    hooked_clients = ("claude-code",)
    instructions = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md")
    reads_below = reads_by_pattern = reads_includes = True

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonHooks, JsonItem, JsonMember, JsonOffer, grouped, skill

        settings = self.folder / "settings.json"
        servers = self.folder_from("CLAUDE_CONFIG_DIR", "", ".claude.json")
        lines = {name: launcher.hook(self.name, name, or_bash=True) for name in _EVENTS.split()}
        hooks = {name: grouped(line, 5, _MATCHERS.get(name)) for name, line in lines.items()}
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
                return Message(f"{name} is set, so it runs no hook.", "Unset it.")
        # It passes over a file that is not strict JSON.
        user = self.folder / "settings.json"
        files = [user, *project_files(launcher.project, ".claude")]
        layers = {path: readable_settings_at(path, json.loads) for path in files}
        if not layers[user]:
            return Message(
                f"It cannot read {user}.", "Save that as strict JSON, with no comment and no trailing comma."
            )
        return all_hooks_off(layers)

    def own_memory(self, project: str) -> str | None:
        if named := self._local_memory(project) or self._memory_in(self.folder / "settings.json"):
            return named
        if chosen := self._chosen_folder():
            return str(chosen / "memory")
        usual = self.folder / "projects" / _folder_name(project)
        cut = self._folders(project) if len(usual.name) == _NAME_LENGTH else iter(())
        return str(next(cut, usual) / "memory")

    def reads(self, chain: Sequence[Path], below: Sequence[Path]) -> Iterator[Path]:
        """It takes AGENTS.md in a folder that has no CLAUDE.md, if none on the way to its working folder has one."""
        from notewell.notes.format.globs import covers

        if self.is_true("CLAUDE_CODE_DISABLE_CLAUDE_MDS"):
            return
        lists = (each.get("claudeMdExcludes") for each in self._settings(chain[-1]))
        excluded = [str(pattern) for each in lists if isinstance(each, list) for pattern in each if "/" in str(pattern)]
        own = [path for path in super().reads(chain, below) if not any(covers(each, str(path)) for each in excluded)]
        yield from own
        having = {each for each in [*chain, *below] if any(each / name in own for name in self.instructions)}
        if having.isdisjoint(chain):
            yield from (each / "AGENTS.md" for each in [*chain, *below] if each not in having)

    def loads_own_memory(self, top: Path) -> bool:
        if self.variable(name := "CLAUDE_CODE_DISABLE_AUTO_MEMORY"):
            return not self.is_true(name)
        switches = [each["autoMemoryEnabled"] for each in self._settings(top) if "autoMemoryEnabled" in each]
        return switches[-1:] != [False]

    def _settings(self, folder: Path) -> list[Json]:
        from notewell.agents.settings import project_files, readable_settings_at

        paths = [self.folder / "settings.json", *project_files(str(folder), ".claude")]
        return [readable_settings_at(path, json.loads) for path in paths]

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript]:
        tops = {_folder_name(top): top for top in worktrees}
        for folder in sorted((self.folder / "projects").glob("*/")):
            found = (self.transcript(path, tops.get(folder.name, "")) for path in sorted(folder.glob("*.jsonl")))
            if folder.name.startswith(tuple(tops)) or folder == self._chosen_folder():
                yield from (each for each in found if each.cwd or not each.left_out)
            # A worktree that was removed may have been anywhere.
            elif (first := next((each for each in found if each.cwd), None)) and not os.path.isdir(first.cwd):
                yield from (each for each in (first, *found) if not each.left_out)

    def has_written(self, row: Json) -> bool:
        return row.get("type") in ("user", "assistant") and "message" in row

    def transcript(self, path: Path, cwd: str = "") -> Transcript:
        """A session can begin with rows of the one that it continues, so the file's name knows best."""
        from dataclasses import replace

        found = super().transcript(path, cwd)
        return replace(found, session=path.stem) if re.fullmatch(r"[0-9a-f-]{36}", path.stem) else found

    def read(self, rows: Iterable[Json], log: Log) -> None:
        from notewell.agents.claude_sessions import Reader

        log.follow(rows, Reader().read_row)

    def _memory_in(self, settings: Path) -> str | None:
        from notewell.agents.settings import readable_settings_at

        chosen = str(readable_settings_at(settings).get("autoMemoryDirectory"))
        is_taken = (chosen.startswith("~/") or os.path.isabs(chosen)) and "\0" not in chosen
        return str(self.folder_from("", chosen.removeprefix("~/"))) if is_taken else None

    def _local_memory(self, project: str) -> str | None:
        """A repository must not choose what we read. So the file has to be untracked, in a folder that is trusted."""
        from pathlib import Path

        from notewell.agents.settings import readable_settings_at, value_in
        from notewell.notes.store.git import ask_git

        name = ".claude/settings.local.json"
        local = Path(project, name)
        if not (chosen := self._memory_in(local)) or local.resolve() != Path(project).resolve() / name:
            return None
        state = readable_settings_at(self.folder_from("CLAUDE_CONFIG_DIR", "", ".claude.json"), json.loads)
        is_trusted = value_in(state, "projects", Path(project).as_posix(), "hasTrustDialogAccepted") is True
        return chosen if is_trusted and ask_git(project, "ls-files", "--others", "--", name) else None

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
    return re.sub(r"[^A-Za-z0-9]", lambda each: "--" if ord(each[0]) > 0xFFFF else "-", composed(path))[:_NAME_LENGTH]
