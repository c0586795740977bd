"""Notewell's messages name terminal commands. Here they are put into what a user of a chat or an editor can do."""

import re
from collections.abc import Container

from notewell.fronts.commands.calls import Json

_COMMAND = re.compile(r"`notewell (config scopes\.team|[a-z-]+)[^`]*`")
_SENTENCE = re.compile(r"(?:`[^`]*`|[^`])+?(?:[.?](?: +|$)|$)")
_IN_PALETTE = {
    "on": "Switch Project Memory On",
    "rebuild": "Rebuild",
    "import": "Import Past Sessions and Rules",
    "doctor": "Show Log",
    "review": "Open Inbox",
    "edit": "Inspect",
    "link": "Link Other Memory",
    "auto": "Toggle Auto-save",
    "config scopes.team": "Use Team Notes",
}


def for_chat(message: str, program: str, in_chat: Container[str]) -> str:
    return re.sub(
        r"`notewell ([a-z-]+)\b(?![^`]*--json)", lambda m: f"`{program} {m[1]}" if m[1] in in_chat else m[0], message
    )


def for_editor(message: str) -> str:
    """A sentence whose command the palette does not have is left out."""
    named = _COMMAND.sub(lambda m: f"“Notewell: {_IN_PALETTE[m[1]]}”" if m[1] in _IN_PALETTE else m[0], message)
    return "".join(each for each in _SENTENCE.findall(named) if not _COMMAND.search(each)).strip()


def reply_for_editor(reply: Json) -> Json:
    """It changes only the fields that hold our own words."""
    worded = dict(reply)
    # A tool's answer that has notes in it is wrapped.
    is_refusal = reply.get("ok") is False and not reply["text"].startswith("<")
    for name, value in reply.items():
        if name in ("warnings", "hints"):
            worded[name] = [*filter(None, map(for_editor, value))]
        elif isinstance(value, str) and (name in ("search_detail", "waiting") or (name == "text" and is_refusal)):
            worded[name] = for_editor(value)
        elif name == "capture":
            worded[name] = reply_for_editor(value)
    return worded
