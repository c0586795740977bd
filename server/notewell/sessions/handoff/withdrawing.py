"""A note that was removed or replaced must not come back in a digest, or from its session's record."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from notewell.errors import NotewellError
from notewell.notes.format.digest import format_summary, parts_of
from notewell.notes.format.model import Change, Digest, Note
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

Cut = Callable[[str], str]


def follow(view: View, gone: Sequence[Note], added: Sequence[Note]) -> None:
    """After a person's change."""
    gone, back = _concerned(view, gone, added)
    if gone or back:
        with suppress(NotewellError, OSError), writing(view, need_on=False) as transaction:
            _apply(transaction, gone, back)


def follow_sync(transaction: Transaction, change: Change) -> None:
    """For the sessions that ran on this machine. The others' digests come from theirs."""
    edits, records = change.without_moves, transaction.project.records
    before, after = [edit.before for edit in edits if edit.before], [edit.after for edit in edits if edit.after]
    gone, back = _concerned(transaction.view, before, after)
    _apply(transaction, [note for note in gone if records.path(note.session or "").exists()], back)


def withdraw(transaction: Transaction, notes: Sequence[Note]) -> None:
    """A note that only got another kind or other triggers is still there."""
    by_session = dict[str, list[Note]]()
    for note in filter(_is_from_a_session, notes):
        if all(each.statement != note.statement for each in _served_as(transaction.view, note)):
            by_session.setdefault(note.session or "", []).append(note)
    for session, of_session in by_session.items():
        _from_session(transaction, session, of_session)


def sayings_of(turns: Sequence[Turn], texts: Sequence[str]) -> list[str]:
    """The texts, and the very sentences of these turns that say them."""
    said = (each for turn in turns for each in _typed_in(turn))
    answered = (each for turn in turns for line in turn.answer.splitlines() for each in prose.sentences(line))
    outlines = [*filter(None, map(outline, texts))]
    found = (
        sentence
        for sentence in (*said, *answered)
        if any(each in outline(sentence) for each in outlines) or any(standing.says(sentence, text) for text in texts)
    )
    return [*dict.fromkeys([*texts, *found])]


def _concerned(view: View, gone: Sequence[Note], added: Sequence[Note]) -> tuple[list[Note], list[Note]]:
    """The notes to withdraw, and those to reinstate. A correction comes or goes with the note that it retires."""

    def has_marks(note: Note) -> bool:
        marks = read_marks(view.project.records.path(note.session or ""))
        return note.text in (*marks.withdrawn, *marks.outdated)

    corrections = (note for note in (*gone, *added) if note.kind == "correction")
    kin = [each for note in corrections for each in view.notes("name = ?", note.name[1]) if _is_from_a_session(each)]
    retired = (note for note in kin if view.is_retired(note) and not has_marks(note))
    back = (note for note in (*added, *kin) if _is_from_a_session(note) and view.is_served(note))
    return [*dict.fromkeys([*filter(_is_from_a_session, gone), *retired])], [*filter(has_marks, back)]


def _apply(transaction: Transaction, gone: Sequence[Note], back: Sequence[Note]) -> None:
    records = transaction.project.records
    for note in back:
        upkeep.lift_withdrawal(records, path := records.path(note.session or ""), note.text)
        _rewrite_digest(transaction, note.session or "", read_record(path), str)
    withdraw(transaction, gone)


def _is_from_a_session(note: Note) -> bool:
    """A guess that is rejected was never served, and what the user said in its turn is still so."""
    return bool(note.session) and not note.pending and note.source.startswith(("auto", "tool"))


def _served_as(view: View, note: Note) -> list[Note]:
    return [*filter(view.is_served, view.notes("name = ?", note.name[1]))]


def _typed_in(turn: Turn) -> list[str]:
    """With what was withdrawn before, which may come back for another note's sake."""
    return [each for message in turn.messages for each in message.own]


def _texts_of(note: Note) -> list[str]:
    """Its own comes first, and tells later which mark was this note's."""
    return [*filter(None, (note.text, note.quote))]


def _mark_for(view: View, record: Record, note: Note) -> Json:
    spared = _of_the_successor(view, record.turns, note)
    sayings = sayings_of([turn for turn in record.turns if turn.id not in spared], _texts_of(note))
    return {"outdated": sayings, "spared": spared} if spared else {"withdrawn": sayings}


def _of_the_successor(view: View, turns: Sequence[Turn], note: Note) -> list[str]:
    """The ids of the turns from a change of mind on, as they are worded much like what it replaces."""

    def holding(each: Note) -> list[int]:
        return [
            n for n, turn in enumerate(turns) if outline(each.quote or each.text) in outline(" ".join(_typed_in(turn)))
        ]

    own = max((number for number in holding(note) if turns[number].time <= note.updated), default=None)
    served = (each for each in view.own.quoting(_MOST_SPARING) if each.session == note.session and view.is_served(each))
    akin = (each for each in served if each.key == note.key or standing.says(each.statement, note.statement, 0.5))
    start = max((number for each in akin for number in holding(each) if number != own), default=len(turns))
    return [turn.id for number, turn in enumerate(turns) if number >= start and number != own]


def _from_session(transaction: Transaction, session: str, notes: Sequence[Note]) -> None:
    view, records = transaction.view, transaction.project.records
    record = read_record(path := records.path(session))
    marks = [_mark_for(view, record, note) for note in notes]
    if record.turns:
        records.add(path, marks)
        record.add(marks)
        records.count_as_changed()
    # A model says things in its own words, so in those it takes fewer to count.
    share = 0.75 if (digest := view.digests.of(session)) and digest.fallback else 0.5
    texts = [text for note in notes for text in _texts_of(note)]
    _rewrite_digest(transaction, session, record, partial(standing.without, unwanted=texts, share=share))
    sentences = [each for mark in marks for each in mark.get("withdrawn") or mark["outdated"]]
    for follower in _followers(view, session, sentences):
        _rewrite_digest(transaction, follower, read_record(records.path(follower)), partial(_without_copies, sentences))


def _followers(view: View, session: str, sentences: Sequence[str]) -> Iterator[str]:
    """A session that was told to continue has copied its goal and its rules word for word, perhaps from a copy."""
    holds_one = "EXISTS (SELECT 1 FROM json_each(?) WHERE instr(summary, value))"
    for digest in view.digests.newest_first(holds_one, [each[:20] for each in sentences]):
        chain = [digest.session]
        while chain[-1] not in ("", session, *chain[:-1]):
            chain.append(read_marks(view.project.records.path(chain[-1])).follows)
        if session in chain[1:]:
            yield digest.session


def _without_copies(sentences: Iterable[str], text: str) -> str:
    outlines, own = [*map(outline, sentences)], prose.sentences(text)

    def is_copy(sentence: str) -> bool:
        start = outline(sentence)
        return any(each.startswith(start) for each in outlines) if sentence.endswith("…") else start in outlines

    kept = [each for each in own if not is_copy(each)]
    return text if kept == own else " ".join(kept)


def _rewrite_digest(transaction: Transaction, session: str, record: Record, cut: Cut) -> None:
    """From the record. Where that lacks some of the work, the digest stands in for it once it has been `cut`."""
    if not (earlier := _ours(transaction, session, marks := record.marks)):
        return
    digest: Digest | None = (rest := _without(earlier[0], cut))
    if record.turns and marks.digest:
        before = (parts_of(rest.summary) or {"Summary": rest.summary}) if marks.unkept or marks.follows else {}
        digest = handoff.digest_of(transaction.project, record, earlier[0].updated, before)
    if not (digest and digest.summary):
        transaction.discard_digests(earlier)
    elif handoff.fingerprint(digest) != handoff.fingerprint(earlier[0]):
        handoff.replace(transaction, digest, earlier)


def _ours(transaction: Transaction, session: str, marks: Marks) -> list[Digest]:
    """One that was edited by hand stays. Where the record no longer tells, it counts as ours."""
    digests = transaction.view.digests
    earlier = [*filter(digests.is_own, digests.all_of(session))]
    return [] if earlier and marks.digest and not handoff.is_ours(earlier[0], marks) else earlier


def _without(digest: Digest, cut: Cut) -> Digest:
    parts = parts_of(digest.summary)
    kept = {name: cut(text) for name, text in parts.items()}
    summary = format_summary(kept, len(digest.summary.encode()) + 100) if kept != parts else digest.summary
    summary = summary if parts else cut(summary)
    is_cut = kept.get("Goal") != parts.get("Goal") or cut(digest.topic) != digest.topic
    topic = one_line(next(filter(None, kept.values()), summary), 60) if is_cut else digest.topic
    return replace(digest, topic=topic, summary=summary)
