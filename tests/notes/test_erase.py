"""Real forgetting."""

import itertools
import os
import re
import shutil
import subprocess
import sys

import pytest

from notewell import Memory
from notewell.fronts.commands import chat
from processes import WINDOWS
from support import LENGTHY, ask, everything_in, lengthy_but, make_repo, run, snapshot, texts

NOTES = [
    "Zanzibar acquires Quokka Labs for nine million in March",
    "Zanzibar",
    "Zanzibar 收購案在三月簽約\n第二行：Quokka",
]


def is_nowhere(home):
    stored = everything_in(home).lower()
    return not any(word in stored for word in (b"zanzibar", b"quokka", "收購".encode(), b"\\u6536"))


@pytest.mark.parametrize("text", lengthy_but(NOTES, NOTES[2]))
@pytest.mark.parametrize("state", ["served", "trashed", "replaced"])
def test_no_byte_of_an_erased_note_is_left_and_it_is_not_learned_again(memory, repo, home, folder, text, state):
    memory.config("model.url", "http://127.0.0.1:9")
    memory.remember("This one stays", key="stays")
    key = memory.remember(text).note.key

    def converse(name):
        session = Memory(repo, session=name)
        session.context(f"Please keep in mind, as it matters for later: {text}")
        session.record(answer=f"Noted: {text.upper()}.\nMEMORY: {' '.join(text.split())}", commands=[f"echo '{text}'"])

    converse("first")
    memory.config("capture.max_digests", 1)
    converse("second")
    with (folder / "journal.jsonl").open("a") as journal:
        journal.write("damaged\n")
    memory.rebuild()
    if state == "trashed":
        memory.forget(key)
    if state == "replaced":
        memory.remember("Nothing to see", key=key)
    assert not is_nowhere(home)
    assert ask("forget", text, "--erase")["status"] == "erased"
    assert is_nowhere(home)
    assert (memory.get("stays").note.source, len(memory.show().digests), memory.status().capture.queued) == (
        "api",
        1,
        2,
    )
    converse("replay")
    assert is_nowhere(home)
    assert memory.remember(text).status == "saved"


def test_erasing_takes_earlier_versions_and_names_what_it_left(memory, home):
    memory.remember("Zanzibar signs in March", key="deal")
    memory.remember("Quokka signs the deal in April this year", key="deal")
    memory.correct("Quokka has left", key="deal")
    memory.remember("Whoever signs the deal in April gets a pen", key="pen")
    assert "terminal only" in chat.run(memory, "forget deal --erase").text
    assert ask("forget", "signs", "--erase", code=1)["status"] == "ambiguous"
    assert "left alone: pen" in run("forget", "deal", "--erase").stderr
    assert (is_nowhere(home), texts(memory.trash()), len(memory.log().changes)) == (True, [], 1)


def test_the_words_that_found_a_note_stay_in_other_sentences_until_they_are_erased_too(memory, repo, home):
    Memory(repo, session="s").record("Why is the Zanzibar build so slow?", "The cache is cold.")
    memory.remember("Client: Zanzibar Imports")
    reply = memory.forget("zanzibar", erase=True)
    assert "run the same command again" in reply.warnings[0]
    assert b"Zanzibar Imports" not in everything_in(home)
    assert "Why is the Zanzibar build so slow?" in memory.show().digests[0].summary
    memory.forget("zanzibar", erase=True)
    assert is_nowhere(home)
    assert "Why is the [redacted] build so slow?" in memory.show().digests[0].summary


@pytest.mark.parametrize(
    "turn",
    [
        {"prompt": "Rename the tenant to Zanzibar please"},
        {"prompt": "Never deploy on Fridays.", "answer": "Not even for ZANZIBAR."},
        {"prompt": "Go on", "commands": ["./open -xzanzibar7"]},
        {"prompt": "Go on", "files": ["tenants/zanzibar.toml"]},
    ],
)
def test_text_that_is_in_no_note_can_be_erased(memory, repo, home, turn):
    memory.config("model.url", "http://127.0.0.1:9")
    session = Memory(repo, session="s")
    session.record(**{"answer": "Done.", **turn})
    notes = texts(memory.show())
    assert not is_nowhere(home)
    assert ask("forget", "zanzibar", "--erase")["status"] == "erased"
    assert is_nowhere(home)
    assert texts(memory.show()) == notes
    session.record("And now?", "Now zanzibar is next.")
    assert is_nowhere(home)
    assert ask("forget", "zanzibar", "--erase", code=1)["error"]["code"] == "not_found"


def test_a_session_can_be_erased(memory, repo, home):
    Memory(repo, session="other").record("Mend the cart's total", "Mended.")
    Memory(repo, session="s1").record("Find out who bought Zanzibar", "Quokka did.")
    run("forget", "s1", "--erase")
    assert is_nowhere(home)
    assert [digest.session for digest in memory.show().digests] == ["other"]


def test_a_dry_run_gives_the_reach_and_changes_nothing(memory, repo, folder):
    Memory(repo, session="s").record(f"Did you know that {NOTES[0]}?", "No.")
    memory.remember(NOTES[0])
    before = snapshot(folder)
    plan = memory.forget("quokka", erase=True, dry_run=True)
    assert (plan.status, texts(memory.show()), snapshot(folder)) == ("planned", [NOTES[0]], before)
    assert ([note.text for note in plan.removed], [digest.session for digest in plan.digests]) == ([NOTES[0]], ["s"])


@pytest.mark.skipif(WINDOWS, reason="needs a terminal")
@pytest.mark.parametrize(
    ("typed", "options", "is_erased"), [("\n", [], False), ("y\n", [], True), ("", ["--yes"], True)]
)
def test_a_terminal_shows_the_reach_and_asks(memory, home, typed, options, is_erased):
    memory.remember(NOTES[0])
    ours, theirs = os.openpty()
    os.write(ours, typed.encode())
    subprocess.run(
        ["notewell", "forget", "quokka", "--erase", *options], stdin=theirs, stdout=theirs, stderr=theirs, timeout=60
    )
    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert bool(re.search(f"(?s)would be erased.*{NOTES[0]}.*Go ahead", shown)) != bool(options)
    assert is_nowhere(home) == is_erased


def test_a_user_note_is_erased_from_every_projects_records(memory, home, tmp_path):
    memory.config("scopes.user", True, global_=True)
    memory.remember(NOTES[0], scope="user")
    other = Memory(make_repo(tmp_path / "other"), session="s")
    other.on()
    other.context(NOTES[0])
    memory.forget("quokka", erase=True)
    other.record("Hello", f"MEMORY: {NOTES[0]}")
    assert is_nowhere(home)


def test_erasing_touches_no_other_note(memory, repo):
    memory.config("scopes.user", True, global_=True)
    memory.remember("Before you deploy to production ask Zed", key="a", scope="user")
    memory.remember("Before you deploy to production ask Zed", key="a", scope="project")
    memory.remember("Before you deploy to production run the tests", key="b")
    memory.forget("b")
    assert len(memory.forget("deploy production", erase=True, scope="project").matches) == 2
    memory.forget("a", scope="project", erase=True)
    memory.restore("b")
    assert sorted(text.split()[-1] for text in texts(memory.show())) == ["Zed", "tests"]
    memory.remember("test")
    memory.forget("test", erase=True)
    assert Memory(repo, session="s").record("Hello", "MEMORY: The login test needs Redis").notes


def test_earlier_wordings_of_a_bullet_without_a_key_go_too(memory, home, folder):
    for first, second in [
        ("Zanzibar pays on the first of the month", "Tabs are four columns wide"),
        ("Quokka pays on the first of the month", "Tabs are two columns wide"),
        ("The client pays on the first day of each month", "Tabs are two columns wide"),
    ]:
        (folder / "project.md").write_text(f"## Facts\n- {first}\n- {second}\n")
        memory.show()
    memory.forget("client pays", erase=True)
    assert is_nowhere(home)
    assert texts(memory.trash()) == ["Tabs are four columns wide"]


def test_it_names_each_copy_that_it_left(memory, folder):
    memory.remember(NOTES[0], key="deal")
    whole = (folder / "project.md").read_text()
    copies = {"project.md~": "utf-8", "project (conflicted copy).md": "utf-8", "topics/.deal.md.swp": "utf-16"}
    (folder / "topics").mkdir()
    for name, encoding in copies.items():
        (folder / name).write_text(whole, encoding)
    (folder / "environment.md").write_text(f"<!-- {NOTES[0]} -->\n")
    (folder / "other.txt").write_text("Nothing of it")
    done = run("forget", "deal", "--erase")
    assert "for good" not in done.stdout
    named = re.findall(r"Warning: (.*) still holds its words", done.stderr)
    assert sorted(named) == sorted(str(folder / name) for name in [*copies, "environment.md"])


KILLED = """
import os, sys
from notewell import Memory
left = int(sys.argv[1])

def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and ".notewell-" not in str(arguments[:1] * (event == "os.remove")):
        left -= 1
        left or os._exit(9)

sys.addaudithook(count)
Memory().forget("quokka", erase=True)
"""


@LENGTHY
@pytest.mark.slow
def test_it_can_be_run_again_after_a_kill_at_any_step(memory, repo, home, tmp_path):
    memory.config("scopes.user", True, global_=True)
    memory.remember(NOTES[0], scope="user")
    other = Memory(make_repo(tmp_path / "other"), session="s")
    other.on()
    for each in (other, Memory(repo, session="s")):
        each.record(f"Remind me that {NOTES[0]}", "Yes.")
    shutil.copytree(home, tmp_path / "before")
    for step in itertools.count(1):
        shutil.rmtree(home)
        shutil.copytree(tmp_path / "before", home)
        if not subprocess.run([sys.executable, "-c", KILLED, str(step)]).returncode:
            break
        if not is_nowhere(home):
            assert memory.forget("quokka", erase=True).status == "erased", step
        assert is_nowhere(home), step
    assert step > 8


def test_it_takes_no_note_that_merely_shares_some_words(memory, repo, folder):
    for text in ("- Deploy to the staging server on Fridays\n", "", "- Zanzibar has root on the staging server\n"):
        (folder / "project.md").write_text(f"## Facts\n{text}")
        memory.show()
    memory.forget("zanzibar", erase=True)
    assert texts(memory.trash()) == ["Deploy to the staging server on Fridays"]
    memory.remember("Use pnpm", key="manager")
    rule = Memory(repo, session="s").record("Never use pnpm in the legacy folder.", "Yes.").notes[0]
    assert rule.key in memory.forget("manager", erase=True).warnings[0]
    assert rule.text in texts(memory.show()) + texts(memory.review())


def test_the_start_that_an_earlier_erase_left_of_a_text_goes_too(memory, say, home):
    notes = [f"{name} keeps the keys in the cellar" for name in ("Walrus", "Ocelot")]
    for note in notes:
        memory.remember(note)
    say("Who has the keys to the shop?", f"{notes[1]}.")
    for note in notes:
        memory.forget(note, erase=True)
    assert b"ocelot" not in everything_in(home).lower()
