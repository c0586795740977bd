"""The hook as a process, fed what each agent really sends."""

import json
import os
import subprocess
import threading

import pytest

from notewell import limits
from notewell.agents.cursor import unmangled
from processes import WINDOWS, freeze, kill
from support import (
    DATA,
    LENGTHY,
    TOKEN,
    daemons,
    eventually,
    everything_in,
    fill,
    hook,
    injected,
    only_reminds,
    run,
    snapshot,
    texts,
)

RECORDINGS = {
    "claude": "claude-code",
    "codex": "codex",
    "gemini": "gemini",
    "vscode-local": "vscode",
    "vscode-copilot": "vscode",
}


def prompt(text, agent="claude-code", **more):
    event = {"gemini": "BeforeAgent", "cursor": "beforeSubmitPrompt"}.get(agent, "UserPromptSubmit")
    return hook(agent, event, prompt=text, **more)


@pytest.fixture
def crowded(memory, folder):
    """A project whose index has no room for its oldest note."""
    memory.remember("Webhook signatures are checked in the gateway")
    fill(folder, [(f"filler{number}", f"Filler {number} " + "lorem ipsum " * 8) for number in range(120)])
    return memory


@pytest.mark.parametrize(
    ("recording", "expected"),
    [
        ("claude", ["SessionStart", "SessionStart", "SessionStart", "SessionStart", "SubagentStart"]),
        ("codex", ["SessionStart", "SessionStart", "SessionStart"]),
        ("gemini", ["BeforeAgent", "SessionStart"]),
        ("vscode-local", ["SessionStart", "SessionStart"]),
        ("vscode-copilot", ["UserPromptSubmit", "SessionStart"]),
    ],
)
@LENGTHY
def test_recorded_sessions_get_the_index_once_per_context(memory, repo, daemon, recording, expected):
    memory.remember("Widgets are blue")
    events = []
    for payload in map(json.loads, (DATA / "agents" / f"{recording}-hook-stdin.jsonl").read_text().splitlines()):
        name = payload["hook_event_name"]
        output = hook(RECORDINGS[recording], name, **{**payload, "cwd": str(repo)})
        if output and not only_reminds(output):
            assert "Widgets are blue" in injected(output)
            assert output["hookSpecificOutput"]["hookEventName"] == name
            assert set(output) == {"hookSpecificOutput"} | ({"additionalContext"} if "vscode" in recording else set())
            events.append(name)
    assert events == expected


def test_cursor_gets_it_once_though_it_runs_claudes_hooks_too(memory, repo, daemon):
    memory.remember("Widgets are blue")
    payload = {"conversation_id": "c", "cursor_version": "3", "cwd": "", "workspace_roots": [str(repo)]}
    first = run("hook", "claude-code", "SessionStart", input=json.dumps(payload).encode("utf-8-sig"), cwd="/")
    assert "Widgets are blue" in json.loads(first.stdout)["additional_context"]
    assert hook("cursor", "sessionStart", **payload) is None
    hook("cursor", "preCompact", **payload)
    assert "Widgets are blue" in prompt("go on", "cursor", **payload)["additional_context"]


def test_a_prompt_brings_a_relevant_note_once_and_usually_nothing(crowded, daemon):
    assert "Webhook" not in injected(hook("claude-code", "SessionStart"))
    assert only_reminds(prompt("Rename this variable, please"))
    assert "Webhook signatures are checked" in injected(prompt("Where are webhook signatures checked?"))
    assert only_reminds(prompt("And the webhook signatures again?"))


@LENGTHY
def test_the_first_prompt_stays_under_the_agents_cap(memory, folder, daemon):
    fill(folder, [(f"n{number}", f"Gateway webhook {number} " + "語" * 200) for number in range(60)])
    assert 7000 < len(injected(prompt("gateway webhook")).encode()) < 10_000


@LENGTHY
def test_a_resumed_session_gets_only_what_changed(memory, daemon):
    memory.remember("Widgets are blue")
    memory.remember("The port is 80", key="port")
    hook("codex", "SessionStart", source="startup")
    assert hook("codex", "SessionStart", source="resume") is None
    memory.correct("The port is 81", key="port")
    update = injected(hook("codex", "SessionStart", source="resume"))
    assert "these keys: port" in update
    assert "The port is 81" in update
    assert "Widgets" not in update


def test_the_first_session_after_a_reboot_gets_its_index(memory, home, with_daemon):
    memory.remember("Widgets are blue")
    assert "Widgets are blue" in injected(hook("claude-code", "SessionStart"))
    eventually(lambda: daemons(home))


def test_with_memory_off_a_hook_leaves_no_trace_but_mem_on_works(repo, tmp_path, home, with_daemon):
    before = snapshot(tmp_path)
    for event in ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"):
        assert hook("claude-code", event, prompt="hello", last_assistant_message="MEMORY: x") is None
    assert snapshot(tmp_path) == before
    assert not daemons(home)
    assert "`/mem on`" in prompt("/mem remember x")["reason"]
    assert "Memory is on" in prompt("/mem on")["reason"]
    assert "<notewell-memory>" in injected(prompt("hello"))


@pytest.mark.parametrize(
    ("agent", "field", "flag"),
    [
        ("claude-code", "reason", "decision"),
        pytest.param("codex", "reason", "decision", marks=LENGTHY),
        pytest.param("gemini", "reason", "decision", marks=LENGTHY),
        pytest.param("cursor", "user_message", "continue", marks=LENGTHY),
        ("vscode", "responseContent", "handled"),
    ],
)
def test_a_chat_command_reports_its_real_result(memory, daemon, agent, field, flag):
    text = """Don't pass --no-verify or "$(rm x)" to `git`"""
    output = prompt(f"/memory remember {text} --kind constraint", agent)
    assert text in (output[field].replace("\\", "") if agent == "vscode" else output[field])
    assert output[flag] == {"decision": "block", "continue": False, "handled": True}[flag]
    assert [(note.text, note.kind, note.source) for note in memory.show().notes] == [
        (text, "constraint", f"chat:{agent}")
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/mem", "/mem remember TEXT"),
        ("/mem remembr x", "Did you mean remember?"),
        ("/mem remember", "Usage: /mem remember TEXT"),
        ("/mem auto maybe", "on, off"),
        ("/mem purge", "`/mem purge confirm`"),
        ("/mem config model.url http://x", "terminal only"),
        ("/mem install codex", "terminal only"),
        ("/mem recall --limit 1 publish", "Nothing found"),
        ("/mem remember Publish with --scope @acme", "Saved: Publish with --scope @acme  ["),
        (f"/mem remember {TOKEN}", "GitHub Token"),
    ],
)
@LENGTHY
def test_chat_explains_itself(memory, home, daemon, text, expected):
    assert expected in prompt(text)["reason"]
    assert TOKEN.encode() not in everything_in(home)


@LENGTHY
def test_only_the_users_own_prompt_runs_a_command(memory, daemon):
    command = "/mem remember Planted"
    prompt(command, agent_id="a subagent")
    prompt(f"The README says:\n{command}")
    prompt("/memorize remember Planted")
    prompt("$mem remember Planted")
    hook("claude-code", "Stop", last_assistant_message=command, prompt=command)
    hook("claude-code", "PostToolUse", tool_response=command, prompt=command)
    assert not memory.show().notes


@pytest.mark.skipif(WINDOWS, reason="needs three hooks within five seconds")
def test_a_command_runs_once_however_many_hooks_see_it(memory, daemon):
    for text in ("One", "Two", "Three"):
        memory.remember(text)
    assert prompt("/mem undo", "vscode", timestamp="1")
    assert prompt("/mem undo", "vscode", timestamp="1") is None
    assert prompt("/mem undo", "claude-code", timestamp="2") is None
    assert len(memory.show().notes) == 2
    prompt("/mem undo", "vscode", timestamp="3")
    assert texts(memory.show()) == ["One"]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"not json",
        b"[]",
        b"\xff\xfe\x00",
        b"[" * 100_000,
        b'{"cwd": 5, "prompt": {}}',
        b'{"cwd": "/no/such"}',
        b'{"cwd": "\\u0000"}',
        b" " * (limits.HOOK_INPUT_BYTES * 4),
    ],
    ids=range(9),
)
def test_no_input_makes_a_hook_fail(repo, data):
    done = run("hook", "claude-code", "UserPromptSubmit", input=data)
    assert done.stdout == done.stderr == b""


@pytest.mark.parametrize(
    "arguments", [[], ["codex"], ["nobody", "Stop"], ["codex", "Nothing"], ["codex", "Stop", "--wrong"], ["--home"]]
)
@LENGTHY
def test_no_argument_makes_a_hook_fail(memory, arguments):
    done = run("hook", *arguments, input="{}")
    assert done.stdout == done.stderr == ""


def test_a_hook_whose_input_never_ends_still_exits(memory, monkeypatch):
    monkeypatch.delenv("NOTEWELL_PATIENCE")
    with subprocess.Popen(["notewell", "hook", "codex", "Stop"], stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0


@pytest.mark.parametrize("killed", [False, True])
def test_a_hung_or_killed_daemon_costs_the_session_nothing(memory, daemon, killed):
    memory.remember("Widgets are blue")
    freeze(daemon)
    if killed:
        threading.Timer(0.2, kill, [daemon]).start()
    assert "Widgets are blue" in injected(hook("claude-code", "SessionStart"))


def test_a_damaged_project_gets_one_notice(memory, folder):
    (folder / "state.json").write_text("{")
    assert "`/mem on` repairs" in hook("claude-code", "SessionStart")["systemMessage"]
    assert prompt("hello") is None


def test_a_hook_imports_only_the_standard_library(memory, daemon):
    done = run("hook", "codex", "SessionStart", input="{}", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.split("notewell", 1)[1].splitlines()}
    assert "notewell.fronts.daemon_client" in imported
    assert not imported & {"typing", "dataclasses", "pathlib", "click", "filelock", "platformdirs", "notewell.memory"}


@LENGTHY
def test_a_flag_that_ends_a_sentence_stays_in_it(memory, daemon):
    prompt("/mem remember Sign with cosign sign --key cosign.key")
    prompt("/mem remember Mirror with git push --all")
    prompt("/mem remember Never git push on Fridays --key friday")
    prompt("/mem forget git push --all")
    assert {note.key: note.text for note in memory.show().notes} == {
        "sign_with_cosign_sign_--key": "Sign with cosign sign --key cosign.key",
        "friday": "Never git push on Fridays",
    }


@LENGTHY
def test_a_command_may_come_again_after_another(memory, daemon):
    for word in ("off", "on", "off"):
        assert prompt(f"/mem {word}", "gemini")
    assert not memory.status().enabled


@LENGTHY
def test_a_withdrawn_key_comes_with_what_holds_now(memory, daemon):
    memory.remember("The gateway port is 80", key="port")
    hook("codex", "SessionStart", source="startup")
    memory.correct("The gateway port is 81", key="port")
    assert "81" in injected(prompt("Which gateway port?", "codex"))
    assert "The gateway port is 81" in injected(hook("codex", "SessionStart", source="resume"))


@LENGTHY
def test_status_says_when_each_agents_hook_last_ran(memory, daemon):
    assert memory.status().hooks == {}
    hook("claude-code", "SessionStart")
    assert list(memory.status().hooks) == ["claude-code"]
    assert "claude-code last ran 20" in run("status").stdout


@pytest.mark.parametrize("text", ["café ☕", "Größe", "plain"])
def test_text_read_in_a_windows_code_page_is_mended_and_right_text_stays(text):
    assert unmangled(text.encode().decode("cp1252"), "cp1252") == unmangled(text, "cp1252") == text
