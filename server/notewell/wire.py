"""What the daemon and its clients agree on: frames, error codes and where to meet. It stays light, for hooks."""

from __future__ import annotations

import json
import os
import re
import stat
import sys

from notewell.notes.format.keys import sha1

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
REFUSED = -32803

_HEADER_BYTES = 8192
# macOS allows a socket's path 104 bytes, and Linux 108.
_SOCKET_PATH_BYTES = 100


class FrameReader:
    """Splits a stream into bodies. A bad frame gives a message instead, and the next frame is found again."""

    def __init__(self, limit: int | None = None) -> None:
        self._limit = limit
        self._buffer = bytearray()
        self._length: int | None = None
        self._skip = 0

    def feed(self, data: bytes) -> list[bytes | str]:
        """Empty data marks the end of the stream."""
        skipped = min(self._skip, len(data))
        self._skip -= skipped
        self._buffer += data[skipped:]
        frames: list[bytes | str] = []
        while (frame := self._next()) is not None:
            frames.append(frame)
        if not data and (self._buffer.strip() or self._length is not None):
            frames.append("The stream ended inside a frame. Each message needs a Content-Length header.")
            self._buffer.clear()
            self._length = None
        return frames

    def _next(self) -> bytes | str | None:
        buffer = self._buffer
        if self._length is None:
            end = re.search(rb"(?<=[^\r\n])\r?\n\r?\n", buffer)
            if not end:
                if len(buffer) <= _HEADER_BYTES:
                    return None
                del buffer[:-200]
                return "No header was found. Each message needs a Content-Length header."
            lengths = re.findall(rb"(?i)content-length:[ \t]*(\d{1,18})[ \t]*\r?\n", buffer[: end.end()])
            size, lengths = end.end(), [int(length) for length in lengths]
            del end, buffer[:size]
            if not lengths:
                return "The header has no valid Content-Length."
            if self._limit is not None and lengths[-1] > self._limit:
                self._skip = max(lengths[-1] - len(buffer), 0)
                del buffer[: lengths[-1]]
                return f"The frame is over {self._limit:,} bytes. Send less at a time."
            self._length = lengths[-1]
        if len(buffer) < self._length:
            return None
        body = bytes(buffer[: self._length])
        del buffer[: self._length]
        self._length = None
        return body


def frame(message: object) -> bytes:
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def error_reply(request_id: object, code: int, message: str, data: object = None) -> dict[str, object]:
    error = {"code": code, "message": message} | ({"data": data} if data else {})
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


def unexpected(error: BaseException) -> str:
    """Words a bug for the user, without the exception's text, which may hold a note."""
    return f"Notewell failed with an unexpected {type(error).__name__}. Your notes are intact; run `notewell doctor`."


def endpoint_file(home: str) -> str:
    """Where the running daemon says how to reach it."""
    return os.path.join(home, "daemon", "endpoint.json")


def socket_path(home: str) -> str:
    path = os.path.join(home, "daemon", "socket")
    if sys.platform == "win32" or len(os.fsencode(path)) <= _SOCKET_PATH_BYTES:
        return path
    # Not TMPDIR: clients with different environments must still meet.
    return f"/tmp/notewell-{os.getuid()}/{sha1(home, 16)}"


def is_private(folder: str) -> bool:
    status = os.lstat(folder)
    if sys.platform == "win32":
        return True
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077


def version_order(version: object) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", str(version))[:3]]
