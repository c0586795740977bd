"""Who spoke in a turn besides the prompt box and the agent: a page, another server, the user in a dialog, a script."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

# People type short prompts into a headless run too. One that is longer than this is a script's.
HEADLESS_CHARACTERS = 600
PICKED = "Picked: "

# The agents' own tools for the web, in lower case and without separators.
_WEB_TOOLS = (
    *("webfetch", "websearch", "webrun", "googlewebsearch", "codesearch"),
    *("fetchwebpage", "copilotfetchwebpage", "vscodefetchwebpageinternal", "githubrepo", "copilotgithubrepo"),
)
_OURS = re.compile(r"(?:^|^mcp:|notewell[\W_]+)memory_(?:save|recall)$")


class Asides:
    """What reached a turn without a prompt hook. `remarks` are the agent's messages in it.

    The other fields are as `Memory.observe` and `Memory.record` take them.
    """

    def __init__(self, replies: Sequence[str], remarks: Sequence[str], *, outside: bool, by_user: bool) -> None:
        self.replies, self.remarks, self.outside, self.by_user = [*replies], [*remarks], outside, by_user
        self.scheduled: list[str] = []


def is_outside_tool(name: str, *, is_mcp: bool = False) -> bool:
    """Whether it brings a web page, a search or what another server says. Most agents have `mcp` in such a name."""
    name = name.lower()
    return not _OURS.search(name) and (is_mcp or "mcp" in name or re.sub(r"[\W_]", "", name) in _WEB_TOOLS)


def answers_in(answers: object, offered: object = None) -> list[str]:
    """The texts of what a question tool collected, which each agent nests in its own way.

    One that the question had `offered` is the user's choice, but in the model's words, and so it is no dictation.
    """
    labels = {*_texts(offered)}
    return [PICKED * (each in labels) + text for each in _texts(answers) if (text := each.strip())]


def after(opening: str, text: str) -> list[str]:
    """The user's words, if the text has the form in which the agent passes them on."""
    return answers_in(text.removeprefix(opening)) if text.startswith(opening) else []


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(each)
