"""`/mem …` in a chat: the same commands, with the text taken as typed."""

from __future__ import annotations

import re

from notewell.commands.calls import Json, invoke, to_wire
from notewell.commands.grammar import Argument, Command
from notewell.commands.table import COMMANDS
from notewell.commands.wording import Renderer, summary
from notewell.errors import NotewellError
from notewell.memory import Memory
from notewell.results import Said

_IN_CHAT = {name: command for name, command in COMMANDS.items() if command.in_chat}
_TERMINAL_ONLY = ("install", "uninstall", "doctor", "daemon", "hook", "mcp", "url", "lsp", "completion")
_MOST_BYTES = 8000
_FILE_OR_VARIABLE = re.compile(r"^[$<%~./]|[\\=]|/.*\.|\.(?:key|pem|crt|pub|p12|jks|asc|gpg|json|ya?ml|txt|env)$")


def run(memory: Memory, text: str, program: str = "/mem") -> Said:
    """Runs what follows `/mem`. A failure is an answer too."""
    name, rest = _first_word(text)
    name = name.lower().lstrip("/")
    if name in ("", "help", "--help"):
        return Said(text=_help(program), command="help")
    try:
        command = _find(name, program)
        params = _parse(command, rest, program)
        if name == "forget" and "query" in params and rest.endswith(" --all") and _is_quoted(memory, params["query"]):
            params |= {"query": f"{params['query']} --all", "all": False}
        reply = invoke(memory, name, command.run, params)
    except NotewellError as error:
        message = str(error) if error.code == "terminal" else _reworded(str(error), program)
        return Said(text=message, ok=False, command=name if name in COMMANDS else None)
    on_wire = to_wire(reply)
    lines = list(command.render(Renderer(params, program), reply))
    if failure := command.failures.get(on_wire.get("status")):
        lines.append(failure)
    lines += [f"Warning: {warning}" for warning in reply.warnings]
    return Said(text=_bounded("\n".join(lines)), ok=not failure, command=name, reply=on_wire)


def _find(name: str, program: str) -> Command:
    if name in _IN_CHAT:
        return _IN_CHAT[name]
    if name in COMMANDS or name in _TERMINAL_ONLY:
        raise NotewellError(f"{name} works in a terminal only: run `notewell {name}` there.", "terminal")
    from rapidfuzz import fuzz, process

    guess = process.extractOne(name[:40], list(_IN_CHAT), scorer=fuzz.ratio, score_cutoff=60)
    hint = f"Did you mean {guess[0]}?" if guess else f"`{program} help` lists them."
    raise NotewellError(f"There is no such command. {hint}", "usage")


def _parse(command: Command, rest: str, program: str) -> Json:
    """Options count only at the start or the end, so that a text may mention any flag."""
    params: Json = {}
    while taken := _take_option(command, rest, params):
        argument, value, rest = taken
        if not argument.in_chat:
            message = f"{argument.name} works in a terminal only: run `notewell {command.name}` there."
            raise NotewellError(message, "terminal")
        if argument.form == "list":
            params.setdefault(argument.param, []).append(value)
        else:
            params[argument.param] = _value(argument, value)
    for argument in (each for each in command.arguments if not each.is_option and each.unless not in params):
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
    return "\n".join(f"{program} {_usage(each):24} {summary(each.help)}" for each in _IN_CHAT.values())


def _reworded(message: str, program: str) -> str:
    """The message with the commands that it suggests in their chat form, where they have one."""
    return re.sub(r"`notewell ([a-z-]+)", lambda m: f"`{program} {m[1]}" if m[1] in _IN_CHAT else m[0], message)


def _bounded(text: str) -> str:
    if len(text.encode()) <= _MOST_BYTES:
        return text
    kept = text.encode()[:_MOST_BYTES].decode(errors="ignore")
    kept = kept[: kept.rfind("\n")] if kept.rfind("\n") > _MOST_BYTES // 4 else kept
    omitted = len(text[len(kept) :].strip().splitlines())
    return f"{kept}\n… {omitted} more lines. The command in a terminal shows them all."
