"""End to end: the real agents, after `notewell install`, against a scripted model."""

import json
import re

import pytest

from notewell import Memory
from real_agents import Claude, Codex, Copilot, Gemini, connect
from scripted import Call, Model, Raw
from support import CORRECTIONS, ago, ask, commit, eventually, git, run, start_daemon, texts

AGENTS = [Claude, Codex, Gemini]


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.mark.parametrize("kind", AGENTS)
def test_an_agent_gets_the_index_the_tools_and_the_command(memory, repo, model, daemon, kind):
    agent = connect(kind, repo, model)
    output = agent.say("/mem remember Widgets are blue, it's said")
    assert texts(memory.show()) == ["Widgets are blue, it's said"], output
    assert not model.requests

    model.plan = [
        Call("memory_recall", {"mode": "get", "query": "widgets_are_blue_it_s"}),
        Call("memory_save", {"action": "remember", "text": "Not asked"}),
    ]
    output = agent.say("Hello")
    assert model.seen(0).count("Widgets are blue") == 1, output
    assert "(fact; saved 20" in model.seen(1)
    assert len(memory.show().notes) == 1, "saving must ask, and nobody is there to say yes"

    model.plan = [Call("memory_save", {"action": "remember", "text": "Gadgets are red"})]
    output = agent.say("Remember the gadgets", *agent.allow_saving)
    assert "Gadgets are red" in texts(memory.show()), output
    assert "gadgets_are_red" in model.seen()
    assert git(repo, "status", "--porcelain", "--ignored") == ""
    if kind is not Claude:
        finding = next(each for each in ask("doctor")["findings"] if each["check"] == agent.name)
        assert (finding["level"], finding["trusted"]) == ("ok", True), json.dumps(finding)


def test_a_note_saved_through_one_agent_reaches_the_others(memory, repo, model, daemon):
    agents = [connect(kind, repo, model) for kind in AGENTS]
    for agent in agents:
        agent.say(f"/mem remember Said to {agent.name}")
    for agent in agents:
        model.requests.clear()
        agent.say("Hello")
        assert all(f"Said to {other.name}" in model.seen() for other in agents)


@pytest.mark.parametrize("kind", AGENTS)
def test_the_next_session_starts_with_the_digest_and_the_new_note(memory, repo, model, daemon, kind):
    agent = connect(kind, repo, model)
    note = {"kind": "decision", "text": "The courier is Kestrel", "evidence": "We picked Kestrel as the courier"}
    digest = {"id": 1, "topic": "Late parcels", "summary": "Found why parcels are late."}
    with Model(only_with_tools=False) as extractor:
        extractor.default = json.dumps({"sessions": [digest], "notes": [note]})
        memory.config("model.url", extractor.url)
        model.plan = [Call(kind.shell_tool[0], {kind.shell_tool[1]: "echo parcels"}), "The parcels wait at the depot."]
        output = agent.say("We picked Kestrel as the courier. Why are parcels late?", *kind.allow_shell)
        eventually(lambda: memory.show().notes)
        assert "echo parcels" in extractor.seen(0), output
        assert "wait at the depot" in extractor.seen(0)
        model.requests.clear()
        agent.say("Hello")
    assert "The courier is Kestrel" in model.seen()
    assert "Found why parcels are late" in model.seen()


@pytest.mark.parametrize("kind", AGENTS)
def test_a_note_reaches_the_model_with_the_command_that_it_is_on(memory, repo, model, daemon, kind):
    memory.remember("Never trust uname here", kind="preference", when='run "uname"')
    agent = connect(kind, repo, model)
    model.plan = [Call(kind.shell_tool[0], {kind.shell_tool[1]: "uname"}), "Done."]
    output = agent.say("Hello", *kind.allow_shell)
    assert (model.seen(0).count("Never trust"), model.seen().count("Never trust")) == (1, 2), output
    assert "Linux" in model.seen()


@pytest.mark.parametrize("kind", [*AGENTS, Copilot])
def test_a_forbidden_command_is_paused_and_rules_files_come_once(memory, repo, tmp_path, model, daemon, kind):
    names = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", ".kiro/steering/a.md")
    commit(repo, {name: f"- Never fire kiln{number}\n" for number, name in enumerate(names)})
    git(tmp_path, "init", "-q", "--bare", "remote")
    git(repo, "remote", "add", "origin", tmp_path / "remote")
    memory.remember("Never push to main")
    agent, pushed = connect(kind, repo, model), []
    agent.environment["ALLOW_TOOLS"] = "1"
    push = Call(kind.shell_tool[0], {kind.shell_tool[1]: "git push origin main", **kind.described})
    model.plan = [push, lambda _: pushed.append(git(tmp_path / "remote", "branch")) or push, "Done."]
    output = agent.say("Ship it", *kind.allow_shell)
    assert pushed == [""], output
    assert "Never push to main" in model.seen(1).partition("Notewell paused this call")[2]
    assert "main" in git(tmp_path / "remote", "branch")
    assert [(rule.held, rule.overridden) for rule in memory.status().rules] == [(0, 1)]
    # Copilot's runtime reads GEMINI.md, and VS Code's own chat, whose hooks are the same, does not.
    assert [model.seen(0).count(f"fire kiln{number}") for number in range(5)] == [1, 1, 1 + (kind is Copilot), 1, 1]


@pytest.mark.parametrize("kind", [Claude, Copilot])
def test_with_ask_a_call_that_nobody_approves_does_not_run(memory, repo, model, daemon, kind):
    memory.remember("Never touch anything", when='run "touch"')
    memory.config("rules.mode", "ask")
    touch = Call(kind.shell_tool[0], {kind.shell_tool[1]: "touch made", **kind.described})
    model.plan = [touch, touch, "Done."]
    output = connect(kind, repo, model).say("Go", *kind.allow_shell)
    assert not (repo / "made").exists(), output
    assert memory.status().rules[0].held == 1


@pytest.mark.parametrize("kind", AGENTS)
def test_three_corrections_in_three_chats_are_in_the_fourth_and_learn_round_trips(memory, repo, model, daemon, kind):
    agent = connect(kind, repo, model)
    for correction in CORRECTIONS:
        agent.say(correction)
        assert "Most hold none" in model.seen()
    agent.say("Write the changelog in German.")
    for rule in CORRECTIONS.values():
        assert re.search(rf"\(auto-saved\) \S+ :: {rule}", model.seen())
    model.plan = ['MEMORY: preference: The changelog is in German (you said: "Write the changelog in German.")']
    output = agent.say("/mem learn")
    assert ") Write the changelog in German." in model.seen(), output
    assert "The changelog is in German" in texts(memory.show()), output


@pytest.mark.parametrize(("kind", "successor"), [(Claude, Codex), (Codex, Gemini), (Gemini, Claude)])
def test_an_interrupted_turn_reaches_the_next_agent(memory, repo, model, daemon, kind, successor):
    first, second = connect(kind, repo, model), connect(successor, repo, model)
    model.plan = [Call(kind.shell_tool[0], {kind.shell_tool[1]: "rmdir no_such_folder"})]
    model.default = Raw(400, '{"error": {"type": "invalid_request_error", "message": "Out of quota", "code": 400}}')
    output = first.say("Add paging to the invoice list", *kind.allow_shell)
    model.default = "Done."
    second.say("continue")
    assert "Goal: Add paging to the invoice list" in model.seen(), output
    # Codex tells its hooks no exit code.
    assert f"{'Commands' if kind is Codex else 'Failing'}: `rmdir no_such_folder`" in model.seen()
    assert "was interrupted" in model.seen()


@pytest.mark.parametrize(("first", "second"), [(Claude, Codex), (Codex, Claude)])
def test_a_decision_in_the_middle_of_a_session_reaches_the_other_agent_weeks_later(
    memory, repo, folder, model, daemon, first, second
):
    decision = "Webhook retries should back off exponentially and stop after five attempts, or the partner bans us."
    earlier, later = connect(first, repo, model), connect(second, repo, model)
    earlier.say("Look at the layout of this project.")
    for prompt in (decision, "Now rename the main module.", "Sort its imports too.", "And update the manual."):
        earlier.go_on(prompt)
    (record,) = folder.glob(".internal/record/*.jsonl")
    run("daemon", "stop")
    for path in [record, *folder.glob("sessions/*.md")]:
        path.write_text(path.read_text().replace(ago(0)[:10], ago(35)[:10]))
    for task in ("Tidy the cart module.", "Tidy the till module."):
        Memory(repo, session="since").record(task, "Done.", files=["shop.py"])
    start_daemon(folder.parent.parent)
    memory.rebuild()
    for prompt, is_due in (
        ("Add a dark mode toggle to the page.", False),
        ("Add retries to the webhook sender.", True),
    ):
        model.requests.clear()
        output = later.say(prompt)
        assert (decision in model.seen(), "Session " in model.seen().partition("oldest first")[2]) == (
            is_due,
            is_due,
        ), output
    assert ago(35)[:7] in model.seen().partition("oldest first")[2]
