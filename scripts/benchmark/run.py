"""Quality and speed of recall, beside real peers, in one run. Linux only. docs/measurements.md has the method."""

import argparse
import compileall
import json
import os
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Any

import past
from systems import CACHE, HERE, Mem0, Notes, Notewell, ServerMemory, timed
from year import write_year

CODING = HERE.parent.parent / "tests" / "data" / "coding.json"
CODING_NOTES = json.loads(CODING.read_bytes())["stores"][0]["notes"]
BARE_PYTHON = [sys.executable, "-c", "import json, socket"]
PARTS = ["quality", "speed", "check", "year", "past"]
SYSTEMS = {system.name: system for system in (Notewell, Mem0, ServerMemory)}


@contextmanager
def opened(name: str, notes: Notes) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder:
        system = SYSTEMS[name](Path(folder), notes)
        try:
            yield system
        finally:
            system.close()


def quality(name: str, path: Path) -> None:
    shares = []
    for store in json.loads(path.read_bytes())["stores"]:
        covers = {note["key"]: note.get("covers", [note["key"]]) for note in store["notes"]}
        with opened(name, store["notes"]) as system:
            for question in store["questions"]:
                found = {each for key in system.search(question["text"])[0] for each in covers.get(key, ())}
                shares.append(len(found & {*question["gold"]}) / len(question["gold"]))
            if name == "notewell" and store.get("unrelated"):
                right = [bool({*system.injected(q["text"], "s")} & {*q["gold"]}) for q in store["questions"]]
                noise = [bool(system.injected(prompt, "s")) for prompt in store["unrelated"]]
                report(name, f"{path.stem}: a right note injected", f"{mean(right):.1%}")
                report(name, f"{path.stem}: anything for an unrelated prompt", f"{mean(noise):.1%}")
    report(name, f"{path.stem}: recall@5", f"{mean(shares):.3f}")


def speed(names: list[str], size: int) -> None:
    store = json.loads(CODING.read_bytes())["stores"][0]
    notes, questions = generated(store["notes"], size + 100), [each["text"] for each in store["questions"]]
    with ExitStack() as stack:
        systems = [stack.enter_context(opened(name, notes[:size])) for name in names]

        def in_turns(what: str, items: list[Any], measure: Callable[[Any, Any], float], turn: int = 10) -> None:
            """A shared machine's speed drifts, so the systems take turns, and the drift hits them alike."""
            seconds: dict[str, list[float]] = {name: [] for name in names}
            for start, system in product(range(0, len(items), turn), systems):
                time.sleep(1)
                seconds[system.name] += [measure(system, item) for item in items[start : start + turn]]
            for name in names:
                report(name, f"{size}: {what} p50", milliseconds(seconds[name]))

        in_turns("recall", questions * 2, lambda system, text: system.search(text)[1], 20)
        in_turns("save", notes[size:], lambda system, note: system.save(note["key"], note["text"]))
        for system in systems:
            if system.name == "notewell":
                pairs = [(system.hook(text, "s")[1], timed(BARE_PYTHON)[1]) for text in questions]
                hooks, pythons = (milliseconds(list(each)) for each in zip(*pairs, strict=True))
                report(system.name, f"{size}: prompt hook p50", f"{hooks}; a bare Python {pythons}")
            time.sleep(2)
            before = ticks(system.pid)
            time.sleep(5)
            report(system.name, f"{size}: CPU in 5 idle seconds", f"{(ticks(system.pid) - before) * 10} ms")
            report(system.name, f"{size}: resident memory", resident(system.pid))
        in_turns("first answer", [questions[1]] * 5, lambda system, text: system.first_answer(text), 1)
        for system in systems:
            for text in questions:
                system.search(text)
            report(system.name, f"{size}: resident memory after a restart", resident(system.pid))


def checks(sizes: list[int]) -> None:
    with ExitStack() as stack:
        systems = [stack.enter_context(opened("notewell", generated(CODING_NOTES, size))) for size in sizes]
        rounds = [[system.seconds("check") for system in systems] for _ in range(9)]
        for size, system, seconds in zip(sizes, systems, zip(*rounds, strict=True), strict=True):
            reply = system.call("check")
            listed = len(reply["conflicts"]) + len(reply["possible"]) + len(reply["duplicates"])
            report("notewell", f"{size}: check p50", f"{milliseconds(list(seconds))}; it lists {listed} pairs")
            for what, params in {"notes": {}, "a search": {"query": "deploy"}, "to check": {"list": "check"}}.items():
                pages = [system.seconds("browse", **params) for _ in range(9)]
                report("notewell", f"{size}: a page of {what} p50", milliseconds(pages))


def after_a_year() -> None:
    """Beside a new project, which has 50 notes and as many in its trash."""
    texts = [" ".join(note["text"].split()) for note in generated(CODING_NOTES, 3000)]
    with opened("notewell", []) as old, opened("notewell", []) as new:
        write_year(Path(old.call("status")["folder"]), texts, notes=2500, topics=500, digests=5000, changes=50_000)
        report("notewell", "year: the first call, which builds the index", milliseconds([old.seconds("status")]))
        old.call("rebuild")
        saved = [new.call("remember", text=text)["note"] for text in texts[:100]]
        for note in saved[:50]:
            new.call("forget", id=note["id"])

        def undo(system: Notewell, number: int) -> float:
            system.call("remember", text=f"The {number}th experiment is to be taken back")
            return system.seconds("undo")

        def turn(system: Notewell, number: int) -> float:
            answer = f"Done.\nMEMORY: {texts[-number - 1]}"
            return system.seconds(
                "record", prompt="Fix the login page", answer=answer, caller={"session": f"s{number}"}
            )

        def secret(system: Notewell, number: int) -> float:
            prompt, caller = f"The password is marzipan{4000 + number}", {"session": f"s{number}"}
            return system.seconds("record", prompt=prompt, answer="Signed in.", caller=caller)

        for what, measure in {
            "log": lambda system, _: system.seconds("log"),
            "trash, a page of 50": lambda system, _: system.seconds("trash", limit=50),
            "trash, all of it": lambda system, _: system.seconds("trash"),
            "undo": undo,
            "a marked turn": turn,
            "a turn with a new secret": secret,
        }.items():
            time.sleep(3)
            rounds = [[measure(system, number) for system in (old, new)] for number in range(21)]
            aged, fresh = (milliseconds(list(each)) for each in zip(*rounds, strict=True))
            report("notewell", f"year: {what} p50", f"{aged}; in a new project {fresh}")
        starts = [(*old.cold_start(f"cold{number}"), timed(BARE_PYTHON)[1]) for number in range(11)]
        outputs, hooks, pythons = (list(each) for each in zip(*starts, strict=True))
        given = f"the index {sum('## Last session' in output for output in outputs)} times of {len(outputs)}"
        report(
            "notewell",
            "year: cold start hook p50",
            f"{milliseconds(hooks)}; a bare Python {milliseconds(pythons)}; {given}",
        )
        key = old.call("recall", mode="typed", limit=1)["notes"][0]["key"]
        report(
            "notewell",
            "year: erasing a note that most digests quote",
            milliseconds([old.seconds("forget", query=key, erase=True)]),
        )


def generated(models: Notes, count: int) -> Notes:
    """Each is half of one real note and half of another, so that lengths and word frequencies stay realistic."""
    chance, texts = random.Random(0), {}
    while len(texts) < count:
        first, second = (chance.choice(models)["text"].split() for _ in range(2))
        words = [*first[: chance.randint(4, 12)], *second[-chance.randint(4, 12) :], f"(item {len(texts)})"]
        texts[" ".join(words)] = None
    return [{"key": f"n{number}", "text": text} for number, text in enumerate(texts)]


def resident(pid: int) -> str:
    kilobytes = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return f"{int(kilobytes) // 1024} MB"


def ticks(pid: int) -> int:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]))


def milliseconds(seconds: list[float]) -> str:
    return f"{median(seconds) * 1000:.1f} ms"


def report(name: str, what: str, figure: str) -> None:
    print(f"{name:14} {what:44} {figure}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, default=[CODING], help="recall sets; the coding set by default")
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--sizes", nargs="*", type=int, default=[1000, 10_000])
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"HOME": home, "HF_HUB_CACHE": str(CACHE / "models")}
        # An installed package has its byte code.
        compileall.compile_dir(HERE.parent.parent / "server", quiet=1)
        for name in options.systems if "quality" in options.parts else ():
            for path in options.sets:
                quality(name, path)
        for size in options.sizes if "speed" in options.parts else ():
            speed(options.systems, size)
        if "check" in options.parts:
            checks(options.sizes)
        if "year" in options.parts:
            after_a_year()
        if "past" in options.parts:
            for what, figure in past.measure([note["text"] for note in generated(CODING_NOTES, 3000)]):
                report("notewell", what, figure)


if __name__ == "__main__":
    main()
