"""Imports files that people keep, each into an empty project, and reports how much of their text arrives.

A line has arrived if its words stand in some note, in their order. Lines are weighed by their letters and digits.
Comments, front matter and the fences of code count for nothing.
"""

import argparse
import random
import re
import tempfile
from pathlib import Path

from notewell import Memory, NotewellError
from notewell.notes.format.text import outline
from notewell.notes.format.topic import parse_topic


def lines_of(unit: Path) -> list[str]:
    files = [each for each in sorted(unit.rglob("*")) if each.suffix in (".md", ".mdc")] if unit.is_dir() else [unit]
    texts = (re.sub(r"(?s)<!--.*?-->", "", parse_topic(file.read_text()).text) for file in files)
    lines = (
        re.sub(r'^\W*(?:\d[\d.]*[.)]? )?|^\s*```.*|"\w+":', "", line) for text in texts for line in text.splitlines()
    )
    return [line for line in lines if outline(line)]


def imported(unit: Path, name: str) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, name).mkdir()
        memory = Memory(Path(scratch, name), home=Path(scratch, "home"))
        memory.config("search.model", "none", global_=True)
        memory.on()
        memory.import_(unit)
        return [f"{note.description}\n{note.text}" if note.description else note.text for note in memory.show().notes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("units", nargs="+", type=Path, help="files or folders, each below a folder named OWNER+NAME")
    parser.add_argument("--read", type=int, default=0, help="print this many notes, picked at random")
    parser.add_argument("--lost", action="store_true", help="print the lines that did not arrive")
    options = parser.parse_args()
    whole = arrived = failed = 0
    notes: list[str] = []
    for unit in options.units:
        try:
            new = imported(
                unit.absolute(), next((part.partition("+")[2] for part in unit.parts if "+" in part), "project")
            )
        except NotewellError as error:
            print(f"{unit}: {error}")
            new, failed = [], failed + 1
        held, lines = "\n".join(map(outline, new)), lines_of(unit)
        lost = [line for line in lines if outline(line) not in held]
        size, missing = (sum(len(outline(line)) for line in each) for each in (lines, lost))
        print(
            f"{1 - missing / max(size, 1):7.1%} {len(new):5} notes  {unit}",
            *(lost if options.lost else ()),
            sep="\n    ",
        )
        whole, arrived, notes = whole + size, arrived + size - missing, notes + new
    print(f"{arrived / whole:7.1%} {len(notes):5} notes  in all; {failed} of {len(options.units)} failed")
    for note in random.Random(0).sample(notes, min(options.read, len(notes))):
        print(f"\n{note}")


if __name__ == "__main__":
    main()
