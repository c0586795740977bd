"""`check`: what may no longer be true, and the three ways to settle it."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from notewell.changes import save
from notewell.conflicts import detection
from notewell.conflicts.detection import Couple, Survey
from notewell.errors import NotewellError
from notewell.notes.model import Edit, Note
from notewell.project.opening import Project
from notewell.recall import links, search
from notewell.results import Checked, NotePair
from notewell.worktree.branches import TRUNKS
from notewell.worktree.cites import replace_path

ACTIONS = ("fix", "keep", "merge")
_GIT_SECONDS = 20


def check(project: Project, action: str | None, key: str | None, scope: str | None, found: Survey | None) -> Checked:
    """Without a survey, it goes by the conflicts that are marked."""
    project.require_on()
    if project.worktree and found:
        project.worktree.seconds = _GIT_SECONDS

    def couples() -> tuple[list[Couple], list[Couple]]:
        detection.catch_up(project)
        return detection.settle(project, found) if found else (detection.marked(project), [])

    change = None
    if action is not None or key is not None:
        if action not in ACTIONS or not key:
            raise NotewellError("Say `check`, `check fix KEY`, `check keep KEY` or `check merge KEY`.", "invalid")
        with project.writing():
            note, (rivals, twins) = search.resolve(project, key, scope), couples()
            if action == "fix":
                change = _fix(project, note)
            else:
                change = _keep(project, note, rivals + twins) if action == "keep" else _merge(project, note, twins)
    rivals, twins = couples()
    names = Counter((note.name, note.kind == "correction") for note in project.served())
    doubled = [
        f"Several notes have the key {name[1]}. Rename one with `notewell edit`."
        for (name, _), count in names.items()
        if count > 1
    ]
    return Checked(
        warnings=[*doubled, *(warning for each in project.notebooks.values() for warning in each.secrets_on_disk())],
        stale=[project.located(note) for note in project.served() if project.missing(note)],
        broken=links.all_broken(project),
        conflicts=[NotePair(note=project.located(new), other=project.located(old)) for new, old in rivals],
        duplicates=[NotePair(note=project.located(new), other=project.located(old)) for new, old in twins],
        change=change,
    )


def with_new_paths(project: Project, note: Note, text: str) -> str:
    """The text with each of the note's paths that git shows as renamed brought up to date."""
    for old in sorted(project.missing(note), key=len, reverse=True):
        if project.worktree and (new := project.worktree.renamed(old)):
            # A note saved in a subfolder names only the end of the path.
            parts = old.split("/")
            mended = (replace_path(text, "/".join(parts[number:]), new) for number in range(len(parts)))
            text = next((each for each in mended if each != text), text)
    return text


def _fix(project: Project, note: Note) -> str:
    text = with_new_paths(project, note, note.text)
    if text == note.text:
        raise NotewellError("Git shows no new path for that note. Correct it, forget it or keep it.", "not_found")
    text = save.admit(project, text, note.key)[0]
    if note.scope == "project" and project.branch not in (None, *TRUNKS):
        project.warnings.append("Other branches get the new path too, and call it stale until they have the move.")
    new = project.new_note(note.key, text, note.kind, note.scope, note)
    return project.commit("fix", [Edit(note, new)]).id


def _keep(project: Project, note: Note, couples: list[Couple]) -> str | None:
    pairs, missing = [pair for pair in couples if note in pair], project.missing(note)
    if not (pairs or missing):
        raise NotewellError("That note is neither stale nor in conflict. See `notewell check`.", "not_found")
    if pairs:
        detection.keep(project, pairs)
    kept = replace(note, cites=tuple(cite for cite in note.cites if cite not in missing))
    return project.commit("keep", [Edit(note, kept)]).id if missing else None


def _merge(project: Project, note: Note, couples: list[Couple]) -> str:
    twins = [each for pair in couples if note in pair for each in pair if each != note]
    # A correction takes the note that it retired along, or that one would be served again.
    gone = [
        each for twin in twins if twin.scope == note.scope for each in project.notebooks[note.scope].under(twin.key)
    ]
    gone = [each for each in dict.fromkeys(gone) if each != note and (each in twins or project.is_retired(each))]
    if not gone:
        raise NotewellError("No other note in its scope rewords that one. See `notewell check`.", "not_found")
    return project.commit("merge", [Edit(each, None) for each in gone]).id
