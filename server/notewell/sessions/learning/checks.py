"""Whose words a proposed note rests on. What they mean is for the agent to judge, and is not checked here."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, zip_longest

from rapidfuzz import fuzz

from notewell.notes.format.ending import TOP, Parts, parts_of
from notewell.notes.format.model import KINDS
from notewell.notes.format.text import outline
from notewell.notes.format.words import stem, stems
from notewell.notes.index.terms import asked
from notewell.sessions.language import dictation, prose
from notewell.sessions.language.marked import Proposal, with_translated_quote
from notewell.sessions.record.passages import pasted_in
from notewell.sessions.record.turns import Turn
from notewell.sessions.record.vouching import Vouched

# Who found it: the user's dictation, the agent in its answer or for `learn`, or a configured model.
WORDS, MARKER, LESSON, MODEL = "words", "marker", "learn", "model"
# The cosine of two texts, where the search model can tell.
Likeness = Callable[[str, str], float | None]

_NEAR = 0.4
_GAP = re.compile(r"""…|\.\.\.|["”],? (?:and |/ )?["“]""")


@dataclass(frozen=True, slots=True)
class Finding:
    """A note that auto-save may keep. `passage` has the user's sentences that it rests on.

    With a `doubt`, it waits in the inbox for that reason. With neither, it is the agent's own.
    """

    text: str
    kind: str
    how: str
    turn: Turn
    replaces: str = ""
    passage: Sequence[str] = ()
    quote: str | None = None
    doubt: str | None = None
    # When the turn that it quotes ended.
    said_at: str = ""
    # The ending that its note is to have. The `text` is without that.
    folder: str = ""
    when: str = ""

    @property
    def placed(self) -> str:
        """Its text with its folder, by which it is the same as another note or not."""
        return Parts(self.text, "" if self.folder == TOP else self.folder).text

    @property
    def is_said_now(self) -> bool:
        """Whether the user said it in the turn that is being taken in, and not in one that is read again."""
        is_live = self.how in (WORDS, MARKER) and not self.turn.is_past
        return is_live and bool(self.passage) and {*self.passage} <= {*self.turn.said}


def dictated_in(turn: Turn) -> list[Finding]:
    found = (each for message in turn.messages for each in dictation.dictated(message.own))
    return [Finding(text, kind, WORDS, turn, "", [sentence], sentence) for sentence, text, kind in found]


def proposals_of(turn: Turn) -> list[Proposal]:
    rows = zip_longest(turn.marked, turn.quotes, turn.replaced, fillvalue="")
    lines = ((*line.partition(" "), quote, old) for line, quote, old in rows)
    return [Proposal(text, kind, old, quote) for kind, _, text, quote, old in lines if kind in KINDS]


class Witness:
    """What a session's turns, up to the one that a line ends, say for it."""

    def __init__(self, turns: Sequence[Turn], likeness: Likeness, *, latest: Turn | None = None) -> None:
        end = next((number + 1 for number, turn in enumerate(turns) if turn is latest), len(turns))
        self._turns, self._likeness = turns[:end], likeness

    def judge(self, proposal: Proposal, how: str) -> Finding:
        translated = with_translated_quote(proposal)
        if translated != proposal and any(span_of(translated.evidence, turn.said) for turn in self._turns):
            proposal = translated
        text, folder, when = parts_of(proposal.text)
        finding = Finding(text, proposal.kind, how, self._turns[-1], proposal.replaces, folder=folder, when=when)
        if proposal.evidence:
            finding = self._quoting(finding, proposal.evidence)
        elif self._vouched.is_outside or self._echoes_a_paste(finding.text):
            finding = replace(finding, doubt="outside")
        elif finding.kind == "correction":
            finding = replace(finding, kind="fact")
        if finding.doubt or self._vouched.covers(finding.text, is_users=bool(finding.passage)):
            return finding
        return replace(finding, passage=(), doubt="not_the_users")

    def _quoting(self, finding: Finding, quote: str) -> Finding:
        """An agent may get round to marking a statement a turn or two later."""
        for number, turn in reversed([*enumerate(self._turns)]):
            said = [*turn.said, *(each for message in turn.messages for each in message.closing)]
            if (span := span_of(quote, said)) and not _is_inside_a_quotation(quote, said[span]):
                sentence = " ".join(said[span])
                around = " ".join(said[max(span.start - 1, 0) : span.stop + 1])
                # The user may only have answered the turn before. After a page, its words may be the page's.
                before = self._turns[number - 1 : number] if not self._vouched.is_outside else []
                offered = " ".join(text for each in before for text in (*each.said, each.answer))
                shown = quote if outline(quote) in outline(sentence) else sentence
                if self._is_near(finding.text, sentence, around, offered):
                    return replace(finding, passage=said[span], quote=shown, said_at=turn.ended)
                return replace(finding, quote=shown, doubt="not_borne_out")
        if span_of(quote, self._turns[-1].withdrawn):
            return replace(finding, doubt="withdrawn")
        is_pasted = any(span_of(quote, [turn.prompt]) for turn in self._turns[-3:])
        return replace(finding, doubt="pasted" if is_pasted else "not_said")

    def _is_near(self, text: str, sentence: str, around: str, offered: str) -> bool:
        is_terse, size = len(asked(sentence)) <= 3, len(asked(text))
        if shared(text, sentence) and (is_terse or shared(text, around) >= min(size, 2)):
            return True
        if shared(text, f"{around} {offered}") >= max(0.4 * size, 2 if is_terse else 6):
            return True
        return (self._likeness(text, around) or 0) >= _NEAR

    def _echoes_a_paste(self, text: str) -> bool:
        words = stems(text)
        lines = (line for turn in self._turns for line in pasted_in(turn).splitlines())
        return any(len(words & stems(line)) * 3 >= len(words) * 2 > 0 for line in lines)

    @cached_property
    def _vouched(self) -> Vouched:
        return Vouched(self._turns)


def shared(text: str, other: str) -> int:
    """How many of a text's telling words stand in another, in any form and any language."""
    theirs = {term.word for term in asked(other)}
    known = {*map(stem, theirs)}
    return sum(
        stem(word) in known or bool(kin and any(each.startswith(kin) for each in theirs)) for word, kin in asked(text)
    )


def span_of(quote: str, sentences: Sequence[str]) -> slice | None:
    """The whole sentences that a quote was taken from. Agents leave out words, and mend typos."""
    outlines = [outline(sentence) for sentence in sentences]
    whole, ends, found = "".join(outlines), [*accumulate(map(len, outlines), initial=0)], set[int]()
    for piece in filter(None, map(outline, _GAP.split(quote))):
        place = fuzz.partial_ratio_alignment(piece, whole, score_cutoff=90) if len(piece) <= len(whole) * 1.1 else None
        if not place:
            return None
        if (start := whole.find(piece)) >= 0:
            end = start + len(piece)
        else:
            # The edges of a fuzzy match may reach into the sentences beside it.
            start, end = place.dest_start + 2, place.dest_end - 2
        found.update(number for number, (first, last) in enumerate(pairwise(ends)) if first < end and start < last)
    return slice(min(found), max(found) + 1) if found else None


def _is_inside_a_quotation(quote: str, passage: Sequence[str]) -> bool:
    around = [*map(prose.unquoted, passage)]
    return not (span_of(quote, around) or span_of(prose.unquoted(quote), around) or dictation.ordered(passage))
