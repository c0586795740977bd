"""What the record of sessions and the rules cost. Linux only."""

import argparse
import compileall
import json
import os
import tempfile
import time
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import median

import past
from run import BARE_PYTHON, CODING, CODING_NOTES, generated, milliseconds, report, resident
from systems import CACHE, Notewell, timed
from year import write_year

import notewell
from notewell.notes.format.digest import digest_name, format_digest
from notewell.notes.format.model import Digest, timestamp
from notewell.notes.index.past_vectors import PastVectors
from notewell.notes.project.opening import Project
from notewell.notes.project.view import View
from notewell.sessions.record.files import Records
from notewell.sessions.record.lines import Event

TURNS, SECONDS = 50_000, 170 * 86400
TEXTS = [" ".join(note["text"].split()) for note in generated(CODING_NOTES, 3000)]
QUESTIONS = [each["text"] for each in json.loads(CODING.read_bytes())["stores"][0]["questions"]]


def write_records(system: Notewell, folder: Path, *, with_digests: bool) -> None:
    """Straight into the files."""
    turns, sessions = past.invented_turns(TEXTS), TURNS // past.TURNS_A_SESSION
    (folder / "sessions").mkdir(exist_ok=True)
    for number in range(sessions):
        session, start = f"session-{number}", time.time() - SECONDS * (1 - number / sessions)
        some = [*islice(turns, past.TURNS_A_SESSION)]
        digest = Digest(session, some[0]["prompt"][:60], f"Goal: {some[0]['prompt']}", timestamp(start))
        if with_digests:
            (folder / "sessions" / digest_name(digest)).write_text(format_digest(digest), encoding="utf-8")
        records, flags = Records(folder / ".internal"), {"is_whole": True, "has_prompt": True, "has_answer": True}
        events = (Event(f"e{n}", session, timestamp(start + n), **flags, **turn) for n, turn in enumerate(some))
        records.add(records.path(session), events)
        records.count_as_changed()
    index_records(system)
    system.call("rebuild")


def index_records(system: Notewell) -> None:
    """The invented sentences recur, so each is encoded only once here. The daemon would take half an hour."""
    memory = notewell.Memory(system.cwd, home=system.home)
    with View(Project(memory._caller).load()) as view:
        start = time.perf_counter()
        view.unrefreshed_past.refresh()
        say("indexing 50,000 turns", f"{time.perf_counter() - start:.0f} s")
        embedder = view.project.runtime.embedder(view.project.settings)
        assert embedder
        embedder.start()
        embedder.wait(None)
        assert embedder.encoder
        once = cache(embedder.encoder.encode)
        embedder.encoder.encode = lambda text: once(text[:60])  # type: ignore[method-assign]
        vectors = PastVectors(embedder.encoder, view.unrefreshed_past)
        while vectors.work():
            pass
    size = sum(path.stat().st_size for path in view.project.records.folder.iterdir())
    say("the records and their index", f"{size // 2**20} MB")


def speed(scratch: Path) -> None:
    systems = {}
    for name in ("1,000 notes", "and 50,000 turns"):
        (scratch / name).mkdir()
        systems[name] = system = Notewell(scratch / name, generated(CODING_NOTES, 1000))
    write_records(system, Path(system.call("status")["folder"]), with_digests=True)
    for system in systems.values():
        system.cold_start("first")
        system.call("rebuild")
    time.sleep(10)
    for what, measure in {
        "recall": lambda system, text: system.search(text)[1],
        "prompt hook": lambda system, text: system.hook(text, "s")[1],
    }.items():
        rounds = [[*(measure(each, text) for each in systems.values()), timed(BARE_PYTHON)[1]] for text in QUESTIONS]
        *times, bare = (median(each) for each in zip(*rounds, strict=True))
        for name, seconds in zip(systems, times, strict=True):
            beside = f"{seconds / bare:.2f}x a bare Python" if "hook" in what else f"{seconds / times[0]:.1f}x"
            say(f"{name}: {what} p50", f"{milliseconds([seconds])}; {beside}")
    time.sleep(10)
    for name, system in systems.items():
        say(f"{name}: resident memory", resident(system.pid))
        system.close()


def importing(scratch: Path) -> None:
    os.environ["CLAUDE_CONFIG_DIR"] = f"{scratch}/claude"
    (project := scratch / "project").mkdir()
    past.write_sessions(project, past.invented_turns(TEXTS), 150, past.TURNS_A_SESSION, "ok\n" * 300)
    seconds = [past.imported(project, scratch / f"home{number}")[0] for number in range(3)]
    say("importing 3,000 turns", f"{median(seconds):.1f} s")


def erasing(scratch: Path) -> None:
    system = Notewell(scratch, [])
    folder = Path(system.call("status")["folder"])
    write_year(folder, TEXTS, notes=2500, topics=500, digests=5000, changes=50_000)
    write_records(system, folder, with_digests=False)
    texts = {"quokka": "The quokka cluster is called purple heron", "wombat": "Wombats guard the old staging vault"}
    for key, text in texts.items():
        system.call("remember", text=text, key=key)
    system.call("record", prompt=f"{texts['wombat']}, as you know.", answer="Yes.", caller={"session": "s"})
    for key, what in zip(texts, ("a note", "a note that a turn holds too"), strict=True):
        time.sleep(10)
        say(f"after a year, erasing {what}", f"{system.seconds('forget', query=key, erase=True):.1f} s")
    system.close()


def rules(scratch: Path) -> None:
    system = Notewell(scratch, generated(CODING_NOTES, 1000))
    forms = ('run "git push branch{}"', 'run "tool{} --force"', 'edit "src/part{}/**"', 'write "call{}(" in "*.py"')
    lines = [f"- rule{n} :: Rule {n} holds [when: {forms[n % 4].format(n)}]\n" for n in range(500)]
    with Path(system.call("status")["folder"], "project.md").open("a") as file:
        file.write("## Constraints\n" + "".join(lines))
    calls = {
        "a command": ("Bash", {"command": "cd web && npm test -- --run 2>&1 | tail -20 && git push origin topic"}),
        "an edit": ("Edit", {"file_path": "src/app/main.py", "old_string": TEXTS[0], "new_string": TEXTS[1]}),
    }
    for name in ("500 triggers", "and 1,000 lines of rules files"):
        system.call("rebuild")
        time.sleep(10)
        rounds = []
        for text in QUESTIONS:
            tools = (system.hook("", "s", "PreToolUse", tool_name=a, tool_input=b)[1] for a, b in calls.values())
            rounds.append([system.hook(text, "s")[1], *tools, timed(BARE_PYTHON)[1]])
        *times, bare = (median(each) for each in zip(*rounds, strict=True))
        for what, seconds in zip(("a prompt", *calls), times, strict=True):
            say(f"{name}: hook for {what}", f"{milliseconds([seconds])}; {seconds / bare:.2f}x a bare Python")
        (folder := Path(system.cwd, ".kiro", "steering")).mkdir(parents=True, exist_ok=True)
        for number in range(20):
            some = TEXTS[1000 + 50 * number :][:50]
            (folder / f"{number}.md").write_text("## Rules\n" + "".join(f"- {text}\n" for text in some), "utf-8")
    system.close()


PARTS = {"rules": rules, "speed": speed, "import": importing, "erase": erasing}


def say(what: str, figure: str) -> None:
    report(notewell.__version__, what, figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=[*PARTS])
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ |= {"HOME": scratch, "HF_HUB_CACHE": str(CACHE / "models"), "NOTEWELL_DEV_CACHE": str(CACHE)}
            compileall.compile_dir(Path(notewell.__file__).parent, quiet=1)
            PARTS[part](Path(scratch).resolve())


if __name__ == "__main__":
    main()
