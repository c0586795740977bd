"""Which part of a call a trigger matches."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from notewell.notes.format.ending import EDIT, RUN, Parts, Trigger, is_inside
from notewell.notes.format.globs import covers
from notewell.telling.rules.call import Call, Change, Run
from notewell.telling.rules.programs import name_of

_MESSAGE = re.compile(r"-[a-z]?m|--(?:message|body|title|notes|grep)")
_FLAGS = re.compile(r"-[A-Za-z]{1,5}")
_ASKING = {"--help", "--version", "--dry-run"}


def matched(trigger: Trigger, rule: Parts, call: Call) -> Iterator[Run | Change]:
    if trigger.verb == RUN:
        first, *others = _commands(trigger.pattern)
        places = (place for place, run in enumerate(call.runs) if _starts(first, run) and binds(rule, run))
        runs = (call.runs[place] for place in places if _go_on(others, call.runs[place + 1 :]))
        return (run for run in runs if not any(_has_all(run, each) for each in trigger.without))
    changes = (each for each in call.changes if not os.path.isabs(each.path) or trigger.pattern[0] in "/~")
    if trigger.verb == EDIT:
        found = (each for each in changes if is_changed(trigger.pattern, rule.folder, each))
        return (each for each in found if not trigger.is_of_existing or call.repository.has(each.file))
    paths = trigger.paths or ["**"]
    adding = (each for each in changes if each.new and _adds(trigger.pattern, each))
    return (each for each in adding if any(is_changed(path, rule.folder, each) for path in paths))


def binds(rule: Parts, run: Run) -> bool:
    """Whether the rule is about a command in that place, that is started in that way."""
    if _ASKING & {*run.words} - {*rule.when.replace('"', " ").split()}:
        return False
    # "Use uv run pytest, never bare pytest" is kept by the command that it asks for.
    if any(f"{wrapper} {run.program}" in rule.statement for wrapper in run.via if wrapper not in ("", "sudo")):
        return False
    # Git acts on the whole repository from any of its folders, and on another from elsewhere.
    if run.program == "git":
        return not (os.path.isabs(run.folder) and os.path.isdir(run.folder))
    if is_inside(run.folder, rule.folder):
        return True
    return is_inside(rule.folder, run.folder) and any(rule.folder.rpartition("/")[2] in _parts(w) for w in run.words)


def is_changed(pattern: str, folder: str, change: Change) -> bool:
    """In the rule of a folder, a pattern may start there or at the top."""
    if pattern[0] in "/~" and os.path.isabs(change.path):
        return covers(os.path.expanduser(pattern), change.path)
    if not is_inside(change.path, folder):
        return "/" in pattern and not pattern.startswith(("*", "src/")) and covers(f"/{pattern}", change.path)
    # Removing or moving a folder changes all that is in it.
    is_above = pattern.removeprefix("./").startswith(f"{change.path}/") and not change.new
    return is_above or covers(f"**/{pattern.removeprefix('./')}" if pattern[0] != "/" else pattern, change.path)


def has_word(run: Run, word: str) -> bool:
    """Whether it is among the command's arguments, or is a part of one, such as `main` of `HEAD:main`."""
    if word.startswith("-") and "=" in word:
        return all(has_word(run, each) for each in word.split("=", 1) if each)
    arguments = [*run.variables, *run.words[1:]]
    if run.program == "git" and run.words[1:2] == ["push"] and re.fullmatch(r"\w[\w-]*", word):
        # `feature/main` is another branch.
        arguments = [re.sub(r"[\w./-]*/[\w./-]*", "", each.replace("refs/heads/", "")) for each in arguments]
    if _FLAGS.fullmatch(word) and {*word} <= {*"".join(filter(_FLAGS.fullmatch, arguments))}:
        return True
    # What `cat` is given is only written somewhere.
    given = "" if run.program in ("cat", "tee") else run.given
    for before, argument in zip(["", *arguments], [*arguments, given], strict=True):
        is_message = _MESSAGE.fullmatch(before) or (argument is given and run.program in ("git", "gh"))
        if not (is_message or re.search(r"\s", argument)):
            if _is(word, argument):
                return True
        # A message only talks of files and options. A text such as a query is what the program will do.
        elif not (word[0] == "-" or (is_message and word == word.lower())) and _mentions(word, argument):
            return True
    return any(_is(word, each) for each in run.unsaid())


@lru_cache(4096)
def _commands(pattern: str) -> list[str]:
    """Of a pattern such as `curl | sh`."""
    return [each for each in re.split(r"\s*(?:\|\|?|&&)\s*", pattern) if each] or [pattern]


def _go_on(patterns: Sequence[str], later: Sequence[Run]) -> bool:
    return all(any(_starts(pattern, run) for run in later) for pattern in patterns)


def _has_all(run: Run, words: str) -> bool:
    """A message counts in full, and so does the wrapper that starts it."""
    text = " ".join([*run.via, *run.words, run.given])
    return all(has_word(run, word) or (word[0] != "-" and _mentions(word, text)) for word in words.split())


def _starts(pattern: str, run: Run) -> bool:
    program, *words = words_of(pattern)
    if program != "*" and not (run.program and _fits(run.program, program)):
        return False
    # `git stash push` is no push.
    is_verb = program == "git" and words and words[0][0].isalpha() and "=" not in words[0]
    if is_verb and not _fits("".join(run.words[1:2]), words[0]):
        return False
    return all(has_word(run, word) for word in words)


@lru_cache(4096)
def words_of(pattern: str) -> Sequence[str]:
    """The program's name, or `*` for any, and then the words that must follow. Of its first command."""
    pattern = _commands(pattern)[0]
    try:
        words = shlex.split(pattern.replace("\\", "/"))
    except ValueError:
        words = pattern.split()
    words = [part for word in words for part in word.split()]
    variables = [word for word in words if re.match(r"\w+=", word)]
    rest = [word for word in words if word not in variables]
    program, *rest = rest if rest and not rest[0].startswith("-") else ["*", *rest]
    return [name_of(program), *(word for word in (*rest, *variables) if word not in ("*", "...", "…", "--"))]


def _is(word: str, argument: str) -> bool:
    if word.startswith("-"):
        return _fits(argument, word) or argument.startswith(f"{word}=")
    word = word.casefold().removeprefix("./").rstrip("/") or "/"
    return any(_fits(each, word) or f"/{word}/" in f"/{each}/" for each in _parts(argument))


def _fits(text: str, word: str) -> bool:
    """Only `*` is a wildcard."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", word)) if "*" in word else text == word


def _parts(argument: str) -> list[str]:
    whole = argument.casefold().replace("\\", "/")
    # What stands before a colon and a name is only a prefix, as in `test:unit`.
    parts = re.split(r"[=@,+]|[^=@,+:]*:(?=[a-z])|:", whole)
    return [whole, whole.removeprefix("./"), *parts, *whole.split("/")[-1:]]


def _mentions(word: str, text: str) -> bool:
    spelt = r"\S{0,200}".join(map(re.escape, word.strip("*").split("*")))
    start, end = (r"(?<![\w-])" * word[0].isalnum(), r"(?![\w-])" * word[-1].isalnum())
    return re.search(f"(?i){start}{spelt}{end}", text[:20_000]) is not None


def _adds(text: str, change: Change) -> bool:
    pattern = _literal(text)
    return (added := len(pattern.findall(change.new))) > 0 and added > len(pattern.findall(change.replaced))


@lru_cache(4096)
def _literal(text: str) -> re.Pattern[str]:
    """Spacing and the kind of quote do not count. Case counts only in one word that has a capital."""
    parts = (r"\s*" if each.isspace() else "['\"`]" if each in "'\"`" else re.escape(each) for each in text)
    start = r"(?<![^\W_])" if text[0].isalnum() and text[0].isascii() else ""
    end = "(?-i:(?![a-z]))" if text[-1].isalpha() else ""
    return re.compile(start + "".join(parts) + end, re.IGNORECASE if text.islower() or " " in text else 0)
