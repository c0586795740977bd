"""`notewell hook AGENT EVENT`: what each event of an agent's means to memory, and what the agent gets back."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress

from notewell import limits
from notewell.agents.events import Event, Json
from notewell.agents.loading import is_switch, load, read_event
from notewell.errors import NotewellError
from notewell.fronts import daemon_client
from notewell.fronts.hooks.binding import Binding
from notewell.fronts.hooks.deadline import Deadline
from notewell.fronts.hooks.scratch import Scratch
from notewell.notes.store import notices, receipts
from notewell.notes.store.home import decode, find_home, fired_file, private

TYPE_CHECKING = False
if TYPE_CHECKING:
    from notewell.notes.project.opening import Caller, Project

# The rest of the time is for doing the work here if the daemon fails.
_DAEMON_SECONDS, _CHAT_SECONDS, _LATE_SECONDS = 0.9, 1.4, 0.7
_CHOOSE = "Nothing was done, as this window has several projects. Click Memory in the status bar, and choose one."
_RETRY = "You sent this at {}, so Retry does not run it again. To do that, send it as a new message."


def main(names: list[str], home: str | None, deadline: Deadline, data: bytes) -> None:
    """The `names` are the agent's and the event's."""
    is_whole = len(data) <= limits.HOOK_INPUT_BYTES
    if not (event := read_event(names[0], names[1], decode(data) if is_whole else "{}")):
        return
    if event.silence is not None:
        deadline.last_word = json.dumps(event.silence).encode() + b"\n"
    if is_whole:
        Hook(event, find_home(home), deadline).run()
    else:
        Hook(event, find_home(home), deadline).report_lost("too-large")


def keep_late(names: list[str], home: str | None, stamp: float, cwd: str) -> None:
    """Keeps the prompt or the turn of a hook that ran out of time. With that hook's `stamp`, it counts only once."""
    os.chdir(cwd)
    deadline = Deadline(passed=stamp)
    try:
        event = read_event(names[0], names[1], decode(sys.stdin.buffer.read()))
    except ValueError:
        if event := read_event(names[0], names[1], "{}"):
            Hook(event, find_home(home), deadline).report_lost("failed")
        return
    if event:
        Hook(event, find_home(home), deadline).keep()


class Hook:
    def __init__(self, event: Event, home: str, deadline: Deadline) -> None:
        self._event, self._home, self._deadline = event, home, deadline
        self._is_kept = event.kind not in ("prompt", "answer") or event.is_subagent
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
            if event.kind == "display":
                self._hide_marked()
            elif self._window.get("is_unclear"):
                if event.command():
                    self._show_result(_CHOOSE)
            elif command := event.command():
                # A model may answer it too, and by then the user may have chosen another project.
                if self._window and daemon_client.is_on(self._home, self._cwd):
                    self._binding.keep(self._cwd)
                self._run_command(*command)
                # The plugin tells of no session's start before a command, and `doctor` asks the user for one.
                if daemon_client.is_on(self._home, self._cwd):
                    _mark_fired(self._home, event.agent)
            elif event.kind and daemon_client.is_on(self._home, self._cwd):
                hand_over = self._deadline.if_late
                self._deadline.if_late = lambda: self._start_daemon() if self._is_kept else hand_over()
                _mark_fired(self._home, event.agent)
                self._binding.keep(self._cwd)
                self._serve()
            elif event.kind == "start" and not event.is_subagent:
                self._invite()
        except OSError:
            self.report_lost("failed")
        except NotewellError as error:
            # One notice a session is enough, and a folder that is no project is not worth one.
            if event.kind == "start" and error.code != "invalid":
                self._answer(self._notice([self._worded(error.message)]))
            elif not self._is_kept and error.code not in ("invalid", "no_project"):
                self.report_lost("unwritten" if error.code == "disk" else "failed")
            elif event.kind == "answer" and error.code in ("unreadable", "disk"):
                self._answer(self._notice([f"This turn is kept, but could not be taken in yet. {error}"]))

    def keep(self) -> None:
        """Only records what the event holds, and starts the daemon that will take it in."""
        event = self._event
        if self._window.get("is_unclear") or event.command() or not daemon_client.is_on(self._home, self._cwd):
            return
        try:
            if not self._is_kept and event.kind == "answer":
                self._keep_turn(*self._finished_turn())
            elif not self._is_kept:
                self._keep_turn(event.prompt, None, event.is_by_user, {})
        except OSError:
            self.report_lost("unwritten")
        self._start_daemon()

    def report_lost(self, cause: str) -> None:
        """The user hears of it now if the turn is ending, and otherwise at the next chance."""
        if self._is_kept or not (project := self._project()).is_capturing:
            return
        if self._event.kind == "answer" and self._event.notice(""):
            with suppress(OSError):
                self._answer(self._notice([self._worded(notices.lost_turn(cause))]))
                return
        notices.add_lost_turn(project.internal, cause)

    def _serve(self) -> None:
        event = self._event
        if self._is_echo():
            self._is_kept = True
        elif moment := event.moment():
            reply = self._call("context", {"moment": moment, "prompt": event.prompt, "by_user": event.is_by_user})
            self._is_kept = True
            self._brief(reply)
        elif event.kind == "before_tool":
            self._guard()
        elif event.kind == "after_tool":
            self._serve_tool()
        elif event.kind == "compacted" and not event.is_subagent:
            self._call("observe", {"summary": event.summary()})
        elif event.kind == "answer" and not event.is_subagent:
            prompt, answer, by_user, asides = self._finished_turn()
            try:
                self._keep_turn(prompt, answer, by_user, asides)
            except OSError:
                # The daemon may be able to write where this process is not.
                if asides:
                    self._call("observe", asides)
            recorded = self._call("record", {"prompt": prompt, "answer": answer, "by_user": by_user})
            self._is_kept = True
            self._answer_with_news({}, recorded)
        elif event.kind == "end" and event.ends_session:
            self._call("end", {})

    def _invite(self) -> None:
        """Tells the user of the memory that this repository has elsewhere, in an agent that shows notices."""
        event = self._event
        if event.notice("") and any(os.path.exists(os.path.join(self._home, name)) for name in ("memory", "shelves")):
            from notewell.exchange.links.kin import invite

            with suppress(OSError, NotewellError):
                invite(self._project(), lambda text: self._answer(self._notice([self._worded(text)])))

    def _is_echo(self) -> bool:
        """Whether this very prompt has come through another agent's hooks, which this one runs as well."""
        event = self._event
        if event.kind == "prompt" and event.runs_two_hooks and event.turn:
            with suppress(OSError, IndexError):
                return Scratch(self._home, "prompt", event.session, event.turn).add(event.hook)[0] != event.hook
        return False

    def _hide_marked(self) -> None:
        """Only where the lines will be saved. It asks no daemon, as the user is waiting for the text."""
        event = self._event
        if event.is_subagent or not daemon_client.is_on(self._home, self._cwd):
            return
        from notewell.fronts.hooks.display import may_be_marked, shown

        # Reading the settings is most of the work, so a turn does that once, and again before it hides anything.
        (text, message, batch), markers = event.on_its_way(), Scratch(self._home, "marker", event.session, event.turn)
        marker = "".join(markers.lines()[-1:])
        if not (marker and event.turn) or may_be_marked(text, marker):
            if not (project := self._project()).is_capturing:
                return
            markers.add(marker := project.settings.text("capture.marker"))
        left = shown(text, marker, Scratch(self._home, "message", message) if message else None, batch)
        self._answer(event.display(left) if left != text else {})

    def _finished_turn(self) -> tuple[str, str, bool, Json]:
        """Its prompt and answer, whether that prompt was the user's, and what `observe` has yet to hear of it."""
        event = self._event
        (prompt, answer), found = event.finished_turn(), load(event.agent).asides(event)
        if remarks := [each for each in found.remarks if each not in answer]:
            from notewell.sessions.learning.hearing import with_earlier_lines

            with suppress(OSError, NotewellError):
                answer = with_earlier_lines(self._project(), answer, remarks)
        if found.outside or found.replies:
            from notewell.sessions.record.reading import read_record

            # A second hook for this turn's end would otherwise begin a turn with them.
            with suppress(OSError, NotewellError):
                turns = read_record(self._project().records.path(event.session)).turns
                found.outside &= not any(turn.is_outside for turn in turns)
                found.replies = [each for each in found.replies if not (turns and each in turns[-1].replies)]
        asides = {"outside": found.outside, "replies": found.replies, "scheduled": found.scheduled}
        by_user = found.by_user and event.is_by_user
        return prompt, answer, by_user, {name: value for name, value in asides.items() if value}

    def _guard(self) -> None:
        event = self._event
        if not (call := self._tool_call()) or (event.is_reading and not event.takes_text_before_tools):
            return
        reply = self._call("guard", {**call, "can_ask": event.can_ask, "reminds": event.takes_text_before_tools})
        if reply["verdict"] == "ask":
            with suppress(OSError):
                Scratch(self._home, "asked", event.session).add("")
        if reply["verdict"]:
            self._answer(event.deny_or_ask(reply["verdict"], reply["text"]) | self._notice(reply["news"]))
        elif reply["text"]:
            self._brief(reply)
        else:
            self._answer(self._notice(reply["news"]))

    def _tool_call(self) -> Json:
        """As `Memory.guard` takes it. Empty if it neither runs a command nor touches a file."""
        event = self._event
        (commands, files), folder = event.actions(), event.call_folder
        if not (commands or files):
            return {}
        call = {"reads": files} if event.is_reading else {"files": files, "texts": event.written() if files else {}}
        return {**call, "commands": commands, "folder": folder, "hook": event.hook, "subagent": event.subagent}

    def _serve_tool(self) -> None:
        event = self._event
        if event.is_outside or event.replies():
            self._call("observe", {"outside": event.is_outside, "replies": event.replies()})
        commands, files = event.actions()
        params = {"commands": commands, "files": [os.path.join(event.cwd, path) for path in files]}
        if (plan := event.plan()) is not None:
            self._call("observe", {"plan": plan})
        elif tasks := event.tasks():
            self._call("observe", {"tasks": tasks})
        elif not event.is_reading and (commands or (files and not event.has_failed)):
            self._call("observe", {**params, "failed": event.has_failed, "error": event.error() if commands else ""})
        if event.can_ask and Scratch(self._home, "asked", event.session).lines() and (call := self._tool_call()):
            self._call("guard", {**call, "has_run": True})
        # An agent that takes no text before a tool runs gets it after the read that precedes an edit.
        due: Json = params if not event.takes_text_before_tools and (commands or files) else {}
        if due and event.is_reading:
            due = {**due, "reads": due["files"]}
        if commands and (error := event.error()):
            due = {**due, "error": error}
        if due:
            self._brief(self._call("remind", due))

    def _run_command(self, program: str, text: str) -> None:
        from notewell.fronts.hooks.repeats import Repeats

        event = self._event
        if (repeats := Repeats(event, self._home)).is_echo:
            return
        if repeats.sent:
            self._show_result(_RETRY.format(time.strftime("%H:%M on %d %B", time.localtime(repeats.sent))))
            return
        late = f"That is taking long, and may not have finished. Check with `{program} log`."
        self._deadline.if_late = lambda: self._show_result(late, until=time.time() + _LATE_SECONDS)
        window = {"project": str(self._window.get("name") or ""), "is_in_editor": True}
        try:
            said = self._call("chat", {"text": text, "program": program, **(window if self._window else {})})
        except (NotewellError, OSError) as error:
            said = {"ok": False, "text": str(error)}
        if said.get("changes") is False:
            repeats.allow_again()
        if said["ok"] and said["command"] in ("learn", "tidy") and said["reply"]["text"]:
            repeats.allow_again()
            self._answer(event.inject(said["reply"]["text"]) | self._notice([" ".join(said["text"].splitlines())]))
        else:
            self._show_result(said["text"])
        if said["ok"] and said["command"] == "inspect":
            from notewell.fronts import desktop

            desktop.reveal(said["reply"].get("url") or said["reply"]["folder"])

    def _show_result(self, text: str, until: float = 0) -> None:
        """In a window's chat a model relays it, which may fail or misquote."""
        is_unseen = bool(self._window) and not self._hand_over({"result": text}, until)
        self._answer(self._event.show_result(text) | (self._event.notice(text) if is_unseen else {}))

    def _hand_over(self, notice: Json, until: float = 0) -> bool:
        from notewell.fronts.hooks.window import hand_over

        return hand_over(self._window["storage"], {"cwd": self._cwd, **notice}, until or self._deadline.time)

    def _brief(self, reply: Json) -> None:
        def send() -> None:
            self._answer_with_news(self._event.brief(reply["text"], reply["reminder"], reply["receipt"] or {}), reply)

        if reply["receipt"]:
            receipts.deliver(reply["receipt"], send)
        elif reply["text"] or reply["reminder"]:
            send()

    def _answer_with_news(self, output: Json, reply: Json) -> None:
        """The news count as told only once they are written, by the hook of an agent that shows notices."""
        notice = self._notice(reply["news"], (reply["told"] or {}).get("saves"))
        self._answer(output | notice)
        if (notice or self._window) and reply["told"]:
            notices.confirm(reply["told"])

    def _notice(self, news: list[str], saves: Json | None = None) -> Json:
        """A quiet notice of what Notewell did. It is empty if an editor's window shows that instead."""
        items = [{"text": line, "change": (saves or {}).get(line)} for line in news]
        if not news or (self._window and self._hand_over({"news": items})):
            return {}
        name = self._window.get("name") if self._window.get("cwd") == self._cwd else None
        return self._event.notice(" ".join([f"{name}:", *news] if name else news))

    def _worded(self, message: str) -> str:
        """For a message that is made in this process. The daemon words its own."""
        from notewell.fronts.commands import advice

        return advice.worded(message, self._event.chat_command)

    def _keep_turn(self, prompt: str, answer: str | None, by_user: bool, asides: Json) -> None:
        """Keeps the turn by itself. The call that brings it again has the same deadline, and counts once."""
        from notewell.sessions.learning import hearing

        if (project := self._project()).is_capturing:
            if asides:
                hearing.put(project, **asides)
            hearing.put(project, prompt=prompt, answer=answer, by_user=by_user)
        self._is_kept = True

    def _project(self) -> Project:
        from notewell.notes.project.opening import Project

        return Project(self._caller()).load()

    def _caller(self) -> Caller:
        from notewell.notes.project.opening import Caller
        from notewell.notes.project.runtime import Runtime

        event = self._event
        return Caller(Runtime.of(self._home), self._cwd, f"hook:{event.agent}", event.session, self._deadline.time)

    def _start_daemon(self) -> None:
        """An index that was too slow to build will be there for the next hook."""
        daemon_client.start(self._home, self._cwd)

    def _call(self, name: str, params: Json) -> Json:
        source, timeout = ("chat", _CHAT_SECONDS) if name == "chat" else ("hook", _DAEMON_SECONDS)
        caller = {"source": f"{source}:{self._event.agent}", "session": self._event.session}
        caller |= {"switches": _switches(), "program": self._event.chat_command}
        params = {"cwd": self._cwd, "caller": caller, "deadline": self._deadline.time, "confirms": True, **params}
        return daemon_client.call(self._home, name, params, timeout=limits.patient(timeout))

    def _answer(self, output: Json) -> None:
        if output:
            self._deadline.answer(json.dumps(output).encode() + b"\n")


def _switches() -> str:
    return " ".join(f"{name}={value}" for name, value in os.environ.items() if is_switch(name))


def _mark_fired(home: str, agent: str) -> None:
    try:
        os.makedirs(os.path.join(home, "daemon"), 0o700, exist_ok=True)
        with open(fired_file(home, agent), "wb", opener=private) as file:
            file.write(os.fsencode(_switches()))
        os.utime(fired_file(home, agent))
    except OSError:
        return
