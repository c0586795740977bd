"""Where things are in the home folder. Hooks import this, so it stays light; it creates nothing."""

from __future__ import annotations

import codecs
import json
import os

from notewell.errors import NotewellError
from notewell.notes.keys import sha1

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from notewell.store.identity import Place

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def find_home(given: str | os.PathLike[str] | None = None) -> str:
    path = given or os.environ.get("NOTEWELL_HOME")
    if not path:
        import platformdirs

        path = platformdirs.user_data_dir("notewell", appauthor=False)
    return os.path.realpath(os.path.expanduser(path))


def project_folder(home: str, place: Place) -> str:
    """The folder that a repository's memory is in, or will be."""
    linked = read_links(home).get(place.canonical)
    folder = os.path.join(home, "memory", os.path.basename(linked) if isinstance(linked, str) else place.folder_name)
    if linked or place.canonical.isascii() or os.path.isdir(folder):
        return folder
    # Under a Latin-1 locale, Notewell 0.1 named the folder after the path as that reads it.
    ending = "-" + sha1(os.fsencode(place.canonical).decode("latin-1"), 12)
    names = os.listdir(os.path.dirname(folder)) if os.path.isdir(os.path.dirname(folder)) else []
    return next((os.path.join(home, "memory", name) for name in names if name.endswith(ending)), folder)


def is_outside(home: str, place: Place | None) -> bool:
    """Whether a chat here is outside any project: in the user's home, or in a plain folder that never had memory."""
    return place is None or not (place.has_git or os.path.isdir(project_folder(home, place)))


def fired_file(home: str, agent: str) -> str:
    """Its modification time is when the agent last ran a hook."""
    return os.path.join(home, "daemon", f"fired-{agent}")


def read_links(home: str) -> dict[str, Any]:
    return read_object(os.path.join(home, "links.json"), "Mend it, or delete it and run `notewell link` again.")


def is_enabled(folder: str) -> bool:
    return read_state(folder).get("enabled") is True


def read_state(folder: str) -> dict[str, Any]:
    return read_object(os.path.join(folder, "state.json"), "Your notes are intact; `notewell on` repairs it.")


def read_object(path: str, remedy: str) -> dict[str, Any]:
    """A JSON file's object; an empty one if there is no file."""
    try:
        with open(path, "rb") as file:
            value = json.loads(decode(file.read())[0])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise NotewellError(f"{path} is damaged. {remedy}", "damaged")
    return value


def decode(data: bytes) -> tuple[str, str, bytes]:
    """The text, its encoding and its byte order mark. Raises `UnicodeError` rather than guess a code page."""
    encoding, mark = encoding_of(data)
    text = data[len(mark) :].decode(encoding)
    if text.count("\0") > 2 + len(text) // 50:
        raise UnicodeError("binary data")
    return text, encoding, mark


def encoding_of(data: bytes) -> tuple[str, bytes]:
    if b"\0" in data[:2] and data[:2] != b"\0\0":
        return "utf-16-be" if data[0] == 0 else "utf-16-le", b""
    return next(((name, mark) for mark, name in _MARKS if data.startswith(mark)), ("utf-8", b""))
