"""Precision and recall of auto-save with any endpoint, on model-labelled turns.

Each turn gets a fresh project and one call. A note, served or in the inbox, is right if it holds the word
that its turn expects; each expected word counts once.
"""

import argparse
import json
import tempfile
from pathlib import Path

from notewell import Memory

TURNS = Path(__file__).parent.parent / "tests" / "data" / "turns.jsonl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("name")
    parser.add_argument("--api", default="openai", choices=["openai", "anthropic"])
    parser.add_argument("--key-env", default="", help="the variable that holds the key")
    parser.add_argument("--timeout", default="120s")
    options = vars(parser.parse_args())
    turns = [json.loads(line) for line in TURNS.read_text(encoding="utf-8").splitlines()]
    saved = right = failed = tokens = 0
    with tempfile.TemporaryDirectory() as scratch:
        for number, turn in enumerate(turns):
            project = Path(scratch, f"project{number}")
            project.mkdir()
            memory = Memory(project, home=Path(scratch, "home"), session="evaluation")
            # Its download would outlive the scratch folder, and a project with one turn has nothing to search.
            memory.config("search.model", "none", global_=True)
            for name, value in options.items():
                memory.config(f"model.{name}", value, global_=True)
            memory.on()
            memory.record(turn["prompt"], turn["answer"])
            reply = memory.flush()
            # The model's note is not saved if the rules have saved the same.
            texts = [note.text for note in (*memory.show().notes, *memory.review().notes)]
            saved, failed = saved + len(texts), failed + (reply.status != "recorded")
            right += sum(any(word in text.lower() for text in texts) for word in turn["expected"])
            tokens += memory.status().capture.tokens
            print(f"{number:2} {reply.status:8} expected {turn['expected']}, saved {texts}", *reply.warnings)
    expected = sum(len(turn["expected"]) for turn in turns)
    print(f"precision {right}/{saved}, recall {right}/{expected}, unusable {failed}/{len(turns)}, {tokens} tokens")


if __name__ == "__main__":
    main()
