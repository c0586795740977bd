"""A file that somebody keeps for agents, as pieces: what its name and front matter add to its Markdown."""

import re
from dataclasses import replace
from itertools import product

from notewell.notes import headings
from notewell.notes.markdown import split_lines
from notewell.notes.pieces import Piece, pieces_in

# Cursor's front matter is no YAML: `globs: *.rs` would be an alias.
_FRONT = re.compile(r"\s*+---[ \t]*\r?\n((?:.*\n){0,100}?)---[ \t]*(?:\r?\n|\Z)")
_FIELD = re.compile(r"(?m)^(\w+) *:(.*(?:\n[ \t-].*)*)")
_GLOB_FIELDS = ("globs", "applyTo", "paths")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^\s,\"'\[\]])+")
_MOST_GLOBS = 12
_ABOUT_THE_FILE = re.compile(
    r"This (?:file|document|guide|directory) (?:provides|outlines|describes|contains|serves|gives) "
    r"(?:[^.`:\n]|\.(?=\w)){1,200}\.?$|(?:[-*\d.\s]*+\[[^\]\n]+\]\(#[^)\n]*\))+$|@[\w./-]+\.md$"
)
RULE_FILES = (".cursorrules", ".windsurfrules", ".clinerules")


def is_rule_file(name: str, content: str) -> bool:
    """Cursor, Windsurf, Copilot and Claude Code each have files whose front matter says when they apply."""
    return name.lower().endswith(".mdc") or any(each in _fields(content) for each in (*_GLOB_FIELDS, "alwaysApply"))


def pieces_of(path: str, content: str, project: str) -> list[Piece]:
    """The pieces of a rule with globs stand under those, which makes them notes about those files."""
    content = content.replace("\r\n", "\n").replace("\r", "\n")
    fields = _fields(content)
    if fields and (front := _FRONT.match(content)):
        content = "\n" * len(split_lines(front[0])) + content[front.end() :]
    *folders, file = path.split("/")
    name = re.sub(r"[\s_-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", file.partition(".")[0])).lower()
    is_named_for_it = fields or {*folders[-1:]} & {"memories", "memory-bank"} or headings.is_telling_name(name)
    description = " ".join(fields.get("description", "").split()).strip("\"'>|- ")
    pieces = pieces_in(content, project, description or (name.capitalize() if is_named_for_it else ""))
    if globs := _globs(fields):
        scope = "In " + ", ".join(f"`{glob}`" for glob in globs)
        return [replace(piece, headings=(scope, *piece.headings), is_rule=True) for piece in pieces]
    return pieces


def is_about_the_file(piece: Piece) -> bool:
    """Whether it is a preamble, a table of contents, or a line that includes another file."""
    return len(piece.bare) < 2000 and _ABOUT_THE_FILE.match(piece.bare) is not None


def _fields(content: str) -> dict[str, str]:
    front = _FRONT.match(content)
    return dict(_FIELD.findall(front[1])) if front else {}


def _globs(fields: dict[str, str]) -> list[str]:
    """Without those that match every file."""
    written = [glob for name in _GLOB_FIELDS for glob in _GLOB.findall(fields.get(name, "")[:2000])]
    found = []
    for glob in (each for each in written if each.strip("*/.-") and each != "null"):
        choices = [
            part[1:-1].split(",") if part[:1] == "{" else [part]
            for part in re.split(r"(\{[^{}]{0,80}\})", glob, maxsplit=2)
        ]
        found += ["".join(map(str.strip, parts)).replace("`", "") for parts in product(*choices)]
    return [*dict.fromkeys(found)][:_MOST_GLOBS]
