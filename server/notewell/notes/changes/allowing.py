"""A person's word that something which the filter suspects is no secret."""

from notewell.errors import NotewellError, remedy
from notewell.notes.privacy.allowed import Allowed, hash_of
from notewell.notes.privacy.secrets import odd_words, secret_values
from notewell.notes.project import index_residue
from notewell.notes.project.transaction import writing
from notewell.notes.project.view import View
from notewell.results import Allowance

PERSONS = ("terminal", "editor")


def allow(view: View, text: str, reset: bool) -> Allowance:
    project = view.project
    if project.caller.source not in PERSONS:
        raise NotewellError(
            "Only a person can say that, in the editor or a terminal.", "terminal", remedy("There, run {}.", "allow")
        )
    # A value may have been suspect only by its key, or by what a session said of it.
    values = secret_values(text) or odd_words(text)
    if not values and len(text.split()) == 1:
        values = [text.strip()]
    if not (values or reset):
        raise NotewellError("Nothing in that text seems to be a secret. Give the value that was refused.", "invalid")
    with writing(view) as transaction:
        hashes = {*map(hash_of, values)}
        if not reset:
            hashes |= Allowed(project.own.get("allowed")).hashes
        transaction.update_own("allow", allowed=sorted(hashes) or None)
        for notebook in view.notebooks.values():
            notebook.read_anew()
        # Other worktrees have the team's notes in indexes of their own.
        index_residue.delete_indexes(
            project.internal, but=[each.database.shared.path for each in view.notebooks.values()]
        )
        transaction.record_outside_edits()
    return Allowance(added=len({*values}), total=len(hashes))
