"""A memory service for Google's Agent Development Kit, and a plugin that uses it on every turn."""

from __future__ import annotations

import hashlib
import re
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from notewell import limits
from notewell.errors import NotewellError
from notewell.integrations.attached import AnyPath, AttachedMemory, Options
from notewell.memory import Memory
from notewell.notes.format.keys import sha1, slug
from notewell.notes.store.files import make_folder
from notewell.notes.store.identity import locate
from notewell.telling.recall.startup_index import digest_line, note_line

try:
    from google.adk.agents.callback_context import CallbackContext
    from google.adk.agents.invocation_context import InvocationContext
    from google.adk.events import Event, get_active_events
    from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
    from google.adk.memory.memory_entry import MemoryEntry
    from google.adk.models.llm_request import LlmRequest
    from google.adk.plugins.base_plugin import BasePlugin
    from google.adk.sessions import Session
    from google.genai.types import Content, Part
except ImportError as error:
    raise ImportError(
        "notewell.integrations.adk needs google-adk 2.17 or newer. Install the extra: pip install 'notewell[adk]'"
    ) from error

__all__ = ["NotewellMemoryService", "NotewellPlugin"]

_WARM_USERS, _WARM_SESSIONS = 1024, 4096
_TOPIC_CHARACTERS = 2000
_OWN_TOOLS = ("load_memory", "memory_recall", "memory_save", "transfer_to_agent")
# ADK's preload_memory puts what it finds between these tags.
_ADK_TAG = re.compile(r"(?i)<(?=[\s/]*PAST_CONVERSATIONS)")


class NotewellMemoryService(BaseMemoryService):
    """Each user of each app has a memory of their own, unless all are to use that of the `shared_project`.

    `seed` is a seed file, and `namespace` one on Mem0. The agent waits `timeout` seconds for a call at most.
    Messages are not `by_user` if a program or another agent writes them.
    """

    def __init__(
        self,
        *,
        shared_project: AnyPath | None = None,
        seed: AnyPath | None = None,
        namespace: str | None = None,
        by_user: bool = True,
        timeout: float = 5,
        home: AnyPath | None = None,
    ) -> None:
        self._options, self._by_user = Options.checked("adk", home, seed, namespace, timeout), by_user
        self._shared = None if shared_project is None else AttachedMemory.started(shared_project, self._options)
        if not self._shared:
            _require_no_repository(self._users_folder)
        self._private = lru_cache(_WARM_USERS)(self._attach_private)
        # By session, the turns that are recorded. `record` knows them too, but takes a write to find that out.
        self._recorded = lru_cache(_WARM_SESSIONS)(lambda _: set[str]())

    def memory(self, app_name: str, user_id: str) -> Memory:
        """That user's memory, to list, review, export or purge. Its calls block."""
        attached = self._attached(app_name, user_id)
        attached.start()
        return Memory(attached.project, home=self._options.home)

    async def search_memory(self, *, app_name: str, user_id: str, query: str) -> SearchMemoryResponse:
        attached = self._attached(app_name, user_id)

        def job() -> list[MemoryEntry]:
            found = attached.memory().recall(query[: limits.QUERY_CHARACTERS])
            notes = [
                _entry(note_line(note, key=False, topic_length=_TOPIC_CHARACTERS), note.updated, note.id)
                for note in found.notes
            ]
            return notes + [_entry(digest_line(digest), digest.updated, None) for digest in found.digests]

        return SearchMemoryResponse(memories=await attached.call("Searching", job).result_async() or [])

    async def add_session_to_memory(self, session: Session) -> None:
        await self.add_events_to_memory(
            app_name=session.app_name, user_id=session.user_id, events=session.events, session_id=session.id
        )

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        attached, session = self._attached(app_name, user_id), _session_name(app_name, user_id, session_id)
        recorded, so_far = self._recorded(session), list(events)

        def job() -> None:
            for turn in _turns(get_active_events(so_far)):
                if turn.last_event not in recorded:
                    if turn.is_outside:
                        attached.memory(session).observe(outside=True)
                    attached.record(session, turn.prompt, "\n\n".join(turn.answers), self._by_user)
                    recorded.add(turn.last_event)

        await attached.call("Recording", job).result_async()

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Saves each as a note, with the `key` and `kind` of its metadata. It raises at the first that is refused."""
        attached = self._attached(app_name, user_id)

        def job() -> None:
            for entry in memories:
                fields = {**(custom_metadata or {}), **entry.custom_metadata}
                key, kind = (str(fields[name]) if fields.get(name) else None for name in ("key", "kind"))
                attached.memory(front="tool").remember(_text(entry.content), key=key, kind=kind, scope="project")
                attached.push_soon()

        await attached.call("Saving", job).confirmed()

    async def delete_memory(self, *, app_name: str, user_id: str, memory_id: str | None = None) -> None:
        """Moves a note to the trash."""
        if not memory_id:
            raise NotewellError("Say which memory to delete: an id that search_memory gave.", "invalid")
        attached = self._attached(app_name, user_id)
        memory = attached.memory(front="tool")
        await attached.call("Deleting", lambda: memory.forget(id=memory_id, scope="project")).confirmed()

    async def _briefing(self, session: Session, message: Content | None) -> str | None:
        """ADK keeps nothing that was added to a request, so every turn is told afresh."""
        name = _session_name(session.app_name, session.user_id, session.id)
        attached = self._attached(session.app_name, session.user_id)
        return await attached.brief(name, _text(message), self._by_user, lambda: True).result_async()

    def _attached(self, app_name: str, user_id: str) -> AttachedMemory:
        return self._shared or self._private(app_name, user_id)

    def _attach_private(self, app_name: str, user_id: str) -> AttachedMemory:
        """A user's project is an empty folder. Their id can be an address or hold a path, so only its hash is used."""
        owner = hashlib.sha256(ascii([app_name, user_id]).encode()).hexdigest()[:32]
        label = slug(app_name.encode("ascii", "ignore").decode(), 40)
        return AttachedMemory(self._users_folder / f"{label}-{owner}", self._options, is_private=True)

    @property
    def _users_folder(self) -> Path:
        return Path(self._options.home, "adk")


class NotewellPlugin(BasePlugin):
    """Tells every agent of an app what memory holds before each turn, and records the turn after it."""

    def __init__(self, service: NotewellMemoryService) -> None:
        super().__init__(name="notewell")
        self._service = service
        # By the id of each invocation that is under way.
        self._briefings: dict[str, str] = {}

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        run = invocation_context
        if caller := _calling_invocation(run):
            briefing = self._briefings.get(caller)
        else:
            briefing = await self._service._briefing(run.session, run.user_content)
        if briefing:
            self._briefings[run.invocation_id] = briefing
            # No callback is sure to follow a run that fails or is cancelled.
            weakref.finalize(run, self._briefings.pop, run.invocation_id, None)

    async def before_model_callback(self, *, callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        """It goes just before the last message, so that the provider's cache of the conversation stays good."""
        if briefing := self._briefings.get(callback_context.invocation_id):
            places = (place for place, content in enumerate(llm_request.contents) if _is_message(content))
            llm_request.contents.insert(max(places, default=0), Content(role="user", parts=[Part(text=briefing)]))

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        run, session = invocation_context, invocation_context.session
        if not _calling_invocation(run):
            events = [event for event in session.events if event.invocation_id == run.invocation_id]
            await self._service.add_events_to_memory(
                app_name=session.app_name, user_id=session.user_id, events=events, session_id=session.id
            )


@dataclass
class _Turn:
    last_event: str
    prompt: str = ""
    answers: list[str] = field(default_factory=list)
    is_outside: bool = False


def _turns(events: Sequence[Event]) -> list[_Turn]:
    turns: list[_Turn] = []
    for event in events:
        if _is_outside(event):
            turns = turns or [_Turn(event.id)]
            turns[-1].is_outside = True
        if event.partial or not (text := _text(event.content)):
            continue
        if event.author == "user":
            # A workflow hands one node's output to the next as if the user had written it.
            if not event.node_info.path:
                turns.append(_Turn(event.id, text))
        elif event.is_final_response():
            turns = turns or [_Turn(event.id)]
            turns[-1].answers.append(text)
            turns[-1].last_event = event.id
    return turns


def _is_outside(event: Event) -> bool:
    """Nothing says what a program's tool reads. The model's own search is no call, and leaves only its sources."""
    return bool(event.grounding_metadata) or any(each.name not in _OWN_TOOLS for each in event.get_function_responses())


def _calling_invocation(run: InvocationContext) -> str | None:
    """An AgentTool runs its agent in a session of its own, where the calling model writes the user's part."""
    # ADK has no public name for this.
    return getattr(run, "_parent_invocation_id", None)


def _text(content: Content | None) -> str:
    parts = content.parts if content else None
    return "\n".join(part.text for part in parts or () if part.text and not part.thought)


def _is_message(content: Content) -> bool:
    """Nothing may come between a tool's call and its result."""
    return content.role == "user" and not any(part.function_response for part in content.parts or ())


def _entry(line: str, updated: str, id: str | None) -> MemoryEntry:
    content = Content(parts=[Part(text=_ADK_TAG.sub("‹", line.removeprefix("- ")))])
    return MemoryEntry(content=content, id=id, timestamp=updated or None)


def _session_name(app_name: str, user_id: str, session_id: str | None) -> str:
    """Two users who share a memory can have sessions with one id."""
    return f"adk-{sha1(ascii([app_name, user_id, session_id]), 16)}"


def _require_no_repository(folder: Path) -> None:
    """All folders in a repository are one project, and so would have one memory."""
    make_folder(folder)
    place = locate(str(folder), str(Path.home()))
    if place and place.has_git:
        raise NotewellError(
            f"Users cannot be kept apart in {folder}, as it is inside the git repository {place.worktree}. "
            "Name a folder outside it in NOTEWELL_HOME or `home`.",
            "invalid",
        )
