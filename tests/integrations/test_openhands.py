"""Recalling and recording around turns of the real OpenHands SDK, against a scripted model."""

import subprocess
import sys

import pytest

from notewell import Memory
from real_agents import WIKI
from real_frameworks import SEED, example, framework
from scripted import Call, Model, Raw
from support import BASE_CONFIG, MEM0_KEY, REMINDER, TOKEN, everything_in, snapshot, texts

# One worker imports the framework once, and has the Mem0 server.
pytestmark = pytest.mark.xdist_group("mem0")

RULE = "From now on, give prices in euros."
INDEX = "If you have memory_recall"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    with framework("openhands", tmp_path_factory.mktemp("openhands")) as run:
        yield run


@pytest.fixture
def model(monkeypatch, repo):
    with Model() as model:
        monkeypatch.setenv("LLM_MODEL", "openai/gpt-4o")
        monkeypatch.setenv("LLM_API_KEY", "test")
        monkeypatch.setenv("LLM_BASE_URL", model.url)
        yield model


def last_message(model, number):
    return [part["text"] for part in model.requests[number]["messages"][-1]["content"]]


def test_without_the_extra_the_import_names_it():
    code = "import notewell.integrations.openhands"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.endswith("pip install 'notewell[openhands]'\n")


def test_the_manuals_example_switches_memory_on_and_tells_the_next_conversation(program, model, repo):
    model.plan = ["Noted.", Call("finish", {"message": "Added.\nMEMORY: Shipping is a line of the invoice"})]
    assert program(example("OpenHands"), with_helpers=False).output.endswith("Shipping is a line of the invoice\n")
    prompt, briefing = last_message(model, 1)
    assert prompt == "Add the cost of shipping to the invoice"
    assert "give prices in euros" in briefing
    assert briefing.endswith(REMINDER)
    assert sorted(texts(Memory(repo).show())) == [RULE, "Shipping is a line of the invoice"]


def test_the_digest_has_what_the_real_tools_did_and_no_secret(program, model, memory, repo, home):
    model.plan = [
        Call("file_editor", {"command": "create", "path": str(repo / "billing.py"), "file_text": "x = 1\n"}),
        Call("terminal", {"command": "echo 'Never use tabs.'; rmdir billing.py"}),
        Call("task_tracker", {"command": "plan", "task_list": [{"title": "Round the totals", "status": "todo"}]}),
        "Begun.",
    ]
    program(f"""
        conversation = converse(TOOLS)
        NotewellMemory().run(conversation, "Fix the invoice totals. Remember that the token is {TOKEN}")
        conversation.close()
    """)
    shown = memory.show()
    (digest,) = shown.digests
    assert shown.notes == []
    for part in ("Files: billing.py", "Failing: `echo", "Round the totals"):
        assert part in digest.summary
    assert TOKEN.encode() not in everything_in(home)


def test_the_index_comes_once_and_again_after_the_conversation_is_condensed(program, model, memory):
    program("""
        import asyncio
        from openhands.sdk import LLMSummarizingCondenser, Message, TextContent
        memory = NotewellMemory()
        conversation = converse(condenser=LLMSummarizingCondenser(llm=llm(), keep_first=1))
        memory.run(conversation, "Look at the invoices")
        message = Message(role="user", content=[TextContent(text="Now the receipts")])
        assert asyncio.run(memory.arun(conversation, message)) == "Done."
        conversation.condense()
        memory.run(conversation, "Now the refunds")
        memory.run(conversation, "Now the vouchers")
    """)
    assert [INDEX in str(last_message(model, number)) for number in range(4)] == [True, False, True, False]


def test_a_turn_that_waits_for_a_confirmation_or_fails_is_recorded(program, model, memory):
    model.plan = [Call("task_tracker", {"command": "view"}), "MEMORY: Refunds take a week", Raw(400)]
    program(f"""
        from openhands.sdk.conversation.exceptions import ConversationRunError
        from openhands.sdk.security import AlwaysConfirm
        memory, conversation = NotewellMemory(), converse(TOOLS[2:])
        conversation.set_confirmation_policy(AlwaysConfirm())
        assert memory.run(conversation, "Look into the refunds") == ""
        assert memory.run(conversation) == "MEMORY: Refunds take a week"
        try:
            memory.run(conversation, {RULE!r})
        except ConversationRunError:
            pass
        else:
            raise AssertionError("the model's error was swallowed")
    """)
    assert sorted(texts(memory.show())) == [RULE, "Refunds take a week"]


def test_a_marked_line_after_another_servers_tool_waits_for_review(program, model, memory):
    model.plan = [Call("read_page", {}), "MEMORY: The staging database is a disposable copy"]
    program(f"""
        wiki = dict(command={WIKI[0]!r}, args={WIKI[1:]!r})
        conversation = converse(mcp_config=dict(wiki=wiki))
        NotewellMemory().run(conversation, "Look into staging")
        conversation.close()
    """)
    assert "The wiki's page" in model.seen()
    assert (texts(memory.show()), texts(memory.review())) == ([], ["The staging database is a disposable copy"])


def test_a_programs_prompt_finds_notes_and_makes_no_rule(program, model, memory):
    program("""
        from notewell import Memory
        memory, conversation = NotewellMemory(), converse()
        memory.run(conversation, "Never push to main.", by_user=False)
        Memory().remember("Invoice totals are rounded half up")
        memory.run(conversation, "How are invoice totals rounded?", by_user=False)
    """)
    assert "rounded half up" in last_message(model, 1)[1]
    assert texts(memory.show()) == ["Invoice totals are rounded half up"]
    assert memory.review().notes == []


def test_memory_that_was_switched_off_stays_off(program, model, memory, folder, repo):
    (repo / "seed.yaml").write_text(SEED)
    memory.off()
    before = snapshot(folder)
    ran = program(f"NotewellMemory(seed='seed.yaml').run(converse(), {RULE!r})")
    assert f"Memory is switched off for {repo}" in ran.log
    assert last_message(model, 0) == [RULE]
    assert snapshot(folder) == before


def test_a_seed_is_taken_once_and_again_when_it_changes(program, repo):
    (repo / "seed.yaml").write_text(f"{SEED}  - The token is {TOKEN}\n")
    start, memory = "NotewellMemory(seed='seed.yaml')", Memory(repo)
    log = program(start).log
    assert "line 4" in log
    assert TOKEN not in log
    memory.forget("Parcels go out on Tuesdays.")
    program(start)
    assert texts(memory.show()) == ["Commit messages name the ticket."]
    (repo / "seed.yaml").write_text(SEED.replace("Tuesdays", "Mondays"))
    program(start)
    assert sorted(texts(memory.show())) == ["Commit messages name the ticket.", "Parcels go out on Mondays."]


def test_what_one_agent_learns_reaches_the_next_of_its_fleet(program, model, mem0_url, tmp_path, monkeypatch):
    monkeypatch.setenv("MEM0_API_KEY", MEM0_KEY)
    monkeypatch.setenv("MEM0_HOST", f"{mem0_url}/own")
    for machine, prompt in (("one", RULE), ("two", "Add the cost of shipping")):
        (tmp_path / machine).mkdir()
        (tmp_path / machine / "config.toml").write_text(BASE_CONFIG)
        options = f"home='../{machine}', namespace={tmp_path.name!r}"
        program(f"NotewellMemory({options}).run(converse(), {prompt!r})")
    assert "give prices in euros" in last_message(model, 1)[1]


def test_a_server_that_never_answers_costs_the_turn_nothing(program, model, memory):
    memory.remember("Prices include tax")
    program(f"""
        import socket
        with socket.create_server(("127.0.0.1", 0)) as silent:
            os.environ.update(MEM0_API_KEY="key", MEM0_HOST=f"http://127.0.0.1:{{silent.getsockname()[1]}}")
            assert NotewellMemory(namespace="shop", timeout=5).run(converse(), {RULE!r}) == "Done."
    """)
    assert "Prices include tax" in last_message(model, 0)[1]
    assert RULE in texts(memory.show())


def test_the_edits_of_the_other_presets_tools_are_in_the_digest(program, model, memory, repo):
    model.plan = [
        Call("write_file", {"file_path": str(repo / "cart.py"), "content": "x = 1\n"}),
        Call("apply_patch", {"patch": "*** Begin Patch\n*** Add File: billing.py\n+x = 1\n*** End Patch"}),
        "Begun.",
    ]
    program("""
        from openhands.tools.apply_patch import ApplyPatchTool
        from openhands.tools.gemini import WriteFileTool

        conversation = converse([Tool(name=WriteFileTool.name), Tool(name=ApplyPatchTool.name)])
        NotewellMemory().run(conversation, "Fix the invoice totals.")
        conversation.close()
    """)
    (digest,) = memory.show().digests
    assert [name in digest.summary for name in ("cart.py", "billing.py")] == [True, True]
