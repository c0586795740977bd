"""Any Markdown file or folder. A file with front matter is one note; in any other, each bullet is one."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

from notewell.exchange import vault
from notewell.exchange.batch import MARKDOWN, ImportBatch
from notewell.notes.markdown import Document, inert_lines, split_lines
from notewell.notes.model import CORRECTIONS, ENVIRONMENT, INBOX, TEMPLATES, kind_of, timestamp
from notewell.notes.topic import parse_topic

_RUNS_ON = re.compile(r"(?!#|```|~~~|<!--|---|[>|])\S")
# Without such a heading, the bullets under it would say the opposite.
_REVERSING = re.compile(r"(?i)\b(?:never|not|don['’]?ts?|avoid|forbidden|banned|deprecated|rejected|anti-?patterns?)\b")
_NO_TEXT = re.compile(r"\s*+(?:#{1,6}(?:\s.*)?|[-*_=\s]*+)\s*$")


def detect(path: Path, names: set[str]) -> bool:
    return path.is_dir() or path.suffix.lower() in MARKDOWN


def read(batch: ImportBatch, source: Path) -> None:
    for path, _ in batch.walk(source) if source.is_dir() else [(source, "")]:
        read_file(batch, path, is_source=path.name in (ENVIRONMENT, CORRECTIONS))


def read_file(
    batch: ImportBatch, path: Path, *, is_source: bool = False, is_pointer: Callable[[str], bool] = lambda _: False
) -> None:
    """A source is a file in our own format, whose bullets are taken as they are."""
    if not (text := batch.read(path)):
        return
    topic = parse_topic(text)
    if topic.front and path.name not in ("MEMORY.md", *TEMPLATES):
        vault.read_note(batch, path, topic)
        return
    front = len(topic.front)
    del topic  # It holds a copy of the text, which can be large.
    document = Document(text)
    batch.check_count(len(document.entries()))
    lines = split_lines(text)
    usual = {"updated": timestamp(path.stat().st_mtime), "pending": is_source and path.name == INBOX}
    unread = set(range(front + 2 if front else 0, len(lines)))
    for _, line, count in document.spans():
        unread.difference_update(range(line, line + count))
    headings = [number for number, line in enumerate(lines) if re.match(r"#{1,6} ", line)]
    for entry, line, count in document.spans():
        if not entry.text or line < front:
            continue
        if is_pointer(entry.text):
            batch.skip(path, line + 1, "It only points to a file, which is imported.")
            continue
        key, note = entry.key, entry.text
        kind = kind_of(path.name if is_source else INBOX, entry.section)
        if not is_source:
            if key and not re.fullmatch(r"[\w.-]+", key):
                key, note = None, f"{key} :: {note}"
            note = " ".join([note, *_take_run_on(lines, unread, line + count)])
            above = bisect(headings, line)
            heading = lines[headings[above - 1]].strip("#: \r\n") if above else ""
            if _REVERSING.search(heading):
                note = f"{heading}: {note}"
                kind = "constraint" if kind == "fact" else kind
        batch.add(path, line + 1, note, {**usual, "key": key, "kind": kind, "section": entry.section})
    for first, last in _paragraphs(lines, unread):
        if path.name == "MEMORY.md":
            batch.add(path, first + 1, "".join(lines[first : last + 1]), usual)
        else:
            reason = "It is not a bullet." if first == last else f"Up to line {last + 1} is no bullet."
            batch.skip(path, first + 1, reason)


def _take_run_on(lines: list[str], unread: set[int], number: int) -> Iterator[str]:
    """In Markdown a bullet runs on to the next blank line, indented or not."""
    while number in unread and _RUNS_ON.match(lines[number]):
        unread.remove(number)
        yield lines[number].strip()
        number += 1


def _paragraphs(lines: list[str], unread: set[int]) -> Iterator[tuple[int, int]]:
    """The first and last line of each run of prose or code."""
    code = inert_lines(lines)
    held = [n in unread and (n in code or not _NO_TEXT.match(line)) for n, line in enumerate(lines)]
    for is_text, run in groupby(range(len(lines)), held.__getitem__):
        numbers = list(run)
        if is_text:
            yield numbers[0], numbers[-1]
