"""A shelf is one project's place in the sync remote, or the user's. Each machine has a branch on it."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from notewell.notes.format.keys import sha1
from notewell.notes.store.files import write_text

USER = "user"
BRANCHES = "refs/heads/notewell/"
_BRANCH = re.compile(rf"{BRANCHES}({USER}|[0-9a-f]{{12}}-[0-9a-f]{{12}})/[0-9a-f]{{12}}")


def branch_of(shelf: str, machine: str) -> str:
    return f"{BRANCHES}{shelf}/{machine}"


def shelf_of(branch: str) -> str | None:
    return found[1] if (found := _BRANCH.fullmatch(branch)) else None


def named(remote: str, roots: Sequence[str], listed: Iterable[str]) -> str | None:
    """By the repository's remote and first commit. A shallow clone lacks that, and takes the one of its remote."""
    start = f"{sha1(remote, 12)}-"
    if roots:
        return start + sha1(roots[0], 12)
    alike = {shelf for shelf in listed if remote and shelf.startswith(start)}
    return alike.pop() if len(alike) == 1 else None


def is_listed(home: Path, remote: str, roots: Sequence[str]) -> bool:
    """Whether the sync remote had a repository's memory when this machine last looked."""
    return named(remote, roots, listed := _listed(home)) in listed


def has_same_remote(shelf: str, other: str) -> bool:
    return shelf[:12] == other[:12]


def has_relatives(home: Path, shelf: str) -> bool:
    """Whether another shelf has the same first commit, or the same remote."""
    has_remote = not shelf.startswith(sha1("", 12))
    others = (other for other in _listed(home) if other != shelf)
    return any(other[13:] == shelf[13:] or (has_remote and has_same_remote(shelf, other)) for other in others)


def keep_listing(home: Path, branches: Iterable[str]) -> None:
    if (found := sorted({*filter(None, map(shelf_of, branches))})) != _listed(home):
        write_text(home / "shelves", "".join(f"{shelf}\n" for shelf in found), durable=False)


def _listed(home: Path) -> list[str]:
    with suppress(OSError):
        return (home / "shelves").read_text("ascii", "replace").split()
    return []
