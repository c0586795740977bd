"""A note that a person has removed or corrected must not come back in its session's digest, or from its record."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from notewell.errors import NotewellError
from notewell.notes.format.digest import format_summary, parts_of
from notewell.notes.format.model import Digest, Note
from notewell.notes.format.text import one_line, outline
from notewell.notes.project.transaction import Transaction, writing
from notewell.notes.project.view import View
from notewell.sessions.handoff import handoff, standing
from notewell.sessions.language import prose
from notewell.sessions.record.lines import Json
from notewell.sessions.record.reading import Record, read_record


def withdraw(view: View, notes: Sequence[Note]) -> None:
    """A guess that is rejected was never served, and what the user said in its turn is still so."""
    notes = [note for note in notes if note.session and not note.pending and note.source.startswith(("auto", "tool"))]
    if not notes:
        return
    with suppress(NotewellError, OSError), writing(view, need_on=False) as transaction:
        for session in {note.session or "" for note in notes}:
            texts = [text for note in notes if note.session == session for text in (note.text, note.quote) if text]
            _from_session(transaction, session, texts)


def mark_for(record: Record, texts: Sequence[str]) -> Json:
    """The texts, and the very sentences of the session that say them."""
    said = (each for turn in record.turns for each in turn.said)
    answered = (each for turn in record.turns for line in turn.answer.splitlines() for each in prose.sentences(line))
    outlines = [*filter(None, map(outline, texts))]
    found = (
        sentence
        for sentence in (*said, *answered)
        if any(each in outline(sentence) for each in outlines) or any(standing.says(sentence, text) for text in texts)
    )
    return {"withdrawn": [*dict.fromkeys([*texts, *found])]}


def _from_session(transaction: Transaction, session: str, texts: Sequence[str]) -> None:
    records, digests = transaction.project.records, transaction.view.digests
    record = read_record(path := records.path(session))
    if record.turns:
        records.add(path, [mark := mark_for(record, texts)])
        record.add([mark])
        records.count_as_changed()
    earlier = [*filter(digests.is_own, digests.all_of(session))]
    # One that was edited by hand stays. Where the record no longer tells, it counts as ours.
    if not earlier or (record.marks.digest and not handoff.is_ours(earlier[0], record.marks)):
        return
    digest: Digest | None = _without(earlier[0], texts)
    if record.turns and record.marks.digest and not (record.marks.unkept or record.marks.follows):
        digest = handoff.digest_of(transaction.project, record, earlier[0].updated, {})
    if not (digest and digest.summary):
        transaction.discard_digests(earlier)
    elif handoff.fingerprint(digest) != handoff.fingerprint(earlier[0]):
        handoff.replace(transaction, digest, earlier)


def _without(digest: Digest, texts: Sequence[str]) -> Digest:
    """A model says things in its own words, so in those it takes fewer to count."""
    share, parts = 0.75 if digest.fallback else 0.5, parts_of(digest.summary)
    kept = {name: standing.without(text, texts, share) for name, text in parts.items()}
    summary = format_summary(kept, len(digest.summary.encode()) + 100) if kept != parts else digest.summary
    summary = summary if parts else standing.without(summary, texts, share)
    is_cut = kept.get("Goal") != parts.get("Goal") or standing.without(digest.topic, texts, share) != digest.topic
    topic = one_line(next(filter(None, kept.values()), summary), 60) if is_cut else digest.topic
    return replace(digest, topic=topic, summary=summary)
