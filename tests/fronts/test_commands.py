"""A command is one file and one table entry, and its reply keeps its type on the way to the renderer."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from notewell import Memory, results
from notewell.fronts import daemon_client
from notewell.fronts.commands import chat, methods, tools
from notewell.fronts.commands.calls import from_wire, to_wire
from notewell.fronts.commands.table import COMMANDS
from notewell.fronts.commands.wording import Renderer
from support import ROOT, ask, refused, run

MADE_UP = '''
from dataclasses import dataclass

from notewell.fronts.commands.grammar import Argument, command
from notewell.results import Reply


@dataclass(frozen=True, kw_only=True)
class Measured(Reply):
    letters: int


def measure_note(memory, key: str = "", *, id: str = "") -> Measured:
    return Measured(letters=len(memory.get(key or id).note.text))


@command(measure_note, Argument("key", required=True, unless="id"), Argument("--id", "Its id."), example="port")
def measure(out, reply):
    """Count a note's letters."""
    yield f"{reply.letters} letters"
'''


@pytest.fixture
def made_up(memory, tmp_path, monkeypatch):
    """Processes start from a copy of the package that has the command `measure`."""
    package = shutil.copytree(ROOT / "server" / "notewell", tmp_path / "copy" / "notewell")
    (package / "fronts" / "commands" / "measuring.py").write_text(MADE_UP)
    table = package / "fronts" / "commands" / "table.py"
    table.write_text(table.read_text().replace("_FILES = [", '_FILES = ["measuring", '))
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    memory.remember("Port 80", key="port")


def python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout


def call_in_a_new_process(name, **params):
    """The reply of `methods.call`, and the modules that were imported for it."""
    arguments = (os.environ["NOTEWELL_HOME"], name, {"cwd": os.getcwd(), **params})
    script = "import json, sys; from notewell.fronts.commands import methods; "
    return json.loads(python(script + f"print(json.dumps([methods.call(*{arguments!r}), list(sys.modules)]))"))


def said(text):
    return call_in_a_new_process("chat", text=text)[0]["text"]


def test_a_search_loads_nothing_that_only_a_save_needs(memory):
    memory.remember("Deploys go out on Tuesdays")
    reply, modules = call_in_a_new_process("recall", query="deploys", caller={"source": "terminal"})
    assert len(reply["notes"]) == 1
    assert {"notewell.notes.privacy.secrets", "notewell.notes.project.transaction"}.isdisjoint(modules)


def test_a_new_command_reaches_the_terminal(made_up):
    assert run("measure", "port").stdout == "7 letters\n"
    assert ask("measure", "port") == {"warnings": [], "letters": 7}
    assert "Count a note's letters" in run("--help-all").stdout


def test_a_new_command_reaches_chat(made_up):
    assert said("measure port") == "7 letters"
    assert "/mem measure KEY" in said("help")


def test_a_new_command_is_a_method(made_up):
    assert call_in_a_new_process("measure", key="port")[0]["letters"] == 7


def test_the_daemon_serves_a_new_command(made_up, home, daemon):
    with daemon_client.connect(str(home)) as link:
        assert link.request("memory/measure", {"cwd": os.getcwd(), "key": "port"})["letters"] == 7


def test_an_option_can_stand_in_for_a_required_argument(made_up):
    assert run("measure", "--id", "port").stdout == "7 letters\n"
    assert "Missing argument 'KEY'" in run("measure", code=2).stderr
    assert said("measure --id port") == "7 letters"
    assert said("measure") == "Usage: /mem measure KEY"


def test_a_method_of_memory_imports_no_front_end(memory):
    _, modules = call_in_a_new_process("context", prompt="Hello", caller={"session": "s1"})
    ours = {name for name in modules if name.startswith("notewell.fronts.commands.")}
    assert ours == {f"notewell.fronts.commands.{name}" for name in ("advice", "calls", "methods")}
    assert "click" not in modules


def test_one_command_does_not_import_what_others_need(memory):
    imports = run("recall", "x", "--json", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "notewell.fronts.terminal.cli" in imports
    assert "notewell.fronts.terminal.connecting" not in imports
    assert "notewell.fronts.desktop" not in imports
    assert "notewell.fronts.commands.chat" not in imports


def test_an_unknown_method_is_refused(home, repo):
    with refused("params"):
        methods.call(str(home), "nothing", {"cwd": str(repo)})


def test_replies_come_back_from_the_wire_as_they_were(memory):
    memory.remember("The API listens on port 8080 #ops [[nowhere]]", key="api")
    memory.remember("The API listens on port 9090")
    memory.forget("api")
    memory.undo()
    for reply in (memory.status(), memory.show(), memory.log(), memory.check(), memory.config(), memory.why()):
        assert from_wire(type(reply), json.loads(json.dumps(to_wire(reply)))) == reply


def test_unknown_and_computed_fields_are_ignored(memory):
    reply = memory.remember("Port 80")
    sent = to_wire(reply)
    sent["note"] |= {"id": "abc", "auto": True, "labels": ["x"]}
    assert from_wire(results.Saved, {**sent, "newer": [1]}) == reply


@pytest.mark.parametrize(
    ("state", "is_told"),
    [("ready", 0), ("none", 0), ("loading", 0), ("indexing", 0), ("downloading", 1), ("unavailable", 1)],
)
def test_switching_on_goes_by_the_state_of_search_and_not_its_wording(memory, state, is_told):
    sent = {**to_wire(memory.status()), "search_state": state, "search_detail": "Any words"}
    text = "\n".join(COMMANDS["on"].render(Renderer({}), from_wire(results.Status, sent)))
    assert text.count("Any words") == is_told


def test_chat_words_a_suggested_command_its_own_way_unless_it_needs_a_terminal(memory):
    assert "`notewell forget`" in chat.run(memory, "forget x --erase").text
    memory.off()
    assert "`/mem on`" in chat.run(memory, "recall x").text


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ({"limit": "5", "offset": 0.0, "tags": "ops", "kind": "", "scope": None}, "Nothing found."),
        ({"limit": "many"}, "limit must be a whole number."),
        ({"tags": [1]}, "tags must be a list of texts."),
        ({"mode": "all"}, "mode must be one of search, typed, digest, catalog, get."),
        ({"page": 2}, "not 'page'."),
    ],
)
def test_tools_forgive_loose_types_and_name_wrong_ones(memory, arguments, answer):
    assert answer in tools.run(memory, "memory_recall", arguments).text


def test_only_what_is_harmless_twice_is_repeated_after_a_lost_reply():
    names = [*COMMANDS, "chat", "tool", "context"]
    once = {name for name in names if not daemon_client.is_repeatable(name)}
    assert once == {"forget", "undo", "restore", "review", "promote", "check", "learn", "unlink", "chat", "tool"}


def test_get_says_where_a_rule_came_from_and_what_it_pauses(memory):
    said, when = "make no direct push to main", 'run "git push main"'
    line = f'MEMORY: constraint: Main takes no direct push (you said: "{said}") [when: {when}]'
    (note,) = Memory(session="s1", source="hook:codex").record(f"Please {said}.", f"Noted.\n{line}").notes
    found, shown = ask("get", note.key), run("get", note.key).stdout
    assert (found["pauses"], found["triggers"], said in shown) == (True, when, True)
    assert said in run(*shown.rpartition("notewell ")[2].splitlines()[0].split()).stdout
