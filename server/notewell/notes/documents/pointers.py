"""The lines of a MEMORY.md that point to topic files, as Claude Code writes them: `- [Title](file.md) — hint`."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from notewell.notes.format.words import stems

_POINTER = re.compile(r"\W{0,4}\[[^\]]{0,200}\]\(<?([^)>]{1,300}\.md)>?\)[\s*_:—–-]*")
_MOST_NEW_WORDS = 6


class Pointer(NamedTuple):
    file: str
    hint: str

    def says_more_than(self, topic: str) -> bool:
        """Agents also keep whole notes behind a pointer."""
        return len(stems(self.hint) - stems(topic)) > _MOST_NEW_WORDS


def pointer_in(bullet: str) -> Pointer | None:
    link = _POINTER.match(bullet)
    return Pointer(unquote(link[1]), " ".join(bullet[link.end() :].split())) if link else None
