"""How often each rule has paused a call, and how often the agent then went ahead."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from notewell.notes.store import receipts
from notewell.notes.store.files import Stamp, stamp_of

FILE = "pauses.jsonl"
Name = tuple[str, str]


def add(internal: Path, names: Iterable[Name], *, went_ahead: bool) -> None:
    receipts.add(str(internal / FILE), {"ahead" if went_ahead else "paused": [*map(list, names)]})


def counts(internal: Path) -> dict[Name, tuple[int, int]]:
    """By a rule's scope and key: how often it held, and how often the agent went ahead."""
    return _counts(str(internal / FILE), stamp_of(internal / FILE))


@lru_cache(8)
def _counts(path: str, _: Stamp | None) -> dict[Name, tuple[int, int]]:
    entries = receipts.read(path)

    def named(event: str) -> Counter[Name]:
        pairs = (pair for entry in entries if isinstance(some := entry.get(event), list) for pair in some)
        return Counter((str(pair[0]), str(pair[1])) for pair in pairs if isinstance(pair, list) and len(pair) == 2)

    paused, ahead = named("paused"), named("ahead")
    return {name: (max(count - ahead[name], 0), ahead[name]) for name, count in paused.items()}
