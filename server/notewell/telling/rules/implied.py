"""The triggers of a rule that has no `when`. A call matches only if it has all that the rule forbids."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from notewell.notes.documents.headings import NEGATIVE
from notewell.notes.format.ending import EDIT, RUN, Parts, Trigger
from notewell.notes.format.words import STOP_WORDS
from notewell.notes.staleness.cites import mentions
from notewell.telling.rules import triggers
from notewell.telling.rules.call import Call, Change, Run

_LONGEST = 600
_SPAN = re.compile(r"`([^`\n]+)`")
_INSTEAD = re.compile(r"(?i)\b(?:instead of|rather than)\b")
# Where that which is forbidden ends.
_END = re.compile(
    r"(?i)[.:;!?](?:\s|$)|[;(。，]|\s[-–—]\s"
    r"|,? (?:for|without|unless|because|since|before|after|until|when|if|as|so|but)\b"
    r"|, (?!or |\S+(?:,| or |\W*$))"
)
_PASSIVE = re.compile(r"(?i)\b(?:is|are|must|should|may|gets?) $|[^\x00-\u2e7f] ?$")
_WITHIN = re.compile(r"(?i)(?<!file)(?<!files)(?<!anything) (?:in|inside|under|into) ")
_OPTION = re.compile(r"(?<!\S)--?[A-Za-z][\w-]*")
_ORDER = re.compile(r"(?i)(?:always (?:run|use)|use) `")
# Commands of the shell that a rule more likely means as words of a programming language.
_KEYWORDS = ("type", "eval", "exec", "export", "let", "set", "test", "time", "source", "return", "printf", "echo")
_WORD = re.compile(r"-{0,2}[\w./*][\w./*@:-]*(?<![.:])")
_FILLER = frozenset(
    ("run", "use", "call", "ever", "never", "directly", "manually", "hand", "file", "files", "folder", "directory")
) | frozenset(("branch", "command", "repo", "repository", "project", "again", "anywhere", "yourself"))


class Ban(NamedTuple):
    """The triggers that its commands and paths make, and the sets of plain words that each describe a command.

    If there are none, the commands that it has `named` only bring it up.
    """

    triggers: tuple[Trigger, ...]
    phrases: tuple[tuple[str, ...], ...]
    named: tuple[Trigger, ...]


def matched(rule: Parts, call: Call) -> Iterator[tuple[str, Run | Change]]:
    """Each with a name for what matched, which is empty if that need not break the rule."""
    ban = ban_in(rule.statement)
    for trigger in ban.named:
        yield from (("", each) for each in triggers.matched(trigger, rule, call))
    for trigger in ban.triggers:
        yield from ((trigger.pattern, each) for each in triggers.matched(trigger, rule, call))
    for phrase in ban.phrases:
        runs = (run for run in call.runs if _is_described(phrase, run) and triggers.binds(rule, run))
        yield from ((" ".join(phrase), run) for run in runs)


@lru_cache(16384)
def ban_in(statement: str) -> Ban:
    found, phrases = list[Trigger](), list[tuple[str, ...]]()
    for part in _forbidden(statement) if len(statement) <= _LONGEST else ():
        # "No secrets in config/" forbids no edit there.
        paths = () if _WITHIN.search(part) else mentions(part).paths
        spans = [each for each in _SPAN.findall(part) if " " in each or not re.search(r"[./*]", each)]
        plain = " ".join(piece for piece in _SPAN.split(part) if piece not in spans)
        others = [word for word in _telling(plain) if word.strip("/").removeprefix("./") not in paths]
        if spans and len(others) <= 1:
            found += [Trigger(RUN, each) for each in spans if each not in _KEYWORDS]
        elif paths and not spans and len(others) <= 1:
            found += (each for path in paths for each in _on_path(path, part))
        elif not spans:
            first, *others_banned = (_telling(each) for each in re.split(r",| n?or ", plain))
            # In "cat or sed to edit files", the end is about both.
            is_a_list = all(len(each) <= len(first) for each in others_banned)
            phrases += filter(None, (first, *others_banned) if is_a_list else ())
            phrases += filter(None, map(_telling, re.findall(r" (?:with|using|via) (\S+)$", plain.rstrip())))
    if found or phrases or len(statement) > _LONGEST:
        return Ban((*found,), (*phrases,), ())
    spans = [each for each in _SPAN.findall(statement) if each[0].islower() or each[0] == "."]
    options = _OPTION.findall(statement.replace("`", " "))
    # "Use `uv sync --frozen`" is broken by that command without that option.
    if len(spans) == 1 and options and not NEGATIVE.search(_OPTION.sub("", statement)) and _ORDER.match(statement):
        command = spans[0].partition(" -")[0]
        return Ban((*(Trigger(RUN, command, without=(each,)) for each in options),), (), ())
    return Ban((), (), (*(Trigger(RUN, each) for each in spans),))


def _on_path(path: str, ban: str) -> list[Trigger]:
    """Unless it is running, reading or committing the file that is forbidden, it is changing it."""
    if re.match(r"(?i)\W*(?:ever )?commit ", ban):
        return [Trigger(RUN, f"git {verb} {path}") for verb in ("add", "commit")]
    if re.match(r"(?i)\W*(?:ever )?(?:read|print|open) ", ban):
        return [Trigger(RUN, f"* {path}")]
    return [Trigger(RUN if re.match(r"(?i)\W*(?:ever )?(?:run|execute|call) ", ban) else EDIT, path)]


def _forbidden(statement: str) -> Iterator[str]:
    """What follows each negative, to the end of its clause. In the passive, what comes before it."""
    masked = _SPAN.sub(lambda each: "_" * len(each[0]), statement)
    masked = re.sub(r"--?\w[\w-]*", lambda each: "_" * len(each[0]), masked)
    ends = [*_END.finditer(masked)]
    for negative in [*NEGATIVE.finditer(masked), *_INSTEAD.finditer(masked)]:
        start = max((each.end() for each in ends if each.end() <= negative.start()), default=0)
        end = min((each.start() for each in ends if each.start() > negative.end()), default=len(masked))
        if _PASSIVE.search(masked, start, negative.start()) and _SPAN.search(statement, start, negative.start()):
            yield " ".join(f"`{each}`" for each in _SPAN.findall(statement, start, negative.start()))
        else:
            yield statement[negative.end() : end]


def _telling(text: str) -> tuple[str, ...]:
    words = (part for word in _WORD.findall(text) for part in (word.split("-") if _is_compound(word) else [word]))
    return (*(word for word in words if word.casefold() not in STOP_WORDS and word.casefold() not in _FILLER),)


def _is_compound(word: str) -> bool:
    return re.fullmatch(r"(?i)(?:force|hand)-[a-z]+", word) is not None


def _is_described(phrase: tuple[str, ...], run: Run) -> bool:
    """One of the words must be the program, git's subcommand or an option. A mere argument could be anything."""
    heads = {run.program, *(run.words[1:2] if run.program == "git" else ()), *(w for w in run.words if w[:2] == "--")}
    rest = [word for word in phrase if word.casefold() not in heads]
    return len(rest) < len(phrase) and all(any(triggers.has_word(run, each + w) for each in ("", "--")) for w in rest)
