"""A session's digest: when it is written, and whose it is. `standing` says what is in it."""

from collections.abc import Mapping

from notewell.notes.format.digest import format_digest, format_summary, parse_digest, parts_of
from notewell.notes.format.keys import sha1
from notewell.notes.format.model import Digest, timestamp
from notewell.notes.format.text import one_line
from notewell.notes.privacy.secrets import redact
from notewell.notes.project.opening import Project
from notewell.notes.project.transaction import Transaction
from notewell.notes.project.view import View
from notewell.sessions.handoff import standing, summaries
from notewell.sessions.record.reading import Marks, Record
from notewell.sessions.record.turns import Turn
from notewell.telling.recall.last_session import last_sessions

_BEING_WRITTEN = "?"
_SUMMARY_BYTES = 2000
_TAKEN_OVER = ("Goal", "Last request", "Left", "Files", "Failing", "Ruled")


def continued_by(view: View, record: Record, turn: Turn) -> str | None:
    """A session that is only told to continue has the goal of the one whose work it was told of."""
    is_first = not (record.marks.follows or record.marks.unkept) and not any(
        other.said for other in record.turns[: record.turns.index(turn)]
    )
    if not (is_first and summaries.goes_on(turn.said)):
        return None
    earlier = last_sessions(view, turn.session, turn.worktree, turn.branch, record.marks.after)
    return earlier[0].session if earlier else None


def write(
    transaction: Transaction, record: Record, *, keeps_its_date: bool = False, only_if_changed: bool = False
) -> None:
    """A digest that someone else wrote or edited stays."""
    project, digests = transaction.project, transaction.view.digests
    earlier = digests.all_of(record.session)
    if earlier and not is_ours(earlier[0], record.marks):
        return
    updated = earlier[0].updated if earlier and keeps_its_date else timestamp()
    digest = digest_of(project, record, updated, parts_before(transaction.view, record))
    if digest and not (only_if_changed and record.marks.digest == fingerprint(as_stored(digest))):
        replace(transaction, digest, earlier)
        keep_within_limit(transaction)


def replace(transaction: Transaction, digest: Digest, earlier: list[Digest]) -> None:
    records = transaction.project.records
    # A kill in what follows must not make our own digest look like someone else's.
    records.mark(digest.session, digest=_BEING_WRITTEN)
    (stored,) = transaction.add_digests([digest], replacing=earlier)
    records.mark(digest.session, digest=fingerprint(stored))


def parts_before(view: View, record: Record) -> dict[str, str]:
    """Where the record lacks some of the work, the digest as it was stands in for that."""
    marks = record.marks
    if (marks.unkept or marks.follows) and (own := view.digests.of(record.session)):
        return parts_of(own.summary) or {"Summary": own.summary}
    if marks.follows and (theirs := view.digests.of(marks.follows)):
        return {"Goal": theirs.topic} | {
            name: text for name, text in parts_of(theirs.summary).items() if name in _TAKEN_OVER
        }
    return {}


def digest_of(project: Project, record: Record, updated: str, before: Mapping[str, str]) -> Digest | None:
    work = standing.of(record, before, project.settings.text("capture.marker"))
    if not (summary := work.summary or format_summary(work.parts, _SUMMARY_BYTES)):
        return None
    last = record.turns[-1]
    return Digest(
        record.session,
        one_line(project.filtered(work.topic), 60) or "Session",
        one_line(project.filtered(one_line(summary, _SUMMARY_BYTES))),
        updated,
        fallback=not record.marks.summary,
        worktree=last.worktree or None,
        branch=last.branch or None,
        brief=work.is_brief,
    )


def is_ours(digest: Digest, marks: Marks) -> bool:
    return marks.digest in (fingerprint(digest), _BEING_WRITTEN)


def as_stored(digest: Digest) -> Digest:
    return parse_digest(redact(format_digest(digest)), "", 0)


def fingerprint(digest: Digest) -> str:
    return sha1(ascii([digest.topic, digest.summary]), 12)


def keep_within_limit(transaction: Transaction) -> None:
    if most := transaction.project.settings.number("capture.max_digests"):
        transaction.discard_digests(transaction.view.digests.newest_first()[most:])
