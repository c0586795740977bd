"""A note's text: what may be saved, when two say the same, and how one fits on a line."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from notewell import limits
from notewell.errors import NotewellError

_BREAK = re.compile("[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
# Colour and control codes, and characters that hide or reorder text. Joiners stay: emoji and Persian need them.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;:?]{0,40}[A-Za-z]|\x1b\\(B|"
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)
# All that a reader does not see. A line break is seen, whichever character makes it.
UNSEEN = re.compile(f"(?!\r)(?:{_INVISIBLE.pattern}|[\xad\u200c-\u200f\ufe00-\ufe0f])")
_QUOTES = str.maketrans("", "", "\"'‘’“”„«»")
_CLOSING = re.compile(r"(?<=[\w`)\]])[.!?;,。！？…]{1,4}$")
_ITEM = re.compile(r"([ \t]*+)[-*+] +(.*)")
_SPAN = re.compile(r"`[^`]+`")
_CODE = re.compile(r"^-|[/\\_=$<>]|\w\.\w|[a-z][A-Z]")
_LIKE_CODE = re.compile(r"\w[_./\\:-]+\w|[a-z][A-Z]|[A-Z]{2}\w|\w\(|\d")


def clean(text: str) -> str:
    """The text as it will be stored. Raises if it cannot be stored whole."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise NotewellError("The text is not valid Unicode. Send it as UTF-8.", "invalid") from None
    if size > limits.NOTE_BYTES:
        raise NotewellError(
            f"The text is {size // limits.KB} KB; a note holds {limits.NOTE_BYTES // limits.KB} KB at most. "
            "Split it, or save its path instead.",
            "too_large",
        )
    if "\0" in text:
        raise NotewellError("The text holds a NUL byte, so it looks like binary data. Send plain text.", "invalid")
    text = trim(text.removeprefix("\ufeff"))
    if not visible(text).strip():
        raise NotewellError('The text is empty. Say what to save, such as "Use pnpm, not npm".', "invalid")
    return text


def trim(text: str) -> str:
    """Drops the blank space around a text, but keeps the indentation of a block's first line."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    start = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, start) + 1 :] if "\n" in text[start:] else text[start:]


def needs_topic(text: str) -> bool:
    return len(text) > limits.LINE_CHARACTERS or _BREAK.search(text) is not None


def visible(text: str) -> str:
    return _INVISIBLE.sub("", text)


def one_line(text: str, length: int | None = None) -> str:
    line = visible(" ".join(text.split()))
    return line if length is None or len(line) <= length else line[: length - 1].rstrip() + "…"


def flattened(text: str) -> str:
    """On one line. If it is only a line with a nested list under it, brackets keep the levels apart."""
    first, *rest = [line for line in text.split("\n") if line.strip()] or [""]
    items = [match for line in rest if (match := _ITEM.match(line))]
    if len(items) < len(rest) or len({len(item[1]) for item in items}) < 2:
        return one_line(text)
    line, depths = first, list[int]()
    for item in items:
        while depths and len(item[1]) < depths[-1]:
            line, depths = f"{line})", depths[:-1]
        if not depths or len(item[1]) > depths[-1]:
            depths.append(len(item[1]))
            line += f" ({item[2]}"
        else:
            line += f"; {item[2]}"
    return one_line(line + ")" * len(depths))


def outline(text: str) -> str:
    """Letters and digits alone. Texts that are the same statement share it."""
    return re.sub(r"\W+", "", unicodedata.normalize("NFC", text).casefold())


def same_statement(first: str, second: str) -> bool:
    """Equal but for case, spacing, quotes and closing punctuation. Flags, paths and code compare exactly."""
    if "\n" in first or "\n" in second:
        return first == second
    spans = [_SPAN.findall(text) for text in (first, second)]
    if len(spans[0]) == len(spans[1]) and spans[0] != spans[1]:
        return False
    ours, theirs = _words(first), _words(second)
    return len(ours) == len(theirs) and all(
        a == b if a_code or b_code else a.casefold() == b.casefold()
        for (a, a_code), (b, b_code) in zip(ours, theirs, strict=True)
    )


def _words(text: str) -> list[tuple[str, bool]]:
    # In a shell, the kind of quote around a variable changes its meaning.
    pieces = (word if "$" in word else word.translate(_QUOTES) for word in unicodedata.normalize("NFC", text).split())
    text = _CLOSING.sub("", " ".join(pieces).strip())
    words, in_code = [], False
    for word in text.split():
        words.append((word.replace("`", ""), in_code or "`" in word or _CODE.search(word) is not None))
        in_code ^= word.count("`") % 2 == 1
    return words


def is_exact(query: str, text: str) -> bool:
    """Whether it holds the very error, name or phrase that was asked for. A plain word or two are no such thing."""
    literal = _literal(query)
    return literal is not None and literal.search(text.casefold()) is not None


@lru_cache(1)
def _literal(query: str) -> re.Pattern[str] | None:
    words = query.strip().strip("\"'`“”").casefold().split()
    if len("".join(words)) < 4 or not (_LIKE_CODE.search(query) or len(words) > 2):
        return None
    first = re.escape(words[0])
    # A pattern that starts with letters is looked for far more quickly.
    return re.compile(r"\s+".join([f"{first}(?<![a-z0-9_]{first})", *map(re.escape, words[1:])]) + "(?![a-z0-9_])")
