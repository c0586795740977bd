"""Taking in a session's turns: marked lines and a plain digest at once, and the rest queued for a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from notewell.autosave import learning, rules, spool
from notewell.autosave.proposals import Proposal
from notewell.autosave.queue import Queue
from notewell.autosave.sessions import Session, read_record, read_session, write_session
from notewell.autosave.spool import MOST_LISTED, Event
from notewell.autosave.turns import Turn
from notewell.errors import NotewellError
from notewell.notes.digest import format_digest, is_request, parse_digest
from notewell.notes.keys import sha1
from notewell.notes.model import KINDS, Digest, timestamp
from notewell.notes.text import one_line
from notewell.privacy.secrets import redact
from notewell.project.opening import Project
from notewell.project.transaction import Transaction, writing
from notewell.project.view import View
from notewell.results import Recorded
from notewell.store.files import delete

_BEING_WRITTEN = "?"


def has_model(project: Project) -> bool:
    settings = project.settings
    is_chosen = settings.text("model.name" if settings.text("model.api") != "openai" else "model.url") != ""
    return is_chosen and settings.text("capture.strategy") != "explicit"


def record(view: View, prompt: str, answer: str, commands: Sequence[str], files: Sequence[str]) -> Recorded:
    if not view.project.load().is_capturing:
        return Recorded(status="off")
    event = spool.put(view.project, prompt=prompt, answer=answer, commands=commands, files=files)
    with writing(view) as transaction:
        failure = drain(transaction).get(event.session)
        session = read_session(view.project.internal, event.session)
    if failure and event.id not in session.events:
        raise failure
    # Another call may have taken it in while this one waited for the lock, so the outcome is on record.
    status, change, *ids = session.outcomes.get(event.id, ["known", ""])
    notes = [view.present(note) for note in map(view.by_id, ids) if note]
    return Recorded(status=status, notes=notes, change=change or None)


def drain(transaction: Transaction) -> dict[str, Exception]:
    """Takes in the spool, in order. Returns by session why some of its events have to stay."""
    project, failures = transaction.project, dict[str, Exception]()
    by_session: dict[str, dict[Path, Event]] = {}
    for path in (project.spool / name for name in project.spooled()):
        event = read_record(path, Event)
        by_session.setdefault(event.session, {})[path] = event
    for name, events in by_session.items():
        try:
            for path, event in events.items():
                session = read_session(project.internal, name)
                if event.id not in session.events:
                    _take(transaction, session, event, is_answer=path.name.endswith("-answer.json"))
                    write_session(project.internal, session)
                delete(path)
        except (NotewellError, OSError) as error:
            failures[name] = error
    return failures


def write_plain_digest(transaction: Transaction, session: Session) -> None:
    summary = rules.summary(session.goal, session.latest, session.outcome, session.all_files, session.all_commands)
    if summary:
        write_digest(transaction, session, session.goal or session.outcome, summary, is_plain=True)


def write_digest(transaction: Transaction, session: Session, topic: str, summary: str, *, is_plain: bool) -> None:
    """A digest that someone else wrote or edited stays. Write the session afterwards."""
    project, digests = transaction.project, transaction.view.digests
    earlier = digests.all_of(session.id)
    if earlier and session.digest not in (_fingerprint(earlier[0]), _BEING_WRITTEN):
        return
    # A kill in what follows must not make our own digest look like someone else's.
    write_session(project.internal, replace(read_session(project.internal, session.id), digest=_BEING_WRITTEN))
    topic, summary = one_line(project.filtered(topic), 60) or "Session", one_line(project.filtered(summary), 2000)
    digest = Digest(session.id, topic, summary, timestamp(), is_plain)
    transaction.add_digests([digest], replacing=earlier)
    session.digest = _fingerprint(parse_digest(redact(format_digest(digest)), "", 0))
    if most := project.settings.number("capture.max_digests"):
        transaction.discard_digests(digests.newest_first()[most:])


def _take(transaction: Transaction, session: Session, event: Event, *, is_answer: bool) -> None:
    """Most agents name the prompt only when it is sent, so it is kept until the answer comes."""
    if event.has_prompt:
        session.prompt, session.is_ours = event.prompt, event.is_ours
        if session.is_closed or not is_answer:
            session.commands, session.files = [], []
        session.is_closed &= is_answer
    session.commands = _merged(session.commands, event.commands)
    session.files = _merged(session.files, event.files)
    session.events = [*session.events, event.id][-MOST_LISTED:]
    if is_answer:
        reply = _take_answer(transaction, session, event)
        outcome = [reply.status, reply.change or "", *(note.id for note in reply.notes)]
        session.outcomes = dict([*session.outcomes.items()][-3:]) | {event.id: outcome}


def _take_answer(transaction: Transaction, session: Session, event: Event) -> Recorded:
    if session.is_ours or not (event.answer or session.files):
        return Recorded(status="skipped")
    said, did = sha1(ascii([session.prompt, event.answer]), 12), sha1(ascii([session.commands, session.files]), 6)
    # A repeated event comes without the commands and files of the first.
    is_bare = session.is_closed and not (event.commands or event.files)
    if said + did in session.captured or (is_bare and any(last.startswith(said) for last in session.captured[-1:])):
        return Recorded(status="known")
    reply = _capture(transaction, session, event)
    session.captured, session.is_closed = [*session.captured, said + did][-2000:], True
    return reply


def _capture(transaction: Transaction, session: Session, event: Event) -> Recorded:
    project = transaction.project
    said = (session.prompt, event.answer, session.commands, session.files)
    turn = Turn(session.id, event.source, event.cwd, event.branch or None, *said)
    lines = (line.partition(" ") for line in event.marked)
    proposals = [(Proposal(text, kind), turn) for kind, _, text in lines if kind in KINDS]
    notes, change = learning.learn(transaction, proposals, "marker")
    if project.settings.text("capture.strategy") != "explicit":
        _note_progress(session, turn, project.settings.text("capture.marker"))
        # A digest that a model wrote stands until the model writes the next.
        current = transaction.view.digests.of(session.id) if has_model(project) else None
        if not current or current.fallback:
            write_plain_digest(transaction, session)
    if has_model(project):
        Queue(project.internal).put(turn)
    return Recorded(status="recorded", notes=notes, change=change)


def _note_progress(session: Session, turn: Turn, marker: str) -> None:
    request = rules.gist(turn.prompt, 240)
    if is_request(request) or not session.goal:
        session.goal = session.goal if is_request(session.goal) else request
        session.latest = request
    prose = "\n".join(line for line in turn.answer.splitlines() if not line.lstrip(" *_-").startswith(marker))
    if session.latest == request or turn.files or len(prose) > 80 or not session.outcome:
        session.outcome = rules.gist(prose, 400) or session.outcome
    session.all_commands = _merged(session.all_commands, turn.commands)
    session.all_files = _merged(session.all_files, turn.files)


def _merged(old: Sequence[str], new: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*(each for each in old if each not in new), *filter(None, new)]))[-MOST_LISTED:]


def _fingerprint(digest: Digest | None) -> str:
    return sha1(ascii([digest.topic, digest.summary]), 12) if digest else ""
