"""`undo` takes back what the user was last told of, in whole steps, even if it is killed."""

import itertools
import json
import shutil
import subprocess
import sys

import pytest

from notewell import Memory
from notewell.fronts.commands import methods, tools
from scripted import Model
from support import LENGTHY, claude_session, commit, everything_in, git, hook, refused, run, texts

RULE, REWORDED = "Never push to main.", "Do not push to the main branch"


def say(prompt, session="s1", answer="Done.", agent="claude-code"):
    hook(agent, "UserPromptSubmit", prompt=prompt, session_id=session)
    return (hook(agent, "Stop", last_assistant_message=answer, session_id=session) or {}).get("systemMessage")


def undo_in_chat(session="s1"):
    return hook("claude-code", "UserPromptSubmit", prompt="/mem undo", session_id=session)["reason"]


def test_after_a_notice_it_takes_back_that_save_and_says_so(memory, repo):
    commit(repo, {"CLAUDE.md": "- Deploys go out on Tuesdays\n"})
    memory.import_(all=True)
    assert RULE in say(RULE)
    said = undo_in_chat()
    assert "auto-save" in said
    assert RULE in said
    assert texts(memory.show()) == ["Deploys go out on Tuesdays"]


def test_an_editors_notice_counts_and_leaves_the_chat_its_own(memory, repo, home):
    memory.remember("Widgets are blue")
    change = Memory(repo, source="hook:cursor", session="quiet").record(RULE, "Done.").change
    editor = {"cwd": str(repo), "caller": {"source": "editor"}}
    with refused("not_found"):
        methods.call(str(home), "shown", {**editor, "change": "unknown"})
    methods.call(str(home), "shown", {**editor, "change": change})
    assert memory.undo().undone.id == change

    change = Memory(repo, source="hook:cursor", session="quiet").record("Never edit the ledger.", "Done.").change
    methods.call(str(home), "shown", {**editor, "change": change})
    assert "ledger" in hook("codex", "SessionStart")["systemMessage"]


def test_it_goes_by_when_the_user_was_told_and_passes_over_what_they_were_not(memory, repo):
    Memory(repo, source="hook:cursor", session="quiet").record(RULE, "Done.")
    for text in ("Widgets are blue", "Gadgets are red"):
        memory.remember(text)
    assert [note.text for note in memory.undo().removed] == ["Gadgets are red"]
    assert RULE in hook("codex", "SessionStart")["systemMessage"]
    assert [note.text for note in memory.undo().removed] == [RULE]
    assert texts(memory.show()) == ["Widgets are blue"]


def test_in_a_chat_it_takes_back_what_that_chat_was_told(memory):
    say(RULE, "left")
    say("Never commit the lock file.", "right")
    undo_in_chat("left")
    assert texts(memory.show()) == ["Never commit the lock file."]


@pytest.mark.parametrize("named", [None, "rule", "rewording"])
def test_a_rule_and_its_rewording_are_one_step(memory, repo, named):
    memory.remember("Widgets are blue")
    with Model(only_with_tools=False) as model:
        memory.config("model.url", model.url)
        model.default = json.dumps({"notes": [{"kind": "constraint", "text": REWORDED, "evidence": RULE}]})
        changes = {"rule": Memory(repo, session="s").record(RULE, "Done.").change, "rewording": memory.flush().change}
    assert sorted(texts(memory.show())) == [REWORDED, "Widgets are blue"]
    memory.undo(changes.get(named))
    assert texts(memory.show()) == ["Widgets are blue"]
    assert [note.text for note in memory.undo().removed] == ["Widgets are blue"]


def test_one_learn_is_one_step_and_gives_back_the_sentence_that_it_reworded(memory):
    say(f"{RULE} The queue for invoices lives in Redis")
    hook("claude-code", "UserPromptSubmit", prompt="/mem learn")
    lines = [(REWORDED, RULE), ("The invoice queue lives in Redis", "The queue for invoices lives in Redis")]
    answer = "\n".join(f'MEMORY: fact: {text} (you said: "{quote}")' for text, quote in lines)
    hook("claude-code", "Stop", last_assistant_message=answer)
    assert sorted(texts(memory.show())) == [text for text, _ in lines]
    undo_in_chat()
    assert texts(memory.show()) == [RULE]


def test_one_tidy_is_one_step_and_ends_with_its_turn(memory, repo):
    commit(repo, {f"src/{name}.py": name for name in "ab"})
    notes = sorted(memory.remember(f"See src/{name}.py", key=name).note.text for name in "ab")
    git(repo, "rm", "-rq", "src")
    commit(repo, {})
    hook("claude-code", "UserPromptSubmit", prompt="/mem tidy")
    agent = Memory(repo, source="tool:claude-code")
    for action in ({"action": "forget", "key": "a"}, {"action": "correct", "key": "b", "text": "It is gone"}):
        assert tools.run(agent, "memory_save", action).ok
    agent.remember("The sources have moved")
    hook("claude-code", "Stop", last_assistant_message="Tidied.")
    agent.remember("Widgets are blue")
    assert [change.action for change in memory.log().changes][:3] == ["remember", "tidy", "remember"]
    memory.undo()
    assert memory.undo().undone.action == "tidy"
    assert sorted(texts(memory.show())) == notes


def test_a_link_to_claude_code_is_a_step(memory):
    memory.remember("Widgets are blue")
    memory.link("claude-code")
    assert "No longer linked" in run("undo").stdout
    assert (memory.status().claude, texts(memory.show())) == (None, ["Widgets are blue"])


@pytest.mark.parametrize("how", ["remember", "record"])
def test_it_does_not_reach_past_an_erase_unasked(memory, how):
    memory.remember("Widgets are blue")
    getattr(memory, how)("Remember that Zanzibar signs in March")
    memory.forget("zanzibar", erase=True)
    with refused("not_found"):
        memory.undo()
    assert texts(memory.show()) == ["Widgets are blue"]


def test_a_long_correction_whose_kind_was_changed_is_a_correction_again(memory):
    memory.correct("Tag the commit\nand push the tag", key="release")
    memory.remember("Tag the commit\nand push the tag", key="release", kind="command")
    memory.undo()
    assert [note.kind for note in memory.show().notes] == ["correction"]


KILLED = """
import os, sys
from notewell import Memory
left = int(sys.argv[1])

def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove") or (event == "open" and arguments[1] == "a+"):
        left -= 1
        left or os._exit(9)

sys.addaudithook(count)
"""


def kills(home, call):
    """Yields after a kill at each write of the call, each time from the same files."""
    shutil.copytree(home, before := home.with_name("before"))
    for step in itertools.count(1):
        shutil.rmtree(home)
        shutil.copytree(before, home)
        if not subprocess.run([sys.executable, "-c", KILLED + call, str(step)]).returncode:
            assert step > 4
            return
        yield step


@LENGTHY
@pytest.mark.slow
def test_a_killed_undo_is_finished_and_running_it_again_takes_nothing_else(memory, repo, home, folder):
    memory.remember("My own note about invoices")
    claude_session(repo, "a", RULE, "Fix the contract export")
    claude_session(repo, "b", "We use pnpm, not npm.")
    memory.import_(sessions=True)
    for step in kills(home, "Memory().undo()"):
        shown = memory.show()
        assert (len(shown.notes), len(shown.digests)) in [(3, 2), (1, 0)], step
        assert memory.undo().undone.action == "import", step
        shown = memory.show()
        assert (texts(shown), shown.digests) == (["My own note about invoices"], []), step
        assert b"contract export" not in everything_in(folder / ".internal" / "record"), step


@LENGTHY
def test_an_automatic_note_stays_one_wherever_its_save_is_killed(memory, repo, home):
    Memory(repo, source="hook:codex", session="s").context(RULE)
    for step in kills(home, "Memory(source='hook:codex', session='s').record(answer='Done.')"):
        assert [(note.text, note.auto) for note in memory.show().notes] == [(RULE, True)], step
