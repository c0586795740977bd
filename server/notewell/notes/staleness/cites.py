"""What a note's text names in a repository: paths, scripts and targets. Nothing here runs any of it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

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
        token = _UNSPACED_EDGE.sub("", quoted or match[3]).strip("*:" if match[0].startswith("**") else "")
        if "://" in token or token.startswith(("~", "$")):
            continue
        token = _SUFFIX.sub("", token.rpartition("=")[2].replace("\\", "/").rstrip(".:"), count=1)
        is_folder = _FOLDER_WORD.match(text, match.end()) or text.endswith(("cd ", "-C "), 0, match.start())
        if token.strip("./*") and (match[1] or is_folder or _LOOKS_LIKE_PATH.search(token)):
            yield posixpath.normpath(token)
