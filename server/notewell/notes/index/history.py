"""The journal of one folder, as its index has it: where each change is, and which notes went or stayed."""

import json
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from notewell.errors import Message, remedy
from notewell.notes.format.model import BY_HAND, Change, Edit, Note, fingerprint, seconds_of
from notewell.notes.index.corpus import Corpus
from notewell.notes.index.database import LISTED, Database
from notewell.notes.store import journal
from notewell.notes.store.files import checksum, stamp_of
from notewell.notes.store.layout import Layout

_BATCH_BYTES = 1_000_000


class Position(NamedTuple):
    """How far the journal was read: up to `offset`, where a line with the checksum `tail` and that `length` ends."""

    stamp: int | None = None
    inode: int = 0
    offset: int = 0
    length: int = 0
    tail: int = 0
    damaged: int = 0


class Gone(NamedTuple):
    """A note that the edit of this `number` took, in the change of this `rank`."""

    rank: int
    number: int
    id: str
    name: str
    # One of removed, lapsed (auto-save took it away), promoted and overwritten by hand.
    how: str


class History:
    """Changes are ranked by their `order`, so the ranks of two journals compare."""

    def __init__(self, layout: Layout, database: Database) -> None:
        self.database = database
        self.trash = Corpus(database, "trash")
        self._layout = layout

    def refresh(self, reconcile: Callable[[], None]) -> None:
        """Reads what was appended, or all of a journal that was replaced. `reconcile` ends each transaction."""

        def job() -> bool:
            is_done = self._take_batch()
            reconcile()
            return is_done

        stamp = stamp_of(self._layout.journal)
        is_done = self._position().stamp == (stamp and hash(stamp))
        while not is_done:
            is_done = self.database.write(job)

    def follow(self, rewrite: Callable[[], Sequence[journal.Rewritten] | None], reconcile: Callable[[], None]) -> None:
        """Runs a rewrite of the journal, and takes in only its lines if it took out whole edits and changed quotes.

        After any other, the next refresh reads the journal anew. The caller holds the lock.
        """
        at, was_current = self._position(), self._position().stamp == hash(stamp_of(self._layout.journal))
        lines = rewrite()

        def job() -> None:
            if lines and self._position() == at:
                self._follow(lines)
                reconcile()

        if lines and was_current and all(_keeps_edits_whole(line) for line in lines):
            self.database.write(job)

    def last_rank(self) -> int:
        return int(self.database.value("SELECT max(rank) FROM changes") or 0)

    def has(self, change: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM changes WHERE id = ?", change))

    def displacing_branches(self) -> list[str]:
        """Those whose notes have overwritten another branch's."""
        query = "SELECT DISTINCT branch FROM journaled WHERE is_live AND displaced NOT NULL"
        return [branch for (branch,) in self.database.rows(query)]

    def change_at(self, rank: int, *, may_rebuild: bool = True) -> Change | None:
        for id, offset in self.database.rows("SELECT id, offset FROM changes WHERE rank = ?", rank):
            change = journal.parse(next(journal.lines(self._layout.journal, offset), b""))
            if change and change.id == id:
                return change
            # Either an erase has rewritten the journal in this very moment, or the index is damaged.
            if may_rebuild and self._position().stamp == hash(stamp_of(self._layout.journal)):
                self.database.discard()
                return self.change_at(rank, may_rebuild=False)
        return None

    def gone(self, condition: str, *values: object) -> list[Gone]:
        return self.database.rows(
            f"SELECT rank, number, id, name, how FROM trash WHERE {condition}", *values, make=Gone
        )

    def rows_in(self, condition: str, rows: list[int]) -> dict[int, int]:
        """Those of the trash's rows that meet a condition."""
        return dict(self.database.rows(f"SELECT row, row FROM trash WHERE {condition} AND row {LISTED}", rows))

    def warnings(self) -> list[str]:
        if damaged := self._position().damaged:
            return [
                Message(
                    f"{self._layout.journal} has {damaged} damaged line(s), so some history is missing.",
                    remedy("Your notes are intact; {} sets those lines aside.", "rebuild"),
                )
            ]
        return []

    def _position(self) -> Position:
        query = "SELECT value FROM meta WHERE name = 'journal'"
        return next(iter(self.database.rows(query, make=lambda value: Position(*json.loads(value)))), Position())

    def _take_batch(self) -> bool:
        """Returns whether it reached the end."""
        path, at = self._layout.journal, self._position()
        stamp = stamp_of(path)
        if at.stamp == (stamp and hash(stamp)):
            return True
        tail = next(journal.lines(path, at.offset - at.length), b"")[: at.length]
        if not (stamp and stamp[3] == at.inode and stamp[2] > at.offset and checksum(tail) == at.tail):
            self._clear()
            at = Position()
        offset, damaged, is_done, changes = at.offset, at.damaged, True, []
        tail = tail if offset else b""
        for line in journal.lines(path, offset):
            change = journal.parse(line)
            is_done = offset - at.offset < _BATCH_BYTES
            # An unfinished last line is a write under way, or one that was cut short.
            if not is_done or not (change or line.endswith(b"\n")):
                break
            if change:
                changes.append((offset, change))
            elif line.strip():
                damaged += 1
            offset, tail = offset + len(line), line
        self._take(changes)
        if stamp:
            at = Position(hash(stamp) if is_done else 0, stamp[3], offset, len(tail), checksum(tail), damaged)
        self.database.set("journal", json.dumps(at))
        return is_done

    def _follow(self, lines: Sequence[journal.Rewritten]) -> None:
        database, path = self.database, self._layout.journal
        query = f"SELECT offset, rank FROM changes WHERE offset {LISTED}"
        ranks = dict(database.rows(query, [line.offset for line in lines]))
        database.rows(f"DELETE FROM edits WHERE rank {LISTED}", [*ranks.values()])
        for line in lines:
            self._follow_line(ranks[line.offset], line)
        shorter = accumulate(line.shorter for line in lines)
        starts = [ranks[line.offset] for line in lines]
        moved = zip(shorter, starts, [*starts[1:], self.last_rank()], strict=True)
        database.many("UPDATE changes SET offset = offset - ? WHERE rank > ? AND rank <= ?", moved)
        last = database.value("SELECT offset FROM changes ORDER BY rank DESC LIMIT 1") or 0
        tail, stamp = b"".join(journal.lines(path, last)), stamp_of(path)
        assert stamp
        database.set("journal", json.dumps(Position(hash(stamp), stamp[3], stamp[2], len(tail), checksum(tail))))

    def _follow_line(self, rank: int, line: journal.Rewritten) -> None:
        database, edits = self.database, line.new.edits if line.new else ()
        staying = {note.id: note for edit in edits for note in (edit.before, edit.after) if note}
        gone = [note.id for edit in line.old.edits for note in (edit.before, edit.after) if note]
        gone = [id for id in gone if id not in staying]
        database.many("REPLACE INTO unrecorded VALUES (?)", zip(gone))
        database.rows(f"DELETE FROM journaled WHERE id {LISTED}", gone)
        database.rows(f"UPDATE journaled SET displaced = NULL WHERE displaced {LISTED}", gone)
        rows = [row for (row,) in database.rows(f"SELECT row FROM trash WHERE rank = ? AND id {LISTED}", rank, gone)]
        self.trash.remove(rows)
        database.rows(f"DELETE FROM trash WHERE row {LISTED}", rows)
        if not line.new:
            database.rows("DELETE FROM changes WHERE rank = ?", rank)
        ids = [edit.before.id if edit.before else "" for edit in edits]
        database.many(
            "INSERT INTO edits VALUES (?, ?, ?, ?)",
            ((rank, *e.note.name, id) for e, id in zip(edits, ids, strict=True)),
        )
        for row, id in database.rows("SELECT row, id FROM trash WHERE rank = ?", rank):
            database.rows("UPDATE trash SET number = ? WHERE row = ?", ids.index(id), row)
        for old in (
            note for edit in line.old.edits for note in (edit.before, edit.after) if note and note.id in staying
        ):
            for name in journal.BORROWED:
                # As Python spells it, which the index of the notes that quote goes by.
                was, now = (f'"{name}": {json.dumps(getattr(note, name))}' for note in (old, staying[old.id]))
                if was != now:
                    database.rows("UPDATE journaled SET record = replace(record, ?, ?) WHERE id = ?", was, now, old.id)

    def _clear(self) -> None:
        self.trash.remove([row for (row,) in self.database.rows("SELECT row FROM trash")])
        self.database.rows("REPLACE INTO unrecorded SELECT id FROM journaled")
        for table in ("journaled", "changes", "edits", "trash"):
            self.database.rows(f"DELETE FROM {table}")

    def _take(self, lines: list[tuple[int, Change]]) -> None:
        database, rank = self.database, self.last_rank()
        ranked: list[tuple[int, Change]] = []
        for offset, change in lines:
            rank = max(change.order or int((seconds_of(change.time) or 0) * 1000), rank + 1)
            ranked.append((rank, change))
            is_explicit = not change.source.startswith(("auto", BY_HAND)) and change.action not in ("undo", "expire")
            row = (rank, change.id, offset, is_explicit, change.origin, change.undoes)
            database.rows("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", *row)
        # By id, each note that the changes touched: whether it is there now, or None if it is not expected back.
        states: dict[str, tuple[bool, Note, Change] | None] = {}
        displaced: dict[str, str | None] = {}
        edits = [(rank, change, edit) for rank, change in ranked for edit in change.edits]
        for rank, change, edit in edits:
            id_before = edit.before.id if edit.before else ""
            database.rows("INSERT INTO edits VALUES (?, ?, ?, ?)", rank, *edit.note.name, id_before)
            if edit.before and edit.before.scope == self._layout.scope:
                states[id_before] = (False, edit.before, change) if change.action == "edit" else None
            if edit.after and edit.after.scope == self._layout.scope:
                states[edit.after.id] = (True, edit.after, change)
                displaced[edit.after.id] = self._displaced_by(change, edit, displaced)
        database.many("REPLACE INTO unrecorded VALUES (?)", zip(states))
        database.many("DELETE FROM journaled WHERE id = ?", zip(states))
        for id, (is_live, note, change) in ((id, state) for id, state in states.items() if state):
            record = json.dumps(journal.record_of(note) | ({} if change.order else {"early": True}))
            values = (id, is_live, note.updated, record, note.branch, displaced.get(id))
            database.rows("INSERT INTO journaled VALUES (?, ?, ?, ?, ?, ?)", *values)
        self._update_trash(ranked)

    def _displaced_by(self, change: Change, edit: Edit, so_far: dict[str, str | None]) -> str | None:
        old, new = edit.before, edit.after
        if (
            not (old and new and new.branch)
            or old.pending
            or old.name != new.name
            or change.action in ("undo", "restore")
        ):
            return None
        if old.branch != new.branch:
            return old.id if old.text != new.text else None
        return so_far.get(old.id, self.database.value("SELECT displaced FROM journaled WHERE id = ?", old.id))

    def _update_trash(self, changes: list[tuple[int, Change]]) -> None:
        """A text leaves the trash when it comes back under any key."""
        lost: dict[str, dict[tuple[str, str], Gone]] = {}
        back: set[str] = set()
        for rank, change in changes:
            for number, edit in enumerate(change.edits):
                if edit.before and (how := _how(change, edit)):
                    gone = Gone(rank, number, edit.before.id, edit.before.name[1], how)
                    lost.setdefault(edit.before.text, {})[edit.before.name] = gone
            # Git can take a team note away, so one that was promoted counts as back only where it is.
            for text in (edit.after.text for edit in change.edits if edit.after and change.action != "promote"):
                lost.pop(text, None)
                back.add(text_hash(text))
        new = [(text, scope, gone) for text, names in lost.items() for (scope, _), gone in names.items()]
        old = self.database.rows(f"SELECT row FROM trash WHERE text_hash {LISTED}", [*back])
        for text, scope, gone in new:
            query = "SELECT row FROM trash WHERE (text_hash, scope, name) = (?, ?, ?)"
            old += self.database.rows(query, text_hash(text), scope, gone.name)
        self.trash.remove([row for (row,) in old])
        self.database.many("DELETE FROM trash WHERE row = ?", old)
        for row, (text, scope, gone) in zip(self.trash.add(text for text, _, _ in new), new, strict=True):
            self.database.rows("INSERT INTO trash VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row, text_hash(text), scope, *gone)


def text_hash(text: str) -> str:
    return fingerprint(text)[:16]


def _keeps_edits_whole(line: journal.Rewritten) -> bool:
    def ids(change: Change) -> set[tuple[str | None, str | None]]:
        return {
            (edit.before.id if edit.before else None, edit.after.id if edit.after else None) for edit in change.edits
        }

    return not line.new or ids(line.new) <= ids(line.old)


def _how(change: Change, edit: Edit) -> str | None:
    if edit.after and edit.before and change.action == "auto-save":
        return "lapsed" if edit.before.name != edit.after.name else None
    if edit.after:
        return "overwritten by hand" if change.source == BY_HAND else None
    return {"promote": "promoted", "auto-save": "lapsed", "hand-over": "lapsed", "link-rules": "lapsed"}.get(
        change.action, "removed"
    )
