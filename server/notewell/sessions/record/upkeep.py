"""The only ways in which words leave a record, or records move. The caller holds the folder's lock."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from notewell.notes.format.model import timestamp
from notewell.notes.store.files import delete, move, write_files
from notewell.sessions.record.files import ANSWER, ENDED, FOREVER, MODEL, PART, SECRET, Records, content_of, overwrite
from notewell.sessions.record.lines import WORDED, Json, covering, format_line, lines_in, parse_line, reworded
from notewell.sessions.record.reading import Marks, Record, read_marks, read_record
from notewell.sessions.record.turns import Turn

Scrub = Callable[[str], str]
# A quick look at a file's or a line's JSON, which says whether a scrub could change it.
Hunch = Callable[[str], bool]

_TIME = re.compile(rb'"time":"([^"]+)"')
_FLAGS = (PART, ANSWER, SECRET, MODEL, ENDED)


def scrub(records: Records, paths: Iterable[Path], change: Scrub, may_hold: Hunch = bool) -> list[Path]:
    """Returns the records that changed."""
    changed = []
    for path in paths:
        if lines := dict(_scrubbed(content_of(path), change, may_hold)):
            _expect_residue(records)
            _drop_fingerprints(path)
            overwrite(path, lines)
            changed.append(path)
    if changed:
        records.count_as_changed()
    return changed


def count_lines(paths: Iterable[Path], change: Scrub, may_hold: Hunch) -> int:
    """How many `scrub` would change."""
    return sum(1 for path in paths for _ in _scrubbed(content_of(path), change, may_hold))


def seal(records: Records, path: Path) -> None:
    """After an erase, which no import may undo."""
    records.add(path, [{"sealed": timestamp()}], durable=True)


def replace_fingerprint(records: Records, path: Path, digest: str) -> None:
    """After a scrub of the session's digest."""
    records.add(path, [{"digest": digest}])
    _drop_fingerprints(path)


def expire(records: Records, before: str, paths: Iterable[Path]) -> None:
    """Takes out the turns that ended before a time. Of a record that has none left, a line without words stays."""
    limit, flagged, has_changed = before.encode(), records.flagged(*_FLAGS), False
    for path in paths:
        content = content_of(path)
        if min(_TIME.findall(content), default=limit) >= limit and not (before == FOREVER and _has_words(content)):
            continue
        record = read_record(path)
        old = [turn for turn in record.turns if turn.ended < before]
        marks = {"unkept": max([record.marks.unkept, *(turn.ended for turn in old)])}
        _expect_residue(records)
        if len(old) < len(record.turns):
            _drop(records, path, record, old, marks)
        else:
            write_files([(path, _stub(record.marks, marks)), *((flag, None) for flag in flagged.get(path, ()))])
        has_changed = True
    if has_changed:
        records.count_as_changed()


def thin(records: Records, path: Path, record: Record, turns: Sequence[Turn]) -> None:
    """Takes out turns that were only kept until they were taken in. They are still known if they come again."""
    if not turns:
        return
    ids = {turn.id for turn in turns}
    known = {id: " ".join(turn.outcome) for id, turn in record.turn_of.items() if turn.id in ids}
    known |= {turn.fingerprint: "" for turn in turns}
    _drop(records, path, record, turns, {"known": known, "unkept": max(turn.ended for turn in turns)})


def take_back(records: Records, change: str) -> None:
    """Takes out what an import brought, so that it can come in again."""
    sign = f'"change":"{change}"'.encode()
    for path in (path for path in records.paths() if sign in content_of(path)):
        _expect_residue(records)
        _rewrite(path, lambda fields: None if fields.get("change") == change else fields)
        records.add(path, [{"is_undone": True, "stamp": "", "learnt": 0}])
        records.count_as_changed()


def lift_withdrawal(records: Records, path: Path, text: str) -> None:
    """For a note that is back. The mark of its withdrawal starts with its text."""

    def kept(fields: Json) -> Json | None:
        marks = Record([fields]).marks
        return None if (marks.withdrawn or marks.outdated)[:1] == [text] else fields

    _rewrite(path, kept)
    records.count_as_changed()


def clear_damage(path: Path) -> bool:
    """Returns whether there was any. A line that is being written looks damaged too, but not for long."""
    before = {*lines_in(content_of(path))}
    time.sleep(0.05)
    lines = before.intersection(lines_in(content_of(path)))
    if damaged := {offset: covering(line, None) for offset, line in lines if parse_line(line) is None}:
        overwrite(path, damaged)
    return bool(damaged)


def merge(records: Records, theirs: Records, worktree: str) -> None:
    """Moves another folder's records here. `worktree` is this project's name for what that one called "."."""
    for path in theirs.paths():
        lines = filter(None, (parse_line(line) for _, line in lines_in(content_of(path))))
        placed = [line | {"worktree": worktree} if line.get("worktree") == "." else line for line in lines]
        target = records.folder / path.name
        # What both know of a session counts once. Where they differ on the whole of it, ours holds.
        ours = {name: value for name, value in vars(read_marks(target)).items() if value and isinstance(value, str)}
        records.add(target, [*placed, *filter(None, [ours])], durable=True)
        for flag in theirs.flagged(*_FLAGS).get(path, ()):
            move(flag, records.folder / flag.relative_to(theirs.folder))
        delete(records.swept)
        records.count_as_changed()
        write_files([(path, _stub(read_marks(path), {}))])
    for path in theirs.folder.glob("index.db*"):
        delete(path)


def _stub(marks: Marks, more: Json) -> bytes:
    """A line with what an import must still know of a session."""
    blank = vars(Marks())
    kept = {name: value for name, value in vars(marks).items() if value != blank[name]} | more
    return format_line({name: value for name, value in kept.items() if name not in (*WORDED, "known", "spared")})


def _scrubbed(content: bytes, change: Scrub, may_hold: Hunch) -> Iterator[tuple[int, bytes]]:
    for offset, line in lines_in(content) if may_hold(content.decode(errors="replace")) else ():
        if not may_hold(text := line.decode(errors="replace")):
            continue
        if (fields := parse_line(line)) is None:
            # In a damaged line, escapes would hide the words.
            plain = re.sub(r"\\[nrt]", " ", text)
            yield from [(offset, covering(line, None))] if change(plain) != plain else ()
        elif (clean := reworded(fields, change)) != fields:
            yield offset, covering(line, clean)


def _drop(records: Records, path: Path, record: Record, turns: Sequence[Turn], mark: Json) -> None:
    """The events that repeat a turn go with any."""
    staying = {turn.id for turn in record.turns} - {turn.id for turn in turns}

    def kept(fields: Json) -> Json | None:
        id = str(fields.get("id") or fields.get("of") or "")
        # An event that has come since the record was read is not known to it.
        is_known = id in record.turn_of or id in record.repeats or id in record.marks.known
        return None if is_known and not (id in record.turn_of and record.turn_of[id].id in staying) else fields

    records.add(path, [mark])
    _rewrite(path, kept)


def _drop_fingerprints(path: Path) -> None:
    """With the rest of a text at hand, its fingerprint would confirm a guess at what was taken out."""
    last = read_marks(path).digest

    def without(fields: Json) -> Json:
        kept = {
            name: value for name, value in fields.items() if name != "known" and (name != "digest" or value == last)
        }
        # After its status and its change, an outcome has the ids of notes.
        return kept | {"outcome": kept["outcome"][:2]} if isinstance(kept.get("outcome"), list) else kept

    _rewrite(path, without)


def _rewrite(path: Path, change: Callable[[Json], Json | None]) -> None:
    parsed = ((offset, line, parse_line(line)) for offset, line in lines_in(content_of(path)))
    lines = {offset: covering(line, new) for offset, line, old in parsed if old and (new := change(old)) != old}
    if lines:
        overwrite(path, lines)


def _has_words(content: bytes) -> bool:
    return any(not (fields := parse_line(line)) or WORDED & {*fields} for _, line in lines_in(content))


def _expect_residue(records: Records) -> None:
    records.scrubbed.touch(0o600)
