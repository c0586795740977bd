"""What a note, a digest and a change are, and where each kind of note lives."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from notewell.notes.format.ending import TOP, parts_of
from notewell.notes.format.keys import normal_key

PROJECT, ENVIRONMENT, CORRECTIONS, INBOX = "project.md", "environment.md", "corrections.md", "inbox.md"
TEAM_FOLDER = ".notewell"
SCOPES = ("project", "team", "user")
# The scopes of what others keep: the repository's rules files, and two agents' own memories. They are only read.
RULES, CLAUDE, CODEX = LINKED = ("rules", "claude-code", "codex")
RANKS = (*SCOPES, *LINKED)
# For each of those, the field of notewell.json that links it, and what a person calls it.
LINK_FIELDS = {RULES: "rules", CLAUDE: "claude", CODEX: "codex"}
LINK_TITLES = {RULES: "the repository's rules files", CLAUDE: "Claude Code's memory", CODEX: "Codex's memory"}
# Rules files come up on their own terms, and never just for what they name.
BUT_RULES = tuple(scope for scope in RANKS if scope != RULES)
KINDS = {
    "fact": (PROJECT, "Facts"),
    "decision": (PROJECT, "Decisions"),
    "constraint": (PROJECT, "Constraints"),
    "question": (PROJECT, "Open Questions"),
    "preference": (PROJECT, "Preferences"),
    "command": (ENVIRONMENT, "Commands"),
    "path": (ENVIRONMENT, "Paths"),
    "tooling": (ENVIRONMENT, "Tooling"),
    "correction": (CORRECTIONS, "Corrections"),
}
# What lil-memory and Claude Code call the kinds that have another name here.
OTHER_KINDS = {"user": "preference", "feedback": "correction"}
TEMPLATES = {
    PROJECT: "# Project Memory\n\n## Facts\n\n## Decisions\n\n## Constraints\n\n## Open Questions\n",
    ENVIRONMENT: "# Environment Memory\n\n## Commands\n\n## Paths\n\n## Tooling\n",
    CORRECTIONS: "# Corrective Memory\n\n## Corrections\n",
    INBOX: "# Inbox\n",
}
# The source of whatever was written into the files by hand, or by another program.
BY_HAND = "file"


@dataclass(frozen=True, slots=True)
class Note:
    """One thing that memory knows. Its text is always free of secrets."""

    key: str
    text: str
    kind: str = "fact"
    scope: str = "project"
    file: str = ""
    section: str = ""
    pending: bool = False
    source: str = BY_HAND
    created: str = ""
    updated: str = ""
    session: str | None = None
    branch: str | None = None
    cites: tuple[str, ...] = ()
    # A topic's front matter, carried only while the note is away from its file: in the trash, or on import.
    front: str = ""
    # The rest depends on who is looking, and is filled in when the note is served.
    stale: str | None = None
    renamed: str | None = None
    unmerged: bool = False
    retired: bool = False
    conflicts: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    path: str | None = None
    line: int | None = None
    score: float | None = None
    # It stands between the markers of a merge, or in a copy that a sync tool made, so it may be the losing side.
    merge_conflict: bool = False
    # Why it waits in the inbox.
    reason: str | None = None
    # The user's words that auto-save took it from.
    quote: str | None = None
    # The file that it was imported from.
    imported_from: str | None = None
    # What its author says that a topic is about, in its front matter.
    description: str | None = None
    # How old it is, if that matters; and of a long one that a search has found, the part that matched.
    age: str | None = None
    passage: str | None = None
    # How often it has paused a call that was then not made, and how often the agent went ahead.
    held: int = 0
    overridden: int = 0

    @property
    def statement(self) -> str:
        """Its text without the `folder` and the `when`."""
        return parts_of(self.text).statement

    @property
    def folder(self) -> str:
        """From the top of the repository. Empty if it is for all of that."""
        return "" if (folder := parts_of(self.text).folder) == TOP else folder

    @property
    def when(self) -> str:
        return parts_of(self.text).when

    @property
    def id(self) -> str:
        """Names this very note: in this file, under this key and with this text."""
        return fingerprint(self.scope, self.file, self.key, self.text)[:16]

    @property
    def name(self) -> tuple[str, str]:
        """What it shares with its earlier texts, and with its correction."""
        return (self.scope, normal_key(self.key))

    @property
    def mark(self) -> str:
        """A short fingerprint, for records that must tell notes apart without holding their text."""
        return fingerprint(self.scope, self.key, self.text)[:12]

    @property
    def auto(self) -> bool:
        return self.source.startswith("auto")

    @property
    def labels(self) -> list[str]:
        """What a reader must know before trusting it."""
        conflicts = ", ".join(self.conflicts[:2]) + (" and more" if len(self.conflicts) > 2 else "")
        origins = {RULES: f"from {self.file}", CLAUDE: "saved by Claude Code", CODEX: "saved by Codex"}
        marks = {
            origins.get(self.scope, self.scope): self.scope != "project",
            # Nobody has judged how far a dictated sentence reaches.
            f"{'said in' if self.source.startswith('auto:words') else 'for'} {self.folder}": self.folder,
            "auto-saved": self.auto,
            "an agent's own finding": self.auto and not (self.quote or self.pending),
            "awaits review": self.pending,
            "retired by a correction": self.retired,
            f"stale: {self.stale}": self.stale,
            f"from unmerged branch {self.branch}": self.unmerged,
            f"conflicts with {conflicts}": self.conflicts,
            "one side of an unresolved merge": self.merge_conflict,
            self.age or "": self.age,
        }
        return [mark for mark, applies in marks.items() if applies]

    @property
    def is_topic(self) -> bool:
        return self.file not in TEMPLATES


class Name(NamedTuple):
    """Something in the code that a note names. `staleness/names` has the kinds."""

    kind: str
    text: str


@dataclass(frozen=True, slots=True)
class Digest:
    """A short account of one session."""

    session: str
    topic: str
    summary: str
    updated: str
    fallback: bool = False
    path: str | None = None
    # "." for a repository's main worktree, else the path. A digest without one is every worktree's.
    worktree: str | None = None
    branch: str | None = None
    # The session had one prompt, and left nothing open.
    brief: bool = False


@dataclass(frozen=True, slots=True)
class Edit:
    """A note added (no `before`), removed (no `after`) or replaced."""

    before: Note | None
    after: Note | None

    @property
    def note(self) -> Note:
        """The newer of the two."""
        note = self.after or self.before
        assert note
        return note

    @property
    def is_news(self) -> bool:
        """Whether it brings a note. One that is retired may only get a new key."""
        return self.after is not None and not (self.before and replace(self.before, key=self.after.key) == self.after)


@dataclass(frozen=True, slots=True)
class Change:
    """One entry of the journal, and one step of undo. The entries of one `tidy` share an id, and are one change."""

    id: str
    time: str
    action: str
    source: str
    edits: tuple[Edit, ...]
    session: str | None = None
    branch: str | None = None
    undoes: str | None = None
    digests: tuple[str, ...] = ()
    # With the user scope on, the name of the project's folder that it was made from.
    origin: str | None = None
    # The time in milliseconds, but always above that of the changes before it, even after the clock was set back.
    order: int = 0
    # The fields of notewell.json that it set, each with its value before and after.
    fields: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def without_moves(self) -> list[Edit]:
        """Its edits, less the notes that only got another key."""
        before, after = ({note.text: note.key for note in side if note} for side in self._sides())
        moved = {text for text, key in after.items() if before.get(text, key) != key}
        pairs = (
            [note if note and note.text not in moved else None for note in pair]
            for pair in zip(*self._sides(), strict=True)
        )
        return [Edit(*pair) for pair in pairs if any(pair)]

    def _sides(self) -> tuple[list[Note | None], list[Note | None]]:
        return [edit.before for edit in self.edits], [edit.after for edit in self.edits]


def fingerprint(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


@lru_cache(256)
def kind_of(file: str, section: str) -> str:
    """The kind of the notes under a heading. Like Kilo, it goes by part of the name."""
    name = section.casefold()
    allowed = [kind for kind, (home, _) in KINDS.items() if file in (home, INBOX)]
    return next((kind for kind in allowed if kind.removesuffix("ing") in name), allowed[0])


def timestamp(seconds: float | None = None) -> str:
    """UTC with milliseconds, as Kilo writes it. Such strings sort by time."""
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def seconds_of(stamp: object) -> float | None:
    """The moment that an ISO date names, or None if it names none."""
    try:
        moment = datetime.fromisoformat(str(stamp))
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        return None
