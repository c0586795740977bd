"""One project's memory as a framework uses it: switched on, seeded and synced, and asked within a time limit."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from notewell.errors import NotewellError
from notewell.exchange.files import seeds
from notewell.integrations.calls import Call, report
from notewell.log import log
from notewell.memory import Memory
from notewell.notes.format.keys import sha1
from notewell.notes.store.files import make_folder, write_text
from notewell.notes.store.home import find_home, read_state
from notewell.notes.store.identity import locate
from notewell.notes.store.settings import parse_value
from notewell.results import Imported, Synced

T = TypeVar("T")
AnyPath = str | os.PathLike[str]

_SYNC_SECONDS = 300


@dataclass(frozen=True)
class Options:
    framework: str
    home: str
    seed: Path | None
    namespace: str | None
    timeout: float

    @staticmethod
    def checked(
        framework: str, home: AnyPath | None, seed: AnyPath | None, namespace: str | None, timeout: float
    ) -> "Options":
        """A mistake in the program is raised now, while its author is looking."""
        if not isinstance(timeout, int | float) or not 0 < timeout <= 3600:
            raise NotewellError("The timeout must be a number of seconds, above 0 and at most 3600.", "invalid")
        if namespace:
            parse_value("sync.namespace", namespace, "project")
        path = None if seed is None else Path(seed).expanduser().absolute()
        if path:
            seeds.read(path)
        return Options(framework, find_home(home), path, namespace, timeout)


class AttachedMemory:
    """One that `is_private` takes in the namespace's notes, and sends none of its own."""

    def __init__(self, project: AnyPath, options: Options, *, is_private: bool = False) -> None:
        self.project, self._options, self._is_private = os.path.abspath(project), options, is_private
        self._starting, self._syncing = threading.Lock(), threading.Lock()
        self._is_started = False
        self._next_sync = 0.0

    @classmethod
    def started(cls, project: AnyPath, options: Options) -> "AttachedMemory":
        folder = os.path.abspath(os.path.expanduser(project))
        if locate(folder, os.path.expanduser("~")) is None:
            raise NotewellError(f"{folder} is your home folder or a drive's root. Name a project's.", "no_project")
        attached = cls(folder, options)
        attached.call("Starting memory", lambda: None).result()
        return attached

    def start(self) -> None:
        """Every call begins with this, which does its work once. If it fails, the next call tries again."""
        with self._starting:
            if self._is_started:
                return
            if self._is_private:
                make_folder(Path(self.project))
            memory = self.memory()
            status = memory.status()
            # A project that has a state was on before, so somebody has switched it off.
            if status.project is None or not read_state(status.folder):
                status = memory.on()
            if status.enabled:
                self._seed(Path(status.folder))
            else:
                log.warning("Memory is switched off for %s. To use it, run `notewell on` there.", status.project)
            self._is_started = True
            if status.enabled and self._options.namespace:
                # Half of the time is left for the call that is waiting, whatever the server does.
                Call("The first sync", self._sync_if_due, self._options.timeout / 2).result()

    def memory(self, session: str | None = None, *, front: str = "hook", deadline: float | None = None) -> Memory:
        """The `front` is hook for what happens around a turn, and tool for what the agent itself saves."""
        source = f"{front}:{self._options.framework}"
        return Memory(self.project, home=self._options.home, source=source, session=session, deadline=deadline)

    def call(self, what: str, job: Callable[[], T]) -> Call[T]:
        def whole() -> T:
            self.start()
            return job()

        return Call(what, whole, self._options.timeout, then=self._sync_if_due)

    def brief(self, session: str, prompt: str, by_user: bool, has_forgotten: Callable[[], bool]) -> Call[str]:
        """What to tell the model with this prompt. If it `has_forgotten` what it was told, it is told again."""
        deadline = time.time() + self._options.timeout

        def job() -> str:
            if time.time() > deadline:
                return ""
            moment = "restart" if has_forgotten() else "prompt"
            context = self.memory(session, deadline=deadline).context(prompt, moment=moment, by_user=by_user)
            return "\n".join(filter(None, [context.text, context.reminder]))

        return self.call("Recalling", job)

    def record(self, session: str, prompt: str, answer: str, by_user: bool) -> None:
        """For a job of `call`."""
        if self.memory(session).record(prompt, answer, by_user=by_user).notes:
            self.push_soon()

    def push_soon(self) -> None:
        if not self._is_private:
            self._next_sync = 0

    def _seed(self, folder: Path) -> None:
        """Once for each content, or every start would bring back the notes that were forgotten or edited."""
        if not (seed := self._options.seed):
            return
        try:
            marker = folder / ".internal" / f"seeded-{sha1(seed.read_bytes().hex(), 20)}"
            if not marker.exists():
                _report_skipped("Seeding", self.memory().seed(seed, scope="project"))
                write_text(marker, "")
        except (NotewellError, OSError) as error:
            report("Seeding", error)

    def _sync_if_due(self) -> None:
        """It loops, since notes can be saved while it is at work."""
        while self._is_sync_due() and self._syncing.acquire(blocking=False):
            self._next_sync = time.monotonic() + _SYNC_SECONDS
            try:
                for direction in ["pull"] if self._is_private else ["pull", "push"]:
                    _report_skipped("Syncing", self.memory().sync(direction, namespace=self._options.namespace))
            except Exception as error:
                report("Syncing", error)
            finally:
                self._syncing.release()

    def _is_sync_due(self) -> bool:
        return self._is_started and bool(self._options.namespace) and time.monotonic() >= self._next_sync


def _report_skipped(what: str, reply: Imported | Synced) -> None:
    for each in reply.skipped:
        place = f"{each.path}, line {each.line}" if each.line else each.path
        log.warning("%s skipped %s: %s", what, place, each.reason)
