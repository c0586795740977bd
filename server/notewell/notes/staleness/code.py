"""Keeping notes in step with the code: recording what they name, and finding out what has gone."""

import posixpath
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from notewell.notes.format.keys import sha1
from notewell.notes.format.model import Name, Note, seconds_of
from notewell.notes.index.named import Fate
from notewell.notes.index.notebook import Notebook
from notewell.notes.staleness import inventory, names
from notewell.notes.staleness.inventory import Git, Inventory, OutOfTimeError
from notewell.notes.staleness.losses import Loss
from notewell.notes.staleness.worktree import Worktree, git_state
from notewell.notes.store.identity import Place

_BATCH, _JUST_SAVED_SECONDS = 200, 5


class Code:
    """One call's view. `is_behind` says that git ran out of time, so that some name's fate is not known yet."""

    def __init__(self, place: Place, worktree: Worktree, own: Notebook) -> None:
        self._place, self._worktree, self._own = place, worktree, own
        self._key = sha1(place.worktree, 12)
        self.is_behind = False

    def record(self, notebook: Notebook, seconds: float, *, has_just_saved: bool) -> bool:
        """Looks at the notes that are new. Returns whether it got through them."""
        git, generation = Git(self._place, seconds), notebook.database.get("generation")
        now = Inventory(git)
        # Listing a commit's files is slow, and the next batch often starts at the commit that this one ended at.
        at_commit = lru_cache(1)(partial(Inventory, git))
        with suppress(OutOfTimeError):
            while batch := notebook.numbered("row > ? ORDER BY row LIMIT ?", notebook.in_code.done, _BATCH):
                wanted = {note: _candidates(note) for _, note in batch}
                present = now.find({name for some in wanted.values() for name in some})
                found = {note: _among(present, some) for note, some in wanted.items()}
                by_commit: dict[str, list[Note]] = {}
                for note in wanted:
                    for commit in _commits_at(git, note, has_just_saved):
                        by_commit.setdefault(commit, []).append(note)
                for commit, notes in by_commit.items():
                    absent = {name for note in notes for name in wanted[note] if name not in present}
                    then = at_commit(commit).find(absent)
                    for note in notes:
                        found[note] |= _among(then, wanted[note])
                rows = [(note.id, *name, file) for note in found for name, file in _worth_watching(note, found[note])]
                notebook.in_code.add(rows, batch[-1][0], generation)
            return True
        return False

    def losses(self, notebook: Notebook, note: Note) -> list[Loss]:
        doubtful = self._doubtful(notebook.in_code.of(note.id))
        if not doubtful:
            return []
        start = time.monotonic()
        fates = self._fates(doubtful, self._worktree.seconds, is_anew=False)
        self._worktree.seconds -= time.monotonic() - start
        return [Loss(name, fate.new_name) for name, fate in fates.items() if not fate.file]

    def follow(self, notebooks: Iterable[Notebook], seconds: float) -> None:
        """Looks anew, in one pass over the code, for all that is not where it was."""
        named = [each for notebook in notebooks for each in notebook.in_code.of()]
        self._fates(self._doubtful(named), seconds, is_anew=True)

    def _doubtful(self, named: Sequence[tuple[Name, str]]) -> dict[Name, str]:
        top = self._place.worktree
        absent = ((name, file) for name, file in named if not inventory.still_shows(top, file, name))
        return {name: file for name, file in absent if not self._worktree.is_left_out(file)}

    def _fates(self, doubtful: dict[Name, str], seconds: float, *, is_anew: bool) -> dict[Name, Fate]:
        git = Git(self._place, seconds)
        state, top = git_state(self._place), self._place.worktree
        known = {name: fate for name in doubtful if (fate := self._own.in_code.fate(self._key, name))}
        known = {
            name: fate for name, fate in known.items() if not fate.file or inventory.still_shows(top, fate.file, name)
        }
        settled = {name for name, fate in known.items() if fate.file or (fate.state == state and not is_anew)}
        new: dict[Name, Fate] = {}
        try:
            if open_names := doubtful.keys() - settled:
                now = Inventory(git)
                found = now.find(open_names, is_lenient=True)
                # Finding the new names takes longer, and may have to wait for a later call.
                new = {name: Fate(state if name in found else "", found.get(name), None) for name in open_names}
                for name in open_names - found.keys():
                    new[name] = Fate(state, None, self._new_name(now, name, doubtful[name], known.get(name), state))
        except OutOfTimeError:
            self.is_behind = True
        if any(known.get(name) != fate for name, fate in new.items()):
            self._own.in_code.settle(self._key, new)
        return {name: fate for name in doubtful if (fate := new.get(name) or known.get(name))}

    def _new_name(self, now: Inventory, name: Name, file: str, known: Fate | None, state: str) -> str | None:
        if known and known.new_name and known.state == state:
            return known.new_name
        if name.kind == names.PATH:
            new = self._worktree.renamed(file)
            # A note names the end of a path, so a move that changes all of it may be another thing altogether.
            return new if new and {*posixpath.split(new)} & {*posixpath.split(file)} else None
        return None if name.kind == names.DEPENDENCY else now.new_name(name, file)


def _candidates(note: Note) -> list[Name]:
    """Without what the note's own `cites` cover. A note of the user's is for any project, and names nothing here."""
    if note.scope == "user":
        return []
    cited = [f"/{cite.replace('package.json#', '/npm ')}" for cite in note.cites]

    def is_cited(name: Name) -> bool:
        return name.kind in (names.PATH, names.COMMAND) and any(each.endswith(f"/{name.text}") for each in cited)

    return [name for name in names.names_in(note.statement) if not is_cited(name)]


def _among(files: dict[Name, str], wanted: list[Name]) -> dict[Name, str]:
    return {name: files[name] for name in wanted if name in files}


def _commits_at(git: Git, note: Note, has_just_saved: bool) -> list[str]:
    """Where the code stood when the note was saved, unless it stands there still. Git's times are whole seconds."""
    saved = seconds_of(note.updated) or 0
    if has_just_saved and time.time() - saved < _JUST_SAVED_SECONDS:
        return []
    found = [name for moment, name in git.commits[:200] if moment == int(saved)]
    if earlier := next((name for moment, name in git.commits if moment < int(saved)), None):
        found.append(earlier)
    return [name for name in found[:4] if name != git.commits[0][1]]


def _worth_watching(note: Note, found: dict[Name, str]) -> Iterable[tuple[Name, str]]:
    """A word that is a command or a dependency is watched as that, and not as a symbol too."""
    declared = {name.text for name in found if name.kind in (names.COMMAND, names.DEPENDENCY)}
    for name, file in found.items():
        is_twice = name.kind == names.SYMBOL and (name.text in declared or Name(names.TYPE, name.text) in found)
        if not (is_twice or names.is_disowned(name, note.text)):
            yield name, file
