"""One client's connection. Every request gets a reply. What is LSP goes to `language`, which only editors load."""

from __future__ import annotations

import asyncio
import hmac
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from notewell import limits, wire
from notewell.errors import NotewellError
from notewell.log import log_failure
from notewell.notes.project.runtime import Runtime

if TYPE_CHECKING:
    from notewell.daemon.language import Language

Json = dict[str, Any]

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


class Connection:
    def __init__(self, daemon: Host, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.language: Language | None = None
        self._daemon, self._reader, self._writer = daemon, reader, writer
        self._is_trusted = daemon.token is None
        self._is_shut_down = False
        self._cwd: object = None
        self._running: set[asyncio.Task[None]] = set()

    @property
    def is_editor(self) -> bool:
        return bool(self.language and self.language.features)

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
            self._send({"jsonrpc": "2.0", "method": method, "params": params})

    def is_working(self) -> bool:
        return bool(self._running)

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
                await self._dispatch(message)
                # A handler starts in the next turn of the loop, and must see the documents before a later edit.
                await asyncio.sleep(0)
            except _Rejected as rejection:
                is_notification = message and "id" not in message
                if not is_notification:
                    request_id = message.get("id", rejection.request_id)
                    self._send(wire.error_reply(request_id, rejection.code, str(rejection)))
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

    async def _dispatch(self, message: Json) -> None:
        method, params = message.get("method"), message.get("params")
        if method is not None and self._is_shut_down:
            raise _Rejected(wire.INVALID_REQUEST, "This connection was shut down. Open a new one.")
        if method == "daemon/environment" and "id" not in message:
            self._daemon.learn(params, self._cwd)
        elif method and (handler := self._daemon.handler(method)):
            # A save cannot be called back half way, so it runs on and replies whatever `$/cancelRequest` says.
            task = asyncio.create_task(self._answer(message, handler))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
        else:
            if not self.language:
                # pygls takes half a second to import, and the other clients must not wait for that.
                module = await asyncio.to_thread(import_module, "notewell.daemon.language")
                self.language = module.Language(self._daemon.runtime, self._daemon.in_thread, self._writer)
            assert self.language
            if refusal := self.language.take(message):
                raise _Rejected(*refusal)
            self._is_shut_down |= method == "shutdown"
            if method == "initialize":
                self._daemon.welcome_editor()

    async def _answer(self, message: Json, handler: Callable[[Any], Awaitable[Json]]) -> None:
        id, params = message.get("id"), message.get("params")
        try:
            reply = wire.frame({"jsonrpc": "2.0", "id": id, "result": await handler({} if params is None else params)})
        except NotewellError as error:
            code = wire.INVALID_PARAMS if error.code == "params" else wire.REFUSED
            reply = wire.frame(wire.error_reply(id, code, str(error), {"code": error.code}))
        except Exception as error:
            log_failure(message["method"], error)
            reply = wire.frame(wire.error_reply(id, wire.INTERNAL_ERROR, wire.unexpected(error)))
        if "id" in message and not self._writer.is_closing():
            self._writer.write(reply)

    def _send(self, message: object) -> None:
        self._writer.write(wire.frame(message))

    async def _settle(self) -> None:
        while self._running:
            await asyncio.wait(self._running)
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
