"""Sharing memory with the real Kilo CLI."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError

import pytest

from notewell import Memory
from notewell.agents.agent import Launcher
from real_kilo import serve
from scripted import Call, Model
from support import ask, json_lines, run, snapshot, texts

pytestmark = pytest.mark.xdist_group("kilo")


def test_each_reads_the_others_notes_and_neither_loses_one(repo, tmp_path):
    memory = Memory(repo)
    memory.on()
    assert "Run /memory on in Kilo" in run("link", "kilo", code=1).stderr
    memory.remember("Ours: the cache lives for an hour", key="cache")
    memory.remember("A topic\nof two lines", key="topic")
    with serve("kilo", repo, tmp_path) as kilo:
        kilo.call("memory/enable")
        kilo.call("memory/remember", text="Theirs: the cache is Redis", key="cache")
        assert "notewell link kilo" in run("on").stdout
        theirs = Path(ask("link", "kilo")["folder"])
        assert {note.key for note in memory.show().notes} == {"cache", "cache_2", "topic"}
        memory.remember("Staging deploys go out from the main branch every Tuesday morning", key="staging")
        assert all(words in str(kilo.get("memory/show")) for words in ("for an hour", "Staging deploys"))

        kilo.call("memory/remember", text="Production deploys go out from the main branch every Tuesday morning")
        assert memory.get("staging").note.text.startswith("Production")
        memory.restore("staging")
        assert {text.split()[0] for text in texts(memory.recall("deploys"))} == {"Staging", "Production"}

        def ours(_):
            return Memory(repo).remember(f"{uuid.uuid4().hex[:12]} by us").note.text

        def kilos(_):
            # Kilo fails a save, and says so, if a lock goes away just as it looks at it.
            with suppress(HTTPError):
                kilo.call("memory/remember", text=(text := f"{uuid.uuid4().hex[:12]} by Kilo"))
                return text

        with ThreadPoolExecutor(2) as pool:
            racers = [pool.submit(lambda save=save: [save(n) for n in range(60)]) for save in (ours, kilos)]
            saved = [{*racer.result()} - {None} for racer in racers]
        assert (len(saved[0]), len(saved[1]) > 30) == (60, True)
        assert saved[0] | saved[1] <= {*texts(memory.show())}

    everything, before = sorted(texts(memory.show())), snapshot(theirs)
    run("unlink")
    assert sorted(texts(memory.show())) == everything
    run("link", "kilo")
    assert sorted(texts(memory.show())) == everything
    assert "left as it is" in run("off").stderr
    assert "left alone" in run("purge", "confirm").stderr
    assert snapshot(theirs) == before


def test_the_entry_of_an_earlier_release_still_brings_the_index_and_the_tools(memory, repo, home, tmp_path):
    memory.remember("Widgets are blue")
    entry = {"type": "local", "command": Launcher(str(home)).arguments("mcp")}
    json_lines(Path.home() / ".config/kilo/kilo.json", [{"mcp": {"notewell": entry}}])
    with Model() as model, serve("kilo", repo, tmp_path, model.url) as kilo:
        model.plan = [Call("memory_save", {"action": "remember", "text": "Gadgets are red"}), "Done."]
        kilo.say("Hello")
        assert model.seen().count("Widgets are blue") == 1
    assert memory.get("gadgets_are_red").note.source.startswith("tool:")
