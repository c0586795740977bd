"""Random input for every parser."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from notewell import Memory, NotewellError, wire
from notewell.agents import AGENTS
from notewell.agents.loading import load, read_event
from notewell.fronts.lsp import navigation
from notewell.fronts.lsp.page import open_page
from notewell.fronts.lsp.problems import problems
from notewell.notes.format.markdown import Document
from notewell.notes.format.text import clean
from notewell.notes.project.runtime import Runtime

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))
PIECES = [
    *(
        "- ",
        "* ",
        "1. ",
        "  ",
        "\t",
        "\n",
        "\n",
        "\r\n",
        "\r",
        "## ",
        "# ",
        "Facts",
        "Decisions",
        " :: ",
        "::",
        "a",
        "key",
        ".",
    ),
    *(
        "```",
        "`",
        "<!--",
        "-->",
        "---\n",
        "[[",
        "]]",
        "|",
        "#",
        "kind: ",
        "key: ",
        "tags: ",
        "notewell: ",
        "status: pending",
    ),
    *(
        "{",
        "}",
        "[",
        "]",
        '"',
        "'",
        ": ",
        "&a ",
        "*a",
        "\\",
        "/",
        "..",
        "\ufeff",
        "\u2028",
        "\x0c",
        "é",
        "🚀",
        "語",
        "make ",
    ),
    *("memories:\n", "content: ", "metadata: ", "[x](a.md)", "npm run "),
]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | TEXT
    | st.sampled_from(["digest", "user", "0001-01-01", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["command", "path", "kind", "replacements"]), inner)
    ),
    max_leaves=5,
)


LINES = st.sampled_from(
    [
        "- a :: one\n",
        "- b :: two\r\n",
        "- bare\n",
        "  wrapped\n",
        "    - deep\n",
        "\n",
        "## Decisions\n",
        "Prose\n",
        "```\n",
    ]
)


def tries(count):
    slow = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    most = EXAMPLES * count // 100 or count
    return settings(
        max_examples=most, derandomize=not EXAMPLES, deadline=None, database=None, suppress_health_check=slow
    )


def objects(*names):
    return st.dictionaries(st.sampled_from(names), JSON)


@tries(400)
@given(TEXT)
def test_markdown_survives_a_round_trip_and_an_edit(text):
    document = Document(text)
    assert str(document) == text
    before = [(entry.key, entry.text) for entry in document.entries()]
    document.add("Facts", "new", "Added")
    after = [(entry.key, entry.text) for entry in Document(str(document)).entries()]
    assert sorted(after, key=str) == sorted([*before, ("new", "Added")], key=str)


@tries(1500)
@given(st.lists(LINES, max_size=12), st.lists(st.one_of(LINES, TEXT), max_size=2), st.data())
def test_reading_only_the_difference_gives_what_reading_it_all_does(lines, new, data):
    old = "# Notes\n## Facts\n" + "".join(lines)
    start = data.draw(st.integers(0, len(old)))
    text = old[:start] + "".join(new) + old[start + data.draw(st.integers(0, 20)) :]
    if reread := Document(old).reread(text):
        documents = [reread[0], Document(text)]
        for document in documents:
            document.add("Decisions", "new", "Added")
        ours, whole = ([(e.section, e.key, e.text, line) for e, line, _ in each.spans()] for each in documents)
        assert (str(documents[0]), ours) == (str(documents[1]), whole)


@tries(60)
@given(text=TEXT, key=st.none() | TEXT)
def test_a_saved_text_is_read_back_whole(memory, folder, text, key):
    memory.purge(True)
    memory.on()
    try:
        saved = memory.remember(text, key=key).note
    except NotewellError as error:
        assert error.code in ("invalid", "secret")
        return
    (folder / "journal.jsonl").unlink()
    memory.rebuild()
    assert [(note.key, note.text) for note in memory.show().notes] == [(saved.key, clean(text))]


@tries(200)
@given(
    st.lists(st.binary(max_size=30) | st.sampled_from([b"Content-Length: ", b"\r\n\r\n", b"\n", b"5", b"99999"])),
    st.integers(1, 9),
)
def test_frames_do_not_depend_on_how_the_stream_is_split(pieces, step):
    stream = b"".join([wire.frame(b"{}"), *pieces])

    def read(size):
        reader = wire.FrameReader(100)
        return [
            frame for n in range(0, len(stream), size) for frame in reader.feed(stream[n : n + size])
        ] + reader.feed(b"")

    assert read(step) == read(len(stream))
    assert read(step)[0] == b"{}"


@tries(200)
@given(
    st.sampled_from([name for name in AGENTS if load(name).dialect]),
    st.sampled_from(["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"]),
    st.sampled_from(["Bash", "Edit", "apply_patch"]),
    objects("prompt", "cwd", "session_id", "tool_input", "source", "workspace_roots", "timestamp", "agent_id"),
)
def test_any_hook_input_becomes_texts_that_memory_takes(memory, agent, name, tool, payload):
    event = read_event(agent, name, json.dumps({"tool_name": tool, **payload}))
    (commands, files), session = event.actions(), Memory(session=event.session)
    assert all(isinstance(each, str) for each in [event.cwd, event.turn, *commands, *files, *(event.command() or ())])
    session.context(event.prompt, moment=event.moment() or "prompt")
    session.remind(commands=commands, files=files)
    assert session.record(event.prompt, "Done", commands=commands, files=files).status != "off"


RECORDS = st.lists(
    objects(
        "text",
        "content",
        "key",
        "type",
        "front",
        "updated",
        "scope",
        "section",
        "source",
        "session",
        "summary",
        "cites",
        "metadata",
    )
)


@tries(100)
@given(
    name=st.sampled_from(["a.md", "MEMORY.md", "project.md", "sessions/a.md", "a.jsonl", "seed.yaml", "seed.jsonl"]),
    content=TEXT.map(str.encode)
    | st.binary(max_size=20)
    | RECORDS.map(lambda each: "\n".join(map(json.dumps, each)).encode()),
    mark=st.sampled_from(["state.json", ".notewell-export", "other"]),
)
def test_any_file_imports_once_or_is_refused_and_what_came_in_reads_back(memory, name, content, mark):
    memory.purge(True)
    memory.on()
    source = Path(tempfile.mkdtemp(dir=".."))
    (source / "sessions").mkdir()
    (source / mark).touch()
    (source / name).write_bytes(content)
    take, path = memory.seed if "seed" in name else memory.import_, source if name.endswith("md") else source / name
    try:
        notes = take(path).notes
    except NotewellError as error:
        assert (error.code, memory.show().notes) == ("invalid", [])
        return
    memory.rebuild()
    assert {note.text for note in notes} == {note.text for note in [*memory.show().notes, *memory.review().notes]}
    assert take(path).change is None
    memory.export(source / "out")


@tries(100)
@given(text=TEXT, name=st.sampled_from(["project.md", "topics/a.md"]), offset=st.integers(0, 60))
def test_any_page_can_be_checked_and_navigated(memory, folder, home, text, name, offset):
    offset = min(offset, len(text))
    with open_page(Runtime.of(str(home)), folder / name, text, []) as page:
        navigation.completions(page, offset), navigation.hover(page, offset)
        spots = [*navigation.references(page, offset, Path.read_text, True), *problems(page)]
    assert all(0 <= spot.start <= spot.end <= len(text) for spot in spots)


@pytest.mark.parametrize("path", ["a\ud800", "a\0"])
def test_a_path_that_no_file_can_have_is_taken_as_text_or_refused(memory, path):
    assert memory.record("Go", "Done", files=[path]).status == "recorded"
    for method in (memory.import_, memory.export, memory.link):
        with pytest.raises(NotewellError):
            method(path)
