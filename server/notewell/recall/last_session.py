"""Which earlier sessions a new one is told of."""

from notewell.notes.model import Digest, seconds_of, timestamp
from notewell.project.view import View

# For this long, work is not displaced by sessions of a single prompt, which scripts make by the dozen.
_STANDING_SECONDS = 7 * 86400


def last_sessions(view: View, other_than: str, worktree: str, branch: str | None) -> list[Digest]:
    """The last real work in this worktree, and then the brief session that came after it, if one did."""
    here = "session != ? AND coalesce(worktree, ?) = ?"

    def latest(condition: str, *values: object) -> Digest | None:
        return view.digests.latest(f"{here} AND {condition}", other_than, worktree, worktree, *values)

    view.digests.look_for_new()
    last = latest("NOT is_trivial") or latest("true")
    if not last:
        return []
    if last.branch and last.branch != branch and view.is_branch_unmerged(last.branch):
        # That work is not in the files any more. What was done on this branch is.
        return [*filter(None, [latest("NOT is_trivial AND branch = ?", branch), last])]
    since = timestamp(max((seconds_of(last.updated) or 0) - _STANDING_SECONDS, 0))
    work = latest("NOT (is_trivial OR brief) AND updated > ?", since) if last.brief else None
    return [*filter(None, [work, last])]
