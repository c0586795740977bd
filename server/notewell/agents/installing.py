"""Putting our entries into an agent's files, and giving the user back what they had."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from notewell.agents import jsonc
from notewell.agents.agent import Agent, Entry, Launcher
from notewell.agents.events import Json
from notewell.errors import NotewellError
from notewell.notes.format.model import timestamp
from notewell.notes.store.files import decode_file, make_folder, read_bytes, write_files, write_json
from notewell.notes.store.home import read_object
from notewell.notes.store.programs import find_program


@dataclass(frozen=True)
class FileChange:
    """None stands for no file. `is_clean` means that the file had none of our entries before."""

    path: Path
    before: bytes | None
    after: bytes | None
    is_clean: bool
    purposes: tuple[str, ...]


def is_present(agent: Agent) -> bool:
    return agent.folder.is_dir() or find_program(agent.program) is not None


def plan(agent: Agent, launcher: Launcher, *, install: bool) -> list[FileChange]:
    """Changes nothing. If one file cannot be parsed, the whole agent is left alone."""
    by_file: dict[Path, list[Entry]] = {}
    for entry in agent.entries(launcher):
        by_file.setdefault(entry.path, []).append(entry)
    known = read_record(launcher.home, agent).get("files", {})
    changes = []
    for path, entries in by_file.items():
        before = read_bytes(path) if path.exists() else None
        text = decode_file(path, before or b"")
        try:
            removed = reduce(lambda text, entry: entry.remove(text), entries, text)
            due = [entry for entry in entries if removed == text or not entry.is_optional]
            wanted = reduce(lambda text, entry: entry.add(text), due, text) if install else removed
        except ValueError as error:
            raise NotewellError(f"{path} was left alone: {error}. Mend or move it, then try again.", "config") from None
        if wanted != text:
            after = wanted.encode(json.detect_encoding(before or b"")) if wanted else None
            if not install:
                after = _original(known.get(str(path), {}), before, after)
            changes.append(
                FileChange(path, before, after, removed == text, _purposes(due if install else entries, text, install))
            )
    return changes


def apply(agent: Agent, launcher: Launcher, changes: list[FileChange], *, install: bool) -> Path | None:
    """Returns the folder of the backups, if any file needed one."""
    record = read_record(launcher.home, agent)
    files, folders = record.get("files", {}), record.get("folders", [])
    backups = Path(launcher.home, "backups", f"{agent.name}-{timestamp().replace(':', '-')}")
    for number, change in enumerate(changes):
        backup = None if change.before is None else backups / f"{number}-{change.path.name}"
        if backup:
            make_folder(backups)
            write_files([(backup, change.before)])
        earlier = files.get(str(change.path), {})
        if change.is_clean:
            files[str(change.path)] = {"backup": backup and str(backup), "written": _hash(change.after)}
        elif earlier.get("written") == _hash(change.before):
            earlier["written"] = _hash(change.after)
        folders += [str(parent) for parent in change.path.parents if not parent.exists()]
        make_folder(change.path.parent)
    write_files((change.path, change.after) for change in changes)
    path = _record_path(launcher.home, agent)
    if install:
        make_folder(path.parent)
        write_json(path, {"python": launcher.python, "files": files, "folders": folders})
    else:
        for folder in sorted(folders, key=len, reverse=True):
            with suppress(OSError):
                Path(folder).rmdir()
        path.unlink(missing_ok=True)
    return backups if backups.exists() else None


def read_record(home: str, agent: Agent) -> Json:
    """What `install` did. Without it, `uninstall` still takes our entries out one by one."""
    with suppress(NotewellError):
        return read_object(str(_record_path(home, agent)), "")
    return {}


def installed_at(home: str, agent: Agent) -> str:
    """When `install` last changed the agent's files, or an empty text."""
    path = _record_path(home, agent)
    return timestamp(path.stat().st_mtime) if path.exists() else ""


def _purposes(entries: list[Entry], text: str, install: bool) -> tuple[str, ...]:
    """What the entries that change this text are for."""
    changing = [entry for entry in entries if (entry.add(text) if install else entry.remove(text)) != text]
    return tuple(dict.fromkeys(filter(None, (entry.purpose for entry in changing))))


def _original(known: Json, current: bytes | None, stripped: bytes | None) -> bytes | None:
    """The very bytes that the user had, if nobody has touched the file since we wrote it."""
    with suppress(OSError, ValueError):
        if known and known["written"] == _hash(current):
            return Path(known["backup"]).read_bytes() if known["backup"] else None
        if known and not known["backup"] and jsonc.get((stripped or b"").decode(), ()) in ({}, {"version": 1}):
            return None
    return stripped


def _record_path(home: str, agent: Agent) -> Path:
    return Path(home, "installed", f"{agent.name}.json")


def _hash(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()
