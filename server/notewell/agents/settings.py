"""Reading an agent's settings, where several files may set one value."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from notewell.agents import jsonc
from notewell.agents.events import Json
from notewell.errors import Message, NotewellError
from notewell.notes.store.files import read_text


def settings_at(path: Path, parse: Callable[[str], object] = jsonc.loads) -> Json:
    """A file that is missing or blank sets nothing."""
    text = read_text(path) if path.is_file() else ""
    try:
        settings = parse(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise NotewellError(f"{path} cannot be read ({error}). Mend it.", "config") from None
    return settings if isinstance(settings, dict) else {}


def readable_settings_at(path: Path, parse: Callable[[str], object] = jsonc.loads) -> Json:
    """A file that cannot be read sets nothing either."""
    with suppress(NotewellError, OSError):
        return settings_at(path, parse)
    return {}


def value_in(settings: Any, *where: str) -> Any:
    for name in where:
        settings = settings.get(name) if isinstance(settings, dict) else None
    return settings


def deciding(layers: Mapping[Path, Json], *where: str) -> tuple[Path | None, object]:
    """The last of the files that sets a value, and that value."""
    for path, settings in reversed([*layers.items()]):
        if (value := value_in(settings, *where)) is not None:
            return path, value
    return None, None


def project_files(project: str | None, folder: str) -> list[Path]:
    """Where Claude Code and Copilot keep a project's settings, which outrank the user's."""
    return [Path(project, folder, name) for name in ("settings.json", "settings.local.json")] if project else []


def all_hooks_off(layers: Mapping[Path, Json]) -> str | None:
    """Claude Code and Copilot have the same switch."""
    path, is_off = deciding(layers, "disableAllHooks")
    return Message("Hooks are switched off.", f"Remove disableAllHooks from {path}.") if is_off else None
