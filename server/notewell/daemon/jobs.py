"""Work that follows the replies, on a thread of its own."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from notewell.log import log_failure
from notewell.notes.project.scheduler import EditorModel, Job, Scheduler

_DERIVED_DELAY, _DERIVED_PATIENCE = 0.25, 2
_SYNC_PATIENCE = 10


class _Waiting(NamedTuple):
    due: float
    latest: float
    job: Job


class Jobs:
    """Jobs that wait under one name run once. The thread sleeps while there is none.

    Adding a job again puts it off, by up to `patience` seconds in all, so that it does not slow a burst of calls.
    """

    def __init__(self, patience: float = 0) -> None:
        self._patience = patience
        self._waiting: dict[str, _Waiting] = {}
        self._changed = threading.Condition()
        self._is_running = False
        threading.Thread(target=self._work, daemon=True).start()

    def add(self, name: str, job: Job, delay: float) -> None:
        with self._changed:
            due = time.monotonic() + delay
            latest = due + self._patience
            latest = min(latest, self._waiting[name].latest) if name in self._waiting else latest
            self._waiting[name] = _Waiting(min(due, latest), latest, job)
            self._changed.notify_all()

    def cancel(self) -> None:
        with self._changed:
            self._waiting.clear()

    def is_busy(self) -> bool:
        with self._changed:
            return self._is_running or bool(self._waiting)

    def finish(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_running and not self._waiting, seconds)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._is_running = False
                self._changed.notify_all()
                while (wait := self._next_in()) is None or wait > 0:
                    self._changed.wait(wait)
                name = min(self._waiting, key=lambda each: self._waiting[each].due)
                job = self._waiting.pop(name).job
                self._is_running = True
            try:
                job()
            except Exception as error:
                log_failure(name.split()[0], error)

    def _next_in(self) -> float | None:
        return min(each.due for each in self._waiting.values()) - time.monotonic() if self._waiting else None


class DaemonScheduler(Scheduler):
    """Derived work follows the replies, and model calls and syncs have threads of their own.

    One that serves a single client `is_alone`: it ends with that client, so it puts off nothing that must be done.
    """

    is_daemon = True

    def __init__(self, find_editor: Callable[[], EditorModel | None], *, is_alone: bool) -> None:
        super().__init__()
        self.jobs, self.model_calls = Jobs(_DERIVED_PATIENCE), Jobs()
        self.syncs, self.reminders = Jobs(_SYNC_PATIENCE), Jobs(math.inf)
        self._find_editor = find_editor
        self._is_alone = is_alone

    def soon(self, name: str, job: Job) -> None:
        if self._is_alone:
            job()
        else:
            self.in_background(name, job)

    def in_background(self, name: str, job: Job) -> None:
        self.jobs.add(name, job, _DERIVED_DELAY)

    def call_model(self, name: str, job: Job, delay: float) -> None:
        self.model_calls.add(name, job, delay)

    def sync(self, name: str, job: Job, delay: float) -> None:
        self.syncs.add(name, job, delay)

    def later(self, name: str, job: Job, delay: float) -> None:
        self.reminders.add(name, job, delay)

    def editor_model(self) -> EditorModel | None:
        return self._find_editor()
