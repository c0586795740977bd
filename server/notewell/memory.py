"""`Memory`: the one way in, for every front end and for Python programs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from notewell import results
from notewell.admin import config, status
from notewell.autosave import capture, inbox, model_calls
from notewell.briefing import context
from notewell.changes import check, forget, history, index_file, promote, retention, save
from notewell.conflicts import detection
from notewell.erase import erasing
from notewell.errors import NotewellError, explain
from notewell.exchange import exporting, importers, importing, kilo, moves, seeds
from notewell.exchange.batch import ImportBatch
from notewell.notes.text import one_line
from notewell.privacy.secrets import redact
from notewell.project.opening import OFF, Caller, Project, open_project
from notewell.project.runtime import Runtime
from notewell.recall import links, meaning, search
from notewell.store.home import find_home
from notewell.store.settings import Value

R = TypeVar("R", bound=results.Reply)

# How long a recall waits for a model that is loading, before keywords answer.
_PATIENCE = 3


class Memory:
    """The memory of the project around `cwd`. Safe from any number of threads and processes.

    `source` and `session` are recorded with whatever it saves. Every refusal is a `NotewellError`.
    `deadline` is when the caller stops waiting, as `time.time()`: context made later does not count as given.
    """

    def __init__(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        home: str | os.PathLike[str] | None = None,
        source: str = "api",
        session: str | None = None,
        deadline: float | None = None,
    ) -> None:
        session = one_line(session, 128) if session else None
        source = redact(one_line(source, 80))
        self._caller = Caller(Runtime.of(find_home(home)), os.path.abspath(cwd), source, session, deadline)

    def on(self) -> results.Status:
        """Switches memory on, and repairs damaged state files."""
        return self._run(status.switch_on, read=False, scope="project")

    def off(self) -> results.Status:
        """Stops injection, recall, saving and capture. Deletes nothing."""
        return self._run(status.switch_off, scope="project")

    def auto(self, state: bool | str) -> results.Status:
        """Switches auto-save: True or "on", False or "off"."""
        if state not in (True, False, "on", "off"):
            raise NotewellError("Say `auto on` or `auto off`.", "invalid")
        return self._run(lambda project: status.switch_auto(project, state in (True, "on")), scope="project")

    def status(self) -> results.Status:
        if self._caller.runtime.defer is None and not self._caller.runtime.awaits_daemon:
            meaning.prepare(self._caller, _PATIENCE)
        return self._run(status.status)

    def remember(
        self, text: str, *, key: str | None = None, kind: str | None = None, scope: str | None = None
    ) -> results.Saved:
        """Saves a note, durably. Only a `key` that a note already has replaces anything."""
        return self._run(lambda project: save.remember(project, text, key, kind, scope))

    def correct(self, text: str, *, key: str | None = None, scope: str | None = None) -> results.Saved:
        """Saves a correction. Under a note's `key`, it retires that note."""
        return self.remember(text, key=key, kind="correction", scope=scope)

    def forget(
        self, query: str, *, all: bool = False, scope: str | None = None, erase: bool = False
    ) -> results.Forgotten:
        """Moves the note with this key, text or words to the trash. Of several, none goes unless `all`.

        A session's id takes its digest. With `erase` a note goes for good, from the history and the digests too.
        """
        return self._run(lambda project: (erasing.erase if erase else forget.forget)(project, query, all, scope))

    def recall(
        self,
        query: str = "",
        *,
        mode: str = "search",
        limit: int | None = None,
        offset: int = 0,
        kind: str | None = None,
        scope: str | None = None,
        tag: str | Sequence[str] = (),
        session: str | None = None,
    ) -> results.Recalled:
        """Searches notes and digests, or with no query lists the newest."""
        only = search.Filter(kind, scope, [tag] if isinstance(tag, str) else tag, session)
        is_cold = False

        def job(project: Project) -> results.Recalled:
            nonlocal is_cold
            is_cold = bool(query) and mode != "catalog" and meaning.describe(project)[0] != "hybrid"
            return search.recall(project, query, mode, limit, offset, only)

        reply = self._run(job)
        # Keywords answer at once while a daemon is on its way. If they find nothing, meaning is worth a wait.
        if is_cold and not (self._caller.runtime.awaits_daemon and (reply.notes or reply.digests)):
            reply = self._run(job) if meaning.prepare(self._caller, _PATIENCE) else reply
        return reply

    def show(self) -> results.Recalled:
        """Every served note and every digest."""
        return self._run(search.show)

    def get(self, key: str, *, scope: str | None = None) -> results.Found:
        """One note whole, with the notes that it links to and those that link to it."""
        return self._run(lambda project: links.get(project, key, scope))

    def profile(self) -> results.Context:
        """The preferences of every scope, as text for an agent."""
        return self._run(links.profile)

    def load_context(self, topic: str = "") -> results.Context:
        """The profile, and the note with this key or subject with its links both ways; by default, the index."""
        return self._run(lambda project: links.load_context(project, topic))

    def promote(self, key: str, *, agents_md: bool = False) -> results.Promoted:
        """Moves a note to the team's folder in this worktree, or into its AGENTS.md. It commits nothing."""
        return self._run(lambda project: promote.promote(project, key, agents_md))

    def index(self) -> results.Context:
        """The startup index, as an agent gets it."""
        return self._run(search.index)

    def context(self, prompt: str = "", *, moment: str = "prompt") -> results.Context:
        """What this session should be told now; often nothing, and always nothing while memory is off.

        That is the index if it has not had it, and up to three notes that clearly bear on the `prompt`.
        `moment` is prompt, start, resume, subagent, restart (its context was cleared) or compact (it is about to be).
        """
        return self._run(lambda project: context.context(project, prompt, moment))

    def remind(self, *, commands: Sequence[str] = (), files: Sequence[str] = ()) -> results.Context:
        """The constraints and corrections that name these commands or files; each once in a session."""
        return self._run(lambda project: context.remind(project, commands, files))

    def why(self, session: str | None = None) -> results.Receipts:
        """What a session was told, why, and what was left out."""
        return self._run(lambda project: context.why(project, session))

    def observe(self, *, commands: Sequence[str] = (), files: Sequence[str] = ()) -> results.Context:
        """Adds commands that were run, and files that were changed, to this session's turn."""
        return self._run(lambda project: context.observe(project, commands, files))

    def record(
        self, prompt: str = "", answer: str = "", *, commands: Sequence[str] = (), files: Sequence[str] = ()
    ) -> results.Recorded:
        """Hands a finished turn to auto-save. It calls no model: the daemon does that when it is due, or `flush`.

        The `prompt` can be left out if `context` was given it.
        """

        def job(project: Project) -> results.Recorded:
            reply = capture.record(project, prompt, answer, commands, files)
            model_calls.plan(project)
            return reply

        return self._run(job)

    def end(self) -> results.Reply:
        """Says that this session is over, so that the daemon need not wait to hand its turns to the model."""

        def job(project: Project) -> results.Reply:
            model_calls.plan(project, is_urgent=True)
            return results.Reply()

        return self._run(job)

    def flush(self) -> results.Recorded:
        """Hands the queued turns to the chosen model now, and waits for it. The daily cap still holds."""
        return self._then_settle(lambda: model_calls.run(self._caller, now=True))

    def review(
        self, action: str | None = None, key: str | None = None, text: str | None = None, *, all: bool = False
    ) -> results.Reviewed:
        """Lists the inbox. `action` is approve, reject, or edit, which approves with a new `text`."""
        return self._run(lambda project: inbox.review(project, action, key, text, all))

    def check(
        self, action: str | None = None, key: str | None = None, *, scope: str | None = None, quick: bool = False
    ) -> results.Checked:
        """Lists stale notes, broken links, conflicts and rewordings, after an `action` on the note with a `key`.

        fix follows a rename, keep says that it is right as it is, and merge moves its rewordings to the trash.
        A `quick` check compares no notes anew: it lists the conflicts that are marked, and no rewordings.
        """
        found = None if quick and action in (None, "fix") else detection.survey_at(self._caller)
        return self._run(lambda project: check.check(project, action, key, scope, found))

    def clear_auto(self) -> results.Changed:
        """Moves every automatic note, and no other, to the trash."""
        return self._run(inbox.clear_auto)

    def inspect(self, *, obsidian: bool = False) -> results.Location:
        """Where the memory folder is; with `obsidian`, also the URL that opens it there."""
        where = self.edit()
        return replace(where, url=f"obsidian://open?path={quote(where.path, safe='')}") if obsidian else where

    def edit(self, key: str | None = None) -> results.Location:
        """The file and line at which to edit a note."""
        return self._run(lambda project: status.locate_file(project, key))

    def rebuild(self) -> results.Status:
        """Reads every file again, and returns when every index is complete."""
        warnings, found = self._run(status.rebuild).warnings, detection.survey_at(self._caller)
        with open_project(self._caller) as project:
            detection.settle(project, found)
        meaning.prepare(self._caller, None, fetch=True)
        return self._run(lambda project: replace(status.status(project), warnings=warnings))

    def purge(self, confirm: bool | str = False, *, scope: str = "project") -> results.Purged:
        """Deletes the project's folder, or the user's, for good, if `confirm` is True or "confirm"."""
        if scope not in ("project", "user"):
            raise NotewellError("The scope must be project or user. Team notes are files in the repository.", "invalid")
        return self._run(lambda project: status.purge(project, confirm in (True, "confirm")), read=False, scope=scope)

    def log(self, key: str | None = None, *, limit: int = 20, offset: int = 0) -> results.Log:
        """Changes, newest first."""
        return self._run(lambda project: history.log(project, key, limit, offset))

    def undo(self, id: str | None = None) -> results.Changed:
        """Takes back a change; by default the last explicit one."""
        return self._run(lambda project: history.undo(project, id))

    def trash(self) -> results.Recalled:
        return self._run(history.trash)

    def restore(self, key: str) -> results.Changed:
        return self._run(lambda project: history.restore(project, key))

    def link(self, target: str) -> results.Linked:
        """Shares memory with `kilo`, or with the project that is or was at a path."""
        if target == "kilo":
            return self._run(kilo.link, scope="project")
        return self._then_settle(lambda: moves.link(self._caller, target))

    def unlink(self) -> results.Linked:
        return self._run(
            lambda project: (kilo.unlink if project.folder.kilo else moves.unlink)(project), scope="project"
        )

    def import_(
        self, path: str | os.PathLike[str], *, dry_run: bool = False, scope: str | None = None
    ) -> results.Imported:
        """Takes in another tool's memory, an export or Markdown bullets, as one change. It only reads the source."""
        return self._take_in(importers.read, path, "import", scope, dry_run)

    def seed(
        self, file: str | os.PathLike[str], *, dry_run: bool = False, scope: str | None = None
    ) -> results.Imported:
        """Takes in a seed file, always without personal data."""
        return self._take_in(seeds.read, file, "seed", scope, dry_run)

    def export(
        self, path: str | os.PathLike[str], *, scope: str | None = None, force: bool = False
    ) -> results.Exported:
        """Writes every note and digest to a .jsonl file, or to a folder with one file a note."""
        return self._run(lambda project: exporting.export(project, self._path(path), scope, force))

    def sync(
        self, direction: str, *, namespace: str | None = None, scope: str | Sequence[str] = (), dry_run: bool = False
    ) -> results.Synced:
        """Does a `push` to Mem0 or a `pull` from it. `namespace` and `scope` override the settings."""
        from notewell.exchange import sync

        scopes = [scope] if isinstance(scope, str) else scope
        return self._then_settle(lambda: sync.sync(self._caller, direction, namespace, scopes, dry_run, self._progress))

    def projects(self) -> results.Projects:
        """Every project that has memory in this home folder."""
        return self._run_at_home(status.list_projects)

    def config(
        self, key: str | None = None, value: Value | None = None, *, global_: bool = False, unset: bool = False
    ) -> results.Config:
        """Lists the settings, reads one, or changes one."""
        if global_:
            return self._run_at_home(lambda runtime: config.configure_home(runtime, key, value, unset))
        return self._run(lambda project: config.configure_project(project, key, value, unset), scope="project")

    def _run(self, job: Callable[[Project], R], *, read: bool = True, scope: str | None = None) -> R:
        with open_project(self._caller, read=read, scope=scope) as project:
            retention.expire(project)
            detection.catch_up(project)
            try:
                reply = job(project)
                if project.has_changed:
                    moves.note_origin(project)
            except NotewellError as error:
                # After a move the notes only look lost.
                hints = status.relink_hints(project, moves.candidates(project)) if str(error) == OFF else []
                raise NotewellError(" ".join([str(error), *hints[:1]]), error.code) if hints else error from None
            detection.catch_up(project)
            warnings = list(dict.fromkeys([*reply.warnings, *project.all_warnings()]))
        index_file.settle(project)
        return replace(reply, warnings=warnings)

    def _then_settle(self, job: Callable[[], R]) -> R:
        """For a job that opens the project itself, so as not to hold it while it waits."""
        reply = self._run_at_home(lambda _: job())
        return self._run(lambda _: reply)

    def _take_in(
        self,
        read: Callable[[Path], ImportBatch],
        path: str | os.PathLike[str],
        action: str,
        scope: str | None,
        dry_run: bool,
    ) -> results.Imported:
        def job() -> results.Imported:
            with open_project(self._caller) as project:
                project.require_on()
            batch = read(self._path(path))
            without_pii = action == "seed" or project.settings.flag("privacy.pii")
            redacted = importing.screen(batch, self._progress, without_pii=without_pii)
            reply = self._run(lambda project: importing.take_in(project, batch, action, scope, dry_run))
            reply.warnings.extend([f"Personal data was redacted from {redacted} of them."] if redacted else [])
            return reply

        return self._run_at_home(lambda _: job())

    def _path(self, path: str | os.PathLike[str]) -> Path:
        if not os.fspath(path) or re.search("[\0\ud800-\udc7f\udd00-\udfff]", os.fspath(path)):
            raise NotewellError("That is no path. Name a file or a folder.", "invalid")
        return Path(self._caller.cwd, path)

    def _progress(self, done: int, total: int) -> None:
        self._caller.runtime.announce(self._caller.runtime.home, action="progress", done=done, total=total)

    def _run_at_home(self, job: Callable[[Runtime], R]) -> R:
        try:
            return job(self._caller.runtime)
        except OSError as error:
            raise explain(error) from None
