"""`<private>…</private>`, with which a user marks what must never be kept."""

from __future__ import annotations

import re
from collections.abc import Iterator

REDACTED = "[redacted]"
_TAG = re.compile(r"(?:<|&lt;)[ \t]{0,9}(/?)[ \t]{0,9}(?i:private)[ \t]{0,9}(?:>|&gt;)")


def has_private_tag(text: str) -> bool:
    return _TAG.search(text) is not None


def private_spans(text: str) -> Iterator[tuple[int, int]]:
    """With their tags. One that is never closed runs to the end."""
    start = inside = depth = 0
    for tag in _TAG.finditer(text) if "<" in text or "&lt;" in text else ():
        # A tag that is alone in backticks is only spoken of.
        if text[tag.start() - 1 : tag.start()] == text[tag.end() : tag.end() + 1] == "`":
            continue
        if not tag[1]:
            if depth == 0:
                start, inside = tag.span()
            depth += 1
        elif depth > 0:
            depth -= 1
            # Tags around nothing but dots are only spoken of.
            if depth == 0 and text[inside : tag.start()].strip(" .…"):
                yield start, tag.end()
    if depth > 0:
        yield start, len(text)


def private_texts(text: str) -> list[str]:
    return [_TAG.sub("", text[start:end]).strip() for start, end in private_spans(text)]


def is_left_open(text: str) -> bool:
    return any(end > len(text) for _, end in private_spans(f"{text} "))


def without_private(text: str, *, keeps_lines: bool = False) -> str:
    """Between sentences it leaves nothing. Within one it leaves a mark, as the rest could mean something else."""
    pieces, done = [], 0
    for start, end in private_spans(text):
        before, after = text[max(start - 40, done) : start], text[end : end + 40]
        follows_sentence = re.search(r"(?:^|[\r\n])[\s>*+-]*$|[.!?。]\s*$", before) is not None
        is_apart = follows_sentence and not after.lstrip(" ")[:1].islower()
        lines = "".join(re.findall(r"[\r\n]", text[start:end])) if keeps_lines else ""
        pieces += [text[done:start].rstrip(" "), lines] if is_apart else [text[done:start], REDACTED, lines]
        done = end
    return "".join([*pieces, text[done:]])
