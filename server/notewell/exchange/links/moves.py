"""Linking a repository to the memory that it has at another path, and the folders that are left over from that."""

from __future__ import annotations

import os
from contextlib import suppress
from itertools import count
from pathlib import Path

from notewell.errors import NotewellError, remedy
from notewell.exchange.links import kin, merging
from notewell.notes.format.text import visible
from notewell.notes.project import index_residue
from notewell.notes.project.opening import Caller, Project
from notewell.notes.project.transaction import Transaction, locked, writing
from notewell.notes.project.view import View
from notewell.notes.store import state
from notewell.notes.store.files import make_folder, move, write_json
from notewell.notes.store.home import path_of, project_folder, read_links, seat_folder, seats_at
from notewell.notes.store.identity import Place, git_dir_at, project_exists, repository_at, true_path
from notewell.notes.store.locks import file_lock
from notewell.notes.store.repositories import is_another, lacks
from notewell.notes.store.strays import find_strays
from notewell.results import Linked

_ABSORBED = ".internal/merged"


def link(view: View, target: str) -> Linked:
    project, theirs = view.project, _folder_of(view.project, target)
    if theirs == project.folder:
        return Linked(status="linked", folder=str(theirs))
    if project.is_linked:
        raise NotewellError("This project is linked already.", "linked", remedy("Run {} first.", "unlink"))
    # The folder that is left is locked first, as a stray is.
    with locked(project.runtime, project.folder):
        view.refresh()
        view.own.require_readable()
        _set_link(project.caller, project.seat, theirs.name)
        try:
            return _bring_along(view, theirs)
        except BaseException:
            _set_link(project.caller, project.seat, None)
            raise


def _bring_along(view: View, theirs: Path) -> Linked:
    """Merges the folder that `view` reads into the one that its project has just been linked to."""
    project = view.project
    assert project.place
    with View(Project(project.caller, "project").load()) as linked, writing(linked, need_on=False) as transaction:
        transaction.update_own("link", **merging.combined_choices(project.own, linked.project.own))
        transaction.update_state("link", enabled=project.enabled or linked.project.enabled)
        notes = merging.take_content(transaction, view.own, ".", project.seat)
        manifest = state.read_manifest(theirs)
        if not project_exists(old := str(manifest.get("canonical"))):
            write_json(theirs / "manifest.json", {**manifest, "canonical": project.place.canonical})
            _leave(transaction, old)
    kin.note_origin(linked.project)
    return Linked(status="linked", folder=str(theirs), notes=notes, warnings=linked.project.warnings)


def _leave(transaction: Transaction, old: str) -> None:
    """The path may only be out of sight, as a host's is in a container, so the repository keeps its seat there.

    If nothing tells it from another that comes to stand there, the seat is given up.
    """
    project, home = transaction.project, transaction.project.runtime.home
    origin = project.own.get("origin")
    roots = origin.get("roots") if isinstance(origin, dict) else None
    for seat in [each for each in seats_at(str(home), old) if Path(seat_folder(str(home), each)) == project.folder]:
        _absorb(home, seat, project.folder)
        known = project.seats.get(seat) or {"clone": "unknown", "roots": roots}
        transaction.update_own("link", seats={**project.seats, seat: known})
        if not known.get("roots"):
            _set_link(project.caller, seat, None)


def unlink(project: Project) -> Linked:
    if not project.is_linked:
        raise NotewellError("This project is not linked, so there is nothing to end.", "not_found")
    _set_link(project.caller, project.seat, None)
    project.runtime.announce(project.folder, action="link")
    return Linked(status="unlinked", folder=str(project.folder))


def merged_folders(project: Project) -> list[Path]:
    """The folders that linked projects and worktrees had before. They hold copies of notes that are in this one."""
    home, links = project.runtime.home, read_links(str(project.runtime.home))
    folders = (_own_folder(home, path) for path, name in links.items() if name == project.folder.name)
    unused = [folder for folder in folders if folder.is_dir() and folder.name not in links.values()]
    return [*unused, *project.folder.glob(f"{_ABSORBED}/*/"), *filter(_is_known_format, strays_of(project))]


def _is_known_format(folder: Path) -> bool:
    try:
        state.read_own(folder)
    except NotewellError as error:
        return error.code != "newer"
    return True


def strays_of(project: Project) -> dict[Path, str]:
    """The folders of its worktrees that are yet to join the project's, each with the path that it was made for."""
    if not (place := project.place):
        return {}
    found = find_strays(str(project.runtime.home), place)
    return {Path(folder): path for folder, path in found.items() if not _is_strangers(folder, path, place)}


def _is_strangers(folder: str, path: str, place: Place) -> bool:
    """Whether it is the memory of another repository, which stood at that path before the worktree did."""
    with suppress(NotewellError, LookupError, TypeError):
        roots = "".join(f"{commit}\n" for commit in state.read_own(Path(folder))["origin"]["roots"])
        there = repository_at(path) if git_dir_at(path) else place
        return bool(there and lacks(there, roots))
    return False


def retire(project: Project, stray: Path) -> None:
    """Puts a folder whose content has joined the project's inside that. The caller holds the locks of both."""
    assert project.place
    for path, name in read_links(str(project.runtime.home)).items():
        if name == stray.name and state.read_manifest(stray).get("canonical") != path:
            _set_link(project.caller, path, project.folder.name)
    for earlier in [*stray.glob(f"{_ABSORBED}/*/")]:
        _put_inside(earlier, project.folder)
    project.runtime.release(stray)
    index_residue.delete_indexes(stray / ".internal")
    _put_inside(stray, project.folder)
    # Until the folder has gone, this link is how its own worktree finds it.
    for path, name in read_links(str(project.runtime.home)).items():
        if name == stray.name:
            _set_link(project.caller, path, project.folder.name)


def _absorb(home: Path, gone: str, into: Path) -> None:
    """A project that had moved once before leaves the folder that it had there, and that follows its notes."""
    left, links = _own_folder(home, gone), read_links(str(home))
    if links.get(gone) == into.name and left.is_dir() and left.name not in links.values():
        _put_inside(left, into)


def _put_inside(folder: Path, into: Path) -> None:
    make_folder(into / _ABSORBED)
    move(folder, into / _ABSORBED / f"{folder.name}-{os.urandom(3).hex()}")


def _own_folder(home: Path, seat: str) -> Path:
    """The folder that a seat has when it is not linked. Its usual one may have followed a repository elsewhere."""
    usual, path = home / "memory" / Place(seat, seat).folder_name, path_of(seat)
    options = (usual.with_name(f"{usual.name}-{number}") if number > 1 else usual for number in count(1))
    return next(each for each in options if state.read_manifest(each).get("canonical", path) == path)


def _folder_of(project: Project, target: str) -> Path:
    """`target` is a project's path, past or present, or its memory folder, or that folder's name."""
    home = project.runtime.home
    path = true_path(os.path.join(project.caller.cwd, visible(target)))
    seats = sorted(seats_at(str(home), path), key=lambda seat: _is_of_another(project, seat))
    folders = [Path(seat_folder(str(home), seat)) for seat in seats]
    folders += [home / "memory" / name for name in (Place(path, path).folder_name, os.path.basename(path))]
    if (worktree := repository_at(path)) and worktree.canonical != path:
        folders.append(Path(project_folder(str(home), worktree)))
    if project.place and path == project.place.canonical:
        folders = [each for each in home.glob("memory/*/") if state.read_manifest(each).get("canonical") == path]
    for folder in sorted(folders, key=lambda each: each == project.folder and not project.is_linked):
        if (folder / "manifest.json").is_file():
            state.read_own(folder)
            return folder
    raise NotewellError(
        "No memory belongs to that path.", "not_found", remedy("{} lists those that have some.", "projects")
    )


def _is_of_another(project: Project, seat: str) -> bool:
    with suppress(NotewellError, LookupError, TypeError):
        known = state.read_own(Path(seat_folder(str(project.runtime.home), seat)))["seats"][seat]
        return bool(project.place and is_another(project.place.canonical, known))
    return False


def _set_link(caller: Caller, path: str, name: str | None) -> None:
    home = caller.runtime.home
    with file_lock(home / "locks" / "config.lock", 10):
        links = {**read_links(str(home)), path: name or _own_folder(home, path).name}
        if links[path] == Place(path, path).folder_name:
            del links[path]
        write_json(home / "links.json", links)
