"""Which shelf a memory folder syncs with: that of the repository whose folder it is, as that now stands."""

from collections.abc import Collection

from notewell.errors import NotewellError
from notewell.exchange.links import kin
from notewell.notes.project.opening import Project
from notewell.notes.store import shelves, state
from notewell.notes.store.home import path_of
from notewell.notes.store.repositories import remote_of

_HISTORY_SECONDS = 120


def shelf_of(project: Project, last: str, listed: Collection[str]) -> str:
    """`last` is the one that it had, if any. A project that is only linked to the folder has no say."""
    if not project.place:
        return shelves.USER
    owner = state.read_manifest(project.folder).get("canonical")
    if project.is_linked and owner != project.place.canonical:
        theirs = next((known for seat, known in project.seats.items() if path_of(seat) == owner), {})
        shelf = shelves.named(theirs.get("remote", ""), theirs.get("roots", ()), listed) or last
        if shelf:
            return shelf
    remote = remote_of(project.place)
    shelf = shelves.named(remote, project.seats.get(project.seat, {}).get("roots") or _roots(project), listed) or last
    if not shelf:
        remedy = "Run `git fetch --unshallow`" if kin.origin_of(project)["cut_off"] else "Make one"
        raise NotewellError(f"Machines know a project by its first git commit, and this has none. {remedy}.", "remote")
    # If the history was rewritten, new clones go by its new first commit.
    if remote and any(shelves.has_same_remote(shelf, other) for other in listed if other != shelf):
        project.runtime.first_commits.clear()
        if (anew := shelves.named(remote, _roots(project), ())) and anew in listed:
            return anew
    return shelf


def _roots(project: Project) -> list[str]:
    return kin.origin_of(project, _HISTORY_SECONDS)["roots"]
