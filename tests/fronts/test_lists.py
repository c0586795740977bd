"""What an editor's page, its approvals and its chat ask of the daemon."""

import json
import re
import threading

import pytest
from markdown_it import MarkdownIt

from notewell import Memory, NotewellError
from notewell.errors import Message, remedy
from notewell.fronts.commands import advice, chat, methods, tools
from notewell.fronts.commands.table import COMMANDS
from notewell.notes.format.chat_text import as_markdown
from support import ROOT, TOKEN, commit, fill, hook, make_repo, refused, texts


def listed(page):
    return [row.note.text for row in page.rows]


def ids(*notes):
    return [note.id for note in notes]


def test_notes_come_a_page_at_a_time_by_filter_and_by_half_typed_words(memory, repo, folder):
    fill(folder, [(f"n{number}", f"Service {number} is small") for number in range(120)])
    memory.remember("Deploys go out on Tuesdays", kind="decision")
    Memory(repo, session="s").record("Never push to main.", "Yes.")
    first, last = memory.browse(limit=2), memory.browse(limit=50, offset=100)
    assert (listed(first), first.total) == (["Never push to main.", "Deploys go out on Tuesdays"], 122)
    assert len(last.rows) == 22
    assert listed(memory.browse(kind="decision")) == ["Deploys go out on Tuesdays"]
    assert listed(memory.browse(origin="auto")) == ["Never push to main."]
    assert memory.browse(origin="saved").total == 121
    assert listed(memory.browse(query="deploying")) == listed(memory.browse(query="tuesd")) != []
    assert memory.browse(query="deploying", origin="auto").total == 0
    assert (memory.browse("sessions").total, memory.browse("trash").total) == (1, 0)
    with refused("invalid", "The list must be"):
        memory.browse("other")


def test_a_search_of_the_sessions_finds_passages_and_then_digests(memory, repo):
    assert memory.browse("sessions", "courier").total == 0
    for prompt in ("Tidy the cart module.", "Which courier lost the parcel?", "Rename the billing module."):
        Memory(repo, session="long").record(prompt, "Done.")
    Memory(repo, session="short").record("Draw the invoice header.", "Done.")
    (hit,) = memory.browse("sessions", "courier parcel").rows
    assert (hit.digest.session, hit.passage.who, hit.passage.turn) == ("long", "user", 2)
    assert memory.recall(session="long", offset=hit.passage.offset).turns[0].text == hit.passage.text
    (half_typed,) = memory.browse("sessions", "hea inv").rows
    assert (half_typed.digest.session, half_typed.passage) == ("short", None)
    second = memory.browse("sessions", "module", limit=1, offset=1)
    assert (len(second.rows), second.total, memory.browse("sessions", " ").total) == (1, 2, 2)
    assert memory.browse("sessions", '"%* ' * 9000).total == 0
    memory.apply("forget", sessions=["long"])
    assert memory.browse("sessions", "courier parcel").total == 0


def test_an_action_on_many_notes_is_one_change_and_happens_once(memory):
    notes = [memory.remember(text).note for text in ("Tabs are wide", "Ports are even", "Logs are short")]
    done = memory.apply("kind", ids(*notes[:2]), kind="command")
    assert memory.status().kinds == {"fact": 1, "command": 2}
    gone = memory.apply("forget", ids(*done.added))
    with refused("changed"):
        memory.apply("forget", ids(notes[2], *done.added))
    assert texts(memory.show()) == ["Logs are short"]
    memory.undo(gone.change)
    memory.undo(done.change)
    assert memory.status().kinds == {"fact": 3}


def test_restore_takes_the_very_note_of_two_that_share_a_key(memory):
    for text in ("The first under it", "The second under it"):
        memory.apply("forget", ids(memory.remember(text, key="same").note))
    first = memory.browse("trash").rows[1].note
    assert [note.text for note in memory.apply("restore", ids(first)).added] == ["The first under it"]


def test_an_edit_keeps_the_key_the_lines_and_the_length(memory):
    note, text = (
        memory.remember("Release by hand", key="release").note,
        "Release:\n\n1. tag\n2. " + "push " * 400 + "it",
    )
    change = memory.apply("edit", ids(note), text=text).change
    assert memory.get("release").note.text == text
    memory.undo(change)
    assert texts(memory.show()) == ["Release by hand"]


def test_a_correction_that_gets_another_kind_does_not_bring_back_the_wrong_text(memory):
    memory.remember("The port is 80", key="port")
    memory.apply("kind", ids(memory.correct("The port is 81", key="port").note), kind="decision")
    assert [(note.text, note.kind) for note in memory.show().notes] == [("The port is 81", "decision")]


def test_undo_after_keep_takes_back_the_keep(memory):
    memory.remember("The API listens on port 80")
    note = memory.remember("The API listens on port 81").note
    assert memory.browse("check").rows[0].problem == "conflict"
    assert memory.check("keep", id=note.id).change
    assert memory.browse("check").total == 0
    undone = memory.undo()
    assert (memory.browse("check").total, len(memory.show().notes)) == (1, 2)
    memory.undo(undone.change)
    assert memory.browse("check").total == 0


@pytest.mark.parametrize(
    ("old", "new", "now"), [("src/auth.py", "src/login.py", "src/login.py"), ("src", "lib", "lib/auth.py")]
)
def test_a_rename_that_git_was_not_told_of_offers_the_new_path(memory, repo, old, new, now):
    commit(repo, {"src/auth.py": "def login(): pass\n"})
    memory.remember("Logins are checked in src/auth.py")
    (repo / old).rename(repo / new)
    assert memory.browse("check").rows[0].note.renamed == now


def test_an_approval_shows_the_whole_change_and_holds_for_no_other(memory):
    def call(approved="", **arguments):
        return tools.run(memory, "memory_save", arguments, approved)

    memory.remember("The port is 80", key="port")
    save = {"action": "remember", "text": "The port is 81", "key": "port"}
    for arguments in (save, {**save, "action": "correct"}, {"action": "forget", "query": "port 80"}):
        assert [note["text"] for note in call(**arguments).reply["removed"]] == ["The port is 80"]
    for arguments in ({**save, "text": TOKEN}, {**save, "text": "The port is 80"}, {"action": "forget", "query": "x"}):
        assert call(**arguments).reply is None
    marks = {action: call(**{**save, "action": action}).reply["mark"] for action in ("remember", "correct")}
    assert texts(memory.show()) == ["The port is 80"]
    memory.remember("The port is 79", key="port")
    for action, mark in marks.items():
        assert "changed since" in call(mark, **{**save, "action": action}).text
    assert call(call(**save).reply["mark"], **save).ok
    assert texts(memory.show()) == ["The port is 81"]


@pytest.mark.parametrize(
    "text",
    [
        "[click](command:quit) <b>bold</b> $(bug) ![](http://a.test/x.png) &amp; www.example.org a@example.org",
        "# Title",
        "1. _one_ **two** ``three` ~~four~~ | five | $x$ \\ snake_case",
        "- item https://example.org/a_b",
        "---",
    ],
)
def test_note_text_is_no_markup_in_a_chat(text):
    for line in (text, f"  {text}"):
        tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(as_markdown(line))
        (inline,) = [token for token in tokens if token.type == "inline"]
        assert [(each.type, each.content) for each in inline.children] == [("text", text)]
        assert not re.search(r"(?<!\\)(?:://|@|(?<=www)\.)", as_markdown(line))


@pytest.mark.parametrize("code", ["/mem undo", "[a](command:quit) <b>", "a\\"])
def test_code_in_a_chat_is_shown_as_code(code):
    (inline,) = [each for each in MarkdownIt().parse(as_markdown(f"Run \\`{code}` *now*")) if each.type == "inline"]
    shown = [(each.type, each.content) for each in inline.children]
    assert shown == [("text", "Run \\"), ("code_inline", code), ("text", " *now*")]


def test_a_long_list_in_chat_has_pages(memory, folder):
    fill(folder, [(f"n{number}", f"Service {number} is small") for number in range(70)])
    pages = [chat.run(memory, f"show{option}").text for option in ("", " --page 2", " --page 3")]
    assert pages[0].endswith("Page 1 of 3. The next: /mem show --page 2")
    assert sorted(map(int, re.findall(r"Service (\d+)", "".join(pages)))) == [*range(70)]
    assert chat.run(memory, "purge yes").text.startswith("Nothing was deleted.")
    assert chat.run(memory, "purge").text.startswith("Nothing was deleted.")


def test_no_message_sends_an_editors_user_to_a_terminal(repo, home):
    with refused("off", "Switch it on with “Notewell: Switch Project Memory On”"):
        methods.call(str(home), "remember", {"cwd": str(repo), "caller": {"source": "editor"}, "text": "A note"})
    titles = {
        each["title"] for each in json.loads((ROOT / "extension/package.json").read_text())["contributes"]["commands"]
    }
    for command in [*COMMANDS, "config scopes.team true"]:
        worded = advice.worded(Message("It failed.", remedy("See {}.", command)), is_in_editor=True)
        assert "`notewell " not in worded
        assert {*re.findall("“Notewell: (.*?)”", worded)} <= titles


def test_a_refusal_carries_its_remedy(memory):
    with pytest.raises(NotewellError) as refusal:
        memory.undo()
    assert refusal.value.remedy == "log"
    assert "`/mem log`" in chat.run(memory, "undo").text


def test_a_command_in_a_users_own_words_is_not_reworded(memory):
    text = "Never run (`notewell purge confirm`) on the build server"
    hook("claude-code", "UserPromptSubmit", prompt=f"{text}.")
    notice = hook("claude-code", "Stop", last_assistant_message=f'Yes.\nMEMORY: {text} | "{text}"')
    assert "(`notewell purge confirm`)" in notice["systemMessage"]
    assert "(`/mem undo " in notice["systemMessage"]


@pytest.fixture
def shown(tmp_path):
    """The notices that a window has taken from its storage, as the extension does."""
    taken, is_over = [], threading.Event()

    def take():
        while not is_over.wait(0.005):
            for path in tmp_path.glob("storage/notewell.notewell/notice-*.json"):
                taken.append(json.loads(path.read_text()))
                path.unlink()

    (window := threading.Thread(target=take)).start()
    yield taken
    is_over.set()
    window.join()


@pytest.mark.slow
def test_a_result_that_no_window_takes_is_shown_in_the_chat_and_leaves_no_file(memory, tmp_path):
    (storage := tmp_path / "storage" / "notewell.notewell").mkdir(parents=True)
    (storage / "project.json").write_text("{}")
    about = {"transcript_path": str(tmp_path / "storage/chat/transcripts/s.jsonl")}
    output = hook("vscode", "UserPromptSubmit", prompt="/mem remember Read [the guide] first", **about)
    assert "Saved: Read [the guide] first" in output["systemMessage"]
    assert [path.name for path in storage.iterdir()] == ["project.json"]


def test_hooks_follow_the_windows_project(memory, repo, tmp_path, shown):
    other = Memory(make_repo(tmp_path / "other"))
    other.on()
    choice = tmp_path / "storage" / "notewell.notewell" / "project.json"
    choice.parent.mkdir(parents=True)
    turns = iter(range(100))

    def say(prompt):
        about = {"transcript_path": str(tmp_path / "storage/chat/transcripts/s.jsonl"), "timestamp": str(next(turns))}
        return hook("vscode", "UserPromptSubmit", prompt=prompt, **about)

    choice.write_text('{"is_unclear": true}')
    assert "several projects" in say("/mem remember Tabs are wide")["responseContent"]
    assert say("Never push to main.") is None
    choice.write_text(json.dumps({"cwd": str(tmp_path / "other"), "name": "other"}))
    for text in ("Tabs are wide", "Ports are even", "Lamps are green"):
        assert say(f"/mem remember {text}")["responseContent"].startswith(f"other: Saved: {text}")
    for _ in range(2):
        assert "No note matches" in say("/mem forget zebra")["responseContent"]
    for text in ("Lamps are green", "Ports are even"):
        assert "systemMessage" not in say("/mem undo")
        assert text in shown[-1]["result"]
    assert (texts(memory.show()), memory.show().digests, texts(other.show())) == ([], [], ["Tabs are wide"])

    say("Always read [the guide](https://example.org) first.")
    choice.write_text(json.dumps({"cwd": str(repo), "name": "shop"}))
    transcript = str(tmp_path / "storage/chat/transcripts/s.jsonl")
    assert hook("vscode", "Stop", transcript_path=transcript, last_assistant_message="Read.") is None
    assert shown[-1]["news"][0]["change"] == other.log().changes[0].id
    assert (len(other.show().notes), memory.show().notes, memory.show().digests) == (2, [], [])


def test_the_answer_to_a_chat_command_reaches_no_project_that_was_chosen_meanwhile(memory, repo, tmp_path, shown):
    other = Memory(make_repo(tmp_path / "other"))
    other.on()
    choice = tmp_path / "storage" / "notewell.notewell" / "project.json"
    choice.parent.mkdir(parents=True)
    about = {"transcript_path": str(tmp_path / "storage/chat/transcripts/s.jsonl")}
    choice.write_text(json.dumps({"cwd": str(repo), "name": "shop"}))
    hook("vscode", "UserPromptSubmit", prompt="/mem show", **about)
    choice.write_text(json.dumps({"cwd": str(tmp_path / "other"), "name": "other"}))
    hook("vscode", "Stop", last_assistant_message="The shop ships with Kestrel.", **about)
    assert other.show().digests == []


def test_keeping_one_pair_leaves_the_notes_other_conflicts(memory):
    for port in (3000, 4000, 5000):
        memory.remember(f"The API port is {port}")
    before = memory.browse("check")
    memory.check("keep", id=before.rows[0].note.id, only=before.rows[0].other.id)
    assert memory.browse("check").total == before.total - 1 > 0


def test_a_session_that_is_named_twice_is_forgotten_once(memory, repo):
    Memory(repo, session="s").record("Rename the billing module.", "Done.")
    memory.apply("forget", sessions=["s", "s"])
    assert memory.log().changes[0].digests == ("s",)
    assert [digest.session for digest in memory.trash().digests] == ["s"]


def test_a_page_of_the_trash_runs_on_from_notes_to_digests(memory, repo):
    Memory(repo, session="s").record("Rename the billing module.", "Done.")
    notes = [memory.remember(text).note for text in ("Tabs are wide", "Ports are even")]
    memory.apply("forget", ids(*notes), sessions=["s"])
    note, digest = memory.browse("trash", offset=1).rows
    assert note.note.text == "Ports are even"
    assert digest.digest.session == "s"
    assert memory.browse("trash", offset=9).total == 3
    assert [memory.trash(limit=1, offset=offset).omitted for offset in (0, 1, 2, 9)] == [2, 1, 0, 0]


@pytest.mark.parametrize("end", ["erase", "purge"])
def test_a_copy_of_a_short_note_is_known_to_be_gone_after_a_restart(memory, repo, home, end, monkeypatch):
    note = memory.remember("Walrus Tapir", key="name").note

    def is_gone():
        return methods.call(str(home), "scrubbed", {"cwd": str(repo), "text": note.text, "id": note.id})["is_gone"]

    memory.remember("Otter", key="name")
    memory.forget("name")
    assert not is_gone()
    if end == "erase":
        memory.forget("name", erase=True)
    else:
        memory.purge(True)
        memory.on()
    monkeypatch.setattr("notewell.notes.project.opening.boot_key", lambda: b"another")
    assert is_gone()
