"""A correction as people type it, without saying which note is wrong."""

import re
from dataclasses import replace

from notewell.notes.changes import ending, save
from notewell.notes.conflicts import relations
from notewell.notes.conflicts.claims import contradicts, read
from notewell.notes.conflicts.glossary import JOBS
from notewell.notes.format.ending import parts_of
from notewell.notes.format.model import RANKS, Note
from notewell.notes.format.text import one_line
from notewell.notes.format.words import stems
from notewell.notes.project import instructions
from notewell.notes.project.view import View
from notewell.results import Saved
from notewell.telling.recall import search

_LEAD_IN = re.compile(r"(?i)^(?:(?:no+|nope|wrong|actually|correction|that['’]?s wrong)\s*[,.:;!–—-]+\s*)+")
_MOST_LISTED = 6


def correct(view: View, text: str, key: str | None, scope: str | None) -> Saved:
    """Without a `key`, it retires the one note that it clearly corrects. If there are several, it lists them."""
    view.project.require_on()
    ending.check(text)
    home = view.notebook(scope).scope
    meant = [] if key or save.known(view, text, scope) else _meant(view, _LEAD_IN.sub("", text.strip()), home)
    if len(meant) != 1:
        saved = save.remember(view, text, key, "correction", scope)
        others = [view.present(note) for note in meant if note.id not in {each.id for each in saved.conflicts}]
        saved = replace(saved, may_replace=others[:_MOST_LISTED] if meant else saved.may_replace)
    elif meant[0].scope == home:
        saved = save.correct_by_id(view, text, meant[0].id, None)
    else:
        saved = save.remember(view, text, meant[0].key, "correction", scope)
    _warn_of_instructions(view, saved.note)
    return saved


def _meant(view: View, text: str, scope: str) -> list[Note]:
    """Those that it corrects most clearly. A correction retires nothing in a higher scope, or of another package."""
    text, folder, _ = parts_of(text)
    folders = [folder] if folder.strip(".") else ["", view.project.package_at(view.project.caller.cwd)]
    jobs = {JOBS[tool] for tool in read(text).whole.tools if tool in JOBS}
    rivals = " ".join(tool for tool, job in JOBS.items() if job in jobs)
    near = {note.id: note for query in filter(None, (text, rivals)) for note in search.nearest(view, query, 12)}
    open_to_it = (note for note in near.values() if RANKS.index(note.scope) >= RANKS.index(scope))
    ranked = {note: _clarity(text, note.statement) for note in open_to_it if note.folder in folders}
    best = max(ranked.values(), default=0)
    return [note for note, clarity in ranked.items() if clarity == best > 0]


def _clarity(new: str, old: str) -> int:
    """2 if it names what the old text has wrong, 1 if it only says otherwise of the same thing, and else 0."""
    old = _LEAD_IN.sub("", old)
    ours, theirs = read(new).main.subject, read(old).main.subject
    # A long note says much more than the one thing that is corrected, and all of it would be retired.
    if "\n" in old or len(theirs - ours) > 5:
        return 0
    if relations.turns_down(new, old) and (ours & theirs or not ours or not theirs):
        return 2 if ours <= theirs or theirs <= ours else 0
    if relations.may_be_used_together(new, old):
        return int(relations.is_certain(new, old))
    # What is narrower than a note is an exception to it.
    is_opposed = relations.is_certain(new, old) or (ours <= theirs and contradicts(new, old))
    return int(is_opposed or relations.differs_only_in_code(new, old))


def _warn_of_instructions(view: View, note: Note) -> None:
    text = _LEAD_IN.sub("", note.statement)
    for line, file in instructions.statements(view.project).items():
        if stems(text) & stems(line) and _clarity(text, line.strip(" -*")):
            view.project.warnings.append(
                f'{file} says "{view.project.filtered(one_line(line.strip(" -*"), 200))}", and agents are told that '
                "such a file wins over memory. Change that line, or take it out and move the correction to AGENTS.md: "
                f"notewell promote {note.key} --agents-md"
            )
            return
