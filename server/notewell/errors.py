"""The one exception that users see, and messages that carry their remedy."""

from __future__ import annotations

import errno
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence


class Message(str):
    """A cause and what to do about it. As a text it is what a terminal shows; other front ends word its `parts`.

    A part is some words, and the command that stands for the `{}` in them, if any.
    """

    parts: tuple[tuple[str, str], ...]

    def __new__(cls, *parts: str) -> Message:
        message = super().__new__(cls, " ".join(filter(None, parts)))
        message.parts = tuple(each for part in parts if part for each in parts_in(part))
        return message


def remedy(words: str, command: str) -> Message:
    """The `command` is what follows `notewell`, and the `words` have `{}` in its place."""
    message = Message(words.replace("{}", f"`notewell {command}`", 1))
    message.parts = ((words, command),)
    return message


def parts_in(message: str) -> tuple[tuple[str, str], ...]:
    return message.parts if isinstance(message, Message) else ((message, ""),)


def from_parts(parts: Iterable[Sequence[str]]) -> Message:
    return Message(*(remedy(words, command) if command else words for words, command in parts))


class NotewellError(Exception):
    """A refusal or failure. Its `message` names the cause and the next step; `code` is for scripts."""

    def __init__(self, cause: str, code: str = "failed", next_step: str = "") -> None:
        self.message, self.code = Message(cause, next_step), code
        super().__init__(self.message)

    @property
    def remedy(self) -> str | None:
        """The command that helps, without `notewell`."""
        return next((command for _, command in self.message.parts if command), None)


def explain(error: OSError, outcome: str = "Nothing was lost") -> NotewellError:
    """Words a failure of the file system for the user. The `outcome` says where it leaves their notes."""
    where = f" at {error.filename}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return NotewellError(f"The disk is full{where}.", "disk", f"{outcome}; free some space and try again.")
    if error.errno == errno.EACCES and sys.platform == "win32":
        # Windows gives the same code for both causes.
        return NotewellError(
            f"No permission{where}. Another program may have it open, or it may be read-only.",
            "disk",
            f"{outcome}; close that program or fix the permissions, and try again.",
        )
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return NotewellError(
            f"No permission, or a read-only folder{where}.", "disk", f"{outcome}; fix its permissions and try again."
        )
    return NotewellError(f"{error.strerror or type(error).__name__}{where}.", "disk", "Check that path and try again.")
