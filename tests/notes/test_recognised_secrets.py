"""A value that was recognised is followed through its session; private tags; and a person's "this is no secret"."""

import json
import os
import pty
import subprocess

import pytest

from notewell import Memory
from notewell.fronts.commands import chat, tools
from scripted import Model
from support import ask, claude_session, everything_in, fill, hook, refused, run, texts

VALUE = "marzipan4471"
SUSPECT = f"The password page is {VALUE}"


def is_nowhere(home, value=VALUE):
    return value.lower().encode() not in everything_in(home).lower()


@pytest.fixture
def session(memory, repo):
    return Memory(repo, source="hook:claude-code", session="s1")


def test_it_is_redacted_in_all_that_follows_but_only_in_that_session(session, memory, repo, home):
    session.record(f"Fix the login. The staging password is {VALUE}", f"I signed in with `{VALUE}`.")
    session.observe(commands=[f"./login -x{VALUE}"], plan=[f"Try {VALUE} again"])
    session.record("And now the tests", f"They pass with {VALUE}.\nMEMORY: fact: Tests need {VALUE}")
    assert is_nowhere(home)
    assert "They pass with [redacted]" in memory.show().digests[0].summary
    Memory(repo, session="s2").record("Rename the branch", f"It is now called {VALUE}.")
    assert not is_nowhere(home)


def test_a_private_value_that_turns_out_to_be_a_secret_is_redacted_backwards(session, home):
    pin = "48291375"
    session.record(f"Look up order {pin}", "Done.")
    session.record(f"It is <private>{pin}</private>", "Noted.")
    assert not is_nowhere(home, pin)
    session.record(f"password: {pin}", "Signed in.")
    assert is_nowhere(home, pin)


@pytest.mark.parametrize("question", ["What is the database password?", "Wie lautet das Kennwort? Ich warte."])
def test_the_answer_to_a_question_for_a_password_is_one(session, home, question):
    session.record("Run the migration", f"The connection was refused. {question}")
    session.context(f"Here you go: {VALUE}")
    session.record(answer=f"Connected with {VALUE}.")
    assert is_nowhere(home)
    session.record("Now deploy release2026a", "Done.")
    assert not is_nowhere(home, "release2026a")


def test_what_came_before_is_redacted_too_but_notes_are_only_withheld(session, memory, repo, home):
    with Model(only_with_tools=False) as model:
        memory.config("model.url", model.url)
        session.record(f"Always type {VALUE} into the first field.", f"I will type {VALUE}.", commands=[f"t {VALUE}"])
        agent = Memory(repo, source="tool:claude-code")
        agent.remember(f"{VALUE} opens the door\nof the shed")
        Memory(repo, session="other").context("Hello")
        notes = sorted(texts(memory.show()))
        session.context(f"By the way, {VALUE} is the admin password")
        memory.flush()
        assert "[redacted]" in model.seen()
        assert VALUE not in model.seen()
    assert (texts(memory.show()), sorted(texts(memory.review()))) == ([], notes)
    started = hook("codex", "SessionStart", session_id="next")
    assert "Agents no longer get 2 notes" in started["systemMessage"]
    assert VALUE not in json.dumps(started) + tools.run(agent, "memory_recall", {"query": VALUE}).text
    with refused("secret", r"given earlier.*Only the user"):
        agent.remember(f"Use {VALUE}")
    session.record(answer="The digest goes on.")
    assert "The digest goes on" in memory.show().digests[0].summary
    memory.forget(VALUE, erase=True, all=True)
    assert is_nowhere(home)


def test_a_withheld_note_that_is_approved_is_whole_and_stays(session, memory, folder):
    session.remember("Hashing lives in libauth2", key="hashing", kind="decision")
    session.record("Try again, the password is libauth2", "Done.")
    assert texts(memory.show()) == []
    memory.review("approve", "hashing")
    session.record(f"No, the password is {VALUE}", "Done.")
    assert texts(memory.show()) == ["Hashing lives in libauth2"]
    assert "## Decisions\n- hashing :: Hashing lives in libauth2\n" in (folder / "project.md").read_text()


@pytest.mark.parametrize(
    "prompt", ["the password check moved to libauth2", "the password test is libauth2", "log in with libauth2 now"]
)
def test_a_name_that_is_said_near_a_credential_leaves_its_note_alone(session, memory, prompt):
    session.remember("Hashing lives in libauth2")
    session.record(prompt, "Noted.")
    session.remember("Sessions live in libauth2 too")
    assert len(memory.show().notes) == 2


def test_a_refused_note_and_a_prompt_that_is_not_kept_count_too(session, memory, repo, home):
    memory.config("capture.strategy", "assistant_only")
    session.record(f"The password is {VALUE}", f"Signed in with {VALUE}.")
    assert not chat.run(Memory(repo, session="s1"), "remember The root password is walnut9000x").ok
    session.record("Go on", "Then I used walnut9000x.")
    assert is_nowhere(home)
    assert is_nowhere(home, "walnut9000x")


def test_a_past_session_is_followed_both_ways(memory, repo, home):
    claude_session(repo, "past", f"Always type {VALUE} into the first field.", f"The password is {VALUE}", answer=VALUE)
    assert memory.import_(sessions=True).digests
    Memory(repo, session="past").record("Go on", f"I typed {VALUE}.")
    assert is_nowhere(home)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"Use pnpm. <private>{VALUE}</private>", "Use pnpm."),
        (f"<PRIVATE>a <private>b</private>\n{VALUE}</PRIVATE>\nUse pnpm.", "Use pnpm."),
        (f"Never push <private>to {VALUE}</private> on Fridays", "Never push [redacted] on Fridays"),
        ("Wrap it in `<private>` or <private>…</private>", "Wrap it in `<private>` or <private>…</private>"),
    ],
)
def test_private_text_is_left_out_of_a_note(memory, home, text, kept):
    saved = memory.remember(text)
    assert (saved.note.text, bool(saved.warnings)) == (kept, kept != text)
    assert is_nowhere(home)


@pytest.mark.parametrize(("text", "cause"), [("<private>all</private>", "all of"), ("A <private> b", "never closed")])
def test_a_note_that_would_lose_its_sense_is_refused(memory, text, cause):
    with refused("private", cause):
        memory.remember(text)


def test_private_text_is_left_out_of_turns_and_of_files(session, memory, folder, home, tmp_path):
    filler = "Some more words. " * 3000
    session.record(f"Always use pnpm. <private>{filler} Zanzibar {filler}</private>", "Yes. <private>Zanzibar")
    session.record("I live in <private>Zanzibar</private>", "Greetings to Zanzibar.")
    bullets = (
        "- Tabs are four wide\n<private>\n- Zanzibar is the client\n- Zanzibar pays\n</private>\n- Ports are even\n"
    )
    (tmp_path / "notes.md").write_text(bullets)
    assert "private" in memory.import_(tmp_path / "notes.md").skipped[0].reason
    assert is_nowhere(home, "Zanzibar")
    (folder / "environment.md").write_text(bullets.replace("Ports", "Pages").replace("Tabs", "Gaps"))
    assert {"Always use pnpm.", "Ports are even", "Pages are even"} < {*texts(memory.show())}
    assert everything_in(home).count(b"Zanzibar") == 2


def test_a_refusal_points_at_the_place(memory):
    refusal = run("remember", "-", input=f"Deploys:\nthe \x1b[1mstaging\x1b[m password is {VALUE}", code=1).stderr
    assert '(line 2, column 25, after "the staging password is")' in refusal
    assert "notewell allow" in refusal
    assert VALUE not in refusal


def at_a_terminal(*arguments, typed="y\n", **variables):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    done = subprocess.run(["notewell", *arguments], stdin=theirs, stderr=theirs, env=os.environ | variables, timeout=60)
    os.close(ours)
    os.close(theirs)
    return done.returncode


def test_only_a_person_can_say_that_it_is_no_secret(memory, repo):
    assert ask("allow", VALUE, input="y\n", code=1)["error"]["code"] == "terminal"
    assert at_a_terminal("allow", VALUE, CLAUDECODE="1") == 1
    assert at_a_terminal("allow", VALUE, typed="\n") == 1
    assert "terminal only" in chat.run(memory, f"allow {VALUE}").text
    assert not tools.run(memory, "memory_save", {"action": "allow", "text": VALUE}).ok
    for source in ("api", "tool:codex", "chat:claude-code", "hook:gemini"):
        with refused("terminal"):
            Memory(repo, source=source).allow(VALUE)
    run("remember", SUSPECT, code=1)
    assert at_a_terminal("allow", VALUE) == 0
    assert ask("remember", SUSPECT)["note"]["text"] == SUSPECT
    run("remember", "The password is walnut9000x", code=1)


def test_an_allowed_value_is_served_wherever_it_stands(memory, repo, folder, tmp_path):
    memory.config("scopes.team", True)
    fill(folder, [("page", SUSPECT), ("both", f"{SUSPECT}, and the password is walnut9000x")])
    assert memory.get("page").note.text == "The password page is [redacted]"
    editor = Memory(repo, source="editor")
    assert editor.allow(SUSPECT).added == 1
    assert memory.get("page").note.text == SUSPECT
    assert memory.get("both").note.text == f"{SUSPECT}, and the password is [redacted]"
    memory.forget("both")
    assert "walnut" not in (folder / "project.md").read_text()
    memory.promote("page")
    assert [note.text for note in memory.rebuild() and memory.show().notes] == [SUSPECT]
    (tmp_path / "more.jsonl").write_text(json.dumps({"text": f"Password: {VALUE}"}))
    assert texts(memory.import_(tmp_path / "more.jsonl")) == [f"Password: {VALUE}"]
    assert ask("allow", "--reset")["total"] == 0
    run("remember", f"Our password is {VALUE}", code=1)


@pytest.mark.parametrize("agents_md", [True, False])
def test_promote_writes_nothing_unseen_into_the_repository(memory, repo, agents_md):
    memory.config("scopes.team", True)
    memory.remember("Use \x1b[31mpnpm\x1b[0m \u202ehere", key="pnpm")
    with open(memory.promote("pnpm", agents_md=agents_md).path) as file:
        assert "Use pnpm here\n" in file.read()


def test_an_ordinary_private_word_changes_and_refuses_no_note(session, memory, repo, home):
    agent, rule = Memory(repo, source="tool:codex"), "Deploy to staging first, on port 5432"
    agent.remember(rule)
    session.record("It was <private>staging</private>. <private>ssh on 5432, says Zanzibar</private>", "Ask Zanzibar.")
    assert agent.remember("The staging database is small").status == "saved"
    assert rule in texts(memory.show())
    assert is_nowhere(home, "Zanzibar")


def test_going_back_reaches_a_session_that_continued_it_and_an_earlier_import(session, memory, repo, home):
    session.record(f"Rename the folder to {VALUE} please", "Done. Next: update the docs.")
    Memory(repo, session="heir").record("continue", "Updated.")
    session.record(f"Oh, the password is {VALUE}", "Noted.")
    assert is_nowhere(home)
    claude_session(repo, "past", "Always type walnut9000x into the first field.")
    assert texts(memory.import_(sessions=True))
    claude_session(repo, "past", "The password is walnut9000x")
    memory.import_(sessions=True)
    assert texts(memory.review()) == ["Always type walnut9000x into the first field."]
    assert "walnut9000x" not in repr(memory.show())


def test_private_tags_that_are_added_by_hand_hide_keys_and_headings_too(memory, folder):
    (folder / "project.md").write_text(
        "## Facts\n- the_partner_is_zanzibar_in :: The partner is <private>Zanzibar</private> in Rome\n"
        "<private>\n## Buying Zanzibar\n</private>\n- Ports are even\n\n<private>\n- Zanzibar is late\n"
    )
    assert len(memory.show().notes) == 2
    assert everything_in(folder).lower().count(b"zanzibar") == 4


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_private_block_leaves_no_trace_with_any_line_ending(memory, tmp_path, newline):
    lines = ["- Tabs are four wide", "<private>", "- Zanzibar pays", "</private>", "- Ports are even", ""]
    (tmp_path / "notes.md").write_bytes(newline.join(lines).encode())
    assert sorted(texts(memory.import_(tmp_path / "notes.md"))) == ["Ports are even", "Tabs are four wide"]


def test_a_sessions_digest_goes_on_after_an_erase_changed_it(session, memory):
    memory.remember("The launch is called Project Bluebird internally", key="launch")
    session.record("Note that the launch is called Project Bluebird internally", "Noted.")
    memory.forget("launch", erase=True)
    session.record("Now add paging to the invoices", "Paging is in.")
    summary = memory.show().digests[0].summary
    assert "Paging is in" in summary
    assert "Bluebird" not in summary
