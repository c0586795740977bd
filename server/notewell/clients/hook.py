"""`notewell hook AGENT EVENT`. Whatever happens, it exits with 0 before its deadline."""

from __future__ import annotations

import json
import os
import sys

from notewell import limits
from notewell.agents.events import Event, Json
from notewell.agents.loading import read_event
from notewell.clients import daemon_client
from notewell.clients.binding import Binding
from notewell.clients.deadline import Deadline
from notewell.errors import NotewellError
from notewell.store import receipts
from notewell.store.home import decode, find_home, fired_file

# The rest of the time is for doing the work here if the daemon fails.
_DAEMON_SECONDS, _CHAT_SECONDS = 0.9, 1.4
_CHOOSE = "Nothing was done, as this window has several projects. Click Memory in the status bar, and choose one."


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
        self._binding = Binding(home, event.session, event.first_folder, is_new=event.begins_session)
        # In a window with several folders, hooks report the first, whichever the user has chosen.
        self._window = event.window()
        chosen = str(self._window.get("cwd") or "")
        # A turn ends in the project in which it began, and the next one goes by the choice.
        if chosen and event.prompt:
            self._binding.release()
        self._cwd = self._binding.folder(chosen or event.cwd)

    def run(self) -> None:
        event = self._event
        try:
            if self._window.get("is_unclear"):
                self._answer(event.answer(_CHOOSE) if event.command() else {})
            elif command := event.command():
                self._run_command(*command)
                # The plugin tells of no session's start before a command, and `doctor` asks the user for one.
                if daemon_client.is_on(self._home, self._cwd):
                    _mark_fired(self._home, event.agent)
            elif event.kind and daemon_client.is_on(self._home, self._cwd):
                self._deadline.if_late = self._give_up
                _mark_fired(self._home, event.agent)
                self._binding.keep(self._cwd)
                self._serve()
        except NotewellError as error:
            # One notice a session is enough, and a folder that is no project is not worth one.
            if event.kind == "start" and error.code != "invalid":
                message = str(error).replace("`notewell on", "`/mem on") if self._window else str(error)
                self._answer(event.notice(message))
            elif event.kind == "answer" and error.code == "unreadable":
                self._answer(self._told([f"This turn is kept, but could not be taken in yet. {error}"]))

    def _serve(self) -> None:
        event = self._event
        if moment := event.moment():
            self._brief(self._call("context", {"moment": moment, "prompt": event.prompt}))
        elif event.kind in ("before_tool", "after_tool"):
            self._serve_tool()
        elif event.kind == "compacted" and not event.is_subagent:
            self._call("observe", {"summary": event.summary()})
        elif event.kind == "answer" and not event.is_subagent:
            prompt, answer = event.finished_turn()
            self._spool(prompt, answer)
            recorded = self._call("record", {"prompt": prompt, "answer": answer, "by_user": event.is_by_user})
            self._answer(self._told(recorded["news"]))
        elif event.kind == "end" and event.ends_session:
            self._call("end", {})

    def _serve_tool(self) -> None:
        event = self._event
        commands, files = event.actions()
        params = {"commands": commands, "files": [os.path.join(event.cwd, path) for path in files]}
        if event.kind == "after_tool" and (plan := event.plan()) is not None:
            self._call("observe", {"plan": plan})
        elif event.kind == "after_tool" and not event.is_reading and (commands or (files and not event.has_failed)):
            self._call("observe", {**params, "failed": event.has_failed})
        due: Json = params if event.can_remind and (commands or files) else {}
        if event.kind == "after_tool" and commands and (error := event.error()):
            due = {**due, "error": error}
        if due:
            self._brief(self._call("remind", due))

    def _run_command(self, program: str, text: str) -> None:
        from notewell.clients.repeats import LastCommand

        event = self._event
        late = f"That is taking long, and may not have finished. Check with `{program} log`."
        self._deadline.if_late = lambda: self._answer(event.answer(late))
        if (last := LastCommand(event, self._home)).is_echo:
            return
        # Retry sends a prompt again just as if it were typed.
        window = {"project": str(self._window.get("name") or ""), "is_in_editor": True, "is_retry": last.is_retry}
        try:
            said = self._call("chat", {"text": text, "program": program, **(window if self._window else {})})
        except (NotewellError, OSError) as error:
            said = {"ok": False, "text": str(error)}
        if not said["ok"]:
            last.has_failed()
        if said["ok"] and said["command"] in ("learn", "tidy") and said["reply"]["text"]:
            self._answer(event.inject(said["reply"]["text"]) | event.notice(" ".join(said["text"].splitlines())))
        else:
            self._answer(event.answer(said["text"]))
        if said["ok"] and said["command"] == "inspect":
            from notewell.clients import desktop

            desktop.reveal(said["reply"].get("url") or said["reply"]["folder"])

    def _brief(self, reply: Json) -> None:
        def send() -> None:
            briefing = self._event.brief(reply["text"], reply["reminder"], reply["receipt"] or {})
            self._answer(briefing | self._told(reply["news"]))

        if reply["receipt"]:
            receipts.deliver(reply["receipt"], send)
        elif reply["text"] or reply["reminder"]:
            send()

    def _told(self, news: list[str]) -> Json:
        """A quiet notice of what auto-save did."""
        text = " ".join(news).replace("(`notewell ", f"(`{self._event.chat_command} ")
        name = self._window.get("name") if self._window.get("cwd") == self._cwd else None
        return self._event.notice(f"{name}: {text}" if name else text) if news else {}

    def _spool(self, prompt: str, answer: str | None) -> None:
        """Keeps the turn by itself. The call that brings it again has the same deadline, and counts once."""
        from notewell.autosave import spool
        from notewell.project.opening import Caller, Project
        from notewell.project.runtime import Runtime

        event = self._event
        caller = Caller(Runtime.of(self._home), self._cwd, f"hook:{event.agent}", event.session, self._deadline.time)
        if (project := Project(caller).load()).is_capturing:
            spool.put(project, prompt=prompt, answer=answer, by_user=event.is_by_user)

    def _give_up(self) -> None:
        """The prompt is kept, and an index that was too slow to build will be there for the next one."""
        event = self._event
        daemon_client.start(self._home, self._cwd)
        if event.kind == "answer" and not event.is_subagent:
            self._spool(*event.finished_turn())
        elif event.moment() and event.prompt and event.session:
            self._spool(event.prompt, None)

    def _call(self, name: str, params: Json) -> Json:
        source, timeout = ("chat", _CHAT_SECONDS) if name == "chat" else ("hook", _DAEMON_SECONDS)
        caller = {"source": f"{source}:{self._event.agent}", "session": self._event.session}
        params = {"cwd": self._cwd, "caller": caller, "deadline": self._deadline.time, "confirms": True, **params}
        return daemon_client.call(self._home, name, params, timeout=timeout)

    def _answer(self, output: Json) -> None:
        if output:
            self._deadline.answer(json.dumps(output).encode() + b"\n")


def _mark_fired(home: str, agent: str) -> None:
    try:
        os.makedirs(os.path.join(home, "daemon"), 0o700, exist_ok=True)
        os.close(os.open(fired_file(home, agent), os.O_CREAT | os.O_WRONLY, 0o600))
        os.utime(fired_file(home, agent))
    except OSError:
        return
