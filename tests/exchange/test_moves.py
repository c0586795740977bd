"""A repository that is renamed, moved or cloned again."""

from pathlib import Path

import pytest

from notewell import Memory
from support import ask, claude_session, commit, everything_in, git, make_repo, run, sentences, texts


@pytest.mark.parametrize("how", ["rename", "clone"])
def test_it_is_recognised_and_offered_but_never_linked_unasked(memory, repo, home, tmp_path, monkeypatch, how):
    memory.remember("From before", key="k")
    new = tmp_path / "new shop"
    repo.rename(new) if how == "rename" else git(tmp_path, "clone", "-q", repo, new)
    monkeypatch.chdir(new)
    for command in ("status", "on"):
        assert f"notewell link {repo}" in run(command).stdout
    moved = Memory(new)
    assert not moved.show().notes
    moved.remember("Saved meanwhile", key="k")
    run("link", repo)
    assert {(note.key, note.text) for note in moved.show().notes} == {("k", "From before"), ("k_2", "Saved meanwhile")}
    assert not moved.status().hints
    assert [each["exists"] for each in ask("projects")["projects"]] == [True]
    if how == "rename":
        assert not Memory(make_repo(repo, {"other": ""})).on().notes
        assert Memory(repo).purge(True).purged
    run("unlink")
    assert texts(moved.show()) == ["Saved meanwhile"]
    run("link", *(moved.status().links or [repo]))
    assert moved.status().notes == 2
    run("forget", "meanwhile", "--erase")
    assert b"meanwhile" not in everything_in(home)
    run("purge", "confirm")
    assert not list((home / "memory").iterdir())


def test_a_plain_folder_is_recognised_and_a_stranger_is_not(tmp_path):
    (tmp_path / "a").mkdir()
    Memory(tmp_path / "a").on()
    (tmp_path / "a").rename(tmp_path / "b")
    assert Memory(tmp_path / "b").status().links == [str(tmp_path / "a")]
    assert not Memory(make_repo(tmp_path / "c")).on().links
    assert "No memory belongs" in run("link", "nowhere", cwd=tmp_path / "b", code=1).stderr
    assert "not linked" in run("unlink", cwd=tmp_path / "b", code=1).stderr


def test_a_repository_that_had_no_commit_at_first_is_recognised_later(tmp_path):
    git(tmp_path, "init", "-q", "young")
    Memory(tmp_path / "young").on()
    commit(tmp_path / "young", {"a": ""})
    Memory(tmp_path / "young").remember("A note")
    git(tmp_path, "clone", "-q", "young", "twin")
    assert Memory(tmp_path / "twin").status().links == [str(tmp_path / "young")]


def test_a_worktree_that_lost_its_repository_saves_nothing_as_the_users(memory, repo, tmp_path):
    memory.config("scopes.user", True, global_=True)
    git(repo, "worktree", "add", "-q", tmp_path / "feature")
    repo.rename(tmp_path / "moved")
    assert "git worktree repair" in run("remember", "Private", cwd=tmp_path / "feature", code=1).stderr
    assert f"notewell link {repo}" in run("recall", cwd=tmp_path / "moved", code=1).stderr


def test_erase_and_purge_reach_what_was_saved_between_two_moves(memory, repo, home, tmp_path):
    second = Memory(repo.rename(tmp_path / "second"))
    second.on()
    second.remember("Quokkas guard the staging cluster", key="guard")
    second.remember("Wombats run the nightly build")
    second.link(str(repo))
    third = Memory((tmp_path / "second").rename(tmp_path / "third"))
    third.link(str(tmp_path / "second"))
    assert third.status().notes == 2
    assert not Memory(make_repo(tmp_path / "second", {"stranger": ""})).show().notes
    third.forget("guard", erase=True)
    assert b"uokka" not in everything_in(home)
    third.purge(True)
    assert b"ombat" not in everything_in(home)


@pytest.fixture
def clone(memory, repo, tmp_path):
    """A second clone, with a memory of its own."""
    git(tmp_path, "clone", "-q", repo, "clone")
    clone = Memory(tmp_path / "clone")
    clone.on()
    return clone


def internal(memory):
    return Path(memory.status().folder, ".internal")


def test_the_trash_comes_along_once(memory, clone, repo, tmp_path):
    clone.remember("Quokkas guard the staging cluster", key="guard")
    clone.forget("guard")
    Memory(tmp_path / "clone", session="s").record("Fix the rounding of invoices", "Rounded once.")
    clone.forget("s")
    clone.link(str(repo))
    clone.unlink()
    assert texts(clone.trash()) == ["Quokkas guard the staging cluster"]
    clone.link(str(repo))
    assert texts(memory.trash()) == ["Quokkas guard the staging cluster"]
    assert [digest.session for digest in memory.trash().digests] == ["s"]
    assert [change.action for change in memory.log("guard").changes] == ["forget", "remember"]
    clone.restore("guard")
    clone.restore("s")
    clone.unlink()
    clone.link(str(repo))
    assert texts(memory.show()) == ["Quokkas guard the staging cluster"]
    assert [digest.session for digest in memory.show().digests] == ["s"]
    assert not memory.trash().notes
    assert not memory.trash().digests


def test_earlier_texts_come_along_and_can_be_erased(clone, repo, home):
    clone.remember("Quokkas guard the staging cluster", key="guard")
    clone.remember("Wombats took over the watch", key="guard")
    clone.link(str(repo))
    assert clone.restore("guard").added[0].text == "Quokkas guard the staging cluster"
    clone.forget("Quokkas guard the staging cluster", erase=True)
    assert b"uokka" not in everything_in(home)


def test_kept_sentences_and_waiting_turns_come_along_and_leave_no_copy(memory, clone, repo, tmp_path):
    ours, theirs = "Fix the rounding of invoices", "Add paging to the order list"
    Memory(repo, session="a").record(ours, "Done.")
    clone.config("model.api", "editor")
    clone.config("model.name", "any")
    Memory(tmp_path / "clone", session="b").record(theirs, "Done.")
    left = internal(clone)
    assert Memory(tmp_path / "clone", session="c").learn().sentences == 1
    Memory(tmp_path / "clone", session="c").record(answer="Nothing should last.")
    clone.link(str(repo))
    assert sentences(internal(memory).parent) == sorted([ours, theirs])
    assert [each.session for each in memory.recall("paging").turns] == ["b"]
    assert (Memory(repo, session="d").learn().sentences, memory.status().capture.queued) == (1, 1)
    assert theirs.encode() not in everything_in(left / "record")


def test_an_import_from_before_the_link_is_not_read_again(clone, repo, tmp_path):
    claude_session(tmp_path / "clone", "past", "Add paging to the order list")
    assert ask("import", "--sessions", cwd=tmp_path / "clone")["sessions"] == 1
    clone.link(str(repo))
    assert ask("import", "--sessions", cwd=tmp_path / "clone")["sessions"] == 0
    clone.unlink()
    assert ask("import", "--sessions", cwd=tmp_path / "clone")["sessions"] == 0


@pytest.mark.parametrize("last", ["clone", "original"])
def test_undo_after_a_link_takes_back_the_newest_change_of_either_folder(memory, clone, repo, last):
    sides = {"clone": clone, "original": memory}
    for name in sorted(sides, key=lambda name: name == last):
        sides[name].remember(f"This was saved in the {name}", key=name)
        sides[name].forget(name)
    clone.link(str(repo))
    assert [note.key for note in clone.undo().added] == [last]


def test_undo_after_a_link_that_brought_notes_takes_those_back(memory, clone, repo):
    memory.remember("Widgets are blue")
    clone.remember("Quokkas guard the staging cluster", key="guard")
    clone.remember("Wombats run the nightly build")
    clone.forget("guard")
    clone.link(str(repo))
    clone.undo()
    assert texts(memory.show()) == ["Widgets are blue"]
