"""The notes of one scope, as its index has them."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from notewell.errors import Message, NotewellError, remedy
from notewell.lazy import lazy
from notewell.notes.format.ending import without_when
from notewell.notes.format.keys import is_derived, normal_key, sha1, short_key
from notewell.notes.format.model import BY_HAND, KINDS, LINKED, RULES, Edit, Note
from notewell.notes.format.text import outline, same_statement
from notewell.notes.index import files
from notewell.notes.index.corpus import Corpus
from notewell.notes.index.database import LISTED, Database, Shared
from notewell.notes.index.digests import Digests
from notewell.notes.index.history import History
from notewell.notes.index.named import Named
from notewell.notes.index.schema import QUOTES, READING
from notewell.notes.store import journal
from notewell.notes.store.files import TextFile
from notewell.notes.store.layout import Layout

if TYPE_CHECKING:
    from notewell.notes.store import reading
else:
    (reading,) = lazy("notes.store", "reading")

# A topic of up to this many characters is shown whole in the startup index.
PREVIEW_CHARACTERS = 160
# Conditions on the table of notes.
_CORRECTED = "SELECT name FROM notes INDEXED BY corrections WHERE kind = 'correction' AND NOT pending AND retires(id)"
_CORRECTIONS_BY_BRANCH = """SELECT id, branch FROM notes INDEXED BY corrections
    JOIN journaled USING (id) WHERE kind = 'correction' AND NOT pending"""
STANDING = f"NOT pending AND (kind = 'correction' OR name NOT IN ({_CORRECTED}))"
# The notes that can be stale: those that name something in the code.
CAN_BE_STALE = """(cites != '[]' OR id IN (SELECT id FROM named)
    OR id IN (SELECT id FROM journaled WHERE instr(record, '"cites": [')))"""
NEWEST_FIRST = "updated DESC, row"
_RANK = """SELECT CASE WHEN source GLOB 'import*' OR source GLOB 'seed*' OR source GLOB 'mem0*' THEN 3
    WHEN source GLOB 'auto*' AND quote IS NULL THEN 2 ELSE 1 END
    FROM (SELECT json_extract(record, '$.source') AS source, json_extract(record, '$.quote') AS quote
    FROM journaled WHERE id = notes.id)"""
# A topic's front matter is its own too, so its file's checksum counts.
_CHECKSUM = "SELECT checksum FROM files WHERE place = 'notes' AND files.name = CAST(notes.file AS BLOB)"
_MARK = f"id || substr(kind, 1, 3) || pending || iif(file GLOB 'topics/*', coalesce(({_CHECKSUM}), ''), '')"
_FACTS = "kind, section, pending, merge_conflict, tags, cites, description, has_secret"
_SELECT = """SELECT row, id, file, key, text, kind, section, pending, modified, merge_conflict, tags, cites,
    description, (SELECT record FROM journaled WHERE journaled.id = notes.id) FROM notes"""


class Notebook:
    """Call `refresh` before reading. A team and linked files have no history and no digests."""

    def __init__(self, layout: Layout, database: Database) -> None:
        self.layout = layout
        self.scope = layout.scope
        self.database = database
        self.corpus = Corpus(database, "notes")
        self.history = History(layout, database)
        self.digests = Digests(layout, database)
        self.in_code = Named(database)
        self._line_finders: dict[str, Callable[[Note], int]] = {}
        # A correction from a branch of which this is true retires nothing.
        self.is_abandoned: Callable[[str], bool] = lambda branch: False
        self.after_refill: Callable[[], object] = lambda: None
        database.refill = self._refill

    def refresh(self) -> None:
        """Takes in what has changed in the journal and the files. Digests follow when they are next needed."""
        self._line_finders.clear()
        self.__dict__.pop("_corrected", None)
        self.digests.is_current = False
        # Writers change the files before the journal, so reading in the other order never finds a note missing.
        if not self.layout.is_foreign:
            self.history.refresh(self._reconcile)
        if self.database.get("reading") != READING:
            self.database.write(self._distrust_files)
        files.take_in(self.database, "notes", self.layout.stamps(), self.layout.path_to_read, self._update)
        branches = self.database.rows(_CORRECTIONS_BY_BRANCH)
        abandoned = {branch for branch in {branch for _, branch in branches} if branch and self.is_abandoned(branch)}
        self.database.void = {id for id, branch in branches if branch in abandoned}

    def read_anew(self) -> None:
        """Takes in every note file again, although none has changed."""
        self.database.write(self._distrust_files)
        self.refresh()

    def rebuild(self) -> None:
        """Builds the index anew. It keeps how often each note was used, and the vectors, which are slow to compute."""
        vectors = self.database.rows("SELECT model, data, text FROM vectors JOIN texts USING (row)")
        named = self.database.rows("SELECT * FROM named")
        uses = self.database.rows("SELECT uses, id FROM notes WHERE uses")
        self.database.discard()
        self.database.write(lambda: self.database.many("UPDATE notes SET uses = ? WHERE id = ?", uses))
        # Git's history cannot tell again what was not committed when a note was saved.
        self.in_code.add(named, 0, None)
        rows = dict(self.database.rows("SELECT text, row FROM texts WHERE corpus != 'trash'"))
        kept = [(rows[text], model, data) for model, data, text in vectors if text in rows]
        self.database.write(lambda: self.database.many("REPLACE INTO vectors VALUES (?, ?, ?)", kept))

    def follow_journal(self, rewrite: Callable[[], Sequence[journal.Rewritten] | None]) -> None:
        self.history.follow(rewrite, self._reconcile)

    def scrub(self) -> None:
        """After the files were scrubbed, leaves no trace in the index of what they no longer hold."""
        self._refill()
        self.database.write(lambda: self.database.rows("DELETE FROM fates"))
        for corpus in (self.corpus, self.digests.corpus, self.history.trash):
            self.database.write(corpus.keywords.compact)
        self.database.scrub()

    def __contains__(self, key: object) -> bool:
        return bool(self.database.value("SELECT 1 FROM notes WHERE name = ?", key))

    def __len__(self) -> int:
        return len(self.corpus.keywords)

    def select(self, condition: str = "true", *values: object) -> list[Note]:
        """The notes that meet an SQL condition; by default all, retired and pending ones too."""
        return [note for _, note in self.numbered(condition, *values)]

    def numbered(self, condition: str, *values: object) -> list[tuple[int, Note]]:
        """As `select`, each with its row."""
        return self.database.rows(f"{_SELECT} WHERE {condition}", *values, make=self._note)

    def standing(self, condition: str = "true", *values: object, order: str = NEWEST_FIRST) -> Iterator[Note]:
        """Those that are neither pending nor retired in this scope. Most callers want only a few."""
        seen: set[int] = set()
        for limit in (40, 200, -1):
            query = f"{STANDING} AND {condition} AND row NOT {LISTED} ORDER BY {order} LIMIT {limit}"
            page = self.numbered(query, *values, [*seen])
            seen.update(row for row, _ in page)
            yield from (note for _, note in page)
            if len(page) < limit:
                return

    def standing_in(self, rows: list[int]) -> dict[int, Note]:
        return dict(self.numbered(f"row {LISTED} AND {STANDING}", rows))

    def by_ids(self, ids: list[str]) -> list[Note]:
        return self.select(f"id {LISTED}", ids)

    def under(self, key: str) -> list[Note]:
        """Every note with this key: retired and pending ones too."""
        return self.select("name = ?", normal_key(key))

    def under_shortened(self, key: str) -> list[Note]:
        """The notes that Notewell 0.1 may have stored for this key, as it dropped vowel signs and cut long keys."""
        is_early = "(SELECT json_extract(record, '$.early') FROM journaled WHERE id = notes.id)"
        notes = self.select(f"name = ? AND {is_early}", short_key(key)) if short_key(key) != normal_key(key) else []
        return [note for note in notes if not is_derived(note.key, note.text)]

    def named(self, name: str) -> list[Note]:
        """The notes that a link's target stands for: by their key, or else by the name of their topic file."""
        return (
            self.under(name)
            or self.under_shortened(name)
            or self.select("file = ? COLLATE NOCASE", f"{self.layout.topic_prefix}{name}.md")
        )

    def stating(self, text: str) -> list[Note]:
        """Every note that makes the same statement, of the same folder. Triggers do not count."""
        alike = self.select("statement = ?", statement_of(text))
        return [note for note in alike if same_statement(without_when(note.text), without_when(text))]

    def quoting(self, most: int) -> list[Note]:
        """The newest of the notes that have a quote."""
        return self.select(f"id IN (SELECT id FROM journaled WHERE {QUOTES} ORDER BY updated DESC LIMIT ?)", most)

    def count_use(self, ids: list[str]) -> None:
        """Notes that the user says again keep their place in a full index."""
        query = f"UPDATE notes SET uses = uses + 1 WHERE id {LISTED}"
        if ids:
            self.database.write(lambda: self.database.rows(query, ids))

    def passage_of(self, note: Note, query: str) -> str | None:
        row = self.database.value("SELECT row FROM notes WHERE id = ?", note.id)
        return self.corpus.passage(row, _search_text(note), query)

    def unnamed(self) -> int:
        """How many notes have not been looked at for what they name in the code. Rules files never are."""
        query = "SELECT count(*) FROM notes WHERE row > ?"
        return 0 if self.scope == RULES else int(self.database.value(query, self.in_code.done))

    def count_automatic(self) -> int:
        """How many of the notes that are served were saved automatically."""
        automatic = """SELECT id FROM journaled WHERE instr(record, '"source": "auto')"""
        return int(self.database.value(f"SELECT count(*) FROM notes WHERE {STANDING} AND id IN ({automatic})"))

    def keys(self, condition: str = "true", *values: object) -> list[str]:
        return [key for (key,) in self.database.rows(f"SELECT name FROM notes WHERE {condition}", *values)]

    def marks(self, condition: str = "true", *values: object) -> set[str]:
        """Of each note, its id and then what else can change of it."""
        query = f"SELECT group_concat({_MARK}, ' ') FROM notes WHERE {condition}"
        return {*(self.database.value(query, *values) or "").split()}

    def marked_contents(self) -> list[Any]:
        """Of each note, its mark, name, text, kind and whether it is pending."""
        return self.database.rows(f"SELECT {_MARK}, name, text, kind, pending FROM notes")

    def has_had(self, id: str) -> bool:
        """Whether that note is here, or in the history."""
        query = """SELECT 1 FROM notes WHERE id = ?1 UNION SELECT 1 FROM journaled WHERE id = ?1
            UNION SELECT 1 FROM edits WHERE id_before = ?1"""
        return bool(self.database.value(query, id))

    def is_corrected(self, key: str) -> bool:
        """Whether a correction that is not pending has this key."""
        return bool(self._corrected) and normal_key(key) in self._corrected

    def line_of(self, note: Note) -> int:
        """Counted from 1."""
        if note.file not in self.layout.sources:
            return 1
        if note.file not in self._line_finders:
            self._line_finders[note.file] = reading.line_finder(self.layout, note.file)
        return self._line_finders[note.file](note)

    def with_front(self, note: Note) -> Note:
        """The note with its topic's front matter, as it needs it away from its file."""
        return replace(note, front=reading.front_of(self.layout, note))

    def unreadable(self) -> dict[str, str]:
        """The note files that could not be read, and why."""
        return {
            name: problem for place, name, problem, _ in files.troubles(self.database) if problem and place == "notes"
        }

    def require_readable(self) -> None:
        for problem in self.unreadable().values():
            raise NotewellError(problem, "unreadable")

    def warnings(self) -> list[str]:
        found = [problem or warning or "" for _, _, problem, warning in files.troubles(self.database)]
        found += [
            Message(
                f"{path} is not read, and seems to be a copy that a sync tool made.",
                remedy("Merge it, or {} it.", "import"),
            )
            for path in self.layout.stray_copies()
        ]
        return found + self.history.warnings()

    def secrets_on_disk(self) -> list[str]:
        places = (f"{self.layout.path(note.file)}:{self.line_of(note)}" for note in self.select("has_secret LIMIT 5"))
        return [
            Message(
                f"{place} seems to hold a secret. It is served redacted.", remedy("Take it out, or {} it.", "allow")
            )
            for place in places
        ]

    def outside_edits(self, *, even_emptied: bool = False) -> list[Edit]:
        """How the files differ from what the journal last knew. A file that was just emptied is given time."""
        if not self.database.value("SELECT 1 FROM unrecorded"):
            return []
        unreadable, gone = self.unreadable(), dict[tuple[str, str], list[Note]]()
        for note in self._journaled("is_live AND id IN unrecorded"):
            if note.file not in unreadable and (even_emptied or not self.layout.is_being_saved(note.file)):
                gone.setdefault((note.file, note.key), []).append(note)
        edits = []
        for note in self.select("id IN unrecorded ORDER BY row"):
            earlier = gone.get((note.file, note.key))
            before = earlier.pop() if earlier else None
            edits.append(Edit(before, replace(note, created=before.created) if before else note))
        return edits + [Edit(note, None) for each in gone.values() for note in each]

    @cached_property
    def _corrected(self) -> set[str]:
        return {name for (name,) in self.database.rows(_CORRECTED)}

    def _journaled(self, condition: str, *values: object) -> list[Note]:
        query = f"SELECT record FROM journaled WHERE {condition}"
        return self.database.rows(query, *values, make=lambda record: journal.note_of(json.loads(record)))

    def _distrust_files(self) -> None:
        self.database.rows("UPDATE files SET stamp = NULL, checksum = NULL WHERE place = 'notes'")
        self.database.set("reading", READING)

    def _refill(self) -> None:
        self.refresh()
        self.digests.refresh()
        self.digests.discarded()
        self.after_refill()

    def _note(self, row: int, id: str, file: str, key: str, text: str, kind: str, *rest: Any) -> tuple[int, Note]:
        section, pending, modified, merge_conflict, tags, cites, description, record = rest
        known = json.loads(record) if record else {"created": modified, "updated": modified}
        note = Note(
            *(key, text, kind, self.scope, file, section, bool(pending)),
            source=known.get("source", BY_HAND),
            created=known.get("created", ""),
            updated=known.get("updated", ""),
            session=known.get("session"),
            branch=known.get("branch"),
            cites=tuple(json.loads(cites) if cites else known.get("cites", ())),
            tags=tuple(json.loads(tags)) if tags else (),
            merge_conflict=bool(merge_conflict),
            reason=known.get("reason"),
            quote=known.get("quote"),
            imported_from=known.get("imported_from"),
            description=description,
        )
        if note.id != id or kind not in KINDS:
            raise ValueError("The row was damaged.")
        return row, note

    def _update(self, changed: dict[str, TextFile]) -> dict[str, tuple[str | None, str | None]]:
        written: list[Note] = []
        troubles: dict[str, tuple[str | None, str | None]] = {}
        names = []
        for name, file in changed.items():
            try:
                if name in self.layout.sources and self._update_lines(name, file):
                    continue
                notes, warning = reading.written_notes(self.layout, name, file) if file.stamp else ([], None)
                written += notes
                troubles[name] = (None, warning)
            except NotewellError as error:
                troubles[name] = (str(error), None)
            names.append(name)
        query = f"SELECT id, {_FACTS} FROM notes WHERE file {LISTED}"
        old = {id: tuple(facts) for id, *facts in self.database.rows(query, names)} if names else {}
        if not all(note.key for note in written):
            recorded = self._journaled(f"is_live AND json_extract(record, '$.file') {LISTED}", names)
            earlier = {note.id: note for note in [*recorded, *self.select(f"file {LISTED}", names)]}
            written = reading.with_keys(
                written, {*self.keys(f"file NOT {LISTED}", names)}, earlier.values(), self.layout.allowed
            )
        new: dict[str, tuple[Note, bool]] = {}
        for note in written:
            is_known = (id := note.id) in old or self._is_journaled(id)
            served, has_secret = reading.as_served(note, self.layout.allowed, is_filtered=is_known)
            new.setdefault(id if served is note else served.id, (served, has_secret))
        same = {id for id, (note, has_secret) in new.items() if old.get(id) == _facts(note, has_secret, self.layout)}
        self._remove([id for id in old if id not in same])
        self._add([pair for id, pair in new.items() if id not in same])
        self._reconcile()
        return troubles

    def _update_lines(self, name: str, file: TextFile) -> bool:
        """Takes in only the bullets that differ, which keeps a save quick in a large file. Returns whether it could."""
        sides = reading.changed_notes(self.layout, name, file, files.checksum_of(self.database, "notes", name))
        if sides is None:
            return False
        gone, came = sides
        ids = [note.id for note in gone]
        new = [reading.as_served(note, self.layout.allowed, is_filtered=self._is_journaled(note.id)) for note in came]
        # A bullet with a secret is here under another id, and one without a key may have had one of these keys.
        keys = [normal_key(note.key) for note in [*gone, *came]]
        held = self.database.rows(f"SELECT id FROM notes WHERE name {LISTED} AND +file = ?", keys, name)
        if {id for (id,) in held} != {*ids} or any(has_secret for _, has_secret in new):
            return False
        self._remove(ids)
        self._add(new)
        return True

    def _is_journaled(self, id: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM journaled WHERE id = ?", id))

    def _add(self, notes: list[tuple[Note, bool]]) -> None:
        fresh = {note.id: (note, has_secret) for note, has_secret in notes}
        for (id,) in self.database.rows(f"SELECT id FROM notes WHERE id {LISTED}", [*fresh]):
            del fresh[id]
        rows = self.corpus.add(_search_text(note) for note, _ in fresh.values())
        for row, (id, (note, has_secret)) in zip(rows, fresh.items(), strict=True):
            self.database.rows(
                f"""INSERT INTO notes ({_FACTS}, row, id, file, key, name, text, statement, is_long_topic, has_links,
                updated, modified) VALUES ({", ".join("?" * 19)})""",
                *_facts(note, has_secret, self.layout),
                *(row, id, note.file, note.key, normal_key(note.key), note.text, statement_of(note.text)),
                *(note.is_topic and len(note.text) > PREVIEW_CHARACTERS, "[[" in note.text, note.updated, note.updated),
            )
        self.database.many("REPLACE INTO unrecorded VALUES (?)", zip(fresh))

    def _remove(self, ids: list[str]) -> None:
        if ids:
            self.corpus.remove([row for (row,) in self.database.rows(f"SELECT row FROM notes WHERE id {LISTED}", ids)])
            for table in ("notes", "named"):
                self.database.rows(f"DELETE FROM {table} WHERE id {LISTED}", ids)
            pairs = self.database.rows(f"SELECT note, other FROM pairs WHERE note {LISTED}", ids)
            self.database.many("DELETE FROM pairs WHERE note IN (?1, ?2) AND other IN (?1, ?2)", pairs)
            self.database.many("REPLACE INTO unrecorded VALUES (?)", zip(ids))

    def _reconcile(self) -> None:
        """Of the notes that were just touched, leaves only those unrecorded on which files and journal differ."""
        self.database.rows(
            f"""UPDATE notes SET updated = coalesce((SELECT updated FROM journaled WHERE id = notes.id), modified),
            rank = coalesce(({_RANK}), ?) WHERE id IN unrecorded""",
            3 if self.scope == RULES else 2 if self.scope in LINKED else 1,
        )
        self.database.rows(
            """DELETE FROM unrecorded WHERE ? OR EXISTS (SELECT 1 FROM notes WHERE id = unrecorded.id)
            = EXISTS (SELECT 1 FROM journaled WHERE id = unrecorded.id AND is_live)""",
            self.layout.is_foreign,
        )


def read_once(layout: Layout) -> Notebook:
    """A notebook with an index in memory, for files that are not the project's."""
    notebook = Notebook(layout, Database(Shared(layout.internal / "none", keeps_open=False), may_create=False))
    notebook.refresh()
    return notebook


def _facts(note: Note, has_secret: bool, layout: Layout) -> tuple[object, ...]:
    """What a file says of a note, apart from what its id covers."""
    tags = json.dumps(note.tags) if note.tags else None
    cites = json.dumps(note.cites) if layout.is_team else None
    return note.kind, note.section, note.pending, note.merge_conflict, tags, cites, note.description, has_secret


def statement_of(text: str) -> str:
    return sha1(outline(without_when(text)), 12)


def _search_text(note: Note) -> str:
    text = "\n".join(filter(None, [note.description, without_when(note.text)]))
    return text if is_derived(note.key, note.text) else f"{note.key} {text}"
