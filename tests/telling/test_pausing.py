"""The pause: who can cause one, what each agent is answered, and how the call gets through."""

import json

import pytest

from notewell import Memory
from notewell.fronts.commands import chat, tools
from support import NEEDS_MODES, WITHOUT_ROOT, ask, commit, everything_in, hook, injected, mark, run, served

RULE, WHEN, PUSH = "Main takes pull requests only", 'run "git push main"', "git push origin main"
BASH = {"tool_name": "Bash", "tool_input": {"command": PUSH}}
PATCH = "*** Begin Patch\n*** Update File: src/a.py\n@@\n-x = 1\n+print(x)\n*** End Patch"


@pytest.fixture
def rule(memory):
    return memory.remember(RULE, when=WHEN).note


def verdict(command=PUSH, session="s", **more):
    return Memory(session=session).guard(commands=[command], **more).verdict


def decision(output):
    return (output or {}).get("hookSpecificOutput", {}).get("permissionDecision")


def test_the_notice_of_a_pause_ends_with_one_full_stop(memory):
    memory.remember(f"{RULE}.", when=WHEN)
    assert Memory(session="s").guard(commands=[PUSH]).news == [f'Paused a call that may break "{RULE}".']


@pytest.mark.parametrize(
    ("agent", "event", "path"),
    [
        ("claude-code", "PreToolUse", ["hookSpecificOutput", "permissionDecisionReason"]),
        ("codex", "PreToolUse", ["hookSpecificOutput", "permissionDecisionReason"]),
        ("vscode", "PreToolUse", ["hookSpecificOutput", "permissionDecisionReason"]),
        ("gemini", "BeforeTool", ["reason"]),
        ("cursor", "preToolUse", ["agent_message"]),
        ("opencode", "PreToolUse", ["denial"]),
    ],
)
def test_a_call_is_denied_with_the_rule_and_its_repeat_is_left_to_the_agent(rule, agent, event, path):
    reason = first = hook(agent, event, **BASH)
    for name in path:
        reason = reason[name]
    assert RULE in reason
    again = hook(agent, event, **BASH)
    assert again.keys() <= {"systemMessage", "notice"}
    if agent != "cursor":
        assert "Paused a call" in json.dumps(first)
        assert "went ahead" in json.dumps(again)
    assert hook(agent, event, **BASH) == ({} if agent == "cursor" else None)


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Edit", {"file_path": "src/a.py", "old_string": "x", "new_string": "print(x)"}),
        ("MultiEdit", {"file_path": "src/a.py", "edits": [{"old_string": "x", "new_string": "print(x)"}]}),
        ("Write", {"file_path": "src/a.py", "content": "print(x)"}),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "src/a.py", "newString": "print(x)"}]}),
        ("create", {"path": "src/a.py", "file_text": "print(x)"}),
        ("apply_patch", {"command": PATCH}),
        ("Edit", PATCH),
        ("shell", {"command": ["bash", "-lc", "echo 'print(x)' > a.py"], "workdir": "src"}),
    ],
)
def test_each_tool_that_writes_is_read(memory, tool, given):
    memory.remember("Log, do not print", when='write "print(" in "src/**"')
    assert decision(hook("codex", "PreToolUse", tool_name=tool, tool_input=given)) == "deny"


def test_calls_that_were_made_side_by_side_all_wait_until_one_is_repeated(rule):
    calls = [PUSH, f"{PUSH} --tags", f"git status && {PUSH}", f"{PUSH} --atomic"]
    assert [*map(verdict, calls)] == ["deny", "deny", None, None]


def test_whoever_has_not_seen_the_rule_is_paused_again(rule):
    assert [verdict(), verdict()] == ["deny", None]
    assert verdict(session="other") == "deny"
    assert verdict(subagent="helper") == "deny"
    Memory(session="s").context(moment="compact")
    assert verdict() == "deny"


def test_a_second_hook_for_the_same_call_is_no_repeat(memory, rule):
    assert [verdict(hook=each) for each in ("vscode", "claude-code", "vscode", "claude-code")] == [
        *["deny"] * 2,
        None,
        None,
    ]
    assert [(each.held, each.overridden) for each in memory.status().rules] == [(0, 1)]


def test_all_the_rules_that_match_come_together(memory, rule):
    memory.remember("Never push")
    assert len(Memory(session="s").guard(commands=[PUSH]).notes) == 2
    assert verdict() is None


def test_status_and_the_page_say_how_often_a_rule_has_held(memory, rule):
    for session in "abcc":
        verdict(session=session)
    assert f"{RULE}: held 2 times, passed over 1 time" in run("status").stdout
    assert [(row.note.held, row.note.overridden) for row in memory.browse().rows] == [(2, 1)]
    assert "Rules that paused a tool call" in run("why", "a").stdout


def test_an_erase_takes_a_rule_out_of_the_counts(memory, rule, home):
    verdict()
    memory.forget(rule.key, erase=True)
    assert rule.key.encode() not in everything_in(home)


def test_with_ask_the_user_decides_each_time_until_they_have_agreed(memory, rule):
    memory.config("rules.mode", "ask")
    assert [decision(hook("claude-code", "PreToolUse", **BASH)) for _ in range(2)] == ["ask", "ask"]
    hook("claude-code", "PostToolUse", **BASH, tool_response={"stdout": ""})
    assert decision(hook("claude-code", "PreToolUse", **BASH)) is None
    assert decision(hook("codex", "PreToolUse", session_id="s2", **BASH)) == "deny"


def test_with_remind_the_rule_only_comes_with_the_call(memory, rule):
    memory.config("rules.mode", "remind")
    output = hook("claude-code", "PreToolUse", **BASH)
    assert decision(output) is None
    assert RULE in injected(output)


def test_only_the_users_and_the_teams_rules_pause(memory, repo, say, tmp_path):
    def ban(name):
        return f'Never run {name} [when: run "{name}"]'

    commit(repo, {"CLAUDE.md": f"- {ban('linked')}\n", ".notewell/a.md": f"---\nkind: constraint\n---\n{ban('teams')}"})
    (tmp_path / "a.md").write_text(f"- {ban('imported')}\n")
    memory.import_(tmp_path / "a.md")
    say("Go on", f"Done.\nMEMORY: constraint: {ban('found')}")
    say("Go on", mark("Never run waiting", "not said") + ' [when: run "waiting"]')
    memory.remember(ban("liked"), kind="preference")
    for name in ("linked", "imported", "found", "liked"):
        reply = Memory(session=name).guard(commands=[name])
        assert reply.verdict is None
        assert f"Never run {name}" in reply.text
    assert [verdict("waiting"), verdict("teams")] == [None, None]
    memory.config("scopes.team", True)
    assert verdict("teams") == "deny"


def test_a_rule_that_was_corrected_or_is_off_pauses_nothing(memory, rule):
    memory.correct("Main takes direct pushes now", key=rule.key)
    assert verdict() is None
    memory.undo()
    memory.off()
    assert verdict() is None


@NEEDS_MODES
def test_a_pause_that_cannot_be_recorded_lets_the_call_through(memory, rule, folder):
    (folder / ".internal/sessions").mkdir(0o500, exist_ok=True)
    payload = json.dumps({"session_id": "s", "hook_event_name": "PreToolUse", **BASH})
    output = json.loads(run("hook", "claude-code", "PreToolUse", input=payload, prefix=WITHOUT_ROOT).stdout)
    assert decision(output) is None
    assert RULE in injected(output)


def test_a_hook_that_fails_lets_the_call_through(rule, home):
    (home / "config.toml").write_text("not toml")
    assert hook("claude-code", "PreToolUse", **BASH) is None
    assert hook("cursor", "preToolUse", **BASH) == {}


def test_a_marked_line_sets_the_triggers_and_the_user_is_told(memory):
    hook("codex", "UserPromptSubmit", prompt="Main takes pull requests only, please.")
    told = hook("codex", "Stop", last_assistant_message=f"{mark(RULE, RULE)} [when: {WHEN}]")
    assert WHEN in told["systemMessage"]
    assert served(memory) == [f"{RULE} [when: {WHEN}]"]
    assert verdict() == "deny"
    assert "git push main" not in memory.index().text


def test_a_marked_line_gives_a_dictated_rule_its_triggers(memory, say):
    said = "Never ship from a laptop."
    Memory(session="a").context(said)
    memory.status()
    say("", f'{mark(said, said)} [when: run "npm publish"]', session="a")
    assert served(memory) == [f'{said} [when: run "npm publish"]']


def test_every_way_of_setting_them_keeps_one_note(memory, folder):
    key = memory.remember(RULE).note.key

    def set_by(name):
        assert served(memory) == [f'{RULE} [when: run "{name}"]']
        assert verdict(name) == "deny"

    run("remember", RULE, "--when", 'run "terminal"')
    set_by("terminal")
    assert ask("remember", "--key", key, "--when", 'run "bykey"')["note"]["when"] == 'run "bykey"'
    set_by("bykey")
    assert chat.run(memory, f'remember {RULE} --when run "chat"').ok
    set_by("chat")
    path = folder / "project.md"
    path.write_text(path.read_text().replace('"chat"', '"hand"'))
    set_by("hand")
    memory.apply("edit", [memory.get(key).note.id], text=f'{RULE} [when: run "page"]')
    set_by("page")


def test_a_new_wording_keeps_the_triggers_and_a_correction_says_that_they_went(memory, rule):
    assert memory.remember("Main only takes pull requests", key=rule.key).note.when == WHEN
    assert WHEN in memory.correct("Main takes direct pushes", key=rule.key).warnings[0]


def test_the_user_can_take_up_an_imported_rule(memory, tmp_path):
    (tmp_path / "a.md").write_text(f"- {RULE} [when: {WHEN}]\n")
    memory.import_(tmp_path / "a.md")
    assert memory.remember(RULE, when=WHEN).status == "updated"
    assert memory.remember(RULE, when=WHEN).status == "known"
    assert verdict() == "deny"


def test_check_names_a_when_that_was_mistyped_by_hand(memory, rule, folder):
    path = folder / "project.md"
    path.write_text(path.read_text().replace("when: run", "when: ran"))
    assert rule.key in memory.check().warnings[0]


def test_tidy_has_the_agent_give_older_rules_their_triggers(memory, repo, rule):
    old = memory.remember("Never ship from a laptop", kind="fact").note
    task = Memory(session="s").tidy()
    assert [note.key for note in task.notes] == [old.key]
    assert "edit existing" in task.text
    agent = Memory(repo, source="tool:codex", session="s")
    assert tools.run(agent, "memory_save", {"action": "remember", "key": old.key, "when": 'run "npm publish"'}).ok
    assert verdict("npm publish") == "deny"
    assert memory.tidy().status == "nothing"
