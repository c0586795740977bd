"""Each real agent holds a session before Notewell is there. It is imported, and another agent finds what it taught."""

from pathlib import Path

import pytest

from notewell import Memory
from real_agents import Claude, Codex, Copilot, Gemini
from real_kilo import run_once, serve
from scripted import Call, Model
from support import TOKEN, ask, everything_in, make_repo, run, snapshot, texts

RULE = "Never deploy the kiln on Fridays."
PROMPT = f"Find out why parcels are late. {RULE} The bot uses {TOKEN} to sign in."
ANSWER = "The parcels wait at the depot."
ELSEWHERE = "Always paint the shed green."


def with_a_terminal_agent(kind):
    def hold(repo, model, prompt):
        model.plan = [Call(kind.shell_tool[0], {kind.shell_tool[1]: "rmdir depot"}), ANSWER]
        kind(repo, model).say(prompt, *kind.allow_shell)

    return hold


def with_copilot(repo, model, prompt):
    model.plan = [Call("bash", {"command": "rmdir depot", "description": "Look"}), ANSWER]
    agent = Copilot(repo, model)
    agent.environment["ALLOW_TOOLS"] = "1"
    agent.say(prompt)


def with_kilo(repo, model, prompt):
    model.plan = [Call("bash", {"command": "rmdir depot", "description": "Look"}), ANSWER]
    with serve("kilo", repo, repo.parent, model.url) as kilo:
        kilo.say(prompt)


def with_opencode(repo, model, prompt):
    model.plan = [Call("bash", {"command": "rmdir depot", "description": "Look"}), ANSWER]
    run_once("opencode", repo, model.url, prompt)


HOLDERS = {kind.name: with_a_terminal_agent(kind) for kind in (Claude, Codex, Gemini)}
HOLDERS |= {"vscode": with_copilot, "kilo": with_kilo, "opencode": with_opencode}


@pytest.mark.parametrize("name", HOLDERS)
def test_a_session_from_before_notewell_teaches_another_agent(repo, home, tmp_path, with_daemon, name):
    with Model() as model:
        HOLDERS[name](repo, model, PROMPT)
        HOLDERS[name](make_repo(tmp_path / "shop-two"), model, ELSEWHERE)
        assert "Found 1 past session." in run("on").stdout
        before, asked = transcripts(), len(model.requests)
        done = ask("import", "--sessions")
        assert (texts(done), done["notes"][0]["source"], done["skipped"]) == ([RULE], f"auto:words:{name}", [])
        assert (transcripts(), len(model.requests), ask("import", "--sessions")["known"]) == (before, asked, 1)
        (digest,) = Memory(repo).recall("parcermdir depot", mode="digest").digests
        assert digest.summary.endswith(f"Outcome: {ANSWER} Failing: `rmdir depot`.")

        other = (Codex if name == "claude-code" else Claude)(repo, model)
        run("install", other.name)
        other.approve()
        other.say("Hello")
        assert [words in model.seen() for words in (RULE, ANSWER, ELSEWHERE, TOKEN)] == [True, True, False, False]
    assert not any(words.encode() in everything_in(home) for words in (TOKEN, ELSEWHERE))


def transcripts():
    """SQLite's readers share the index of its log with its writers, and mark their place in it."""
    return {path: data for path, data in snapshot(Path.home()).items() if not path.name.endswith("-shm")}


def test_what_claude_code_saves_for_itself_reaches_codex_and_itself_once(memory, repo, daemon):
    with Model() as model:
        claude, codex = Claude(repo, model), Codex(repo, model)
        for agent in (claude, codex):
            run("install", agent.name)
            agent.approve()
        folder = ask("link", "claude-code")["folder"]
        topic = "---\nname: mocks\ndescription: No mocks\nmetadata:\n  type: feedback\n---\nNever mock the kiln.\n"
        model.plan = [Call("Write", {"file_path": f"{folder}/mocks.md", "content": topic})]
        claude.say("Hello")
        assert folder in model.seen(0), "Claude Code tells its model where its memory is"
        codex.say("Hello")
        assert "(saved by Claude Code) mocks :: Never mock the kiln." in model.seen()
        claude.say("What about mocks of the kiln?")
        # It loads only its MEMORY.md, and no topic file.
        assert model.seen().count("Never mock the kiln") == 1


@pytest.mark.parametrize(("kind", "file"), [(Claude, "CLAUDE.md"), (Codex, "AGENTS.md"), (Gemini, "GEMINI.md")])
def test_an_agent_is_told_once_what_its_own_file_says(memory, repo, daemon, kind, file):
    rules = {name: f"Shelves are counted by the rule in {name}" for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md")}
    for name, rule in rules.items():
        (repo / name).write_text(f"## Stock\n- {rule}\n")
    run("import", "--all")
    with Model() as model:
        agent = kind(repo, model)
        run("install", agent.name)
        agent.approve()
        agent.say("How are shelves counted?")
        assert [model.seen().count(rule) for rule in rules.values()] == [1, 1, 1]
        assert f"Stock: {rules[file]}" not in model.seen()
