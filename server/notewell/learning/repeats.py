"""When a finding is a note already. That takes equal words: two texts that are only alike are two notes."""

from collections.abc import Iterable, Sequence

from notewell.learning import cues
from notewell.learning.findings import WORDS, Finding
from notewell.notes.model import Note
from notewell.notes.text import same_statement


def is_verbatim(note: Note) -> bool:
    """Whether it is a sentence of the user's, as the rules saved it."""
    return note.source.startswith(f"auto:{WORDS}")


def is_learnt_already(finding: Finding, notes: Iterable[Note]) -> bool:
    """Whether these notes come from the very words that it does, and it takes nothing more from those."""
    said = [text for each in (*finding.passage, finding.quote) if each for text in (each, cues.without_lead_in(each))]
    texts = [note.text for note in notes if note.quote and _is_among(note.quote, said)]
    taken = cues.subject(finding.text) & cues.subject(" ".join(said))
    return bool(texts) and taken <= cues.subject(" ".join(texts))


def rewordings_of(sentence: str, findings: Sequence[Finding], is_guess: bool) -> list[Finding]:
    """Those of an agent or a model that quote this sentence of the user's, if together they leave none of it out.

    Of a sentence that `is_guess`, they may: the agent has judged which part should last.
    """
    found = [each for each in findings if each.is_users and each.how != WORDS and _is_among(sentence, each.passage)]
    covered = cues.subject(" ".join(f"{each.text} {each.quote}" for each in found))
    return found if is_guess or cues.subject(cues.without_lead_in(sentence)) <= covered else []


def is_saved_by_tool(finding: Finding, note: Note) -> bool:
    """Whether the agent has saved all of the user's sentence with its tool, in the turn in which it was said."""
    turn = finding.turn
    is_of_turn = note.session == turn.session or (note.session is None and bool(turn.began))
    is_of_turn &= note.source.startswith("tool") and note.updated >= turn.began
    return is_of_turn and finding.is_said_now and cues.subject(note.text) >= cues.subject(finding.text) > frozenset()


def _is_among(sentence: str, others: Iterable[str]) -> bool:
    return any(same_statement(each, other) for other in others for each in (sentence, cues.without_lead_in(sentence)))
