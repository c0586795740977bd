"""A text as the words that people type, for the filters that go by where a word stands."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from typing import NamedTuple

from notewell.privacy.cues import cues_in
from notewell.privacy.private import REDACTED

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
_ENDINGS = ("", "e", "a", "o", "s", "'s", "’s", "nya", "-wise")
_WORD = re.compile(r"\[redacted\]|[\u2e80-\ud7ff\uff00-\uffef]+|\n|[^\s\u2e80-\ud7ff\uff00-\uffef]{1,200}")
_OPENERS, _CLOSERS = "\"'`“‘«„([{*", "\"'`”’»“)]}*.,;:?\\"
# What joins a value to its label or its user's name with no space between.
_GLUE = re.compile(r"""(?<=\w)["']?[:=](?=[^\s:=/>])|(?<=\w)[/%](?=[^\s/]+$)|&(?=\w+=)""")
_CODE = re.compile(r"[{};]\s*$|=>|\w\(|^\s{4}|^\s*[}<|>$│»]|\w\.\w+:\d|^\W*\d\d:\d\d|^\W*\d{4}-\d\d")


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


def words_of(text: str, only_with: Collection[str] = ()) -> list[Word]:
    """A line break is a word too, and so is the sign in PASSWORD=X or admin/X.

    With `only_with`, a text that has no cue of those sorts has no words, which spares the work.
    """
    lower = text.replace("İ", "i").lower()
    cues = {match.end(): match.lastgroup or "" for match in _CASUAL.finditer(lower)}
    for cue in (cue for cue in cues_in(text) if cue.sort != "other"):
        if lower[cue.start : cue.end] not in ("pass", "unlock") and cues.get(cue.end) != "pin":
            cues[cue.end] = cue.sort
    if only_with and {*only_with}.isdisjoint(cues.values()):
        return []
    words = [word for match in _WORD.finditer(text) for word in _parts(text, *match.span())]
    starts = [word.start for word in words]
    for end, sort in sorted(cues.items()):
        word = words[number := max(bisect_left(starts, end) - 1, 0)]
        ending = text[end : word.end]
        # A cue must end its word, as in DB_PASSWORD, but for an ending. In passwordField it is none.
        if end <= word.end and (ending in _ENDINGS or (len(ending) < 6 and not word.text.isascii())):
            words[number] = word._replace(cue="plural" if ending == "s" and sort != "login" else sort)
    return words


def is_in_code(text: str, word: Word) -> bool:
    """Whether its line is code or a log, and so nobody's prose."""
    start = text[max(word.start - 200, 0) : word.start].rpartition("\n")[2]
    return _CODE.search(start + text[word.start : word.start + 200].partition("\n")[0]) is not None


def _parts(text: str, start: int, end: int) -> Iterator[Word]:
    first, whole = start, text[start:end]
    if whole.isalnum():
        yield Word(start, end, whole)
        return
    for glue in () if "://" in whole or whole.count("/") > 1 else _GLUE.finditer(whole):
        sign = first + glue.end() - 1
        yield _word(text, start, sign, start > first)
        yield Word(sign, sign + 1, text[sign], is_glued=True)
        start = sign + 1
    yield _word(text, start, end, start > first)


def _word(text: str, start: int, end: int, is_glued: bool) -> Word:
    whole = text[start:end]
    inner = whole.lstrip(_OPENERS).rstrip(_CLOSERS)
    if whole == REDACTED or not inner:
        return Word(start, end, whole)
    before = whole[: len(whole) - len(whole.lstrip(_OPENERS))]
    start += len(before)
    return Word(start, start + len(inner), inner, before, whole[len(before + inner) :], "", is_glued)
