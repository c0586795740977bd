"""A long text as the pieces by which it is searched and shown."""

import re

PASSAGE_CHARACTERS = 320
_SENTENCE = re.compile(r"(?s)\S.{24,}?(?:[.!?](?=\s)|[。\n]|$)")


def passages_of(text: str, length: int) -> list[str]:
    """Each of about that length at most, and cut at a paragraph or a sentence where there is one."""
    pieces, start = [], 0
    while len(text) - start > length * 1.3:
        window = text[start : start + length]
        cuts = (window.rfind(mark, length // 3) + len(mark) for mark in ("\n\n", ". ", "\n", "。", " "))
        end = start + next((cut for cut in cuts if cut > length // 3 + 1), length)
        pieces.append(text[start:end])
        start = end
    return [piece for piece in [*pieces, text[start:]] if piece.strip()] or [text]


def sentences_of(passage: str) -> list[str]:
    """Its sentences and lines. One of a few words goes with the next, or at the end with the one before."""
    starts = [match.start() for match in _SENTENCE.finditer(passage)] or [0]
    return [passage[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
