"""Installing the plugin of Kilo and OpenCode, and what it does when Notewell fails it."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from notewell.agents.agent import Launcher
from notewell.agents.loading import load
from notewell.agents.opencode_sessions import typed_in
from support import ROOT, ask, hook, json_lines, need, run, snapshot

BOTH = pytest.mark.parametrize("name", ["kilo", "opencode"])
# It plays the agent's part for one prompt, one request and one command, and prints what is left of them.
TURN = """
const { default: plugin } = await import(process.argv[1]);
const client = { session: { get: async () => ({ data: {} }) } };
const hooks = await plugin({ client, directory: process.cwd() });
const info = { id: "m", sessionID: "s", role: "user" }, parts = [{ type: "text", text: "Hello" }];
const messages = [{ info, parts }], result = { output: "ok" };
await Promise.all([
  hooks["chat.message"]({}, { message: info, parts }),
  hooks["tool.execute.after"]({ tool: "bash", sessionID: "s", args: { command: "ls" } }, result),
]);
await hooks["experimental.chat.messages.transform"]({}, { messages });
await hooks.dispose();
console.log(JSON.stringify([...messages[0].parts.map((part) => part.text), result.output]));
"""


def finding(name, code=0):
    return next(each for each in ask("doctor", code=code)["findings"] if each["check"] == name)


def settings(path):
    return json.loads(path.read_text())


@BOTH
def test_uninstall_leaves_nothing_where_there_was_nothing(repo, name):
    run("install", name)
    run("uninstall", name)
    assert snapshot(Path.home()) == {}


@BOTH
def test_doctor_says_when_no_plugin_is_loaded(memory, daemon, monkeypatch, name):
    run("install", name)
    hook(name, "SessionStart")
    monkeypatch.setenv(f"{name.upper()}_PURE", "0")
    assert finding(name)["level"] == "ok"
    monkeypatch.setenv(f"{name.upper()}_PURE", "True")
    assert "_PURE is set" in finding(name, code=1)["detail"]
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path.home() / "moved"))
    (Path.home() / "moved" / name).mkdir(parents=True)
    assert "not connected" in finding(name)["detail"]


def test_the_entry_of_an_earlier_release_is_upgraded_where_it_is(repo, home):
    entry = {"type": "local", "command": Launcher(str(home)).arguments("mcp")}
    config = json_lines(load("kilo").folder / "kilo.json", [{"mcp": {"notewell": entry}}])
    config.with_suffix(".jsonc").write_text("{}")
    assert finding("kilo", code=1)["fix"] == "notewell install kilo"
    run("install", "kilo")
    assert "--no-index" in settings(config)["mcp"]["notewell"]["command"]
    assert settings(config)["plugin"] == ["./notewell.js"]
    run("uninstall", "kilo")
    assert [settings(path) for path in config.parent.iterdir()] == [{}, {}]


def test_kilos_plugin_goes_into_the_list_that_counts(repo):
    run("install", "kilo")
    later = json_lines(load("kilo").folder / "kilo.jsonc", [{"plugin": ["mine"]}])
    assert finding("kilo", code=1)["fix"] == "notewell install kilo"
    run("install", "kilo")
    assert settings(later) == {"plugin": ["mine", "./notewell.js"]}
    assert "plugin" not in settings(later.with_suffix(".json"))
    run("uninstall", "kilo")
    assert settings(later) == {"plugin": ["mine"]}


def test_a_list_of_plugins_that_cannot_be_edited_is_not_passed_over(repo):
    run("install", "kilo")
    (load("kilo").folder / "kilo.jsonc").write_text('{"plugin": ["mine"], "theme": "a",\n"theme": "b"}')
    assert "kilo.jsonc was left alone: line 2 repeats a key" in run("install", "kilo", code=1).stderr


def test_the_users_own_npm_settings_stand(repo):
    path = load("opencode").folder / ".npmrc"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"fetch-retries = 5\r\nfund=false")
    run("install", "opencode")
    assert path.read_bytes().split(b"\r\n")[1:] == [b"fetch-timeout=10000", b"fetch-retries = 5", b"fund=false"]
    path.write_bytes(path.read_bytes().replace(b"false", b"true"))
    run("uninstall", "opencode")
    assert path.read_bytes() == b"fetch-retries = 5\r\nfund=true"


def test_the_wheel_has_the_plugin(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "notewell/agents/plugin.js" in wheel.namelist()


@pytest.mark.parametrize(
    ("part", "typed"),
    [
        ({"text": '"Never say \\"done\\" early"'}, 'Never say "done" early'),
        ({"text": '"Never push" is what they said, not "always"'}, '"Never push" is what they said, not "always"'),
        ({"text": "Never push.", "metadata": {"kilo": {"injected": {"title": "/review"}}}}, ""),
        ({"text": "Never push.", "metadata": {"notewell": {"command": "/ship now"}}}, "/ship now"),
        ({"text": "Never push.", "ignored": True}, ""),
        ({"text": None, "metadata": 1}, ""),
    ],
)
def test_what_counts_as_typed(part, typed):
    assert typed_in([{"type": "text", **part}]) == typed


@pytest.mark.parametrize(
    ("script", "left"),
    [
        ("""echo '{"index": "I", "context": "C"}'""", ["I", "Hello", "C", "ok\n\nC"]),
        (None, ["Hello", "ok"]),
        ("exit 1", ["Hello", "ok"]),
        ("echo nonsense", ["Hello", "ok"]),
        ("echo null", ["Hello", "ok"]),
        ("""echo '{"index": 1, "context": {}, "result": [], "replaces": 2}'""", ["Hello", "ok"]),
        ("exec yes", ["Hello", "ok"]),
        ("exec sleep 600", ["Hello", "ok"]),
    ],
)
def test_only_a_sound_answer_changes_anything(tmp_path, script, left):
    node = need(Path(shutil.which("node") or "node"), "install-agents")
    python = tmp_path / "Jane O'Doe é $x"
    if script:
        python.write_text(f"#!/bin/sh\n{script}\n")
        python.chmod(0o755)
    (tmp_path / "plugin.mjs").write_text(load("opencode").entries(Launcher("home", python=str(python)))[0].content)
    command = [node, "--input-type=module", "-e", TURN, tmp_path / "plugin.mjs"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout) == left
