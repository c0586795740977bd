"""How the daemon's time and memory grow with notes, digests and projects. Linux only."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from run import CODING_NOTES, generated, milliseconds, report, resident
from systems import CACHE, Notewell

from notewell.notes.format.digest import digest_name, format_digest
from notewell.notes.format.model import Digest, timestamp


def measure(system: Notewell, label: str) -> None:
    jobs: dict[str, Callable[[int], float]] = {
        "recall": lambda number: system.seconds("recall", query=CODING_NOTES[number]["text"][:40]),
        "save": lambda number: system.seconds("remember", text=f"The {label} job number {number} is retried"),
        "turn": lambda number: system.seconds("record", prompt="Fix the login page", answer=f"Done {number}"),
        "index": lambda _: system.seconds("index"),
        "status": lambda _: system.seconds("status"),
        "check": lambda _: system.seconds("check"),
    }
    for name, job in jobs.items():
        report(label, f"{name} p50", milliseconds([job(number) for number in range(3 if name == "check" else 21)]))
        if name == "status":
            report(label, "resident memory", resident(system.pid))


def add_digests(system: Notewell, count: int) -> None:
    folder = Path(system.call("status")["folder"], "sessions")
    folder.mkdir()
    for note in generated(CODING_NOTES, count):
        digest = Digest(note["key"], note["text"][:40], note["text"] * 3, timestamp())
        (folder / digest_name(digest)).write_text(format_digest(digest), encoding="utf-8")
    system.call("rebuild")


def main() -> None:
    for notes, digests, projects in ((1000, 0, 1), (10_000, 0, 1), (1000, 200, 1), (1000, 2000, 1), (200, 0, 50)):
        with tempfile.TemporaryDirectory() as folder:
            os.environ |= {"HOME": folder, "HF_HUB_CACHE": str(CACHE / "models")}
            system = Notewell(Path(folder), generated(CODING_NOTES, notes))
            try:
                add_digests(system, digests)
                for number in range(1, projects):
                    system.open_project(Path(folder, f"project{number}"), generated(CODING_NOTES, notes))
                measure(system, f"{notes}/{digests}/{projects}")
            finally:
                system.close()


if __name__ == "__main__":
    main()
