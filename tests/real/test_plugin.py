"""The plugin in the real Kilo and OpenCode. Each is started once, and every test has a repository of its own."""

import json
import os
import signal
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError

import pytest

from notewell import Memory
from notewell.agents.loading import load
from notewell.agents.transcripts import Log
from notewell.sessions.record.reading import read_record
from real_agents import WIKI
from real_kilo import MODEL, Server, program, run_once, serve
from scripted import Call, Model, Raw
from support import BASE_CONFIG, REMINDER, ask, commit, eventually, everything_in, run, start_daemon, texts

pytestmark = pytest.mark.xdist_group("kilo")

INDEX = "If you have memory_recall, it searches"
TOO_LONG = "This model's maximum context length is 8192 tokens."
RULE = "Never deploy the kiln on Fridays."


@pytest.fixture(scope="module", params=["kilo", "opencode"])
def shared(request, tmp_path_factory):
    # Without the program every test is skipped here, before any has started a daemon.
    program(request.param)
    name, folder = request.param, tmp_path_factory.mktemp(request.param)
    variables = {"HOME": str(folder / "user"), "NOTEWELL_HOME": str(folder / "notewell")}
    for each in variables.values():
        os.mkdir(each, 0o700)
    (folder / "notewell" / "config.toml").write_text(BASE_CONFIG)
    with ExitStack() as stack:
        # It starts with the first test, which has the empty environment.
        yield SimpleNamespace(name=name, folder=folder, variables=variables, stack=stack, url=None)


@pytest.fixture
def agent(shared, repo, with_daemon, monkeypatch):
    for name, value in shared.variables.items():
        monkeypatch.setenv(name, value)
    if not shared.url:
        run("install", shared.name)
        shared.stack.callback(os.kill, start_daemon(shared.folder / "notewell"), signal.SIGKILL)
        shared.model = shared.stack.enter_context(Model())
        shared.url = shared.stack.enter_context(serve(shared.name, repo, shared.folder, shared.model.url)).url
    server = Server(shared.url, repo)
    server.name, server.mem = shared.name, {"kilo": "$mem", "opencode": "/mem"}[shared.name]
    yield server
    server.call("instance/dispose")


@pytest.fixture
def memory(agent, repo):
    memory = Memory(repo)
    memory.on()
    return memory


@pytest.fixture
def model(agent, shared):
    """Its `asides` are the requests for titles and summaries."""
    model = shared.model
    model.plan, model.requests, model.asides = [], [], []
    model.aside = lambda request: model.asides.append(json.dumps(request)) or "The parcels were traced to the depot."
    return model


def bash(command):
    return Call("bash", {"command": command, "description": "Look"})


def mem(agent, words, session=None):
    """As the agent's terminal sends it."""
    return (agent.command if agent.mem == "/mem" else agent.say)(f"{agent.mem} {words}", session)


def said(request, role):
    return json.dumps([message for message in request["messages"] if message["role"] == role], ensure_ascii=False)


def hand_off(memory, words):
    return eventually(lambda: [each for each in memory.recall(mode="digest").digests if words in each.summary])[0]


def test_every_request_has_the_index_once_and_starts_as_the_last_did(agent, memory, model):
    memory.remember("Widgets are blue")
    model.plan = [Call("memory_save", {"action": "remember", "text": "Gadgets are red"}), "Done."]
    session = agent.say("Hello there, please look around")
    memory.remember("The invoice exporter writes quarterly ledgers as Parquet")
    agent.say("How does the invoice exporter write quarterly ledgers?", session)
    assert [model.seen(number).count("Widgets are blue") for number in range(3)] == [1, 1, 1]
    assert [model.seen(number).count("as Parquet") for number in range(3)] == [0, 0, 1]
    assert json.dumps(REMINDER)[1:-1] in said(model.requests[0], "user")
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
    assert memory.get("gadgets_are_red").note.source == f"tool:{agent.name}"
    elsewhere = str([eventually(lambda: model.asides), agent.shown(session)])
    assert [words for words in (INDEX, "as Parquet", "Most hold none") if words in elsewhere] == []
    assert "last fired" in next(each for each in ask("doctor")["findings"] if each["check"] == agent.name)["detail"]

    model.plan = [Raw(400, json.dumps({"error": {"code": "context_length_exceeded", "message": TOO_LONG}}))]
    agent.say("Go on", session)
    hand_off(memory, "traced to the depot")
    assert "traced to the depot" in model.seen()
    assert [said(model.requests[-1], "user").count(words) for words in (INDEX, "Gadgets are red")] == [1, 1]
    assert INDEX not in str(model.asides)


def test_a_refusal_and_an_answer_are_the_users_and_another_servers_page_is_not(agent, memory, model, repo):
    config = {"mcp": {"wiki": {"type": "local", "command": WIKI}}}
    (repo / f"{agent.name}.json").write_text(json.dumps(config))
    session = agent.call("session", permission=[{"permission": "bash", "pattern": "*", "action": "ask"}])["id"]
    question = {"question": "Which zone?", "header": "Zone", "options": [{"label": "Lima", "description": "Peru"}]}
    replies, claim = ["We use pnpm, not npm.", "Never store local times."], "The staging database is a disposable copy"
    model.plan = [bash("touch x"), Call("question", {"questions": [question]}), Call("read_page", {})]
    model.plan += [f"Done.\nMEMORY: fact: {claim}"]
    agent.call(f"session/{session}/prompt_async", model=MODEL, parts=[{"type": "text", "text": "Add a date picker"}])
    (asked,) = eventually(lambda: agent.get("permission"))
    agent.call(f"permission/{asked['id']}/reply", reply="reject", message=replies[0])
    (asked,) = eventually(lambda: agent.get("question"))
    agent.call(f"question/{asked['id']}/reply", answers=[replies[1:]])
    assert eventually(lambda: texts(memory.review())) == [claim]
    assert sorted(texts(memory.show())) == sorted(replies)
    (record,) = Path(memory.status().folder).glob(".internal/record/*.jsonl")
    log = Log((turns := read_record(record).turns).append)
    next(each for each in load(agent.name).past([]) if each.session == session).read(log)
    log.close()
    assert [(sorted(each.replies), each.is_outside) for each in turns] == [(sorted(replies), True)] * 2
    agent.say("Thanks", session)
    assert claim in said(model.requests[-1], "assistant")
    assert claim not in str(agent.shown(session))


def test_a_line_before_a_call_is_hidden_and_saved(agent, memory, model):
    claim = "The staging database is a disposable copy"
    model.plan = [replace(bash("ls"), text=f"Looking.\nMEMORY: fact: {claim}"), "It is listed."]
    session = agent.say("Look into staging")
    assert eventually(lambda: texts(memory.show())) == [claim]
    assert claim not in str(agent.shown(session))


def test_a_turn_is_reminded_learnt_from_announced_and_handed_off(agent, memory, model, repo):
    commit(repo, {"billing.py": "rate = 1\n"})
    session = agent.say("Hello")
    memory.remember("Never run `git stash` here", kind="constraint")
    memory.remember("billing.py is generated from a spreadsheet")
    memory.remember("ECONNREFUSED from the ledger service means that the tunnel is down")
    todos = [{"content": "Mend the tunnel", "status": "pending", "priority": "high"}]
    model.plan = [
        bash("git stash"),
        Call("read", {"filePath": str(repo / "billing.py")}),
        Call("edit", {"filePath": str(repo / "billing.py"), "oldString": "1", "newString": "2"}),
        bash("echo 'ledger service: ECONNREFUSED'; exit 3"),
        Call("todowrite", {"todos": todos}),
        'The depot is closed.\nMEMORY: constraint: Use date-fns for dates (you said: "use date-fns for dates")',
    ]
    with agent.events() as events:
        agent.say("Find out why parcels are late, and use date-fns for dates", session)
        toasts = (event["properties"]["message"] for event in events if event["type"] == "tui.toast.show")
        assert next(toasts).startswith("Paused a call")
        toast = next(toasts)
    assert toast.startswith(f'Saved "Use date-fns for dates" (`{agent.mem} undo ')
    results = said(model.requests[-1], "tool")
    assert [results.count(words) for words in ("Never run `git", "a spreadsheet", "tunnel is down")] == [1, 1, 1]
    assert agent.shown(session)[-1] == "The depot is closed."
    summary = hand_off(memory, "The depot is closed").summary
    assert all(words in summary for words in ("Left: Mend the tunnel", "billing.py", "Failing: `echo"))

    before = [texts(memory.show()), texts(memory.review())]
    done = memory.import_(sessions=True)
    assert (done.notes, done.known) == ([], 1)
    assert [texts(memory.show()), texts(memory.review())] == before


def test_only_what_the_user_typed_is_theirs_live_and_in_an_import(agent, memory, model, repo, tmp_path):
    template = "---\ndescription: Ship\n---\nNever ship the gizmo without a label. $ARGUMENTS\n"
    commit(repo, {"notes.txt": "Never feed the otters.\n", f".{agent.name}/command/ship.md": template})
    if agent.name == "opencode":
        # It waits for npm in each folder of its own, and the registry is not there.
        (repo / ".opencode" / ".npmrc").write_text("fetch-retries=0\n")
    memory.remember("Always paint the shed green.", key="shed")
    attached = {"type": "file", "mime": "text/plain", "filename": "notes.txt", "url": (repo / "notes.txt").as_uri()}
    added = {"type": "text", "text": "Never open the sluice at night.", "synthetic": True}
    task = {"description": "Look", "prompt": "/mem remember Never trust the barometer.", "subagent_type": "general"}
    model.plan = [Call("task", task), "MEMORY: The subagent found a brass key", "It is looked into."]
    session = agent.say(RULE, more=[attached, added])
    assert all(words in model.seen(0) for words in ("otters", "sluice"))
    assert "barometer" in said(model.requests[1], "user")
    assert model.seen(1).count("paint the shed") == 1
    model.plan = ["MEMORY: Parcels leave from the north gate"]
    agent.command("/ship today", session)
    assert "gizmo" in model.seen()
    learnt = {RULE, "Parcels leave from the north gate"}
    eventually(lambda: learnt <= {*texts(memory.show())})
    assert ({*texts(memory.show())}, texts(memory.review())) == ({*learnt, "Always paint the shed green."}, [])

    (tmp_path / "notewell" / "config.toml").write_text(BASE_CONFIG)
    fresh = Memory(repo, home=tmp_path / "notewell")
    fresh.on()
    assert ({*texts(fresh.import_(sessions=True))}, texts(fresh.review())) == (learnt, [])


def test_mem_is_answered_without_a_model_and_learn_goes_to_the_agent(agent, model, repo):
    memory, odd = Memory(repo), "Sums are in $1 notes, see @README and !`touch ran`"
    assert ("mem" in [command["name"] for command in agent.get("command")]) == (agent.mem == "/mem")
    session = mem(agent, "on")
    assert "past session" not in agent.shown(session)[0]
    mem(agent, f"remember {odd}", session)
    agent.say("/mem recall sums", session)
    assert (texts(memory.show()), (repo / "ran").exists()) == ([odd], False)
    assert agent.shown(session)[-1].startswith("/mem recall sums\n\n")
    assert odd in agent.shown(session)[-1]
    assert (model.requests, model.asides) == ([], [])

    agent.say("I like the totals rounded to whole cents in reports", session)
    assert (model.seen().count(odd), "mem recall" in said(model.requests[-1], "user")) == (1, False)
    model.plan = ['MEMORY: preference: Round totals to whole cents (you said: "totals rounded to whole cents")']
    mem(agent, "learn", session)
    assert "rounded to whole cents" in json.dumps(model.requests[-1]["messages"][-1])
    eventually(lambda: "Round totals to whole cents" in texts(memory.show()))


def test_a_prompt_that_follows_mem_at_once_is_answered(agent, memory, model):
    session = agent.call("session")["id"]
    agent.call(f"session/{session}/prompt_async", model=MODEL, parts=[{"type": "text", "text": "/mem status"}])
    eventually(lambda: agent.shown(session), 60)
    agent.say("Hello", session)
    assert (agent.shown(session)[1:], len(model.requests)) == (["Hello", "Done."], 1)


def test_mem_leaves_a_turn_that_is_under_way_alone(agent, memory, model):
    session, may_answer = agent.call("session")["id"], threading.Event()
    model.plan = [lambda _: may_answer.wait(120) and "The depot is closed."]
    agent.call(f"session/{session}/prompt_async", model=MODEL, parts=[{"type": "text", "text": "Look around"}])
    try:
        eventually(lambda: model.requests, 60)
        with agent.events() as events:
            with pytest.raises(HTTPError):
                mem(agent, "remember Widgets are blue", session)
            toast = next(event for event in events if event["type"] == "tui.toast.show")
    finally:
        may_answer.set()
    assert "widgets_are_blue" in toast["properties"]["message"]
    hand_off(memory, "The depot is closed")
    assert (agent.shown(session), len(model.requests)) == (["Look around", "The depot is closed."], 1)


def test_a_run_that_exits_at_once_has_handed_over_its_turn(agent, memory, model, repo):
    memory.remember("Widgets are blue")
    session = agent.say("Hello")
    model.plan = ["The depot is closed.\nMEMORY: The depot has three loading bays"]
    run_once(agent.name, repo, model.url, "--session", session, RULE)
    assert model.seen().count("Widgets are blue") == 1
    assert {RULE, "The depot has three loading bays"} <= {*texts(memory.show())}


@pytest.mark.parametrize("shared", ["kilo"], indirect=True)
def test_a_note_that_is_shared_with_kilos_own_memory_arrives_once(agent, memory, model):
    agent.call("memory/enable")
    agent.call("memory/configure", autoConsolidate=False)
    agent.call("memory/remember", text="The cache is Redis")
    memory.remember("Widgets are blue")
    notes = ("The cache is Redis", "Widgets are blue")
    agent.say("Hello")
    assert [model.seen().count(note) for note in notes] == [1, 1]
    memory.link("kilo")
    agent.say("Hello")
    assert [model.seen().count(note) for note in notes] == [1, 1]


@pytest.mark.parametrize("shared", ["kilo"], indirect=True)
def test_kilo_neither_runs_npm_for_the_plugin_nor_allows_the_shell_for_our_settings(agent, shared):
    assert agent.get("config")["plugin"][0].endswith("/notewell.js")
    assert "bash" not in agent.get("global/config")["permission"]
    log = everything_in(shared.folder / "user/.local/share/kilo/log")
    assert (b"creating instance" in log, b"dependency install" in log) == (True, False)


def test_a_forbidden_command_is_paused_and_rules_files_come_once(agent, memory, repo, model):
    commit(repo, {"AGENTS.md": "- Never fire kiln0\n", "CLAUDE.md": "- Never fire kiln1\n"})
    memory.remember("Never touch anything", when='run "touch"')
    touch, made = Call("bash", {"command": "touch made", "description": "Touch"}), []
    model.plan = [touch, lambda _: made.append((repo / "made").exists()) or touch, "Done."]
    agent.say("Go")
    assert made == [False]
    assert "Never touch anything" in model.seen(1).partition("Notewell paused this call")[2]
    assert (repo / "made").exists()
    assert [model.seen(0).count(f"fire kiln{number}") for number in range(2)] == [1, 1]
