"""How two notes stand to each other. Agents are told only what is certain, as a wrong label is worse than none."""

import re
from functools import lru_cache

from notewell.notes.conflicts.claims import CONTRAST, Claim, contradicts, read, rewords
from notewell.notes.conflicts.glossary import JOBS

# As the index has them.
REWORDING, CONFLICT, POSSIBLE = 0, 1, 2

# How auto-save words a request that the user makes in many sessions.
HABIT = "The user often asks: "

_LONGEST_CERTAIN = 200
_ALIKE = 0.6
_WORD = re.compile(r"\w+(?:[./-]\w+)*")
_SPAN = re.compile(r"`([^`]+)`")
# What a list says of one thing, it says of the next in the same words. Only a sentence claims to be the whole truth.
_LIST_ITEM = re.compile(r"\. \S|\*\*|^`[^`]+`\W*(?::| [-–—] )|^\[|\|")
_STATING = re.compile(
    r"(?i)\b(?:is|are|lives?|listens?|runs|uses|expires?|holds?|has|have|goes|(?<=s )go|lasts?|must|requires?|needs?"
    r"|times? out|we|our)\b|^(?:always |only )?(?:use|keep|set|pin|target|indent|limit)\b"
)
_LABEL = re.compile(r"[\s*_]*(`[^`]+`|[^:`]{2,40}?)[\s*_]*(?::[*_]* | [-–—] )")
_SLOT = re.compile(r"(?i)(?:the|our) ([\w -]+?) is (\w+|`[\w-]+`)\.?")
_CONTRAST = re.compile(rf"(?i)\w\W*{CONTRAST}")
_TURNED_DOWN = re.compile(
    r"(?i)(?:\bnot|\binstead of|\brather than|\bno longer|\bover)(?: (?:on|in|at|port))* `?([\w./:-]*\w)"
)


def relation(first: str, second: str) -> int | None:
    if is_certain(first, second):
        return CONFLICT
    ours, theirs = _without_shared_headings(first, second)
    if not contradicts(first, second) and rewords(first, second) and rewords(ours, theirs):
        return REWORDING
    return POSSIBLE if contradicts(ours, theirs) or _has_same_frame(ours, theirs) else None


def is_certain(first: str, second: str) -> bool:
    """Whether two plain sentences are about exactly the same thing, and cannot both hold."""
    if any(len(text) > _LONGEST_CERTAIN or "\n" in text or _LIST_ITEM.search(text) for text in (first, second)):
        return False
    if _fill_one_slot(first, second):
        return True
    one, other = read(first), read(second)
    a, b = one.whole, other.whole
    if one.is_adding or other.is_adding:
        return False
    # What turns a tool down with no word of where, does so everywhere.
    for new, old, claim in ((first, second, a), (second, first, b)):
        if turns_down(new, old) and (a.subject == b.subject or (claim.rejected and not claim.subject)):
            return not (a.is_negative and b.is_negative)
    if a.subject != b.subject:
        return False
    if a.is_negative != b.is_negative:
        return bool(a.words) and a.words == b.words and _SPAN.findall(first) == _SPAN.findall(second)
    verbs = [_STATING.search(text) for text in (first, second)]
    # A value before the verb says which thing is meant.
    values = [read(verb.string[: verb.start()]).whole.words if verb else None for verb in verbs]
    return all(verbs) and values[0] == values[1] and _differs_in_one_value(a, b) and contradicts(first, second)


def turns_down(new: str, old: str) -> bool:
    """Whether a text puts something in the place of what another has, as "9090, not 8080" does."""
    if read(old).whole.is_negative or not _CONTRAST.search(new):
        return False
    refused = {*read(new).whole.rejected, *(each.casefold() for each in _TURNED_DOWN.findall(new))}
    held = {*_words(old)} - read(old).whole.rejected - {each.casefold() for each in _TURNED_DOWN.findall(old)}
    return bool(refused & held - {"the", "a", "an"})


def differs_only_in_code(first: str, second: str) -> bool:
    """Whether two texts have the same words around other identifiers or commands."""
    frames = [_words(_SPAN.sub(" ", text)) for text in (first, second)]
    return len(frames[0]) >= 2 and frames[0] == frames[1] and _SPAN.findall(first) != _SPAN.findall(second)


def may_be_used_together(first: str, second: str) -> bool:
    """Whether each text names a tool that the other does not, and those are not known to exclude each other."""
    ours, theirs = _tools(first), _tools(second)
    jobs = [{JOBS.get(tool) for tool in only} for only in (ours - theirs, theirs - ours)]
    return all(jobs) and not (jobs[0] & jobs[1]) - {None}


def _tools(text: str) -> frozenset[str]:
    """A plain word in backticks may be a program."""
    return read(text).whole.tools | {span.casefold() for span in _SPAN.findall(text) if span.isalpha()}


def _fill_one_slot(first: str, second: str) -> bool:
    """As "The database is Postgres" and "The database is SQLite" do. "Slow" and "flaky" are no names."""
    one, other = _SLOT.fullmatch(first), _SLOT.fullmatch(second)
    if not (one and other and one[1].casefold() == other[1].casefold()):
        return False
    are_names = all(value[0] == "`" or value[0].isupper() or value in JOBS for value in (one[2], other[2]))
    short, long = sorted((match[2].strip("`").casefold() for match in (one, other)), key=len)
    # Postgres is PostgreSQL.
    return are_names and not long.startswith(short)


def _differs_in_one_value(a: Claim, b: Claim) -> bool:
    """A number or a path. Two tools may both be in use."""
    if a.tools != b.tools:
        return False
    pairs = ((a.numbers, b.numbers), (a.paths, b.paths))
    differing = [(ours, theirs) for ours, theirs in pairs if ours != theirs]
    return len(differing) == 1 and all(len(ours - theirs) == len(theirs - ours) == 1 for ours, theirs in differing)


def _has_same_frame(first: str, second: str) -> bool:
    """Whether one reads like an edit of the other: most words are the same, or the label in front is."""
    labels = [match and match[1].casefold() for match in map(_LABEL.match, (first, second))]
    if labels[0] and labels[0] == labels[1]:
        return True
    ours, theirs = _words(first), _words(second)
    shared = len({*ours} & {*theirs})
    return shared >= 2 and shared * 2 >= _ALIKE * (len({*ours}) + len({*theirs}))


def _without_shared_headings(first: str, second: str) -> tuple[str, str]:
    """Notes from one section start alike, whatever they say, and so do habits."""
    if first.startswith(HABIT) and second.startswith(HABIT):
        return first.removeprefix(HABIT), second.removeprefix(HABIT)
    shared = (each.end() for each in re.finditer(" › |: ", first) if second.startswith(first[: each.end()]))
    # With no path of headings, what stands before a colon may be the label of one thing that has changed.
    cut = max((end for end in shared if " › " in first[:end] and ": " not in first[: end - 2]), default=0)
    return first[cut:], second[cut:]


@lru_cache(1024)
def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text[:1000].casefold()))
