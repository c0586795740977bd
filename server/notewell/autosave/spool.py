"""What sessions have said and done, kept the moment that it is heard. It takes no lock and needs no index."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from notewell.learning.marked import Proposal, proposals_in
from notewell.learning.turns import is_ours, keepable
from notewell.notes.injected import without_injected
from notewell.notes.keys import sha1
from notewell.notes.model import KINDS, timestamp
from notewell.notes.text import one_line
from notewell.project.opening import Project, spool_tag
from notewell.store.files import write_json

_MOST_LISTED = 50


@dataclass
class Event:
    """A prompt, something that the agent did, or an answer with any of those.

    A hook may send one event twice, to the daemon and then to itself, and both times it has the same `id`.
    """

    id: str = ""
    session: str = ""
    source: str = ""
    cwd: str = ""
    worktree: str = ""
    branch: str = ""
    has_prompt: bool = False
    is_ours: bool = False
    by_user: bool = True
    prompt: str = ""
    commands: list[str] = field(default_factory=list)
    failed: bool = False
    files: list[str] = field(default_factory=list)
    # The open items of the agent's to-do list, and the summary with which it compacted its context.
    has_plan: bool = False
    plan: list[str] = field(default_factory=list)
    summary: str = ""
    answer: str = ""
    # For each marked line, its kind and text, and what it quotes.
    marked: list[str] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)

    def proposals(self) -> list[Proposal]:
        lines = zip_longest((line.partition(" ") for line in self.marked), self.quotes, fillvalue="")
        return [Proposal(line[2], line[0], evidence=quote) for line, quote in lines if line and line[0] in KINDS]


def put(project: Project, *, files: Sequence[str] = (), **parts: Any) -> Event:
    """Keeps an event of the caller's. The `parts` are as `event_of` takes them."""
    caller, kind = project.caller, "part" if parts.get("answer") is None else "answer"
    event = event_of(project, files=[project.relative(path) for path in files[-_MOST_LISTED:]], **parts)
    event.session = one_line(caller.session or "", 128) or f"{caller.source}-{timestamp()[:10]}"
    event.source, event.cwd = caller.source, caller.cwd
    event.worktree, event.branch = project.worktree_name, project.branch or ""
    event.id = sha1(ascii([kind, event, caller.deadline or os.urandom(8)]), 12)
    # The project's own folder is never made, so that a late hook brings none back after a purge.
    for folder in (project.internal, project.spool):
        folder.mkdir(0o700, exist_ok=True)
    # Names rise even after the clock was set back.
    latest = max((int(name[:20]) for name in project.spooled()), default=0)
    name = f"{max(time.time_ns(), latest + 1):020}-{os.urandom(3).hex()}{spool_tag(event.session)}{kind}.json"
    write_json(project.spool / name, vars(event), durable=kind == "answer")
    return event


def event_of(
    project: Project,
    *,
    prompt: str = "",
    by_user: bool = True,
    answer: str | None = None,
    commands: Sequence[str] = (),
    failed: bool = False,
    files: Sequence[str] = (),
    plan: Sequence[str] | None = None,
    summary: str = "",
) -> Event:
    """Without what must not be stored. The paths of the files start at the top of the worktree."""
    strategy, filtered = project.settings.text("capture.strategy"), project.filtered
    event = Event(has_prompt=bool(prompt), is_ours=is_ours(prompt), by_user=by_user)
    if prompt and strategy == "turn" and not event.is_ours:
        event.prompt = keepable(prompt, filtered)
    if strategy != "explicit":
        event.commands = [keepable(command, filtered, 400) for command in commands[-_MOST_LISTED:]]
        event.files = [keepable(path, filtered, 400) for path in files[-_MOST_LISTED:]]
        event.failed, event.has_plan = failed, plan is not None
        event.plan = [one_line(keepable(item, filtered, 400)) for item in (plan or ())[:12]]
    if summary and strategy == "turn":
        event.summary = keepable(summary, filtered)
    if answer:
        event.answer = keepable(answer, filtered)
        proposals = proposals_in(without_injected(answer), project.settings.text("capture.marker"))[:_MOST_LISTED]
        event.marked = [f"{each.kind} {filtered(each.text)}" for each in proposals]
        event.quotes = [filtered(each.evidence) if strategy == "turn" else "" for each in proposals]
    return event
