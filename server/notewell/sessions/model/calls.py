"""Handing queued turns to the user's model: throttled, metered, and with no lock held while it thinks."""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from notewell import net
from notewell.errors import Message, NotewellError, remedy
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import Note, timestamp
from notewell.notes.format.words import stems
from notewell.notes.privacy.personal import redact_personal
from notewell.notes.project.opening import Caller, Project
from notewell.notes.project.runtime import Runtime
from notewell.notes.project.transaction import Transaction, locked, writing
from notewell.notes.project.view import View
from notewell.notes.store import state
from notewell.notes.store.identity import repository_at
from notewell.notes.store.locks import file_lock
from notewell.results import Capture, Recorded
from notewell.sessions.handoff import handoff, withdrawing
from notewell.sessions.language.marked import Proposal
from notewell.sessions.learning import capture, news
from notewell.sessions.learning.checks import MODEL, Finding, Witness, shared, span_of
from notewell.sessions.learning.saving import save_findings
from notewell.sessions.model import prompt
from notewell.sessions.model.endpoint import Completion, Endpoint, answer_in
from notewell.sessions.model.failures import NOT_JSON, ModelError, RefusalError, UnreadableError
from notewell.sessions.model.queue import Meter, Queue
from notewell.sessions.record.files import SECRET
from notewell.sessions.record.reading import read_record
from notewell.sessions.record.turns import Turn
from notewell.telling.recall import meaning, search

_RELATED = 20
# In tokens. The first is what Ollama gives a model on most machines.
_LOCAL_CONTEXT, _HOSTED_CONTEXT = 4096, 32_768
# After so many failures in a row the user is told, and the daemon waits for a new turn before it tries again.
_ATTEMPTS, _FIRST_PAUSE, _LONGEST_PAUSE = 3, 30, 3600


class _Call(NamedTuple):
    turns: list[Turn]
    related: list[Note]
    text: str


def report(view: View) -> Capture:
    project = view.project
    queue, settings = Queue(project.internal), project.settings
    meter, is_chosen = queue.meter(), capture.has_model(project)
    return Capture(
        model=(settings.text("model.name") or settings.text("model.url")) if is_chosen else None,
        queued=len(queue.turns()),
        calls=meter.calls,
        tokens=meter.tokens,
        cap=settings.number("capture.daily_cap"),
        all_calls=meter.all_calls,
        all_tokens=meter.all_tokens,
        waiting=_obstacle(project, meter) if is_chosen else None,
        error=meter.error or None,
        strategy=settings.text("capture.strategy"),
        reminds=project.reminds,
        learnt=view.own.count_automatic(),
        sentences=view.past.count_sentences(),
    )


def plan(project: Project, *, is_urgent: bool = False) -> None:
    """In the daemon, sets the time of the next call."""
    queue = Queue(project.internal)
    if not (project.is_capturing and capture.has_model(project) and queue):
        return
    if is_urgent:
        with locked(project.runtime, project.folder):
            queue.write_meter(replace(queue.meter(), is_urgent=True))
    meter = _meter(project)
    if project.place and not _obstacle(project, meter):
        # Worktrees come and go, so the job finds its project through the repository.
        # The main worktree may lack a submodule, though.
        top = project.place.canonical if repository_at(project.place.canonical) else project.place.worktree
        job = partial(_run_quietly, Caller(project.runtime, top, "auto"))
        project.runtime.scheduler.call_model(f"extract {project.folder}", job, _due(project, meter) - time.time())


def resume(runtime: Runtime) -> None:
    """Plans a call for every project whose turns were left waiting."""
    for folder in (folder for folder in runtime.home.glob("memory/*/") if Queue(folder / ".internal")):
        with suppress(NotewellError, OSError):
            cwds = [turn.cwd for turn in Queue(folder / ".internal").turns()[:1] if Path(turn.cwd).is_dir()]
            cwd = cwds[0] if cwds else str(state.read_manifest(folder).get("canonical"))
            plan(Project(Caller(runtime, cwd, "auto")).load())


def run(view: View, *, now: bool) -> Recorded:
    """One call, if it is due. `now` skips our own waits, but not the cap or a pause that the server asked for."""
    project = view.project
    project.require_on()
    lock = project.runtime.home / "locks" / f"{project.folder.name}.model.lock"
    with file_lock(lock, project.settings.seconds("model.timeout") + 10):
        turns = _prepare(view, now)
        if isinstance(turns, Recorded):
            return turns
        call = _call_for(view, turns)
        answer, tokens = _answer_to(project, call)
        # A purge, an erasure or a switch may have come while the model thought.
        if not (project.load().is_capturing and _marks(turns) <= _marks(Queue(project.internal).turns())):
            return Recorded(status="off")
        with writing(view) as transaction:
            reply = _conclude(transaction, call, answer, tokens)
    # A planned call keeps the daemon alive, which an endpoint that stays broken must not do for ever.
    if _meter(project).attempts < _ATTEMPTS:
        plan(project)
    return reply


def consult(view: View, texts: tuple[str, str]) -> str:
    """One call outside the queue. It counts towards the cap."""
    with writing(view):
        if obstacle := _obstacle(view.project, _meter(view.project)):
            raise NotewellError(obstacle, "config")
        Queue(view.project.internal).count(calls=1)
    tokens = 0
    try:
        text, tokens = _ask(view.project, texts)
    except ModelError as error:
        tokens = error.tokens
        raise
    finally:
        with writing(view):
            Queue(view.project.internal).count(tokens=tokens)
    return text


def _run_quietly(caller: Caller) -> None:
    with suppress(NotewellError, OSError), View(Project(caller).load()) as view:
        run(view, now=False)


def _meter(project: Project) -> Meter:
    """A pause holds only for the settings under which the failures came."""
    meter = Queue(project.internal).meter()
    setup = sha1(ascii([value for name, value in project.settings.values.items() if name.startswith("model.")]), 12)
    return meter if meter.setup == setup else replace(meter, setup=setup, attempts=0, not_before=0.0)


def room_for(project: Project) -> int:
    """The bytes of input: half of the context, at three to a token. The rest is for instructions and the answer."""
    settings, url = project.settings, project.settings.text("model.url")
    is_local = settings.text("model.api") != "editor" and (url.startswith("http:") or net.is_loopback(url))
    context = settings.number("model.context") or (_LOCAL_CONTEXT if is_local else _HOSTED_CONTEXT)
    return max(context // 2 * 3, 1000)


def _due(project: Project, meter: Meter) -> float:
    interval = 0 if meter.is_urgent else project.settings.seconds("capture.interval")
    pause = min(_FIRST_PAUSE * meter.attempts**2, _LONGEST_PAUSE)
    return max(min(meter.last_call, time.time()) + max(interval, pause), meter.not_before)


def _obstacle(project: Project, meter: Meter) -> str | None:
    settings = project.settings
    name = settings.text("model.key_env")
    if settings.text("model.api") == "editor":
        if not project.runtime.scheduler.editor_model():
            return "No VS Code window that offers its model is open."
    elif name and not project.variable(name):
        return f"{name} is not set. Export it where you start your agent."
    elif not name and not settings.text("model.url"):
        return Message(
            "Anthropic needs a key.", remedy("Name its variable with {}.", "config model.key_env ANTHROPIC_API_KEY")
        )
    if meter.calls >= settings.number("capture.daily_cap"):
        return "Today's calls are used up. They resume tomorrow (UTC), or raise capture.daily_cap."
    return None


def _prepare(view: View, now: bool) -> list[Turn] | Recorded:
    project, queue = view.project, Queue(view.project.internal)
    if not (project.is_capturing and capture.has_model(project)):
        return Recorded(status="off")
    with writing(view) as transaction:
        if project.records.flags(SECRET):
            capture.drain(transaction)
        meter, waiting = _meter(project), queue.turns()
        if not waiting:
            queue.remove([])
            return Recorded(status="skipped")
        due = meter.not_before if now else _due(project, meter)
        if (obstacle := _obstacle(project, meter)) or due > time.time():
            plan(project)
            return Recorded(status="waiting", warnings=[obstacle or f"The next try is at {timestamp(due)}."])
        turns = prompt.batch(waiting, room_for(project))
        # The call is counted first, so that a crash during it cannot make it free.
        meter.count(calls=1)
        meter.attempts += 1
        meter.last_call, meter.is_urgent = time.time(), meter.is_urgent and len(turns) < len(waiting)
        queue.write_meter(meter)
    return turns


def _call_for(view: View, turns: list[Turn]) -> _Call:
    """The turns go with the notes that they may bear on, and with what the model wrote of their sessions before."""
    texts = [text[:1000] for turn in reversed(turns) for text in (turn.prompt, turn.answer) if text][:20]
    found = [search.nearest(view, text, max(_RELATED // len(texts), 2)) for text in texts]
    related = list(dict.fromkeys(note for notes in found for note in notes if note.scope == "project"))[:_RELATED]
    digests = [view.digests.of(session) for session in {turn.session for turn in turns}]
    summaries = {digest.session: digest.summary for digest in digests if digest and not digest.fallback}
    if view.project.settings.flag("privacy.pii"):
        # These may be older than the setting.
        turns = [turn.through(redact_personal) for turn in turns]
        # A key repeats the words of its note, so such a note is left out whole.
        related = [note for note in related if redact_personal(note.text) == note.text]
        summaries = {session: redact_personal(summary) for session, summary in summaries.items()}
    return _Call(turns, related, prompt.request(turns, summaries, related, room_for(view.project)))


def _marks(turns: list[Turn]) -> set[str]:
    """They differ once something was erased from a turn."""
    return {f"{turn.id} {turn.fingerprint} {turn.replies}" for turn in turns}


def _answer_to(project: Project, call: _Call) -> tuple[prompt.Extracted | ModelError, int]:
    """With the tokens that it took."""
    try:
        text, tokens = _ask(project, (prompt.INSTRUCTIONS, call.text))
    except ModelError as error:
        return error, error.tokens
    return prompt.read_reply(text, call.turns) or UnreadableError(NOT_JSON), tokens


def _ask(project: Project, texts: tuple[str, str]) -> Completion:
    """Takes the instructions and the input. Raises `ModelError`."""
    settings = project.settings
    api, name, timeout = settings.text("model.api"), settings.text("model.name"), settings.seconds("model.timeout")
    if api == "editor":
        if not (editor := project.runtime.scheduler.editor_model()):
            raise ModelError("The VS Code window was closed. Open one, or name an endpoint in model.url.")
        try:
            text = editor(name, texts, timeout)
        except NotewellError as error:
            raise ModelError(str(error)) from None
        return answer_in(text, len("".join([*texts, text])) // 4)
    url = settings.text("model.url") or "https://api.anthropic.com"
    key = (project.variable(settings.text("model.key_env")) or "").strip()
    return Endpoint(api, url, name, settings.number("model.max_tokens")).complete(texts, key, timeout, project.variable)


def _conclude(transaction: Transaction, call: _Call, answer: prompt.Extracted | ModelError, tokens: int) -> Recorded:
    project, queue = transaction.project, Queue(transaction.project.internal)
    meter = queue.meter()
    meter.count(tokens=tokens)
    if isinstance(answer, ModelError):
        reply = _take_failure(project, call, answer, meter)
    else:
        reply = _take_answer(transaction, call, answer)
        _remove(project, call.turns)
        meter.attempts, meter.error = 0, ""
        if left := len(queue.turns()):
            reply = replace(reply, warnings=[f"That was one batch. Turns still queued: {left}. Flush again for more."])
    queue.write_meter(meter)
    project.runtime.announce(project.folder, action="model")
    return reply


def _take_answer(transaction: Transaction, call: _Call, extracted: prompt.Extracted) -> Recorded:
    turns = call.turns
    _write_digests(transaction, call, extracted.digests)
    # A note that was forgotten or edited while the model thought is no longer the one that it saw.
    gone = {note.key for note in call.related if not transaction.view.by_id(note.id)}
    findings = (_judged(transaction.project, each, turns) for each in extracted.proposals if each.replaces not in gone)
    saved, change, replaced = save_findings(transaction, [*filter(None, findings)])
    withdrawing.withdraw(transaction, replaced)
    return Recorded(status="recorded", notes=saved, change=change)


def _judged(project: Project, proposal: Proposal, turns: list[Turn]) -> Finding | None:
    """As a line that ends the turn which it quotes. If that is the agent's part, it counts as quoting nothing."""
    by_user = [turn for turn in turns if span_of(proposal.evidence, [turn.prompt, *turn.replies])]
    by_agent = [turn for turn in turns if span_of(proposal.evidence, [turn.answer, *turn.commands])]
    if not (by_user or (by_agent and shared(proposal.text, proposal.evidence) >= 2)):
        return None
    turn = (by_user or by_agent)[-1]
    session = read_record(project.records.path(turn.session))
    witness = Witness(session.turns, partial(meaning.cosine, project), latest=session.turn_of.get(turn.id))
    return witness.judge(proposal if by_user else replace(proposal, evidence=""), MODEL)


def _take_failure(project: Project, call: _Call, error: ModelError, meter: Meter) -> Recorded:
    meter.error = f"{timestamp()[:16]}Z: {error}"
    meter.not_before = time.time() + error.retry_after if error.retry_after else 0.0
    if isinstance(error, RefusalError) or (isinstance(error, UnreadableError) and meter.attempts >= _ATTEMPTS):
        # These turns would hold up the others for ever.
        _remove(project, call.turns)
        meter.attempts = 0
        news.add_problem(project, f"Your auto-save model did not read some turns, which have left its queue. {error}")
        return Recorded(status="failed", warnings=[f"{error} Turns that left the queue unread: {len(call.turns)}."])
    if meter.attempts == _ATTEMPTS:
        news.add_problem(project, f"Your auto-save model keeps failing, and the turns wait for it. {error}")
    return Recorded(status="failed", warnings=[f"{error} The turns stay queued."])


def _write_digests(transaction: Transaction, call: _Call, written: dict[str, tuple[str, str]]) -> None:
    project = transaction.project
    for name, (topic, summary) in written.items():
        turns = [turn for turn in call.turns if turn.session == name]
        if stems(summary) & stems(" ".join(f"{turn.prompt} {turn.answer}" for turn in turns)):
            texts = {"topic": project.filtered(topic[:400]), "summary": project.filtered(summary[:8000])}
            project.records.mark(name, summed_up=turns[-1].id, **texts)
            handoff.write(transaction, read_record(project.records.path(name)), keeps_its_date=True)


def _remove(project: Project, turns: list[Turn]) -> None:
    Queue(project.internal).remove(turns)
    for path in {project.records.path(turn.session) for turn in turns}:
        capture.thin(project, path, read_record(path))
