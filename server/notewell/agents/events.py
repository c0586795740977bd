"""A hook's input and our answer, as most agents have them. An agent's file overrides what differs."""

from __future__ import annotations

import os
import re

from notewell.agents.speakers import HEADLESS_CHARACTERS, Asides, is_outside_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

Json = dict[str, "Any"]

_KINDS = {
    "start": ("sessionstart",),
    "prompt": ("userpromptsubmit", "userpromptsubmitted", "beforeagent", "beforesubmitprompt"),
    "subagent": ("subagentstart",),
    "compact": ("precompact", "precompress"),
    "compacted": ("postcompact",),
    "before_tool": ("pretooluse", "beforetool"),
    "after_tool": ("posttooluse", "posttoolusefailure", "aftertool"),
    "display": ("messagedisplay",),
    "answer": ("stop", "agentstop", "afteragent", "afteragentresponse"),
    "end": ("sessionend",),
}
# Most hooks need none of these patterns, so none is compiled here.
# How Gemini and Copilot end the output of a command that failed.
_EXIT_CODE = r"(?i)exit code:? -?[1-9]"
_FAILURE = (
    r"(?m)^(?:Traceback|[\w.]*(?:Error|Exception)\b|error\b|fatal:|FAIL|npm (?:ERR|error))|: (?:command )?not found$"
)
_PATCH = "*** Begin Patch"
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"
_TRANSCRIPT_BYTES = 2_000_000
# So much is kept of what a command printed, from its end.
OUTPUT_CHARACTERS = 4000
_COMMAND = re.compile(r"\s*([/$])mem(?:ory)?(?:\s+|$)", re.IGNORECASE)


class Event:
    """`hook` is the agent named on our command line; `agent` is the one that really ran it."""

    kinds = _KINDS
    chat_command = "/mem"
    takes_text_before_tools = True
    # Whether a hook can have the user asked about a call.
    can_ask = False
    tells_of_failure = False
    # Whether it also runs Claude Code's hooks, so that one prompt can come through two.
    runs_two_hooks = False
    # The folder in which the session began, where the agent tells.
    first_folder: str | None = None

    def __init__(self, hook: str, agent: str, name: str, payload: Json) -> None:
        self.hook, self.agent = hook, agent
        self.payload = payload
        self.name = self.text("hook_event_name") or name
        plain = re.sub(r"[_-]", "", name.lower())
        self.kind = next((kind for kind, names in self.kinds.items() if plain in names), None)
        self.session = self.text("conversation_id", "session_id", "sessionId")
        self.turn = self.text("prompt_id", "turn_id", "generation_id") or str(payload.get("timestamp") or "")
        self.prompt = self.text("prompt")
        self.is_subagent = bool(payload.get("agent_id"))
        self.subagent = self.text("agent_id")
        self.tool = self.text("tool_name", "toolName").lower()
        self.is_reading = self.tool in ("read", "read_file", "view")

    @staticmethod
    def other_sender(payload: Json) -> str | None:
        """The name of the agent that sent this input, if that is another one, which runs this one's hooks."""
        return None

    @staticmethod
    def mended(payload: Json, text: str) -> Json:
        """The input as the agent meant it. `text` is the JSON that it was parsed from."""
        return payload

    def window(self) -> Json:
        """What an editor's window says of itself: the `cwd` that it means, and its `name` if it has several folders.

        In its `storage` it takes notices.
        """
        return {}

    def text(self, *names: str) -> str:
        return next((value for name in names if isinstance(value := self.payload.get(name), str) and value), "")

    @property
    def cwd(self) -> str:
        roots = self.payload.get("workspace_roots")
        path = self.text("cwd") or (str(roots[0]) if isinstance(roots, list) and roots else os.getcwd())
        # Cursor writes a Windows path as /c:/project.
        return os.path.abspath(path[1:] if os.name == "nt" and re.match("/[A-Za-z]:", path) else path)

    @property
    def begins_session(self) -> bool:
        return self.kind == "start" and self.text("source") != "compact"

    @property
    def ends_session(self) -> bool:
        return True

    @property
    def is_by_user(self) -> bool:
        """A prompt that comes with the answer is a hook's feedback, if a hook made the agent go on."""
        if self.kind == "prompt":
            return not (len(self.prompt) > HEADLESS_CHARACTERS and self.is_headless())
        return not (self.payload.get("stop_hook_active") and self.finished_turn()[0])

    def is_headless(self) -> bool:
        """Whether the agent says that it was run from a command line, for one answer."""
        return False

    @property
    def is_outside(self) -> bool:
        """Whether the tool call brings a web page, a search or what another server says."""
        return is_outside_tool(self.tool)

    def replies(self) -> list[str]:
        """What the user said to the tool call, for an agent that has no transcript to tell of that."""
        return []

    @property
    def transcript_path(self) -> str:
        return self.text("transcript_path", "transcriptPath")

    def is_up_to_date(self, rows: list[Json]) -> bool:
        """Whether the last rows of the transcript are known to reach the turn that is ending."""
        return True

    def completed(self, asides: Asides) -> Asides:
        """With what the input at a turn's end adds to those of its transcript."""
        return asides

    def command(self) -> tuple[str, str] | None:
        """The program and the rest of a chat command. Only the user's own prompt can hold one."""
        match = _COMMAND.match(self.prompt) if self.kind == "prompt" and not self.is_subagent else None
        if not match or match[1] not in ("/", self.chat_command[0]):
            return None
        return self.chat_command, self.prompt[match.end() :]

    def place(self) -> str:
        """The id of what a prompt follows in its chat, where the agent tells. Retry sends it from the same place."""
        return ""

    def moment(self) -> str | None:
        """What this event is to `Memory.context`, if anything."""
        if self.kind == "start":
            return {"resume": "resume", "fork": "fork", "clear": "restart", "compact": "restart"}.get(
                self.text("source"), "start"
            )
        if self.kind == "prompt" and self.is_subagent:
            return None
        return self.kind if self.kind in ("prompt", "subagent", "compact") else None

    def actions(self) -> tuple[list[str], list[str]]:
        """The commands that a tool call runs, and the files that it changes or reads."""
        given = self.payload.get("tool_input")
        given = given if isinstance(given, dict) else {"input": given}
        if "memory" in self.tool or self.tool.startswith("mcp"):
            return [], []
        # Copilot reports its patches as `Edit`.
        if "patch" in self.tool or (self.tool == "edit" and str(given.get("input")).lstrip().startswith(_PATCH)):
            return [], re.findall(_PATCHED, "\n".join(value for value in given.values() if isinstance(value, str)))
        if re.search("bash|shell|terminal|exec", self.tool):
            words = given.get("command") or given.get("cmd") or ""
            line = _as_line(words) if isinstance(words, list) else str(words)
            # Codex takes this for a patch, and starts no shell.
            if _PATCH in line and re.match(r"(?:cd .+? && )?apply_?patch\b", line):
                return [], re.findall(_PATCHED, line)
            return [line] if line else [], []
        if not (self.is_reading or re.search("edit|write|create|replace|delete", self.tool)):
            return [], []
        edits = given.get("replacements")
        parts = [given, *(each for each in (edits if isinstance(edits, list) else ()) if isinstance(each, dict))]
        names = ("file_path", "filePath", "path", "notebook_path")
        return [], [path for part in parts for name in names if isinstance(path := part.get(name), str) and path]

    def written(self) -> Json:
        """By each file that a tool call changes, the text that goes and the one that comes."""
        from notewell.agents.edits import texts_in

        return texts_in(self.payload.get("tool_input"))

    @property
    def call_folder(self) -> str:
        """Where a tool call's commands start."""
        given = self.payload.get("tool_input")
        named = map(given.get, ("workdir", "dir_path", "cwd", "working_directory")) if isinstance(given, dict) else ()
        return os.path.join(self.cwd, next((each for each in named if isinstance(each, str)), ""))

    @property
    def has_failed(self) -> bool:
        results = [self.payload.get(name) for name in ("tool_response", "tool_result")]
        texts = [
            text for each in results if isinstance(each, dict) for name, text in each.items() if "llm" in name.lower()
        ]
        return "failure" in self.name.lower() or any(re.search(_EXIT_CODE, str(text)[-200:]) for text in texts)

    def error(self) -> str:
        """The end of what a command printed, if it failed. Where no exit code is given, the words must show that."""
        results = [self.payload.get(name) for name in ("error", "tool_response", "tool_result", "tool_output")]
        parts = [part for each in results for part in (each.values() if isinstance(each, dict) else [each])]
        output = max((part for part in parts if isinstance(part, str)), key=len, default="")[-OUTPUT_CHARACTERS:]
        return output if self.has_failed or (not self.tells_of_failure and re.search(_FAILURE, output)) else ""

    def plan(self) -> list[str] | None:
        """The open items, if the tool call writes the agent's to-do list."""
        given = self.payload.get("tool_input")
        if self.is_subagent or not isinstance(given, dict) or not re.search("todo|update_plan", self.tool):
            return None
        items = next((value for value in given.values() if isinstance(value, list)), None)
        if items is None or self.tool.startswith("mcp"):
            return None
        due = [
            each for each in items if isinstance(each, dict) and each.get("status") not in ("completed", "cancelled")
        ]
        return [str(next(filter(None, map(each.get, ("content", "step", "title", "description"))), "")) for each in due]

    def tasks(self) -> dict[str, str]:
        """What a finished call changed in a to-do list that is kept item by item.

        By its id, each item's subject, which is empty if the item is completed or deleted.
        """
        return {}

    def finished_turn(self) -> tuple[str, str]:
        """The prompt, where the agent repeats it, and the final answer."""
        return self.prompt, self.text("last_assistant_message", "prompt_response", "text")

    def summary(self) -> str:
        """What the agent wrote to compact its context."""
        return summary_in(self.text("compact_summary"))

    def last_rows(self, mark: bytes = b"") -> Iterator[Json]:
        """The rows at the end of the session's transcript that have the mark near their start."""
        return rows_in(line for line in last_lines(self.transcript_path) if mark in line[:200])

    def first_row(self) -> Json:
        if not os.path.isfile(self.transcript_path):
            return {}
        with open(self.transcript_path, "rb") as file:
            return next(rows_in([file.readline(_TRANSCRIPT_BYTES)]), {})

    def on_its_way(self) -> tuple[str, str, int]:
        """The text that is about to be shown. If it is one of a message's batches, the message's id and its number."""
        batch = self.payload.get("index")
        return self.text("delta"), self.text("message_id"), batch if isinstance(batch, int) else 0

    def display(self, text: str) -> Json:
        """Shows this in its place."""
        return {"hookSpecificOutput": {"hookEventName": self.name, "displayContent": text}}

    def inject(self, text: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}

    def brief(self, text: str, reminder: str, receipt: Json) -> Json:
        """Hands over what `Memory.context` or `Memory.remind` gave."""
        return self.inject("\n".join(filter(None, [text, reminder])))

    def deny_or_ask(self, verdict: str, reason: str) -> Json:
        """Denies a tool call, or has the user asked. No hook of ours ever allows one."""
        decision = {"permissionDecision": verdict, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": self.name, **decision}}

    @property
    def silence(self) -> Json | None:
        """What an agent must be told, if it takes no answer at all for a failure."""
        return None

    def show_result(self, text: str) -> Json:
        """Shows a chat command's result to the user, without a model call where the agent allows that."""
        return {"decision": "block", "reason": text}

    def notice(self, text: str) -> Json:
        """A message for the user rather than the model."""
        return {"systemMessage": f"Notewell: {text}"}


def _as_line(words: list[object]) -> str:
    import shlex

    return str(words[0]) if len(words) == 1 else shlex.join(map(str, words))


def last_lines(path: str) -> Iterator[bytes]:
    """The first of them may be cut."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TRANSCRIPT_BYTES, 0))
            yield from file


def rows_in(lines: Iterable[bytes]) -> Iterator[Json]:
    import json

    for line in lines:
        try:
            yield dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            continue


def summary_in(text: str) -> str:
    """Models are asked to think first, and then to put their summary between tags."""
    text = re.sub(r"(?s)\A\s*<(analysis|scratchpad|think)>.*?</\1>", "", text)
    tagged = re.search(r"(?ms)(?<!<details>\n)^<summary>(.*)</summary>", text)
    return (tagged[1] if tagged else text).strip()
