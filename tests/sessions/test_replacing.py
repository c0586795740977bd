"""A change of mind: what `replaces` retires, and what the agent is asked where it named nothing."""

import pytest

from notewell import Memory
from support import claude_session, everything_in, hook, mark, served, texts, waiting

OLD, NEW, PROMPT = "Usage errors exit with code 2", "Usage errors exit with code 64", "usage errors exit 64 after all"
OTHER = "Network errors exit with code 2"


def saved_by(who, memory, repo, say):
    if who == "agent":
        say("Look around", f"MEMORY: constraint: {OLD}")
    elif who == "import":
        (repo / "rules.md").write_text(f"- {OLD}\n")
        memory.import_(repo / "rules.md")
    elif who == "correction":
        memory.correct(OLD, key=memory.remember("Usage errors exit with code 1").note.key)
    else:
        memory.config("scopes.user", True, global_=True)
        memory.remember(OLD, kind="constraint", scope=who)


@pytest.mark.parametrize("who", ["project", "user", "agent", "import", "correction"])
def test_replaces_retires_the_note_whoever_saved_it_and_undo_brings_it_back(memory, repo, say, who):
    saved_by(who, memory, repo, say)
    hooked = Memory(repo, source="hook:codex", session="s", _confirms=True)
    recorded = hooked.record(PROMPT, mark(NEW, PROMPT, replaces=OLD))
    notice = recorded.news[-1]
    assert f'Saved "{NEW}" in place of "{OLD}"' in notice
    assert (served(memory), waiting(memory)) == ([NEW], [])
    memory.undo(recorded.change)
    assert served(memory) == [OLD]


@pytest.mark.parametrize("name", ["exit_code", f'"{OLD}."', f"(auto-saved) exit_code :: {OLD}", "exit code 2"])
def test_a_note_is_named_by_its_key_or_its_words(memory, say, name):
    memory.remember(OLD, key="exit_code")
    say(PROMPT, mark(NEW, PROMPT, replaces=name))
    assert served(memory) == [NEW]


@pytest.mark.parametrize(
    "name",
    [
        "errors exit with code",
        "the old one",
        "none",
        "weekly backups",
        "Parser errors exit with code 2",
        "Sign the tags",
    ],
)
def test_words_that_name_no_one_note_retire_nothing(memory, say, name):
    long = (
        "Operations: weekly backups go to tape, keys rotate monthly, and each outage gets a written review soon after"
    )
    before = [
        memory.remember(text).note.text
        for text in (OLD, "Network errors exit with code 3", long, "Sign the tags. Be kind.")
    ]
    say(PROMPT, mark(NEW, PROMPT, replaces=name))
    assert sorted(served(memory)) == sorted([*before, NEW])


@pytest.mark.parametrize("ending", ["[replaces: a] [replaces: b]", "[replaces: a, b]", "(replaces: a) (replaces: b)."])
def test_one_line_can_replace_two_notes(memory, say, ending):
    memory.remember(OLD, key="a")
    memory.remember("Bad flags end the program with status 2", key="b")
    change = say(PROMPT, f"{mark(NEW, PROMPT)} {ending}").change
    assert served(memory) == [NEW]
    memory.undo(change)
    assert len(served(memory)) == 2


@pytest.mark.parametrize("where", ["note", "AGENTS.md"])
def test_the_old_note_goes_also_where_the_new_one_stands_already(memory, repo, where):
    memory.remember(OLD, key="k")
    memory.remember(NEW) if where == "note" else (repo / where).write_text(f"- {NEW}\n")
    hooked = Memory(repo, source="hook:codex", session="s", _confirms=True)
    assert OLD in hooked.record(PROMPT, mark(NEW, PROMPT, replaces="k")).news[0]
    assert served(memory) == [NEW]


def test_a_note_that_was_saved_the_wrong_way_round_can_be_put_right(memory, say):
    said = "use pnpm instead of npm"
    (wrong,) = say(said, mark("Use npm instead of pnpm", said), "s").notes
    say(f"No, I said {said}", mark("Use pnpm instead of npm", said, replaces=wrong.key), "s")
    assert served(memory) == ["Use pnpm instead of npm"]


def test_an_earlier_quote_does_not_reverse_a_later_decision(memory, say):
    say(OLD, mark(OLD, OLD), "s")
    say(PROMPT, mark(NEW, PROMPT, replaces=OLD), "s")
    say("Now write the help text", mark(OLD, OLD, replaces=NEW), "s")
    assert served(memory) == [NEW]


def test_clear_auto_brings_back_the_correction_that_a_person_made(memory, repo, say):
    saved_by("correction", memory, repo, say)
    say(PROMPT, mark(NEW, PROMPT, replaces=OLD))
    memory.clear_auto()
    assert served(memory) == [OLD]


@pytest.mark.parametrize("reviews_the_new_one", [True, False])
def test_approving_all_does_not_bring_back_a_rule_that_was_replaced_while_it_waited(memory, say, reviews_the_new_one):
    memory.config("capture.review", True)
    say("usage errors exit with 2 here", mark(OLD, "usage errors exit with 2 here"))
    assert waiting(memory) == [OLD]
    memory.config("capture.review", reviews_the_new_one)
    recorded = say(PROMPT, mark(NEW, PROMPT, replaces=OLD))
    assert OLD not in waiting(memory)
    memory.undo(recorded.change)
    assert waiting(memory) == [OLD]
    say(PROMPT, mark(NEW, PROMPT, replaces=OLD))
    memory.review("approve", all=True)
    assert served(memory) == [NEW]


def test_an_agents_own_finding_replaces_only_another_such(memory, say):
    memory.remember(OLD)
    say("Look around", f"MEMORY: fact: {NEW} [replaces: {OLD}]")
    assert sorted(served(memory)) == [OLD, NEW]
    say("Look again", f"MEMORY: fact: Usage errors exit with 65 on the BSDs [replaces: {NEW}]")
    assert sorted(served(memory)) == ["Usage errors exit with 65 on the BSDs", OLD]


@pytest.mark.parametrize("scope", ["project", "user"])
def test_a_line_that_waits_replaces_the_note_once_it_is_approved(memory, say, scope):
    memory.config("scopes.user", True, global_=True)
    memory.remember(OLD, key="exit_code", scope=scope)
    say("Look around", mark(NEW, "make it 64", replaces=OLD))
    assert (served(memory), waiting(memory)) == ([OLD], [NEW])
    memory.review("approve", "exit_code")
    assert served(memory) == [NEW]


@pytest.mark.parametrize("again", [mark(NEW, PROMPT, replaces="exit_code"), f"MEMORY: {NEW} [replaces: exit_code]"])
def test_where_nothing_was_named_both_stay_the_newer_first_and_the_agent_is_asked_once(memory, repo, say, again):
    memory.remember(OLD, key="exit_code", kind="constraint")
    say(PROMPT, mark(NEW, PROMPT, "fact"), "s")
    index, agent = memory.index().text, Memory(repo, session="s")
    assert index.index(NEW) < index.index(OLD)
    assert "[replaces: exit_code]" in agent.context("Now the help text").text
    assert "[replaces: exit_code]" not in agent.context("And the manual").text
    agent.record(answer=again)
    assert served(memory) == [NEW]


def test_erasing_both_notes_of_a_question_leaves_nothing_to_test_a_guess_against(memory, say, home):
    old = memory.remember("The locker shelf is number zebra", key="locker").note
    (new,) = say(
        "locker shelf is quokka now", mark("The locker shelf is number quokka", "locker shelf is quokka now")
    ).notes
    for note in (old, new):
        memory.forget(id=note.id, erase=True)
    traces = [old.id, old.mark, "zebra", new.id, new.mark, "quokka"]
    assert [each for each in traces if each.encode() in everything_in(home)] == []


def test_a_note_that_was_undone_raises_no_question(memory, repo, say):
    memory.remember(OLD, key="exit_code")
    memory.undo(say(PROMPT, mark(NEW, PROMPT), "s").change)
    assert "Notewell asks" not in Memory(repo, session="s").context("Now the help text").text


@pytest.mark.parametrize("replaces", ["", "Use pnpm, not npm"])
def test_what_goes_against_the_instructions_is_saved_and_the_agent_told_to_offer_an_edit(memory, repo, say, replaces):
    (repo / "AGENTS.md").write_text("- Use pnpm, not npm\n")
    say("we moved to yarn", mark("Use yarn, not pnpm", "we moved to yarn", replaces=replaces), "s")
    assert (sorted(served(memory)), waiting(memory)) == (
        ["Use pnpm, not npm"] * (not replaces) + ["Use yarn, not pnpm"],
        [],
    )
    assert "AGENTS.md seems to say otherwise" in Memory(repo, session="s").context("Go on").text


def test_an_import_keeps_only_the_last_word_and_retires_no_newer_note(memory, repo):
    claude_session(repo, "a", "usage errors exit 2", days=9, answer=mark(OLD, "usage errors exit 2"))
    claude_session(repo, "b", PROMPT, days=8, answer=mark(NEW, PROMPT, replaces=OLD))
    claude_session(repo, "d", f"Remember that {OTHER}", days=9)
    memory.remember("Logs go to stderr")
    claude_session(
        repo,
        "c",
        "logs go to a file",
        answer=mark("Logs go to a file", "logs go to a file", replaces="Logs go to stderr"),
    )
    memory.import_(sessions=True)
    assert sorted(served(memory)) == ["Logs go to a file", "Logs go to stderr", OTHER, NEW]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("We use pnpm here, never npm.", "From now on use yarn, not pnpm."),
        ("Always indent with tabs.", "From now on indent with spaces."),
        ("Always squash the commits.", "Never squash the commits."),
        ("Remember that the API listens on port 8080.", "Remember that the API listens on port 9090."),
    ],
)
def test_a_change_of_mind_is_saved_ahead_of_the_old_note_and_replaces_nothing(memory, say, first, second):
    (old,) = say(first).notes
    (new,) = say(second).notes
    assert (texts(memory.recall(mode="catalog")), texts(memory.trash())) == ([new.text, old.text], [])
    memory.undo()
    assert served(memory) == [old.text]


def test_a_rule_that_was_corrected_is_saved_when_it_is_said_again(memory, say):
    (old,) = say("Always squash the commits.").notes
    memory.correct("Keep the commits apart.", key=old.key)
    say("Always squash the commits.")
    assert "Always squash the commits." in served(memory)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Never push to main.", "Always push to the feature branch."),
        ("Always use pytest for the backend.", "Always use vitest for the frontend."),
        ("Always use tabs in Go files", "Always use spaces in Python files"),
        ("Never use mocks in integration tests", "Always use mocks in unit tests"),
        ("Never edit generated files.", "Never edit the lock file."),
    ],
)
def test_another_rule_is_no_change_of_mind(memory, say, first, second):
    say(first)
    say(second)
    assert sorted(served(memory)) == sorted([first, second])


def test_the_notice_of_a_change_of_mind_names_the_note_that_it_contradicts(memory):
    memory.remember("Use pnpm, not npm", key="packages")
    hook("claude-code", "UserPromptSubmit", prompt="From now on use yarn, not pnpm.")
    notice = hook("claude-code", "Stop", last_assistant_message="Noted.")["systemMessage"]
    assert 'Memory still holds "Use pnpm, not npm" (`/mem forget packages`)' in notice
    assert sorted(served(memory)) == ["From now on use yarn, not pnpm.", "Use pnpm, not npm"]
