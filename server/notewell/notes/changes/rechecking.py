"""When the code is looked at: after a save, in `check`, and in the daemon's own time. A hook never starts that."""

from contextlib import suppress

from notewell.errors import NotewellError
from notewell.limits import patient
from notewell.notes.format.model import Note
from notewell.notes.index.notebook import CAN_BE_STALE
from notewell.notes.project.opening import Caller, Project
from notewell.notes.project.view import View

_SLOW = "the code is slow to search"
_IN_A_CALL_SECONDS, _FOR_EACH_NOTE_SECONDS, _THOROUGH_SECONDS = 0.5, 0.02, 120


def after_call(view: View) -> None:
    """Records what new notes name, if that is quick here. Otherwise the daemon or the next `check` does."""
    caller, database = view.project.caller, view.own.database
    waiting = {each: count for each in view.notebooks.values() if (count := each.unnamed())}
    is_hook = caller.deadline is not None or caller.source.startswith("hook")
    if not (is_hook or database.get(_SLOW)):
        for notebook, count in [*waiting.items()]:
            seconds = patient(_IN_A_CALL_SECONDS) + min(count, 500) * _FOR_EACH_NOTE_SECONDS
            if view.code and view.code.record(notebook, seconds, has_just_saved=view.has_changed):
                del waiting[notebook]
            else:
                database.write(lambda: database.set(_SLOW, True))
    if waiting or view.is_behind_the_code:
        in_background(caller)


def in_background(origin: Caller) -> None:
    """Editors are told if that changes which notes are stale."""
    runtime = origin.runtime

    def job() -> None:
        with suppress(NotewellError, OSError), View(Project(Caller(runtime, origin.cwd, "index")).load()) as view:
            if view.project.enabled and view.project.place:
                stale = [(note.id, view.present(note).stale) for note in stale_notes(view, is_thorough=True)]
                if runtime.stale.get(view.project.place.worktree) != stale:
                    runtime.stale[view.project.place.worktree] = stale
                    runtime.announce(view.project.folder, action="worktree")

    runtime.scheduler.in_background(f"follow {origin.cwd}", job)


def stale_notes(view: View, *, is_thorough: bool) -> list[Note]:
    if is_thorough and view.worktree:
        view.worktree.seconds = _THOROUGH_SECONDS
    if is_thorough and view.code:
        for notebook in (each for each in view.notebooks.values() if each.unnamed()):
            view.code.record(notebook, _THOROUGH_SECONDS, has_just_saved=False)
        view.code.follow(view.notebooks.values(), _THOROUGH_SECONDS)
    return [note for note in view.served(CAN_BE_STALE) if view.is_stale(note)]
