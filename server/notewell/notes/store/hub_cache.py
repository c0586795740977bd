"""Where the Hugging Face client keeps its cache. That client is slow to import, and this stays light, for hooks."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

CACHE_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME")


def hub_folders(variable: Callable[[str], str | None], user_home: str) -> tuple[str, str]:
    """The client's home, and its cache of models."""
    home = variable("HF_HOME") or os.path.join(variable("XDG_CACHE_HOME") or f"{user_home}/.cache", "huggingface")
    cache = variable("HF_HUB_CACHE") or variable("HUGGINGFACE_HUB_CACHE") or os.path.join(home, "hub")
    return _expanded(home), _expanded(cache)


def cache_variables() -> dict[str, str]:
    """Those that are set, for the daemon, which has neither this folder nor the variables that they may name."""
    return {name: _expanded(os.environ[name]) for name in CACHE_VARIABLES if os.environ.get(name)}


def _expanded(path: str) -> str:
    return os.path.abspath(os.path.expandvars(os.path.expanduser(path)))
