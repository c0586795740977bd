"""The Language Server Protocol on one connection, which pygls dispatches; and the editor's own model."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCResponseMessage, default_converter

import notewell
from notewell import wire
from notewell.errors import NotewellError
from notewell.fronts.lsp.features import Features
from notewell.notes.format.text import one_line
from notewell.notes.privacy.secrets import redact
from notewell.notes.project.runtime import Runtime

# Building a converter takes far longer than serving a request, so all connections share one.
_CONVERTER = default_converter()  # type: ignore[no-untyped-call]
_MEMBERS = ("jsonrpc", "id", "method", "params")


class _Server(LanguageServer):
    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls would show the user the exception's text, which may hold a note."""


class Language:
    """It has `features` once the client has sent `initialize`."""

    def __init__(
        self, runtime: Runtime, in_thread: Callable[..., Awaitable[Any]], writer: asyncio.StreamWriter
    ) -> None:
        whole = types.TextDocumentSyncKind.Full
        self._server = _Server("notewell", notewell.__version__, whole, converter_factory=lambda: _CONVERTER)
        self._server.protocol.set_writer(writer)
        self._runtime, self._in_thread, self._loop = runtime, in_thread, asyncio.get_running_loop()
        self.features: Features | None = None
        self.offers_models = False

    def take(self, message: dict[str, Any]) -> tuple[int, str] | None:
        """Returns the code and the text of a refusal, if it is one."""
        protocol, method = self._server.protocol, message.get("method")
        if method is None:
            result = message.get("result", {"error": message.get("error")})
            protocol.handle_message(JsonRPCResponseMessage(message["id"], "2.0", result))
            return None
        is_known = method in protocol.fm.features or method in protocol.fm.builtin_features
        if not is_known or ("id" in message) != (protocol.get_result_type(method) is not None):
            return wire.METHOD_NOT_FOUND, "There is no such method."
        if method == "initialize" and isinstance(message.get("params") or {}, dict):
            message["params"] = {"capabilities": {}, **(message.get("params") or {})}
        try:
            structured = protocol.structure_message({name: message[name] for name in _MEMBERS if name in message})
        except JsonRpcException:
            return wire.INVALID_PARAMS, f"These are not the params of {method}."
        if method == "initialize":
            self.features = self.features or Features(self._runtime, self._in_thread, self._server)
            options = message["params"].get("initializationOptions")
            self.offers_models = isinstance(options, dict) and options.get("models") is True
        protocol.handle_message(structured)
        return None

    def complete(self, model: str, texts: tuple[str, str], timeout: float) -> str:
        """Asks the editor's model, from another thread."""

        async def ask() -> Any:
            params = {"model": model, "instructions": texts[0], "input": texts[1]}
            return await asyncio.wait_for(self._server.protocol.send_request_async("memory/complete", params), timeout)

        try:
            reply = asyncio.run_coroutine_threadsafe(ask(), self._loop).result()
        except (TimeoutError, JsonRpcException):
            raise NotewellError("The editor's model timed out. Raise model.timeout, or choose another.") from None
        if isinstance(reply, dict) and isinstance(reply.get("error"), str):
            raise NotewellError(f"The editor's model failed: {redact(one_line(reply['error'], 200))}")
        if not isinstance(reply, dict) or not isinstance(reply.get("text"), str):
            raise NotewellError("The editor's model is gone, or not allowed. Run “Notewell: Choose Auto-save Model”.")
        return str(reply["text"])
