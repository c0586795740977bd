"""What sessions have said and done, kept the moment that it is heard. It takes no lock and needs no index."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from notewell.autosave.watch import Watch
from notewell.learning import cues, prose
from notewell.learning.marked import Proposal, proposals_in
from notewell.learning.turns import KEPT_CHARACTERS, is_ours, keepable
from notewell.notes.injected import without_injected
from notewell.notes.keys import sha1
from notewell.notes.model import KINDS, timestamp
from notewell.notes.text import one_line, visible
from notewell.privacy.followed import distinctive
from notewell.privacy.private import without_private
from notewell.privacy.unasked import asked_for
from notewell.project.opening import Project, spool_tag
from notewell.store import watched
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
    time: str = ""
    # The mark of a save that the user is asked about, or that they have approved.
    asks: str = ""
    approves: str = ""
    has_prompt: bool = False
    is_ours: bool = False
    by_user: bool = True
    prompt: str = ""
    # The prompt was shortened, and a rule of the user's stood in what was left out.
    is_cut: bool = False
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
        lines = [(*line.partition(" "), quote) for line, quote in zip_longest(self.marked, self.quotes, fillvalue="")]
        return [Proposal(text, kind, evidence=quote) for kind, _, text, quote in lines if kind in KINDS]


def put(project: Project, *, files: Sequence[str] = (), **parts: Any) -> Event:
    """Keeps an event of the caller's. The `parts` are as `event_of` takes them."""
    caller, kind = project.caller, "part" if parts.get("answer") is None else "answer"
    session = one_line(caller.session or "", 128) or f"{caller.source}-{timestamp()[:10]}"
    watch = Watch.of(project, session)
    event = event_of(project, watch, files=[project.relative(path) for path in files[-_MOST_LISTED:]], **parts)
    event.session, event.source, event.cwd = session, caller.source, caller.cwd
    event.worktree, event.branch = project.worktree_name, project.branch or ""
    event.id = sha1(ascii([kind, event, caller.deadline or os.urandom(8)]), 12)
    event.time = timestamp()
    # The project's own folder is never made, so that a late hook brings none back after a purge.
    for folder in (project.internal, project.spool):
        folder.mkdir(0o700, exist_ok=True)
    watched.add_marks(project.internal, session, watch.new)
    if kind == "answer":
        watched.set_asked(project.internal, session, watch.asked)
    if distinctive(watch.new):
        write(project, Event(session=session), "secret")
    write(project, event, kind)
    return event


def write(project: Project, event: Event, kind: str) -> None:
    """The `kind` is part, answer, or secret: that one only says that a new secret was recognised."""
    # Names rise even after the clock was set back.
    latest = max((int(name[:20]) for name in project.spooled()), default=0)
    name = f"{max(time.time_ns(), latest + 1):020}-{os.urandom(3).hex()}{spool_tag(event.session)}{kind}.json"
    write_json(project.spool / name, vars(event), durable=kind != "part")


def event_of(
    project: Project,
    watch: Watch,
    *,
    prompt: str = "",
    by_user: bool = True,
    answer: str | None = None,
    commands: Sequence[str] = (),
    failed: bool = False,
    files: Sequence[str] = (),
    plan: Sequence[str] | None = None,
    summary: str = "",
    refused: str = "",
) -> Event:
    """Without what must not be stored. The paths of the files start at the top of the worktree.

    What is not kept, such as the text of a `refused` note, still shows the `watch` which values are secrets.
    """
    strategy = project.settings.text("capture.strategy")
    event = Event(has_prompt=bool(prompt), is_ours=is_ours(prompt), by_user=by_user)
    known = len(watch.new)
    if refused:
        watch.keepable(refused)
    if prompt:
        whole, prompt = prompt, watch.keepable(prompt, is_prompt=True)
        event.is_cut = strategy == "turn" and by_user and _loses_a_rule(whole)
    if strategy == "turn" and not event.is_ours:
        event.prompt = prompt
    if strategy != "explicit":
        event.commands = [watch.keepable(command, 400) for command in commands[-_MOST_LISTED:]]
        event.files = [watch.keepable(path, 400) for path in files[-_MOST_LISTED:]]
        event.failed, event.has_plan = failed, plan is not None
        event.plan = [one_line(watch.keepable(item, 400)) for item in (plan or ())[:12]]
    if summary and strategy == "turn":
        event.summary = watch.keepable(summary)
    if answer:
        event.answer = watch.keepable(answer)
        whole = without_private(visible(without_injected(answer)))
        proposals = proposals_in(whole, project.settings.text("capture.marker"))
        event.marked = [f"{each.kind} {watch.filtered(each.text)}" for each in proposals]
        event.quotes = [watch.filtered(each.evidence) if strategy == "turn" else "" for each in proposals]
        watch.asked = asked_for(event.answer)
    return watch.scrubbed(event) if len(watch.new) > known else event


def _loses_a_rule(prompt: str) -> bool:
    if len(prompt) <= KEPT_CHARACTERS:
        return False
    kept = one_line(keepable(prompt, str))
    lost = (each for each in prose.read(prompt[: 10 * KEPT_CHARACTERS]).own if each not in kept)
    return any(cues.strength(sentence) == cues.CERTAIN for sentence in lost)
