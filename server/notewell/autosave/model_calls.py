"""Handing queued turns to the user's model: throttled, metered, and with no lock held while it thinks."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from notewell.autosave import capture, handoff, model_prompt
from notewell.autosave.endpoint import complete
from notewell.autosave.queue import Meter, Queue
from notewell.autosave.sessions import read_session, write_session
from notewell.errors import NotewellError
from notewell.learning import news, trust
from notewell.learning.findings import MODEL, judged
from notewell.learning.saving import save_findings
from notewell.learning.turns import Turn
from notewell.notes.model import Note, timestamp
from notewell.notes.words import stems
from notewell.privacy.personal import redact_personal
from notewell.project.opening import Caller, Project
from notewell.project.runtime import Runtime
from notewell.project.transaction import Transaction, locked, writing
from notewell.project.view import View
from notewell.recall import search
from notewell.results import Capture, Recorded
from notewell.store import state
from notewell.store.locks import file_lock
from notewell.store.said import Said

_ATTEMPTS, _FIRST_PAUSE, _RELATED = 3, 30, 20


@dataclass(frozen=True, slots=True)
class _Call:
    turns: dict[Path, Turn]
    related: list[Note]
    text: str


def report(view: View) -> Capture:
    project = view.project
    queue, settings = Queue(project.internal), project.settings
    meter, is_chosen = queue.meter(), capture.has_model(project)
    return Capture(
        model=(settings.text("model.name") or settings.text("model.url")) if is_chosen else None,
        queued=len(queue.paths()),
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
        sentences=Said(project.internal).count(),
    )


def plan(project: Project, *, is_urgent: bool = False) -> None:
    """In the daemon, sets the time of the next call."""
    queue = Queue(project.internal)
    if not (project.is_capturing and capture.has_model(project) and queue.paths()):
        return
    if is_urgent:
        with locked(project.runtime, project.folder):
            queue.write_meter(replace(queue.meter(), is_urgent=True))
    meter = queue.meter()
    if project.place and not _obstacle(project, meter):
        # Worktrees come and go, so the job finds its project through the repository.
        job = partial(_run_quietly, Caller(project.runtime, project.place.canonical, "auto"))
        project.runtime.scheduler.call_model(f"extract {project.folder}", job, _due(project, meter) - time.time())


def resume(runtime: Runtime) -> None:
    """Plans a call for every project whose turns were left waiting."""
    for folder in {path.parents[2] for path in runtime.home.glob("memory/*/.internal/queue/*.json")}:
        with suppress(NotewellError, OSError):
            cwds = [turn.cwd for turn in Queue(folder / ".internal").oldest(1).values() if Path(turn.cwd).is_dir()]
            cwd = cwds[0] if cwds else str(state.read_manifest(folder).get("canonical"))
            plan(Project(Caller(runtime, cwd, "auto")).load())


def run(view: View, *, now: bool) -> Recorded:
    """One call, if it is due. `now` skips the interval, but not the cap or a pause that the server asked for."""
    project = view.project
    project.require_on()
    lock = project.runtime.home / "locks" / f"{project.folder.name}.model.lock"
    with file_lock(lock, project.settings.seconds("model.timeout") + 10):
        call = _prepare(view, now)
        if isinstance(call, Recorded):
            return call
        try:
            answer: tuple[str, int] | NotewellError = _ask(project, (model_prompt.INSTRUCTIONS, call.text))
        except NotewellError as error:
            answer = error
        # A purge or a switch may have come in between.
        if not (project.load().is_capturing and all(path.exists() for path in call.turns)):
            return Recorded(status="off")
        with writing(view) as transaction:
            reply = _conclude(transaction, call, answer)
    plan(project)
    return reply


def consult(view: View, texts: tuple[str, str]) -> str:
    """One call outside the queue. It counts towards the cap."""
    project, queue = view.project, Queue(view.project.internal)
    with writing(view):
        meter = queue.meter()
        if obstacle := _obstacle(project, meter):
            raise NotewellError(obstacle, "config")
        queue.write_meter(replace(meter, calls=meter.calls + 1, all_calls=meter.all_calls + 1))
    answer, tokens = _ask(project, texts)
    with writing(view):
        meter = queue.meter()
        queue.write_meter(replace(meter, tokens=meter.tokens + tokens, all_tokens=meter.all_tokens + tokens))
    return answer


def _run_quietly(caller: Caller) -> None:
    with suppress(NotewellError, OSError), View(Project(caller).load()) as view:
        run(view, now=False)


def _due(project: Project, meter: Meter) -> float:
    interval = 0 if meter.is_urgent else project.settings.seconds("capture.interval")
    return max(min(meter.last_call, time.time()) + interval, meter.not_before)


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
        if any(name.endswith("-secret.json") for name in project.spooled()):
            capture.drain(transaction)
        meter, waiting = queue.meter(), queue.oldest(100)
        if not waiting:
            return Recorded(status="skipped")
        due = meter.not_before if now else _due(project, meter)
        if (obstacle := _obstacle(project, meter)) or due > time.time():
            plan(project)
            return Recorded(status="waiting", warnings=[obstacle or f"The next try is at {timestamp(due)}."])
        turns = dict(list(waiting.items())[: model_prompt.batch_size(list(waiting.values()))])
        # The call is counted first, so that a crash during it cannot make it free.
        meter.calls, meter.all_calls, meter.attempts = meter.calls + 1, meter.all_calls + 1, meter.attempts + 1
        meter.last_call, meter.is_urgent = time.time(), meter.is_urgent and len(turns) < len(waiting)
        queue.write_meter(meter)
    texts = [text[:1000] for turn in reversed(turns.values()) for text in (turn.prompt, turn.answer) if text][:20]
    found = [search.nearest(view, text, max(_RELATED // len(texts), 2)) for text in texts]
    related = list(dict.fromkeys(note for notes in found for note in notes if note.scope == "project"))[:_RELATED]
    digests = [view.digests.of(session) for session in {turn.session for turn in turns.values()}]
    summaries = {digest.session: digest.summary for digest in digests if digest and not digest.fallback}
    if project.settings.flag("privacy.pii"):
        # These may be older than the setting.
        turns = {path: turn.through(redact_personal) for path, turn in turns.items()}
        # A key repeats the words of its note, so such a note is left out whole.
        related = [note for note in related if redact_personal(note.text) == note.text]
        summaries = {session: redact_personal(summary) for session, summary in summaries.items()}
    return _Call(turns, related, model_prompt.request(list(turns.values()), summaries, related))


def _ask(project: Project, texts: tuple[str, str]) -> tuple[str, int]:
    """Takes the instructions and the input; returns the answer and the tokens used."""
    settings = project.settings
    api, name, timeout = settings.text("model.api"), settings.text("model.name"), settings.seconds("model.timeout")
    if api == "editor":
        if not (editor := project.runtime.scheduler.editor_model()):
            raise NotewellError("The VS Code window was closed.")
        text = editor(name, texts, timeout)
        return text, len("".join([*texts, text])) // 4
    url = settings.text("model.url") or "https://api.anthropic.com"
    key = (project.variable(settings.text("model.key_env")) or "").strip()
    answer = complete(api, url, name, key, texts, timeout, project.variable)
    return answer.text, answer.tokens


def _conclude(transaction: Transaction, call: _Call, answer: tuple[str, int] | NotewellError) -> Recorded:
    view = transaction.view
    queue, turns = Queue(view.project.internal), list(call.turns.values())
    meter, extracted, problem = queue.meter(), None, ""
    if isinstance(answer, NotewellError):
        problem = str(answer)
        asked_for = getattr(answer, "retry_after", 0)
        meter.not_before = time.time() + (asked_for or _FIRST_PAUSE * meter.attempts**2)
    else:
        meter.tokens, meter.all_tokens = meter.tokens + answer[1], meter.all_tokens + answer[1]
        extracted = model_prompt.read_reply(answer[0], turns)
        problem = "" if extracted else "The model's answer was not the JSON that it was asked for."
    if extracted:
        _write_digests(transaction, call, extracted.digests)
    # A note that was forgotten or edited while the model thought is no longer the one that it saw.
    gone = {note.key for note in call.related if not view.own.under(note.key)}
    proposals = [each for each in (extracted.proposals if extracted else ()) if each.key not in gone]
    findings = [judged(each, *found, MODEL) for each in proposals if (found := trust.judge_extracted(each, turns))]
    saved, change = save_findings(transaction, findings)
    # An answer that was paid for is not asked for again.
    if not isinstance(answer, NotewellError) or meter.attempts >= _ATTEMPTS:
        queue.remove(list(call.turns))
        meter.attempts = 0
        if problem:
            news.add_problem(view.project, f"Your auto-save model did not read some turns. {problem}")
    meter.error = f"{timestamp()[:16]}Z: {problem}" if problem else ""
    queue.write_meter(meter)
    view.project.runtime.announce(view.project.folder, action="model")
    status = "failed" if problem else "recorded"
    return Recorded(status=status, notes=saved, change=change, warnings=[problem] if problem else [])


def _write_digests(transaction: Transaction, call: _Call, written: dict[str, tuple[str, str]]) -> None:
    project = transaction.project
    later = {turn.session for path, turn in Queue(project.internal).oldest(100).items() if path not in call.turns}
    for name, (topic, summary) in written.items():
        said = stems(" ".join(f"{turn.prompt} {turn.answer}" for turn in call.turns.values() if turn.session == name))
        if stems(summary) & said:
            session = read_session(project.internal, name)
            session.topic, session.summary = project.filtered(topic[:400]), project.filtered(summary[:8000])
            session.is_summary_behind = name in later or not session.is_closed
            handoff.write(transaction, session, keeps_its_date=True)
            write_session(project.internal, session)
