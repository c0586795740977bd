"""What one agent's next session would start with, and why it would not get the other notes."""

from collections import Counter, defaultdict
from dataclasses import replace

from notewell.agents import AGENTS, loading
from notewell.errors import NotewellError
from notewell.notes.format.ending import is_inside
from notewell.notes.format.model import CODEX, RULES, Note
from notewell.notes.project.opening import Caller
from notewell.notes.project.view import View
from notewell.notes.store import fired
from notewell.results import Context, LeftOut
from notewell.telling.briefing import context
from notewell.telling.recall.read_anyway import ReadAnyway

_MOST_SHOWN = 20
_WHY = {
    "read": "It reads them by itself, in a file that it loads.",
    "partly": "It is given a part of their rules file, and told to read the rest.",
    "later": "Their rules file is for other files or topics. They come with those, or by search.",
    "search": "Codex saved them about single tasks, so they are left to search.",
    "room": "There is no room for them. They come with a prompt that bears on them, or by search.",
    "pending": "They await your review.",
}


def hook_of(caller: Caller, agent: str) -> Caller:
    """The agent's hook, with the variables that it last had. It has no session, so nothing goes on record."""
    hooked = [name for name in AGENTS if loading.load(name).dialect]
    if agent not in hooked:
        raise NotewellError(f"The agent must be one of {', '.join(hooked)}.", "invalid")
    switches = fired.switches_of(caller.runtime.home, agent)
    return Caller(caller.runtime, caller.cwd, f"hook:{agent}", switches=switches)


def preview(view: View) -> Context:
    view.project.require_on()
    start, read_anyway = context.context(view, "", "start", by_user=True), ReadAnyway(view.project)
    given, others = {note.id for note in start.notes}, defaultdict[str, list[Note]](list)
    for note in view.served():
        if note.id not in given:
            others["read" if note in read_anyway else _reason(view, note)].append(note)
    others["pending"] = view.notes("pending")
    return replace(start, left_out=[_group(reason, others[reason]) for reason in _WHY if others[reason]])


def _reason(view: View, note: Note) -> str:
    if note.scope == RULES:
        file, here = view.rules_files[note.file], view.project.relative(view.project.caller.cwd)
        return "partly" if file.is_always and is_inside(here, file.folder) else "later"
    return "search" if note.scope == CODEX and note.kind != "preference" else "room"


def _group(reason: str, notes: list[Note]) -> LeftOut:
    files = Counter(note.file for note in notes if note.scope == RULES)
    own = [note for note in notes if note.scope != RULES]
    return LeftOut(reason=reason, why=_WHY[reason], count=len(notes), files=dict(files), notes=own[:_MOST_SHOWN])
