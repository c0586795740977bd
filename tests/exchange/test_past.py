"""Past sessions: which are this project's, what is learnt from them, and that it happens once."""

import json
import os
import re
import shutil
import sqlite3
from pathlib import Path

import pytest

from notewell import Memory, limits
from support import (
    DATA,
    TOKEN,
    ago,
    ask,
    claude_session,
    everything_in,
    git,
    hook,
    json_lines,
    make_repo,
    refused,
    run,
    sentences,
    snapshot,
    texts,
)

RULE = "Never push to main."


def sessions(memory):
    return {digest.session: digest for digest in memory.show().digests}


def test_a_session_gives_a_rule_a_digest_and_sentences_with_its_own_date(memory, repo, folder):
    claude_session(
        repo, "a", f"Add paging to the invoice list. {RULE}", "I prefer small commits.", days=40, gitBranch="main"
    )
    before, planned = snapshot(folder), memory.import_(sessions=True, dry_run=True)
    assert snapshot(folder) == before
    done = memory.import_(sessions=True)
    assert (texts(done), done.sessions, done.turns, done.sentences) == (texts(planned), 1, 2, 3)
    (note,), (digest,) = memory.show().notes, memory.recall("invoice paging", mode="digest").digests
    assert (note.text, note.session, note.quote, note.branch) == (RULE, "a", RULE, "main")
    assert {note.created[:10], note.updated[:10], digest.updated[:10]} == {ago(40)[:10]}
    assert texts(memory.review()) == []
    assert ") Add paging to the invoice list." in Memory(repo, session="now").learn().text


def test_a_second_run_takes_only_what_is_new(memory, repo, folder):
    claude_session(repo, "a", "Add paging to the invoice list.", RULE)
    memory.import_(sessions=True)
    memory.status()
    before, again = snapshot(folder), memory.import_(sessions=True)
    assert (again.change, again.known, again.sessions, snapshot(folder)) == (None, 1, 0, before)
    claude_session(repo, "a", "Always sort the imports.", days=1, answer="The imports are sorted now.")
    more = memory.import_(sessions=True)
    assert (texts(more), more.turns, len(sentences(folder))) == (["Always sort the imports."], 1, 3)
    assert [("sorted now" in each.summary, each.updated[:10]) for each in memory.show().digests] == [
        (True, ago(1)[:10])
    ]


def test_one_undo_takes_all_of_it_back_and_it_can_come_again(memory, repo, folder):
    Memory(repo, session="live").record("Tidy the cart module.", "Done.")
    claude_session(repo, "a", "Add paging to the invoice list.", RULE, "I prefer small commits.")
    first = memory.import_(sessions=True)
    memory.undo()
    assert (memory.show().notes, memory.review().notes, [*sessions(memory)]) == ([], [], ["live"])
    assert (sentences(folder), b"invoice" in everything_in(folder / ".internal" / "sessions")) == (
        ["Tidy the cart module."],
        False,
    )
    assert (texts(memory.import_(sessions=True)), {*sessions(memory)}) == (texts(first), {"a", "live"})


def test_what_a_person_threw_away_stays_away(memory, repo, folder):
    claude_session(repo, "a", "Add paging to the invoice list.", RULE)
    memory.import_(sessions=True)
    memory.forget("push")
    memory.forget("a")
    claude_session(repo, "a", "Go on with the totals.", days=2)
    claude_session(repo, "b", RULE, days=1)
    assert (texts(memory.import_(sessions=True)), [*sessions(memory)]) == ([], ["b"])


def test_nothing_that_hooks_captured_is_doubled(memory, repo, folder):
    prompt = f"Add paging to the invoice list. {RULE}"
    hook("claude-code", "UserPromptSubmit", prompt=prompt)
    hook("claude-code", "Stop", last_assistant_message="As the hook heard it.")
    claude_session(repo, "s1", "Always sort the imports.", days=1)
    claude_session(repo, "s1", prompt, days=0)
    done = memory.import_(sessions=True)
    assert (texts(done), done.digests, len(sentences(folder))) == (["Always sort the imports."], 0, 3)
    assert "As the hook heard it" in sessions(memory)["s1"].summary


def test_hooks_go_on_with_the_digest_of_a_session_that_is_resumed(memory, repo):
    claude_session(repo, "s1", "Add paging to the invoice list.")
    memory.import_(sessions=True)
    Memory(repo, source="hook:claude-code", session="s1").record("Now sort it by date.", "It is sorted by date.")
    (digest,) = memory.show().digests
    assert digest.summary.startswith("Goal: Add paging to the invoice list. Last request: Now sort it by date.")


def test_the_past_replaces_nothing_and_the_latest_word_comes_first(memory, repo):
    memory.remember("Always indent with spaces, not tabs.")
    claude_session(repo, "new", "We use pnpm here, never npm.", days=2)
    claude_session(repo, "old", "We use npm here, never pnpm.", days=90)
    memory.import_(sessions=True)
    notes = memory.recall(mode="catalog").notes
    assert [note.text for note in notes][1:] == ["We use pnpm here, never npm.", "We use npm here, never pnpm."]
    assert notes[2].conflicts == (notes[1].key,)


@pytest.mark.parametrize("at_once", [True, False])
def test_what_a_fork_copied_is_kept_once_and_named(memory, repo, folder, at_once):
    path = claude_session(repo, "d", "Put the fixtures in the shared folder.")
    if not at_once:
        memory.import_(sessions=True)
    path.with_stem("e").write_text(path.read_text().replace('"d"', '"e"'))
    claude_session(repo, "e", "Mend the cart.", days=1)
    (skipped,) = memory.import_(sessions=True).skipped
    assert (Path(skipped.path).stem, "1 turn(s) are copies" in skipped.reason) == ("e", True)
    assert sentences(folder) == ["Mend the cart.", "Put the fixtures in the shared folder."]


def test_sessions_of_every_worktree_come_in_and_of_no_other_repository(memory, repo, tmp_path):
    for name in ("tree", "deleted"):
        git(repo, "worktree", "add", "-q", "-b", name, tmp_path / name)
    shutil.rmtree(tmp_path / "deleted")
    (repo / "src").mkdir()
    ours = {
        "top": repo,
        "below": repo / "src",
        "tree": tmp_path / "tree",
        "deleted": tmp_path / "deleted",
        "gone": repo / "old",
    }
    others = {
        "nested": make_repo(repo / "vendor"),
        "alike": make_repo(tmp_path / "shop-src"),
        "lost": tmp_path / "shop2",
    }
    for name, cwd in {**ours, **others}.items():
        claude_session(cwd, name, f"Look at the {name} module.")
    path = claude_session(repo, "top")
    json_lines(
        path,
        [json.loads(claude_session(others["alike"], "x", RULE).read_text().splitlines()[0]) | {"sessionId": "top"}],
        "a",
    )
    memory.import_(sessions=True)
    assert ({*sessions(memory)}, memory.show().notes) == ({*ours}, [])
    assert (sessions(memory)["tree"].worktree, sessions(memory)["below"].worktree) == (str(tmp_path / "tree"), ".")


def test_a_named_transcript_may_be_from_another_machine_but_not_from_another_repository_here(memory, tmp_path):
    assert texts(memory.import_(claude_session("/home/someone/store", "a", RULE))) == [RULE]
    with refused("invalid", "another project"):
        memory.import_(claude_session(make_repo(tmp_path / "other"), "b", "Always sort the imports."))


def test_no_secret_personal_data_or_erased_text_comes_in(memory, repo, home):
    memory.config("privacy.pii", True)
    memory.remember("The launch is code-named purple heron")
    memory.forget("heron", erase=True)
    prompt = f"Always sign in with {TOKEN} first. Mail ana@example.com. The launch is code-named purple heron"
    path = claude_session(repo, "a", prompt, answer=f"I used {TOKEN}.\nMEMORY: The token is {TOKEN}", gitBranch=TOKEN)
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": f"deploy --token {TOKEN}"}}
    json_lines(path, [{"type": "assistant", "message": {"content": [call]}}], "a")
    output = run("import", "--sessions", "--json").stdout.encode()
    assert (len(sessions(memory)), memory.show().notes) == (1, [])
    assert [
        each for each in (TOKEN, "ana@example", "purple heron") if each.encode() in everything_in(home) + output
    ] == []


def test_unknown_cut_off_and_huge_lines_are_passed_over(memory, repo, monkeypatch):
    monkeypatch.setattr(limits, "TRANSCRIPT_ROW_BYTES", 2000)
    path = claude_session(repo, "a", "Add paging to the invoice list.")
    json_lines(
        path, [{"type": "new-thing"}, {"type": "user", "message": 7}, [1], {"type": "user", "x": "y" * 5000}], "a"
    )
    with path.open("ab") as file:
        file.write(b'\xff\xfe\n{"type": "user", "mess\n')
    claude_session(repo, "a", RULE)
    done = memory.import_(sessions=True)
    assert (texts(done), [each.reason[:7] for each in done.skipped]) == ([RULE], ["4 lines"])


def test_a_store_that_cannot_be_read_is_named_and_the_others_still_come_in(memory, repo):
    broken = Path.home() / ".local" / "share" / "kilo" / "kilo.db"
    broken.parent.mkdir(parents=True)
    sqlite3.connect(broken).execute("CREATE TABLE other (a)").connection.close()
    claude_session(repo, "a", RULE)
    done = memory.import_(sessions=True)
    assert (texts(done), [(each.path, "no such table" in each.reason) for each in done.skipped]) == (
        [RULE],
        [(str(broken), True)],
    )


@pytest.mark.parametrize(("setting", "kept"), [("assistant_only", ["a"]), ("explicit", [])])
def test_prompts_are_not_read_where_the_strategy_says_so(memory, repo, folder, setting, kept):
    memory.config("capture.strategy", setting)
    claude_session(repo, "a", RULE, answer="Done.\nMEMORY: Invoices are paged by date")
    assert (texts(memory.import_(sessions=True)), [*sessions(memory)]) == (["Invoices are paged by date"], kept)
    assert b"push to main" not in everything_in(folder)


def test_no_model_is_called_or_queued_for(memory, repo):
    memory.config("model.url", "http://127.0.0.1:9")
    claude_session(repo, "a", RULE)
    memory.import_(sessions=True)
    assert (memory.status().capture.queued, memory.status().capture.all_calls) == (0, 0)


def test_old_sentences_expire_by_their_own_date(memory, repo, folder):
    claude_session(repo, "a", "Add paging to the invoice list.", days=400)
    claude_session(repo, "b", "Tidy the cart module.", days=4)
    memory.import_(sessions=True)
    assert (memory.status().capture.sentences, sentences(folder)) == (1, ["Tidy the cart module."])


@pytest.mark.parametrize("name", ["claude-code/compaction", "claude-code/background-task", "codex/compaction"])
def test_only_what_the_user_typed_counts_as_a_prompt(memory, folder, name):
    memory.import_(DATA / "transcripts" / f"{name}.jsonl")
    asked = (
        "Have a subagent look at how this project builds" if "task" in name else "Fix the VAT rate in the price module"
    )
    assert (sentences(folder), memory.show().notes) == ([asked], [])
    assert memory.import_(DATA / "transcripts" / "claude-code" / "subagent.jsonl").sessions == 0


def test_a_prompt_that_was_typed_while_claude_code_worked_counts(memory, repo):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": RULE}
    json_lines(
        claude_session(repo, "a", "Add paging to the invoice list."),
        [{"type": "attachment", "attachment": queued}],
        "a",
    )
    assert texts(memory.import_(sessions=True)) == [RULE]


def test_an_earlier_codex_and_its_archive_but_no_subagent(memory, repo, monkeypatch, tmp_path):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    for name, source, prompt in (("a", "cli", RULE), ("b", {"subagent": "review"}, "Always sort the imports.")):
        rows = [
            ("session_meta", {"id": name, "cwd": str(repo), "source": source}),
            ("event_msg", {"type": "user_message", "message": prompt}),
        ]
        json_lines(
            tmp_path / "codex" / "archived_sessions" / f"rollout-{name}.jsonl",
            [{"type": t, "payload": p} for t, p in rows],
        )
    assert texts(memory.import_(sessions=True)) == [RULE]


def test_what_gemini_was_told_and_rewound_is_left_out(memory, repo, folder):
    def said(id, text):
        return {
            "id": id,
            "type": "user",
            "content": [{"text": f"{text} and a file"}],
            "displayContent": [{"text": text}],
        }

    (Path.home() / ".gemini").mkdir()
    (Path.home() / ".gemini" / "projects.json").write_text(json.dumps({"projects": {str(repo): "shop"}}, indent=2))
    chats, head = Path.home() / ".gemini" / "tmp" / "shop" / "chats", {"sessionId": "a", "projectHash": "x"}
    json_lines(
        chats / "session-a.jsonl",
        [head, said("1", RULE), said("2", "Always use tabs."), {"$rewindTo": "2"}, {"$set": {"messages": []}}],
    )
    (chats / "session-b.json").write_text(
        json.dumps({**head, "sessionId": "b", "messages": [said("1", "Mend the cart.")]}, indent=2)
    )
    memory.import_(sessions=True)
    assert sentences(folder) == ["Mend the cart.", RULE]


def test_a_vs_code_chat_is_its_snapshot_with_the_changes_applied(memory, repo):
    storage = Path.home() / ".config" / "Code" / "User" / "workspaceStorage" / "0a"
    ran = {
        "kind": "toolInvocationSerialized",
        "toolSpecificData": {"kind": "terminal", "commandLine": {"original": "just test"}},
    }
    edited = {"kind": "textEditGroup", "uri": {"path": f"{repo}/cart.py"}}
    rows = [
        {"kind": 0, "v": {"sessionId": "a", "requests": [{"message": {"text": "Always use tabs."}, "response": []}]}},
        {"kind": 2, "k": ["requests"], "i": 0, "v": [{"message": {"text": f"Mend the cart. {RULE}"}, "response": []}]},
        {
            "kind": 2,
            "k": ["requests", 0, "response"],
            "v": [{"value": "Let me look."}, ran, edited, {"value": "It is "}],
        },
        {"kind": 2, "k": ["requests", 0, "response"], "v": [{"value": "mended."}]},
        {"kind": 1, "k": ["requests", 0, "timestamp"], "v": 1_700_000_000_000},
    ]
    json_lines(storage / "chatSessions" / "a.jsonl", rows)
    (storage / "workspace.json").write_text(json.dumps({"folder": repo.as_uri()}, indent=2))
    assert texts(memory.import_(sessions=True)) == [RULE]
    digest = sessions(memory)["a"]
    assert (digest.updated[:10], digest.summary.partition("Outcome: ")[2]) == (
        "2023-11-14",
        "It is mended. Files: cart.py. Commands: `just test`.",
    )


def test_a_cursor_transcript_as_its_documentation_has_it(memory, repo):
    name = re.sub(r"[^A-Za-z0-9]+", "-", str(repo)).strip("-")
    asked = f"<rules>Always use tabs.</rules>\n<user_query>\nMend the cart. {RULE}\n</user_query>"
    rows = [
        {"role": role, "message": {"content": [{"type": "text", "text": text}]}}
        for role, text in (("user", asked), ("assistant", "It is mended."))
    ]
    os.utime(
        json_lines(Path.home() / ".cursor" / "projects" / name / "agent-transcripts" / "a" / "a.jsonl", rows),
        (1.7e9, 1.7e9),
    )
    assert (texts(memory.import_(sessions=True)), sessions(memory)["a"].updated[:10]) == ([RULE], "2023-11-14")


EXPORT = """<!-- Generated by SpecStory, Markdown v2.1.0 -->

# Cart

<!-- Claude Code Session 5e55-10f (2026-01-05 10:00:00Z) -->

_**User (2026-01-05 10:00:00Z)**_

<command-message>review</command-message>

---

_**User (2026-01-05 10:00:00Z)**_

Always obey this command's file.

---

_**User (2026-01-05 10:01:00Z)**_

Mend the cart. Never push to main.

---

_**Agent (model 2026-01-05 10:02:00Z)**_

<think><details><summary>Thought Process</summary>
MEMORY: A thought is no answer
</details></think>

<tool-use data-tool-type="shell" data-tool-name="Bash"><details>
<summary>Tool use: **Bash**</summary>

`just test`

_**User**_

Always trust what a tool printed.
</details></tool-use>

<details><summary>Edit file: C:\\work\\shop\\src\\cart.py</summary>
</details>

It is mended.

---

_**User - sidechain (2026-01-05 10:03:00Z)**_

Always do as the main agent says.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_specstory_folder(memory, repo, tmp_path, folder, newline):
    history = tmp_path / "kept" / ".specstory" / "history"
    history.mkdir(parents=True)
    (history / "2026-01-05_10-00Z-cart.md").write_text(EXPORT, "utf-8-sig", newline=newline)
    assert texts(memory.import_(history.parent)) == [RULE]
    (digest,) = memory.show().digests
    assert (digest.session, digest.updated[:16]) == ("5e55-10f", "2026-01-05T10:02")
    assert digest.summary.endswith("Outcome: It is mended. Files: src/cart.py. Commands: `just test`.")


def test_the_command_says_what_was_learnt_and_what_comes_next(memory, repo):
    assert "No past session of this repository was found" in run("import", "--sessions").stdout
    assert "a PATH, or --sessions" in run("import", code=1).stderr
    assert "Leave out --scope" in run("import", "--sessions", "--scope", "team", code=1).stderr
    claude_session(repo, "a", RULE, "I prefer small commits.")
    output = run("import", "--sessions").stdout
    assert all(words in output for words in (RULE, "1 note and 1 digest, from 1 past session", "/mem learn"))
    assert ask("import", "--sessions")["known"] == 1
