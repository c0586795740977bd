"""The pause: a call that may break a rule is denied with that rule, and goes through when the agent repeats it."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from notewell.notes.format.ending import Parts, parts_of, triggers_in
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import RULES, SCOPES, Note, timestamp
from notewell.notes.format.text import one_line
from notewell.notes.index.database import Shared
from notewell.notes.index.notebook import Notebook
from notewell.notes.project.view import View
from notewell.notes.store import pauses, receipts
from notewell.results import Context
from notewell.telling.briefing.receipts import Told
from notewell.telling.recall.startup_index import note_line, wrap
from notewell.telling.rules import implied, triggers
from notewell.telling.rules.call import Call, Change, Run
from notewell.telling.rules.sifting import Sieve

_MOST_SHOWN = 8
# Few, as a command may hold a secret, against which a longer hash could be tested.
_DIGITS = 3
_PAUSED = "Notewell paused this call, so none of it has run. It may break what the user has laid down for this project:"
_WAY_ON = (
    "If it would, do it another way or ask the user. If it would not, or the user has just asked for this very thing, "
    "repeat the call unchanged and it will go through."
)
_sieves = WeakKeyDictionary[Shared, tuple[list[object], Sieve]]()


class Match(NamedTuple):
    """`trigger` names the note's trigger, and `part` the command or the change that it matched.

    There is no `trigger` if the note only names the command.
    """

    note: Note
    trigger: str
    part: str


class Asker(NamedTuple):
    """`hook` tells apart two hooks that one call runs. A `subagent` has not seen what its session has."""

    hook: str = ""
    subagent: str = ""
    can_ask: bool = False


def matches(view: View, call: Call) -> list[Match]:
    """Of the notes that have a `when`, and of the constraints and corrections that imply one."""
    found = []
    for notebook in view.notebooks.values() if call.runs or call.changes else ():
        ids = _sieve(notebook).passing(call)
        for note in notebook.by_ids(ids) if ids else ():
            # A rules file that is for some files comes with those.
            if note.scope != RULES or (note.file in view.rules_files and view.rules_files[note.file].is_always):
                hits = [*_hits(parts_of(note.text), call), *_hits_beyond(view, note, call)]
                hits = hits if hits and view.is_served(note) else []
                found += [Match(note, name and f"{note.mark} {sha1(name, 6)}", _name(part)) for name, part in hits]
    return found


def _sieve(notebook: Notebook) -> Sieve:
    """It is kept until a note comes or goes."""
    database = notebook.database
    state = [database.get("generation"), *database.rows("SELECT max(row) FROM notes"), len(notebook)]
    if not (kept := _sieves.get(database.shared)) or kept[0] != state:
        condition = "kind IN ('constraint', 'correction') OR instr(lower(text), '[when:')"
        kept = _sieves[database.shared] = state, Sieve(database.rows(f"SELECT id, text FROM notes WHERE {condition}"))
    return kept[1]


def pause(view: View, found: Sequence[Match], asker: Asker) -> Context | None:
    """None if the call is none of the pause's business. Until a paused call is repeated, others like it wait too."""
    binding = [each for each in found if each.trigger and binds(view, each.note)]
    if not (binding and view.project.caller.session):
        return None
    session = _Session(view, asker)
    if not (due := [each for each in binding if not session.has_released(each)]):
        return None
    is_asked = view.project.settings.text("rules.mode") == "ask" and asker.can_ask
    if not is_asked and all(map(session.is_repeat, due)):
        return session.release(due)
    if not session.hold(due):
        return None
    notes = _notes(view, due)
    if is_asked:
        return Context(text=f"Notewell: this may break {_quoted(notes)}.", notes=notes, verdict="ask")
    news = [f"Paused a call that may break {_quoted(notes)}."]
    return Context(text=_reason(notes), notes=notes, verdict="deny", news=news)


def note_approval(view: View, found: Sequence[Match], asker: Asker) -> None:
    """For a call that has run after the user was asked."""
    if view.project.caller.session:
        session = _Session(view, asker)
        if due := [each for each in found if session.is_repeat(each) and not session.has_released(each)]:
            session.release(due)


def triggers_of(view: View, note: Note) -> str:
    """Its `when`, or else what the words of a rule that can pause imply."""
    if (written := triggers_in(note.when)) is not None or not binds(view, note):
        return note.when if written else ""
    ban = implied.ban_in(note.statement)
    named = [f'{each.verb} "{each.pattern}"' for each in ban.triggers]
    return ", ".join([*named, *(f'a command with "{" ".join(words)}"' for words in ban.phrases)])


def binds(view: View, note: Note) -> bool:
    """Only the user's own word, or the team's. What an agent found, and what was imported or linked, only reminds."""
    is_anothers = note.source.startswith(("import", "seed", "mem0")) or (note.auto and not note.quote)
    is_rule = note.kind in ("constraint", "correction") and note.scope in SCOPES
    return is_rule and not is_anothers and view.project.settings.text("rules.mode") != "remind"


class _Session:
    def __init__(self, view: View, asker: Asker) -> None:
        self._view, self._asker, self._caller = view, asker, view.project.caller
        self._path = receipts.path_of(view.project.internal, self._caller.session or "")
        self._told = Told(self._path)
        # A hook that the daemon answers too late asks again by itself, with the same deadline.
        self._call = self._caller.deadline or os.urandom(4).hex()

    def has_released(self, match: Match) -> bool:
        return any(self._is_of(each, match) and "ahead" in each for each in self._told.pauses)

    def is_repeat(self, match: Match) -> bool:
        return any(each.get("hook") == self._asker.hook and each.get("call") != self._call for each in self._of(match))

    def hold(self, due: Sequence[Match]) -> bool:
        """Returns whether that is on record. If it is not, no repeat would ever get through."""
        is_new = not all(map(self._of, due))
        receipt = {"time": timestamp(), "reason": "pause", "why": "Rules that paused a tool call", "omitted": 0}
        notes = _notes(self._view, due)
        receipt |= {"notes": [{"key": note.key, "scope": note.scope, "score": None} for note in notes], "left_out": []}
        receipt["tokens"] = len(_reason(notes).encode()) // 4
        self._add(due, {"hook": self._asker.hook, "call": self._call}, receipts=[receipt] * is_new)
        if Told(self._path).pauses == self._told.pauses:
            return False
        if is_new:
            self._count(notes, went_ahead=False)
        return True

    def release(self, due: Sequence[Match]) -> Context:
        notes = _notes(self._view, due)
        self._add(due, {"ahead": True})
        self._count(notes, went_ahead=True)
        return Context(text="", news=[f"The agent went ahead, having read {_quoted(notes)}."])

    def _count(self, notes: Sequence[Note], *, went_ahead: bool) -> None:
        project = self._view.project
        pauses.add(project.internal, [note.name for note in notes], went_ahead=went_ahead)
        project.runtime.announce(project.folder, action="pause")

    def _of(self, match: Match) -> list[dict[str, Any]]:
        return [each for each in self._told.pauses if self._is_of(each, match) and each.get("part") == match.part]

    def _is_of(self, entry: dict[str, Any], match: Match) -> bool:
        return (entry.get("trigger"), entry.get("subagent")) == (match.trigger, self._asker.subagent)

    def _add(self, due: Sequence[Match], about: dict[str, Any], **more: object) -> None:
        entries = [{"trigger": each.trigger, "part": each.part, "subagent": self._asker.subagent} for each in due]
        whose = {"id": self._caller.session, "source": self._caller.source}
        reminded = [f"{each.note.mark} {occasion}" for each in due for occasion in ("call", "file")]
        receipts.add(self._path, {**whose, "pauses": [each | about for each in entries], "reminded": reminded, **more})


def _hits_beyond(view: View, note: Note, call: Call) -> Iterator[tuple[str, Run | Change]]:
    """Nobody has judged how far a sentence reaches that was dictated in a package. It spares only other packages."""
    if note.folder and note.source.startswith("auto:words"):
        for name, part in _hits(parts_of(note.text)._replace(folder=""), call):
            if not view.project.package_at(part.cwd if isinstance(part, Run) else os.path.dirname(part.file)):
                yield name, part


def _hits(rule: Parts, call: Call) -> Iterator[tuple[str, Run | Change]]:
    if (written := triggers_in(rule.when)) is None:
        return implied.matched(rule, call)
    return ((ascii(trigger), part) for trigger in written for part in triggers.matched(trigger, rule, call))


def _name(part: Run | Change) -> str:
    return sha1(ascii([part.words, part.given] if isinstance(part, Run) else [part.path, part.new]), _DIGITS)


def _notes(view: View, due: Sequence[Match]) -> list[Note]:
    return [*map(view.present, dict.fromkeys(each.note for each in due))]


def _reason(notes: Sequence[Note]) -> str:
    lines = [note_line(note, key=False, topic_length=600) for note in notes[:_MOST_SHOWN]]
    more = [f"{len(notes) - _MOST_SHOWN} more rules apply."] if notes[_MOST_SHOWN:] else []
    return wrap([*lines, *more, _WAY_ON], _PAUSED)


def _quoted(notes: Sequence[Note]) -> str:
    statements = (one_line(note.statement.removesuffix("."), 160) for note in notes[:2])
    quoted = " and ".join(f'"{each}"' for each in statements)
    return f"{quoted} and {len(notes) - 2} more" if notes[2:] else quoted
