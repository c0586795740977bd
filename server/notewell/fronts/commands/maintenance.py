"""The commands that look after what memory holds: the inbox, checks, receipts and indexes."""

from __future__ import annotations

from notewell.errors import Message, remedy
from notewell.fronts.commands.grammar import ID, KEY, SCOPE, Argument, command
from notewell.fronts.commands.wording import Lines, Renderer, count, when
from notewell.memory import Memory
from notewell.notes.format.text import one_line, visible
from notewell.results import (
    Changed,
    Checked,
    Lesson,
    NotePair,
    Promoted,
    Purged,
    Receipts,
    Recorded,
    Reviewed,
    Status,
    Tidying,
)

_DECISION = Argument("action", choices=("approve", "edit", "reject"))
_TEXT = Argument("text", form="text")
_ALL = Argument("--all", "Approve or reject everything that waits.", form="flag")
_REMEDY = Argument("action", choices=("fix", "keep", "merge"))
_AGENTS_MD = Argument("--agents-md", "Move it into AGENTS.md instead.", form="flag")
_WHOSE = Argument("--scope", "With user, delete your own notes instead.", choices=("project", "user"), in_chat=False)
_NO_READER = "Type /mem learn in an agent's chat ($mem learn in Codex and Kilo), or choose a model for auto-save."
# After a decision, a longer list would push its confirmation off the screen.
_FEW = 3
_UNREAD = Message("The turns were not read.", remedy("See {}.", "status"))


@command(
    Memory.review,
    _DECISION,
    Argument("key", unless="id"),
    _TEXT,
    _ALL,
    ID,
    example="approve api_port",
    repeatable=False,
)
def review(out: Renderer, reply: Reviewed) -> Lines:
    """List the notes that await review, or decide on one. edit approves it with a new text."""
    if out.params.get("action") == "reject":
        yield from out.notes("Rejected:", reply.removed)
    else:
        yield from out.notes("Approved:", reply.added)
        yield from out.notes("It replaces:", [note for note in reply.removed if not note.pending])
    if out.params.get("action") and len(reply.notes) > _FEW:
        yield f"{len(reply.notes)} more await review: {out.program} review"
        return
    for note in reply.notes:
        yield out.note(note, "")
        yield from (out.note(old, "  replaces ") for old in reply.current if old.key == note.key)
        if note.quote and note.quote not in note.text:
            yield out.style("dim", f'  Quoted: "{one_line(note.quote)}"')
        if reason := reply.reasons.get(note.key):
            yield out.style("dim", f"  {reason}")
    usage = f"Decide with `{out.program} review approve KEY`, `reject KEY`, `edit KEY TEXT` or `reject --all`."
    yield usage if reply.notes else "Nothing awaits review."


@command(Memory.check, _REMEDY, Argument("key"), SCOPE, ID, example="keep api_port", repeatable=False)
def check(out: Renderer, reply: Checked) -> Lines:
    """List stale notes, broken links, conflicts and rewordings.
    fix follows a rename, keep says that a note is right, and merge drops its rewordings."""
    if action := out.params.get("action"):
        done = {"fix": "The note is up to date.", "merge": "Its rewordings are in the trash."}
        yield out.style("good", done.get(action, "It is kept as it is."))
        left = len([*reply.stale, *reply.broken, *reply.conflicts, *reply.possible, *reply.duplicates])
        if left > _FEW:
            yield f"{left} more to check: {out.program} check"
            return
    if reply.stale:
        yield from out.notes(out.style("head", "Stale"), reply.stale)
        is_renamed = any(note.renamed for note in reply.stale)
        fix = f"`{out.program} check fix KEY` follows a move or a new name. " if is_renamed else ""
        yield f"{fix}Correct or forget a note, or say that it is right: {out.program} check keep KEY"
    if reply.broken:
        yield out.style("head", "Broken links")
        for link in reply.broken:
            guess = f"; did you mean {link.suggestion}?" if link.suggestion else ""
            yield f"  {out.style('key', link.note.key)}  " + visible(f"[[{link.target}]]{guess}")
    if reply.conflicts:
        yield from _pairs(out, "Conflicts", reply.conflicts)
        yield f"Correct or forget the wrong one, or keep both: {out.program} check keep KEY"
    if reply.possible:
        yield from _pairs(out, "Does the first replace the second?", reply.possible)
        yield f"If so, forget the second. If both are right: {out.program} check keep KEY"
    if reply.duplicates:
        yield from _pairs(out, "Rewordings", reply.duplicates)
        yield f"Name the one that stays: {out.program} check merge KEY"
    if not (reply.stale or reply.broken or reply.conflicts or reply.possible or reply.duplicates):
        yield "No stale notes, broken links or conflicts."
    elif reply.stale or reply.conflicts or reply.possible:
        yield "`/mem tidy` in a chat has the agent check them against the code."


@command(Memory.tidy)
def tidy(out: Renderer, reply: Tidying) -> Lines:
    """Have the agent at hand check doubtful notes, and give rules their triggers. In a terminal, print that task."""
    notes = count(len(reply.notes), "note")
    if reply.status == "nothing":
        yield "No note is stale or in doubt, and no rule lacks its triggers."
    elif out.program == "notewell":
        yield reply.text
        yield "Give that to an agent, or type `/mem tidy` in its chat."
    elif out.has_agent:
        yield f"Handed {notes} to the agent, to check against the code and ask before each fix."
    else:
        yield f"No agent reads this, so nothing was checked. Type `/mem tidy` to hand it {notes}."
    if reply.left:
        yield f"Once those are settled, `{out.program} tidy` has {reply.left} more."


def _pairs(out: Renderer, heading: str, pairs: list[NotePair]) -> Lines:
    yield out.style("head", heading)
    for pair in pairs:
        yield out.note(pair.note, labels=False)
        yield out.note(pair.other, "    and ", labels=False)


@command(Memory.why, Argument("session"))
def why(out: Renderer, reply: Receipts) -> Lines:
    """Show what a session was told, why, and what was left out."""
    if not reply.session:
        yield f"No session has been told anything yet. `{out.program} index` shows what the next one gets."
        return
    yield out.style("head", f"Session {reply.session} ({reply.source}): about {count(reply.tokens, 'token')}")
    for receipt in reply.receipts:
        if prompts := receipt.get("prompts"):
            yield f"{receipt['why']}, with {count(prompts, 'prompt')}; about {count(receipt['tokens'], 'token')}"
            continue
        yield f"{when(receipt['time'])}  {receipt['why']}; about {count(receipt['tokens'], 'token')}"
        names = [each["key"] + (f" ({each['score']:.2f})" if each["score"] else "") for each in receipt["notes"]]
        names += [f"session {session}" for session in receipt.get("sessions", ())]
        yield visible(f"  Given: {', '.join(names) or 'no note'}")
        if omitted := receipt["omitted"]:
            rest = ", …" if omitted > len(receipt["left_out"]) else ""
            yield visible(f"  Left out, for lack of room ({omitted}): {', '.join(receipt['left_out'])}{rest}")
    if others := [each for each in reply.sessions if each["session"] != reply.session][:5]:
        yield f"Other sessions (`{out.program} why ID`):"
        yield from (out.style("dim", f"  {when(each['time'])}  {each['source']}  {each['session']}") for each in others)


@command(Memory.promote, KEY, _AGENTS_MD, ID, example="api_port", in_chat=False, repeatable=False)
def promote(out: Renderer, reply: Promoted) -> Lines:
    """Move a note to the team, as a change in the repository to review."""
    yield from (out.style("good" if line.startswith("+") else "dim", line) for line in reply.diff.splitlines())
    yield f"{out.style('key', reply.note.key)} is now in {reply.path}"
    yield "Review and commit it. Other worktrees have it once their branch has that commit."


@command(Memory.clear_auto)
def clear_auto(out: Renderer, reply: Changed) -> Lines:
    """Move every automatic note to the trash."""
    moved = f"Moved {count(len(reply.removed), 'automatic note')} to the trash (`{out.program} undo`)."
    yield moved if reply.removed else "There are no automatic notes."


@command(Memory.flush, in_chat=False, failures={"waiting": _UNREAD, "failed": _UNREAD})
def flush(out: Renderer, reply: Recorded) -> Lines:
    """Hand the queued turns to your model now."""
    yield {
        "recorded": "The model has read a batch of the queued turns.",
        "skipped": "No turn is queued.",
        "off": "Auto-save is off, or has no model. See `notewell status`.",
    }.get(reply.status, "The model gave no usable answer.")
    yield from map(out.note, reply.notes)


@command(Memory.learn, repeatable=False, failures={"no_reader": _NO_READER})
def learn(out: Renderer, reply: Lesson) -> Lines:
    """Turn what you said earlier into notes. In a chat the agent reads your sentences, and elsewhere your model."""
    page = count(reply.sentences, "sentence")
    if reply.status == "nothing":
        yield "There is nothing new to learn from."
    elif reply.status == "no_reader":
        yield f"{count(reply.left, 'sentence')} of yours can be read for notes."
    else:
        yield f"Handed {page} of yours to the agent." if reply.status == "handed" else f"The model has read {page}."
        yield from map(out.note, reply.notes)
        if reply.change:
            yield f"Take it back with `{out.program} undo {reply.change}`."
        if reply.left:
            yield f"`{out.program} learn` again reads {reply.left} more."


@command(Memory.rebuild)
def rebuild(out: Renderer, reply: Status) -> Lines:
    """Rebuild every index from the files."""
    yield f"Rebuilt the indexes of {count(reply.notes, 'note')} and {count(reply.digests, 'digest')}."
    if reply.search_detail:
        yield f"Search goes by keywords: {out.advise(reply.search_detail)}."


@command(Memory.purge, Argument("confirm", choices=("confirm",)), _WHOSE, example="confirm")
def purge(out: Renderer, reply: Purged) -> Lines:
    """Delete this project's memory for good."""
    state = "" if out.params.get("scope") == "user" else " Memory is off."
    yield f"Deleted {reply.folder}.{state}" if reply.purged else "There was no memory to delete."
