"""`notewell hook AGENT EVENT`. Whatever happens, it exits with 0 before its deadline."""

from __future__ import annotations

import json
import os
import sys
import time

from notewell import limits
from notewell.agents.events import Event, Json
from notewell.agents.loading import read_event
from notewell.clients import daemon_client
from notewell.clients.deadline import Deadline
from notewell.errors import NotewellError
from notewell.store import receipts
from notewell.store.home import decode, find_home, fired_file

# The rest of the time is for doing the work here if the daemon fails.
_DAEMON_SECONDS, _CHAT_SECONDS = 0.9, 1.4
_REPEAT_SECONDS = 5


def main(arguments: list[str], home: str | None, deadline: Deadline | None = None) -> None:
    deadline = deadline or Deadline()
    try:
        data = sys.stdin.buffer.read(limits.HOOK_INPUT_BYTES + 1)
        # An agent that cannot finish writing to its hook may report an error.
        while sys.stdin.buffer.read(limits.MB):
            pass
        agent, name = [word for word in arguments if not word.startswith("-")][:2]
        if len(data) <= limits.HOOK_INPUT_BYTES and (event := read_event(agent, name, decode(data)[0])):
            Hook(event, find_home(home), deadline).run()
    finally:
        os._exit(0)


class Hook:
    def __init__(self, event: Event, home: str, deadline: Deadline) -> None:
        self._event, self._home, self._deadline = event, home, deadline

    def run(self) -> None:
        event = self._event
        try:
            if command := event.command():
                self._run_command(*command)
            elif event.kind and daemon_client.is_on(self._home, event.cwd):
                self._deadline.if_late = self._give_up
                _mark_fired(self._home, event.agent)
                self._serve()
        except NotewellError as error:
            # One notice a session is enough, and a folder that is no project is not worth one.
            if event.kind == "start" and error.code != "invalid":
                self._answer(event.notice(str(error)))

    def _serve(self) -> None:
        event = self._event
        if moment := event.moment():
            self._brief(self._call("context", {"moment": moment, "prompt": event.prompt}))
        elif event.kind in ("before_tool", "after_tool") and any(actions := event.actions()):
            params = {"commands": actions[0], "files": actions[1]}
            if event.kind == "after_tool" and not event.is_reading:
                self._call("observe", params)
            if event.can_remind:
                self._brief(self._call("remind", params))
        elif event.kind == "answer" and not event.is_subagent:
            prompt, answer = event.finished_turn()
            self._spool(prompt, answer)
            self._answer(_told(event, self._call("record", {"prompt": prompt, "answer": answer})))
        elif event.kind == "end":
            self._call("end", {})

    def _run_command(self, program: str, text: str) -> None:
        event = self._event
        late = f"That is taking long, and may not have finished. Check with `{program} log`."
        self._deadline.if_late = lambda: self._answer(event.answer(late))
        try:
            if _is_repeat(event, self._home):
                return
            said = self._call("chat", {"text": text, "program": program})
        except (NotewellError, OSError) as error:
            said = {"ok": False, "text": str(error)}
        self._answer(event.answer(said["text"]))
        if said["ok"] and said["command"] == "inspect":
            from notewell.clients import desktop

            desktop.reveal(said["reply"].get("url") or said["reply"]["folder"])

    def _brief(self, reply: Json) -> None:
        def send() -> None:
            self._answer(self._event.inject(reply["text"]))

        if reply["receipt"]:
            receipts.deliver(reply["receipt"], send)
        elif reply["text"]:
            send()

    def _spool(self, prompt: str, answer: str | None) -> None:
        """Keeps the turn by itself. The call that brings it again has the same deadline, and counts once."""
        from notewell.autosave import spool
        from notewell.project.opening import Caller, Project
        from notewell.project.runtime import Runtime

        event = self._event
        caller = Caller(Runtime.of(self._home), event.cwd, f"hook:{event.agent}", event.session, self._deadline.time)
        if (project := Project(caller).load()).is_capturing:
            spool.put(project, prompt=prompt, answer=answer)

    def _give_up(self) -> None:
        """The prompt is kept, and an index that was too slow to build will be there for the next one."""
        event = self._event
        daemon_client.start(self._home, event.cwd)
        if event.kind == "answer" and not event.is_subagent:
            self._spool(*event.finished_turn())
        elif event.moment() and event.prompt and event.session:
            self._spool(event.prompt, None)

    def _call(self, name: str, params: Json) -> Json:
        source, timeout = ("chat", _CHAT_SECONDS) if name == "chat" else ("hook", _DAEMON_SECONDS)
        caller = {"source": f"{source}:{self._event.agent}", "session": self._event.session}
        params = {"cwd": self._event.cwd, "caller": caller, "deadline": self._deadline.time, "confirms": True, **params}
        return daemon_client.call(self._home, name, params, timeout=timeout)

    def _answer(self, output: Json) -> None:
        if output:
            self._deadline.answer(json.dumps(output).encode() + b"\n")


def _told(event: Event, recorded: Json) -> Json:
    """A quiet notice of what auto-save did."""
    saved = [note["text"][:100] for note in recorded["notes"] if not note["pending"]]
    waiting, program = len(recorded["notes"]) - len(saved), event.chat_command
    lines = [f'saved "{"; ".join(saved)}" ({program} undo {recorded["change"]})'] if saved else []
    lines += [f"{waiting} for your review ({program} review)"] if waiting else []
    return event.notice(", and ".join(lines)) if lines else {}


def _mark_fired(home: str, agent: str) -> None:
    try:
        os.makedirs(os.path.join(home, "daemon"), 0o700, exist_ok=True)
        os.close(os.open(fired_file(home, agent), os.O_CREAT | os.O_WRONLY, 0o600))
        os.utime(fired_file(home, agent))
    except OSError:
        return


def _is_repeat(event: Event, home: str) -> bool:
    """Whether another hook has already seen this very prompt. Only hashes are kept, for an hour."""
    from contextlib import suppress
    from pathlib import Path

    from notewell.notes.keys import sha1
    from notewell.store.files import make_folder, write_json
    from notewell.store.locks import file_lock

    path, now = Path(home, "daemon", "commands.json"), time.time()
    name, prompt = sha1(ascii(event.session), 20), sha1(ascii(event.prompt), 20)
    with suppress(OSError, NotewellError), file_lock(Path(home, "locks", "commands.lock"), 0.3):
        seen: Json = {}
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            seen = {key: each for key, each in json.loads(path.read_bytes()).items() if now - each[0] < 3600}
        when, hook, turn, last = seen.get(name, (0, "", None, ""))
        is_recent = now - when < _REPEAT_SECONDS
        if last == prompt and ((turn == event.turn and (turn or is_recent)) or (hook != event.hook and is_recent)):
            return True
        make_folder(path.parent)
        write_json(path, {**seen, name: [now, event.hook, event.turn, prompt]}, durable=False)
    return False
