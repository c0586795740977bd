"""What a sentence is for and against, so that a rewording can be told from its opposite."""

import re
from functools import lru_cache
from typing import NamedTuple

from notewell.conflicts.glossary import JOBS, NUMBERS, with_plain_numbers
from notewell.learning.cues import subject, without_lead_in
from notewell.notes.words import stem

_CLAUSE_END = re.compile(
    r"[;:!?()，。；]|[.,](?=\s|$)| [-–—] |\b(?:but|because|since|so|unless|until|then|in case|beyond)\b"
    r"|\band (?=(?:just|put|use|keep|run|write|prefer|make|call|ask|follow|always|never|only)\b)"
)
# What stands before one of these is wanted, and what follows it is not.
_CONTRAST = r"instead of|rather than|as [ao]pposed to|without|with no|except|in place of|вместо|без|em vez de|en vez de"
_DENIAL = (
    r"not(?! (?:specify|mention|know|sure|only|just))|no|nor|never|cannot|\w+n['’]t|(?:do|does|did"
    r"|should|ca|wo|is|are)nt|nothing|none|avoid\w*|stop\w*|omit\w*"
    r"|skip\w*|ignor\w+|disabl\w+|refrain\w*|prevent\w*|quit|ditch\w*|hate\w*|dislike\w*"
    r"|minimi[sz]\w+|forbid|ban|drop|leave out"
    r"|не|нет|нельзя|никогда|nunca|n[aã]o|jamais|ne|pas|nicht|nie|niemals|kein\w*|mai"
)
_AGAINST = re.compile(rf"\b(?:(?P<contrast>{_CONTRAST})|{_DENIAL})\b|不要|不用|不能|禁止|别|不")
_BANNED = re.compile(
    r"\b(?:forbidden|banned|prohibited|deprecated|disallowed|off[- ]limits|less important|to a minimum|out of"
    r"|not (?:be )?(?:allowed|used))\b"
)
# "Don't change X" is for X, and "X only through Y" is both for and against it.
_LEAVING = re.compile(
    r"\b(?:chang|switch|delet|remov|touch|modif|edit|overwrit|replac|forget|skip|break|los|забы|esque[cç]|olvid|vergiss)\w*"
)
_SMALL_WORD = re.compile("[а-яё]{1,3}")
_OPPOSITES = [("before", "after"), ("more", "less"), ("short", "long"), ("minimum", "maximum"), ("small", "large")]

_JOBS = {stem(tool): job for tool, job in JOBS.items()}


class Stance(NamedTuple):
    wanted: frozenset[str]
    refused: tuple[tuple[str, ...], ...]
    # What a refused action, such as editing, was refused for.
    spared: frozenset[str]
    # Each "never X without Y": the action, and what it needs.
    conditions: tuple[tuple[frozenset[str], frozenset[str]], ...]


@lru_cache(1024)
def terms(text: str) -> frozenset[str]:
    """What a text is about. Outside English the start of a word stands in for its stem."""
    found = {re.sub(r"(?<=\w{3})y$", "", term) for term in subject(with_plain_numbers(text).casefold())}
    return frozenset(term if term.isascii() else term[:5] for term in found if not _SMALL_WORD.fullmatch(term))


def opposes(first: str, second: str, *, second_describes: bool = False) -> bool:
    """Whether one refuses what the other wants. A text that `describes` a fault need not want all that it names."""
    a, b = _stance(first), _stance(second)
    words = [set(re.findall(r"\w+", text.casefold())) for text in (first, second)]
    only_first, only_second = words[0] - words[1], words[1] - words[0]
    is_reversed = any({*pair} & only_first and {*pair} & only_second for pair in _OPPOSITES)
    tools = [{_JOBS[term] for term in x.wanted - y.wanted if term in _JOBS} for x, y in ((a, b), (b, a))]
    is_mere_denial = not a.wanted & b.wanted
    refuses = _refuses(a, b) and (is_mere_denial or not second_describes)
    return is_reversed or bool(tools[0] & tools[1]) or refuses or _refuses(b, a)


def numbers(text: str) -> set[str]:
    """Names such as e2e and k8s hold none."""
    text = re.sub(r"\b[a-z]\d+[a-z]\b", "", with_plain_numbers(text).casefold())
    return {*re.findall(r"\d+", text), *(NUMBERS[word] for word in re.findall("[a-z]+", text) if word in NUMBERS)}


def _refuses(ours: Stance, theirs: Stance) -> bool:
    """Where two sentences agree on what they want, a word or two in common with a refusal is chance."""
    if any(action and action <= theirs.wanted and not need & theirs.wanted for action, need in ours.conditions):
        return True
    if any(each and {*each} <= ours.spared for each in theirs.refused):
        return False
    for refused in (each for each in ours.refused if not any({*each} & {*other} for other in theirs.refused)):
        disputed = {*refused} & theirs.wanted - ours.wanted
        is_central = len(disputed) == len({*refused} - ours.wanted) or (len(disputed) > 1 and refused[0] in disputed)
        if disputed and (is_central or (len(disputed) * 2 >= len(refused) and not ours.wanted & theirs.wanted)):
            return True
    return False


def _in_order(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(term for word in with_plain_numbers(text).split() for term in sorted(terms(word))))


@lru_cache(512)
def _stance(text: str) -> Stance:
    wanted, refused, spared = set[str](), list[tuple[str, ...]](), set[str]()
    conditions = []
    text = re.sub(r"\b((?:prefer|favou?r)\w* .{1,60}?) over\b", r"\1 rather than", without_lead_in(text).casefold())
    # To complain that something was not done is to want it.
    text = re.sub(r"\byou (?:didn['’]?t|did not|forgot to|failed to) ", "", text)
    for clause in _CLAUSE_END.split(text):
        denial, ban = _AGAINST.search(clause), _BANNED.search(clause)
        if ban:
            refused.append(_in_order(clause[: ban.start()]))
        elif denial and not denial["contrast"] and " without " in clause[denial.end() :]:
            action, _, need = clause[denial.end() :].partition(" without ")
            conditions.append((terms(action), terms(need)))
            wanted |= terms(need)
        elif denial:
            rest = _AGAINST.sub(" ", clause[denial.end() :])
            verb = _LEAVING.search(" ".join(clause[denial.end() :].split()[:4]))
            refused.append(_in_order(verb[0] if verb else rest))
            spared |= terms(rest.partition(verb[0])[2]) if verb else set()
            if denial["contrast"]:
                wanted |= terms(clause[: denial.start()])
        elif not re.search(r"\bonly\b", clause):
            wanted |= terms(clause)
    return Stance(frozenset(wanted), tuple(refused), frozenset(spared), tuple(conditions))
