"""`notewell lsp`: relays standard streams to the daemon, and carries the session over when the daemon changes."""

from __future__ import annotations

import json
import os
import select
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from notewell import limits, wire
from notewell.fronts import daemon_client

Json = dict[str, Any]

# By id, the requests that await a reply; with their body, unless they have been sent twice already.
Unanswered = dict[object, bytes | None]

_REPLAYED = "notewell-replay"
_LOOK_SECONDS = 2


class Relay:
    def __init__(self, home: str) -> None:
        self._home = home
        self._cwd = os.getcwd()
        self._mutex = threading.RLock()
        self._output = threading.Lock()
        self._socket: socket.SocketType | None = None
        self._unanswered: Unanswered = {}
        self._readers: list[threading.Thread] = []
        self._initialize: Json | None = None
        self._documents: dict[str, Json] = {}
        self._is_closing = False

    def run(self) -> None:
        frames = wire.FrameReader(limits.FRAME_BYTES)
        # On Windows, loading a native library waits for any read of standard input that is under way.
        source = os.dup(0)
        with open(os.devnull, "rb") as null:
            os.dup2(null.fileno(), 0)
        while not self._is_closing:
            data = os.read(source, 1 << 16)
            for body in frames.feed(data):
                if isinstance(body, str):
                    self._write(wire.error_reply(None, wire.INVALID_REQUEST, body))
                else:
                    self._forward(body)
            self._is_closing |= not data
        self._let_go(self._socket)
        for reader in self._readers:
            reader.join()

    def _forward(self, body: bytes, *, is_repeat: bool = False) -> None:
        message = _parse(body)
        if message.get("method") == "exit":
            self._is_closing = True
            return
        with self._mutex:
            is_request = "method" in message and isinstance(message.get("id"), str | int)
            request_id = message["id"] if is_request else None
            for _ in range(2):
                connection = self._socket or self._attach(daemon_client.wait_for_daemon(self._home, self._cwd, 10))
                unanswered = self._unanswered
                if is_request:
                    unanswered[request_id] = None if is_repeat else body
                try:
                    connection.sendall(wire.frame(body))
                    break
                except OSError:
                    # The daemon was gone before it got this, so the next one can be asked.
                    unanswered.pop(request_id, None)
                    self._let_go(connection)
            with suppress(LookupError, TypeError):
                self._remember(message)

    def _remember(self, message: Json) -> None:
        method = message.get("method")
        params = message.get("params") or {}
        if method == "initialize":
            self._initialize = {**message, "id": _REPLAYED}
        elif method == "textDocument/didOpen":
            self._documents[params["textDocument"]["uri"]] = message
        elif method == "textDocument/didChange":
            opened = self._documents[params["textDocument"]["uri"]]["params"]["textDocument"]
            opened.update(params["textDocument"], text=params["contentChanges"][-1]["text"])
        elif method == "textDocument/didClose":
            del self._documents[params["textDocument"]["uri"]]

    def _attach(self, daemon: daemon_client.Link | None) -> socket.SocketType:
        if daemon:
            connection = daemon.socket
        else:
            from notewell.daemon.server import serve_alone

            connection, theirs = socket.socketpair()
            threading.Thread(target=serve_alone, args=(self._home, theirs), daemon=True).start()
        connection.settimeout(None)
        self._socket = connection
        self._unanswered = {}
        pid = daemon.about["pid"] if daemon else None
        reader = threading.Thread(target=self._read, args=(connection, self._unanswered, pid), daemon=True)
        self._readers = [*(each for each in self._readers if each.is_alive()), reader]
        reader.start()
        if self._initialize:
            with suppress(OSError):
                connection.sendall(b"".join(map(wire.frame, [self._initialize, *self._documents.values()])))
        return connection

    def _read(self, connection: socket.SocketType, unanswered: Unanswered, pid: int | None) -> None:
        frames = wire.FrameReader()
        with suppress(OSError):
            while data := self._receive(connection, pid):
                for body in frames.feed(data):
                    self._relay(connection, unanswered, body if isinstance(body, bytes) else b"")
        self._let_go(connection)
        connection.close()
        for request_id, request in list(unanswered.items()):
            method = str(_parse(request or b"").get("method")).removeprefix("memory/")
            if request and not self._is_closing and daemon_client.is_repeatable(method):
                self._forward(request, is_repeat=True)
                continue
            text = "The daemon stopped before it answered. Try again; `notewell log` shows what was done."
            self._write(wire.error_reply(request_id, wire.INTERNAL_ERROR, text))
        self._await_successor()

    def _receive(self, connection: socket.SocketType, pid: int | None) -> bytes:
        """Empty once the daemon has gone. Wine may leave a killed daemon's socket open, so silence is looked into."""
        while not select.select([connection], [], [], _LOOK_SECONDS)[0]:
            # One that said it was stopping has been let go, and still sends its last replies.
            if pid and self._socket is connection and not daemon_client.is_serving(self._home, pid):
                return b""
        return connection.recv(1 << 20)

    def _relay(self, connection: socket.SocketType, unanswered: Unanswered, body: bytes) -> None:
        message = _parse(body)
        if message.get("method") == "daemon/stopping":
            threading.Thread(target=self._let_go, args=(connection,), daemon=True).start()
        elif message.get("id") == _REPLAYED:
            change = {"folder": self._home, "action": "files"}
            self._write({"jsonrpc": "2.0", "method": "memory/changed", "params": change})
        elif message:
            if "method" not in message:
                unanswered.pop(message.get("id"), None)
            self._write(body)

    def _let_go(self, connection: socket.SocketType | None) -> None:
        """Sends no more on a connection. Its replies are still read."""
        with self._mutex:
            if self._socket is connection:
                self._socket = None
            if connection:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_WR)

    def _await_successor(self) -> None:
        # A stopped daemon stays stopped until someone needs it; notifications resume once one is back.
        while not self._is_closing and not self._socket and not daemon_client.daemon_is_forbidden():
            with self._mutex:
                if not self._socket and (daemon := daemon_client.connect(self._home, self._cwd)):
                    self._attach(daemon)
            time.sleep(0.5)

    def _write(self, message: object) -> None:
        with self._output, suppress(OSError):
            sys.stdout.buffer.write(wire.frame(message))
            sys.stdout.buffer.flush()


def _parse(body: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        message = json.loads(body)
        if isinstance(message, dict):
            return message
    return {}


def serve(home: str) -> None:
    Relay(home).run()
    os._exit(0)
