"""What sessions have said and done, kept the moment that it is heard. It takes no lock and needs no index."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from notewell.autosave import rules
from notewell.autosave.turns import is_ours, keepable
from notewell.notes.injected import without_injected
from notewell.notes.keys import sha1
from notewell.notes.model import timestamp
from notewell.notes.text import one_line
from notewell.project.opening import Project
from notewell.store.files import write_json

MOST_LISTED = 50


@dataclass
class Event:
    """A prompt, some commands and files, or an answer with any of those. `marked` has each marked line's kind and text.

    A hook may send one event twice, to the daemon and then to itself, and both times it has the same `id`.
    """

    id: str = ""
    session: str = ""
    source: str = ""
    cwd: str = ""
    branch: str = ""
    has_prompt: bool = False
    is_ours: bool = False
    prompt: str = ""
    commands: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    answer: str = ""
    marked: list[str] = field(default_factory=list)


def put(
    project: Project,
    *,
    prompt: str = "",
    answer: str | None = None,
    commands: Sequence[str] = (),
    files: Sequence[str] = (),
) -> Event:
    """Keeps an event, without what must not be stored."""
    caller, strategy = project.caller, project.settings.text("capture.strategy")
    kind = "answer" if answer is not None else "part"
    event = Event(
        session=one_line(caller.session or "", 128) or f"{caller.source}-{timestamp()[:10]}",
        source=caller.source,
        cwd=caller.cwd,
        branch=project.branch or "",
        has_prompt=bool(prompt),
        is_ours=is_ours(prompt),
    )
    if prompt and strategy == "turn" and not event.is_ours:
        event.prompt = keepable(prompt, project.filtered)
    if strategy != "explicit":
        event.commands = [keepable(command, project.filtered, 400) for command in commands[-MOST_LISTED:]]
        event.files = [keepable(project.relative(path), project.filtered, 400) for path in files[-MOST_LISTED:]]
    if answer:
        event.answer = keepable(answer, project.filtered)
        proposals = rules.marked(without_injected(answer), project.settings.text("capture.marker"))
        event.marked = [f"{each.kind} {project.filtered(each.text)}" for each in proposals]
    event.id = sha1(ascii([kind, event, caller.deadline or os.urandom(8)]), 12)
    # The project's own folder is never made, so that a late hook brings none back after a purge.
    for folder in (project.internal, project.spool):
        folder.mkdir(0o700, exist_ok=True)
    # Names rise even after the clock was set back.
    latest = max((int(name[:20]) for name in project.spooled()), default=0)
    path = project.spool / f"{max(time.time_ns(), latest + 1):020}-{os.urandom(3).hex()}-{kind}.json"
    write_json(path, vars(event), durable=kind == "answer")
    return event
