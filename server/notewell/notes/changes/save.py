"""Saving a note or a correction. Nothing is merged on a guess, and nothing is cut."""

from dataclasses import replace

from notewell.errors import Message, NotewellError, remedy
from notewell.notes.conflicts import detection
from notewell.notes.conflicts.backlog import Backlog
from notewell.notes.conflicts.relations import CONFLICT, POSSIBLE, REWORDING
from notewell.notes.format.ending import parts_of, with_when
from notewell.notes.format.keys import key_for, normal_key, numbered
from notewell.notes.format.model import CORRECTIONS, ENVIRONMENT, LINKED, PROJECT, Change, Edit, Note
from notewell.notes.format.text import same_statement
from notewell.notes.index.notebook import Notebook
from notewell.notes.privacy import gate
from notewell.notes.privacy.private import REDACTED, without_private
from notewell.notes.privacy.recognised import Followed, certain
from notewell.notes.privacy.secrets import refusal
from notewell.notes.privacy.unasked import find_unasked
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.notes.store import secret_marks
from notewell.notes.store.boot_key import boot_key
from notewell.notes.store.programs import typed
from notewell.results import Saved
from notewell.telling.recall import links, lookup, search


def remember(view: View, text: str, key: str | None, kind: str | None, scope: str | None, usual: str = "fact") -> Saved:
    """The `usual` kind is that of a new note for which none is given."""
    view.project.require_on()
    lookup.check_kind(kind)
    given = key
    text, key = admit(view.project, text, key)
    with writing(view) as transaction:
        notebook = view.notebook(scope)
        plain, correction = _under(notebook, key)
        if not (plain or correction) and (early := notebook.under_shortened(given or "")):
            view.project.warnings.append(
                f"An earlier note is under the shortened key {early[0].key}. If that was meant, forget it."
            )
        if said := _said_already(view, text, key, kind, scope, correction or plain):
            if not view.is_from_abandoned_branch(said):
                view.notebooks[said.scope].count_use([said.id])
                return Saved(status="known", note=view.present(said))
            key, kind, notebook = said.key, said.kind, view.notebook(said.scope)
            plain, correction = _under(notebook, key)
        # A correction replaces an earlier correction, and only retires the note itself.
        old = correction if kind == "correction" else plain
        is_update = bool(old or (correction and kind != "correction"))
        text = _in_folder_of(current, text) if (current := correction or plain) else text
        if old and kind != "correction" and not parts_of(text).when:
            text = with_when(text, old.when) if old.when else text
        kind = kind or (plain.kind if plain else usual)
        note = view.project.new_note(key or key_for(text, view), text, kind, notebook.scope, old or correction or plain)
        edits = [Edit(old, note)]
        if correction and correction is not old:
            edits.append(Edit(correction, None))
        served = [each for each in view.notes("name = ?", note.key) if view.is_served(each) or each == old]
        change = transaction.commit("correct" if kind == "correction" else "remember", edits)
    return _report(view, change, "updated" if is_update else "saved", served)


def correct_by_id(view: View, text: str, id: str, scope: str | None) -> Saved:
    view.project.require_on()
    text = admit(view.project, text)[0]
    with writing(view) as transaction:
        wrong = lookup.in_service(view, lookup.identified(view, id, scope))
        text = _in_folder_of(wrong, text)
        if same_statement(wrong.text, text):
            return Saved(status="known", note=view.present(wrong))
        scope = view.project.scope if wrong.scope in LINKED else wrong.scope
        edits = retiring(view, wrong, view.project.new_note(wrong.key, text, "correction", scope, wrong))
        change = transaction.commit("correct", edits)
    return _report(view, change, "updated" if wrong.kind == "correction" else "saved", [wrong])


def retiring(view: View, wrong: Note, note: Note) -> list[Edit]:
    """A correction retires all that has its key, so a note that shares its key with another gets a new one first."""
    note = replace(note, key=normal_key(wrong.key), kind="correction")
    if wrong.scope != note.scope:
        return [Edit(None, note)]
    if wrong.kind == "correction":
        return [Edit(wrong, note)]
    if sum(not each.pending for each in view.notebooks[wrong.scope].under(wrong.key)) > 1:
        free = numbered(note.key, view)
        return [Edit(None, replace(note, key=free)), Edit(wrong, replace(wrong, key=free))]
    return [Edit(None, note)]


def _in_folder_of(old: Note, text: str) -> str:
    """What takes the place of a package's note is that package's, unless it names a folder itself."""
    parts = parts_of(text)
    return parts._replace(folder=old.folder).text if old.folder and not parts.folder else text


def admit(project: Project, text: str, key: str | None = None) -> tuple[str, str | None]:
    """A note as it will be stored. It must not hold a value that the caller's session has shown to be a secret."""
    try:
        kept, key = gate.admit(text, key, without_pii=project.settings.flag("privacy.pii"), allowed=project.allowed)
        if marks := _marks(project):
            _refuse_followed(project, marks, [kept, key or ""])
    except NotewellError as error:
        if error.code != "secret":
            raise
        raise NotewellError(error.message, "secret", _way_out(project)) from None
    if (public := without_private(text)) != text:
        project.warnings.append("What was marked as private was left out.")
    if kept.count(REDACTED) > public.count(REDACTED):
        project.warnings.append("Personal data was redacted, as privacy.pii is on.")
    return kept, key


def _refuse_followed(project: Project, marks: list[str], texts: list[str]) -> None:
    """A value that is only guessed counts only in an agent's note, and only where a credential goes."""
    sure, every = (Followed(some, boot_key(), project.allowed) for some in (certain(marks), marks))
    for text in texts:
        spans = sure.spans(text)
        if project.caller.source.startswith("tool") and (repeated := every.spans(text)):
            placed = {span[:2] for span in find_unasked(text, project.allowed, is_typed=True).placed}
            spans = spans or [span for span in repeated if span[:2] in placed]
        if spans:
            raise refusal(text, spans)


def _marks(project: Project) -> list[str]:
    """Few agents tell a tool which session calls it."""
    if project.caller.source.startswith("tool"):
        return secret_marks.marks_of_active(project.internal)
    return secret_marks.marks(project.internal, project.caller.session) if project.caller.session else []


def _way_out(project: Project) -> str:
    if project.caller.source.startswith("tool"):
        return "Only the user can say that it is no secret."
    return remedy("If it is none, say so in a terminal: {}.", "allow VALUE")


def known(view: View, text: str, scope: str | None) -> Note | None:
    """A served note that makes the same statement."""
    same = (note for notebook in view.notebooks_in(scope) for note in notebook.stating(text))
    # A linked note may go at any time.
    return next((note for note in same if not (note.pending or note.scope in LINKED or view.is_retired(note))), None)


def _under(notebook: Notebook, key: str | None) -> tuple[Note | None, Note | None]:
    """The note and the correction that have a key."""
    if not key:
        return None, None
    for name, problem in notebook.unreadable().items():
        if name in (PROJECT, ENVIRONMENT, CORRECTIONS):
            raise NotewellError(problem, "unreadable")
    notes = [note for note in notebook.under(key) if not note.pending]
    plain = [note for note in notes if note.kind != "correction"]
    corrections = [note for note in notes if note.kind == "correction"]
    if len(plain) > 1 or len(corrections) > 1:
        raise lookup.ambiguous(notes)
    return next(iter(plain), None), next(iter(corrections), None)


def _said_already(
    view: View, text: str, key: str | None, kind: str | None, scope: str | None, current: Note | None
) -> Note | None:
    """The note that makes this save needless. `current` is what the key holds now."""
    if current:
        return current if same_statement(current.text, text) and kind in (None, "correction", current.kind) else None
    if kind == "correction" and key in view:
        return None
    same = known(view, text, scope)
    if same and kind and (kind == "question") != (same.kind == "question"):
        same = None
    warnings = view.project.warnings
    if same and (key not in (None, normal_key(same.key)) or kind not in (None, same.kind)):
        warnings.append(
            f"It stays a {same.kind} under {same.key}. Give that key to change its kind, or forget it first."
        )
    if not same and key and kind == "correction":
        warnings.append(Message("No note had that key, so none was retired.", lookup.did_you_mean(view, key)))
    return same


def _report(view: View, change: Change, status: str, earlier: list[Note]) -> Saved:
    """Compares the new note with the others. Of the `earlier` notes, those that are no longer served were replaced."""
    backlog = Backlog(view)
    note = view.by_id(change.edits[0].note.id) or change.edits[0].note
    if not note.when and (lost := next((each.when for each in earlier if each.when), "")):
        view.project.warnings.append(
            Message(
                "Its triggers went too.", remedy("To keep them: {}", f"remember --key {note.key} --when {typed(lost)}")
            )
        )
    near = search.neighbours(view, note)
    pairs = detection.compare(note, (hit.item for hit in near))
    backlog.finish(pairs, is_all=backlog.size == 1)
    pairs = [pair for pair in pairs if view.is_undecided(note, pair.other)]
    possible = [pair.other for pair in pairs if pair.relation == POSSIBLE][:3]
    return Saved(
        status=status,
        note=view.present(note),
        similar=[*map(view.present, search.similar(view, note.text, near))],
        replaced=[each for each in earlier if not (view.by_id(each.id) and view.is_served(each))],
        conflicts=[view.present(pair.other) for pair in pairs if pair.relation == CONFLICT],
        duplicates=[view.present(pair.other) for pair in pairs if pair.relation == REWORDING],
        may_replace=[*map(view.present, possible)],
        broken=links.broken_in(view, note),
        change=change.id,
    )
