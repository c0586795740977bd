"""The messages of OpenCode and of its fork Kilo, as the plugin hands them over and as their databases keep them."""

from __future__ import annotations

import json
import re

from notewell.agents.events import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Any

    from notewell.agents.transcripts import Log, Transcript

_SESSIONS = """SELECT id, directory, time_updated, (SELECT count(*) FROM part WHERE session_id = session.id)
    FROM session WHERE parent_id IS NULL AND EXISTS (SELECT 1 FROM part WHERE session_id = session.id)"""
_PARTS = """SELECT message.id, message.time_created, json_extract(message.data, '$.role'),
    json_type(message.data, '$.summary') = 'true', part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? AND json_valid(message.data) AND json_valid(part.data)
    ORDER BY message.time_created, message.id, part.id"""
# The `run` command puts an argument that has a space in quotation marks.
_ONE_ARGUMENT = re.compile(r'(?=.* )"((?:\\"|[^"])*+)"', re.DOTALL)


def written_in(parts: object) -> list[Json]:
    """A message's texts, without what the program or a plugin added, such as the content of an attached file."""
    texts = (part for part in (parts if isinstance(parts, list) else ()) if isinstance(part, dict))
    texts = (part for part in texts if part.get("type") == "text" and isinstance(part.get("text"), str))
    return [part for part in texts if not (part.get("synthetic") or part.get("ignored"))]


def typed_in(parts: object) -> str:
    """What the user typed. For a command that is its line, if the plugin has kept that, and never its template."""
    texts = []
    for part in written_in(parts):
        if line := command_line_of(part):
            return line
        if not _metadata(part, "kilo").get("injected"):
            argument = _ONE_ARGUMENT.fullmatch(part["text"].strip())
            texts.append(argument[1].replace('\\"', '"') if argument else part["text"])
    return "\n".join(texts).strip()


def command_line_of(part: Json) -> str:
    return str(_metadata(part, "notewell").get("command") or "")


def _metadata(part: Json, owner: str) -> Json:
    found = part["metadata"].get(owner) if isinstance(part.get("metadata"), dict) else None
    return found if isinstance(found, dict) else {}


def sessions_in(path: Path, agent: str) -> Iterator[Transcript]:
    from functools import partial

    from notewell.agents.transcripts import Transcript

    for id, cwd, updated, parts in _query(path, _SESSIONS):
        yield Transcript(agent, id, cwd, path, updated / 1000, f"{parts}:{updated}", partial(_read, path, id))


def _query(path: Path, query: str, *values: str) -> Iterator[Any]:
    import sqlite3
    from contextlib import closing

    # Even a reader makes a log and its index beside the database, unless it is told that nobody writes.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as database:
            yield from database.execute(query, values)
    except sqlite3.Error as error:
        raise OSError(0, str(error), str(path)) from None


def _read(path: Path, session: str, log: Log) -> None:
    from itertools import groupby

    messages = groupby(_query(path, _PARTS, session), lambda row: row[:4])
    log.follow(({"about": about, "parts": [row[4] for row in rows]} for about, rows in messages), _read_message)


def _read_message(message: Json, log: Log) -> None:
    (_, time, role, is_summary), parts = message["about"], [*map(json.loads, message["parts"])]
    log.at(time)
    if role == "user":
        log.prompt(typed_in(parts))
    elif is_summary:
        log.summary(written_in(parts))
    else:
        log.answer(written_in(parts))
    for part in (part for part in parts if part["type"] == "tool" and part["state"]["status"] == "completed"):
        log.tool(part["tool"], part["state"]["input"], failed=bool(part["state"].get("metadata", {}).get("exit")))
