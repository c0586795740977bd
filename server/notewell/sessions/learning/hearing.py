"""Adding what a session has said and done to its record, the moment that it is heard. It takes no lock."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from notewell.notes.format.keys import sha1
from notewell.notes.format.model import timestamp
from notewell.notes.format.text import one_line, visible
from notewell.notes.privacy.private import without_private
from notewell.notes.privacy.recognised import distinctive
from notewell.notes.privacy.unasked import asked_for
from notewell.notes.project.opening import Project
from notewell.notes.store import secret_marks
from notewell.sessions.language import dictation, prose
from notewell.sessions.language.injected import without_injected
from notewell.sessions.language.marked import marks_in, proposals_in, without_marked
from notewell.sessions.learning import expiring
from notewell.sessions.learning.keeping import KEPT_CHARACTERS, is_ours, keepable
from notewell.sessions.learning.session_filter import Watch
from notewell.sessions.record.errors import telling_lines
from notewell.sessions.record.files import ANSWER, PART, SECRET
from notewell.sessions.record.lines import Event
from notewell.sessions.record.turns import Run

_MOST_LISTED, _MOST_ITEMS = 50, 12
# Of a pasted block, the start and the end are kept.
_BLOCK_CHARACTERS = 2000


def put(project: Project, **parts: Any) -> Event:
    """Keeps an event of the caller's. The `parts` are as `hear` takes them."""
    add(project, event := hear(project, **parts))
    return event


def hear(project: Project, *, files: Sequence[str] = (), **parts: Any) -> Event:
    """The caller's event, and from now on its secrets are followed. The `parts` are as `event_of` takes them."""
    caller, records = project.caller, project.records
    session = one_line(caller.session or "", 128) or f"{caller.source}-{timestamp()[:10]}"
    expiring.upgrade_if_due(project)
    watch = Watch.of(project, session)
    event = event_of(project, watch, files=[project.relative(path) for path in files[-_MOST_LISTED:]], **parts)
    event.session, event.source, event.cwd = session, caller.source, caller.cwd
    event.worktree, event.branch = project.worktree_name, project.branch or ""
    event.id = sha1(ascii([event, caller.deadline or os.urandom(8)]), 12)
    event.time = timestamp()
    records.make_folder()
    secret_marks.add_marks(project.internal, session, watch.new)
    if event.has_answer:
        secret_marks.set_asked(project.internal, session, watch.asked)
    if distinctive(watch.new):
        records.flag(records.path(session), SECRET, durable=True)
    return event


def add(project: Project, event: Event) -> None:
    path = project.records.path(event.session)
    project.records.add(path, [event], durable=event.has_answer)
    project.records.flag(path, ANSWER if event.has_answer else PART, durable=event.has_answer)


def event_of(
    project: Project,
    watch: Watch,
    *,
    prompt: str = "",
    by_user: bool = True,
    answer: str | None = None,
    runs: Sequence[Run] = (),
    files: Sequence[str] = (),
    plan: Sequence[str] | None = None,
    tasks: Mapping[str, str] | None = None,
    summary: str = "",
    refused: str = "",
    replies: Sequence[str] = (),
    outside: bool = False,
    scheduled: Sequence[str] = (),
) -> Event:
    """Without what must not be stored. The paths of the files start at the top of the worktree.

    The error of a run is what it printed. What is not kept, such as the text of a `refused` note, still shows the
    `watch` which values are secrets.
    """
    strategy, marker = project.settings.text("capture.strategy"), project.settings.text("capture.marker")
    event = Event(has_prompt=bool(prompt), is_ours=is_ours(prompt), has_answer=answer is not None, is_outside=outside)
    event.by_user = by_user and not (answer and _is_for_a_program(without_marked(answer, marker)))
    known = len(watch.new)
    if refused:
        watch.keepable(refused)
    if prompt:
        whole, prompt = prompt, watch.keepable(prompt, is_prompt=True)
        event.is_cut = strategy == "turn" and by_user and _loses_a_rule(whole)
    replies = [watch.keepable(each, _BLOCK_CHARACTERS, is_prompt=True) for each in replies[-_MOST_LISTED:]]
    if strategy == "turn" and not event.is_ours:
        event.prompt, event.replies = prose.with_short_blocks(prompt, _BLOCK_CHARACTERS), [*filter(None, replies)]
        event.scheduled = [watch.keepable(each, 400) for each in scheduled[-_MOST_LISTED:]]
    if strategy != "explicit":
        for number, (command, output) in enumerate(runs[-_MOST_LISTED:]):
            event.commands.append(watch.keepable(command, 400))
            if output is not None:
                # The filter sees all of the output, since a line may be a secret only by the one before it.
                lines = telling_lines(watch.keepable(output[-8000:])) if strategy == "turn" else []
                event.errors[str(number)] = "\n".join(lines)
        event.files = [watch.keepable(path, 400) for path in files[-_MOST_LISTED:]]
        event.has_plan = plan is not None
        event.plan = [one_line(watch.keepable(item, 400)) for item in (plan or ())[:_MOST_ITEMS]]
        changed = [*(tasks or {}).items()][:_MOST_LISTED]
        event.tasks = {sha1(id, 8): one_line(watch.keepable(str(item or ""), 400)) for id, item in changed}
    if summary and strategy == "turn":
        event.summary = watch.keepable(summary)
    if answer:
        event.answer = watch.keepable(answer)
        proposals = proposals_in(_meant(answer), marker)
        event.marked = [f"{each.kind} {watch.filtered(each.text)}" for each in proposals]
        event.quotes = [watch.filtered(each.evidence) if strategy == "turn" else "" for each in proposals]
        if any(each.replaces for each in proposals):
            event.replaced = [watch.filtered(each.replaces) for each in proposals]
        watch.asked = asked_for(event.answer)
    return watch.scrubbed(event) if len(watch.new) > known else event


def with_earlier_lines(project: Project, answer: str, remarks: Sequence[str]) -> str:
    """An answer, after the marked lines that the agent wrote on its way there."""
    marker = project.settings.text("capture.marker")
    lines = dict.fromkeys(mark.string.rstrip() for text in remarks for mark in marks_in(_meant(text), marker))
    return "\n".join([*(line for line in lines if line not in answer), answer])


def _meant(text: str) -> str:
    return without_private(visible(without_injected(text)))


def _is_for_a_program(answer: str) -> bool:
    """Nobody who chats is answered in bare JSON."""
    with suppress(ValueError, RecursionError):
        return answer.lstrip().startswith(("{", "[")) and json.loads(answer) is not None
    return False


def _loses_a_rule(prompt: str) -> bool:
    if len(prompt) <= KEPT_CHARACTERS:
        return False
    kept = one_line(keepable(prompt, str))
    return any(each.sentence not in kept for each in dictation.dictated(prose.read(prompt[: 10 * KEPT_CHARACTERS]).own))
