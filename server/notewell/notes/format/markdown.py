"""A source file as a list of blocks, edited without touching any other line."""

from __future__ import annotations

import copy
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from notewell.notes.format.model import KINDS

_SECTIONS = {section.casefold() for _, section in KINDS.values()}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BULLET = re.compile(r"\s*+(?:[-*+•]|\d{1,3}[.)])[ \t\xa0]++(?=\S)")
_RULE = re.compile(r"[-*_\s]++$")
_HEADING = re.compile(r"\s*+(#{1,6}+)(\s*+)(.*)")
_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)")
# An indented line can join the bullet above it, and the end of a comment can hide all that is above it.
_REACHES_OUT = re.compile(r"(?:^|[\r\n])[^\S\r\n]++\S|-->")
# These decide how lines far from them are read.
_PRIVATE = re.compile(r"(?i:private)[ \t]*+(?:>|&gt;)")
_FAR_REACHING = re.compile(r"```|~~~|<!--|-->|<{7}|>{7}|" + _PRIVATE.pattern)
_CHUNK = 4096
_SEPARATOR = re.compile(r"[ \t\xa0]::[ \t\xa0]")


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """A bullet. One written without a key has None."""

    section: str
    key: str | None
    text: str
    merge_conflict: bool = False


class Document:
    """Any text parses, and `str(document)` gives it back unchanged. A part of a file begins under a `section`."""

    def __init__(self, text: str, section: str = "") -> None:
        self._blocks: list[str] = []
        self._entries: list[Entry | None] = []
        # A heading stands in the list of entries as one without text, so that it can be found again.
        self._headings: dict[str, Entry] = {}
        first_end = re.search(r"\r\n|\r|\n", text)
        self._newline = first_end.group() if first_end else "\n"
        self._may_misread = self.has_merge_markers = False
        self._may_hide = _PRIVATE.search(text) is not None
        self._parse(split_lines(text), section)

    def __str__(self) -> str:
        return "".join(self._blocks)

    def entries(self) -> list[Entry]:
        return [entry for entry in self._entries if entry and entry.text]

    def without_bullets(self) -> str:
        """The text with a blank line for each line of a note."""
        pairs = zip(self._blocks, self._entries, strict=True)
        return "".join(re.sub(r"[^\r\n]+", "", block) if entry and entry.text else block for block, entry in pairs)

    def copy(self) -> Document:
        other = copy.copy(self)
        other._blocks, other._entries, other._headings = [*self._blocks], [*self._entries], {**self._headings}
        other._may_misread = False
        return other

    def reread(self, text: str) -> tuple[Document, list[Entry], list[Entry]] | None:
        """The document of a later text, and the bullets around the difference as they were and as they are.

        It parses only those lines. None if the difference may change how other lines are read.
        """
        old, starts = str(self), [*accumulate(map(len, self._blocks), initial=0)]
        shorter = min(len(old), len(text))
        head = _agreeing(shorter, lambda a, b: old[a:b] == text[a:b])
        tail = _agreeing(shorter - head, lambda a, b: old[-b : len(old) - a] == text[-b : len(text) - a])
        count = len(self._blocks)
        first = next(filter(self._is_apart, range(bisect(starts, head) - 2, -1, -1)), None)
        last = next(filter(self._is_apart, range(bisect(starts, len(old) - tail), count)), count)
        if first is None or self.has_merge_markers or self._may_hide or not (opening := self._entries[first]):
            return None
        parts = [each[starts[first] : starts[last] + len(each) - len(old)] for each in (old, text)]
        was, now = self._entries[first:last], Document(parts[1], opening.section)
        headings = [[entry for entry in each if entry and not entry.text] for each in (was, now._entries)]
        names = [[heading.section for heading in each] for each in headings]
        if names[0] != names[1] or any(map(_FAR_REACHING.search, parts)):
            return None
        other, successors = self.copy(), dict(zip(*headings, strict=True))
        other._blocks[first:last], other._entries[first:last] = now._blocks, now._entries
        other._headings = {name: successors.get(heading, heading) for name, heading in self._headings.items()}
        return other, [entry for entry in was if entry and entry.text], now.entries()

    def reads_back(self) -> bool:
        """Whether the edited text parses to the entries that it should. Plain edits need no parsing to be sure."""
        if not self._may_misread:
            return True
        meant, read = ([(e.section, e.key, e.text) for e in each.entries()] for each in (self, Document(str(self))))
        return meant == read

    def spans(self) -> Iterator[tuple[Entry, int, int]]:
        """Each entry and heading with its first line, counted from 0, and its number of lines."""
        line = 0
        for block, entry in zip(self._blocks, self._entries, strict=True):
            count = block.count("\n") or block.count("\r") or 1
            if entry:
                yield entry, line, count
            line += count

    def add(self, section: str, key: str, text: str) -> None:
        """Puts a note first under its heading, as Kilo does, and as far indented as the note below it."""
        heading = self._headings.get(section.casefold()) or self._add_heading(section)
        position = self._entries.index(heading) + 1
        # Formatters leave a blank line between a heading and its list.
        if self._is_note(position + 1) and not self._block(position).strip():
            position += 1
        self._end_line(position - 1)
        below = self._block(position)
        indent = below[: len(below) - len(below.lstrip(" \t"))] if self._is_note(position) else ""
        line = f"{indent}- {key} :: {text}{self._newline}"
        needs_gap = below and _continues(split_lines(below)[0], line)
        self._blocks[position:position] = [line, self._newline] if needs_gap else [line]
        entry = Entry(heading.section, key, text)
        self._entries[position:position] = [entry, None] if needs_gap else [entry]
        self._note_edit(line, below)

    def replace(self, old: Entry, key: str, text: str) -> None:
        position = self._entries.index(old)
        block = self._blocks[position]
        bullet = _BULLET.match(block)
        ending = block[len(block.rstrip("\r\n")) :]
        self._blocks[position] = f"{bullet.group() if bullet else '- '}{key} :: {text}{ending}"
        self._entries[position] = Entry(old.section, key, text)
        self._note_edit(block, self._blocks[position])

    def remove(self, entry: Entry) -> None:
        position = self._entries.index(entry)
        self._note_edit(self._blocks[position], self._block(position + 1))
        del self._blocks[position], self._entries[position]

    def _block(self, position: int) -> str:
        return self._blocks[position] if position < len(self._blocks) else ""

    def _is_apart(self, position: int) -> bool:
        """Whether it is a bullet or a heading that the lines above it cannot take in."""
        return self._entries[position] is not None and not self._blocks[position][0].isspace()

    def _is_note(self, position: int) -> bool:
        entry = self._entries[position] if position < len(self._entries) else None
        return bool(entry and entry.text)

    def _note_edit(self, *blocks: str) -> None:
        self._may_misread |= any(_REACHES_OUT.search(block) for block in blocks)

    def _add_heading(self, section: str) -> Entry:
        if self._blocks:
            self._end_line(len(self._blocks) - 1)
            if self._blocks[-1].strip():
                self._append(self._newline, None)
        heading = self._headings[section.casefold()] = Entry(section, None, "")
        self._append(f"## {section}{self._newline}", heading)
        return heading

    def _end_line(self, position: int) -> None:
        if not self._blocks[position].endswith(("\n", "\r")):
            self._blocks[position] += self._newline

    def _append(self, block: str, entry: Entry | None) -> None:
        self._blocks.append(block)
        self._entries.append(entry)

    def _parse(self, lines: list[str], section: str) -> None:
        inert = inert_lines(lines)
        number, is_in_merge = 0, False
        while number < len(lines):
            line, end, entry = lines[number], number + 1, None
            if number in inert:
                pass
            elif (bullet := _BULLET.match(line)) and not _RULE.match(line):
                while end < len(lines) and end not in inert and _continues(lines[end], line):
                    end += 1
                body = " ".join(part.strip() for part in [line[bullet.end() :], *lines[number + 1 : end]])
                entry = _entry(section, body, is_in_merge)
            elif line.startswith(("<<<<<<<", ">>>>>>>")):
                is_in_merge = line[0] == "<"
                self.has_merge_markers |= is_in_merge
            elif name := _section_name(line):
                section, entry = name, Entry(name, None, "")
                self._headings.setdefault(name.casefold(), entry)
            self._append("".join(lines[number:end]), entry)
            number = end


def _agreeing(most: int, agree: Callable[[int, int], bool]) -> int:
    """For how many characters two texts agree. Comparing a chunk at a time copies the least."""
    start = next((each for each in range(0, most, _CHUNK) if not agree(each, min(each + _CHUNK, most))), most)
    return start + bisect(range(start + 1, min(start + _CHUNK, most) + 1), False, key=lambda end: not agree(start, end))


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, it breaks only where an editor would."""
    return _LINE.findall(text)


def inert_lines(lines: list[str]) -> set[int]:
    """The lines of code blocks and comments."""
    return {number for first, last in inert_spans(lines) for number in range(first, last + 1)}


def inert_spans(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The first and last line of each. One that is never closed hides nothing, so no note can vanish."""
    unclosed: set[str] = set()
    number = 0
    while number < len(lines):
        fence = _FENCE.match(lines[number])
        closer = fence.group(1) if fence else "-->" if lines[number].lstrip().startswith("<!--") else ""
        if closer and closer[0] not in unclosed:
            rest = range(number + 1 if fence else number, len(lines))
            end = next((n for n in rest if _closes(lines[n], closer)), None)
            if end is None:
                unclosed.add(closer[0])
            else:
                yield number, end
                number = end
        number += 1


def _closes(line: str, closer: str) -> bool:
    if closer == "-->":
        return closer in line
    return line.lstrip().startswith(closer) and not line.strip().strip(closer[0])


def _continues(line: str, bullet: str) -> bool:
    if _BULLET.match(line):
        # "Never:" and the items under it mean the opposite apart. With a key, Kilo reads an item as a note of its own.
        return _depth(line) > _depth(bullet) + 1 and not _SEPARATOR.search(line)
    return line[0] in " \t" and bool(line.strip()) and line.lstrip()[0] != "#"


def _depth(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _entry(section: str, body: str, is_in_merge: bool) -> Entry:
    if separator := _SEPARATOR.search(body):
        return Entry(section, body[: separator.start()].strip(), body[separator.end() :].strip(), is_in_merge)
    return Entry(section, None, body, is_in_merge)


def _section_name(line: str) -> str | None:
    heading = _HEADING.match(line)
    if not heading:
        return None
    name = heading.group(3).strip("#:* \t\r\xa0")
    is_section = (heading.group(1) == "##" and heading.group(2)) or name.casefold() in _SECTIONS
    return name if is_section else None
