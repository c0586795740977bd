"""What the programs of test_adk.py are made of. It runs in ADK's environment."""

import logging
from functools import partial

from google.adk import Agent, Runner
from google.adk.apps import App
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import InMemorySessionService
from google.genai.types import Content, Part

from notewell.integrations import adk

logging.basicConfig()

# A busy machine must not decide a test.
NotewellMemoryService = partial(adk.NotewellMemoryService, timeout=60)


def agent(name="helper", **options):
    return Agent(name=name, model="gemini-2.5-flash", **options)


def start(root=None, *, app="shop", plugin=True, service=None, **options):
    service = service or NotewellMemoryService(**options)
    app = App(name=app, root_agent=root or agent(), plugins=[adk.NotewellPlugin(service)] if plugin else [])
    return Runner(app=app, session_service=InMemorySessionService(), memory_service=service, auto_create_session=True)


async def say(runner, text, user="u1", session="s1"):
    message = Content(role="user", parts=[Part(text=text)])
    events = [event async for event in runner.run_async(user_id=user, session_id=session, new_message=message)]
    return events[-1].content and events[-1].content.parts[0].text


def notes(runner, user="u1"):
    return sorted(note.text for note in runner.memory_service.memory(runner.app_name, user).show().notes)


def entry(text, **metadata):
    return MemoryEntry(content=Content(parts=[Part(text=text)]), custom_metadata=metadata)
