"""Handing queued turns to the user's model: throttled, metered, and with no lock held while it thinks."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from notewell.autosave import capture, learning, model_prompt
from notewell.autosave.proposals import source_of
from notewell.autosave.queue import Meter, Queue
from notewell.autosave.turns import Turn
from notewell.changes import index_file
from notewell.conflicts import detection
from notewell.errors import NotewellError
from notewell.notes.model import Note, timestamp
from notewell.notes.words import stems
from notewell.privacy.personal import redact_personal
from notewell.project.opening import Caller, Project, open_project
from notewell.project.runtime import Runtime
from notewell.recall import search
from notewell.results import Capture, Recorded
from notewell.store import state
from notewell.store.locks import file_lock
from notewell.store.sessions import Sessions

_ATTEMPTS, _FIRST_PAUSE, _RELATED = 3, 30, 20
# Takes the instructions and the input; returns the answer and the tokens used.
Ask = Callable[[tuple[str, str]], tuple[str, int]]


@dataclass(frozen=True, slots=True)
class _Call:
    turns: dict[Path, Turn]
    related: list[Note]
    text: str
    ask: Ask


def report(project: Project) -> Capture:
    queue = Queue(project.folder.internal)
    meter, queued, is_chosen = queue.meter(), len(queue.paths()), capture.has_model(project)
    return Capture(
        model=(project.settings.text("model.name") or project.settings.text("model.url")) if is_chosen else None,
        queued=queued,
        calls=meter.calls,
        tokens=meter.tokens,
        cap=project.settings.number("capture.daily_cap"),
        all_calls=meter.all_calls,
        all_tokens=meter.all_tokens,
        waiting=_obstacle(project, meter) if is_chosen else None,
        error=meter.error or None,
    )


def plan(project: Project, *, is_urgent: bool = False) -> None:
    """In the daemon, sets the time of the next call."""
    queue = Queue(project.folder.internal)
    if not (capture.is_capturing(project) and capture.has_model(project) and queue.paths()):
        return
    if is_urgent:
        with project.writing():
            queue.write_meter(replace(queue.meter(), is_urgent=True))
    meter = queue.meter()
    if project.runtime.schedule and not _obstacle(project, meter):
        # Worktrees come and go, so the job finds its project through the repository.
        home = project.place.canonical if project.place else project.caller.cwd
        job = partial(_run_quietly, Caller(project.runtime, home, "auto"))
        project.runtime.schedule(f"extract {project.folder.path}", job, _due(project, meter) - time.time())


def resume(runtime: Runtime) -> None:
    """Plans a call for every project whose turns were left waiting."""
    for folder in {path.parents[2] for path in runtime.home.glob("memory/*/.internal/queue/*.json")}:
        with suppress(NotewellError, OSError):
            cwds = [turn.cwd for turn in Queue(folder / ".internal").oldest(1).values() if Path(turn.cwd).is_dir()]
            cwd = cwds[0] if cwds else str(state.read_manifest(folder).get("canonical"))
            with open_project(Caller(runtime, cwd, "auto")) as project:
                plan(project)


def run(caller: Caller, *, now: bool) -> Recorded:
    """One call, if it is due. `now` skips the interval, but not the cap or a pause that the server asked for."""
    with open_project(caller) as project:
        project.require_on()
        lock = caller.runtime.home / "locks" / f"{project.folder.path.name}.model.lock"
        patience = project.settings.seconds("model.timeout") + 10
    with file_lock(lock, patience):
        with open_project(caller) as project:
            call = _prepare(project, now)
        if isinstance(call, Recorded):
            return call
        try:
            answer: tuple[str, int] | NotewellError = call.ask((model_prompt.INSTRUCTIONS, call.text))
        except NotewellError as error:
            answer = error
        with open_project(caller) as project:
            # A purge or a switch may have come in between.
            if not (capture.is_capturing(project) and all(path.exists() for path in call.turns)):
                return Recorded(status="off")
            with project.writing():
                reply = _conclude(project, call, answer)
            detection.catch_up(project)
            plan(project)
    return reply


def _run_quietly(caller: Caller) -> None:
    with suppress(NotewellError):
        run(caller, now=False)
        with open_project(caller) as project:
            index_file.write(project)


def _due(project: Project, meter: Meter) -> float:
    interval = 0 if meter.is_urgent else project.settings.seconds("capture.interval")
    return max(min(meter.last_call, time.time()) + interval, meter.not_before)


def _obstacle(project: Project, meter: Meter) -> str | None:
    settings, runtime = project.settings, project.runtime
    name = settings.text("model.key_env")
    if settings.text("model.api") == "editor":
        if not (runtime.editor and runtime.editor()):
            return "No VS Code window that offers its model is open."
    elif name and not runtime.variable(name):
        return f"{name} is not set. Export it where you start your agent."
    elif not name and not settings.text("model.url"):
        return "Anthropic needs a key. Name its variable with `notewell config model.key_env ANTHROPIC_API_KEY`."
    if meter.calls >= settings.number("capture.daily_cap"):
        return "Today's calls are used up. They resume tomorrow (UTC), or raise capture.daily_cap."
    return None


def _prepare(project: Project, now: bool) -> _Call | Recorded:
    if not (capture.is_capturing(project) and capture.has_model(project)):
        return Recorded(status="off")
    with project.writing():
        queue = Queue(project.folder.internal)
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
    found = [search.nearest(project, text, max(_RELATED // max(len(texts), 1), 2)) for text in texts]
    related = list(dict.fromkeys(note for notes in found for note in notes if note.scope == "project"))[:_RELATED]
    digests = [project.folder.digests.of(turn.session) for turn in turns.values()]
    summaries = {digest.session: digest.summary for digest in digests if digest and not digest.fallback}
    if project.settings.flag("privacy.pii"):
        # These may be older than the setting.
        turns = {path: turn.through(redact_personal) for path, turn in turns.items()}
        # A key repeats the words of its note, so such a note is left out whole.
        related = [note for note in related if redact_personal(note.text) == note.text]
        summaries = {session: redact_personal(summary) for session, summary in summaries.items()}
    return _Call(turns, related, model_prompt.request(list(turns.values()), summaries, related), _model(project))


def _model(project: Project) -> Ask:
    settings, runtime = project.settings, project.runtime
    api, name, timeout = settings.text("model.api"), settings.text("model.name"), settings.seconds("model.timeout")

    def ask(texts: tuple[str, str]) -> tuple[str, int]:
        if api == "editor":
            editor = runtime.editor and runtime.editor()
            if not editor:
                raise NotewellError("The VS Code window was closed.")
            text = editor(name, texts, timeout)
            return text, len("".join([*texts, text])) // 4
        from notewell.autosave.endpoint import complete

        url = settings.text("model.url") or "https://api.anthropic.com"
        key = (runtime.variable(settings.text("model.key_env")) or "").strip()
        answer = complete(api, url, name, key, texts, timeout, runtime.variable)
        return answer.text, answer.tokens

    return ask


def _conclude(project: Project, call: _Call, answer: tuple[str, int] | NotewellError) -> Recorded:
    queue, turns = Queue(project.folder.internal), list(call.turns.values())
    meter, extracted, problem = queue.meter(), None, ""
    if isinstance(answer, NotewellError):
        problem = str(answer)
        asked_for = getattr(answer, "retry_after", 0)
        meter.not_before = time.time() + (asked_for or _FIRST_PAUSE * meter.attempts**2)
    else:
        meter.tokens, meter.all_tokens = meter.tokens + answer[1], meter.all_tokens + answer[1]
        extracted = model_prompt.read_reply(answer[0], turns)
        problem = "" if extracted else "The model's answer was not the JSON that it was asked for."
    sessions = Sessions(project.folder.internal)
    for name in dict.fromkeys(turn.session for turn in turns):
        session, written = sessions.read(name), extracted.digests.get(name) if extracted else None
        said = stems(" ".join(f"{turn.prompt} {turn.answer}" for turn in turns if turn.session == name))
        if written and stems(written[1]) & said:
            capture.write_digest(project, session, *written, is_plain=False)
        else:
            capture.write_plain_digest(project, session)
        sessions.write(session)
    # A note that was forgotten or edited while the model thought is no longer the one that it saw.
    notes = project.folder.notebook.notes
    gone = {note.key for note in call.related if not any(each.key == note.key for each in notes.values())}
    proposals = [each for each in (extracted.proposals if extracted else ()) if each.key not in gone]
    saved, change = learning.learn(project, [(p, turn) for p in proposals if (turn := source_of(p, turns))], "model")
    # An answer that was paid for is not asked for again.
    if not isinstance(answer, NotewellError) or meter.attempts >= _ATTEMPTS:
        queue.remove(list(call.turns))
        meter.attempts = 0
    meter.error = f"{timestamp()[:16]}Z: {problem}" if problem else ""
    queue.write_meter(meter)
    project.runtime.announce(project.folder.path, action="model")
    status = "failed" if problem else "recorded"
    return Recorded(status=status, notes=saved, change=change, warnings=[problem] if problem else [])
