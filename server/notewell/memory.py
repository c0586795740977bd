"""`Memory`: the one way in, for every front end and for Python programs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from notewell import limits, results, runner
from notewell.errors import NotewellError, remedy
from notewell.exchange.sync import planning
from notewell.lazy import lazy
from notewell.notes.format.model import LINKED, Note
from notewell.notes.format.text import one_line
from notewell.notes.project.opening import Caller, Project
from notewell.notes.project.runtime import Runtime
from notewell.notes.project.view import View
from notewell.notes.store import last_undo, notices, tidy_step
from notewell.notes.store.home import find_home
from notewell.notes.store.settings import Value
from notewell.runner import R

if TYPE_CHECKING:
    from notewell.admin import config, purge, status, switches
    from notewell.exchange.files import adding, exporting
    from notewell.exchange.links import kilo, linking, moves, unlinking
    from notewell.exchange.mem0 import sharing
    from notewell.exchange.past import importing
    from notewell.exchange.past import past_sessions as past
    from notewell.exchange.sync import syncing
    from notewell.notes.changes import (
        allowing,
        batches,
        check,
        correcting,
        ending,
        forget,
        history,
        inbox,
        promote,
        save,
        trash,
        undoing,
    )
    from notewell.notes.erase import erasing
    from notewell.notes.privacy import secrets
    from notewell.sessions.handoff import withdrawing
    from notewell.sessions.learning import capture, declining, hearing, news
    from notewell.sessions.model import calls, teaching
    from notewell.sessions.record import turns
    from notewell.telling.briefing import context, lists, pausing, preview, receipts, tidying, tool_calls
    from notewell.telling.recall import last_session, links, lookup, meaning, search
else:
    config, purge, status, switches = lazy("admin", "config", "purge", "status", "switches")
    adding, exporting = lazy("exchange.files", "adding", "exporting")
    kilo, linking, moves, unlinking = lazy("exchange.links", "kilo", "linking", "moves", "unlinking")
    (sharing,) = lazy("exchange.mem0", "sharing")
    importing, past = lazy("exchange.past", "importing", "past_sessions")
    (syncing,) = lazy("exchange.sync", "syncing")
    allowing, batches, check, correcting = lazy("notes.changes", "allowing", "batches", "check", "correcting")
    ending, forget, history, inbox = lazy("notes.changes", "ending", "forget", "history", "inbox")
    promote, save, trash, undoing = lazy("notes.changes", "promote", "save", "trash", "undoing")
    (erasing,) = lazy("notes.erase", "erasing")
    (secrets,) = lazy("notes.privacy", "secrets")
    (withdrawing,) = lazy("sessions.handoff", "withdrawing")
    capture, declining, hearing, news = lazy("sessions.learning", "capture", "declining", "hearing", "news")
    calls, teaching = lazy("sessions.model", "calls", "teaching")
    (turns,) = lazy("sessions.record", "turns")
    context, lists, pausing, preview = lazy("telling.briefing", "context", "lists", "pausing", "preview")
    receipts, tidying, tool_calls = lazy("telling.briefing", "receipts", "tidying", "tool_calls")
    last_session, links, lookup, meaning = lazy("telling.recall", "last_session", "links", "lookup", "meaning")
    (search,) = lazy("telling.recall", "search")


class Memory:
    """The memory of the project around `cwd`. Safe from any number of threads and processes.

    `source` and `session` are recorded with whatever it saves. Every refusal is a `NotewellError`.
    `deadline` is when the caller stops waiting, as `time.time()`: context made later does not count as given.
    Where a method takes a note's `id`, it acts on that very note, or refuses.
    """

    def __init__(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        home: str | os.PathLike[str] | None = None,
        source: str = "api",
        session: str | None = None,
        deadline: float | None = None,
        _confirms: bool = False,
    ) -> None:
        session = one_line(session, 128) if session else None
        # The names of our own front ends hold no secret, and the filter is slow to import.
        source = source if re.fullmatch("[a-z]{1,12}(:[a-z-]{1,16})?", source) else secrets.redact(one_line(source, 80))
        self._caller = Caller(Runtime.of(find_home(home)), os.path.abspath(cwd), source, session, deadline, _confirms)

    def on(self) -> results.Status:
        """Switches memory on, and repairs damaged state files."""
        return runner.run(self._caller, switches.switch_on, "project", catches_up=False)

    def off(self) -> results.Status:
        """Stops injection, recall, saving and capture. Deletes nothing."""
        return self._run(switches.switch_off, "project")

    def auto(self, state: bool | str) -> results.Status:
        """Switches auto-save: True or "on", False or "off"."""
        if state not in (True, False, "on", "off"):
            raise NotewellError("Say `auto on` or `auto off`.", "invalid")
        return self._run(lambda view: switches.switch_auto(view, state in (True, "on")), "project")

    def status(self) -> results.Status:
        return self._run(lambda view: status.status(view, waits=True))

    def remember(
        self,
        text: str | None = None,
        *,
        key: str | None = None,
        kind: str | None = None,
        scope: str | None = None,
        when: str | None = None,
        folder: str | None = None,
    ) -> results.Saved:
        """Saves a note, durably. Only a `key` that a note already has replaces anything.

        `when` has the calls that would break it, and with no text is given to the note that has the `key`.
        A note with a `folder` is for that part of the repository.
        """
        if text is None and not (key and when):
            raise NotewellError("remember needs a text, or a key and a when.", "params")
        text = text or ""
        job = partial(ending.remember, text=text, key=key, kind=kind, scope=scope, when=when, folder=folder)
        with self._following_secrets_of(text):
            return runner.run(self._caller, job, query=text[: search.COMPARED].strip())

    def correct(
        self, text: str, *, key: str | None = None, scope: str | None = None, id: str | None = None
    ) -> results.Saved:
        """Saves a correction. It retires the note under its `key`, or else the one that it clearly corrects."""
        with self._following_secrets_of(text):
            if id is not None and lookup.is_by_id(key, id):
                job = partial(save.correct_by_id, text=text, id=id, scope=scope)
            else:
                job = partial(correcting.correct, text=text, key=key, scope=scope)
            return self._remove(job, lambda saved: saved.replaced)

    def allow(self, text: str = "", *, reset: bool = False) -> results.Allowance:
        """Says that what the filter suspects in a text is no secret. The `source` must be terminal or editor."""
        return self._run(lambda view: allowing.allow(view, text, reset))

    def forget(
        self,
        query: str | None = None,
        *,
        all: bool = False,
        scope: str | None = None,
        erase: bool = False,
        id: str | None = None,
        dry_run: bool = False,
    ) -> results.Forgotten:
        """Moves the note with this key, text or words to the trash. Of several, none goes unless `all`.

        A session's id takes its digest. With `erase` a note, a session or any other text goes for good, from the
        history and the digests too, and a `dry_run` says how far that would reach.
        """
        if erase:
            return self._run(lambda view: erasing.erase(view, query, all, scope, id, dry_run))
        if dry_run:
            raise NotewellError(
                "A dry run goes with --erase.", "invalid", remedy("Without that, {} brings it back.", "undo")
            )
        return self._remove(lambda view: forget.forget(view, query, all, scope, id))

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
        """Searches notes, digests and past turns. With no query it lists the newest, or reads a `session`."""
        only = search.Filter(kind, scope, [tag] if isinstance(tag, str) else tag, session)
        job = partial(search.recall, query=query, mode=mode, limit=limit, offset=offset, only=only)
        return runner.run(self._caller, job, query=one_line(query[: limits.QUERY_CHARACTERS]))

    def show(self) -> results.Recalled:
        """Every served note and every digest."""
        return self._run(search.show)

    def browse(
        self,
        list: str = "notes",
        query: str = "",
        *,
        kind: str | None = None,
        scope: str | None = None,
        origin: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> results.Page:
        """A page of the notes, inbox, check, sessions or trash. A note's `origin` is saved, auto or import."""
        only = search.Filter(kind, scope)
        return self._run(lambda view: lists.browse(view, list, query, only, origin, limit, offset))

    def apply(
        self,
        action: str,
        ids: Sequence[str] = (),
        *,
        sessions: Sequence[str] = (),
        kind: str | None = None,
        text: str | None = None,
    ) -> results.Changed:
        """Does forget, restore, approve, reject or kind to many notes as one change, or edit to one."""
        return self._remove(lambda view: batches.apply(view, action, batches.Batch(ids, sessions, kind, text)))

    def get(self, key: str | None = None, *, scope: str | None = None, id: str | None = None) -> results.Found:
        """One note whole, with the notes that it links to and those that link to it."""

        def described(view: View) -> results.Found:
            found = links.get(view, key, scope, id)
            return replace(
                found, triggers=pausing.triggers_of(view, found.note), pauses=pausing.binds(view, found.note)
            )

        return self._run(described)

    def profile(self) -> results.Context:
        """The preferences of every scope, as text for an agent."""
        return self._run(links.profile)

    def load_context(self, topic: str = "") -> results.Context:
        """The profile, and the note with this key or subject with its links both ways; by default, the index."""
        return self._run(lambda view: links.load_context(view, topic))

    def promote(self, key: str | None = None, *, agents_md: bool = False, id: str | None = None) -> results.Promoted:
        """Moves a note to the team's folder in this worktree, or into its AGENTS.md. It commits nothing."""
        return self._run(lambda view: promote.promote(view, key, agents_md, id))

    def index(self, *, agent: str | None = None) -> results.Context:
        """The startup index. For an `agent` it is what its hook would print, and says what is `left_out`."""
        if agent is not None:
            return runner.run(preview.hook_of(self._caller, agent), preview.preview)
        return self._run(context.index)

    def context(self, prompt: str = "", *, moment: str = "prompt", by_user: bool = True) -> results.Context:
        """What this session should be told now; often nothing, and always nothing while memory is off.

        That is the index if it has not had it, and up to three notes that clearly bear on the `prompt`.
        `moment` is prompt, start, resume, subagent, restart (its context was cleared), compact (it is about to be) or
        fork (it has another session's). A prompt that was typed `by_user` also brings the `reminder`.
        """

        def hear(project: Project) -> None:
            # The search model reads the prompt while the filter does.
            if len(prompt) <= search.COMPARED:
                meaning.prefetch(project, prompt.strip())
            hearing.put(project, prompt=prompt, by_user=by_user)

        def job(view: View) -> results.Context:
            if moment in ("start", "resume", "restart"):
                planning.plan(view.project, fetches=True)
            return context.context(view, prompt, moment, by_user)

        if prompt:
            self._hear(hear)
        return self._run(job)

    def remind(
        self, *, commands: Sequence[str] = (), files: Sequence[str] = (), error: str = "", reads: Sequence[str] = ()
    ) -> results.Context:
        """The notes on commands, on files that change or are read, or on a command's `error`; once a session."""
        return self._run(
            lambda view: tool_calls.remind(view, tool_calls.call_of(view, commands, files, {}, reads, ""), error)
        )

    def guard(
        self,
        *,
        commands: Sequence[str] = (),
        files: Sequence[str] = (),
        texts: dict[str, Any] | None = None,
        reads: Sequence[str] = (),
        folder: str = "",
        hook: str = "",
        subagent: str = "",
        can_ask: bool = False,
        reminds: bool = True,
        has_run: bool = False,
    ) -> results.Context:
        """Whether a tool call should wait: its `verdict` is deny, ask or None. With none, it `reminds` of notes.

        `texts` has for each of the `files` the text that goes and the one that comes; the first is None if the whole
        file is written. The commands start in the `folder`. After an ask, tell of a call that `has_run`.
        """

        def job(view: View) -> results.Context:
            call = tool_calls.call_of(view, commands, files, texts or {}, reads, folder)
            asker = pausing.Asker(one_line(hook, 40), one_line(subagent, 128), can_ask)
            if has_run:
                return tool_calls.note_approval(view, call, asker)
            return tool_calls.guard(view, call, asker, reminds=reminds)

        return self._run(job)

    def why(self, session: str | None = None) -> results.Receipts:
        """What a session was told, why, and what was left out."""
        return self._run(lambda view: receipts.why(view.project, session))

    def observe(
        self,
        *,
        commands: Sequence[str] = (),
        files: Sequence[str] = (),
        failed: bool = False,
        plan: Sequence[str] | None = None,
        summary: str = "",
        error: str = "",
        tasks: dict[str, str] | None = None,
        replies: Sequence[str] = (),
        outside: bool = False,
        scheduled: Sequence[str] = (),
    ) -> results.Reply:
        """Adds to this session's turn: commands that were run, and whether they `failed`, and files that were changed.

        `plan` has the open items of the agent's to-do list, and `summary` what it wrote to compact its context.
        `error` is what the last command printed as it failed. `tasks` has the to-do items that changed, by their ids;
        one that is done has no text. `replies` are what the user typed in refusing a tool or answering a question.
        `outside` says that the agent took in a web page, a search or another server's tool. `scheduled` are prompts
        that the agent will send itself.
        """
        runs = [turns.Run(command) for command in commands[:-1]]
        runs += [turns.Run(command, error if failed or error else None) for command in commands[-1:]]
        work = partial(hearing.put, runs=runs, files=files, plan=plan, summary=summary, tasks=tasks)
        self._hear(partial(work, replies=replies, outside=outside, scheduled=scheduled))
        return results.Reply()

    def record(
        self,
        prompt: str = "",
        answer: str = "",
        *,
        commands: Sequence[str] = (),
        files: Sequence[str] = (),
        by_user: bool = True,
    ) -> results.Recorded:
        """Hands a finished turn to auto-save. It calls no model: the daemon does that when it is due, or `flush`.

        The `prompt` can be left out if `context` was given it. It is not `by_user` if the agent sent it itself.
        """

        def job(view: View) -> results.Recorded:
            if self._caller.session:
                tidy_step.end(view.project.internal, self._caller.session)
            reply = capture.record(view, prompt, answer, commands, files, by_user)
            calls.plan(view.project)
            if not (self._caller.confirms and view.project.enabled):
                return reply
            runner.compare(view)
            lines, told = news.gather(view, saves="due")
            return replace(reply, news=lines, told=told)

        return runner.run(self._caller, job, catches_up=False)

    def end(self) -> results.Reply:
        """Says that this session is over, so that its turns need not wait to be taken in and handed to the model."""

        def job(view: View) -> results.Reply:
            if view.project.enabled and view.project.records.flags():
                capture.take_in(view)
            last_session.note_end(view.project)
            calls.plan(view.project, is_urgent=True)
            return results.Reply()

        return self._run(job)

    def flush(self) -> results.Recorded:
        """Hands the queued turns to the chosen model now, and waits for it. The daily cap still holds."""
        return self._run(lambda view: calls.run(view, now=True))

    def learn(self) -> results.Lesson:
        """Has a page of the user's most rule-like sentences read: by this session's agent, or else by the model."""
        return self._run(teaching.learn)

    def review(
        self,
        action: str | None = None,
        key: str | None = None,
        text: str | None = None,
        *,
        all: bool = False,
        id: str | None = None,
    ) -> results.Reviewed:
        """Lists the inbox. `action` is approve, reject, or edit, which approves with a new `text`."""
        return self._remove(lambda view: inbox.review(view, action, key, text, all, id))

    def check(
        self,
        action: str | None = None,
        key: str | None = None,
        *,
        scope: str | None = None,
        quick: bool = False,
        id: str | None = None,
        only: str | None = None,
    ) -> results.Checked:
        """Lists stale notes, broken links, conflicts and rewordings, after an `action` on the note with a `key`.

        fix follows a rename, keep says that it is right as it is, and merge moves its rewordings to the trash.
        With `only`, keep settles just the conflict with the note of that id, or for "stale" just what is stale.
        A `quick` check waits for no long comparison: it lists the conflicts that are known, and no rewordings.
        """
        return self._run(lambda view: check.check(view, action, key, scope, id, quick, only))

    def tidy(self) -> results.Tidying:
        """The stale and doubtful notes, worded as a task for an agent."""
        return self._run(tidying.tidy)

    def clear_auto(self) -> results.Changed:
        """Moves every automatic note, and no other, to the trash."""
        return self._remove(inbox.clear_auto)

    def inspect(self, *, obsidian: bool = False) -> results.Location:
        """Where the memory folder is; with `obsidian`, also the URL that opens it there."""
        from urllib.parse import quote

        where = self.edit()
        if self._caller.source == "chat:vscode":
            # Only the editor can show a folder in a browser's window.
            self._caller.runtime.announce(Path(where.folder), action="inspect")
        return replace(where, url=f"obsidian://open?path={quote(where.path, safe='')}") if obsidian else where

    def edit(self, key: str | None = None) -> results.Location:
        """The file and line at which to edit a note."""
        return self._run(lambda view: status.locate_file(view, key))

    def rebuild(self) -> results.Status:
        """Reads every file again, and returns when every index is complete."""
        return self._run(status.rebuild)

    def purge(self, confirm: bool | str = False, *, scope: str = "project") -> results.Purged:
        """Deletes the project's folder, or the user's, for good, if `confirm` is True or "confirm"."""
        if scope not in ("project", "user"):
            raise NotewellError("The scope must be project or user. Team notes are files in the repository.", "invalid")
        is_confirmed = confirm in (True, "confirm")
        return runner.run(self._caller, lambda view: purge.purge(view.project, is_confirmed), scope, catches_up=False)

    def log(self, key: str | None = None, *, limit: int = 20, offset: int = 0) -> results.Log:
        """Changes, newest first."""
        return self._run(lambda view: history.log(view, key, limit, offset))

    def undo(self, id: str | None = None) -> results.Undone:
        """Takes back a change; by default the last that the user made or was told of."""
        reply = self._remove(lambda view: undoing.undo(view, id, past.take_back))
        last_undo.clear(Project(self._caller).internal, reply.change)
        return reply

    def trash(self, *, limit: int | None = None, offset: int = 0) -> results.Recalled:
        """The notes and digests that went, newest first; by default all."""
        return self._run(lambda view: trash.trash(view, limit, offset))

    def restore(self, key: str | None = None, *, id: str | None = None) -> results.Changed:
        return self._remove(lambda view: trash.restore(view, key, id))

    def link(self, target: str) -> results.Linked:
        """Shares memory with `kilo` or the project that is or was at a path, or serves rules, claude-code or codex."""
        if target in LINKED:
            return self._run(lambda view: linking.link(view, target), "project")
        return self._run(lambda view: kilo.link(view) if target == "kilo" else moves.link(view, target), "project")

    def unlink(self, target: str | None = None) -> results.Linked:
        """Ends the link to `kilo`, a path, rules, claude-code or codex. If there is only one, it needs no name."""
        return self._run(lambda view: unlinking.unlink(view, target), "project")

    def import_(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        sessions: bool = False,
        all: bool = False,
        dry_run: bool = False,
        scope: str | None = None,
    ) -> results.Imported:
        """Takes in what is at a path, this project's past `sessions`, or `all` that `on` finds, as one change."""
        source = None if path is None else self._path(path)
        return self._run(lambda view: importing.take(view, source, sessions, all, scope, dry_run))

    def seed(
        self, file: str | os.PathLike[str], *, dry_run: bool = False, scope: str | None = None
    ) -> results.Imported:
        """Takes in a seed file, always without personal data."""
        return self._run(lambda view: adding.import_path(view, self._path(file), "seed", scope, dry_run))

    def export(
        self, path: str | os.PathLike[str], *, scope: str | None = None, force: bool = False
    ) -> results.Exported:
        """Writes every note and digest to a .jsonl file, or to a folder with one file a note."""
        return self._run(lambda view: exporting.export(view, self._path(path), scope, force))

    def sync(
        self,
        direction: str | None = None,
        *,
        namespace: str | None = None,
        scope: str | Sequence[str] = (),
        dry_run: bool = False,
    ) -> results.Synced:
        """Fetches from `sync.remote`, merges and pushes. With a `direction`, it does a `push` to Mem0 or a `pull`.

        The other arguments are for Mem0, where `namespace` and `scope` override the settings.
        """
        if direction is None and (namespace or scope or dry_run):
            raise NotewellError("Those options are for Mem0. Say `sync push` or `sync pull`, or give none.", "invalid")
        if direction is None:
            return self._run(syncing.sync)
        scopes = [scope] if isinstance(scope, str) else scope
        return self._run(lambda view: sharing.sync(view, direction, namespace, scopes, dry_run))

    def projects(self) -> results.Projects:
        """Every project that has memory in this home folder."""
        with runner.explained():
            return status.list_projects(self._caller.runtime)

    def config(
        self, key: str | None = None, value: Value | None = None, *, global_: bool = False, unset: bool = False
    ) -> results.Config:
        """Lists the settings, reads one, or changes one."""
        if not global_:
            return self._run(lambda view: config.configure_project(view, key, value, unset), "project")
        with runner.explained():
            return config.configure_home(self._caller, key, value, unset)

    def _needing_approval(self, mark: str) -> Memory:
        """The same memory, which makes no change but the one with this mark."""
        other = copy(self)
        other._caller = self._caller._replace(approved=mark)
        return other

    def _shown(self, change: str) -> results.Page:
        return self._run(lambda view: lists.shown(view, change))

    def _scrubbed(self, text: str, id: str | None = None, scope: str = "project") -> results.Scrubbed:
        """For an editor's own copy of a text, or of the note with an `id`, which no erase or purge reaches."""
        return self._run(lambda view: erasing.of_a_copy(view, text, id, scope))

    def _decline(self) -> results.Status:
        return self._run(switches.decline_offer, "project")

    def _asking_about(self, mark: str, text: str) -> None:
        """Until the save with this mark is approved, auto-save keeps nothing of the turn that proposed it."""
        self._hear(lambda project: declining.ask(project, mark, text), needs_session=False)

    def _approving(self, mark: str) -> None:
        self._hear(lambda project: declining.approve(project, mark), needs_session=False)

    def _run(self, job: Callable[[View], R], scope: str | None = None) -> R:
        return runner.run(self._caller, job, scope)

    def _remove(self, job: Callable[[View], R], gone: Callable[[R], Sequence[Note]] = attrgetter("removed")) -> R:
        """For a job that may remove notes or bring them back, which their sessions' digests and records follow."""

        def whole(view: View) -> R:
            reply = job(view)
            removed, added = gone(reply), getattr(reply, "added", ())
            if any(note.session or note.kind == "correction" for note in (*removed, *added)):
                withdrawing.follow(view, removed, added)
            return reply

        return self._run(whole)

    def _hear(self, put: Callable[[Project], object], *, needs_session: bool = True) -> None:
        """Keeps a part of this session's turn. Where nothing can be written, the session is still served."""
        with suppress(OSError):
            if (self._caller.session or not needs_session) and (project := Project(self._caller).load()).is_capturing:
                try:
                    put(project)
                except OSError:
                    notices.add_lost_turn(project.internal, "unwritten")

    @contextmanager
    def _following_secrets_of(self, text: str) -> Iterator[None]:
        """The session may well repeat a secret that it was not allowed to save."""
        try:
            yield
        except NotewellError as error:
            if error.code == "secret":
                self._hear(partial(hearing.put, refused=text))
            raise

    def _path(self, path: str | os.PathLike[str]) -> Path:
        if not os.fspath(path) or re.search("[\0\ud800-\udc7f\udd00-\udfff]", os.fspath(path)):
            raise NotewellError("That is no path. Name a file or a folder.", "invalid")
        return Path(self._caller.cwd, path)
