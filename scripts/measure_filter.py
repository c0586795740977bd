"""Prints what the secret filter does on the held-out sentences, on real material, and on hostile input of two sizes."""

import argparse
import json
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from notewell import Memory
from notewell.exchange.files import readers
from notewell.notes.privacy.secrets import REDACTED, cut_out, find_secrets
from notewell.notes.privacy.surroundings import asked_in
from notewell.notes.privacy.unasked import find_unasked
from notewell.notes.project.opening import Project
from notewell.sessions.learning import hearing
from notewell.sessions.learning.session_filter import Watch
from notewell.sessions.record.turns import Run

DATA = Path(__file__).parent.parent / "tests" / "data"
sys.path.insert(0, str(DATA))
HOSTILE = ["the quick brown fox ", "password ", "password: a1b2c3 ", "| key" + " " * 800, "aB3x", "://a:", "=", "a."]


def held_out() -> None:
    from secrets_corpus import leaks

    stored, refused = [], []
    for case in map(json.loads, (DATA / "secrets-held-out.jsonl").read_text().splitlines()):
        secret = "".join(case.get("secret", ()))
        text = case["text"].replace("@@", secret) if secret else case["text"]
        spans = find_secrets(text, asked=asked_in(case.get("asked", "")))
        if secret:
            stored.append(leaks(secret, cut_out(text, spans)))
        else:
            refused.append(bool(spans))
    print(f"secrets stored: {sum(stored)}/{len(stored)}; ordinary sentences refused: {sum(refused)}/{len(refused)}")


def harmless(path: Path, lead_in: str = "Remember that ") -> None:
    """Its ordinary sentences, each typed in a chat after the lead-in."""
    cases = map(json.loads, path.read_text().splitlines())
    prompts = [lead_in + case["text"] for case in cases if "secret" not in case]
    with project() as memory:
        where = Project(memory._caller).load()
        lost = sum(Watch(where).filtered(prompt, is_prompt=True) != prompt for prompt in prompts)
    refused = sum(bool(find_secrets(prompt)) for prompt in prompts)
    print(f"{path.name}: {lost}/{len(prompts)} lost a word in a chat, and the filter for notes finds one in {refused}")


def on_disk(path: Path) -> None:
    """Each prompt is a session, whose agent repeats it. It is left if a file holds the secret or a part of it."""
    from secrets_corpus import leaks

    left, groups = Counter[str](), Counter[str]()
    for case in map(json.loads, path.read_text().splitlines()):
        secret = "".join(case["secret"])
        prompt = case["text"].replace("@@", secret, 1)
        with project() as memory:
            if "asked" in case:
                memory.record("Go on", case["asked"])
            memory.context(prompt)
            memory.record(answer=f"I will use {secret} for that.")
            paths = [each for each in Path(memory.status().folder).rglob("*") if each.is_file()]
            stored = b"\n".join(each.read_bytes() for each in paths if ".db" not in each.name).decode(errors="replace")
            summaries = " ".join(digest.summary for digest in memory.show().digests)
        groups[case["group"]] += 1
        left[case["group"]] += bool(re.search(rf"(?<!\w){re.escape(secret)}(?!\w)", stored)) or leaks(secret, summaries)
    each = ", ".join(f"{group} {left[group]}/{count}" for group, count in groups.items())
    print(f"prompts that left their secret on disk: {left.total()}/{groups.total()} ({each})")


@contextmanager
def project() -> Iterator[Memory]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "shop").mkdir()
        memory = Memory(Path(folder, "shop"), home=Path(folder, "home"), session="s")
        memory.config("search.model", "none", global_=True)
        memory.on()
        yield memory


def notes(path: Path) -> Iterator[list[str]]:
    """For each note, what is redacted in it."""
    for note in readers.read(path, "project").notes:
        yield [f"{note.text[max(start - 70, 0) : start]!r}: {kind}" for start, _, kind in find_secrets(note.text)]


def turns(path: Path) -> Iterator[list[str]]:
    """For each turn, what is redacted in it. A value is followed through its session, as when it is captured."""
    with project() as memory:
        where = Project(memory._caller).load()
        for session in (session for each in json.loads(path.read_bytes()) for session in each["sessions"]):
            watch = Watch(where)
            for turn in session["turns"]:
                event = hearing.event_of(
                    where,
                    watch,
                    prompt=turn["prompt"],
                    answer=turn["answer"],
                    files=turn["files"],
                    runs=[*map(Run, turn["commands"])],
                )
                kept = "\n".join([event.prompt, event.answer, *event.commands, *event.files])
                places = [] if REDACTED in json.dumps(turn) else re.finditer(re.escape(REDACTED), kept)
                yield [repr(kept[max(place.start() - 70, 0) : place.end() + 20]) for place in places]


def real(paths: list[Path]) -> None:
    """Whether a find is wrong must be judged by reading, so each is shown with what stands around it."""
    count = touched = 0
    for finds in (finds for path in paths for finds in (turns if path.suffix == ".json" else notes)(path)):
        count, touched = count + 1, touched + bool(finds)
        for find in finds[:2]:
            print(f"  {count}: {find}")
    print(f"notes and turns with a find: {touched}/{count}")


def hostile() -> None:
    for unit in HOSTILE:
        seconds = []
        for size in (10_000, 100_000):
            start = time.process_time()
            find_unasked(unit * (size // len(unit)), is_typed=True)
            seconds.append(time.process_time() - start)
        print(f"{unit[:20]!r:24} 10 KB {seconds[0]:.2f} s, 100 KB {seconds[1]:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", nargs="*", type=Path, help="JSON files of sessions, or files and folders of notes")
    if paths := parser.parse_args().real:
        real(paths)
    else:
        held_out()
        harmless(DATA / "dictated-held-out.jsonl")
        harmless(DATA / "secrets-held-out.jsonl")
        harmless(DATA / "numbers-held-out.jsonl", "")
        on_disk(DATA / "prompts-held-out.jsonl")
        hostile()


if __name__ == "__main__":
    main()
