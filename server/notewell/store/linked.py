"""The notes in a memory folder of Claude Code's: one for each topic file, and whatever else MEMORY.md says."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes import documents, pointers
from notewell.notes.keys import dotted_key_for, normal_key
from notewell.notes.model import KINDS, OTHER_KINDS, Note
from notewell.notes.text import one_line
from notewell.notes.topic import parse_topic
from notewell.privacy.private import REDACTED, without_private
from notewell.store.files import read_text
from notewell.store.layout import LinkedLayout


def notes_in(layout: LinkedLayout, blank: Note, content: str) -> Iterator[Note]:
    """They have been through the layout's filter, as they never passed the gate."""
    taken: set[str] = set()
    content = without_private(content)
    for note in _from_index(layout, blank, content) if blank.file == "MEMORY.md" else _from_topic(blank, content):
        text, key = layout.filtered(note.text), note.key
        if not key or layout.filtered(key.replace("_", " ")) != key.replace("_", " ") or text != note.text:
            key = dotted_key_for(text, taken)
        description = one_line(layout.filtered(note.description or ""), limits.LINE_CHARACTERS) or None
        if text.rpartition(": ")[2].replace(REDACTED, "").strip(" .\n") or REDACTED not in text:
            taken.add(key)
            yield replace(note, key=key, text=text, description=description)


def _from_topic(blank: Note, content: str) -> Iterator[Note]:
    topic = parse_topic(content)
    kind, description = topic.kind(), topic.get("description")
    if text := topic.text or description:
        kind = kind if kind in KINDS else OTHER_KINDS.get(kind, "fact")
        yield replace(blank, key=normal_key(blank.file[:-3]), text=text, kind=kind, description=description)


def _from_index(layout: LinkedLayout, blank: Note, content: str) -> Iterator[Note]:
    for piece in documents.pieces_of("MEMORY.md", content, layout.project):
        pointer = pointers.pointer_in(piece.bare)
        with suppress(OSError, NotewellError):
            if pointer and not pointer.says_more_than(read_text(layout.path_to_read(pointer.file))):
                continue
        yield replace(blank, text=piece.text, kind=piece.kind)
