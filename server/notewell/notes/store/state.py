"""A project's small JSON files: Kilo's state and manifest, and our notewell.json."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from notewell.errors import NotewellError, remedy
from notewell.notes.format.model import INBOX, TEMPLATES, timestamp
from notewell.notes.store.files import make_folder, write_json, write_text
from notewell.notes.store.home import read_object, read_state
from notewell.notes.store.identity import Place

FORMAT = 1

_FRESH_STATE = {
    "version": 1,
    "enabled": False,
    "scope": "project",
    "autoInject": True,
    "autoConsolidate": True,
    "verbose": False,
    "capture": {
        "mode": "selective",
        "turnClose": True,
        "explicit": True,
        "maxOpsPerRun": 16,
        "minIntervalMs": 300000,
        "timeoutMs": 30000,
    },
}


def read_own(folder: Path) -> dict[str, Any]:
    """The content of notewell.json. A folder of a newer format is refused before anything touches it."""
    own = read_object(str(folder / "notewell.json"), remedy("Your notes are intact; {} repairs it.", "on"))
    if not isinstance(own.get("format", FORMAT), int) or own.get("format", FORMAT) > FORMAT:
        raise NotewellError(
            f"{folder} was written by a newer Notewell (format {own['format']}). Upgrade Notewell to open it.", "newer"
        )
    return own


def update_own(folder: Path, **fields: object) -> None:
    """Sets fields of notewell.json, or drops those given None."""
    own = {"format": FORMAT, **read_own(folder), **fields}
    write_json(folder / "notewell.json", {name: value for name, value in own.items() if value is not None})


def update_state(folder: Path, **fields: bool) -> None:
    write_json(folder / "state.json", {**_FRESH_STATE, **read_state(str(folder)), **fields})


def read_manifest(folder: Path) -> dict[str, Any]:
    return read_object(str(folder / "manifest.json"), remedy("{} repairs it.", "on"))


def repair(folder: Path) -> list[str]:
    """Sets damaged files aside, so that fresh ones can be written. Returns a warning for each."""
    readers: dict[str, Callable[[Path], object]] = {
        "notewell.json": read_own,
        "state.json": lambda path: read_state(str(path)),
        "manifest.json": read_manifest,
    }
    warnings = []
    for name, read in readers.items():
        try:
            read(folder)
        except NotewellError as error:
            if error.code != "damaged":
                raise
            copy = (folder / name).rename(folder / f"{name}.bad-{int(time.time() * 1000)}")
            warnings.append(f"{name} was damaged, so its settings are back at their defaults. It is kept as {copy}.")
    return warnings


def create(folder: Path, place: Place | None) -> None:
    """Writes whichever of a folder's first files are missing. The user scope has no place."""
    make_folder(folder)
    for name, content in {**TEMPLATES, ".gitignore": "*\n!.gitignore\n"}.items():
        if name != INBOX and not (folder / name).exists():
            write_text(folder / name, content)
    if place and not read_manifest(folder):
        manifest = {"kind": "kilo-memory", "version": 1, "display": place.name, "canonical": place.canonical}
        write_json(folder / "manifest.json", {**manifest, "folder": folder.name, "createdAt": timestamp()})
    if not read_own(folder):
        update_own(folder)
