"""Edits JSON, with or without comments, in place: every character that is not ours stays as it is."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Path = Sequence[str | int]

_BLANK = re.compile(r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass
class _Node:
    """`lead` is where its key starts, if it has one; `comma` is the position of the comma after it."""

    start: int
    end: int = 0
    lead: int = 0
    comma: int | None = None
    value: Any = None
    children: dict[str | int, _Node] = field(default_factory=dict)


def get(text: str, path: Path) -> Any:
    """The value at a path, or None. A blank text is an empty object, and other bad JSON a `ValueError`."""
    node, rest = _descend(text if text.strip() else "{}", path)
    return None if rest else node.value


def loads(text: str) -> Any:
    """For reading alone. As for the agents, the last of a repeated key counts; a text with one is never edited."""
    return _descend(text, (), may_repeat=True)[0].value


def put(text: str, path: Path, value: object) -> str:
    """Sets a member, or with an index past the end appends an item. Missing parents are made."""
    text = text if text.strip() else "{}\n"
    node, rest = _descend(text, path)
    if not rest and node.value == value:
        return text
    if not rest:
        return text[: node.start] + _format(text, value, _indent(text, node.lead)) + text[node.end :]
    if not isinstance(node.value, list if isinstance(rest[0], int) else dict):
        name = ".".join(map(str, path[: len(path) - len(rest)])) or "the whole file"
        wanted = "a list" if isinstance(rest[0], int) else "an object"
        raise ValueError(f"{name} on line {_line_at(text, node.start)} must be {wanted}")
    for step in reversed(rest[1:]):
        value = [value] if isinstance(step, int) else {step: value}
    last = list(node.children.values())[-1] if node.children else None
    outer = _indent(text, node.lead)
    indent = _indent(text, last.lead) if last and "\n" in text[node.start : last.lead] else outer + _unit(text)
    key = f"{json.dumps(rest[0])}: " if isinstance(rest[0], str) else ""
    item = f"{newline_of(text)}{indent}{key}{_format(text, value, indent)}"
    # It goes after any comment that trails the last member.
    end = len(text[: node.end - 1].rstrip())
    closing = "" if "\n" in text[end : node.end] or last else newline_of(text) + outer
    if last and last.comma is None:
        return f"{text[: last.end]},{text[last.end : end]}{item}{text[end:]}"
    return f"{text[:end]}{item}{',' if last else closing}{text[end:]}"


def remove(text: str, path: Path) -> str:
    parent, rest = _descend(text, path[:-1])
    node = None if rest else parent.children.get(path[-1])
    if node is None:
        return text
    siblings = list(parent.children.values())
    start = len(text[: node.lead].rstrip())
    after = text[node.end :] if node.comma is None else text[node.end : node.comma] + text[node.comma + 1 :]
    # A line comment before it needs the line break that would go.
    line = re.sub(r'"(?:[^"\\]|\\.)*+"', "", text[text.rfind("\n", 0, start) + 1 : start])
    if "//" in line and not after.startswith(("\n", "\r")):
        start = node.lead
    previous = siblings[-2].comma if node.comma is None and len(siblings) > 1 else None
    return (text[:start] if previous is None else text[:previous] + text[previous + 1 : start]) + after


def _descend(text: str, path: Path, *, may_repeat: bool = False) -> tuple[_Node, Path]:
    try:
        node = _parse(text, _skip(text, 0), may_repeat)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if _skip(text, node.end) != len(text):
        raise _mistake(text, node.end)
    while path and path[0] in node.children:
        node, path = node.children[path[0]], path[1:]
    return node, path


def _parse(text: str, position: int, may_repeat: bool) -> _Node:
    node = _Node(position, lead=position)
    closer = {"{": "}", "[": "]"}.get(text[position : position + 1])
    if closer is None:
        node.value, node.end = _scalar(text, position)
        return node
    position = _skip(text, position + 1)
    while not text.startswith(closer, position):
        lead = position
        key = len(node.children)
        if closer == "}":
            if not text.startswith('"', position):
                raise _mistake(text, position)
            key, position = _scalar(text, position)
            position = _skip(text, position)
            if not text.startswith(":", position):
                raise _mistake(text, position)
            if key in node.children and not may_repeat:
                raise ValueError(f"line {_line_at(text, position)} repeats a key")
            position = _skip(text, position + 1)
        child = node.children[key] = _parse(text, position, may_repeat)
        child.lead = lead
        position = _skip(text, child.end)
        if text.startswith(",", position):
            child.comma = position
            position = _skip(text, position + 1)
        elif not text.startswith(closer, position):
            raise _mistake(text, position)
    values = {key: child.value for key, child in node.children.items()}
    node.value = values if closer == "}" else list(values.values())
    node.end = position + 1
    return node


def _scalar(text: str, position: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, position)
    except ValueError:
        raise _mistake(text, position) from None


def _skip(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _mistake(text: str, position: int) -> ValueError:
    return ValueError(f"line {_line_at(text, position)} is not valid JSON")


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _format(text: str, value: object, indent: str) -> str:
    return json.dumps(value, indent=_unit(text), ensure_ascii=False).replace("\n", newline_of(text) + indent)


def _indent(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(text: str) -> str:
    first = re.search(r'\n([ \t]+)"', text)
    return first[1] if first else "  "


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
