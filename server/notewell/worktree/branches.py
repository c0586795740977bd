"""Which branches still hold work that the others lack. Git is asked only after a reference has moved."""

from __future__ import annotations

import os

from notewell.store.files import stamp_of
from notewell.store.git import ask_git
from notewell.store.identity import Place

TRUNKS = ("main", "master", "trunk", "develop")
_TRUNK_REFERENCES = (
    *(f"refs/{where}/{name}" for where in ("heads", "remotes/origin") for name in TRUNKS),
    "refs/remotes/origin/HEAD",
)


class Branches:
    """As one worktree sees them."""

    def __init__(self) -> None:
        self._unmerged: set[str] = set()
        self._stamps: dict[str, object] = {}

    def is_unmerged(self, place: Place, branch: str) -> bool:
        """Whether the branch exists, and neither this worktree's commit nor a trunk contains it."""
        if branch in TRUNKS or not place.git_dir:
            return False
        own, shared = place.git_dir, place.common_dir
        names = ["packed-refs", f"refs/heads/{place.branch}", *_TRUNK_REFERENCES]
        paths = [os.path.join(own, "HEAD"), *(os.path.join(shared, name) for name in names)]
        # With reftable those files never change. A linked worktree has a table of its own for HEAD.
        paths += [os.path.join(folder, "reftable", "tables.list") for folder in (own, shared)]
        tip = os.path.join(shared, "refs", "heads", branch)
        stamps = {path: stamp_of(path) for path in [*paths, tip]}
        if any(self._stamps.get(path) != stamp for path, stamp in stamps.items()) or not self._stamps:
            tips = [
                os.path.join(top, name)
                for top, _, files in os.walk(os.path.join(shared, "refs", "heads"))
                for name in files
            ]
            self._stamps = {**{path: stamp_of(path) for path in tips}, **stamps}
            self._unmerged = _ask(place.worktree)
        return branch in self._unmerged


def _ask(worktree: str) -> set[str]:
    listing = ask_git(worktree, "for-each-ref", "--format=%(refname) %(symref)", *_TRUNK_REFERENCES, seconds=0.5) or ""
    trunks = [line.split()[0] for line in listing.splitlines()]
    bases = [f"--no-merged={name}" for name in ["HEAD", *trunks]]
    found = ask_git(worktree, "for-each-ref", "--format=%(refname:lstrip=2)", *bases, "refs/heads", seconds=0.5) or ""
    return {*found.split()} - {name.removeprefix("refs/remotes/origin/") for name in listing.split()}
