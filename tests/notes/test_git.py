"""Git's layouts, its ways of keeping references, and its refusals."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import layouts
from layouts import add_worktree, submodule_in, with_submodule
from notewell import Memory
from support import CACHE, ask, commit, git, make_repo, need, run, texts


def folder_of(path):
    return Memory(path).status().folder


def pointing_at(folder, target):
    folder.mkdir()
    (folder / ".git").write_text(f"gitdir: {target}\n")
    return folder


def git_dir(path):
    return Path(git(path, "rev-parse", "--absolute-git-dir"))


def put_on_path(tmp_path, monkeypatch):
    """Returns the path at which to make the git that everything then runs."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return tmp_path / "bin" / "git"


@pytest.fixture
def new_git(tmp_path, monkeypatch):
    usage = subprocess.run(["git", "init", "-h"], capture_output=True, text=True)
    if "ref-format" not in usage.stdout + usage.stderr:
        put_on_path(tmp_path, monkeypatch).symlink_to(need(CACHE / "git/bin/git", "install-git"))


@pytest.fixture(params=["files", "reftable"])
def either(request, tmp_path):
    """A repository with memory, for each way of keeping references."""
    repo, is_table = tmp_path / "shop", request.param == "reftable"
    if is_table:
        request.getfixturevalue("new_git")
    git(tmp_path, "init", "-q", "-b", "main", *(["--ref-format=reftable"] if is_table else []), repo)
    commit(repo, {"a": "first"})
    assert (repo / ".git/reftable").is_dir() == is_table
    Memory(repo).on()
    return repo


@pytest.mark.parametrize("layout", layouts.ONCE_APART)
@pytest.mark.parametrize("first", ["main", "side"])
def test_worktrees_share_whichever_is_used_first(tmp_path, layout, first):
    main, side = layout(tmp_path)
    one, other = (main, side) if first == "main" else (side, main)
    Memory(one).on()
    Memory(one).remember("Said in one")
    Memory(other).remember("Said in the other")
    assert sorted(texts(Memory(one).show())) == ["Said in one", "Said in the other"]
    assert Memory(side).status().project == str(main)
    assert Path(folder_of(side)).name.startswith(f"{main.name}-")


def test_the_submodules_of_a_bare_repositorys_worktrees_share(tmp_path):
    git(tmp_path, "clone", "-q", "--bare", with_submodule(tmp_path), "bare.git")
    one, other = (submodule_in(add_worktree(tmp_path / "bare.git", tmp_path / name)) for name in ("one", "other"))
    Memory(one).on()
    Memory(one).remember("Said in one")
    for worktree in (other, add_worktree(other, tmp_path / "third")):
        assert texts(Memory(worktree).show()) == ["Said in one"]
    assert folder_of(one) != folder_of(tmp_path / "one")
    # It has no checkout under its own name, and has not moved away for all that.
    Memory(tmp_path / "upstream").link(str(one))
    assert texts(Memory(other).show()) == texts(Memory(tmp_path / "upstream").show()) == ["Said in one"]
    assert [each.exists for each in Memory(one).projects().projects] == [True]


def test_a_submodule_is_followed_to_its_new_path_on_a_branch(tmp_path):
    main, side = layouts.submodule_in_a_worktree(tmp_path)
    git(tmp_path / "side", "mv", side, "renamed #1")
    assert folder_of(tmp_path / "side" / "renamed #1") == folder_of(main)


def test_a_branchs_submodule_does_not_get_the_memory_of_another_repository_at_its_path(repo, tmp_path):
    private = make_repo(repo / "vendor")
    side = add_worktree(repo, tmp_path / "side")
    git(side, "submodule", "add", make_repo(tmp_path / "upstream"), "vendor")
    assert folder_of(side / "vendor") != folder_of(private)


@pytest.mark.parametrize("layout", layouts.ONCE_APART)
def test_a_forged_pointer_gets_no_memory(tmp_path, layout):
    main, side = layout(tmp_path)
    # The worktree's memory is the most exposed while the main checkout has none.
    Memory(side).on()
    Memory(side).remember("Private")
    common = git_dir(main)
    thieves = [pointing_at(tmp_path / "a", common), pointing_at(tmp_path / "b", git_dir(side))]
    for name, target in {"c": side / ".git", "d": git_dir(side)}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / ".git").symlink_to(target)
        thieves.append(tmp_path / name)
    forged = {
        "e": {"commondir": common},
        "f": {"commondir": common, "gitdir": tmp_path / "f/.git"},
        "g": {"config": f"[core]\n\tworktree = {main}"},
    }
    for name, files in forged.items():
        thieves.append(pointing_at(tmp_path / name, "inner"))
        (tmp_path / name / "inner").mkdir()
        for file, content in {"HEAD": "ref: refs/heads/main", **files}.items():
            (tmp_path / name / "inner" / file).write_text(f"{content}\n")
    thieves.append(shutil.copytree(tmp_path / "e/inner", tmp_path / "h/.git").parent)
    for thief in thieves:
        assert (Memory(thief).on().project, Memory(thief).show().notes) == (str(thief), [])
    assert texts(Memory(main).show()) == texts(Memory(side).show()) == ["Private"]


def test_only_the_worktree_that_was_moved_takes_its_place(repo, tmp_path):
    old = add_worktree(repo, tmp_path / "old")
    entry, copy = git_dir(old), shutil.copytree(old, tmp_path / "copy")
    assert folder_of(copy) != folder_of(repo)
    shutil.rmtree(old)
    stranger = pointing_at(tmp_path / "stranger", entry)
    os.utime(stranger / ".git", (0, (entry / "commondir").stat().st_mtime + 1))
    assert folder_of(stranger) != folder_of(repo)
    assert "git worktree repair" in Memory(stranger).status().hints[0]
    git(stranger, "worktree", "repair")
    assert folder_of(stranger) == folder_of(repo)


def test_a_worktree_moved_by_git_and_then_by_mv_shares(new_git, repo, tmp_path):
    git(repo, "worktree", "move", add_worktree(repo, tmp_path / "a"), tmp_path / "b")
    assert folder_of((tmp_path / "b").rename(tmp_path / "c")) == folder_of(repo)


def test_a_main_checkout_is_remembered_once_it_was_recognised(tmp_path):
    main, side = layouts.separate_git_dir(tmp_path)
    Memory(main).on()
    os.utime(main / ".git", (0, 0))
    assert folder_of(side) == folder_of(main)


def test_a_main_checkout_that_cannot_be_recognised_is_told_the_fix(tmp_path):
    main, side = layouts.separate_git_dir(tmp_path)
    os.utime(main / ".git", (0, 0))
    Memory(side).on()
    Memory(side).remember("Said on the side")
    (hint,) = Memory(main).status().hints
    subprocess.run(hint.split("`")[1], shell=True, cwd=main, check=True)
    assert texts(Memory(main).show()) == ["Said on the side"]
    assert folder_of(side) == folder_of(main)


def test_a_note_is_labelled_until_its_branch_is_merged(either, tmp_path):
    git(either, "worktree", "add", "-q", "-b", "ana/feature", tmp_path / "feature")
    commit(tmp_path / "feature", {"b": ""})
    memory, other = Memory(either), Memory(add_worktree(either, tmp_path / "other"))
    assert Memory(tmp_path / "feature").remember("The flag is called beta", key="flag").note.branch == "ana/feature"
    assert other.remember("Said on no branch").note.branch is None
    assert memory.get("flag").note.labels == other.get("flag").note.labels == ["from unmerged branch ana/feature"]
    git(tmp_path / "other", "checkout", "-q", "--detach", "ana/feature")
    assert not other.get("flag").note.unmerged
    assert memory.get("flag").note.unmerged
    git(either, "merge", "-q", "ana/feature")
    assert not memory.get("flag").note.unmerged


@pytest.mark.parametrize("command", ["rebase --merge main", "rebase --apply main", "bisect start HEAD HEAD~2"])
def test_the_branch_is_known_while_git_has_left_it_for_a_moment(either, command):
    assert Memory(either).remember("Said before").note.branch == "main"
    git(either, "branch", "topic")
    commit(either, {"a": "theirs"})
    git(either, "checkout", "-q", "topic")
    commit(either, {"a": "ours"})
    commit(either, {"b": ""})
    subprocess.run(["git", "-c", "user.name=T", "-c", "user.email=t@t", *command.split()], cwd=either)
    assert git(either, "branch", "--show-current") == ""
    assert Memory(either).remember("Said meanwhile").note.branch == "topic"


def test_a_clone_is_recognised_by_its_first_commit(either, tmp_path):
    git(tmp_path, "clone", "-q", either, "twin")
    assert Memory(tmp_path / "twin").status().links == [str(either)]


def test_a_shallow_clones_cut_off_is_no_first_commit(repo, tmp_path):
    first = git(repo, "rev-parse", "HEAD")
    commit(repo, {"a": ""})
    git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), "shallow")
    shallow = tmp_path / "shallow"
    own = Path(Memory(shallow).on().folder, "notewell.json")
    recorded = json.loads(own.read_text())
    assert recorded["origin"]["roots"] == []
    git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), "twin")
    assert Memory(tmp_path / "twin").status().links == [str(shallow)]

    as_released = {"roots": [git(repo, "rev-parse", "HEAD")], "inode": recorded["origin"]["inode"]}
    own.write_text(json.dumps({**recorded, "origin": as_released}))
    git(shallow, "fetch", "-q", "--unshallow")
    Memory(shallow).status()
    assert json.loads(own.read_text())["origin"]["roots"] == [first]
    assert Memory(repo).status().links == [str(shallow)]


@pytest.fixture
def foreign(memory, repo, tmp_path, monkeypatch):
    """Git takes the repository for another user's. Only root could really give it away."""
    real, wrapper = shutil.which("git"), put_on_path(tmp_path, monkeypatch)
    wrapper.write_text(f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec "{real}" "$@"\n')
    wrapper.chmod(0o755)
    return repo


def test_doctor_says_that_git_refuses_the_repository_and_its_fix_works(foreign):
    findings = ask("doctor", code=1)["findings"]
    (problem,) = [each for each in findings if each["level"] == "problem"]
    assert problem["detail"].startswith("Git refuses this repository because another user owns it")
    subprocess.run(problem["fix"].split("`")[1], shell=True, check=True)
    assert not Memory(foreign).status().warnings


def test_an_exception_in_the_environment_is_honoured_and_nothing_else_there(foreign, monkeypatch, request):
    settings = {"core.bare": "nonsense", "Safe.Directory": str(foreign)}
    for number, (key, value) in enumerate(settings.items()):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{number}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{number}", value)
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    assert "Git refuses" in run("status").stderr
    monkeypatch.setenv("GIT_CONFIG_COUNT", "2")
    assert not Memory(foreign).status().warnings
    request.getfixturevalue("daemon")
    assert not ask("status")["warnings"]
