"""`notewell mcp`: the two tools over MCP. Agents wait under a second for a server, so it uses no SDK."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress

import notewell
from notewell import limits, wire
from notewell.agents import AGENTS
from notewell.agents.events import Json
from notewell.agents.loading import load
from notewell.errors import NotewellError
from notewell.fronts import daemon_client
from notewell.fronts.commands.schemas import LOAD_CONTEXT, PROFILE, TOOLS, TOOLS_WITH_INDEX

# Revisions that open with `initialize`, and the one in which every request says who sends it.
_HANDSHAKES, _CURRENT = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"), "2026-07-28"
_META = "io.modelcontextprotocol/"
_UNSUPPORTED_VERSION = -32022
_SERVER = {"name": "notewell", "version": notewell.__version__}
_CAPABILITIES: Json = {"tools": {}, "resources": {}, "prompts": {}}
# Claude Desktop, which does not show its model a server's instructions.
_DROPS_INSTRUCTIONS = "claude-ai"
_GUIDANCE = (
    "Project memory. Call memory_recall before asking the user about earlier decisions, commands or work. "
    "Call memory_save when the user asks you to save, correct or forget a note."
)
_LISTS: dict[str, Json] = {
    "ping": {},
    "resources/list": {"resources": [PROFILE]},
    "resources/templates/list": {"resourceTemplates": []},
    "prompts/list": {"prompts": [LOAD_CONTEXT]},
}


class Service:
    """What both transports serve."""

    def __init__(self, home: str, project: str | None, *, index: bool = True) -> None:
        self.home = home
        self.cwd = os.path.abspath(os.path.expanduser(project or "."))
        self._client = "mcp"
        self._index = index
        self._has_sent_index = False

    def handle(self, method: str, params: Json) -> Json | None:
        """None if there is no such method."""
        about = params.get("clientInfo") if method == "initialize" else _meta(params).get(f"{_META}clientInfo")
        client = str(about.get("name") or "mcp") if isinstance(about, dict) else self._client
        if method == "initialize":
            self._client = client
            version = next((each for each in _HANDSHAKES if each == params.get("protocolVersion")), _HANDSHAKES[0])
            return {"protocolVersion": version, "serverInfo": _SERVER, **self._offer(client)}
        if method == "server/discover":
            return {"supportedVersions": [_CURRENT], **self._offer(client)}
        if method == "tools/list":
            return {"tools": TOOLS_WITH_INDEX if self._owes_index(client) else TOOLS}
        if method == "tools/call":
            return self._call_tool(client, params)
        if method == "resources/read":
            if params.get("uri") != PROFILE["uri"]:
                raise NotewellError(f"There is no such resource. Read {PROFILE['uri']}.", "params")
            text = self._call(client, "profile", {})["text"]
            return {"contents": [{"uri": PROFILE["uri"], "mimeType": PROFILE["mimeType"], "text": text}]}
        if method == "prompts/get":
            given = params.get("arguments") or {}
            if params.get("name") != LOAD_CONTEXT["name"] or not isinstance(given, dict):
                raise NotewellError("There is no such prompt. Use load_context, with a topic or without.", "params")
            text = self._call(client, "load-context", {"topic": given.get("topic")})["text"]
            return {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}
        return _LISTS.get(method)

    def instructions(self, client: str = "mcp") -> str:
        return (self._owes_index(client) and self._startup_index(client)) or _GUIDANCE

    def _offer(self, client: str) -> Json:
        return {"capabilities": _CAPABILITIES, "instructions": self.instructions(client)}

    def _owes_index(self, client: str) -> bool:
        return self._index and not any(part in client.lower() for name in AGENTS for part in load(name).hooked_clients)

    def _startup_index(self, client: str) -> str:
        with suppress(NotewellError, OSError):
            if daemon_client.is_on(self.home, self.cwd):
                return str(self._call(client, "index", {}, timeout=0.2)["text"])
        return ""

    def _call_tool(self, client: str, params: Json) -> Json:
        if params.get("name") not in [tool["name"] for tool in TOOLS]:
            raise NotewellError("There is no such tool. Use memory_save or memory_recall.", "params")
        session = _meta(params).get("sessionId") or os.environ.get("CLAUDE_CODE_SESSION_ID")
        arguments = params.get("arguments")
        asks_for_index = (
            params["name"] == "memory_recall" and isinstance(arguments, dict) and arguments.get("mode") == "index"
        )
        try:
            if asks_for_index:
                said = {"text": self._call(client, "index", {})["text"] or "Nothing is saved yet.", "ok": True}
            else:
                said = self._call(client, "tool", {"name": params["name"], "arguments": arguments}, session=session)
        except NotewellError as error:
            said = {"text": str(error), "ok": False}
        texts = [said["text"]]
        if client == _DROPS_INSTRUCTIONS and self._index and not (self._has_sent_index or asks_for_index):
            texts += filter(None, [self._startup_index(client)])
        self._has_sent_index |= asks_for_index or len(texts) > 1
        # Text alone: given structured content too, some agents show the model nothing else.
        return {"content": [{"type": "text", "text": text} for text in texts], "isError": not said["ok"]}

    def _call(
        self, client: str, name: str, params: Json, *, session: object = None, timeout: float | None = None
    ) -> Json:
        caller = {"source": f"tool:{client}", "session": str(session) if session else None}
        return daemon_client.call(self.home, name, {"cwd": self.cwd, "caller": caller, **params}, timeout=timeout)


def serve(home: str, project: str | None, *, index: bool = True) -> None:
    service, stream = Service(home, project, index=index), sys.stdin.buffer
    while line := stream.readline(limits.FRAME_BYTES + 1):
        if len(line) > limits.FRAME_BYTES:
            while line and not line.endswith(b"\n"):
                line = stream.readline(limits.MB)
            reply: object = wire.error_reply(None, wire.INVALID_REQUEST, "The message is too large. Send less.")
        else:
            reply = _answer_line(service, line) if line.strip() else None
        if reply:
            sys.stdout.buffer.write(json.dumps(reply).encode() + b"\n")
            sys.stdout.buffer.flush()


def _answer_line(service: Service, line: bytes) -> Json | list[Json] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return wire.error_reply(None, wire.PARSE_ERROR, "The line is not JSON in UTF-8.")
    if isinstance(message, list) and message:
        return [reply for each in message if (reply := _answer(service, each))]
    return _answer(service, message)


def _answer(service: Service, message: object) -> Json | None:
    if not isinstance(message, dict):
        return wire.error_reply(None, wire.INVALID_REQUEST, "Send one JSON object to a line.")
    if "id" not in message or "result" in message or "error" in message:
        return None
    request_id, method, params = message["id"], str(message.get("method")), message.get("params") or {}
    if not isinstance(params, dict):
        return wire.error_reply(request_id, wire.INVALID_PARAMS, "The params must be an object.")
    version = _meta(params).get(f"{_META}protocolVersion")
    if version not in (None, _CURRENT, *_HANDSHAKES):
        data = {"requested": str(version), "supported": [_CURRENT, *_HANDSHAKES]}
        refusal = {"code": _UNSUPPORTED_VERSION, "message": "That revision of MCP is not supported.", "data": data}
        return {"jsonrpc": "2.0", "id": request_id, "error": refusal}
    try:
        result = service.handle(method, params)
    except NotewellError as error:
        return wire.error_reply(request_id, wire.INVALID_PARAMS, str(error))
    except Exception as error:
        return wire.error_reply(request_id, wire.INTERNAL_ERROR, wire.unexpected(error))
    if result is None:
        return wire.error_reply(request_id, wire.METHOD_NOT_FOUND, "There is no such method.")
    if version == _CURRENT or method == "server/discover":
        result = {**result, "resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
        if method.endswith(("/list", "/read", "/discover")):
            # Notes are the user's own, and can change at any moment.
            result |= {"cacheScope": "private", "ttlMs": 0}
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def _meta(params: Json) -> Json:
    return meta if isinstance(meta := params.get("_meta"), dict) else {}
