"""Merging notes by their tags. A note stays until some machine says that its tag is gone, so no clock has a say."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from notewell.errors import NotewellError
from notewell.exchange.files import adding
from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.sync.snapshot import Snapshot
from notewell.notes.changes import retention
from notewell.notes.format.keys import is_derived, key_for, normal_key, rival_key
from notewell.notes.format.model import BY_HAND, KINDS, Change, Edit, Note, fingerprint, timestamp
from notewell.notes.index.notebook import Notebook
from notewell.notes.privacy.erased import erased_stems, is_among, may_be_guessed
from notewell.notes.privacy.private import REDACTED
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import Transaction, new_id
from notewell.notes.store import ledger as ledgers
from notewell.notes.store.ledger import ID_LENGTH, Ledger, line_of, new_tag, part_of

SOURCE = "auto:sync"
_TEXTS = ("text", "front", "quote")


def screened(
    project: Project, ledger: Ledger, snapshot: Snapshot, over: Collection[str]
) -> tuple[dict[str, Note], bool]:
    """By tag, those of a snapshot's notes that are new here and pass the filter; and whether all did. Needs no lock."""
    batch = ImportBatch("sync")
    for tag, record in snapshot.notes.items():
        if not (tag in ledger.live or tag in ledger.gone or tag in over):
            batch.add(tag, None, record["text"], record)
    without_pii = project.settings.flag("privacy.pii")
    adding.screen(batch, lambda *_: None, project.allowed, without_pii=without_pii)
    notes = {note.path or "": _own(project, note) for note in batch.notes}
    return notes, not batch.skipped


def _own(project: Project, note: Note) -> Note:
    file, now = KINDS[note.kind][0] if note.section else "", timestamp()
    note = replace(note, key=note.key or key_for(note.text), scope=project.scope, file=file, path=None)
    return replace(note, source=note.source or BY_HAND, created=note.created or now, updated=note.updated or now)


class Merge:
    """Brings a notebook and its ledger up to date with each other, and with what has arrived."""

    def __init__(self, transaction: Transaction, ledger: Ledger) -> None:
        self._transaction, self._ledger, self._notebook = transaction, ledger, transaction.view.own
        self._notebook.require_readable()
        # A file that an editor is saving would pass for one whose notes were all forgotten.
        if self._notebook.outside_edits(even_emptied=True):
            raise NotewellError("A memory file is being saved, so nothing was synced. Try again.", "busy")
        self._going: dict[str, Note] = {}
        self._coming: list[Note] = []
        # By key, the notes that will be there, for the keys that were looked at.
        self._under: dict[str, list[Note]] = {}

    def run(self, arrivals: Sequence[tuple[Snapshot, dict[str, Note]]]) -> Change | None:
        ledger, change = self._ledger, None
        was_killed, marks = bool(ledger.arriving), self._end_what_went()
        if was_killed:
            # The record of what arrives now will take the place of that one's.
            ledgers.write(self._transaction.project.folder, ledger)
        before = dict(ledger.live)
        for snapshot, _ in arrivals:
            ledger.erases |= snapshot.erases
            for tag in snapshot.gone | snapshot.moved:
                ledger.end(tag, has_moved=tag not in snapshot.gone)
            for tag in snapshot.erased:
                ledger.erase(tag)
        ended = ledger.ended_lines() if arrivals else set()
        for tag in [tag for tag in ledger.live if line_of(tag) in ended] if ended else ():
            ledger.end(tag)
        self._going = self._notes_with({before[tag] for tag in before.keys() - ledger.live} - {*ledger.live.values()})
        for snapshot, notes in arrivals:
            self._take(snapshot, {tag: note for tag, note in notes.items() if line_of(tag) not in ended})
        if edits := self._edits():
            # The tags that go stay live on record until their notes have gone, or a kill would make those look new.
            known = ledgers.read(self._transaction.project.folder)
            known = replace(known, arriving=ledger.arriving, redacted=ledger.redacted, change=new_id())
            ledgers.write(self._transaction.project.folder, known)
            change = self._transaction.commit("sync", edits, source=SOURCE, id=known.change)
        if edits or ledger.arriving:
            marks = self._end_what_went()
        for mark in marks - {*ledger.live.values()}:
            ledger.add(new_tag(), mark)
        return change

    def in_parts(self, parts: Collection[str]) -> dict[str, Note]:
        """By their tags."""
        marks = {
            tag: mark
            for tag, mark in self._ledger.live.items()
            if part_of(tag) in parts and tag not in self._ledger.redacted
        }
        notes = self._notes_with(marks.values())
        return {tag: notes[mark[:ID_LENGTH]] for tag, mark in marks.items()}

    def _end_what_went(self) -> set[str]:
        """Returns the marks of the notes that are there. Those that have arrived get their tags."""
        ledger, absent = self._ledger, set[str]()
        if ledger.arriving:
            found = {_content(*row): mark for mark, *row in self._notebook.marked_contents()}
            was_written = ledger.change and self._notebook.history.has(ledger.change)
            for tag, content in ledger.arriving.items():
                if content in found and tag not in ledger.gone:
                    ledger.add(tag, found[content])
                elif was_written and tag not in ledger.gone:
                    absent.add(tag)
            ledger.arriving, ledger.change = {}, ""
        marks = self._notebook.marks()
        ledger.leave(absent | {tag for tag, mark in ledger.live.items() if mark not in marks})
        return marks

    def _notes_with(self, marks: Iterable[str]) -> dict[str, Note]:
        """By their ids."""
        notes = self._notebook.by_ids([mark[:ID_LENGTH] for mark in marks])
        return {note.id: _whole(self._notebook, note) for note in notes}

    def _take(self, snapshot: Snapshot, notes: dict[str, Note]) -> None:
        ledger, new, new_keys = self._ledger, dict[str, list[Note]](), dict[str, str]()
        unheard = [record for id, record in ledger.erases.items() if id not in snapshot.erases]
        for tag, note in notes.items():
            if tag in ledger.live or tag in ledger.gone or tag in ledger.arriving:
                continue
            sent = snapshot.notes[tag]
            if unheard and (
                self._is_erased_here(note) or any(is_among(note.key, sent["text"], each) for each in unheard)
            ):
                ledger.erase(tag)
                continue
            if any(f"{getattr(note, name)}".count(REDACTED) > f"{sent.get(name)}".count(REDACTED) for name in _TEXTS):
                ledger.redacted[tag] = True
            if erased_stems(note.key, unheard) and not is_derived(note.key, note.text):
                note = replace(note, key=new_keys.setdefault(note.key, key_for(note.text)))
            ledger.arriving[tag] = _content_of(note)
            if ledger.arriving[tag] not in map(_content_of, [*self._held(note.key), *new.get(note.key, ())]):
                new.setdefault(note.key, []).append(note)
        # The ids and contents of what that machine has too. Whatever else has a new note's key was changed meanwhile.
        theirs = {ledger.arriving.get(tag) or ledger.live.get(tag, "")[:ID_LENGTH] for tag in snapshot.notes}
        for key, arrived in new.items():
            unseen = [each for each in self._held(key) if not (each.pending or {each.id, _content_of(each)} & theirs)]
            self._coming += arrived
            self._held(key).extend(arrived)
            if unseen and (rivals := [each for each in arrived if not each.pending]):
                self._set_apart(key, max(unseen, rivals, key=_claim), [*unseen, *rivals])

    def _is_erased_here(self, note: Note) -> bool:
        """Of a text that is too short to have a hash in the ledger."""
        return may_be_guessed(note.text) and self._transaction.project.without_erased(note.text).strip(".") == REDACTED

    def _set_apart(self, key: str, losers: list[Note], both: list[Note]) -> None:
        """Two machines have changed one key. Whichever finds that out, the same side gets the same new key."""
        digits = fingerprint(*_claim(losers)[1:])[:4]
        # Two notes that only begin with the same words are no rivals.
        is_chance = all(is_derived(key, note.text) for note in both) and len({note.text for note in both}) > 1
        other = normal_key(f"{key}_{int(digits, 16)}") if is_chance else rival_key(key, digits)
        for note in losers:
            self._held(key).remove(note)
            moved, ledger = replace(note, key=other), self._ledger
            if note in self._coming:
                self._coming.remove(note)
                tags = []
            else:
                self._going[note.id] = note
                tags = [tag for tag, mark in ledger.live.items() if mark[:ID_LENGTH] == note.id]
            arriving = [tag for tag, each in ledger.arriving.items() if each == _content_of(note)]
            ledger.arriving |= {ledger.follower(tag): _content_of(moved) for tag in [*tags, *arriving]}
            for tag in (tag for tag in arriving if tag not in ledger.redacted):
                ledger.end(tag, has_moved=True)
            if _content_of(moved) not in map(_content_of, self._held(other)):
                self._coming.append(moved)
                self._held(other).append(moved)

    def _held(self, key: str) -> list[Note]:
        if key not in self._under:
            notes = (_whole(self._notebook, note) for note in self._notebook.under(key))
            self._under[key] = [note for note in notes if note.id not in self._going]
        return self._under[key]

    def _edits(self) -> list[Edit]:
        """A note that takes another's place is written where that stood."""
        going, edits = dict[tuple[str, bool, bool], list[Note]](), []
        for note in self._going.values():
            going.setdefault(_place(note), []).append(note)
        for note in sorted(self._coming, key=lambda note: note.updated):
            old = going[_place(note)].pop() if going.get(_place(note)) else None
            if not (old and _is_same(old, note)):
                edits.append(Edit(old, retention.renewed(self._transaction.project, note)))
        return edits + [Edit(note, None) for notes in going.values() for note in notes]


def _whole(notebook: Notebook, note: Note) -> Note:
    return notebook.with_front(note) if note.is_topic else note


def _place(note: Note) -> tuple[str, bool, bool]:
    return note.name[1], note.kind == "correction", note.pending


def _claim(side: list[Note]) -> tuple[str, ...]:
    """The side with the lesser one keeps the key. A correction does, so that what it retires stays retired."""
    has_correction = any(note.kind == "correction" for note in side)
    return "0" if has_correction else "1", *min((note.text, note.kind, note.front) for note in side)


def _is_same(note: Note, other: Note) -> bool:
    return _content_of(note) == _content_of(other) and _fields(note) == _fields(other)


def _fields(note: Note) -> set[str]:
    """Of its front matter, without those that are written anew for each file."""
    return {line for line in note.front.splitlines() if not line.startswith(("kind:", "key:", "status:"))}


def _content_of(note: Note) -> str:
    return _content(note.name[1], note.text, note.kind, note.pending)


def _content(name: str, text: str, kind: str, pending: bool) -> str:
    return fingerprint(name, text, kind, str(int(pending)))[:20]
