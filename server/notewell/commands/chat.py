"""`/mem …` in a chat: the same commands, with the text taken as typed."""

from __future__ import annotations

import re
from difflib import get_close_matches

from notewell.commands.calls import MEMORY_METHODS, Json, invoke, to_wire
from notewell.commands.grammar import COMMANDS, Argument, Command
from notewell.commands.render import Renderer, failure_in
from notewell.errors import NotewellError
from notewell.memory import Memory
from notewell.results import Said

_TERMINAL_ONLY = ("install", "uninstall", "doctor", "daemon", "hook", "mcp", "url", "lsp", "completion")
_MOST_BYTES = 8000
_FILE_OR_VARIABLE = re.compile(r"^[$<%~./]|[\\=]|/.*\.|\.(?:key|pem|crt|pub|p12|jks|asc|gpg|json|ya?ml|txt|env)$")


def run(memory: Memory, text: str, program: str = "/mem") -> Said:
    """Runs what follows `/mem`. A failure is an answer too."""
    name, rest = [*text.split(None, 1), "", ""][:2]
    name = name.lower().lstrip("/")
    if name in ("", "help", "--help"):
        return Said(text=_help(program), command="help")
    try:
        params = parse(name, rest, program)
        if name == "forget" and rest.rstrip().endswith(" --all") and _is_quoted(memory, f"{params['query']} --all"):
            params |= {"query": f"{params['query']} --all", "all": False}
        reply = to_wire(invoke(memory, name, MEMORY_METHODS[name], params))
    except NotewellError as error:
        return Said(text=_reworded(str(error), program), ok=False, command=name if name in COMMANDS else None)
    failure = failure_in(reply)
    lines = [Renderer(program).render(name, params, reply), *([failure] if failure else [])]
    lines += [f"Warning: {warning}" for warning in reply["warnings"]]
    return Said(text=_bounded("\n".join(lines)), ok=not failure, command=name, reply=reply)


def parse(name: str, rest: str, program: str = "/mem") -> Json:
    """Options count only at the start or the end, so that a text may mention any flag."""
    command = COMMANDS.get(name)
    if name in _TERMINAL_ONLY or (command and not command.in_chat):
        raise NotewellError(f"{name} works in a terminal only: run `notewell {name}` there.", "terminal")
    if not command:
        guesses = get_close_matches(name[:40], [each for each, spec in COMMANDS.items() if spec.in_chat], 1)
        hint = f"Did you mean {guesses[0]}?" if guesses else f"`{program} help` lists them."
        raise NotewellError(f"There is no such command. {hint}", "usage")
    params: Json = {}
    rest = rest.strip()
    while taken := _take_option(command, rest, params):
        argument, value, rest = taken
        if not argument.in_chat:
            raise NotewellError(f"{argument.name} works in a terminal only: run `notewell {name}` there.", "terminal")
        params[argument.param] = (
            [*params.get(argument.param, ()), value] if argument.form == "list" else _value(argument, value)
        )
    for argument in (each for each in command.arguments if not each.is_option):
        value, rest = (rest, "") if argument.form == "text" else [*rest.split(None, 1), "", ""][:2]
        if value:
            params[argument.param] = _value(argument, value)
        elif argument.required:
            raise NotewellError(f"Usage: {program} {_usage(name, command)}", "usage")
    if rest:
        raise NotewellError(f"Usage: {program} {_usage(name, command)}", "usage")
    return params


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
    return value.lower() in argument.choices if argument.choices else not _FILE_OR_VARIABLE.search(value)


def _is_quoted(memory: Memory, words: str) -> bool:
    return any(words.casefold() in note.text.casefold() for note in memory.show().notes)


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


def _usage(name: str, command: Command) -> str:
    words = [name]
    for argument in (each for each in command.arguments if not each.is_option):
        word = "|".join(argument.choices) or argument.name.upper()
        words.append(word if argument.required or argument.name == "confirm" else f"[{word}]")
    return " ".join(words)


def _help(program: str) -> str:
    usages = {_usage(name, command): command for name, command in COMMANDS.items() if command.in_chat}
    return "\n".join(
        f"{program} {usage:24} {command.help.split('. ')[0].rstrip('.')}" for usage, command in usages.items()
    )


def _reworded(message: str, program: str) -> str:
    """The message with the commands that it suggests in their chat form, where they have one."""

    def in_chat(match: re.Match[str]) -> str:
        return f"`{program} {match[1]}" if match[1] in COMMANDS and COMMANDS[match[1]].in_chat else match[0]

    return message if "terminal only" in message else re.sub(r"`notewell ([a-z-]+)", in_chat, message)


def _bounded(text: str) -> str:
    if len(text.encode()) <= _MOST_BYTES:
        return text
    kept = text.encode()[:_MOST_BYTES].decode(errors="ignore")
    kept = kept[: kept.rfind("\n")] if kept.rfind("\n") > _MOST_BYTES // 4 else kept
    return (
        f"{kept}\n… {len(text[len(kept) :].strip().splitlines())} more lines. The command in a terminal shows them all."
    )
