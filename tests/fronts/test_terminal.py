import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from notewell.fronts.terminal.cli import build
from support import BASE_CONFIG, TOKEN, ask, claude_session, eventually, git, make_repo, run, texts


def test_the_main_job_runs_through_the_daemon(repo, tmp_path, with_daemon):
    git(repo, "worktree", "add", "../feature")
    assert "Memory is on" in run("on").stdout
    eventually(lambda: ask("daemon", "status")["running"])
    saved = ask("remember", "Use pnpm, not npm", "--kind", "constraint")
    assert (saved["status"], saved["note"]["source"], saved["note"]["stale"]) == ("saved", "terminal", None)
    assert texts(ask("recall", "pnpm", cwd=tmp_path / "feature")) == ["Use pnpm, not npm"]
    assert git(repo, "status", "--porcelain") == ""


def test_help_shows_a_dozen_commands_and_all_on_request():
    def names(option):
        listed = run(option).stdout.partition("\nEvery day:\n")[2]
        assert "Other:" not in listed
        return re.findall(r"(?m)^  (\S+)  ", listed)

    assert names("--help")[:2] == ["remember", "recall"]
    assert len(names("--help")) == 12
    assert sorted(names("--help-all")) == sorted(build().all_commands())


def test_at_a_terminal_on_takes_in_the_past_and_connects_the_agents(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{Path(shutil.which('git')).parent}")
    claude_session(repo, "old", "Never deploy on Fridays.")
    (Path.home() / ".codex").mkdir()

    def answer(keys):
        ours, theirs = pty.openpty()
        os.write(ours, keys)
        subprocess.run(["notewell", "on"], stdin=theirs, stdout=theirs, stderr=theirs, check=True, timeout=120)
        os.close(ours)
        os.close(theirs)

    answer(b"y\ny\nn\n" + b"n\n" * 6)
    assert texts(ask("show")) == ["Never deploy on Fridays."]
    assert "notewell" in (Path.home() / ".claude" / "settings.json").read_text()
    assert [*(Path.home() / ".codex").iterdir()] == []
    answer(b"y\n" + b"n\n" * 6)
    assert "notewell" in (Path.home() / ".codex" / "hooks.json").read_text()


def test_a_tilde_that_no_shell_expanded_is_the_home_folder(repo):
    make_repo(Path.home() / "shop")
    (Path.home() / "n.md").write_text("- Builds use Bazel\n")
    run("on", "--project", "~/shop")
    run("import", "~/n.md", "--project", "~/shop")
    assert texts(ask("show", "--project", Path.home() / "shop")) == ["Builds use Bazel"]


def test_every_command_has_an_example_in_its_help():
    for name, command in build().all_commands().items():
        assert f"Example:\n  notewell {name}" in command.epilog
    assert "notewell remember" in run("remember", "--help").stdout


def test_every_command_reads_well(memory, folder):
    steps = {
        "show": "Nothing is saved yet",
        "log": "Nothing has changed",
        "trash": "trash is empty",
        "recall x": "Nothing found",
        "remember Port 80 --key port": "Saved: Port 80  [port, fact]",
        "remember port 80.": "Already known",
        "correct Port 81 --key port": "It replaces:\n  Port 80  [port",
        "list": "Corrections\n  Port 81  [port]",
        "get port": "Port 81\n[port, correction]\nSaved 20",
        "recall --mode catalog": "project: 1 note",
        "forget port": "Moved to the trash",
        "restore port": "Brought back",
        "undo": "Removed",
        "log port --limit 1": "older: add --offset 1",
        "auto off": "Auto-save is off",
        "status": "Auto-save  off",
        "rebuild": "Rebuilt",
        "index": "<notewell-memory>",
        "inspect": str(folder),
        "projects": "on   /",
        "off": "Nothing was deleted",
        "purge confirm": "Deleted",
    }
    for command, expected in steps.items():
        assert expected in run(*command.split()).stdout, command


def test_failures_exit_with_one_line_and_usage_errors_with_2(memory):
    assert len(run("get", "nothing", code=1).stderr.splitlines()) == 1
    assert ask("remember", TOKEN, code=1)["error"]["code"] == "secret"
    assert "purge confirm" in run("purge", code=1).stderr
    for arguments in (["remembr"], ["remember"], ["remember", "x", "--kye", "y"], ["recall", "x", "--mode", "y"]):
        run(*arguments, code=2)
    memory.remember("Alpha one")
    memory.remember("Alpha two")
    assert "Alpha two" in run("forget", "alpha", code=1).stdout


def test_text_is_taken_as_typed(memory):
    assert ask("remember", "--no-verify is banned")["note"]["text"] == "--no-verify is banned"
    assert texts(ask("recall", "--no-verify")) == ["--no-verify is banned"]
    assert ask("remember", "-", input="é one\r\ntwo\r\n".encode("utf-16"))["note"]["text"] == "é one\ntwo"
    ascii_locale = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert ask("remember", "Größe 日本", env=ascii_locale)["note"]["text"] == "Größe 日本"


def test_colour_is_for_terminals_and_never_comes_from_a_note(memory):
    memory.remember("Plain \x1b]0;title\x07 text")
    assert "\x1b" not in run("show").stdout
    ours, theirs = pty.openpty()
    subprocess.run(["notewell", "show"], stdout=theirs, check=True)
    output = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"\x1b[36m" in output
    assert b"\x1b]" not in output


def test_edit_opens_the_editor_on_the_note(memory):
    memory.remember("make one", key="build", kind="command")
    run("edit", "build", env={**os.environ, "EDITOR": "sed -i.old s/one/two/"})
    assert memory.get("build").note.text == "make two"


def test_the_shell_completes_commands_and_keys(memory):
    memory.remember("Port 80", key="port")
    script = 'eval "$(notewell completion bash)"; COMP_WORDS=(notewell $1); COMP_CWORD=$2; '
    script += '_notewell_completion notewell; echo "${COMPREPLY[@]}"'
    for words, position, expected in (("reme", "1", "remember"), ("get po", "2", "port")):
        done = subprocess.run(["bash", "-c", script, "-", words, position], capture_output=True, text=True)
        assert done.stdout.strip() == expected


def test_config_keeps_comments_and_checks_values(repo, home):
    (home / "config.toml").write_bytes(f"\ufeff# mine\n{BASE_CONFIG}".replace("\n", "\r\n").encode())
    run("config", "--global", "defaults.auto", "false")
    assert (home / "config.toml").read_text().startswith("# mine\n")
    assert ask("config", "defaults.auto")["value"] is False
    assert ask("on")["auto"] is False
    assert "true or false" in run("config", "--global", "defaults.auto", "maybe", code=1).stderr
    assert "Did you mean defaults.auto?" in run("config", "default.auto", code=1).stderr
    assert "--global" in run("config", "daemon.idle", "5m", code=1).stderr
    assert ask("config", "--global", "defaults.auto", "--unset")["value"] is True


@pytest.mark.parametrize(("content", "code", "message"), [("a = \n", 1, "(line 1)"), ("idle = 1\n", 0, "no setting")])
def test_a_bad_config_file_is_named(repo, home, content, code, message):
    (home / "config.toml").write_text(content)
    complaint = run("status", code=code).stderr
    assert "config.toml" in complaint
    assert message in complaint


def test_a_key_that_starts_with_dashes_can_be_typed(memory):
    key = memory.remember("--no-verify is never allowed").note.key
    assert "never allowed" in run("get", key).stdout
    assert ask("forget", key)["status"] == "forgotten"


def test_install_sums_up_its_changes_and_shows_the_lines_on_request(repo):
    summary = run("install", "claude-code").stdout
    assert "Create ~/.claude/settings.json (hooks, tool permissions)" in summary
    assert "Create ~/.claude.json (the MCP server)" in summary
    assert "SessionStart" not in summary
    assert "Delete ~/.claude/skills/mem/SKILL.md (the chat command)" in run("uninstall", "claude-code").stdout
    assert '+    "SessionStart": [' in run("install", "claude-code", "--diff").stdout


def test_at_a_terminal_install_offers_the_diff_before_the_answer(repo):
    ours, theirs = pty.openpty()
    with subprocess.Popen(["notewell", "install", "codex"], stdin=theirs, stdout=theirs, stderr=theirs) as asking:
        os.close(theirs)
        os.write(ours, b"d\nn\n")
        shown = b""
        while b"Nothing was changed" not in shown:
            shown += os.read(ours, 4096)
    assert asking.returncode == 0
    assert shown.index(b"d for the diff") < shown.index(b"SessionStart")
    assert not (Path.home() / ".codex").exists()


def test_an_unknown_command_says_where_the_others_are_listed():
    assert "--help-all" in run("search", "deploys", code=2).stderr
