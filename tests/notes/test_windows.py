"""What is particular to Windows. Above all, it keeps open and read-only files from being replaced or deleted."""

import json
import os
import shlex
import sqlite3
import stat
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from notewell import Memory, NotewellError
from notewell.fronts import daemon_client
from processes import WINDOWS
from support import BASE_CONFIG, everything_in, injected, make_repo, run, texts

pytestmark = pytest.mark.skipif(not WINDOWS, reason="needs Windows: run scripts/test-windows")


@contextmanager
def held_alone(path):
    """As backup tools and office programs hold a file: no other program can even read it."""
    import win32file

    handle = win32file.CreateFile(str(path), win32file.GENERIC_READ, 0, None, win32file.OPEN_EXISTING, 0, None)
    with closing(handle):
        yield handle


def test_a_save_names_the_file_that_another_program_has_open(memory, folder):
    memory.remember("Before")
    with (folder / "project.md").open("rb"), pytest.raises(NotewellError) as refusal:
        memory.remember("Meanwhile")
    assert f"{folder / 'project.md'}. Another program may have it open" in str(refusal.value)
    assert not list(folder.glob("*.tmp"))
    memory.remember("After")
    assert sorted(texts(memory.show())) == ["After", "Before"]


def test_a_save_outwaits_a_brief_reader(memory, folder, monkeypatch):
    with (folder / "project.md").open("rb") as scanner:
        monkeypatch.setattr("notewell.notes.store.files.time.sleep", lambda _: scanner.close())
        assert memory.remember("Meanwhile").status == "saved"
        assert scanner.closed


def test_a_read_outwaits_a_brief_writer(memory, folder, monkeypatch):
    (folder / "project.md").write_text("- By hand\n")
    with held_alone(folder / "project.md") as writer:
        monkeypatch.setattr("notewell.notes.store.files.time.sleep", lambda _: writer.close())
        shown = memory.show()
    assert texts(shown) == ["By hand"]
    assert not shown.warnings


def test_a_file_that_cannot_be_read_meanwhile_is_named_and_loses_no_note(memory, folder):
    (folder / "project.md").write_text("- By hand\n")
    with held_alone(folder / "project.md"):
        assert "another program has it open" in memory.show().warnings[0]
    assert texts(memory.show()) == ["By hand"]
    assert not memory.trash().notes


def test_a_read_only_topic_can_be_forgotten(memory):
    path = Path(memory.remember("Two\nlines", key="topic").note.path)
    path.chmod(stat.S_IREAD)
    memory.forget("topic")
    assert not path.exists()


def test_purge_deletes_read_only_files(memory, folder):
    memory.remember("Two\nlines")
    for path in folder.rglob("*.md"):
        path.chmod(stat.S_IREAD)
    assert memory.purge("confirm").purged
    assert not list(folder.parent.iterdir())


def test_purge_follows_a_junction(memory, folder, tmp_path):
    import _winapi

    folder.rename(tmp_path / "elsewhere")
    try:
        _winapi.CreateJunction(str(tmp_path / "elsewhere"), str(folder))
    except OSError:
        pytest.skip("needs junctions")
    assert memory.purge("confirm").purged
    assert not (tmp_path / "elsewhere").exists()
    assert not list(folder.parent.iterdir())


def test_a_purge_that_meets_an_open_file_says_so_and_can_be_finished(memory, folder):
    memory.remember("Zanzibar")
    with (folder / "project.md").open("rb"), pytest.raises(NotewellError, match="program may have it open") as refusal:
        memory.purge("confirm")
    # Windows refuses to rename the folder, and Wine only to delete the file.
    assert ("Nothing was lost" in str(refusal.value)) == folder.exists()
    assert memory.purge("confirm").purged
    assert not list(folder.parent.iterdir())


def test_a_running_daemon_keeps_no_other_process_from_rebuild_erase_or_purge(memory, repo, home, daemon, tmp_path):
    memory.config("scopes.user", True, global_=True)
    memory.remember("Zanzibar signs in March", scope="user")
    Memory(other := make_repo(tmp_path / "other")).on()
    with daemon_client.connect(str(home), timeout=60) as link:
        for project in (repo, other):
            assert texts(link.request("memory/show", {"cwd": str(project)})) == ["Zanzibar signs in March"]
    assert memory.rebuild().notes == 1
    assert memory.forget("zanzibar", erase=True).status == "erased"
    assert b"anzibar" not in everything_in(home / "memory") + everything_in(home / "user")
    assert memory.purge("confirm").purged


def test_rebuild_names_an_index_that_another_program_has_open(memory, folder):
    memory.remember("Still here")
    with closing(sqlite3.connect(folder / ".internal" / "index.db")) as viewer:
        viewer.execute("SELECT * FROM meta").fetchall()
        with pytest.raises(NotewellError, match=r"index\.db\. Another program may have it open"):
            memory.rebuild()
        assert texts(memory.recall("still")) == ["Still here"]
    assert memory.rebuild().notes == 1


def test_inspect_without_obsidian_prints_the_address(memory):
    assert "obsidian://open" in run("inspect", "--obsidian").stdout


def test_the_installed_commands_work_from_an_odd_home_with_few_variables(repo, tmp_path):
    """Wine runs neither of the shells that the hook's line is for, so it is split here as Git Bash would split it."""
    (home := tmp_path / "Jane O'Doe 日本 $x %TEMP%").mkdir()
    (home / "config.toml").write_text(BASE_CONFIG)
    run("install", "claude-code", "--home", home)
    memory = Memory(repo, home=home)
    memory.on()
    memory.remember("Größe 日本")
    names = ("SYSTEMROOT", "USERPROFILE", "NOTEWELL_NO_DAEMON", "NOTEWELL_PATIENCE")
    variables = {name: os.environ[name] for name in names}

    def answer(command, message):
        done = subprocess.run(command, input=json.dumps(message).encode(), env=variables, capture_output=True)
        return json.loads(done.stdout)

    hooks = json.loads((Path.home() / ".claude" / "settings.json").read_bytes())["hooks"]
    line = hooks["SessionStart"][0]["hooks"][0]["command"]
    assert "Größe 日本" in injected(answer(shlex.split(line.removesuffix("; exit 0")), {}))
    server = json.loads((Path.home() / ".claude.json").read_bytes())["mcpServers"]["notewell"]
    call = {"id": 1, "method": "tools/call", "params": {"name": "memory_recall", "arguments": {"mode": "catalog"}}}
    assert "Größe 日本" in answer([server["command"], *server["args"]], call)["result"]["content"][0]["text"]
