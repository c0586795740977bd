"""A turn: a prompt, what the agent did, and its answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from notewell.notes.format.keys import sha1
from notewell.sessions.language import prose
from notewell.sessions.record.lines import Event

_MOST_LISTED = 50


class Run(NamedTuple):
    """`error` is None if the command did not fail."""

    command: str
    error: str | None = None


@dataclass
class Turn:
    session: str
    source: str
    cwd: str
    branch: str = ""
    prompt: str = ""
    answer: str = ""
    runs: list[Run] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    # The id of its first event, by which marks name it.
    id: str = ""
    worktree: str = ""
    # When its first and last events came, and when it began at the earliest.
    time: str = ""
    ended: str = ""
    began: str = ""
    # False if the agent is known to have sent the prompt itself.
    by_user: bool = True
    # Without a prompt of its own, it has that of the turn before it, after whose answer the agent went on.
    has_prompt: bool = True
    is_ours: bool = False
    is_cut: bool = False
    is_closed: bool = False
    is_past: bool = False
    is_partial: bool = False
    # An earlier turn of the session had the same prompt, answer, commands and files.
    is_again: bool = False
    lesson: list[str] = field(default_factory=list)
    summary: str = ""
    marked: list[str] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    is_outside: bool = False
    # The marks of the saves that the user was asked about in it, and has not approved.
    unapproved: list[str] = field(default_factory=list)
    # Marks set the rest. Its prompt `is_heard` once it has been read for notes.
    is_heard: bool = False
    is_queued: bool = False
    # Once it is taken in: the status, the change, and the ids of the notes that came of it.
    outcome: list[str] = field(default_factory=list)
    # The texts of its marked lines that were held back, and what has since been taken back.
    doubted: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)

    @property
    def commands(self) -> list[str]:
        return [*dict.fromkeys(run.command for run in self.runs)][-_MOST_LISTED:]

    @property
    def fingerprint(self) -> str:
        return sha1(ascii([self.prompt, self.answer]), 12) + sha1(ascii([self.commands, self.files]), 6)

    @cached_property
    def typed(self) -> prose.Prose:
        """Its prompt."""
        return prose.read(self.prompt if self.by_user else "")

    @property
    def messages(self) -> list[prose.Prose]:
        """All that the user sent in this very turn."""
        return [] if self.is_ours else [*[self.typed] * self.has_prompt, *map(prose.read, self.replies)]

    @property
    def said(self) -> list[str]:
        """The sentences that the user typed in this very turn, and has not taken back."""
        return [each for message in self.messages for each in message.own if each not in self.withdrawn]

    def take(self, event: Event) -> None:
        """All but its prompt."""
        if event.asks or event.approves:
            self.unapproved = [mark for mark in (*self.unapproved, event.asks) if mark and mark != event.approves]
            return
        if event.source:
            self.source, self.cwd, self.worktree, self.branch = event.source, event.cwd, event.worktree, event.branch
        self.runs += (Run(command, event.errors.get(str(n))) for n, command in enumerate(event.commands) if command)
        self.files = [*(each for each in self.files if each not in event.files), *dict.fromkeys(event.files)]
        self.files = self.files[-_MOST_LISTED:]
        self.summary, self.lesson, self.ended = event.summary or self.summary, event.lesson or self.lesson, event.time
        self.replies += [each for each in event.replies if each not in self.replies]
        self.is_outside |= event.is_outside
        if not event.by_user:
            self.by_user, self.typed = False, prose.read("")
        if event.has_answer:
            self.is_closed, self.answer, self.marked, self.quotes = True, event.answer, event.marked, event.quotes
            self.replaced = event.replaced

    def through(self, filtered: Callable[[str], str]) -> Turn:
        runs, files = [Run(filtered(run.command)) for run in self.runs], [*map(filtered, self.files)]
        prompt, answer, replies = filtered(self.prompt), filtered(self.answer), [*map(filtered, self.replies)]
        return replace(self, prompt=prompt, answer=answer, replies=replies, runs=runs, files=files)
