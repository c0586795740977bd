"""The rows of Codex's rollouts.

What was said is read from events, as the user's role in a `response_item` holds injected text too. A tool call is
always there as a `response_item`. Some versions add an event for it, which knows better how it went.
"""

import json
import re

from notewell.agents.codex_scripts import calls_in
from notewell.agents.events import Json
from notewell.agents.speakers import PICKED, after, answers_in, is_outside_tool
from notewell.agents.transcripts import Call, Log, text_of

_SHELLS = ("shell", "shell_command", "exec_command", "container.exec")
_EXITED = re.compile(
    r"(?m)^Exit code: (-?\d+)\nWall time|^Wall time.*\nProcess exited with code (-?\d+)|\"exit_code\": ?(-?\d+)"
)
_RUNNING = re.compile(r"(?m)^(?:Script|Process) running with (cell|session) ID (\w+)")


class Reader:
    def __init__(self) -> None:
        # By a call's id, what it does and whether it is a script, which can do several things.
        self._calls: dict[str, tuple[list[Call], bool]] = {}
        # Those that went on in the background, by the number under which the model asks after them.
        self._running: dict[tuple[str, str], tuple[list[Call], bool]] = {}
        # The calls of which no event has told, by their `id()`.
        self._untold: dict[int, Call] = {}
        self._script: list[Call] = []
        # Where each turn starts in the log, and whether the last one has yet to get its prompt.
        self._marks: list[int] = []
        self._awaits_prompt = self._is_exec = False
        # The calls that put a question to the user, by their ids.
        self._questions: dict[str, Call] = {}

    def read_row(self, row: Json, log: Log) -> None:
        kind, payload = row["type"], row["payload"]
        log.at(row.get("timestamp"), payload.get("cwd") if kind in ("session_meta", "turn_context") else None)
        if kind == "session_meta" and not log.session:
            log.session, log.is_subagent = payload["id"], "subagent" in str(payload.get("source"))
            log.parent, git = str(payload.get("forked_from_id") or ""), payload.get("git") or {}
            log.commit, log.remote = str(git.get("commit_hash") or ""), str(git.get("repository_url") or "")
            log.is_headless = self._is_exec = payload.get("originator") == "codex_exec"
            log.at(branch=git.get("branch"))
        elif kind == "compacted":
            # The program's line of preamble comes first.
            log.summary(re.sub(r"\AAnother language model .*", "", payload["message"]))
        elif kind == "response_item":
            self._read_call(payload, log)
        elif kind == "event_msg" and payload["type"] != "item_started":
            self._read_event(payload.get("item") or payload, log)

    def _read_event(self, item: Json, log: Log) -> None:
        """Earlier versions have the names in lower case."""
        kind = item["type"]
        if kind in ("task_started", "turn_started"):
            self._marks.append(log.mark())
            self._awaits_prompt, log.is_headless = True, self._is_exec and is_started_by_exec(item)
        elif kind in ("task_complete", "turn_complete") and self._awaits_prompt:
            self._awaits_prompt = False
            self._marks.pop()
        elif kind == "thread_rolled_back" and item["num_turns"] > 0:
            log.rewind(self._marks[-item["num_turns"] :][0])
            self._marks, self._awaits_prompt = self._marks[: -item["num_turns"]], False
        elif kind in ("UserMessage", "user_message"):
            text = text_of(item.get("content") or item.get("message"))
            if not (self._awaits_prompt or log.is_waiting_on(text)):
                self._marks.append(log.mark())
            self._awaits_prompt = False
            log.prompt(text)
        elif kind == "HookPrompt":
            log.prompt("", by_user=False)
        elif kind in ("AgentMessage", "agent_message") and item.get("phase") != "commentary":
            log.answer(item.get("content") or item["message"])
        elif kind in ("CommandExecution", "exec_command_end") and item.get("source") != "user_shell":
            self._read_command(item, log)
        elif kind in ("FileChange", "patch_apply_end"):
            self._read_patch(item, log)
        elif kind in ("WebSearch", "web_search_end"):
            log.add(Call(is_outside=True))
        elif kind in ("McpToolCall", "mcp_tool_call_end"):
            called = item.get("invocation") or item
            log.add(Call(is_outside=is_outside_tool(f"mcp__{called['server']}__{called['tool']}")))

    def _read_command(self, item: Json, log: Log) -> None:
        """A script's commands have ids of their own, so those are known by their text."""
        line = _line(item["command"])
        alike = (each for each in reversed(self._untold.values()) if each.commands == [line])
        call = self._named(item) or next(alike, None) or log.tool("shell", {"command": line})
        self._untold.pop(id(call), None)
        if item.get("status") == "declined":
            call.cancel()
        call.end(bool(item.get("exit_code")), item.get("aggregated_output") or item.get("stderr"))

    def _read_patch(self, item: Json, log: Log) -> None:
        named = self._named(item)
        for call in [named] if named else [each for each in self._script if each.files]:
            call.cancel()
        if item.get("status", "completed") == "completed" and item.get("success", True):
            moved = (change.get("move_path") for change in item["changes"].values())
            log.add(Call(files=[*item["changes"], *filter(None, moved)]))

    def _named(self, item: Json) -> Call | None:
        calls, is_script = self._calls.get(item.get("call_id") or item.get("id", ""), ([], False))
        return calls[0] if calls and not is_script else None

    def _read_call(self, item: Json, log: Log) -> None:
        kind, name = item["type"], item.get("name")
        if kind == "web_search_call" or (name and is_outside_tool(f"{item.get('namespace') or ''}__{name}")):
            log.add(Call(is_outside=True))
        elif kind == "function_call" and name == "request_user_input" and "mcp" not in str(item.get("namespace")):
            self._questions[item["call_id"]] = log.add(Call())
        elif kind == "function_call_output" and item["call_id"] in self._questions:
            answers = answers_in(json.loads(text_of(item["output"]))["answers"])
            typed = (after("user_note: ", each) or [PICKED + each] for each in answers)
            self._questions.pop(item["call_id"]).replies = [each for some in typed for each in some]
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._read_output(*self._calls[item["call_id"]], text_of(item["output"]))
        elif kind == "local_shell_call":
            self._begin(item, [("shell", item["action"])], log)
        elif kind == "custom_tool_call":
            self._begin(item, calls_in(item["input"]) if name == "exec" else [(item["name"], item["input"])], log)
        elif kind == "function_call" and name in ("wait", "write_stdin"):
            what = "cell" if name == "wait" else "session"
            self._calls[item["call_id"]] = self._running[what, str(json.loads(item["arguments"])[f"{what}_id"])]
        elif kind == "function_call" and not str(item.get("namespace")).startswith("mcp"):
            self._begin(item, [(item["name"], json.loads(item["arguments"]))], log)

    def _begin(self, item: Json, tools: list[tuple[str, object]], log: Log) -> None:
        calls, is_script = [], item.get("name") == "exec"
        for name, given in tools:
            if name in _SHELLS and isinstance(given, dict):
                calls.append(log.tool("shell", {"command": _line(given.get("command") or given.get("cmd"))}))
            elif name in ("apply_patch", "update_plan"):
                calls.append(log.tool(name, given))
        self._calls[item["call_id"]], self._script = (calls, is_script), calls if is_script else []
        self._untold |= {id(call): call for call in calls}

    def _read_output(self, calls: list[Call], is_script: bool, text: str) -> None:
        if running := _RUNNING.search(text.partition("Output:")[0]):
            self._running[running[1], running[2]] = calls, is_script
        elif is_script:
            self._end_script(calls, text)
        elif calls and id(calls[0]) in self._untold and calls[0].plan is None:
            code, output = _result(text)
            # Without an exit code, it was refused or could not start.
            if code is None or (code and calls[0].files):
                calls[0].cancel()
            calls[0].end(bool(code), output)

    def _end_script(self, calls: list[Call], text: str) -> None:
        """A script prints what it likes. Its exit codes count if there is one for each command."""
        commands, exits = [call for call in calls if call.commands], [*_EXITED.finditer(text)]
        if len(exits) == len(commands) or (exits and len(commands) == 1):
            starts = [*(each.start() for each in exits[: len(commands)]), len(text)]
            for call, found, end in zip(commands, exits, starts[1:], strict=False):
                if id(call) in self._untold:
                    part = text[found.start() : end]
                    call.end(_code(found) != 0, part.split("Output:\n", 1)[-1])
        if text.startswith("Script failed") and not exits:
            for call in (call for call in calls if id(call) in self._untold):
                call.cancel()


def is_started_by_exec(start: Json) -> bool:
    """Of a turn in a session that `codex exec` began. Earlier versions do not say what started a turn."""
    return bool((start.get("turn_attribution") or {}).get("turn_trigger", "exec") == "exec")


def _line(words: object) -> object:
    """What was given to the shell, without the words that started it."""
    if not isinstance(words, list):
        return words
    is_shell_line = len(words) > 2 and str(words[-2]).lower() in ("-lc", "-c", "-command", "/c")
    return words[-1] if is_shell_line else " ".join(map(str, words))


def _code(found: re.Match[str]) -> int:
    return int(found[1] or found[2] or found[3])


def _result(text: str) -> tuple[int | None, str]:
    """The exit code and the output. They come as JSON, or under a header."""
    if text.startswith('{"output":'):
        result = json.loads(text)
        return result["metadata"]["exit_code"], result["output"]
    header, _, output = text.partition("Output:")
    found = _EXITED.search(header)
    return _code(found) if found else 0 if text.startswith("Success") else None, output
