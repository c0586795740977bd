"""Project memory for coding agents. `Memory` is the way in."""

from __future__ import annotations

# Hooks import this package on every prompt, so even `typing` is too slow to import here.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from notewell.errors import NotewellError
    from notewell.memory import Memory
    from notewell.notes.format.model import Digest, Note

__version__ = "0.3.0"
__all__ = ["Digest", "Memory", "Note", "NotewellError"]

_MODULES = {"Digest": "notes.format.model", "Memory": "memory", "Note": "notes.format.model", "NotewellError": "errors"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'notewell' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"notewell.{_MODULES[name]}"), name)
