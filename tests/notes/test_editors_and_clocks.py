"""Editors, sync tools, clocks, locales and kills: what goes on around the files loses no note."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from notewell import Memory, limits
from notewell.notes.format.digest import digest_name, format_digest
from notewell.notes.format.model import Digest
from processes import WINDOWS
from support import LENGTHY, ask, make_repo, refused, run, texts


@pytest.mark.parametrize(
    "below",
    ["  - First by hand\n  - Second by hand\n", "\n    * First by hand\n    * Second by hand\n", "  Some prose.\n"],
)
def test_a_save_joins_no_indented_line_to_the_new_note(memory, folder, below):
    (folder / "project.md").write_text(f"## Facts\n{below}")
    before = texts(memory.show())
    memory.remember("Saved")
    memory.rebuild()
    assert sorted(texts(memory.show())) == sorted([*before, "Saved"])
    memory.undo()
    assert texts(memory.show()) == before


@pytest.mark.parametrize(
    ("content", "command"),
    [
        ("<!-- open\n- Above\n## Facts\n", ["remember", "Arrows look like -->"]),
        ("## Facts\n- Above\n - gone :: Goes\n  - Below\n", ["forget", "gone"]),
    ],
)
def test_a_write_that_would_change_another_note_is_refused(memory, folder, content, command):
    (folder / "project.md").write_text(content)
    assert "would change how other notes" in run(*command, code=1).stderr
    assert (folder / "project.md").read_text() == content


@pytest.mark.parametrize("keys", [("ข้าว", "ข่าว"), ("काम", "कीम"), ("k" * 80 + "a", "k" * 80 + "b")])
@pytest.mark.parametrize("ending", ["", "\nas a topic"])
def test_keys_that_differ_stay_apart(memory, keys, ending):
    for number, key in enumerate(keys):
        assert memory.remember(f"Text number{number}{ending}", key=key).status == "saved"
    memory.rebuild()
    assert [memory.get(key).note.text for key in keys] == [f"Text number{number}{ending}" for number in range(2)]


@pytest.mark.parametrize(("key", "stored"), [("ข้าว", "ข_าว"), ("k" * 90, "k" * 80)])
@LENGTHY
def test_a_key_that_the_first_release_shortened_is_still_found(memory, folder, key, stored):
    memory.remember("Stored earlier", key=stored)
    run("forget", key, code=1)
    change = json.loads((folder / "journal.jsonl").read_bytes())
    del change["order"]
    (folder / "journal.jsonl").write_text(json.dumps(change) + "\n")
    assert stored in memory.remember("Stored now", key=key).warnings[0]
    memory.undo()
    assert memory.get(key).note.text == "Stored earlier"
    assert memory.forget(key).status == "forgotten"


def test_a_bullet_without_a_key_keeps_its_key_and_id_whatever_happens_around_it(memory, folder):
    start = "The staging server is hosted"
    (folder / "project.md").write_text(f"- {start} in Frankfurt\n- {start} on port 8080\n- {start} by a neighbour\n")
    first, second, third = memory.show().notes
    memory.correct("Port 9090", id=second.id)
    memory.forget(id=first.id)
    (folder / ".internal" / "index.db").unlink()
    assert texts(memory.show()) == [third.text, "Port 9090"]
    assert memory.get(id=third.id).note.key == third.key
    assert memory.undo().added[0].text == first.text


def test_a_secret_in_a_heading_stays_in_its_file(memory, folder):
    (folder / "project.md").write_text("## The prod password is Zx9!kq27Lmw4\n- Deploys are weekly\n")
    assert "Zx9" not in str(ask("show")) + (folder / "journal.jsonl").read_text()


@pytest.mark.parametrize("scope", ["project", "user"])
@LENGTHY
def test_both_sides_of_a_merge_are_labelled_and_named(memory, folder, home, scope):
    memory.config("scopes.user", True, global_=True)
    path = (folder if scope == "project" else home / "user") / "project.md"
    path.write_text("## Facts\n- Calm\n<<<<<<< HEAD\n- Ours\n=======\n- Theirs\n>>>>>>> other\n- After\n")
    assert [note.text for note in memory.show().notes if note.merge_conflict] == ["Ours", "Theirs"]
    assert memory.index().text.count("one side of an unresolved merge") == 2
    assert f"{path} holds the markers of a merge conflict" in run("status").stderr
    path.write_text("## Facts\n- Ours\n")
    assert not memory.show().notes[0].merge_conflict
    assert not any("merge" in warning for warning in memory.status().warnings)


@pytest.mark.parametrize(
    "name",
    [
        "project.sync-conflict-20261201-101010-ABCDEFG.md",
        "project (conflicted copy 2026-12-01).md",
        "project 2.md",
        "topics/deploy (Laptop's conflicted copy 2026-12-01).md",
    ],
)
@LENGTHY
def test_a_copy_from_a_sync_tool_is_named_and_never_served_as_a_plain_fact(memory, folder, name):
    (folder / "topics").mkdir()
    (folder / name).write_text("- From the other machine\n")
    assert str(Path(name)) in run("status").stderr
    assert all(note.merge_conflict for note in memory.show().notes)


def test_a_save_between_an_editors_truncate_and_its_write_loses_nothing(memory, folder):
    memory.remember("Before", key="before")
    content = (folder / "project.md").read_text()
    with (folder / "project.md").open("w") as editor:
        with refused("busy"):
            memory.remember("Meanwhile")
        editor.write(f"{content}- Typed\n")
    assert sorted(texts(memory.show())) == ["Before", "Typed"]
    assert not any(edit.before for change in memory.log().changes for edit in change.edits)


def test_a_file_that_stays_empty_is_written_to_again(memory, folder):
    (folder / "project.md").write_text("")
    os.utime(folder / "project.md", (time.time() - 60,) * 2)
    assert memory.remember("Later").status == "saved"


def test_undo_takes_the_last_change_after_the_clock_was_set_back(memory):
    memory.config("scopes.user", True, global_=True)
    ahead = """
import time
from notewell import Memory
from notewell.notes.project import transaction
now = time.time
time.time = lambda: now() + 86400
transaction.timestamp = lambda: "2099-01-01T00:00:00.000Z"
Memory().remember("Saved under a clock that was ahead", scope="user")
"""
    subprocess.run([sys.executable, "-c", ahead], check=True)
    memory.remember("Saved last")
    memory.rebuild()
    assert [note.text for note in memory.undo().removed] == ["Saved last"]


def test_a_digest_from_the_future_is_not_the_last_session(memory, repo, folder):
    future = Digest("ahead", "Future", "Written under a wrong clock.", "2099-01-01T00:00:00.000Z")
    (folder / "sessions").mkdir()
    (folder / "sessions" / digest_name(future)).write_text(format_digest(future))
    Memory(repo, session="real").record("Fix the rounding of invoices", "Fixed.")
    assert "(session real)" in memory.index().text


@LENGTHY
def test_a_topic_over_the_limit_is_announced_and_still_opens(memory, folder):
    (folder / "topics").mkdir()
    (folder / "topics" / "huge.md").write_text(text := "word " * limits.NOTE_BYTES + "end")
    assert "huge.md is over a note's limit" in run("status").stderr
    assert memory.get("huge").note.text == text


def test_a_kill_during_forget_keeps_a_topics_front_matter(memory, folder):
    (folder / "topics").mkdir()
    (folder / "topics" / "release.md").write_text("---\nowner: platform\n---\nTag it.\n")
    memory.show()
    dying = "import os; from notewell.notes.store import journal; journal.append = lambda *_: os._exit(9)"
    forgetting = "from notewell import Memory; Memory().forget('release')"
    assert subprocess.run([sys.executable, "-c", f"{dying}; {forgetting}"]).returncode == 9
    assert "owner: platform" in (folder / "topics" / "release.md").read_text()


@pytest.fixture
def latin1(tmp_path):
    if WINDOWS:
        pytest.skip("needs POSIX locales")
    if not (shutil.which("localedef") and os.path.exists("/usr/share/i18n/locales/en_US")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the package locales")
    subprocess.run(["localedef", "-f", "ISO-8859-1", "-i", "en_US", tmp_path / "en_US.ISO-8859-1"], check=True)
    environment = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": "en_US.ISO-8859-1"}
    encoding = subprocess.check_output(
        [sys.executable, "-c", "import sys; print(sys.getfilesystemencoding())"], env=environment
    )
    assert encoding.strip() == b"iso8859-1"
    return environment


def test_a_latin_1_locale_sees_the_same_memory(tmp_path, latin1):
    repo = make_repo(tmp_path / "café")
    memory = Memory(repo)
    memory.on()
    memory.remember("第一行\n第二行", key="發佈")
    assert texts(ask("show", cwd=repo, env=latin1)) == ["第一行\n第二行"]
    payload = json.dumps({"session_id": "s", "cwd": str(repo)})
    assert "第一行" in str(json.loads(run("hook", "codex", "SessionStart", input=payload, env=latin1).stdout))
    typed = os.fsdecode("Größe".encode("latin-1"))
    assert ask("remember", typed, cwd=repo, env=latin1, code=1)["error"]["code"] == "invalid"
    script = f"from notewell import Memory; Memory().remember({'部署' + chr(10) + '步驟'!a})"
    subprocess.run([sys.executable, "-c", script], cwd=repo, env=latin1, check=True)
    assert sorted(texts(memory.show())) == ["第一行\n第二行", "部署\n步驟"]
