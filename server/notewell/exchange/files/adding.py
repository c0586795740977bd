"""Taking in many notes as one change. Each passes the gate, and none replaces a note that is here."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Protocol

from notewell import limits
from notewell.errors import NotewellError
from notewell.exchange.files import readers, seeds
from notewell.exchange.files.batch import NOT_MARKDOWN, ImportBatch
from notewell.notes.changes import retention
from notewell.notes.format.keys import key_for, numbered
from notewell.notes.format.model import KINDS, Change, Digest, Edit, Note
from notewell.notes.format.text import clean, one_line, outline, same_statement
from notewell.notes.privacy import gate
from notewell.notes.privacy.personal import redact_personal
from notewell.notes.privacy.secrets import REDACTED, find_secrets, redact, redact_note, refuse_secrets
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View
from notewell.results import Imported

# Takes the step, how many notes are done, and how many there are.
Progress = Callable[[str, int, int], object]

_PROGRESS_STEP, _FEWEST_WORDS_LEFT = 250, 4
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]+[.,:;]?(?!\S)|[\u2e80-\ud7ff]")
# These are written for us, one note at a time, so whoever wrote one with a secret can mend it.
_REFUSED_WHOLE = ("seed", "mem0", "sync")
# Only in these does a correction's key name the note that it retires.
_WITH_CORRECTIONS = ("kilo", "notewell", "jsonl", "vault")


class Sessions(Protocol):
    """Past sessions that come in with the same change."""

    known: int

    @property
    def new_digests(self) -> list[Digest]: ...
    @property
    def counts(self) -> dict[str, int]: ...
    def plan(self, view: View, beside: Sequence[Note]) -> list[Edit]: ...
    def write(self, transaction: Transaction, change: Change | None) -> None: ...


def import_path(view: View, path: Path, action: str, scope: str | None, dry_run: bool) -> Imported:
    """`action` is import or seed."""
    project = view.project
    project.require_on()
    batch = seeds.read(path) if action == "seed" else readers.read(path, project.name)
    screen_for(project, batch)
    with writing(view) as transaction:
        return take_in(transaction, batch, action, scope, dry_run)


def screen_for(project: Project, batch: ImportBatch) -> None:
    without_pii = batch.format == "seed" or project.settings.flag("privacy.pii")
    if redacted := screen(batch, project.progress, project.allowed, without_pii=without_pii):
        project.warnings.append(f"Personal data was redacted from {redacted} of them.")


def screen(batch: ImportBatch, progress: Progress, allowed: Container[str], *, without_pii: bool) -> int:
    """Puts a batch through the gate, which is slow and so needs no lock. Returns how many notes it redacted."""
    found, batch.notes, redacted = batch.notes, [], 0
    for number, note in enumerate(found):
        if number % _PROGRESS_STEP == 0:
            progress("Checking notes", number, len(found))
        try:
            note = note if batch.format in _REFUSED_WHOLE else _without_secrets(batch, note, allowed)
            text, key = gate.admit(note.text, note.key, without_pii=without_pii, allowed=allowed)
            refuse_secrets(note.front, allowed=allowed)
        except NotewellError as error:
            batch.skip(note.path or "", note.line, str(error))
            continue
        front = redact_personal(note.front) if without_pii else note.front
        # A line of dashes would end the front matter, and turn the rest into text.
        front = "".join(f"{line}\n" for line in front.splitlines() if line.rstrip() not in ("---", "..."))
        redacted += without_pii and text.count(REDACTED) > note.text.count(REDACTED)
        note = replace(note, text=text, key=key or "", front=front.encode(errors="replace").decode())
        note = replace(note, cites=tuple(cite for cite in note.cites if _label(cite) == cite))
        quote = redact(one_line(note.quote or "", limits.LINE_CHARACTERS))
        note = replace(note, quote=(redact_personal(quote) if without_pii else quote) or None)
        note = replace(note, session=_label(note.session) or None, branch=_label(note.branch) or None)
        batch.notes.append(replace(note, source=_label(note.source), section=_label(note.section)))
    progress("Checking notes", len(found), len(found))
    return redacted


def _without_secrets(batch: ImportBatch, note: Note, allowed: Container[str]) -> Note:
    """A suspect value costs only itself, unless there is little else to the note. Then the gate refuses that."""
    in_text, in_front = find_secrets(clean(note.text), allowed), find_secrets(note.front, allowed)
    if not (in_text or in_front):
        return note
    key, text = redact_note(note.key, note.text, allowed)
    if in_text and len(_PLAIN_WORD.findall(text.rpartition(" › ")[2])) < _FEWEST_WORDS_LEFT:
        return note
    for start, _, kind in in_text or in_front:
        line = note.line and (note.line + note.text.count("\n", 0, start) if in_text else 1)
        batch.pass_over(note.path or "", line, f"One value was left out, as it seems to be {kind}. The rest came in.")
    # With "[redacted]" in place of a value, front matter may no longer be YAML.
    front = "".join(f"{line}\n" for line in redact(note.front, allowed).splitlines() if REDACTED not in line)
    return replace(note, key=key if note.key else "", text=text, front=front)


def take_in(
    transaction: Transaction,
    batch: ImportBatch,
    action: str,
    scope: str | None,
    dry_run: bool,
    history: Sessions | None = None,
    fields: Mapping[str, object] | None = None,
) -> Imported:
    """The batch has been screened. `scope` overrides the one that each note came with.

    The `fields` of notewell.json are set with the same change.
    """
    view, change = transaction.view, None
    view.notebook(scope)
    notes, known = _placed(view, batch, action, scope)
    digests = _new_digests(view, batch.digests)
    # Each note goes first under its heading, so the last is written first.
    edits = [*(history.plan(view, notes) if history else ()), *(Edit(None, note) for note in notes)][::-1]
    sessions = [digest.session for digest in [*digests, *(history.new_digests if history else ())]]
    fields = {name: value for name, value in (fields or {}).items() if view.project.own.get(name) != value}
    if (edits or sessions or fields) and not dry_run:
        change = transaction.commit(action, edits, digests=sessions, fields=fields)
        transaction.add_digests(digests)
    if history and not dry_run:
        history.write(transaction, change)
    notes = [edit.after for edit in reversed(change.edits if change else edits) if edit.after]
    counts = history.counts if history else {}
    known += history.known if history else 0
    if batch.skipped and not (notes or known or fields or batch.digests or any(counts.values())):
        first = min(batch.skipped, key=lambda each: each.reason == NOT_MARKDOWN)
        place = f"{first.path}, line {first.line}" if first.line else first.path
        more = f" ({len(batch.skipped) - 1} more were skipped.)" if batch.skipped[1:] else ""
        raise NotewellError(f"Nothing could be taken in. {place}: {first.reason}{more}", "invalid")
    return Imported(
        format=batch.format,
        notes=notes,
        known=known,
        digests=len(sessions),
        skipped=sorted([*batch.skipped, *batch.passed_over], key=lambda each: (each.path, each.line or 0)),
        change=change.id if change else None,
        dry_run=dry_run,
        sessions=counts.get("sessions", 0),
        turns=counts.get("turns", 0),
        sentences=counts.get("sentences", 0),
    )


def _placed(view: View, batch: ImportBatch, action: str, wanted: str | None) -> tuple[list[Note], int]:
    """The notes that are new, each with its scope and a free key; and how many are known."""
    placed: list[Note] = []
    taken = {scope: {*book.keys()} for scope, book in view.notebooks.items()}
    # By scope and old key, where the first note under it is now. A correction follows it there, to retire it.
    homes: dict[tuple[str, str], str] = {}
    seen: dict[tuple[str, str], list[Note]] = {}
    known, renamed, name_of = 0, [], cache(partial(_file_name, view.project))
    for note in sorted(batch.notes, key=lambda note: (note.pending, note.kind == "correction")):
        scope, is_correction = wanted or note.scope or view.project.scope, note.kind == "correction"
        if scope not in view.notebooks:
            batch.skip(note.path or "", note.line, f"The {scope} scope is off here. Switch it on, or give --scope.")
            continue
        notebook, alike = view.notebooks[scope], seen.setdefault((scope, outline(note.text)), [])
        # An export may hold one statement under two keys, and gets both back.
        earlier = [] if note.source else [each for each in alike if same_statement(each.text, note.text)]
        duplicates, piece = notebook.stating(note.text) + earlier, batch.pieces.get(note.text)
        if piece and piece.headings and piece.is_true_alone:
            duplicates += notebook.stating(piece.bare)
        if is_correction:
            duplicates = [each for each in duplicates if each.kind == "correction"]
        home = homes.get((scope, note.key))
        if duplicates:
            key, known = duplicates[0].key, known + 1
        elif note.pending and note.key:
            key = home or note.key
        elif is_correction and batch.format not in _WITH_CORRECTIONS and note.key:
            key = numbered(note.key, set().union(*taken.values()))
        elif is_correction and home and not notebook.is_corrected(home):
            key = homes.pop((scope, note.key))
        else:
            words = piece.key_words if piece else note.text
            key = numbered(note.key, taken[scope]) if note.key else key_for(words, taken[scope])
            renamed += [key] if note.key and key != note.key and action != "seed" else []
        if note.key and not is_correction:
            homes.setdefault((scope, note.key), key)
        if not duplicates:
            taken[scope].add(key)
            source = f"{action}:{batch.formats.get(note.path, batch.format)}".removesuffix(":seed")
            # An export says itself who saved its notes.
            named = note if note.source else replace(note, imported_from=name_of(note.path or ""))
            placed.append(_own(view, named, key, scope, source))
            alike.append(placed[-1])
    if renamed:
        keys = one_line(", ".join(renamed), 300)
        view.project.warnings.append(
            f"Some keys were taken, so these notes got others; check any links to them: {keys}"
        )
    if old := sum(retention.renewed(view.project, note) is not note for note in placed):
        view.project.warnings.append(
            f"{old} of them are older than the retention allows, and go straight to the trash."
        )
    return placed, known


def _own(view: View, note: Note, key: str, scope: str, source: str) -> Note:
    fresh = view.project.new_note(key, note.text, note.kind, scope)
    note = replace(note, created=note.created or fresh.created, updated=note.updated or fresh.updated)
    file = KINDS[note.kind][0] if note.section else ""
    return replace(note, key=key, scope=scope, file=file, source=note.source or source, path=None, line=None)


def _file_name(project: Project, path: str) -> str | None:
    """From the top of the worktree. Of a file elsewhere, only its folder is named, as the rest is this machine's."""
    if not os.path.isabs(path):
        return None
    found = project.relative(path)
    return project.filtered(one_line("/".join(Path(found).parts[-2:]) if os.path.isabs(found) else found, 300))


def _new_digests(view: View, digests: Sequence[Digest]) -> list[Digest]:
    held = {digest.session for digest in view.digests.newest_first()}
    newest = {_label(digest.session) or "session": digest for digest in sorted(digests, key=lambda each: each.updated)}
    return [
        replace(
            digest,
            session=session,
            topic=view.project.filtered(digest.topic),
            summary=view.project.filtered(digest.summary),
        )
        for session, digest in newest.items()
        if session not in held and digest.summary.strip()
    ]


def _label(text: str | None) -> str:
    return redact(one_line(re.sub(r"^[#\s]+", "", text), 128)) if text else ""
