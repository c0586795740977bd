"""`[[links]]` and `#tags`, read from a text outside its code."""

from __future__ import annotations

import re
from dataclasses import dataclass

from notewell.notes.format.markdown import inert_lines, split_lines

_SPAN = re.compile(r"(`{1,3}+)[^`\n]++\1")
# A space after the brackets makes it a shell test, not a link.
_LINK = re.compile(r"\[\[(?!\s)([^\[\]|#\n]{1,200}+)(?:[|#][^\[\]\n]{0,200}+)?\]\]")
_TAG = re.compile(r"(?<![^\s(,;])#([^\W\d][\w/-]{0,80}+)")
_COLOUR = re.compile(r"(?=.*\d)(?:[0-9a-fA-F]{3}){1,2}|fff(?:fff)?")


@dataclass(frozen=True, slots=True)
class Link:
    """`start` and `end` enclose the target as it is written."""

    target: str
    start: int
    end: int


def without_code(text: str) -> str:
    """The text with its code blanked out, so that every position stays where it was."""
    lines = split_lines(text)
    inert = inert_lines(lines)
    prose = "".join(re.sub(r"[^\r\n]", " ", line) if n in inert else line for n, line in enumerate(lines))
    return _SPAN.sub(lambda span: " " * len(span.group()), prose)


def links_in(text: str) -> list[Link]:
    if "[[" not in text:
        return []
    return [
        Link(match.group(1).strip().rsplit("/", 1)[-1].removesuffix(".md"), *match.span(1))
        for match in _LINK.finditer(without_code(text))
    ]


def tags_in(text: str) -> list[str]:
    if "#" not in text:
        return []
    return [tag.casefold() for tag in _TAG.findall(without_code(text)) if not _COLOUR.fullmatch(tag)]
