"""The rows of Claude Code's transcripts. Each names the row that it follows, so together they are a tree."""

import os
import re
from contextlib import suppress

from notewell.agents.claude_tasks import changed_tasks
from notewell.agents.events import Json, last_lines
from notewell.agents.speakers import answers_in, is_outside_tool
from notewell.agents.transcripts import Call, Log, text_of

# The program's own texts in the user's role, where no field marks them: in earlier versions, and in exports.
_NOT_TYPED = re.compile(
    r"<(?:command|local-command|bash|task|teammate)-[\w-]+[ >]|\[Request interrupted"
    r"|Unknown (?:skill|(?:slash )?command): \S+\Z"
)
# A command that expands to a prompt has its message first, and one of the program's own its name.
_COMMAND = re.compile(
    r"(?s)<command-message>[^<]*</command-message>\s*<command-name>/?([^<\s]+)</command-name>"
    r"\s*<command-args>\s*(\S.*)</command-args>"
)
_REFUSED = "The user doesn't want to proceed with this tool use."
_REASON = re.compile(r"(?s)[^\n]*the user said:\n(.*?)(?:\n+<system-reminder>.*|\n\nNote: The user's next .*)?")
_TOOL_USE = re.compile(rb'"type": ?"tool_use", ?"id": ?"[^"]*", ?"name": ?"([\w.-]+)"')
_FAILED = ("Exit code", "Command timed out")
_AFTER_THE_SUMMARY = re.compile(r"(?m)^(?:If you need specific details from|(?:Please c|C)ontinue the conversation) ")


class Reader:
    def __init__(self) -> None:
        self._calls: dict[str, tuple[Call, str, Json]] = {}
        # By a row's id, that of the last row up to it that was part of the conversation.
        self._anchors: dict[str | None, str | None] = {}
        # By what a prompt followed, the place in the log before that prompt.
        self._marks: dict[str | None, int] = {}
        self._is_local = False

    def read_row(self, row: Json, log: Log) -> None:
        if row.get("isSidechain"):
            log.is_subagent |= not log.session
            return
        # After a compaction, some rows are written once more.
        if (id := row.get("uuid")) and id in self._anchors:
            return
        if id:
            parent = row.get("parentUuid")
            is_talk = row["type"] == "assistant" or row.get("isCompactSummary") or (not parent and log.has_begun)
            self._anchors[id] = id if is_talk else self._anchors.get(parent, parent)
        _place(row, log)
        if row["type"] == "attachment" and row["attachment"].get("commandMode") == "prompt":
            # The user typed it while the agent was at work.
            log.prompt(_typed(row["attachment"], text_of(row["attachment"]["prompt"])))
        content = row["message"]["content"]
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        if row["type"] == "assistant":
            self._read_answer(row, blocks, log)
        elif results := [block for block in blocks if block["type"] == "tool_result"]:
            for result in results:
                self._read_result(result, row, log)
        elif row.get("isCompactSummary"):
            log.summary(summary_of(text_of(blocks)))
        elif row["type"] == "user":
            self._read_prompt(row, blocks, log)

    def _read_prompt(self, row: Json, blocks: list[Json], log: Log) -> None:
        # A caveat announces what a command of the program's own has to say.
        is_local = self._is_local and not (row.get("promptSource") or row.get("permissionMode"))
        self._is_local = text_of(blocks).startswith("<local-command-caveat>")
        if row.get("scheduledTaskId") or row.get("turnOrigin") == "scheduled":
            log.scheduled_prompt(blocks)
            return
        if row.get("isMeta") and not row.get("hookFeedback"):
            return
        typed = "" if is_local else text_of([_typed(row, text_of([block])) or None for block in blocks])
        if typed and row.get("uuid") and "parentUuid" in row:
            self._branch_off(row, log)
        log.prompt(typed)

    def _branch_off(self, row: Json, log: Log) -> None:
        """A prompt that follows the same row as an earlier one takes the place of that, and of all since."""
        anchor = self._anchors.get(row["parentUuid"], row["parentUuid"])
        if (mark := self._marks.get(anchor)) is not None:
            log.rewind(mark)
            self._marks = {each: place for each, place in self._marks.items() if place < mark}
        self._marks[anchor], self._anchors[row["uuid"]] = log.mark(), row["uuid"]

    def _read_answer(self, row: Json, blocks: list[Json], log: Log) -> None:
        if row.get("isApiErrorMessage") or row["message"].get("model") == "<synthetic>":
            return
        log.answer(blocks)
        for block in (block for block in blocks if block["type"] == "tool_use"):
            task = block["input"] if block["name"].startswith("Task") else {}
            self._calls[block["id"]] = log.tool(block["name"], block["input"]), block["name"], task

    def _read_result(self, result: Json, row: Json, log: Log) -> None:
        if result["tool_use_id"] not in self._calls:
            return
        (call, name, task), text = self._calls.pop(result["tool_use_id"]), text_of(result.get("content"))
        details = row.get("toolUseResult")
        if result.get("is_error"):
            call.replies = _reason_in(row, text, call)
        elif name == "AskUserQuestion" and isinstance(details, dict):
            notes = [each.get("notes") for each in (details.get("annotations") or {}).values()]
            call.replies = answers_in([details.get("answers"), notes], details.get("questions"))
        elif isinstance(details, dict) and details.get("agentId"):
            call.is_outside |= _went_outside(log.path, str(details["agentId"]))
        if call.commands and text.startswith(_FAILED) and result.get("is_error") is not False:
            call.end(True, text)
        elif result.get("is_error"):
            call.cancel()
        else:
            call.tasks = changed_tasks(name, task, details or text)


def _reason_in(row: Json, text: str, call: Call) -> list[str]:
    """What the user typed in refusing a call. Earlier versions mark no row, and another server can word any error."""
    decision = row.get("permissionDecision")
    is_marked = row.get("holdsPersonsWords") is True and (decision or {}).get("source", "user_reject") == "user_reject"
    if not is_marked and (decision or call.is_outside or not text.startswith(_REFUSED)):
        return []
    if row.get("userFeedback") or not text.startswith(_REFUSED):
        return answers_in(row.get("userFeedback") or text)
    return answers_in(found[1]) if (found := _REASON.fullmatch(text)) else []


def _went_outside(transcript: str, agent: str) -> bool:
    """A subagent has a transcript of its own."""
    path = os.path.join(transcript.removesuffix(".jsonl"), "subagents", f"agent-{os.path.basename(agent)}.jsonl")
    with suppress(OSError):
        names = (name for line in last_lines(path) for name in _TOOL_USE.findall(line))
        return bool(transcript) and any(is_outside_tool(name.decode()) for name in names)
    return False


def command_in(text: str) -> str:
    """A slash command with arguments, as it was typed."""
    found = _COMMAND.match(text)
    return f"/{found[1]} {found[2].strip()}" if found else ""


def is_programs(text: str) -> bool:
    return _NOT_TYPED.match(text) is not None


def summary_of(text: str) -> str:
    """A compaction's message is a line of preamble, perhaps the model's analysis, the summary, and instructions."""
    *before, body = re.split(r"(?m)^Summary:$", text.partition("\n")[2], maxsplit=1)
    summary = _AFTER_THE_SUMMARY.split(body)[0].strip()
    # A lone line with no heading is the error with which the model's call ended.
    return summary if before or "\n" in summary else ""


def _place(row: Json, log: Log) -> None:
    session, origin = row.get("sessionId", log.session), row.get("forkedFrom")
    if isinstance(origin, dict):
        log.parent = str(origin.get("sessionId") or log.parent)
    elif log.session and session != log.session:
        # Rows that were copied can keep the id of the session that they came from.
        log.parent = str(log.session)
    log.session = session
    log.is_headless = row["entrypoint"] == "sdk-cli" if "entrypoint" in row else log.is_headless
    log.at(row.get("timestamp"), row.get("cwd"), row.get("gitBranch"))


def _typed(row: Json, text: str) -> str:
    """The text, if a person wrote it. A plan that they approved is the model's."""
    is_human = (row.get("origin") or {}).get("kind", "human") == "human" and row.get("promptSource") != "system"
    if not is_human or row.get("isMeta") or row.get("planContent"):
        return ""
    return command_in(text) if is_programs(text) else text
