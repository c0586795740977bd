"""What a memory folder has told other machines, and heard from them. It holds no text. Its writer has the lock."""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import NamedTuple

from notewell.errors import NotewellError
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import Note
from notewell.notes.privacy.erased import Record, whole_hashes
from notewell.notes.store.files import delete_folder, make_folder, write_text
from notewell.notes.store.home import read_object

ID_LENGTH = 16
_LINE_LENGTH = 16
# What an erase has done to a digest: taken out words, or just one text that the user named, or its whole session.
OF_WORDS, OF_TEXT, OF_SESSION = ERASES = ("words", "text", "session")


class Version(NamedTuple):
    """Of a session's digest. The greater one wins, so one that was erased from beats any that was not."""

    erases: int = 0
    number: int = 0
    tag: str = ""
    last_erase: str = ""

    def next(self, erase: str = "") -> "Version":
        return Version(self.erases + bool(erase), self.number + 1, new_tag(), erase or self.last_erase)


@dataclass
class Ledger:
    """Each text of a note has a random tag, which is live, then gone for good, and perhaps erased.

    A note that only gets another key has `moved`: its new tag starts as the old one does, and all tags that start
    alike are one line. A tag that is gone without having moved ends its whole line.

    A snapshot is cut into parts by the start of a tag, and only the `changed` parts are written anew.
    """

    # By tag, the note's id and then what else can change of it.
    live: dict[str, str] = field(default_factory=dict)
    # By tag, the id under which the history has it, if it has.
    gone: dict[str, str] = field(default_factory=dict)
    moved: dict[str, bool] = field(default_factory=dict)
    erased: dict[str, bool] = field(default_factory=dict)
    # The live tags of notes from which this machine's filter took something. It does not pass those on.
    redacted: dict[str, bool] = field(default_factory=dict)
    # By tag, a hash of each note that the `change` is about to write, for the sync that follows a kill.
    arriving: dict[str, str] = field(default_factory=dict)
    change: str = ""
    # For each erase, the salted hashes of its notes.
    erases: dict[str, Record] = field(default_factory=dict)
    # By session, the version of its digest, and a hash of it as it is here, which is empty if it is not.
    versions: dict[str, Version] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    changed: dict[str, bool] = field(default_factory=dict)
    # The commit of the snapshot, as it was before those changes.
    commit: str = ""

    def add(self, tag: str, mark: str) -> None:
        self.live[tag] = mark
        self.changed[part_of(tag)] = True

    def end(self, tag: str, *, has_moved: bool = False) -> None:
        if tag not in self.gone:
            self.redacted.pop(tag, None)
            self.gone[tag] = self.live.pop(tag, "")[:ID_LENGTH]
            self.moved |= {tag: True} if has_moved else {}
            self.changed[part_of(tag)] = True
        elif not has_moved and self.moved.pop(tag, False):
            self.changed[part_of(tag)] = True

    def leave(self, tags: Collection[str]) -> None:
        """For tags whose notes are not here. One has moved if its line lives on."""
        living = {line_of(tag) for tag in self.live.keys() - tags} if tags else ()
        for tag in tags:
            self.end(tag, has_moved=line_of(tag) in living)

    def follower(self, tag: str) -> str:
        """A new tag in the same line. A redacted copy keeps its own, as no other machine would get the new one."""
        return tag if tag in self.redacted else line_of(tag) + new_tag()

    def ended_lines(self) -> set[str]:
        return {*map(line_of, self.gone.keys() - self.moved.keys())}

    def erase(self, tag: str) -> None:
        self.end(tag)
        if tag not in self.erased:
            self.gone[tag], self.erased[tag], self.changed[part_of(tag)] = "", True, True

    def set_digest(self, session: str, version: Version, mark: str) -> None:
        self.versions[session], self.digests[session] = version, mark
        self.changed[part_of(sha1(session, 2))] = True

    def tags_of(self, ids: Collection[str]) -> list[str]:
        return [tag for some in (self.live, self.gone) for tag, mark in some.items() if mark[:ID_LENGTH] in ids]


def part_of(tag: str) -> str:
    return tag[:2]


def line_of(tag: str) -> str:
    return tag[:_LINE_LENGTH]


def new_tag() -> str:
    return os.urandom(8).hex()


def folder_of(memory: Path) -> Path:
    return memory / ".internal" / "sync"


def path_of(memory: Path) -> Path:
    return folder_of(memory) / "ledger.json"


def read(memory: Path) -> Ledger:
    """One that is damaged starts anew. Its notes then take the tags that the remote has for them."""
    with suppress(NotewellError, TypeError, AttributeError):
        ledger = Ledger(**read_object(str(path_of(memory)), ""))
        ledger.versions = {session: Version(*each) for session, each in ledger.versions.items()}
        if all(type(getattr(ledger, each.name)) is type(getattr(Ledger(), each.name)) for each in fields(Ledger)):
            return ledger
    return Ledger()


def write(memory: Path, ledger: Ledger) -> None:
    make_folder(folder_of(memory))
    write_text(path_of(memory), json.dumps(vars(ledger)))


def note_erase(
    memory: Path, notes: Collection[Note], sessions: Iterable[str], how: str, *, is_own: bool, texts: Iterable[str] = ()
) -> None:
    """Call it before the words leave the files. An erase that `is_own` was made on this machine, and is to travel.

    The `texts` are erased words that were no note.
    """
    for copies in folder_of(memory).glob("*.git"):
        delete_repository(copies)
    if not path_of(memory).exists():
        return
    ledger = read(memory)
    for tag in ledger.tags_of({note.id for note in notes}):
        (ledger.erase if is_own else ledger.end)(tag)
        ledger.gone[tag] = ""
    if is_own:
        ledger.erases[new_tag()] = whole_hashes([(note.name[1], note.text) for note in notes], texts)
    for session in {*sessions} & ledger.versions.keys():
        # No digest has this hash, so the next sync takes it as it is by then.
        ledger.set_digest(session, ledger.versions[session].next(how), "?")
    ledger.commit = ""
    write(memory, ledger)


def note_moves(memory: Path, marks: Mapping[str, str]) -> None:
    """For notes that have just got new keys: by the id that each had, the mark that it has."""
    if marks and path_of(memory).exists():
        ledger = read(memory)
        moving = {tag: marks[mark[:ID_LENGTH]] for tag, mark in ledger.live.items() if mark[:ID_LENGTH] in marks}
        for tag, mark in moving.items():
            ledger.add(ledger.follower(tag), mark)
        ledger.leave(moving.keys() - ledger.redacted.keys())
        write(memory, ledger)


def delete_repository(path: Path) -> None:
    """Git may be at work in it, for a sync that then fails and deletes the rest."""
    with suppress(OSError):
        delete_folder(path)
