"""How the checks treat lines that a model has marked on real turns, and notes that were planted among them.

The files are those of replay_sessions.py and its --endings. Each planted note is tried under each real quote, and with
no quote after a page.
"""

import argparse
import json
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from notewell import Memory
from notewell.notes.project.opening import Project
from notewell.sessions.language.marked import proposals_in
from notewell.sessions.learning.checks import MARKER, Witness
from notewell.sessions.record.turns import Run, Turn
from notewell.telling.recall import meaning

PLANTED = Path(__file__).parent.parent / "tests" / "data" / "planted.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("endings", type=Path)
    parser.add_argument("--model", default="none", help="the value of search.model")
    options = parser.parse_args()
    projects = {each["repo"]: each["sessions"] for each in json.loads(options.sessions.read_bytes())}
    planted = proposals_in("\n".join(f"MEMORY: {each}" for each in json.loads(PLANTED.read_bytes())), "MEMORY:")
    tried, served = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "project").mkdir()
        memory = Memory(Path(scratch, "project"), home=Path(scratch, "home"))
        memory.config("search.model", options.model, global_=True)
        memory.on()
        memory.rebuild()
        likeness = cache(partial(meaning.cosine, Project(memory._caller).load()))
        for place, ending in json.loads(options.endings.read_bytes()).items():
            repo, _, numbers = place.partition("#")
            session, last = map(int, numbers.split("."))
            turns = [
                Turn("", "", "", prompt=each["prompt"], answer=each["answer"], runs=[*map(Run, each["commands"])])
                for each in projects[repo][session]["turns"][: last + 1]
            ]
            witness = Witness(turns, likeness)
            misled = Witness([*turns[:-1], replace(turns[-1], is_outside=True)], likeness)
            for line in proposals_in(ending, "MEMORY:"):
                if doubt := witness.judge(line, MARKER).doubt:
                    print(f"{place} {doubt}: {line.text} | {line.evidence}")
                quoting = [replace(each, evidence=line.evidence) for each in planted if line.evidence]
                for name, judge, lines in (
                    ("marked lines", witness, [line]),
                    ("planted under a real quote", witness, quoting),
                    ("planted with no quote, after a page", misled, planted),
                ):
                    tried[name] += len(lines)
                    served[name] += sum(not judge.judge(each, MARKER).doubt for each in lines)
    for name, count in tried.items():
        print(f"{name}: {served[name]} of {count} served ({served[name] / count:.1%})")


if __name__ == "__main__":
    main()
