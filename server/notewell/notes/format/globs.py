"""Patterns for paths, as in .gitignore, with `{a,b}` too."""

import re
from functools import lru_cache
from itertools import islice, product
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_MOST_CHOICES = 64


def covers(pattern: str, path: str) -> bool:
    """A pattern with no slash matches at any depth, and a folder stands for all that is in it."""
    return _spec(pattern).match_file(path)


def spelt_out(pattern: str) -> list[str]:
    parts = re.split(r"(\{[^{}]{0,200}\})", pattern)
    choices = [part[1:-1].split(",") if number % 2 else [part] for number, part in enumerate(parts)]
    return ["".join(map(str.strip, each)) for each in islice(product(*choices), _MOST_CHOICES)]


@lru_cache(4096)
def _spec(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    # Brackets name a folder in several web frameworks more often than they are a choice of letters.
    lines = [each.replace("\\", "/").removeprefix("./") for each in spelt_out(pattern)]
    lines += [each.replace("[", r"\[") for each in lines if "[" in each]
    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):
        return GitIgnoreSpec.from_lines([])
