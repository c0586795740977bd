"""`import`: deciding what to read, be it a path, this project's past sessions, or all that `on` has found."""

import os
from dataclasses import replace
from pathlib import Path

from notewell.errors import NotewellError
from notewell.exchange.files import adding, readers
from notewell.exchange.files.batch import ImportBatch
from notewell.exchange.links import linking
from notewell.exchange.past import offer, sources
from notewell.exchange.past.named import Named
from notewell.exchange.past.past_sessions import PastSessions
from notewell.notes.format.model import CLAUDE, LINKED
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.notes.store import offered
from notewell.results import Imported


def take(view: View, path: Path | None, sessions: bool, everything: bool, scope: str | None, dry_run: bool) -> Imported:
    project = view.project
    if [path is not None, sessions, everything].count(True) != 1:
        raise NotewellError("Say what to import: a PATH, or --sessions, or --all for all that is found.", "invalid")
    project.require_on()
    named = Named(project, path) if path else None
    if path and not (named and named.has_sessions):
        return adding.import_path(view, path, "import", scope, dry_run)
    worktrees = sources.Worktrees(project)
    # Git forgets a worktree that was removed, but the digest of a session in it still names it.
    for top in {digest.worktree for digest in view.digests.newest_first()}:
        if top and os.path.isabs(top) and worktrees.is_gone(top):
            worktrees.adopt(top)
    if scope not in (None, "project"):
        raise NotewellError("Past sessions go into the project's own memory. Leave out --scope.", "invalid")
    batch = ImportBatch("all" if everything else "sessions", project=project.name)
    if everything:
        found = offer.look(project, worktrees, batch, only_new=False)
    elif named is None:
        found = offer.Offer([], sources.find(project, worktrees, batch), [])
    else:
        found = offer.Offer([], sources.own_only(project, named.transcripts, worktrees, batch), [])
        for each in named.notes(found.transcripts, batch):
            notes = readers.read(each, project.name)
            notes.skipped = [skip for skip in notes.skipped if not named.holds_sessions(skip.path)]
            batch.absorb(notes)
            batch.digests += notes.digests
    adding.screen_for(project, batch)
    history = PastSessions(view, worktrees, found.transcripts)
    history.read(batch)
    fields = {name: value for each in found.links for name, value in linking.field_for(project, each).items()}
    project.progress("Saving", 0, 2)
    with writing(view) as transaction:
        reply = adding.take_in(transaction, batch, "import", scope, dry_run, history, fields)
        if not (dry_run or named):
            offered.withdraw(project.internal, "sessions", *LINKED * everything)
    # The next prompt's hook would have no time for this.
    project.progress("Indexing", 1, 2)
    view.unrefreshed_past.refresh()
    project.progress("Indexing", 2, 2)
    project.runtime.announce(project.folder, action="imported")
    claude = str(linking.folder_of(project, CLAUDE)) if CLAUDE in found.links else None
    return replace(reply, linked=claude, links=found.links, rules_files=[*view.rules_files] if everything else [])
