"""Switching memory and auto-save on and off."""

from dataclasses import replace

from notewell.admin.status import status
from notewell.exchange.past import offer
from notewell.exchange.sync import planning
from notewell.notes.project.transaction import locked, writing
from notewell.notes.project.view import View
from notewell.notes.store import offered, state
from notewell.results import Status
from notewell.sessions.learning import expiring


def switch_on(view: View) -> Status:
    project = view.project
    with locked(project.runtime, project.folder):
        project.warnings += state.repair(project.folder)
        state.create(project.folder, project.place)
        state.update_state(project.folder, enabled=True, autoConsolidate=project.load().auto)
        if project.place and "rules" not in project.own:
            state.update_own(project.folder, rules=True)
    with writing(view, need_on=False):
        view.look_for_rules_files(everywhere=True)
    found = offer.found_in(project)
    offered.write(project.internal, {source.kind: source.label for source in found})
    project.runtime.announce(project.folder, action="on")
    planning.plan(project, fetches=True)
    if embedder := project.runtime.embedder(project.settings):
        embedder.retry()
    return replace(status(view), found=found)


def decline_offer(view: View) -> Status:
    offered.write(view.project.internal, {})
    view.project.runtime.announce(view.project.folder, action="decline")
    return status(view)


def switch_off(view: View) -> Status:
    if view.project.enabled:
        with writing(view, need_on=False) as transaction:
            if view.project.enabled:
                transaction.update_state("off", enabled=False)
    if view.project.kilo:
        view.project.warnings.append("Kilo's own memory is left as it is. To stop that too, run /memory off in Kilo.")
    return status(view)


def switch_auto(view: View, wanted: bool) -> Status:
    """It can be chosen before memory is switched on."""
    with writing(view, need_on=False) as transaction:
        transaction.update_state("auto", autoConsolidate=wanted)
        if not wanted:
            expiring.expire(view)
    return status(view)
