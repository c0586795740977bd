"""Recognising a repository that was moved or cloned again, and linking it to the memory that it had."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from notewell.errors import NotewellError
from notewell.exchange import importing, merging
from notewell.exchange.batch import ImportBatch
from notewell.notes.text import visible
from notewell.project import residue
from notewell.project.opening import Caller, Project
from notewell.project.transaction import locked, writing
from notewell.project.view import View
from notewell.results import Linked
from notewell.store import state
from notewell.store.files import make_folder, move, write_json
from notewell.store.git import ask_git
from notewell.store.home import project_folder, read_links
from notewell.store.identity import Place, git_dir_at, project_exists, repository_at, true_path
from notewell.store.locks import file_lock
from notewell.store.programs import typed
from notewell.store.strays import find_strays

_ABSORBED = ".internal/merged"


def note_origin(project: Project) -> None:
    """Records what the repository can be recognised by elsewhere, once it has a first commit."""
    place, known, fields = project.place, project.own.get("origin"), dict[str, object]()
    if not (project.enabled and place):
        return
    # An origin without `cut_off` is an earlier release's, which took a shallow clone's oldest commit for the first.
    is_final = isinstance(known, dict) and known.get("roots") and "cut_off" in known
    if not is_final and (origin := _origin(project)) != known:
        # Git may be too slow to answer in a long history, and then what is known stays.
        if isinstance(known, dict) and known.get("roots") and not _oldest(origin):
            origin["roots"] = known["roots"]
        fields["origin"] = origin
    # The times that show whose checkout this is do not last, so the finding is kept.
    common = true_path(place.common_dir)
    is_main_checkout = place.is_apart and place.canonical != common and common in place.formers
    if is_main_checkout and project.own.get("git_dir") != common:
        fields["git_dir"] = common
    if fields:
        with suppress(NotewellError, OSError), locked(project.runtime, project.folder, 0.1):
            if project.folder.is_dir():
                state.update_own(project.folder, **fields)


def relink_hints(view: View) -> list[str]:
    """How a project that has lost its memory in a move can get it back."""
    place = view.project.place
    if place and place.has_git and not place.git_dir:
        return [
            "This worktree has lost its repository, and so its memory. Run `git worktree repair` in the repository."
        ]
    if place and not is_linked(view.project) and (hint := _unproven_hint(place)):
        return [hint]
    return [
        f"This looks like {path}, which has memory. If it is the same project: `notewell link {typed(path)}`"
        for path in candidates(view)[:3]
    ]


def _unproven_hint(place: Place) -> str | None:
    """For a folder that points at a repository which does not vouch for it."""
    if place.canonical != place.worktree or place.formers or not place.git_dir:
        return None
    cause = f"Git has no record of this folder, so it does not share the memory of {place.common_dir}"
    if place.git_dir != place.common_dir:
        return f"{cause}. If you moved this worktree here: `git worktree repair`" if place.lost_worktrees() else None
    if place.is_apart and os.path.isdir(os.path.join(place.git_dir, "worktrees")):
        return f"{cause}. If you made it its main checkout: `git config core.worktree {typed(place.worktree)}`"
    return None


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
            is_gone, ours = not project_exists(path), _origin(project)
            is_renamed = is_gone and not theirs["roots"] and theirs["inode"] == ours["inode"]
            is_kin = is_renamed or _oldest(theirs) & _oldest(ours)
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
    # The folder that is left is locked first, as a stray is.
    with locked(project.runtime, project.folder):
        view.refresh()
        view.own.require_readable()
        _set_link(project.caller, project.place.canonical, theirs.name)
        try:
            return _bring_along(view, theirs)
        except BaseException:
            _set_link(project.caller, project.place.canonical, None)
            raise


def _bring_along(view: View, theirs: Path) -> Linked:
    """Merges the folder that `view` reads into the one that its project has just been linked to."""
    project = view.project
    assert project.place
    notes = [replace(view.own.with_front(note), file="") for note in view.own.select()]
    batch = ImportBatch("notewell", notes, view.digests.newest_first())
    with View(Project(project.caller, "project").load()) as linked, writing(linked, need_on=False) as transaction:
        transaction.update_own("link", **merging.combined_choices(project.own, linked.project.own))
        transaction.update_state("link", enabled=project.enabled or linked.project.enabled)
        merged = importing.take_in(transaction, batch, "link", "project", dry_run=False)
        merging.take_history(linked, view.own)
        merging.take_discarded(linked, view.digests.discarded())
        merging.take_records(linked.project, project.folder, ".")
        manifest = state.read_manifest(theirs)
        if not project_exists(old := str(manifest.get("canonical"))):
            write_json(theirs / "manifest.json", {**manifest, "canonical": project.place.canonical})
            # Another repository may come to stand at the old path, and must not get this memory.
            _absorb(project.runtime.home, old, theirs)
            _set_link(project.caller, old, None)
    return Linked(status="linked", folder=str(theirs), notes=merged.notes, warnings=linked.project.warnings)


def unlink(project: Project) -> Linked:
    assert project.place
    if not is_linked(project):
        raise NotewellError("This project is not linked, so there is nothing to end.", "not_found")
    _set_link(project.caller, project.place.canonical, None)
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
        top = path if git_dir_at(path) else place.worktree
        answers = (ask_git(top, "cat-file", "--batch-check", given=roots) or "").splitlines()
        is_shallow = ask_git(top, "rev-parse", "--is-shallow-repository") != "false\n"
        return bool(answers) and not is_shallow and all(line.endswith(" missing") for line in answers)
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
    residue.delete_indexes(stray / ".internal")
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


def is_linked(project: Project) -> bool:
    if not project.place or project.place.canonical not in read_links(str(project.runtime.home)):
        return False
    return not project.folder.name.startswith(project.place.folder_name)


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
    if (worktree := repository_at(path)) and worktree.canonical != path:
        folders.append(Path(project_folder(str(home), worktree)))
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
    """The first commits, which every full clone has; a shallow one's cut-off; and the inode, which `mv` keeps."""
    assert project.place
    place, known = project.place, project.runtime.first_commits
    # A submodule need not be checked out in the main worktree.
    status = os.stat(place.canonical if os.path.isdir(place.canonical) else place.worktree)
    inode, cut_off = f"{status.st_dev}:{status.st_ino}", []
    references = (f"refs/heads/{project.branch}", "packed-refs", "reftable")
    is_unborn = project.branch and not any(os.path.exists(os.path.join(place.common_dir, name)) for name in references)
    if place.git_dir and not is_unborn and not known.get((place.canonical, inode)):
        listed = ask_git(place.worktree, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--", seconds=1)
        oldest = (listed or "").split()
        if os.path.exists(os.path.join(place.common_dir, "shallow")):
            cut_off = [commit for commit in oldest if not _is_first(place, commit)]
        known[place.canonical, inode] = [commit for commit in oldest if commit not in cut_off]
    return {"roots": known.get((place.canonical, inode), []), "cut_off": cut_off, "inode": [inode]}


def _is_first(place: Place, commit: str) -> bool:
    """A shallow clone hides a commit's parents everywhere but in the commit itself."""
    content = ask_git(place.worktree, "cat-file", "commit", commit, seconds=1)
    return bool(content and "\nparent " not in content.partition("\n\n")[0])


def _oldest(origin: dict[str, list[str]]) -> set[str]:
    return {*origin["roots"], *origin.get("cut_off", ())}
