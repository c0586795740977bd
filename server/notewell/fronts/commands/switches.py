"""The commands that switch memory on and off, and show how it stands."""

from __future__ import annotations

from notewell.errors import Message, remedy
from notewell.fronts.commands.grammar import Argument, command
from notewell.fronts.commands.wording import Lines, Renderer, count, listed, record_of, when
from notewell.memory import Memory
from notewell.notes.format.text import one_line, visible
from notewell.results import Capture, Status, Syncing

_MOST_RULES = 10


@command(Memory.on)
def on(out: Renderer, reply: Status) -> Lines:
    """Switch memory on for this project. In a terminal, it offers to take in the past and connect your agents."""
    yield out.style("good", f"Memory is on for {reply.project}.")
    yield f"It is kept in {reply.folder}"
    if reply.sync:
        yield f"It syncs with your other machines through {visible(reply.sync.remote)}."
    if not (reply.notes or reply.found or reply.sync):
        yield f"Save a first note: {out.first_note()}"
    if reply.search_state in ("downloading", "unavailable"):
        yield f"Search goes by keywords for now: {out.advise(reply.search_detail or '')}."
    yield from filter(None, map(out.advise, reply.hints))
    if reply.rules_files:
        yield f"Every agent now gets the rules in {listed(reply.rules_files)}, which stay where they are."
    if reply.found:
        yield f"Found {', '.join(source.label for source in reply.found)}."
    if reply.found and not out.can_ask:
        yield out.advise(Message(remedy("{} takes it in.", "import --all"), remedy("{} takes it back.", "undo")))
    if out.program == "notewell" and not (reply.hooks or out.can_ask):
        yield out.advise(remedy("If you have not connected your agents yet, {} does that.", "install"))


@command(Memory.off)
def off(out: Renderer, reply: Status) -> Lines:
    """Switch memory off. Nothing is deleted."""
    yield f"Memory is off. Nothing was deleted; `{out.program} on` brings it back."


@command(Memory.auto, Argument("state", required=True, choices=("on", "off")), example="off")
def auto(out: Renderer, reply: Status) -> Lines:
    """Switch auto-save on or off."""
    state = "Auto-save is on." if reply.auto else "Auto-save is off."
    yield state if reply.enabled else f"{state} Memory itself is off."


@command(Memory.status)
def status(out: Renderer, reply: Status) -> Lines:
    """Show where memory is and what it holds."""
    kinds = ", ".join(f"{number} {kind}" for kind, number in reply.kinds.items())
    scopes = ", ".join(f"{scope} {number}" for scope, number in reply.scopes.items())
    search = "hybrid" if reply.search_state == "ready" else "keywords"
    search += f" ({out.advise(reply.search_detail)})" if reply.search_detail else ""
    rows = {
        "Memory": out.style("good", "on") if reply.enabled else f"off (`{out.program} on` switches it on)",
        "Auto-save": _auto_save(reply.capture) if reply.auto else "off",
        "Learnt": _learnt(out, reply.capture),
        **_model_rows(reply.capture),
        "Project": reply.project or "none here; the user scope applies",
        "Folder": reply.folder,
        "Sync": reply.sync and _syncing(reply.sync, reply.enabled),
        "Kilo": reply.kilo,
        "Claude": reply.claude and f"{reply.claude} (read-only)",
        "Codex": reply.codex and f"{reply.codex} (read-only)",
        "Rules": listed(reply.rules_files),
        "Notes": f"{reply.notes} ({kinds})" if kinds else str(reply.notes),
        "Scopes": scopes if len(reply.scopes) > 1 else None,
        "Hooks": ", ".join(f"{agent} last ran {when(time)}" for agent, time in reply.hooks.items()),
        "Digests": str(reply.digests),
        "Inbox": f"{reply.pending} (see `{out.program} review`)" if reply.pending else None,
        "Search": search if reply.enabled else None,
    }
    yield from (f"{out.style('head', name.ljust(10))} {value}" for name, value in rows.items() if value)
    for number, rule in enumerate(reply.rules[:_MOST_RULES]):
        head = out.style("head", ("" if number else "Pauses").ljust(10))
        yield f"{head} {one_line(rule.statement, 70)}: {record_of(rule)}"
    if more := len(reply.rules[_MOST_RULES:]):
        yield f"{'':10} and {count(more, 'more rule')}; `{out.program} get KEY` has the count of each"
    yield from filter(None, map(out.advise, reply.hints))


def _syncing(sync: Syncing, is_on: bool) -> str:
    last = f"last succeeded {when(sync.succeeded)}" if sync.succeeded else "not synced yet"
    failure = f". It fails now. {sync.error}" if sync.error and is_on else ""
    return visible(f"{sync.remote}; {last if is_on else 'not while memory is off'}{failure}")


def _auto_save(capture: Capture) -> str:
    if capture.strategy != "turn":
        digests = " and writes digests" if capture.strategy == "assistant_only" else ""
        return f"on; it saves the lines that the agent marks{digests}, and reads no prompt"
    reminder = ", and reminds the agent to mark the rest" if capture.reminds else ""
    return f"on; it saves the plain rules in your prompts{reminder}"


def _learnt(out: Renderer, capture: Capture) -> str | None:
    notes = count(capture.learnt, "note")
    if capture.sentences:
        return f"{notes}; {count(capture.sentences, 'sentence')} of yours kept (`{out.program} learn`)"
    return notes if capture.learnt else None


def _model_rows(capture: Capture) -> dict[str, str | None]:
    if not capture.model:
        return {"Model": "none; auto-save sends nothing"}
    today = f"{capture.calls} of {count(capture.cap, 'call')}, {count(capture.tokens, 'token')}"
    queued = f"{count(capture.queued, 'turn')}. {capture.waiting or ''}" if capture.queued or capture.waiting else None
    return {"Model": f"{visible(capture.model)}; today {today}", "Queued": queued, "Error": capture.error}
