"""Keeping the records for as long as the settings say, and no longer."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from notewell.errors import NotewellError
from notewell.lazy import lazy
from notewell.notes.format.model import timestamp
from notewell.notes.project.opening import Caller, Project
from notewell.notes.store import clock
from notewell.notes.store.files import write_text
from notewell.sessions.record.files import FOREVER, MODEL, content_of

if TYPE_CHECKING:
    from notewell.notes.project import transaction
    from notewell.notes.project import view as views
    from notewell.sessions.record import upkeep
    from notewell.upgrades import session_files
else:
    transaction, views = lazy("notes.project", "transaction", "view")
    (upkeep,) = lazy("sessions.record", "upkeep")
    (session_files,) = lazy("upgrades", "session_files")

_DAY = 86400


def upgrade_if_due(project: Project) -> None:
    """It comes before a new event is added, as that may answer a prompt which an earlier release heard."""
    # Release 0.2 makes its spool whenever it hears of a turn.
    may_be_due = not project.records.swept.exists() or (project.internal / "spool").exists()
    if may_be_due and session_files.is_due(project.internal):
        with suppress(NotewellError, OSError), transaction.locked(project.runtime, project.folder, 0.2):
            session_files.upgrade(project.internal)


def keep_up(project: Project) -> None:
    """It looks at the records only when the rule has changed, which it does once a day at the default."""
    upgrade_if_due(project)
    if project.records.folder.is_dir() and content_of(project.records.swept) != _rule(project).encode():
        project.runtime.scheduler.soon(f"expire {project.folder}", partial(_sweep, project.caller))


def cutoff(project: Project) -> str:
    """No turn that ended earlier is kept. It moves in steps, so a turn may go up to a day early."""
    if not project.keeps_turns:
        return FOREVER
    if not (seconds := project.settings.seconds("retention.said")):
        return ""
    step = min(seconds / 10, _DAY)
    return timestamp(max((clock.trusted_now(project.internal) // step + 1) * step - seconds, 0))


def expire(view: "views.View") -> None:
    """Call it with the folder's lock held."""
    project, records = view.project, view.project.records
    session_files.upgrade(project.internal)
    # What is still to be taken in or read by the model stays until then, unless auto-save is off.
    busy = {*records.flagged(), *(() if project.keeps_turns else records.flagged(MODEL))} if project.auto else ()
    upkeep.expire(records, cutoff(project), [path for path in records.paths() if path not in busy])
    view.remove_past_residue()
    if records.folder.is_dir():
        write_text(records.swept, "" if busy and not project.keeps_turns else _rule(project), durable=False)


def _rule(project: Project) -> str:
    return f"{cutoff(project)} {project.auto}"


def _sweep(origin: Caller) -> None:
    with (
        suppress(NotewellError, OSError),
        views.View(Project(Caller(origin.runtime, origin.cwd, "index"))) as view,
        transaction.locked(origin.runtime, view.project.folder, 0.2),
    ):
        if view.project.load().enabled:
            expire(view)
