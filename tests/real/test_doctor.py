"""`doctor` against the real agents: it names an obstacle exactly when their hooks do not run."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from notewell.agents.agent import Launcher
from notewell.agents.claude_code import ClaudeCode
from notewell.notes.store.fired import last_fired
from real_agents import Claude, Codex, Copilot, Gemini
from scripted import Model
from support import hook, run


def finding(name, **variables):
    done = subprocess.run(["notewell", "doctor", "--json"], env=os.environ | variables, capture_output=True)
    return next(each for each in json.loads(done.stdout)["findings"] if each["check"] == name)


def setting(name, **values):
    """Adds to a JSON file of the user's, or of the repository if its name starts with ./"""

    def change(agent):
        path = (agent.repo if name.startswith("./") else agent.user) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values))

    return change


def in_codex(pattern, replacement):
    def change(agent):
        path = agent.user / ".codex/config.toml"
        path.write_text(re.sub(pattern, replacement, path.read_text()))

    return change


def rewritten(name, text):
    """In the `text`, {} stands for what the file held."""

    def change(agent):
        path = (agent.repo if name.startswith("./") else agent.user) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("{}", path.read_text() if path.exists() else ""))

    return change


def variable(name, value):
    return lambda agent: {name: value}


def off_for_a_codex_project(agent):
    (agent.repo / ".codex").mkdir()
    (agent.repo / ".codex/config.toml").write_text("features.hooks = false\n")


def off_in_a_linked_worktree(agent):
    subprocess.run(["git", "worktree", "add", "--quiet", "../linked"], check=True)
    agent.repo = agent.repo.with_name("linked")
    os.chdir(agent.repo)
    off_for_a_codex_project(agent)


def distrusted_below_a_trusted_folder(agent):
    agent.write(
        ".gemini/trustedFolders.json", {str(agent.repo): "DO_NOT_TRUST", str(agent.repo.parent): "TRUST_FOLDER"}
    )


def trusted_by_a_variable(agent):
    agent.write(".gemini/trustedFolders.json", {})
    return {"GEMINI_CLI_TRUST_WORKSPACE": "true"}


def trusted_in_another_file(agent):
    (agent.user / ".gemini/trustedFolders.json").rename(agent.user / "trusted.json")
    return {"GEMINI_CLI_TRUSTED_FOLDERS_PATH": str(agent.user / "trusted.json")}


CASES = {
    "claude-project": (Claude, setting("./.claude/settings.local.json", disableAllHooks=True), "disableAllHooks"),
    "claude-bare": (Claude, variable("CLAUDE_CODE_SIMPLE", "1"), "CLAUDE_CODE_SIMPLE"),
    "claude-safe": (Claude, variable("CLAUDE_CODE_SAFE_MODE", "1"), "CLAUDE_CODE_SAFE_MODE"),
    "claude-comment": (Claude, rewritten(".claude/settings.json", "// Mine\n{}"), "strict JSON"),
    "claude-ignored": (Claude, rewritten("./.claude/settings.json", '// Off\n{"disableAllHooks": true}'), None),
    "codex-comment": (Codex, rewritten(".codex/hooks.json", "// Mine\n{}"), "strict JSON"),
    "codex-mark": (Codex, rewritten(".codex/hooks.json", "\ufeff{}"), "byte order mark"),
    "codex-old-name": (Codex, in_codex("features = {", "features = { codex_hooks = false,"), "codex_hooks = false"),
    "codex-worktree": (Codex, off_in_a_linked_worktree, "switched off"),
    "codex-stale": (Codex, in_codex("sha256:.", "sha256:x"), "not approved"),
    "codex-off": (Codex, in_codex("features = {", "features = { hooks = false,"), "switched off"),
    "codex-project": (Codex, off_for_a_codex_project, "switched off"),
    "gemini-distrusted": (Gemini, distrusted_below_a_trusted_folder, "does not trust"),
    "gemini-project": (Gemini, setting("./.gemini/settings.json", hooksConfig={"enabled": False}), "switched off"),
    "gemini-variable": (Gemini, trusted_by_a_variable, None),
    "gemini-file": (Gemini, trusted_in_another_file, None),
    "copilot-project": (Copilot, setting("./.github/copilot/settings.json", disableAllHooks=True), "disableAllHooks"),
}


@pytest.mark.parametrize(("kind", "change", "obstacle"), CASES.values(), ids=CASES)
def test_it_agrees_with_the_agent(memory, repo, home, kind, change, obstacle):
    with Model() as model:
        agent = kind(repo, model)
        run("install", agent.name)
        agent.approve()
        variables = change(agent) or {}
        agent.environment |= variables | {"NOTEWELL_NO_DAEMON": "1"}
        output = agent.say("Hello")
    found = finding(agent.name, **variables)
    assert (agent.name in last_fired(home)) == (obstacle is None), output
    assert found["level"] == ("problem" if obstacle else "ok")
    assert (obstacle or "Connected") in f"{found['detail']} {found['fix']}"


@pytest.mark.parametrize(
    ("pattern", "replacement", "said"),
    [(":stop:0:0", ":stop:1:0", "not approved"), (r'(:stop:0:0"\])', r"\1\nenabled = false", "switched off")],
)
def test_every_hook_of_codex_counts(memory, repo, pattern, replacement, said):
    with Model() as model:
        agent = Codex(repo, model)
        run("install", "codex")
        agent.approve()
    assert finding("codex")["trusted"]
    in_codex(pattern, replacement)(agent)
    assert f"Its Stop hook is {said}" in finding("codex")["detail"]


def test_connected_takes_a_hook_that_fired_since_the_install(memory):
    hook("claude-code", "SessionStart")
    run("install", "claude-code")
    assert finding("claude-code")["detail"].startswith("Installed, but")
    hook("claude-code", "SessionStart")
    assert finding("claude-code")["detail"].startswith("Connected")


@pytest.mark.parametrize("name", ["kilo", "opencode"])
def test_the_chat_command_that_it_asks_for_is_proof_enough(memory, name):
    run("install", name)
    typed = re.search(r"[/$]mem status", finding(name)["fix"])[0]
    assert "result" in hook(name, "UserPromptSubmit", parts=[{"type": "text", "text": typed}])
    assert finding(name)["detail"].startswith("Connected")


def test_an_environment_that_lost_the_package_is_a_problem(memory, home, tmp_path):
    run("install", "claude-code")
    hook("claude-code", "SessionStart")
    subprocess.run([sys._base_executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    record = home / "installed" / "claude-code.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"python": str(tmp_path / "bare/bin/python")}))
    assert "cannot run Notewell" in finding("claude-code")["detail"]


def test_one_hook_that_gemini_was_told_to_skip_is_a_problem(memory, home):
    run("install", "gemini")
    path = Path.home() / ".gemini" / "settings.json"
    skipped = {
        "hooksConfig": {
            "disabled": [Launcher(str(home), python=str(Path(sys.executable))).hook("gemini", "AfterAgent")]
        }
    }
    path.write_text(json.dumps(json.loads(path.read_text()) | skipped))
    assert "hooksConfig.disabled" in finding("gemini", GEMINI_CLI_TRUST_WORKSPACE="true")["fix"]


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [(".copilot/settings.json", "disableAllHooks", True), (".config/Code/User/settings.json", "chat.useHooks", False)],
)
def test_the_switches_of_copilot_cli_and_of_vs_code_are_read(memory, name, key, value):
    run("install", "vscode")
    (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    (Path.home() / name).write_text(f'\ufeff{{\r\n  // mine\r\n  "{key}": {json.dumps(value)},\r\n}}')
    assert f"Remove {key} from" in finding("vscode")["fix"]


@pytest.mark.parametrize(
    ("text", "level", "said"),
    [
        ('{"chat.useHooks": false, "chat.useHooks": true}', "note", "Installed"),
        ('{"chat.useHooks": true, "chat.useHooks": false}', "problem", "runs no hook"),
        ('{"a": 1\n"b": 2}', "problem", "User/settings.json cannot be read (line 2"),
    ],
)
def test_a_repeated_setting_is_no_fault_and_a_broken_file_is_named(memory, text, level, said):
    run("install", "vscode")
    path = Path.home() / ".config/Code/User/settings.json"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    found = finding("vscode")
    assert found["level"] == level
    assert said in found["detail"]


def test_claudes_folder_is_found_under_the_name_that_the_user_chose(repo):
    with Model() as model:
        agent = Claude(repo, model)
        agent.environment |= {
            "CLAUDE_CONFIG_DIR": str(agent.user / "elsewhere"),
            "CLAUDE_CODE_PROJECT_DIR_NAME": "work",
        }
        agent.say("Hello")
        ours = ClaudeCode("claude-code", agent.environment.get)
        assert ours.own_memory(str(repo)) in model.seen()
    assert [each.cwd for each in ours.past([str(repo)])] == [str(repo)]
