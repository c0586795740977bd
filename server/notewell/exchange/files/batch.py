"""What a reader found in somebody's files, and what it had to skip."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from notewell import limits
from notewell.errors import NotewellError
from notewell.notes.documents.pieces import Piece
from notewell.notes.format.digest import parse_digest
from notewell.notes.format.model import KINDS, OTHER_KINDS, SCOPES, Digest, Note, seconds_of, timestamp
from notewell.notes.privacy.private import is_left_open, private_spans, without_private
from notewell.notes.store.files import read_bytes, text_of
from notewell.notes.store.home import decode
from notewell.results import Skipped

MARKDOWN = (".md", ".markdown", ".txt", ".mdc")
NOT_MARKDOWN = "It is not Markdown."
_START_BYTES = 64 * limits.KB


@dataclass
class ImportBatch:
    """A note's `path` and `line` say where it was read. Its key, scope and source are empty if it had none."""

    format: str
    notes: list[Note] = field(default_factory=list)
    digests: list[Digest] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    # What was left out as it says nothing, and so is no cause of a failure.
    passed_over: list[Skipped] = field(default_factory=list)
    # The name of the project that it is read for, and by their texts the notes that were cut from a document.
    project: str = ""
    pieces: dict[str, Piece] = field(default_factory=dict)
    # By their paths, the formats of notes that came from other batches.
    formats: dict[str | None, str] = field(default_factory=dict)
    _bytes: int = 0

    def absorb(self, other: ImportBatch) -> None:
        self.notes += other.notes
        self.skipped += other.skipped
        self.passed_over += other.passed_over
        self.pieces |= other.pieces
        self.formats |= {note.path: other.format for note in other.notes}
        self.check_count()

    def files_in(self, source: Path) -> Iterator[Path]:
        """A file, or the Markdown files of a folder."""
        return (path for path, _ in self.walk(source)) if source.is_dir() else iter([source])

    def walk(self, folder: Path, *, report_others: bool = True) -> Iterator[tuple[Path, str]]:
        """Each Markdown file, with the first part of its path. Hidden ones hold settings, caches and trash."""
        tree = os.walk(folder, onerror=lambda error: self.skip(error.filename, None, str(error.strerror)))
        for parent, folders, names in tree:
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
            for path in (Path(parent, name) for name in [*sorted(names), *folders] if not name.startswith(".")):
                if path.is_symlink():
                    self.skip(path, None, "It is a symbolic link. Import it by its own path.")
                elif path.is_file() and path.suffix.lower() in MARKDOWN:
                    yield path, path.relative_to(folder).parts[0]
                elif path.is_file() and report_others:
                    self.skip(path, None, NOT_MARKDOWN)

    def read_digest(self, path: Path) -> None:
        if (text := self.read(path)) and text.strip():
            self.add_digest(parse_digest(text, path.name, path.stat().st_mtime))

    def read(self, path: Path) -> str | None:
        """A file's text. One that cannot be read is skipped."""
        data, text = b"", None
        try:
            data = read_bytes(path, limits.IMPORT_BYTES)
            text = text_of(data)
        except OSError as error:
            self.skip(path, None, f"It cannot be read ({error.strerror}). Check its permissions.")
        except NotewellError as error:
            too_long = f"It is over {limits.IMPORT_BYTES // limits.MB} MB, so it is not read. Split it."
            self.skip(path, None, too_long if error.code == "too_large" else "It is not a regular file.")
        except ValueError as error:
            self.skip(path, None, str(error))
        self._bytes += len(data)
        if self._bytes > limits.IMPORT_BYTES:
            raise too_large(f"{limits.IMPORT_BYTES // limits.MB} MB")
        if text and max(text.count("\n"), text.count("\r")) > limits.IMPORT_LINES:
            raise too_large(f"{limits.IMPORT_NOTES:,} entries or {limits.IMPORT_LINES:,} lines")
        # The tags may stand around several notes. In other formats they are within one.
        if text and path.suffix.lower() in MARKDOWN and (spans := [*private_spans(text)]):
            rest = " The tag is never closed, so that is all the rest." if is_left_open(text) else ""
            self.pass_over(path, text.count("\n", 0, spans[0][0]) + 1, f"What is marked as private was left out.{rest}")
            return without_private(text, keeps_lines=True)
        return text

    def add(self, path: Path | str, line: int | None, text: str, fields: Mapping[str, Any]) -> None:
        """Takes a note. Of its `fields`, any that is missing or makes no sense has its default."""
        given = {name: value for name, value in fields.items() if isinstance(value, str) and value}
        kind, scope = given.get("kind", "").strip().lower(), given.get("scope")
        created, updated = (moment(given.get(name)) for name in ("created", "updated"))
        cites = fields.get("cites")
        note = Note(
            key=given.get("key", ""),
            text=text,
            kind=kind if kind in KINDS else OTHER_KINDS.get(kind, "fact"),
            scope=scope if scope in SCOPES else "",
            section=given.get("section", ""),
            pending=fields.get("pending") is True,
            source=given.get("source", ""),
            created=created or updated,
            updated=updated or created,
            session=given.get("session"),
            branch=given.get("branch"),
            cites=tuple(each for each in cites if isinstance(each, str)) if isinstance(cites, list) else (),
            quote=given.get("quote"),
            front=given.get("front", ""),
            path=str(path),
            line=line,
        )
        self.notes.append(note)
        self.check_count()

    def add_digest(self, digest: Digest) -> None:
        self.digests.append(digest)
        self.check_count()

    def skip(self, path: Path | str, line: int | None, reason: str) -> None:
        """The reason never names the path: whoever shows it puts that in front."""
        self.skipped.append(Skipped(path=str(path), line=line, reason=reason))
        self.check_count()

    def pass_over(self, path: Path | str, line: int | None, reason: str) -> None:
        self.passed_over.append(Skipped(path=str(path), line=line, reason=reason))

    def check_count(self, coming: int = 0) -> None:
        if coming + len(self.notes) + len(self.digests) + len(self.skipped) > limits.IMPORT_NOTES:
            raise too_large(f"{limits.IMPORT_NOTES:,} entries")


def start_of(path: Path) -> str:
    """Enough of a file to tell its format. Empty if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return decode(file.read(_START_BYTES), "ignore").replace("\r", "\n")
    return ""


def parse_json(text: str, *, strict: bool = True) -> Any:
    if sum(map(text.count, ",[{")) > limits.IMPORT_VALUES:
        raise too_large(f"{limits.IMPORT_NOTES:,} entries or {limits.IMPORT_VALUES:,} JSON values")
    return json.loads(text, strict=strict)


def moment(stamp: object) -> str:
    """A date as we write it, and no later than now; empty if it is none."""
    seconds = seconds_of(stamp) if stamp else None
    return timestamp(min(seconds, time.time())) if seconds and seconds > 0 else ""


def too_large(limit: str) -> NotewellError:
    return NotewellError(f"That is over {limit}, so nothing was imported. Import it in parts.", "too_large")
