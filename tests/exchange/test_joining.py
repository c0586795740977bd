"""The folders that the first releases gave to some worktrees join the one that all share."""

import hashlib
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import layouts
from layouts import add_worktree
from notewell import Memory
from support import ask, everything_in, git, hook, injected, make_repo, refused, run, snapshot, texts

TOPIC = "To release:\n1. Tag the quokka.\n2. Push the tag."


@contextmanager
def as_released(worktree):
    """Yields a memory whose folder is named after that very path, as a release would have had it."""
    aside = worktree.with_name("aside")
    worktree.rename(aside)
    worktree.mkdir()
    # A `.git` that leads nowhere makes it a project of its own, even inside another.
    (worktree / ".git").write_text("gitdir: nowhere\n")
    memory = Memory(worktree)
    name = f"{worktree.name}-{hashlib.sha1(os.fsencode(worktree)).hexdigest()[:12]}"
    assert Path(memory.on().folder).name == name
    yield memory
    shutil.rmtree(worktree)
    aside.rename(worktree)


def fill(memory):
    memory.remember("The cache lasts six hours", key="cache")
    memory.correct("The cache lasts one hour", key="cache")
    memory.remember("Deploys go through Argo", key="deploy")
    memory.remember("Deploys go through Flux", key="deploy")
    memory.remember(TOPIC, key="release")
    memory.remember("Wombats run the nightly build", key="nightly")
    memory.forget("nightly")
    memory.config("capture.daily_cap", 7)
    folder = Path(memory.status().folder)
    (folder / "inbox.md").write_text("# Inbox\n\n## Facts\n- maybe :: Staging may be shared\n")
    for place, session in (("sessions", "kept"), ("trash", "discarded")):
        (folder / place).mkdir()
        digest = f"# Session {session}\n\nWorktree: .\nTopic: Rounding\n\n## Summary\nRounded the totals once.\n"
        (folder / place / f"{session}.md").write_text(digest)
    return folder


def assert_whole(memory, side):
    served = {note.key: note.text for note in memory.show().notes if not (note.retired or note.pending)}
    assert served == {
        "cache": "The main cache is Redis",
        "cache_2": "The cache lasts one hour",
        "deploy": "Deploys go through Flux",
        "release": TOPIC,
    }
    status, trash = memory.status(), memory.trash()
    assert (status.enabled, status.notes, status.pending) == (True, 4, 1)
    assert texts(trash) == ["Wombats run the nightly build"]
    assert [digest.session for digest in trash.digests] == ["discarded"]
    assert [(digest.session, digest.worktree) for digest in memory.show().digests] == [("kept", str(side))]
    assert json.loads(Path(status.folder, "notewell.json").read_text())["settings"] == {"capture.daily_cap": 7}
    assert [each.project for each in memory.projects().projects] == [status.project]


def upgraded(tmp_path, layout=layouts.of_a_submodule):
    main, side = layout(tmp_path)
    Memory(main).on()
    Memory(main).remember("The main cache is Redis", key="cache")
    with as_released(side) as old:
        return main, side, fill(old)


@pytest.mark.parametrize("layout", layouts.ONCE_APART)
def test_everything_arrives_and_is_announced_once(tmp_path, layout):
    main, side, _ = upgraded(tmp_path, layout)
    memory = Memory(main)
    joined, renamed = memory.status().warnings
    assert renamed.endswith(": cache_2")
    assert joined.startswith(f"The memory of {side}, with 5 note(s), has joined")
    assert joined in run("status", cwd=main).stderr
    assert not memory.status().warnings
    assert_whole(memory, side)


def test_the_history_comes_along(tmp_path):
    main, side, _ = upgraded(tmp_path)
    memory = Memory(main)
    assert memory.get("deploy").note.source == "api"
    assert [note.text for note in memory.restore("nightly").added] == ["Wombats run the nightly build"]
    assert memory.restore("deploy").added[0].text == "Deploys go through Argo"
    assert "Rounded the totals" in Memory(side).index().text
    assert "Rounded the totals" not in memory.index().text


@pytest.mark.parametrize("layout", layouts.ONCE_APART)
def test_a_hook_in_the_worktree_goes_on_though_the_shared_memory_was_never_on(tmp_path, monkeypatch, layout):
    _, side = layout(tmp_path)
    with as_released(side) as old:
        old.remember("Use pnpm here")
    monkeypatch.chdir(side)
    output = hook("claude-code", "SessionStart", source="startup")
    assert "Use pnpm here" in injected(output)
    assert "has joined" in output["systemMessage"]


def test_a_turn_under_way_is_finished_in_the_shared_memory(tmp_path):
    main, side = layouts.of_a_submodule(tmp_path)
    with as_released(side):
        Memory(side, session="s", source="hook:codex").context("Never push to main.")
    assert texts(Memory(side, session="s", source="hook:codex").record(answer="Noted.")) == ["Never push to main."]
    assert [digest.worktree for digest in Memory(main).show().digests] == [str(side)]


def test_several_join_whether_on_off_or_deleted(tmp_path):
    main, side = layouts.of_a_submodule(tmp_path)
    paths = [side, add_worktree(main, tmp_path / "off"), add_worktree(main, tmp_path / "deleted")]
    for number, path in enumerate(paths):
        with as_released(path) as old:
            old.remember(f"Said in {path.name}", key="k")
            old.remember("Said in all")
            old.config("capture.daily_cap", number + 1)
            old.auto(path.name != "side")
            if path.name == "off":
                old.off()
    shutil.rmtree(tmp_path / "deleted")
    status = Memory(main).status()
    assert (status.enabled, status.auto) == (True, False)
    assert any("Auto-save was off in one" in warning for warning in status.warnings)
    assert sum("Its setting capture.daily_cap was" in warning for warning in status.warnings) == 2
    assert sorted(texts(Memory(main).show())) == ["Said in all", "Said in deleted", "Said in off", "Said in side"]


def test_a_moved_worktree_brings_its_memory_after_a_repair_too(tmp_path):
    _, side, _ = upgraded(tmp_path, layouts.moved_with_mv)
    git(side, "worktree", "repair")
    assert_whole(Memory(side), side)


def test_memory_that_was_off_everywhere_stays_off(tmp_path):
    main, side = layouts.moved_with_mv(tmp_path)
    with as_released(side) as old:
        old.remember("Kept for later")
        old.off()
    assert not Memory(side).status().enabled
    assert Memory(main).on().notes == 1


def test_a_crash_at_any_step_loses_and_doubles_nothing(tmp_path, home, monkeypatch):
    main, side, _ = upgraded(tmp_path)
    moments, replace = [], os.replace

    def keep_what_a_crash_would_leave(source, target):
        moments.append(tmp_path / f"crash-{len(moments)}")
        shutil.copytree(home, moments[-1], ignore=shutil.ignore_patterns("*.db*"))
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", keep_what_a_crash_would_leave)
        Memory(side).status()
    assert len(moments) > 10
    for moment in moments:
        assert_whole(Memory(main, home=moment), side)


def test_processes_that_come_at_once_join_it_once(tmp_path):
    main, side, _ = upgraded(tmp_path)
    command = ["notewell", "status", "--json"]
    processes = [subprocess.Popen(command, cwd=path, stdout=subprocess.PIPE) for path in (main, side, side)]
    replies = [json.loads(process.communicate()[0]) for process in processes]
    assert [reply["notes"] for reply in replies] == [4, 4, 4]
    # Until one of them has delivered the notice, the others give it too.
    assert len({warning for reply in replies for warning in reply["warnings"] if "has joined" in warning}) == 1
    assert_whole(Memory(main), side)


def test_erase_and_purge_reach_the_old_folder(tmp_path, home):
    main, side, old = upgraded(tmp_path)
    with (old / "project.md").open("a") as file:
        file.write("- other_key :: the main cache is Redis.\n")
    for query, word in (("release", b"quokka"), ("nightly", b"ombat"), ("Argo", b"Argo"), ("cache", b"Redis")):
        assert word in everything_in(home)
        assert not Memory(main).forget(query, erase=True).left
        assert word not in everything_in(home)
    Memory(side).purge(True)
    assert not list((home / "memory").iterdir())


def test_a_purge_that_comes_first_leaves_nothing_to_come_back(tmp_path, home):
    main, side = layouts.moved_with_mv(tmp_path)
    with as_released(side) as old:
        old.remember("Soon gone")
    assert Memory(main).purge(True).purged
    assert not list((home / "memory").iterdir())


def test_a_link_to_kilo_goes_on(tmp_path):
    main, side = layouts.of_a_submodule(tmp_path)
    Memory(main).on()
    Memory(main).remember("Said in main", key="k")
    with as_released(side) as old:
        kilo = Path.home() / ".local/share/kilo/memory" / Path(old.status().folder).name
        kilo.mkdir(parents=True)
        (kilo / "state.json").write_text('{"enabled": true}')
        old.link("kilo")
        old.remember("Said on the side", key="k")
    assert Memory(main).status().kilo == str(kilo)
    with (kilo / "project.md").open("a") as file:
        file.write("- later :: Said in Kilo\n")
    assert sorted(texts(Memory(main).show())) == ["Said in Kilo", "Said in main", "Said on the side"]
    assert not Memory(main).trash().notes


@pytest.mark.parametrize("target", ["main", "sibling", "another project"])
def test_a_link_that_the_user_made_holds(tmp_path, home, target):
    main, side = layouts.of_a_submodule(tmp_path)
    sibling, another = add_worktree(main, tmp_path / "sibling"), make_repo(tmp_path / "another")
    for path in (main, another):
        Memory(path).on()
    with as_released(side) as old:
        old.remember("Forgotten since", key="gone")
        old.remember("Still here")
        if target == "sibling":
            (sibling / ".git").rename(tmp_path / "pointer")
            Memory(sibling).on()
        old.link(str({"main": main, "sibling": sibling, "another project": another}[target]))
        old.forget("gone")
    if target == "sibling":
        (tmp_path / "pointer").rename(sibling / ".git")
    assert texts(Memory(side).show()) == ["Still here"]
    assert Memory(side).status().folder == Memory(another if target == "another project" else main).status().folder
    Memory(side).purge(True)
    assert b"Still here" not in everything_in(home)


def test_the_memory_of_a_repository_that_once_stood_at_the_path_stays_out(tmp_path):
    earlier = Memory(make_repo(tmp_path / "side", {"unrelated": ""}))
    earlier.on()
    earlier.remember("Of another project")
    shutil.rmtree(tmp_path / "side")
    _, side = layouts.of_a_submodule(tmp_path)
    assert Memory(side).on().notes == 0


def test_a_file_that_cannot_be_read_is_kept_and_named(tmp_path):
    main, _, old = upgraded(tmp_path)
    (old / "environment.md").write_bytes(b"- caf\xe9 :: Not UTF-8\n")
    status = Memory(main).status()
    assert "Its environment.md could not be read" in status.warnings[1]
    assert b"caf\xe9" in everything_in(status.folder)
    assert status.notes == 4


def test_a_join_that_is_held_up_says_why_and_leaves_the_switch_to_the_user(tmp_path):
    main, side = layouts.of_a_submodule(tmp_path)
    notes = Path(Memory(main).on().folder, "project.md")
    with as_released(side) as old:
        old.remember("Said on the side")
    notes.write_bytes(b"- caf\xe9 :: Not UTF-8\n")
    assert "could not join" in " ".join(Memory(side).off().warnings)
    notes.write_text("# Project Memory\n")
    status = Memory(side).status()
    assert (status.enabled, status.notes) == (False, 1)


def test_a_folder_of_a_newer_format_is_left_untouched(tmp_path):
    main, side, old = upgraded(tmp_path)
    (old / "notewell.json").write_text('{"format": 2}')
    before = snapshot(old)
    assert "newer Notewell" in ask("status", cwd=side)["warnings"][0]
    Memory(main).purge(True)
    with refused("off"):
        Memory(side).recall("cache")
    assert snapshot(old) == before
