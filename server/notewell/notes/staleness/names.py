"""What a note's text may name in the code: symbols, commands, dependencies and the ends of paths."""

from __future__ import annotations

import re
from collections.abc import Iterator

from notewell.notes.format.model import Name
from notewell.notes.staleness.cites import mentions

# A TYPE must be defined, where a SYMBOL need only occur.
SYMBOL, TYPE, COMMAND, DEPENDENCY, PATH = "symbol", "type", "command", "dependency", "path"
# A whole path, a script or a target that was there when the note was saved. The note itself keeps these.
CITE = "cite"

_READ_CHARACTERS, _MOST_OF_A_KIND = 20_000, 60
# Code in other languages is an example, and need not be in the repository.
_EXAMPLE = re.compile(r"(?ms)^[ \t]*```(?!(?:bash|sh|shell|zsh|console)\b)\w*.*?^[ \t]*```|\w+://\S+")
_SPAN = re.compile(r"`([^`\n]{1,300})`|\*\*([\w.()-]{1,80})\*\*")
_IDENTIFIER = re.compile(r"(?a)(?<![\w/-])[A-Za-z_]\w{2,79}(?![\w/-]|\.[a-z]{1,4}\b(?!\())")
_COMPOUND = re.compile(r"[A-Za-z\d]_[A-Za-z]|^[a-z]{2,}[A-Z][a-z]")
_HUMPED = re.compile(r"[A-Z].*[a-z][A-Z]|[A-Z]{2,}[a-z]{2}")
_HYPHENED = re.compile(r"(?a)(?<![\w./-])--[a-z]\w*(?:-\w+)+|^[a-z]\w*(?:-\w+)+$")
_CALLED_A_TYPE = re.compile(r"(?a)\b([A-Z]\w{2,79})`? (?:enum|class|interface|struct|trait)\b")
_TASK = re.compile(
    r"(?a)\b(just|poe|task|composer|(?:deno|pdm|hatch|mise|rake)(?= )|npm|pnpm|yarn|bun)(?: (?:run|task|run-script))? "
    r"+(\w[\w:.-]{0,80}(?<![.:]))"
)
_PROGRAM = re.compile(r"(?a)(?:`|(?<=\brun )|(?<=\bnpx )|(?<=\buvx )|^\$? ?)([a-z][\w-]{2,60})(?![\w/.-])", re.M)
_WORD = re.compile(r"(?a)(?<![\w/.@-])@?[A-Za-z][\w/.-]{0,80}\w")
# Packages have these names too, but a note rarely means the package.
_EVERYDAY = frozenset(
    "api app base build cache cli client code common config core data debug docs env errors events express file files "  # noqa: SIM905
    "http json lib link list log logging main memory mock next node open parser path plugin process request requests "
    "router runtime schema sdk server source state stream sync test testing tests text time tools types ui url util "
    "utils validator version watch web yaml".split()
)
# A note that says a thing is not used, or has gone, is right when it has.
_DISOWNING = re.compile(
    r"(?i)(?:(?:never|not|n['’]t|no longer|stop\w*) us(?:e|es|ed|ing)|[,(] ?(?:not|never|no)|instead of|rather than"
    r"|avoid|removed|dropped|deleted|replace[sd]|renamed(?: from)?|deprecated|formerly|previously"
    r"|(?:migrat|switch|mov)\w+ (?:away )?from|forbidden:|old|legacy)(?: the)?[ `*]{1,4}$"
)
_DISOWNED = re.compile(
    r"(?i)[()`* ]{1,6}(?:was|were|is|are|has been) (?:removed|renamed|replaced|deleted|dropped|gone)"
)


def names_in(text: str) -> list[Name]:
    """Candidates only: whether any of them is in the code is for an inventory to say."""
    text = _EXAMPLE.sub(" ", text[:_READ_CHARACTERS])
    spans = [first or second for first, second in _SPAN.findall(text)]
    found = {
        SYMBOL: _symbols(text, spans),
        TYPE: _types(text, spans),
        COMMAND: _commands(text),
        PATH: (path.strip("/") for path in mentions(text).paths if re.fullmatch(r"[\w@./-]*[./][\w@./-]*\w", path)),
    }
    names = [Name(kind, each) for kind, some in found.items() for each in [*dict.fromkeys(some)][:_MOST_OF_A_KIND]]
    words = dict.fromkeys(word.lower().replace("_", "-") for word in _WORD.findall(text))
    return [*names, *(Name(DEPENDENCY, word) for word in words if word not in _EVERYDAY)]


def is_disowned(name: Name, text: str) -> bool:
    places = (match.span() for match in re.finditer(rf"(?i)(?<![\w-]){re.escape(name.text)}(?![\w-])", text))
    return any(
        _DISOWNING.search(text[max(start - 40, 0) : start]) or _DISOWNED.match(text, end) for start, end in places
    )


def _symbols(text: str, spans: list[str]) -> Iterator[str]:
    """In prose, only what no ordinary word looks like."""
    for match in _IDENTIFIER.finditer(text):
        if _COMPOUND.search(match[0]) or text.startswith("()", match.end()):
            yield match[0]
    for span in spans:
        yield from (word for word in _IDENTIFIER.findall(span) if _HUMPED.match(word))
        yield from _HYPHENED.findall(span)


def _types(text: str, spans: list[str]) -> Iterator[str]:
    """A word such as GitHub looks like one too, but the code does not define it."""
    yield from _CALLED_A_TYPE.findall(text)
    yield from (word for word in _IDENTIFIER.findall(text) if _HUMPED.match(word) and not any(word in s for s in spans))


def _commands(text: str) -> Iterator[str]:
    for runner, task in _TASK.findall(text):
        yield f"{'npm' if runner in ('pnpm', 'yarn', 'bun') else runner} {task}"
    yield from _PROGRAM.findall(text)
    yield from (word for word in _WORD.findall(text) if "-" in word)
