"""What the programs of test_openhands.py are made of. It runs in the environment of OpenHands."""

import logging
import os
from functools import partial

from openhands.sdk import LLM, Agent, Conversation, Tool
from openhands.tools.file_editor import FileEditorTool
from openhands.tools.task_tracker import TaskTrackerTool
from openhands.tools.terminal import TerminalTool

from notewell.integrations import openhands

logging.basicConfig()

# A busy machine must not decide a test.
NotewellMemory = partial(openhands.NotewellMemory, timeout=60)
TOOLS = [
    Tool(name=TerminalTool.name, params={"terminal_type": "subprocess"}),
    Tool(name=FileEditorTool.name),
    Tool(name=TaskTrackerTool.name),
]


def llm():
    names = {"model": "LLM_MODEL", "api_key": "LLM_API_KEY", "base_url": "LLM_BASE_URL"}
    return LLM(num_retries=0, **{field: os.environ[name] for field, name in names.items()})


def converse(tools=(), **options):
    return Conversation(Agent(llm=llm(), tools=list(tools), **options), workspace=os.getcwd(), visualizer=None)
