"""Removing a text from the files of a memory folder that only mention it: digests, records and set-aside copies."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from notewell.errors import NotewellError
from notewell.privacy.erased import Traces
from notewell.store.files import delete, move, read_text, sweep, write_text
from notewell.store.said import Said

# Fields that hold no words of the user's.
_OURS = {"id", "session", "source", "cwd", "branch", "time", "briefed", "reason", "why", "scope"}
_OURS |= {"captured", "digest", "events", "outcomes", "worktree"}
_HEADER = re.compile(
    r"(# Session .*|Version: \d+|Updated: \S+|(?:Fallback|Brief): true|Worktree: .*|Branch: .*|## Summary|Topic: )"
)


def scrub_folder(folder: Path, traces: Traces, keys: Collection[str], marks: Collection[str]) -> None:
    """The `keys` and `marks` go too. The caller holds the lock."""
    names, scrub = {*keys, *marks}, traces.scrub

    def clean(value: object) -> object:
        if isinstance(value, dict):
            return {name: item if name in _OURS else clean(item) for name, item in value.items() if name not in marks}
        if isinstance(value, list):
            return [clean(item) for item in value if not (isinstance(item, str) and item in names)]
        return value if not isinstance(value, str) else "[redacted]" if value in names else scrub(value)

    def in_json(line: str) -> str:
        with suppress(ValueError, RecursionError):
            value = json.loads(line)
            return line if clean(value) == value else json.dumps(clean(value)) + "\n"
        # In a damaged record, escapes would hide the words.
        plain = re.sub(r"\\u([0-9a-f]{4})|\\[nrt]", lambda match: chr(int(match[1] or "20", 16)), line)
        return line if scrub(plain) == plain else ""

    def in_lines(text: str) -> str:
        return "".join(in_json(f"{line}\n") for line in text.split("\n") if line)

    def in_digest(text: str) -> str:
        return "".join(
            part if number % 2 else scrub(part) for number, part in enumerate(re.split(f"(?m)^{_HEADER.pattern}", text))
        )

    for path in [*folder.glob("sessions/*.md"), *folder.glob("trash/*.md")]:
        _rewrite(path, in_digest)
    for path in [
        *folder.glob(".internal/sessions/*.json"),
        *folder.glob(".internal/spool/*.json"),
        *folder.glob(".internal/synced.json"),
    ]:
        _rewrite(path, in_json)
    for path in folder.glob(".internal/sessions/*.jsonl"):
        _rewrite(path, in_lines)
    Said(folder / ".internal").drop(traces.touches)
    for path in list(folder.glob(".internal/queue/*.json")):
        # Under a new name, so that the answer to a model call which is under way for it is dropped.
        if _rewrite(path, in_json):
            move(path, path.with_stem(f"{path.stem}e"))
    for path in folder.glob("*.bad-*"):
        write_text(path, in_lines(path.read_bytes().decode(errors="replace")))
    # The second is where Notewell 0.1 kept the keys of notes in conflict.
    for name in ("MEMORY.md", ".internal/conflicts.json"):
        delete(folder / name)
    for each in [folder, *folder.glob("*/"), *folder.glob(".internal/*/"), folder / ".internal"]:
        sweep(each)


def _rewrite(path: Path, change: Callable[[str], str]) -> bool:
    with suppress(NotewellError):
        if (new := change(old := read_text(path))) != old:
            write_text(path, new)
            return True
    return False
