"""The embedding model's life in one process: loaded on a thread, which then computes vectors in the background."""

from __future__ import annotations

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol
from weakref import WeakSet

from notewell.errors import NotewellError
from notewell.notes.index.model_files import ModelFiles

if TYPE_CHECKING:
    from notewell.notes.index.encoder import Encoder


class Backlog(Protocol):
    def work(self) -> bool:
        """Computes the next few missing vectors. Returns whether there were any."""


class Embedder:
    """`encoder` is None until the model has loaded. No thread runs while there is nothing to do."""

    def __init__(self, files: ModelFiles, on_change: Callable[[], object]) -> None:
        self.files = files
        self.encoder: Encoder | None = None
        self._on_change = on_change
        self._problem = _missing_runtime()
        self._behind: WeakSet[Backlog] = WeakSet()
        self._changed = threading.Condition()
        self._is_working = self._is_exiting = False
        # The interpreter must not shut down while the thread is inside ONNX Runtime.
        atexit.register(self._finish)

    def start(self, vectors: Backlog | None = None) -> None:
        """Loads the model if that is still to do, and then brings these vectors up to date."""
        with self._changed:
            if vectors is not None:
                self._behind.add(vectors)
            if self._is_working or self._problem or (self.encoder and not self._behind):
                return
            if self.encoder or self.files.find() or self.files.is_fetching():
                self._is_working = True
                threading.Thread(target=self._work, daemon=True).start()

    def retry(self) -> None:
        self._problem = _missing_runtime()
        if not self._problem:
            self.files.fetch()

    def wait(self, seconds: float | None) -> None:
        """Until the model has loaded or failed, and no vectors are behind."""
        with self._changed:
            self._changed.wait_for(lambda: not self._is_working, seconds)

    def state(self) -> str:
        """Of a model that has not loaded: loading, downloading or unavailable."""
        if self._problem:
            return "unavailable"
        if self.files.find():
            return "loading"
        return "downloading" if self.files.is_fetching() else "unavailable"

    def obstacle(self) -> str | None:
        """Why the model is not there to be used."""
        if self.encoder:
            return None
        return self._problem or ("the model is loading" if self.files.find() else self.files.absence())

    def _work(self) -> None:
        try:
            self._load()
            while vectors := self._next():
                with suppress(NotewellError, OSError):
                    if vectors.work():
                        self.start(vectors)
        except Exception as error:
            self._problem = f"{self.files.name} does not run ({type(error).__name__}). Check search.model"
            self.encoder = None
            self._next()

    def _load(self) -> None:
        if self.encoder:
            return
        while not self.files.find() and self.files.is_fetching() and not self._is_exiting:
            time.sleep(0.2)
        if found := self.files.find():
            from notewell.notes.index.encoder import Encoder

            self.encoder = Encoder(*found)
        self._on_change()

    def _next(self) -> Backlog | None:
        with self._changed:
            vectors = self._behind.pop() if self._behind and self.encoder and not self._is_exiting else None
            self._is_working = vectors is not None
            self._changed.notify_all()
            return vectors

    def _finish(self) -> None:
        self._is_exiting = True
        self.wait(10)


def _missing_runtime() -> str | None:
    return None if find_spec("onnxruntime") else "onnxruntime is not installed. Install it, or use Python 3.14 or older"
