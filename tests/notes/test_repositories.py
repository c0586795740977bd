"""A project is its repository: several at one path, one at several, and what a new clone is told."""

import os
import shutil
import sqlite3
import sys
import unicodedata
from contextlib import closing
from pathlib import Path

import pytest

from machines import World
from notewell import Memory
from notewell.notes.store import drives, identity, state
from support import ask, claude_session, commit, git, hook, injected, make_repo, run, sentences, served

RULE = "Never call the payment gateway from tests"


def started(session="s1"):
    return hook("claude-code", "SessionStart", session_id=session)


def put_at(path, other, aside, monkeypatch):
    """As a container has it that mounts another folder there."""
    path.rename(aside)
    other.rename(path)
    monkeypatch.chdir(path)


@pytest.mark.parametrize("kind", ["another", "fork", "unborn", "plain"])
def test_another_repository_at_a_known_path_starts_off_and_empty(tmp_path, monkeypatch, kind):
    path, first, second = tmp_path / "workspace", tmp_path / "first", tmp_path / "second"
    git(make_repo(path, {"bakery.py": ""}), "remote", "add", "origin", "https://git.example.test/team/bakery.git")
    folder = Path(Memory(path).on().folder)
    Memory(path).remember(RULE)
    if kind == "fork":
        git(tmp_path, "clone", "-q", path, second)
        git(second, "remote", "set-url", "origin", "git@git.example.test:someone/bakery.git")
    elif kind == "another":
        make_repo(second, {"flight.py": ""})
    else:
        second.mkdir() if kind == "plain" else git(tmp_path, "init", "-q", second)
    put_at(path, second, first, monkeypatch)
    assert (started(), ask("status")["enabled"]) == (None, False)
    assert f"`notewell link {folder.name}`" in run("status").stdout
    assert Memory(path).on().notes == 0
    Memory(path).remember("Flaps are in degrees")
    put_at(path, first, second, monkeypatch)
    assert (served(Memory(path)), ask("status")["folder"]) == ([RULE], str(folder))
    assert len(ask("projects")["projects"]) == 2
    Memory(path).purge(True)
    put_at(path, second, first, monkeypatch)
    assert served(Memory(path)) == ["Flaps are in degrees"]


def test_a_new_clone_a_new_remote_or_a_new_history_at_the_same_path_keeps_the_memory(tmp_path):
    world = World(tmp_path)
    laptop = world.machine("laptop")
    laptop.remember(RULE)
    shutil.rmtree(laptop.repo)
    git(tmp_path, "clone", "-q", world.code, laptop.repo)
    assert served(laptop) == [RULE]
    git(laptop.repo, "remote", "set-url", "origin", "git@git.example.test:team/renamed.git")
    git(laptop.repo, "commit", "-q", "--amend", "-m", "another first commit")
    assert served(laptop) == [RULE]


def test_a_memory_from_release_0_2_is_kept_from_another_repository(memory, repo, folder, tmp_path, monkeypatch):
    memory.remember(RULE)
    state.update_own(folder, seats=None)
    put_at(repo, make_repo(tmp_path / "other", {"flight.py": ""}), tmp_path / "first", monkeypatch)
    assert started() is None
    put_at(repo, tmp_path / "first", tmp_path / "other", monkeypatch)
    assert RULE in injected(started())


def test_a_memory_from_release_0_2_stays_with_a_clone_whose_first_commit_is_gone(memory, repo, folder):
    memory.remember(RULE)
    state.update_own(folder, seats=None)
    git(repo, "commit", "-q", "--amend", "--allow-empty", "-m", "another first commit")
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "prune")
    assert RULE in injected(started())


def test_two_repositories_that_take_turns_in_a_container_each_keep_their_hosts_memory(tmp_path):
    workspace, hosts = tmp_path / "workspace", [make_repo(tmp_path / name, {name: ""}) for name in ("shop", "bank")]
    for host in hosts:
        Memory(host).on()
        Memory(host).remember(f"This is the {host.name}")
        claude_session(host, f"old-{host.name}", f"Tidy the {host.name} ledger before the audit.")
        host.rename(workspace)
        Memory(workspace).link(str(host))
        workspace.rename(host)
    claude_session(workspace, "unknown", "Whose session was this one, then?")
    for host in [*hosts, *hosts]:
        assert served(Memory(host)) == [f"This is the {host.name}"]
        host.rename(workspace)
        assert served(Memory(workspace)) == [f"This is the {host.name}"]
        Memory(workspace).import_(sessions=True)
        assert sentences(Path(Memory(workspace).status().folder)) == [f"Tidy the {host.name} ledger before the audit."]
        workspace.rename(host)


def follow(notice):
    command = notice["systemMessage"].split("`")[1].split()
    run(*command[1:])


def test_a_clone_is_told_once_of_the_command_that_joins_it(memory, repo, tmp_path, monkeypatch):
    memory.remember(RULE)
    git(tmp_path, "clone", "-q", repo, clone := tmp_path / "clone")
    monkeypatch.chdir(clone)
    notice = started()
    assert ([*notice], started("s2")) == (["systemMessage"], None)
    follow(notice)
    assert RULE in injected(started("s3"))
    assert served(memory) == [RULE]


def test_a_submodule_is_told_of_the_memory_around_it(memory, repo, tmp_path, monkeypatch):
    memory.remember(RULE)
    git(repo, "submodule", "add", "-q", make_repo(tmp_path / "library", {"lib.py": ""}), "vendor/library")
    commit(repo, {})
    monkeypatch.chdir(make_repo(repo / "unrelated", {"other.py": ""}))
    assert started() is None
    monkeypatch.chdir(repo / "vendor" / "library")
    follow(started("s2"))
    assert RULE in injected(started("s3"))


def test_a_clone_on_another_machine_is_told_of_the_memory_in_the_sync_remote(tmp_path, monkeypatch):
    world = World(tmp_path)
    laptop = world.machine("laptop")
    laptop.remember(RULE)
    laptop.sync()
    desktop = world.machine("desktop", on=False)
    monkeypatch.setenv("NOTEWELL_HOME", str(desktop.home))
    monkeypatch.chdir(desktop.repo)
    follow(started())
    run("sync")
    assert RULE in injected(started("s2"))


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for a file system that folds names")
@pytest.mark.parametrize("spell", [str.upper, lambda name: unicodedata.normalize("NFC", name)])
def test_spellings_that_the_file_system_takes_for_one_are_one_project(tmp_path, monkeypatch, spell):
    repo = make_repo(tmp_path / unicodedata.normalize("NFD", "café"))
    other = repo.with_name(spell(repo.name))
    # A link that nothing lists or resolves is what such a file system makes of another spelling.
    other.symlink_to(repo)
    listdir = os.listdir
    monkeypatch.setattr(os.path, "realpath", os.path.abspath)
    monkeypatch.setattr(os, "listdir", lambda path: [name for name in listdir(path) if name != other.name])
    with monkeypatch.context() as earlier:
        earlier.setattr(identity, "_has_other_spellings", lambda _: False)
        for number, path in enumerate((repo, other)):
            Memory(path).on()
            Memory(path).remember(f"Note number {number}")
    assert sorted(served(Memory(other))) == sorted(served(Memory(repo))) == ["Note number 0", "Note number 1"]
    assert Memory(other).status().project == str(repo)


def test_claude_codes_sessions_are_found_under_a_name_with_accents(tmp_path):
    repo = make_repo(tmp_path / unicodedata.normalize("NFD", "café"))
    session = claude_session(repo, "old", "Tidy the ledger before the audit.")
    session.parent.rename(session.parent.with_name(session.parent.name.replace("cafe-", "caf-")))
    Memory(repo).on()
    assert Memory(repo).import_(sessions=True).sessions == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs a list of mounts")
def test_on_a_network_file_system_the_index_has_no_write_ahead_log(memory, folder, home, tmp_path, monkeypatch):
    def mode():
        with closing(sqlite3.connect(folder / ".internal" / "index.db")) as index:
            return index.execute("PRAGMA journal_mode").fetchone()[0]

    assert mode() == "wal"
    (tmp_path / "mounts").write_text(f"/dev/sda / ext4 rw 0 0\nserver:/home {home} nfs4 rw 0 0\n")
    monkeypatch.setattr(drives, "MOUNTS", tmp_path / "mounts")
    memory._caller.runtime.release(folder)
    memory.remember(RULE)
    assert (mode(), served(memory)) == ("delete", [RULE])
    memory.rebuild()
    assert mode() == "delete"
