"""How a finding stands to a note: it repeats it, or shows that the user has changed their mind."""

from notewell.conflicts.claims import contradicts, restates, rewords
from notewell.learning import stance, trust
from notewell.learning.findings import WORDS, Finding
from notewell.learning.floor import says_the_same
from notewell.notes.model import Note
from notewell.notes.text import outline, same_statement
from notewell.notes.words import overlap


def is_verbatim(note: Note) -> bool:
    """Whether it is a sentence of the user's, as the rules saved it."""
    return note.source.startswith(f"auto:{WORDS}")


def repeats_text(new: str, old: str) -> bool:
    return same_statement(new, old) or restates(new, old) or (rewords(new, old) and len(new) <= len(old) * 1.2)


def repeats(finding: Finding, note: Note) -> bool:
    if same_statement(finding.text, note.text):
        return True
    said = " ".join(finding.passage) or finding.quote or ""
    is_same_saying = bool(said and note.quote) and _is_same_saying(said, note.quote or "")
    shared = overlap(stance.terms(finding.text), stance.terms(note.text))
    # One sentence can hold two rules, which an agent marks apart.
    if is_same_saying and (finding.how == WORDS or is_verbatim(note)):
        return True
    if not shared or (finding.passage and stance.opposes(finding.text, note.text)):
        return False
    if repeats_text(finding.text, note.text) or (finding.passage and stance.adds_nothing(finding.text, note.text)):
        return True
    if is_same_saying:
        return shared >= 0.6 and note.session != finding.turn.session
    # The agent has saved it with its tool, in this very session.
    is_just_saved = note.source.startswith("tool") and note.session in (None, finding.turn.session)
    return finding.how == WORDS and is_just_saved and trust.is_rewording(note.text, said)


def overrules(finding: Finding, note: Note) -> bool:
    """Whether the user now says the opposite of a note. What is narrower than the note is an exception to it."""
    if not finding.passage or stance.apply_apart(finding.text, note.text):
        return False
    pairs = ((new, old) for new in {finding.text, finding.quote} for old in {note.text, note.quote} if new and old)
    is_related = stance.terms(finding.text) & stance.terms(note.text) or stance.share_a_job(finding.text, note.text)
    return bool(is_related) and (contradicts(finding.text, note.text) or any(stance.reverses(*pair) for pair in pairs))


def _is_same_saying(first: str, second: str) -> bool:
    shorter, longer = sorted((outline(first), outline(second)), key=len)
    is_within = len(shorter) >= 12 and shorter in longer and not stance.opposes(first, second)
    return shorter == longer or is_within or says_the_same(first, second)
