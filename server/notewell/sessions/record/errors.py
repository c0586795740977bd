"""What a failed command printed: the lines that say what went wrong, and whether two failures are the same."""

import re

from notewell.notes.format.text import one_line

_TELLING = re.compile(
    r"(?i)error|exception|fail|fatal|panic|denied|refused|cannot|could not|unable|not found|no such|\berr\b"
)
_NOISE = re.compile(r'(?i)^\s*(?:File "|at \S|Traceback|exit code|Process Group|</?\w+>$|[\W\d]*$)')
_LONG_REASON = re.compile(r"\w ?:(?: +\S+){4}")
_MOST_LINES, _LINE_CHARACTERS, _FEWEST_WORDS = 4, 200, 3


def telling_lines(output: str) -> list[str]:
    lines = [one_line(line) for line in output[-4000:].splitlines() if not _NOISE.match(line)]
    telling = [*dict.fromkeys(filter(_TELLING.search, lines))] or lines
    # The end of a long line has the name of what is missing.
    half = _LINE_CHARACTERS // 2
    return [line if len(line) <= 2 * half else f"{line[:half]}…{line[1 - half :]}" for line in telling[-_MOST_LINES:]]


def causes(error: str) -> set[str]:
    """Of the telling lines. Those that give a reason after a colon count, without what differs from run to run."""
    lines = [line for line in error.splitlines() if _TELLING.search(line) or _LONG_REASON.search(line)]
    reasons = [line for line in lines if re.search(r"\w ?: +\S", line)] or lines
    bare = (
        re.sub(r"[^\s'\"`]*[/\\]|\b(?:0x)?(?=[a-f]*\d)[0-9a-f]{6,}\b|(?<![^\W\d])\d+", " ", line) for line in reasons
    )
    worded = (re.findall(r"\w{2,}", line.casefold()) for line in bare)
    return {" ".join(words) for words in worded if len(words) >= _FEWEST_WORDS}


def is_same(first: str, second: str) -> bool:
    ours, theirs = causes(first), causes(second)
    return bool(ours and theirs) and (ours <= theirs or theirs <= ours)
