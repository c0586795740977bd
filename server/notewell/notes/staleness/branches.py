"""Which branches hold work that the others lack, deleted ones too. Git is asked only after a reference has moved."""

from __future__ import annotations

import os

from notewell.notes.staleness import merges
from notewell.notes.staleness.merges import Tips
from notewell.notes.store.files import stamp_of
from notewell.notes.store.git import ask_git
from notewell.notes.store.identity import Place

TRUNKS = ("main", "master", "trunk", "develop")
_TRUNK_REFERENCES = (
    *(f"refs/{where}/{name}" for where in ("heads", "remotes/origin") for name in TRUNKS),
    "refs/remotes/origin/HEAD",
)


class Branches:
    """As one worktree sees them."""

    def __init__(self) -> None:
        # By branch, its last commit; and by that commit, whether a trunk has its changes all the same.
        self._unmerged: dict[str, str] = {}
        self._squashed: dict[str, bool] = {}
        self._existing: set[str] = set()
        # By a deleted branch, and whether it was asked about in a hurry.
        self._abandoned: dict[tuple[str, bool], bool] = {}
        self._stamps: dict[str, object] = {}

    def is_unmerged(self, place: Place, branch: str, tips: Tips) -> bool:
        """Whether neither this worktree's commit nor a trunk has the branch's work."""
        if self.is_abandoned(place, branch, tips):
            return True
        if not (tip := self._unmerged.get(branch)):
            return False
        if tip not in self._squashed and not tips.is_hurried:
            self._squashed[tip] = merges.is_squashed(place.worktree, tip, tips, _trunks(place.worktree))
        return not (self._squashed.get(tip) or merges.was_squashed(tip, tips))

    def is_in_doubt(self, branch: str) -> bool:
        """Whether only a caller that is in no hurry can tell if it was rebased or squashed."""
        return branch in self._unmerged and self._unmerged.get(branch) not in self._squashed

    def is_abandoned(self, place: Place, branch: str, tips: Tips) -> bool:
        """Whether it was deleted unmerged. Where nothing shows how far it had come, it counts as merged."""
        if branch in TRUNKS or not place.git_dir:
            return False
        self._look(place, branch, tips)
        if branch in self._existing:
            return False
        known, asked = self._abandoned, (branch, tips.is_hurried)
        if (branch, False) not in known and asked not in known:
            known[asked] = merges.is_unmerged(place, branch, tips, _trunks(place.worktree))
        return known.get((branch, False), known.get(asked, False))

    def note_tip(self, place: Place, tips: Tips) -> None:
        """Keeps how far this worktree's branch has come, as git forgets that once both are gone."""
        if place.git_dir and place.branch and place.branch not in TRUNKS:
            self._look(place, place.branch, tips)

    def _look(self, place: Place, branch: str, tips: Tips) -> None:
        own, shared = place.git_dir or "", place.common_dir
        names = ["packed-refs", f"refs/heads/{place.branch}", *_TRUNK_REFERENCES]
        paths = [os.path.join(own, "HEAD"), *(os.path.join(shared, name) for name in names)]
        # With reftable those files never change. A linked worktree has a table of its own for HEAD.
        paths += [os.path.join(folder, "reftable", "tables.list") for folder in (own, shared)]
        tip = os.path.join(shared, "refs", "heads", branch)
        stamps = {path: stamp_of(path) for path in [*paths, tip]}
        if any(self._stamps.get(path) != stamp for path, stamp in stamps.items()) or not self._stamps:
            heads = [
                os.path.join(top, name)
                for top, _, files in os.walk(os.path.join(shared, "refs", "heads"))
                for name in files
            ]
            self._stamps = {**{path: stamp_of(path) for path in heads}, **stamps}
            self._ask(place.worktree, tips)

    def _ask(self, worktree: str, tips: Tips) -> None:
        trunks, shown = _trunks(worktree), "--format=%(refname:lstrip=2) %(objectname)"
        bases = [f"--no-merged={name}" for name in ["HEAD", *trunks]]
        found, every = (
            ask_git(worktree, "for-each-ref", shown, *only, "refs/heads", seconds=0.5) for only in (bases, ())
        )
        defaults = {name.removeprefix("refs/remotes/origin/") for name in trunks}
        commits = dict(line.partition(" ")[::2] for line in (every or "").splitlines())
        self._unmerged = {name: commits.get(name, name) for name in {*(found or "").split()[::2]} - defaults}
        self._existing, self._abandoned, self._squashed = {*commits, *defaults}, {}, {}
        tips.update({name: commit for name, commit in commits.items() if name not in TRUNKS})


def _trunks(worktree: str) -> list[str]:
    listing = ask_git(worktree, "for-each-ref", "--format=%(refname) %(symref)", *_TRUNK_REFERENCES, seconds=0.5)
    return (listing or "").split()
