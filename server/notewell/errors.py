"""The one exception that users see."""

from __future__ import annotations

import errno
import sys


class NotewellError(Exception):
    """A refusal or failure. Its text names the cause and the next step; `code` is for scripts."""

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code


def explain(error: OSError, outcome: str = "Nothing was lost") -> NotewellError:
    """Words a failure of the file system for the user. The `outcome` says where it leaves their notes."""
    where = f" at {error.filename}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return NotewellError(f"The disk is full{where}. {outcome}; free some space and try again.", "disk")
    if error.errno == errno.EACCES and sys.platform == "win32":
        # Windows gives the same code for both causes.
        return NotewellError(
            f"No permission{where}. Another program may have it open, or it may be read-only. "
            f"{outcome}; close that program or fix the permissions, and try again.",
            "disk",
        )
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return NotewellError(
            f"No permission, or a read-only folder{where}. {outcome}; fix its permissions and try again.", "disk"
        )
    return NotewellError(f"{error.strerror or type(error).__name__}{where}. Check that path and try again.", "disk")
