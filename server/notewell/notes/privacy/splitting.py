"""A text as the words that people type, for the filters that go by where a word stands."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from notewell.notes.privacy.cues import cues_in, in_lower_case
from notewell.notes.privacy.private import REDACTED
from notewell.notes.privacy.remembered import remembered
from notewell.notes.privacy.starts import Starts, matches_at, places_of

# What people type in haste, and the words that only say that access is the subject.
_CASUAL = re.compile(
    r"(?<![a-z])(?:(?P<password>pa?s{1,3}w\w{1,4}|pas+ ?phras\w|pword|p/w|mnemonic|kata sandi(?:nya)?|community string"
    r"|(?:wallet|seed|recovery|backup|secret) words|security (?:answer|word|question)|(?:magic|memorable) word"
    r"|salasan\w{1,6}|hesl\w{1,3}|パスコード|合言葉)"
    r"|(?P<pass>pass|p(?=: )|phrase|master|words?|psk|community|licen[sc]e|answer)"
    r"|(?P<lock>(?:unlock|decrypt|encrypt|zip|unseal|keepass)\w{0,4}|locked|opens|(?<=to )open|typing|protected|gated?"
    r"|mounts?|prompt(?:s|ed)?|asks?|asking|wants|gpg|luks|key(?:pad|chain|ring)|\w{0,8}(?:store|vault))"
    r"|(?P<pin>(?:backup|recovery|access|door|pairing|verification|one-time|security|alarm|sms) code|puk|t?otp|[2m]fa)"
    r"|(?P<code>codes?|c[oó]d(?:igo|ice)s?|kod|код|passkey|sms|cvv|authenticator|combination|pair\w{0,3}|验证码)"
    r"|(?P<login>(?:gets?|got|getting|lets?) (?:\w{1,9} )?(?:in|into|past|through)|(?:sign|logg?)(?:ing|ed|s) [io]n"
    r"|acc?t|ssh|rdp|s?ftp|vnc|vpn|smtp|imap|superuser|u(?=: ))"
    r"|(?P<access>(?:auth|connect|protect)\w{0,10}|access|ui|console|portal|wallet))(?![a-z])"
    r"|(?P<address>@[\w-]{1,40}(?:\.[a-z]{2,12}){1,3})"
)
_STARTS = Starts(
    stems="@",
    words="""pas ps pw p/w p: mnemonic kata community wallet seed recovery backup secret security magic memorable
    salasan hesl パスコード 合言葉 phrase master word licen answer unlock decrypt encrypt zip unseal keepass locked open
    typing protect gate mount prompt ask wants gpg luks key acc act door pairing verification one-time alarm sms puk
    otp totp 2fa mfa cod cód kod код cvv auth combination pair 验证码 get got let sign log ssh rdp sftp ftp vnc vpn
    smtp imap superuser u: connect ui console portal""",
)
# A match may also start up to eight letters before one of these, as "truststore" does.
_LATE_STEMS, _MOST_BEFORE = ("store", "vault"), 8
_ENDINGS = ("", "e", "a", "o", "s", "'s", "’s", "nya", "-wise")
_WORD = re.compile(r"\[redacted\]|[\u2e80-\ud7ff\uff00-\uffef]+|\n|[^\s\u2e80-\ud7ff\uff00-\uffef]{1,200}")
_OPENERS, _CLOSERS = "\"'`“‘«„([{*", "\"'`”’»“)]}*.,;:?\\"
# What joins a value to its label or its user's name with no space between.
_GLUE = re.compile(r"""(?<=\w)["']?[:=](?=[^\s:=/>])|(?<=\w)[/%](?=[^\s/]+$)|&(?=\w+=)""")
_GLUING = re.compile("[:=/%&]")
_STARTS_AS_CODE = re.compile(r"\s{4}|\s*[}<|>$│»]|\W*\d\d:\d\d|\W*\d{4}-\d\d")
_CODE = re.compile(r"\{\s*$|\}\s*$|;\s*$|=>|\((?<=\w\()|\.(?<=\w\.)\w+:\d")


class Word(NamedTuple):
    """Without the punctuation around it: that is in `before` and `after`.

    `cue` is the sort of credential that it speaks of, if any. One that `is_glued` has no space before it.
    """

    start: int
    end: int
    text: str
    before: str = ""
    after: str = ""
    cue: str = ""
    is_glued: bool = False


# A word's fields but for its cue.
_Part = tuple[int, int, str, str, str, bool]


def words_of(text: str) -> list[Word]:
    """A line break is a word too, and so is the sign in PASSWORD=X or admin/X."""
    return words_in(text, [(0, len(text))], cue_ends(text))


def cue_ends(text: str) -> dict[int, str]:
    """The sort of each cue, by where it ends."""
    lower = in_lower_case(text)
    cues = {match.end(): match.lastgroup or "" for match in _casual_in(lower)}
    for start, end, sort in cues_in(text):
        if sort != "other" and lower[start:end] not in ("pass", "unlock") and cues.get(end) != "pin":
            cues[end] = sort
    return cues


def words_in(text: str, stretches: list[tuple[int, int]], cues: dict[int, str]) -> list[Word]:
    """Those of `words_of` that are in the stretches. Each must start and end at a space or an end of the text."""
    words, done = [], 0
    for start, end in sorted(stretches):
        if end > done:
            words += _split(text, max(start, done), end)
            done = end
    for end, sort in sorted(cues.items()):
        if (number := bisect_left(words, (end,)) - 1) < 0 or end > (word := words[number]).end:
            continue
        ending = text[end : word.end]
        # A cue must end its word, as in DB_PASSWORD, but for an ending. In passwordField it is none.
        if ending in _ENDINGS or (len(ending) < 6 and not word.text.isascii()):
            words[number] = word._replace(cue="plural" if ending == "s" and sort != "login" else sort)
    return words


def around(text: str, place: int, before: int, after: int) -> tuple[int, int]:
    """A stretch with the word at this place, and at least so many words before and after it if the text has them."""
    left, right = text[:place].rsplit(None, before + 1), text[place:].split(None, after + 1)
    start = len(left[0]) if len(left) > before + 1 else 0
    return start, len(text) - len(right[-1]) - 1 if len(right) > after + 1 else len(text)


def is_in_code(text: str, word: Word) -> bool:
    """Whether its line is code or a log, and so nobody's prose."""
    start = text[max(word.start - 200, 0) : word.start].rpartition("\n")[2]
    line = start + text[word.start : word.start + 200].partition("\n")[0]
    return bool(_STARTS_AS_CODE.match(line) or _CODE.search(line))


def _casual_in(lower: str) -> Iterator[re.Match[str]]:
    places = _STARTS.places_in(lower)
    for place in (place for stem in _LATE_STEMS for place in places_of(stem, lower)):
        places += range(max(place - _MOST_BEFORE, 0), place + 1)
    return matches_at(places, _CASUAL, lower)


def _split(text: str, first: int, last: int) -> list[Word]:
    # This makes the same as `Word(...)` in half the time.
    new, words = tuple.__new__, []
    for match in _WORD.finditer(text, first, last):
        whole, at = match[0], match.start()
        if whole.isalnum():
            words.append(new(Word, (at, at + len(whole), whole, "", "", "", False)))
        else:
            for start, end, inner, before, after, is_glued in _parts(whole):
                words.append(new(Word, (at + start, at + end, inner, before, after, "", is_glued)))
    return words


@remembered
def _parts(whole: str) -> list[_Part]:
    parts, start = [], 0
    if _GLUING.search(whole) and not ("://" in whole or whole.count("/") > 1):
        for glue in _GLUE.finditer(whole):
            sign = glue.end() - 1
            parts += [_part(whole[start:sign], start), (sign, sign + 1, whole[sign], "", "", True)]
            start = sign + 1
    parts.append(_part(whole[start:], start))
    return parts


def _part(whole: str, start: int) -> _Part:
    rest = whole.lstrip(_OPENERS)
    inner = rest.rstrip(_CLOSERS)
    if whole == REDACTED or not inner:
        return start, start + len(whole), whole, "", "", False
    before = len(whole) - len(rest)
    return start + before, start + before + len(inner), inner, whole[:before], rest[len(inner) :], start > 0
