"""Which past sessions are this project's: in the agents' own stores, or at a path that the user names."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from notewell.agents import AGENTS
from notewell.agents.agent import Agent
from notewell.agents.loading import load
from notewell.agents.transcript_files import EMPTY, OF_A_SUBAGENT, UNKNOWN
from notewell.agents.transcript_files import unreadable as unreadable
from notewell.agents.transcripts import Transcript
from notewell.errors import NotewellError
from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.past import specstory
from notewell.notes.project.opening import Project
from notewell.notes.store.files import read_text
from notewell.notes.store.git import ask_git
from notewell.notes.store.home import path_of, project_folder, seats_at
from notewell.notes.store.identity import locate, true_path

LINK = "It is a symbolic link. Import it by its own path."
_EXPORTS = ".specstory/history"


class Worktrees:
    """Says of a folder in which of the project's worktrees it is, or was."""

    def __init__(self, project: Project) -> None:
        if not project.place:
            raise NotewellError("Past sessions belong to a project. Change to a project's folder.", "no_project")
        self._project, self._place = project, project.place
        self._known: dict[str, str | None] = {}
        paths = [project.place.canonical, project.place.worktree, *self._listed(), *map(path_of, project.seats)]
        self.tops = [*dict.fromkeys(paths)]
        self._shared = {top for top in self.tops if len([*seats_at(str(project.runtime.home), top)]) > 1}

    def adopt(self, cwd: str) -> None:
        """The user says that a folder of another machine, or of the past, is this project."""
        self.tops.append(cwd)
        self._known.clear()

    def top_of(self, cwd: str) -> str | None:
        if cwd not in self._known:
            self._known[cwd] = self._find(cwd) if cwd else self._place.worktree
        return self._known[cwd]

    def is_gone(self, cwd: str) -> bool:
        """Whether nothing on this machine says whose the folder was."""
        return bool(cwd) and not (self.top_of(cwd) or os.path.isdir(cwd) or _is_in_a_repository(self._project, cwd))

    def had(self, session: Transcript) -> bool:
        """Whether it began at one of this repository's commits, with the same remote. A fork has only the commits."""
        if not re.fullmatch("[0-9a-f]{40,64}", session.commit) or session.remote not in self._remotes:
            return False
        return bool(self._git("rev-parse", "--quiet", "--verify", f"{session.commit}^{{commit}}"))

    def may_be_anothers(self, session: Transcript) -> bool:
        """Whether it ran at a path where several repositories take turns, and nothing shows that it ran in this one."""
        if self.top_of(session.cwd) not in self._shared:
            return False
        return not (self.had(session) or self._project.records.path(session.session).exists())

    def may_have_had(self, session: Transcript) -> bool:
        """By its remote, its branch or the name of its folder."""
        is_named = any(self._project.name in part.lower() for part in re.split(r"[/\\]", session.cwd)[-3:])
        return is_named or session.branch in self._branches or bool(session.remote and session.remote in self._remotes)

    @cached_property
    def _remotes(self) -> set[str]:
        return {line.partition(" ")[2] for line in self._git("config", "--get-regexp", r"^remote\..*\.url$")} or {""}

    @cached_property
    def _branches(self) -> set[str]:
        """Those that are there or were merged here, other than the ones that every repository has."""
        local = self._git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
        remote = self._git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")
        merged = re.findall(r"(?m)^merge (\S+):", "\n".join(self._git("reflog", "--format=%gs")))
        return {*local, *remote, *merged} - {"", "main", "master"}

    def _git(self, *arguments: str) -> list[str]:
        return (ask_git(self._place.worktree, *arguments) or "").splitlines() if self._place.git_dir else []

    def _find(self, cwd: str) -> str | None:
        if "\0" in cwd:
            return None
        if not os.path.isdir(cwd):
            gone = (top for top in self.tops if not os.path.isdir(top) and Path(cwd).is_relative_to(top))
            parent = next((str(each) for each in Path(cwd).parents if each.is_absolute() and each.is_dir()), "")
            return next(gone, None) or (self._find(parent) if parent and self._place.git_dir else None)
        with suppress(NotewellError):
            runtime = self._project.runtime
            place = locate(cwd, runtime.user_home())
            if place and Path(project_folder(str(runtime.home), place)) == self._project.folder:
                return place.worktree
        return None

    def _listed(self) -> Iterator[str]:
        """Git goes on listing a worktree whose folder was deleted."""
        for pointer in Path(self._place.common_dir).glob("worktrees/*/gitdir") if self._place.git_dir else ():
            with suppress(OSError, NotewellError):
                yield os.path.dirname(true_path(str(pointer.parent / read_text(pointer).strip())))


def find(project: Project, worktrees: Worktrees, batch: ImportBatch) -> list[Transcript]:
    """In every agent's own store, and among the repository's SpecStory exports."""
    exports, stored = [*_exports(project, worktrees, batch)], list[Transcript]()
    for agent in agents_of(project):
        try:
            stored.extend(each for each in agent.past(worktrees.tops) if each.left_out != OF_A_SUBAGENT)
        except (OSError, ValueError, TypeError) as error:
            batch.skip(getattr(error, "filename", None) or agent.folder, None, unreadable(error))
    for each in stored:
        if each.commit and worktrees.is_gone(each.cwd) and worktrees.had(each):
            worktrees.adopt(each.cwd)
    for each in stored:
        # One that is too damaged to say where it ran may be this project's.
        if each.left_out and (worktrees.top_of(each.cwd) if each.cwd else each.left_out != EMPTY):
            batch.pass_over(each.path, None, each.left_out)
    stored = [each for each in stored if each.cwd and not each.left_out]
    doubtful = (each for each in stored if worktrees.is_gone(each.cwd) and worktrees.may_have_had(each))
    for path, cwd in dict.fromkeys((each.path, each.cwd) for each in doubtful):
        batch.pass_over(path, None, f"It ran in {cwd}, which is gone. If that was this project, import it by its path.")
    shared = {each.path: each.cwd for each in stored if worktrees.may_be_anothers(each)}
    for path, cwd in shared.items():
        batch.pass_over(path, None, f"Several repositories were at {cwd}. If it is this one's, import it by its path.")
    return [*exports, *(each for each in stored if worktrees.top_of(each.cwd) and each.path not in shared)]


def _exports(project: Project, worktrees: Worktrees, batch: ImportBatch) -> Iterator[Transcript]:
    """At the top and in packages. Git knows the folders, though it may be told to ignore the exports in them."""
    assert project.place
    top, listing = Path(project.place.worktree), ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = (ask_git(str(top), *listing, seconds=10) or "").split("\0") if project.place.git_dir else []
    own = {file.rpartition("/")[0] for file in files if ".specstory/" not in file}
    packages = {".", *own, *(str(above) for folder in own for above in PurePosixPath(folder).parents)} - {""}
    bare = {file.partition(f"/{_EXPORTS}/")[0] for file in files if f"/{_EXPORTS}/" in file}
    for name in sorted(packages | bare):
        folder = top / name / _EXPORTS
        if not os.path.isdir(folder) or not worktrees.top_of(str(top / name)):
            continue
        if folder.resolve() != folder:
            batch.pass_over(folder, None, LINK)
        elif name not in packages:
            batch.pass_over(folder, None, "No code is beside it, so it may be a sample. Import it by its own path.")
        else:
            for path in sorted(folder.glob("*.md")):
                if export := specstory.export_at(path):
                    yield replace(export, cwd="" if name == "." else str(top / name))
                else:
                    batch.pass_over(path, None, UNKNOWN)


def own_only(project: Project, found: list[Transcript], worktrees: Worktrees, batch: ImportBatch) -> list[Transcript]:
    """Of sessions that the user named. If they all ran in one folder that is not here, the user is believed."""
    for each in (each for each in found if each.left_out):
        batch.pass_over(each.path, None, each.left_out)
    found = [each for each in found if not each.left_out]
    folders = {each.cwd for each in found}
    for each in found:
        is_alike = len(folders) == 1 or Path(each.cwd.replace("\\", "/")).name == project.name
        if worktrees.is_gone(each.cwd) and (is_alike or worktrees.had(each)):
            worktrees.adopt(each.cwd)
    for (path, cwd), count in Counter(
        (each.path, each.cwd) for each in found if not worktrees.top_of(each.cwd)
    ).items():
        what, them = ("a session", "it") if count == 1 else (f"{count} sessions", "them")
        batch.skip(path, None, f"It holds {what} of another project, {cwd}. Import {them} there.")
    return [each for each in found if worktrees.top_of(each.cwd)]


def each_once(found: Iterable[Transcript]) -> list[Transcript]:
    """Oldest first. An agent's own record of a session is better than an export of it, and else the later one is."""
    ranked = sorted(found, key=lambda each: (each.path.suffix != ".md", each.modified))
    return sorted({each.session: each for each in ranked}.values(), key=lambda each: (each.modified, each.path))


def _is_in_a_repository(project: Project, cwd: str) -> bool:
    with suppress(NotewellError, StopIteration, ValueError):
        place = locate(next(str(each) for each in Path(cwd).parents if each.is_dir()), project.runtime.user_home())
        return bool(place and place.git_dir)
    return False


def agents_of(project: Project) -> list[Agent]:
    return [load(name, project.runtime.variable) for name in AGENTS]
