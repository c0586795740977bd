"""Saving a note or a correction. Nothing is merged on a guess, and nothing is cut."""

from __future__ import annotations

from notewell.conflicts import detection
from notewell.errors import NotewellError
from notewell.notes.keys import key_for, normal_key
from notewell.notes.model import Edit, Note
from notewell.notes.text import same_statement
from notewell.privacy import gate
from notewell.privacy.secrets import REDACTED
from notewell.project.opening import Project
from notewell.recall import links, meaning, search
from notewell.results import Saved
from notewell.store.notebook import Notebook


def remember(project: Project, text: str, key: str | None, kind: str | None, scope: str | None) -> Saved:
    project.require_on()
    search.check_kind(kind)
    text, key = admit(project, text, key)
    meaning.prefetch(project, text[: search.COMPARED])
    with project.writing():
        notebook = project.notebook(scope)
        if notebook.unreadable().keys() & {"project.md", "environment.md", "corrections.md"} and key:
            raise NotewellError(next(iter(notebook.unreadable().values())), "unreadable")
        plain, correction = _under(notebook, key)
        current = correction or plain
        if current and same_statement(current.text, text) and kind in (None, "correction", current.kind):
            return Saved(status="known", note=project.present(current))
        is_replacing = current or (kind == "correction" and key and key in project)
        twin = None if is_replacing else known(project, text, scope)
        if twin and not (kind and (kind == "question") != (twin.kind == "question")):
            if key not in (None, normal_key(twin.key)) or kind not in (None, twin.kind):
                project.warnings.append(
                    f"It stays a {twin.kind} under {twin.key}. Give that key to change its kind, or forget it first."
                )
            return Saved(status="known", note=project.present(twin))
        if key and kind == "correction" and not is_replacing:
            project.warnings.append(f"No note had that key, so none was retired. {search.did_you_mean(project, key)}")
        old = correction if kind == "correction" else plain
        kind = kind or (plain.kind if plain else "fact")
        note = project.new_note(key or key_for(text, project), text, kind, notebook.scope, old or current)
        edits = [Edit(old, note), *([Edit(correction, None)] if correction and correction is not old else [])]
        served = [
            each for book in project.notebooks.values() for each in book.under(note.key) if project.is_served(each)
        ]
        change = project.commit("correct" if kind == "correction" else "remember", edits)
    notes, note = project.notebooks, change.edits[0].note
    near, project.uncompared = search.neighbours(project, note), []
    rivals, twins = detection.compare(project, note, (hit.item for hit in near))
    return Saved(
        status="updated" if old or (current and kind != "correction") else "saved",
        note=project.present(note),
        similar=[project.present(each) for each in search.similar(project, text, near)],
        replaced=[each for each in served if each.id not in notes[each.scope].notes or not project.is_served(each)]
        + [each for each in (old,) if each and each not in served],
        conflicts=[project.present(each) for each in rivals],
        duplicates=[project.present(each) for each in twins],
        broken=links.broken_in(project, note),
        change=change.id,
    )


def admit(project: Project, text: str, key: str | None = None) -> tuple[str, str | None]:
    kept, key = gate.admit(text, key, without_pii=project.settings.flag("privacy.pii"))
    if kept.count(REDACTED) > text.count(REDACTED):
        project.warnings.append("Personal data was redacted, as privacy.pii is on.")
    return kept, key


def known(project: Project, text: str, scope: str | None = None) -> Note | None:
    """A served note that makes the same statement."""
    notebooks = [project.notebook(scope)] if scope else project.notebooks.values()
    twins = (note for notebook in notebooks for note in notebook.stating(text))
    return next((note for note in twins if not note.pending and not project.is_retired(note)), None)


def _under(notebook: Notebook, key: str | None) -> tuple[Note | None, Note | None]:
    """The note and the correction that have a key."""
    notes = [note for note in notebook.under(key) if not note.pending] if key else []
    plain = [note for note in notes if note.kind != "correction"]
    corrections = [note for note in notes if note.kind == "correction"]
    if len(plain) > 1 or len(corrections) > 1:
        raise search.ambiguous(notes)
    return (plain[0] if plain else None), (corrections[0] if corrections else None)
