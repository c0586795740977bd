"""The lines with which an agent proposes notes: `MEMORY: [kind:] sentence [(you said: "words")] [[replaces: note]]`."""

import re
from dataclasses import dataclass, replace

from notewell.notes.format.ending import Parts, parts_of, triggers_in
from notewell.notes.format.markdown import inert_lines, split_lines
from notewell.notes.format.model import KINDS

# An agent that copies a line of the index copies its bullet, its labels and its key too.
_INDEX_LINE = re.compile(r"(?:- )?(?:\([^()]{1,200}\) )?(?:[\w.-]{1,80} :: )?")
_KIND = re.compile(
    r"(?:kind[:=] ?)?[*_`]*(?:[\[(](\w{2,20})[\])]:?|([^\W\d_]{2,20})[*_`]*(?: ?: |：|:(?=[*_])))"
    r"(?:[*_]+(?= )|`(?= ))? *"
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
_LONGEST = 4000
_NOTHING = re.compile(
    r"(?i)\W*(?:(?:none|n/a|nothing(?: (?:new|lasting|here|to \w+|worth \w+))*)(?:\W*| ?[-–—,;:(].*)|one sentence\b.*)"
)
_QUOTE = re.compile(
    r"(?i)\s*[*_]*[(（](?:you|user|they|the user) (?:said|wrote|asked)[:,]?\s*(?P<quote>\S.*?)\s*[)）][^)）]*$"
)
_TRANSLATED = re.compile(r"""\s*[(（][^\W\d_][^()"“«:：]{1,24}[:：]\s*(?P<quote>["“«„「].*?)\s*[)）][\s.。*_`]*$""")
# It may stand before the quote or after it, and the words that it names may hold brackets.
_REPLACES = re.compile(r"(?i)\s*(?:\[replaces:\s*((?:[^\[\]]|\[[^\[\]]*\])*)\]|\(replaces:\s*([^()]*)\))")
_ENDING = re.compile(r"""(?i)\s*\[(in|when):\s*((?:"(?:[^"\\]|\\.)*+"|\[[^\[\]]*\]|[^\[\]])*+)\]""")


@dataclass(frozen=True, slots=True)
class Proposal:
    """`replaces` has the key or the words of a note that no longer holds. `evidence` is what its author quotes."""

    text: str
    kind: str = "fact"
    replaces: str = ""
    evidence: str = ""


def proposals_in(answer: str, marker: str) -> list[Proposal]:
    texts = ((match.string[match.end() :].strip(), match["wrap"] or "") for match in marks_in(answer, marker))
    found = (each for text, wrap in texts if len(text) <= _LONGEST for each in _proposals(text, wrap))
    return [*dict.fromkeys(each for each in found if re.search(r"\w", each.text) and not _NOTHING.fullmatch(each.text))]


def marks_in(answer: str, marker: str) -> list[re.Match[str]]:
    """The marker of each line that starts with one, outside code blocks."""
    if marker.rstrip(":") not in answer:
        return []
    lines = split_lines(answer)
    inert, start = inert_lines(lines), _start(marker)
    return [match for number, line in enumerate(lines) if number not in inert and (match := start.match(line))]


def with_translated_quote(proposal: Proposal) -> Proposal:
    """As it reads if what stands in brackets at its end is a quote, and "you said" is in another language."""
    parts = parts_of(proposal.text)
    if proposal.evidence or not (found := _TRANSLATED.search(parts.statement)):
        return proposal
    text = parts._replace(statement=parts.statement[: found.start()]).text
    return replace(proposal, text=text, evidence=_bare(found["quote"]))


def without_marked(answer: str, marker: str) -> str:
    start = _start(marker)
    return "\n".join(line for line in split_lines(answer) if not start.match(line))


def _start(marker: str) -> re.Pattern[str]:
    word, colon = re.escape(marker.removesuffix(":")), "[:：]" if marker.endswith(":") else ""
    plain, bold = word + colon, rf"(?P<bold>\*\*|__){word}(?:{colon}(?P=bold)|(?P=bold){colon})"
    return re.compile(rf" {{0,3}}(?:[-*] |\d\d?\. )?(?:{bold}|(?P<wrap>\*\*?|__?|`)?{plain})")


def _proposals(line: str, wrap: str) -> list[Proposal]:
    """One for each note that the line replaces."""
    named = [_INDEX_LINE.sub("", "".join(each), count=1).strip(" \"“”'`") for each in _REPLACES.findall(line)]
    named = [name for each in named for name in (each.split(", ") if " " not in each.replace(", ", "") else [each])]
    line = _REPLACES.sub("", line)
    ending = {name.lower(): value.strip() for name, value in _ENDING.findall(line)}
    when = ending["when"] if triggers_in(ending.get("when", "")) and "…" not in ending["when"] else ""
    text, evidence, kind = _INDEX_LINE.sub("", _ENDING.sub("", line).removesuffix(wrap), count=1), "", "fact"
    if quote := _QUOTE.search(text):
        text, evidence = text[: quote.start()], _bare(quote["quote"])
    if label := _KIND.match(text):
        name = (label[1] or label[2]).casefold()
        known = name if name in KINDS else next((k for k, start in _OTHER_NAMES.items() if re.match(start, name)), None)
        # "Docs: https://…" has no kind. With a quote, the line follows the protocol, where a kind comes first.
        if known or ((evidence or _TRANSLATED.search(text)) and label[0].islower()):
            text, kind = text[label.end() :], known or "preference"
    names = [each for each in named if not _NOTHING.fullmatch(each)] or [""]
    text = Parts(text.strip(), ending.get("in", "").strip("\"'`"), when).text if re.search(r"\w", text) else ""
    return [Proposal(text, kind, name, evidence) for name in names]


def _bare(quote: str) -> str:
    return re.sub(r"""^["“«„「']|["”»“」']\.?$""", "", quote).replace('\\"', '"')
