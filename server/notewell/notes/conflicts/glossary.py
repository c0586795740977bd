"""What developers' English words mean, as far as comparing two notes needs it."""

from __future__ import annotations

import re

from notewell.notes.format.words import stems

# Each line names tools that exclude each other. Any other tool is known only by its place in a sentence.
_RIVALS = """npm pnpm yarn
    poetry pipenv pdm
    maven gradle
    terraform opentofu
    tabs spaces"""
JOBS = {tool: job for job, line in enumerate(_RIVALS.splitlines()) for tool in line.split()}

NUMBERS = {
    word: str(number)
    for number, word in enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())  # noqa: SIM905
} | {"once": "1", "twice": "2"}
# Words that link a subject to its value, and differ freely between two ways of saying a thing.
FILLER = stems(
    """use uses used using run runs ran go goes going located found keep written write put moved move switched switch
    upgraded bumped changed set pinned chose chosen choose picked decided prefer managed handled built build now
    currently always still actually instead longer anymore here project repository version default via only just every
    remember note take takes require requires needs ok fine allowed enabled yes correct correction through served sits
    automatically enough size length listens listening supported supports available days lives"""
)


def with_plain_numbers(text: str) -> str:
    """The text without separators in its numbers."""
    return re.sub(r"(?<=\d)[,_](?=\d{3}\b)", "", text)
