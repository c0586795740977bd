"""Claude Code, Codex, Gemini CLI and Copilot's runtime, each in an empty environment, talking to a scripted model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import MappingProxyType

from real_editor import CODE_SERVER, NODE
from support import CACHE, DATA, ROOT, need, run

MODULES = CACHE / "agents" / "node_modules"
# The command of an MCP server that is not ours.
WIKI = [sys.executable, str(DATA / "agents" / "wiki_server.py")]


class Agent:
    # What its shell tool needs beside the command.
    described = MappingProxyType({})

    def __init__(self, repo, model):
        need(CACHE / "agents" / "stamp", "install-agents")
        self.repo, self.model, self.user = repo, model, Path(os.environ["HOME"])
        # No NOTEWELL_HOME, and no `notewell` on the PATH: what `install` wrote has to be enough.
        path = f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"
        self.environment = {"HOME": str(self.user), "PATH": path, "LANG": "C.UTF-8", "TERM": "xterm-256color"}
        self.environment["NOTEWELL_PATIENCE"] = os.environ.get("NOTEWELL_PATIENCE", "1")
        self.prepare()

    def say(self, prompt, *options):
        """Runs one headless session and returns what it printed."""
        done = subprocess.run(
            [*self.command, *self.headless(prompt), *options],
            cwd=self.repo,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        return done.stdout + done.stderr

    def go_on(self, prompt):
        """Adds a turn to the last session."""
        return self.say(prompt, "--continue")

    def headless(self, prompt):
        return ["-p", prompt]

    def approve(self):
        """Does what the user does once after `notewell install`."""

    def write(self, name, content):
        (self.user / name).parent.mkdir(parents=True, exist_ok=True)
        (self.user / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


class Claude(Agent):
    name = "claude-code"
    allow_saving = ("--allowedTools", "mcp__notewell__memory_save")
    shell_tool, allow_shell = ("Bash", "command"), ("--allowedTools", "Bash")

    def prepare(self):
        self.command = [str(next(MODULES.glob("@anthropic-ai/claude-code-*/claude")))]
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        trusted = {str(self.repo): {"hasTrustDialogAccepted": True}}
        approved = {"approved": ["scripted"], "rejected": []}
        self.write(
            ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted, "customApiKeyResponses": approved}
        )

    def say(self, prompt, *options):
        # Nobody is there to answer in a headless run, so the test takes the "ask" rule out instead.
        if options == self.allow_saving:
            settings = json.loads((self.user / ".claude/settings.json").read_text())
            self.write(".claude/settings.json", {**settings, "permissions": {**settings["permissions"], "ask": []}})
        return super().say(prompt, *options)

    def headless(self, prompt):
        return ["-p", prompt, "--permission-mode", "default"]


class Codex(Agent):
    name = "codex"
    allow_saving = ("-c", 'mcp_servers.notewell.tools.memory_save.approval_mode="approve"')
    shell_tool, allow_shell = ("exec_command", "cmd"), ("--sandbox", "danger-full-access")

    def prepare(self):
        self.command = [str(MODULES / ".bin" / "codex")]
        self.environment["SCRIPTED_KEY"] = "scripted"
        self.write(
            ".codex/config.toml",
            f"""model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ daemon_auto_start = false, plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."{self.repo}"]
trust_level = "trusted"
""",
        )

    def go_on(self, prompt):
        return self.say("resume", "--last", prompt)

    def headless(self, prompt):
        return ["exec", prompt]

    def approve(self):
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.repo)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen([*self.command, "app-server"], env=self.environment, **pipes) as server:
            server.stdin.write("".join(json.dumps(request) + "\n" for request in requests))
            server.stdin.flush()
            listed = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
        with (self.user / ".codex" / "config.toml").open("a") as config:
            for hook in listed["result"]["data"][0]["hooks"]:
                config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


class Gemini(Agent):
    name = "gemini"
    allow_saving = ("--approval-mode", "yolo")
    shell_tool, allow_shell = ("run_shell_command", "command"), allow_saving

    def prepare(self):
        self.command = [str(MODULES / ".bin" / "gemini")]
        self.environment |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "scripted"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write(".gemini/settings.json", settings)
        self.write(".gemini/trustedFolders.json", {str(self.repo): "TRUST_FOLDER"})


class Copilot(Agent):
    """The runtime that Copilot CLI and VS Code's Copilot harness share."""

    name = "vscode"
    shell_tool, allow_shell, described = ("bash", "command"), (), MappingProxyType({"description": "Run it"})

    def prepare(self):
        sdk = need(CODE_SERVER, "install-editor") / "lib/vscode/node_modules/@github/copilot-sdk/dist/index.js"
        self.command = [NODE, ROOT / "tests/helpers/editor/copilot.mjs", sdk, f"{self.model.url}/v1"]

    def headless(self, prompt):
        return [prompt]


def connect(kind, repo, model):
    agent = kind(repo, model)
    run("install", agent.name)
    agent.approve()
    return agent
