"""Model endpoints that answer as their vendors document: limits, thinking, small contexts, Azure and errors."""

import json
import time

import pytest

import layouts
from notewell import Memory
from notewell.notes.format.model import Note
from notewell.notes.project.scheduler import Scheduler
from notewell.sessions.model import prompt as model_prompt
from notewell.sessions.model.endpoint import Endpoint
from notewell.sessions.record.turns import Run, Turn
from scripted import Model, Raw
from support import eventually, everything_in, git, hook, make_repo, refused, run, texts

PROMPT = "We decided to keep invoices in Parquet files. Update the exporter."
NOTE = {"kind": "decision", "text": "Invoices are kept in Parquet files", "evidence": "keep invoices in Parquet files"}
ANSWER = json.dumps({"notes": [NOTE]})
PRIVATE = "words-that-the-server-repeats"


@pytest.fixture
def model(memory):
    with Model(only_with_tools=False) as model:
        memory.config("model.url", model.url)
        model.default = ANSWER
        yield model


@pytest.fixture
def session(repo, model):
    """It has one turn in the queue."""
    session = Memory(repo, session="s1")
    session.record(PROMPT, "Updated.")
    return session


def error(status, **details):
    return Raw(status, json.dumps({"error": {"message": PRIVATE, **details}}))


def chat(content, finish="stop", read=10, written=90, **more):
    choice = {"message": {"content": content, **more}, "finish_reason": finish}
    usage = {"prompt_tokens": read, "completion_tokens": written}
    return Raw(200, json.dumps({"choices": [choice], "usage": usage}))


def message(stop, *blocks):
    return Raw(200, json.dumps({"content": blocks, "stop_reason": stop}))


def tokens_in(body):
    return sum(len(each["content"].encode()) for each in body["messages"]) // 3


def queued(memory):
    return memory.status().capture.queued


def flush_all(session):
    for _ in range(25):
        if session.flush().status == "skipped":
            return
    pytest.fail(f"The queue did not empty: {session.status().capture.error}")


@pytest.mark.parametrize(
    ("api", "url", "name"),
    [
        ("openai", "https://api.openai.com/v1", "max_completion_tokens"),
        ("openai", "https://r.openai.azure.com", "max_completion_tokens"),
        ("openai", "https://r.openai.azure.com?api-version=2024-09-01-preview", "max_completion_tokens"),
        ("openai", "https://r.openai.azure.com?api-version=2024-08-01-preview", "max_tokens"),
        ("openai", "https://openrouter.ai/api/v1", "max_tokens"),
        ("openai", "http://localhost:11434", "max_tokens"),
        ("anthropic", "https://r.services.ai.azure.com/anthropic", "max_tokens"),
    ],
)
def test_the_limit_has_the_name_that_the_host_knows(api, url, name):
    body = Endpoint(api, url, "mine", 8000).body("instructions", "input")
    assert [each for each, value in body.items() if value == 8000] == [name]


@pytest.mark.parametrize(
    ("api", "answer"),
    [
        ("openai", chat("", "length", written=8000, reasoning="Let me see")),
        ("openai", chat(f"A draft: {ANSWER}", "length", written=8000)),
        ("openai", chat(f"<think>A draft: {ANSWER}")),
        ("openai", chat(f"<think>One</think>\n<think>A draft: {ANSWER}")),
        ("anthropic", message("max_tokens", {"type": "thinking", "thinking": ANSWER})),
        ("anthropic", message("model_context_window_exceeded", {"type": "text", "text": ANSWER})),
    ],
    ids=range(6),
)
def test_thinking_that_is_cut_off_saves_nothing_and_loses_no_turn(memory, model, session, api, answer):
    memory.config("model.api", api)
    memory.config("model.name", "thinker")
    model.plan = [answer]
    assert "Raise model.max_tokens" in session.flush().warnings[0]
    assert not memory.show().notes
    memory.config("model.max_tokens", 20_000)
    assert texts(session.flush()) == [NOTE["text"]]
    assert model.requests[-1]["max_tokens"] == 20_000


def test_learn_takes_no_draft_from_thinking_and_keeps_its_page(memory, model, session):
    line = f'MEMORY: decision: {NOTE["text"]} (you said: "{NOTE["evidence"]}")'
    model.plan = [chat(f"<think>\n{line}"), chat(line)]
    with refused("remote"):
        memory.learn()
    assert memory.status().capture.tokens == 100
    assert texts(memory.learn()) == [NOTE["text"]]


@pytest.mark.parametrize(
    "content",
    [
        f'<think>{{"notes": []}}</think>\n{ANSWER}',
        json.dumps({"notes": [NOTE], "remark": "They spoke of a <think> tag"}),
        [{"type": "thinking", "thinking": []}, {"type": "text", "text": json.dumps({"notes": [NOTE]}, indent=2)}],
    ],
    ids=["after thinking", "about thinking", "in parts"],
)
def test_the_answer_is_found(model, session, content):
    model.default = chat(content)
    assert texts(session.flush()) == [NOTE["text"]]


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (error(401, code="invalid_api_key"), "Check the key"),
        (error(402, code=402), "no credit left"),
        (error(429, code="insufficient_quota"), "no credit left"),
        (error(404, code="DeploymentNotFound"), "Check model.name"),
        (error(400, type="invalid_request_error"), "the account's credit"),
        (error(403, code=PRIVATE), "may use this model"),
        (error(400, type="exceed_context_size_error"), "Lower model.context"),
        (error(413), "Lower model.context"),
        (error(422), "lower model.context and model.max_tokens"),
        (error(500, type="api_error", param=None, code=None), "its log says why"),
        (error(200, code=502), "status 502. Try again later"),
        (Raw(200, json.dumps({"choices": [{"error": {"code": 429, "message": PRIVATE}}]})), "asks for a pause"),
        (Raw(200, json.dumps({"error": PRIVATE})), "an error in place of an answer"),
        (chat(""), "was empty"),
    ],
    ids=range(14),
)
def test_an_endpoint_that_keeps_failing_is_explained_and_loses_no_turn(model, session, home, answer, advice):
    model.default = answer
    for _ in range(4):
        assert advice in session.flush().warnings[0]
    assert PRIVATE.encode() not in everything_in(home)
    assert model.requests == model.requests[:1] * 4
    model.default = ANSWER
    assert texts(session.flush()) == [NOTE["text"]]


def test_a_slow_model_is_met_with_the_setting_for_it(memory, model, session):
    memory.config("model.timeout", "1s")
    model.plan = [lambda _: time.sleep(2) or ANSWER]
    assert "model.timeout" in session.flush().warnings[0]
    assert queued(memory) == 1


def test_the_user_hears_of_turns_that_wait(model, session):
    model.default = error(402)
    for _ in range(3):
        session.flush()
    assert "the turns wait for it" in hook("claude-code", "SessionStart")["systemMessage"]


def test_pauses_grow_and_after_three_failures_only_a_new_turn_plans_a_call(memory, model, session, monkeypatch):
    delays = []
    monkeypatch.setattr(Scheduler, "call_model", lambda _, name, job, delay: delays.append(delay))
    memory.config("capture.interval", "0")
    model.default = error(503)
    delays.clear()
    for _ in range(3):
        session.flush()
    assert len(delays) == 2
    session.record("More", "Done.")
    assert 0 < delays[0] < delays[1] < delays[2]


def test_a_new_setting_ends_the_pause_that_the_old_one_earned(memory, model, session):
    model.plan = [Raw(429, headers={"retry-after-ms": "600000"})]
    session.flush()
    assert session.flush().status == "waiting"
    memory.config("model.name", "another")
    assert session.flush().status == "recorded"


@pytest.mark.parametrize(
    ("api", "refusal"),
    [
        ("openai", error(400, code="content_filter")),
        ("openai", chat(None, "content_filter")),
        ("openai", error(403, code=403, metadata={"reasons": ["x"], "flagged_input": PRIVATE})),
        ("openai", chat(None, refusal=PRIVATE)),
        ("anthropic", message("refusal")),
    ],
    ids=range(5),
)
def test_a_refused_batch_leaves_the_queue_with_a_notice_and_stays_in_the_record(
    memory, model, session, home, api, refusal
):
    memory.config("model.api", api)
    memory.config("model.name", "strict")
    model.plan = [refusal]
    assert "left the queue unread: 1" in session.flush().warnings[0]
    assert (queued(memory), len(model.requests)) == (0, 1)
    assert "refused to answer" in hook("claude-code", "SessionStart", session_id="s2")["systemMessage"]
    assert PRIVATE.encode() not in everything_in(home)
    assert memory.recall("invoices Parquet exporter").turns
    session.record("Another question", "Done.")
    assert session.flush().status == "recorded"
    assert PROMPT not in model.seen()


@pytest.mark.parametrize(
    "answer",
    ["I would rather talk of something else.", json.dumps({"saved_notes": [], "sessions": [{"id": 1, "turns": []}]})],
    ids=["prose", "the input"],
)
def test_a_batch_that_gets_no_json_three_times_leaves_the_queue(memory, model, session, answer):
    model.default = answer
    for left in (1, 1, 0):
        assert "lower model.context" in session.flush().warnings[0]
        assert queued(memory) == left


def test_a_meter_with_the_fields_of_an_earlier_release_opens(memory, model, session, folder):
    meter = {"all_calls": 7, "attempts": 1, "room": 1000, "most_turns": 1, "setup": "0123456789ab"}
    (folder / ".internal" / "meter.json").write_text(json.dumps(meter))
    assert texts(session.flush()) == [NOTE["text"]]
    assert memory.status().capture.all_calls == 8


@pytest.mark.parametrize("sentence", ["Please look at the exporter again. ", "请再看一下发票导出器。"])
def test_a_local_model_gets_batches_that_leave_room_to_answer_in_4k(model, session, sentence):
    prompts = [f"Turn {number}: {sentence * 25}".strip() for number in range(8)]
    for prompt in prompts:
        session.record(prompt, sentence * 300)
    flush_all(session)
    assert max(map(tokens_in, model.requests)) < 4096 - 1500
    assert all(prompt in "".join(map(model.seen, range(len(model.requests)))) for prompt in prompts)


def test_a_larger_context_takes_the_turns_in_one_call(memory, model, session):
    memory.config("model.context", 32_000)
    for number in range(4):
        session.record(f"Turn {number}: " + "Please look again. " * 200, "Done.")
    session.flush()
    assert queued(memory) == 0


@pytest.mark.parametrize("room", [1000, 3000, 6144])
@pytest.mark.parametrize("piece", ["word ", "字", '"\\\n', "🚀"])
def test_no_request_is_larger_than_its_room(room, piece):
    notes = [Note(f"key{number}", piece * 400, "fact", "project") for number in range(20)]
    runs = [Run(f"{number} {piece * 200}") for number in range(40)]
    for length in (5, 4000):
        turns = [
            Turn(
                f"s{number}",
                "test",
                ".",
                "",
                f"Do {piece * length}",
                piece * 4000,
                runs,
                ["f"] * 40,
                replies=[piece * length] * 3,
            )
            for number in range(9)
        ]
        batch = model_prompt.batch(turns, room)
        summaries = {turn.session: piece * 900 for turn in batch}
        assert len(model_prompt.request(batch, summaries, notes, room).encode()) <= room


def test_a_request_that_is_too_long_fits_once_the_setting_is_lowered(memory, model, repo):
    memory.config("model.context", 32_000)
    model.default = lambda body: error(400, code="context_length_exceeded") if tokens_in(body) > 2048 else ANSWER
    session = Memory(repo, session="s1")
    session.record(f"{PROMPT} " + "Some story. " * 900, "Updated.")
    assert "Lower model.context" in session.flush().warnings[0]
    memory.config("model.context", 2048)
    assert texts(session.flush()) == [NOTE["text"]]


def test_flush_says_what_is_left(memory, model, session):
    session.record("Please look again. " * 300, "Done.")
    assert "still queued: 1" in session.flush().warnings[0]


def test_the_users_replies_are_shown_with_the_prompt():
    turn = Turn("s1", "test", ".", "", "Set up the store", "Done.", replies=["Parquet, always"])
    shown = json.loads(model_prompt.request([turn], {}, [], 1000).splitlines()[-1])["sessions"][0]["turns"]
    assert shown == [{"user": "Set up the store", "user_replies": "Parquet, always", "assistant": "Done."}]


@pytest.mark.parametrize(
    ("api", "url", "route"),
    [
        ("openai", "https://r.openai.azure.com/", "/openai/v1/chat/completions"),
        ("openai", "https://r.cognitiveservices.azure.com/openai", "/openai/v1/chat/completions"),
        ("openai", "https://r.services.ai.azure.com/openai/v1/", "/openai/v1/chat/completions"),
        ("anthropic", "https://r.services.ai.azure.com/anthropic", "/anthropic/v1/messages"),
        (
            "openai",
            "https://r.openai.azure.us?api-version=2024-10-21",
            "/openai/deployments/mine/chat/completions?api-version=2024-10-21",
        ),
        ("openai", "http://localhost:11434", "/v1/chat/completions"),
    ],
)
def test_a_url_is_completed(api, url, route):
    assert "/" + Endpoint(api, url, "mine", 1).address().split("/", 3)[3] == route


@pytest.mark.parametrize(
    ("end", "key", "headers"),
    [
        ("", "sesame", {"api-key": "sesame"}),
        ("/chat/completions", "sesame", {"api-key": "sesame"}),
        ("", "eyJ.entra.token", {"Authorization": "Bearer eyJ.entra.token"}),
    ],
)
def test_an_azure_deployment_gets_its_version_and_key(memory, model, session, monkeypatch, end, key, headers):
    monkeypatch.setenv("MY_KEY", key)
    memory.config("model.key_env", "MY_KEY")
    memory.config("model.url", f"{model.url}/openai/deployments/mine{end}?api-version=2025-01-01-preview")
    assert session.flush().status == "recorded"
    assert model.paths == ["/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview"]
    assert {name: value for name, value in model.headers[0].items() if key in value} == headers


def test_a_url_takes_no_other_query(memory):
    with refused("invalid", "no query but"):
        memory.config("model.url", "https://model.invalid/v1?api-version=1&key=x")


def test_the_daemon_uses_each_projects_own_proxy(memory, model, daemon, tmp_path, monkeypatch):
    other = Memory(path := make_repo(tmp_path / "other"))
    other.on()
    memory.config("capture.daily_cap", 0)
    with Model(only_with_tools=False) as second:
        for project, cwd, proxy in ((memory, tmp_path / "shop", model), (other, path, second)):
            project.config("model.url", f"http://{cwd.name}.invalid")
            monkeypatch.setenv("HTTP_PROXY", proxy.url)
            hook("claude-code", "Stop", last_assistant_message="Done.", cwd=str(cwd), session_id=cwd.name)
        monkeypatch.delenv("HTTP_PROXY")
        run("config", "capture.daily_cap", 5)
        eventually(lambda: model.paths and second.paths)
    assert model.paths == ["http://shop.invalid/v1/chat/completions"]
    assert second.paths == ["http://other.invalid/v1/chat/completions"]


def test_a_page_of_learn_fits_the_models_context(memory, model):
    for number in range(60):
        Memory(session=f"s{number}").record(f"I prefer that the report number {number} is kept short and plain.", "Ok.")
    memory.config("model.context", 1024)
    lesson = memory.learn()
    assert 0 < lesson.sentences < 30
    assert lesson.sentences + lesson.left == 60


def test_the_model_is_called_for_a_submodule_that_only_a_second_worktree_has(tmp_path, model, daemon, monkeypatch):
    main, side = layouts.submodule_in_a_worktree(tmp_path / "top")
    git(main.parents[1], "submodule", "deinit", "--force", "libs/sub")
    monkeypatch.chdir(side)
    run("on")
    run("config", "model.url", model.url)
    hook("codex", "Stop", prompt=PROMPT, last_assistant_message="Done.")
    hook("codex", "SessionEnd")
    eventually(lambda: model.requests)
