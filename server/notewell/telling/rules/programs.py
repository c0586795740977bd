"""What well-known programs do with their arguments: start another program, change a file, or only look."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from notewell.telling.rules.shell import commands_in

_SHELL = re.compile(r"(?:ba|z|da|k|fi|a)?sh|pwsh|powershell|cmd|su")
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*|(?i:-command|/c)")
# The words that start each, and how many operands it takes before the command.
_WRAPPERS = {
    **dict.fromkeys(("sudo", "doas", "env", "time", "exec", "command", "builtin", "nohup", "nice", "setsid"), 0),
    **dict.fromkeys(("xargs", "watch", "eval", "stdbuf", "caffeinate", "cross-env", "dotenv", "xvfb-run"), 0),
    **dict.fromkeys(("npx", "bunx", "uvx", "pnpx", "pnpm dlx", "yarn dlx", "pipx run", "python -m", "py -m"), 0),
    **{f"{each} run": 0 for each in ("uv", "poetry", "pipenv", "pdm", "hatch", "conda", "pixi", "op", "doppler")},
    **{f"{each} exec": 0 for each in ("npm", "pnpm", "yarn", "bundle", "mise")},
    **dict.fromkeys(("timeout", "flock", "ssh", "kubectl exec", "direnv exec", "aws-vault exec"), 1),
    **{
        f"{each} {verb}": 1
        for each in ("docker", "podman", "docker compose", "docker-compose")
        for verb in ("exec", "run")
    },
}
TAKING_A_LINE = ("eval", "ssh", "watch")
_WRAPPING = {name.split()[0] for name in _WRAPPERS}
_REMOVING = ("rm", "rmdir", "unlink", "shred", "truncate", "touch", "tee", "git rm", "remove-item")
_IN_PLACE = re.compile(r"-[a-zA-Z0]*i\S*|--in-place\S*")
_SUBSTITUTION = re.compile(r"(?s)s([/|#@,:])((?:\\.|(?!\1).)*)\1((?:\\.|(?!\1).)*)\1")
_ADDRESS = re.compile(r"(?m)(?:^|(?<=[;,{]))/(?:\\.|[^/\\\n])*/[aic]?|^[\d$]+[aic]")
_LOOKING = re.compile(
    r"(?s)(?:e?grep|rg|ag|cat|bat|head|tail|less|more|ls|tree|wc|stat|file|diff|nl|awk|jq|find(?!.* -(?:delete|exec))"
    r"|sed(?!.* -\w*i)|git (?:log|show|diff|blame|grep|status|ls-files)|cd|pwd|echo|printf|which|where|type|man"
    r"|command -[vV]|test|true|sleep|date|sort|uniq|cut|tr|du|df|ps|dir|printenv"
    r"|git (?:branch|remote|rev-parse)(?= -[avr]| --|$)|(?:get|select|where|test|format|measure)-\w+)(?: .*)?"
)


def name_of(program: str) -> str:
    """Without its folder, its ending or its version."""
    name = posixpath.basename(program.replace("\\", "/")).casefold()
    return re.sub(r"\.(?:exe|cmd)$|(?<=\w)@.*|(?:(?<=^python)|(?<=^pip))[\d.]+$", "", name)


def only_looks(line: str) -> bool:
    """Whether all that a command line does is read, list, print or wait."""
    return all(not each.outputs and (not each.words or is_looking(each.words)) for each in commands_in(line))


def is_looking(words: Sequence[str]) -> bool:
    return _LOOKING.fullmatch(" ".join([name_of(words[0]), *words[1:]])) is not None


def script_of(words: Sequence[str], given: str) -> str:
    """The command line that a shell is asked to run, as an argument or on its input."""
    if not _SHELL.fullmatch(name := name_of(words[0])):
        return ""
    for place, word in enumerate(words[1:-1], 1):
        if _SCRIPT_OPTION.fullmatch(word):
            return " ".join(words[place + 1 :]) if name in ("cmd", "pwsh", "powershell") else words[place + 1]
    return given if "-s" in words or not operands(words[1:]) else ""


def is_for_a_shell(path: str, text: str) -> bool:
    if text.startswith("#!"):
        return any(_SHELL.fullmatch(name_of(word)) for word in text.partition("\n")[0].split())
    return posixpath.splitext(path)[1] in ("", ".sh", ".bash", ".zsh") and "\0" not in text


def wrapped_in(words: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """Each command that it may start, with the wrapper's name. A word after an option may also be that one's value."""
    name = name_of(words[0])
    is_shell = _SHELL.fullmatch(name) or name in ("source", ".")
    if is_shell and not script_of(words, "") and (files := operands(words[1:])) and "-n" not in words:
        yield "", [files[0] if "/" in files[0] else f"./{files[0]}", *words[words.index(files[0], 1) + 1 :]]
    elif name == "find":
        yield from (("", words[place + 1 :]) for place, word in enumerate(words[:-1]) if word.startswith("-exec"))
    if name not in _WRAPPING or is_looking(words):
        return
    spelt = [name, *words[1:]]
    for wrapper, needed in _WRAPPERS.items():
        if not (start := _after(spelt, wrapper.split())):
            continue
        # Its operands may be among the words that were taken for the values of options.
        sure = possible = 0
        for place, word in enumerate(words[start:], start):
            if word.startswith("-") or (re.match(r"\w+=", word) and wrapper not in TAKING_A_LINE):
                continue
            if possible >= needed:
                yield wrapper, words[place:]
            is_value = words[place - 1].startswith("-") and words[place - 1] != "--" and place > start
            sure, possible = sure + (not is_value), possible + 1
            if sure > needed or (possible > needed and is_looking(words[place:])):
                break


def changed_by(words: Sequence[str]) -> tuple[list[str], str, str]:
    """The files that it changes, and as far as the line tells, the text that it takes out and puts in."""
    name, named = name_of(words[0]), operands(words[1:])
    if name in _REMOVING:
        return named, "", ""
    if named and f"{name} {named[0]}" in _REMOVING:
        return named[1:], "", ""
    if name == "find" and ("-delete" in words or "rm" in words):
        return [*takewhile(lambda word: not word.startswith("-"), words[1:])], "", ""
    if name in ("sed", "gsed", "perl") and any(map(_IN_PLACE.fullmatch, words[1:])):
        scripts = [word for before, word in pairwise(words) if before == "-e"] or named[:1]
        script = "\n".join(scripts)
        old = "\n".join(each[2] for each in _SUBSTITUTION.finditer(script))
        new = _ADDRESS.sub("", _SUBSTITUTION.sub(r"\n \3", script))
        return [each for each in named if each not in scripts], old.replace("\\", ""), new.replace("\\", " ")
    return [], "", ""


def copied_by(words: Sequence[str]) -> tuple[list[str], str, bool]:
    """The files that it copies, where to, and whether it takes them away."""
    name, named = name_of(words[0]), operands(words[1:])
    name, named = (named[0], named[1:]) if name == "git" and named[:1] == ["mv"] else (name, named)
    return (named[:-1], named[-1], name == "mv") if name in ("cp", "mv", "ln", "rsync") and named else ([], "", False)


def operands(words: Sequence[str]) -> list[str]:
    return [word for word in words if word and not word.startswith("-")]


def _after(words: Sequence[str], wanted: Sequence[str]) -> int:
    """Where the words that start a wrapper end, or 0. Options and their values may stand between them."""
    place = 0
    for part in wanted:
        while 0 < place < len(words) and words[place] != part and "-" in (words[place][:1], words[place - 1][:1]):
            place += 1
        if words[place : place + 1] != [part]:
            return 0
        place += 1
    return place
