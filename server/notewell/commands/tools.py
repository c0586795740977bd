"""The two tools that agents call. They answer in bounded text, with a count of what was left out."""

from __future__ import annotations

from notewell.commands.calls import Json, check_arguments
from notewell.commands.schemas import TOOLS
from notewell.errors import NotewellError
from notewell.memory import Memory
from notewell.notes.model import Note
from notewell.notes.text import one_line
from notewell.recall.startup_index import digest_line, inert, note_line, wrap
from notewell.results import Said

_MOST_BYTES = 8000
_PAGE_CHARACTERS = 6000


def run(memory: Memory, name: str, arguments: Json | None = None) -> Said:
    """A failure is an answer too, so that the model can act on it."""
    try:
        given = _checked(name, arguments or {})
        return _save(memory, given) if name == "memory_save" else _recall(memory, given)
    except NotewellError as error:
        advice = " Only the user can do that." if error.code == "off" else ""
        return Said(text=inert(f"{error}{advice}"), ok=False)


def _checked(name: str, arguments: Json) -> Json:
    schema: Json | None = next((tool["inputSchema"] for tool in TOOLS if tool["name"] == name), None)
    if schema is None:
        raise NotewellError("There is no such tool. Use memory_save or memory_recall.", "params")
    # Models fill in unused parameters with null or an empty text, and are loose about types.
    given = {key: value for key, value in arguments.items() if value not in (None, "", [])}
    for key, value in given.items():
        expected = schema["properties"].get(key, {}).get("type")
        if expected == "integer" and isinstance(value, str | float) and str(value).removesuffix(".0").isdecimal():
            given[key] = int(float(str(value)[:9]))
        elif expected == "array" and isinstance(value, str):
            given[key] = [value]
    check_arguments(name, {**schema, "required": []}, given)
    return given


def _save(memory: Memory, given: Json) -> Said:
    action, key, scope = given.get("action"), given.get("key"), given.get("scope")
    if action is None:
        raise NotewellError("Give an action: remember, correct, forget or skip.", "params")
    if action == "skip":
        return Said(text="Nothing was saved.")
    if action == "forget":
        # Forgetting works while memory is off, but for people only.
        memory.recall(mode="digest", limit=1)
        gone = memory.forget(given.get("query") or key or given.get("text") or "", scope=scope)
        if gone.matches:
            heading = f"{len(gone.matches)} notes match, so nothing was forgotten. Call again with one key:"
            return Said(text=wrap([heading, *map(note_line, gone.matches[:6])]), ok=False)
        return Said(text=wrap(["Moved to the trash:", *map(note_line, gone.removed), *map(digest_line, gone.digests)]))
    kind = "correction" if action == "correct" else given.get("kind")
    if action == "correct" and not key and "query" in given:
        key = memory.get(given["query"], scope=scope).note.key
    saved = memory.remember(given.get("text", ""), key=key, kind=kind, scope=scope)
    lines = [f"{'Already known' if saved.status == 'known' else saved.status.capitalize()}:", note_line(saved.note)]
    for heading, notes in (
        ("It replaces:", saved.replaced),
        ("It contradicts these. Ask the user which is right, and correct or forget the other:", saved.conflicts[:3]),
        (
            "Similar notes. If one is now wrong or says the same, correct or forget it by its key:",
            [note for note in saved.similar if note not in saved.conflicts],
        ),
    ):
        lines += [heading, *map(note_line, notes)] if notes else []
    lines += [inert(f"No note has these keys yet: {one_line(', '.join(saved.broken), 300)}")] if saved.broken else []
    return Said(text=wrap([*lines, *map(inert, saved.warnings[:3])]))


def _recall(memory: Memory, given: Json) -> Said:
    mode, offset = given.get("mode", "search"), max(given.get("offset", 0), 0)
    if mode == "get":
        return _get(memory, given.get("query", ""), given.get("scope"), offset)
    found = memory.recall(
        given.get("query", ""),
        mode=mode,
        limit=min(max(given.get("limit", 50 if mode == "catalog" else 5), 1), 100),
        offset=offset,
        kind=given.get("kind"),
        scope=given.get("scope"),
        tag=given.get("tags", ()),
        session=given.get("sessionID"),
    )
    length = 4000 if "sessionID" in given else 120 if mode == "catalog" else 480
    items = [note_line(note, topic_length=length if length < 4000 else 480) for note in found.notes]
    items += [digest_line(digest, length) for digest in found.digests]
    lines = [", ".join(f"{scope}: {number} notes" for scope, number in found.counts.items())] if found.counts else []
    shown, room = 0, _MOST_BYTES - 400
    for item in items:
        room -= len(item.encode()) + 1
        if room < 0 and shown:
            break
        lines.append(item)
        shown += 1
    if omitted := found.omitted + len(items) - shown:
        lines.append(f"{omitted} more not shown: call again with offset {offset + shown}.")
    return Said(text=wrap([*(lines or ["Nothing found."]), *map(inert, found.warnings[:3])]))


def _get(memory: Memory, key: str, scope: str | None, offset: int) -> Said:
    found = memory.get(key, scope=scope)
    note, end = found.note, offset + _PAGE_CHARACTERS
    lines = [_heading(note), *(f"  {line}" for line in inert(note.text[offset:end]).splitlines())]
    if end < len(note.text):
        lines.append(f"{len(note.text) - end} more characters: call again with offset {end}.")
    elif found.links or found.backlinks or found.broken:
        for heading, keys in (
            ("Links to", [each.key for each in found.links]),
            ("Linked from", [each.key for each in found.backlinks]),
            ("Links that lead to no note", found.broken),
        ):
            lines += [inert(f"{heading} ({len(keys)}): {one_line(', '.join(keys), 500)}")] if keys else []
    return Said(text=wrap([*lines, *map(inert, found.warnings[:3])]))


def _heading(note: Note) -> str:
    marks = "; ".join([note.kind, f"saved {note.updated[:10]}", *note.labels])
    return inert(f"- ({marks}) {note.key} ::")
