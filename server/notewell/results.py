"""What the methods of `Memory` return. On the wire each is one JSON object with the same fields."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from notewell.notes.format.model import Change, Digest, Note
from notewell.notes.format.text import is_exact
from notewell.notes.store.settings import Value


@dataclass(frozen=True, kw_only=True)
class Reply:
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Capture:
    """`calls` and `tokens` are today's. `waiting` says why no call can be made.

    `learnt` counts the automatic notes that are served, and `sentences` those of the user's that are kept.
    """

    model: str | None
    queued: int
    calls: int
    tokens: int
    cap: int
    all_calls: int
    all_tokens: int
    waiting: str | None
    error: str | None
    strategy: str = "turn"
    reminds: bool = False
    learnt: int = 0
    sentences: int = 0


@dataclass(frozen=True, kw_only=True)
class Source:
    """Something that `import --all` would take in. `kind` is sessions, claude-code or codex."""

    kind: str
    label: str
    count: int
    paths: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Syncing:
    """When a sync with the git `remote` last `succeeded`, and the `error` of the last one if it failed."""

    remote: str
    succeeded: str | None
    error: str | None


@dataclass(frozen=True, kw_only=True)
class Status(Reply):
    """`kilo` is the linked folder of Kilo's. `links` holds the paths of projects that this one seems to be.

    `hooks` has, by agent, when its hook last ran in any project with memory on.
    """

    enabled: bool
    auto: bool
    folder: str
    project: str | None
    # It is ready for search by meaning, or none (no model), downloading, loading, indexing or unavailable.
    search_state: str
    search_detail: str | None
    notes: int
    kinds: dict[str, int]
    scopes: dict[str, int]
    digests: int
    pending: int
    capture: Capture
    hints: list[str]
    kilo: str | None
    links: list[str]
    hooks: dict[str, str]
    # The folders of Claude Code and Codex while they are linked, and the rules files that are served.
    claude: str | None = None
    codex: str | None = None
    rules_files: list[str] = field(default_factory=list)
    # What could be taken in. Only `on` looks for it.
    found: list[Source] = field(default_factory=list)
    # The rules that have paused a call, those that held most often first.
    rules: list[Note] = field(default_factory=list)
    sync: Syncing | None = None
    # What `on` found, for as long as the user has neither taken it in nor declined it.
    offer: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Saved(Reply):
    """`status` is saved, updated or known. `replaced` holds the notes that are no longer served."""

    status: str
    note: Note
    similar: list[Note] = field(default_factory=list)
    replaced: list[Note] = field(default_factory=list)
    conflicts: list[Note] = field(default_factory=list)
    duplicates: list[Note] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    change: str | None = None
    # Notes that it may be meant to replace. They stay in service, and no agent is told that they conflict.
    may_replace: list[Note] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Forgotten(Reply):
    """`status` is forgotten, erased, planned (by a dry run), or ambiguous: `matches` then lists the candidates.

    An erase also changes the `digests`, and so many other `records`. `left` has the files in which it left a copy.
    """

    status: str
    removed: list[Note] = field(default_factory=list)
    matches: list[Note] = field(default_factory=list)
    digests: list[Digest] = field(default_factory=list)
    change: str | None = None
    left: list[str] = field(default_factory=list)
    records: int = 0


@dataclass(frozen=True, kw_only=True)
class Allowance(Reply):
    """How many values were allowed by this call, and how many the project has."""

    added: int
    total: int


@dataclass(frozen=True, kw_only=True)
class Passage:
    """A piece of a past turn. `who` is user, pasted, command, error or agent.

    Recalling its `session` from its `offset` reads on. One that `is_exact` holds the very words that were asked for.
    """

    session: str
    turn: int
    offset: int
    time: str
    who: str
    agent: str
    text: str
    is_exact: bool = False

    @property
    def speaker(self) -> str:
        """In words, for a person or an agent."""
        others = {"user": "the user said", "pasted": "pasted or attached text", "error": "a command failed"}
        return (
            others.get(self.who) or f"the agent ({self.agent}) {'ran or changed' if self.who == 'command' else 'said'}"
        )


@dataclass(frozen=True, kw_only=True)
class Recalled(Reply):
    """`counts` has the number of notes in each scope, for the catalog and `show`.

    The `turns` are a list of their own, with the same limit and offset. `more_turns` follow them.
    """

    notes: list[Note] = field(default_factory=list)
    digests: list[Digest] = field(default_factory=list)
    omitted: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    turns: list[Passage] = field(default_factory=list)
    more_turns: int = 0

    def leads_with_turns(self, query: str) -> bool:
        """They are shown first if one holds the very words that were asked for, and the best note does not."""
        is_in_a_note = any(is_exact(query, note.text) for note in self.notes[:1])
        return any(each.is_exact for each in self.turns) and not is_in_a_note


@dataclass(frozen=True, kw_only=True)
class Found(Reply):
    """`broken` holds the targets of its links that no note has. `triggers` and `pauses` are as in a `Row`."""

    note: Note
    triggers: str = ""
    pauses: bool = False
    links: list[Note] = field(default_factory=list)
    backlinks: list[Note] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class BrokenLink:
    note: Note
    target: str
    suggestion: str | None


@dataclass(frozen=True, kw_only=True)
class NotePair:
    """`note` is the newer of the two."""

    note: Note
    other: Note


@dataclass(frozen=True, kw_only=True)
class Checked(Reply):
    stale: list[Note]
    broken: list[BrokenLink]
    conflicts: list[NotePair]
    duplicates: list[NotePair]
    change: str | None = None
    # Pairs of which the `note` may be meant to replace the `other`.
    possible: list[NotePair] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Tidying(Reply):
    """`status` is handed (give `text` to an agent) or nothing. This many doubts are `left` for a later call."""

    status: str
    text: str = ""
    notes: list[Note] = field(default_factory=list)
    left: int = 0


@dataclass(frozen=True, kw_only=True)
class Receipts(Reply):
    """What one session was told. `sessions` lists all that have receipts, newest first."""

    session: str | None
    source: str | None
    tokens: int
    receipts: list[dict[str, Any]]
    sessions: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Promoted(Reply):
    """`path` is the file in the repository that holds the note now, and `diff` what changed in it."""

    note: Note
    path: str
    diff: str
    change: str


@dataclass(frozen=True, kw_only=True)
class LeftOut:
    """So many notes that a session does not start with, for one `reason`: read, later, partly, search, room or pending.

    `why` puts that into words. `files` counts those of each rules file, and `notes` has the first of the others.
    """

    reason: str
    why: str
    count: int
    files: dict[str, int]
    notes: list[Note]


@dataclass(frozen=True, kw_only=True)
class Context(Reply):
    """Text for an agent, and the notes in it. The `reminder` is for the agent too, and goes after the text."""

    text: str
    notes: list[Note] = field(default_factory=list)
    omitted: int = 0
    # Only for Notewell's own hooks, which put the text on record once they have delivered it.
    receipt: dict[str, Any] | None = None
    reminder: str = ""
    # Only for Notewell's own hooks: what the user is to be told, and the receipt for having told them.
    news: list[str] = field(default_factory=list)
    told: dict[str, Any] | None = None
    # From `guard`: deny or ask, with the text as the reason. It is never an approval.
    verdict: str | None = None
    # From `index` for one agent.
    left_out: list[LeftOut] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Scrubbed(Reply):
    """A `text` without what was erased. The note that it is a copy of `is_gone` for good."""

    text: str
    is_gone: bool


@dataclass(frozen=True, kw_only=True)
class Said(Reply):
    """The answer to a chat command or a tool call. `reply` is what a chat command's method returned.

    For a tool call that awaits approval it has the change: the notes `added` and `removed`, `digests` and a `mark`.
    """

    text: str
    ok: bool = True
    command: str | None = None
    reply: dict[str, Any] | None = None
    # A chat command's text for a pane that shows Markdown, and whether the command may have changed something.
    markdown: str = ""
    changes: bool = False


@dataclass(frozen=True, kw_only=True)
class Location(Reply):
    folder: str
    path: str
    line: int = 1
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class Purged(Reply):
    folder: str
    purged: bool
    enabled: bool = False


@dataclass(frozen=True, kw_only=True)
class Log(Reply):
    changes: list[Change]
    omitted: int


@dataclass(frozen=True, kw_only=True)
class Changed(Reply):
    """The notes that one change added and removed. `change` is None if there was nothing to do."""

    change: str | None = None
    added: list[Note] = field(default_factory=list)
    removed: list[Note] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Undone(Changed):
    """`undone` is the change that was taken back, without its edits."""

    undone: Change | None = None


@dataclass(frozen=True, kw_only=True)
class Reviewed(Changed):
    """`notes` still wait. `current` holds the served notes that approving them would replace.

    `reasons` says by key why a note waits, where that can be told.
    """

    notes: list[Note] = field(default_factory=list)
    current: list[Note] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Row:
    """A note or a digest. The `other` note is the one that it contradicts, or that approving it would replace.

    `problem` is conflict, stale or link. `reason` says why it waits, or which link is broken.
    A `passage` is a hit in a past turn, and comes with its session's digest if there is one.
    A note's `topic` is that of its session. It `pauses` the calls that its `triggers` name, or else only reminds.
    """

    note: Note | None = None
    digest: Digest | None = None
    passage: Passage | None = None
    other: Note | None = None
    problem: str | None = None
    reason: str | None = None
    topic: str | None = None
    triggers: str = ""
    pauses: bool = False


@dataclass(frozen=True, kw_only=True)
class Page(Reply):
    """Some `rows` of a list that has `total` in all. A search went by the `words`."""

    rows: list[Row]
    total: int
    words: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Recorded(Reply):
    """`status` is recorded, known, skipped, waiting, failed or off. `notes` were saved, or put in the inbox."""

    status: str
    notes: list[Note] = field(default_factory=list)
    change: str | None = None
    # As in `Context`.
    news: list[str] = field(default_factory=list)
    told: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Lesson(Reply):
    """`status` is handed (give `text` to the session's agent, and `record` its answer), learnt (by the model),
    nothing or no_reader. The page held this many `sentences`, and this many are `left` for later pages.
    """

    status: str
    text: str = ""
    sentences: int = 0
    left: int = 0
    notes: list[Note] = field(default_factory=list)
    change: str | None = None


@dataclass(frozen=True, kw_only=True)
class Skipped:
    path: str
    line: int | None
    reason: str


@dataclass(frozen=True, kw_only=True)
class Imported(Reply):
    """`notes` are new, and `known` counts the notes and sessions that were here already.

    `sessions`, `turns` and `sentences` count what came from past sessions. `linked` is Claude Code's folder.
    """

    format: str
    notes: list[Note]
    known: int
    digests: int
    skipped: list[Skipped]
    change: str | None
    dry_run: bool
    sessions: int = 0
    turns: int = 0
    sentences: int = 0
    linked: str | None = None
    # The scopes that it linked, and with `all` the rules files that are served.
    links: list[str] = field(default_factory=list)
    rules_files: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Exported(Reply):
    format: str
    path: str
    notes: int
    digests: int


@dataclass(frozen=True, kw_only=True)
class Synced(Reply):
    """With Mem0, `notes` were sent or taken in, and `truncated` means that the server's listing may be incomplete.

    With git, the `direction` is both. The `notes` and so many `digests` came, others were `removed` or `erased`.
    """

    direction: str
    host: str
    namespace: str = ""
    truncated: bool = False
    dry_run: bool = False
    removed: list[Note] = field(default_factory=list)
    digests: int = 0
    erased: int = 0
    sent: bool = False
    notes: list[Note] = field(default_factory=list)
    known: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    change: str | None = None


@dataclass(frozen=True, kw_only=True)
class Linked(Reply):
    """`status` is linked or unlinked, and `folder` the one that is, or was, shared. `notes` were copied.

    From the `target` rules, claude-code or codex nothing is copied, and the `notes` are those that are served.
    """

    status: str
    folder: str
    notes: list[Note] = field(default_factory=list)
    target: str | None = None


@dataclass(frozen=True, kw_only=True)
class ProjectInfo:
    project: str | None
    folder: str
    enabled: bool
    exists: bool


@dataclass(frozen=True, kw_only=True)
class Projects(Reply):
    projects: list[ProjectInfo]


@dataclass(frozen=True, kw_only=True)
class Config(Reply):
    """`origins` says of each setting whether its value is the default, global or the project's."""

    settings: dict[str, Value]
    origins: dict[str, str]
    key: str | None = None
    value: Value | None = None
    # What a person should know of this setting.
    notice: str | None = None
