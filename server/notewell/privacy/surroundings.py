"""Which values are suspect where they stand: the more one looks like a secret, the further off its cue may be."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Collection, Iterator

from notewell.privacy.cues import Cue, cues_in
from notewell.privacy.shapes import Span
from notewell.privacy.values import Look, look_of

# How close a cue is: a line away; in the value's sentence; there, with the value set forth; right before it.
_NEAR, _SENTENCE, _SET_FORTH, _LINKED, _NEVER = range(1, 6)
_NEEDED = {
    Look.WORDS: {"password": _LINKED},
    Look.NUMBER: {"password": _LINKED, "pin": _SENTENCE},
    Look.HASH: {"password": _LINKED, "key": _SET_FORTH, "login": _LINKED},
    Look.HEX: {"password": _SET_FORTH, "key": _SENTENCE, "login": _LINKED},
    Look.NAME: {"password": _SET_FORTH},
    Look.CHOSEN: {"password": _SENTENCE, "key": _LINKED, "login": _SET_FORTH},
    Look.STRONG: {"password": _NEAR, "key": _SET_FORTH, "login": _SENTENCE, "user": _SENTENCE},
    Look.RANDOM: {"password": _NEAR, "key": _NEAR, "login": _SENTENCE},
    Look.UNMISTAKABLE: {"password": _NEAR, "key": _NEAR, "login": _NEAR},
}
_REACH = 160

_LETTER = r"0-9A-Za-z\xc0-\u024f\u0400-\u04ff"
_VALUE = re.compile(
    rf"(?<![{_LETTER}])(?![A-Za-z]{{0,9}}+[.,:]?(?:\s|$))"
    rf"(?:(?![&?][\w-]{{1,30}}=)[{_LETTER}!#-&(-+\--/?@\[\\^_~]){{4,}}+(?:=++(?![\w\"'$]))?"
)
# Right after its cue, a password may hold the signs at which a text is otherwise split, and a passphrase spaces.
_WIDER = [
    re.compile(r"(?:(?<==)|(?<=[:=] )|(?<=is ))(?:(?![;&,][\w ]{1,30}=|</)[!#-&(-_a-~]){6,200}+(?![^\s;&,<\"'`])"),
    re.compile(r"(?<=[\"'`])\w[^\"'`\n ]{0,20}+(?: [^\"'`\n ]{1,20}+){2,23}+(?=[\"'`])"),
    re.compile(r"(?m)(?:^|(?<=[:=] )|(?<=[i']s )|(?<=word ))[^\W\d]{3,12}+(?: [^\W\d]{3,12}+){3,23}+(?=\.? *$|[,.] )"),
]

_IS = r"(?:is|was|are|be|'s|to|as|ist|lautet|es|est|é|è|är|je|это|是|为|為|改成|は|는|은)(?: now| still| just| jetzt)?"
_SIGN, _MARKUP = r"(?:::|:=|=>|->|[=:：>|–—]|--body)", r"[\s\"'`*“”‘’«»「」(\]]*+"
_OF = r"(?:(?:for|of|on|du|del?|für|от)(?: [^\s:]++){1,5}? ?|, it)"
_LINK = re.compile(rf"(?i)(?:\w{{0,3}}?|(?='s)){_MARKUP}(?:{_OF}?(?:{_IS}:?|{_SIGN}|(?<=')s(?: just)?){_MARKUP})?")
_INTRODUCED = re.compile(
    rf"(?i)(?:(?<![a-z])(?:{_IS}|with|use|try|type|mit|con|avec)|'s|{_SIGN}| [/-] |[\"'], ){_MARKUP}$"
)
_DECLARED = re.compile(rf"(?i){_MARKUP}(?:is|as|als|como|comme|come|ist|es|som) ")
# A host, a user or a product follows these.
_PLACED = re.compile(rf"(?i)(?<![a-z])(?:on|for|in(?: as)?|at|from|of|an?|the|dem|für|para|van|en|для|в){_MARKUP}$")
_FUNCTION_WORD = re.compile(
    r"\b(?:the|and|for|from|with\w*|not|never|only|always|via|per|that|this|when|after|your?|\w{3,}(?:ed|ly)|der|die"
    r"|und|nicht|por|para|dans|les|in|on|at|to|of|by|as|is|it|a|no)\b"
)
_SENTENCE_END, _CLAUSE_END = re.compile(r"[.!?] |[\n。]"), re.compile(r"(?m)\.? *$|[,.;] | [—–-] ")


def suspects(text: str, asked: Collection[str]) -> Iterator[Span]:
    """`asked` has the sorts of credential that the question before this text spoke of."""
    cues = cues_in(text)
    starts = [cue.start for cue in cues]
    for pattern in (_VALUE, *_WIDER) if cues or asked else (_VALUE,):
        for match in pattern.finditer(text):
            start, end = _trimmed(text, *match.span())
            place = bisect(starts, start - 1)
            near = [cue for cue in reversed(cues[max(place - 6, 0) : place]) if 0 <= start - cue.end <= _REACH]
            near += [cue for cue in cues[place : place + 4] if 0 <= cue.start - end <= _REACH]
            may_be = near or asked or (pattern is _VALUE and re.search(r"\d", match[0]))
            if may_be and (kind := _Value(text, start, end).kind(near, asked, is_wide=pattern is not _VALUE)):
                yield start, end, kind


def asked_in(answer: str) -> list[str]:
    """The sorts of credential that an agent's last question speaks of, or else its last sentences."""
    end = answer.rfind("?", -600) + 1 or len(answer)
    question = " ".join(_SENTENCE_END.split(answer[max(end - 300, 0) : end].strip())[-2:])
    return sorted({cue.sort for cue in cues_in(question)} & {"password", "pin", "key", "login"})


class _Value:
    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._start, self._end = text, start, end
        self._look = look_of(text[start:end])
        self._lead = text[max(start - 24, 0) : start].rpartition("\n")[2]

    def kind(self, cues: list[Cue], asked: Collection[str], *, is_wide: bool) -> str | None:
        """What sort of secret it is, if any. The nearest cue before it comes first."""
        text, start, look = self._text, self._start, self._look
        if look == Look.PLAIN or self._is_something_else([cue for cue in cues if cue.start < start]):
            return None
        found = [(cue.sort, self._closeness(cue)) for cue in cues]
        if start < _REACH:
            is_all = len(text) < _REACH and len(text.split()) <= len(text[start : self._end].split()) + 1
            found += [(sort, _LINKED if is_all else _SET_FORTH - (look == Look.NAME)) for sort in asked]
        for sort, closeness in found:
            if closeness >= max(_NEEDED[look].get(sort, _NEVER), _LINKED * is_wide):
                return "a key or token" if sort == "key" else "a password"
        is_named = self._lead.endswith(("=", ",", ":")) or re.match("[a-z]{2,9}_", text[start : start + 10])
        if look != Look.UNMISTAKABLE or is_wide or is_named:
            return None
        return None if "-BEGIN " in text[max(start - 4000, 0) : start] else "a key or password"

    def _is_something_else(self, before: list[Cue]) -> bool:
        value = self._text[self._start : self._end]
        if self._look == Look.WORDS:
            is_quoted = value.count(" ") > 2 and self._lead.endswith(("'", '"'))
            return not is_quoted and _FUNCTION_WORD.search(value.lower()) is not None
        if self._look < Look.STRONG and _PLACED.search(self._lead):
            return True
        if not before:
            return False
        cue, between = before[0], self._text[before[0].end : self._start]
        # In "the password of that account is", the account is not what is named.
        owned = (each for each in before if each.sort in ("password", "key") and between.strip(" \"'`"))
        if cue.sort == "user" and all(re.search(r"[,;:\n]", self._text[each.end : cue.start]) for each in owned):
            return not re.search("[!#$%^&*]", value) and _LINK.fullmatch(between) is not None
        is_id = len(value) >= 16 and len(between) < 32 and "\n" not in between and not re.search("[!#$%^&*@?]", value)
        return cue.sort == "other" and bool(is_id or _LINK.fullmatch(between))

    def _closeness(self, cue: Cue) -> int:
        text, start, end = self._text, self._start, self._end
        is_before, ends_clause = cue.start < start, _CLAUSE_END.match(text, end) is not None
        between = text[cue.end : start] if is_before else text[end : cue.start]
        if is_before and _LINK.fullmatch(between):
            return _LINKED if between.strip() or ends_clause or not text[start].isalpha() else _SET_FORTH
        is_declared, is_alone = _DECLARED.match(text, end), ends_clause and not re.search(r"\w", self._lead)
        is_next = is_before and re.fullmatch(r"\W{1,3}\w+ ", between) and self._look <= Look.HEX
        is_set_forth = bool(_INTRODUCED.search(self._lead) or is_declared or is_alone or is_next)
        is_apart = _SENTENCE_END.search(between.strip()) is not None
        if self._look in (Look.NAME, Look.CHOSEN):
            # Such a value is more often a name, so its cue must lead up to it, and be no part of `password_policy`.
            follows = not is_before and ("," in between or is_apart or not (is_set_forth or " " not in between.strip()))
            is_far = not is_set_forth and (is_apart or between.count(" ") > 5)
            if follows or is_far or re.match(r"_(?!prod|stag|dev|test)[a-z]{4}|[A-Z][a-z]{3}", between):
                return 0
        if not is_apart:
            return _SENTENCE + is_set_forth
        lines = len(re.findall(r"\n[^\n]*\w", f"{between}x"))
        is_in_table = "|" in self._lead and between.count("\n|") == between.count("\n")
        return _SET_FORTH if is_in_table else (_NEAR + is_set_forth) * (lines <= 1 + is_set_forth)


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Without the punctuation and the emphasis around it."""
    value = text[start:end]
    inner = value.lstrip("(*") if value.startswith(("(", "**")) else value
    start += len(value) - len(inner)
    closers = "".join(closer for opener, closer in ("()", "[]", "{}", "<>") if opener not in inner)
    return start, start + len(inner.rstrip(f".,;:?\\{closers}").removesuffix("**"))
