"""Random commands and hand edits against a simple model of the store, and random input for every parser."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from notewell import Memory, NotewellError, wire
from notewell.agents import AGENTS
from notewell.agents.loading import load, read_event
from notewell.lsp import navigation
from notewell.lsp.page import open_page
from notewell.lsp.problems import problems
from notewell.notes.markdown import Document
from notewell.notes.text import clean
from notewell.project.runtime import Runtime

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
KEYS = st.sampled_from("abcd")


def tries(count):
    slow = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    most = EXAMPLES * count // 100 or count
    return settings(
        max_examples=most, derandomize=not EXAMPLES, deadline=None, database=None, suppress_health_check=slow
    )


def objects(*names):
    return st.dictionaries(st.sampled_from(names), JSON)


class Store(RuleBasedStateMachine):
    """The model is two dictionaries by key, and their states before each change that can be undone."""

    def __init__(self):
        super().__init__()
        self.memory = Memory(tempfile.mkdtemp(dir="."))
        self.file = Path(self.memory.on().folder, "project.md")
        self.plain, self.corrections, self.past, self.prose, self.count = {}, {}, [], [], 0

    def begin(self, is_long=False):
        self.past.append((dict(self.plain), dict(self.corrections)))
        self.count += 1
        return f"Text {self.count}" + "\nand more" * is_long

    @rule(key=KEYS, is_long=st.booleans(), kind=st.sampled_from([None, "decision", "command"]))
    def remember(self, key, is_long, kind):
        self.plain[key] = text = self.begin(is_long)
        self.corrections.pop(key, None)
        self.memory.remember(text, key=key, kind=kind)

    @rule(key=KEYS, is_long=st.booleans())
    def correct(self, key, is_long):
        self.corrections[key] = text = self.begin(is_long)
        self.memory.correct(text, key=key)

    @rule(key=KEYS, how=st.sampled_from(["forget", "restore", "erase"]))
    def forget(self, key, how):
        if key not in self.plain | self.corrections:
            with pytest.raises(NotewellError):
                self.memory.forget(key)
            return
        self.begin()
        self.memory.forget(key, erase=how == "erase")
        if how == "restore":
            self.memory.restore(key)
        else:
            self.plain.pop(key, None), self.corrections.pop(key, None)
        self.past = self.past if how == "forget" else []

    @precondition(lambda self: self.past)
    @rule()
    def undo(self):
        self.plain, self.corrections = self.past.pop()
        self.memory.undo()

    @rule(key=KEYS, newline=st.sampled_from(["\n", "\r\n"]))
    def edit_by_hand(self, key, newline):
        text, lines = self.begin(), self.file.read_text().splitlines()
        kept = [line for line in lines if not line.startswith((f"- {key} ::", f"* {key} ::"))]
        if kept != lines:
            del self.plain[key]
        elif key not in self.plain:
            self.plain[key] = text
            kept.append(f"* {key} :: {text}")
        self.prose.append(f"Prose {self.count}")
        self.file.write_text("\n".join([*kept, "", self.prose[-1]]), newline=newline)
        self.past = []

    @rule()
    def start_afresh(self):
        self.memory.rebuild()

    @invariant()
    def serves_what_the_model_holds(self):
        assert sorted((note.key, note.text) for note in self.memory.show().notes) == sorted(
            (self.plain | self.corrections).items()
        )
        assert [line for line in self.file.read_text().splitlines() if line.startswith("Prose")] == self.prose


def test_commands_and_hand_edits_agree_with_a_simple_model():
    run_state_machine_as_test(Store, settings=settings(tries(10), stateful_step_count=30))


@tries(400)
@given(TEXT)
def test_markdown_survives_a_round_trip_and_an_edit(text):
    document = Document(text)
    assert str(document) == text
    before = [(entry.key, entry.text) for entry in document.entries()]
    document.add("Facts", "new", "Added")
    after = [(entry.key, entry.text) for entry in Document(str(document)).entries()]
    assert sorted(after, key=str) == sorted([*before, ("new", "Added")], key=str)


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
