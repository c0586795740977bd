"""Recognising a repository that was moved or cloned again, and linking it to the memory that it had."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from notewell.errors import NotewellError
from notewell.exchange import importing
from notewell.exchange.batch import ImportBatch
from notewell.notes.text import visible
from notewell.project.opening import Caller, Project
from notewell.project.transaction import locked, writing
from notewell.project.view import View
from notewell.results import Linked
from notewell.store import state
from notewell.store.files import make_folder, move, write_json
from notewell.store.git import ask_git
from notewell.store.home import read_links
from notewell.store.identity import Place, true_path
from notewell.store.locks import file_lock
from notewell.store.programs import typed

_ABSORBED = ".internal/merged"


def note_origin(project: Project) -> None:
    """Records what the repository can be recognised by elsewhere, once it has a first commit."""
    known = project.own.get("origin")
    is_final = isinstance(known, dict) and known.get("roots")
    if project.enabled and project.place and not is_final and (origin := _origin(project)) != known:
        with suppress(NotewellError, OSError), locked(project.runtime, project.folder, 0.1):
            if project.folder.is_dir():
                state.update_own(project.folder, origin=origin)


def relink_hints(view: View) -> list[str]:
    """How a project that has lost its memory in a move can get it back."""
    place = view.project.place
    if place and place.has_git and not place.git_dir:
        return [
            "This worktree has lost its repository, and so its memory. Run `git worktree repair` in the repository."
        ]
    return [
        f"This looks like {path}, which has memory. If it is the same project: `notewell link {typed(path)}`"
        for path in candidates(view)[:3]
    ]


def candidates(view: View) -> list[str]:
    """The paths of the projects that this one seems to be, or to be a clone of."""
    project = view.project
    home, place = project.runtime.home, project.place
    if not place or is_linked(project):
        return []
    found = []
    for folder in sorted(home.glob("memory/*/")):
        with suppress(NotewellError, OSError, TypeError, AttributeError):
            path, theirs = state.read_manifest(folder).get("canonical"), state.read_own(folder).get("origin")
            if folder == project.folder or not theirs or not isinstance(path, str):
                continue
            is_gone, ours = not os.path.isdir(path), _origin(project)
            is_kin = (
                set(theirs["roots"]) & set(ours["roots"])
                if theirs["roots"]
                else is_gone and theirs["inode"] == ours["inode"]
            )
            # A second clone that has notes of its own has made its choice.
            if is_kin and (is_gone or not len(view.own)):
                found.append(path)
    return list(dict.fromkeys(found))


def link(view: View, target: str) -> Linked:
    project, theirs = view.project, _folder_of(view.project, target)
    assert project.place
    if theirs == project.folder:
        return Linked(status="linked", folder=str(theirs))
    if is_linked(project):
        raise NotewellError("This project is linked already. Run `notewell unlink` first.", "linked")
    view.own.require_readable()
    notes = [replace(view.own.with_front(note), file="") for note in view.own.select()]
    batch = ImportBatch("notewell", notes, view.digests.newest_first())
    _set_link(project.caller, project.place.canonical, theirs.name)
    try:
        with View(Project(project.caller, "project").load()) as linked, writing(linked, need_on=False) as transaction:
            # Where both have made a choice, the memory that is linked to keeps its own.
            own = linked.project.own
            choices = {
                name: {**project.own.get(name, {}), **own.get(name, {})} or None for name in ("settings", "erased")
            }
            transaction.update_own("link", **choices)
            transaction.update_state("link", enabled=project.enabled or linked.project.enabled)
            merged = importing.take_in(transaction, batch, "link", "project", dry_run=False)
            manifest = state.read_manifest(theirs)
            if not os.path.isdir(old := str(manifest.get("canonical"))):
                write_json(theirs / "manifest.json", {**manifest, "canonical": project.place.canonical})
                # Another repository may come to stand at the old path, and must not get this memory.
                _absorb(project.runtime.home, old, theirs)
                _set_link(project.caller, old, None)
    except BaseException:
        _set_link(project.caller, project.place.canonical, None)
        raise
    return Linked(status="linked", folder=str(theirs), notes=merged.notes, warnings=linked.project.warnings)


def unlink(project: Project) -> Linked:
    assert project.place
    if not is_linked(project):
        raise NotewellError("This project is not linked, so there is nothing to end.", "not_found")
    _set_link(project.caller, project.place.canonical, None)
    project.runtime.announce(project.folder, action="link")
    return Linked(status="unlinked", folder=str(project.folder))


def merged_folders(project: Project) -> list[Path]:
    """The folders that linked projects had before. They still hold copies of notes that are in this one."""
    home, links = project.runtime.home, read_links(str(project.runtime.home))
    folders = (_own_folder(home, path) for path, name in links.items() if name == project.folder.name)
    unused = [folder for folder in folders if folder.is_dir() and folder.name not in links.values()]
    return [*unused, *project.folder.glob(f"{_ABSORBED}/*/")]


def _absorb(home: Path, gone: str, into: Path) -> None:
    """A project that had moved once before leaves the folder that it had there, and that follows its notes."""
    left, links = _own_folder(home, gone), read_links(str(home))
    if links.get(gone) == into.name and left.is_dir() and left.name not in links.values():
        make_folder(into / _ABSORBED)
        move(left, into / _ABSORBED / f"{left.name}-{os.urandom(3).hex()}")


def is_linked(project: Project) -> bool:
    is_listed = project.place and project.place.canonical in read_links(str(project.runtime.home))
    return bool(is_listed and project.place and not project.folder.name.startswith(project.place.folder_name))


def _own_folder(home: Path, path: str) -> Path:
    """The folder that a path has when it is not linked. Its usual one may have followed a repository elsewhere."""
    usual = home / "memory" / Place(path, path).folder_name
    options = (usual.with_name(f"{usual.name}-{number}") if number > 1 else usual for number in count(1))
    return next(each for each in options if state.read_manifest(each).get("canonical", path) == path)


def _folder_of(project: Project, target: str) -> Path:
    """`target` is a project's path, past or present, or its memory folder, or that folder's name."""
    home = project.runtime.home
    path = true_path(os.path.join(project.caller.cwd, visible(target)))
    names = (read_links(str(home)).get(path), Place(path, path).folder_name, os.path.basename(path))
    folders = [home / "memory" / os.path.basename(name) for name in names if isinstance(name, str)]
    if project.place and path == project.place.canonical:
        folders = [each for each in home.glob("memory/*/") if state.read_manifest(each).get("canonical") == path]
    for folder in sorted(folders, key=lambda each: each == project.folder and not is_linked(project)):
        if (folder / "manifest.json").is_file():
            state.read_own(folder)
            return folder
    raise NotewellError("No memory belongs to that path. `notewell projects` lists those that have some.", "not_found")


def _set_link(caller: Caller, path: str, name: str | None) -> None:
    home = caller.runtime.home
    with file_lock(home / "locks" / "config.lock", 10):
        links = {**read_links(str(home)), path: name or _own_folder(home, path).name}
        if links[path] == Place(path, path).folder_name:
            del links[path]
        write_json(home / "links.json", links)


def _origin(project: Project) -> dict[str, list[str]]:
    """The first commits, which every clone has; and the folder's inode, which a rename keeps."""
    assert project.place
    place, known = project.place, project.runtime.first_commits
    status = os.stat(place.canonical)
    inode = f"{status.st_dev}:{status.st_ino}"
    references = (os.path.join(place.common_dir, name) for name in (f"refs/heads/{place.branch}", "packed-refs"))
    is_unborn = place.branch and not any(map(os.path.exists, references))
    if place.git_dir and not is_unborn and not known.get((place.canonical, inode)):
        roots = ask_git(place.worktree, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--", seconds=1)
        known[place.canonical, inode] = (roots or "").split()
    return {"roots": known.get((place.canonical, inode), []), "inode": [inode]}
