"""Which repository stands at a path. Hooks import this, so it stays light, and asks git only about a new clone."""

from __future__ import annotations

import os
import re

from notewell.notes.store.identity import Place, read_git_file, repository_at, true_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_HOPS = 3
# By clone and first commits, whether it lacks them all.
_lacking: dict[tuple[str, str], bool] = {}


def traits_of(path: str) -> dict[str, str]:
    """What tells it from another, short of its first commit. A folder without git has only its inode."""
    place = repository_at(path)
    traits = {"clone": _clone_of(place), "remote": remote_of(place), "inode": _inode(path)}
    return {name: value for name, value in traits.items() if value}


def is_another(path: str, known: dict[str, Any]) -> bool:
    """Whether what stands at a path is not the repository that was `known` there. In doubt, it is that one."""
    place = repository_at(path)
    if not (place and place.git_dir):
        return bool(known.get("clone")) and _inode(path) not in ("", known.get("inode"))
    clone = _clone_of(place)
    # A folder that was there before its memory was is the same clone, whatever has become of its history.
    is_older = _inode(path) == known.get("inode") and 0 < int(clone.partition(":")[2]) <= known.get("since", 0)
    if clone == known.get("clone") or is_older:
        return False
    if (remote := remote_of(place)) and known.get("remote") not in (None, remote):
        return True
    roots = known.get("roots")
    if not (roots and isinstance(roots, list)):
        return False
    asked = (clone, "".join(f"{commit}\n" for commit in roots))
    if asked not in _lacking:
        _lacking[asked] = lacks(place, asked[1])
    return _lacking[asked]


def lacks(place: Place, commits: str) -> bool:
    """Whether it surely has none of them, which stand one to a line. A shallow clone may only not have fetched them."""
    from notewell.notes.store.git import ask_git

    if os.path.exists(os.path.join(place.common_dir, "shallow")):
        return False
    answers = (ask_git(place.worktree, "cat-file", "--batch-check", given=commits) or "").splitlines()
    return bool(answers) and all(line.endswith(" missing") for line in answers)


def remote_of(place: Place | None, hops: int = _MOST_HOPS) -> str:
    """The name of its origin, or else of its first remote. A clone of a checkout goes by that one's."""
    urls = remote_urls(place) if place else {}
    url = urls.get("origin") or next(iter(urls.values()), "")
    if not (place and url):
        return ""
    path = os.path.join(place.canonical, url.removeprefix("file://"))
    if hops and "\0" not in path and (other := repository_at(true_path(path))) and other.git_dir != other.worktree:
        return remote_of(other, hops - 1)
    return name_of(url)


def remote_urls(place: Place) -> dict[str, str]:
    """By the remotes' names, as git itself writes them."""
    config = read_git_file(os.path.join(place.common_dir, "config")) if place.git_dir else ""
    found = re.findall(r'(?im)^\s*\[remote "(.+)"\][^[]*?^\s*url\s*=(.*)', config)
    return {name: re.sub(r'\\(.)|"', r"\1", url.strip()) for name, url in found}


def name_of(url: str) -> str:
    """Such as owner/shop. It holds no credentials, and is the same over SSH, HTTPS and a host's alias."""
    path = re.sub(r"^(?:\w[\w+.-]*://[^/]*|[^/\\]{2,}:)|[?#].*", "", url).lower()
    parts = [part.removesuffix(".git") for part in re.split(r"[/\\]", path)]
    return "/".join([part for part in parts if part not in ("", "_git")][-2:])


def _clone_of(place: Place | None) -> str:
    """Git writes `description` once. The inode alone would not do, as the next folder to be made may get it."""
    if not (place and place.git_dir):
        return ""
    try:
        made = os.stat(os.path.join(place.common_dir, "description")).st_mtime_ns
    except OSError:
        made = 0
    return f"{_inode(place.common_dir)}:{made}"


def _inode(path: str) -> str:
    try:
        return str(os.stat(path).st_ino)
    except OSError:
        return ""
