"""What a stranger installs, what a release promises to open, and what it refuses."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from notewell import Memory, limits
from notewell.notes.format.keys import sha1
from support import (
    CACHE,
    DATA,
    IN_CI,
    ROOT,
    ask,
    claude_session,
    git,
    hook,
    need,
    only_reminds,
    run,
    sentences,
    snapshot,
    texts,
)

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


def thaw(name, home, repo):
    """Copies a frozen home folder, and links it to a repository. Its files are dated now, so no receipt is too old."""
    shutil.copytree(DATA / name / "home", home, dirs_exist_ok=True, copy_function=shutil.copy)
    folder = next((home / "memory").iterdir())
    (home / "links.json").write_text(json.dumps({str(repo): folder.name}))
    shutil.copytree(DATA / name / "team", repo / ".notewell")
    return folder


@pytest.fixture
def released(home, repo):
    """The home folder that format 1 was frozen with."""
    return thaw("format-1", home, repo)


@pytest.fixture
def second_release(home, repo):
    """A home folder that release 0.2.0 wrote. Its `retention.said` is off, so its sentences never expire."""
    return thaw("format-1-0.2", home, repo)


def is_within(old, new):
    """Later releases may add fields."""
    if isinstance(old, dict):
        return all(name in new and is_within(value, new[name]) for name, value in old.items())
    return len(old) == len(new) and all(map(is_within, old, new)) if isinstance(old, list) else old == new


def with_team_source(reply):
    """The releases said `file` of a team note, though their journal had who saved it. They had one label less.

    Their `search` is no stored value, and has gone.
    """
    if isinstance(reply, list):
        return [*map(with_team_source, reply)]
    if not isinstance(reply, dict):
        return reply
    source = {"source": "terminal"} if (reply.get("scope"), reply.get("source")) == ("team", "file") else {}
    if reply.get("labels") == ["auto-saved"] and not reply.get("quote"):
        source["labels"] = ["auto-saved", "an agent's own finding"]
    return {name: with_team_source(value) for name, value in reply.items() if name != "search"} | source


def test_format_1_opens_whole(released, repo):
    before = {
        path: data
        for path, data in snapshot(released).items()
        if path.suffix in (".md", ".jsonl") and path.stem != "MEMORY"
    }
    for command, expected in json.loads((DATA / "format-1" / "expected.json").read_text()).items():
        reply = ask(*command.split())
        assert is_within(with_team_source(expected), reply), (command, reply)
    assert before.items() <= snapshot(released).items()
    assert not Memory(repo, session="new").record("Go", "MEMORY: The launch is called Bluebird").notes
    assert ask("review")["reasons"].keys() == {"always_round_at_the_end"}
    assert Memory(repo).restore("dropped").added[0].text == "Builds run on the old server"


def test_what_the_second_release_stored_opens_whole(second_release):
    # The answers are those from before the waiting turn is taken in.
    shutil.rmtree(second_release / ".internal" / "spool")
    stored = {*second_release.rglob("*.md"), second_release / "journal.jsonl"} - {second_release / "MEMORY.md"}
    before = {path: path.read_bytes() for path in stored}
    for command, expected in json.loads((DATA / "format-1-0.2" / "expected.json").read_text()).items():
        reply = ask(*command.split())
        assert is_within(with_team_source(expected), reply), (command, reply)
    assert before.items() <= snapshot(second_release).items()


def test_what_was_decided_under_the_second_release_still_holds(second_release, repo):
    memory = Memory(repo, session="new")
    assert not memory.record("Go", "MEMORY: The launch is called Bluebird").notes
    assert memory.record("Go on", "MEMORY: The warehouse is called Kestrel").notes
    assert memory.remember("The second kiosk's password: Xk29fLq7Zr").status == "saved"
    checked = memory.check()
    assert {"r5", "r9"} not in [{pair.note.key, pair.other.key} for pair in checked.conflicts + checked.possible]


def test_the_turn_that_the_second_release_left_in_the_spool_is_taken_in_once(second_release, repo):
    memory = Memory(repo)
    (note,) = (note for note in memory.show().notes if note.session == "s4")
    assert (note.text, note.kind) == ("Always sort orders by date", "constraint")
    (digest,) = (digest for digest in memory.show().digests if digest.session == "s4")
    assert "pages of 50" in digest.summary
    assert not [*second_release.glob(".internal/spool/*")]
    assert memory.status().capture.queued == 2


def test_what_the_second_release_kept_of_sessions_becomes_their_records(second_release, repo):
    internal = second_release / ".internal"
    rows = [json.loads(line) for path in internal.glob("said/*.jsonl") for line in path.read_text().split("\n") if line]
    (internal / "said" / "seen.json").write_text(json.dumps({"marks": [sha1("renamethebasketpagetocart", 10)]}))
    memory = Memory(repo, session="s1")
    page = Memory(repo, session="learner").learn().text
    assert [row["text"] for row in rows if sentences(second_release).count(row["text"]) != 1] == []
    assert ("Add a coupon field" in page, "Rename the basket" in page) == (True, False)
    left = [
        *internal.glob("sessions/*.json"),
        *(internal / each for each in ("said", "queue", "spool", "imported.json")),
    ]
    assert [path for path in left if path.exists()] == []
    memory.record("Now format the totals in euros", "They are in euros.")
    summary = memory.recall(mode="digest", session="s1").digests[0].summary
    assert (summary.startswith("Goal: Fix the rounding of invoices"), "They are in euros" in summary) == (True, True)


def test_what_the_second_release_changed_can_be_taken_back(second_release, repo):
    memory = Memory(repo)
    memory.undo(memory.log("carts").changes[0].id)
    assert memory.get("carts").note.text == "Carts expire after one hour"
    assert memory.restore("dropped").added[0].text == "Builds run on the old server"
    memory.restore("s2")
    sentences = memory.status().capture.sentences
    memory.undo(next(change.id for change in memory.log(limit=100).changes if change.action == "import"))
    assert {digest.session for digest in memory.show().digests} == {"s1", "s2", "s3", "s4"}
    assert memory.status().capture.sentences == sentences - 2


def test_a_session_that_the_second_release_imported_gets_its_turns_and_is_not_learnt_again(second_release, repo):
    claude_session(repo, "past1", "Add a coupon field to the checkout form", "Never log card numbers.")
    assert [each.who for each in Memory().recall(session="past1").turns] == ["user"]
    again = ask("import", "--sessions")
    assert (again["turns"], again["notes"]) == (2, [])
    assert [each.who for each in Memory().recall(session="past1").turns] == ["user", "agent"] * 2
    assert ask("import", "--sessions")["turns"] == 0


@pytest.fixture
def first_release(tmp_path):
    """Runs the command of the first release, taken from this repository's history."""
    archive = subprocess.run(["git", "archive", "fba27c3", "server"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        (pytest.fail if IN_CI else pytest.skip)("needs the repository's history")
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive.stdout, check=True)

    def run_it(*arguments, **payload):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "server")}
        data = json.dumps({"session_id": "s1", "cwd": os.getcwd(), **payload})
        command = [sys.executable, "-m", "notewell", *arguments]
        return subprocess.run(command, input=data, env=environment, capture_output=True, text=True, check=True).stdout

    assert run_it("--version").split() == ["notewell", "0.1.0"]
    return run_it


def test_a_session_that_began_under_the_first_release_goes_on(repo, first_release):
    first_release("on")
    first_release("remember", "Widgets are blue")
    first_release("hook", "codex", "UserPromptSubmit", prompt="Fix the rounding of invoices")
    hook("codex", "Stop", last_assistant_message="Rounded once, at the end.")
    assert ask("show")["digests"][0]["summary"].startswith("Goal: Fix the rounding of invoices. Outcome: Rounded")
    assert only_reminds(hook("codex", "UserPromptSubmit", prompt="carry on"))
    assert texts(json.loads(first_release("show", "--json"))) == ["Widgets are blue"]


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
@pytest.mark.slow
def test_a_file_of_tiny_entries_is_refused_under_a_memory_cap(memory, tmp_path, command, name, start, unit, end):
    (tmp_path / name).write_text(start + unit * (63 * limits.MB // len(unit.encode())) + end)
    done = run(command, tmp_path / name, code=1, prefix=["prlimit", "--as=1500000000"])
    (tmp_path / name).unlink()
    assert "over 100,000 entries" in done.stderr


def test_the_demo_finds_an_old_decision_and_pauses_a_call(tmp_path):
    done = subprocess.run(
        [ROOT / "scripts/demo"], env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    _, _, prompt, call = done.stdout.split("\n== ")
    assert "stop after three attempts" in prompt
    assert "paused this call" in call


def test_the_second_releases_hashes_of_short_secrets_are_deleted(second_release):
    assert [*second_release.glob(".internal/sessions/*.marks")]
    run("status")
    assert not [*second_release.glob(".internal/sessions/*.marks")]
