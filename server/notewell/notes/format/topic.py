"""A topic file: one note, under optional front matter that stays as the user wrote it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from notewell.notes.format import yaml
from notewell.notes.format.markdown import split_lines
from notewell.notes.format.text import trim

_PLAIN = r"[^\W_][\w.@/-]*+(?::[\w.@/-]++)*+"
_PLAIN_FIELD = re.compile(rf"([a-z_]++): ({_PLAIN})\s*+$")


@dataclass(frozen=True, slots=True)
class Topic:
    """`problem` says why the front matter could not be read. Such a file is never rewritten."""

    text: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)
    front: tuple[str, ...] = ()
    newline: str = "\n"
    problem: str | None = None

    def get(self, name: str) -> str | None:
        value = self.fields.get(name)
        return (value.strip() or None) if isinstance(value, str) else None

    def kind(self) -> str:
        """In its author's word, which may be none of ours."""
        nested = self.fields.get("metadata")
        inner = nested.get("type") if isinstance(nested, dict) else None
        return (self.get("kind") or self.get("type") or (inner if isinstance(inner, str) else "")).strip().lower()

    def tags(self) -> list[str]:
        value = self.fields.get("tags")
        items = value if isinstance(value, list) else re.split(r"[,\s]+", self.get("tags") or "")
        return [item.lstrip("#") for item in items if isinstance(item, str) and item.lstrip("#")]

    def rewritten(self, text: str, fields: Mapping[str, str | None]) -> str:
        """The file with a new text and these fields set, or dropped where None."""
        front = [line.rstrip("\r\n") for line in self.front]
        for name, value in fields.items():
            if self.get(name) == value:
                continue
            new = [] if value is None else [f"{name}: {_scalar(value)}"]
            start = end = next((n for n, line in enumerate(front) if re.match(f"{name} *:", line)), len(front))
            while end < len(front) and (end == start or front[end].startswith((" ", "\t", "- "))):
                end += 1
            front[start:end] = new
        return self.newline.join(["---", *front, "---", *text.split("\n"), ""])


def parse_topic(content: str) -> Topic:
    lines = split_lines(content)
    newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    end = None
    if lines and lines[0].rstrip() == "---":
        end = next((n for n in range(1, len(lines)) if lines[n].rstrip() in ("---", "...")), None)
    if end is None:
        return Topic(trim(content), newline=newline)
    front, text = tuple(lines[1:end]), trim("".join(lines[end + 1 :]))
    # Our own front matter is this plain, which spares most calls the import of a YAML parser.
    plain = [match.groups() for line in front if (match := _PLAIN_FIELD.match(line))]
    if len(plain) == len(front):
        return Topic(text, {name: value for name, value in plain}, front, newline)  # noqa: C416
    try:
        fields = yaml.load("".join(front))
    except yaml.YamlError as error:
        return Topic(text, {}, front, newline, f"line {error.line + 1}: {error}")
    if fields is not None and not isinstance(fields, dict):
        # Prose between two rules is no front matter.
        return Topic(trim(content), newline=newline)
    return Topic(text, fields or {}, front, newline)


def _scalar(value: str) -> str:
    return value if re.fullmatch(_PLAIN, value) else json.dumps(value, ensure_ascii=False)
