"""The SQLite file of an index. It never fails its caller for long: whatever is wrong, the files can fill another.

A file that is missing, damaged or foreign is replaced. One that cannot be written to, because another process holds
it, the disk is full or the folder is read-only, is copied into memory for the rest of the call.
"""

import json
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from notewell.errors import NotewellError, remedy
from notewell.notes.index.schema import SCHEMA, version_of
from notewell.notes.store.drives import is_on_network
from notewell.notes.store.files import delete, stamp_of
from notewell.notes.store.home import private
from notewell.notes.store.locks import file_lock

T = TypeVar("T")
# The inodes of the database, its write-ahead log and its shared memory.
Inodes = list[int | None]

# As in `row {LISTED}`, with a list as the value.
LISTED = "IN (SELECT value FROM json_each(?))"
_PATIENCE_SECONDS = 0.25
_SETTINGS = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4000000;"
_SIGNS_OF_A_BAD_ROW = (ValueError, TypeError, LookupError, AttributeError)
_NO_FAULT_OF_THE_FILE = ("BUSY", "READONLY", "FULL", "CANTOPEN", "PERM", "PROTOCOL", "IOERR_SHM", "IOERR_WRITE")


class Shared:
    """What the calls of one process share of one database. Only the daemon `keeps_open` its connections."""

    def __init__(self, path: Path, *, keeps_open: bool) -> None:
        self.path = path
        # On Windows an open file cannot be deleted, so no other process could rebuild, erase or purge.
        self.keeps_open = keeps_open and sys.platform != "win32"
        self.is_verified = False
        self.writing = threading.RLock()
        self.idle: list[tuple[sqlite3.Connection, Inodes]] = []
        self.vectors: dict[str, Any] = {}
        self.digest_stamps: Sequence[object] = []

    @cached_property
    def is_on_network(self) -> bool:
        """A write-ahead log needs memory that all of its users share, which two hosts do not."""
        return is_on_network(self.path)

    def release(self) -> None:
        self.keeps_open = False
        self.close_idle()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self.idle.pop()[0].close()


class Database:
    """One call's connection. `refill` is called to bring a replacement or a copy up to date."""

    def __init__(self, shared: Shared, *, may_create: bool, schema: str = SCHEMA) -> None:
        self.shared = shared
        self._schema, self._version = schema, version_of(schema)
        self.refill: Callable[[], object] = lambda: None
        self.is_copy = self._is_writing = False
        self._may_create = may_create
        self._failures = 0
        self._paths = [Path(f"{shared.path}{suffix}") for suffix in ("", "-wal", "-shm")]
        self._inodes: Inodes = []
        # The ids of the corrections that retire nothing for this call. In a query, `retires(id)` is false of them.
        self.void: set[str] = set()
        self._use(self._reused() or self._open())

    def rows(self, sql: str, *values: object, make: Callable[..., T] | None = None) -> list[Any]:
        """Runs a statement. With `make`, it returns what that makes of each row's columns."""
        try:
            return self._execute(sql, values, make)
        except sqlite3.Error as error:
            if self._is_writing:
                raise
            self._recover(error)
            return self.rows(sql, *values, make=make)

    def value(self, sql: str, *values: object) -> Any:
        return next((row[0] for row in self.rows(sql, *values)), None)

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def get(self, name: str) -> Any:
        return self.value("SELECT value FROM meta WHERE name = ?", name)

    def set(self, name: str, value: object) -> None:
        self.rows("REPLACE INTO meta VALUES (?, ?)", name, value)

    def write(self, job: Callable[[], T]) -> T:
        """Runs a job as one transaction. After a failure it is run again, on a database that may have its work."""
        with self.shared.writing:
            try:
                self._is_writing = True
                self._connection.execute("BEGIN IMMEDIATE")
                with self._connection:
                    return job()
            except (sqlite3.Error, *_SIGNS_OF_A_BAD_ROW) as error:
                failure = error
            finally:
                self._is_writing = False
        self._recover(failure)
        return self.write(job)

    def scrub(self) -> None:
        """Leaves no deleted byte in the files; if that cannot be done, it leaves no files."""
        with suppress(sqlite3.Error):
            self._connection.executescript("PRAGMA busy_timeout = 5000; VACUUM")
            is_blocked = self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            self._connection.execute(f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000:.0f}")
            if not (is_blocked or self.is_copy):
                return
        self.discard()

    def verify(self) -> None:
        """Looks for damage that no query has met yet, once in a process."""
        if not self.shared.is_verified and self.value("PRAGMA quick_check(1)") != "ok":
            self.discard()
        self.shared.is_verified = True

    def discard(self) -> None:
        """Deletes the files, and fills a new database."""
        # They go before the connection closes, which would otherwise write to them. Windows allows only the reverse.
        if sys.platform != "win32":
            with suppress(OSError):
                self._delete_files()
        self._connection.close()
        self.shared.close_idle()
        self._delete_files()
        self._use(self._open())
        self.refill()

    def close(self) -> None:
        if self.shared.keeps_open and not self.is_copy and len(self.shared.idle) < 2:
            self.shared.idle.append((self._connection, self._inodes))
        else:
            self._connection.close()

    def _use(self, connection: sqlite3.Connection) -> None:
        connection.create_function("retires", 1, lambda id: id not in self.void)
        self._connection = connection

    def _execute(self, sql: str, values: Sequence[object], make: Callable[..., T] | None) -> list[Any]:
        try:
            bound = [json.dumps(each) if type(each) is list else each for each in values]
            found = self._connection.execute(sql, bound).fetchall()
            return [make(*row) for row in found] if make else found
        except UnicodeEncodeError:
            storable = [each.encode(errors="replace").decode() if isinstance(each, str) else each for each in values]
            return self._execute(sql, storable, make)
        except _SIGNS_OF_A_BAD_ROW as error:
            raise sqlite3.DatabaseError("A row makes no sense.") from error

    def _recover(self, error: Exception) -> None:
        self._failures += 1
        if self._failures > 3:
            raise NotewellError(
                "The index cannot be built.", "failed", remedy("Your notes are intact; run {}.", "doctor")
            ) from error
        if _is_damage(error) and self._failures < 3:
            with suppress(OSError):
                return self.discard()
        self._connection.close()
        self._use(self._copy(is_blank=_is_damage(error)))
        self.refill()
        return None

    def _reused(self) -> sqlite3.Connection | None:
        try:
            connection, self._inodes = self.shared.idle.pop()
        except IndexError:
            return None
        found = self._read_inodes()
        if found == self._inodes:
            return connection
        if found[0] == self._inodes[0]:
            # The log or the shared memory was taken from under it.
            with suppress(OSError):
                self._delete_files()
        connection.close()
        return self._reused()

    def _open(self) -> sqlite3.Connection:
        try:
            return self._connect() or self._create()
        except (sqlite3.Error, OSError, NotewellError):
            return self._copy()

    def _connect(self) -> sqlite3.Connection | None:
        """None if there is no database of ours."""
        if not self._read_inodes()[0]:
            return None
        connection = _connection(f"{self.shared.path.as_uri()}?mode=rw")
        try:
            settings = _SETTINGS + ("PRAGMA journal_mode = DELETE;" if self.shared.is_on_network else "")
            if connection.executescript(settings).execute("PRAGMA user_version").fetchone()[0] == self._version:
                self.is_copy, self._inodes = False, self._read_inodes()
                return connection
        except (sqlite3.Error, ValueError) as error:
            if not _is_damage(error):
                connection.close()
                raise
        connection.close()
        return None

    def _create(self) -> sqlite3.Connection:
        if not self._may_create:
            raise FileNotFoundError
        # Its parents are never made, so that work which outlives a purge brings no folder back.
        self.shared.path.parent.mkdir(0o700, exist_ok=True)
        with file_lock(self.shared.path.with_name("index.lock"), 1):
            if connection := self._connect():
                return connection
            self._delete_files()
            open(self.shared.path, "xb", opener=private).close()
            with closing(_connection(self.shared.path.as_uri())) as new:
                tables = f"{self._schema} PRAGMA user_version = {self._version}"
                mode = "DELETE" if self.shared.is_on_network else "WAL"
                new.executescript(f"PRAGMA journal_mode = {mode}; BEGIN; {tables}; COMMIT")
            return self._connect() or self._copy()

    def _copy(self, *, is_blank: bool = False) -> sqlite3.Connection:
        self.is_copy = True
        # With no log beside it, the file can be read where SQLite could make none.
        log = stamp_of(self._paths[1])
        options = ["mode=ro"] if log and log[2] else ["mode=ro", "immutable=1"]
        for option in () if is_blank else options:
            with (
                suppress(sqlite3.Error, ValueError),
                closing(_connection(f"{self.shared.path.as_uri()}?{option}")) as file,
            ):
                # The read lock is taken first, as a backup would wait for it without end.
                if file.executescript("BEGIN").execute("PRAGMA user_version").fetchone()[0] == self._version:
                    file.backup(copy := _connection("file::memory:"))
                    return copy.execute("UPDATE meta SET value = random() WHERE name = 'generation'").connection
        return open_blank(self._schema)

    def _read_inodes(self) -> Inodes:
        """A file that is empty counts as missing, except for the log."""
        stamps = [stamp_of(path) for path in self._paths]
        return [stamp[3] if stamp and (stamp[2] or number == 1) else None for number, stamp in enumerate(stamps)]

    def _delete_files(self) -> None:
        for path in self._paths:
            delete(path)


def open_blank(schema: str = SCHEMA) -> sqlite3.Connection:
    """An empty index in memory."""
    try:
        return _connection("file::memory:").executescript(schema).connection
    except sqlite3.OperationalError:
        raise NotewellError(
            "This Python's SQLite lacks FTS5, which search needs. Install Notewell with a Python from python.org or uv."
        ) from None


def _connection(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(uri, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, uri=True)


def _is_damage(error: Exception) -> bool:
    return not getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_NO_FAULT_OF_THE_FILE)
