"""What a tool call would really do: the programs that it starts, and the files that it changes or reads."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.store.files import TextFile, read_text
from notewell.telling.rules import programs
from notewell.telling.rules.git import Repository
from notewell.telling.rules.shell import Command, commands_in

_DEEPEST, _MOST, _SCRIPT_BYTES = 4, 300, 50_000


@dataclass(frozen=True)
class Run:
    """`cwd` is absolute, and `folder` the same from the top of the worktree. `via` has the wrappers that start it."""

    words: Sequence[str]
    variables: Sequence[str]
    given: str
    cwd: str
    folder: str
    via: tuple[str, ...]
    # The words that git takes for granted. Finding them out takes time.
    unsaid: Callable[[], Sequence[str]] = tuple

    @cached_property
    def program(self) -> str:
        return programs.name_of(self.words[0]) if self.words else ""


@dataclass(frozen=True)
class Change:
    """`path` starts at the top of the worktree, if it is inside. With no `old` text, the whole file is written."""

    path: str
    file: str
    old: str | None = ""
    new: str = ""

    @cached_property
    def replaced(self) -> str:
        return (TextFile(Path(self.file)).data or b"").decode(errors="replace") if self.old is None else self.old


@dataclass
class Call:
    """`relative` gives an absolute path from the top of the worktree."""

    repository: Repository
    relative: Callable[[str], str]
    runs: list[Run] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    # The files that the agent's own tools read and write, as against its commands.
    opened: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)

    def add_files(self, cwd: str, files: Sequence[str], texts: Mapping[str, Sequence[str | None]]) -> None:
        """`texts` has for some of them the old text and the new."""
        for path in files[:_MOST]:
            old, new = texts.get(path, ("", ""))
            self._change(cwd, path, old, new or "")
            self.edited.append(self.changes[-1].path)

    def add_reads(self, cwd: str, files: Sequence[str]) -> None:
        self.opened += (self.relative(_joined(cwd, path)) for path in files[:_MOST])
        self.reads += self.opened

    def add_line(self, line: str, cwd: str, via: tuple[str, ...] = (), variables: Sequence[str] = ()) -> None:
        folders: dict[tuple[int, ...], str] = {(): cwd}
        for command in commands_in(line)[:_MOST] if len(via) <= _DEEPEST else ():
            shells = (command.shell[:depth] for depth in range(len(command.shell), -1, -1))
            here = next(folders[shell] for shell in shells if shell in folders)
            if not command.words:
                variables = [*variables, *command.variables]
            elif command.words[0] in ("cd", "pushd") and (named := programs.operands(command.words[1:])):
                # Where a computed path leads is not known.
                folders[command.shell] = here if {"$", "`"} & {*named[0]} else _joined(here, named[0])
            for path in command.outputs:
                self._change(here, path, "" if command.appends else None, command.printed)
            self._start(replace(command, variables=[*variables, *command.variables]), here, via)

    def _start(self, command: Command, cwd: str, via: tuple[str, ...]) -> None:
        words = command.words
        if len(self.runs) >= _MOST:
            return
        run = Run(words, command.variables, command.given, cwd, self.relative(cwd), via)
        if run.program == "git":
            words, folder = self.repository.without_options(words)
            cwd = cwd if "$" in folder else _joined(cwd, folder)
            run = replace(run, cwd=cwd, folder=self.relative(cwd), unsaid=self.repository.follow(words, cwd))
            messages = (path for before, path in pairwise(words) if before in ("-F", "--file"))
            run = replace(run, given=command.given or "\n".join(self._text_of(_joined(cwd, each)) for each in messages))
            run = replace(run, words=[*words, *command.words[1 : len(command.words) - len(words) + 1]])
        self.runs.append(run)
        if not words or len(via) > _DEEPEST:
            return
        files, old, new = programs.changed_by(words)
        for path in files[:_MOST]:
            self._change(cwd, path, old, new or (command.given if run.program == "tee" else ""))
        sources, target, is_move = programs.copied_by(words)
        is_folder = target.endswith("/") or os.path.isdir(_joined(cwd, target))
        for path in sources[:_MOST]:
            self._change(cwd, os.path.join(target, os.path.basename(path)) if is_folder else target, "", "")
            if is_move:
                self._change(cwd, path, "", "")
        if programs.is_looking(words):
            named = (_joined(cwd, each) for each in programs.operands(words[1:])[:20])
            self.reads += map(self.relative, filter(os.path.isfile, named))
        if script := programs.script_of(words, command.given) or self._new_script(cwd, words[0]):
            self.add_line(script, cwd, (*via, ""), command.variables)
        wrapped = [*programs.wrapped_in(words)]
        for wrapper, inner in wrapped:
            variables = [*command.variables, *(each for each in words[: -len(inner)] if "=" in each)]
            if wrapper in programs.TAKING_A_LINE:
                self.add_line(" ".join(inner), cwd, (*via, wrapper), variables)
            else:
                self._start(Command([*inner], variables, command.given), cwd, (*via, wrapper))
        if run.program == "ssh" and command.given and not wrapped:
            self.add_line(command.given, cwd, (*via, "ssh"))

    def _new_script(self, cwd: str, program: str) -> str:
        """What is in a shell script that git does not have. One that it has is the project's own way to do things."""
        if "/" not in program:
            return ""
        text = self._text_of(file := _joined(cwd, program))
        is_written = any(each.file == file and each.new for each in self.changes)
        is_new = text and programs.is_for_a_shell(file, text) and (is_written or self._is_untracked(file))
        return text if is_new else ""

    def _is_untracked(self, file: str) -> bool:
        """Outside the repository, only in a temporary folder: a script elsewhere is an installed program."""
        if os.path.isabs(self.relative(file)):
            return file.startswith(("/tmp/", tempfile.gettempdir() + os.sep))
        return self.repository.is_untracked(file)

    def _text_of(self, file: str) -> str:
        """As this call leaves it, as far as that is known."""
        if written := "\n".join(each.new for each in self.changes if each.file == file and each.new):
            return written
        with suppress(OSError, NotewellError):
            return read_text(Path(file), _SCRIPT_BYTES)
        return ""

    def _change(self, cwd: str, path: str, old: str | None, new: str) -> None:
        file = _joined(cwd, path)
        self.changes.append(Change(self.relative(file), file, old, new))


def _joined(cwd: str, path: str) -> str:
    path = path.replace("\0", "").removeprefix("$PWD/").removeprefix("$(pwd)/")
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))
