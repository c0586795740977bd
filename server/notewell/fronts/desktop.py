"""Opening a folder or a file for the person at the terminal."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys

from notewell.errors import NotewellError
from notewell.notes.store.programs import find_program

_TAKE_A_LINE = ("vi", "vim", "nvim", "nano", "emacs", "micro", "kak")


def reveal(target: str) -> bool:
    """Hands a folder or a URL to the desktop. Returns whether anything took it."""
    if sys.platform == "win32":
        try:
            os.startfile(target)
        except OSError:
            # No program is registered for it, as for an obsidian:// address without Obsidian.
            return False
        return True
    has_desktop = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    opener = find_program("open" if sys.platform == "darwin" else "xdg-open") if has_desktop else None
    if opener:
        null = subprocess.DEVNULL
        subprocess.Popen([opener, target], stdin=null, stdout=null, stderr=null, start_new_session=True)
    return opener is not None


def edit(path: str, line: int) -> bool:
    """Runs the user's editor to its end. Returns whether there is one."""
    chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not chosen and sys.stdin.isatty():
        chosen = next(filter(find_program, ("sensible-editor", "nano", "vi", "notepad")), None)
    if not chosen:
        return False
    try:
        command = [chosen] if find_program(chosen) else shlex.split(chosen, posix=os.name != "nt")
        position = [f"+{line}"] if os.path.basename(command[0]) in _TAKE_A_LINE else []
        subprocess.run([find_program(command[0].strip('"')) or command[0], *command[1:], *position, path], check=False)
    except (OSError, ValueError, IndexError):
        raise NotewellError(f"The editor {chosen!r} could not be run. Set EDITOR, or open {path} yourself.") from None
    return True
