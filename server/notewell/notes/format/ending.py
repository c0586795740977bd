"""What may end a note's text: the folder that it is for, `[in: packages/web]`, and its triggers, `[when: run "…"]`."""

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

from notewell.errors import NotewellError

RUN, EDIT, WRITE = "run", "edit", "write"
# As a `when`, it says that no single call can break the rule. As a folder, the top stands for all of the repository.
NONE, TOP = "none", "."

_LONGEST = 2000
_QUALIFIED = {"in": WRITE, "without": RUN}
_OPENING = re.compile(r"(?i)\[(in|when):")
_CLOSING = re.compile(r"\][\s.*_`]*$")
# "[in: bytes]" and "[when: ready]" are only text.
_VALUES = {"in": re.compile(r"\.|(?!.*\.\.).*[/\\].*"), "when": re.compile(r'(?i)none|(?:run|edit|write)\b.+|.*".*')}
_PIECE = re.compile(
    r"""(?i)[\s,;|]*(?:(?:or|and)\s+)?(?:(run|edit existing|edit|write|in|without):?\s+)?"""
    r"""(?:(["'`“‘])(.+?)(?:(?<!\\)\2|[”’])(?=\s*(?:$|[,;|])|\s+(?:or|and|in|without|run|edit|write)\b)|([^"'`“‘,;\s][^,;]*))"""
)


class Trigger(NamedTuple):
    """`paths` limit a `write` to some files, and a `run` counts only `without` any of some words.

    An `edit` that `is_of_existing` leaves new files alone.
    """

    verb: str
    pattern: str
    paths: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    is_of_existing: bool = False


class Parts(NamedTuple):
    statement: str
    folder: str = ""
    when: str = ""

    @property
    def text(self) -> str:
        folder = self.folder if "/" in self.folder or self.folder in ("", TOP) else f"{self.folder}/"
        return self.statement + (folder and f" [in: {folder}]") + (self.when and f" [when: {self.when}]")


def parts_of(text: str) -> Parts:
    return _split(text) if "]" in text[-8:] else Parts(text)


def without_when(text: str) -> str:
    """Triggers are no part of what a note says. Its folder is."""
    parts = parts_of(text)
    return parts._replace(when="").text if parts.when else text


def with_when(text: str, when: str) -> str:
    return parts_of(text)._replace(when=when).text


def is_inside(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def are_apart(first: str, second: str) -> bool:
    """Whether no file lies in both folders."""
    return not (is_inside(first, second) or is_inside(second, first))


@lru_cache(4096)
def triggers_in(when: str) -> tuple[Trigger, ...] | None:
    """None if it cannot be read."""
    found: list[Trigger] = []
    when, verb, done, first = when.strip(" ,;."), "", 0, 0
    if when.casefold() == NONE:
        return ()
    while done < len(when):
        piece = _PIECE.match(when, done)
        if not piece or not (piece[1] or (verb and piece[3])):
            return None
        verb, done = (piece[1] or verb).lower(), piece.end()
        pattern = (piece[3] or piece[4]).replace('\\"', '"').strip()
        # An `in` or a `without` is for all the patterns since the last verb.
        first = len(found) if piece[1] and verb not in _QUALIFIED else first
        if not pattern or (verb in _QUALIFIED and not (found and found[-1].verb == _QUALIFIED[verb])):
            return None
        if verb == "in":
            found[first:] = [each._replace(paths=(*each.paths, pattern)) for each in found[first:]]
        elif verb == "without":
            found[first:] = [each._replace(without=(*each.without, pattern)) for each in found[first:]]
        else:
            found.append(Trigger(verb.split()[0], pattern, is_of_existing=" " in verb))
    return (*found,) or None


def checked_when(when: str) -> str:
    when = " ".join(when.split())
    when = parts_of(f"_ {when}").when or when
    if len(when) > _LONGEST or triggers_in(when) is None or parts_of(f"_ [when: {when}]").when != when:
        raise NotewellError(
            "That `when` cannot be read. Write it like this, with as many parts as you need: "
            'run "git push main", edit "db/schema.sql", write "console.log(" in "src/**"',
            "invalid",
        )
    return when


@lru_cache(4096)
def _split(text: str) -> Parts:
    found: dict[str, str] = {}
    while closing := _CLOSING.search(text, max(len(text) - 8, 0)):
        opening = next(reversed([*_OPENING.finditer(text, max(len(text) - 2 * _LONGEST, 0))]), None)
        if not opening or not (before := text[: opening.start()].rstrip()) or (name := opening[1].lower()) in found:
            break
        value = text[opening.end() : closing.start()].strip()
        # A sentence may quote the form in a code span, or go on after it.
        is_quoted = text[opening.start() - 1] == "`" or "]" in re.sub(r'"[^"]*"|\[[^\]]*\]', "", value)
        if is_quoted or not _VALUES[name].fullmatch(value):
            break
        found[name], text = value, before
    folder = posixpath.normpath(found["in"].strip("\"'`").replace("\\", "/")).strip("/") if "in" in found else ""
    return Parts(text, folder, found.get("when", ""))
