"""`notewell hook AGENT EVENT`. Whatever happens, it exits with 0 before its deadline."""

from __future__ import annotations

import _thread
import json
import os
import sys
import time

from notewell import limits
from notewell.agents.events import Event, Json
from notewell.agents.loading import read_event
from notewell.clients import daemon_client
from notewell.errors import NotewellError
from notewell.store.home import decode, find_home, fired_file

_DEADLINE_SECONDS = 1.7
# The rest of the time is for doing the work here if the daemon fails.
_DAEMON_SECONDS = 0.9
_REPEAT_SECONDS = 5


class Hook:
    def __init__(self) -> None:
        self._deadline = time.time() + _DEADLINE_SECONDS
        self._exiting = _thread.allocate_lock()
        self._if_late: Json = {}
        self._home = self._cwd = ""

    def run(self, arguments: list[str], home: str | None) -> None:
        _thread.start_new_thread(self._watch, ())
        output: Json = {}
        try:
            output = self._handle(arguments, home)
        finally:
            self._exit(output)

    def _handle(self, arguments: list[str], given_home: str | None) -> Json:
        data = sys.stdin.buffer.read(limits.HOOK_INPUT_BYTES + 1)
        if len(data) > limits.HOOK_INPUT_BYTES:
            # An agent that cannot finish writing to its hook may report an error.
            while sys.stdin.buffer.read(limits.MB):
                pass
            return {}
        agent, name = [word for word in arguments if not word.startswith("-")][:2]
        event = read_event(agent, name, decode(data)[0])
        if event is None:
            return {}
        home = find_home(given_home)
        try:
            if command := event.command():
                return self._command(event, home, *command)
            if not event.kind or not daemon_client.is_on(home, event.cwd):
                return {}
            self._home, self._cwd = home, event.cwd
            _mark_fired(home, event.agent)
            return self._serve(event, home)
        except NotewellError as error:
            # One notice a session is enough, and a folder that is no project is not worth one.
            return event.notice(str(error)) if event.kind == "start" and error.code != "invalid" else {}

    def _serve(self, event: Event, home: str) -> Json:
        text = ""
        if moment := event.moment():
            text = self._call(event, home, "context", {"moment": moment, "prompt": event.prompt})["text"]
        elif event.kind in ("before_tool", "after_tool") and any(actions := event.actions()):
            params = {"commands": actions[0], "files": actions[1]}
            if event.kind == "after_tool" and not event.is_reading:
                self._call(event, home, "observe", params)
            if event.can_remind:
                text = self._call(event, home, "remind", params)["text"]
        elif event.kind == "answer" and not event.is_subagent:
            prompt, answer = event.finished_turn()
            return _told(event, self._call(event, home, "record", {"prompt": prompt, "answer": answer}))
        elif event.kind == "end":
            self._call(event, home, "end", {})
        return event.inject(text) if text else {}

    def _command(self, event: Event, home: str, program: str, text: str) -> Json:
        self._if_late = event.answer(f"That is taking long, and may not have finished. Check with `{program} log`.")
        try:
            if _is_repeat(event, home):
                return {}
            said = self._call(event, home, "chat", {"text": text, "program": program}, source="chat")
        except (NotewellError, OSError) as error:
            return event.answer(str(error))
        if said["ok"] and said["command"] == "inspect":
            from notewell.clients import desktop

            desktop.reveal(said["reply"].get("url") or said["reply"]["folder"])
        return event.answer(said["text"])

    def _call(self, event: Event, home: str, name: str, params: Json, source: str = "hook") -> Json:
        caller = {"source": f"{source}:{event.agent}", "session": event.session}
        params = {"cwd": event.cwd, "caller": caller, "deadline": self._deadline, **params}
        return daemon_client.call(
            home, name, params, timeout=_DEADLINE_SECONDS - 0.3 if name == "chat" else _DAEMON_SECONDS
        )

    def _watch(self) -> None:
        time.sleep(max(self._deadline - time.time(), 0))
        try:
            # A project too large to read in time is warm for the next prompt.
            if self._home:
                daemon_client.start(self._home, self._cwd)
        finally:
            self._exit(self._if_late)

    def _exit(self, output: Json) -> None:
        self._exiting.acquire()
        try:
            if output:
                os.write(1, json.dumps(output).encode() + b"\n")
        finally:
            os._exit(0)


def main(arguments: list[str], home: str | None) -> None:
    Hook().run(arguments, home)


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
