"""Copilot keeps a list of events. VS Code's chat keeps a snapshot, and then the changes to it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from notewell.agents.events import Json
from notewell.agents.speakers import PICKED, after, answers_in, is_outside_tool
from notewell.agents.transcript_files import query
from notewell.agents.transcripts import Call, Log, Transcript

# The kinds of row in a chat's log.
_SNAPSHOT, _SET, _PUSH = 0, 1, 2


def read(rows: Iterable[Json], log: Log) -> None:
    chat: Json = {}
    calls: dict[str, tuple[Call, str]] = {}
    log.follow(rows, lambda row, _: _read_event(row, calls, log) if "type" in row else _apply(row, chat))
    log.session = chat.get("sessionId", log.session)
    log.follow(chat.get("requests") or (), _read_request)


def todos_in(folder: Path) -> list[str] | None:
    """The open items in the database of one of Copilot's sessions. None if there is no list."""
    with suppress(OSError):
        if (path := folder / "session.db").is_file():
            rows = query(path, "SELECT title, status FROM todos ORDER BY rowid")
            return [str(title) for title, status in rows if status != "done"]
    return None


def with_todos(found: Transcript) -> Transcript:
    """The database has the list as it is now, so that belongs to the last turn."""

    def read_both(log: Log) -> None:
        found.read(log)
        if (plan := todos_in(found.path.parent)) is not None:
            log.add(Call(plan=plan))

    return replace(found, read=read_both)


def _read_event(row: Json, calls: dict[str, tuple[Call, str]], log: Log) -> None:
    kind, data = row["type"], row["data"]
    if kind == "tool.execution_start" and is_outside_tool(data["toolName"], is_mcp="mcpServerName" in data):
        log.add(Call(is_outside=True))
    if kind == "permission.completed" and data["result"]["kind"] == "denied-interactively-by-user":
        log.add(Call(replies=answers_in(data["result"].get("feedback"))))
    if row.get("agentId") or data.get("parentToolCallId"):
        return
    log.at(row.get("timestamp"))
    if kind in ("session.start", "session.resume", "session.context_changed"):
        log.session, place = data.get("sessionId", log.session), data.get("context", data)
        log.at(cwd=place.get("cwd"), branch=place.get("branch"))
    elif kind == "user.message":
        log.prompt(data["content"], by_user=data.get("source") in (None, "user"))
    elif kind == "assistant.message":
        log.answer(data["content"])
    elif kind == "tool.execution_start":
        calls[data["toolCallId"]] = log.tool(data["toolName"], data["arguments"]), data["toolName"]
    elif kind == "tool.execution_complete":
        (call, name), failed = calls.pop(data["toolCallId"]), bool(data.get("shellExecution", {}).get("exitCode"))
        call.end(failed, output := (data.get("result") or {}).get("content"))
        if name == "ask_user":
            picked = [PICKED + each for each in after("User selected: ", str(output))]
            call.replies = after("User responded: ", str(output)) or picked
        if data.get("success") is False and not failed:
            call.cancel()
    elif kind == "session.compaction_complete":
        log.summary(data["summaryContent"])


def _apply(row: Json, chat: Json) -> None:
    if row.get("kind", _SNAPSHOT) == _SNAPSHOT:
        chat.update(row.get("v", row))
        return
    *way, last = row["k"]
    # A result holds all that the model was sent and that tools gave back, which is most of the log.
    if "result" in row["k"]:
        return
    parent = chat
    for step in way:
        parent = parent[step]
    if row["kind"] == _SET:
        parent[last] = row["v"]
    elif row["kind"] == _PUSH:
        parent[last] = [*(parent.get(last) or [])[: row.get("i")], *(row.get("v") or ())]


def _read_request(request: Json, log: Log) -> None:
    log.at(request.get("timestamp"))
    log.prompt(
        request["message"]["text"], by_user=not (request.get("isSystemInitiated") or request.get("confirmation"))
    )
    answer = ""
    for part in request["response"]:
        kind, data = part.get("kind"), part.get("toolSpecificData") or {}
        if kind == "textEditGroup":
            log.tool("edit", {"path": part["uri"].get("fsPath") or part["uri"]["path"]})
        elif data.get("kind") == "terminal":
            call = log.tool("terminal", {"command": data.get("command") or data["commandLine"]["original"]})
            failed = bool(data.get("terminalCommandState", {}).get("exitCode"))
            call.end(failed, data.get("terminalCommandOutput", {}).get("text"))
        elif data.get("kind") == "todoList":
            log.tool("todo", {"todos": data["todoList"]})
        elif kind == "inlineReference":
            target = part["inlineReference"]
            answer += (
                part.get("name") or target.get("name") or target.get("uri", target).get("path", "").rpartition("/")[2]
            )
        if kind == "toolInvocationSerialized":
            answer = ""
            log.add(Call(is_outside=is_outside_tool(str(part.get("toolId")))))
        elif not kind:
            answer += part.get("value", "")
    log.answer(answer)
