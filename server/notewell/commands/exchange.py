"""The commands by which notes come from, and go to, other projects and tools."""

from __future__ import annotations

from notewell.commands.grammar import SCOPE, Argument, command
from notewell.commands.wording import Lines, Renderer, count
from notewell.memory import Memory
from notewell.notes.model import SCOPES
from notewell.notes.text import visible
from notewell.results import Exported, Imported, Linked, Synced

_PATH = Argument("path", form="path", required=True)
_FILE = Argument("file", form="path", required=True)
_DRY_RUN = Argument("--dry-run", "Only show what would happen.", form="flag")
_FORCE = Argument("--force", "Write over what is there.", form="flag")


@command(Memory.link, Argument("target", required=True), example="kilo", in_chat=False, in_client=True)
def link(out: Renderer, reply: Linked) -> Lines:
    """Share memory with Kilo, or with the project at a path, such as this one's before a move."""
    yield f"{out.style('good', 'Linked')} to {reply.folder}.{_copied(reply)} `{out.program} unlink` ends it."


@command(Memory.unlink, in_chat=False, repeatable=False)
def unlink(out: Renderer, reply: Linked) -> Lines:
    """End a link. The notes stay."""
    yield f"No longer linked to {reply.folder}, which keeps its notes.{_copied(reply)}"


@command(Memory.import_, _PATH, _DRY_RUN, SCOPE, example="~/lil-memory --dry-run", in_chat=False, in_client=True)
def import_(out: Renderer, reply: Imported) -> Lines:
    """Take in the memory of Kilo, lil-memory, Claude Code, BRICKS or OpenOrca, an export, or Markdown bullets."""
    verb = "Would import" if reply.dry_run else out.style("good", "Imported")
    digests = f" and {count(reply.digests, 'digest')}" if reply.digests else ""
    return _report(out, reply, f"{verb} {count(len(reply.notes), 'note')}{digests} ({reply.format})")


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
    Argument("direction", required=True, choices=("push", "pull")),
    Argument("--namespace", "Instead of sync.namespace."),
    Argument("--scope", "Instead of sync.scopes. Repeat it for several.", form="list", choices=SCOPES),
    _DRY_RUN,
    example="push --namespace shop",
    in_chat=False,
    in_client=True,
)
def sync(out: Renderer, reply: Synced) -> Lines:
    """Send notes to Mem0, or fetch them. Neither deletes."""
    verb = f"Would {reply.direction}" if reply.dry_run else out.style("good", f"{reply.direction.capitalize()}ed")
    place = f"{'to' if reply.direction == 'push' else 'from'} {reply.namespace} at {reply.host}"
    yield from _report(out, reply, f"{verb} {count(len(reply.notes), 'note')} {place}")
    waiting = sum(note.pending for note in reply.notes)
    if waiting and not reply.dry_run:
        yield f"Of these, {waiting} differ from yours, and wait in the inbox: {out.program} review"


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
