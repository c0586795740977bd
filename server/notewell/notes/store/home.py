"""Where things are in the home folder, and how its files are opened. Hooks import this, so it stays light."""

from __future__ import annotations

import json
import os

from notewell.errors import NotewellError, remedy
from notewell.notes.format.keys import sha1
from notewell.notes.store.identity import Place, git_dir_at, repository_at, true_path, was_made_with
from notewell.notes.store.repositories import is_another

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_MOST_GAPS = 8


def find_home(given: str | os.PathLike[str] | None = None) -> str:
    path = given or os.environ.get("NOTEWELL_HOME")
    if not path:
        import platformdirs

        path = platformdirs.user_data_dir("notewell", appauthor=False)
    return os.path.realpath(os.path.expanduser(path))


def project_folder(home: str, place: Place) -> str:
    """The folder that a repository's memory is in, or will be."""
    return folder_at(home, as_known(home, place).canonical)


def folder_at(home: str, path: str) -> str:
    """The folder of the project that this very path names."""
    return seat_folder(home, seat_at(home, path))


def seat_at(home: str, path: str) -> str:
    """Several repositories can take turns at one path, as in containers, and each has a seat of its own there.

    The first seat is the path itself. The others add a null and a number.
    """
    taken = []
    for seat in seats_at(home, path):
        if not is_another(path, _known_at(seat_folder(home, seat), seat)):
            return seat
        taken.append(seat)
    return next(seat for number in range(len(taken) + 1) if (seat := _seat(path, number)) not in taken)


def seats_at(home: str, path: str) -> Iterator[str]:
    """Those that have memory. A purge may have left gaps between them."""
    number, end = 0, _MOST_GAPS
    while number < end:
        if os.path.isdir(seat_folder(home, seat := _seat(path, number))):
            end = number + _MOST_GAPS
            yield seat
        number += 1


def path_of(seat: str) -> str:
    return seat.partition("\0")[0]


def _seat(path: str, number: int) -> str:
    return f"{path}\0{number + 1}" if number else path


def _known_at(folder: str, seat: str) -> dict[str, Any]:
    """Release 0.2 recorded only the first commit and the inode of the folder's own repository."""
    try:
        own = read_object(os.path.join(folder, "notewell.json"), "")
        if seat in own.get("seats", ()):
            return dict(own["seats"][seat])
        is_own = os.path.basename(folder) == Place(seat, seat).folder_name
        if not (is_own and "cut_off" in own["origin"]):
            return {}
        made = os.stat(os.path.join(folder, "manifest.json")).st_mtime_ns
        return {"roots": own["origin"]["roots"], "inode": own["origin"]["inode"][0].partition(":")[2], "since": made}
    except (NotewellError, OSError, LookupError, TypeError, ValueError, AttributeError):
        return {}


def seat_folder(home: str, seat: str) -> str:
    linked = read_links(home).get(seat)
    name = os.path.basename(linked) if isinstance(linked, str) else Place(seat, seat).folder_name
    folder = os.path.join(home, "memory", name)
    if linked or seat.isascii() or "\0" in seat or os.path.isdir(folder):
        return folder
    # Under a Latin-1 locale, Notewell 0.1 hashed the path's bytes as Latin-1 text.
    ending = "-" + sha1(os.fsencode(seat).decode("latin-1"), 12)
    return next((each for each in _memory_folders(home) if each.endswith(ending)), folder)


def as_known(home: str, place: Place) -> Place:
    """The place, corrected by the home folder's records: they may know a main checkout of which git has no record."""
    if place.is_apart:
        common = true_path(place.common_dir)
        tops = known_paths(home) if place.canonical == common else [place.canonical]
        if main := next((top for top in tops if _is_checkout(home, top, common)), None):
            place = Place(main, place.worktree, place.git_dir, (*place.formers, common))
    # A worktree that was linked to another project while it had memory of its own stays with that project.
    if place.worktree in place.formers and place.worktree in read_links(home):
        linked = folder_at(home, place.worktree)
        owner = _recorded(linked, "manifest.json", "canonical")
        if owner and linked != folder_at(home, place.canonical) and not is_former(owner, place):
            return Place(place.worktree, place.worktree, place.git_dir)
    return place


def is_former(path: str, place: Place) -> bool:
    """Whether a path that has had memory of its own is a part of this project."""
    if path in place.formers:
        return True
    if not os.path.isdir(path):
        return place.common_dir in place.formers and path in place.lost_worktrees()
    other = repository_at(path) if os.path.isfile(os.path.join(path, ".git")) else None
    return bool(other and path in other.formers and other.canonical in (place.canonical, *place.formers))


def known_paths(home: str) -> list[str]:
    """The paths of all projects that have memory."""
    paths = (_recorded(folder, "manifest.json", "canonical") for folder in _memory_folders(home))
    return [path for path in dict.fromkeys([*paths, *read_links(home)]) if os.path.isabs(path) and "\0" not in path]


def _memory_folders(home: str) -> list[str]:
    memory = os.path.join(home, "memory")
    names = sorted(os.listdir(memory)) if os.path.isdir(memory) else []
    return [os.path.join(memory, name) for name in names if not name.endswith(".purged")]


def _is_checkout(home: str, top: str, git_dir: str) -> bool:
    """Anyone can point a `.git` at a repository, so git must have written it, or its memory must record it."""
    if git_dir_at(top) != git_dir:
        return False
    return was_made_with(top, git_dir) or _recorded(folder_at(home, top), "notewell.json", "git_dir") == git_dir


def _recorded(folder: str, file: str, field: str) -> str:
    """One project's damaged file must not stop the others."""
    try:
        return str(read_object(os.path.join(folder, file), "").get(field) or "")
    except (NotewellError, OSError):
        return ""


def is_outside(home: str, place: Place | None) -> bool:
    """Whether a chat here is outside any project: in the user's home, or in a plain folder that never had memory."""
    return place is None or not (place.has_git or os.path.isdir(project_folder(home, place)))


def fired_file(home: str, agent: str) -> str:
    """Its modification time is when the agent last ran a hook. It holds that hook's `switches`."""
    return os.path.join(home, "daemon", f"fired-{agent}")


def read_links(home: str) -> dict[str, Any]:
    return read_object(os.path.join(home, "links.json"), remedy("Mend it, or delete it and run {} again.", "link"))


def is_enabled(folder: str) -> bool:
    return read_state(folder).get("enabled") is True


def read_state(folder: str) -> dict[str, Any]:
    return read_object(os.path.join(folder, "state.json"), remedy("Your notes are intact; {} repairs it.", "on"))


def read_object(path: str, next_step: str) -> dict[str, Any]:
    """A JSON file's object; an empty one if there is no file."""
    try:
        with open(path, "rb") as file:
            value = json.load(file)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise NotewellError(f"{path} is damaged.", "damaged", next_step)
    return value


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, with or without a byte order mark."""
    return data.decode(json.detect_encoding(data), errors)


def private(path: str, flags: int) -> int:
    """An opener for `open` that creates files for the user alone."""
    return os.open(path, flags, 0o600)
