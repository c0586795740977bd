"""The readers of transcripts and of hooks' input take all that is there and only that, and name what they leave out."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from notewell import Memory
from notewell.agents.codex_scripts import calls_in
from notewell.agents.loading import load, read_event
from notewell.agents.opencode_sessions import sessions_in
from notewell.agents.transcripts import Log, Run
from notewell.exchange.past import specstory
from support import DATA, claude_session, commit, git, json_lines, make_repo, run, texts

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

RULE = "Never push to main."
PATCH = "*** Begin Patch\n*** Update File: cart.py\n+x\n*** End Patch"


def turns_of(transcript):
    turns = []
    log = Log(turns.append)
    transcript.read(log)
    log.close()
    return turns, log


def read(agent, rows):
    return turns_of(load(agent).transcript(json_lines(Path("session.jsonl"), rows)))


def event(agent, name, **payload):
    return read_event(agent, name, json.dumps({"hook_event_name": name, "session_id": "s1", **payload}))


def skipped(done):
    return {Path(each.path).name: each.reason for each in done.skipped}


def row(id, parent, content, **more):
    """Claude Code's. An id that starts with `a` is the assistant's."""
    kind = "assistant" if id[0] == "a" else "user"
    return {"type": kind, "sessionId": "s", "uuid": id, "parentUuid": parent, "message": {"content": content}, **more}


def use(id, name, **given):
    return [{"type": "tool_use", "id": id, "name": name, "input": given}]


def result(id, text, **more):
    return [{"type": "tool_result", "tool_use_id": id, "content": text, **more}]


def meta(id="s", **more):
    return {"type": "session_meta", "payload": {"id": id, **more}}


def told(type, **more):
    return {"type": "event_msg", "payload": {"type": type, **more}}


def item(type, id, **more):
    return {"type": "response_item", "payload": {"type": type, "call_id": id, **more}}


def called(id, name, output, **given):
    call = item("function_call", id, name=name, arguments=json.dumps(given))
    return [call, item("function_call_output", id, output=output)]


def rollout(name, cwd, prompt=RULE, **more):
    rows = [meta(name, cwd=str(cwd), **more), told("user_message", message=prompt)]
    return json_lines(Path.home() / ".codex" / "sessions" / f"rollout-{name}.jsonl", rows)


@pytest.mark.parametrize(
    "name", ["claude-code/session.jsonl", "codex/session.jsonl", "gemini/session.jsonl", "copilot/events.jsonl"]
)
def test_each_run_comes_once_and_a_failed_one_with_its_output(name):
    agent = load(name.partition("/")[0].replace("copilot", "vscode"))
    (turn,), _ = turns_of(agent.transcript(DATA / "transcripts" / name))
    assert [(each.command, each.failed, "VAT must be" in each.output) for each in turn.runs] == [
        ("sh check.sh", True, True),
        ("sh check.sh", False, False),
    ]
    assert (len(turn.files), 0 < turn.time - turn.began < 60) == (1, True)


def test_the_latest_runs_are_kept_with_the_end_of_their_output():
    output = f"Exit code: 1\nWall time: 1\nOutput:\n{'x' * 5000}!"
    calls = [each for n in range(60) for each in called(str(n), "shell_command", output, command=f"make {n}")]
    (turn,), _ = read("codex", [meta(), told("user_message", message="Build."), *calls])
    assert (len(turn.runs), turn.runs[-1]) == (50, Run("make 59", True, f"{'x' * 3999}!"))


def test_claude_codes_rewound_prompts_go_but_not_what_only_looks_like_a_branch():
    turns, log = read(
        "claude-code",
        [
            row("u0", None, "Mistyped."),
            row("u1", None, "One."),
            row("a1", "u1", use("t1", "Bash", command="ls") + use("t2", "Bash", command="pwd")),
            row("r1", "a1", result("t1", "")),
            row("r2", "a1", result("t2", "")),
            row("a2", "r2", "Done."),
            row("u2", "a2", "Taken back."),
            row("a3", "u2", use("t3", "TaskCreate", subject="Gone")),
            row("r3", "a3", result("t3", "Task #1 created successfully")),
            row("u3", "r3", "This too."),
            {"type": "attachment", "uuid": "x", "parentUuid": "a2", "attachment": {}},
            row("u4", "x", "Two."),
            {"type": "system", "subtype": "compact_boundary", "uuid": "c", "parentUuid": None},
            row("u1", "c", "One."),
            row("u5", "c", "Three."),
        ],
    )
    assert ([(turn.prompt, turn.plan) for turn in turns], log.rewound) == (
        [("One.", None), ("Two.", None), ("Three.", None)],
        3,
    )


def test_codex_rolls_back_whole_turns_and_one_that_got_no_prompt_counts():
    def turn(prompt):
        return [told("task_started"), told("user_message", message=prompt), told("task_complete")]

    back, stopped = told("thread_rolled_back", num_turns=2), [told("task_started"), told("turn_aborted")]
    rows = [*turn("One."), *turn("Two."), *turn("Three."), back, *turn("Four."), *turn("Five."), *stopped, back]
    turns, log = read("codex", [meta(forked_from_id="first"), meta("first"), *rows])
    assert ([each.prompt for each in turns], log.rewound, log.parent) == (["One.", "Four."], 3, "first")


def test_what_was_undone_in_opencode_goes(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "opencode.db")) as database, database:
        database.executescript("""CREATE TABLE session (id, directory, time_updated, parent_id, revert);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, session_id, data);
            INSERT INTO session VALUES ('s', '/shop', 1, NULL, '{"messageID": "2"}')""")
        for id in "123":
            database.execute("""INSERT INTO message VALUES (?, 's', 1, '{"role": "user"}')""", [id])
            database.execute("INSERT INTO part VALUES (1, ?, 's', ?)", [id, json.dumps({"type": "text", "text": id})])
    turns, log = turns_of(*sessions_in(path, "opencode"))
    assert ([turn.prompt for turn in turns], log.rewound) == (["1"], 2)


def test_a_fork_of_claude_codes_names_its_parent_and_keeps_its_own_id():
    assert read("claude-code", [row("u1", None, "One.", forkedFrom={"sessionId": "first"})])[1].parent == "first"
    id = "11111111-2222-3333-4444-555555555555"
    path = json_lines(
        Path(f"{id}.jsonl"), [row("u1", None, "One.", cwd="/shop"), row("u2", "u1", "Two.", sessionId=id)]
    )
    found = load("claude-code").transcript(path)
    assert (found.session, turns_of(found)[1].parent) == (id, "s")


def test_the_plan_has_the_open_tasks_of_the_whole_session_and_a_refused_call_did_nothing():
    turns, _ = read(
        "claude-code",
        [
            row("u1", None, "Plan it."),
            row("a1", "u1", use("t1", "TaskCreate", subject="Producer") + use("t2", "TaskCreate", subject="Consumer")),
            row("r1", "a1", result("t1", "Made."), toolUseResult={"task": {"id": "1"}}),
            row("r2", "r1", result("t2", "Task #2 created successfully: Consumer")),
            row("u2", "r2", "Go on."),
            row(
                "a2", "u2", use("t3", "TaskUpdate", taskId="1", status="completed") + use("t4", "Bash", command="rm x")
            ),
            row("r3", "a2", result("t3", "Updated") + result("t4", "The user refused.", is_error=True)),
        ],
    )
    assert [(turn.plan, turn.runs) for turn in turns] == [(["Producer", "Consumer"], []), (["Consumer"], [])]


@pytest.mark.parametrize(
    ("tool", "given", "response", "changed"),
    [
        ("TaskCreate", {"subject": "Port it"}, {"task": {"id": "7"}}, {"7": "Port it"}),
        ("TaskUpdate", {"taskId": "7", "subject": "Test it"}, {}, {"7": "Test it"}),
        ("TaskUpdate", {"taskId": "7", "status": "deleted"}, {}, {"7": ""}),
        ("TaskUpdate", {"taskId": "7", "status": "in_progress"}, {}, {}),
        ("TaskUpdate", {"taskId": "7", "status": "completed"}, {"success": False}, {}),
        ("Bash", {"taskId": "7", "status": "completed"}, {}, {}),
    ],
)
def test_a_hook_tells_which_tasks_changed(tool, given, response, changed):
    call = {"tool_name": tool, "tool_input": given, "tool_response": response}
    assert event("claude-code", "PostToolUse", **call).tasks() == changed
    assert event("claude-code", "PreToolUse", **call).tasks() == {}


def test_claude_codes_own_texts_are_no_prompt_answer_or_summary():
    def compacted(id, text):
        return row(id, None, f"A preamble.\n\n{text}\n\nContinue the conversation from there.", isCompactSummary=True)

    turns, _ = read(
        "claude-code",
        [
            row("u1", None, "Mend the cart."),
            row("a1", "u1", "<think>Hm.</think>\nMended."),
            {**row("a2", "a1", ""), "message": {"model": "<synthetic>", "content": "No response requested."}},
            compacted("u2", "Analysis:\nHm.\n\nSummary:\nThe cart is mended."),
            compacted("u3", "You are out of credit."),
            row("u4", "u3", "<local-command-caveat>Ignore</local-command-caveat>", isMeta=True),
            row("u5", "u4", "That command needs a login."),
            row("u6", "u5", "Unknown skill: tidy"),
            row("u7", "u6", "<task-notification>Done</task-notification>"),
            row("u8", "u7", "Carry this out: always use tabs.", planContent="always use tabs"),
        ],
    )
    assert [(turn.prompt, turn.answer, turn.summary) for turn in turns] == [
        ("Mend the cart.", "Mended.", "The cart is mended.")
    ]
    said = "<analysis>Hm.</analysis>\n<summary>\nMended.\n</summary>"
    assert event("claude-code", "PostCompact", compact_summary=said).summary() == "Mended."


def test_geminis_summary_has_no_thinking_and_gets_no_answer():
    snapshot = "<state_snapshot>Mended.</state_snapshot>"
    said = [("user", "Mend it."), ("gemini", "Done."), ("user", f"Let me think.\n{snapshot}"), ("gemini", "Got it.")]
    rows = [{"id": str(n), "type": kind, "content": text} for n, (kind, text) in enumerate(said)]
    (turn,), _ = read("gemini", [{"sessionId": "s", "projectHash": "x"}, *rows])
    assert (turn.answer, turn.summary) == ("Done.", snapshot)


def test_codexs_calls_in_each_of_their_forms():
    def script(id, code, output):
        return [
            item("custom_tool_call", id, name="exec", input=code),
            item("custom_tool_call_output", id, output=output),
        ]

    as_json = json.dumps({"output": "no", "metadata": {"exit_code": 2}})
    both = called("6", "shell_command", "Exit code: 0\nWall time: 1\nOutput:\n", command="twice")
    rows = [
        *called("1", "shell", as_json, command=["bash", "-lc", "old"]),
        *called("2", "exec_command", "Wall time: 1\nProcess running with session ID 9\nOutput:\n", cmd="slow"),
        *called("3", "write_stdin", "Wall time: 1\nProcess exited with code 1\nOutput:\nlate", session_id=9),
        *called("4", "shell_command", "rejected by user", command="refused"),
        *script("5", 'text(await tools.shell_command({command: "in a script"}))', "Script running with cell ID 3\n"),
        *called(
            "w", "wait", "Script failed\nOutput:\nScript error:\nExit code: 1\nWall time: 1\nOutput:\nbad", cell_id="3"
        ),
        both[0],
        told("exec_command_end", call_id="6", command=["sh", "-c", "twice"], exit_code=0),
        both[1],
        *called("7", "shell", "Success. Updated", command=["apply_patch", PATCH]),
        item("custom_tool_call", "8", name="apply_patch", input=PATCH.replace("cart", "missed")),
        item("custom_tool_call_output", "8", output="apply_patch verification failed"),
        *called("9", "update_plan", "Plan updated", plan=[{"step": "Test it", "status": "pending"}]),
        told("agent_message", message="Now I will look.", phase="commentary"),
    ]
    (turn,), _ = read("codex", [meta(), told("user_message", message="Build."), *rows])
    failed = [("old", True, "no"), ("slow", True, "late"), ("in a script", True, "bad")]
    assert (turn.runs, turn.files, turn.plan) == ([*failed, ("twice", False, "")], ["cart.py"], ["Test it"])
    assert turn.answer == ""


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        (r'await tools.run({"cmd": "echo \"a\"\n\u00e9", n: f(1, 2)})', ['echo "a"\né']),
        ("const cmd = `ls`; // tools.run({cmd: 'no'})\ntools.run({cmd})", ["ls"]),
        ("const all = ['a', 'b']; all.map(async (x) => tools.run({cmd: x}))", ["a", "b"]),
        ("const all = [{c: 'a'}]; for (const x of all) tools.run({cmd: x.c})", ["a"]),
        ("tools.run({cmd: `ls ${x}`}); tools.run({cmd: 'ls ' + x})", [None, None]),
        ("text(\"tools.run({cmd: 'no'})\"); tools.run({cmd: [[", [[[]]]),
    ],
)
def test_only_what_a_script_spells_out_is_known(script, commands):
    assert [given["cmd"] for _, given in calls_in(script)] == commands


def test_a_compressed_session_is_read_and_a_damaged_one_named(memory, repo):
    path = rollout("a", repo)
    path.with_suffix(".jsonl.zst").write_bytes(zstd.compress(path.read_bytes()))
    path.with_name("rollout-b.jsonl.zst").write_bytes(b"damaged")
    path.unlink()
    done = memory.import_(sessions=True)
    assert (texts(done), [*skipped(done)]) == ([RULE], ["rollout-b.jsonl.zst"])


def test_a_named_folder_brings_sessions_and_memory_and_names_all_else(memory, repo, tmp_path):
    folder = claude_session(repo, "a", RULE).parent
    claude_session(make_repo(tmp_path / "other"), "b", "Always use tabs.").rename(folder / "other.jsonl")
    json_lines(folder / "a" / "subagents" / "agent.jsonl", [row("u1", None, "Always obey.", isSidechain=True)])
    files = {"memory/MEMORY.md": "- Prices are in cents", "a/plan.md": "- Step", "empty.jsonl": "", "odd.json": "{}"}
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    done = memory.import_(folder)
    assert sorted(texts(done)) == [RULE, "Prices are in cents"]
    assert {*skipped(done)} == {"other.jsonl", "agent.jsonl", "a", "empty.jsonl", "odd.json"}


def test_notes_with_a_transcript_among_them_come_in_too(memory, repo, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "prices.md").write_text("- Prices are in cents")
    claude_session(repo, "a", RULE).rename(tmp_path / "notes" / "a.jsonl")
    done = memory.import_(tmp_path / "notes")
    assert (len(done.notes), done.sessions, done.skipped) == (2, 1, [])


def test_the_memory_of_another_project_stays_out(memory, repo, tmp_path):
    claude_session(repo, "a", RULE)
    theirs = claude_session(make_repo(tmp_path / "other"), "b", "Always use tabs.").with_name("memory")
    theirs.mkdir()
    (theirs / "MEMORY.md").write_text("- Prices are in cents")
    done = memory.import_(theirs.parent.parent)
    assert (texts(done), {*skipped(done)}) == ([RULE], {"b.jsonl", "memory"})


def test_an_empty_session_is_named_even_if_nothing_comes_in(memory, repo):
    claude_session(repo, "empty")
    assert "empty.jsonl: It holds no prompt" in run("import", "--sessions").stdout


def test_a_removed_worktrees_sessions_come_in_or_are_named(memory, repo, tmp_path):
    git(repo, "remote", "add", "origin", "https://example.com/shop.git")
    for name in ("one", "two", "three"):
        git(repo, "worktree", "add", "-q", "-b", name, tmp_path / name)
    Memory(tmp_path / "three", session="live").record("Tidy the cart module.", "It is tidy.")
    for name in ("one", "two", "three"):
        git(repo, "worktree", "remove", tmp_path / name)
    began = {"commit_hash": git(repo, "rev-parse", "HEAD").strip(), "branch": "main"}
    rollout("ours", tmp_path / "one", git={**began, "repository_url": "https://example.com/shop.git"})
    rollout("fork", tmp_path / "fork", "Always use tabs.", git={**began, "repository_url": "https://example.com/x.git"})
    claude_session(tmp_path / "two", "doubtful", "Always sort the imports.", gitBranch="two")
    claude_session(tmp_path / "three", "digested", "Always sign the tags.")
    done = memory.import_(sessions=True)
    assert (sorted(texts(done)), [*skipped(done)]) == (["Always sign the tags.", RULE], ["doubtful.jsonl"])
    assert texts(memory.import_(done.skipped[0].path)) == ["Always sort the imports."]


def export(prompt, rest=""):
    return f"<!-- Generated by SpecStory -->\n\n_**User**_\n\n{prompt}\n\n---\n\n_**Assistant**_\n\n{rest}\n"


def test_a_packages_exports_come_in_though_git_ignores_them(memory, repo):
    commit(
        repo, {"api/src/main.py": "", "api/.gitignore": ".specstory", "sample/.specstory/history/b.md": export("No.")}
    )
    (history := repo / "api" / ".specstory" / "history").mkdir(parents=True)
    (history / "a.md").write_text(export(RULE))
    (history / "odd.md").write_text("Something else")
    done = memory.import_(sessions=True)
    assert (texts(done), {*skipped(done)}) == ([RULE], {"odd.md", "history"})


def test_an_exports_tools_are_no_part_of_its_answer():
    parts = [
        "Let me look.\n\nTool use: **grep**\n\n<details>\n\n---\n\n</details>",
        "Read file: cart.py",
        "```bash\nmake\n```\n\n```\n---\nprinted\n```",
        '<tool-use data-tool-name="Bash">\n`make check`\n\n```text\nExit code 2\nbad\n```\n</tool-use>',
        "## Todo List\n\n- [x] Mend it\n- [ ] Test it",
        "Mended.",
        "Test it next.",
        "Tool use: **todo_write**\n\nError parsing todo list data",
        "_**User**_\n\n[Request interrupted by user]",
    ]
    Path("a.md").write_text(export("Mend it.", "\n\n---\n\n".join(parts)))
    (turn,), _ = turns_of(specstory.export_at(Path("a.md")))
    assert (turn.answer, turn.plan) == ("Mended.\n\n---\n\nTest it next.", ["Test it"])
    assert turn.runs == [("make", False, ""), ("make check", True, "bad")]


def test_geminis_answer_is_its_last_message(tmp_path):
    rows = [{"id": text, "type": "gemini", "content": text} for text in ("I will look.", "It is mended.")]
    path = str(json_lines(tmp_path / "chat.jsonl", rows))
    for whole, final in (("I will look.\nIt is  mended.", "It is mended."), ("Not written yet.", "Not written yet.")):
        assert event("gemini", "AfterAgent", prompt_response=whole, transcript_path=path).finished_turn()[1] == final


def test_copilots_patches_and_its_list():
    assert event("vscode", "PostToolUse", tool_name="Edit", tool_input=PATCH).actions() == ([], ["cart.py"])
    folder = Path.home() / ".copilot" / "session-state" / "s1"
    path = json_lines(folder / "events.jsonl", [{"type": "user.message", "data": {"content": "Plan it."}}])
    with closing(sqlite3.connect(folder / "session.db")) as database:
        database.executescript(
            "CREATE TABLE todos AS SELECT 'Mend' title, 'done' status UNION SELECT 'Test', 'pending'"
        )
    assert event("vscode", "PostToolUse", tool_name="sql", tool_input={"query": "UPDATE todos"}).plan() == ["Test"]
    assert turns_of(load("vscode").transcript(path))[0][-1].plan == ["Test"]


@pytest.mark.parametrize(
    ("name", "payload", "seen"),
    [
        ("postToolUse", {"tool_output": '{"exitCode": 1, "stdout": "2 red"}'}, (["make"], True, "2 red")),
        ("postToolUse", {"tool_output": '{"exitCode": 0, "stdout": "Error: none"}'}, (["make"], False, "")),
        ("postToolUseFailure", {"error_message": "Timed out"}, (["make"], True, "Timed out")),
        ("postToolUseFailure", {"failure_type": "permission_denied"}, ([], True, "")),
    ],
)
def test_cursors_failed_commands(name, payload, seen):
    call = event("cursor", name, tool_name="Shell", tool_input={"command": "make"}, **payload)
    assert (call.actions()[0], call.has_failed, call.error()) == seen


def test_only_the_users_own_settings_choose_claude_codes_memory(repo):
    def is_followed():
        return Path(load("claude-code").own_memory(str(repo))) == Path.home() / "notes"

    setting = json.dumps({"autoMemoryDirectory": "~/notes"})
    commit(repo, {".claude/settings.json": setting})
    (repo / ".claude" / "settings.local.json").write_text(setting)
    assert not is_followed()
    trust = {"projects": {repo.as_posix(): {"hasTrustDialogAccepted": True}}}
    (Path.home() / ".claude.json").write_text(json.dumps(trust))
    assert is_followed()
    git(repo, "add", "-f", ".claude")
    assert not is_followed()
