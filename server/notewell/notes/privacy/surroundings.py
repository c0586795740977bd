"""Which values are suspect where they stand: the more one looks like a secret, the further off its cue may be."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator

from notewell.notes.privacy.cues import Cue, cues_in
from notewell.notes.privacy.shapes import Span
from notewell.notes.privacy.starts import matches_around
from notewell.notes.privacy.values import Look, has_all, look_of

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
# A run of letters, digits and signs, but no short word, and only up to the next parameter of a URL.
_VALUE = re.compile(
    rf"(?<![{_LETTER}])(?![A-Za-z]{{0,9}}+[.,:]?(?:\s|$))"
    rf"(?:(?![&?][\w-]{{1,30}}=)[{_LETTER}!#-&(-+\--/?@\[\\^_~]){{4,}}+(?:=++(?![\w\"'$]))?"
)
# A value that looks STRONG or UNMISTAKABLE has eight characters or more, and a digit or a sign that is no star.
_OF_STRONG = re.compile(r"[\d!#$%^&@?~]\S*+(?<=\S{8})")
# Right after its cue, a password may hold the signs at which a text is otherwise split, and a passphrase spaces.
_WIDER = [
    re.compile(r"(?:(?<==)|(?<=[:=] )|(?<=is ))(?:(?![;&,][\w ]{1,30}=|</)[!#-&(-_a-~]){6,200}+(?![^\s;&,<\"'`])"),
    re.compile(r"(?<=[\"'`])\w[^\"'`\n ]{0,20}+(?: [^\"'`\n ]{1,20}+){2,23}+(?=[\"'`])"),
    re.compile(r"(?m)(?:^|(?<=[:=] )|(?<=[i']s )|(?<=word ))[^\W\d]{3,12}+(?: [^\W\d]{3,12}+){3,23}+(?=\.? *$|[,.] )"),
]

_IS = r"(?:is|was|are|be|'s|to|as|ist|lautet|es|est|é|è|är|je|это|是|为|為|改成|は|는|은)(?: now| still| just| jetzt)?"
_SIGN, _MARKUP = r"(?:::|:=|=>|->|[=:：>|–—]|--body)", r"[\s\"'`*“”‘’«»「」(\]]*+"
_FOR = "(?:for|of|on|du|del?|für|от|pentru|do|da)"
_OF = rf"(?:{_FOR}(?: [^\s:]++){{1,5}}? ?|, it)"
# All that stands between a cue and its value in `password: X` or "the password for the VPN is X".
_LINK = re.compile(rf"(?i)\w{{0,3}}?{_MARKUP}(?:{_OF}?(?:{_IS}:?|{_SIGN}|(?<=')s(?: just)?){_MARKUP})?")
# In "the key for that branch is X", X is the key and not the branch.
_OWNED = re.compile(rf"(?i)(?: \w+)? {_FOR} [^,;:\n]*?(?: {_IS}|:){_MARKUP}")
# A value is set forth by what stands before it, or by "is" or "as" after it.
_INTRODUCED = re.compile(
    rf"(?i)(?:(?<![a-z])(?:{_IS}|with|use|try|type|mit|con|avec)|'s|{_SIGN}| [/-] |[\"'], ){_MARKUP}$"
)
_DECLARED = re.compile(rf"(?i){_MARKUP}(?:is|as|als|como|comme|come|ist|es|som) ")
# A host, a user or a product follows these.
_PLACED = re.compile(rf"(?i)(?<![a-z])(?:on|for|in(?: as)?|at|from|of|an?|the|dem|für|para|van|en|для|в){_MARKUP}$")
_FUNCTION_WORD = re.compile(
    r"\b(?:the|and|for|from|with\w*|not|never|only|always|via|per|that|this|when|your?|\w{3,}(?:ed|ly)|der|die"
    r"|und|nicht|por|para|dans|les|het|van|in|on|at|to|of|by|as|is|it|a|no)\b"
)
_GOES_ON = re.compile(r"_(?!prod|stag|dev|test)[a-z]{4}|[A-Z][a-z]{3}")
_OF_CODE = re.compile(r"(?: reset)? (?:check|test|spec|flow|logic|validat|hash|module|function|method|class|handler)")
_SENTENCE_END, _CLAUSE_END = re.compile(r"[.!?] |[\n。]"), re.compile(r"(?m)\.? *$|[,.;] | [—–-] ")


def suspects(text: str, asked: Collection[str]) -> Iterator[Span]:
    """`asked` has the sorts of credential that the question before this text spoke of."""
    cues = cues_in(text)
    starts = [cue.start for cue in cues]
    has_password = "password" in asked or any(cue.sort == "password" for cue in cues)
    telling = [cue for cue in cues if cue.sort not in ("user", "other")]
    for pattern in (_VALUE, *_WIDER) if has_password else (_VALUE,):
        is_wide = pattern is not _VALUE
        for match in pattern.finditer(text) if is_wide else _values_in(text, telling, asked):
            start, end = _trimmed(text, *match.span())
            near = _near(cues, bisect(starts, start - 1), start, end) if cues else []
            may_be = _may_be_one(text[start:end], {*asked, *[cue.sort for cue in near]}, is_wide=is_wide)
            if may_be and (kind := _Value(text, start, end).kind(near, asked, is_wide=is_wide)):
                yield start, end, kind


def _near(cues: list[Cue], place: int, start: int, end: int) -> list[Cue]:
    before = [cue for cue in reversed(cues[max(place - 6, 0) : place]) if 0 <= start - cue.end <= _REACH]
    return before + [cue for cue in cues[place : place + 4] if 0 <= cue.start - end <= _REACH]


def _values_in(text: str, telling: list[Cue], asked: Collection[str]) -> Iterator[re.Match[str]]:
    """Out of the reach of a question and of the `telling` cues, only what is STRONG or UNMISTAKABLE can be suspect."""
    stretches = [(cue.start - _REACH - 1, cue.end + _REACH + 1) for cue in telling]
    stretches += [(0, _REACH)] if asked else []
    stretches += [match.span() for match in _OF_STRONG.finditer(text)]
    return matches_around(stretches, _VALUE, text)


def _may_be_one(value: str, sorts: set[str], *, is_wide: bool) -> bool:
    """Whether its look calls for one of these sorts of cue, or for none. Working out a look is slow."""
    if sorts <= {"other"} and (is_wide or not has_all(value)):
        return False
    if sorts <= {"other", "user"} and not _OF_STRONG.search(value) and not is_wide:
        return False
    look = look_of(value)
    return look == Look.UNMISTAKABLE or not sorts.isdisjoint(_NEEDED.get(look, ()))


def asked_in(answer: str) -> list[str]:
    """The sorts of credential that an agent's last question speaks of, or else its last sentences."""
    end = answer.rfind("?", -600) + 1 or len(answer)
    question = " ".join(_SENTENCE_END.split(answer[max(end - 300, 0) : end].strip())[-2:])
    sorts = {cue.sort for cue in cues_in(question)} - {"user"}
    return sorted(sorts) if sorts - {"other"} else []


class _Value:
    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._start, self._end = text, start, end
        self._look = look_of(text[start:end])
        self._lead = text[max(start - 24, 0) : start].rpartition("\n")[2]

    def kind(self, cues: list[Cue], asked: Collection[str], *, is_wide: bool) -> str | None:
        """What sort of secret it is, if any. The nearest cue before it comes first."""
        text, start, look = self._text, self._start, self._look
        if self._is_something_else([cue for cue in cues if cue.start < start]):
            return None
        found = [(cue.sort, self._closeness(cue)) for cue in cues]
        if start < _REACH and not ("other" in asked and look in (Look.HASH, Look.HEX)):
            is_all = len(text) < _REACH and len(text.split()) <= len(text[start : self._end].split()) + 1
            in_a_reply = _SENTENCE if look == Look.NAME else _SET_FORTH
            found += [(sort, _LINKED if is_all else in_a_reply) for sort in asked]
        for sort, closeness in found:
            if closeness >= _NEEDED[look].get(sort, _NEVER) and (closeness == _LINKED or not is_wide):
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
        between = {cue: self._text[cue.end : self._start] for cue in before if cue.sort != "login"}
        owners = {cue.sort for cue in between if _OWNED.fullmatch(between[cue])} - {"user"}
        if owners or not between:
            return owners == {"other"}
        (cue, gap), has_sign = next(iter(between.items())), re.search("[!#$%^&*]", value)
        is_id = cue.sort == "other" and len(value) >= 16 and len(gap) < 32 and "\n" not in gap
        return cue.sort in ("user", "other") and not has_sign and bool(is_id or _LINK.fullmatch(gap))

    def _closeness(self, cue: Cue) -> int:
        text, is_before = self._text, cue.start < self._start
        between = text[cue.end : self._start] if is_before else text[self._end : cue.start]
        if is_before and _LINK.fullmatch(between):
            return _LINKED
        is_alone = _CLAUSE_END.match(text, self._end) and not re.search(r"\w", self._lead)
        is_set_forth = bool(_INTRODUCED.search(self._lead) or _DECLARED.match(text, self._end) or is_alone)
        is_apart = _SENTENCE_END.search(between.strip()) is not None
        # Such a value is more often a name, so its cue must lead up to it, and be no part of `password_policy`.
        leads_up = is_before or (_DECLARED.match(text, self._end) if self._look == Look.NAME else is_set_forth)
        is_vague = _GOES_ON.match(between) or text[cue.start : cue.end] == "pass"
        # In "the password check moved to X", it is the check that X is said of.
        is_vague = is_vague or (is_before and _OF_CODE.match(between) is not None)
        if self._look in (Look.NAME, Look.CHOSEN) and (is_vague or not leads_up):
            return 0
        if not is_apart or ("|" in self._lead and between.count("\n|") == between.count("\n")):
            return _SET_FORTH if is_set_forth else _SENTENCE
        lines = len(re.findall(r"\n[^\n]*\w", f"{between}x"))
        if lines > (2 if is_set_forth else 1) or (self._look == Look.CHOSEN and not is_before):
            return 0
        # A value with a label of its own does not belong to a user's name on another line.
        is_labelled = cue.sort == "user" and "\n" in between and re.search(r"\w\w: *$", self._lead)
        return _SENTENCE if is_set_forth and not is_labelled else _NEAR


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Without the punctuation and the emphasis around it."""
    value = text[start:end]
    if value[0].isalnum() and value[-1].isalnum():
        return start, end
    inner = value.lstrip("(*") if value.startswith(("(", "**")) else value
    start += len(value) - len(inner)
    closers = "".join(closer for opener, closer in ("()", "[]", "{}", "<>") if opener not in inner)
    return start, start + len(inner.rstrip(f".,;:?\\{closers}").removesuffix("**"))
