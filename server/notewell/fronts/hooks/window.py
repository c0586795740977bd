"""Handing a notice to the editor's window. Its chat would show one only as a folded warning, or through a model."""

from __future__ import annotations

import json
import os
import time

from notewell.agents.events import Json
from notewell.limits import patient
from notewell.notes.store.home import private

_WAIT_SECONDS, _PAUSE_SECONDS = 1.0, 0.005


def hand_over(storage: str, notice: Json, deadline: float) -> bool:
    """Returns whether the window took it, by deleting its file. Otherwise that is deleted here, as it quotes notes."""
    path = os.path.join(storage, f"notice-{os.urandom(6).hex()}")
    end = min(time.time() + patient(_WAIT_SECONDS), deadline - 0.3)
    try:
        with open(path, "w", encoding="ascii", opener=private) as file:
            json.dump(notice, file)
        os.rename(path, path := f"{path}.json")
        while os.path.exists(path) and time.time() < end:
            time.sleep(_PAUSE_SECONDS)
        os.unlink(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError) and path.endswith(".json")
    return False
