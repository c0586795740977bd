"""Recognising what a path holds, and reading it. Nothing here writes."""

from __future__ import annotations

import os
import re
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, takewhile
from pathlib import Path
from urllib.parse import unquote

from notewell.errors import NotewellError
from notewell.exchange import jsonl, vault
from notewell.exchange.batch import ImportBatch
from notewell.notes.digest import parse_digest
from notewell.notes.markdown import TEMPLATES, Document, inert_lines, split_lines
from notewell.notes.model import CORRECTIONS, ENVIRONMENT, INBOX, PROJECT, kind_of, timestamp
from notewell.notes.topic import parse_topic

_MARKDOWN = (".md", ".markdown", ".txt")
_POINTER = re.compile(r"\W{0,4}\[[^\]]{0,200}\]\(<?([^)>]{1,300}\.md)>?\)")
_RUNS_ON = re.compile(r"(?!#|```|~~~|<!--|---|[>|])\S")
# Without such a heading, the bullets under it would say the opposite.
_REVERSING = re.compile(r"(?i)\b(?:never|not|don['’]?ts?|avoid|forbidden|banned|deprecated|rejected|anti-?patterns?)\b")
_NO_TEXT = re.compile(r"\s*+(?:#{1,6}(?:\s.*)?|[-*_=\s]*+)\s*$")


def read(path: Path) -> ImportBatch:
    if not path.exists():
        raise NotewellError(f"{path} does not exist. Name a memory folder, an export or a Markdown file.", "not_found")
    if path.is_dir():
        return _read_folder(next(filter(Path.is_dir, _usual_places(path)), path))
    if jsonl.is_jsonl(path):
        jsonl.read_export(batch := ImportBatch("jsonl"), path)
    elif path.suffix.lower() in _MARKDOWN:
        _read_markdown(batch := ImportBatch("markdown"), path)
    else:
        raise NotewellError(f"{path} is neither Markdown nor .jsonl. For a YAML seed, use `notewell seed`.", "invalid")
    return batch


def _usual_places(folder: Path) -> list[Path]:
    is_holder = folder.name in (".orca", ".openorca") or (folder / "memory" / "MEMORY.md").is_file()
    return [folder / ".orca" / "memory", *([folder / "memory"] if is_holder else [])]


def _read_folder(folder: Path) -> ImportBatch:
    batch = ImportBatch(_format_of(folder))
    for path in _files(batch, folder):
        first, depth = path.relative_to(folder).parts[0], len(path.relative_to(folder).parts)
        if batch.format == "kilo" and first in ("MEMORY.md", "trash"):
            continue
        if batch.format == "lil-memory" and (depth == 1 or first == "imports"):
            batch.skip(path, None, "lil-memory does not count it as a note. Import it by its own path.")
        elif batch.format in ("kilo", "vault") and first == "sessions":
            if (text := batch.read(path)) and text.strip():
                batch.digests.append(parse_digest(text, path.name, path.stat().st_mtime))
        elif batch.format in ("markdown", "openorca") or (
            depth == 1 and first in (*TEMPLATES, "MEMORY.md") and _is_list(batch, first)
        ):
            _read_markdown(batch, path)
        elif (text := batch.read(path)) is not None:
            vault.read_note(batch, path, parse_topic(text), is_pending=first == "inbox")
    return batch


def _is_list(batch: ImportBatch, name: str) -> bool:
    return batch.format == ("claude" if name == "MEMORY.md" else "kilo")


def _format_of(folder: Path) -> str:
    names = {path.name for path in folder.iterdir()}
    if vault.MARK in names:
        return "vault"
    if ".lil-memory" in names:
        return "lil-memory"
    sources = names & {PROJECT, ENVIRONMENT, CORRECTIONS}
    if len(sources) > 1 or (sources and names & {"state.json", "manifest.json"}):
        return "kilo"
    if "MEMORY.md" in names:
        return "claude"
    return "openorca" if any(re.fullmatch(r"\d{8}-[0-9a-f]{6}\.md", name) for name in names) else "markdown"


def _files(batch: ImportBatch, folder: Path) -> Iterator[Path]:
    """Hidden files and folders hold settings, caches and trash."""
    for top, folders, names in os.walk(
        folder, onerror=lambda error: batch.skip(error.filename, None, str(error.strerror))
    ):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for path in (Path(top, name) for name in [*sorted(names), *folders] if not name.startswith(".")):
            if path.is_symlink():
                batch.skip(path, None, "It is a symbolic link. Import it by its own path.")
            elif path.is_file() and path.suffix.lower() in _MARKDOWN:
                yield path
            elif path.is_file() and batch.format != "kilo":
                batch.skip(path, None, "It is not Markdown.")


def _read_markdown(batch: ImportBatch, path: Path) -> None:
    """A file with front matter is one note. In any other, each bullet is one."""
    text = batch.read(path) or ""
    topic, is_index = parse_topic(text), path.name == "MEMORY.md"
    if topic.front and not is_index and path.name not in TEMPLATES:
        vault.read_note(batch, path, topic)
        return
    lines, usual = split_lines(text), {"updated": timestamp(path.stat().st_mtime) if text else ""}
    unread = set(range(len(topic.front) + 2 if topic.front else 0, len(lines)))
    is_source = batch.format == "kilo" or path.name in (ENVIRONMENT, CORRECTIONS)
    spans = [*Document(text).spans()]
    unread -= {number for _, line, count in spans for number in range(line, line + count)}
    headings = [number for number, line in enumerate(lines) if re.match(r"#{1,6} ", line)]
    for entry, line, count in (span for span in spans if span[0].text and span[1] > len(topic.front) - 1):
        pointer = _POINTER.match(entry.text) if is_index and batch.format == "claude" else None
        if pointer and os.path.isfile(path.parent / unquote(pointer[1])):
            batch.skip(path, line + 1, "It only points to a file, which is imported.")
            continue
        key, note, kind = entry.key, entry.text, kind_of(path.name if is_source else INBOX, entry.section)
        if not is_source:
            if key and not re.fullmatch(r"[\w.-]+", key):
                key, note = None, f"{key} :: {note}"
            # In Markdown a bullet runs on to the next blank line, indented or not.
            for number in takewhile(
                lambda n: n in unread and _RUNS_ON.match(lines[n]), range(line + count, len(lines))
            ):
                note += f" {lines[number].strip()}"
                unread.remove(number)
            above = bisect(headings, line)
            heading = lines[headings[above - 1]].strip("#: \r\n") if above else ""
            if _REVERSING.search(heading):
                note, kind = f"{heading}: {note}", "constraint" if kind == "fact" else kind
        fields = {
            "key": key,
            "kind": kind,
            "section": entry.section,
        }
        batch.add(path, line + 1, note, {**usual, **fields, "pending": is_source and path.name == INBOX})
    for first, last in _paragraphs(lines, unread):
        if is_index:
            batch.add(path, first + 1, "".join(lines[first : last + 1]), usual)
        else:
            batch.skip(
                path, first + 1, "It is not a bullet." if first == last else f"Up to line {last + 1} is no bullet."
            )


def _paragraphs(lines: list[str], unread: set[int]) -> Iterator[tuple[int, int]]:
    """The first and last line of each run of prose or code."""
    code = inert_lines(lines)
    held = [n in unread and (n in code or not _NO_TEXT.match(line)) for n, line in enumerate(lines)]
    for is_text, run in groupby(range(len(lines)), held.__getitem__):
        numbers = list(run)
        if is_text:
            yield numbers[0], numbers[-1]
