"""What a note's text names in a repository: paths, scripts, targets and commands. Nothing here runs any of it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from notewell.notes.words import STOP_WORDS

_READ_CHARACTERS = 20_000
_MOST_MENTIONS = 100
_TOKEN = re.compile(r"`([^`\n]{1,300})`|\"([^\"\n]{1,300})\"|((?:[\w.@+~*/\\:$=#%-]|\[[\w.]+\]|\([\w.]+\)(?=/))++)")
_SUFFIX = re.compile(r":\d++(?:[:-]\d++)?$|::\w.*|#.*")
_LOOKS_LIKE_PATH = re.compile(r"/|[\w*]\.[A-Za-z]|^\.\w|^[A-Z][a-z]+file$|^[A-Z]{6,}$")
_FOLDER_WORD = re.compile(r" (?:folder|directory|dir)\b")
_UNSPACED_EDGE = re.compile(r"^[^\x00-\u2e7f]+(?=[A-Za-z.])|(?<=[A-Za-z0-9/])[^\x00-\u2e7f]+$")
_SCRIPT = re.compile(
    r"\b(?:npm|pnpm|yarn|bun)(?: +(?:--prefix|--dir|--cwd|-C)[ =]\S{1,200}| +-{1,2}[\w-]{1,40}){0,4}"
    r" +(?:run(?:-script)? +)?(\w[\w:.-]{0,80}(?<![.:]))|`([\w:.-]{1,80})` script"
)
_TARGET = re.compile(r"\bmake((?: +(?:-C +)?[\w./=-]{1,200}(?<!\.)){1,6})|`([\w./-]{1,80})` target")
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


@dataclass(frozen=True, slots=True)
class Mentions:
    """Candidates only: whether any of them exists is for the worktree to say."""

    paths: tuple[str, ...]
    scripts: tuple[str, ...]
    targets: tuple[str, ...]


@lru_cache(2048)
def mentions(text: str) -> Mentions:
    text = text[:_READ_CHARACTERS]
    scripts = [first or second for first, second in _SCRIPT.findall(text)]
    targets = []
    for match in _TARGET.finditer(text):
        arguments = re.sub(r"-C +\S+", "", match[1] or match[2]).split()
        words = [word for word in arguments if word[0] != "-" and "=" not in word]
        # Outside a code span, what follows the first word is the rest of the sentence.
        targets += words if text[match.end() : match.end() + 1] == "`" else words[:1]
    found = [tuple(dict.fromkeys(each))[:_MOST_MENTIONS] for each in (_paths(text), scripts, targets)]
    return Mentions(*found)


def is_about(text: str, commands: Sequence[str], files: Sequence[str]) -> bool:
    """Whether a text names one of these files, or a program that one of these commands runs."""
    touched = [*files, *(path for command in commands for path in mentions(command).paths)]
    named = [path.rstrip("/") for path in mentions(text).paths]
    if any(_covers(path, file) for path in named for file in touched):
        return True
    return any(_names_run(text, words) for command in commands for words in _runs(command))


def replace_path(text: str, old: str, new: str) -> str:
    """A name that is also a word is replaced only where it is written as a path."""
    name = re.escape(old).replace("/", r"[/\\]")
    if not _LOOKS_LIKE_PATH.search(old):
        name = rf"(?:{name}(?=[/\\]|{_FOLDER_WORD.pattern})|(?<=`){name}(?=`)|(?<=cd |-C ){name}|(?<=\./){name})"
    return re.sub(rf"(?a)(?<![\w-])(?<![\w:/-][./]){name}(?![\w-]|\.\w)", lambda _: new, text)


def _paths(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(text):
        quoted = match[1] or match[2]
        if quoted and " " in quoted:
            yield from _paths(quoted)
            yield from re.findall(r"(?:\bcd|-C|--prefix|--dir|--cwd)[ =]([\w./-]+)", quoted)
        token = _UNSPACED_EDGE.sub("", quoted or match[3]).strip("*" if match[0].startswith("**") else "")
        if "://" in token or token.startswith(("~", "$")):
            continue
        token = _SUFFIX.sub("", token.rpartition("=")[2].replace("\\", "/").rstrip(".:"), count=1)
        is_folder = _FOLDER_WORD.match(text, match.end()) or text.endswith(("cd ", "-C "), 0, match.start())
        if token.strip("./*") and (match[1] or is_folder or _LOOKS_LIKE_PATH.search(token)):
            yield posixpath.normpath(token)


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
            yield [posixpath.basename(words[0].replace("\\", "/")).removesuffix(".exe"), *words[1:]]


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
        if following and following in words[1:4] and following not in STOP_WORDS:
            return True
        is_bare = not following or (not is_code and following.lower() in STOP_WORDS)
        if (is_code or program not in _WORDS) and (is_bare or program not in _MANY_USES):
            return True
    return False
