"""The messages of OpenCode and of its fork Kilo, as the plugin hands them over and as their databases keep them."""

from __future__ import annotations

import json
import re

from notewell.agents.events import Json
from notewell.agents.speakers import after, answers_in, is_outside_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    from notewell.agents.transcripts import Log, Transcript

_SESSIONS = """SELECT id, directory, time_updated, (SELECT count(*) FROM part WHERE session_id = session.id)
    FROM session WHERE parent_id IS NULL AND EXISTS (SELECT 1 FROM part WHERE session_id = session.id)"""
_PARTS = """SELECT message.id, message.time_created, json_extract(message.data, '$.role'),
    json_type(message.data, '$.summary') = 'true', part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? AND json_valid(message.data) AND json_valid(part.data)
    ORDER BY message.time_created, message.id, part.id"""
# Messages that were undone stay until the next prompt.
_UNDONE = "SELECT json_extract(revert, '$.messageID') FROM session WHERE id = ? AND json_valid(revert)"
_TOOLS = "SELECT DISTINCT json_extract(data, '$.tool') FROM part WHERE session_id = ? AND json_valid(data)"
_REFUSED = "The user rejected permission to use this specific tool call with the following feedback: "
# Another server's tool is named SERVER_TOOL, and the database does not say which servers there were.
_OWN_TOOLS = re.compile(
    r"[^_]*|apply_patch|background_process|link_pr|(?:schedule|cancel)_wakeup|(?:plan|kilo|cron|board)_[a-z_]+"
)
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


def replies_to(tool: str, given: object, answers: object, error: object, *, is_outside: bool) -> list[str]:
    """What the user answered to a question, or said in refusing a call. Another server can word any error."""
    if is_outside:
        return []
    if isinstance(error, str):
        return after(_REFUSED, error)
    return answers_in(answers, given) if tool == "question" else []


def command_line_of(part: Json) -> str:
    return str(_metadata(part, "notewell").get("command") or "")


def _metadata(part: Json, owner: str) -> Json:
    found = part["metadata"].get(owner) if isinstance(part.get("metadata"), dict) else None
    return found if isinstance(found, dict) else {}


def sessions_in(path: Path, agent: str) -> Iterator[Transcript]:
    from functools import partial

    from notewell.agents.transcript_files import query
    from notewell.agents.transcripts import Transcript

    for id, cwd, updated, parts in query(path, _SESSIONS):
        yield Transcript(agent, id, cwd, path, updated / 1000, f"{parts}:{updated}", partial(_read, path, id))


def _read(path: Path, session: str, log: Log) -> None:
    from itertools import groupby

    from notewell.agents.transcript_files import query

    undone, mark = {id for (id,) in query(path, _UNDONE, session)}, None
    for about, rows in groupby(query(path, _PARTS, session), lambda row: row[:4]):
        mark = log.mark() if about[0] in undone else mark
        log.follow([{"about": about, "parts": [row[4] for row in rows], "path": path}], _read_message)
    if mark is not None:
        log.rewind(mark)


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
        state = part["state"]
        log.tool(part["tool"], state["input"]).end(bool(state.get("metadata", {}).get("exit")), state.get("output"))
    for part in (part for part in parts if part["type"] == "tool"):
        _read_asides(part["tool"], part["state"], message["path"], log)


def _read_asides(tool: str, state: Json, path: Path, log: Log) -> None:
    from notewell.agents.transcript_files import query
    from notewell.agents.transcripts import Call

    details = state.get("metadata") or {}
    subagents = query(path, _TOOLS, str(details.get("sessionId"))) if tool == "task" else ()
    names = [tool, *(str(name) for (name,) in subagents if name)]
    is_outside = [is_outside_tool(name, is_mcp=not _OWN_TOOLS.fullmatch(name)) for name in names]
    replies = replies_to(tool, state.get("input"), details.get("answers"), state.get("error"), is_outside=is_outside[0])
    log.add(Call(is_outside=any(is_outside), replies=replies))
