"""A note is stale once a symbol, a command, a dependency or a partial path that it named has gone from the code."""

import json
import shutil
import time

import pytest

from notewell import Memory
from notewell.notes.staleness import inventory
from support import Rpc, ask, commit, eventually, everything_in, git, hook, injected, run, texts

PYPROJECT = '[project.scripts]\n{} = "studio:serve"\n[dependency-groups]\ndev = ["{}>=1"]\n'
BEFORE = {
    "src/studio/io.py": 'def load_sheet(): return os.environ["KILN_URL"]\n',
    "src/studio/sync/job.py": "x = 1\n",
    "src/studio/kinds.py": "class Glaze(Enum): ...\nclass FiringQueue: ...\n",
    "pyproject.toml": PYPROJECT.format("kiln-serve", "mypy"),
    "justfile": "fire:\n\techo hot\n",
    "web/package.json": json.dumps({"scripts": {"e2e": "x"}, "devDependencies": {"@biomejs/biome": "1"}}),
    "go.mod": "module a\n\nrequire (\n\tgithub.com/spf13/cobra v1.8.0\n)\n",
}
AFTER = {
    "src/studio/io.py": 'def read_sheet(): return os.environ["OVEN_URL"]\n',
    "src/studio/kinds.py": "class Finish(Enum): ...  # a Glaze, once\nqueue = []\n",
    "pyproject.toml": PYPROJECT.format("kiln", "ty"),
    "justfile": "bake:\n\techo hot\n",
    "web/package.json": "{}",
    "go.mod": "module a\n",
    "CHANGELOG.md": "Renamed load_sheet and KILN_URL\n",
}
STALE = {
    "Sheets are read by `load_sheet()`": "load_sheet is now read_sheet",
    "The address comes from KILN_URL": "KILN_URL is now OVEN_URL",
    "Start it with `uv run kiln-serve`": "kiln-serve is now kiln",
    "Types are checked with mypy": "mypy is no longer a dependency",
    "`/sync` holds the nightly jobs": "sync is gone",
    "**job.py**: the nightly job": "job.py is gone",
    "Heat it with `just fire`": "just fire is now just bake",
    "Add it to the Glaze enum": "Glaze is no longer in the code",
    "Jobs wait in the FiringQueue": "FiringQueue is no longer in the code",
    "Browser tests: `pnpm e2e`": "npm e2e is no longer defined",
    "We format with Biome": "biome is no longer a dependency",
    "Flags are parsed by cobra": "cobra is no longer a dependency",
}
FRESH = [
    "Never use mypy here",
    "We replaced `load_sheet()` long ago",
    "The queue_depth of the vendor's API is 5",
    "It is hosted on GitHub",
    "For example:\n```py\nload_sheet()\n```",
]


def change(repo):
    shutil.rmtree(repo / "src/studio/sync")
    commit(repo, AFTER)


def stale(memory):
    return {note.text: note.stale for note in memory.check().stale}


@pytest.fixture
def code(repo):
    commit(repo, BEFORE)
    return repo


def test_each_kind_of_name_goes_stale_and_comes_back(memory, code):
    for text in [*STALE, *FRESH]:
        memory.remember(text)
    assert stale(memory) == {}
    change(code)
    assert stale(memory) == STALE
    git(code, "checkout", "-q", "HEAD~")
    assert [note.text for note in memory.show().notes if note.stale] == []


@pytest.mark.parametrize("new", ["load_sheets", "try_load_sheet"])
def test_a_new_name_may_have_the_old_one_in_it(memory, code, new):
    memory.remember("Sheets are read by `load_sheet()`")
    commit(code, {"src/studio/io.py": BEFORE["src/studio/io.py"].replace("load_sheet", new)})
    assert [*stale(memory).values()] == [f"load_sheet is now {new}"]


def test_a_name_that_only_moved_or_is_still_run_is_not_stale(memory, code):
    for text in ("Sheets are read by `load_sheet()`", "Types are checked with mypy", "**job.py** is nightly"):
        memory.remember(text)
    git(code, "mv", "src/studio/sync", "src/studio/nightly")
    (code / "src/studio/untracked.py").write_text("def load_sheet(): ...\n")
    for name in ("src/studio/io.py", "pyproject.toml"):
        (code / name).write_text("")
    (code / "justfile").write_text("types:\n\tuvx mypy .\n")
    assert stale(memory) == {}


def test_a_manifest_in_the_middle_of_a_merge_proves_nothing(memory, code):
    memory.remember("Types are checked with mypy")
    (code / "pyproject.toml").write_text("<<<<<<< ours\n")
    assert stale(memory) == {}


def test_what_was_not_committed_at_the_save_counts_even_after_a_rebuild(memory, code):
    (code / "draft.py").write_text("def glaze_pot(): ...\n")
    memory.remember("Pots go through `glaze_pot`")
    (code / "draft.py").unlink()
    memory.rebuild()
    assert stale(memory) == {"Pots go through `glaze_pot`": "glaze_pot is no longer in the code"}


def test_a_note_on_what_had_gone_before_it_is_not_stale(memory, code):
    change(code)
    memory.remember("People still ask for `load_sheet`")
    assert stale(memory) == {}


def test_existing_notes_are_judged_by_the_code_of_their_day(repo, folder, memory, monkeypatch, tmp_path):
    def on(day):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2025-01-{day}T00:00:00Z")

    on("01")
    commit(repo, BEFORE)
    on("20")
    change(repo)
    rows = [
        ("Sheets are read by `load_sheet()`", "10"),
        ("Types are checked with mypy", "10"),
        ("`KILN_URL` is history", "25"),
    ]
    lines = [json.dumps({"text": text, "updated": f"2025-01-{day}T00:00:00Z"}) for text, day in rows]
    (tmp_path / "old.jsonl").write_text("\n".join(lines))
    memory.import_(tmp_path / "old.jsonl")
    expected = {text: STALE[text] for text, day in rows if day == "10"}
    assert stale(memory) == expected
    (folder / ".internal" / "index.db").unlink()
    assert stale(memory) == expected


def test_fix_takes_the_new_name_and_keep_settles_the_doubt(memory, code, home):
    for key, text in {
        "a": "Sheets are read by `load_sheet()`",
        "b": "Heat it with `just fire`",
        "c": "We use mypy",
    }.items():
        memory.remember(text, key=key)
    change(code)
    assert "check fix KEY" in run("check").stdout
    for action, key in (("fix", "a"), ("fix", "b"), ("keep", "c")):
        memory.check(action, key)
    assert {*texts(memory.show())} == {"Sheets are read by `read_sheet()`", "Heat it with `just bake`", "We use mypy"}
    assert stale(memory) == {}
    memory.forget("a", erase=True)
    assert b"_sheet" not in everything_in(home)


def test_a_hook_looks_for_no_names_and_the_daemon_does_it_afterwards(memory, code, monkeypatch, request):
    def refuse(*_):
        raise AssertionError("a hook asked git")

    with monkeypatch.context() as patched:
        patched.setattr(inventory.Git, "ask", refuse)
        agent = Memory(code, source="hook:codex", session="a", deadline=time.time() + 60)
        assert texts(agent.record("Always read sheets with `load_sheet()`.", "Done."))
        assert "load_sheet" in agent.context(moment="start").text
    request.getfixturevalue("daemon")
    change(code)
    sessions = iter(range(1000))
    eventually(
        lambda: (
            "load_sheet is now read_sheet" in injected(hook("codex", "SessionStart", session_id=f"s{next(sessions)}"))
        )
    )


def test_an_editor_is_told_when_the_worktree_makes_a_note_stale(memory, code, daemon):
    run("remember", "Sheets are read by `load_sheet()`")
    with Rpc() as editor:
        editor.call("initialize", processId=None, rootUri=code.as_uri(), capabilities={})
        change(code)
        editor.send({"method": "workspace/didChangeWatchedFiles", "params": {"changes": []}})
        eventually(lambda: any(each["params"].get("action") == "worktree" for each in editor.notifications))
        assert texts({"notes": editor.call("memory/check", cwd=str(code), quick=True)["stale"]}) == texts(ask("show"))


def test_tidy_hands_the_doubts_to_the_agent_and_changes_nothing(memory, code):
    assert "No note is stale" in hook("claude-code", "UserPromptSubmit", prompt="/mem tidy", prompt_id="1")["reason"]
    for text in ("Sheets are read by `load_sheet()`", "Lint: `just lint`", "Lint: `ruff check`", "Pots are round"):
        memory.remember(text)
    change(code)
    before, output = memory.log().changes, hook("claude-code", "UserPromptSubmit", prompt="/mem tidy", prompt_id="2")
    task = injected(output)
    assert all(words in task for words in ("memory_save", "is now read_sheet) sheets_are", "may replace", "ruff check"))
    assert ("Pots" in task, "Handed 3 notes" in output["systemMessage"], memory.log().changes) == (
        False,
        True,
        before,
    )
    assert task in run("tidy").stdout


def test_names_are_followed_where_git_recurses_into_submodules(memory, repo):
    git(repo, "config", "submodule.recurse", "true")
    commit(repo, {"a.py": "def load_sheet(): ...\n"})
    memory.remember("Sheets are read by `load_sheet()`")
    commit(repo, {"a.py": ""})
    assert [note.stale for note in memory.check().stale] == ["load_sheet is no longer in the code"]
