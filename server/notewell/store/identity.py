"""Which project a folder belongs to. It reads git's files, as a hook has no time to run git."""

from __future__ import annotations

import os
import re
import sys

from notewell.errors import NotewellError
from notewell.notes.keys import sha1, slug


class Place:
    """`canonical` names the project and is shared by its worktrees; `worktree` is the one at hand."""

    def __init__(self, canonical: str, worktree: str, git_dir: str | None = None) -> None:
        self.canonical = canonical
        self.worktree = worktree
        self.git_dir = git_dir
        self.name = slug(os.path.basename(from_disk(canonical)), 96) or "project"

    @property
    def folder_name(self) -> str:
        # A file name holds 255 bytes, which 96 wide characters can exceed.
        name = self.name.encode()[:235].decode("utf-8", "ignore")
        return on_disk(f"{name}-{sha1(from_disk(self.canonical), 12)}")

    @property
    def has_git(self) -> bool:
        """With no `git_dir`, it is a worktree whose repository was moved away."""
        return bool(self.git_dir) or os.path.isfile(os.path.join(self.worktree, ".git"))

    @property
    def common_dir(self) -> str:
        """Where the references are that all worktrees share."""
        return _target(os.path.join(self.git_dir or "", "commondir")) or self.git_dir or ""

    @property
    def branch(self) -> str | None:
        head = _read(os.path.join(self.git_dir, "HEAD")) if self.git_dir else ""
        branch = head.removeprefix("ref: refs/heads/")
        # Repositories that keep their references in a table leave this placeholder in HEAD.
        return branch if branch not in (head, ".invalid") else None


def locate(cwd: str, user_home: str) -> Place | None:
    """The project around a folder. None for the user's home and a drive's root, which are no project."""
    if not os.path.isabs(cwd) or "\0" in cwd or not os.path.isdir(cwd):
        raise NotewellError(f"{cwd!r} is not a folder. Give the absolute path of a folder in the project.", "invalid")
    start = top = true_path(cwd)
    user_home = true_path(user_home)
    # The search stops below the home folder, so that a dotfiles repository does not claim all that is in it.
    while top not in (user_home, os.path.dirname(top)):
        place = _repository(top)
        if place:
            return None if place.canonical == user_home else place
        top = os.path.dirname(top)
    return None if top == start else Place(start, start)


def on_disk(name: str) -> str:
    """A name as Python's file functions need it in order to store it as UTF-8, whatever the locale is."""
    return name if name.isascii() else os.fsdecode(name.encode("utf-8", "surrogateescape"))


def from_disk(name: str) -> str:
    """The reverse of `on_disk`."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "surrogateescape")


def true_path(path: str) -> str:
    """With its links followed, and spelt as on disk: macOS would otherwise keep whatever case it was given in."""
    path = os.path.realpath(path)
    if sys.platform == "darwin":
        import fcntl

        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                spelt = os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
            finally:
                os.close(descriptor)
        except OSError:
            return path
        return spelt if spelt.casefold() == path.casefold() else path
    return path


def _repository(top: str) -> Place | None:
    dot_git = os.path.join(top, ".git")
    git_dir = dot_git if os.path.isdir(dot_git) else _target(dot_git, "gitdir:")
    if not git_dir or not os.path.exists(os.path.join(git_dir, "HEAD")):
        if os.path.exists(os.path.join(top, "HEAD")) and _is_bare(top):
            return Place(_owner(top), top, top)
        return Place(top, top) if git_dir and git_dir != dot_git else None
    # A worktree counts only if its repository points back at it, or any folder could claim another's memory.
    if git_dir != dot_git and _target(os.path.join(git_dir, "gitdir")) != true_path(dot_git):
        return Place(top, top, git_dir)
    common = _target(os.path.join(git_dir, "commondir")) or git_dir
    shared = os.path.basename(common) == ".git" or _is_bare(common)
    return Place(_owner(common) if shared else top, top, git_dir)


def _owner(common: str) -> str:
    parent = os.path.dirname(common)
    is_inside = os.path.basename(common) == ".git" or _target(os.path.join(parent, ".git"), "gitdir:") == common
    return parent if is_inside else common


def _is_bare(git_dir: str) -> bool:
    config = _read(os.path.join(git_dir, "config")) + "\n" + _read(os.path.join(git_dir, "config.worktree"))
    return re.search(r"(?im)^[ \t]*bare[ \t]*=[ \t]*true", config) is not None


def _target(pointer: str, prefix: str = "") -> str | None:
    text = _read(pointer)
    if not text or not text.startswith(prefix) or "\0" in text:
        return None
    return true_path(os.path.join(os.path.dirname(pointer), on_disk(text[len(prefix) :].strip())))


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read(65536).decode("utf-8", "surrogateescape").strip()
    except OSError:
        return ""
