"""A hook's promise to its agent: it exits with 0, in time. The clock starts before the hook imports anything else."""

from __future__ import annotations

import _thread
import os
import time

from notewell.limits import patient

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SECONDS = 1.7
# Codex ends a hook after three seconds.
_GRACE_SECONDS = 0.8


class Deadline:
    """Once it has passed, `if_late` gets a moment to save what it can, and the process exits."""

    def __init__(self, passed: float | None = None) -> None:
        """One that has `passed` is that of a hook whose agent no longer waits, and takes no answer."""
        self.time = passed or time.time() + patient(_SECONDS)
        self.if_late: Callable[[], object] = lambda: None
        # It is written at the exit, if nothing else has been.
        self.last_word = b""
        self._answering, self._leaving = _thread.allocate_lock(), _thread.allocate_lock()
        if passed:
            self._answering.acquire()
            return
        _thread.start_new_thread(self._after, (patient(_SECONDS), self._give_up))
        _thread.start_new_thread(self._after, (patient(_SECONDS + _GRACE_SECONDS), lambda: None))

    def answer(self, data: bytes) -> None:
        """Writes the hook's output, or raises. Only the first answer is written."""
        if not self._answering.acquire(blocking=False):
            raise TimeoutError
        while data:
            data = data[os.write(1, data) :]

    def exit(self) -> None:
        """If `if_late` has begun, it gets its moment first."""
        self._leaving.acquire()
        self._after(0, lambda: None)

    def _give_up(self) -> None:
        self._leaving.acquire()
        self.if_late()

    def _after(self, seconds: float, job: Callable[[], None]) -> None:
        time.sleep(seconds)
        try:
            job()
            if self.last_word:
                self.answer(self.last_word)
        finally:
            os._exit(0)
