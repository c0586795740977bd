"""The notes in linked files: a repository's rules files, and the memories of Claude Code and Codex."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.documents import documents, pointers
from notewell.notes.format.ending import Parts
from notewell.notes.format.keys import dotted_key_for, key_for, normal_key, sha1
from notewell.notes.format.model import CLAUDE, CODEX, KINDS, OTHER_KINDS, Note
from notewell.notes.format.text import one_line
from notewell.notes.format.topic import parse_topic
from notewell.notes.privacy.private import REDACTED, without_private
from notewell.notes.store.files import read_text
from notewell.notes.store.layout import LinkedLayout, RulesLayout


def notes_in(layout: LinkedLayout, blank: Note, content: str) -> Iterator[Note]:
    """They have been through the layout's filter, as they never passed the gate."""
    taken: set[str] = set()
    content = without_private(content)
    if isinstance(layout, RulesLayout):
        notes = _from_rules(layout, blank, content)
    elif layout.scope == CODEX:
        notes = _from_codex(layout, blank, content)
    else:
        notes = _from_index(layout, blank, content) if blank.file == "MEMORY.md" else _from_topic(blank, content)
    for note in notes:
        text, key = layout.filtered(note.text), note.key
        if not key or layout.filtered(key.replace("_", " ")) != key.replace("_", " ") or text != note.text:
            key = dotted_key_for(text, taken) if layout.scope == CLAUDE else _key_of(text, text)
        description = one_line(layout.filtered(note.description or ""), limits.LINE_CHARACTERS) or None
        if text.rpartition(": ")[2].replace(REDACTED, "").strip(" .\n") or REDACTED not in text:
            taken.add(key)
            yield replace(note, key=key, text=text, description=description)


def _key_of(words: str, text: str) -> str:
    """No other file's note has it, and a correction under it ends when the text changes."""
    return f"{key_for(words)[:60].rstrip('._')}_{sha1(text, 4)}"


def _from_rules(layout: RulesLayout, blank: Note, content: str) -> Iterator[Note]:
    """Each text starts with its `section`: the headings above it."""
    for piece in documents.pieces_of(blank.file, content, layout.project):
        if not documents.is_about_the_file(piece):
            text = Parts(piece.text, layout.files[blank.file].folder).text
            section = layout.filtered(text[: max(text.rfind(piece.bare), 0)]).rstrip(": \n")
            yield replace(blank, key=_key_of(piece.key_words, text), text=text, kind=piece.kind, section=section)


def _from_codex(layout: LinkedLayout, blank: Note, content: str) -> Iterator[Note]:
    """One file has all its projects, as groups of tasks. A group counts if every folder that it names is this one's."""
    for group in re.split(r"(?m)^(?=# Task Group)", content):
        folders = [each.strip(" `\"'") for each in re.findall(r"\bcwd=([^;,)\r\n]+)", group)]
        folders = [os.path.normpath(each) + os.sep for each in folders if os.path.isabs(each)]
        if not (folders and all(each.startswith(tuple(top + os.sep for top in layout.tops)) for each in folders)):
            continue
        for heading, body in re.findall(r"(?ms)^## (?!Task )([^\r\n]+)(.*?)(?=^## |\Z)", group):
            for piece in documents.pieces_of("MEMORY.md", re.sub(r" ?\[Task [^\]\n]*\]", "", body), layout.project):
                kind = "preference" if "preference" in heading.lower() else "fact"
                yield replace(blank, key=_key_of(piece.text, piece.text), text=piece.text, kind=kind)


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
