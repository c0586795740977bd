"""Which past sessions are this project's: in the agents' own stores, or at a path that the user names."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from notewell.agents import AGENTS, opencode_sessions
from notewell.agents.agent import Agent
from notewell.agents.loading import load
from notewell.agents.transcripts import Transcript, head_of
from notewell.errors import NotewellError
from notewell.exchange.batch import ImportBatch
from notewell.exchange.past import specstory
from notewell.project.opening import Project
from notewell.store.files import read_text
from notewell.store.home import project_folder
from notewell.store.identity import locate, true_path


class Worktrees:
    """Says of a folder in which of the project's worktrees it is, or was."""

    def __init__(self, project: Project) -> None:
        if not project.place:
            raise NotewellError("Past sessions belong to a project. Change to a project's folder.", "no_project")
        self._project, self._place = project, project.place
        self._known: dict[str, str | None] = {}
        self.tops = [*dict.fromkeys([project.place.canonical, project.place.worktree, *self._listed()])]

    def adopt(self, cwd: str) -> None:
        """The user says that a folder of another machine, or of the past, is this project."""
        self.tops.append(cwd)
        self._known.clear()

    def top_of(self, cwd: str) -> str | None:
        if cwd not in self._known:
            self._known[cwd] = self._find(cwd) if cwd else self._place.worktree
        return self._known[cwd]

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
    exports = Path(worktrees.top_of("") or "", ".specstory", "history")
    found = (specstory.exports_at(exports) or []) if exports.resolve() == exports and exports.is_dir() else []
    for agent in _agents(project):
        try:
            for transcript in agent.past(worktrees.tops):
                found += [transcript] if transcript and transcript.cwd and worktrees.top_of(transcript.cwd) else []
        except (OSError, ValueError, TypeError) as error:
            batch.skip(getattr(error, "filename", None) or agent.folder, None, unreadable(error))
    return found


def at_path(project: Project, path: Path) -> list[Transcript] | None:
    """None if the path holds something else than sessions."""
    if (exports := specstory.exports_at(path)) is not None:
        return exports
    if path.suffix == ".db" and path.is_file():
        return [*opencode_sessions.sessions_in(path, "opencode" if "opencode" in path.name else "kilo")]
    if path.is_dir() and any(path.glob("**/*.md")) and not any(path.glob("**/events.jsonl")):
        return None
    agents, found, is_known = _agents(project), list[Transcript](), False
    for file in sorted(path.rglob("*.json*")) if path.is_dir() else [path]:
        rows = head_of(file) if file.suffix in (".json", ".jsonl") else ()
        if agent := next((agent for row in rows for agent in agents if agent.has_written(row)), None):
            found += filter(None, [agent.transcript(file)])
            is_known = True
    return found if is_known else None


def own_only(project: Project, found: list[Transcript], worktrees: Worktrees, batch: ImportBatch) -> list[Transcript]:
    """Of sessions that the user named. If they all ran in one folder that is not here, the user is believed."""
    folders = {each.cwd for each in found}
    for cwd in folders:
        is_gone = cwd and not worktrees.top_of(cwd) and not os.path.isdir(cwd) and not _is_in_a_repository(project, cwd)
        if is_gone and (len(folders) == 1 or Path(cwd.replace("\\", "/")).name == project.name):
            worktrees.adopt(cwd)
    for path, cwd in {each.path: each.cwd for each in found if not worktrees.top_of(each.cwd)}.items():
        batch.skip(path, None, f"It holds a session of another project, {cwd}. Import it there.")
    return [each for each in found if worktrees.top_of(each.cwd)]


def each_once(found: Iterable[Transcript]) -> list[Transcript]:
    """Oldest first. An agent's own record of a session is better than an export of it, and else the later one is."""
    ranked = sorted(found, key=lambda each: (each.path.suffix != ".md", each.modified))
    return sorted({each.session: each for each in ranked}.values(), key=lambda each: (each.modified, each.path))


def unreadable(error: Exception) -> str:
    return f"It cannot be read ({getattr(error, 'strerror', None) or 'it is not in a known format'})."


def _is_in_a_repository(project: Project, cwd: str) -> bool:
    with suppress(NotewellError, StopIteration, ValueError):
        place = locate(next(str(each) for each in Path(cwd).parents if each.is_dir()), project.runtime.user_home())
        return bool(place and place.git_dir)
    return False


def _agents(project: Project) -> list[Agent]:
    return [load(name, project.runtime.variable) for name in AGENTS]
