"""Whether a branch was merged although git does not say so: it is gone, was rebased, or was squashed."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from notewell.errors import NotewellError
from notewell.notes.store.files import write_json
from notewell.notes.store.git import ask_git
from notewell.notes.store.home import read_object
from notewell.notes.store.identity import Place

_MERGED, _UNMERGED = "merged", "unmerged "
# No branch's name has a space.
_SQUASHED = "squashed "
_MOST_COMPARED, _MOST_MOVES = 200, 2000
_DIFF = ("diff-tree", "-p", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--unified=0")


class Tips:
    """The last commit that each branch was seen at, and what became of it. What a race loses is seen again.

    A caller that `is_hurried` takes an earlier finding's word for it that no commit has the branch's changes.
    """

    def __init__(self, internal: Path, *, is_hurried: bool) -> None:
        self.is_hurried = is_hurried
        self._path = internal / "branches.json"

    def read(self) -> dict[str, str]:
        with suppress(NotewellError, OSError):
            return {name: str(tip) for name, tip in read_object(str(self._path), "").items()}
        return {}

    def update(self, tips: Mapping[str, str]) -> None:
        if not tips.items() <= (known := self.read()).items():
            with suppress(OSError):
                write_json(self._path, {**known, **tips}, durable=False)


def is_unmerged(place: Place, branch: str, tips: Tips, trunks: Sequence[str]) -> bool:
    seen, top = tips.read().get(branch, ""), place.worktree
    if seen == _MERGED:
        return False
    was_unmerged = seen.startswith(_UNMERGED)
    commits = [seen.removeprefix(_UNMERGED), "" if was_unmerged else _left_at(top, branch) or ""]
    if not (commits := [each for each in commits if re.fullmatch("[0-9a-f]+", each)]):
        return False
    try:
        there = _ask(top, "cat-file", "--batch-check=%(objectname)", given="".join(f"{each}\n" for each in commits))
        # A commit that git has pruned was on no other branch.
        if not (commits := [each for each in commits if each in there.splitlines()]):
            return True
        tip = _ask(top, "rev-list", "-1", "--date-order", *commits, "--").strip()
        if was_unmerged and tips.is_hurried:
            return bool(_ask(top, "rev-list", "-1", tip, "--not", "HEAD", *trunks, "--"))
        is_merged = any(_has_work_of(top, trunk, tip) for trunk in trunks)
        tips.update({branch: _MERGED if is_merged else _UNMERGED + tip})
        return not (is_merged or _has_work_of(top, "HEAD", tip))
    except TimeoutError:
        return was_unmerged


def is_squashed(top: str, tip: str, tips: Tips, trunks: Sequence[str]) -> bool:
    """Whether a trunk has the changes of a branch that is still there. A yes is kept, for hurried callers."""
    with suppress(TimeoutError):
        if was_squashed(tip, tips) or any(_has_work_of(top, trunk, tip) for trunk in trunks):
            tips.update({_SQUASHED + tip: _MERGED})
            return True
    return False


def was_squashed(tip: str, tips: Tips) -> bool:
    return _SQUASHED + tip in tips.read()


def _ask(top: str, *arguments: str, given: str = "") -> str:
    if (answer := ask_git(top, *arguments, given=given, seconds=1)) is None:
        raise TimeoutError
    return answer


def _left_at(top: str, branch: str) -> str | None:
    """Where the branch was when this worktree last went from it to another."""
    moves = ask_git(top, "reflog", "show", f"-{_MOST_MOVES}", "--format=%H %gs", "HEAD", "--") or ""
    found = re.search(rf"(?m)^\w+ checkout: moving from {re.escape(branch)} to .*\n(\w+) ", moves)
    return found and found[1]


def _has_work_of(top: str, base: str, tip: str) -> bool:
    if not _ask(top, "rev-list", "--cherry-pick", "--right-only", "--no-merges", f"{base}...{tip}", "--"):
        return True
    if not (fork := _ask(top, "merge-base", base, tip).strip()):
        return False
    first_file = _ask(top, "diff", "--name-only", "--no-renames", "-z", fork, tip, "--").partition("\0")[0]
    if not first_file:
        return False
    touching = _ask(top, "rev-list", "--reverse", f"{fork}..{base}", "--", f":(literal){first_file}").split()
    commits = "".join(f"{each}\n" for each in touching[:_MOST_COMPARED])
    patches = [_ask(top, *_DIFF, fork, tip), _ask(top, *_DIFF, "--stdin", given=commits)]
    ours, theirs = ({*_ask(top, "patch-id", "--stable", given=patch).split()[::2]} for patch in patches)
    return bool(ours & theirs)
