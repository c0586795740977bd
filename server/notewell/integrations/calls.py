"""Calls to memory that an agent waits for only so long, and that cannot fail its turn."""

import asyncio
import atexit
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from notewell.errors import NotewellError
from notewell.log import log, log_failure

T = TypeVar("T")

_THREAD_NAME = "notewell-call"
_EXIT_SECONDS = 30


class Call(Generic[T]):
    """Starts a job on a thread. A job that is late still runs to its end, so a slow save is not a lost one.

    `then` follows on the same thread, and nobody waits for it.
    """

    def __init__(
        self, what: str, job: Callable[[], T], timeout: float, then: Callable[[], object] | None = None
    ) -> None:
        self._what, self._timeout = what, timeout
        self._future: Future[T] = Future()
        threading.Thread(target=self._work, args=(job, then), name=_THREAD_NAME, daemon=True).start()

    def result(self) -> T | None:
        """None if the job failed or is late."""
        wait([self._future], self._timeout)
        return self._outcome()

    async def result_async(self) -> T | None:
        loop, finished = asyncio.get_running_loop(), asyncio.Event()
        self._future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(finished.set))
        timer = loop.call_later(self._timeout, finished.set)
        await finished.wait()
        timer.cancel()
        return self._outcome()

    async def confirmed(self) -> T:
        """For a change that a program asked for by name, which must hear of it if the change was not made."""
        await self.result_async()
        if not self._future.done():
            raise NotewellError(f"{self._what} is taking over {self._timeout:g} s. It goes on; check later.", "busy")
        return self._future.result()

    def _outcome(self) -> T | None:
        if not self._future.done():
            log.warning("%s is taking over %g s, so the agent goes on without it.", self._what, self._timeout)
            return None
        return None if self._future.exception() else self._future.result()

    def _work(self, job: Callable[[], T], then: Callable[[], object] | None) -> None:
        try:
            self._future.set_result(job())
        except Exception as error:
            report(self._what, error)
            self._future.set_exception(error)
        if then:
            then()


def report(what: str, error: Exception) -> None:
    """Only our own errors are sure to hold no secret in their text."""
    if isinstance(error, NotewellError):
        log.warning("%s failed: %s", what, error)
    else:
        log_failure(what, error)


@atexit.register
def _finish() -> None:
    """A script may end right after its last turn, which is still to be saved and pushed."""
    deadline = time.monotonic() + _EXIT_SECONDS
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME:
            thread.join(max(deadline - time.monotonic(), 0))
