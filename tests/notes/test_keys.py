"""New keys have no full stops, and those that were stored with them work as before."""

import re

import pytest

from notewell.notes.format.keys import dotted_key_for, is_derived, key_for
from support import claude_session, fill, texts

# Each text with its key, and the one that Kilo and release 0.2 give it.
SPELLINGS = [
    ("Use pnpm.", "use_pnpm", "use_pnpm."),
    ("Use pnpm. Never npm.", "use_pnpm_never_npm", "use_pnpm._never_npm."),
    ("The tests need a GPU. Ask first.", "the_tests_need_a_gpu", "the_tests_need_a_gpu."),
    ("Node.js 22.1 reads .env.", "node.js_22.1_reads_.env", "node.js_22.1_reads_.env."),
    ("Run `go vet ./...`.", "run_go_vet", "run_go_vet_._..."),
    ("Wait for it…", "wait_for_it", "wait_for_it..."),
]


@pytest.mark.parametrize(("text", "key", "dotted"), SPELLINGS)
def test_a_new_key_has_no_full_stop(memory, text, key, dotted):
    assert memory.remember(text).note.key == key
    assert memory.get(key).note.text == text
    assert dotted_key_for(text) == dotted
    assert is_derived(key, text)
    assert is_derived(dotted, text)


def test_a_key_does_not_end_in_a_dot_when_it_is_cut_or_has_no_words():
    assert key_for("a" * 79 + ".py") == "a" * 79
    assert re.fullmatch(r"memory_\w{10}", key_for("..."))
    assert key_for("Use pnpm.", {"use_pnpm"}) == "use_pnpm_2"


def test_a_key_that_was_stored_with_its_full_stop_stays_a_key_of_its_own(memory, folder):
    fill(folder, [("the_tests_need_a_gpu.", "The tests need a GPU."), ("the_tests_need_a_gpu", "Only in CI")])
    assert memory.remember("The tests need a GPU.").status == "known"
    memory.correct("A CPU will do.", key="the_tests_need_a_gpu.")
    assert memory.get("the_tests_need_a_gpu.").note.text == "A CPU will do."
    memory.forget("the_tests_need_a_gpu.")
    assert texts(memory.show()) == ["Only in CI"]


def test_a_correction_still_overrules_a_line_of_claude_codes_under_its_dotted_key(memory, repo, folder):
    theirs = claude_session(repo, "a", "Mend the cart").with_name("memory")
    theirs.mkdir()
    (theirs / "MEMORY.md").write_text("- Use npm.\n")
    memory.link("claude-code")
    fill(folder, [("use_npm.", "Use pnpm")], "corrections.md", "Corrections")
    assert texts(memory.show()) == ["Use pnpm"]
