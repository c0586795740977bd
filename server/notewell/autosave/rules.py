"""What is learnt from a turn without a model: marked lines, and a plain digest."""

from __future__ import annotations

import re
from collections.abc import Sequence

from notewell.autosave.proposals import Proposal
from notewell.notes.markdown import inert_lines, split_lines
from notewell.notes.model import KINDS
from notewell.notes.text import one_line

_MOST_MARKED = 8
# An agent that copies a line of the index copies its bullet, its labels and its key too.
_INDEX_LINE = re.compile(r"(?:- )?(?:\([^()]{1,200}\) )?(?:[\w.-]{1,80} :: )?")
_KIND = re.compile(rf"(?i)[\[(]?({'|'.join(KINDS)})(?:[\])]:?|:) +")


def marked(answer: str, marker: str) -> list[Proposal]:
    """The lines that start with the marker, outside code blocks. A kind may follow it, as in `decision: …`."""
    if marker not in answer:
        return []
    lines = split_lines(answer)
    inert, found = inert_lines(lines), []
    start = re.compile(rf" {{0,3}}(?:[-*] )?(\*\*|__)?{re.escape(marker)}(?(1)\1)")
    for line in (line for number, line in enumerate(lines) if number not in inert):
        if match := start.match(line):
            text = _INDEX_LINE.sub("", line[match.end() :].strip(), count=1)
            kind = _KIND.match(text)
            found.append(Proposal(text[kind.end() :], kind[1].lower()) if kind else Proposal(text))
    return list(dict.fromkeys(each for each in found if each.text))[:_MOST_MARKED]


def gist(text: str, length: int) -> str:
    """The start of a text's prose, on one line."""
    lines = split_lines(text)
    inert = inert_lines(lines)
    return one_line(" ".join(line for number, line in enumerate(lines) if number not in inert) or text, length)


def summary(goal: str, latest: str, outcome: str, files: Sequence[str], commands: Sequence[str]) -> str:
    more = f" and {len(files) - 12} more" if len(files) > 12 else ""
    parts = {
        "Goal": goal,
        "Last request": latest if latest != goal else "",
        "Outcome": outcome,
        "Files": ", ".join(files[-12:]) + more,
        "Commands": "; ".join(f"`{one_line(command, 100)}`" for command in commands[-6:]),
    }
    lines = [f"{name}: {text}" for name, text in parts.items() if text]
    return " ".join(line if line[-1] in ".!?…。" else f"{line}." for line in lines)
