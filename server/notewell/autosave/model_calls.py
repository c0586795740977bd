"""Handing queued turns to the user's model: throttled, metered, and with no lock held while it thinks."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from notewell.autosave import capture, handoff, model_errors, model_prompt, setbacks
from notewell.autosave.endpoint import Completion, Endpoint, answer_in, is_own_server
from notewell.autosave.model_errors import Cause, ModelError
from notewell.autosave.queue import Meter, Queue
from notewell.errors import NotewellError
from notewell.learning import news, trust
from notewell.learning.findings import MODEL, judged
from notewell.learning.saving import save_findings
from notewell.notes.keys import sha1
from notewell.notes.model import Note, timestamp
from notewell.notes.words import stems
from notewell.privacy.personal import redact_personal
from notewell.project.opening import Caller, Project
from notewell.project.runtime import Runtime
from notewell.project.transaction import Transaction, locked, writing
from notewell.project.view import View
from notewell.recall import search
from notewell.record.files import SECRET
from notewell.record.reading import read_record
from notewell.record.turns import Turn
from notewell.results import Capture, Recorded
from notewell.store import state
from notewell.store.identity import repository_at
from notewell.store.locks import file_lock

_RELATED = 20
# In tokens. The first is what Ollama gives a model on most machines.
_LOCAL_CONTEXT, _HOSTED_CONTEXT = 4096, 32_768


@dataclass(frozen=True, slots=True)
class _Call:
    turns: list[Turn]
    related: list[Note]
    text: str
    marks: set[str]


@dataclass(frozen=True, slots=True)
class _Answer:
    extracted: model_prompt.Extracted
    tokens: int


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
        call = _prepare(view, now)
        if isinstance(call, Recorded):
            return call
        answer = _answer_to(view, call)
        if not _is_still_wanted(project, call):
            return Recorded(status="off")
        with writing(view) as transaction:
            reply = _conclude(transaction, call, answer)
    # A planned call keeps the daemon alive, which an endpoint that stays broken must not do for ever.
    if _meter(project).attempts < setbacks.ATTEMPTS:
        plan(project)
    return reply


def consult(view: View, texts: tuple[str, str]) -> str:
    """One call outside the queue. It counts towards the cap."""
    project, queue = view.project, Queue(view.project.internal)
    with writing(view):
        meter = queue.meter()
        if obstacle := _obstacle(project, meter):
            raise NotewellError(obstacle, "config")
        meter.count(calls=1)
        queue.write_meter(meter)
    try:
        answer = _ask(project, texts)
    except ModelError as error:
        _count_tokens(view, error.tokens)
        raise
    _count_tokens(view, answer.tokens)
    return answer.text


def _count_tokens(view: View, tokens: int) -> None:
    queue = Queue(view.project.internal)
    with writing(view):
        meter = queue.meter()
        meter.count(tokens=tokens)
        queue.write_meter(meter)


def _run_quietly(caller: Caller) -> None:
    with suppress(NotewellError, OSError), View(Project(caller).load()) as view:
        run(view, now=False)


def _meter(project: Project) -> Meter:
    """What failures have taught holds only for the settings under which they came."""
    meter = Queue(project.internal).meter()
    setup = sha1(ascii([value for name, value in project.settings.values.items() if name.startswith("model.")]), 12)
    if meter.setup == setup:
        return meter
    return replace(meter, setup=setup, attempts=0, not_before=0.0, room=0, most_turns=0)


def room_for(project: Project) -> int:
    """The bytes of input that the model's context has room for."""
    settings, url = project.settings, project.settings.text("model.url")
    is_local = settings.text("model.api") != "editor" and is_own_server(url)
    return model_prompt.room_in(settings.number("model.context") or (_LOCAL_CONTEXT if is_local else _HOSTED_CONTEXT))


def _due(project: Project, meter: Meter) -> float:
    interval = 0 if meter.is_urgent else project.settings.seconds("capture.interval")
    return max(min(meter.last_call, time.time()) + max(interval, setbacks.pause(meter)), meter.not_before)


def _obstacle(project: Project, meter: Meter) -> str | None:
    settings = project.settings
    name = settings.text("model.key_env")
    if settings.text("model.api") == "editor":
        if not project.runtime.scheduler.editor_model():
            return "No VS Code window that offers its model is open."
    elif name and not project.variable(name):
        return f"{name} is not set. Export it where you start your agent."
    elif not name and not settings.text("model.url"):
        return "Anthropic needs a key. Name its variable with `notewell config model.key_env ANTHROPIC_API_KEY`."
    if meter.calls >= settings.number("capture.daily_cap"):
        return "Today's calls are used up. They resume tomorrow (UTC), or raise capture.daily_cap."
    return None


def _prepare(view: View, now: bool) -> _Call | Recorded:
    project, queue = view.project, Queue(view.project.internal)
    if not (project.is_capturing and capture.has_model(project)):
        return Recorded(status="off")
    with writing(view) as transaction:
        if project.records.flags(SECRET):
            capture.drain(transaction)
        meter, waiting = _meter(project), queue.turns()[:100]
        if not waiting:
            queue.remove([])
            return Recorded(status="skipped")
        due = meter.not_before if now else _due(project, meter)
        if (obstacle := _obstacle(project, meter)) or due > time.time():
            plan(project)
            return Recorded(status="waiting", warnings=[obstacle or f"The next try is at {timestamp(due)}."])
        room = min(room_for(project), meter.room) if meter.room else room_for(project)
        count = model_prompt.batch_size(waiting[: meter.most_turns or None], room)
        turns = waiting[:count]
        # The call is counted first, so that a crash during it cannot make it free.
        meter.count(calls=1)
        meter.attempts += 1
        meter.last_call, meter.is_urgent = time.time(), meter.is_urgent and len(turns) < len(waiting)
        queue.write_meter(meter)
    return _call_for(view, turns, room)


def _call_for(view: View, turns: list[Turn], room: int) -> _Call:
    """The turns go with the notes that they may bear on, and with what the model wrote of their sessions before."""
    texts = [text[:1000] for turn in reversed(turns) for text in (turn.prompt, turn.answer) if text][:20]
    found = [search.nearest(view, text, max(_RELATED // len(texts), 2)) for text in texts]
    related = list(dict.fromkeys(note for notes in found for note in notes if note.scope == "project"))[:_RELATED]
    digests = [view.digests.of(session) for session in {turn.session for turn in turns}]
    summaries = {digest.session: digest.summary for digest in digests if digest and not digest.fallback}
    marks = _marks(turns)
    if view.project.settings.flag("privacy.pii"):
        # These may be older than the setting.
        turns = [turn.through(redact_personal) for turn in turns]
        # A key repeats the words of its note, so such a note is left out whole.
        related = [note for note in related if redact_personal(note.text) == note.text]
        summaries = {session: redact_personal(summary) for session, summary in summaries.items()}
    return _Call(turns, related, model_prompt.request(turns, summaries, related, room), marks)


def _is_still_wanted(project: Project, call: _Call) -> bool:
    """A purge or a switch may have come while the model thought."""
    return project.load().is_capturing and call.marks <= _marks(Queue(project.internal).turns())


def _marks(turns: list[Turn]) -> set[str]:
    """They differ once something was erased from a turn."""
    return {f"{turn.id} {turn.fingerprint}" for turn in turns}


def _answer_to(view: View, call: _Call) -> _Answer | ModelError:
    try:
        answer = _ask(view.project, (model_prompt.INSTRUCTIONS, call.text))
        if extracted := model_prompt.read_reply(answer.text, call.turns):
            return _Answer(extracted, answer.tokens)
        raise model_errors.not_json(answer.tokens)
    except ModelError as error:
        meter = Queue(view.project.internal).meter()
        if setbacks.needs_trial(meter, error, len(call.turns)) and _is_still_wanted(view.project, call):
            return _after_trial(view, error)
        return error


def _after_trial(view: View, error: ModelError) -> ModelError:
    """Turns are blamed for a failure only if the endpoint answers a request without them."""
    is_sound = False
    with suppress(NotewellError):
        text = consult(view, (model_prompt.INSTRUCTIONS, model_prompt.trial_request()))
        is_sound = error.cause is not Cause.NOT_JSON or model_prompt.read_reply(text, []) is not None
    if not is_sound:
        return ModelError(str(error), Cause.ENDPOINT, tokens=error.tokens, retry_after=error.retry_after)
    if error.cause is Cause.UNCLEAR and view.project.settings.text("model.api") != "editor":
        message = "The model takes a short request, but not this one. If its context is small, lower model.context."
        return ModelError(message, error.cause)
    return error


def _ask(project: Project, texts: tuple[str, str]) -> Completion:
    """Takes the instructions and the input. Raises `ModelError`."""
    settings = project.settings
    api, name, timeout = settings.text("model.api"), settings.text("model.name"), settings.seconds("model.timeout")
    if api == "editor":
        if not (editor := project.runtime.scheduler.editor_model()):
            raise ModelError("The VS Code window was closed.", Cause.ENDPOINT)
        try:
            text = editor(name, texts, timeout)
        except NotewellError as error:
            raise ModelError(str(error), Cause.UNCLEAR) from None
        return answer_in(text, len("".join([*texts, text])) // 4)
    url = settings.text("model.url") or "https://api.anthropic.com"
    key = (project.variable(settings.text("model.key_env")) or "").strip()
    return Endpoint(api, url, name, settings.number("model.max_tokens")).complete(texts, key, timeout, project.variable)


def _conclude(transaction: Transaction, call: _Call, answer: _Answer | ModelError) -> Recorded:
    project = transaction.project
    queue = Queue(project.internal)
    meter = queue.meter()
    meter.count(tokens=answer.tokens)
    if isinstance(answer, ModelError):
        reply = _take_failure(project, call, answer, meter)
    else:
        reply = _take_answer(transaction, call, answer.extracted)
        _remove(project, call.turns)
        meter.attempts, meter.error = 0, ""
        if left := len(queue.turns()):
            reply = replace(reply, warnings=[f"That was one batch. Turns still queued: {left}. Flush again for more."])
    # One bad batch must not cut short the turns that come later.
    if not queue:
        meter.room = meter.most_turns = 0
    queue.write_meter(meter)
    project.runtime.announce(project.folder, action="model")
    return reply


def _take_answer(transaction: Transaction, call: _Call, extracted: model_prompt.Extracted) -> Recorded:
    turns = call.turns
    _write_digests(transaction, call, extracted.digests)
    # A note that was forgotten or edited while the model thought is no longer the one that it saw.
    gone = {note.key for note in call.related if not transaction.view.own.under(note.key)}
    proposals = [each for each in extracted.proposals if each.key not in gone]
    findings = [judged(each, *found, MODEL) for each in proposals if (found := trust.judge_extracted(each, turns))]
    saved, change = save_findings(transaction, findings)
    return Recorded(status="recorded", notes=saved, change=change)


def _take_failure(project: Project, call: _Call, error: ModelError, meter: Meter) -> Recorded:
    meter.error = f"{timestamp()[:16]}Z: {error}"
    outcome = "The turns stay queued."
    if setbacks.recover(meter, error, len(call.turns), model_prompt.size_of(call.text)):
        _remove(project, call.turns)
        meter.attempts = meter.room = meter.most_turns = 0
        news.add_problem(project, f"Your auto-save model did not read some turns. {error}")
        outcome = "One turn was given up, as the model answers a request without it."
    elif not meter.attempts:
        outcome = "The turns stay queued, and the next request will be smaller."
    elif meter.attempts == setbacks.ATTEMPTS:
        news.add_problem(project, f"Your auto-save model keeps failing, and the turns wait for it. {error}")
    return Recorded(status="failed", warnings=[f"{error} {outcome}"])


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
