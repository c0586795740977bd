"""Personal data: emails, phone, social security and card numbers, and IP addresses."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator

from notewell.notes.privacy.secrets import cut_out, merged
from notewell.notes.privacy.shapes import Span

# A colon and a path after the host make it an address for git or scp.
_EMAIL = re.compile(r"(?<![\w.+%-])([\w.+%-]{1,64}+)@((?:[^\W_][\w-]{0,62}+\.){1,8}[^\W\d_]{2,24})(?![\w-]|:[\w~/])")
_NO_MAILBOX = re.compile(
    r"(?i)(?:git|hg|svn)@|.*@(?:\dx|\d+\.\d+)\.|.*\.(?:png|jpe?g|svg|webp|gif|js|ts|json|service|socket|timer)$"
)
_APART = r"(?<![\w.+/#@-])(?:{})(?![\w/]|[.:-]\d)"
_PHONE = re.compile(
    _APART.format(
        r"\+[1-9](?:[ .-]?(?:\d|\(\d{1,4}\))){7,14}"
        r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d([ .-])\d{3}\1)\d{4}"
        r"|\(?0[1-9]\d{1,3}\)?[ -]\d{3,4}[ -]?\d{3,4}"
    )
)
_LABELLED = re.compile(
    r"(?i)\b(?:phone|tel|mobile|cell|fax|whatsapp|ssn|social security)\b[^\d\n]{0,16}?(\d{9,12})(?!\w|\.\d)"
)
# The words that say what the numbers after them are.
_CUE = re.compile(
    r"(?i)\b(?:(?P<person>(?:tele)?phone|tel|call|dial|ring|text|sms|mobile|cell|fax|whatsapp|contact|reach|hotline"
    r"|number|ssn|social security)|size|batch(?:es)?|step|width|dim(?:ension)?|length|limit|timeout|bucket|layer)s?\b"
)
_SSN = re.compile(_APART.format(r"(?!000|666|9)\d{3}([ -])(?!00)\d\d\1(?!0000)\d{4}"))
_CARD = re.compile(r"(?<![\w.-])[2-6]\d{3}(?:\d{10,12}|([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w-]|\.\d)")
_IP = re.compile(
    r"(?<![\w.:-])(?:[0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}(?![\w:])|(?<![\w.-])\d{1,3}(?:\.\d{1,3}){3}(?![\w-]|\.\d)"
)
_VERSION = re.compile(
    r"(?i)(?:\b(?:v|ver|version|release|build|sdk|section|upgraded?|bump(?:ed)?|pin(?:ned)?|kernel|firmware|driver)"
    r"(?: \w+ to| to| is)?\W{1,2}|[=~^<>]=)$"
)
_HOST = re.compile(r"(?i)(?:\b(?:ip|host|server|address|dns|ssh|from|at)\b\W{0,3}(?:is )?|//|@)$")


def redact_personal(text: str) -> str:
    return cut_out(text, merged(_spans(text)))


def _spans(text: str) -> Iterator[Span]:
    for match in _EMAIL.finditer(text) if "@" in text else ():
        if not _NO_MAILBOX.match(match[0]):
            yield (*match.span(), "an email address")
    for match in [*_PHONE.finditer(text), *_SSN.finditer(text)]:
        if not _is_series(match[0], text[max(match.start() - 30, 0) : match.start()]):
            yield (*match.span(), "a number")
    yield from ((*match.span(1), "a number") for match in _LABELLED.finditer(text))
    yield from ((*match.span(), "a card") for match in _CARD.finditer(text) if _is_card(match[0]))
    for match in _IP.finditer(text):
        if _is_address(match[0], text[max(match.start() - 30, 0) : match.start()]):
            yield (*match.span(), "an IP address")


def _is_series(text: str, before: str) -> bool:
    """Round numbers that the nearest cue calls sizes or, with no cue, that go in even steps, as 256 512 1024 do."""
    if not re.fullmatch(r"[1-9]\d*(?: [1-9]\d*)+", text):
        return False
    numbers = [int(part) for part in text.split()]
    if not (all(number.bit_count() == 1 for number in numbers) or all(number % 50 == 0 for number in numbers)):
        return False
    if cues := list(_CUE.finditer(before.replace("_", " "))):
        return not cues[-1]["person"]
    first, second, third = numbers[-3:]
    return first * third == second * second or first + third == 2 * second


def _is_card(number: str) -> bool:
    """Luhn's check. One timestamp in ten passes it too, so a number that starts like a year is no card."""
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    checksum = sum(digits[::2]) + sum(sum(divmod(digit * 2, 10)) for digit in digits[1::2])
    return checksum % 10 == 0 and not number.startswith(("20", "21"))


def _is_address(text: str, before: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    if address.is_loopback or address.is_unspecified or text.startswith("255."):
        return False
    if address.version == 6:
        return len(re.findall(r"\w+", text)) >= 3 and any(map(str.isdigit, text))
    # Four small numbers, or a low one after a product's name, are more often a version than a host.
    is_small = all(len(part) == 1 for part in text.split("."))
    is_named = int(text.split(".")[0]) in {*range(20)} - {10} and re.search(r"\w [A-Z][\w.]+ $", before)
    return bool(_HOST.search(before)) or not (is_small or is_named or _VERSION.search(before))
