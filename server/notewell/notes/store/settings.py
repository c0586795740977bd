"""Every setting, and the two places that hold them: config.toml, and a project's notewell.json."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from notewell.errors import NotewellError, remedy
from notewell.notes.store.files import TextFile, make_folder, read_text, write_text

Value = bool | int | str

_BOOLEANS = {"true": True, "on": True, "yes": True, "1": True, "false": False, "off": False, "no": False, "0": False}
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}
_DURATION = (r"\d{1,9}[smhdwy]|0", "a duration such as 30s, 5m or 90d")
_RETENTION = (r"[1-9]\d{0,5}[smhdwy]|off", "a duration such as 90d, or off")
_TIMEOUT = (r"[1-9]\d{0,3}[sm]", "a duration such as 90s")
_MODEL = (
    r"none|\w[\w.-]*/\w[\w.-]*|(~|[A-Za-z]:)?[/\\].*",
    "none, a name on Hugging Face, or a folder's absolute path",
)
_SCOPES = (r"(project|team|user)(, ?(project|team|user))*", "a list such as project,user")
_URL = (r"(https?://[^\s@?#]+)?", "an http or https URL with no credentials in it")
_REMOTE = (
    r"(https?://(\w[\w.-]{0,19}@)?[^\s@?#]+|ssh://(\w[\w.-]*@)?[\w[][^\s@]+|(\w[\w.-]*@)?\w[\w.-]+:(?!//|:)[^\s@]+"
    r"|(file://|[A-Za-z]:)?[/\\][^\0\r\n]+)?",
    "a git URL with no password or token in it, or a bare repository's absolute path",
)
_MODEL_URL = (
    r"(https?://[^\s@?#]+(\?api-version=[\w.-]+)?)?",
    "an http or https URL with no credentials in it, and no query but ?api-version=",
)


@dataclass(frozen=True)
class Setting:
    """`form` is a pattern for a text value, and its description. `level` limits where it may be set."""

    default: Value
    form: tuple[str, str] = (r".{0,500}", "one line of text")
    level: str | None = None


def _choice(*names: str) -> tuple[str, str]:
    return ("|".join(names), "one of " + ", ".join(names))


SETTINGS = {
    "defaults.auto": Setting(True, level="global"),
    "capture.strategy": Setting("turn", _choice("turn", "assistant_only", "explicit")),
    "capture.marker": Setting("MEMORY:", (r"[^\s<>].{1,39}", "2 to 40 characters")),
    "capture.remind": Setting(True),
    "capture.review": Setting(False),
    "capture.interval": Setting("5m", _DURATION),
    "capture.daily_cap": Setting(50),
    "capture.max_digests": Setting(0),
    "rules.mode": Setting("pause", _choice("pause", "ask", "remind")),
    "model.api": Setting("openai", _choice("openai", "anthropic", "editor")),
    "model.url": Setting("", _MODEL_URL),
    "model.name": Setting(""),
    "model.key_env": Setting("", (r"([A-Za-z_]\w{0,63})?", "a variable's name")),
    "model.timeout": Setting("60s", _TIMEOUT),
    "model.context": Setting(0),
    "model.max_tokens": Setting(8000),
    "scopes.user": Setting(False, level="global"),
    "scopes.team": Setting(False, level="project"),
    "privacy.pii": Setting(False),
    "retention.project": Setting("off", _RETENTION),
    "retention.team": Setting("off", _RETENTION, "project"),
    "retention.user": Setting("off", _RETENTION, "global"),
    "retention.digests": Setting("off", _RETENTION),
    "retention.said": Setting("180d", _RETENTION),
    "sync.remote": Setting("", _REMOTE, "global"),
    "sync.namespace": Setting("", (r"[\w.:@/-]{0,100}", "one word"), "project"),
    "sync.host": Setting("", _URL),
    "sync.api": Setting("auto", _choice("auto", "hosted", "self-hosted")),
    "sync.scopes": Setting("project", _SCOPES),
    "search.model": Setting("Xenova/all-MiniLM-L6-v2", _MODEL),
    "daemon.idle": Setting("30m", _DURATION, "global"),
    "daemon.transport": Setting("auto", _choice("auto", "tcp"), "global"),
}


class Settings:
    """The values in force. A bad value in a file gives a warning and the default."""

    def __init__(self, shared: Mapping[str, Any], project: Mapping[str, Any] | None = None) -> None:
        self.values: dict[str, Value] = {name: setting.default for name, setting in SETTINGS.items()}
        self.origins = dict.fromkeys(SETTINGS, "default")
        self.warnings: list[str] = []
        for level, file, values in (("global", "config.toml", shared), ("project", "notewell.json", project or {})):
            for name, value in values.items():
                try:
                    self.values[name], self.origins[name] = parse_value(name, value, level), level
                except NotewellError as error:
                    self.warnings.append(f"{file}: {error}")

    def flag(self, name: str) -> bool:
        return self.values[name] is True

    def text(self, name: str) -> str:
        return str(self.values[name])

    def number(self, name: str) -> int:
        return int(self.values[name])

    def seconds(self, name: str) -> int:
        """A duration; 0 for `off`."""
        text = self.text(name)
        return int(text[:-1]) * _UNITS[text[-1]] if text[-1] in _UNITS else 0


def find_setting(name: str) -> Setting:
    if name not in SETTINGS:
        from rapidfuzz import process

        guess = process.extractOne(name, list(SETTINGS), score_cutoff=70)
        hint = f"Did you mean {guess[0]}?" if guess else remedy("{} lists them.", "config")
        raise NotewellError(f"There is no setting {name[:60]!r}.", "invalid", hint)
    return SETTINGS[name]


def parse_value(name: str, value: object, level: str) -> Value:
    setting = find_setting(name)
    if setting.level not in (None, level):
        how = "for all projects: add --global" if setting.level == "global" else "per project: leave out --global"
        raise NotewellError(f"{name} is set {how}.", "invalid")
    text = str(value).strip()
    if isinstance(setting.default, bool):
        if text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        expected = "true or false"
    elif isinstance(setting.default, int):
        if re.fullmatch(r"[0-9]{1,9}", text):
            return int(text)
        expected = "a whole number"
    else:
        pattern, expected = setting.form
        spellings = [text, text.lower()]
        if setting.form in (_DURATION, _RETENTION, _TIMEOUT):
            spellings.append(f"{text}s")
        for spelling in spellings:
            if isinstance(value, str | int) and re.fullmatch(pattern, spelling):
                return spelling
    raise NotewellError(f"{name} must be {expected}.", "invalid")


@lru_cache(4)
def parse_config(text: str, path: Path) -> dict[str, Any]:
    """The settings of config.toml by their dotted names."""
    import tomllib

    try:
        return dict(_flatten(tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        where = re.search(r"line \d+", str(error))
        raise NotewellError(
            f"{path} is not valid TOML ({where.group() if where else 'at its end'}). Mend it; text needs "
            "straight quotes, and a Windows path single ones.",
            "damaged",
        ) from None


def read_settings(home: str | Path, own: Mapping[str, Any] | None = None) -> Settings:
    """The global settings, under those in a project's notewell.json."""
    path, chosen = Path(home, "config.toml"), (own or {}).get("settings")
    try:
        text = TextFile(path).text()
    except NotewellError as error:
        raise NotewellError(error.message, "damaged") from None
    return Settings(parse_config(text, path) if text else {}, chosen if isinstance(chosen, dict) else None)


def write_global(path: Path, name: str, value: Value | None) -> None:
    """Sets or removes one value, and keeps the user's comments and layout."""
    import tomlkit

    text = read_text(path) if path.exists() else ""
    document = tomlkit.parse(text.replace("\r\n", "\n").replace("\r", "\n"))
    table, _, field = name.partition(".")
    holder: Any = document
    if name in document:
        field = name
    else:
        holder = document.setdefault(table, tomlkit.table())
    if not isinstance(holder, dict):
        raise NotewellError(f"{path} gives {table} a value, but it must be a table. Remove that line.", "damaged")
    if value is None:
        holder.pop(field, None)
    else:
        holder[field] = value
    make_folder(path.parent)
    write_text(path, tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n"))


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
