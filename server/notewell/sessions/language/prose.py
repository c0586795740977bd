"""Which of a prompt the user typed, as opposed to what they pasted or what their agent sent in their place."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from notewell.notes.format.text import one_line, visible
from notewell.sessions.language.injected import without_injected

# What stands where the middle of a long text was left out.
CUT = "\n…\n"

# Agents send these through the prompt hook, with no field that marks them.
_NOT_TYPED = re.compile(
    r"(?i)<(?:task|system|subagent|agent|background|teammate|channel|hook|scheduled)[\w-]*[\s>]|\w*\s?hook feedback:"
    r"|\[(?:system|terminal|request interrupted)|this session is being continued|caveat: the messages"
    r"|base directory for this skill|# agents\.md instructions|another language model started"
)
# Codex puts the editor's state or the attached files before the prompt, and Gemini the files that it names after it.
_AROUND = re.compile(r"(?s)\A\s*# .*?## My request for Codex:|--- Content from referenced files.*")
_SLASH_COMMAND = re.compile(r"\A/[\w:-]+(?=\s|$)")
_FENCED = re.compile(r'(?s)(`{3,}+|~{3,}+|""").*?(?:\1|\Z)')
_OPENING_TAG = re.compile(r"(?m)(?:^[ \t]*+<([A-Za-z][\w-]*+)|<([A-Za-z]++[_-][\w-]++))[^<>\n]{0,300}>")
_BLOCK = "\n\0\n"

_LOG = re.compile(
    r"^\W{0,3}(?:\d{4}[-/]\d\d[-/]\d\d[T ]\d|(?:\w{3} +\d+ )?\d\d?:\d\d:\d\d)|\b(?:ERROR"
    r"|WARN(?:ING)?|INFO|DEBUG|FATAL)[\[\]: ]"
    r"|^(?:FAIL|PASS|Traceback|npm (?:ERR|WARN|error|warn|notice)|Caused by|remote:|hint:|From: |Subject: )"
    r"|^(?:[\w.]*(?:Error|Exception)|error|warning|fatal)(?:\[\w+\])?:|^at \S+.*[:)]\d*$|^File \"|\.\w{1,4}:\d+[: ]"
    r"|^(?:\$|PS [A-Z]:\S*>|\S+@\S+.*[$%#]) |^\[[\w:./ -]{1,30}\] |^[✓✔✗✘✕●⏺⎿│├└╭╰┌━─⚠❌✅]|^…$"
)
_CODE = re.compile(
    r"[{};]$|^[}\])]|^(?:import|from|export|const|let|var|def|class|func|return) .*[=(\"':]|^(?://|/\*|<\w|</|\||@@|#!)"
    r"|^[\w.\"'-]+ ?(?:=|:=) ?\S|^\"[^\"]+\":"
)
_PASTED_THING = (
    r"logs?|outputs?|errors?|warnings?|messages?|e-?mails?|page|issue|comments?|feedback|response|reply|report|review"
    r"|readme|docs?|text|trace|results?|transcript|ticket|article|prompt|summary|snippet|contents?"
)
_ANNOUNCES_A_PASTE = re.compile(
    rf"(?i)\b(?:here['’]?s|here (?:is|are)|below|following|pasted?|got|getting|see|this|these|from)\b[^.:!?]{{0,50}}"
    rf"\b(?:{_PASTED_THING})\b[^.:!?]{{0,60}}(?::(?=\s|$)|(?<=below)\.?$)|^(?:\w+ )?(?:{_PASTED_THING}):(?=\s|$)"
    r"|\b(?:says?|said|wrote|reads|prints|printed|shows|sent|replied|told me)(?: me)?(?: this)?:(?=\s|$)"
    r"|\b(?:summari[sz]e|sum|translate|explain|read|review|fix|look at|check|proofread) th(?:is"
    r"|ese)\b[^.:]{0,30}:(?=\s|$)"
    r"|\b(?:print(?:s|ed)|says|said|wrote|sent|got|received|copied|pasted|forwarded)(?: me)? th(?:is|ese)\b"
    r"(?: from\b[^.:!]{0,80})?$"
)
# A letter that starts after the prompt's first line is somebody else's.
_SALUTATION = re.compile(r"(?i)(?:hi|hello|hey|dear)(?: [\w.-]+){0,3}[,:]$")
# Each item of a list under such a line is a rule, and means that only together with it.
RULES_FOLLOW = (
    r"(?:[\w ,]{0,50}\bremember (?:these|them)(?: rules)?"
    r"|(?:(?:some|a few|my|our|the|house|ground|new) )*rules (?:for|in) (?:this|our) (?:repo|repository|project)):"
)
_LEADS_RULES = re.compile(
    rf"(?i)(?:{RULES_FOLLOW}|(?:always|never|remember|from now on|going forward)(?:,? please)?:)$"
)
# A sentence that opens like this limits the one before it.
_AFTERTHOUGHT = re.compile(
    r"(?i)(?:unless|except|(?:but )?only (?:if|when)"
    r"|(?:(?:but|that['’]?s|that is|this is) )*(?:just|only) (?:for (?:today|now|this)|this (?:once|time)|until))\b"
)
_HEADING = re.compile(r"(?m)^#{1,6} \S")
_BULLET = re.compile(r"^(?:[-*+•]|\d{1,2}[.)]|#{1,6})\s+(?:\[[ xX]\] )?")
_QUOTATION = re.compile(r"\"[^\"]{1,400}\"|“[^”]{1,400}”|«[^»]{1,400}»|(?<!\w)['‘](?=\w).{12,400}?['’](?!\w)")
_SENTENCE_END = re.compile(
    rf"`[^`]{{1,200}}`|{_QUOTATION.pattern}|\b(?:e\.g|i\.e|vs|etc)\.|(?P<end>(?<!\s)[.!?]++[)\"”]?\s+|\s\.\s+|[。！？]++"
    r"|(?<=[a-z]{3})\.(?=I ))"
)


class Prose(NamedTuple):
    """A prompt's sentences. The `doubtful` ones stand after or among pasted text, so they may be part of it.

    The `closing` ones among those follow a log or code, and an empty line. They are likely to be the user's again.
    """

    own: list[str]
    doubtful: list[str]
    closing: list[str]


@lru_cache(2)
def read(prompt: str) -> Prose:
    """Each step of auto-save asks for it, so the result is shared. Do not change it."""
    text, prose = without_injected(visible(prompt.replace("\r\n", "\n").replace("\r", "\n"))), Prose([], [], [])
    if _NOT_TYPED.match(text):
        return prose
    text = _without_blocks(_SLASH_COMMAND.sub("", without_wrappers(text)))
    # Few people type a document with headings into a chat.
    first_heading = headings[0].start() if len(headings := [*_HEADING.finditer(text)]) > 1 else len(text)
    for part, is_doubted in ((text[:first_heading], False), (text[first_heading:], True)):
        for line, is_own in _lines(part):
            (prose.own if is_own and not is_doubted else prose.doubtful).extend(sentences(line))
    if prose.doubtful and first_heading == len(text):
        prose.closing.extend(_closing(text, {*prose.doubtful}))
    return prose


def _closing(text: str, doubtful: set[str]) -> list[str]:
    """A paste that has paragraphs of prose may go on with more of them."""
    paragraphs = [each.strip("\n").split("\n") for each in re.split(r"\n\s*\n", text)]
    is_prose = [all(_kind_of(line) == "prose" for line in lines) for lines in paragraphs]
    end = max((number + 1 for number, each in enumerate(is_prose) if not each), default=len(paragraphs))
    said = [[each for line in lines for each in sentences(_BULLET.sub("", line.strip()))] for lines in paragraphs]
    if any(is_prose[number] and doubtful.intersection(said[number]) for number in range(end)):
        return []
    return [each for some in said[end:] for each in some if each in doubtful]


def plain_form(sentence: str) -> str:
    """As patterns read it: in lower case, and without quotations, apostrophes and emphasis."""
    return re.sub(r"['’*]", "", unquoted(sentence).casefold())


def without_wrappers(prompt: str) -> str:
    return _AROUND.sub("", prompt)


def sentences(line: str) -> list[str]:
    """It splits inside no quotation and no code span."""
    ends = [match.end() for match in _SENTENCE_END.finditer(line) if match["end"]]
    ends = [end for end in ends if not _AFTERTHOUGHT.match(line, end)]
    found = (one_line(line[start:end]) for start, end in zip([0, *ends], [*ends, len(line)], strict=True))
    return [sentence for sentence in found if re.search(r"[^\W\d_]", sentence)]


def unquoted(sentence: str) -> str:
    """Without the quotations of three words or more, which are someone else's."""
    return _QUOTATION.sub(lambda match: '"…"' if match[0].count(" ") >= 2 else match[0], sentence)


def with_short_blocks(prompt: str, length: int) -> str:
    """Shortens long code blocks by whole lines, so that a cut through the prompt need not fall inside one."""

    def shorten(block: re.Match[str]) -> str:
        start, end = block[0][: length // 2].rpartition("\n")[0], block[0][-length // 2 :].partition("\n")[2]
        return f"{start}{CUT}{end}" if len(block[0]) > length and start and end else block[0]

    return _FENCED.sub(shorten, prompt)


def _without_blocks(text: str) -> str:
    """A tag reaches to the last of its closing tags, so that what it holds cannot end it early."""
    pieces, done, unclosed = [], 0, set[str]()
    for opening in _OPENING_TAG.finditer(text):
        name = opening[1] or opening[2]
        if opening.start() >= done and name not in unclosed:
            if (closing := text.rfind(f"</{name}>", opening.end())) < 0:
                unclosed.add(name)
            else:
                pieces.append(text[done : opening.start()])
                done = closing + len(name) + 3
    text = _FENCED.sub(_BLOCK, _BLOCK.join([*pieces, text[done:]]))
    return re.sub(r"(?m)^ {0,3}>.*", "\0", text)


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """The lines that are prose, and whether each is surely the user's."""
    # A paste without a fence has no visible end, so all that follows it is in doubt.
    is_announced = has_paste = False
    lead_in = ""
    runs = groupby(text.split("\n"), lambda line: "\0" if line == "\0" else bool(line.strip()))
    for number, (kind, lines) in enumerate((kind, [*lines]) for kind, lines in runs if kind):
        if kind == "\0":
            is_announced = False
            continue
        kinds = [_kind_of(line) for line in lines]
        is_pasted = "log" in kinds or kinds.count("code") >= 3
        for place, line in enumerate(lines):
            is_first = not (number or place)
            has_paste |= is_announced or (is_pasted and not (is_first and kinds[0] == "prose"))
            if kinds[place] != "prose":
                continue
            is_item, line = _BULLET.match(line.strip()), _BULLET.sub("", line.strip())
            has_paste |= not is_first and _SALUTATION.match(line) is not None
            if is_item:
                line = lead_in + line
            else:
                lead_in = f"{line} " if _LEADS_RULES.match(line) else ""
            announcement = None if has_paste else _ANNOUNCES_A_PASTE.search(line)
            cut = announcement.end() if announcement else len(line)
            yield line[:cut], not has_paste
            yield line[cut:], False
            is_announced = announcement is not None
            has_paste |= cut < len(line)


def _kind_of(line: str) -> str:
    text = _BULLET.sub("", line.strip())
    start = re.sub(r"`[^`]*`|\[redacted\]", "x", unquoted(text[:600]))
    # An error that is named in the middle of a sentence leaves it a sentence.
    if (sign := _LOG.search(start)) and len(re.findall(r"(?<!\S)[^\W\d_]+(?!\S)", start[: sign.start()])) < 2:
        return "log"
    is_indented = line.startswith(("    ", "\t")) and not _BULLET.match(line.strip())
    symbols = len(re.findall(r"[{}\[\]<>=|\\$;]", start))
    return "code" if is_indented or _CODE.search(start) or symbols * 12 > len(start) else "prose"
