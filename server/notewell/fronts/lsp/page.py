"""A memory file as it stands in an editor, and the project that it belongs to."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from notewell import runner
from notewell.errors import NotewellError
from notewell.notes.format.keys import dotted_key_for, key_for, normal_key
from notewell.notes.format.links import Link, links_in
from notewell.notes.format.markdown import Document, split_lines
from notewell.notes.format.model import TEAM_FOLDER, TEMPLATES, Note
from notewell.notes.format.topic import parse_topic
from notewell.notes.index.notebook import Notebook
from notewell.notes.privacy.secrets import redact_note
from notewell.notes.project.opening import Caller, Project
from notewell.notes.project.runtime import Runtime
from notewell.notes.project.view import View
from notewell.notes.store.state import read_manifest


@dataclass(frozen=True, slots=True)
class Part:
    """A note or a heading, from `start` to `end`. A written key starts at `key_start`. A heading has no `text`."""

    key: str
    text: str
    section: str
    start: int
    end: int
    key_start: int | None = None


class Page:
    """`file` is its name in the `notebook`. Its text may not have been saved yet."""

    def __init__(self, view: View, notebook: Notebook, file: str, text: str) -> None:
        self.view, self.notebook, self.file, self.text = view, notebook, file, text

    @cached_property
    def parts(self) -> list[Part]:
        if self.file not in TEMPLATES:
            topic = parse_topic(self.text)
            key = normal_key(topic.get("key") or Path(self.file).stem)
            return [Part(key, topic.text, "", 0, len(self.text))] if topic.text else []
        starts, parts = [0, *accumulate(map(len, split_lines(self.text)))], []
        for entry, line, count in Document(self.text).spans():
            start, end = starts[line], starts[min(line + count, len(starts) - 1)]
            separator = self.text.find("::", start, end)
            at = self.text.rfind(entry.key, start, separator) if entry.key else -1
            key = entry.key or (self._derived_key(entry.text) if entry.text else "")
            parts.append(Part(key, entry.text, entry.section, start, end, at if at >= 0 else None))
        return parts

    @cached_property
    def links(self) -> list[Link]:
        return links_in(self.text)

    def part_at(self, offset: int) -> Part | None:
        before = self.parts[: bisect_right(self.parts, offset, key=lambda part: part.start)][-1:]
        return next((part for part in before if part.text and (offset < part.end or part.end == len(self.text))), None)

    def link_at(self, offset: int) -> Link | None:
        return next((link for link in self.links if link.start - 2 <= offset <= link.end + 2), None)

    def keyed(self, name: str) -> list[Part]:
        return self._by_key.get(normal_key(name), [])

    def saved(self, part: Part) -> Note | None:
        """The note that a part is, if it is in the file on disk as it stands here."""
        notes = self.notebook.under(part.key) + self.notebook.stating(part.text)
        notes = [note for note in notes if note.file == self.file]
        exact = next((note for note in notes if note.text == part.text), None)
        return exact or next(
            (note for note in notes if note.text == redact_note(part.key, part.text, self.view.project.allowed)[1]),
            None,
        )

    def _derived_key(self, text: str) -> str:
        """A bullet that an earlier release read keeps the key that it got then."""
        key, dotted = key_for(text), dotted_key_for(text)
        return dotted if dotted != key and dotted in self.notebook else key

    @cached_property
    def _by_key(self) -> dict[str, list[Part]]:
        found: dict[str, list[Part]] = {}
        for part in (part for part in self.parts if part.text):
            found.setdefault(normal_key(part.key), []).append(part)
        return found


@contextmanager
def open_page(runtime: Runtime, path: Path, text: str, workspace: Sequence[str]) -> Iterator[Page | None]:
    """None for any file that is not memory. Of a project's worktrees, one in the `workspace` is preferred."""
    for cwd, scope in _candidates(runtime, path, workspace):
        page = None
        with suppress(NotewellError, OSError), View(Project(Caller(runtime, cwd, "editor"), scope).load()) as view:
            runner.catch_up(view)
            for notebook in view.notebooks.values():
                if file := notebook.layout.file_at(path):
                    page = Page(view, notebook, file, text)
                    yield page
                    break
        if page:
            return
    yield None


def _candidates(runtime: Runtime, path: Path, workspace: Sequence[str]) -> list[tuple[str, str]]:
    if path.parent.name == TEAM_FOLDER:
        return [(str(path.parent.parent), "project")]
    folder = path.parent.parent if path.parent.name == "topics" else path.parent
    if folder.resolve() == runtime.home / "user":
        return [*((cwd, "project") for cwd in workspace), (str(runtime.home), "user")]
    with suppress(NotewellError, OSError):
        if folder.parent.name == "memory" and isinstance(canonical := read_manifest(folder).get("canonical"), str):
            return [(cwd, "project") for cwd in [*workspace, canonical]]
    return []
