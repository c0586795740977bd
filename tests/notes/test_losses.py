"""With the defaults, no note, turn or notice is lost, and what cannot be kept is reported."""

import itertools
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from notewell import Memory, NotewellError
from notewell.fronts.commands import tools
from notewell.notes.index.notebook import read_once
from notewell.notes.store.layout import Layout
from support import DATA, HEAVY, ask, commit, eventually, everything_in, fill, git, hook, injected, run, texts

RULE = "Never push to main."
DISTINCT = [
    (pair["a"], pair["b"])
    for path in sorted(DATA.glob("note-pairs*.json"))
    for pair in json.loads(path.read_bytes())
    if pair["relation"] == "distinct"
]


def notice(event="Stop", session="s1", agent="claude-code", **fields):
    return (hook(agent, event, session_id=session, **fields) or {}).get("systemMessage", "")


def in_files(folder):
    return sorted(note.text for note in read_once(Layout(folder, "project")).select("NOT pending"))


@pytest.mark.parametrize(("first", "second"), [("fact", "decision"), ("decision", "fact"), ("command", "path")])
def test_a_note_whose_kind_changes_stays_in_its_file(memory, folder, first, second):
    memory.remember("Deploys go out on Fridays", key="deploys", kind=first)
    memory.remember("Deploys go out on Fridays", key="deploys", kind=second)
    assert [note.kind for note in read_once(Layout(folder, "project")).select()] == [second]
    memory.undo()
    assert [note.kind for note in read_once(Layout(folder, "project")).select()] == [first]


@pytest.mark.parametrize("way", ["remembered", "said", "marked"])
@pytest.mark.slow
def test_every_distinct_pair_keeps_both_notes(memory, repo, folder, way):
    lost = []
    for number, pair in enumerate(DISTINCT):
        for side, text in enumerate(pair):
            session = Memory(repo, session=f"{number} {side}")
            if way == "remembered":
                session.remember(text)
            elif way == "said":
                session.record(f"Remember that {text}", "Noted.")
            else:
                session.record(text, f'Noted.\nMEMORY: fact: {text} (you said: "{text}")')
        if in_files(folder) != sorted(pair):
            lost.append((pair, in_files(folder)))
        memory.purge(True), memory.on()
    assert len(DISTINCT) > 100
    assert lost == []


@pytest.mark.parametrize("is_marked", [False, True])
def test_all_the_rules_of_one_turn_are_saved(memory, repo, folder, is_marked):
    rules = [f"Never touch the {name}{number} folder." for name in ("cart", "till") for number in range(30)]
    marks = [f'MEMORY: constraint: {rule} (you said: "{rule}")' for rule in rules if is_marked]
    Memory(repo, session="s").record("\n- ".join(["Remember these rules:", *rules]), "\n".join(["Done.", *marks]))
    assert in_files(folder) == sorted(rules)


def test_a_mark_for_half_of_a_sentence_does_not_cost_the_other_half(memory, repo):
    said = "Never deploy on Fridays and never edit the ledger."
    Memory(repo, session="s").record(
        said, 'MEMORY: constraint: No Friday deploys (you said: "Never deploy on Fridays")'
    )
    assert said in texts(memory.show())


def test_a_long_rule_is_saved_or_else_reported(memory, repo):
    rule = "the ledger " + "and the long tail of its exports " * 15 + "stay read-only"
    assert texts(Memory(repo, session="s").record(f"Remember that {rule}", "Noted.")) == [rule]
    filler = "The report has more to say here. " * 400
    notice("UserPromptSubmit", prompt=f"{filler}\n\nRemember: {RULE}\n\n{filler}")
    assert "too long to keep whole" in notice(last_assistant_message="Done.")


@pytest.mark.parametrize("how", ["undo", "clear_auto", "forget"])
@pytest.mark.parametrize("prompt", [f"Remember this: {RULE}", RULE])
def test_what_the_user_says_again_is_saved_whatever_the_trash_holds(memory, repo, how, prompt):
    Memory(repo, session="s1").record(RULE, "Done.")
    getattr(memory, how)(*[RULE] * (how == "forget"))
    assert texts(Memory(repo, session="s2").record("Go on", f"MEMORY: {RULE}")) == []
    Memory(repo, session="s3").record(prompt, "Done.")
    assert texts(memory.show()) == [RULE]


@pytest.mark.parametrize("is_heard_early", [False, True])
@pytest.mark.parametrize("is_approved", [False, True])
def test_dont_save_holds_for_that_turn_and_for_no_other(memory, repo, is_heard_early, is_approved):
    chat, other = (Memory(repo, source="hook:vscode", session=name) for name in ("chat", "other"))
    chat.context("Mend the cart's total. Remember that the staging host is called birch.")
    other.context(RULE)
    if is_heard_early:
        memory.show()
    editor, save = Memory(repo, source="tool:vscode"), {"action": "remember", "text": "Staging host is called birch"}
    mark = tools.run(editor, "memory_save", save, approved="").reply["mark"]
    memory.show()
    if is_approved:
        assert tools.run(editor, "memory_save", save, approved=mark).ok
    chat.record(answer="Mended.\nMEMORY: fact: The staging host is birch")
    other.record(answer="Done.")
    assert ("birch" in repr(memory.show()) + repr(memory.review())) == is_approved
    assert RULE in texts(memory.show())
    assert "Mend the cart" in memory.recall(mode="digest", session="chat").digests[0].summary
    chat.context("Never edit the ledger.")
    assert texts(chat.record(answer="Done.")) == ["Never edit the ledger."]


def test_a_notice_that_was_not_delivered_comes_again(memory):
    notice("UserPromptSubmit", prompt=RULE)
    reading, writing = os.pipe()
    os.close(reading)
    payload = json.dumps({"session_id": "s1", "cwd": os.getcwd(), "last_assistant_message": "Done."}).encode()
    subprocess.run(["notewell", "hook", "claude-code", "Stop"], input=payload, stdout=writing, check=True)
    os.close(writing)
    assert texts(memory.show()) == [RULE]
    hook("cursor", "sessionStart", conversation_id="shows none")
    assert RULE in notice("SessionStart", "s2")
    assert notice("SessionStart", "s3") == ""


def test_agents_that_save_at_once_are_each_told_of_their_own(memory, repo):
    def turn(number):
        session = Memory(repo, source="hook:codex", session=f"s{number}", _confirms=True)
        return " ".join(session.record(f"Never touch the cart{number}x folder.", "Done.").news)

    with ThreadPoolExecutor(4) as pool:
        told = [*pool.map(turn, range(4))]
    assert [f"cart{number}x" in news for number, news in enumerate(told)] == [True] * 4


def test_a_damaged_turn_is_reported(memory, folder):
    notice("UserPromptSubmit", prompt=RULE)
    for path in folder.glob(".internal/record/*.jsonl"):
        path.write_bytes(path.read_bytes()[:40])
    assert "its record was damaged" in run("status").stderr
    assert run("status").stderr == ""


def test_a_prompt_that_found_no_room_or_was_too_large_is_reported_at_the_next_chance(memory):
    notice("SessionStart")
    payload = json.dumps({"session_id": "s1", "cwd": os.getcwd(), "prompt": RULE})
    quiet = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    run("hook", "claude-code", "UserPromptSubmit", input=payload, prefix=["prlimit", "--fsize=0"], env=quiet)
    assert "the disk was full" in notice(last_assistant_message="Done.")
    notice("UserPromptSubmit", prompt="word " * 700_000)
    assert "over the size" in notice(last_assistant_message="Done again.")


@HEAVY
@pytest.mark.slow
def test_a_hook_that_is_starved_with_no_daemon_loses_no_turn(memory, home):
    payload = {"session_id": "s1", "cwd": os.getcwd(), "prompt": f"{RULE} The password is marzipan4471"}
    with subprocess.Popen(["notewell", "hook", "codex", "UserPromptSubmit"], stdin=subprocess.PIPE) as starved:
        starved.stdin.write(json.dumps(payload).encode())
        starved.stdin.close()
        while starved.poll() is None:
            for sign, seconds in ((signal.SIGSTOP, 0.05), (signal.SIGCONT, 0.005)):
                starved.send_signal(sign)
                time.sleep(seconds)
    assert eventually(lambda: texts(memory.show())) == [RULE]
    assert b"marzipan" not in everything_in(home)


@pytest.mark.parametrize("damage", ["cut", "older"])
def test_notes_that_an_outside_edit_takes_are_announced_and_can_be_brought_back(memory, folder, damage):
    memory.remember("Widgets are blue")
    older = (folder / "project.md").read_text()
    memory.remember("Gadgets are red")
    (folder / "project.md").write_text(older if damage == "older" else older[:20])
    assert "into the trash" in run("show").stderr
    run("undo")
    assert in_files(folder) == ["Gadgets are red", "Widgets are blue"]


def test_a_clock_that_jumps_ahead_deletes_no_sentence_until_it_stays_there(memory, repo, monkeypatch):
    Memory(repo, session="s").record("The queue for invoices lives in Redis", "I see.")
    now, kept = time.time, []
    for days in (0, 365, 0, 365, 367):
        monkeypatch.setattr(time, "time", lambda days=days: now() + days * 86400)
        kept.append(memory.status().capture.sentences)
    assert kept == [1, 1, 1, 1, 0]


@pytest.mark.parametrize("name", ["release 2.md", "release (1).md", "release copy.md"])
def test_a_sync_tools_copy_of_a_topic_is_named_and_not_served(memory, folder, name):
    memory.remember("Tag the commit\nand push the tag", key="release")
    (folder / "topics" / name).write_text((folder / "topics" / "release.md").read_text().replace("push", "sign"))
    (folder / "topics" / "phase 2.md").write_text("The second phase adds refunds\n")
    shown = memory.show()
    assert sorted(note.key for note in shown.notes) == ["phase_2", "release"]
    assert name in shown.warnings[0]


def test_a_rebuild_keeps_how_often_each_note_was_said(memory, folder):
    memory.remember("Widgets are blue")
    memory.remember("Widgets are blue")
    fill(folder, [(f"n{number}", f"Gadget {number} is red and has a rather long description") for number in range(400)])
    before = texts(memory.index())
    memory.rebuild()
    assert texts(memory.index()) == before
    assert "Widgets are blue" in before


def test_a_team_note_keeps_its_source(memory):
    memory.config("scopes.team", True)
    run("remember", "Widgets are blue", "--scope", "team")
    assert ask("get", "widgets_are_blue")["note"]["source"] == "terminal"


@pytest.mark.parametrize("method", ["forget", "get", "restore", "edit"])
def test_half_a_character_is_a_key_that_nothing_has(memory, method):
    with pytest.raises(NotewellError) as refusal:
        getattr(memory, method)("\ud800")
    assert refusal.value.code == "not_found"


def test_tags_that_come_as_a_json_text_are_a_list(memory):
    memory.remember("The pager rota lives in the wiki #ops")
    assert "rota" in tools.run(memory, "memory_recall", {"query": "pager", "tags": '["ops"]'}).text


@pytest.fixture
def tried(memory, repo):
    """A branch on which a note was corrected and another saved, and that is no longer checked out."""
    memory.remember("The API listens on 8080", key="port")
    git(repo, "switch", "-qc", "trial")
    memory.correct("The API listens on 9090", key="port")
    memory.remember("The flag is called beta", key="flag")
    commit(repo, {"a.py": "port = 9090\n"})
    commit(repo, {"b.py": "flag = 'beta'\n"})
    git(repo, "switch", "-q", "main")
    commit(repo, {"c.py": "other = 1\n"})


def test_a_branch_that_is_deleted_unmerged_stays_labelled_and_retires_nothing(memory, repo, tried):
    git(repo, "branch", "-D", "trial")
    for _ in range(2):
        labelled = {note.text: note.unmerged for note in memory.show().notes}
        assert labelled == {
            "The API listens on 8080": False,
            "The API listens on 9090": True,
            "The flag is called beta": True,
        }
        git(repo, "reflog", "expire", "--expire=now", "--all")
        git(repo, "gc", "-q", "--prune=now")
        commit(repo, {})
    assert "listens on 8080" in injected(hook("codex", "SessionStart"))
    memory.forget("The API listens on 9090")
    assert memory.get("port").note.text == "The API listens on 8080"


@pytest.mark.parametrize("more", ["", "\nand on no other port"])
def test_a_note_that_such_a_branch_overwrote_comes_back_once(memory, repo, folder, more):
    old, new = f"The API listens on 8080{more}", f"The API listens on 9091{more}"
    memory.remember(old, key="port")
    git(repo, "switch", "-qc", "trial")
    memory.remember("The API listens on 9090", key="port")
    memory.remember(new, key="port")
    commit(repo, {"a.py": "port = 9091\n"})
    git(repo, "switch", "-q", "main")
    assert texts(memory.show()) == [new]
    git(repo, "branch", "-D", "trial")
    assert "Brought back 1 note" in run("show").stderr
    shown = {note.key: (note.text, note.unmerged) for note in memory.show().notes}
    assert shown == {"port": (old, False), "port_2": (new, True)}
    assert in_files(folder) == [old, new]
    memory.undo()
    memory.rebuild()
    assert texts(memory.show()) == [new]


def test_an_overwritten_note_that_was_erased_stays_gone(memory, repo, home):
    memory.remember("The client is Zanzibar Freight", key="client")
    git(repo, "switch", "-qc", "trial")
    memory.remember("Nobody may be named", key="client")
    commit(repo, {"a.py": "client = None\n"})
    git(repo, "switch", "-q", "main")
    memory.forget("zanzibar", erase=True)
    git(repo, "branch", "-D", "trial")
    assert texts(memory.show()) == ["Nobody may be named"]
    assert b"Zanzibar" not in everything_in(home)


def test_its_notes_hold_for_all_branches_once_they_are_saved_or_said_again(memory, repo, tried):
    git(repo, "switch", "-q", "trial")
    Memory(repo, session="s1").record(RULE, "Done.")
    git(repo, "switch", "-q", "main")
    git(repo, "branch", "-D", "trial")
    memory.remember("The flag is called beta")
    memory.correct("The API listens on 9090", key="port")
    Memory(repo, session="s2").record(RULE, "Done.")
    labelled = sorted((note.text, note.unmerged) for note in memory.show().notes)
    assert labelled == [(RULE, False), ("The API listens on 9090", False), ("The flag is called beta", False)]


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
@pytest.mark.parametrize("is_deleted_first", [False, True])
def test_a_branch_whose_work_reached_the_trunk_is_no_longer_labelled(memory, repo, tried, how, is_deleted_first):
    tip = git(repo, "rev-parse", "trial")
    if is_deleted_first:
        git(repo, "branch", "-D", "trial")
        assert memory.get("flag").note.unmerged
    ways = {"merge": ["merge", "--no-edit", tip], "squash": ["merge", "--squash", tip]}
    git(repo, *ways.get(how, ["cherry-pick", f"HEAD..{tip}"]))
    commit(repo, {})
    commit(repo, {"a.py": "port = 9090  # since spring\n"})
    if not is_deleted_first:
        git(repo, "branch", "-D", "trial")
    labelled = {note.text: note.unmerged for note in memory.show().notes}
    assert labelled == {"The API listens on 9090": False, "The flag is called beta": False}


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_a_branch_that_is_still_there_is_no_longer_labelled_once_the_trunk_has_its_changes(memory, repo, tried, how):
    assert memory.get("flag").note.unmerged
    git(repo, *(["merge", "--squash", "trial"] if how == "squash" else ["cherry-pick", "HEAD..trial"]))
    commit(repo, {})
    assert not memory.get("flag").note.unmerged
    git(repo, "switch", "-q", "trial")
    commit(repo, {"b.py": "more = 1\n"})
    git(repo, "switch", "-q", "main")
    assert memory.get("flag").note.unmerged


def test_the_daemon_finds_a_squash_that_a_hook_has_no_time_for(memory, repo, tried, daemon):
    git(repo, "merge", "--squash", "trial")
    commit(repo, {})
    sessions = map(str, itertools.count())
    eventually(lambda: "unmerged" not in str(hook("claude-code", "SessionStart", session_id=next(sessions))))
