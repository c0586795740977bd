"""Which project a folder belongs to. It reads git's files, as a hook has no time to run git."""

from __future__ import annotations

import os
import re
import sys

from notewell.errors import NotewellError
from notewell.notes.format.keys import sha1, slug

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

# Git writes a checkout's `.git` file and the files beside its target within this time of each other.
_TOGETHER_SECONDS = 1


class Place:
    """`canonical` names the project and is shared by its worktrees; `worktree` is the one at hand.

    `formers` are the other paths that may have named it: in an earlier release, or while its main checkout was unknown.
    """

    def __init__(
        self, canonical: str, worktree: str, git_dir: str | None = None, formers: tuple[str, ...] = ()
    ) -> None:
        self.canonical = canonical
        self.worktree = worktree
        self.git_dir = git_dir
        self.formers = formers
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
        if not self.git_dir:
            return ""
        return _target(os.path.join(self.git_dir, "commondir")) or self.git_dir

    @property
    def branch(self) -> str | None:
        """The one that is checked out, or that a rebase or a bisection will come back to."""
        if not self.git_dir:
            return None
        head = read_git_file(os.path.join(self.git_dir, "HEAD")).removeprefix("ref: ")
        # Repositories that keep their references in a table leave this placeholder in HEAD.
        if head == "refs/heads/.invalid":
            from notewell.notes.store.git import head_in_table

            head = head_in_table(self.worktree, read_git_file(os.path.join(self.git_dir, "reftable", "tables.list")))
        for rebase in ("rebase-merge", "rebase-apply"):
            if not head.startswith("refs/heads/"):
                head = read_git_file(os.path.join(self.git_dir, rebase, "head-name"))
        if head.startswith("refs/heads/"):
            return head.removeprefix("refs/heads/")
        start = read_git_file(os.path.join(self.git_dir, "BISECT_START"))
        return start if start and not re.fullmatch("[0-9a-f]{40,64}", start) else None

    @property
    def is_apart(self) -> bool:
        """Whether the repository is kept outside its main checkout, and does not say where that is."""
        common = self.common_dir
        is_own = self.git_dir == os.path.join(self.worktree, ".git") and not os.path.islink(self.git_dir or "")
        return bool(common) and not (is_own or _checkout_of(true_path(common)) or _is_bare(common))

    def listed_worktrees(self) -> dict[str, str]:
        """By its git folder, where git believes each linked worktree to be."""
        folder = os.path.join(self.common_dir, "worktrees")
        if not (self.git_dir and os.access(folder, os.R_OK) and os.path.isdir(folder)):
            return {}
        entries = (true_path(os.path.join(folder, name)) for name in os.listdir(folder))
        return {entry: top for entry in entries if (top := _listed_at(entry))}

    def lost_worktrees(self) -> list[str]:
        """The paths that git lists, though those worktrees were moved or deleted behind its back."""
        return [top for entry, top in self.listed_worktrees().items() if git_dir_at(top) != entry]


def locate(cwd: str, user_home: str) -> Place | None:
    """The project around a folder. None for the user's home and a drive's root, which are no project."""
    if not os.path.isabs(cwd) or "\0" in cwd or not os.path.isdir(cwd):
        raise NotewellError(f"{cwd!r} is not a folder. Give the absolute path of a folder in the project.", "invalid")
    start = true_path(cwd)
    place = _around(start, true_path(user_home))
    if place and not (start == cwd and cwd.isascii()):
        # Release 0.2 gave each spelling a memory of its own.
        depth = place.canonical.count(os.sep) + 1
        spellings = {composed(place.canonical), os.sep.join(os.path.realpath(cwd).split(os.sep)[:depth])} - {
            place.canonical
        }
        place.formers += tuple(each for each in spellings if true_path(each) == place.canonical)
    return place


def _around(start: str, user_home: str) -> Place | None:
    top = start
    # The search stops below the home folder, so that a dotfiles repository does not claim all that is in it.
    while top not in (user_home, os.path.dirname(top)):
        place = repository_at(top)
        if place and place.canonical == user_home:
            return Place(top, top, place.git_dir) if top in place.formers else None
        if place:
            return place
        top = os.path.dirname(top)
    return None if top == start else Place(start, start)


def on_disk(name: str) -> str:
    """A name as Python's file functions need it in order to store it as UTF-8, whatever the locale is."""
    return name if name.isascii() else os.fsdecode(name.encode("utf-8", "surrogateescape"))


def from_disk(name: str) -> str:
    """The reverse of `on_disk`."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "surrogateescape")


def true_path(path: str) -> str:
    """With its links followed, and spelt as on disk, where the file system takes other cases and accents for it."""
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
        return spelt if _folded(spelt) == _folded(path) else path
    # Windows has respelt it already.
    return _as_listed(path) if sys.platform != "win32" and _has_other_spellings(path) else path


def composed(name: str) -> str:
    """With its accents in one piece, as editors and agents spell it, and Finder does not."""
    return name if name.isascii() else _normal("NFC", name)


def _normal(form: Literal["NFC", "NFD"], name: str) -> str:
    import unicodedata

    return unicodedata.normalize(form, name)


def _has_other_spellings(path: str) -> bool:
    """Its last name that has a case tells, as the file system that the project is on has that one."""
    others = set() if path.isascii() else {_normal("NFC", path), _normal("NFD", path)} - {path}
    folder, name = os.path.split(path)
    while name and name == name.swapcase():
        folder, name = os.path.split(folder)
    return any(map(os.path.lexists, [*others, *([os.path.join(folder, name.swapcase())] if name else [])]))


def _as_listed(path: str) -> str:
    folder, name = os.path.split(path)
    if not name:
        return path
    folder = _as_listed(folder)
    try:
        names = os.listdir(folder)
    except OSError:
        names = []
    if name not in names:
        name = next((each for each in names if _folded(each) == _folded(name)), name)
    return os.path.join(folder, name)


def _folded(name: str) -> str:
    return composed(name).casefold()


def repository_at(top: str) -> Place | None:
    """The place of the repository or worktree that starts at this folder, if one does.

    Anyone can write a pointer, so one counts only if its target vouches for it. Otherwise a folder that came out of
    an archive could claim another's memory.
    """
    dot_git = os.path.join(top, ".git")
    git_dir = dot_git if os.path.isdir(dot_git) else _target(dot_git, "gitdir:")
    if not git_dir or not os.path.exists(os.path.join(git_dir, "HEAD")):
        if os.path.exists(os.path.join(top, "HEAD")) and _is_bare(top):
            return Place(_holder_of(top) or top, top, top)
        # A `.git` file that leads nowhere belongs to a worktree whose repository was moved away.
        return Place(top, top) if git_dir and git_dir != dot_git else None
    if common := _target(os.path.join(git_dir, "commondir")):
        return _linked_worktree(top, git_dir, common)
    if git_dir != dot_git and _checkout_of(git_dir) == top:
        canonical, formers = _across_worktrees(top, git_dir)
        return Place(canonical, top, git_dir, (git_dir, *formers))
    return Place(top, top, git_dir)


def project_exists(canonical: str) -> bool:
    """A submodule exists while any worktree has it, though the main one may not, or the repository may be bare."""
    if os.path.isdir(canonical):
        return True
    around = _repository_above(canonical)
    if not around:
        return False
    inner = os.path.relpath(canonical, around.worktree)
    copies = (repository_at(os.path.join(top, inner)) for top in around.listed_worktrees().values())
    return any(copy and copy.canonical == canonical for copy in copies)


def superproject_of(place: Place) -> Place | None:
    """The repository that has this one as a submodule."""
    above = _repository_above(place.worktree)
    inner = os.path.relpath(place.worktree, above.worktree).replace(os.sep, "/") if above else ""
    listed = read_git_file(os.path.join(above.worktree, ".gitmodules")) if above else ""
    return above if re.search(rf'(?m)^\s*path\s*=\s*"?{re.escape(from_disk(inner))}"?\s*$', listed) else None


def git_dir_at(top: str) -> str | None:
    """Where a folder's `.git` leads."""
    dot_git = os.path.join(top, ".git")
    return true_path(dot_git) if os.path.isdir(dot_git) else _target(dot_git, "gitdir:")


def was_made_with(top: str, git_dir: str) -> bool:
    """Whether git wrote this folder's `.git` as it set up that repository. A stranger cannot know when that was."""
    dot_git = os.path.join(top, ".git")
    return any(_came_just_before(dot_git, os.path.join(git_dir, name)) for name in ("description", "config"))


def _linked_worktree(top: str, git_dir: str, common: str) -> Place:
    entry = true_path(git_dir)
    is_in_place = _listed_at(entry) == top
    is_entry = os.path.dirname(entry) == true_path(os.path.join(common, "worktrees"))
    if not (is_entry and (is_in_place or _was_moved(top, entry))):
        return Place(top, top, git_dir)
    if os.path.basename(common) == ".git" or _is_bare(common):
        # Between a move and its repair, it may have had memory of its own.
        has_stayed = is_in_place and not _was_repaired(entry)
        return Place(_holder_of(common) or common, top, git_dir, () if has_stayed else (top,))
    checkout = _checkout_of(common)
    canonical, formers = _across_worktrees(checkout, common) if checkout else (common, ())
    return Place(canonical, top, git_dir, (top, common, *formers))


def _listed_at(entry: str) -> str | None:
    """Where a repository believes one of its linked worktrees to be."""
    text = read_git_file(os.path.join(entry, "gitdir"))
    return true_path(os.path.join(entry, os.path.dirname(on_disk(text)))) if text and "\0" not in text else None


def _was_moved(top: str, entry: str) -> bool:
    """Whether this is the worktree that has left its listed place. `mv` keeps the time at which git wrote `.git`."""
    listed = _listed_at(entry)
    if not listed or git_dir_at(listed) == entry:
        return False
    dot_git = os.path.join(top, ".git")
    # `git worktree move` and `repair` may write both pointers again, this one last.
    if _was_repaired(entry) and _came_just_before(os.path.join(entry, "gitdir"), dot_git):
        return True
    return _came_just_before(dot_git, os.path.join(entry, "commondir"))


def _was_repaired(entry: str) -> bool:
    return _written(os.path.join(entry, "gitdir")) > _written(os.path.join(entry, "commondir"))


def _across_worktrees(checkout: str, git_dir: str) -> tuple[str, tuple[str, ...]]:
    """The path that names a checkout, and its former ones.

    Git clones a submodule anew in each worktree of the repository around it. All go by the one in the main worktree.
    """
    around = _repository_above(checkout) if f"{os.sep}modules{os.sep}" in git_dir else None
    if not (around and around.git_dir) or around.canonical == around.worktree:
        return checkout, ()
    modules = os.path.join(around.git_dir, "modules", "")
    if not git_dir.startswith(modules):
        return checkout, ()
    # The main worktree's copy is found by the submodule's name, or failing that by its path.
    by_name = os.path.join(git_dir_at(around.canonical) or around.common_dir, "modules", git_dir[len(modules) :])
    by_path = os.path.join(around.canonical, os.path.relpath(checkout, around.worktree))
    # A branch may have a submodule where the main worktree has a link, or quite another repository.
    there = git_dir_at(by_path)
    is_same = not there or _setting(there, "url") == _setting(git_dir, "url") != ""
    paths = [by_path] if is_same and true_path(by_path) == by_path else []
    main = _checkout_of(by_name) if true_path(by_name) == by_name else None
    canonical = main or next(iter(paths), checkout)
    return canonical, tuple(path for path in (checkout, *paths) if path != canonical)


def _repository_above(path: str) -> Place | None:
    parent = os.path.dirname(path)
    return None if parent == path else repository_at(parent) or _repository_above(parent)


def _checkout_of(git_dir: str) -> str | None:
    """A repository's main checkout, if the two name each other."""
    named = _setting(git_dir, "worktree")
    top = true_path(os.path.join(git_dir, on_disk(named))) if named and "\0" not in named else None
    return top if top and git_dir_at(top) == git_dir else _holder_of(git_dir)


def _holder_of(git_dir: str) -> str | None:
    """The folder that a repository is directly in, if that folder's `.git` is it or leads to it."""
    parent = os.path.dirname(git_dir)
    return parent if os.path.basename(git_dir) == ".git" or git_dir_at(parent) == git_dir else None


def _is_bare(git_dir: str) -> bool:
    return _setting(git_dir, "bare").lower().startswith("true")


def _setting(git_dir: str, name: str) -> str:
    """The first value of that name in any section, as git itself writes it."""
    config = (
        read_git_file(os.path.join(git_dir, "config.worktree")) + "\n" + read_git_file(os.path.join(git_dir, "config"))
    )
    found = re.search(rf"(?im)^[ \t]*{name}[ \t]*=(.*)", config)
    return re.sub(r'\\(.)|"', r"\1", found[1].strip()) if found else ""


def _came_just_before(first: str, second: str) -> bool:
    return 0 <= _written(second) - _written(first) < _TOGETHER_SECONDS


def _written(path: str) -> float:
    """A missing file's time is neither before nor after any other."""
    try:
        return os.lstat(path).st_mtime
    except OSError:
        return float("nan")


def _target(pointer: str, prefix: str = "") -> str | None:
    """The path that is written in a file such as `.git` or `commondir`."""
    text = read_git_file(pointer)
    if not text or not text.startswith(prefix) or "\0" in text:
        return None
    return true_path(os.path.join(os.path.dirname(pointer), on_disk(text[len(prefix) :].strip())))


def read_git_file(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read(65536).decode("utf-8", "surrogateescape").strip()
    except OSError:
        return ""
