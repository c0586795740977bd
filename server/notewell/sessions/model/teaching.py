"""`learn`: who reads the page. In a chat that is the agent at hand, and elsewhere the configured model."""

from notewell.errors import Message, NotewellError, remedy
from notewell.notes.format.model import timestamp
from notewell.notes.project.transaction import new_id, writing
from notewell.notes.project.view import View
from notewell.results import Lesson
from notewell.sessions.handoff import withdrawing
from notewell.sessions.language.injected import SENTINEL
from notewell.sessions.language.marked import proposals_in
from notewell.sessions.learning import capture, hearing, lessons
from notewell.sessions.model import calls
from notewell.sessions.record.lines import Event
from notewell.sessions.record.turns import Turn


def learn(view: View) -> Lesson:
    project, caller = view.project, view.project.caller
    project.require_on()
    if not project.keeps_turns:
        raise NotewellError(
            "Your sentences are not kept here, so there is nothing to learn from.",
            "off",
            Message(
                remedy("In a project, run {}.", "auto on"), remedy("It takes {} too.", "config capture.strategy turn")
            ),
        )
    with writing(view) as transaction:
        capture.drain(transaction)
        page = lessons.next_page(view, None if caller.session else calls.room_for(project))
        if not page.sentences:
            return Lesson(status="nothing")
        if caller.session:
            about = (new_id(), caller.session, timestamp(), caller.source, caller.cwd, "", project.branch or "")
            hearing.add(project, Event(*about, has_prompt=True, is_ours=True, lesson=page.sentences))
            return Lesson(status="handed", text=page.text, sentences=len(page.sentences), left=page.left)
    if not capture.has_model(project):
        return Lesson(status="no_reader", left=len(page.sentences) + page.left)
    answer = calls.consult(view, (SENTINEL, f"{SENTINEL}\n{page.text}"))
    proposals = proposals_in(answer, project.settings.text("capture.marker"))
    with writing(view) as transaction:
        turn = Turn("", "model", caller.cwd, project.branch or "")
        notes, change, replaced = lessons.take_answer(transaction, page.sentences, proposals, turn)
        withdrawing.withdraw(transaction, replaced)
    return Lesson(status="learnt", notes=notes, change=change, sentences=len(page.sentences), left=page.left)
