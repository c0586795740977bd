"""Completion, definitions, references and hovers."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from notewell.fronts.lsp.page import Page
from notewell.notes.format.keys import normal_key
from notewell.notes.format.links import links_in, without_code
from notewell.notes.format.markdown import split_lines
from notewell.notes.format.model import Note
from notewell.notes.format.text import one_line, visible
from notewell.notes.privacy.secrets import redact_note
from notewell.telling.recall import links

# Gives a file's text, as the editor has it if it is open.
Reader = Callable[[Path], str]

_OPEN_LINK = re.compile(r"\[\[(?!\s)([^\[\]|#\r\n]{0,200})$")
_MOST_COMPLETIONS = 200


@dataclass(frozen=True, slots=True)
class Spot:
    """A stretch of a file. With no `path`, it is in the page itself."""

    path: Path | None
    start: int
    end: int


def completions(page: Page, offset: int) -> tuple[int, dict[str, str], bool]:
    """Where the link's target starts, the keys that could follow with a preview of each, and whether there are more."""
    typed = _OPEN_LINK.search(without_code(page.text)[max(offset - 202, 0) : offset])
    if not typed:
        return offset, {}, False
    words, own = typed[1].casefold().split(), page.part_at(offset)
    known = {note.key: note.text for note in reversed([*page.view.served()])}
    unsaved = [part for part in page.parts if part.key_start is not None and part.key not in known]
    known.update(redact_note(part.key, part.text, page.view.project.allowed) for part in unsaved)
    keys = [
        key for key in reversed(known) if all(word in key.casefold() for word in words) and key != (own and own.key)
    ]
    previews = {key: one_line(known[key], 200) for key in keys[:_MOST_COMPLETIONS]}
    return offset - len(typed[1]), previews, len(keys) > len(previews)


def definitions(page: Page, offset: int, read: Reader) -> list[Spot]:
    link = page.link_at(offset)
    return _declarations(page, link.target, read) if link else []


def references(page: Page, offset: int, read: Reader, with_declaration: bool) -> list[Spot]:
    link, part = page.link_at(offset), page.part_at(offset)
    name = link.target if link else part.key if part else None
    if name is None:
        return []
    view, scope = page.view, page.notebook.scope
    notes = links.targets(view, name, scope)

    def leads_there(target: str, scope: str) -> bool:
        found = links.targets(view, target, scope)
        return bool(set(found) & set(notes)) if notes else normal_key(target) == normal_key(name)

    spots = _declarations(page, name, read) if with_declaration else []
    spots += [Spot(None, each.start, each.end) for each in page.links if leads_there(each.target, scope)]
    linking = (note for note in view.notes("has_links") if not _is_on(page, note))
    for path, scope in {view.notebooks[note.scope].layout.path(note.file): note.scope for note in linking}.items():
        spots += [Spot(path, each.start, each.end) for each in links_in(read(path)) if leads_there(each.target, scope)]
    return spots


def hover(page: Page, offset: int) -> str | None:
    """Over a link, the note that it leads to; elsewhere in a note, where that one came from."""
    if link := page.link_at(offset):
        notes = links.targets(page.view, link.target, page.notebook.scope)
        cards = [f"{visible(note.text[:1500])}\n\n{_provenance(page, note)}" for note in notes[:3]]
        return "\n\n".join(cards) or None
    part = page.part_at(offset)
    note = page.saved(part) if part else None
    return _provenance(page, note) if note else None


def _provenance(page: Page, note: Note) -> str:
    note = page.view.present(note)
    origin = [f"{word} {value}" for word, value in (("session", note.session), ("branch", note.branch)) if value]
    about = ", ".join([note.kind, f"saved {note.updated[:16].replace('T', ' ')} UTC from {note.source}", *origin])
    return visible(f"{note.key}: {'; '.join([about, *note.labels])}")


def _declarations(page: Page, name: str, read: Reader) -> list[Spot]:
    notes = links.targets(page.view, name, page.notebook.scope)
    elsewhere = [note for note in notes if not _is_on(page, note)]
    if not elsewhere:
        return [Spot(None, part.start, part.start) for part in page.keyed(notes[0].key if notes else name)]
    spots = []
    for note in elsewhere:
        notebook = page.view.notebooks[note.scope]
        starts = [0, *accumulate(map(len, split_lines(read(notebook.layout.path(note.file)))))]
        start = starts[min(notebook.line_of(note), len(starts)) - 1]
        spots.append(Spot(notebook.layout.path(note.file), start, start))
    return spots


def _is_on(page: Page, note: Note) -> bool:
    return (note.scope, note.file) == (page.notebook.scope, page.file)
