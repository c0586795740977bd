"""The rows of Claude Code's transcripts. Each names the row that it follows, so together they are a tree."""

import re

from notewell.agents.claude_tasks import changed_tasks
from notewell.agents.events import Json
from notewell.agents.transcripts import Call, Log, text_of

# The program's own texts in the user's role, where no field marks them: in earlier versions, and in exports.
_NOT_TYPED = re.compile(
    r"<(?:command|local-command|bash|task|teammate)-[\w-]+[ >]|\[Request interrupted"
    r"|Unknown (?:skill|(?:slash )?command): \S+\Z"
)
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
                self._read_result(result, row.get("toolUseResult"))
        elif row.get("isCompactSummary"):
            log.summary(summary_of(text_of(blocks)))
        elif row["type"] == "user":
            self._read_prompt(row, blocks, log)

    def _read_prompt(self, row: Json, blocks: list[Json], log: Log) -> None:
        # A caveat announces what a command of the program's own has to say.
        is_local = self._is_local and not (row.get("promptSource") or row.get("permissionMode"))
        self._is_local = text_of(blocks).startswith("<local-command-caveat>")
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

    def _read_result(self, result: Json, details: object) -> None:
        if result["tool_use_id"] not in self._calls:
            return
        (call, name, task), text = self._calls.pop(result["tool_use_id"]), text_of(result.get("content"))
        if call.commands and text.startswith(_FAILED) and result.get("is_error") is not False:
            call.end(True, text)
        elif result.get("is_error"):
            call.cancel()
        else:
            call.tasks = changed_tasks(name, task, details or text)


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
    log.at(row.get("timestamp"), row.get("cwd"), row.get("gitBranch"))


def _typed(row: Json, text: str) -> str:
    """The text, if a person wrote it. A plan that they approved is the model's."""
    is_human = (row.get("origin") or {}).get("kind", "human") == "human" and row.get("promptSource") != "system"
    return text if is_human and not (row.get("isMeta") or row.get("planContent") or is_programs(text)) else ""
