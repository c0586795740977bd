"""A turn's text as it may be kept: without our own text, without secrets, and of a bounded size."""

from __future__ import annotations

import re
from collections.abc import Callable

from notewell.notes.format.text import visible
from notewell.notes.privacy.private import without_private
from notewell.sessions.language import prose
from notewell.sessions.language.injected import SENTINEL, without_injected

KEPT_CHARACTERS = 12_000
_COMMAND = re.compile(r"(?i)\s*[/$@]mem(?:ory)?(?:\s|$)")


def is_ours(prompt: str) -> bool:
    """Whether a prompt is a chat command or an extraction, rather than work."""
    return SENTINEL in prompt or _COMMAND.match(without_injected(prompt)) is not None


def keepable(text: str, filtered: Callable[[str], str], length: int = KEPT_CHARACTERS) -> str:
    text = without_private(visible(without_injected(text)))
    if len(text) > length:
        text = prose.with_short_blocks(text, length // 3)
    # The filter sees a margin on both sides of the cut, as half a secret would get past it.
    return shortened(filtered(shortened(text, length + 16_000)), length)


def shortened(text: str, length: int) -> str:
    """The start and the end, where a request and a result are."""
    half = length // 2 - 2
    return text if len(text) <= length else text[:half] + prose.CUT + text[-half:]
