"""What a session is told unasked: the index once, then only what is new and clearly relevant."""

import time
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from notewell import limits
from notewell.errors import NotewellError
from notewell.lazy import lazy
from notewell.notes.format.ending import is_inside
from notewell.notes.format.model import BUT_RULES, RULES, Note, timestamp
from notewell.notes.format.text import one_line
from notewell.notes.project.view import View
from notewell.notes.store import receipts
from notewell.results import Context
from notewell.sessions.language.injected import REMINDER, SENTINEL, without_injected
from notewell.telling.briefing import arrivals
from notewell.telling.briefing.receipts import Told
from notewell.telling.recall import last_session, rules, startup_index
from notewell.telling.recall.read_anyway import ReadAnyway
from notewell.telling.recall.startup_index import inert, note_line, wrap

if TYPE_CHECKING:
    from notewell.notes.changes import promoted
    from notewell.sessions.language import prose
    from notewell.sessions.learning import capture, keeping, news, recurring, replacing
    from notewell.telling.briefing import earlier, fixes, relevant
else:
    (promoted,) = lazy("notes.changes", "promoted")
    (prose,) = lazy("sessions.language", "prose")
    capture, keeping, news, recurring = lazy("sessions.learning", "capture", "keeping", "news", "recurring")
    (replacing,) = lazy("sessions.learning", "replacing")
    earlier, fixes, relevant = lazy("telling.briefing", "earlier", "fixes", "relevant")

MOMENTS = ("prompt", "start", "resume", "subagent", "restart", "compact", "fork")
# Agents cut a hook's text at 10,000 bytes, and the reminder needs room too.
_HOOK_BYTES, _QUESTION_BYTES, _RULES_BYTES = 9750, 1200, 6500
_MOST_NOTES, _MOST_CHANGES = 3, 20
_REASONS = {
    "start": "The index, as the session began",
    "restart": "The index again, as its context was cleared",
    "subagent": "The index, for a subagent",
    "resume": "What changed since it last ran",
    "arrival": "What came from another machine after the index",
    "prompt": "Notes that matched a prompt",
    "tool": "Notes on a file, a command or an error in a tool call",
    "rules": "A rules file that is for a file in a tool call",
    "earlier": "What the user said in earlier sessions on a prompt's subject",
    "fix": "What worked when a command failed like this before",
    "question": "A question on what the user said, or on a note that was just saved",
    "reminder": "The reminder to mark what should last",
}


def context(view: View, prompt: str, moment: str, by_user: bool) -> Context:
    if moment not in MOMENTS:
        raise NotewellError(f"The moment must be one of {', '.join(MOMENTS)}.", "invalid")
    if not view.project.enabled or SENTINEL in prompt:
        return Context(text="")
    briefing = _Briefing(view)
    if moment in ("restart", "compact"):
        briefing.clear()
    if moment == "fork":
        briefing.inherit()
    elif moment == "subagent" or (moment != "compact" and not briefing.told.briefed):
        briefing.add_index(moment if moment in ("subagent", "restart") else "start")
    elif moment == "resume":
        briefing.add_changes()
    if moment in ("prompt", "resume"):
        briefing.add_arrivals()
    if prompt.strip():
        briefing.add_relevant(without_injected(prompt))
        if view.project.keeps_turns and not keeping.is_ours(prompt):
            typed = prose.read(keeping.shortened(prompt, keeping.KEPT_CHARACTERS))
            briefing.add_earlier(" ".join(typed.own))
            if view.project.reminds and typed.own and by_user:
                briefing.add_questions(typed.own)
                briefing.add_reminder()
    return briefing.reply()


def index(view: View) -> Context:
    _take_in_others(view)
    return startup_index.index(view)


def remind(
    view: View, matching: Sequence[Note], changed: Sequence[str], read: Sequence[str], opened: Sequence[str], error: str
) -> Context:
    """A note that the index gave forty turns ago is brought up again when it applies: once for each occasion.

    The `matching` notes have a trigger that the call meets. The agent loads the rules of the files `opened` itself.
    """
    view.look_for_rules_files([*changed, *read])
    briefing = _Briefing(view, opened)
    due = {"call": matching, "file": relevant.on_files(view, changed), "error": relevant.on_error(view, error)}
    told, marks, first = {*briefing.told.reminded}, dict[Note, list[str]](), dict[str, Note]()
    for occasion, notes in due.items():
        for note in (note for note in notes if note not in briefing.read_anyway):
            if (mark := f"{note.mark} {occasion}") not in told:
                # A search gives a note with its score, and so one that is not equal to itself from elsewhere.
                marks.setdefault(first.setdefault(note.id, note), []).append(mark)
    heading = "Saved notes that may explain this error:" if error else "Saved notes on this file or command:"
    shown = {note.id for note in briefing.add_notes("tool", [heading], [*marks][:_MOST_NOTES])}
    briefing.entry["reminded"] = [mark for note, some in marks.items() if note.id in shown for mark in some]
    briefing.add_local([*changed, *read])
    briefing.add_arrivals()
    if error and view.project.records.version():
        briefing.add_fix(error)
    return briefing.reply()


def _take_in_others(view: View) -> None:
    """The index is to have the latest state of other sessions, whose last turn may never have ended."""
    session = view.project.caller.session
    if view.project.records.flags(but=session):
        capture.take_in(view, wait=0.2, but=session)


class _Briefing:
    """One hook's answer, and the `entry` for the session's receipts that counts it as given."""

    def __init__(self, view: View, touching: Sequence[str] = ()) -> None:
        self._view = view
        self._caller = view.project.caller
        self._path = receipts.path_of(view.project.internal, self._caller.session) if self._caller.session else None
        self.told = Told(self._path)
        self.entry: dict[str, Any] = {
            "id": self._caller.session,
            "source": self._caller.source,
            "given": {},
            "receipts": [],
        }
        self._blocks: list[str] = []
        self._notes: list[Note] = []
        self._omitted = 0
        self._reminder = ""
        self._about_index: dict[str, Any] = {}
        self.read_anyway = ReadAnyway(view.project, touching)

    def clear(self) -> None:
        """The session's context is gone, whether or not this answer arrives."""
        if self._path:
            receipts.add(self._path, {"is_cleared": True})
        self.told = Told(self._path)
        self.told.take({"is_cleared": True})

    def inherit(self) -> None:
        """A fork has the context of the session that it was made from, and so the index."""
        if self._path:
            receipts.add(self._path, {"briefed": timestamp()})

    def add_index(self, reason: str) -> None:
        if reason != "subagent":
            self.entry["briefed"] = timestamp()
        _take_in_others(self._view)
        if self._view.project.promoted:
            promoted.follow(self._view)
        self._view.look_for_rules_files(everywhere=True)
        # An agent that takes no text after a clear gets the index with its next prompt.
        cleared = last_session.cleared_for(self._view) if self.told.was_cleared and reason != "subagent" else ""
        index = startup_index.build(self._view, cleared=cleared, is_subagent=reason == "subagent")
        self._add(reason, index.text, index.notes, index.left_out, index.omitted)
        kilo = self._view.project.kilo
        self._about_index = {"has_index": True, "kilo_folder": kilo.name if kilo else None}

    def add_changes(self) -> None:
        served, given = {note.mark: note for note in self._view.served()}, self.told.given
        gone = {mark: key for mark, key in given.items() if mark not in served}
        # A restored or pasted note may carry an old date, so one under a withdrawn key counts as new too.
        new = [
            note
            for mark, note in served.items()
            if note.key in gone.values() or (mark not in given and note.updated >= self.told.briefed)
            if note.scope != RULES and note not in self.read_anyway
        ]
        # All of a rules file has the date of its last edit.
        due = rules.at_start(self._view, self.read_anyway).notes
        new += [note for note in due if note.mark not in given and note.updated >= self.told.briefed]
        lines = ["Changed since this session last ran:"]
        if gone:
            lines.append(
                inert(f"Disregard what you were told under these keys: {one_line(', '.join(gone.values()), 2000)}")
            )
        if len(new) > _MOST_CHANGES:
            lines.append(f"{len(new)} notes are new; memory_recall has those not shown.")
        self.entry.update(briefed=timestamp(), withdrawn=[*gone])
        self.add_notes("resume", lines, new[:_MOST_CHANGES])

    def add_arrivals(self) -> None:
        """No hook waits for a fetch, so what it brings follows the index."""
        told = self.told
        if not (told.briefed and (due := arrivals.since(self._view, told))):
            return
        notes = [note for note in due.notes if note.mark not in self.entry["given"] and note not in self.read_anyway]
        self.add_notes(
            "arrival", ["From the user's other machines:", *due.lines], notes[:_MOST_CHANGES], notes[_MOST_CHANGES:]
        )
        self.entry.setdefault("reminded", []).extend(due.marks)
        self.entry.setdefault("withdrawn", []).extend(due.withdrawn)

    def add_relevant(self, prompt: str) -> None:
        clear = [note for note in relevant.on_prompt(self._view, prompt) if note not in self.read_anyway]
        given = self.told.given | self.entry["given"]
        new, more = (
            [note for note in part if note.mark not in given] for part in (clear[:_MOST_NOTES], clear[_MOST_NOTES:])
        )
        self.add_notes("prompt", ["Notes that may bear on this prompt:"], new, more)

    def add_local(self, paths: Sequence[str]) -> None:
        """What is for these files in particular, and has not been given: their folders' notes, and rules files."""
        if not paths:
            return
        given = self.told.given | self.entry["given"]
        notes = (note for note in self._view.served("instr(text, '[in: ')", scopes=BUT_RULES) if note.folder)
        notes = (
            note for note in notes if note.mark not in given and any(is_inside(each, note.folder) for each in paths)
        )
        self.add_notes("tool", ["Notes on this folder:"], [*islice(notes, _MOST_CHANGES)])
        told = [mark.removeprefix("rules ") for mark in self.told.reminded]
        due = rules.with_files(self._view, paths, self.read_anyway, told)
        if self._path and (loaded := [f"rules {name}" for name in due.loaded]):
            receipts.add(self._path, {"reminded": loaded})
        outline = rules.fitted(self._view, due, min(self._room() - 1000, _RULES_BYTES), limits.INDEX_LINES, given)
        text = wrap(["Rules for the files in this call:", *map(inert, outline.lines)])
        if outline.lines and len(text.encode()) <= self._room():
            self._add("rules", text, outline.notes, [], 0)
            self.entry["reminded"] += (f"rules {name}" for name in due.files)

    def add_earlier(self, typed: str) -> None:
        """Each session once."""
        known = {mark.removeprefix("session ") for mark in self.told.reminded}
        if typed and self._view.project.records.version():
            excerpts = earlier.for_prompt(self._view, typed, known, self._room() - len(wrap([])))
            if excerpts:
                sessions = [each.session for each in excerpts]
                self._add_past(
                    "earlier", earlier.lines_of(excerpts), sessions, [f"session {each}" for each in sessions]
                )

    def add_fix(self, error: str) -> None:
        fix = fixes.for_error(self._view, error)
        if fix and (mark := f"fix {fix.session} {fix.time}") not in self.told.reminded:
            self._add_past("fix", fix.lines(), [fix.session], [mark])

    def add_questions(self, said: Sequence[str]) -> None:
        """Each once."""
        lines = replacing.questions(self._view, self.told.due) if self.told.due else []
        self.entry["asked"] = len(self.told.due)
        if self._view.project.records.version() and self._room() > _QUESTION_BYTES:
            lines += filter(None, [recurring.question(self._view, said)])
        if lines and len((text := wrap(map(inert, lines), "Notewell asks:")).encode()) <= self._room():
            self._add("question", text, [], [], 0)

    def add_reminder(self) -> None:
        self._reminder = REMINDER.format(word=self._view.project.settings.text("capture.marker").removesuffix(":"))
        self._add_receipt("reminder", self._reminder, [], [], 0)

    def add_notes(self, reason: str, lines: list[str], notes: Sequence[Note], more: Sequence[Note] = ()) -> list[Note]:
        """Adds, and returns, as many of the notes as the hook has room for. `more` were wanted too."""
        room, shown, left_out = self._room(), [], []
        for note in map(self._view.present, notes):
            line = note_line(note, topic_length=600)
            if len(wrap([*lines, line]).encode()) <= room:
                shown.append(note)
                lines.append(line)
            else:
                left_out.append(note)
        if len(lines) > 1:
            self._add(reason, wrap(lines), shown, [*left_out, *more], len(left_out) + len(more))
        return shown

    def reply(self) -> Context:
        receipt, deadline = None, self._caller.deadline
        has_text = bool(self._blocks or self._reminder)
        if self._path and has_text and self._caller.confirms:
            receipt = {"path": self._path, "seen": self.told.seen, "entry": self.entry, **self._about_index}
        elif self._path and has_text and (deadline is None or time.time() < deadline - 0.05):
            receipts.add(self._path, self.entry)
        is_start = self._caller.confirms and "briefed" in self.entry
        lines, told = news.gather(self._view, saves="all") if is_start else ([], None)
        return Context(
            text="\n".join(self._blocks),
            notes=self._notes,
            omitted=self._omitted,
            receipt=receipt,
            reminder=self._reminder,
            news=lines,
            told=told,
        )

    def _room(self) -> int:
        return _HOOK_BYTES - sum(len(block.encode()) + 1 for block in self._blocks) - 100

    def _add_past(self, reason: str, lines: list[str], sessions: list[str], marks: list[str]) -> None:
        if len((text := wrap(map(inert, lines))).encode()) <= self._room():
            self._add(reason, text, [], [], 0)
            self.entry["receipts"][-1]["sessions"] = sessions
            self.entry.setdefault("reminded", []).extend(marks)

    def _add(self, reason: str, text: str, notes: Sequence[Note], left_out: Sequence[Note], omitted: int) -> None:
        self._blocks.append(text)
        self._notes += notes
        self._omitted += omitted
        if reason != "subagent":
            self.entry["given"].update((note.mark, note.key) for note in notes)
        self._add_receipt(reason, text, notes, left_out, omitted)

    def _add_receipt(
        self, reason: str, text: str, notes: Sequence[Note], left_out: Sequence[Note], omitted: int
    ) -> None:
        self.entry["receipts"].append(
            {
                "time": timestamp(),
                "reason": reason,
                "why": _REASONS[reason],
                "tokens": (len(text.encode()) + 3) // 4,
                "notes": [{"key": note.key, "scope": note.scope, "score": note.score} for note in notes],
                "omitted": omitted,
                "left_out": [note.key for note in left_out[:20]],
            }
        )
