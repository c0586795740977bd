"""Release 0.2 kept how far it had told the user, and the problems still to tell, in one file."""

from contextlib import suppress

from notewell.errors import NotewellError
from notewell.notes.project.view import View
from notewell.notes.store import notices
from notewell.notes.store.files import delete
from notewell.notes.store.home import read_object

_MOST_READ = 30


def upgrade(view: View) -> None:
    internal = view.project.internal
    if not (path := internal / "news.json").exists():
        return
    with suppress(NotewellError, OSError, LookupError, TypeError, ValueError, ArithmeticError):
        record = read_object(str(path), "")
        for problem in record["problems"]:
            notices.add_problem(internal, str(problem))
        history, upto = view.own.history, int(record["rank"]) % 2**62
        query = "SELECT rank FROM changes WHERE rank <= ? AND NOT is_explicit ORDER BY rank DESC LIMIT ?"
        changes = {rank: history.change_at(rank) for (rank,) in history.database.rows(query, upto, _MOST_READ)}
        told = {change.id: rank for rank, change in changes.items() if change and change.action == "auto-save"}
        notices.confirm(notices.receipt_for(internal, None, upto, told, [], []))
    with suppress(OSError):
        delete(path)
