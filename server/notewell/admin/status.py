"""Where memory is and what it holds, and building its indexes anew."""

from collections import Counter
from pathlib import Path

from notewell.errors import Message, NotewellError, remedy
from notewell.exchange.links import kilo, kin
from notewell.notes.conflicts import detection
from notewell.notes.conflicts.backlog import Backlog
from notewell.notes.format.model import PROJECT, TEAM_FOLDER, Note, timestamp
from notewell.notes.project.opening import Project
from notewell.notes.project.runtime import Runtime
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.notes.store import journal, last_sync, offered, shelves, state
from notewell.notes.store.files import write_files
from notewell.notes.store.fired import last_fired
from notewell.notes.store.git import refusal
from notewell.notes.store.home import is_enabled, seat_folder, seats_at
from notewell.notes.store.identity import project_exists
from notewell.results import Location, ProjectInfo, Projects, Status, Syncing
from notewell.sessions.model import calls
from notewell.sessions.record.files import ANSWER
from notewell.telling.recall import lookup, meaning, search


def status(view: View, *, waits: bool = False) -> Status:
    """If it `waits`, it gives a model that is loading a moment, where no daemon would go on loading it."""
    project, scheduler = view.project, view.project.runtime.scheduler
    if waits and not (scheduler.is_daemon or scheduler.awaits_daemon):
        meaning.wait(view, search.PATIENCE)
    kin.note_origin(project)
    if project.place and project.place.git_dir and (refused := refusal(project.place.worktree)):
        project.warnings.append(refused)
    kinds = Counter[str]()
    for (_, kind), count in view.count_served().items():
        kinds[kind] += count
    digests, (search_state, obstacle) = view.digests.count(), meaning.describe(view)
    return Status(
        enabled=project.enabled,
        auto=project.auto,
        folder=str(project.folder),
        project=project.place.canonical if project.place else None,
        search_state=search_state,
        search_detail=obstacle,
        notes=kinds.total(),
        kinds=dict(kinds.most_common()),
        scopes=search.count_scopes(view),
        digests=digests,
        pending=sum(len(notebook.keys("pending")) for notebook in view.notebooks.values()),
        capture=calls.report(view),
        hints=_hints(view),
        kilo=str(project.kilo) if project.kilo else None,
        claude=str(project.claude) if project.claude else None,
        codex=str(project.codex) if project.codex else None,
        rules_files=[*view.rules_files],
        links=kin.candidates(view),
        hooks=last_fired(str(project.runtime.home)),
        rules=_pausing(view),
        sync=_syncing(view.project),
        offer=[label for kind, label in offered.read(project.internal).items() if kind not in project.linked],
    )


def _syncing(project: Project) -> Syncing | None:
    if not (url := project.settings.text("sync.remote")):
        return None
    states = [last_sync.read(folder, url) for folder in project.folders.values()]
    if any(each.holds_back for each in states):
        project.warnings.append(last_sync.HELD_BACK)
    error = next((each.error for each in states if each.error), None)
    return Syncing(remote=url, succeeded=states[0].succeeded or None, error=error)


def _pausing(view: View) -> list[Note]:
    notes = (note for _, key in view.pauses for note in view.served("name = ?", key) if note.name in view.pauses)
    return sorted(map(view.present, dict.fromkeys(notes)), key=lambda note: (-note.held, -note.overridden))


def locate_file(view: View, key: str | None) -> Location:
    folder = view.project.folder
    if not folder.is_dir():
        first = remedy("{} creates it.", "on") if view.project.place else "The first note creates it."
        raise NotewellError("There is no memory folder here yet.", "off", first)
    if key is None:
        return Location(folder=str(folder), path=str(view.own.layout.path(PROJECT)))
    notes = (note for notebook in view.notebooks.values() for note in notebook.under(key))
    note = view.located(min(notes, key=view.is_retired, default=None) or lookup.resolve(view, key))
    return Location(folder=str(folder), path=note.path or "", line=note.line or 1)


def rebuild(view: View) -> Status:
    with writing(view):
        for notebook in view.notebooks.values():
            path = notebook.layout.journal
            if notebook.history.warnings():
                copy = path.with_name(f"{path.name}.bad-{timestamp().replace(':', '-')}")
                write_files([(copy, path.read_bytes())])
                journal.rewrite(path, journal.changes(path))
                view.project.warnings.append(
                    f"The journal's damaged lines were left out. The old journal is kept as {copy}."
                )
            notebook.rebuild()
    view.unrefreshed_past.read_anew()
    detection.catch_up(view, Backlog(view))
    meaning.wait(view, None)
    return status(view)


def list_projects(runtime: Runtime) -> Projects:
    projects, warnings = [], list[str]()
    for folder in sorted((runtime.home / "memory").glob("*/manifest.json")):
        if folder.parent.name.endswith(".purged"):
            continue
        try:
            path = str(state.read_manifest(folder.parent).get("canonical") or "") or None
            seats = seats_at(str(runtime.home), path or "")
            if path and str(folder.parent) not in (seat_folder(str(runtime.home), seat) for seat in seats):
                continue
            enabled, exists = is_enabled(str(folder.parent)), bool(path and project_exists(path))
            projects.append(ProjectInfo(project=path, folder=str(folder.parent), enabled=enabled, exists=exists))
        except NotewellError as error:
            warnings.append(error.message)
    return Projects(projects=projects, warnings=warnings)


def _hints(view: View) -> list[str]:
    project, hints = view.project, kin.relink_hints(view)
    if project.place and "team" not in view.notebooks and Path(project.place.worktree, TEAM_FOLDER).is_dir():
        hints.append(Message("This repository has team notes.", remedy("To use them: {}", "config scopes.team true")))
    if project.enabled and project.place and "rules" not in project.own and project.rules_files.find():
        hints.append(
            Message("This repository has rules files.", remedy("To give them to every agent: {}", "link rules"))
        )
    hints += [warning for notebook in view.notebooks.values() for warning in notebook.secrets_on_disk()]
    if waiting := len(project.records.flagged(ANSWER)):
        hints.append(
            f"{waiting} session(s) have turns that could not be taken in yet. They are kept, and each call tries again."
        )
    shelf = last_sync.read(project.folder, url).shelf if (url := project.settings.text("sync.remote")) else ""
    if project.place and shelf and shelves.has_relatives(project.runtime.home, shelf):
        hints.append(
            "Another machine syncs a repository like this one, with another origin or first commit, as a project of "
            "its own. If it is the same project, give both the same origin and history."
        )
    if project.kilo and not (project.kilo / "state.json").exists():
        hints.append(
            Message(
                "Kilo has purged the folder that is linked.",
                remedy("{} has the notes; `unlink` ends the link.", "trash"),
            )
        )
    elif not project.kilo and kilo.find_folder(project):
        hints.append(Message("Kilo has memory for this project.", remedy("To share it: {}", "link kilo")))
    return hints
