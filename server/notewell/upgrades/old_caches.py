"""Files that earlier releases derived, and that nothing reads now."""

from pathlib import Path

# The index has replaced the first two. Against the hashes in the last, a guess of a short secret could be tested.
_NAMES = ("vectors.db", "conflicts.json", "sessions/*.marks")


def delete(internal: Path) -> None:
    for path in [path for name in _NAMES for path in internal.glob(name)]:
        path.unlink(missing_ok=True)
