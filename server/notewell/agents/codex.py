"""Codex CLI. It rejects any key of a hook's output that it does not know."""

from __future__ import annotations

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Event

_EVENTS = ("SessionStart", "UserPromptSubmit", "SubagentStart", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
_APPROVE = 'Start codex and accept "Hooks need review".'
_SKILL_POLICY = "# Notewell: only the user calls this skill.\npolicy:\n  allow_implicit_invocation: false\n"


class CodexEvent(Event):
    # Its terminal keeps every slash for itself, and calls skills with a dollar sign.
    chat_command = "$mem"


class Codex(Agent):
    title = "Codex CLI"
    program = "codex"
    location = ("CODEX_HOME", ".codex")
    next_step = f"{_APPROVE} Then type $mem status."
    dialect = CodexEvent
    hooked_clients = ("codex",)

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
            OwnFile(self.folder / "skills" / "mem" / "agents" / "openai.yaml", _SKILL_POLICY),
        ]

    def obstacle(self, launcher: Launcher) -> str | None:
        import tomllib

        from notewell.agents.entries import our_hooks
        from notewell.store.files import read_text

        approved = tomllib.loads(read_text(self.folder / "config.toml")).get("hooks", {}).get("state", {})
        for event, name in {"SessionStart": "session_start", "UserPromptSubmit": "user_prompt_submit"}.items():
            for position in our_hooks(read_text(self.folder / "hooks.json"), event):
                ending = f"hooks.json:{name}:{position[2]}:{position[-1]}"
                if not any(key.endswith(ending) and each.get("enabled", True) for key, each in approved.items()):
                    return f"Its hooks are not approved, so they do not run. {_APPROVE}"
        return None
