"""The index on disk: whatever happens to it, nothing is lost, and nobody has to do anything."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from filelock import FileLock

from notewell import Memory
from notewell.fronts import daemon_client
from support import HEAVY, WITHOUT_ROOT, ask, everything_in, fill, hook, injected, make_repo, only_reminds, run, texts


def overwrite(path, start, data):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)


def replace_by_foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE notes (anything)")


def change_a_text(path):
    path.write_bytes(path.read_bytes().replace(b"Widgets are blue", b"Widgets are pink"))


def zero_the_digests(path):
    with closing(sqlite3.connect(path)) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'digests'").fetchone()
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    overwrite(path, (page - 1) * 4096, bytes(4096))


def running(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    return damage


def each_file(job):
    return lambda path: [job(each) for each in path.parent.glob("index.db*")]


DAMAGE = {
    "deleted": each_file(os.unlink),
    "deleted without its log": os.unlink,
    "emptied": each_file(lambda path: os.truncate(path, 0)),
    "emptied without its log": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "garbage": each_file(lambda path: path.write_bytes(b"garbage!" * 5000)),
    "zeroed after its first page": lambda path: overwrite(path, 4096, bytes(path.stat().st_size - 4096)),
    "one table zeroed": zero_the_digests,
    "a type changed": running("UPDATE files SET name = CAST(name AS TEXT)"),
    "an offset changed": running("UPDATE changes SET offset = offset + 1"),
    "foreign": replace_by_foreign,
    "a text changed": change_a_text,
}


@pytest.fixture
def used(memory, repo, folder):
    """A project with a bit of everything. Returns its index."""
    memory.remember("Widgets are blue", key="widgets")
    memory.remember("To release:\n1. Tag", key="release")
    memory.remember("The API listens on port 8080", key="a")
    memory.remember("The API listens on port 9090", key="b")
    memory.remember("Builds run on the old server", key="old")
    memory.forget("old")
    Memory(repo, session="s").record("Fix the rounding of invoices", "Fixed.\nMEMORY: Totals are stored in cents")
    return folder / ".internal" / "index.db"


def everything():
    calls = {"show": {}, "recall": {"query": "widgets"}, "log": {}, "trash": {}, "check": {}, "index": {}}
    home = os.environ["NOTEWELL_HOME"]
    return [daemon_client.call(home, name, {"cwd": os.getcwd(), **params}) for name, params in calls.items()]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("mode", ["files", "daemon"])
@pytest.mark.slow
def test_a_damaged_index_changes_no_answer(used, request, damage, mode):
    if mode == "daemon":
        request.getfixturevalue("daemon")
    before = everything()
    DAMAGE[damage](used)
    assert everything() == before
    assert ask("remember", "Gadgets are red")["status"] == "saved"
    assert texts(ask("recall", "gadgets")) == ["Gadgets are red"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_damage_at_any_moment_loses_and_doubles_no_save(used, memory, seed):
    chance, is_done = random.Random(seed), threading.Event()
    script = "from notewell import Memory\nfor n in range(40): assert Memory().remember(f'Sample{n}').status == 'saved'"

    def vandalise():
        while not is_done.wait(chance.uniform(0.02, 0.2)):
            try:
                DAMAGE[chance.choice(["deleted", "cut", "emptied without its log", "zeroed after its first page"])](
                    used
                )
            except (OSError, ValueError):
                continue

    with ThreadPoolExecutor(1) as pool:
        pool.submit(vandalise)
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        is_done.set()
    assert done.returncode == 0, done.stderr
    assert sorted(text for text in texts(memory.show()) if "Sample" in text) == sorted(f"Sample{n}" for n in range(40))
    assert texts(memory.trash()) == ["Builds run on the old server"]


@HEAVY
def test_a_kill_while_it_is_built_loses_nothing(memory, folder):
    fill(folder, [(f"n{number}", f"Component{number} has an owner") for number in range(3500)])
    dying = """
import os, sys
from notewell import Memory
from notewell.notes.index.database import Database
rows, left = Database.rows, int(sys.argv[1])
def counted(self, *given, **named):
    global left
    left -= self._is_writing
    return rows(self, *given, **named) if left else os._exit(9)
Database.rows = counted
Memory().status()
"""
    for statements in (3, 2000, 5000, 8000):
        assert subprocess.run([sys.executable, "-c", dying, str(statements)]).returncode == 9
    assert memory.status().notes == 3500
    assert texts(memory.recall("Component3456")) == ["Component3456 has an owner"]
    assert not memory.trash().notes


def test_a_cold_process_reads_no_note_file_and_imports_little(used):
    script = """
import sys, time
time.sleep(0.1)
from notewell import Memory
Memory().index()
"""
    watching = """
import os, sys
opened = []
sys.addaudithook(lambda event, given: event == "open" and opened.append(str(given[0])))
from notewell.fronts.commands import methods
text = methods.call(os.environ["NOTEWELL_HOME"], "context", {"cwd": os.getcwd(), "moment": "start"})["text"]
print(__import__("json").dumps([text, opened, list(sys.modules)]))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    text, opened, modules = json.loads(subprocess.check_output([sys.executable, "-c", watching]))
    assert "Widgets are blue" in text
    assert [name for name in opened if name.endswith((".md", "journal.jsonl"))] == []
    assert not {*modules} & {
        "filelock",
        "click",
        "numpy",
        "pygls",
        "notewell.notes.privacy.secrets",
        "notewell.notes.format.markdown",
    }


@pytest.mark.parametrize("has_index", [True, False])
def test_a_read_only_home_answers_and_gives_the_index_once(used, home, folder, tmp_path, monkeypatch, has_index):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    fill(folder, [("hand", "Gadgets are red")])
    if not has_index:
        used.unlink()
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    assert texts(ask("recall", "gadgets", prefix=WITHOUT_ROOT)) == ["Gadgets are red"]
    assert texts(ask("trash", prefix=WITHOUT_ROOT)) == ["Builds run on the old server"]

    def prompt():
        payload = json.dumps({"session_id": "new", "cwd": os.getcwd(), "prompt": "carry on"})
        return run("hook", "codex", "UserPromptSubmit", input=payload, prefix=WITHOUT_ROOT).stdout

    assert "Widgets are blue" in prompt()
    assert only_reminds(json.loads(prompt()))
    subprocess.run(["chmod", "-R", "u+w", home], check=True)


def test_a_reader_waits_for_no_writer(used, memory, home, folder, tmp_path):
    memory.config("scopes.user", True, global_=True)
    other = Memory(make_repo(tmp_path / "other"))
    other.on()
    with ThreadPoolExecutor(1) as pool:
        with FileLock(home / "locks" / f"{folder.name}.lock"), closing(sqlite3.connect(used)) as database:
            waiting = pool.submit(memory.remember, "This waits")
            database.execute("BEGIN IMMEDIATE")
            fill(folder, [("hand", "Gadgets are red")])
            assert texts(memory.recall("gadgets")) == ["Gadgets are red"]
            assert other.remember("Elsewhere").status == "saved"
            assert not waiting.done()
        assert waiting.result().status == "saved"


def test_hand_edits_are_compared_whoever_looks_first(memory, folder):
    fill(folder, [("a", "The API listens on port 8080"), ("b", "The API listens on port 9090")])
    run("status")
    assert memory.get("a").note.conflicts == ("b",)


def test_conflicts_that_a_hook_had_no_time_for_are_found_later(memory, folder):
    others = [(f"n{number}", f"Component{number} has an owner") for number in range(40)]
    fill(folder, [("a", "The API listens on port 8080"), ("b", "The API listens on port 9090"), *others])
    assert "conflicts with" not in injected(hook("codex", "SessionStart"))
    assert memory.get("a").note.conflicts == ("b",)


def test_an_erased_note_leaves_the_index_that_a_daemon_holds_open(memory, home, daemon):
    run("remember", "Zanzibar acquires Quokka Labs")
    run("remember", "Widgets stay")
    run("recall", "zanzibar")
    run("forget", "zanzibar", "--erase")
    assert b"anzibar" not in everything_in(home)
    assert texts(ask("recall", "widgets")) == ["Widgets stay"]


def test_a_hand_written_secret_never_reaches_the_index(memory, folder):
    fill(folder, [("db", "The staging password is Xk29fjq0Lm7")])
    memory.recall("staging")
    assert b"k29fjq0" not in everything_in(folder / ".internal")


def test_the_trash_can_be_paged(memory):
    for name in "abc":
        memory.remember(f"Note {name}", key=name)
        memory.forget(name)
    assert texts(memory.trash()) == ["Note c", "Note b", "Note a"]
    page = ask("trash", "--limit", 1, "--offset", 1)
    assert texts(page) == ["Note b"]
    assert page["omitted"] == 1
