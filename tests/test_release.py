"""What a stranger installs, what a release promises to open, and what it refuses."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from notewell import Memory, limits
from support import CACHE, DATA, ROOT, ask, git, need, run, snapshot

CAPPED = ["prlimit", f"--as={2**30}"]


def test_the_wheel_runs_the_main_job_outside_the_checkout(repo, tmp_path, with_daemon):
    wheels = need(CACHE / "editor" / "stamp", "install-editor").parent.with_name("wheelhouse")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    subprocess.run([sys._base_executable, "-m", "venv", tmp_path / "venv"], check=True)
    install = [tmp_path / "venv/bin/pip", "install", "--quiet", "--no-index", "--no-compile", "--find-links", wheels]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    environment = {**os.environ, "PATH": f"{tmp_path}/venv/bin:/usr/bin:/bin"}
    git(repo, "worktree", "add", "-q", tmp_path / "feature")
    run("on", env=environment)
    run("remember", "Use pnpm, not npm", env=environment)
    assert "Use pnpm" in run("recall", "pnpm", env=environment, cwd=tmp_path / "feature").stdout


@pytest.fixture
def released(home, repo):
    """The home folder that format 1 was frozen with, linked to this test's repository."""
    shutil.copytree(DATA / "format-1" / "home", home, dirs_exist_ok=True)
    folder = next((home / "memory").iterdir())
    (home / "links.json").write_text(json.dumps({str(repo): folder.name}))
    shutil.copytree(DATA / "format-1" / "team", repo / ".notewell")
    return folder


def is_within(old, new):
    """Later releases may add fields."""
    if isinstance(old, dict):
        return all(name in new and is_within(value, new[name]) for name, value in old.items())
    return len(old) == len(new) and all(map(is_within, old, new)) if isinstance(old, list) else old == new


def test_format_1_opens_whole(released, repo):
    before = {
        path: data
        for path, data in snapshot(released).items()
        if path.suffix in (".md", ".jsonl") and path.stem != "MEMORY"
    }
    for command, expected in json.loads((DATA / "format-1" / "expected.json").read_text()).items():
        reply = ask(*command.split())
        assert is_within(expected, reply), (command, reply)
    assert before.items() <= snapshot(released).items()
    assert not Memory(repo, session="new").record("Go", "MEMORY: The launch is called Bluebird").notes
    assert Memory(repo).restore("dropped").added[0].text == "Builds run on the old server"


def test_input_far_past_each_limit_is_refused_under_a_memory_cap(memory, folder, tmp_path):
    def huge(path):
        with Path(path).open("wb") as file:
            file.truncate(4 * 2**30)
        return path

    with huge(tmp_path / "huge.md").open("rb") as endless:
        assert "Split it" in run("remember", "-", input=None, text=True, stdin=endless, code=1, prefix=CAPPED).stderr
    assert "Split it" in run("import", tmp_path / "huge.md", code=1, prefix=CAPPED).stderr
    assert "Split it" in run("seed", huge(tmp_path / "huge.yaml"), code=1, prefix=CAPPED).stderr
    (tmp_path / "long.yaml").write_text("memories:\n" + "- a longer note\n" * (limits.MB // 2))
    assert "over 4 MB" in run("seed", tmp_path / "long.yaml", code=1, prefix=CAPPED).stderr
    assert "Shorten it" in run("recall", "a " * limits.QUERY_CHARACTERS, code=1).stderr
    huge(folder / "environment.md")
    assert "environment.md is over" in run("remember", "Still works", prefix=CAPPED).stderr


@pytest.mark.parametrize(
    ("command", "name", "start", "unit", "end"),
    [
        ("import", "bullets.md", "", "- a\n", ""),
        ("import", "blank.md", "", " \r", ""),
        ("import", "paragraphs.md", "", "a\n\n", ""),
        ("import", "longer.md", "", "- " + "long " * 13 + "🚀\n", ""),
        ("import", "front.md", '---\nnotewell: {"a": [', "{},", "{}]}\n---\nText"),
        ("import", "lines.jsonl", "", "{}\n", ""),
        ("import", "digests.jsonl", "", '{"type":"digest","session":"s","summary":"a"}\n', ""),
        ("import", "array.jsonl", "[", "{},", "{}]"),
        ("import", "nested.jsonl", '{"a":[', "[],", "[]]}"),
        ("seed", "array.json", "[", "{},", "{}]"),
    ],
)
def test_a_file_of_tiny_entries_is_refused_under_a_memory_cap(memory, tmp_path, command, name, start, unit, end):
    (tmp_path / name).write_text(start + unit * (63 * limits.MB // len(unit.encode())) + end)
    done = run(command, tmp_path / name, code=1, prefix=["prlimit", "--as=1500000000"])
    (tmp_path / name).unlink()
    assert "over 100,000 entries" in done.stderr
