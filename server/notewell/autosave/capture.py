"""Taking in a session's turns: marked lines and a plain digest at once, and the rest queued for a model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial

from notewell.autosave import learning, rules
from notewell.autosave.queue import Queue
from notewell.autosave.turns import Turn, is_ours, keepable, without_injected
from notewell.notes.digest import is_request
from notewell.notes.keys import sha1
from notewell.notes.model import Digest, timestamp
from notewell.notes.text import one_line, visible
from notewell.project.opening import Project
from notewell.results import Recorded
from notewell.store.identity import true_path
from notewell.store.sessions import Session, Sessions

_MOST_LISTED = 50


def is_capturing(project: Project) -> bool:
    return project.enabled and project.auto and project.folder.scope == "project"


def has_model(project: Project) -> bool:
    settings = project.settings
    is_chosen = settings.text("model.name" if settings.text("model.api") != "openai" else "model.url") != ""
    return is_chosen and settings.text("capture.strategy") != "explicit"


def begin_turn(project: Project, session: Session, prompt: str) -> None:
    """Most agents name the prompt only when it is sent, so it is kept until the answer comes."""
    is_kept = is_capturing(project) and project.settings.text("capture.strategy") == "turn"
    session.is_ours = is_ours(prompt)
    session.prompt = keepable(prompt, project.filtered) if is_kept and not session.is_ours else ""
    session.commands, session.files, session.is_closed = [], [], False


def add_actions(project: Project, session: Session, commands: Sequence[str], files: Sequence[str]) -> None:
    if is_capturing(project) and project.settings.text("capture.strategy") != "explicit":
        kept = partial(keepable, filtered=project.filtered, length=400)
        session.commands = _merged(session.commands, [kept(command) for command in commands[-_MOST_LISTED:]])
        session.files = _merged(session.files, [kept(relative(project, path)) for path in files[-_MOST_LISTED:]])


def relative(project: Project, path: str) -> str:
    """A path from the top of the worktree, if it is inside."""
    top = project.place.worktree if project.place else project.caller.cwd
    whole = true_path(os.path.join(project.caller.cwd, visible(path)))
    return whole[len(top) + 1 :].replace(os.sep, "/") if whole.startswith(top + os.sep) else whole


def record(project: Project, prompt: str, answer: str, commands: Sequence[str], files: Sequence[str]) -> Recorded:
    if not is_capturing(project):
        return Recorded(status="off")
    with project.writing():
        sessions = Sessions(project.folder.internal)
        session = sessions.read(project.caller.session or f"{project.caller.source}-{timestamp()[:10]}")
        if prompt:
            under_way = ([], []) if session.is_closed else (session.commands, session.files)
            was_closed = session.is_closed
            begin_turn(project, session, prompt)
            (session.commands, session.files), session.is_closed = under_way, was_closed
        add_actions(project, session, commands, files)
        if session.is_ours or not (answer.strip() or session.files):
            return Recorded(status="skipped")
        marks = [sha1(ascii([session.prompt, answer]), 12), sha1(ascii([session.commands, session.files]), 6)]
        # A repeated event comes without the commands and files of the first.
        is_repeat = session.is_closed and not (commands or files) and session.captured[-1][:12] == marks[0]
        if is_repeat or "".join(marks) in session.captured:
            return Recorded(status="known")
        caller = project.caller
        said = (session.prompt, keepable(answer, project.filtered), session.commands, session.files)
        turn = Turn(session.id, caller.source, caller.cwd, project.branch, *said)
        marker = project.settings.text("capture.marker")
        proposals = rules.marked(without_injected(answer), marker)
        notes, change = learning.learn(project, [(each, turn) for each in proposals], "marker")
        if project.settings.text("capture.strategy") != "explicit":
            _note_progress(session, turn, marker)
            current = project.folder.digests.of(session.id)
            if not (current and not current.fallback and has_model(project)):
                write_plain_digest(project, session)
        if has_model(project):
            Queue(project.folder.internal).put(turn)
        session.captured, session.is_closed = [*session.captured, "".join(marks)][-2000:], True
        sessions.write(session)
    return Recorded(status="recorded", notes=notes, change=change)


def write_plain_digest(project: Project, session: Session) -> None:
    summary = rules.summary(session.goal, session.latest, session.outcome, session.all_files, session.all_commands)
    if summary:
        write_digest(project, session, session.goal or session.outcome, summary, is_plain=True)


def write_digest(project: Project, session: Session, topic: str, summary: str, *, is_plain: bool) -> None:
    """A digest that someone else wrote or edited stays. The caller holds the lock, and writes the session."""
    digests = project.folder.digests
    current = digests.of(session.id)
    if current and _fingerprint(current) != session.digest:
        return
    topic, summary = (project.filtered(text) for text in (topic, summary))
    digests.write(Digest(session.id, one_line(topic, 60) or "Session", one_line(summary, 2000), timestamp(), is_plain))
    session.digest = _fingerprint(digests.of(session.id))
    if most := project.settings.number("capture.max_digests"):
        digests.discard(digests.newest_first()[most:])
    project.folder.index_is_behind = True
    project.runtime.announce(project.folder.path, action="digest")


def _note_progress(session: Session, turn: Turn, marker: str) -> None:
    request = rules.gist(turn.prompt, 240)
    if is_request(request) or not session.goal:
        session.goal = session.goal if is_request(session.goal) else request
        session.latest = request
    prose = "\n".join(line for line in turn.answer.splitlines() if not line.lstrip(" *_-").startswith(marker))
    if session.latest == request or turn.files or len(prose) > 80 or not session.outcome:
        session.outcome = rules.gist(prose, 400) or session.outcome
    session.all_commands = _merged(session.all_commands, turn.commands)
    session.all_files = _merged(session.all_files, turn.files)


def _merged(old: Sequence[str], new: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*(each for each in old if each not in new), *filter(None, new)]))[-_MOST_LISTED:]


def _fingerprint(digest: Digest | None) -> str:
    return sha1(ascii([digest.topic, digest.summary]), 12) if digest else ""
