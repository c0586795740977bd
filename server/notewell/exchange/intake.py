"""`import`: deciding what to read, be it a path, this project's past sessions, or all that `on` has found."""

from dataclasses import replace
from pathlib import Path

from notewell.errors import NotewellError
from notewell.exchange import claude_memory, importers, importing, offer
from notewell.exchange.batch import ImportBatch
from notewell.exchange.past import sources
from notewell.exchange.past.history import History
from notewell.project.transaction import writing
from notewell.project.view import View
from notewell.results import Imported


def take(view: View, path: Path | None, sessions: bool, everything: bool, scope: str | None, dry_run: bool) -> Imported:
    project = view.project
    if [path is not None, sessions, everything].count(True) != 1:
        raise NotewellError("Say what to import: a PATH, or --sessions, or --all for all that is found.", "invalid")
    project.require_on()
    named = sources.at_path(project, path) if path else None
    if path and named is None:
        return importing.import_path(view, path, "import", scope, dry_run)
    worktrees = sources.Worktrees(project)
    if scope not in (None, "project"):
        raise NotewellError("Past sessions go into the project's own memory. Leave out --scope.", "invalid")
    batch = ImportBatch("all" if everything else "sessions", project=project.name)
    if everything:
        found = offer.look(project, worktrees, batch, only_new=False)
    elif named is None:
        found = offer.Offer([], sources.find(project, worktrees, batch), [], False)
    else:
        found = offer.Offer([], sources.own_only(project, named, worktrees, batch), [], False)
    for each in found.paths:
        batch.absorb(importers.read(each, project.name))
    importing.screen_for(project, batch)
    history = History(project, worktrees)
    history.read(found.transcripts, batch)
    fields: dict[str, object] = {}
    if found.paths and project.place:
        # `on` offers none of these again.
        fields["imported"] = [each.relative_to(project.place.worktree).as_posix() for each in found.paths]
    linked = str(claude_memory.folder_of(project)) if found.has_claude_memory else None
    if linked:
        fields["claude"] = linked
    with writing(view) as transaction:
        return replace(importing.take_in(transaction, batch, "import", scope, dry_run, history, fields), linked=linked)
