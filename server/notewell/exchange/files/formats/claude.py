"""A Claude Code or BRICKS memory folder: MEMORY.md, and the topic files that it points to."""

from dataclasses import replace
from pathlib import Path

from notewell.exchange.files import vault
from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.files.formats import markdown
from notewell.exchange.files.jsonl import one_json_line
from notewell.notes.documents import pointers
from notewell.notes.format.topic import parse_topic


def detect(path: Path, names: set[str]) -> bool:
    return "MEMORY.md" in names


def read(batch: ImportBatch, folder: Path) -> None:
    index, topics = "", dict[Path, str]()
    for path, top in batch.walk(folder):
        if path == folder / "MEMORY.md":
            index = batch.read(path) or ""
        elif (text := batch.read(path)) is not None:
            topics[path] = text
            vault.read_note(batch, path, parse_topic(text), is_pending=top == "inbox")
    hints: dict[str, str] = {}

    def is_pointer(bullet: str) -> bool:
        pointer = pointers.pointer_in(bullet)
        if not pointer or (target := folder / pointer.file) not in topics:
            return False
        if not parse_topic(topics[target]).get("description"):
            hints[str(target)] = pointer.hint
        return not pointer.says_more_than(topics[target])

    markdown.read_text(batch, folder / "MEMORY.md", index, is_pointer)
    for number, note in enumerate(batch.notes):
        if hint := hints.get(note.path or ""):
            batch.notes[number] = replace(note, front=f"{note.front}description: {one_json_line(hint)}\n")
