"""A memory folder after a year of use, written straight into the files."""

import json
import random
import time
from pathlib import Path
from typing import Any

from notewell.notes.format.digest import digest_name, format_digest
from notewell.notes.format.keys import key_for
from notewell.notes.format.model import KINDS, Digest, timestamp

YEAR_SECONDS = 365 * 86400
KIND_SHARES = {"fact": 45, "decision": 20, "constraint": 10, "command": 12, "preference": 5, "correction": 8}


def write_year(folder: Path, texts: list[str], notes: int, topics: int, digests: int, changes: int) -> None:
    """Once the notes are there, one change in fifty forgets a note and the next adds one. The others reword one."""
    chance, start = random.Random(0), time.time() - YEAR_SECONDS
    live: dict[str, dict[str, Any]] = {}
    keys: list[str] = []
    lines = []
    for number in range(changes):
        moment = timestamp(start + YEAR_SECONDS * number / (changes + 1))
        text = f"{chance.choice(texts)} (revision {number})"
        before = after = None
        if len(live) < notes:
            lacks_topics = sum(note["file"].startswith("topics/") for note in live.values()) < topics
            after = new_note(key_for(text, live), text, chance, moment, is_topic=lacks_topics)
            keys.append(after["key"])
        elif number % 50 == 0 and number < changes - 1:
            before = live.pop(keys.pop(chance.randrange(len(keys))))
        else:
            before = live[chance.choice(keys)]
            after = {**before, "text": text, "updated": moment}
        if after:
            if after["file"].startswith("topics/"):
                after["text"] = "\n\n".join([text, *chance.sample(texts, 5)])
            live[after["key"]] = after
        change = {"id": f"{number:08x}", "time": moment, "action": "remember" if after else "forget", "source": "api"}
        lines.append(json.dumps({**change, "edits": [{"before": before, "after": after}]}) + "\n")
    (folder / "journal.jsonl").write_text("".join(lines), encoding="utf-8")
    write_notes(folder, list(live.values()))
    (folder / "sessions").mkdir(exist_ok=True)
    for number in range(digests):
        summary = "Goal: {}. Outcome: {} {}".format(*chance.sample(texts, 3))
        moment = timestamp(start + YEAR_SECONDS * number / digests)
        digest = Digest(f"session-{number}", summary[6:46], summary, moment, fallback=True)
        (folder / "sessions" / digest_name(digest)).write_text(format_digest(digest), encoding="utf-8")


def new_note(key: str, text: str, chance: random.Random, moment: str, *, is_topic: bool) -> dict[str, Any]:
    (kind,) = chance.choices(list(KIND_SHARES), list(KIND_SHARES.values()))
    file, section = (f"topics/{key}.md", "") if is_topic else KINDS[kind]
    about = {"scope": "project", "source": "api", "created": moment, "updated": moment}
    return {"key": key, "text": text, "kind": kind, "file": file, "section": section, **about}


def write_notes(folder: Path, notes: list[dict[str, Any]]) -> None:
    (folder / "topics").mkdir(exist_ok=True)
    files: dict[str, dict[str, list[str]]] = {}
    for note in notes:
        if note["section"]:
            bullets = files.setdefault(note["file"], {}).setdefault(note["section"], [])
            bullets.append(f"- {note['key']} :: {note['text']}\n")
        else:
            (folder / note["file"]).write_text(f"---\nkind: {note['kind']}\n---\n{note['text']}\n", encoding="utf-8")
    for name, sections in files.items():
        text = "".join(f"## {section}\n{''.join(bullets)}\n" for section, bullets in sections.items())
        (folder / name).write_text(text, encoding="utf-8")
