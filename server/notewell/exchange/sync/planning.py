"""When the daemon syncs: as a session starts, soon after a change, and now and then while it runs."""

from contextlib import suppress
from functools import partial

from notewell.errors import NotewellError
from notewell.notes.project.opening import Caller, Project
from notewell.notes.project.view import View

_AFTER_CHANGE_SECONDS, _AFTER_FAILURE_SECONDS, _BETWEEN_SECONDS = 1, 60, 300


def plan(project: Project, *, fetches: bool = False) -> None:
    """Unless it `fetches`, the remote is left alone while the files here are unchanged."""
    scheduler = project.runtime.scheduler
    if scheduler.is_daemon and project.enabled and project.settings.text("sync.remote"):
        job = partial(_run, Caller(project.runtime, project.caller.cwd, "daemon"), project.scope, fetches)
        scheduler.sync(
            f"{'fetch' if fetches else 'push'} {project.folder}", job, 0 if fetches else _AFTER_CHANGE_SECONDS
        )


def _run(caller: Caller, scope: str, fetches: bool) -> None:
    """A failure is on record for `status`. The notes are compared and indexed by the next call."""
    from notewell.exchange.sync import syncing

    with suppress(NotewellError, OSError), View(Project(caller, scope).load()) as view:
        project, delay = view.project, _AFTER_FAILURE_SECONDS
        if project.enabled and project.settings.text("sync.remote") and (fetches or syncing.has_news(project)):
            try:
                syncing.sync(view)
                delay = _BETWEEN_SECONDS
            finally:
                caller.runtime.scheduler.later(f"fetch {project.folder}", partial(plan, project, fetches=True), delay)
