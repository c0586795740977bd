"""`unlink`: which of a project's links is meant."""

from notewell.errors import NotewellError
from notewell.exchange.links import kilo, linking, moves
from notewell.notes.format.model import LINKED, RULES
from notewell.notes.project.view import View
from notewell.results import Linked


def unlink(view: View, target: str | None) -> Linked:
    """Rules files are linked from the start, so that link ends only by its name."""
    project = view.project
    links = [*["kilo"] * bool(project.kilo), *(scope for scope in project.linked if scope != RULES)]
    links += [project.folder.name] * project.is_linked
    if target is None and len(links) > 1:
        raise NotewellError(f"There are several links. Name the one to end: {', '.join(links)}.", "ambiguous")
    target = target or next(iter(links), "")
    if target in LINKED:
        return linking.unlink(view, target)
    if target == "kilo" and not project.kilo:
        raise NotewellError("Kilo is not linked, so there is nothing to end.", "not_found")
    return kilo.unlink(view) if target == "kilo" else moves.unlink(project)
