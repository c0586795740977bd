"""The conflicts and stale names that a person chose to keep, and by which change, so that undo can take one back."""

from collections.abc import Sequence

from notewell.notes.project.transaction import Transaction

_MOST_UNDOABLE = 100


def add(transaction: Transaction, marks: Sequence[str], change: str | None) -> None:
    _store(transaction, {*transaction.project.kept, *marks}, change, marks)


def undo(transaction: Transaction, undone: str, change: str) -> None:
    """Undoing that undo keeps them again."""
    record = _by_change(transaction)
    if change not in record and (marks := record.get(undone)):
        _store(transaction, {*transaction.project.kept} ^ {*marks}, change, marks)


def _store(transaction: Transaction, kept: set[str], change: str | None, marks: Sequence[str]) -> None:
    changes = [*_by_change(transaction).items()]
    if change:
        changes.append((change, [*marks]))
    transaction.update_own("keep", kept=sorted(kept), kept_by=dict(changes[-_MOST_UNDOABLE:]))


def _by_change(transaction: Transaction) -> dict[str, list[str]]:
    record = transaction.project.own.get("kept_by")
    found = record.items() if isinstance(record, dict) else ()
    return {change: [*map(str, marks)] for change, marks in found if isinstance(marks, list)}
