"""Keeps the lines that are meant for memory off the user's screen. In any doubt, a line is shown."""

from __future__ import annotations

import re
import time

from notewell.fronts.hooks.scratch import Scratch
from notewell.limits import patient

# The hooks for a message's batches run side by side, so an earlier one may be behind.
_WAIT_SECONDS = 0.6
_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,}+)(.*)")


def shown(text: str, marker: str, message: Scratch | None = None, batch: int = 0) -> str:
    """Without its marked lines. If the text is one `batch` of a `message`, an earlier one may have opened a fence."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    if message:
        message.add(" ".join([str(batch), *filter(None, map(_fence_in, lines))]))
    if not may_be_marked(text, marker) or (earlier := _fences_before(message, batch) if message else []) is None:
        return text
    from notewell.notes.format.markdown import inert_lines
    from notewell.sessions.language.marked import without_marked

    fence, kept, inert = "", list[str](), set() if earlier else inert_lines([line.rstrip("\r\n") for line in lines])
    for each in earlier:
        fence = _open_after(fence, each)
    for number, line in enumerate(lines):
        if fence or number in inert or without_marked(line, marker).strip() or not line.strip():
            kept.append(line)
        fence = _open_after(fence, _fence_in(line))
    return text if len(kept) == len(lines) else "".join(kept)


def may_be_marked(text: str, marker: str) -> bool:
    return marker.rstrip(":") in text


def _fence_in(line: str) -> str:
    """Its marks, with a + if text follows them, as such a fence closes nothing."""
    found = _FENCE.match(line)
    return found[1] + "+" * bool(found[2].strip()) if found else ""


def _open_after(fence: str, marks: str) -> str:
    if not fence:
        return marks.removesuffix("+")
    return "" if marks.startswith(fence) and not marks.endswith("+") else fence


def _fences_before(message: Scratch, batch: int) -> list[str] | None:
    """None if an earlier batch has not been heard of."""
    end = time.monotonic() + patient(_WAIT_SECONDS)
    while True:
        heard = {number: fences for number, *fences in (line.split(" ") for line in message.lines())}
        if all(str(number) in heard for number in range(batch)):
            return [each for number in range(batch) for each in heard[str(number)]]
        if time.monotonic() > end:
            return None
        time.sleep(0.01)
