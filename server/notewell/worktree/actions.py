"""Whether a note is about what an agent is doing: the file that it changes, or the command that it runs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from notewell.notes.words import STOP_WORDS
from notewell.worktree.cites import mentions

# Programs whose first argument says what they do, so that a note on one use is not about another.
_MANY_USES = frozenset(
    "git gh npm pnpm yarn bun pip uv poetry conda docker podman kubectl helm terraform cargo go make just dotnet "  # noqa: SIM905
    "mvn gradle aws gcloud az brew apt rails rake python node".split()
)
# Programs that are also words, which a sentence uses without meaning the program.
_WORDS = frozenset(
    "make go just test find cat date time install echo cd ls head tail sort cut touch kill open read set source true "  # noqa: SIM905
    "false which less more file patch diff clear sleep watch wait export history type env node black code tree".split()
)
_WRAPPERS = re.compile(
    r"(?:\w+=\S*|sudo|env|time|exec|nohup|npx|bunx|uvx|(?:uv|poetry|pipenv|pdm|hatch) run|(?:pnpm|npm|yarn|bundle) exec"
    r"|python[\d.]* -m|(?:ba|z)?sh -l?c|-[\w-]+) +['\"]?"
)
_ONLY_READING = re.compile(
    r"(?:e?grep|rg|ag|cat|bat|head|tail|less|more|ls|tree|wc|stat|file|diff|nl|awk|jq|find(?!.* -(?:delete|exec))"
    r"|sed(?!.* -\w*i)|git (?:log|show|diff|blame|grep|status|ls-files)|(?i:get-content|select-string|get-childitem))"
    r"(?: [^>]*)?(?:2>[&/]\S*[^>]*)?"
)
_IDLE = re.compile(
    r"(?:cd|pwd|echo|printf|which|where|type|command -v|test|true|sleep|date|sort|uniq|cut|tr|du|df|ps|dir|printenv"
    r"|git (?:branch|remote|rev-parse)(?= -[avr]| --|$)|(?i:(?:get|select|where|test|format|measure)-\w+))"
    r"(?: [^>]*)?(?:2>[&/]\S*[^>]*)?|\W*"
)
_ENDORSING = re.compile(r"(?i)(?<!not )(?<!n't )(?<!never )\b(?:uses?|using|prefer|with|via|through) (?:only )?[`*]*$")


def is_about_files(text: str, files: Sequence[str], *, by_name: bool = False) -> bool:
    """Whether a text names one of these, or unless it must be `by_name`, their folder or a pattern for them."""
    named = [path.rstrip("/") for path in mentions(text).paths]
    if by_name:
        return any(f"/{file}".endswith(f"/{path}") for path in named for file in files)
    return any(_covers(path, file) for path in named for file in files)


def is_about_commands(text: str, commands: Sequence[str]) -> bool:
    """Whether a text names a program that these run, or a file that they do more with than read it."""
    runs = [words for command in commands for words in _runs(command)]
    acting = (" ".join(words) for words in runs if not _ONLY_READING.fullmatch(" ".join([_program(words), *words[1:]])))
    paths = [path for line in acting for path in mentions(line).paths]
    return is_about_files(text, paths) or any(_names_run(text, [_program(words), *words[1:]]) for words in runs)


def only_looks(command: str) -> bool:
    """Whether all that a command line does is read, list, print or wait."""
    lines = (" ".join([_program(words), *words[1:]]) for words in _runs(re.sub(r"""'[^']*'|"[^"$]*\"""", "x", command)))
    return all(_ONLY_READING.fullmatch(line) or _IDLE.fullmatch(line) for line in lines)


def _program(words: list[str]) -> str:
    return posixpath.basename(words[0].replace("\\", "/")).removesuffix(".exe")


def _covers(path: str, file: str) -> bool:
    if "*" in path:
        return fnmatchcase(file, path) or fnmatchcase(file, f"*/{path}") or fnmatchcase(file, path.replace("**/", ""))
    return f"/{path}/" in f"/{file}/"


def _runs(command: str) -> Iterator[list[str]]:
    """The words of each program that a command line starts."""
    for part in re.split(r"&&|[;|\n(]", command[:4000]):
        part = part.strip()
        while wrapper := _WRAPPERS.match(part):
            part = part[wrapper.end() :]
        if words := [word.strip("'\")") for word in part.split()]:
            yield words


def _names_run(text: str, words: list[str]) -> bool:
    program = words[0]
    if any(word.startswith(("--no-", "--skip")) and re.search(rf"{re.escape(word)}(?![\w-])", text) for word in words):
        return True
    if not program or program not in text.lower():
        return False
    is_code, counted = False, 0
    for match in re.finditer(rf"(?i)(?<![\w./-]){re.escape(program)}(?![\w/-]|\.\w)(?: +(?:run +)?(\w[\w:-]*))?", text):
        is_code ^= text.count("`", counted, match.start()) % 2 == 1
        counted = match.start()
        following = match[1] or ""
        if _is_followed(text, match, words):
            continue
        if following and following in words[1:4] and following not in STOP_WORDS:
            return True
        is_bare = not following or (not is_code and following.lower() in STOP_WORDS)
        if (is_code or program not in _WORDS) and (is_bare or program not in _MANY_USES):
            return True
    return False


def _is_followed(text: str, match: re.Match[str], words: list[str]) -> bool:
    """Whether the text asks for this very program at this place, and for nothing that the command lacks."""
    start = match.start()
    if not _ENDORSING.search(text[max(start - 30, 0) : start]):
        return False
    before, after = text[:start], text[start:]
    asked = after.partition("`")[0].split() if before.endswith("`") else re.findall(r"(?<!\S)--?\w[\w-]*", after)
    return {*asked} <= {*words} and not re.search(r"(?i)\b(?:never|not|n't|no)\b", before.rpartition(",")[2])
