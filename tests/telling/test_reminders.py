"""The right note at the right moment: its age, its place in a full index, and the tool call that needs it."""

import json
import time

import pytest

from notewell import Memory
from notewell.fronts.commands import tools
from notewell.notes.format.model import timestamp
from support import everything_in, hook, injected, run, texts

TRACEBACK = (
    'Traceback (most recent call last):\n  File "a.py", line 3\nConnectionRefusedError: redis refused port 6379\n'
)


def dated(memory, tmp_path, *notes):
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"text": text, "updated": at}) for text, at in notes))
    memory.import_(tmp_path / "a.jsonl")


def test_a_note_shows_its_age_once_that_matters(memory, tmp_path):
    days = {"Pots are round": 275, "Lids are flat": 30, "Use temporary files for uploads": 0}
    dated(memory, tmp_path, *((text, timestamp(time.time() - n * 86400)) for text, n in days.items()))
    assert [note.labels for note in memory.show().notes] == [[], [], ["9 months old"]]
    assert "(9 months old) pots_are_round" in memory.index().text


@pytest.mark.parametrize("text", ["Do not deploy until tomorrow", "For now, skip the linter"])
def test_a_note_of_its_time_always_has_its_date_in_the_local_zone(memory, tmp_path, monkeypatch, text):
    assert memory.remember(text).note.age.startswith("saved 20")
    dated(memory, tmp_path, (f"{text} in the shop", "2025-03-14T23:30:00Z"))
    monkeypatch.setenv("TZ", "JST-9")
    assert "(saved 2025-03-15 08:30 JST, " in run("index").stdout


def test_a_full_index_keeps_the_users_words_and_a_search_hit_earns_no_place(memory, repo, tmp_path):
    own = [memory.remember(f"I like habit{number} in the morning", kind="preference").note.text for number in range(36)]
    own += [memory.remember("The studio opens at nine").note.text]
    rules = "".join(f"- Never put pot{number} on the shelf that stands beside the door\n" for number in range(300))
    (tmp_path / "a.md").write_text(f"{rules}- Never flood the cellar\n")
    memory.import_(tmp_path / "a.md")
    index = memory.index()
    assert ({*own} <= {*texts(index)}, "pot0 " in index.text, "cellar" in index.text, "pot299" in index.text) == (
        True,
        True,
        False,
        False,
    )
    for query in ("cellar", "pot299"):
        tools.run(Memory(repo, source="tool:codex"), "memory_recall", {"query": query})
    assert texts(memory.index()) == texts(index)


def test_among_the_users_own_what_they_said_again_stays(memory):
    rules = [
        f"Never put pot{number} on the shelf that stands beside the door of the long room" for number in range(120)
    ]
    for text in rules:
        memory.remember(text, kind="constraint")
    assert rules[0] not in texts(memory.index())
    memory.remember(rules[0])
    assert rules[0] in texts(memory.index())


@pytest.mark.parametrize(
    "reading",
    ["grep -n x scripts/deploy.sh", "cat scripts/deploy.sh 2>/dev/null | head", "git log -- scripts/deploy.sh"],
)
def test_reading_or_editing_a_file_does_not_spend_the_rule_about_running_it(memory, repo, reading):
    memory.remember("Never run scripts/deploy.sh on Fridays", kind="constraint")
    agent = Memory(repo, session="s")
    calls = [
        {"commands": [reading]},
        {"files": ["scripts/deploy.sh"]},
        *[{"commands": ["./scripts/deploy.sh prod"]}] * 2,
    ]
    assert [len(agent.remind(**call).notes) for call in calls] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("rule", "followed", "broken"),
    [
        ("Use uv, not pip", "uv add rich", "pip install rich"),
        ("Install packages with pnpm instead of npm", "pnpm add zod", "npm i zod"),
        ("Use `uv sync --frozen`", "uv sync --frozen", "uv sync"),
        ("Never use yarn", "pnpm add zod", "yarn add zod"),
    ],
)
def test_a_rule_does_not_come_up_on_a_command_that_follows_it(memory, rule, followed, broken):
    memory.remember(rule, kind="constraint")
    assert [texts(memory.remind(commands=[each])) for each in (followed, broken)] == [[], [rule]]


def test_any_note_on_a_file_comes_up_when_it_is_edited(memory):
    memory.remember("price.py rounds half to even")
    memory.remember("src holds the code")
    assert [texts(memory.remind(files=[each])) for each in ("src/price.py", "src/old_price.py")] == [
        ["price.py rounds half to even"],
        [],
    ]


@pytest.mark.parametrize(
    ("agent", "event", "result"),
    [
        ("claude-code", "PostToolUseFailure", {"error": f"Exit code 1\n{TRACEBACK}"}),
        ("codex", "PostToolUse", {"tool_response": TRACEBACK}),
        ("gemini", "AfterTool", {"tool_response": {"llmContent": f"Output: {TRACEBACK}Exit Code: 1"}}),
        ("vscode", "PostToolUse", {"tool_result": {"text_result_for_llm": f"{TRACEBACK}<exited with exit code 1>"}}),
    ],
)
def test_a_failing_command_brings_up_the_note_on_its_error_once(memory, home, agent, event, result):
    memory.remember("If redis refused the connection on 6379, start it with make services")
    memory.remember("The tests use pytest")
    call = {"tool_name": "Bash", "tool_input": {"command": "python a.py"}}
    assert hook(agent, event.removesuffix("Failure"), **call, tool_response="redis on 6379 is up") is None
    told = injected(hook(agent, event, **call, **result))
    assert ("make services" in told, "pytest" in told, hook(agent, event, **call, **result)) == (True, False, None)
    assert b"is up" not in everything_in(home)


def test_a_hit_in_a_long_note_shows_the_passage(memory):
    filler = "The winter rota changed twice while several people were away. " * 30
    memory.remember(f"Firing log. {filler}\n\nThe spare fuses hang behind the blue door.", key="log")
    assert "behind the blue door" in memory.recall("spare fuses").notes[0].passage
    for shown in (
        run("recall", "spare fuses").stdout,
        tools.run(memory, "memory_recall", {"query": "spare fuses"}).text,
    ):
        assert ("Firing log." in shown, "behind the blue door" in shown) == (True, True)
