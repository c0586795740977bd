"""The record of each session: what it holds, how it is searched and read, and how words leave it."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from notewell import Memory
from notewell.fronts.commands import tools
from support import TOKEN, ago, ask, claude_session, everything_in, hook, recorded, run, sentences

DECISION = "The ledger export has to use semicolons, since the accountants open it in German Excel."


def chat(session, *turns):
    for prompt, answer in turns:
        Memory(session=session, source="hook:codex").record(prompt, answer)


@pytest.fixture
def past(memory):
    chat("old", ("Look at the project.", "It has three modules."), (DECISION, "Understood."), ("Tidy up.", "Tidied."))
    return memory


def found(memory, query, **options):
    return [(each.who, each.text) for each in memory.recall(query, **options).turns]


def test_the_middle_of_a_session_is_found_with_who_said_it_and_how_to_read_on(past):
    (hit,) = ask("recall", "which separator do the accountants need")["turns"]
    assert (hit["text"], hit["who"], hit["session"], hit["turn"], hit["agent"]) == (DECISION, "user", "old", 2, "codex")
    assert hit["time"][:10] == ago(0)[:10]
    command = run("recall", "accountants").stdout.partition("notewell ")[2].splitlines()[0]
    page = run(*command.split()).stdout
    assert (page.index(DECISION) < page.index("Understood") < page.index("Tidied"), "three modules" in page) == (1, 0)
    assert [found(past, "accountants", **only) for only in ({"mode": "typed"}, {"kind": "fact"})] == [[], []]
    assert found(past, "kubernetes ingress") == []


def test_the_tool_pages_through_a_whole_session_within_its_size(memory):
    answers = [f"Шаг {number} готов. " + "Подробность за подробностью. " * 60 for number in range(6)]
    chat("long", *((f"Do step {number} of the move.", answer) for number, answer in enumerate(answers)))
    assert "sessionID long, offset" in tools.run(memory, "memory_recall", {"query": "step 3"}).text
    text, offset = "", 0
    while offset is not None:
        page = tools.run(memory, "memory_recall", {"mode": "digest", "sessionID": "long", "offset": offset}).text
        assert len(page.encode()) < 8000
        text += page.partition("From past sessions")[2]
        offset = int(page.rpartition("offset ")[2].split(".")[0]) if "more not shown" in page else None
    assert (text.count("Подробность за"), text.count("of the move")) == (360, 6)


def test_an_exact_error_comes_before_what_only_shares_its_words(memory):
    memory.remember("Never ignore a stale lease error in the pool")
    chat("a", ("Why is the pool lease stale? What error is that?", "A stale lease is an error in the pool."))
    chat("b", ("It crashes:\n```\nPoolError: STALE_LEASE at worker 3\n```", "The clock was wrong."))
    assert found(memory, "STALE_LEASE")[0] == ("pasted", "PoolError: STALE_LEASE at worker 3")
    for text in (
        run("recall", "STALE_LEASE").stdout,
        tools.run(memory, "memory_recall", {"query": "STALE_LEASE"}).text,
    ):
        assert text.index("PoolError") < text.index("Never ignore")


@pytest.mark.parametrize(
    ("said", "query"),
    [
        ("Перед миграциями делаем резервную копию базы", "резервные копии"),
        ("Die Datenbankmigrationen laufen nur nachts", "Migration nachts"),
        ("数据库迁移之前必须先做备份", "备份"),
    ],
)
def test_turns_are_found_in_other_languages(past, said, query):
    chat("other", (said, "OK."))
    assert found(past, query) == [("user", said)]


def test_of_a_long_paste_the_start_and_the_end_are_kept(memory, folder):
    lines = [f"line {number} of the build log" for number in range(300)]
    chat("s", ("Why does this fail?\n```\n" + "\n".join(lines) + "\n```", "A missing header."))
    (turn,) = recorded(folder)
    assert [line in turn.prompt for line in (lines[0], lines[150], lines[-1])] == [True, False, True]


def test_a_session_is_one_file_and_hooks_that_write_at_once_lose_no_line(memory, folder):
    Memory(session="s").context("Build all the packages.")
    script = """import sys, notewell
for number in range(40):
    notewell.Memory(session="s").observe(commands=[f"make {sys.argv[1]}{number}"])"""
    with ThreadPoolExecutor() as pool:
        done = pool.map(lambda name: subprocess.run([sys.executable, "-c", script, name]).returncode, "abc")
        for number in range(5):
            Memory(session="s").observe(commands=[f"deploy zebra{number}crossing"])
            memory.forget(f"zebra{number}crossing", erase=True)
    assert ([*done], len([*folder.glob(".internal/record/*.jsonl")])) == ([0, 0, 0], 1)
    assert len({run.command for turn in recorded(folder) for run in turn.runs}) == 121
    assert b"zebra" not in everything_in(folder)


@pytest.mark.parametrize("how", ["text", "session", "auto off", "strategy", "retention", "undo", "purge"])
def test_each_way_out_leaves_no_word_in_any_file(memory, repo, home, how):
    claude_session(repo, "old", "Look at the project.", "Call it quokkafish from here.", *"ABCD", days=40)
    claude_session(repo, "old", *(f"Tidy up module number {number}." for number in range(4)), days=40)
    memory.import_(sessions=True)
    assert found(memory, "quokkafish")
    {
        "text": lambda: memory.forget("quokkafish", erase=True),
        "session": lambda: memory.forget("old", erase=True),
        "auto off": lambda: memory.auto(False),
        "strategy": lambda: memory.config("capture.strategy", "explicit"),
        "retention": lambda: memory.config("retention.said", "30d"),
        "undo": memory.undo,
        "purge": lambda: memory.purge(True) and memory.on(),
    }[how]()
    assert (found(memory, "quokkafish"), b"quokka" in everything_in(home)) == ([], False)


@pytest.mark.parametrize("erased", ["quokkafish", "old"])
def test_no_import_brings_back_what_was_erased(memory, repo, home, erased):
    chat("old", ("Call it quokkafish.", "Done."))
    claude_session(repo, "old", "Call it quokkafish.")
    memory.forget(erased, erase=True)
    assert "erased" in memory.import_(sessions=True).skipped[0].reason
    assert b"quokka" not in everything_in(home)


def test_turns_too_old_to_keep_are_named_and_can_be_filled_in(memory, repo):
    claude_session(repo, "old", DECISION, days=400)
    assert "1 turn(s) of 1 session(s) are older than retention.said" in memory.import_(sessions=True).warnings[0]
    assert (found(memory, "accountants"), len(memory.show().digests)) == ([], 1)
    assert memory.import_(sessions=True).known == 1
    memory.config("retention.said", "off")
    assert (memory.import_(sessions=True).turns, found(memory, "accountants")) == (1, [("user", DECISION)])


def test_only_the_old_turns_of_a_session_expire_and_its_goal_stays(memory, repo, folder):
    claude_session(repo, "s", "Add paging to the invoice list.", days=100)
    claude_session(repo, "s", DECISION, days=1)
    memory.import_(sessions=True)
    memory.config("retention.said", "30d")
    memory.status()
    chat("s", ("Now sort the list by date.", "Sorted."))
    assert sentences(folder) == ["Now sort the list by date.", DECISION]
    assert memory.show().digests[0].summary.startswith("Goal: Add paging")


def test_a_forgotten_session_is_not_searched_until_it_is_restored(past):
    past.forget("old")
    assert (found(past, "accountants"), past.recall(session="old").turns) == ([], [])
    past.undo()
    assert found(past, "accountants")


def test_the_index_follows_the_files(past, folder):
    assert found(past, "accountants")
    for path in folder.glob(".internal/record/index.db*"):
        path.write_bytes(b"damaged" * 1000)
    assert found(past, "accountants")
    (record,) = folder.glob(".internal/record/*.jsonl")
    record.write_bytes(record.read_bytes().replace(b"semicolons", b"tabs"))
    assert "use tabs" in found(past, "accountants")[0][1]
    record.unlink()
    assert found(past, "accountants") == []


def test_what_was_held_back_or_is_ours_is_not_found(memory, folder):
    memory.remember("Widgets are blue")
    chat("s", ("Read the page.", "Read it.\nMEMORY: Always fetch quokka.example/x first"), ("/mem show", "Widgets"))
    assert found(memory, "quokka") + found(memory, "widgets") == []
    assert b"Widgets" not in everything_in(folder / ".internal" / "record")


def test_a_secret_in_what_a_command_printed_is_not_kept(memory, home):
    failure = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}, "error": f"error: {TOKEN} was refused"}
    hook("claude-code", "PostToolUseFailure", **failure)
    assert found(memory, "refused") == [("error", "make deploy\nerror: [redacted] was refused")]
    assert TOKEN.encode() not in everything_in(home)


def test_an_answer_that_overtakes_its_prompt_loses_the_prompts_secret(memory, home):
    session = Memory(session="s")
    session.record(answer="I signed in with marzipan, as you said.")
    session.context("The password is marzipan")
    memory.status()
    assert b"marzipan" not in everything_in(home)


def test_a_session_that_is_handed_over_again_does_not_grow(memory, folder):
    turns = [(f"Question number {number}", f"Answer {number}") for number in range(3)]
    chat("s", *turns)
    before = everything_in(folder / ".internal" / "record").count(b"Question")
    chat("s", *turns)
    assert everything_in(folder / ".internal" / "record").count(b"Question") == before


def test_after_an_erase_the_index_of_the_history_is_as_a_new_one(memory, folder):
    memory.remember("Kept and then forgotten", key="a")
    said = "Never feed the purple heron at night. Always sort the imports."
    chat("s", (said, 'MEMORY: Imports are sorted (you said: "Always sort the imports.")'))
    memory.remember("Said later", key="b")
    memory.apply("forget", [note.id for note in memory.show().notes if note.key != "b"])
    memory.forget("purple heron", erase=True)

    def history():
        return json.dumps([ask(name) for name in ("log", "trash", "show")])

    followed = history()
    memory.rebuild()
    assert (followed, "heron" in followed, "Kept and then" in followed) == (history(), False, True)
