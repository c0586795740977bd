"""`notewell mcp`: the two tools over MCP. Agents wait under a second for a server, so it uses no SDK."""

from __future__ import annotations

import json
import os
import sys

import notewell
from notewell import limits, wire
from notewell.agents import AGENTS
from notewell.agents.events import Json
from notewell.agents.loading import load
from notewell.clients import daemon_client
from notewell.commands.schemas import LOAD_CONTEXT, PROFILE, TOOLS
from notewell.errors import NotewellError

_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_GUIDANCE = (
    "Project memory. Call memory_recall before asking the user about earlier decisions, commands or work. "
    "Call memory_save when the user states or corrects something that should last."
)
_LISTS: dict[str, Json] = {
    "ping": {},
    "tools/list": {"tools": TOOLS},
    "resources/list": {"resources": [PROFILE]},
    "resources/templates/list": {"resourceTemplates": []},
    "prompts/list": {"prompts": [LOAD_CONTEXT]},
}


class Service:
    """What both transports serve."""

    def __init__(self, home: str, project: str | None, *, index: bool = True) -> None:
        self.home = home
        self.cwd = os.path.abspath(project or ".")
        self.client = "mcp"
        self._index = index

    def handle(self, method: str, params: Json) -> Json | None:
        """None if there is no such method."""
        if method == "initialize":
            return self._initialize(params)
        if method == "tools/call":
            return self._call_tool(params)
        if method == "resources/read":
            if params.get("uri") != PROFILE["uri"]:
                raise NotewellError(f"There is no such resource. Read {PROFILE['uri']}.", "params")
            text = self._call("profile", {})["text"]
            return {"contents": [{"uri": PROFILE["uri"], "mimeType": PROFILE["mimeType"], "text": text}]}
        if method == "prompts/get":
            given = params.get("arguments") or {}
            if params.get("name") != LOAD_CONTEXT["name"] or not isinstance(given, dict):
                raise NotewellError("There is no such prompt. Use load_context, with a topic or without.", "params")
            text = self._call("load-context", {"topic": given.get("topic")})["text"]
            return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
        return _LISTS.get(method)

    def instructions(self) -> str:
        hooked = (part in self.client.lower() for name in AGENTS for part in load(name).hooked_clients)
        try:
            if self._index and not any(hooked) and daemon_client.is_on(self.home, self.cwd):
                return str(self._call("index", {}, timeout=0.2)["text"])
        except (NotewellError, OSError):
            pass
        return _GUIDANCE

    def _initialize(self, params: Json) -> Json:
        about = params.get("clientInfo")
        self.client = str(about.get("name") or "mcp") if isinstance(about, dict) else "mcp"
        return {
            "protocolVersion": next(
                (each for each in _VERSIONS if each == params.get("protocolVersion")), _VERSIONS[0]
            ),
            "capabilities": {"tools": {}, "resources": {}, "prompts": {}},
            "serverInfo": {"name": "notewell", "version": notewell.__version__},
            "instructions": self.instructions(),
        }

    def _call_tool(self, params: Json) -> Json:
        if params.get("name") not in [tool["name"] for tool in TOOLS]:
            raise NotewellError("There is no such tool. Use memory_save or memory_recall.", "params")
        meta = params.get("_meta")
        session = (meta.get("sessionId") if isinstance(meta, dict) else None) or os.environ.get(
            "CLAUDE_CODE_SESSION_ID"
        )
        try:
            said = self._call("tool", {"name": params["name"], "arguments": params.get("arguments")}, session=session)
        except NotewellError as error:
            said = {"text": str(error), "ok": False}
        # Text alone: given structured content too, some agents show the model nothing else.
        return {"content": [{"type": "text", "text": said["text"]}], "isError": not said["ok"]}

    def _call(self, name: str, params: Json, *, session: object = None, timeout: float | None = None) -> Json:
        caller = {"source": f"tool:{self.client}", "session": str(session) if session else None}
        return daemon_client.call(self.home, name, {"cwd": self.cwd, "caller": caller, **params}, timeout=timeout)


def serve(home: str, project: str | None, *, index: bool = True) -> None:
    service, stream = Service(home, project, index=index), sys.stdin.buffer
    while line := stream.readline(limits.FRAME_BYTES + 1):
        if len(line) > limits.FRAME_BYTES:
            while line and not line.endswith(b"\n"):
                line = stream.readline(limits.MB)
            reply: Json | None = wire.error_reply(None, wire.INVALID_REQUEST, "The message is too large. Send less.")
        else:
            reply = _answer(service, line) if line.strip() else None
        if reply:
            sys.stdout.buffer.write(json.dumps(reply).encode() + b"\n")
            sys.stdout.buffer.flush()


def _answer(service: Service, line: bytes) -> Json | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return wire.error_reply(None, wire.PARSE_ERROR, "The line is not JSON in UTF-8.")
    if not isinstance(message, dict):
        return wire.error_reply(None, wire.INVALID_REQUEST, "Send one JSON object to a line.")
    if "id" not in message or "result" in message or "error" in message:
        return None
    request_id, params = message["id"], message.get("params") or {}
    try:
        if not isinstance(params, dict):
            raise NotewellError("The params must be an object.", "params")
        result = service.handle(str(message.get("method")), params)
    except NotewellError as error:
        return wire.error_reply(request_id, wire.INVALID_PARAMS, str(error))
    except Exception as error:
        return wire.error_reply(request_id, wire.INTERNAL_ERROR, wire.unexpected(error))
    if result is None:
        return wire.error_reply(request_id, wire.METHOD_NOT_FOUND, "There is no such method.")
    return {"jsonrpc": "2.0", "id": request_id, "result": result}
