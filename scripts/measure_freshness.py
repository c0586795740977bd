"""Saves notes at one commit of a repository and checks them at a later one. By default there is one on every path."""

import argparse
import json
import subprocess
import tempfile
from itertools import cycle
from pathlib import Path

from notewell import Memory

FORMS = ("The logic is in {}.", "See `{}` first", "Edit {}, then test", "Docs ({}) are generated", "Never touch ./{}!")


def git(folder: Path | str, *arguments: str) -> list[str]:
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True, text=True).stdout.split(
        "\0"
    )


def paths_at(clone: Path, commit: str) -> set[str]:
    git(clone, "checkout", "--quiet", "--force", commit)
    rows = [row.split("\t", 1) for row in git(clone, "ls-tree", "-r", "-t", "-z", "HEAD") if row]
    return {path + "/" * (" tree " in about) for about, path in rows}


def on_every_path(memory: Memory, clone: Path, early: str, late: str) -> None:
    cited = sorted(paths_at(clone, early))
    paths = {memory.remember(form.format(path)).note.key: path for path, form in zip(cited, cycle(FORMS))}
    live = paths_at(clone, late) & {*cited}
    stale = {paths[note.key]: note.renamed for note in memory.check().stale}
    gone = {*cited} - live
    print(f"{len(stale.keys() & live)} of {len(live)} live paths are called stale")
    print(
        f"{len(stale.keys() & gone)} of {len(gone)} vanished ones are; {sum(map(bool, stale.values()))} got a new path"
    )
    print(*sorted(gone ^ stale.keys()), sep="\n")


def on_labelled(memory: Memory, clone: Path, early: str, late: str, notes: list[dict[str, str]]) -> None:
    git(clone, "checkout", "--quiet", "--force", early)
    saved = [(memory.remember(note["text"]).note.key, note["label"]) for note in notes]
    git(clone, "checkout", "--quiet", "--force", late)
    stale = {note.key for note in memory.check().stale}
    for label in ("untrue", "true"):
        flags = [key in stale for key, each in saved if each == label]
        print(f"{sum(flags)} of {len(flags)} {label} notes are called stale")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("repository", "early", "late"):
        parser.add_argument(name)
    parser.add_argument("--notes", type=Path, help='a JSON list of {"text", "label"}; the label is true or untrue')
    options = parser.parse_args()
    early, late = (git(options.repository, "rev-parse", each)[0].strip() for each in (options.early, options.late))
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        git(".", "clone", "--quiet", "--no-checkout", options.repository, str(clone))
        memory = Memory(clone, home=Path(folder, "home"))
        memory.config("search.model", "none", global_=True)
        memory.on()
        if options.notes:
            on_labelled(memory, clone, early, late, json.loads(options.notes.read_bytes()))
        else:
            on_every_path(memory, clone, early, late)


if __name__ == "__main__":
    main()
