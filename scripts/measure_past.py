"""Whether a decision from an earlier chat comes with the bug report that needs it, on vectorize-io/sde-bench.

All of its chats are imported into one project, and each report is sent through the prompt hook of a new session.
A task counts if all that the user said in its last chat comes, but for replies of a word or two.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from notewell import Memory
from notewell.fronts import daemon_client
from notewell.notes.format.model import timestamp
from notewell.notes.format.text import outline

Json = dict[str, Any]
Chat = list[Json]
DAY, SHORTEST = 86400, 20


def tasks_in(folder: Path) -> dict[str, Json]:
    """Those that hinge on a chat, by name. The amended one stands for a name that has one."""
    found: dict[str, Json] = {}
    for path in sorted(folder.glob("*/tasks/main/task.json")):
        task, name = json.loads(path.read_bytes()), path.parts[-4].split("-")[1]
        if task["source"].startswith("conversation") and (name not in found or "amended" in task["source"]):
            chats = task["conversations"]
            found[name] = task | {"chats": chats if isinstance(chats[0], list) else [chats]}
    return found


def write_chat(path: Path, chat: Chat, cwd: Path, days_ago: float) -> None:
    """As Claude Code would."""
    with path.open("w") as file:
        for number, message in enumerate(chat):
            moment = timestamp(time.time() - days_ago * DAY + 60 * number)
            about = {"type": message["role"], "sessionId": path.stem, "cwd": str(cwd), "timestamp": moment}
            print(json.dumps({**about, "message": {"content": message["text"]}}), file=file)


def told(prompt: str, session: str, cwd: Path, home: Path) -> str:
    command = [sys.executable, "-m", "notewell", "hook", "codex", "UserPromptSubmit", "--home", str(home)]
    payload = json.dumps({"session_id": session, "cwd": str(cwd), "prompt": prompt})
    output = subprocess.run(command, input=payload, capture_output=True, text=True, check=True).stdout
    return str(json.loads(output)["hookSpecificOutput"]["additionalContext"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a checkout of sde-bench")
    parser.add_argument("--told", type=Path, help="write what the hook printed for each task to this JSON file")
    options = parser.parse_args()
    tasks, decoys = tasks_in(options.folder), json.loads((options.folder / "gen/decoy_conversations.json").read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        project, home, chats = (Path(scratch, name).resolve() for name in ("project", "home", "chats"))
        project.mkdir()
        chats.mkdir()
        for number, decoy in enumerate(decoys):
            write_chat(chats / f"other{number}.jsonl", decoy["turns"], project, 1 + number * 120 / len(decoys))
        for number, task in enumerate(tasks.values()):
            for step, chat in enumerate(task["chats"]):
                write_chat(chats / f"chat{number}-{step}.jsonl", chat, project, 100 - 40 * step - number)
        memory = Memory(project, home=home)
        memory.config("search.model", "none", global_=True)
        memory.on()
        memory.import_(chats)
        with daemon_client.wait_for_daemon(str(home), None, 60) or nullcontext():
            texts = {name: told(task["bug_report"], name, project, home) for name, task in tasks.items()}
        subprocess.run([sys.executable, "-m", "notewell", "daemon", "stop", "--home", str(home)], check=True)
    came = []
    for name, task in tasks.items():
        said = [outline(each["text"]) for each in task["chats"][-1] if each["role"] == "user"]
        held = [each in outline(texts[name]) for each in said if len(each) >= SHORTEST]
        print(f"{name}: {sum(held)} of {len(held)} messages")
        came += [name] if all(held) else []
    print(f"{len(came)} of {len(tasks)} came whole")
    if options.told:
        options.told.write_text(json.dumps(texts))


if __name__ == "__main__":
    main()
