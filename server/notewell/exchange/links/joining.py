"""Bringing the memory that a worktree had for itself into the folder that all worktrees share.

Every step can be run again, and the old folder stays in its place until the last. So the next call finishes what a
crash cut short.
"""

from pathlib import Path

from notewell.errors import Message, NotewellError, explain, remedy
from notewell.exchange.links import kilo, merging, moves
from notewell.notes.format.text import visible
from notewell.notes.index.notebook import read_once
from notewell.notes.project.opening import Caller, Project
from notewell.notes.project.transaction import Transaction, locked, writing
from notewell.notes.project.view import View
from notewell.notes.store import state
from notewell.notes.store.files import delete, make_folder
from notewell.notes.store.home import read_state
from notewell.notes.store.identity import from_disk, true_path
from notewell.notes.store.layout import Layout
from notewell.sessions.learning import news


def join_strays(project: Project) -> None:
    """The project's warnings say what happened. A folder that cannot join now is tried again by the next call.

    A hook waits too. It is better that it runs out of time, and briefs with the next prompt, than with half the notes.
    """
    # As an automatic change, it is not what a plain `undo` takes back.
    caller = Caller(project.runtime, project.caller.cwd, "auto")
    for stray, path in moves.strays_of(project).items():
        try:
            with locked(project.runtime, stray), View(Project(caller, "project").load()) as view:
                if stray.is_dir():
                    with writing(view, need_on=False) as transaction:
                        project.warnings += _Joining(transaction, stray, path).run()
        except (NotewellError, OSError) as error:
            cause = explain(error) if isinstance(error, OSError) else error
            project.warnings.append(f"The notes in {stray} could not join this repository's memory yet. {cause}")


class _Joining:
    """`stray` is the folder that was made for `path`."""

    def __init__(self, transaction: Transaction, stray: Path, path: str) -> None:
        self._transaction, self._view, self._project = transaction, transaction.view, transaction.project
        self._stray, self._path = stray, path
        # It called itself ".", which now means the main worktree.
        self._worktree = visible(from_disk(path))
        if self._project.place and true_path(path) == self._project.place.canonical:
            self._worktree = "."
        self._remarks = state.repair(stray)
        self._own = state.read_own(stray)
        self._kilo = Path(self._own["kilo"]) if isinstance(self._own.get("kilo"), str) else None

    def run(self) -> list[str]:
        """Returns what the user is to be told."""
        self._take_choices()
        # From here on, a hook that runs out of time can keep its turn in the shared folder.
        self._take_switches()
        layout = Layout(self._stray, "project", self._kilo)
        layout.allowed = self._project.allowed
        theirs = read_once(layout)
        merging.take_content(self._transaction, theirs, self._worktree, self._path)
        self._take_kilo_link()
        path = visible(from_disk(self._path))
        joined = f"The memory of {path}, with {len(theirs)} note(s), has joined that of the other worktrees."
        told = [joined, *self._remarks]
        for name in theirs.unreadable():
            told.append(
                Message(
                    f"Its {name} could not be read, and is kept in {self._project.internal / 'merged'}.",
                    remedy("Mend it, and {} it.", "import"),
                )
            )
        # The call that does this may be a hook's or the daemon's, whose warnings nobody sees.
        for sentence in told:
            news.add_problem(self._project, sentence)
        moves.retire(self._project, self._stray)
        self._project.runtime.announce(self._project.folder, action="link")
        return [*told, *self._project.warnings]

    def _take_choices(self) -> None:
        ours = self._project.own
        choices = merging.combined_choices(self._own, ours)
        self._transaction.update_own("link", **choices, claude=ours.get("claude") or self._own.get("claude"))
        make_folder(self._project.internal)
        wanted, chosen = self._own.get("settings"), self._project.own.get("settings", {})
        for name, value in wanted.items() if isinstance(wanted, dict) else ():
            if chosen[name] != value:
                self._remarks.append(f"Its setting {name} was {value}. The shared one, {chosen[name]}, stays.")

    def _take_switches(self) -> None:
        """Memory is on if it was on in either. Auto-save is off if it was off in one that was in use."""
        states = [read_state(str(folder)) for folder in (self._stray, self._project.folder)]
        in_use = [each for each in states if each.get("enabled") is True]
        default = self._project.settings.flag("defaults.auto")
        auto = all(each.get("autoConsolidate", default) is True for each in in_use or filter(None, states))
        if any(states):
            self._transaction.update_state("link", enabled=bool(in_use), autoConsolidate=auto)
        # If this has to be run again, it must not overrule a switch that was thrown in the meantime.
        delete(self._stray / "state.json")
        if len(in_use) == 1:
            self._remarks.append("Memory is now on in all of them.")
        if in_use and not auto:
            self._remarks.append(
                Message("Auto-save was off in one, and is now off in all.", remedy("To change that: {}.", "auto on"))
            )

    def _take_kilo_link(self) -> None:
        if not (self._kilo and (self._kilo / "state.json").is_file()):
            return
        if not self._project.kilo:
            kilo.link_in(self._transaction, self._kilo)
        elif self._project.kilo != self._kilo:
            self._remarks.append(
                f"Only one folder of Kilo's can be linked, and that is {self._project.kilo}. "
                f"The notes in {self._kilo} were copied, and it is left as it is."
            )
