"""The text that Notewell and agents put into a conversation, which is nobody's own words."""

import re

# Every request for an extraction holds this, so that an agent serving as the model is not captured in turn.
SENTINEL = "<notewell-extraction>"
REMINDER = (
    "Notewell: If the user just stated or corrected something that should hold in later sessions, end your answer "
    'with: {marker} kind: one sentence in their language (you said: "their exact words"). Most prompts hold none.'
)

_REMINDER = re.compile(r"Notewell: If the user just stated .{100,220}? Most prompts hold none\.")
_WRAPPERS = re.compile(r"(?:<|&lt;)(notewell-memory|hook_context|system[-_]reminder|current_datetime)(?:>|&gt;)")


def without_injected(text: str) -> str:
    pieces, done, unclosed = [], 0, set()
    for opening in _WRAPPERS.finditer(text):
        if opening.start() < done or opening[1] in unclosed:
            continue
        closing = re.compile(f"(?:<|&lt;)/{opening[1]}(?:>|&gt;)").search(text, opening.end())
        if closing:
            pieces.append(text[done : opening.start()])
            done = closing.end()
        else:
            unclosed.add(opening[1])
    return _REMINDER.sub("", "".join([*pieces, text[done:]])).strip()
