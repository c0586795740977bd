"""One client's connection. pygls dispatches; the read loop is ours, so that every request gets a reply."""

from __future__ import annotations

import asyncio
import hmac
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from typing import Any, Protocol

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage, default_converter

import notewell
from notewell import limits, wire
from notewell.errors import NotewellError
from notewell.fronts.lsp.features import Features
from notewell.log import log_failure
from notewell.notes.format.text import one_line
from notewell.notes.privacy.secrets import redact
from notewell.notes.project.runtime import Runtime

Json = dict[str, Any]

# Building a converter takes far longer than serving a request, so all connections share one.
shared_converter = cache(default_converter)
_MEMBERS = ("jsonrpc", "id", "method", "params")
_UNREAD_BYTES = 256 * limits.MB


class Host(Protocol):
    """What a connection needs of the daemon."""

    token: str | None
    runtime: Runtime

    def handler(self, method: str) -> Callable[[Any], Awaitable[Json]] | None: ...
    def learn(self, variables: object, cwd: object) -> None: ...
    def welcome_editor(self) -> None: ...
    async def in_thread(self, job: Callable[..., Any], *arguments: object) -> Any: ...


class _Rejected(Exception):
    """A message that cannot be dispatched."""

    def __init__(self, code: int, message: str, request_id: object = None) -> None:
        super().__init__(message)
        self.code = code
        self.request_id = request_id


class _Server(LanguageServer):
    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls would show the user the exception's text, which may hold a note."""


class Connection:
    def __init__(self, daemon: Host, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.server = _Server(
            "notewell", notewell.__version__, types.TextDocumentSyncKind.Full, converter_factory=shared_converter
        )
        self.server.protocol.set_writer(writer)
        self.is_editor = self.offers_models = False
        self.features: Features | None = None
        self._loop = asyncio.get_running_loop()
        self._daemon, self._reader, self._writer = daemon, reader, writer
        self._is_trusted = daemon.token is None
        self._is_shut_down = False
        self._cwd: object = None
        self._running = 0
        self._quiet = asyncio.Event()
        self._quiet.set()

    async def serve(self) -> None:
        frames = wire.FrameReader(limits.FRAME_BYTES)
        try:
            with suppress(OSError):
                while await self._take(frames, await self._reader.read(1 << 16)):
                    await self._writer.drain()
            # A client may close its side first, and still gets its replies.
            await self._settle()
        finally:
            self._writer.close()

    def notify(self, method: str, params: Json) -> None:
        if self._writer.transport.get_write_buffer_size() > _UNREAD_BYTES:
            self._writer.transport.abort()
        elif self._is_trusted and not self._writer.is_closing():
            self.server.protocol.notify(method, params)

    def complete(self, model: str, texts: tuple[str, str], timeout: float) -> str:
        """Asks the editor's model, from another thread."""

        async def ask() -> Any:
            params = {"model": model, "instructions": texts[0], "input": texts[1]}
            return await asyncio.wait_for(self.server.protocol.send_request_async("memory/complete", params), timeout)

        try:
            reply = asyncio.run_coroutine_threadsafe(ask(), self._loop).result()
        except (TimeoutError, JsonRpcException):
            raise NotewellError("The editor's model timed out. Raise model.timeout, or choose another.") from None
        if isinstance(reply, dict) and isinstance(reply.get("error"), str):
            raise NotewellError(f"The editor's model failed: {redact(one_line(reply['error'], 200))}")
        if not isinstance(reply, dict) or not isinstance(reply.get("text"), str):
            raise NotewellError("The editor's model is gone, or not allowed. Run “Notewell: Choose Auto-save Model”.")
        return str(reply["text"])

    def is_working(self) -> bool:
        return self._running > 0

    async def _take(self, frames: wire.FrameReader, data: bytes) -> bool:
        """Returns whether to read on."""
        for body in frames.feed(data):
            message: Json = {}
            try:
                message = _parse(body)
                self._admit(message)
                if message.get("method") == "exit":
                    return False
                if message.get("method") == "shutdown":
                    await self._settle()
                self._dispatch(message)
                # A handler starts in the next turn of the loop, and must see the documents before a later edit.
                await asyncio.sleep(0)
            except _Rejected as rejection:
                is_notification = message and "id" not in message
                if not is_notification:
                    request_id = message.get("id", rejection.request_id)
                    self._writer.write(wire.frame(wire.error_reply(request_id, rejection.code, str(rejection))))
            if not self._is_trusted:
                return False
        return bool(data)

    def _admit(self, message: Json) -> None:
        params, token = message.get("params"), None
        if isinstance(params, dict) and message.get("method") == "daemon/hello":
            token, self._cwd = params.get("token"), params.get("cwd")
        if not self._is_trusted:
            if not (
                isinstance(token, str) and token.isascii() and hmac.compare_digest(token, self._daemon.token or "")
            ):
                raise _Rejected(wire.REFUSED, "Send daemon/hello with the token first.")
            self._is_trusted = True

    def _dispatch(self, message: Json) -> None:
        protocol, method, params = self.server.protocol, message.get("method"), message.get("params")
        if method is None:
            result = message.get("result", {"error": message.get("error")})
            protocol.handle_message(JsonRPCResponseMessage(message["id"], "2.0", result))
        elif self._is_shut_down:
            raise _Rejected(wire.INVALID_REQUEST, "This connection was shut down. Open a new one.")
        elif method == "daemon/environment" and "id" not in message:
            self._daemon.learn(params, self._cwd)
        elif handler := self._daemon.handler(method):
            # Features are registered on first use: most connections make one call, and registering is slow.
            if method not in protocol.fm.features:
                self.server.feature(method)(self._guarded(method, handler))
            self._running += 1
            self._quiet.clear()
            params = {} if params is None else params
            if "id" in message:
                protocol.handle_message(JsonRPCRequestMessage(message["id"], method, "2.0", params))
            else:
                protocol.handle_message(JsonRPCNotification(method, "2.0", params))
        else:
            self._dispatch_standard(method, message)

    def _dispatch_standard(self, method: str, message: Json) -> None:
        # `$/cancelRequest` is not among these: a save cannot be called back half way, so it runs on and replies.
        protocol = self.server.protocol
        is_known = method in protocol.fm.features or method in protocol.fm.builtin_features
        if not is_known or ("id" in message) != (protocol.get_result_type(method) is not None):
            raise _Rejected(wire.METHOD_NOT_FOUND, "There is no such method.")
        if method == "initialize" and isinstance(message.get("params") or {}, dict):
            message["params"] = {"capabilities": {}, **(message.get("params") or {})}
        try:
            structured = protocol.structure_message({name: message[name] for name in _MEMBERS if name in message})
        except JsonRpcException:
            raise _Rejected(wire.INVALID_PARAMS, f"These are not the params of {method}.") from None
        if method == "initialize" and not self.features:
            self.features = Features(self._daemon.runtime, self._daemon.in_thread, self.server)
        protocol.handle_message(structured)
        self._is_shut_down = method == "shutdown"
        if method == "initialize":
            options = message["params"].get("initializationOptions")
            self.is_editor, self.offers_models = True, isinstance(options, dict) and options.get("models") is True
            self._daemon.welcome_editor()

    def _guarded(self, method: str, handler: Callable[[Any], Awaitable[Json]]) -> Callable[[Any], Awaitable[Json]]:
        async def run(params: Any) -> Json:
            try:
                return await handler(params)
            except NotewellError as error:
                code = wire.INVALID_PARAMS if error.code == "params" else wire.REFUSED
                raise JsonRpcException(str(error), code, {"code": error.code}) from None
            except Exception as error:
                log_failure(method, error)
                raise JsonRpcException(wire.unexpected(error), wire.INTERNAL_ERROR) from None
            finally:
                self._running -= 1
                if not self._running:
                    self._quiet.set()

        return run

    async def _settle(self) -> None:
        await self._quiet.wait()
        # pygls writes each reply from a callback, which runs one turn of the loop after its handler.
        await asyncio.sleep(0)


def _parse(body: bytes | str) -> Json:
    if isinstance(body, str):
        raise _Rejected(wire.INVALID_REQUEST, body)
    try:
        message = json.loads(body.decode())
    except (ValueError, RecursionError):
        raise _Rejected(wire.PARSE_ERROR, "The frame is not JSON in UTF-8.") from None
    if not isinstance(message, dict):
        raise _Rejected(wire.INVALID_REQUEST, "Send one JSON object to a frame; there are no batches.")
    if "id" in message and type(message["id"]) not in (str, int):
        raise _Rejected(wire.INVALID_REQUEST, "The id must be text or a whole number.")
    is_response = "id" in message and "method" not in message and ("result" in message or "error" in message)
    if message.get("jsonrpc") != "2.0" or not (is_response or isinstance(message.get("method"), str)):
        raise _Rejected(wire.INVALID_REQUEST, 'A request needs "jsonrpc": "2.0" and a method.', message.get("id"))
    return message
