"""Looking after a project: its switches, status, rebuilding and purge."""

from __future__ import annotations

import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from notewell.autosave import model_calls
from notewell.autosave.queue import Queue
from notewell.changes import index_file
from notewell.errors import NotewellError
from notewell.exchange import kilo, moves
from notewell.notes.model import PROJECT, TEAM_FOLDER, timestamp
from notewell.project.opening import Project
from notewell.project.runtime import Runtime
from notewell.recall import meaning, search
from notewell.results import Location, ProjectInfo, Projects, Purged, Status
from notewell.store import state
from notewell.store.files import move, write_files
from notewell.store.home import fired_file, is_enabled, read_links
from notewell.store.programs import typed


def switch_on(project: Project) -> Status:
    folder = project.folder
    with folder.locked():
        project.warnings += state.repair(folder.path)
        project.refresh()
        state.create(folder.path, project.place)
        state.update_state(folder.path, enabled=True, autoConsolidate=project.auto)
        project.refresh()
        project.notice_outside_edits()
    if embedder := project.runtime.embedder(project.settings):
        embedder.retry()
    return _switched(project, "on")


def switch_off(project: Project) -> Status:
    if project.enabled:
        with project.folder.locked():
            if is_enabled(str(project.folder.path)):
                state.update_state(project.folder.path, enabled=False)
    if project.folder.kilo:
        project.warnings.append("Kilo's own memory is left as it is. To stop that too, run /memory off in Kilo.")
    return _switched(project, "off")


def switch_auto(project: Project, wanted: bool) -> Status:
    """It can be chosen before memory is switched on."""
    with project.writing(need_on=False):
        state.create(project.folder.path, project.place)
        state.update_state(project.folder.path, autoConsolidate=wanted)
        if not wanted:
            queue = Queue(project.folder.internal)
            queue.remove(queue.paths())
    return _switched(project, "auto")


def status(project: Project) -> Status:
    moves.note_origin(project)
    served, links = project.served(), moves.candidates(project)
    mode, obstacle = meaning.describe(project)
    return Status(
        enabled=project.enabled,
        auto=project.auto,
        folder=str(project.folder.path),
        project=project.place.canonical if project.place else None,
        search=mode,
        search_detail=obstacle,
        search_state=meaning.state(project),
        notes=len(served),
        kinds=dict(Counter(note.kind for note in served).most_common()),
        scopes=search.count_scopes(project, served),
        digests=len(project.folder.digests.newest_first()),
        pending=sum(note.pending for note in project.notes()),
        capture=model_calls.report(project),
        hints=_hints(project, links),
        kilo=str(project.folder.kilo) if project.folder.kilo else None,
        links=links,
        hooks=_last_fired(project.runtime.home),
    )


def locate_file(project: Project, key: str | None) -> Location:
    folder = project.folder
    if not folder.path.is_dir():
        first = "`notewell on`" if project.place else "The first note"
        raise NotewellError(f"There is no memory folder here yet. {first} creates it.", "off")
    if key is None:
        return Location(folder=str(folder.path), path=str((folder.kilo or folder.path) / PROJECT))
    notes = (note for notebook in project.notebooks.values() for note in notebook.under(key))
    note = min(notes, key=project.is_retired, default=None) or search.resolve(project, key)
    notebook = project.notebooks[note.scope]
    return Location(folder=str(folder.path), path=str(notebook.path_of(note)), line=notebook.line_of(note))


def rebuild(project: Project) -> Status:
    with project.writing():
        for folder in project.folders.values():
            if folder.journal.damaged:
                copy = folder.path / f"journal.jsonl.bad-{timestamp().replace(':', '-')}"
                write_files([(copy, folder.journal.path.read_bytes())])
                folder.journal.rewrite(folder.journal.changes())
                project.warnings.append(
                    f"The journal's damaged lines were left out. The old journal is kept as {copy}."
                )
            folder.reopen(folder.kilo)
        project.refresh()
        index_file.write(project)
        meaning.drop_unused_vectors(project)
    return status(project)


def purge(project: Project, confirm: bool) -> Purged:
    folder = project.folder
    if not confirm:
        command = "notewell purge confirm" + " --scope user" * (folder.scope == "user")
        raise NotewellError(
            f"This deletes {folder.path} for good, trash and history too. To go ahead: `{command}`.", "unconfirmed"
        )
    doomed = folder.path.with_name(f".{folder.path.name}.purged")
    if not folder.path.exists() and not doomed.exists():
        return Purged(folder=str(folder.path), purged=False)
    with folder.locked():
        try:
            shared = state.read_own(folder.path).get("kilo")
        except NotewellError as error:
            if error.code != "damaged":
                raise
            shared = None
        # The rename makes it all go at once for every other process, even if this one is killed half way.
        _delete(doomed)
        with suppress(FileNotFoundError):
            move(folder.path, doomed)
        folder.reopen(None)
        for path in (doomed, *moves.merged_folders(project)):
            _delete(path)
    project.runtime.announce(folder.path, action="purge")
    project.warnings += [f"Kilo's own folder was left alone: {shared}"] if shared else []
    return Purged(folder=str(folder.path), purged=True)


def list_projects(runtime: Runtime) -> Projects:
    projects, warnings = [], []
    for folder in sorted((runtime.home / "memory").glob("*/manifest.json")):
        if folder.parent.name.endswith(".purged"):
            continue
        try:
            path = str(state.read_manifest(folder.parent).get("canonical") or "") or None
            if read_links(str(runtime.home)).get(path or "", folder.parent.name) != folder.parent.name:
                continue
            enabled, exists = is_enabled(str(folder.parent)), bool(path and Path(path).is_dir())
            projects.append(ProjectInfo(project=path, folder=str(folder.parent), enabled=enabled, exists=exists))
        except NotewellError as error:
            warnings.append(str(error))
    return Projects(projects=projects, warnings=warnings)


def relink_hints(project: Project, links: list[str]) -> list[str]:
    """How a project that has lost its memory in a move can get it back."""
    if project.place and project.place.has_git and not project.place.git_dir:
        return [
            "This worktree has lost its repository, and so its memory. Run `git worktree repair` in the repository."
        ]
    return [
        f"This looks like {path}, which has memory. If it is the same project: `notewell link {typed(path)}`"
        for path in links[:3]
    ]


def _hints(project: Project, links: list[str]) -> list[str]:
    hints = relink_hints(project, links)
    if project.place and "team" not in project.notebooks and Path(project.place.worktree, TEAM_FOLDER).is_dir():
        hints.append("This repository has team notes. To use them: `notewell config scopes.team true`")
    hints += [warning for notebook in project.notebooks.values() for warning in notebook.secrets_on_disk()]
    if project.folder.kilo and not (project.folder.kilo / "state.json").exists():
        hints.append(
            "Kilo has purged the folder that is linked. `notewell trash` has the notes; `unlink` ends the link."
        )
    elif not project.folder.kilo and kilo.find_folder(project):
        hints.append("Kilo has memory for this project. To share it: `notewell link kilo`")
    return hints


def _last_fired(home: Path) -> dict[str, str]:
    pattern = Path(fired_file(str(home), "*"))
    paths = sorted(pattern.parent.glob(pattern.name))
    return {path.name.removeprefix(pattern.name[:-1]): timestamp(path.stat().st_mtime) for path in paths}


def _switched(project: Project, action: str) -> Status:
    project.refresh()
    project.folder.index_is_behind = True
    project.runtime.announce(project.folder.path, action=action)
    return status(project)


def _delete(path: Path) -> None:
    if path.is_symlink():
        shutil.rmtree(path.resolve())
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)
