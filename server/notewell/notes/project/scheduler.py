"""When the work that follows a call is done. The daemon has a scheduler of its own, which does it after the reply."""

from collections.abc import Callable

Job = Callable[[], object]
# Takes a model's name, the instructions and the input, and a time limit; returns the answer.
EditorModel = Callable[[str, tuple[str, str], float], str]


class Scheduler:
    """For a process that is no daemon. Jobs that wait under one name run once.

    One that `is_brief` answers and exits, so it loads the search model only when it is asked to wait for it.
    One that `awaits_daemon` starts a daemon as it exits, and leaves the model to that where it can.
    """

    is_daemon = False

    def __init__(self, *, is_brief: bool = False, awaits_daemon: bool = False) -> None:
        self.is_brief = is_brief
        self.awaits_daemon = awaits_daemon

    def soon(self, name: str, job: Job) -> None:
        """For what must be done."""
        job()

    def in_background(self, name: str, job: Job) -> None:
        """For what only makes later calls quicker or better. Without a daemon it is left undone."""

    def call_model(self, name: str, job: Job, delay: float) -> None:
        """Without a daemon, the turns wait for `flush`."""

    def sync(self, name: str, job: Job, delay: float) -> None:
        """Without a daemon, changes wait for `sync`."""

    def later(self, name: str, job: Job, delay: float) -> None:
        """For what a daemon does if it is still running by then."""

    def editor_model(self) -> EditorModel | None:
        return None
