"""A turn as the pieces by which it is searched and read, each with who said it."""

import re
from collections.abc import Iterable, Iterator

from notewell.notes.format.passages import passages_of
from notewell.notes.format.text import one_line
from notewell.sessions.language import prose
from notewell.sessions.record.turns import Turn

# In the order in which a turn is read.
SPEAKERS = ("user", "pasted", "command", "error", "agent")
USER, PASTED, COMMAND, ERROR, AGENT = range(len(SPEAKERS))
_CHARACTERS = 400


def passages_in(turn: Turn) -> Iterator[tuple[int, str]]:
    """The user's have one sentence a line. A turn in which the user chose not to save has none."""
    if turn.is_ours or turn.unapproved:
        return
    failed = (f"{run.command}\n{run.error}" for run in turn.runs if run.error)
    parts = {
        USER: _grouped(turn.said),
        PASTED: _pieces(pasted_in(turn)),
        COMMAND: _grouped([*turn.commands, *filter(None, [", ".join(turn.files)])]),
        ERROR: dict.fromkeys(failed),
        AGENT: [*_pieces(turn.summary), *_pieces(answer_of(turn))],
    }
    yield from ((speaker, text) for speaker, texts in parts.items() for text in texts)


def answer_of(turn: Turn) -> str:
    """Without its marked lines, which are notes or were held back, and without what was taken back."""
    unwanted = [*filter(None, (line.partition(" ")[2] for line in turn.marked)), *turn.withdrawn]
    lines = turn.answer.splitlines()
    return "\n".join(line for line in lines if not any(text in one_line(line) for text in unwanted))


def pasted_in(turn: Turn) -> str:
    """All of the prompt that is not surely the user's own."""
    if not turn.has_prompt:
        return ""
    own, lines = [*turn.typed.own, *turn.withdrawn], []
    for line in prose.without_wrappers(turn.prompt).splitlines():
        rest = flat = one_line(line)
        for sentence in (each for each in own if each in flat):
            rest = rest.replace(sentence, "")
        if re.search(r"\w", rest) and not re.fullmatch(r"`{3,}\w*|\d+[.)]", rest.strip()):
            lines.append(line.rstrip() if rest == flat else rest.strip())
    return "\n".join(lines)


def _pieces(text: str) -> list[str]:
    return [piece.strip() for piece in passages_of(text, _CHARACTERS) if piece.strip()]


def _grouped(lines: Iterable[str]) -> list[str]:
    groups: list[str] = []
    for line in (piece for each in lines for piece in passages_of(each, 2 * _CHARACTERS)):
        if groups and len(groups[-1]) + len(line) < _CHARACTERS:
            groups[-1] += f"\n{line}"
        else:
            groups.append(line)
    return groups
