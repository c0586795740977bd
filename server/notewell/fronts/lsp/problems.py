"""What is wrong in a memory file, and the edits that would mend it. No message quotes a secret."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from notewell.fronts.lsp.page import Page, Part
from notewell.notes.format.keys import normal_key, numbered
from notewell.notes.format.model import CORRECTIONS, INBOX, Note
from notewell.notes.format.text import one_line
from notewell.notes.format.topic import parse_topic
from notewell.notes.privacy.secrets import PRIVATE, REDACTED, find_secrets
from notewell.notes.staleness.losses import with_new_names
from notewell.telling.recall import links, lookup


@dataclass(frozen=True, slots=True)
class Fix:
    """It replaces a stretch of the page, unless it has a note to `keep` or to `forget`, or `allows` its text."""

    title: str
    start: int
    end: int
    text: str
    keep: Note | None = None
    allows: bool = False
    forget: Note | None = None


@dataclass(frozen=True, slots=True)
class Problem:
    """`code` is secret, duplicate-key, broken-link, stale, conflict or front-matter."""

    code: str
    message: str
    start: int
    end: int
    fixes: tuple[Fix, ...] = ()


def problems(page: Page) -> list[Problem]:
    return [*_secrets(page), *_duplicates(page), *_broken_links(page), *_doubts(page), *_front_matter(page)]


def _secrets(page: Page) -> Iterator[Problem]:
    # A note that memory serves unchanged has been through the filter already.
    served = {note.text for note in page.notebook.select()}
    clean = [part for part in page.parts if part.section and part.text in served and part.key in page.notebook]
    allowed = page.view.project.allowed
    bounds = [0, *(bound for part in clean for bound in (part.start, part.end)), len(page.text)]
    for offset, limit in zip(bounds[::2], bounds[1::2], strict=True):
        for start, end, kind in find_secrets(page.text[offset:limit], allowed) if limit > offset else ():
            fix = Fix("Remove the secret", offset + start, offset + end, REDACTED)
            message = f"This seems to be {kind}. Agents get it redacted, but it is in the file."
            allow = Fix("This is no secret", fix.start, fix.end, page.text[fix.start : fix.end], allows=True)
            yield Problem("secret", message, fix.start, fix.end, (fix,) if kind == PRIVATE else (fix, allow))


def _duplicates(page: Page) -> Iterator[Problem]:
    taken = {note.key for note in page.view.notes()} | {part.key for part in page.parts}
    for part in (part for part in page.parts if part.text and page.file != INBOX):
        is_correction = page.file == CORRECTIONS if part.section or part.key_start else _is_correction(page, part)
        # A correction shares the key of the note that it retires.
        others = [
            note
            for note in page.notebook.under(part.key)
            if note.file != page.file and not note.pending and (note.kind == "correction") == is_correction
        ]
        written = [each for each in page.keyed(part.key) if each.key_start is not None]
        if part.key_start is None:
            if others and part.end - part.start == len(page.text):
                yield Problem("duplicate-key", f"A note in {others[0].file} has this topic's key too.", 0, 0)
        elif others or len(written) > 1:
            start, end, free = part.key_start, part.key_start + len(part.key), numbered(normal_key(part.key), taken)
            message = f"Another note in {others[0].file if others else 'this file'} has this key, so it is ambiguous."
            fixes = (Fix(f"Rename it to {free}", start, end, free), Fix("Delete this note", part.start, part.end, ""))
            yield Problem("duplicate-key", message, start, end, fixes)


def _is_correction(page: Page, part: Part) -> bool:
    note = page.saved(part)
    return note is not None and note.kind == "correction"


def _broken_links(page: Page) -> Iterator[Problem]:
    for link in page.links:
        if not (page.keyed(link.target) or links.targets(page.view, link.target, page.notebook.scope)):
            guess, close = lookup.closest_key(page.view, link.target), page.text.index("]]", link.end)
            words = page.text[link.start : close].rpartition("|")[2]
            fixes = [Fix(f"Link to {guess}", link.start, link.end, guess)] if guess else []
            fixes.append(Fix("Make it plain text", link.start - 2, close + 2, words))
            yield Problem("broken-link", "No note has this key yet.", link.start, link.end, tuple(fixes))


def _doubts(page: Page) -> Iterator[Problem]:
    view = page.view
    doubtful = {note.text for note in page.notebook.select() if view.is_stale(note) or view.conflicts_of(note)}
    for part in (part for part in page.parts if part.text in doubtful):
        if not ((note := page.saved(part)) and view.is_served(note)):
            continue
        written = page.text[part.start : part.end]
        start = part.start + max(written.rfind(part.text.split("\n")[0]), 0)
        end = part.start + len(written.rstrip())
        # Were a correction only cut out of its file, the text that it retired would be served again.
        is_cut = not note.is_topic and note.kind != "correction"
        delete = [Fix("Delete this note", part.start, part.end, "", forget=None if is_cut else note)]
        if stale := view.present(note).stale:
            moved = with_new_names(page.text[start:end], losses := view.losses(note))
            title = "Use the new path" if any(loss.is_path for loss in losses) else "Use the new name"
            follow = [Fix(title, start, end, moved)] if moved != page.text[start:end] else []
            fixes = (*follow, Fix("It is still right", start, end, "", note), *delete)
            yield Problem("stale", f"This may be outdated: {stale}.", start, end, fixes)
        for other in view.conflicts_of(note):
            message = f"This contradicts {other.key}: {one_line(other.text, 200)}"
            yield Problem("conflict", message, start, end, (*delete, Fix("Keep both", start, end, "", note)))


def _front_matter(page: Page) -> Iterator[Problem]:
    if page.file not in (INBOX, CORRECTIONS) and (problem := parse_topic(page.text).problem):
        yield Problem("front-matter", f"The front matter cannot be read ({problem}).", 0, 3)
