"""Prints what the secret filter does on the held-out sentences, on real material, and on hostile input of two sizes."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from notewell.exchange import importers
from notewell.privacy.secrets import cut_out, find_secrets, redact
from notewell.privacy.surroundings import asked_in

DATA = Path(__file__).parent.parent / "tests" / "data"
HOSTILE = ["the quick brown fox ", "password ", "password: a1b2c3 ", "| key" + " " * 800, "aB3x", "://a:", "=", "a."]


def held_out() -> None:
    sys.path.insert(0, str(DATA))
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


def units(path: Path) -> Iterator[list[tuple[str, str]]]:
    """Each note or turn as its texts, with the answer before each."""
    if path.name != "sessions.json":
        yield from ([(note.text, "")] for note in importers.read(path, "project").notes)
        return
    for session in (session for project in json.loads(path.read_bytes()) for session in project["sessions"]):
        earlier = ""
        for turn in session["turns"]:
            yield [
                (turn["prompt"], earlier),
                *((each, "") for each in [turn["answer"], *turn["commands"], *turn["files"]]),
            ]
            earlier = turn["answer"]


def real(paths: list[Path]) -> None:
    """Whether a find is wrong must be judged by reading, so each is shown by what stands before it."""
    count = touched = 0
    for unit in (unit for path in paths for unit in units(path)):
        finds = [(text, span) for text, earlier in unit for span in find_secrets(text, asked=asked_in(earlier))]
        count, touched = count + 1, touched + bool(finds)
        for text, (start, end, kind) in finds[:3]:
            print(f"  {count}: {text[max(start - 70, 0) : start]!r} and {end - start} characters: {kind}")
    print(f"notes and turns with a find: {touched}/{count}")


def hostile() -> None:
    for unit in HOSTILE:
        seconds = []
        for size in (100_000, 1_000_000):
            start = time.process_time()
            redact(unit * (size // len(unit)))
            seconds.append(time.process_time() - start)
        print(f"{unit[:20]!r:24} 100 KB {seconds[0]:.2f} s, 1 MB {seconds[1]:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", nargs="*", type=Path, help="a sessions.json, or files and folders of notes")
    if paths := parser.parse_args().real:
        real(paths)
    else:
        held_out()
        hostile()


if __name__ == "__main__":
    main()
