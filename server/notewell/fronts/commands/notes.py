"""The commands that save, find and forget notes."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import groupby

from notewell.fronts.commands.grammar import ID, KEY, LIMIT, OFFSET, SCOPE, Argument, command
from notewell.fronts.commands.wording import Lines, Renderer, count, listed, record_of, when
from notewell.memory import Memory
from notewell.notes.format.model import KINDS, LINK_TITLES, LINKED, RANKS
from notewell.notes.format.text import one_line, visible
from notewell.results import Allowance, Context, Forgotten, Found, Location, Recalled, Saved

_TEXT = Argument("text", form="text", required=True)
_NAME = Argument("--key", "Name the note. A note that has this key is replaced.")
_RETIRED = Argument("--key", "The note that it retires.")
_KIND = Argument("--kind", "What sort of note it is.", choices=tuple(KINDS))
_MODES = ("search", "typed", "digest", "catalog")
_MODE = Argument("--mode", "Everything, notes alone, past sessions alone, or a plain list.", choices=_MODES)
_TAG = Argument("--tag", "Only notes with this tag. Repeat it to require several.", form="list")
_ONLY = Argument("--scope", "Only the notes of this scope.", choices=RANKS)
_SESSION = Argument("--session", "Only this session. Without a query, its turns in order.")
_QUERY = Argument("query", form="text")
_AMBIGUOUS = "Several notes match, so nothing was forgotten. Name one by its key or its whole text, or add --all."


@command(
    Memory.remember,
    Argument("text", form="text", required=True, unless="when"),
    _NAME,
    _KIND,
    SCOPE,
    Argument("--folder", "The package or folder that it is for."),
    Argument("--when", 'The calls that would break it, such as: run "git push main", edit "db/**"', form="phrase"),
    example='"Run the tests with make check" --kind command',
)
def remember(out: Renderer, reply: Saved) -> Lines:
    """Save a note. With - as its text, read it from standard input."""
    verb = {"saved": "Saved", "updated": "Updated", "known": "Already known"}[reply.status]
    yield out.note(reply.note, out.style("good", f"{verb}:") + " ")
    yield from out.notes("It replaces:", reply.replaced)
    if reply.conflicts:
        yield from out.notes(out.style("warn", "It contradicts:"), reply.conflicts)
        yield f"Forget the wrong one, or keep both: {out.program} check keep {reply.note.key}"
    if reply.duplicates:
        yield from out.notes("It rewords:", reply.duplicates)
        yield f"To keep only the new one: {out.program} check merge {reply.note.key}"
    if reply.may_replace:
        yield from out.notes("Does it replace one of these?", reply.may_replace)
        yield f"If so: {out.program} forget KEY"
    told = {note.id for note in [*reply.conflicts, *reply.duplicates, *reply.may_replace]}
    yield from out.notes("Similar notes:", [note for note in reply.similar if note.id not in told])
    yield from _broken_links(reply.broken)


@command(Memory.correct, _TEXT, _RETIRED, SCOPE, ID, example='"The API listens on 8081" --key api_port')
def correct(out: Renderer, reply: Saved) -> Lines:
    """Save a correction. It takes the note that it clearly corrects out of service."""
    yield from remember.render(out, reply)
    if reply.replaced:
        yield f"`{out.program} undo` brings that back."
    elif reply.similar and not (reply.conflicts or reply.duplicates or reply.may_replace):
        yield f"The correction ranks above them. To drop one: {out.program} forget KEY"


@command(
    Memory.forget,
    Argument("query", form="text", required=True, unless="id"),
    Argument("--all", "Forget every match.", form="flag"),
    Argument("--erase", "For good, from the history too. It takes any text.", form="flag", in_chat=False),
    Argument("--dry-run", "With --erase, only show what would go.", form="flag", in_chat=False),
    SCOPE,
    ID,
    example="api_port",
    repeatable=False,
    failures={"ambiguous": _AMBIGUOUS},
    previewed="erase",
)
def forget(out: Renderer, reply: Forgotten) -> Lines:
    """Move a note to the trash. Name it by its key, its text or some of its words, and a digest by its session."""
    if reply.status == "ambiguous":
        yield from map(out.note, reply.matches)
    elif reply.status in ("erased", "planned"):
        done = "Erased from memory:" if reply.left else "Erased for good:"
        yield "This would be erased for good:" if reply.status == "planned" else done
        yield from map(out.note, reply.removed)
        if reply.digests or reply.records:
            what = "Its copies" if reply.removed else "What you named, wherever it stands"
            others = count(reply.records, "other record")
            yield f"  {what} in {count(len(reply.digests), 'digest')} and {others}, such as turns and receipts."
            yield from (out.digest(digest) for digest in reply.digests[:10] if reply.status == "planned")
        elif not reply.removed:
            yield "  What an erase that was cut short had left."
    else:
        yield f"Moved to the trash (`{out.program} undo` brings it back):"
        yield from map(out.note, reply.removed)
        yield from map(out.digest, reply.digests)


@command(
    Memory.allow,
    Argument("text", form="text", required=True, unless="reset"),
    Argument("--reset", "Suspect all values again.", form="flag"),
    example="Outlook365",
    in_chat=False,
    question="Notes may then hold it, and agents will read it. Is it no secret?",
)
def allow(out: Renderer, reply: Allowance) -> Lines:
    """Say that a value which was refused or redacted is no secret. It needs a person at a terminal."""
    if reply.added:
        yield f"Allowed {count(reply.added, 'value')} in this project. If a note was refused, save it again."
    else:
        yield "No value is allowed any more. The notes that were saved stay as they are."


@command(Memory.recall, _QUERY, _MODE, LIMIT, OFFSET, _KIND, _ONLY, _TAG, _SESSION, example='"how do I run the tests"')
def recall(out: Renderer, reply: Recalled) -> Lines:
    """Search the notes and past sessions."""
    if reply.counts:
        yield out.style("head", ", ".join(f"{scope}: {count(n, 'note')}" for scope, n in reply.counts.items()))
    query, offset = out.params.get("query", ""), out.params.get("offset", 0)
    turns = [out.passage(each, is_hit=bool(query)) for each in reply.turns]
    turns = [out.style("head", "Past turns"), *turns] if turns else []
    notes = [out.note(note, "") for note in reply.notes]
    digests = [out.digest(digest, None if out.params.get("session") else 240) for digest in reply.digests]
    digests = [out.style("head", "Sessions"), *digests] if digests else []
    if reply.leads_with_turns(query):
        yield from [*turns, *([out.style("head", "Notes")] if notes else []), *notes, *digests]
    else:
        yield from [*notes, *turns, *digests] if query else [*notes, *digests, *turns]
    shown = max(len(reply.notes) + len(reply.digests), len(reply.turns))
    if reply.omitted or reply.more_turns:
        yield out.style("dim", f"{reply.omitted + reply.more_turns} more: add --offset {offset + shown}")
    elif not shown:
        nothing = f"Nothing found. `{out.program} show` lists all that is saved."
        yield "There are no more results." if offset else nothing


@command(Memory.show)
def show(out: Renderer, reply: Recalled) -> Lines:
    """Show every note and digest."""
    for kind, notes in groupby((note for note in reply.notes if note.scope not in LINKED), key=lambda note: note.kind):
        yield out.style("head", "Tooling" if kind == "tooling" else f"{kind.capitalize()}s")
        yield from (out.note(note, kind=False) for note in notes)
    if linked := Counter(note.scope for note in reply.notes if note.scope in LINKED):
        yield out.style("head", "Linked")
        for scope, number in linked.items():
            listing = f"{out.program} recall --mode catalog --scope {scope}"
            yield f"  {count(number, 'note')} from {LINK_TITLES[scope]}: {out.style('dim', listing)}"
    if reply.digests:
        yield out.style("head", "Sessions")
        yield from map(out.digest, reply.digests)
    elif not reply.notes:
        yield f"Nothing is saved yet. With memory on, try: {out.first_note()}"


list_ = replace(show, name="list", help="The same as show.", example="--json")


@command(Memory.get, KEY, SCOPE, ID, example="api_port")
def get(out: Renderer, reply: Found) -> Lines:
    """Show one note whole, with its links and backlinks."""
    note = reply.note
    yield visible(note.text)
    yield out.note(replace(note, text=""), "")
    branch = f" on {note.branch}" if note.branch else ""
    yield out.style("dim", f"Saved {when(note.updated)} from {note.source}{branch}; {note.path}:{note.line}")
    if note.quote and note.quote not in note.text:
        yield out.style("dim", f'Quoted: "{one_line(note.quote)}"')
    if note.quote and note.session:
        yield out.style("dim", f"To read that session: {out.reading(note.session)}")
    if reply.triggers:
        yield visible(f"It {'pauses' if reply.pauses else 'comes up with'} these calls: {reply.triggers}")
    elif reply.pauses and note.kind == "constraint":
        yield f"It pauses no call. To say which: {out.program} remember --key {note.key} --when 'run \"COMMAND\"'"
    if note.held or note.overridden:
        yield f"It has {record_of(note)}."
    yield from out.notes("Links to:", reply.links)
    yield from out.notes("Linked from:", reply.backlinks)
    yield from _broken_links(reply.broken)


@command(Memory.index, Argument("--agent", "As this agent gets it, such as codex, and what it is not given."))
def index(out: Renderer, reply: Context) -> Lines:
    """Show the index that an agent gets at the start of a session."""
    yield reply.text
    for group in reply.left_out:
        yield f"Left out: {count(group.count, 'note')}. {group.why} {listed([*group.files])}".strip()


@command(Memory.inspect, Argument("--obsidian", "Open it in Obsidian.", form="flag"))
def inspect(out: Renderer, reply: Location) -> Lines:
    """Open the memory folder."""
    yield reply.folder
    if reply.url:
        yield f"{reply.url}\nIf Obsidian does not know the folder yet, choose Open folder as vault there, once."


@command(Memory.edit, Argument("key"), example="api_port")
def edit(out: Renderer, reply: Location) -> Lines:
    """Open the notes, or one note, in your editor."""
    yield f"{reply.path}:{reply.line}"


def _broken_links(keys: list[str]) -> Lines:
    if keys:
        yield visible("No note has these keys yet: " + ", ".join(f"[[{key}]]" for key in keys))
