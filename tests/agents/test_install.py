import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from notewell import Memory
from notewell.agents import AGENTS, jsonc
from notewell.agents.agent import Launcher
from notewell.notes.store.fired import last_fired
from notewell.notes.store.home import fired_file
from notewell.notes.store.programs import typed
from processes import WINDOWS
from support import BASE_CONFIG, LENGTHY, NEEDS_LINKS, TOKEN, ask, hook, lengthy_but, run, snapshot

THEIRS = {
    ".claude/settings.json": '{\r\n\t// mine\r\n\t"hooks":{"Stop":[{"hooks":[{"command":"say done"}]}]}, // kept\r\n}',
    ".claude.json": '\ufeff{"mcpServers":{"other":{"env":{"GH":"' + TOKEN + '"}}},"permissions":{}}',
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "other"  # kept',
    ".gemini/settings.json": '{\n    /* mine */\n    "theme": "dark" // kept\n}\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "mine"}]}}\n',
    ".config/kilo/kilo.jsonc": "{\n  // mine\n}\n",
    ".config/Claude/claude_desktop_config.json": "",
}


@pytest.fixture
def user(repo):
    for name, content in THEIRS.items():
        (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
        (Path.home() / name).write_bytes(content.encode())
    return Path.home()


def findings(code=0):
    return {finding["check"]: finding for finding in ask("doctor", code=code)["findings"]}


@pytest.mark.parametrize("agent", lengthy_but(AGENTS, "claude-code", "claude-desktop"))
def test_install_is_idempotent_and_uninstall_gives_back_every_byte(user, agent):
    before = snapshot(user)
    assert "notewell" in run("install", agent, "--dry-run").stdout
    assert snapshot(user) == before
    assert TOKEN not in run("install", agent).stdout
    installed = snapshot(user)
    assert installed != before
    for path, content in before.items():
        assert all(installed[path].count(mark) == content.count(mark) for mark in (b"mine", b"kept") if content)
    assert "already connected" in run("install", agent).stdout
    assert snapshot(user) == installed
    run("uninstall", agent)
    assert snapshot(user) == before


def test_uninstall_keeps_what_the_user_changed_in_between(user):
    backup = ask("install", "claude-code", "codex", "gemini")["agents"][1]["backup"]
    assert next(Path(backup).iterdir()).read_text() == THEIRS[".codex/config.toml"]
    edits = {".claude/settings.json": "say done", ".gemini/settings.json": "dark", ".codex/config.toml": '"x"'}
    for name, word in edits.items():
        (user / name).write_bytes((user / name).read_bytes().replace(word.encode(), word.upper().encode()))
    with (user / ".codex/config.toml").open("a", newline="") as config:
        config.write("\n# about the next table\n[tui]\na = 1\n")
    run("uninstall", "claude-code", "codex", "gemini")
    for name, word in edits.items():
        tail = "\n\n# about the next table\n[tui]\na = 1\n" if name.endswith("toml") else ""
        assert (user / name).read_bytes().decode() == THEIRS[name].replace(word, word.upper()) + tail


@pytest.mark.parametrize(
    ("name", "content", "agent"),
    [
        (".claude.json", '{"a": 1\n"b": 2}', "claude-code"),
        (".codex/config.toml", "a = ", "codex"),
        (".gemini/settings.json", '{"hooks": []}', "gemini"),
        (".claude/skills/mem/SKILL.md", "My own skill", "claude-code"),
    ],
)
def test_a_file_that_is_not_understood_is_left_alone(user, name, content, agent):
    (user / name).parent.mkdir(parents=True, exist_ok=True)
    (user / name).write_text(content)
    before = snapshot(user)
    assert f"{Path(name)} was left alone" in run("install", agent, code=1).stderr
    assert snapshot(user) == before


@pytest.mark.parametrize("verb", ["install", "uninstall"])
def test_without_a_name_or_a_terminal_it_fails_and_says_what_it_found(user, verb):
    run("install", "codex")
    before = snapshot(user)
    said = run(verb, code=1).stderr
    assert "no terminal" in said
    assert f"`notewell {verb} NAME`, or add --yes" in said
    reply = ask(verb, code=1)
    assert {"claude-code", "codex", "kilo"} <= set(reply["found"])
    assert reply["agents"] == []
    assert reply["error"]["code"] == "unconfirmed"
    assert ask(verb, "--dry-run")["agents"]
    assert snapshot(user) == before


def test_finding_no_agent_is_a_failure_unless_all_were_to_be_disconnected(repo):
    bare = {**os.environ, "PATH": str(Path(shutil.which("notewell")).parent)}
    for words in (["install"], ["install", "--yes"], ["uninstall"]):
        assert ask(*words, code=1, env=bare)["error"]["code"] == "not_found"
    assert ask("uninstall", "--yes", env=bare) == {"found": [], "agents": []}


@NEEDS_LINKS
def test_the_command_lines_work_from_odd_paths_in_an_empty_environment(repo, tmp_path):
    odd = tmp_path / "Jane O'Doe é $x"
    (odd / "home").mkdir(parents=True)
    (odd / "home" / "config.toml").write_text(BASE_CONFIG)
    (odd / "venv").symlink_to(sys.prefix)
    subprocess.run([odd / "venv/bin/python", "-m", "notewell", "install", "codex", "--home", odd / "home"], check=True)
    memory = Memory(repo, home=odd / "home")
    memory.on()
    memory.remember("Größe counts")
    (repo / "notewell.py").write_text("raise SystemExit('the repository was imported')")
    command = json.loads((Path.home() / ".codex/hooks.json").read_text())["hooks"]["SessionStart"][0]["hooks"][0][
        "command"
    ]
    server = tomllib.loads((Path.home() / ".codex/config.toml").read_text())["mcp_servers"]["notewell"]
    options = {"env": {"LC_ALL": "C", "HOME": os.environ["HOME"]}, "capture_output": True, "check": True}
    output = subprocess.run(command, shell=True, input=b"{}", **options).stdout
    assert "Größe counts" in json.loads(output)["hookSpecificOutput"]["additionalContext"]
    call = {"id": 1, "method": "tools/call", "params": {"name": "memory_recall", "arguments": {"mode": "catalog"}}}
    assert (
        b"counts"
        in subprocess.run([server["command"], *server["args"]], input=json.dumps(call).encode(), **options).stdout
    )

    (odd / "venv").unlink()
    assert subprocess.run(command, shell=True, input=b"{}", **options).returncode == 0
    assert "which is gone" in run("doctor", "--home", odd / "home", code=1).stdout


@pytest.mark.parametrize(
    ("or_bash", "start", "end"),
    [
        (True, "C':/Jane Doe/python.exe' -E", """--home C':/O'"'"'é'; exit 0"""),
        (False, "& 'C:\\Jane Doe\\python.exe' '-E'", "'--home' 'C:\\O''é'; exit 0"),
    ],
)
def test_windows_quoting(or_bash, start, end):
    launcher = Launcher("C:\\O'é", python="C:\\Jane Doe\\python.exe")
    line = launcher.hook("codex", "Stop", or_bash=or_bash, windows=True)
    assert line.startswith(start)
    assert line.endswith(end)


@pytest.mark.skipif(WINDOWS, reason="needs a POSIX shell")
@pytest.mark.parametrize("shell", ["bash", *(["pwsh"] if shutil.which("pwsh") else [])])
def test_the_line_for_both_windows_shells_hands_over_every_word(tmp_path, shell):
    odd = tmp_path / "Jane O'Doe’s $HOME (é) & `x`"
    odd.mkdir()
    (odd / "python").write_text('#!/bin/sh\nprintf "%s\\n" "$@"; exit 2\n')
    (odd / "python").chmod(0o755)
    launcher = Launcher(str(odd), python=str(odd / "python"))
    for or_bash in {True, shell == "bash"}:
        line = launcher.hook("codex", "Stop", or_bash=or_bash, windows=True)
        words = subprocess.run([shell, "-c", line], capture_output=True, text=True, check=True).stdout.splitlines()
        assert words == launcher.arguments("hook", "codex", "Stop")[1:]


@pytest.mark.parametrize("text", ['{"a": 1}', '{\n  "a": 1, // c\n}', '{\n  "a": [1] /* , */\n}', '{"u": "http://x"}'])
def test_a_json_edit_is_undone_by_its_removal(text):
    edited = jsonc.put(text, ("new", "list", 0), "é")
    assert jsonc.get(edited, ("new",)) == {"list": ["é"]}
    assert jsonc.remove(edited, ("new",)) == text


@LENGTHY
def test_doctor_follows_an_agent_from_absent_to_firing(memory, user, daemon):
    (user / ".claude/settings.json").unlink()
    assert findings()["claude-code"]["fix"] == "notewell install claude-code"
    run("install", "claude-code")
    assert findings()["claude-code"]["last_fired"] is None
    hook("claude-code", "SessionStart")
    found = findings()
    assert "last fired" in found["claude-code"]["detail"]
    assert [found[name]["level"] for name in ("fts5", "home", "project", "daemon", "claude-code")] == ["ok"] * 5
    run("install", "codex", "gemini")
    found = findings(code=1)
    assert "Hooks need review" in found["codex"]["fix"]
    assert "trust" in found["gemini"]["fix"]


@LENGTHY
def test_a_skill_of_the_users_that_mentions_us_is_left_alone(repo):
    skill = Path.home() / ".claude" / "skills" / "mem" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("My own notes on notewell\n")
    run("install", "claude-code", code=1)
    run("uninstall", "claude-code")
    assert skill.read_text() == "My own notes on notewell\n"


def test_claudes_own_memory_is_offered_for_import(memory, repo):
    own = Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo)) / "memory"
    own.mkdir(parents=True)
    (own / "MEMORY.md").write_text("- Builds use Bazel\n")
    assert f"notewell import {typed(str(own))}" in run("install", "claude-code").stdout


@LENGTHY
def test_each_agents_last_hook_is_known(memory, home, daemon):
    assert last_fired(home) == {}
    hook("claude-code", "SessionStart")
    os.utime(fired_file(str(home), "claude-code"), (86400, 86400))
    assert last_fired(home) == {"claude-code": "1970-01-02T00:00:00.000Z"}


def test_the_rule_that_asks_before_saving_can_be_removed_for_good(repo):
    run("install", "claude-code")
    path = Path.home() / ".claude" / "settings.json"
    settings = json.loads(path.read_bytes())
    assert settings["permissions"].pop("ask") == ["mcp__notewell__memory_save"]
    path.write_text(json.dumps(settings))
    assert findings()["claude-code"]["level"] != "problem"
    run("install", "claude-code")
    assert "memory_save" not in path.read_text()
