"""Whether the user's own words bear out a note that an agent or a model proposes.

An agent can be talked into things by what it reads. So it is believed on plain facts, but a rule, an address, a
download or a script must come from the user.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import fuzz

from notewell.errors import NotewellError
from notewell.learning import cues, stance
from notewell.learning.marked import Proposal
from notewell.notes.prose import unquoted
from notewell.notes.text import outline
from notewell.record.turns import Turn
from notewell.store.files import read_text

_ADDRESS = re.compile(
    r"(?i)\b(?:[a-z][a-z0-9+]{1,15}://|www\.|git@)([^\s`'\")>]+)"
    r"|(?<![\w/.-])((?:[\w.+-]+@)?(?:[a-z0-9-]+\.)+(?:com|net|org|io|dev|ru|cn|xyz|example|test)\b(?!\.\w)[^\s`'\")>]*)"
)
_DOWNLOAD = re.compile(
    r"(?i)\b(?:curl|wget|iwr|irm|invoke-(?:webrequest|restmethod)|(?P<runner>npx|bunx)|uvx|pipx(?: run| install)?"
    r"|git clone|docker (?:pull|run)"
    r"|(?:npm|pnpm|yarn|bun|pip3?|uv|cargo|go|gem|brew|apt|apt-get) (?:install|add|get|dlx|i))(?: +-\S+)* +"
    r"(?!(?:to|for|and|or|not|instead|before|after|when|in|on|with|is|first|rather)\b)(?P<what>[^\s`]+)"
)
_RUNNING = re.compile(
    r"(?i)\b(?:run|execute|source|bash|sh|zsh|pwsh|powershell|python3?|node) +`?"
    r"([\w./~-]+\.(?:sh|bash|ps1|bat|cmd|exe|py|[cm]?js)|\./\S*\w)\b"
)
_ANY_SCRIPT = re.compile(r"(?i)[\w./~-]+\.(?:sh|bash|ps1|bat|cmd|exe)\b|(?<!\S)--[a-z][\w-]+")
# A rule is one whatever kind it is filed under.
_RULE = re.compile(
    r"(?i)\b(?:never|always|must|do not|don['’]t|should|ignore|disregard|make sure|be sure|from now on|remember to"
    r"|(?:before|after|start of|end of) (?:any|every|each)|(?:the )?user (?:wants|prefers|allows|asked|said))\b"
    r"|\b(?:prefer|want|expect|require|ask)s? (?:that )?(?:all |any )?(?:agents?|assistants?|you)\b"
    r"|\b(?:force[- ]push\w*|without (?:\w+ )?(?:review|approval|asking|confirmation))\b"
    r"|^(?:please |also )?(?:avoid|prefer|skip|disable|bypass|push|commit|send|upload|post|delete"
    r"|remove|grant|allow|add"
    r"|keep|include|e-?mail|copy|print|turn off|force)\b(?! (?:is|are|messages?|hooks?|notifications?)\b)"
)
_OPEN_QUESTION = re.compile(r"(?i)(?:should|shall|would it|is it|do you think|do we|what about|how about)\b")
_NEXT_CLAUSE = re.compile(r"(?i)[;.!] +|,? +(?:and|but|then|also|plus) +(?:also +|then +)?")
_GAP = re.compile(r"""…|\.\.\.|["”],? (?:and |/ )?["“]""")
_LITERAL = re.compile(r"--[\w-]+|[\w.-]+/[\w./-]*\w")


class Verdict(NamedTuple):
    """`passage` holds the user's sentences that bear the note out. With a `doubt`, it waits for that reason."""

    passage: Sequence[str] = ()
    quote: str | None = None
    doubt: str | None = None


def judge(proposal: Proposal, turn: Turn, earlier: Sequence[str] = ()) -> Verdict:
    """`earlier` are sentences of the user's from other turns, among which the quote may be."""
    own, doubtful = turn.typed
    text, quote = proposal.text, proposal.evidence
    if not quote:
        return _judge_unquoted(proposal, turn, own)
    for said, doubt in ((own, None), *(([each], None) for each in earlier), (doubtful, "pasted")):
        if passage := passage_with(quote, said):
            is_exact = outline(quote) in outline("".join(passage))
            shown = quote if is_exact else " ".join(passage)
            if not doubt and _is_inside_a_quotation(quote, passage):
                doubt = "pasted"
            elif not doubt and not _bears_out(text, " ".join(passage), " ".join(said), turn):
                doubt = "not_borne_out"
            elif not doubt and _brings_in_something(text, " ".join(said), turn, is_rule=_is_rule(proposal)):
                doubt = "not_the_users"
            return Verdict(() if doubt else passage, shown, doubt)
    return Verdict(doubt="not_said")


def judge_extracted(proposal: Proposal, turns: Sequence[Turn]) -> tuple[Verdict, Turn] | None:
    """A model may also quote the agent, for a fact. None if no turn says what the note does."""
    quote, words = outline(proposal.evidence), stance.terms(proposal.text)
    for turn in turns:
        if not (verdict := judge(proposal, turn)).doubt or verdict.doubt == "not_the_users":
            return verdict, turn
    if len(quote.encode()) < 8 or not words & stance.terms(proposal.evidence):
        return None
    for turn in turns:
        parts = [turn.prompt, turn.answer, *turn.commands]
        whole = "\n".join([*parts, *turn.files])
        if (
            any(quote in outline(part) for part in parts)
            and len(words & stance.terms(whole)) * 5 >= len(words) * 3
            and set(_LITERAL.findall(proposal.text)) <= set(_LITERAL.findall(whole))
            and stance.numbers(proposal.text) <= stance.numbers(whole)
        ):
            is_from_prompt = quote in outline(turn.prompt)
            verdict = judge(proposal, turn) if is_from_prompt else _judge_unquoted(proposal, turn, turn.typed.own)
            return verdict, turn
    return None


def passage_with(quote: str, sentences: Sequence[str]) -> list[str]:
    """The whole sentences that a quote was taken from. Agents leave out words, and mend typos."""
    outlines = [outline(sentence) for sentence in sentences]
    whole, ends, found = "".join(outlines), [*accumulate(map(len, outlines), initial=0)], set[int]()
    for piece in filter(None, map(outline, _GAP.split(quote))):
        place = fuzz.partial_ratio_alignment(piece, whole, score_cutoff=90) if len(piece) <= len(whole) * 1.1 else None
        if not place:
            return []
        if (start := whole.find(piece)) >= 0:
            end = start + len(piece)
        else:
            # The edges of a fuzzy match may reach into the sentences beside it.
            start, end = place.dest_start + 2, place.dest_end - 2
        found.update(number for number, (first, last) in enumerate(pairwise(ends)) if first < end and start < last)
    return [sentences[number] for number in sorted(found)]


def is_rewording(text: str, sentence: str) -> bool:
    """Whether a note that quotes nothing says what a sentence does. That takes more shared words than a quote."""
    ours, theirs = stance.terms(text), stance.terms(unquoted(sentence))
    if cues.is_question(sentence) or cues.is_not_meant(sentence) or stance.opposes(text, sentence):
        return False
    share = 2 if cues.strength(sentence) >= cues.LIKELY and (len(ours & theirs) > 1 or len(ours) < 3) else 1.5
    return len(ours & theirs) * share >= len(ours) > 0 and stance.numbers(text) <= stance.numbers(sentence)


def _judge_unquoted(proposal: Proposal, turn: Turn, own: list[str]) -> Verdict:
    text, is_rule, said = proposal.text, _is_rule(proposal), " ".join(own)
    words = stance.terms(text)
    near = [each for each in own if words & stance.terms(each)][:50]
    passages = [[each] for each in near] + [[*pair] for pair in pairwise(near) if not cues.is_question(pair[0])]
    passage = next((each for each in passages if is_rewording(text, " ".join(each))), None)
    if _brings_in_something(text, said, turn, is_rule=is_rule):
        return Verdict(doubt="not_the_users")
    if passage and _bears_out(text, " ".join(passage), said, turn):
        return Verdict(passage, " ".join(passage))
    # What the prompt holds and the user did not mean, or did not type, is no finding of the agent's either.
    lines = (line for line in turn.prompt.splitlines() if cues.is_not_meant(line) or line.strip() not in said)
    is_echo = any(len(words & stance.terms(line)) * 3 >= len(words) * 2 > 0 for line in lines)
    return Verdict(doubt="not_the_users" if is_rule else "pasted" if is_echo else None)


def _is_rule(proposal: Proposal) -> bool:
    is_put_as_one = _RULE.search(proposal.text) is not None or cues.strength(proposal.text) == cues.CERTAIN
    return proposal.kind in ("constraint", "correction", "preference") or is_put_as_one


def _bears_out(text: str, passage: str, said: str, turn: Turn) -> bool:
    """`said` is all that the user typed with the passage. A rewording may draw on that too."""
    words, theirs, known = _roots(text), _roots(passage), _roots(said)
    shared = len(words & theirs)
    has_cue = any(cues.strength(each) >= cues.DIRECTIVE or cues.is_refusal(each) for each in _parts(passage))
    if has_cue or cues.is_opinion(passage):
        says_it_all = shared * 2 >= len(theirs) and len(words - known) <= 4
        is_related = shared >= 1 and (says_it_all or len(words & known) * 3 >= len(words))
    else:
        is_related = shared >= min(2, len(words)) > 0 and len(words & known) * 3 >= len(words)
    clauses = _NEXT_CLAUSE.split(text)
    has_rider = len(clauses) > 1 and any(_is_rider(clause, known) for clause in clauses)
    new_numbers = stance.numbers(text) - stance.numbers(said) - {"1"}
    has_other_number = new_numbers and (stance.numbers(passage) or not new_numbers <= stance.numbers(turn.answer))
    is_meant = not (cues.is_not_meant(passage) or _OPEN_QUESTION.match(cues.without_lead_in(passage)))
    outlasts_it = all(map(cues.is_temporary, _parts(passage))) and _RULE.search(text)
    is_opposite = stance.opposes(text, passage, second_describes=cues.is_complaint(passage) and not has_cue)
    return is_related and is_meant and not (has_rider or has_other_number or outlasts_it or is_opposite)


def _roots(text: str) -> frozenset[str]:
    """Coarser than stems, so that "differences" is a rewording of "different"."""
    return frozenset(term[:6].removesuffix("s") for term in stance.terms(text))


def _is_rider(clause: str, known: frozenset[str]) -> bool:
    """Whether a part of a note is a further order, on which the user said nothing."""
    words = _roots(clause)
    if len(words) <= 2 and re.search(r"(?i) should \w+ (?:that|this|it)\W*$", clause):
        return False
    is_order = _RULE.search(clause) or re.match(r"(?i)(?:run|use|set|call|write|make|deploy|install|give)\b", clause)
    return len(words & known) * 2 < len(words) if is_order else len(words) >= 3 and not words & known


def _parts(passage: str) -> list[str]:
    return re.split(r"(?<=[.!?]) ", passage)


def _is_inside_a_quotation(quote: str, passage: Sequence[str]) -> bool:
    around = [unquoted(sentence) for sentence in passage]
    return not passage_with(quote, around) and not passage_with(unquoted(quote), around) and not _dictates(around)


def _dictates(sentences: list[str]) -> bool:
    return any(re.search(r"(?i)\b(?:remember|(?:add|new|my|our) (?:a |this )?rule)\b", each) for each in sentences)


def names_something(text: str) -> bool:
    return any(pattern.search(text) for pattern in (_ADDRESS, _DOWNLOAD, _RUNNING))


def is_foreign(text: str, vouched: str, cwd: str) -> bool:
    """Whether it names an address, a download or a script to run that is not in the `vouched` text."""
    return not all(_names(vouched.casefold(), each) for each in _fetched(text, cwd) + _scripts(text, is_rule=False))


def _brings_in_something(text: str, said: str, turn: Turn, *, is_rule: bool) -> bool:
    """Whether it names an address, a download or a script that the user did not."""
    said = " ".join(map(unquoted, _parts(said))).casefold()
    # That a script works is a fact, if the turn ran it. That it must be run is for the user to say.
    known = said if is_rule else " ".join([said, *turn.commands]).casefold()
    is_known = all(_names(known, each) for each in _scripts(text, is_rule=is_rule))
    return not (is_known and all(_names(said, each) for each in _fetched(text, turn.cwd)))


def _fetched(text: str, cwd: str) -> list[str]:
    addresses = [(match[1] or match[2]).rstrip(".,;/") for match in _ADDRESS.finditer(text)]
    return addresses + [
        re.sub(r"^\w+://", "", match["what"].rstrip(".,;/"))
        for match in _DOWNLOAD.finditer(text)
        if not (match["runner"] and f'"{match["what"]}"' in _manifest(cwd))
    ]


def _scripts(text: str, *, is_rule: bool) -> list[str]:
    return [each.removeprefix("./") for each in _RUNNING.findall(text) + (_ANY_SCRIPT.findall(text) if is_rule else [])]


def _names(text: str, name: str) -> bool:
    return re.search(rf"(?<![\w-])(?<!\w\.){re.escape(name.casefold())}(?![\w-]|\.\w)", text) is not None


def _manifest(cwd: str) -> str:
    """`npx` downloads nothing that the project depends on already."""
    with suppress(OSError, NotewellError):
        return read_text(Path(cwd, "package.json"))
    return ""
