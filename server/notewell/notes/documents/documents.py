"""A file that somebody keeps for agents, as pieces: what its name and front matter add to its Markdown."""

import re
from dataclasses import replace

from notewell.notes.documents import headings
from notewell.notes.documents.pieces import Piece, pieces_in
from notewell.notes.format.globs import spelt_out
from notewell.notes.format.links import without_code
from notewell.notes.format.markdown import split_lines

# Cursor's front matter is no YAML: `globs: *.rs` would be an alias.
_FRONT = re.compile(r"\s*+---[ \t]*\r?\n((?:.*\n){0,100}?)---[ \t]*(?:\r?\n|\Z)")
_FIELD = re.compile(r"(?m)^(\w+) *:(.*(?:\n[ \t-].*)*)")
_GLOB_FIELDS = ("globs", "applyTo", "paths", "fileMatchPattern")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^\s,\"'\[\]])+")
_COMMENT = re.compile(r"(?<!\S)#.*")
_MOST_GLOBS = 12
# The fields in which Cursor, Kiro, Windsurf and Augment say when a file applies, and their values.
_MODE_FIELDS = ("alwaysApply", "inclusion", "trigger", "type")
_ALWAYS = {"true", "always", "always_on", "always_apply"}
_BY_PATTERN = {"false", "filematch", "glob"}
_ON_REQUEST = {"manual", "auto", "model_decision", "agent_requested"}
EVERY = ("**",)
_ABOUT_THE_FILE = re.compile(
    r"This (?:file|document|guide|directory) (?:provides|outlines|describes|contains|serves|gives) "
    r"(?:[^.`:\n]|\.(?=\w)){1,200}\.?$|(?:[-*\d.\s]*+\[[^\]\n]+\]\(#[^)\n]*\))+$|@[\w./-]+\.md$"
)
RULE_FILES = (".cursorrules", ".windsurfrules", ".clinerules")


def is_rule_file(name: str, content: str) -> bool:
    """Cursor, Windsurf, Copilot and Claude Code each have files whose front matter says when they apply."""
    return name.lower().endswith(".mdc") or any(each in _fields(content) for each in (*_GLOB_FIELDS, "alwaysApply"))


def patterns_of(content: str, *, is_always: bool) -> tuple[str, ...]:
    """The patterns of the files that a rules file comes with: `EVERY` if it always applies, and none if on request.

    If its front matter does not tell, `is_always` does.
    """
    fields = _fields(_with_newlines(content))
    modes = {fields[name].partition("#")[0].strip().strip("\"'").lower() for name in _MODE_FIELDS if name in fields}
    if modes & (_ALWAYS | _ON_REQUEST):
        return EVERY if modes & _ALWAYS else ()
    if any(not each.strip("*/.") for each in _written(fields)):
        return ("*",) if modes & _BY_PATTERN else EVERY
    return (*_globs(fields),) or (EVERY if is_always and not modes & _BY_PATTERN else ())


def includes_in(content: str) -> list[str]:
    """The Markdown files that it takes in with `@path`."""
    return re.findall(r"(?<!\S)@([\w./-]+\.mdc?)(?![\w/])", without_code(content)) if "@" in content else []


def pieces_of(path: str, content: str, project: str) -> list[Piece]:
    """The pieces of a rule with globs stand under those, which makes them notes about those files."""
    content = _with_newlines(content)
    fields = _fields(content)
    if fields and (front := _FRONT.match(content)):
        content = "\n" * len(split_lines(front[0])) + content[front.end() :]
    *folders, file = path.split("/")
    name = re.sub(r"[\s_-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", file.partition(".")[0])).lower()
    is_named_for_it = fields or {*folders[-1:]} & {"memories", "memory-bank"} or headings.is_telling_name(name)
    description = " ".join(fields.get("description", "").split()).strip("\"'>|- ")
    pieces = pieces_in(content, project, description or (name.capitalize() if is_named_for_it else ""))
    if globs := _globs(fields)[:_MOST_GLOBS]:
        scope = "In " + ", ".join(f"`{glob}`" for glob in globs)
        return [replace(piece, headings=(scope, *piece.headings), is_rule=True) for piece in pieces]
    return pieces


def is_about_the_file(piece: Piece) -> bool:
    """Whether it is a preamble, a table of contents, or a line that includes another file."""
    return len(piece.bare) < 2000 and _ABOUT_THE_FILE.match(piece.bare) is not None


def _with_newlines(content: str) -> str:
    return content.replace("\r\n", "\n").replace("\r", "\n")


def _fields(content: str) -> dict[str, str]:
    front = _FRONT.match(content)
    return dict(_FIELD.findall(front[1])) if front else {}


def _globs(fields: dict[str, str]) -> list[str]:
    """Without those that match every file."""
    found = (each.replace("`", "") for glob in _written(fields) if glob.strip("*/.") for each in spelt_out(glob))
    return [*dict.fromkeys(found)]


def _written(fields: dict[str, str]) -> list[str]:
    written = (glob for name in _GLOB_FIELDS for glob in _GLOB.findall(_COMMENT.sub("", fields.get(name, "")[:4000])))
    return [each for each in written if each not in ("-", "null")]
