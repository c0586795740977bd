"""Files that people keep for their agents come in whole, and each note still means what it meant."""

import json
import subprocess
from pathlib import Path

import pytest

from support import CACHE, DATA, SAVED_AS, TOKEN, everything_in, need, refused, run, texts, write

CASES = DATA / "cases"


@pytest.fixture
def taken(memory, tmp_path):
    """Imports one file, and gives each note's kind by its text."""

    def take(text, name="notes.md"):
        reply = memory.import_(write(tmp_path / "source", {name: text}) / name)
        return {note.text: note.kind for note in reply.notes}

    return take


def test_a_topic_with_the_id_of_its_session_comes_in(memory):
    done = memory.import_(CASES / "01-claude-session-id")
    assert (texts(done), [each.line for each in done.skipped]) == (["The scheduler starts one firing at a time."], [1])
    assert "originSessionId: 3f2b8c1e" in Path(memory.get("kiln_queue").note.path).read_text()


def test_a_failed_import_gives_its_real_cause(memory, tmp_path):
    source = write(tmp_path / "source", {"MEMORY.md": "- [Key](key.md) — ours\n", "a.png": "", "key.md": TOKEN})
    with refused("invalid", r"key\.md, line 1: .*GitHub Token"):
        memory.import_(source)


@pytest.mark.parametrize(("name", "count"), [("03-secret-placeholder.md", 1), ("03-secret-words.md", 4)])
def test_talk_about_secrets_is_no_secret(memory, name, count):
    done = memory.import_(CASES / name)
    assert (len(done.notes), done.skipped, "[redacted]" in str(texts(done))) == (count, [], False)


def test_one_suspect_value_costs_only_itself(memory, home, tmp_path):
    topic = f"---\ndescription: Releases\nkey_of_bot: {TOKEN}\n---\nTag first.\n\nThe bot signs in with {TOKEN} then.\n"
    done = memory.import_(write(tmp_path / "source", {"MEMORY.md": "", "release.md": topic}))
    assert texts(done) == ["Tag first.\n\nThe bot signs in with [redacted] then."]
    assert [(each.line, "GitHub Token" in each.reason) for each in done.skipped] == [(7, True)]
    assert (memory.get("release").note.description, TOKEN.encode() in everything_in(home)) == ("Releases", False)


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "04-prose-table-code.md": {
            "Cooling times were rounded twice: **Mistake:** Both the form and the API rounded the minutes.\n\n"
            "**Rule:** Round once, in the API.": "fact",
            "Commands:\n\n```sh\njust fire   # starts the simulator\n```": "command",
            "Commands:\n\n| Service | Port |\n|---|---|\n| kiln | 7010 |": "fact",
        },
        "04-dangling-colon.md": {
            'Load a glaze by its code:\n\n```py\nglazes.load("T4")\n```': "fact",
            "Reset the simulator with:\n\n```sh\njust cool\n```": "command",
        },
        "05-lost-heading.md": {
            "Studio › Non-goals: Support offline mode": "constraint",
            "Studio › Out of scope: Take card payments": "constraint",
            "Studio › Never do these › Database: Edit an applied migration": "constraint",
            "Studio › Style › Don't: Use global state": "constraint",
            "Studio › 禁止事項: mainブランチに直接プッシュする": "constraint",
            "Studio › Planned: Orders sync to the ledger every night": "question",
            "Studio › Before you push: The changelog is up to date": "constraint",
            "Studio › Shelf ids: Top: 12": "fact",
            'Studio: Check that the shelf exists first (under "Mistakes to avoid")': "constraint",
        },
        "06-rules/kiln.mdc": {"In `src/kiln/**` › Kiln rules: Temperatures are in Celsius": "constraint"},
        "07-graph.jsonl": {"Kiln service (component): Listens on port 7010": "fact", "Shop calls Kiln service": "fact"},
        "12-nested.md": {"Releases\n- Staging\n  - No approval needed\n- Production\n  - Two approvals needed": "fact"},
    }.items(),
)
def test_each_case_keeps_its_meaning(memory, tmp_path, name, expected, saved_as):
    source = write(tmp_path / "source", {name: (CASES / name).read_text()}, saved_as) / name
    done = memory.import_(source)
    assert ([(note.text, note.kind) for note in done.notes], done.skipped) == ([*expected.items()], [])
    assert ({*texts(memory.show())}, memory.import_(source).known) == ({*expected}, len(expected))


def test_the_index_has_the_start_of_a_long_file_in_its_order(memory):
    memory.import_(CASES / "08-index-order.md")
    index = memory.index()
    wanted = ["NEVER delete the firing log", "`just test`", "amber bowl", "amber jug", "azure bowl"]
    places = [index.text.index(words) for words in wanted]
    assert (places, index.omitted > 0, " :: " in index.text) == (sorted(places), True, False)


def test_an_authors_description_is_the_preview_until_the_text_changes(memory):
    memory.import_(CASES / "09-description")
    index = memory.index().text
    assert ("cooling :: Never open the kiln above 90 degrees" in index, "winter firings" in index) == (True, False)
    memory.remember("Wait for 70 degrees. " * 10 + "\nThe glaze is new.", key="cooling")
    assert "90 degrees" not in memory.index().text


def test_a_pointer_describes_a_topic_that_has_no_description_and_is_kept_if_it_says_more(memory, tmp_path):
    more = "[Oven](oven.md) — the spare fuses hang behind the blue door, beside the ladder in the cellar"
    files = {"MEMORY.md": f"- [Log](log.md) — where firings are kept\n- {more}\n", "oven.md": "It is gas."}
    memory.import_(write(tmp_path / "source", {**files, "log.md": "Some history first. " * 20}))
    assert ("log :: where firings are kept" in memory.index().text, more in texts(memory.show())) == (True, True)


def test_the_index_keeps_the_levels_of_a_nested_list(memory):
    memory.import_(CASES / "12-nested.md")
    assert "Releases (Staging (No approval needed); Production (Two approvals needed))" in memory.index().text


@pytest.mark.parametrize(
    ("front", "file", "other"),
    [
        ("globs: src/kiln/**", "src/kiln/heat.py", "src/shop/cart.py"),
        ("description: \nglobs: *.rs\nalwaysApply: false", "src/main.rs", "main.py"),
        ('globs: ["*.md", "web/**/*.{ts,tsx}"]', "web/a/b.tsx", "api/a/b.tsx"),
        ("paths:\n  - api/**\n  - 'db/*.sql'", "db/one.sql", "web/one.sql"),
        ('applyTo: "**/*.py"', "a/b.py", "a/b.js"),
    ],
)
def test_a_rule_comes_up_when_a_file_of_its_globs_is_touched(memory, taken, front, file, other):
    taken(f"---\n{front}\n---\n- Temperatures are in Celsius\n", "heat.mdc" if "globs" in front else "heat.md")
    assert [len(memory.remind(files=[each]).notes) for each in (other, file)] == [0, 1]
    assert [note.stale for note in memory.show().notes] == [None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Do:**\n- Pin versions\n**Don't:**\n- Vendor code\n", ["Do: Pin versions", "Don't: Vendor code"]),
        ("Never\n=====\n\n- Vendor code\n", ["Never: Vendor code"]),
        ("## Don'ts\n- Don't vendor code\n", ["Don't vendor code (under \"Don'ts\")"]),
        ("Avoid these.\n\n- Vendoring code\n", ["Avoid these: Vendoring code"]),
        ("<forbidden>\n- Vendor code\n</forbidden>\n", ["<forbidden>: Vendor code"]),
        ("We ship weekly. You must never:\n- skip the review\n", ["We ship weekly. You must never: skip the review"]),
        ("## Release\n1. Tag it\n2. Push the tag\n", ["Release:\n\n1. Tag it\n2. Push the tag"]),
        ("## Rules\n1. Tag it\n2. Pin it\n", ["Rules: Tag it", "Rules: Pin it"]),
        ("- The cache is shared\n- It is cleared nightly\n", ["The cache is shared. It is cleared nightly"]),
        (
            "Caches are shared.\n\nThis saves disk.\n\nLogs rotate.",
            ["Caches are shared.\n\nThis saves disk.", "Logs rotate."],
        ),
        ("```markdown\n# Shop notes\n\n## Data\n- Rows are kept\n```\n", ["Data: Rows are kept"]),
        ("# Brief\n\n## Goals\n\n<!-- What is it\nfor? -->\n", []),
        ("# CLAUDE.md\n\nThis file provides guidance to agents.\n\n- [Style](#style)\n- Pin it\n", ["Pin it"]),
        ("##\xa0Never\n-\xa0Vendor code\n##Style\n- Tabs\n", ["Never: Vendor code", "Style: Tabs"]),
        ("• Pin versions\n• Tag releases\n", ["Pin versions", "Tag releases"]),
        (
            "## Style\n### Never push to the main branch\n### Tabs\n- Four wide",
            ["Style: Never push to the main branch", "Style › Tabs: Four wide"],
        ),
        (
            "- **Mistake:** Round twice\n- **Fix:** Round once\n- **Mistake:** Trust clocks\n- **Fix:** Count\n",
            ["- **Mistake:** Round twice\n\n- **Fix:** Round once", "- **Mistake:** Trust clocks\n\n- **Fix:** Count"],
        ),
    ],
)
def test_how_a_document_is_cut(taken, text, expected):
    assert [*taken(text)] == expected


def test_a_long_item_heads_its_parts(taken):
    parts = [f"Shelf {number} holds {'very ' * 30}large pots" for number in range(8)]
    assert [*taken("- Never load\n" + "".join(f"  - {part}\n" for part in parts))] == [
        f"Never load: {p}" for p in parts
    ]


def test_a_bullet_that_is_known_without_its_heading_is_known_unless_that_turns_it_round(memory, taken):
    memory.remember("Pin versions")
    memory.remember("Vendor code")
    assert [*taken("## Habits\n- Pin versions\n## Never\n- Vendor code\n")] == ["Never: Vendor code"]


def test_a_bullet_keeps_its_key_and_others_get_one_from_their_own_words(memory, taken):
    taken("## Long heading of five words\n- db.port :: It is 5433\n- Backups go to the second disk\n")
    assert [note.key for note in memory.show().notes] == ["db.port", "backups_go_to_the_second"]


def test_prose_in_a_kilo_file_comes_too(memory, tmp_path):
    files = {"project.md": "# Project Memory\n\n## Facts\n- a :: One\n\nKilns run hot.\n", "environment.md": ""}
    assert texts(memory.import_(write(tmp_path / "source", files))) == ["One", "Kilns run hot."]


@pytest.mark.parametrize(
    ("name", "files", "expected"),
    [
        (
            "serena",
            {".serena/memories/task_completion.md": "- Run `just lint`\n", ".serena/project.yml": "a: b"},
            {"Task completion: Run `just lint`": "command"},
        ),
        (
            "memory-bank",
            {"memory-bank/techContext.md": "## Stack\n- Postgres 16\n"},
            {"Tech context › Stack: Postgres 16": "tooling"},
        ),
        (
            "cursor",
            {".cursor/rules/all.mdc": "---\nglobs: **/*\n---\n# Rules\nPin versions.\n"},
            {"Pin versions.": "fact"},
        ),
    ],
)
def test_other_tools_folders(memory, tmp_path, name, files, expected):
    done = memory.import_(write(tmp_path / "source", files) / next(iter(files)).partition("/")[0])
    assert (done.format, {note.text: note.kind for note in done.notes}, done.skipped) == (name, expected, [])


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_basic_memory_gives_observations_and_links_that_lead_somewhere(memory, tmp_path, saved_as):
    entity = "---\ntitle: {0}\ntype: note\npermalink: {0}\n---\n# {0}\n\n{1}## Observations\n{2}\n## Relations\n- {3}\n"
    files = {
        "a.md": entity.format(
            "Kiln", "It fires pots.\n\n", "- [decision] Gas, not wood #heat\n- [risk] Leaks\n", "needs [[Shed]]"
        ),
        "b.md": entity.format("Shed", "", "- [requirement] Stays dry\n", "holds [[Kiln]]"),
    }
    done = memory.import_(write(tmp_path / "source", files, saved_as))
    assert (done.format, {note.text: note.kind for note in done.notes}) == (
        "basic-memory",
        {
            "Kiln: Gas, not wood #heat": "decision",
            "Kiln › risk: Leaks": "fact",
            "# Kiln\n\nIt fires pots.\n\n## Relations\n- needs [[Shed]]": "fact",
            "Shed: Stays dry": "constraint",
            "# Shed\n\n## Relations\n- holds [[Kiln]]": "fact",
        },
    )
    assert [link.key for link in memory.get("kiln").links] == ["shed"]


def test_the_graph_that_the_real_server_memory_wrote(memory, tmp_path):
    server = need(CACHE / "peers" / "node_modules" / ".bin" / "mcp-server-memory", "install-peers")
    entity = {"name": "Kiln", "entityType": "service", "observations": ["Listens on 7010", "Never restart it hot"]}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    calls = [("initialize", hello), ("tools/call", {"name": "create_entities", "arguments": {"entities": [entity]}})]
    graph, pipes = tmp_path / "memory.jsonl", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["env", f"MEMORY_FILE_PATH={graph}", server], **pipes) as process:
        for number, (method, params) in enumerate(calls):
            print(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}), file=process.stdin)
            process.stdin.flush()
            assert "result" in json.loads(process.stdout.readline())
    assert "Imported 2 notes (server-memory)" in run("import", graph).stdout
    assert texts(memory.recall(kind="constraint")) == ["Kiln (service): Never restart it hot"]
    (tmp_path / "memory.json").write_text(json.dumps({"entities": [entity, 7], "relations": []}, indent=2))
    again = memory.import_(tmp_path / "memory.json")
    assert (again.known, len(again.skipped)) == (2, 1)


@pytest.mark.parametrize(
    "form",
    ["{}:\n\n{}", "# {}\n\n{}", "{}\n---\n\n{}", "---\ndescription: {}\nalwaysApply: true\n---\n{}"],
    ids=["lead-in", "heading", "underlined", "description"],
)
@pytest.mark.parametrize("marker", ["-", "1."])
def test_what_is_long_above_a_long_list_comes_in_once(taken, form, marker):
    above = f"When the kiln is hot {'and the glaze is wet ' * 400}you must never do any of these things"
    items = [f"Open the door of chamber {number} by hand" for number in range(200)]
    notes = taken(form.format(above, "".join(f"{marker} {item}\n" for item in items)))
    assert sum(above in text for text in notes) == 1
    assert sum(map(len, notes)) < len(above) + 400 * len(items)
    for item in items:
        (text,) = (text for text in notes if text.endswith(item))
        assert text.startswith("When the kiln is hot")
        assert "you must never do any of these things" in text


def test_shortening_a_lead_in_does_not_part_a_secret_from_its_label(taken, home):
    items = "".join(f"- Open the door of chamber {number} by hand\n" for number in range(70))
    for length in range(118, 142, 4):
        ending = " then do the following".rjust(length, "o")
        taken(f"{'When the glaze is wet ' * 30}type the password: Xk29fLq7Zr and s{ending}:\n\n{items}")
    assert b"fLq7Zr" not in everything_in(home)
