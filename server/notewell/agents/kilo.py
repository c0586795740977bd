"""Kilo. It has no hooks, and gets the index as the MCP server's instructions."""

from __future__ import annotations

import json

from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from pathlib import Path
    from typing import Any

    from notewell.agents.transcripts import Log, Transcript

_SESSIONS = """SELECT id, directory, time_updated, (SELECT count(*) FROM part WHERE session_id = session.id)
    FROM session WHERE parent_id IS NULL"""
_PARTS = """SELECT message.id, message.time_created, json_extract(message.data, '$.role'),
    json_type(message.data, '$.summary') = 'true', part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? AND json_valid(message.data) AND json_valid(part.data)
    ORDER BY message.time_created, message.id, part.id"""


class Kilo(Agent):
    title = "Kilo"
    program = "kilo"
    location = ("XDG_CONFIG_HOME", ".config", "kilo")
    next_step = "Start a new session."
    instructions = ("AGENTS.md",)

    def entries(self, launcher: Launcher) -> list[Entry]:
        from notewell.agents.entries import JsonDefault, JsonMember

        config = self.folder / ("kilo.jsonc" if (self.folder / "kilo.jsonc").exists() else "kilo.json")
        return [
            JsonMember(config, ("mcp", "notewell"), {"type": "local", "command": launcher.arguments("mcp")}),
            JsonDefault(config, ("permission", "notewell_memory_save"), "ask"),
        ]

    def past(self, worktrees: Sequence[str]) -> Iterator[Transcript | None]:
        """Kilo is a fork of OpenCode, and both keep their sessions alike."""
        for name in ("kilo", "opencode"):
            for path in self.folder_from("XDG_DATA_HOME", ".local/share", name).glob(f"{name}*.db"):
                yield from sessions_in(path, name)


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
    texts = [part for part in parts if part["type"] == "text" and not (part.get("synthetic") or part.get("ignored"))]
    log.at(time)
    if role == "user":
        log.prompt(texts)
    elif is_summary:
        log.summary(texts)
    else:
        log.answer(texts)
    for part in (part for part in parts if part["type"] == "tool" and part["state"]["status"] == "completed"):
        log.tool(part["tool"], part["state"]["input"], failed=bool(part["state"].get("metadata", {}).get("exit")))
