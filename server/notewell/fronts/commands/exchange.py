"""The commands by which notes come from, and go to, other projects and tools."""

from __future__ import annotations

from dataclasses import replace

from notewell.fronts.commands.grammar import SCOPE, Argument, command
from notewell.fronts.commands.wording import Lines, Renderer, count, listed
from notewell.memory import Memory
from notewell.notes.format.model import LINK_TITLES, LINKED, SCOPES
from notewell.notes.format.text import visible
from notewell.results import Exported, Imported, Linked, Synced

_PATH = Argument("path", form="path", required=True)
_FILE = Argument("file", form="path", required=True)
_DRY_RUN = Argument("--dry-run", "Only show what would happen.", form="flag")
_FORCE = Argument("--force", "Write over what is there.", form="flag")


@command(Memory.link, Argument("target", required=True), example="claude-code", in_chat=False, in_client=True)
def link(out: Renderer, reply: Linked) -> Lines:
    """Serve rules, claude-code or codex, or share memory with kilo or the project at a path, as after a move."""
    if reply.target in LINKED:
        yield f"{out.style('good', 'Linked')} to {LINK_TITLES[reply.target]} in {visible(reply.folder)}, only to read."
        yield f"Agents now get its {count(len(reply.notes), 'note')}, and whatever is saved there later."
        yield f"`{out.program} unlink {reply.target}` ends it."
    else:
        yield f"{out.style('good', 'Linked')} to {reply.folder}.{_copied(reply)} `{out.program} unlink` ends it."


@command(Memory.unlink, Argument("target"), in_chat=False, repeatable=False)
def unlink(out: Renderer, reply: Linked) -> Lines:
    """End a link. The notes stay. If there are several, name rules, claude-code, codex, kilo or the path."""
    yield f"No longer linked to {reply.folder}, which keeps its notes.{_copied(reply)}"


@command(
    Memory.import_,
    Argument("path", form="path"),
    Argument("--sessions", "This repository's past sessions, in every agent.", form="flag"),
    Argument("--all", "Those, and links to the rules and memories that `on` finds.", form="flag"),
    _DRY_RUN,
    SCOPE,
    example="--sessions --dry-run",
    in_chat=False,
    in_client=True,
)
def import_(out: Renderer, reply: Imported) -> Lines:
    """Take in past sessions, another tool's memory, rules, Markdown or an export. The source is only read."""
    verb = "Would import" if reply.dry_run else out.style("good", "Imported")
    digests = f" and {count(reply.digests, 'digest')}" if reply.digests else ""
    if reply.format not in ("sessions", "all"):
        return _report(out, reply, f"{verb} {count(len(reply.notes), 'note')}{digests} ({reply.format})")
    return _summary(out, reply, verb, digests)


@command(Memory.export, _PATH, SCOPE, _FORCE, example="~/shop.jsonl", in_chat=False)
def export(out: Renderer, reply: Exported) -> Lines:
    """Write all notes to a .jsonl file, or to a folder that Obsidian can open."""
    yield f"Exported {count(reply.notes, 'note')} and {count(reply.digests, 'digest')} to {reply.path}"


@command(Memory.seed, _FILE, _DRY_RUN, SCOPE, example="memory/seed.yaml", in_chat=False, in_client=True)
def seed(out: Renderer, reply: Imported) -> Lines:
    """Take in a seed file, in YAML or JSON Lines."""
    return import_.render(out, reply)


@command(
    Memory.sync,
    Argument("direction", choices=("push", "pull")),
    Argument("--namespace", "For Mem0, instead of sync.namespace."),
    Argument("--scope", "For Mem0, instead of sync.scopes. Repeat it for several.", form="list", choices=SCOPES),
    _DRY_RUN,
    example="push --namespace shop",
    in_chat=False,
    in_client=True,
)
def sync(out: Renderer, reply: Synced) -> Lines:
    """Sync with your other machines now, through sync.remote. With push or pull, send notes to Mem0 or fetch them."""
    if reply.direction == "both":
        yield from _exchanged(out, reply)
        return
    verb = f"Would {reply.direction}" if reply.dry_run else out.style("good", f"{reply.direction.capitalize()}ed")
    place = f"{'to' if reply.direction == 'push' else 'from'} {reply.namespace} at {reply.host}"
    yield from _report(out, reply, f"{verb} {count(len(reply.notes), 'note')} {place}")
    waiting = sum(note.pending for note in reply.notes)
    if waiting and not reply.dry_run:
        yield f"Of these, {waiting} differ from yours, and wait in the inbox: {out.program} review"


def _exchanged(out: Renderer, reply: Synced) -> Lines:
    yield from out.notes("Came:", reply.notes[:10])
    yield from out.notes("Went to the trash:", reply.removed[:10])
    amounts = {"note": len(reply.notes), "digest": reply.digests, "removal": len(reply.removed), "erase": reply.erased}
    came = ", ".join(count(number, name) for name, number in amounts.items() if number) or "nothing new"
    sent = "sent this machine's memory" if reply.sent else "had nothing to send"
    undo = f" `{out.program} undo {reply.change}` takes it back." if reply.change else ""
    yield f"{out.style('good', 'Synced')} with {visible(reply.host)}: took in {came}, and {sent}.{undo}"


def _summary(out: Renderer, reply: Imported, verb: str, digests: str) -> Lines:
    """What was learnt, and what to do next."""
    if reply.rules_files:
        yield f"Every agent gets the rules in {listed(reply.rules_files)}, which stay where they are."
    if not (reply.notes or reply.sessions or reply.digests or reply.known or reply.links or reply.skipped):
        yield "No past session of this repository was found. For one that is kept elsewhere, name its file."
        return
    saved = replace(reply, notes=[note for note in reply.notes if not note.pending])
    turns = f" ({count(reply.turns, 'prompt')})" if reply.turns else ""
    past = f", from {count(reply.sessions, 'past session')}{turns}" if reply.sessions else ""
    files = sum(not note.auto for note in saved.notes)
    past = f"{past} and your files" if past and files else past
    yield from _report(out, saved, f"{verb} {count(len(saved.notes), 'note')}{digests}{past}")
    for scope in reply.links:
        yield f"{'Would link' if reply.dry_run else 'Linked'} {LINK_TITLES[scope]}, read-only."
    if waiting := len(reply.notes) - len(saved.notes):
        yield (
            f"{waiting} more would wait for your review."
            if reply.dry_run
            else f"Next: `{out.program} review` has {waiting} more for you to approve or reject."
        )
    if reply.sentences and not reply.dry_run:
        sentences = count(reply.sentences, "sentence")
        yield f"{'Then' if waiting else 'Next'}: type `/mem learn` in an agent, to find more rules in your {sentences}."


def _copied(reply: Linked) -> str:
    return f" {count(len(reply.notes), 'note')} came along." if reply.notes else ""


def _report(out: Renderer, reply: Imported | Synced, summary: str) -> Lines:
    shown = reply.notes if reply.dry_run else reply.notes[:10]
    yield from map(out.note, shown)
    if len(shown) < len(reply.notes):
        yield f"  and {len(reply.notes) - len(shown)} more"
    for each in reply.skipped:
        place = f"{each.path}:{each.line}" if each.line else each.path
        yield f"{out.style('warn', 'Skipped')} {visible(f'{place}: {each.reason}' if each.path else each.reason)}"
    undo = f" `{out.program} undo` takes it back." if reply.change else ""
    yield f"{summary}; {reply.known} already known, {len(reply.skipped)} skipped.{undo}"
