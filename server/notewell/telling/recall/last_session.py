"""Which earlier sessions a new one is told of."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from notewell.notes.format.digest import format_summary, is_trivial, parts_of
from notewell.notes.format.model import Digest, seconds_of, timestamp
from notewell.notes.index.database import LISTED
from notewell.notes.project.opening import Project
from notewell.notes.project.view import View
from notewell.notes.staleness.branches import TRUNKS
from notewell.notes.store.files import delete, stamp_of
from notewell.notes.store.git import ask_git
from notewell.sessions.record.files import ENDED

# For this long, work is not displaced by sessions of a single prompt, which scripts make by the dozen.
_STANDING_SECONDS = 7 * 86400
# An agent that clears a session ends it, and begins another at once.
_CLEARING_SECONDS = 30
_OPEN = {"Left", "Failing"}


def last_sessions(view: View, other_than: str, worktree: str, branch: str | None, cleared: str = "") -> list[Digest]:
    """The last real work in this worktree, and then the brief session that came after it, if one did.

    If a session was `cleared` to make room for this one, it is that one's work.
    """
    view.digests.look_for_new()
    if cleared and (own := view.digests.of(cleared)) and not is_trivial(own):
        return [own]
    here = "session != ? AND coalesce(worktree, ?) = ?"

    def latest(condition: str, *values: object) -> Digest | None:
        return view.digests.latest(f"{here} AND {condition}", other_than, worktree, worktree, *values)

    last = latest("NOT is_trivial") or latest("true")
    if not last:
        return []
    if last.branch and last.branch != branch and view.is_branch_unmerged(last.branch):
        # That work is not in the files any more. What was done on this branch is.
        return [*filter(None, [latest("NOT is_trivial AND branch = ?", branch), last])]
    since = timestamp(max((seconds_of(last.updated) or 0) - _STANDING_SECONDS, 0))
    work = latest("NOT (is_trivial OR brief) AND updated > ?", since) if last.brief else None
    return [*filter(None, [work, last])]


def others(view: View, but: list[str], count: int) -> list[Digest]:
    """The latest sessions of any worktree. Call `last_sessions` first."""
    return view.digests.newest(f"NOT is_trivial AND session NOT {LISTED}", [but], count)


def as_it_stands(view: View, digest: Digest) -> tuple[Digest, str]:
    """What it left open may have been done since. Returns it as git shows it to be, and what git shows."""
    parts, place = parts_of(digest.summary), view.project.place
    if not (place and view.has_git and (not parts or parts.keys() & _OPEN)):
        return digest, ""
    after = f"--since={int(seconds_of(digest.updated) or 0) + 1} +0000"
    commits = (ask_git(place.worktree, "rev-list", "--count", after, "HEAD", seconds=0.3) or "0").strip()
    since = f"{commits} commit(s) have come since, so some of this may be done" if commits.strip("0") else ""
    branch = digest.branch
    if not branch or branch == view.project.branch or branch in TRUNKS or view.is_branch_unmerged(branch):
        return digest, since
    # A branch that is still there may have had no commit of its own.
    if not since and ask_git(place.worktree, "for-each-ref", f"refs/heads/{branch}", seconds=0.3) != "":
        return digest, ""
    done = format_summary(
        {name: text for name, text in parts.items() if name not in _OPEN}, len(digest.summary.encode())
    )
    return replace(digest, summary=done or digest.summary), "that branch has since been merged"


def note_end(project: Project) -> None:
    records, session = project.records, project.caller.session
    with suppress(OSError):
        for flag in (flag for flag in records.flags(ENDED) if not _age(flag) < _CLEARING_SECONDS):
            delete(flag)
        if session and project.is_capturing and records.path(session).exists():
            records.flag(records.path(session), ENDED)


def cleared_for(view: View) -> str:
    """The session whose context the caller has lost: its own, or else the one here that has just ended."""
    from notewell.sessions.record.reading import read_marks, read_record

    records, session = view.project.records, view.project.caller.session
    if not session or view.digests.of(session):
        return session or ""
    ended = sorted((_age(flags[0]), path, flags[0]) for path, flags in records.flagged(ENDED).items())
    for _, path, flag in (each for each in ended if each[0] < _CLEARING_SECONDS):
        last = next(reversed(read_record(path).turns), None)
        if last and (last.worktree, last.source) == (view.project.worktree_name, view.project.caller.source):
            with suppress(OSError):
                records.mark(session, after=last.session)
                delete(flag)
            return last.session
    return read_marks(records.path(session)).after


def _age(flag: Path) -> float:
    stamp = stamp_of(flag)
    return abs(time.time() - stamp[0] / 1e9) if stamp else float("inf")
