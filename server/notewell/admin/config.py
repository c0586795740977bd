"""Reading and changing settings."""

from __future__ import annotations

from dataclasses import replace

from notewell.errors import NotewellError
from notewell.exchange.sync import setting
from notewell.notes.privacy.secrets import refuse_secrets
from notewell.notes.project.opening import Caller
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.notes.store import state
from notewell.notes.store.locks import file_lock
from notewell.notes.store.settings import Settings, Value, find_setting, parse_value, read_settings, write_global
from notewell.results import Config
from notewell.sessions.learning import expiring
from notewell.sessions.model import calls

_DAY_SECONDS = 86400


def configure_project(view: View, key: str | None, value: Value | None, unset: bool) -> Config:
    project = view.project
    if _is_change(key, value, unset) and key:
        chosen = None if unset else _checked(key, value, "project")
        with writing(view, need_on=False) as transaction:
            stored = project.own.get("settings")
            settings = {**(stored if isinstance(stored, dict) else {}), key: chosen}
            transaction.update_own(
                "config", settings={name: each for name, each in settings.items() if each is not None}
            )
            if key in ("retention.said", "capture.strategy") and project.enabled:
                expiring.expire(view)
        calls.plan(project)
        if key == "search.model" and project.enabled and (embedder := project.runtime.embedder(project.settings)):
            embedder.retry()
    return _reply(project.settings, key)


def configure_home(caller: Caller, key: str | None, value: Value | None, unset: bool) -> Config:
    runtime, said = caller.runtime, list[str]()
    # A file that cannot be read is not written to.
    read_settings(runtime.home)
    if _is_change(key, value, unset) and key:
        chosen = None if unset else _checked(key, value, "global")
        if key == "sync.remote" and chosen:
            setting.check(caller, str(chosen))
        with file_lock(runtime.home / "locks" / "config.lock", 10):
            write_global(runtime.home / "config.toml", key, chosen)
        if key == "scopes.user" and chosen:
            state.create(runtime.home / "user", None)
        if key == "sync.remote" and chosen:
            said = [*setting.begin(caller, str(chosen))]
        runtime.announce(runtime.home, action="config")
    reply = _reply(read_settings(runtime.home), key)
    notice = setting.WHAT_IS_SENT if key == "sync.remote" and not unset else None
    return replace(reply, notice=notice, warnings=[*reply.warnings, *said])


def _is_change(key: str | None, value: Value | None, unset: bool) -> bool:
    if (key is None and (value is not None or unset)) or (unset and value is not None):
        raise NotewellError("Give a key and a value, or a key and --unset.", "invalid")
    if key is not None:
        find_setting(key)
    return unset or value is not None


def _checked(key: str, value: Value | None, level: str) -> Value:
    refuse_secrets(str(value))
    return parse_value(key, value, level)


def _reply(settings: Settings, key: str | None) -> Config:
    names, warnings = [key] if key else list(settings.values), [*settings.warnings]
    if key and key.startswith("retention.") and 0 < settings.seconds(key) < _DAY_SECONDS:
        warnings.append(f"That is under a day. A number without a unit is seconds; for days, write `{key} 30d`.")
    return Config(
        settings={name: settings.values[name] for name in names},
        origins={name: settings.origins[name] for name in names},
        key=key,
        value=settings.values[key] if key else None,
        warnings=warnings,
    )
