"""`/mem …` in a chat: the same commands, with the text taken as typed."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from notewell.errors import NotewellError, remedy
from notewell.fronts.commands import advice
from notewell.fronts.commands.calls import Json, invoke, to_wire
from notewell.fronts.commands.grammar import Argument, Command
from notewell.fronts.commands.table import COMMANDS, by_task
from notewell.fronts.commands.wording import Renderer, summary
from notewell.memory import Memory
from notewell.notes.format.chat_text import as_markdown
from notewell.results import Said

_IN_CHAT = {name: command for name, command in COMMANDS.items() if command.in_chat}
_TERMINAL_ONLY = ("install", "uninstall", "doctor", "daemon", "hook", "mcp", "url", "lsp", "completion")
_IN_TERMINAL = "It works in a terminal only: {}"
_MOST_BYTES, _PAGE_LINES = 7800, 30
# Without an action, these change nothing.
_LISTING = (
    "show",
    "list",
    "recall",
    "get",
    "index",
    "log",
    "trash",
    "why",
    "review",
    "check",
    "status",
    "projects",
    "inspect",
    "edit",
)
_PAGE = re.compile(r"(?:^|\s)--page[ =](\d{1,6})$")
_FILE_OR_VARIABLE = re.compile(r"^[$<%~./]|[\\=]|/.*\.|\.(?:key|pem|crt|pub|p12|jks|asc|gpg|json|ya?ml|txt|env)$")


def run(memory: Memory, text: str, program: str = "/mem", *, project: str = "", is_in_editor: bool = False) -> Said:
    """Runs what follows `/mem`. A failure is an answer too.

    The reply begins with the `project`'s name, if one is given. A user who `is_in_editor` may have no terminal.
    """

    advise = partial(advice.worded, program=program, is_in_editor=is_in_editor)
    try:
        said = _answer(memory, text, program, advise)
    except NotewellError as error:
        # What only a terminal can do is not to be tried in the chat again.
        worded = advise(error.message, program="" if error.code == "terminal" else program) or error.message
        said = Said(text=worded, ok=False, command=name if (name := _command_in(text)) in COMMANDS else None)
    shown = f"{project}: {said.text}" if project else said.text
    return replace(said, text=shown, markdown=as_markdown(shown))


def _answer(memory: Memory, text: str, program: str, advise: Callable[[str], str]) -> Said:
    name, rest = _command_in(text), _first_word(text)[1]
    if name in ("", "help", "--help"):
        return Said(text=_help(program), command="help")
    paging = _PAGE.search(rest) if name in _LISTING else None
    rest, page = (rest[: paging.start()], int(paging[1])) if paging else (rest, 1)
    command = _find(name, program)
    params = _parse(command, rest, program)
    changes = name not in _LISTING or "action" in params
    if name == "forget" and "query" in params and rest.endswith(" --all") and _is_quoted(memory, params["query"]):
        params |= {"query": f"{params['query']} --all", "all": False}
    reply = invoke(memory, name, command.run, params)
    on_wire = to_wire(reply)
    failure = command.failures.get(on_wire.get("status"))
    out = Renderer(params, program, advise=advise, has_agent=bool(memory._caller.session))
    lines = [*([advise(failure)] if failure else []), *command.render(out, reply)]
    lines += [f"Warning: {worded}" for warning in reply.warnings if (worded := advise(warning))]
    shown = _paged("\n".join(lines), page, None if changes else f"{program} {name} {rest}".strip())
    return Said(text=shown, ok=not failure, command=name, reply=on_wire, changes=changes and not failure)


def _command_in(text: str) -> str:
    return _first_word(text)[0].lower().lstrip("/")


def _find(name: str, program: str) -> Command:
    if name in _IN_CHAT:
        return _IN_CHAT[name]
    if name in COMMANDS or name in _TERMINAL_ONLY:
        raise NotewellError(f"{name} is no chat command.", "terminal", remedy(_IN_TERMINAL, name))
    from rapidfuzz import fuzz, process

    guess = process.extractOne(name[:40], list(_IN_CHAT), scorer=fuzz.ratio, score_cutoff=60)
    hint = (
        f"Did you mean {guess[0]}?" if guess else f"`{program} recall WORDS` searches, and `{program} help` lists all."
    )
    raise NotewellError(f"There is no such command. {hint}", "usage")


def _parse(command: Command, rest: str, program: str) -> Json:
    """Options count only at the start or the end, so that a text may mention any flag."""
    params: Json = {}
    while taken := _take_option(command, rest, params):
        argument, value, rest = taken
        if not argument.in_chat:
            raise NotewellError(f"{argument.name} is no chat option.", "terminal", remedy(_IN_TERMINAL, command.name))
        if argument.form == "list":
            params.setdefault(argument.param, []).append(value)
        else:
            params[argument.param] = _value(argument, value)
    for argument in (each for each in command.arguments if not each.is_option):
        if argument.unless in params and argument.unless != "when":
            continue
        value, rest = (rest, "") if argument.form == "text" else _first_word(rest)
        if value:
            params[argument.param] = _value(argument, value)
    if rest or any(argument.is_missing_from(params) for argument in command.arguments):
        raise NotewellError(f"Usage: {program} {_usage(command)}", "usage")
    return {"limit": command.page, **params} if command.page else params


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = *text.strip().split(None, 1), "", ""
    return word, rest


def _take_option(command: Command, rest: str, params: Json) -> tuple[Argument, str, str] | None:
    for argument in command.arguments:
        if argument.is_option and (argument.param not in params or argument.form == "list"):
            if argument.form == "phrase":
                # It reaches to the end, so any other option comes before it, or is taken first.
                if phrase := re.search(rf"(?:^|\s){argument.name}[ =]('?)((?:run|edit|write|none)\b.*)\1$", rest):
                    return argument, phrase[2], rest[: phrase.start()].strip()
                continue
            option = argument.name + ("()" if argument.form == "flag" else r"[ =]([^\s`\"']+)")
            match = re.match(rf"{option}(?:\s+|$)", rest) or re.compile(rf"\s{option}$").search(rest, len(rest) - 400)
            if match and (not match.start() or _is_ours(argument, match[1])):
                return argument, match[1], (rest[: match.start()] + rest[match.end() :]).strip()
    return None


def _is_ours(argument: Argument, value: str) -> bool:
    """`--scope @acme` ends a sentence about npm, and `--key cosign.key` one about signing."""
    if argument.param == "id":
        return re.fullmatch("[0-9a-f]{16}", value) is not None
    return value.lower() in argument.choices if argument.choices else not _FILE_OR_VARIABLE.search(value)


def _is_quoted(memory: Memory, query: str) -> bool:
    """Whether the `--all` after a query belongs to a note's text, as in "Never run git push --all"."""
    return any(f"{query} --all".casefold() in note.text.casefold() for note in memory.show().notes)


def _value(argument: Argument, text: str) -> object:
    if argument.form == "flag":
        return True
    if argument.form == "number":
        if not re.fullmatch(r"[0-9]{1,9}", text):
            raise NotewellError(f"{argument.name} must be a whole number.", "usage")
        return int(text)
    if argument.name == "confirm" and text.lower() != "confirm":
        raise NotewellError(
            "Nothing was deleted.", "unconfirmed", remedy("It takes the very word: {}.", "purge confirm")
        )
    if argument.choices and text.lower() not in argument.choices:
        raise NotewellError(f"{argument.name} must be one of {', '.join(argument.choices)}.", "usage")
    return text.lower() if argument.choices else text


def _usage(command: Command) -> str:
    words = [command.name]
    for argument in (each for each in command.arguments if not each.is_option):
        word = "|".join(argument.choices) or argument.name.upper()
        words.append(word if argument.required or argument.name == "confirm" else f"[{word}]")
    return " ".join(words)


def _help(program: str) -> str:
    lines = []
    for task, names in by_task(_IN_CHAT).items():
        lines.append(f"{task}:")
        lines += [f"  {program} {_usage(_IN_CHAT[name])}: {summary(_IN_CHAT[name].help)}" for name in names]
    return "\n".join(lines)


def _paged(text: str, number: int, again: str | None) -> str:
    """`again` is the command that shows another page. One that has changed something cannot be run again for that."""
    pages: list[list[str]] = [[]]
    for line in (part for whole in text.split("\n") for part in re.findall(".{1,1900}|^$", whole)):
        if len(pages[-1]) >= _PAGE_LINES or len("\n".join([*pages[-1], line]).encode()) > _MOST_BYTES:
            pages.append([])
        pages[-1].append(line)
    number = min(max(number, 1), len(pages))
    shown, rest = pages[number - 1], sum(map(len, pages[number:]))
    if rest and again:
        shown.append(f"Page {number} of {len(pages)}. The next: {again} --page {number + 1}")
    elif rest:
        shown.append(f"… and {rest} more lines.")
    return "\n".join(shown)
