"""What `remember` says of pairs of notes, and how many labels the lines of real files get.

A .json file holds pairs: {"a", "b", "relation"}. The notes of any other file or folder are taken to be in no conflict.
They are imported, and then saved one by one into another project, without their headings.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from notewell import Memory, NotewellError
from notewell.exchange.files import readers

DATA = Path(__file__).parent.parent / "tests" / "data"


@contextmanager
def new_project() -> Iterator[Memory]:
    with tempfile.TemporaryDirectory() as folder:
        (project := Path(folder, "project")).mkdir()
        memory = Memory(project, home=Path(folder, "home"))
        memory.config("search.model", "none", global_=True)
        memory.on()
        yield memory


def measure(path: Path) -> dict[str, Counter[str]]:
    """By relation: how many pairs there are in all, and were labelled, shown to the saver, or offered for merging."""
    counts: dict[str, Counter[str]] = {}
    for pair in json.loads(path.read_bytes()):
        with new_project() as memory:
            memory.remember(pair["a"])
            saved = memory.remember(pair["b"])
        outcomes = {
            "all": True,
            "labelled": saved.conflicts,
            "shown": saved.conflicts or saved.may_replace,
            "merged": saved.duplicates or saved.status == "known",
        }
        counts.setdefault(pair["relation"], Counter()).update(name for name, holds in outcomes.items() if holds)
    return counts


def labels_in(unit: Path, *, is_read: bool) -> Counter[str]:
    counts = Counter[str]()
    for way in ("imported", "one by one"):
        with new_project() as memory:
            if way == "imported":
                memory.import_(unit.absolute())
            for piece in readers.read(unit).pieces.values() if way != "imported" else ():
                with suppress(NotewellError):
                    memory.remember(piece.bare)
            found = memory.check()
            labelled = {note.id for pair in found.conflicts for note in (pair.note, pair.other)}
            counts.update({f"{way}: notes": memory.status().notes, f"{way}: labelled": len(labelled)})
            counts.update({f"{way}: possible pairs": len(found.possible), f"{way}: rewordings": len(found.duplicates)})
            for pair in found.conflicts if is_read else ():
                print(f"{way}\n  {pair.note.text}\n  {pair.other.text}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=sorted(DATA.glob("note-pairs*.json")))
    parser.add_argument("--read", action="store_true", help="print the pairs of a file that were labelled")
    options, labels = parser.parse_args(), Counter[str]()
    for path in options.paths:
        if path.suffix != ".json":
            labels.update(labels_in(path, is_read=options.read))
        for relation, counts in sorted(measure(path).items()) if path.suffix == ".json" else ():
            figures = ", ".join(f"{counts[name]} {name}" for name in ("labelled", "shown", "merged"))
            print(f"{path.name:24} {relation:9} of {counts['all']}: {figures}")
    for name, count in sorted(labels.items()):
        print(f"{name:28} {count}")


if __name__ == "__main__":
    main()
