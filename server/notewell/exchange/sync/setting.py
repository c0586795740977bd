"""Choosing the sync remote: which ones are refused, and what the user is told."""

from collections.abc import Iterator
from contextlib import suppress

from notewell.errors import NotewellError
from notewell.exchange.sync import planning
from notewell.exchange.sync.remote import Repository, refuse_own_remote
from notewell.notes.project.opening import Caller, Project
from notewell.notes.store import shelves
from notewell.notes.store.home import known_paths
from notewell.notes.store.identity import locate, repository_at

WHAT_IS_SENT = (
    "With a remote, the notes, inbox and session digests of every project that has memory on are sent there, and your "
    "user notes if that scope is on. They are not encrypted, so keep that repository private. A note includes the "
    "sentence that it was learnt from. The sessions' records, the history and the settings stay on this machine."
)


def check(caller: Caller, url: str) -> None:
    """Refuses a repository in which any project on this machine keeps its code."""
    runtime = caller.runtime
    for place in (locate(caller.cwd, runtime.user_home()), *map(repository_at, known_paths(str(runtime.home)))):
        refuse_own_remote(url, place)


def begin(caller: Caller, url: str) -> Iterator[str]:
    """Why the remote cannot be reached, if so. It stays set all the same."""
    home, variable = caller.runtime.home, caller.runtime.variable
    with suppress(NotewellError):
        project = Project(caller).load()
        variable = project.variable
        planning.plan(project, fetches=True)
    try:
        shelves.keep_listing(home, Repository(home / "no.git", url, variable).branches())
    except NotewellError as error:
        yield str(error)
