"""A finding is a note that auto-save may keep, with all that is known of where it came from."""

from collections.abc import Sequence
from dataclasses import dataclass

from notewell.learning.marked import Proposal
from notewell.learning.trust import Verdict
from notewell.record.turns import Turn

# Who found it: the rules in the user's own words, the agent in its answer or for `learn`, or a configured model.
WORDS, MARKER, LESSON, MODEL = "words", "marker", "learn", "model"


@dataclass(frozen=True, slots=True)
class Finding:
    """`passage` holds the user's sentences that bear it out. With a `doubt`, it waits in the inbox for that reason."""

    text: str
    kind: str
    how: str
    turn: Turn
    key: str | None = None
    passage: Sequence[str] = ()
    quote: str | None = None
    doubt: str | None = None

    @property
    def is_users(self) -> bool:
        """Whether the user surely said it."""
        return bool(self.passage) and not self.doubt

    @property
    def is_said_now(self) -> bool:
        """Whether the user said it in the prompt that is being taken in, and not in one that is read again."""
        is_live = self.how in (WORDS, MARKER) and not self.turn.is_past
        return is_live and self.is_users and {*self.passage} <= {*self.turn.typed.own}


def judged(proposal: Proposal, verdict: Verdict, turn: Turn, how: str) -> Finding:
    return Finding(proposal.text, proposal.kind, how, turn, proposal.key, *verdict)
