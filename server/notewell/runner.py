"""One call from start to end: what is due before it, the call itself, and the work that follows it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from notewell.errors import Message, NotewellError, explain
from notewell.exchange.sync import planning
from notewell.lazy import lazy
from notewell.notes.conflicts.backlog import Backlog
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import SCOPES
from notewell.notes.index import files
from notewell.notes.project import index_residue
from notewell.notes.project.opening import Caller, MemoryOffError, Project
from notewell.notes.project.view import View
from notewell.notes.store import clock, intent, last_undo, notices
from notewell.notes.store.files import stamp_of, write_text
from notewell.notes.store.strays import find_strays
from notewell.results import Forgotten, Lesson, Recorded, Reply, Status, Synced
from notewell.sessions.learning import expiring
from notewell.sessions.record.files import ANSWER, SECRET
from notewell.telling.recall import meaning, startup_index
from notewell.upgrades import old_caches

if TYPE_CHECKING:
    from notewell.exchange.links import joining, kin
    from notewell.exchange.past import past_sessions as past
    from notewell.notes.changes import abandoned, promoted, rechecking, retention, undoing
    from notewell.notes.conflicts import detection
    from notewell.notes.project import transaction
    from notewell.sessions.learning import capture, news
    from notewell.sessions.model import calls
    from notewell.upgrades import rules_copies
else:
    joining, kin = lazy("exchange.links", "joining", "kin")
    (past,) = lazy("exchange.past", "past_sessions")
    abandoned, promoted, rechecking, retention = lazy(
        "notes.changes", "abandoned", "promoted", "rechecking", "retention"
    )
    (undoing,) = lazy("notes.changes", "undoing")
    (detection,) = lazy("notes.conflicts", "detection")
    (transaction,) = lazy("notes.project", "transaction")
    capture, news = lazy("sessions.learning", "capture", "news")
    (calls,) = lazy("sessions.model", "calls")
    (rules_copies,) = lazy("upgrades", "rules_copies")

R = TypeVar("R", bound=Reply)

# In a larger project a pass over all notes takes seconds, so it is left to the daemon, `check` or `rebuild`.
_SURVEYED_UNASKED = 3000
_MOST_DUE = 200
_KEPT_SECONDS = 30 * 86400
# What belongs to a session or a worktree, which may be long gone.
_SWEPT = ("sessions/*", "team-*.db", "linked-rules-*.db", "nested-*.json")


def run(
    caller: Caller, job: Callable[[View], R], scope: str | None = None, *, catches_up: bool = True, query: str = ""
) -> R:
    """A job that must not wait for anything else, or that mends what cannot be read, `catches_up` by itself.

    The search model starts on the `query` that the job will search for while the indexes are opened.
    """
    with explained(), View(Project(caller, scope)) as view:
        _join_strays(view.project)
        if catches_up:
            view.project.load()
            if query:
                meaning.prefetch(view.project, query)
            catch_up(view)
        try:
            view.approved = caller.approved
            reply = job(view)
        except MemoryOffError as error:
            # After a move the notes only look lost.
            hints = [*view.project.warnings, *kin.relink_hints(view)[:1]]
            raise NotewellError(error.message, error.code, Message(*hints)) from None
        view.approved = None
        if view.has_changed:
            compare(view)
            caller.runtime.scheduler.soon(f"branch {caller.cwd}", view.note_branch)
        if view.has_changed or not view.project.is_on_record:
            kin.note_origin(view.project)
        if view.is_open and view.project.enabled:
            _tell(view, reply)
        if view.is_open and view.project.enabled and _has_code_to_follow(view):
            rechecking.after_call(view)
        if view.is_open and (view.project.enabled or view.has_changed) and not _is_settled(view):
            caller.runtime.scheduler.soon(f"settle {view.project.folder}", partial(_settle, caller, scope))
        if view.has_changed or view.has_met_edits or isinstance(reply, Status | Forgotten):
            planning.plan(view.project)
        return replace(reply, warnings=[*dict.fromkeys([*reply.warnings, *view.warnings()])])


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise explain(error) from None


def catch_up(view: View) -> None:
    """Deals with hand edits, turns that wait, retention and conflicts. If a writer is at work, a later call will."""
    project = view.project
    if not project.enabled:
        return
    if not project.caller.source.startswith("hook"):
        view.look_for_rules_files(everywhere=True)
    _finish_interrupted(view)
    if "imported_from" in project.own or "imported" in project.own:
        rules_copies.give_way(view)
    if project.promoted and not project.caller.deadline:
        promoted.follow(view)
    expiring.keep_up(project)
    records, session = project.records, project.caller.session
    due = records.flags()
    is_full = len(due) > _MOST_DUE
    # An agent's calls come in the middle of turns, and must be quick. A person wants to see those turns too.
    is_person = not project.caller.source.startswith(("hook", "tool", "index"))
    wants_open_turns = due and is_person and records.flags(but=session)
    if is_full or wants_open_turns or any(flag.name.endswith((ANSWER, SECRET)) for flag in due):
        capture.take_in(view, but=None if is_full else session)
        calls.plan(project)
    elif any(notebook.outside_edits() for notebook in view.notebooks.values()):
        with suppress(NotewellError, OSError), transaction.writing(view, timeout=0):
            pass
    if project.scope == "project" and (gone := [*filter(view.is_abandoned, view.own.history.displacing_branches())]):
        abandoned.restore_displaced(view, gone)
    if any(project.settings.seconds(f"retention.{what}") for what in (*SCOPES, "digests")):
        retention.expire(view)
    compare(view)
    # If the call finds the index damaged, the new one needs its conflicts too.
    view.own.after_refill = partial(compare, view)


def warm(caller: Caller) -> None:
    """Brings all of a project's indexes up to date, ahead of the calls that will want them."""
    runtime = caller.runtime
    with suppress(NotewellError, OSError), View(Project(caller)) as view:
        _join_strays(view.project)
        if not view.project.load().enabled:
            return
        catch_up(view)
        view.digests.refresh()
        view.unrefreshed_past.refresh(is_thorough=True)
        if embedder := runtime.embedder(view.project.settings):
            if not embedder.encoder:
                runtime.after_loading[f"warm {view.project.folder}"] = partial(warm, caller)
                embedder.start()
            meaning.backlog(view, embedder, on_the_spot=True)
            meaning.past_vectors(view)
        view.own.database.verify()
        if (backlog := Backlog(view)).size:
            detection.catch_up(view, backlog)


def _finish_interrupted(view: View) -> None:
    internal = view.project.internal
    if intent.is_declared(internal) or ((mark := last_undo.read(internal)) and not mark.is_finished):
        with suppress(NotewellError, OSError), transaction.writing(view, timeout=0) as writer:
            undoing.finish(writer, past.take_back)


def _tell(view: View, reply: Reply) -> None:
    """A person who runs a command hears of problems and losses with its reply. Saves are for their agent to announce.

    A program or an editor gets them too, but may show them to nobody, so there they do not count as told.
    """
    front = view.project.caller.source.partition(":")[0]
    if front in ("terminal", "chat", "api") and isinstance(reply, Recorded | Lesson | Synced) and reply.change:
        news.count_as_told(view, reply.change)
    is_person = front in ("terminal", "chat")
    if is_person or (front not in ("hook", "tool") and (view.has_met_edits or isinstance(reply, Status))):
        lines, receipt = news.gather(view, saves="none")
        view.project.warnings += lines
        if receipt and is_person:
            notices.confirm(receipt)


def _join_strays(project: Project) -> None:
    if project.place and find_strays(str(project.runtime.home), project.place):
        joining.join_strays(project)


def _has_code_to_follow(view: View) -> bool:
    return view.has_git and (view.is_behind_the_code or any(each.unnamed() for each in view.notebooks.values()))


def compare(view: View) -> None:
    backlog = Backlog(view)
    has_time = view.project.caller.deadline is None and len(view.own) <= _SURVEYED_UNASKED
    if backlog.size and (backlog.is_small() or has_time):
        detection.catch_up(view, backlog)


def _settle(origin: Caller, scope: str | None) -> None:
    """Writes MEMORY.md, and clears out old records. All of it is derived, so a failure fails nothing."""
    caller = Caller(origin.runtime, origin.cwd, "index")
    with suppress(NotewellError, OSError), View(Project(caller, scope).load()) as view:
        project, database = view.project, view.own.database
        if index_residue.is_left(project):
            with transaction.locked(caller.runtime, project.folder, 0.2):
                index_residue.remove(view)
        elif project.records.scrubbed.exists():
            with transaction.locked(caller.runtime, project.folder, 0.2):
                view.remove_past_residue()
        view.digests.refresh()
        text = startup_index.build(view, own_scope=True).text + "\n"
        path, state = project.folder / "MEMORY.md", _index_state(view)
        if not path.is_file() or path.read_bytes() != text.encode():
            with transaction.locked(caller.runtime, project.folder, 0.2):
                # What was erased in the meantime must not come back.
                if state != _index_state(view) or database.is_copy:
                    return
                write_text(path, text, durable=False)
        database.write(lambda: database.set("shown", state + _file_state(view)))
        old_caches.delete(project.internal)
        view.drop_unused_links()
        oldest = clock.trusted_now(project.internal) - _KEPT_SECONDS
        for old in (path for name in _SWEPT for path in project.internal.glob(name)):
            if old.stat().st_mtime < oldest:
                old.unlink()
    caller.runtime.scheduler.in_background(f"warm {origin.cwd}", partial(warm, caller))


def _is_settled(view: View) -> bool:
    shown: str | None = view.own.database.get("shown")
    has_residue = index_residue.is_left(view.project) or view.project.records.scrubbed.exists()
    return shown == _index_state(view) + _file_state(view) and not has_residue


def _index_state(view: View) -> str:
    """It changes whenever MEMORY.md would."""
    project, database = view.project, view.own.database
    counts = database.rows(
        "SELECT (SELECT seq FROM sqlite_sequence), (SELECT count(*) FROM pairs), (SELECT max(rank) FROM changes)"
    )
    sizes = database.rows("SELECT value FROM meta WHERE name BETWEEN 'size' AND 'size~'")
    inputs = [counts, sizes, files.troubles(database), project.own, project.auto, project.settings.values]
    return sha1(ascii(inputs), 12)


def _file_state(view: View) -> str:
    return str(stamp_of(view.project.folder / "MEMORY.md"))
