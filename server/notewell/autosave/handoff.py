"""Where a session's work stands, kept up to date as it goes, and written as its digest."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from notewell.autosave import gist
from notewell.autosave.sessions import Session, merged, read_session, write_session
from notewell.autosave.spool import Event
from notewell.errors import NotewellError
from notewell.learning import cues, prose, stance
from notewell.learning.turns import Turn
from notewell.notes.digest import format_digest, format_summary, parse_digest, parts_of
from notewell.notes.keys import sha1
from notewell.notes.model import Digest, Note, timestamp
from notewell.notes.text import one_line, outline
from notewell.privacy.secrets import redact
from notewell.project.opening import Project
from notewell.project.transaction import Transaction, writing
from notewell.project.view import View
from notewell.recall.last_session import last_sessions

_BEING_WRITTEN = "?"
_MOST_RUNNING = 200
_SUMMARY_BYTES = 2000
_UNANSWERED = "The last prompt has no answer yet: that turn was interrupted, or is still running."


def take_over(view: View, session: Session, turn: Turn) -> None:
    """A session that is only told to continue has the goal of the one before it."""
    if session.goal or not gist.goes_on(turn.typed().own):
        return
    for digest in last_sessions(view, session.id, session.worktree, session.branch)[:1]:
        earlier = read_session(view.project.internal, digest.session)
        session.goal = parts_of(digest.summary).get("Goal") or digest.topic
        session.latest, session.left, session.ruled = earlier.latest, earlier.left, earlier.ruled
        session.failing = session.failing or earlier.failing
        session.all_files = merged(earlier.all_files, session.all_files)
        session.has_request, session.prompts = True, 1


def note_prompt(session: Session, turn: Turn) -> None:
    own = turn.typed().own
    if request := gist.request_in(own):
        request += gist.title_in(turn.prompt) if request.endswith(":") else ""
        if session.latest and session.latest not in (session.goal, request):
            session.earlier = [*session.earlier, session.latest][-2:]
        if not session.has_request:
            session.goal = request
        session.latest, session.has_request = request, True
    session.goal = session.goal or one_line(" ".join(own), 240)
    session.is_goodbye = gist.is_goodbye(own)
    session.prompts += bool(own) and not session.is_goodbye
    rules = [each for each in own if cues.strength(each) >= cues.LIKELY and cues.stands_alone(each)]
    session.ruled = merged(session.ruled, rules)[-4:]
    session.is_summary_behind |= not session.is_goodbye


def note_actions(session: Session, event: Event) -> None:
    session.commands, session.files = merged(session.commands, event.commands), merged(session.files, event.files)
    session.all_commands = merged(session.all_commands, event.commands)
    session.all_files = merged(session.all_files, event.files)
    if event.failed or session.failing in event.commands:
        session.failing = event.commands[-1] if event.failed and event.commands else ""
    if event.has_plan:
        session.plan = event.plan
    if event.summary:
        session.compacted, left = gist.read_answer(event.summary)
        session.left = left or session.left
    session.is_summary_behind |= bool(event.commands or event.files or event.has_plan or event.summary)


def note_answer(session: Session, answer: str) -> None:
    """`answer` is without its marked lines."""
    if session.is_goodbye and session.outcome and not session.files:
        return
    done, left = gist.read_answer(answer)
    is_substantial = bool(session.files) or len(done) > 80 or not session.outcome
    if is_substantial or gist.request_in(prose.read(session.prompt).own):
        session.outcome = done or session.outcome
    # An answer to a question in passing leaves the work where it was.
    is_in_passing = not (session.files or session.commands) and not session.left.endswith("?")
    names_work = bool(left) and not left.endswith("?")
    if names_work or not is_in_passing or not session.left:
        session.left = left
    session.is_summary_behind = True


def write(transaction: Transaction, session: Session, *, keeps_its_date: bool = False) -> None:
    """A digest that someone else wrote or edited stays. Write the session afterwards."""
    project, digests = transaction.project, transaction.view.digests
    earlier = digests.all_of(session.id)
    digest = digest_of(project, session, earlier[0].updated if earlier and keeps_its_date else timestamp())
    if not digest or (earlier and session.digest not in (fingerprint(earlier[0]), _BEING_WRITTEN)):
        return
    # A kill in what follows must not make our own digest look like someone else's.
    write_session(project.internal, replace(read_session(project.internal, session.id), digest=_BEING_WRITTEN))
    transaction.add_digests([digest], replacing=earlier)
    session.digest = fingerprint(as_stored(digest))
    keep_within_limit(transaction)


@contextmanager
def still_ours(view: View) -> Iterator[None]:
    """Around a change to running sessions' digests that must not look as if a person had edited them."""
    internal, recent = view.project.internal, view.digests.newest_first(limit=_MOST_RUNNING)
    ours = [each for each in recent if read_session(internal, each.session).digest == fingerprint(each)]
    yield
    view.digests.is_current = False
    for before in ours:
        if (after := view.digests.of(before.session)) and fingerprint(after) != fingerprint(before):
            write_session(internal, replace(read_session(internal, before.session), digest=fingerprint(after)))


def digest_of(project: Project, session: Session, updated: str) -> Digest | None:
    if not (summary := _summary(session)):
        return None
    return Digest(
        session.id,
        one_line(project.filtered(session.topic or session.goal or session.outcome), 60) or "Session",
        one_line(project.filtered(summary)),
        updated,
        fallback=not session.summary,
        worktree=session.worktree or None,
        branch=session.branch or None,
        brief=session.prompts <= 1 and session.is_closed and not _left(session),
    )


def as_stored(digest: Digest) -> Digest:
    return parse_digest(redact(format_digest(digest)), "", 0)


def fingerprint(digest: Digest) -> str:
    return sha1(ascii([digest.topic, digest.summary]), 12)


def keep_within_limit(transaction: Transaction) -> None:
    if most := transaction.project.settings.number("capture.max_digests"):
        transaction.discard_digests(transaction.view.digests.newest_first()[most:])


def withdraw(view: View, notes: Sequence[Note]) -> None:
    """Takes the automatic notes that a person has removed out of the digests of their sessions."""
    notes = [note for note in notes if note.auto and note.session and not _is_approved(view, note)]
    if not notes:
        return
    with suppress(NotewellError, OSError), writing(view, need_on=False) as transaction:
        for name in {note.session or "" for note in notes}:
            session = read_session(view.project.internal, name)
            before = replace(session)
            _leave_out(session, lambda sentence: any(_states(sentence, note) for note in notes))
            if session != before and view.digests.of(name):
                session.goal = session.goal or "(withdrawn)"
                write(transaction, session, keeps_its_date=True)
                write_session(view.project.internal, session)


def leave_out(session: Session, texts: Sequence[str]) -> None:
    """Takes the sentences that say one of these out of what the session's digest is made of."""
    _leave_out(session, lambda sentence: any(_says(sentence, text) for text in texts))


def without_doubted(answer: str, doubted: Sequence[str]) -> str:
    """An answer without the lines in which it repeats a note that was held back."""
    lines = answer.splitlines()
    return "\n".join(line for line in lines if not any(_says(line, text) for text in doubted))


def _is_approved(view: View, note: Note) -> bool:
    return note.pending and any(not each.pending and each.created == note.created for each in view.own.under(note.key))


def _summary(session: Session) -> str:
    if session.summary and not session.is_summary_behind:
        return one_line(session.summary, _SUMMARY_BYTES)
    files, requests = session.all_files, f"{session.goal} {session.latest}"
    ran = (command for command in session.all_commands if command != session.failing and re.search(r"\w", command))
    commands = merged([], [re.sub(r"^cd \S+ && ", "", command) for command in ran])
    parts = {
        "Goal": session.goal,
        "Summary": session.summary or session.compacted,
        "Earlier": " | ".join(one_line(request, 140) for request in session.earlier if request),
        "Last request": session.latest if outline(session.latest) != outline(session.goal) else "",
        "Left": _left(session),
        "Outcome": session.outcome,
        "Files": ", ".join(reversed(files[-12:])) + (f" and {len(files) - 12} more" if len(files) > 12 else ""),
        "Failing": f"`{one_line(session.failing, 200)}`" if session.failing else "",
        "Ruled": " ".join(re.sub(r"(?<=\w)$", ".", rule) for rule in session.ruled if rule not in requests),
        "Commands": "; ".join(f"`{one_line(command, 100)}`" for command in reversed(commands[-4:])),
    }
    return format_summary(parts, _SUMMARY_BYTES)


def _left(session: Session) -> str:
    is_unanswered = not (session.is_closed or session.is_goodbye or session.is_ours)
    left = "; ".join(session.plan) or session.left
    return " ".join(filter(None, [_UNANSWERED, left])) if is_unanswered else left


def _leave_out(session: Session, is_unwanted: Callable[[str], bool]) -> None:
    def without(text: str) -> str:
        kept = [each for each in prose.sentences(text) if not is_unwanted(each)]
        return text if kept == prose.sentences(text) else " ".join(kept)

    for name in ("goal", "latest", "outcome", "left", "summary", "compacted", "topic"):
        setattr(session, name, without(getattr(session, name)))
    session.earlier, session.ruled = ([*filter(None, map(without, each))] for each in (session.earlier, session.ruled))


def _states(sentence: str, note: Note) -> bool:
    return _says(sentence, note.text) or bool(note.quote and outline(note.quote) in outline(sentence))


def _says(sentence: str, text: str) -> bool:
    terms = stance.terms(text)
    return bool(terms) and len(terms & stance.terms(sentence)) >= 0.75 * len(terms)
