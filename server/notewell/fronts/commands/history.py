"""The commands that show what changed, and take it back."""

from __future__ import annotations

from notewell.fronts.commands.grammar import ID, KEY, LIMIT, OFFSET, Argument, command
from notewell.fronts.commands.wording import Lines, Renderer, count, when
from notewell.memory import Memory
from notewell.notes.format.model import LINK_FIELDS, LINK_TITLES
from notewell.notes.format.text import visible
from notewell.results import Changed, Log, Recalled, Undone


@command(Memory.log, Argument("key"), LIMIT, OFFSET, example="--limit 5")
def log(out: Renderer, reply: Log) -> Lines:
    """Show what changed, when, and by whom."""
    for change in reply.changes:
        branch = f" on {change.branch}" if change.branch else ""
        head = f"{when(change.time)}  {change.action} from {change.source}{branch}"
        yield f"{out.style('warn', change.id)}  {visible(head)}"
        for edit in change.edits[:5]:
            yield from (out.note(note, sign) for sign, note in (("  - ", edit.before), ("  + ", edit.after)) if note)
        if len(change.edits) > 5:
            yield f"  and {len(change.edits) - 5} more"
    if reply.omitted:
        offset = out.params.get("offset", 0) + len(reply.changes)
        yield out.style("dim", f"{reply.omitted} older: add --offset {offset}")
    elif not reply.changes:
        yield "Nothing has changed yet."


@command(Memory.undo, Argument("id"), repeatable=False)
def undo(out: Renderer, reply: Undone) -> Lines:
    """Take back the last change that you made or were told of. Any other needs its id, which `log` shows."""
    if change := reply.undone:
        yield visible(f"Undid {change.id}: {change.action} from {change.source}, {when(change.time)}.")
    yield from _moved(out, reply)
    if change and change.digests:
        yield f"That covers {count(len(change.digests), 'session digest')}."
    for scope, name in LINK_FIELDS.items():
        if change and name in change.fields:
            yield f"{'Linked again' if change.fields[name][0] else 'No longer linked'}: {LINK_TITLES[scope]}."


@command(Memory.trash, LIMIT, OFFSET, page=50)
def trash(out: Renderer, reply: Recalled) -> Lines:
    """List forgotten notes."""
    yield from (out.note(note, f"{out.style('dim', when(note.updated))}  ") for note in reply.notes)
    yield from map(out.digest, reply.digests)
    if reply.omitted:
        offset = out.params.get("offset", 0) + len(reply.notes) + len(reply.digests)
        yield out.style("dim", f"{reply.omitted} older: add --offset {offset}")
    name = "KEY (or a session's id)" if reply.digests else "KEY"
    yield f"To bring one back: {out.program} restore {name}" if reply.notes or reply.digests else "The trash is empty."


@command(Memory.restore, KEY, ID, example="api_port", repeatable=False)
def restore(out: Renderer, reply: Changed) -> Lines:
    """Bring a note back from the trash."""
    yield from _moved(out, reply) if reply.added else ["Done."]


def _moved(out: Renderer, reply: Changed) -> Lines:
    yield from out.notes("Removed:", reply.removed[:20])
    yield from out.notes("Brought back:", reply.added[:20])
    if max(len(reply.removed), len(reply.added)) > 20:
        yield f"In all, {len(reply.removed)} removed and {len(reply.added)} brought back."
