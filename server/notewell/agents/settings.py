"""Reading an agent's settings, where several files may set one value."""

from collections.abc import Sequence
from pathlib import Path

from notewell.agents import jsonc
from notewell.store.files import read_text


def text_of(path: Path) -> str:
    """A settings file that is not there sets nothing."""
    return read_text(path) if path.is_file() else ""


def deciding(files: Sequence[Path], *where: str) -> tuple[Path | None, object]:
    """The last of the files that sets a value, and that value."""
    for path in reversed(files):
        if (value := jsonc.get(text_of(path), where)) is not None:
            return path, value
    return None, None


def all_hooks_off(user: Sequence[Path], project: str | None, folder: str) -> str | None:
    """Claude Code and Copilot have the same switch. A project's settings, in its `folder`, outrank the user's."""
    own = [Path(project, folder, name) for name in ("settings.json", "settings.local.json")] if project else []
    path, is_off = deciding([*user, *own], "disableAllHooks")
    return f"Hooks are switched off. Remove disableAllHooks from {path}." if is_off else None
