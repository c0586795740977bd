"""Doing here what was erased on another machine. No snapshot has the erased words, so they are found by what it has."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from notewell.exchange.sync.snapshot import Snapshot
from notewell.notes.erase import erasing, finding, rekeying
from notewell.notes.format.model import Note
from notewell.notes.format.text import same_statement
from notewell.notes.privacy.erased import Record, erased_stems, has_notes, is_among, mentions
from notewell.notes.privacy.private import REDACTED
from notewell.notes.project.view import View
from notewell.notes.store import notices
from notewell.notes.store.ledger import ID_LENGTH, OF_SESSION, OF_TEXT, Ledger, Version, line_of
from notewell.results import Forgotten
from notewell.sessions.record import upkeep


def follow(view: View, ledger: Ledger, snapshots: Sequence[Snapshot], told: Path) -> int:
    """Returns how many erases it did. It can be run again after a kill. The user hears of them in the folder `told`."""
    done, warnings = list[Forgotten | None](), [*view.project.warnings]
    heard = {*ledger.erases}
    for snapshot in snapshots:
        notes, keys = _notes(view, ledger, snapshot)
        if notes or keys:
            done.append(erasing.erase_as_elsewhere(view, notes, keys))
        for text in {*_left_out_of_quotes(view, ledger, snapshot)}:
            done.append(erasing.erase_text(view, text, False, is_own=False))
        for session, version in snapshot.versions.items():
            if version.erases <= ledger.versions.get(session, Version()).erases:
                continue
            if version.last_erase == OF_SESSION and session not in snapshot.digests:
                done.append(erasing.erase_session(view, session, False, is_own=False))
            elif version.last_erase == OF_TEXT and (old := view.digests.of(session)) and session in snapshot.digests:
                for text in {*_left_out(old.summary, snapshot.digests[session].summary)}:
                    done.append(erasing.erase_text(view, text, False, is_own=False))
        if records := [each for id, each in snapshot.erases.items() if id not in heard and any(each.values())]:
            heard |= snapshot.erases.keys()
            found = _mentioned(view, records, {row["text"] for row in snapshot.notes.values()}, told)
            done += [erasing.erase_text(view, text, False, is_own=False, within_words=False) for text in found]
    # Those of an erase are for the person who asks for it.
    view.project.warnings[:] = warnings
    if replies := [*filter(None, done)]:
        left = "".join(f" {path} still holds its words." for each in replies for path in each.left)
        notices.add_problem(told, f"What you erased on another machine is now erased here too.{left}")
    return len(replies)


def _notes(view: View, ledger: Ledger, snapshot: Snapshot) -> tuple[list[Note], set[rekeying.Name]]:
    """By their tags, and by their hashes those that were said here too; then the keys. What it still has, stays."""
    records = [record for id, record in snapshot.erases.items() if id not in ledger.erases]
    lines = {*map(line_of, snapshot.erased)}
    ids = {mark[:ID_LENGTH] for tag, mark in (ledger.gone | ledger.live).items() if mark and line_of(tag) in lines}
    if not (records or ids):
        return [], set()
    kept = {mark[:ID_LENGTH] for tag, mark in ledger.live.items() if tag in snapshot.notes}
    notes = [note for note in finding.all_texts(view) if note.scope == view.project.scope and note.id not in kept]
    found = [
        note for note in notes if note.id in ids or any(is_among(note.name[1], note.text, each) for each in records)
    ]
    names = view.own.database.rows("SELECT name FROM notes UNION SELECT name FROM edits")
    return found, {(view.project.scope, stem) for (key,) in names for stem in erased_stems(key, records)}


def _mentioned(view: View, records: Sequence[Record], kept: Collection[str], told: Path) -> set[str]:
    """The erased words that still stand outside this machine's notes. The user hears of notes that hold them.

    The texts that the other machine has `kept` were saved anew since, or seen and left.
    """
    found, holding = set[str](), 0

    def look(text: str) -> str:
        found.update(words for record in records for words in mentions(text, record))
        return text

    for digest in [*view.digests.newest_first("place = 'sessions'"), *view.digests.discarded()]:
        look(f"{digest.topic}\n{digest.summary}")
    for note in finding.all_texts(view):
        look(note.quote or "")
        holding += note.text not in kept and any(any(mentions(note.text, record)) for record in records)
    upkeep.count_lines(view.project.records.paths(), look, bool)
    if holding:
        words = f"What you erased on another machine also stands inside {holding} other note(s) here, or their history."
        notices.add_problem(told, f"{words} Erase it here too, if those should go.")
    return {text for text in found if not any(same_statement(text, each) for each in kept)}


def _left_out_of_quotes(view: View, ledger: Ledger, snapshot: Snapshot) -> Iterator[str]:
    """Words that were erased on their own, from the sentence that a note was learnt from."""
    if all(has_notes(snapshot.erases[id]) for id in snapshot.erases.keys() - ledger.erases.keys()):
        return
    for tag in snapshot.notes.keys() & ledger.live.keys():
        quote = snapshot.notes[tag].get("quote")
        if isinstance(quote, str) and REDACTED in quote and (note := view.by_id(ledger.live[tag][:ID_LENGTH])):
            yield from _left_out(note.quote or "", quote)


def _left_out(old: str, new: str) -> Iterator[str]:
    """The words that are all the difference between two texts. The start of a text that was cut is not the text."""
    rest, pieces, found = f"{old}\n", f"{new}\n".split(REDACTED), list[str]()
    if not rest.startswith(pieces[0]):
        return
    rest = rest[len(pieces[0]) :]
    for piece in pieces[1:]:
        words, is_there, rest = rest.partition(piece) if piece else ("", "", "")
        if not is_there:
            return
        found += [words] if REDACTED not in words and not piece.startswith(("…", "...")) else []
    if not rest:
        yield from filter(str.strip, found)
