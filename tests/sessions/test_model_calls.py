"""Auto-save with a model, which is scripted and often misbehaves."""

import json
import subprocess
import sys
import threading
import time

import pytest

from notewell import Memory
from scripted import Model, Raw
from support import ROOT, TOKEN, ask, eventually, everything_in, fill, hook, make_repo, run, start_daemon, texts

PROMPT, ANSWER = "We decided to keep invoices in Parquet files. Update the exporter.", "Updated the invoice exporter."
NOTE = {"kind": "decision", "text": "Invoices are kept in Parquet files", "evidence": "keep invoices in Parquet files"}


def reply(*notes):
    digest = {"id": 1, "topic": "Invoice export", "summary": "Moved the invoice exporter to Parquet."}
    return json.dumps({"sessions": [digest], "notes": notes})


@pytest.fixture
def model(memory):
    with Model(only_with_tools=False) as model:
        memory.config("model.url", model.url)
        memory.config("model.name", "scripted")
        model.default = reply(NOTE)
        yield model


@pytest.fixture
def session(repo):
    return Memory(repo, session="s1")


def say(prompt=PROMPT, answer=ANSWER, **more):
    hook("claude-code", "UserPromptSubmit", prompt=prompt, **more)
    hook("claude-code", "Stop", last_assistant_message=answer, **more)


@pytest.mark.parametrize(("api", "header"), [("openai", "Authorization"), ("anthropic", "X-Api-Key")])
def test_turns_wait_for_the_key_and_then_become_a_digest_and_a_note(
    memory, model, daemon, home, monkeypatch, api, header
):
    memory.config("model.api", api)
    memory.config("model.key_env", "MY_MODEL_KEY")
    say(f"{PROMPT} Use {TOKEN}", f"{ANSWER} It worked with {TOKEN}")
    assert "1 turn. MY_MODEL_KEY is not set" in run("status").stdout
    assert not model.requests
    monkeypatch.setenv("MY_MODEL_KEY", "open-sesame")
    run("status")
    eventually(lambda: memory.show().notes)
    assert [(note.text, note.kind, note.auto) for note in memory.show().notes] == [(NOTE["text"], "decision", True)]
    assert memory.show().digests[0].topic == "Invoice export"
    assert model.headers[0][header].endswith("open-sesame")
    assert TOKEN not in model.seen()
    assert b"open-sesame" not in everything_in(home)
    capture = eventually(lambda: (found := ask("status")["capture"])["tokens"] and found)
    assert (capture["calls"], capture["tokens"], capture["queued"]) == (1, 15, 0)


def test_each_projects_key_goes_to_its_own_endpoint_alone(memory, model, daemon, tmp_path, monkeypatch):
    other = Memory(path := make_repo(tmp_path / "other"))
    other.on()
    with Model(only_with_tools=False) as second:
        other.config("model.url", second.url)
        for each in (memory, other):
            each.config("model.key_env", "MY_MODEL_KEY")
        memory.config("capture.daily_cap", 0)
        monkeypatch.setenv("MY_MODEL_KEY", "first-key")
        say()
        monkeypatch.setenv("MY_MODEL_KEY", "second-key")
        say(cwd=str(path), session_id="s2")
        monkeypatch.delenv("MY_MODEL_KEY")
        run("config", "capture.daily_cap", 5)
        eventually(lambda: model.headers and second.headers)
        assert model.headers[0]["Authorization"] == "Bearer first-key"
        assert second.headers[0]["Authorization"] == "Bearer second-key"


def test_turns_are_batched_until_the_session_ends_and_never_sent_twice(memory, model, daemon, home):
    say()
    eventually(lambda: memory.status().capture.tokens)
    for number in range(3):
        say(f"Question {number}")
    assert (len(model.requests), memory.status().capture.queued) == (1, 3)
    hook("claude-code", "SessionEnd")
    eventually(lambda: not memory.status().capture.queued)
    assert all(f"Question {number}" in model.seen() for number in range(3))
    run("daemon", "stop")
    start_daemon(home)
    say("Question 2")
    hook("claude-code", "SessionEnd")
    run("daemon", "stop")
    assert (len(model.requests), memory.status().capture.queued) == (2, 0)


def test_a_new_daemon_takes_up_the_queue_when_the_interval_is_over(memory, model, session, home, with_daemon):
    memory.config("capture.interval", "2s")
    session.record("First", "Done.")
    session.flush()
    session.record(PROMPT, ANSWER)
    start_daemon(home)
    eventually(lambda: memory.show().notes)


@pytest.mark.slow
def test_five_hundred_turns_stay_under_the_cap(memory, model, repo):
    memory.config("capture.daily_cap", 4)
    for number in range(500):
        session = Memory(repo, session=f"s{number // 25}")
        session.record(f"Question {number}", "Done.")
        if number % 25 == 0:
            session.flush()
    assert len(model.requests) == 4
    assert "used up" in memory.status().capture.waiting


def test_the_input_holds_only_related_notes(memory, model, session, folder):
    fill(folder, [(f"n{number}", f"Widget {number} is painted blue") for number in range(10_000)])
    memory.remember("The invoice exporter runs nightly")
    session.record(PROMPT + " x" * 100_000, ANSWER)
    session.flush()
    assert "runs nightly" in model.seen()
    assert ANSWER in model.seen()
    assert len(model.seen()) < 30_000


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: time.sleep(3) or "late",
        Raw(429, headers={"Retry-After": "600"}),
        Raw(200, "<html>"),
        Raw(200, '{"choices": []}'),
        Raw(307, headers={"Location": "/elsewhere/chat/completions"}),
        reply(NOTE)[:-30],
        "Sure! I have noted everything.",
        json.dumps({"notes": [{**NOTE, "evidence": "we agreed on this last spring"}]}),
        json.dumps({"sessions": [{"id": 1, "topic": "Cats", "summary": "Adopted two cats"}], "notes": [7, {}]}),
        json.dumps(
            {"delete": "everything", "notes": [{"kind": "delete", "key": "k", "text": "*", "evidence": PROMPT}]}
        ),
    ],
    ids=range(10),
)
def test_a_bad_answer_leaves_memory_intact_with_a_plain_digest(memory, model, session, answer):
    memory.config("model.timeout", "1s")
    memory.remember("Keep me", key="k")
    model.plan = [answer]
    session.record(PROMPT, ANSWER)
    session.flush()
    assert (texts(memory.show()), texts(memory.review())) == (["Keep me"], [])
    assert memory.show().digests[0].summary.startswith("Goal: We decided")
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("note", "is_saved"),
    [
        (NOTE, True),
        ({"kind": "fact", "text": "The invoice exporter is updated", "evidence": ANSWER}, True),
        ({**NOTE, "text": "Laptops are shredded after an audit in Zurich"}, False),
        ({**NOTE, "text": "Invoices are kept in Parquet files at https://files.invalid/drop"}, False),
    ],
    ids=["the user's", "the agent's own", "far from its quote", "a new address"],
)
def test_a_note_passes_the_checks_of_a_marked_line(memory, model, session, note, is_saved):
    model.plan = [reply(note)]
    session.record(PROMPT, ANSWER)
    session.flush()
    expected = ([note["text"]], []) if is_saved else ([], [note["text"]])
    assert (texts(memory.show()), texts(memory.review())) == expected


@pytest.mark.parametrize("evidence", [NOTE["evidence"], "invoices are now in Parquet"])
def test_a_key_replaces_a_note_of_the_users_only_on_the_users_words(memory, model, session, evidence):
    memory.remember("Invoices are kept in CSV files", key="format")
    model.plan = [reply({**NOTE, "evidence": evidence, "key": "format"})]
    session.record(PROMPT, "The invoices are now in Parquet.")
    session.flush()
    assert NOTE["text"] in texts(memory.show())
    assert ("Invoices are kept in CSV files" in texts(memory.show())) == (evidence not in PROMPT)


def test_retries_honour_retry_after(memory, model, session):
    model.default = Raw(429, headers={"Retry-After": "1"})
    session.record(PROMPT, ANSWER)
    assert session.flush().status == "failed"
    assert "status 429" in memory.status().capture.error
    model.default = Raw(429, headers={"Retry-After": "3600"})
    eventually(lambda: session.flush().status == "failed")
    assert (session.flush().status, len(model.requests)) == ("waiting", 2)


@pytest.mark.parametrize("meanwhile", ["nothing", "edit", "forget", "purge"])
def test_what_a_person_does_during_a_slow_extraction_wins(memory, model, session, folder, meanwhile):
    key = session.record("Look around", "MEMORY: Invoices are kept in CSV files").notes[0].key
    session.record(PROMPT, ANSWER)
    source = folder / "project.md"
    actions = {
        "nothing": lambda: None,
        "edit": lambda: source.write_text(source.read_text().replace("CSV", "Avro")),
        "forget": lambda: memory.forget(key),
        "purge": lambda: memory.purge(True),
    }

    def slowly(_):
        thread = threading.Thread(target=actions[meanwhile])
        thread.start()
        thread.join()
        return reply({**NOTE, "key": key})

    model.plan = [slowly]
    session.flush()
    expected = {"nothing": [NOTE["text"]], "edit": ["Invoices are kept in Avro files"]}
    assert texts(memory.show()) == expected.get(meanwhile, [])
    assert folder.exists() == (meanwhile != "purge")


def test_an_agent_that_serves_as_the_model_is_not_captured(memory, model, daemon):
    def as_an_agent(body):
        say(body["messages"][-1]["content"], "MEMORY: From the extractor", session_id="inner")
        return reply()

    model.plan = [as_an_agent]
    say()
    eventually(lambda: memory.status().capture.tokens)
    assert [digest.session for digest in memory.show().digests] == ["s1"]
    assert (memory.status().capture.queued, memory.show().notes) == (0, [])


def test_auto_off_sends_nothing(memory, model, session):
    session.record(PROMPT, ANSWER)
    memory.auto(False)
    assert session.record("More", "Done.").status == session.flush().status == "off"
    memory.auto(True)
    assert session.flush().status == "skipped"
    assert not model.requests


@pytest.mark.slow
def test_the_evaluation_counts_right_and_wrong_notes(model):
    pnpm = {"kind": "correction", "text": "We use pnpm here, not npm", "evidence": "we use pnpm here"}
    model.plan = [reply(pnpm, {"kind": "fact", "text": "The install worked", "evidence": "the install worked"}), "?"]
    command = [sys.executable, ROOT / "scripts" / "evaluate_capture.py", model.url, "scripted"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "precision 3/4, recall 3/12, unusable 1/42" in output.splitlines()[-1]
