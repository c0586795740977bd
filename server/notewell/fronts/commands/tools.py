"""The two tools that agents call. They answer in bounded text, with a count of what was left out."""

from __future__ import annotations

import json
from contextlib import suppress
from itertools import accumulate, zip_longest
from typing import cast

from notewell.errors import NotewellError
from notewell.fronts.commands import advice
from notewell.fronts.commands.calls import Json, check_arguments, to_wire
from notewell.fronts.commands.schemas import TOOLS
from notewell.memory import Memory
from notewell.notes.format.age import local
from notewell.notes.format.ending import checked_when, with_when
from notewell.notes.format.model import Note
from notewell.notes.format.text import one_line
from notewell.notes.project.approval import UnapprovedError
from notewell.results import Passage, Reply, Said
from notewell.telling.recall.startup_index import digest_line, inert, note_line, wrap

_MOST_BYTES = 8000
_PAGE_CHARACTERS = 6000


def run(memory: Memory, name: str, arguments: Json | None = None, approved: str | None = None) -> Said:
    """A failure is an answer too, so that the model can act on it.

    With `approved`, only the change with that mark is made. Any other comes back in the `reply`, to be shown.
    """
    try:
        given = _checked(name, arguments or {})
        if name == "memory_recall":
            return _recall(memory, given)
        if approved:
            memory._approving(approved)
        return _save(memory if approved is None else memory._needing_approval(approved), given)
    except UnapprovedError as error:
        if texts := [edit.after.text for edit in error.edits if edit.after]:
            memory._asking_about(error.mark, texts[0])
        return Said(text=str(error), ok=False, reply=_planned(memory, error))
    except NotewellError as error:
        worded = advice.worded(error.message, is_in_editor=memory._caller.source == "tool:vscode") or error.message
        return Said(text=inert(worded + (" Only the user can do that." if error.code == "off" else "")), ok=False)


def _planned(memory: Memory, change: UnapprovedError) -> Json:
    added = [edit.after for edit in change.edits if edit.after]
    removed = {edit.before.id: edit.before for edit in change.edits if edit.before}
    digests = [each for name in change.sessions for each in memory.recall(mode="digest", session=name).digests]
    return cast(
        Json, to_wire({"mark": change.mark, "added": added, "removed": [*removed.values()], "digests": digests})
    )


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
            given[key] = _as_list(value)
    check_arguments(name, {**schema, "required": []}, given)
    return given


def _as_list(text: str) -> list[object]:
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(text), list):
            return items
    return [text]


def _save(memory: Memory, given: Json) -> Said:
    action = given.get("action")
    key = given.get("key")
    scope = given.get("scope")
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
            return Said(text=wrap(_section(heading, gone.matches[:6])), ok=False)
        return Said(text=wrap(["Moved to the trash:", *map(note_line, gone.removed), *map(digest_line, gone.digests)]))
    if action == "correct" and not key and "query" in given:
        key = memory.get(given["query"], scope=scope).note.key
    text, when = given.get("text", ""), given.get("when")
    if action == "correct":
        saved = memory.correct(with_when(text, checked_when(when)) if when and text else text, key=key, scope=scope)
    else:
        saved = memory.remember(
            text, key=key, scope=scope, kind=given.get("kind"), when=when, folder=given.get("folder")
        )
    heading = "Already known:" if saved.status == "known" else f"{saved.status.capitalize()}:"
    contradicts = "It contradicts these. Ask the user which is right, and correct or forget the other:"
    similar = "Similar notes. If one is now wrong or says the same, correct or forget it by its key:"
    lines = _section(heading, [saved.note]) + _section("It replaces:", saved.replaced)
    lines += _section(contradicts, saved.conflicts[:3])
    lines += _section("Does it replace one of these? If so, forget that by its key:", saved.may_replace)
    told = {note.id for note in [*saved.conflicts, *saved.may_replace]}
    lines += _section(similar, [note for note in saved.similar if note.id not in told])
    if saved.broken:
        lines.append(inert(f"No note has these keys yet: {one_line(', '.join(saved.broken), 300)}"))
    return _answer(lines, saved)


def _recall(memory: Memory, given: Json) -> Said:
    mode = given.get("mode", "search")
    offset = max(given.get("offset", 0), 0)
    if mode == "get":
        return _get(memory, given.get("query", ""), given.get("scope"), offset)
    found = memory.recall(
        query := given.get("query", ""),
        mode=mode,
        limit=min(max(given["limit"], 1), 100) if "limit" in given else None,
        offset=offset,
        kind=given.get("kind"),
        scope=given.get("scope"),
        tag=given.get("tags", ()),
        session=given.get("sessionID"),
    )
    is_session = "sessionID" in given
    length = 120 if mode == "catalog" and not is_session else 480
    items = [note_line(note, topic_length=length) for note in found.notes]
    items += [digest_line(digest, length=2500 if is_session else length) for digest in found.digests]
    lines = [", ".join(f"{scope}: {number} notes" for scope, number in found.counts.items())] if found.counts else []
    turns = [_passage_line(each, is_hit=bool(query)) for each in found.turns]
    # Both lists go on from one offset, so they are cut at the same place.
    sizes = (len(f"{item}\n{turn}\n".encode()) for item, turn in zip_longest(items, turns, fillvalue=""))
    shown = max(sum(size <= _MOST_BYTES - 500 for size in accumulate(sizes)), 1)
    past = ["From past sessions. Only the user's words are the user's:", *turns[:shown]] if turns else []
    notes, digests = items[: min(len(found.notes), shown)], items[len(found.notes) : shown]
    if found.leads_with_turns(query):
        lines += [*past, *(["Notes and digests:"] if items else []), *notes, *digests]
    elif query and past and digests:
        lines += [*notes, *past, "Digests of sessions:", *digests]
    else:
        lines += [*notes, *digests, *past]
    if omitted := found.omitted + found.more_turns + len(items[shown:]) + len(turns[shown:]):
        lines.append(f"{omitted} more not shown: call again with offset {offset + shown}.")
    return _answer(lines or ["Nothing found."], found)


def _passage_line(passage: Passage, *, is_hit: bool) -> str:
    place = f"; to read on: sessionID {one_line(passage.session, 128)}, offset {passage.offset}, no query"
    return inert(f"- ({local(passage.time)}, {passage.speaker}{place if is_hit else ''}) {one_line(passage.text)}")


def _get(memory: Memory, key: str, scope: str | None, offset: int) -> Said:
    found = memory.get(key, scope=scope)
    note = found.note
    end = offset + _PAGE_CHARACTERS
    marks = "; ".join([note.kind, f"saved {local(note.updated)}", *note.labels])
    lines = [inert(f"- ({marks}) {note.key} ::"), *(f"  {line}" for line in inert(note.text[offset:end]).splitlines())]
    if end < len(note.text):
        return _answer([*lines, f"{len(note.text) - end} more characters: call again with offset {end}."], found)
    links = {
        "Links to": [each.key for each in found.links],
        "Linked from": [each.key for each in found.backlinks],
        "Links that lead to no note": found.broken,
    }
    lines += [inert(f"{name} ({len(keys)}): {one_line(', '.join(keys), 500)}") for name, keys in links.items() if keys]
    return _answer(lines, found)


def _section(heading: str, notes: list[Note]) -> list[str]:
    return [heading, *map(note_line, notes)] if notes else []


def _answer(lines: list[str], reply: Reply) -> Said:
    return Said(text=wrap([*lines, *map(inert, reply.warnings[:3])]))
