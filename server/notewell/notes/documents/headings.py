"""What headings and wording say about a piece of somebody's Markdown: whether a heading matters, and the kind."""

import re
from collections.abc import Sequence

from notewell.notes.format.model import KINDS


def _words(choices: str, unspaced: str = "") -> re.Pattern[str]:
    return re.compile(rf"(?i)\b(?:{choices})\b" + (f"|{unspaced}" if unspaced else ""))


NEGATIVE = _words(
    r"never|not|no|non|don['’]?ts?|avoid\w*|forbidden|prohibited|banned|deprecated|rejected|anti-?patterns?|bad|wrong"
    r"|out[- ]of[- ]scope|mistakes?|pitfalls?|unsupported|nicht|nie(?:mals)?|verbot\w*|vermeid\w+|nunca|jamais|évit\w+"
    r"|evitar|не|нельзя|запрещ\w+|никогда",
    "禁止|不要|避免|しない|いけない|금지|❌|🚫",
)
_FAULTS = _words(r"mistakes?|pitfalls?|gotchas?|anti-?patterns?|traps?|errors?|fehler")
_REFUSING = re.compile(r"(?i)\W*(?:never|do not|don['’]?t|avoid|no)\b")
_ADVISING = re.compile(r"(?i)\W*(?:always|check|make sure|ensure|verify|remember|prefer|be sure)\b")
_PLANNED = _words(
    r"planned|plans|roadmap|to-?dos?|next steps?|future|backlog|ideas|upcoming|wish ?list|proposed|open questions?"
    r"|nächste schritte|geplant|offene fragen|планы?",
    "予定|今後|计划|待办",
)
_PAST = _words(r"archive?d?|obsolete|old|legacy|superseded|outdated|former\w*|veraltet")
# Words that would fit the title of any such file.
_GENERIC = re.compile(
    r"(?i)\b(?:memory|memories|bank|index|notes?|guides?|guidelines?|guidance|project|overview|instructions?|rules?"
    r"|lessons?|learn(?:ed|t|ings?)|general|context|about|readme|claude|agents?|gemini|copilot|cursor|codex|github"
    r"|ai|code|coding|development|repository|mdc?|the|for|and|of|to)\b"
)
_NUMBERING = re.compile(r"^\d{1,2}(?:\.\d{1,2})*[.)]? +(?=\D)")
_SECTIONS = {section.casefold(): kind for kind, (_, section) in KINDS.items()}
_SECTIONS |= {section.removesuffix("s"): kind for section, kind in _SECTIONS.items()}
_ORDER = re.compile(
    r"(?:^|[.:;!] |[-–—] )[\W_]*+(?i:never|always|do not|don['’]?t|avoid|make sure|ensure|only use|nie"
    r"|niemals|immer|keine?|nunca|siempre|никогда|всегда|не)\b|\b(?:NEVER|ALWAYS|NOT|IMMER|NIE|[Mm]ust|MUST|muss)\b"
    r"|^\W*No \w+ \w|禁止|必ず|必须|不要"
)
_SHELL = re.compile(r"(?m)^\s*```(?:bash|sh|shell|zsh|console|powershell|pwsh|cmd)\b")
_RUNS = re.compile(
    r"(?i)(?:\b(?:run|execute)|^\W*(?:start|build|test|lint|format|install|deploy))\b[^`\n]{0,40}`[\w./-]+ [^`]+`"
)
_COMMAND = re.compile(r"`[a-z.][\w./-]*(?: [^`]+)?`|```")
_PATH = re.compile(r"[*_]*`[^`\s]*[/.][^`\s]*`")
_BY_WORDING = {
    "decision": _words(r"(?:we|was|team) (?:have )?(?:decided|chose|chosen|agreed)|decision:"),
    "preference": _words(r"prefers?|preferred"),
}
_COMMANDS = _words(r"commands?|scripts?|build\w*|test\w*|run\w*|befehle|команды", "コマンド|命令")
_PLACES = _words(r"paths?|structure|layout|files|directories|folders|dateien|struktur|структура")
_BY_HEADING = {
    "decision": _words(r"decisions?|adrs?|\w*entscheidungen|решения", "決定|决策"),
    "preference": _words(r"preferences?"),
    "constraint": _words(
        r"rules?|constraints?|conventions?|style|guidelines?|standards?|polic(?:y|ies)|principles?|best practices"
        r"|before (?:you|\w+ing)|regeln?|konventionen|правила",
        "規約|ルール|规则|规范",
    ),
    "tooling": _words(r"stack|tools?|tooling|dependencies|technolog\w+"),
}


def plain(heading: str) -> str:
    """Without emphasis, a number in front, or a colon at the end."""
    return _NUMBERING.sub("", re.sub(r"\*\*|^[*_#]+|[*_]+(?=:?$)", "", heading).strip()).rstrip(":： ")


def is_generic(title: str, project: str) -> bool:
    """Whether a file's title says only that it holds notes on this project."""
    names = "|".join(re.findall(r"[^\W_]+", project)) or "project"
    return not re.search(r"[^\W\d_]", re.sub(rf"(?i)\b(?:{names})+\b", "", _GENERIC.sub("", title.replace("_", " "))))


def names_a_kind(heading: str) -> bool:
    return heading.casefold() in _SECTIONS


def changes_meaning(heading: str) -> bool:
    """Whether what stands under it is forbidden, only planned, or past."""
    return any(each.search(heading) for each in (NEGATIVE, _PLANNED, _PAST))


def is_telling_name(name: str) -> bool:
    """Whether a file's name says that what it holds is forbidden or only planned."""
    return bool(NEGATIVE.search(name) or _PLANNED.search(name))


def is_advice_under(heading: str, text: str) -> bool:
    """Whether a text says what to do instead of what its heading is against, so that the heading must not lead it."""
    if _FAULTS.search(heading) and _ADVISING.match(text):
        return True
    return bool(NEGATIVE.search(heading) and _REFUSING.match(text)) and len(heading.split()) <= 4


def firmness(heading: str, text: str) -> int:
    """2 for a ban, 1 for an order, and else 0. Advice, such as what to ensure or to avoid, is neither."""
    is_banned = len(heading.split()) <= 6 and NEGATIVE.search(heading) and not _FAULTS.search(heading)
    orders = [each[0] for each in _ORDER.finditer(text) if not re.search("(?i)ensure|make sure|avoid", each[0])]
    return 2 if is_banned or any(map(NEGATIVE.search, orders)) else int(bool(orders))


def kind_under(headings: Sequence[str], text: str) -> str:
    """The nearest heading counts most. It is never a correction by wording alone, as those outrank all else."""
    nearest_first, start = headings[::-1], text[:300]
    if named := next((_SECTIONS[each.casefold()] for each in nearest_first if names_a_kind(each)), None):
        return "fact" if named == "command" and text.startswith("|") and not _is_command(text) else named
    if any(map(_PLANNED.search, nearest_first[:2])):
        return "question"
    # A long heading is a statement of its own, and its "not" forbids nothing.
    labels = [each for each in nearest_first if len(each.split()) <= 6]
    is_brief = len(text) <= 600
    if any(map(NEGATIVE.search, labels[:2])) or (is_brief and _ORDER.search(start)):
        return "constraint"
    is_under_commands = any(map(_COMMANDS.search, labels[:2]))
    if is_brief and (_SHELL.search(text) or _RUNS.search(start) or (is_under_commands and _is_command(start))):
        return "command"
    if _PATH.match(text) and any(map(_PLACES.search, labels)):
        return "path"
    by_wording = (kind for kind, pattern in _BY_WORDING.items() if pattern.search(start))
    by_heading = (kind for label in labels for kind, pattern in _BY_HEADING.items() if pattern.search(label))
    return next(by_wording, None) or next(by_heading, "fact")


def _is_command(text: str) -> bool:
    return any(" " in span or span == "```" for span in _COMMAND.findall(text))
