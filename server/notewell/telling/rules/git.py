"""What a git command means without saying it: the branch that it pushes, and the files that it adds or commits."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache

from notewell.limits import patient
from notewell.notes.store.git import ask_git
from notewell.notes.store.identity import locate
from notewell.telling.rules.programs import operands

_SECONDS, _MOST_FILES = 0.3, 2000
_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_ON_THE_BRANCH = ("commit", "merge", "rebase", "reset", "cherry-pick")
_MINDING_THE_BRANCH = (*_ON_THE_BRANCH, "push", "checkout", "switch")


class Repository:
    """It follows the commands of one call, in order, since one may switch the branch for the next."""

    def __init__(self, user_home: str) -> None:
        self._user_home = user_home
        self._switched: dict[str, str] = {}
        self._added: list[Callable[[], Sequence[str]]] = []

    @staticmethod
    def without_options(words: Sequence[str]) -> tuple[list[str], str]:
        """The command with its subcommand in second place, and the folder that `-C` names."""
        place, folder = 1, "."
        while place < len(words) and words[place].startswith("-"):
            folder = "".join(words[place + 1 : place + 2]) if words[place] == "-C" else folder
            place += 2 if words[place] in _WITH_A_VALUE else 1
        return [words[0], *words[place:]], folder

    def follow(self, words: Sequence[str], cwd: str) -> Callable[[], Sequence[str]]:
        """Takes a command `without_options`. Git is asked only if the function that it returns is called."""
        verb, rest = "".join(words[1:2]), words[2:]
        named = operands(rest)
        place = locate(cwd, self._user_home) if verb in _MINDING_THE_BRANCH and os.path.isdir(cwd) else None
        top, is_new = place.worktree if place else cwd, bool({"-b", "-B", "-c", "-C"} & {*rest})
        if verb in ("checkout", "switch") and "-" in rest:
            self._switched.pop(top, None)
        elif named and (verb == "switch" or (verb == "checkout" and (is_new or not _is_restoring(rest, cwd)))):
            self._switched[top] = named[0]
        switched, added = self._switched.get(top), [*self._added]

        @cache
        def unsaid() -> Sequence[str]:
            branch = [*filter(None, [switched or (place.branch if place else None)])]
            if verb == "push":
                is_forced = any(each.startswith("+") or each == "--force" for each in rest) or _has_flag("f", rest)
                is_current = any(each in ("HEAD", "@") or each[0] in "$`" for each in named[1:]) or not (
                    named[1:] or "--tags" in rest
                )
                return [*["origin"] * (not named), *branch * is_current, *["--force", "-f"] * is_forced]
            if verb == "add":
                kinds = ["--modified"] if "-u" in rest else ["--modified", "--others"]
                heeded = [] if "-f" in rest or "--force" in rest else ["--exclude-standard"]
                return _files(cwd, "ls-files", "-z", *kinds, *heeded, "--", *named)
            if verb == "commit":
                is_all = "--all" in rest or _has_flag("a", rest)
                staged = _files(cwd, "diff", "-z", "--name-only", "--diff-filter=d", "HEAD" if is_all else "--cached")
                return [
                    *branch,
                    *["--no-verify"] * _has_flag("n", rest),
                    *staged,
                    *(n for each in added for n in each()),
                ]
            return branch if verb in _ON_THE_BRANCH else []

        if verb == "add":
            self._added.append(unsaid)
        return unsaid

    @staticmethod
    def is_untracked(file: str) -> bool:
        """One that git ignores, such as an installed program, is not."""
        folder, name = os.path.split(file)
        return bool(_files(folder, "--literal-pathspecs", "ls-files", "-zo", "--exclude-standard", "--", name))

    @staticmethod
    def has(file: str) -> bool:
        """Whether the file was there before the work at hand: git tracks it, or there is no git to ask."""
        if not os.path.lexists(file):
            return False
        folder, name = os.path.split(file)
        return ask_git(folder, "--literal-pathspecs", "ls-files", "--", name, seconds=patient(_SECONDS)) != ""


def _is_restoring(arguments: Sequence[str], cwd: str) -> bool:
    return "--" in arguments or os.path.lexists(os.path.join(cwd, operands(arguments)[0]))


def _has_flag(letter: str, arguments: Sequence[str]) -> bool:
    return any(re.fullmatch(f"-[a-z]{{0,3}}{letter}[a-z]{{0,3}}", each) for each in arguments)


def _files(cwd: str, *arguments: str) -> list[str]:
    return [
        f"./{each}"
        for each in (ask_git(cwd, *arguments, seconds=patient(_SECONDS)) or "").split("\0")[:_MOST_FILES]
        if each
    ]
