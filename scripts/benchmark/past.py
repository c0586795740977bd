"""Importing past sessions: its time beside what no import can do without, and its memory on a huge transcript."""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from notewell import Memory
from notewell.notes.format.model import timestamp
from notewell.notes.privacy.secrets import redact

Json = dict[str, Any]
TURNS = Path(__file__).parent.parent.parent / "tests" / "data" / "turns.jsonl"
TURNS_A_SESSION = 20
# What the system reports of a child's peak includes that of its parent, so the command reports its own.
WITH_PEAK = """import atexit, os, runpy, sys
os.environ["NOTEWELL_NO_DAEMON"] = "1"
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
runpy.run_module("notewell", run_name="__main__")"""


def invented_turns(texts: list[str]) -> Iterator[Json]:
    """No two are alike. Every tenth prompt is one of the labelled turns, of which some state a rule."""
    chance, labelled = random.Random(0), [json.loads(line) for line in TURNS.read_text().splitlines()]
    while True:
        asked = chance.choice(labelled)["prompt"] if chance.random() < 0.1 else "Look into this, and mend it."
        answer = "\n".join(["Done.", *(f"- {text}" for text in chance.sample(texts, 8))])
        prompt, name = f"{asked} {' '.join(chance.sample(texts, 2))}", f"module_{chance.randrange(500)}"
        yield {
            "prompt": prompt,
            "answer": answer,
            "commands": [f"pytest tests/test_{name}.py"],
            "files": [f"{name}.py"],
        }


def rows_of(turn: Json, output: str) -> Iterator[tuple[str, object]]:
    """As Claude Code writes a turn."""
    yield "user", turn["prompt"]
    calls = [("Bash", {"command": each}) for each in turn["commands"]]
    for number, (name, given) in enumerate([*calls, *(("Edit", {"file_path": each}) for each in turn["files"])]):
        yield "assistant", [{"type": "tool_use", "id": f"call{number}", "name": name, "input": given}]
        yield "user", [{"type": "tool_result", "tool_use_id": f"call{number}", "content": output}]
    yield "assistant", [{"type": "text", "text": turn["answer"]}]


def write_sessions(project: Path, turns: Iterator[Json], sessions: int, length: int, output: str) -> list[Path]:
    folder = Path(os.environ["CLAUDE_CONFIG_DIR"], "projects", re.sub(r"[^A-Za-z0-9]", "-", str(project)))
    folder.mkdir(parents=True)
    moment, paths = time.time() - 60 * sessions * length, [folder / f"s{n}.jsonl" for n in range(sessions)]
    for path in paths:
        with path.open("w") as file:
            for _ in range(length):
                moment += 60
                about = {"sessionId": path.stem, "cwd": str(project), "timestamp": timestamp(moment)}
                for role, content in rows_of(next(turns), output):
                    print(json.dumps({"type": role, "message": {"role": role, "content": content}, **about}), file=file)
    return paths


def parse_and_filter(paths: list[Path]) -> float:
    """Every row is parsed. Only prompts, answers and commands are filtered, as no tool's output is kept."""
    start = time.perf_counter()
    for line in (line for path in paths for line in path.read_bytes().splitlines()):
        content = json.loads(line)["message"]["content"]
        redact(
            content
            if isinstance(content, str)
            else content[0].get("text") or content[0].get("input", {}).get("command", "")
        )
    return time.perf_counter() - start


def imported(project: Path, home: Path) -> tuple[float, int, Json]:
    """The seconds and peak megabytes of the whole command, and its reply."""
    Memory(project, home=home).on()
    command = [sys.executable, "-c", WITH_PEAK, "import", "--sessions", "--json", "--home", str(home)]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True)
    return (
        time.perf_counter() - start,
        int(re.findall(r"VmHWM:\s*(\d+)", done.stderr)[0]) // 1024,
        json.loads(done.stdout),
    )


def measure(texts: list[str]) -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CLAUDE_CONFIG_DIR"] = f"{scratch}/claude"
        projects = [Path(scratch, name).resolve() for name in ("many", "small", "huge")]
        for project in projects:
            project.mkdir()
        paths = write_sessions(
            projects[0], invented_turns(texts), 3000 // TURNS_A_SESSION, TURNS_A_SESSION, "ok\n" * 300
        )
        rounds = [(parse_and_filter(paths), imported(projects[0], Path(scratch, f"home{n}"))) for n in range(3)]
        least, whole, reply = median(each[0] for each in rounds), median(each[1][0] for each in rounds), rounds[0][1][2]
        learnt = f"{reply['turns']} turns gave {len(reply['notes'])} notes and {reply['digests']} digests"
        yield "past: 3,000 turns", f"{whole:.1f} s; parsing and filtering {least:.1f} s; {whole / least:.1f}x; {learnt}"
        for project, length in zip(projects[1:], (25, 2500), strict=True):
            (path,) = write_sessions(project, invented_turns(texts), 1, length, "x" * 105_000)
            seconds, peak, _ = imported(project, Path(scratch, "home0"))
            yield f"past: one transcript of {path.stat().st_size // 2**20} MB", f"{peak} MB at most, {seconds:.1f} s"
