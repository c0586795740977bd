"""The user's own sentences, one file a day. They show what is said again, and `learn` offers them to an agent."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from notewell.errors import NotewellError
from notewell.notes.keys import sha1
from notewell.notes.model import timestamp
from notewell.notes.text import outline
from notewell.store.files import delete, make_folder, private, write_files, write_json
from notewell.store.home import read_object


class Saying(NamedTuple):
    """`weight` says how much it sounds like a rule. It is 0 for a task, a question or small talk."""

    weight: int
    session: str
    time: str
    text: str


class Said:
    """It reads the files once, and passes over damaged lines. Writers hold the folder's lock."""

    def __init__(self, internal: Path) -> None:
        self._folder = internal / "said"
        self._seen = self._folder / "seen.json"

    def add(self, sayings: Iterable[Saying]) -> None:
        if lines := _format(sayings):
            make_folder(self._folder)
            with open(self._folder / f"{timestamp()[:10]}.jsonl", "ab", opener=private) as file:
                file.write(b"\n" + lines)

    def add_past(self, sayings: Iterable[Saying], change: str) -> None:
        """They go under their own days, in files that are named after the import that brought them."""
        days = groupby(sorted(sayings, key=lambda saying: saying.time), lambda saying: saying.time[:10])
        if files := [(self._folder / f"{day}.{change}.jsonl", _format(some)) for day, some in days]:
            make_folder(self._folder)
            write_files(files, durable=False)

    def drop_past(self, change: str) -> None:
        for path in self._folder.glob(f"*.{change}.jsonl"):
            delete(path)

    def all(self) -> list[Saying]:
        """Oldest first."""
        return _sayings(self._lines())

    def holding(self, words: Collection[str], least: int) -> list[Saying]:
        """Those with a weight that may hold at least so many of these words. There can be tens of thousands."""
        lines, folded = self._weighty
        hits = Counter(number for word in words for number, line in enumerate(folded) if word in line)
        return _sayings(lines[number] for number, count in hits.items() if count >= least)

    def of(self, session: str) -> list[Saying]:
        name = re.escape(json.dumps(session, ensure_ascii=False).encode(errors="replace"))
        line = re.compile(rb'\{"weight": \d+, "session": ' + name + rb".*")
        return _sayings(line.findall(self._content))

    def count(self) -> int:
        return sum(1 for _ in self._lines())

    def seen(self) -> set[str]:
        """The marks of the sentences that an agent or a model has read."""
        with suppress(NotewellError, TypeError):
            return {*map(str, read_object(str(self._seen), "").get("marks", ()))}
        return set()

    def see(self, marks: Iterable[str]) -> None:
        if kept := {mark_of(saying.text) for saying in self.all()}:
            write_json(self._seen, {"marks": sorted({*marks, *self.seen()} & kept)})

    def expire(self, before: float) -> None:
        """A day's file goes as soon as its first sentence is too old. It needs no lock."""
        cutoff = timestamp(max(before, 0))
        for path in (path for path in self._days() if path.stem[:10] <= cutoff[:10]):
            first = _parse(_read(path).partition(b"\n")[0])
            if not first or first.time < cutoff or path.stem[:10] < cutoff[:10]:
                delete(path)

    def drop(self, is_unwanted: Callable[[Saying], bool]) -> None:
        """Damaged lines go too, as they may hold anything. So do the marks, which would confirm a guess."""
        if seen := self.seen():
            staying = {mark_of(saying.text) for saying in self.all() if not is_unwanted(saying)}
            write_json(self._seen, {"marks": sorted(seen & staying)})
        for path in self._days():
            lines = [*filter(None, _read(path).splitlines())]
            kept = [line for line in lines if (saying := _parse(line)) and not is_unwanted(saying)]
            if kept != lines:
                write_files([(path, b"\n".join(kept) or None)])

    def clear(self) -> None:
        for path in self._folder.glob("*"):
            delete(path)

    @cached_property
    def _content(self) -> bytes:
        return b"\n".join(map(_read, self._days()))

    @cached_property
    def _weighty(self) -> tuple[list[bytes], list[str]]:
        """The lines of the sentences with a weight, and the sentences in lower case."""
        lines = re.findall(rb'\{"weight": [1-9].*', self._content)
        return lines, [line.partition(b'"text": ')[2].decode(errors="replace").casefold() for line in lines]

    def _days(self) -> list[Path]:
        with suppress(OSError):
            return [self._folder / name for name in sorted(os.listdir(self._folder)) if name.endswith(".jsonl")]
        return []

    def _lines(self) -> Iterator[bytes]:
        return filter(None, self._content.splitlines())


def mark_of(sentence: str) -> str:
    return sha1(outline(sentence), 10)


def _format(sayings: Iterable[Saying]) -> bytes:
    lines = (f"{json.dumps(saying._asdict(), ensure_ascii=False)}\n" for saying in sayings)
    return "".join(lines).encode(errors="replace")


def _read(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes().strip()
    return b""


def _sayings(lines: Iterable[bytes]) -> list[Saying]:
    return [saying for line in lines if (saying := _parse(line))]


def _parse(line: bytes) -> Saying | None:
    try:
        record = json.loads(line)
        return Saying(int(record["weight"]), str(record["session"]), str(record["time"]), str(record["text"]))
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError):
        return None
