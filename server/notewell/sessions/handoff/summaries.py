"""What a prompt asks, and what an answer says was done and is left, each in a few lines."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from notewell.notes.format.markdown import inert_lines, split_lines
from notewell.notes.format.text import one_line
from notewell.notes.format.words import query_terms
from notewell.sessions.language import prose, rule_likeness

# A prompt of these words alone steers the conversation, and asks for nothing new.
_STEERING = """hi hello hey yes yeah yep ok okay sure great good nice cool fine perfect awesome excellent lovely
    amazing looks look sounds right go ahead continue proceed resume carry keep going try retry next now done work works
    worked job thanks thank thx ty cheers bye goodbye see ya later tomorrow today tonight night day morning evening
    weekend monday week lot help helpful appreciate really everything well talk soon call stop stopping enough signing
    pick left last previous session task time back ill catch rest leave wrap heading home lunch claude codex gemini
    agent finish one y n muchas gracias adios obrigado obrigada merci beaucoup danke schön grazie спасибо большое пока
    да давай хорошо отлично продолжай продолжи sim si sí continua continúa weiter"""
_GOODBYE = re.compile(
    r"(?i)\b(?:thanks?|thx|ty|cheers|(?:good)?bye|see (?:you|ya)|good ?night|that['’]?s (?:all|it)"
    r"|call it a|signing off"
    r"|(?:done|enough|stop\w*(?: here)?) for (?:today|now|the day)|gracias|obrigad[oa]|merci|danke|grazie|спасибо)\b"
    r"|谢谢|ありがとう|감사"
)
_GOING_ON = re.compile(
    r"(?i)\b(?:continue|resume|carry on|go on|keep going|pick up|left off|where were we|contin[uú]a"
    r"|weiter|продолж\w+)\b|继续|続け"
)
_OF_WHAT_IS_LEFT = re.compile(
    r"(?i)\b(?:next(?: \w+)? steps?|what['’]?s (?:next|left)|what (?:is left|remains)|up next"
    r"|next up|to[- ]?dos?|remaining"
    r"|still (?:to|need\w*|missing|open|failing|pending)|not (?:yet )?(?:done|finished|implemented)|outstanding"
    r"|pending|open (?:items|questions|issues)|follow[- ]ups?|unfinished|known issues|blocke(?:rs?"
    r"|d)|you(?:['’]ll)? need to"
    r"|próximos pas[os]os?|следующ\w+ шаг\w*|осталось|nächste schritte|prochaines étapes)\b"
    r"|^\W*(?:next|left)\W*$|下一步"
)
_IS_LEFT = re.compile(
    r"(?i)^\W*(?:next|left|remaining|to[- ]?do)\b[^.:]{0,20}[:,]|\b(?:next steps? (?:is|are|would"
    r"|will)|remains? to|still to do"
    r"|still (?:needs?|fails?|failing|missing)|not (?:yet )?(?:been )?(?:done|implemented|run|tested)|(?:is|are) left"
    r"|(?:have|has|did|could)(?:n['’]t| not) (?:yet|run|test|finish|verif)\w*)\b"
)
_OFFER = re.compile(r"(?i)\?\W*$|^if you(?:['’]d)? (?:want|like)")
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)])\s")
_HEADING = re.compile(r"\s*(?:#{1,6} |(?:\d\. )?\W{0,3}\*\*[^*]+\*\*\W{0,2}$|(?![-*+•] ).{0,80}:\**$)")
_OF_THE_RESULT = re.compile(r"(?i)\W*(?:\d\. )?(?:summary|result|current (?:work|stat\w+)|conclusion)\b")
_FILLER = re.compile(
    r"(?i)^(?:perfect|great|excellent|awesome|sure|absolutely|you['’]re (?:absolutely )?right)[!.]$|anything else"
    r"|^here['’]s (?:a summary of )?what .{0,30}:$"
)
_NARRATION = re.compile(r"(?i)(?:(?:now|first|next),? )?(?:let me (?!know)|i['’]ll |i need to )")
_PICTURE = re.compile("[\u2600-\u27bf\ufe0f\U0001f100-\U0001faff]")


class Answer(NamedTuple):
    done: str
    left: str


def request_in(sentences: Sequence[str]) -> str:
    """Nothing if the prompt only greets, agrees, thanks or says to go on."""
    text = " ".join(sentences)
    if len(text.encode()) < 8 or not _beyond_steering(text):
        return ""
    # People tell the story first, and what they want at its end.
    return text if len(text) <= 400 else f"{one_line(text, 240)} {text[-160:].partition(' ')[2]}"


def title_in(prompt: str) -> str:
    """The title of a document that a prompt holds, such as a plan, unless it reads as an order."""
    heading = re.search(r"(?m)^#{1,2} (\S.{0,120})$", prompt)
    return f' "{heading[1].strip()}"' if heading and rule_likeness.weight(heading[1]) <= 0 else ""


def is_goodbye(sentences: Sequence[str]) -> bool:
    text = " ".join(sentences)
    is_all = len(_beyond_steering(text)) <= 1 and not text.endswith(("?", "？"))
    return (
        is_all and _GOODBYE.search(text) is not None and not re.search(r"(?i)\b(?:yes|go ahead|proceed|do it)\b", text)
    )


def goes_on(sentences: Sequence[str]) -> bool:
    """Whether the prompt only says to go on with earlier work."""
    return _GOING_ON.search(" ".join(sentences)) is not None and not request_in(sentences)


def read_answer(text: str) -> Answer:
    lines = split_lines(text)
    inert = inert_lines(lines)
    lines = [line for number, line in enumerate(lines) if number not in inert and re.search(r"\w", line)]
    lines = [line for line in lines if not line.lstrip().startswith(("|", "```", "~~~", "<"))]
    headings = [number for number, line in enumerate(lines) if _HEADING.match(line)]
    sections = [_section(lines, start) for start in headings if _OF_WHAT_IS_LEFT.search(lines[start])]
    sections = [section for section in sections if len(section) > 1]
    rest = [number for number in range(len(lines)) if not any(number in section for section in sections)]
    said = _sentences([lines[number] for number in rest])
    if sections:
        left = _sentences([lines[number] for number in sorted({*sections[-1][1:], *sections[0][1:]})])
    else:
        left = _open_ends([lines[number] for number in rest], said)
    result = next((start for start in headings if _OF_THE_RESULT.match(lines[start]) and start in rest), 0)
    if len(" ".join(said)) > 800 and result:
        said = [*said[:1], *_sentences([lines[number] for number in rest if number > result])]
    said = [each for each in dict.fromkeys(said) if each not in left and not _FILLER.search(each)]
    # Some agents' answers hold all that they said while they worked. The result comes after that.
    narrated = max((number + 1 for number, each in enumerate(said[:-3]) if _NARRATION.match(each)), default=0)
    return Answer(one_line(" ".join(said[narrated:]), 800), one_line(" ".join(left), 600))


def _beyond_steering(text: str) -> set[str]:
    return {*query_terms(text)}.difference(_STEERING.split())


def _section(lines: Sequence[str], start: int) -> range:
    """A heading reaches to the next of its level. A lead-in reaches to the end of its list."""
    level = re.match(r"\s*(#*)", lines[start])
    depth = len(level[1]) if level else 0

    def belongs(number: int) -> bool:
        if depth:
            return not re.match(rf"\s*#{{1,{depth}}} ", lines[number])
        is_part_of_an_item = _ITEM.match(lines[number]) is not None or lines[number].startswith(" ")
        return is_part_of_an_item or (number == start + 1 and not lines[number].startswith("#"))

    return range(start, start + 1 + len([*takewhile(belongs, range(start + 1, len(lines)))]))


def _open_ends(lines: Sequence[str], said: Sequence[str]) -> list[str]:
    """Without a list of what is left: the lines that say so, or else a closing question."""
    left = [each for line in lines if _IS_LEFT.match(line) for each in _sentences([line])]
    left += [each for each in said if _IS_LEFT.search(each) and each not in left]
    return left or [each for each in said[-2:] if _OFFER.search(each) and not _FILLER.search(each) and len(said) > 1]


def _sentences(lines: Sequence[str]) -> list[str]:
    """Without Markdown's decoration, and each with a mark at its end."""
    found = []
    for line in lines:
        line = re.sub(r"^\s*(?:#{1,6} |>|[-*+•] (?:\[[ xX]\])?|\d{1,2}[.)] )|\*\*", "", line[:2000])
        line = _PICTURE.sub("", re.sub(r"\[([^\[\]]{0,200})\]\([^()\s]*\)", r"\1", line)).strip()
        found += prose.sentences(line if line.endswith((*".!?:;…。！？", '."', ".)")) else f"{line}.")
    return found
