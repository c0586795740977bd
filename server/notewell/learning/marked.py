"""The lines with which an agent proposes notes: `MEMORY: [kind:] sentence [(you said: "exact words")]`."""

import re
from dataclasses import dataclass

from notewell.notes.markdown import inert_lines, split_lines
from notewell.notes.model import KINDS

# An agent that copies a line of the index copies its bullet, its labels and its key too.
_INDEX_LINE = re.compile(r"(?:- )?(?:\([^()]{1,200}\) )?(?:[\w.-]{1,80} :: )?")
_KIND = re.compile(
    r"(?:kind[:=] ?)?[*_`]*(?:[\[(](\w{2,20})[\])]:?|([^\W\d_]{2,20})[*_`]*(?: ?: |：|:(?=[*_])))[*_` ]*"
)
# Agents make up kinds, and translate them. Each line is a kind, and how other words for it begin.
_OTHER_NAMES = {
    "constraint": "rule|requirement|convention|policy|restri|regla|regra|regel|règle|contrainte"
    "|правило|огранич|规则|约束",
    "preference": "pref|préf|style|habit|workflow|feedback|vorliebe|präferenz|предпочт|偏好",
    "decision": "deci|déci|choice|entscheid|решение|决定|决策",
    "correction": "corre|korrekt|исправ|поправ|纠正",
    "tooling": "tool|stack",
    "fact": "fact|goal|tip|note|project|user|context|lesson|info|kind|hecho|fato|fait|fakt|факт|事实",
}
_NOTHING = re.compile(r"(?i)\W*(?:none|n/a|nothing(?: to \w+| new)?|one sentence(?: in their language)?)\W*")
_QUOTE = re.compile(
    r"""(?i)\s*[*_]*[(（](?:(?:you|user|they|the user) (?:said|wrote|asked)[:,]?"""
    r"""|[^\W\d_][^()"“«:：]{1,24}[:：](?=\s*["“«„「]))"""
    r"""\s*(?P<quote>\S.*?)\s*[)）][\s.。*_`]*$"""
)


@dataclass(frozen=True, slots=True)
class Proposal:
    """`key` names the note that it would replace. `evidence` is what its author quotes for it."""

    text: str
    kind: str = "fact"
    key: str | None = None
    evidence: str = ""


def proposals_in(answer: str, marker: str) -> list[Proposal]:
    """Of the lines that start with the marker, outside code blocks."""
    if marker.rstrip(":") not in answer:
        return []
    lines = split_lines(answer)
    inert, start = inert_lines(lines), _start(marker)
    marked = (start.match(line) for number, line in enumerate(lines) if number not in inert)
    found = (_proposal(match.string[match.end() :][:4000].strip(), match["wrap"] or "") for match in marked if match)
    return list(
        dict.fromkeys(each for each in found if re.search(r"\w", each.text) and not _NOTHING.fullmatch(each.text))
    )


def without_marked(answer: str, marker: str) -> str:
    start = _start(marker)
    return "\n".join(line for line in split_lines(answer) if not start.match(line))


def _start(marker: str) -> re.Pattern[str]:
    word, colon = re.escape(marker.removesuffix(":")), "[:：]" if marker.endswith(":") else ""
    plain, bold = word + colon, rf"(?P<bold>\*\*|__){word}(?:{colon}(?P=bold)|(?P=bold){colon})"
    return re.compile(rf" {{0,3}}(?:[-*] |\d\d?\. )?(?:{bold}|(?P<wrap>\*\*?|__?|`)?{plain})")


def _proposal(line: str, wrap: str) -> Proposal:
    text, evidence, kind = _INDEX_LINE.sub("", line.removesuffix(wrap), count=1), "", "fact"
    if quote := _QUOTE.search(text):
        text, evidence = text[: quote.start()], re.sub(r"""^["“«„「']|["”»“」']\.?$""", "", quote["quote"])
    if label := _KIND.match(text):
        name = (label[1] or label[2]).casefold()
        known = name if name in KINDS else next((k for k, start in _OTHER_NAMES.items() if re.match(start, name)), None)
        # "Docs: https://…" has no kind. With a quote, the line follows the reminder, where a kind comes first.
        if known or (evidence and label[0].islower()):
            text, kind = text[label.end() :], known or "preference"
    return Proposal(text.strip(), kind, evidence=evidence.replace('\\"', '"'))
