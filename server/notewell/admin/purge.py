"""Deleting a memory folder for good."""

from contextlib import suppress
from pathlib import Path

from notewell.errors import Message, NotewellError, explain, remedy
from notewell.exchange.links import moves
from notewell.exchange.sync import syncing
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import locked
from notewell.notes.project.view import View
from notewell.notes.store import last_sync, ledger, state
from notewell.notes.store.files import delete_folder, move
from notewell.results import Purged


def purge(project: Project, confirm: bool) -> Purged:
    folder, runtime = project.folder, project.runtime
    if not confirm:
        command = "purge confirm --scope user" if project.scope == "user" else "purge confirm"
        step = remedy("To delete all of this memory for good, trash and history too: {}.", command)
        raise NotewellError("Nothing was deleted.", "unconfirmed", Message(step, f"It is in {folder}"))
    doomed = folder.with_name(f".{folder.name}.purged")
    if not folder.exists() and not doomed.exists():
        return Purged(folder=str(folder), purged=False)
    _send_erases(project)
    with locked(runtime, folder):
        try:
            if shared := state.read_own(folder).get("kilo"):
                project.warnings.append(f"Kilo's own folder was left alone: {shared}")
        except NotewellError as error:
            if error.code != "damaged":
                raise
        if ledger.path_of(folder).exists():
            branches = f"notewell/{last_sync.read(folder, '').shelf}/"
            project.warnings.append(
                "Your other machines and the sync remote keep their copies, which come back if you switch memory on "
                f"here. To be rid of them, purge on each, and delete the remote's branches under {branches}"
            )
        runtime.release(folder)
        # The rename makes it all go at once for every other process, even if this one is killed half way.
        _delete(doomed)
        with suppress(FileNotFoundError):
            move(folder, doomed)
        for path in (doomed, *moves.merged_folders(project)):
            runtime.release(path)
            _delete(path)
    runtime.announce(folder, action="purge")
    return Purged(folder=str(folder), purged=True)


def _send_erases(project: Project) -> None:
    """Only this folder knows of an erase that has not travelled yet."""
    last, known = last_sync.read(project.folder, project.settings.text("sync.remote")), ledger.read(project.folder)
    if known.erases and (last.error or [known.commit.partition(" ")[0]] != last.sent[-1:]):
        try:
            with View(Project(project.caller, project.scope).load()) as view:
                syncing.sync(view)
        except NotewellError:
            project.warnings.append("An erase may not have reached the sync remote. Repeat it on another machine.")


def _delete(path: Path) -> None:
    try:
        delete_folder(path)
    except OSError as error:
        raise explain(error, f"The purge is not finished, and some notes may still be in {path}") from None
