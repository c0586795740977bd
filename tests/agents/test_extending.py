"""An agent or a format is one new file and one line in a table. Each test adds one to a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from notewell.agents import AGENTS
from notewell.agents.loading import load
from support import ROOT, run

AGENT = """
from notewell.agents.agent import Agent
from notewell.agents.events import Event


class WrenEvent(Event):
    kinds = {"start": ("wake",), "prompt": ("hear",)}
    chat_command = "$mem"

    def inject(self, text):
        return {"chirp": text}


class Wren(Agent):
    title = "Wren"
    program = "wren"
    location = ("WREN_HOME", ".wren")
    dialect = WrenEvent
    hooked_clients = ("wren",)

    def entries(self, launcher):
        from notewell.agents.entries import JsonHooks

        hooks = {name: {"command": launcher.hook(self.name, name)} for name in ("Wake", "Hear")}
        return [JsonHooks(self.folder / "hooks.json", hooks)]
"""
FORMAT = """
def detect(path, names):
    return path.suffix == ".wren"


def read(batch, path):
    for number, line in enumerate(batch.read(path).splitlines(), 1):
        key, text = line.split("=")
        batch.add(path, number, text, {"key": key})
"""


class Copy:
    """The package in an environment of its own, as the hook lines that `install` writes ignore PYTHONPATH."""

    def __init__(self, folder):
        subprocess.run([sys._base_executable, "-m", "venv", "--without-pip", folder], check=True)
        packages = next(folder.glob("lib/*/site-packages"))
        (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
        self.package = shutil.copytree(ROOT / "server" / "notewell", packages / "notewell")
        self.python = folder / "bin" / "python"

    def add_line(self, file, after, line):
        text = (self.package / file).read_text()
        assert text.count(after) == 1
        (self.package / file).write_text(text.replace(after, f"{after}\n{line}"))

    def run(self, *arguments, given=""):
        command = [self.python, "-m", "notewell", *arguments]
        return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path / "venv")


def test_a_new_agent_installs_and_answers_its_hooks(copy, memory, daemon):
    (copy.package / "agents" / "wren.py").write_text(AGENT)
    copy.add_line("agents/__init__.py", "AGENTS = {", '    "wren": "wren.Wren",')
    memory.remember("Widgets are blue")
    settings = Path.home() / ".wren" / "hooks.json"

    def fire(event, **payload):
        (entry,) = json.loads(settings.read_text())["hooks"][event]
        done = subprocess.run(entry["command"], shell=True, input=json.dumps(payload), capture_output=True, text=True)
        return json.loads(done.stdout)

    assert "Wren is connected" in copy.run("install", "wren")
    assert "already connected" in copy.run("install", "wren")
    assert "Widgets are blue" in fire("Wake")["chirp"]
    assert "Widgets are blue" in fire("Hear", prompt="$mem show")["reason"]
    findings = {finding["check"]: finding for finding in json.loads(copy.run("doctor", "--json"))["findings"]}
    assert findings["wren"]["last_fired"]
    hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "Wren CLI"}}}
    assert "Widgets" not in json.loads(copy.run("mcp", given=json.dumps(hello)))["result"]["instructions"]
    copy.run("uninstall", "wren")
    assert not settings.exists()


@pytest.mark.parametrize("agent", [name for name in AGENTS if load(name).dialect])
def test_a_hook_imports_its_own_agent_alone_and_nothing_slow(memory, daemon, agent):
    done = run("hook", agent, "SessionStart", input="{}", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.split("notewell", 1)[1].splitlines()}
    files = {name.removeprefix("notewell.agents.") for name in imported if name.startswith("notewell.agents.")}
    shared = {"opencode", "opencode_sessions"} if agent in ("kilo", "opencode") else set()
    assert files == {"agent", "events", "loading", "speakers", agent.replace("-", "_"), *shared}
    assert not imported & {"typing", "dataclasses", "pathlib", "click", "filelock"}


def test_a_new_format_is_detected_and_read(copy, memory, tmp_path):
    (copy.package / "exchange/files/formats" / "wren.py").write_text(FORMAT)
    copy.add_line("exchange/files/readers.py", "import ImportBatch", "from notewell.exchange.files.formats import wren")
    copy.add_line("exchange/files/readers.py", "FORMATS = {", '    "wren": wren,')
    (tmp_path / "nest.wren").write_text("colour=Widgets are blue")
    assert json.loads(copy.run("import", tmp_path / "nest.wren", "--json"))["format"] == "wren"
    assert memory.get("colour").note.text == "Widgets are blue"
