"""From an agent's name to its file."""

from __future__ import annotations

import json

from notewell.agents import AGENTS
from notewell.agents.agent import Agent
from notewell.agents.events import Event


def load(name: str) -> Agent:
    file, class_name = AGENTS[name].split(".")
    kind: type[Agent] = getattr(__import__(f"notewell.agents.{file}", fromlist=[class_name]), class_name)
    return kind(name)


def read_event(hook: str, name: str, text: str) -> Event | None:
    """A hook's input in the dialect of the agent that sent it. None if it is no object, or the agent has no hooks."""
    payload = json.loads(text)
    dialect = load(hook).dialect if hook in AGENTS else None
    if dialect is None or not isinstance(payload, dict):
        return None
    sender = load(dialect.other_sender(payload) or hook)
    dialect = sender.dialect or dialect
    return dialect(hook, sender.name, name, dialect.mended(payload, text))
