"""The session digests of one folder, as its index has them. There may be thousands, and most calls need none."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.format.digest import is_trivial, name_ending, parse_digest
from notewell.notes.format.model import Digest, timestamp
from notewell.notes.index import files
from notewell.notes.index.corpus import Corpus
from notewell.notes.index.database import LISTED, Database
from notewell.notes.store.files import TextFile, markdown_stamps, stamp_of
from notewell.notes.store.identity import from_disk, on_disk
from notewell.notes.store.layout import Layout

_SELECT = "SELECT row, place, name, session, topic, summary, updated, fallback, worktree, branch, brief FROM digests"
_IS_LATEST = """place != 'trash' AND NOT EXISTS (SELECT 1 FROM digests AS other WHERE other.session = digests.session
    AND other.place != 'trash' AND (other.updated, other.row) > (digests.updated, digests.row))"""
# A digest that is dated later than this from now was written under a wrong clock.
_CLOCK_SECONDS = 60
_MANY, _SETTLED_NS = 200, 2_000_000_000


class Digests:
    """They are in three places: our own folder, a linked Kilo's, and the trash."""

    def __init__(self, layout: Layout, database: Database) -> None:
        self.folder = layout.folder / "sessions"
        self.bin = layout.folder / "trash"
        self.corpus = Corpus(database, "digests")
        self.is_current = False
        self._database = database
        # The digests of a Kilo that is no longer linked are looked for where there are none.
        kilo = (layout.kilo or self.folder) / "sessions"
        self._places = {"sessions": self.folder, "kilo": kilo, "trash": self.bin}

    def refresh(self) -> None:
        for place in self._unchecked_places():
            self._take_in(place)
        self.is_current = True

    def newest_first(self, condition: str = "true", *values: object, limit: int = -1) -> list[Digest]:
        """One for each session. Those that are dated in the future come last."""
        self.refresh()
        return self.newest(condition, values, limit)

    def look_for_new(self) -> None:
        """Takes in the files that came or went, and edits to the newest. It looks at no old file for edits."""
        for place in self._unchecked_places():
            names = {name for name in self._names(place) if name.endswith(".md") and name[0] != "."}
            known = self._database.rows("SELECT name FROM digests WHERE place = ?", place)
            # The plus sign makes SQLite go by the index of ages, and not sort all of a place's rows.
            query = "SELECT name FROM digests WHERE +place = ? ORDER BY updated DESC LIMIT 20"
            newest = self._database.rows(query, place) if known else []
            doubtful = {*(name for (name,) in newest), *names.symmetric_difference(name for (name,) in known)}
            self._take_in(place, [*doubtful] if len(doubtful) < 100 else None)

    def refresh_for_search(self) -> None:
        """Among many, only the files that a search shows are looked at for edits, by `are_true_to_the_files`."""
        if len(self.corpus.keywords) < _MANY:
            self.refresh()
            return
        # A folder's own stamp changes whenever a file comes or goes.
        stamps = [stamp_of(self._places[place]) for place in ("sessions", "kilo")]
        if stamps != self._database.shared.digest_stamps:
            is_settled = all(not stamp or time.time_ns() - stamp[0] > _SETTLED_NS for stamp in stamps)
            self.look_for_new()
            self._database.shared.digest_stamps = stamps if is_settled else []

    def are_true_to_the_files(self, digests: Sequence[Digest]) -> bool:
        """If not, they have been taken in again, and the search must be too."""
        paths = [Path(digest.path or "") for digest in digests]
        for place in self._unchecked_places():
            self._take_in(place, [from_disk(path.name) for path in paths if path.parent == self._places[place]])
        query = f"place IN ('sessions', 'kilo') AND name {LISTED}"
        return self.is_current or {*digests} <= {
            *self._select(query, [from_disk(path.name) for path in paths]).values()
        }

    def latest(self, condition: str, *values: object) -> Digest | None:
        """Call `look_for_new` first."""
        return next(iter(self.newest(condition, values, 1)), None)

    def count(self) -> int:
        self.refresh()
        return int(self._database.value("SELECT count(DISTINCT session) FROM digests WHERE place != 'trash'"))

    def in_rows(self, rows: list[int]) -> dict[int, Digest]:
        return self._select(f"row {LISTED}", rows)

    def of(self, session: str) -> Digest | None:
        return next(iter(self.all_of(session)), None)

    def all_of(self, session: str) -> list[Digest]:
        """Newest first. It looks only at the files that are named after this session, or were its."""
        for place in self._unchecked_places():
            query = "SELECT name FROM digests INDEXED BY digests_by_session WHERE place = ? AND session = ?"
            names, ending = [name for (name,) in self._database.rows(query, place, session)], name_ending(session)
            self._take_in(place, names + [name for name in self._names(place) if name.endswith(ending)])
        return [*self._select("place != 'trash' AND session = ? ORDER BY updated DESC", session).values()]

    def discarded(self, condition: str = "true", *values: object) -> list[Digest]:
        self._take_in("trash")
        return [*self._select(f"place = 'trash' AND {condition} ORDER BY updated DESC", *values).values()]

    def discarded_sessions(self) -> list[str]:
        """Those that have no digest but in the trash."""
        known = {name for (name,) in self._database.rows("SELECT name FROM digests WHERE place = 'trash'")}
        if known != {name for name in self._names("trash") if name.endswith(".md")}:
            self._take_in("trash")
        query = """SELECT session FROM digests WHERE place = 'trash' AND NOT EXISTS
            (SELECT 1 FROM digests AS other WHERE other.session = digests.session AND other.place != 'trash')"""
        return [session for (session,) in self._database.rows(query)]

    def is_own(self, digest: Digest) -> bool:
        return Path(digest.path or "").parent == self.folder

    def _unchecked_places(self) -> list[str]:
        return [] if self.is_current else ["sessions", "kilo"]

    def _names(self, place: str) -> list[str]:
        with suppress(OSError):
            return [*map(from_disk, os.listdir(self._places[place]))]
        return []

    def newest(self, condition: str, values: Sequence[object], limit: int) -> list[Digest]:
        """It looks at no file."""
        now = timestamp(time.time() + _CLOCK_SECONDS)
        found: list[Digest] = []
        for age in ("updated <= ?", "updated > ?"):
            if len(found) != limit:
                query = f"{condition} AND {age} AND {_IS_LATEST} ORDER BY updated DESC LIMIT ?"
                found += self._select(query, *values, now, limit - len(found)).values()
        return found

    def _select(self, condition: str, *values: object) -> dict[int, Digest]:
        folders = {place: str(folder) for place, folder in self._places.items()}

        def make(row: int, place: str, name: str, *fields: str) -> tuple[int, Digest]:
            session, topic, summary, updated, fallback, worktree, branch, brief = fields
            path = os.path.join(folders[place], on_disk(name))
            return row, Digest(session, topic, summary, updated, bool(fallback), path, worktree, branch, bool(brief))

        return dict(self._database.rows(f"{_SELECT} WHERE {condition}", *values, make=make))

    def _path(self, place: str, name: str) -> Path:
        return self._places[place] / on_disk(name)

    def _take_in(self, place: str, only: list[str] | None = None) -> None:
        path_of = partial(self._path, place)
        if only is None:
            stamps = markdown_stamps(path_of(""))
        else:
            stamps = {name: stamp for name in only if (stamp := stamp_of(path_of(name)))}
        files.take_in(self._database, place, stamps, path_of, partial(self._update, place), only)

    def _update(self, place: str, changed: dict[str, TextFile]) -> dict[str, tuple[str | None, str | None]]:
        from notewell.notes.privacy.secrets import redact

        digests, troubles = {}, dict[str, tuple[str | None, str | None]]()
        where = "FROM digests WHERE place = ? AND name = ?"
        self.corpus.remove(
            [row for name in changed for (row,) in self._database.rows(f"SELECT row {where}", place, name)]
        )
        for name, file in changed.items():
            self._database.rows(f"DELETE {where}", place, name)
            try:
                if text := file.text().strip():
                    digests[name] = parse_digest(redact(text), name, file.modified)
            except NotewellError as error:
                troubles[name] = (str(error), None)
        # What is in the trash is not searched, and takes its rows from below zero.
        if place == "trash":
            lowest = min(self._database.value("SELECT min(row) FROM digests") or 0, 0)
            rows = range(lowest - len(digests), lowest)
        else:
            rows = self.corpus.add(f"{digest.topic}\n{digest.summary}" for digest in digests.values())
        for row, (name, digest) in zip(rows, digests.items(), strict=True):
            self._database.rows(
                f"REPLACE INTO digests VALUES ({', '.join('?' * 12)})",
                *(row, place, name, digest.session, digest.updated, is_trivial(digest), digest.fallback),
                *(digest.worktree, digest.branch, digest.brief, digest.topic, digest.summary),
            )
        return troubles
