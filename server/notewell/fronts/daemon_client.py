"""A client's way to the methods: through the daemon, or in its own process. It stays light, for hooks."""

from __future__ import annotations

# `socket` would add nothing that is used here, and take a tenth of a hook's time to import.
import _socket as socket
import json
import os
import sys
import time

import notewell
from notewell import limits, wire
from notewell.errors import NotewellError
from notewell.notes.store.home import is_outside
from notewell.notes.store.hub_cache import cache_variables
from notewell.notes.store.identity import locate
from notewell.notes.store.strays import is_on_anywhere

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Json = dict[str, Any]


class Link:
    """One connection to the daemon. `about` is its answer to our hello."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.about: Json = {}
        self._reader = wire.FrameReader()

    def request(self, method: str, params: Json) -> Json:
        """Raises `NotewellError` for a refusal, and `OSError` if no answer comes."""
        data = wire.frame({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
        if len(data) > limits.FRAME_BYTES:
            raise NotewellError(f"The request is over {limits.FRAME_BYTES // limits.MB} MB. Send less.", "too_large")
        self.socket.sendall(data)
        while data := self.socket.recv(1 << 20):
            for body in self._reader.feed(data):
                message = json.loads(body) if isinstance(body, bytes) else {}
                if "error" in message:
                    error = message["error"]
                    raise NotewellError(error["message"], (error.get("data") or {}).get("code", "failed"))
                if message.get("id") == method and "result" in message:
                    result: Json = message["result"]
                    return result
        raise ConnectionResetError

    def __enter__(self) -> Link:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()


def call(home: str, name: str, params: Json, *, timeout: float | None = None) -> Json:
    """Runs `memory/<name>`. Without a daemon that answers in time, it does the work itself and starts one."""
    deadline = {"deadline": time.time() + timeout} if timeout else {}
    link = None if daemon_is_forbidden() else connect(home, params.get("cwd"), timeout / 3 if timeout else 3)
    if link:
        with link:
            try:
                link.socket.settimeout(max(deadline["deadline"] - time.time(), 0.01) if deadline else None)
                return link.request(f"memory/{name}", {**deadline, **params})
            except OSError:
                if not is_repeatable(name):
                    raise NotewellError(
                        "The daemon did not answer. See `notewell log` for what was done.", "daemon"
                    ) from None
    return call_here(home, name, params)


def is_repeatable(name: str) -> bool:
    """Whether a method may be run again after its reply was lost. The table is too slow to import before that."""
    from notewell.fronts.commands.table import COMMANDS

    return COMMANDS[name].repeatable if name in COMMANDS else name not in ("chat", "tool")


def call_here(home: str, name: str, params: Json, listener: Callable[[Json], object] | None = None) -> Json:
    """Runs it in this process. `listener` hears what an editor would."""
    import gc

    # Reading a large project makes many objects and no garbage, and the collector would walk them again and again.
    gc.set_threshold(50_000)
    try:
        from notewell.fronts.commands import methods
        from notewell.notes.project.runtime import Runtime
        from notewell.notes.project.scheduler import Scheduler

        runtime = Runtime.of(home)
        runtime.listeners += [listener] if listener else []
        runtime.scheduler = Scheduler(is_brief=True, awaits_daemon=not daemon_is_forbidden())
        return methods.call(home, name, params)
    finally:
        _start_if_on(home, str(params.get("cwd")))


def connect(home: str, cwd: object = None, timeout: float = 3, *, replace_older: bool = True) -> Link | None:
    """The running daemon, unless it is older than we are: that one is asked to make way."""
    link = None
    try:
        with open(wire.endpoint_file(home), "rb") as file:
            endpoint = json.load(file)
        link = Link(socket.socket(socket.AF_INET if "port" in endpoint else socket.AF_UNIX))
        link.socket.settimeout(timeout)
        if "port" in endpoint:
            link.socket.connect(("127.0.0.1", endpoint["port"]))
        elif wire.is_private(os.path.dirname(wire.socket_path(home))):
            link.socket.connect(wire.socket_path(home))
        link.about = link.request("daemon/hello", {"token": endpoint.get("token"), "cwd": cwd})
        # Whoever took over a dead daemon's port cannot know this, and gets no note or variable from us.
        if link.about.get("proof") != endpoint.get("proof"):
            raise ConnectionRefusedError
        if replace_older and wire.version_order(link.about["version"]) < wire.version_order(notewell.__version__):
            link.request("daemon/stop", {})
            raise ConnectionRefusedError
        variables = {name: os.environ[name] for name in link.about["variables"] if name in os.environ}
        variables |= cache_variables()
        link.socket.sendall(wire.frame({"jsonrpc": "2.0", "method": "daemon/environment", "params": variables}))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, NotewellError):
        if link:
            link.socket.close()
        return None
    return link


def start(home: str, cwd: str = "") -> None:
    """Starts a daemon, detached and holding none of our streams. Of several at once, all but one exit."""
    if daemon_is_forbidden():
        return
    import threading

    from notewell.notes.store.git import SYNC_VARIABLES, trust_variables
    from notewell.notes.store.programs import start_detached

    # It outlives this client, so it inherits only what Python and the system need, and no key.
    keep = ("PATH", "HOME", "LANG", "LC_", "PYTHON", "TZ", "SSL_", "LD_", "DYLD_", "SYSTEM", "USERPROFILE", "TEMP")
    environment = {name: value for name, value in os.environ.items() if name.upper().startswith(keep)}
    # With the place of the model's cache, it can read this project and load the model before it is asked to.
    environment |= cache_variables()
    environment |= {"NOTEWELL_FIRST_PROJECT": cwd, "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    passed = (*SYNC_VARIABLES, "NOTEWELL_PATIENCE")
    environment |= trust_variables() | {name: os.environ[name] for name in passed if name in os.environ}
    try:
        process = start_detached([sys.executable, "-X", "utf8", "-P", "-m", "notewell.daemon", home], environment)
    except OSError:
        return
    threading.Thread(target=process.wait, daemon=True).start()


def has_daemon(home: str) -> bool:
    """Whether a daemon holds the lock. It may still be starting, or hang."""
    from notewell.notes.store.locks import is_held

    return is_held(os.path.join(home, "daemon", "lock"))


def is_serving(home: str, pid: int) -> bool:
    """Whether that process is still the daemon. In doubt it is."""
    try:
        with open(wire.endpoint_file(home), "rb") as file:
            return json.load(file)["pid"] == pid and has_daemon(home)
    except (OSError, ValueError, LookupError, TypeError):
        return True


def wait_for_daemon(home: str, cwd: object, seconds: float) -> Link | None:
    if daemon_is_forbidden():
        return None
    if link := connect(home, cwd):
        return link
    start(home)
    deadline = time.monotonic() + seconds
    while link is None and time.monotonic() < deadline:
        time.sleep(0.05)
        link = connect(home, cwd)
    return link


def daemon_is_forbidden() -> bool:
    return os.environ.get("NOTEWELL_NO_DAEMON", "").lower() not in ("", "0", "false", "no")


def is_on(home: str, cwd: str) -> bool:
    """Whether there is memory to serve at this folder. Raises if its state cannot be read."""
    place = locate(cwd, os.path.expanduser("~"))
    if os.path.isdir(os.path.join(home, "user")) and is_outside(home, place):
        from notewell.notes.store.settings import read_settings

        return read_settings(home).flag("scopes.user")
    return place is not None and is_on_anywhere(home, place)


def _start_if_on(home: str, cwd: str) -> None:
    try:
        # Busy clients would otherwise start one with every call, and starve the one that is coming up.
        if not daemon_is_forbidden() and is_on(home, cwd) and not has_daemon(home):
            start(home, cwd)
    except (NotewellError, OSError):
        return
