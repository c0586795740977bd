"""When each agent last ran a hook, and with which variables."""

from contextlib import suppress
from pathlib import Path

from notewell.notes.format.model import timestamp
from notewell.notes.store.home import fired_file


def last_fired(home: str | Path) -> dict[str, str]:
    """By agent. One that never ran a hook is left out."""
    pattern = Path(fired_file(str(home), "*"))
    prefix = pattern.name.removesuffix("*")
    paths = sorted(pattern.parent.glob(pattern.name))
    return {path.name.removeprefix(prefix): timestamp(path.stat().st_mtime) for path in paths}


def switches_of(home: str | Path, agent: str) -> str:
    with suppress(OSError):
        return Path(fired_file(str(home), agent)).read_text("utf-8", "replace")
    return ""
