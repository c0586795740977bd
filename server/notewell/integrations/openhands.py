"""Memory for the OpenHands SDK, which has no place to plug one in. So a turn is run through this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from notewell.agents.speakers import is_outside_tool
from notewell.integrations.attached import AnyPath, AttachedMemory, Options
from notewell.integrations.calls import Call
from notewell.memory import Memory
from notewell.telling.recall.startup_index import OPEN

try:
    from openhands.sdk import BaseConversation, Event, Message, TextContent
    from openhands.sdk.conversation import get_agent_final_response
    from openhands.sdk.event import Condensation, MessageEvent, ObservationEvent
    from openhands.sdk.mcp import MCPToolObservation
except ImportError as error:
    raise ImportError(
        "notewell.integrations.openhands needs the OpenHands SDK, and that needs Python 3.12 or newer. "
        "Install the extra: pip install 'notewell[openhands]'"
    ) from error

__all__ = ["NotewellMemory"]


class NotewellMemory:
    """The memory of the project around a folder, for any number of conversations.

    `seed` is a seed file, and `namespace` one on Mem0. The agent waits `timeout` seconds for a call at most.
    """

    def __init__(
        self,
        project: AnyPath = ".",
        *,
        seed: AnyPath | None = None,
        namespace: str | None = None,
        timeout: float = 5,
        home: AnyPath | None = None,
    ) -> None:
        self._attached = AttachedMemory.started(project, Options.checked("openhands", home, seed, namespace, timeout))

    def run(self, conversation: BaseConversation, message: str | Message | None = None, *, by_user: bool = True) -> str:
        """Sends the message with what memory holds, runs the agent, records the turn, and returns its answer.

        With no `message`, it goes on with a turn that was paused. One that a program wrote is not `by_user`.
        """
        turn = _Turn(self._attached, conversation, message, by_user)
        if message is not None:
            turn.send(turn.brief().result())
        try:
            conversation.run()
        finally:
            turn.record().result()
        return turn.answer()

    async def arun(
        self, conversation: BaseConversation, message: str | Message | None = None, *, by_user: bool = True
    ) -> str:
        """As `run`, without blocking the event loop."""
        turn = _Turn(self._attached, conversation, message, by_user)
        if message is not None:
            turn.send(await turn.brief().result_async())
        try:
            await conversation.arun()
        finally:
            await turn.record().result_async()
        return turn.answer()


class _Turn:
    """The prompt is the message that was given. OpenHands also files some of its own texts as the user's."""

    def __init__(
        self, attached: AttachedMemory, conversation: BaseConversation, message: str | Message | None, by_user: bool
    ) -> None:
        self._attached, self._conversation, self._by_user = attached, conversation, by_user
        self._session, self._start = str(conversation.id), len(conversation.state.events)
        if message is None or isinstance(message, str):
            message = Message(role="user", content=[TextContent(text=message or "")])
        self._message: Message = message

    def brief(self) -> Call[str]:
        return self._attached.brief(self._session, _text(self._message), self._by_user, self._was_condensed)

    def send(self, briefing: str | None) -> None:
        content = [*self._message.content, *([TextContent(text=briefing)] if briefing else [])]
        self._conversation.send_message(self._message.model_copy(update={"content": content}))

    def answer(self) -> str:
        answer: str = get_agent_final_response(self._events())
        return answer

    def record(self) -> Call[None]:
        events, answer = self._events(), self.answer()

        def job() -> None:
            memory = self._attached.memory(self._session)
            for event in events:
                _observe(memory, event)
            self._attached.record(self._session, _text(self._message), answer, self._by_user)

        return self._attached.call("Recording", job)

    def _events(self) -> Sequence[Event]:
        return list(self._conversation.state.events[self._start :])

    def _was_condensed(self) -> bool:
        """Since memory was last sent."""
        for event in reversed(self._conversation.state.events):
            if isinstance(event, Condensation):
                return True
            if isinstance(event, MessageEvent) and event.source == "user" and OPEN in _text(event.llm_message):
                return False
        return False


def _observe(memory: Memory, event: Event) -> None:
    """The tools are another package's, so their results are read by name."""
    if isinstance(event, Condensation) and event.summary:
        memory.observe(summary=event.summary)
    if not isinstance(event, ObservationEvent):
        return
    result, is_mcp = dict(event.observation), isinstance(event.observation, MCPToolObservation)
    if event.tool_name.startswith("browser") or is_outside_tool(event.tool_name, is_mcp=is_mcp):
        memory.observe(outside=True)
    if event.tool_name == "terminal" and result.get("command"):
        # A command that is still running has the code -1.
        failed = (result.get("exit_code") or 0) > 0
        memory.observe(commands=[result["command"]], failed=failed, error=event.observation.text if failed else "")
    elif event.observation.is_error:
        return
    elif files := _changed(event.tool_name, result):
        memory.observe(files=files)
    elif event.tool_name == "task_tracker" and "task_list" in result:
        memory.observe(plan=[task.title for task in result["task_list"] if task.status != "done"])


def _changed(tool: str, result: dict[str, Any]) -> list[str]:
    """The files. Each family of models has its own tools for editing."""
    if tool == "apply_patch" and result.get("commit"):
        return [each for path, change in result["commit"].changes.items() for each in (path, change.move_path) if each]
    is_editor = tool in ("file_editor", "planning_file_editor") and result.get("command") != "view"
    path = result.get("path") if is_editor else result.get("file_path") if tool in ("edit", "write_file") else None
    return [path] if path else []


def _text(message: Message) -> str:
    return "\n".join(part.text for part in message.content if isinstance(part, TextContent))
