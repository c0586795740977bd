"""What a project could start with: past sessions, agents' own memories, and the files that are kept for agents."""

from typing import NamedTuple

from notewell.agents.transcripts import Transcript
from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.links import linking
from notewell.exchange.past import sources
from notewell.exchange.past.replay import is_current
from notewell.notes.format.model import CLAUDE, CODEX, LINK_TITLES, RULES
from notewell.notes.index.notebook import read_once
from notewell.notes.project.opening import Project
from notewell.notes.store.layout import LinkedLayout
from notewell.results import Source


class Offer(NamedTuple):
    """`links` has the scopes that could be linked."""

    found: list[Source]
    transcripts: list[Transcript]
    links: list[str]


def look(project: Project, worktrees: sources.Worktrees, batch: ImportBatch, *, only_new: bool) -> Offer:
    """It opens no more of a transcript than its start. With `only_new`, what has come in before is left out."""
    transcripts = sources.each_once(sources.find(project, worktrees, batch))
    count = sum(not (only_new and is_current(project, each)) for each in transcripts)
    label = "1 past session" if count == 1 else f"{count} past sessions"
    found = [Source(kind="sessions", label=label, count=count)] if count else []
    # `on` has linked the rules files, or the user has unlinked them.
    links = [scope for scope in (RULES, CLAUDE, CODEX)[only_new:] if scope not in project.linked]
    counts = {scope: count for scope in links if (count := _count(project, scope))}
    found += [
        Source(kind=scope, label=LINK_TITLES[scope], count=count, paths=[str(linking.folder_of(project, scope))])
        for scope, count in counts.items()
    ]
    return Offer(found, transcripts, [*counts])


def found_in(project: Project) -> list[Source]:
    return look(project, sources.Worktrees(project), ImportBatch(""), only_new=True).found if project.place else []


def _count(project: Project, scope: str) -> int:
    folder = linking.folder_of(project, scope)
    if scope == RULES:
        project.rules_files.list_nested(20, is_due=True)
        return len(project.rules_files.find())
    if scope == CODEX and folder.is_dir():
        return len(read_once(LinkedLayout(folder, CODEX, project.reading, project.worktrees)))
    return len([*folder.glob("*.md")])
