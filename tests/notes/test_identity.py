import hashlib
import json
import os
from pathlib import Path

from notewell import Memory
from notewell.notes.store.identity import locate
from support import DATA, git, make_repo, refused, run, snapshot, texts

CASES = json.loads((DATA / "kilo" / "folder-names.json").read_text())


def folder_of(path):
    return Path(Memory(path).status().folder).name


def expected(path, slug):
    return f"{slug}-{hashlib.sha1(os.fsencode(path.resolve())).hexdigest()[:12]}"


def test_folders_are_named_as_kilo_names_them(tmp_path):
    top = tmp_path / "w"
    for case in CASES:
        if case["case"] == "name":
            make_repo(top / case["opened"])
    plain = top / "plain"
    for name in ("plain/src/deep", "nogit/sub", "nocommit/s"):
        (top / name).mkdir(parents=True)
    (top / "link").symlink_to(plain)
    git(top / "nocommit", "init", "-q")
    git(plain, "submodule", "add", make_repo(tmp_path / "upstream"), "libs/sub")
    git(top, "clone", "--bare", plain, "bare.git")
    git(top, "clone", "--bare", plain, "hub/.git")
    git(top, "clone", plain, "clone")
    git(top, "clone", "--separate-git-dir", tmp_path / "apart", plain, "sep")
    owners = {"wt": "plain", "old": "plain", "subwt": "plain/libs/sub", "bwt1": "bare.git", "bwt2": "bare.git"}
    for name, owner in {**owners, "hub/w1": "hub/.git"}.items():
        git(top / owner, "worktree", "add", "--detach", top / name)
    (top / "old").rename(top / "wt-moved")

    # Kilo gives each of these a memory of its own.
    shared = {
        "worktree of bare.git": ("bare.git", "bare.git"),
        "worktree of submodule": ("plain/libs/sub", "sub"),
        "worktree moved with mv": ("plain", "plain"),
    }
    for case in CASES:
        owner, slug = shared.get(case["case"], (case["belongs_to"], case["slug"]))
        assert folder_of(f"{top}/{case['opened']}") == expected(top / owner, slug), case


def test_worktrees_of_a_hidden_bare_repository_share_its_parent(repo, tmp_path):
    hub = tmp_path / "hub"
    git(tmp_path, "clone", "--bare", repo, hub / ".bare")
    (hub / ".git").write_text("gitdir: ./.bare\n")
    git(hub, "worktree", "add", "--detach", "one")
    assert folder_of(hub / "one") == folder_of(hub) == expected(hub, "hub")


def test_notes_outlive_the_worktree_they_were_saved_in(memory, repo, tmp_path):
    git(repo, "worktree", "add", "../side")
    Memory(tmp_path / "side").remember("Saved on the side")
    git(repo, "worktree", "remove", "../side")
    assert texts(memory.show()) == ["Saved on the side"]


def test_a_folder_cannot_claim_another_repository(repo, tmp_path):
    git(repo, "worktree", "add", "../side")
    (tmp_path / "thief").mkdir()
    (tmp_path / "thief" / ".git").write_text((tmp_path / "side" / ".git").read_text())
    assert folder_of(tmp_path / "thief") != folder_of(repo)


def test_lookalike_names_keep_separate_memories(tmp_path):
    names = ["新聞", "暫存", "a_b", "a-b", "a b", "x/api", "y/api"]
    assert len({folder_of(make_repo(tmp_path / name)) for name in names}) == len(names)


def test_a_name_of_wide_characters_fits_the_file_system(tmp_path):
    memory = Memory(make_repo(tmp_path / ("語" * 85)))
    memory.on()
    assert memory.remember("It fits").status == "saved"


def test_a_symlinked_home_works(repo, home, tmp_path):
    (tmp_path / "alias").symlink_to(home)
    Memory(repo, home=tmp_path / "alias").on()
    Memory(repo, home=tmp_path / "alias").remember("Through the link")
    assert texts(Memory(repo).show()) == ["Through the link"]


def test_the_home_folder_is_no_project_even_as_a_dotfiles_repository(tmp_path):
    user = make_repo(tmp_path / "user")
    with refused("no_project"):
        Memory(user).on()
    (user / "notes").mkdir()
    assert folder_of(user / "notes") == expected(user / "notes", "notes")


def test_reading_a_project_that_was_never_on_creates_nothing(repo, tmp_path, with_daemon, monkeypatch):
    monkeypatch.setenv("NOTEWELL_HOME", str(tmp_path / "absent"))
    before = snapshot(tmp_path)
    for command in ("status", "show", "log", "trash", "projects", "config", "off", "purge confirm", "daemon status"):
        run(*command.split())
    for command in ("recall x", "index", "get x", "remember x", "forget x", "undo", "rebuild", "inspect"):
        run(*command.split(), code=1)
    assert snapshot(tmp_path) == before


def test_a_repositorys_own_git_is_never_run(repo, monkeypatch):
    (repo / "git").write_text("#!/bin/sh\n: > sprung\n")
    (repo / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    Memory(repo).on()
    assert Memory(repo).remember("The wrapper is ./git").note.cites == ("git",)
    assert not (repo / "sprung").exists()


def test_a_plain_folder_takes_no_repository_from_the_working_directory(repo, tmp_path, monkeypatch):
    git(repo, "worktree", "add", "../side")
    monkeypatch.chdir(repo / ".git" / "worktrees" / "side")
    (tmp_path / "plain").mkdir()
    assert locate(str(tmp_path / "plain"), str(tmp_path / "user")).common_dir == ""
