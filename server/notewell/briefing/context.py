"""What a session is told unasked: the index once, then only what is new and clearly relevant."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import islice

from notewell.autosave import capture
from notewell.autosave.turns import SENTINEL, without_injected
from notewell.errors import NotewellError
from notewell.notes.model import Note, timestamp
from notewell.notes.text import one_line
from notewell.notes.words import query_terms
from notewell.project.opening import Project
from notewell.recall import search
from notewell.recall.startup_index import inert, note_line, wrap
from notewell.results import Context, Receipts
from notewell.store.sessions import Session, Sessions
from notewell.worktree.cites import is_about

MOMENTS = ("prompt", "start", "resume", "subagent", "restart", "compact")
# Agents cut a hook's text at 10,000 bytes.
_HOOK_BYTES = 9800
_MOST_NOTES, _MOST_CHANGES, _MOST_RECEIPTS = 3, 20, 100
_PROMPT_CHARACTERS = 2000
_REASONS = {
    "start": "The index, as the session began",
    "restart": "The index again, as its context was cleared",
    "subagent": "The index, for a subagent",
    "resume": "What changed since it last ran",
    "prompt": "Notes that matched a prompt",
    "tool": "Rules that named a file or command in a tool call",
}
# A prompt of these words alone steers the conversation, and is about nothing that a note could be about.
_STEERING = frozenset(
    query_terms(
        """yes ok okay sure thanks thank great good fine looks right wrong go ahead continue proceed carry keep going
        try retry undo redo revert last previous next first other one change changes edit step stop wait never
        mind fix explain simply now done work works"""
    )
)


def context(project: Project, prompt: str, moment: str) -> Context:
    if moment not in MOMENTS:
        raise NotewellError(f"The moment must be one of {', '.join(MOMENTS)}.", "invalid")
    with Briefing(project) as briefing:
        if not project.enabled:
            return Context(text="")
        session = briefing.session
        if prompt and capture.is_capturing(project):
            capture.begin_turn(project, session, prompt)
            briefing.is_changed = True
        if SENTINEL in prompt:
            return briefing.reply()
        if moment in ("restart", "compact"):
            session.briefed, session.given, session.reminded = "", {}, []
            briefing.is_changed = True
        if moment == "subagent" or (moment != "compact" and not session.briefed):
            _index(briefing, moment)
        elif moment == "resume":
            _changes(briefing)
        if prompt.strip():
            _relevant(briefing, without_injected(prompt))
        return briefing.reply()


def observe(project: Project, commands: Sequence[str], files: Sequence[str]) -> Context:
    with Briefing(project) as briefing:
        capture.add_actions(project, briefing.session, commands, files)
        briefing.is_changed = capture.is_capturing(project)
        return briefing.reply()


def remind(project: Project, commands: Sequence[str], files: Sequence[str]) -> Context:
    """A rule that the index gave forty turns ago is brought up again, once, when it applies."""
    paths = [capture.relative(project, path) for path in files[:50]]
    rules = [note for note in project.notes() if note.kind in ("constraint", "correction")] if project.enabled else []
    due = [note for note in rules if is_about(note.text, commands[:50], paths) and project.is_served(note)]
    if not due:
        return Context(text="")
    with Briefing(project) as briefing:
        due = sorted(
            (note for note in due if note.mark not in briefing.session.reminded), key=lambda note: note.updated
        )
        heading = "Saved rules that name this file or command:"
        shown = briefing.add_notes("tool", heading, [project.present(note) for note in due[::-1][:_MOST_NOTES]])
        briefing.session.reminded += [note.mark for note in shown]
        return briefing.reply()


def why(project: Project, name: str | None) -> Receipts:
    """Of the session whose id starts with `name`; by default the caller's own, or else the latest."""
    sessions = [each for each in Sessions(project.folder.internal).newest_first() if each.receipts]
    wanted = name or project.caller.session or ""
    found = [each for each in sessions if each.id == wanted] or [
        each for each in sessions if each.id.startswith(wanted)
    ]
    if name and not found:
        raise NotewellError("No session with that id has been told anything. `notewell why` lists some.", "not_found")
    listed = [
        {"session": each.id, "source": each.source, "time": each.receipts[-1].get("time"), "tokens": _tokens(each)}
        for each in sessions[:_MOST_RECEIPTS]
    ]
    session = next(iter(found or sessions), Session())
    return Receipts(
        session=session.id or None,
        source=session.source or None,
        tokens=_tokens(session),
        receipts=session.receipts,
        sessions=listed,
    )


def _tokens(session: Session) -> int:
    return sum(int(receipt.get("tokens", 0)) for receipt in session.receipts)


class Briefing(ExitStack):
    """One hook's answer, and its receipt. If the record cannot be kept, the session is still told."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project
        self.is_changed = False
        self._sessions = Sessions(project.folder.internal)
        self._blocks: list[str] = []
        self._notes: list[Note] = []
        self._omitted = 0
        self._is_kept = False
        name = project.caller.session
        if name and project.enabled:
            with suppress(NotewellError, OSError):
                self.enter_context(project.folder.locked(timeout=0.2))
                self._is_kept = project.folder.path.is_dir()
        self.session = self._sessions.read(name) if name else Session()

    def add_notes(
        self, reason: str, heading: str, notes: Sequence[Note], lines: Sequence[str] = (), more: Sequence[Note] = ()
    ) -> list[Note]:
        """Adds, and returns, as many of the notes as the hook has room for. `more` were wanted too."""
        room = _HOOK_BYTES - sum(len(block.encode()) + 1 for block in self._blocks) - 100
        shown, lines = [], [heading, *lines]
        for note in notes:
            line = note_line(note, topic_length=600)
            if len(wrap([*lines, line]).encode()) <= room:
                shown.append(note)
                lines.append(line)
        if len(lines) > 1:
            self.add(reason, wrap(lines), shown, [*(note for note in notes if note not in shown), *more])
        return shown

    def add(self, reason: str, text: str, notes: Sequence[Note], left_out: Sequence[Note]) -> None:
        self._blocks.append(text)
        self._notes += notes
        self._omitted += len(left_out)
        if reason != "subagent":
            self.session.given.update((note.mark, note.key) for note in notes)
        receipt = {
            "time": timestamp(),
            "reason": reason,
            "why": _REASONS[reason],
            "tokens": -(-len(text.encode()) // 4),
            "notes": [{"key": note.key, "scope": note.scope, "score": note.score} for note in notes],
            "omitted": len(left_out),
            "left_out": [note.key for note in left_out[:20]],
        }
        self.session.receipts = [*self.session.receipts, receipt][-_MOST_RECEIPTS:]
        self.is_changed = True

    def reply(self) -> Context:
        deadline = self.project.caller.deadline
        if self.is_changed and self._is_kept and (deadline is None or time.time() < deadline - 0.05):
            self.session.source = self.project.caller.source
            with suppress(OSError):
                self._sessions.write(self.session)
        return Context(text="\n".join(self._blocks), notes=self._notes, omitted=self._omitted)


def _index(briefing: Briefing, moment: str) -> None:
    index = search.startup_index(briefing.project)
    if moment != "subagent":
        briefing.session.briefed = timestamp()
    briefing.add({"subagent": moment, "restart": moment}.get(moment, "start"), index.text, index.notes, index.left_out)


def _changes(briefing: Briefing) -> None:
    project, session = briefing.project, briefing.session
    served = {note.mark: note for note in project.served()}
    gone = [session.given.pop(mark) for mark in list(session.given) if mark not in served]
    # A restored or pasted note may carry an old date, so one under a withdrawn key counts as new too.
    new = [
        note
        for mark, note in served.items()
        if note.key in gone or (mark not in session.given and note.updated >= session.briefed)
    ]
    lines = [inert(f"Disregard what you were told under these keys: {one_line(', '.join(gone), 2000)}")] if gone else []
    lines += [f"{len(new)} notes are new; memory_recall has those not shown."] if len(new) > _MOST_CHANGES else []
    notes = [project.present(note) for note in new[:_MOST_CHANGES]]
    session.briefed, briefing.is_changed = timestamp(), True
    briefing.add_notes("resume", "Changed since this session last ran:", notes, lines)


def _relevant(briefing: Briefing, prompt: str) -> None:
    project = briefing.project
    if _STEERING.issuperset(query_terms(prompt[:200])):
        return
    # In a long prompt, the request is at one end of whatever was pasted.
    half = _PROMPT_CHARACTERS // 2
    query = prompt if len(prompt) <= _PROMPT_CHARACTERS else f"{prompt[:half]} {prompt[-half:]}"
    best = search.reranked(project, list(islice(search.hits(project, query, forgiving=False), 10)))
    clear = [search.scored(project, hit.item, hit.score) for hit in best if hit.is_clear]
    new = [note for note in clear[:_MOST_NOTES] if note.mark not in briefing.session.given]
    more = [note for note in clear[_MOST_NOTES:] if note.mark not in briefing.session.given]
    briefing.add_notes("prompt", "Notes that may bear on this prompt:", new, more=more)
