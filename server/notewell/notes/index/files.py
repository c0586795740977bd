"""Keeping the index in step with files: those whose stamps changed are read, and those whose content did, taken in."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from notewell.notes.index.database import Database
from notewell.notes.store.files import Stamp, TextFile

# Takes the files that changed, came or went, and returns the problem and the warning of each that has one.
Update = Callable[[dict[str, TextFile]], Mapping[str, tuple[str | None, str | None]]]

# A transaction takes no more, so that others get their turn, and a process that is cut short has not worked in vain.
_BATCH = 600


def take_in(
    database: Database,
    place: str,
    stamps: Mapping[str, Stamp],
    path_of: Callable[[str], Path],
    update: Update,
    only: Collection[str] | None = None,
) -> None:
    """`stamps` has every file that is in the `place` now; or, with `only`, those of these names."""
    query, values = "SELECT name, stamp FROM files WHERE place = ?", list[object]([place])
    if only is not None:
        query += f" AND name IN ({', '.join('?' * len(only))})"
        values += map(_stored, only)
    known = dict(database.rows(query, *values, make=lambda name, stamp: (name.decode(errors="surrogateescape"), stamp)))
    suspects = [name for name, stamp in stamps.items() if known.pop(name, None) != hash(stamp)]
    # What is left of the known files has gone.
    suspects += known
    for start in range(0, len(suspects), _BATCH):
        database.write(partial(_take_batch, database, place, suspects[start : start + _BATCH], path_of, update))


def checksum_of(database: Database, place: str, name: str) -> int | None:
    """Of a file as it was last taken in, unless there was trouble with it."""
    query = "SELECT checksum FROM files WHERE place = ? AND name = ? AND coalesce(problem, warning) IS NULL"
    found: int | None = database.value(query, place, _stored(name))
    return found


def troubles(database: Database) -> list[tuple[str, str, str | None, str | None]]:
    """The place, name, problem and warning of each file that has either."""
    query = "SELECT place, name, problem, warning FROM files WHERE coalesce(problem, warning) NOT NULL"
    return database.rows(query, make=lambda place, name, *rest: (place, name.decode(errors="replace"), *rest))


def _take_batch(
    database: Database, place: str, names: list[str], path_of: Callable[[str], Path], update: Update
) -> None:
    changed, where = {}, "WHERE place = ? AND name = ?"
    for name in names:
        file = TextFile(path_of(name))
        checksum = database.value(f"SELECT checksum FROM files {where}", place, _stored(name))
        if file.checksum is None or file.checksum != checksum:
            changed[name] = file
        elif file.is_settled:
            database.rows(f"UPDATE files SET stamp = ? {where}", hash(file.stamp), place, _stored(name))
    found = update(changed) if changed else {}
    for name, file in changed.items():
        if file.stamp:
            stamp = hash(file.stamp) if file.is_settled else None
            row = (place, _stored(name), stamp, file.checksum, *found.get(name, (None, None)))
            database.rows("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", *row)
        else:
            database.rows(f"DELETE FROM files {where}", place, _stored(name))


def _stored(name: str) -> bytes:
    """A file's name need not be valid text."""
    return name.encode(errors="surrogateescape")
