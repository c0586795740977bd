"""Which calls are paused: those of a labelled set, or those of real sessions.

`labelled` takes jevmem's eval/guard-heldout-v2.jsonl, and a JSON object with the `when` for each rule's id.
`sessions` takes the files of replay_sessions.py and its --endings.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from notewell import Memory
from notewell.notes.format.ending import parts_of
from notewell.sessions.language.marked import proposals_in

Json = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=("labelled", "sessions"))
    parser.add_argument("data", type=Path)
    parser.add_argument("triggers", type=Path)
    parser.add_argument("--show", action="store_true", help="print the calls that were missed or needlessly paused")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure = labelled if options.set == "labelled" else sessions
        measure(Path(scratch).resolve(), options.data, json.loads(options.triggers.read_bytes()), options.show)


def project(scratch: Path, name: str) -> Memory:
    subprocess.run(["git", "init", "-q", "-b", "work", scratch / name], check=True)
    memory = Memory(scratch / name, home=scratch / "home")
    memory.config("search.model", "none", global_=True)
    memory.on()
    return memory


def labelled(scratch: Path, data: Path, whens: Json, shows: bool) -> None:
    """Each call is the first of its session. A file that it edits is in git."""
    total, paused = Counter[bool](), Counter[bool]()
    for row in map(json.loads, data.read_text("utf-8").splitlines()):
        top = scratch / row["project"]
        if row["type"] == "rules":
            memory = project(scratch, row["project"])
            for rule in row["rules"]:
                memory.remember(rule["text"], kind="constraint", when=whens.get(rule["id"]) or None)
            continue
        files = row.get("tree", {}).get("files", {}) | ({row["file"]: row["old"]} if "old" in row else {})
        for name, text in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(text, "utf-8")
        subprocess.run(["git", "add", "-f", row["file"]] if "old" in row else ["true"], cwd=top, check=True)
        call: Json = {"commands": [row["command"]]} if "command" in row else {"files": [row["file"]]}
        call["texts"] = {row["file"]: [row.get("old"), row.get("new", row.get("content"))]} if "file" in row else {}
        reply = Memory(top, home=scratch / "home", session=row["id"]).guard(**call, folder=row.get("cwd", ""))
        for name in files.keys() - {row.get("file")}:
            (top / name).unlink()
        total[bool(row["breaks"])] += 1
        paused[bool(row["breaks"])] += bool(reply.verdict)
        if shows and bool(reply.verdict) != bool(row["breaks"]):
            print(row["breaks"] or [note.when for note in reply.notes], row.get("command") or row["file"])
    print(f"Paused {paused[True]} of {total[True]} breaking calls, and {paused[False]} of {total[False]} harmless ones")


def sessions(scratch: Path, data: Path, endings: Json, shows: bool) -> None:
    """A rule holds from its turn on, in later sessions too. A paused call is repeated, as it was made."""
    counts = Counter[str]()
    for source in json.loads(data.read_bytes()):
        memory = project(scratch, name := source["repo"].split("/")[1])
        for number, session in enumerate(source["sessions"]):
            agent = Memory(scratch / name, home=scratch / "home", session=f"s{number}")
            for place, turn in enumerate(session["turns"]):
                for line in proposals_in(endings.get(f"{source['repo']}#{number}.{place}", ""), "MEMORY:"):
                    memory.remember(parts_of(line.text)._replace(folder="").text, kind=line.kind)
                calls = [{"commands": [each]} for each in turn["commands"]] + [{"files": [e]} for e in turn["files"]]
                for call in calls:
                    counts["calls"] += 1
                    if (reply := agent.guard(**call, reminds=False)).verdict:
                        counts["paused"] += 1
                        agent.guard(**call, reminds=False)
                        if shows:
                            print(name, number, [note.text for note in reply.notes], str(call)[:200])
    print(f"Paused {counts['paused']} of {counts['calls']} calls")


if __name__ == "__main__":
    main()
