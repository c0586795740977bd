"""What an English note claims, roughly: enough to tell a rewording from a contradiction, never to merge on."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from notewell.notes.conflicts.glossary import FILLER, JOBS, NUMBERS, with_plain_numbers
from notewell.notes.format.words import stem, stems

_DATES = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|hourly|nightly|daily|weekly|monthly|yearly")
_NEGATION = re.compile(
    r"not|no|never|cannot|\w+n['’]t|dont|without|avoid|stop|disabled?|forbidden|banned|prohibited|optional|off|false"
)
_REJECTING = re.compile(r"(?i)(?:\bnot|n['’]t|\bnever|\bover|\binstead of|\brather than|\bfrom|\bno)(?: us\w+)? $")
_NAMING = re.compile(r"(?i)\b(?:with|use[sd]?|using|via|through|(?:moved|switched|migrated)(?: \w+)? to) $")
CONTRAST = r"(?:[,;(] *(?:and )?(?:not|never)|\binstead of|\brather than)"
# After these, a number says which thing is meant, rather than how much of it.
_NUMBERED = re.compile(r"(?i)\b(?:issue|ticket|bug|pr|adr|rfc|step|phase|item|note|tenant|shard|(?<!port )number) $")
_TOKEN = re.compile(r"`[^`\s]{1,200}`|[^\s,;:()!?\"“”`]+(?::\d+)?")
_PATH = re.compile(r"[/\\].|.[/\\]|^[\w.-]{2,}\.[a-z]{1,5}$|^\.\w")
_QUANTITY = re.compile(r"\d+(?:\.\d+)*")
# What follows one of these explains the claim, or adds another.
_ASIDE = re.compile(r"(?i); | [-–—] |, (?!not\b|never\b|no\b)| \(| (?:because|since|so that) ")
_EXACT = re.compile(r"`[^`]+`|\*\*[\w.-]+\*\*|(?<!\w)(?:--?\w[\w-]*|\d[\w.]*\w|\d|\w+(?:[_./]\w+)+|[a-z]+[A-Z]\w*)")
_NONE = frozenset[str]()
_ADDING = re.compile(r"(?i)\b(?:too|also|as well)\b")


@dataclass(frozen=True, slots=True)
class Claim:
    """`sequence` is its words in order, with ? for each value, and `subject` those words alone.

    `rejected` holds the tools that it speaks against.
    """

    sequence: tuple[str, ...]
    subject: frozenset[str]
    numbers: frozenset[str]
    paths: frozenset[str]
    tools: frozenset[str]
    rejected: frozenset[str]
    is_negative: bool

    @property
    def words(self) -> frozenset[str]:
        return self.subject | self.numbers | self.paths | self.tools


@dataclass(frozen=True, slots=True)
class Reading:
    """A text's claim, and that of its first clause alone. One that `is_adding` contradicts nothing.

    `exact` holds its identifiers, commands and numbers, which no rewording changes.
    """

    whole: Claim
    main: Claim
    is_adding: bool
    exact: frozenset[str]

    def contradicts(self, other: Reading) -> bool:
        if self.is_adding or other.is_adding:
            return False
        has_aside = self.main is not self.whole or other.main is not other.whole
        return _oppose(self.whole, other.whole) or (has_aside and _oppose(self.main, other.main))

    def restates(self, other: Reading) -> bool:
        a, b = self.whole, other.whole
        is_within = a.subject <= b.subject | b.paths | b.tools and bool(a.words) and a.words <= b.words
        return is_within and a.is_negative == b.is_negative and not a.rejected & b.tools

    def rewords(self, other: Reading) -> bool:
        if self.exact != other.exact or not (self.restates(other) or other.restates(self)):
            return False
        sizes = sorted(len(each.whole.words) for each in (self, other))
        return sizes[0] * 5 >= sizes[1] * 3


def contradicts(first: str, second: str) -> bool:
    """Whether two texts say opposite things of one subject, by a negation, a number, a tool or a path."""
    return read(first).contradicts(read(second))


def restates(new: str, old: str) -> bool:
    """Whether a text says nothing that another does not."""
    return read(new).restates(read(old))


def rewords(first: str, second: str) -> bool:
    """Whether two texts say about the same, and neither says much more."""
    return read(first).rewords(read(second))


@lru_cache(1024)
def read(text: str) -> Reading:
    exact = frozenset(word for match in _EXACT.finditer(text[:1000]) for word in match[0].strip("`*").split())
    text = with_plain_numbers(text[:1000])
    whole, clause = _claim_of(text), _ASIDE.split(text, maxsplit=1)[0]
    # "On macOS, …" only sets the scene.
    is_scene = re.match(r"(?i)(?:on|in|for|if|when|after|before|to|during) ", text)
    main = whole if is_scene or clause == text else _claim_of(clause)
    return Reading(whole, main if len(main.words) >= 2 else whole, _ADDING.search(text) is not None, exact)


def _claim_of(text: str) -> Claim:
    sequence: list[str] = []
    found: dict[str, set[str]] = {"numbers": set(), "paths": set(), "tools": set(), "rejected": set()}
    negations = 0
    for match in _TOKEN.finditer(text):
        raw, before = match[0].rstrip(".").strip("`'‘’*"), text[max(match.start() - 40, 0) : match.start()]
        word, rest, kind = raw.casefold(), text[match.end() :], None
        if _NEGATION.fullmatch(word):
            # In "use pnpm, not npm" the "not" turns a value down; the claim itself is positive.
            negations += not (any(found.values()) and re.search(r"(?:[,;(]|\band|\bbut|\bdo) ?$", before))
        elif word.lstrip("#").isdigit() and (re.match(r"#|0\d\d", word) or _NUMBERED.search(before)):
            sequence.append(word.lstrip("#"))
        elif word in NUMBERS or re.match(r"[v~<>=^$€£]{0,2}\d", word) or _DATES.match(word):
            kind, word = "numbers", _quantity(NUMBERS.get(word, word))
        elif _PATH.search(word) and (sequence or before.strip()) and not _is_framework(match[0], before):
            kind, word = "paths", raw.rstrip("/").removeprefix("./")
        elif word in JOBS or (_is_name(match[0], rest) and _introduces_a_tool(before, bool(found["tools"]))):
            kind = "rejected" if _REJECTING.search(before) and (found["tools"] or "from" in before[-5:]) else "tools"
        elif _PATH.search(word):
            # A path that opens the sentence is what it is about.
            sequence.append(raw.rstrip("/").removeprefix("./"))
        elif (re.fullmatch("[A-Z]{2,}|Go", raw) and not text.isupper()) or rest.startswith(" mode"):
            # These name a thing, though they look like words that say nothing: GET, Go, live mode.
            sequence.append(stem(word))
        elif word != "migrated":
            sequence += _telling_stems(raw)
        if kind:
            found[kind].add(word)
            sequence.append("?")
    numbers, paths, tools, rejected = (frozenset(each) if each else _NONE for each in found.values())
    return Claim(tuple(sequence), frozenset(sequence) - {"?"}, numbers, paths, tools, rejected, negations % 2 == 1)


@lru_cache(4096)
def _telling_stems(word: str) -> tuple[str, ...]:
    return tuple(sorted(stems(word) - FILLER))


def _oppose(a: Claim, b: Claim) -> bool:
    shared, most = a.subject & b.subject, max(len(a.subject), len(b.subject))
    is_within = shared in (a.subject, b.subject)
    is_alike = len(shared) * 2 >= most and (is_within or (len(shared) >= 2 and not _swaps_a_word(a, b)))
    if (a.tools & b.rejected or b.tools & a.rejected) and (is_alike or not a.subject or not b.subject):
        return not (a.is_negative or b.is_negative)
    if not is_alike or (a.is_negative and b.is_negative):
        return False
    if a.is_negative or b.is_negative:
        return (a.words <= b.words or b.words <= a.words) and bool(a.words & b.words) and len(shared) * 3 >= most * 2
    if not (a.tools <= b.tools or b.tools <= a.tools):
        jobs = [{JOBS.get(tool) for tool in x - y} for x, y in ((a.tools, b.tools), (b.tools, a.tools))]
        return bool((jobs[0] & jobs[1]) - {None}) or (bool(shared) and None in jobs[0] | jobs[1])
    differ = _numbers_differ(a.numbers, b.numbers) or not (a.paths <= b.paths or b.paths <= a.paths)
    return differ and bool(shared or a.tools & b.tools or a.paths & b.paths)


def _swaps_a_word(a: Claim, b: Claim) -> bool:
    """Whether each has a word of its own in the same place, as "read timeout" and "connect timeout" do."""

    def places(claim: Claim, other: Claim) -> set[tuple[str, str]]:
        words = ["^", *claim.sequence, "$"]
        own = [number for number, word in enumerate(words) if word in claim.subject - other.subject]
        return {place for n in own for place in (("after", words[n - 1]), ("before", words[n + 1]))}

    return bool(places(a, b) & places(b, a) - {("before", "$"), ("before", "?"), ("after", "?")})


def _numbers_differ(first: frozenset[str], second: frozenset[str]) -> bool:
    """Version 16.2 is a version 16."""

    def has_other(ours: frozenset[str], theirs: frozenset[str]) -> bool:
        return any(not any(f"{x}.".startswith(f"{y}.") or y.startswith(f"{x}.") for y in theirs) for x in ours)

    return has_other(first, second) and has_other(second, first)


def _quantity(word: str) -> str:
    """The number in a word, or the word for a day or a frequency."""
    return number[0] if (number := _QUANTITY.search(word)) else word.removesuffix("s")


def _is_name(token: str, rest: str) -> bool:
    is_last = not rest.strip() or re.match(f" ?{CONTRAST}", rest) is not None
    return token[0] == "`" or token[0].isupper() or (is_last and bool(stems(token)))


def _introduces_a_tool(before: str, follows_one: bool) -> bool:
    """In "use ruff, not black", the second name is a tool because the first is."""
    return bool(_NAMING.search(before) or (follows_one and re.search(f"{CONTRAST} $", before)))


def _is_framework(token: str, before: str) -> bool:
    """Next.js only looks like a file."""
    return bool(re.fullmatch(r"[A-Z]\w+\.js\.?", token) and _NAMING.search(before))
