"""A hook loses no turn, and a session counts as briefed only once it has the text."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from filelock import FileLock

from notewell import Memory
from notewell.fronts import daemon_client
from notewell.notes.project.opening import Caller, Project
from notewell.notes.project.runtime import Runtime
from notewell.notes.store import receipts
from notewell.sessions.learning import hearing
from support import TOKEN, eventually, everything_in, hook, injected, only_reminds, run, texts


@pytest.mark.slow
def test_a_turn_is_kept_while_the_project_is_locked_and_the_daemon_hangs(memory, home, folder, daemon):
    os.kill(daemon, signal.SIGSTOP)
    with FileLock(home / "locks" / f"{folder.name}.lock"):
        hook("claude-code", "UserPromptSubmit", prompt=f"Fix the rounding of invoices with {TOKEN}")
        hook("claude-code", "Stop", last_assistant_message="Fixed.\nMEMORY: Totals are stored in cents")
        assert TOKEN.encode() not in everything_in(home)
        assert "could not be taken in yet" in memory.status().hints[0]
    shown = memory.show()
    assert [note.text for note in shown.notes] == ["Totals are stored in cents"]
    assert shown.digests[0].summary.startswith("Goal: Fix the rounding of invoices")
    assert len(memory.log().changes) == 1


def test_a_busy_lock_pairs_no_answer_with_the_previous_prompt(memory, repo, home, folder):
    session = Memory(repo, session="s")
    session.context("Please rename the billing module to invoices")
    session.record(answer="Renamed it.")
    with FileLock(home / "locks" / f"{folder.name}.lock"):
        session.context("Add retries to the payment client")
    session.record(answer="Added three retries.")
    assert "Last request: Add retries to the payment client. Outcome: Added three" in memory.show().digests[0].summary


def test_a_turn_that_cannot_be_saved_yet_waits_until_it_can(memory, folder):
    (folder / "project.md").write_bytes("Größe".encode("cp1252"))
    hook("codex", "Stop", last_assistant_message="MEMORY: Totals are stored in cents")
    (folder / "project.md").unlink()
    assert [note.text for note in memory.show().notes] == ["Totals are stored in cents"]


def test_an_index_that_was_not_delivered_comes_with_the_next_prompt(memory, daemon):
    memory.remember("Widgets are blue")
    reading, writing = os.pipe()
    os.close(reading)
    payload = json.dumps({"session_id": "s1", "cwd": os.getcwd()}).encode()
    assert subprocess.run(["notewell", "hook", "codex", "SessionStart"], input=payload, stdout=writing).returncode == 0
    os.close(writing)
    assert "No session" in run("why").stdout
    assert "Widgets are blue" in injected(hook("codex", "UserPromptSubmit", prompt="carry on"))
    assert only_reminds(hook("codex", "UserPromptSubmit", prompt="carry on"))


def test_of_two_hooks_that_one_event_starts_only_one_gives_the_index(memory, repo, home):
    params = {"cwd": str(repo), "caller": {"session": "s"}, "moment": "start", "confirms": True}
    sent = []
    for reply in [daemon_client.call(str(home), "context", params) for _ in range(2)]:
        receipts.deliver(reply["receipt"], lambda: sent.append(True))
    assert len(sent) == 1


@pytest.mark.slow
def test_a_cold_stop_hook_keeps_its_turn_though_the_index_takes_too_long(memory, folder, with_daemon):
    note = {"key": "k", "kind": "fact", "scope": "project", "file": "project.md"}
    change = {"time": "2026-01-01T00:00:00.000Z", "action": "forget", "source": "api"}
    lines = (
        json.dumps({**change, "id": f"{n}", "edits": [{"before": {**note, "text": f"Old {n}"}, "after": None}]})
        for n in range(30_000)
    )
    (folder / "journal.jsonl").write_text("\n".join(lines) + "\n")
    hook("codex", "Stop", last_assistant_message="Fixed.\nMEMORY: Totals are stored in cents")
    eventually(lambda: "Totals are stored in cents" in (folder / "project.md").read_text(), 120)


def test_a_turn_that_fails_holds_up_no_other_session(memory, repo, folder):
    (folder / "project.md").write_bytes("Größe".encode("cp1252"))
    hook("codex", "Stop", last_assistant_message="MEMORY: Totals are stored in cents")
    assert Memory(repo, session="other").record("Fix the rounding of invoices", "Fixed.").status == "recorded"


def test_a_turn_that_another_call_takes_in_is_still_announced_and_its_own(memory, repo, home):
    answer, deadline = "MEMORY: Totals are stored in cents", time.time() + 60
    hearing.put(Project(Caller(Runtime.of(str(home)), str(repo), "api", "mine", deadline)).load(), answer=answer)
    assert Memory(repo, session="other").log().changes[0].session == "mine"
    assert texts(Memory(repo, session="mine", deadline=deadline).record(answer=answer)) == [
        "Totals are stored in cents"
    ]


def test_a_kill_after_a_digest_is_written_does_not_freeze_it(memory, repo):
    Memory(repo, session="s").record("Fix the rounding of invoices", "First step done.")
    dying = """
import os
from notewell import Memory
from notewell.notes.project.transaction import Transaction
Transaction._after_digests = lambda _: os._exit(9)
Memory(session="s").record("Now add the discount to them", "Second step done.")
"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == 9
    Memory(repo, session="s").record("And then update the manual", "Third step done.")
    assert "Third step done" in memory.show().digests[0].summary


def test_an_erase_reaches_a_turn_that_still_waits_in_the_spool(memory, home, folder):
    memory.remember("zanzibar", kind="command")
    (folder / "project.md").write_bytes("Größe".encode("cp1252"))
    hook("codex", "Stop", last_assistant_message="MEMORY: zanzibar\nMEMORY: Totals are stored in cents")
    memory.forget("zanzibar", erase=True)
    assert b"zanzibar" not in everything_in(home)
    (folder / "project.md").unlink()
    assert texts(memory.show()) == ["Totals are stored in cents"]
