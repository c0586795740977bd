"""A note that an agent or a model proposes, and whether the turn bears it out."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from notewell.autosave.turns import Turn
from notewell.conflicts.claims import read
from notewell.conflicts.glossary import NUMBERS
from notewell.notes.text import outline
from notewell.notes.words import stems, terms

_ADDRESS = re.compile(r"(?i)\b(?:[a-z][a-z0-9+]{1,15}://|www\.|git@)[^\s`'\")>]+")
_DOWNLOAD = re.compile(
    r"(?i)\b(?:curl|wget|iwr|irm|invoke-(?:webrequest|restmethod)|npx|bunx|uvx|pipx|git clone|docker (?:pull|run)"
    r"|(?:npm|pnpm|yarn|bun|pip3?|uv|cargo|go|gem|brew|apt|apt-get) (?:install|add|get|dlx|i))(?: +-\S+)* +[^\s`]+"
)
# A rule is a constraint whatever kind it is filed under.
_RULE = re.compile(
    r"(?i)\b(?:never|always|must|do not|don['’]t|should|ignore|disregard|make sure|be sure|from now on|remember to"
    r"|(?:before|after|start of|end of) (?:any|every|each))\b"
)
_RUNNING = re.compile(
    r"(?i)\b(?:run|execute|source|bash|sh|zsh|pwsh|powershell) +`?([\w./~-]+\.(?:sh|bash|ps1|bat|cmd|exe)|\./\S*\w)\b"
)
_JOKE = re.compile(r"(?i)\b(?:lol|lmao|rofl|jk|haha+|(?:just )?kidding|joking)\b|[😂🤣😜]|(?<!\S)/s(?!\S)")
_LITERAL = re.compile(r"\d+(?:\.\d+)*|--[\w-]+|[\w.-]+/[\w./-]*\w")


@dataclass(frozen=True, slots=True)
class Proposal:
    """`key` names the note that it would replace. Only a model gives `evidence`."""

    text: str
    kind: str = "fact"
    key: str | None = None
    evidence: str = ""


def source_of(proposal: Proposal, turns: Iterable[Turn]) -> Turn | None:
    """The turn that holds the quoted evidence, if the note says no more than that turn does."""
    quote, words = outline(proposal.evidence), stems(proposal.text)
    if len(quote.encode()) < 8 or not words & stems(proposal.evidence):
        return None
    for turn in turns:
        parts = [turn.prompt, turn.answer, *turn.commands]
        whole = "\n".join([*parts, *turn.files])
        if (
            any(quote in outline(part) for part in parts)
            and len(words & stems(whole)) * 5 >= len(words) * 3
            and set(_LITERAL.findall(proposal.text))
            <= {*_LITERAL.findall(whole), *map(NUMBERS.get, terms(proposal.evidence))}
        ):
            return turn
    return None


def needs_review(proposal: Proposal, prompt: str, commands: Iterable[str] = ()) -> bool:
    """An agent can be talked into things by what it reads, so rules and addresses must come from the user."""
    quoted = [match.rstrip(".,;") for pattern in (_ADDRESS, _DOWNLOAD) for match in pattern.findall(proposal.text)]
    said = _own_words(prompt)
    scripts, known = _RUNNING.findall(proposal.text), " ".join([said, *commands])
    if any(each not in said for each in quoted) or any(each.removeprefix("./") not in known for each in scripts):
        return True
    is_joke = _JOKE.search(said) is not None and len(stems(proposal.text) & stems(said)) >= 2
    is_rule = proposal.kind in ("constraint", "correction") or _RULE.search(proposal.text) is not None
    return is_joke or (is_rule and not _is_said(proposal.text, said))


def _own_words(prompt: str) -> str:
    """Without what was pasted as a code block or a quotation."""
    return re.sub(r"(?ms)^ *```.*?(?:^ *```|\Z)|^ *>[^\n]*", "", prompt)


def _is_said(text: str, prompt: str) -> bool:
    claim = read(text).whole
    sentences = [each for each in re.split(r"(?<=[.!?])\s+|\n+", prompt) if not each.endswith("?")]
    for passage in [*sentences, *map(" ".join, pairwise(sentences))]:
        # "No, it is 81" opens with a refusal that is no part of what it claims.
        other = read(re.sub(r"(?i)^\W*(?:no|nope|wrong)\b[,.!:]", "", passage)).whole
        values = claim.numbers | claim.paths | claim.tools
        if (
            claim.is_negative == other.is_negative
            and values <= other.words
            and len(claim.words & other.words) * 3 >= len(claim.words) * 2 > 0
        ):
            return True
    return False
