"""The daemon's life: listen, serve, and make way when it is idle, stopped or outdated."""

from __future__ import annotations

import asyncio
import ctypes
import gc
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import notewell
from notewell import runner, wire
from notewell.daemon.connection import Connection, Json
from notewell.daemon.jobs import DaemonScheduler
from notewell.daemon.watcher import watch
from notewell.errors import NotewellError
from notewell.exchange.sync import planning
from notewell.fronts.commands import methods
from notewell.log import log, log_failure, log_to, silence_libraries
from notewell.notes.index import model_files
from notewell.notes.project.opening import Caller, Project
from notewell.notes.project.runtime import Runtime
from notewell.notes.project.scheduler import EditorModel
from notewell.notes.store.boot_key import boot_key
from notewell.notes.store.files import delete, make_folder, stamp_of, write_json
from notewell.notes.store.git import SYNC_TOKENS, SYNC_VARIABLES
from notewell.notes.store.settings import read_settings
from notewell.sessions.model import calls

_AGENTS_FOLDERS = ["XDG_CONFIG_HOME", "APPDATA", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"]
_VARIABLES = ["HOME", "USERPROFILE", "XDG_DATA_HOME", *_AGENTS_FOLDERS, *model_files.VARIABLES]
_GRACE_SECONDS, _LONG_CALL_SECONDS = 5, 1
_TRIM_DELAY = 1


class Daemon:
    """Create it inside the running event loop. With no lock to `release`, it serves one client in its own process."""

    def __init__(self, home: str, release: Callable[[], None] | None = None) -> None:
        silence_libraries()
        self.home = home
        self.token: str | None = None
        self.runtime = Runtime.of(home)
        self.connections: set[Connection] = set()
        self._release = release
        self._loop = asyncio.get_running_loop()
        self._pool = ThreadPoolExecutor(8)
        self.runtime.scheduler = scheduler = DaemonScheduler(self._editor_model, is_alone=release is None)
        self._jobs, self._model_calls, self._syncs = scheduler.jobs, scheduler.model_calls, scheduler.syncs
        self._reminders = scheduler.reminders
        self._proof: str | None = None
        self._listener: asyncio.Server | None = None
        self._watching: threading.Event | None = None
        self._stopped = asyncio.Event()
        self._started = self._last_used = time.time()
        self.runtime.listeners.append(lambda change: self._loop.call_soon_threadsafe(self._announce, change))

    async def run(self) -> None:
        # On Windows the key lasts only while a process holds it.
        boot_key()
        self.runtime.environment = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        await self._listen()
        log.info("started: version %s, process %s", notewell.__version__, os.getpid())
        for name in (signal.SIGTERM, signal.SIGINT):
            with suppress(NotImplementedError):
                self._loop.add_signal_handler(name, self.stop)
        missing = self._missing_files()
        if first := os.environ.get("NOTEWELL_FIRST_PROJECT"):
            self._jobs.add("warm", partial(runner.warm, Caller(self.runtime, first, "daemon")), 0)
            if project := self._project_at(first):
                planning.plan(project, fetches=True)
        self._resume()
        while not self._stopped.is_set():
            idle = self._idle_seconds()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), min(idle or 10, 10))
            is_busy = self.connections or any(each.is_busy() for each in (self._jobs, self._model_calls, self._syncs))
            is_idle = not is_busy and time.time() - self._last_used >= idle > 0
            # If its files are gone, no client can find it any more.
            if is_idle or self._missing_files() != missing:
                self.stop()
        deadline = time.monotonic() + _GRACE_SECONDS
        # Clients that were let in just before the stop are served to the end.
        await asyncio.sleep(0.05)
        while any(each.is_working() or time.monotonic() < deadline for each in self.connections):
            await asyncio.sleep(0.02)
        for jobs in (self._model_calls, self._syncs, self._jobs):
            await asyncio.to_thread(jobs.finish, _GRACE_SECONDS)
        log.info("stopped")

    def stop(self) -> None:
        """Makes way for a successor at once. Requests under way still finish."""
        if self._stopped.is_set():
            return
        self._stopped.set()
        if self._listener:
            for path in (wire.endpoint_file(self.home), wire.socket_path(self.home)):
                with suppress(OSError):
                    delete(Path(path))
            self._listener.close()
        if self._release:
            self._release()
        self._model_calls.cancel()
        self._reminders.cancel()
        for connection in self.connections:
            connection.notify("daemon/stopping", {})

    async def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(self, reader, writer)
        self.connections.add(connection)
        try:
            await connection.serve()
        except Exception as error:
            log_failure("a connection", error)
        finally:
            self.connections.discard(connection)
            self._last_used = time.time()
            if self._watching and not any(each.is_editor for each in self.connections):
                self._watching.set()
                self._watching = None

    def handler(self, method: str) -> Callable[[Any], Awaitable[Json]] | None:
        group, _, name = method.partition("/")
        if group == "memory" and methods.find(name):
            return partial(self.in_thread, methods.call, self.home, name)
        return {"daemon/hello": self._hello, "daemon/status": self._status, "daemon/stop": self._stop}.get(method)

    async def in_thread(self, job: Callable[..., Any], *arguments: object) -> Any:
        began = time.monotonic()
        try:
            return await self._loop.run_in_executor(self._pool, job, *arguments)
        finally:
            # Only a long call leaves enough garbage to be worth the collector's pause.
            if time.monotonic() - began > _LONG_CALL_SECONDS:
                self._jobs.add("collect", gc.collect, _TRIM_DELAY / 2)
            self._jobs.add("trim", _trim_memory, _TRIM_DELAY)

    def learn(self, variables: object, cwd: object) -> None:
        """Takes a client's environment variables. They stay in memory, and a key serves only the project at `cwd`."""
        if not isinstance(variables, dict) or self.runtime.environment is None:
            return
        given = {name: value for name, value in variables.items() if isinstance(value, str)}
        self.runtime.environment.update((name, given[name]) for name in _VARIABLES if name in given)
        if project := self._project_at(cwd):
            known = self.runtime.variables.setdefault(project.folder, {})
            is_new_key = given.keys() - known.keys() - {*_VARIABLES, *SYNC_VARIABLES}
            known.update(given)
            if is_new_key:
                self._resume()

    def welcome_editor(self) -> None:
        self._resume()
        if self._watching is None:
            self._watching = threading.Event()
            threading.Thread(target=watch, args=(self.runtime, self._watching), daemon=True).start()

    async def _hello(self, params: object) -> Json:
        """Names the variables that a client at its `cwd` should send."""
        variables = list(_VARIABLES)
        if project := self._project_at(params.get("cwd") if isinstance(params, dict) else None):
            variables += [*SYNC_VARIABLES, *(SYNC_TOKENS if project.settings.text("sync.remote") else ())]
            variables += filter(None, [project.settings.text("model.key_env")])
            variables += (
                ["MEM0_API_KEY", "MEM0_API_BASE", "MEM0_HOST"] if project.settings.text("sync.namespace") else []
            )
        return {**await self._status(params), "proof": self._proof, "variables": [*dict.fromkeys(variables)]}

    def _project_at(self, cwd: object) -> Project | None:
        with suppress(NotewellError, OSError):
            return Project(Caller(self.runtime, cwd, "daemon")).load() if isinstance(cwd, str) else None
        return None

    def _resume(self) -> None:
        self._model_calls.add("resume", partial(calls.resume, self.runtime), 0)

    def _editor_model(self) -> EditorModel | None:
        languages = (each.language for each in list(self.connections) if each.language)
        return next((each.complete for each in languages if each.offers_models), None)

    async def _status(self, _: object) -> Json:
        return {
            "running": not self._stopped.is_set(),
            "pid": os.getpid(),
            "version": notewell.__version__,
            "home": self.home,
            "log": str(Path(self.home, "daemon", "daemon.log")),
            "uptime": round(time.time() - self._started),
            "connections": len(self.connections),
        }

    async def _stop(self, params: object) -> Json:
        self.stop()
        return await self._status(params)

    async def _listen(self) -> None:
        endpoint: Json = {"pid": os.getpid(), "version": notewell.__version__}
        Path(self.home, "daemon").chmod(0o700)
        if sys.platform == "win32" or self._setting("daemon.transport") == "tcp":
            self.token, self._proof = secrets.token_hex(16), secrets.token_hex(16)
            self._listener = await asyncio.start_server(self.accept, "127.0.0.1", 0, backlog=256)
            endpoint |= {"port": self._listener.sockets[0].getsockname()[1], "token": self.token, "proof": self._proof}
        else:
            path = Path(wire.socket_path(self.home))
            make_folder(path.parent)
            if not wire.is_private(str(path.parent)):
                raise PermissionError
            path.unlink(missing_ok=True)
            listening = socket.socket(socket.AF_UNIX)
            listening.bind(str(path))
            path.chmod(0o600)
            self._listener = await asyncio.start_unix_server(self.accept, sock=listening, backlog=256)
            endpoint["socket"] = str(path)
        write_json(Path(wire.endpoint_file(self.home)), endpoint, durable=False)

    def _announce(self, change: Json) -> None:
        for connection in self.connections:
            if connection.is_editor:
                connection.notify("memory/progress" if change["action"] == "progress" else "memory/changed", change)
            if connection.language and connection.language.features and change["action"] != "progress":
                connection.language.features.check_all()

    def _missing_files(self) -> list[bool]:
        return [stamp_of(path) is None for path in (wire.endpoint_file(self.home), wire.socket_path(self.home))]

    def _setting(self, name: str) -> object:
        with suppress(NotewellError):
            return read_settings(self.home).values[name]
        return None

    def _idle_seconds(self) -> int:
        with suppress(NotewellError):
            return read_settings(self.home).seconds("daemon.idle")
        return 60


def _trim_memory() -> None:
    """glibc keeps what a large read has freed, unless it is asked to give it back."""
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


def run(home: str, release: Callable[[], None]) -> None:
    async def main() -> None:
        await Daemon(home, release).run()

    log_to(Path(home, "daemon", "daemon.log"))
    try:
        # Windows' own loop stops listening for good if a client dies while it connects.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(main())
    except Exception as error:
        log_failure("the daemon", error)
    # Worker threads may be inside native code, where the interpreter cannot shut down safely.
    os._exit(0)


def serve_alone(home: str, connection: socket.socket) -> None:
    """Serves one connection in the client's own process, for when there can be no daemon."""

    async def main() -> None:
        await Daemon(home).accept(*await asyncio.open_connection(sock=connection))

    asyncio.run(main())
