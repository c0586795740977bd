"""Daily work in a project that began by importing its rules and past sessions."""

import pytest

from notewell import Memory
from support import ask, claude_session, commit, hook, injected, mark, run, texts

RULES = "# Rules\n\n## Tools\n\n- Use npm for package management\n- The API listens on port 3000\n"
CORRECTION = "No, we use pnpm here, never npm"


@pytest.fixture
def imported(memory, repo):
    commit(repo, {"CLAUDE.md": RULES})
    memory.unlink("rules")
    return memory.import_("CLAUDE.md")


def say(prompt, session="s1", answer="Done."):
    hook("claude-code", "UserPromptSubmit", prompt=prompt, session_id=session)
    return (hook("claude-code", "Stop", last_assistant_message=answer, session_id=session) or {}).get("systemMessage")


def test_a_correction_of_an_imported_rule_is_served_at_once_and_the_old_rule_labelled(memory, imported):
    assert 'Saved "we use pnpm here, never npm"' in say(CORRECTION)
    index = injected(hook("codex", "SessionStart", session_id="s2"))
    new, old = (line for line in index.splitlines() if "npm" in line and "session" not in line)
    assert new.endswith("we use pnpm here, never npm")
    assert old.startswith("- (conflicts with we_use_pnpm")


@pytest.mark.parametrize("is_rejected", [False, True])
def test_a_note_in_the_inbox_does_not_keep_the_import_from_being_undone(memory, imported, is_rejected):
    say("Go on", answer=mark("Use pnpm", "no npm", replaces="Use npm for package management"))
    assert len(memory.review().current) == 1
    if is_rejected:
        memory.review("reject", all=True)
    memory.undo(imported.change)
    assert texts(memory.show()) == []


def test_only_the_sentences_that_are_kept_are_promised(memory, repo):
    claude_session(repo, "old", "I prefer small commits.", "I prefer short names.", days=400)
    claude_session(repo, "new", "I prefer tabs in Makefiles.")
    assert memory.import_(sessions=True).sentences == Memory(session="now").learn().sentences == 1


def test_the_answer_to_a_command_is_no_hand_off(memory, repo):
    claude_session(repo, "learnt", "<command-name>/mem</command-name>", answer="Nothing should last.")
    assert memory.import_(sessions=True).digests == 0


@pytest.mark.parametrize("prompt", ["Yep go ahead", "Ok proceed now", "Sure, keep going"])
def test_agreeing_in_three_sessions_makes_no_rule(memory, prompt):
    for session in "abc":
        Memory(session=session).record(prompt, "Done.")
    assert memory.show().notes + memory.review().notes == []


def test_a_note_on_both_the_command_and_its_error_comes_once(memory):
    memory.remember("Never run `npm install` here: the lockfile belongs to pnpm", kind="constraint")
    reminded = Memory(session="s").remind(commands=["npm install"], error="npm install error: lockfile belongs to pnpm")
    assert reminded.text.count("lockfile") == 1


def test_a_session_that_continues_keeps_what_fails_and_states_the_goal_once(memory):
    first = Memory(session="a")
    first.context("Add paging to the invoice list")
    first.observe(commands=["pytest"], failed=True)
    first.record("", "The page parameter is in.")
    Memory(session="b").record("continue", "Looking at it.")
    summary = memory.show().digests[0].summary
    assert summary.count("Add paging") == 1
    assert "Failing: `pytest`" in summary


def test_two_habits_are_not_taken_for_edits_of_each_other(memory):
    memory.remember('The user often asks: "Don\'t write code yet."')
    assert memory.remember('The user often asks: "Feel free to ask questions."').may_replace == []


def test_a_decision_is_not_buried_under_the_rest_of_the_inbox(memory, folder):
    (folder / "inbox.md").write_text("# Inbox\n" + "".join(f"- guess{n} :: Guess number {n}\n" for n in range(9)))
    assert run("review", "approve", "guess0").stdout.splitlines()[2:] == ["8 more await review: notewell review"]


def test_a_retention_of_seconds_gets_a_warning(memory):
    assert "under a day" in ask("config", "retention.digests", "30")["warnings"][0]
    assert ask("config", "retention.digests", "30d")["warnings"] == []
