"""A note that was removed or replaced must not come back in a digest, or from its session's record."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from notewell.errors import NotewellError
from notewell.notes.format.digest import format_summary, parts_of
from notewell.notes.format.model import Digest, Note
from notewell.notes.format.text import one_line, outline
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View
from notewell.sessions.handoff import handoff, standing
from notewell.sessions.language import prose
from notewell.sessions.record import upkeep
from notewell.sessions.record.lines import Json
from notewell.sessions.record.reading import Marks, Record, read_marks, read_record
from notewell.sessions.record.turns import Turn

_MOST_SPARING = 50


def follow(view: View, gone: Sequence[Note], added: Sequence[Note]) -> None:
    """After a person's change. Undoing a correction also brings back the note that it had retired."""
    kin = (each for note in gone if note.kind == "correction" for each in view.notes("name = ?", note.name[1]))
    back = [note for note in (*added, *kin) if _is_from_a_session(note) and view.is_served(note)]
    back = [note for note in back if read_marks(view.project.records.path(note.session or "")).withdrawn]
    if back or any(map(_is_from_a_session, gone)):
        with suppress(NotewellError, OSError), writing(view, need_on=False) as transaction:
            for note in back:
                _reinstate(transaction, note)
            withdraw(transaction, gone)


def withdraw(transaction: Transaction, notes: Sequence[Note]) -> None:
    """A note that only got another kind or other triggers is still there."""
    view, by_session = transaction.view, dict[str, list[Note]]()
    for note in filter(_is_from_a_session, notes):
        successors = [*filter(view.is_served, view.notes("name = ?", note.name[1]))]
        if all(each.statement != note.statement for each in successors):
            by_session.setdefault(note.session or "", []).append(note)
    for session, of_session in by_session.items():
        _from_session(transaction, session, of_session)


def mark_for(turns: Sequence[Turn], texts: Sequence[str]) -> Json:
    """The texts, and the very sentences of these turns that say them."""
    said = (each for turn in turns for each in turn.said)
    answered = (each for turn in turns for line in turn.answer.splitlines() for each in prose.sentences(line))
    outlines = [*filter(None, map(outline, texts))]
    found = (
        sentence
        for sentence in (*said, *answered)
        if any(each in outline(sentence) for each in outlines) or any(standing.says(sentence, text) for text in texts)
    )
    return {"withdrawn": [*dict.fromkeys([*texts, *found])]}


def _is_from_a_session(note: Note) -> bool:
    """A guess that is rejected was never served, and what the user said in its turn is still so."""
    return bool(note.session) and not note.pending and note.source.startswith(("auto", "tool"))


def _texts_of(note: Note) -> list[str]:
    """Its own comes first, and tells later which mark was this note's."""
    return [*filter(None, (note.text, note.quote))]


def _turns_of(view: View, record: Record, note: Note) -> list[Turn]:
    """A change of mind is worded much like what it replaces, so the turns that brought other notes are spared."""
    quoting = (each for each in view.own.quoting(_MOST_SPARING) if each.session == note.session)
    others = [outline(each.quote) for each in quoting if each.quote and view.is_served(each)]

    def may_say_it(turn: Turn) -> bool:
        said = outline(" ".join(turn.said))
        is_its_own = outline(note.quote) in said if note.quote else turn.time <= note.updated
        return is_its_own or not any(each in said for each in others)

    return [*filter(may_say_it, record.turns)]


def _from_session(transaction: Transaction, session: str, notes: Sequence[Note]) -> None:
    records = transaction.project.records
    record = read_record(path := records.path(session))
    marks = [mark_for(_turns_of(transaction.view, record, note), _texts_of(note)) for note in notes]
    if record.turns:
        records.add(path, marks)
        record.add(marks)
        records.count_as_changed()
    if earlier := _ours(transaction, session, record.marks):
        # A model says things in its own words, so in those it takes fewer to count.
        texts, share = [text for note in notes for text in _texts_of(note)], 0.75 if earlier[0].fallback else 0.5
        if _tells_all(record):
            _store(transaction, handoff.digest_of(transaction.project, record, earlier[0].updated, {}), earlier)
        else:
            _store(transaction, _without(earlier[0], partial(standing.without, unwanted=texts, share=share)), earlier)
    _from_followers(transaction, [each for mark in marks for each in mark["withdrawn"]])


def _from_followers(transaction: Transaction, sentences: Sequence[str]) -> None:
    """A session that was told to continue has copied its goal and its rules, word for word."""
    holds_one = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(summary, value))"
    for digest in transaction.view.digests.newest_first(holds_one, [each[:20] for each in sentences]):
        marks = read_marks(transaction.project.records.path(digest.session))
        if marks.follows and (earlier := _ours(transaction, digest.session, marks)):
            _store(transaction, _without(digest, partial(_without_copies, sentences)), earlier)


def _without_copies(sentences: Iterable[str], text: str) -> str:
    """A copy may have been cut short."""
    outlines, own = [*map(outline, sentences)], prose.sentences(text)
    kept = [each for each in own if not any(other.startswith(outline(each)) for other in outlines)]
    return text if kept == own else " ".join(kept)


def _reinstate(transaction: Transaction, note: Note) -> None:
    records = transaction.project.records
    upkeep.lift_withdrawal(records, path := records.path(note.session or ""), note.text)
    record = read_record(path)
    if _tells_all(record) and (earlier := _ours(transaction, record.session, record.marks)):
        _store(transaction, handoff.digest_of(transaction.project, record, earlier[0].updated, {}), earlier)


def _tells_all(record: Record) -> bool:
    """Whether the digest can be made from it alone."""
    return bool(record.turns and record.marks.digest) and not (record.marks.unkept or record.marks.follows)


def _ours(transaction: Transaction, session: str, marks: Marks) -> list[Digest]:
    """One that was edited by hand stays. Where the record no longer tells, it counts as ours."""
    digests = transaction.view.digests
    earlier = [*filter(digests.is_own, digests.all_of(session))]
    return [] if earlier and marks.digest and not handoff.is_ours(earlier[0], marks) else earlier


def _store(transaction: Transaction, digest: Digest | None, earlier: list[Digest]) -> None:
    if not (digest and digest.summary):
        transaction.discard_digests(earlier)
    elif handoff.fingerprint(digest) != handoff.fingerprint(earlier[0]):
        handoff.replace(transaction, digest, earlier)


def _without(digest: Digest, cut: Callable[[str], str]) -> Digest:
    parts = parts_of(digest.summary)
    kept = {name: cut(text) for name, text in parts.items()}
    summary = format_summary(kept, len(digest.summary.encode()) + 100) if kept != parts else digest.summary
    summary = summary if parts else cut(summary)
    is_cut = kept.get("Goal") != parts.get("Goal") or cut(digest.topic) != digest.topic
    topic = one_line(next(filter(None, kept.values()), summary), 60) if is_cut else digest.topic
    return replace(digest, topic=topic, summary=summary)
