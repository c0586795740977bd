"""What the files of a scope hold: their notes, free of secrets, and where each note stands."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, product

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.format.keys import dotted_key_for, key_for, normal_key
from notewell.notes.format.links import tags_in, without_code
from notewell.notes.format.markdown import Document, Entry, split_lines
from notewell.notes.format.model import CODEX, INBOX, KINDS, TEMPLATES, Note, kind_of, timestamp
from notewell.notes.format.text import one_line
from notewell.notes.format.topic import Topic, parse_topic
from notewell.notes.privacy.private import has_private_tag, private_spans
from notewell.notes.privacy.secrets import REDACTED, redact, redact_note, secret_values
from notewell.notes.store.files import TextFile
from notewell.notes.store.layout import CONFLICT_COPY, Layout, LinkedLayout

_MERGE_MARKERS = "holds the markers of a merge conflict, so its notes there are labelled. Resolve it."
# Parsing 10,000 notes takes longer than all else in a save, so a few source files stay parsed, by their checksums.
_KEPT_DOCUMENTS = 16
_documents: dict[str, tuple[int | None, Document]] = {}
_redact_heading = lru_cache(64)(redact)


def document_of(file: TextFile) -> Document:
    """It is shared, so edit only a copy. A missing or empty file has its usual headings."""
    checksum, document = _documents.get(str(file.path), (None, None))
    if document is None or checksum is None or checksum != file.checksum:
        document = Document(file.text() or TEMPLATES[file.path.name])
        _keep(file, document)
    return document


def _keep(file: TextFile, document: Document) -> None:
    if len(_documents) >= _KEPT_DOCUMENTS and str(file.path) not in _documents:
        _documents.clear()
    _documents[str(file.path)] = (file.checksum, document)


def changed_notes(layout: Layout, name: str, file: TextFile, since: int | None) -> tuple[list[Note], list[Note]] | None:
    """The notes that left a source file since it had that checksum, and those that came, as they are written.

    None if it takes the whole file to tell.
    """
    checksum, earlier = _documents.get(str(file.path), (None, None))
    if not (earlier and since and checksum == since and file.data):
        return None
    if not (reread := earlier.reread(file.text())):
        return None
    document, *sides = reread
    _keep(file, document)
    was, now = ([(entry.section, entry.key, entry.text) for entry in entries] for entries in sides)
    gone, came = [*(Counter(was) - Counter(now))], [*(Counter(now) - Counter(was))]
    # Bullets that repeat each other are one note, and one without a key takes whichever is free.
    keys = {key for _, key, _ in [*gone, *came]}
    if None in keys or (gone and sum(entry.key in keys for entry in document.entries()) != len(came)):
        return None
    blank = _blank(layout, name, file)
    return [_bullet_note(blank, Entry(*each)) for each in gone], [_bullet_note(blank, Entry(*each)) for each in came]


def written_notes(layout: Layout, name: str, file: TextFile) -> tuple[list[Note], str | None]:
    """A file's notes as they are written, secrets and all, and a warning about it. A keyless bullet's key is empty."""
    blank = _blank(layout, name, file)
    if name in layout.sources:
        document = document_of(file)
        notes = _public_notes(blank, document, file.text())
        return notes, f"{file.path} {_MERGE_MARKERS}" if document.has_merge_markers else None
    if re.search("[\ud800-\udfff]", name):
        raise NotewellError(f"The name of a file in {file.path.parent} is not UTF-8, so it is not read. Rename it.")
    size = f"{limits.NOTE_BYTES // limits.KB} KB"
    if isinstance(layout, LinkedLayout):
        from notewell.notes.store.linked import notes_in

        if len(file.data or b"") > limits.NOTE_BYTES and layout.scope != CODEX:
            return [], f"{file.path} is over a note's limit of {size}, so it is not read."
        return [*notes_in(layout, blank, file.text())], None
    topic = parse_topic(file.text())
    is_too_long = len(topic.text.encode()) > limits.NOTE_BYTES
    has_markers = "<<<<<<<" in topic.text and bool(re.search("(?m)^<{7}", without_code(topic.text)))
    has_markers |= any(line.startswith("<<<<<<<") for line in topic.front)
    is_copy = CONFLICT_COPY.search(name) is not None
    troubles = {
        f" {_MERGE_MARKERS}": has_markers,
        " is a copy that a sync tool made of a file that two machines changed. Merge the two.": is_copy,
        f" is over a note's limit of {size}, so it is not read. Split it.": is_too_long and layout.is_team,
        f" is over a note's limit of {size}, so only its start is searched. Split it.": is_too_long,
        f", {topic.problem}. Its text is read, and the file is left as it is.": topic.problem,
    }
    warning = next((f"{file.path}{words}" for words, applies in troubles.items() if applies), None)
    if not topic.text or (is_too_long and layout.is_team):
        return [], warning
    return [_topic_note(replace(blank, merge_conflict=has_markers or is_copy), topic)], warning


def with_keys(notes: list[Note], taken: set[str], earlier: Iterable[Note], allowed: Container[str]) -> list[Note]:
    """Gives each bullet without a key the one that it had `earlier`, or else one that is not `taken`."""
    written = {(note.file, note.key) for note in notes}
    had: dict[tuple[str, str], list[Note]] = {}
    for note in earlier:
        starts = (derive(note.text)[:60] for derive in (key_for, dotted_key_for))
        if (note.file, note.key) not in written and any(map(note.key.startswith, starts)):
            had.setdefault((note.file, note.text), []).append(note)
    texts = {number: redact_note("", note.text, allowed)[1] for number, note in enumerate(notes) if not note.key}
    keys: dict[int, str] = {}
    # Of bullets that are alike, those that are still under the same heading have the first choice.
    for needs_heading, number in product((True, False), texts):
        options = had.get((notes[number].file, texts[number]), [])
        fitting = (each for each in options if not needs_heading or each.section == notes[number].section)
        if number not in keys and (match := next(fitting, None)):
            options.remove(match)
            keys[number] = match.key
    taken = {*taken, *keys.values(), *(normal_key(note.key) for note in notes)}
    for number in (number for number in texts if number not in keys):
        keys[number] = key_for(texts[number], taken)
        taken.add(keys[number])
    return [replace(note, key=keys[number]) if number in keys else note for number, note in enumerate(notes)]


def as_served(note: Note, allowed: Container[str], *, is_filtered: bool) -> tuple[Note, bool]:
    """The note with its tags and without secrets, and whether it had one."""
    # Earlier releases saw neither through colour codes nor the private tags.
    is_filtered &= "\x1b" not in note.text and not has_private_tag(note.text)
    key, text = (note.key, note.text) if is_filtered else redact_note(note.key, note.text, allowed)
    tags = tuple(dict.fromkeys([*note.tags, *tags_in(text)]))
    if (key, text, tags) == (note.key, note.text, note.tags):
        return note, False
    return replace(note, key=key, text=text, tags=tags), (key, text) != (note.key, note.text)


def entries_of(note: Note, entries: Iterable[Entry]) -> list[Entry]:
    """The bullets that a note was read from: all that repeat it under its key, or else the first without a key."""
    if REDACTED in note.text:
        start = note.text.partition(REDACTED)[0]
        alike = (entry for entry in entries if entry.text.startswith(start))
        found = [entry for entry in alike if _is_served_as(entry, note)]
    else:
        found = [entry for entry in entries if entry.text == note.text]
    keyed = [entry for entry in found if entry.key == note.key]
    keyed = keyed or [entry for entry in found if entry.key and redact_note(entry.key, entry.text)[0] == note.key]
    keyless = [entry for entry in found if not entry.key]
    return keyed or sorted(keyless, key=lambda entry: entry.section != note.section)[:1]


def _is_served_as(entry: Entry, note: Note) -> bool:
    """Of the values that the filter suspects, the note still shows those that a person has allowed."""
    key, shown = entry.key or note.key, [value for value in secret_values(entry.text) if value in note.text]
    served = (redact_note(key, entry.text, allowed)[1] for allowed in ((), shown))
    return entry.text == note.text or note.text in served


def line_finder(layout: Layout, name: str) -> Callable[[Note], int]:
    """Gives the line, counted from 1, of each note in a source file."""
    try:
        lines = {entry: line + 1 for entry, line, _ in document_of(TextFile(layout.path(name))).spans()}
    except NotewellError:
        lines = {}
    by_text: dict[str, list[Entry]] = {}
    for entry in lines:
        by_text.setdefault(entry.text, []).append(entry)
    return lambda note: next((lines[entry] for entry in entries_of(note, by_text.get(note.text, lines))), 1)


def front_of(layout: Layout, note: Note) -> str:
    """The front matter of a topic, if it holds more than we would write."""
    topic = Topic() if note.file in layout.sources else parse_topic(TextFile(layout.path(note.file)).text())
    if not (topic.problem or topic.fields.keys() - {"kind", "key", "status", "cites"}):
        return ""
    return redact("".join(line.rstrip("\r\n") + "\n" for line in topic.front))


def _blank(layout: Layout, name: str, file: TextFile) -> Note:
    moment = timestamp(file.modified)
    return Note("", "", scope=layout.scope, file=name, created=moment, updated=moment)


def _public_notes(blank: Note, document: Document, text: str) -> list[Note]:
    """Without the bullets and headings that begin between private tags. A tag within a line must be closed."""
    # With a space added, only a tag that is never closed reaches past the end of the text.
    spans = [
        (start, end)
        for start, end in private_spans(f"{text} ")
        if end <= len(text) or text[start - 1 : start] in ("", "\n", "\r")
    ]
    if not spans:
        return [_bullet_note(blank, entry) for entry in document.entries()]
    starts = [0, *accumulate(map(len, split_lines(text)))]
    hidden = {line for start, end in spans for line in range(bisect(starts, start), bisect(starts, end - 1))}
    headings = {entry.section for entry, line, _ in document.spans() if not entry.text and line in hidden}
    notes = {
        entry: _bullet_note(blank, entry) for entry, line, _ in document.spans() if entry.text and line not in hidden
    }
    return [replace(note, section="") if entry.section in headings else note for entry, note in notes.items()]


def _bullet_note(blank: Note, entry: Entry) -> Note:
    return Note(
        key=entry.key or "",
        text=entry.text,
        kind=kind_of(blank.file, entry.section),
        scope=blank.scope,
        file=blank.file,
        section=_redact_heading(entry.section),
        pending=blank.file == INBOX,
        updated=blank.updated,
        merge_conflict=entry.merge_conflict,
    )


def _topic_note(blank: Note, topic: Topic) -> Note:
    kind = (topic.get("kind") or topic.get("type") or "").lower()
    # A team has no journal, so its files say what they cite. Only what the text names too is believed.
    cites = (topic.get("cites") or "").split(", ") if blank.scope == "team" else []
    return replace(
        blank,
        key=normal_key(topic.get("key") or blank.file.rpartition("/")[2][:-3]),
        text=topic.text,
        kind=kind if kind in KINDS else "fact",
        pending=topic.get("status") == "pending",
        description=one_line(redact(topic.get("description") or ""), limits.LINE_CHARACTERS) or None,
        tags=tuple(redact(tag).casefold() for tag in topic.tags()),
        cites=tuple(redact(cite) for cite in cites if cite and re.split("[/#]", cite)[-1] in topic.text),
    )
