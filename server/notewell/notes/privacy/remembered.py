"""What was worked out about a word is kept while the filter is at work, and no longer, as the word may be a secret."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

R = TypeVar("R")

# About how many bytes the results of one function may take, and how many an entry takes beside its text.
_ROOM, _ENTRY = 300_000, 150


class _Results(dict[str, Any]):
    def __init__(self, function: Callable[[str], Any], room: int) -> None:
        self._function, self._room, self._used = function, room, 0

    def __missing__(self, text: str) -> Any:
        result = self._function(text)
        if _at_work:
            if self._used > self._room:
                self.forget()
            self[text] = result
            self._used += len(text) + _ENTRY
        return result

    def forget(self) -> None:
        self.clear()
        self._used = 0


_all: list[_Results] = []
# An item for each block of `remembering` that has not ended, in any thread.
_at_work: list[None] = []


def remembered(function: Callable[[str], R], room: int = _ROOM) -> Callable[[str], R]:
    """For a function whose result depends on its text alone. The result is shared, so do not change it."""
    _all.append(results := _Results(function, room))
    return results.__getitem__


def last_remembered(function: Callable[[str], R]) -> Callable[[str], R]:
    """For a function of a whole text."""
    return remembered(function, room=0)


@contextmanager
def remembering() -> Iterator[None]:
    """Nothing is kept outside of such a block. One around many texts lets them share what is known of their words."""
    _at_work.append(None)
    try:
        yield
    finally:
        _at_work.pop()
        if not _at_work:
            for results in _all:
                results.forget()
