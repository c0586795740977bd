"""Recording which repository a memory belongs to, and finding the memory that a clone or a submodule could join."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from notewell.errors import Message, NotewellError, remedy
from notewell.notes.format.keys import sha1
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import locked
from notewell.notes.project.view import View
from notewell.notes.store import shelves, state
from notewell.notes.store.files import make_folder
from notewell.notes.store.git import ask_git
from notewell.notes.store.home import is_enabled, project_folder, seat_folder, seats_at
from notewell.notes.store.identity import Place, project_exists, superproject_of, true_path
from notewell.notes.store.programs import typed
from notewell.notes.store.repositories import remote_of, traits_of


def note_origin(project: Project) -> None:
    """Records what the repository can be recognised by, here and elsewhere."""
    place, known, fields = project.place, project.own.get("origin"), dict[str, object]()
    if not (place and project.own):
        return
    # An origin without `cut_off` is an earlier release's, which took a shallow clone's oldest commit for the first.
    is_final = isinstance(known, dict) and known.get("roots") and "cut_off" in known
    if not is_final and (origin := origin_of(project)) != known:
        # Git may be too slow to answer in a long history, and then what is known stays.
        if isinstance(known, dict) and known.get("roots") and not _oldest(origin):
            origin["roots"] = known["roots"]
        fields["origin"] = origin
    # The times that show whose checkout this is do not last, so the finding is kept.
    common = true_path(place.common_dir)
    is_main_checkout = place.is_apart and place.canonical != common and common in place.formers
    if is_main_checkout and project.own.get("git_dir") != common:
        fields["git_dir"] = common
    seated = _seated(project, fields.get("origin", known))
    if fields or seated != project.seats.get(project.seat):
        with suppress(NotewellError, OSError), locked(project.runtime, project.folder, 0.1):
            if project.folder.is_dir():
                state.update_own(project.folder, **fields, seats={**project.load().seats, project.seat: seated})
                project.load()


def _seated(project: Project, origin: object) -> dict[str, object]:
    """The first commit stays as it was first seen, as another branch may have another."""
    assert project.place
    roots = project.seats.get(project.seat, {}).get("roots")
    if not roots and project.place.git_dir:
        roots = (origin if isinstance(origin, dict) and not project.is_linked else origin_of(project)).get("roots")
    return {**traits_of(project.place.canonical), **({"roots": roots} if roots else {})}


def relink_hints(view: View) -> list[str]:
    """How a project that lacks the memory which its user may expect can get it."""
    project, place = view.project, view.project.place
    if not place or project.is_linked:
        return []
    if place.has_git and not place.git_dir:
        return [
            "This worktree has lost its repository, and so its memory. Run `git worktree repair` in the repository."
        ]
    if hint := _unproven_hint(place):
        return [hint]
    hints: list[str] = [
        Message(
            f"This looks like {path}, which has memory.", remedy("If it is the same project: {}", f"link {typed(path)}")
        )
        for path in candidates(view)[:3]
    ]
    if project.enabled:
        return hints
    return (hints or [*filter(None, [_invitation(project)])]) + _predecessor_hints(project)


def invite(project: Project, tell: Callable[[str], None]) -> None:
    """Once for each clone."""
    clone = traits_of(project.place.canonical).get("clone") if project.place else None
    told = project.runtime.home / "invited" / sha1(f"{project.seat} {clone}", 20)
    if not told.exists() and (text := _invitation(project)):
        tell(text)
        make_folder(told.parent)
        told.touch(0o600)


def _invitation(project: Project) -> str | None:
    """For a repository that never had memory here, the one command that joins it to the memory that there is."""
    place, home = project.place, str(project.runtime.home)
    if not (place and place.git_dir) or project.folder.is_dir():
        return None
    remote, origin = remote_of(place), origin_of(project)
    for folder in sorted(project.runtime.home.glob("memory/*/")):
        with suppress(NotewellError, OSError, TypeError, AttributeError, LookupError):
            own, path = state.read_own(folder), state.read_manifest(folder)["canonical"]
            remotes = {each.get("remote", "") for each in own.get("seats", {}).values()}
            remotes = remotes or {traits_of(path).get("remote", "")}
            is_shallow = bool(origin["cut_off"] or own["origin"].get("cut_off"))
            is_kin = bool(_oldest(own["origin"]) & _oldest(origin)) or (is_shallow and remote in remotes - {""})
            # A fork has the first commit too.
            is_fork = bool(remote) and not remotes & {remote, ""}
            is_in_use = str(folder) in (seat_folder(home, seat) for seat in seats_at(home, path))
            if is_kin and not is_fork and is_in_use and is_enabled(str(folder)):
                return Message(
                    f"This repository has memory at {path}.", remedy("To use it here too: {}", f"link {typed(path)}")
                )
    if project.settings.text("sync.remote") and shelves.is_listed(project.runtime.home, remote, origin["roots"]):
        return Message("This repository has memory on your other machines.", remedy("To use it here too: {}", "on"))
    if (above := superproject_of(place)) and is_enabled(project_folder(home, above)):
        path = above.canonical
        return Message(
            f"This is a submodule of {path}, which has memory.", remedy("To use it here too: {}", f"link {typed(path)}")
        )
    return None


def _predecessor_hints(project: Project) -> list[str]:
    assert project.place
    home, path = str(project.runtime.home), project.place.canonical
    others = [seat_folder(home, seat) for seat in seats_at(home, path) if seat != project.seat]
    return [
        Message(
            "Another repository was at this path, with another first commit or remote, and its memory is kept apart.",
            remedy("If this is the same project: {}", f"link {typed(os.path.basename(folder))}"),
        )
        for folder in others
        if len(others) == 1 and os.path.isdir(folder)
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
    if not place or project.is_linked:
        return []
    found = []
    for folder in sorted(home.glob("memory/*/")):
        with suppress(NotewellError, OSError, TypeError, AttributeError):
            path, theirs = state.read_manifest(folder).get("canonical"), state.read_own(folder).get("origin")
            if folder == project.folder or not theirs or not isinstance(path, str) or path == place.canonical:
                continue
            is_gone, ours = not project_exists(path), origin_of(project)
            is_renamed = is_gone and not theirs["roots"] and theirs["inode"] == ours["inode"]
            is_kin = is_renamed or _oldest(theirs) & _oldest(ours)
            # A second clone that has notes of its own has made its choice.
            if is_kin and (is_gone or not len(view.own)):
                found.append(path)
    return list(dict.fromkeys(found))


def origin_of(project: Project, seconds: float = 1) -> dict[str, list[str]]:
    """The first commits, which every full clone has; a shallow one's cut-off; and the inode, which `mv` keeps."""
    assert project.place
    place, known = project.place, project.runtime.first_commits
    # A submodule need not be checked out in the main worktree.
    status = os.stat(place.canonical if os.path.isdir(place.canonical) else place.worktree)
    inode, cut_off = f"{status.st_dev}:{status.st_ino}", []
    clone = (place.canonical, traits_of(place.canonical).get("clone", inode))
    references = (f"refs/heads/{project.branch}", "packed-refs", "reftable")
    is_unborn = project.branch and not any(os.path.exists(os.path.join(place.common_dir, name)) for name in references)
    if place.git_dir and not is_unborn and not known.get(clone):
        listed = ask_git(place.worktree, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--", seconds=seconds)
        oldest = (listed or "").split()
        if os.path.exists(os.path.join(place.common_dir, "shallow")):
            cut_off = [commit for commit in oldest if not _is_first(place, commit)]
        known[clone] = [commit for commit in oldest if commit not in cut_off]
    return {"roots": known.get(clone, []), "cut_off": cut_off, "inode": [inode]}


def _is_first(place: Place, commit: str) -> bool:
    """A shallow clone hides a commit's parents everywhere but in the commit itself."""
    content = ask_git(place.worktree, "cat-file", "commit", commit, seconds=1)
    return bool(content and "\nparent " not in content.partition("\n\n")[0])


def _oldest(origin: dict[str, list[str]]) -> set[str]:
    return {*origin["roots"], *origin.get("cut_off", ())}
