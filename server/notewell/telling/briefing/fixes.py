"""What worked the last time that a command failed with the same error."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from notewell.notes.format.age import local
from notewell.notes.format.text import one_line
from notewell.notes.format.words import stems
from notewell.notes.index import terms
from notewell.notes.index.past import speaker_of
from notewell.notes.project.view import View
from notewell.sessions.language import prose
from notewell.sessions.record import errors
from notewell.sessions.record.passages import ERROR, answer_of
from notewell.sessions.record.reading import Record, read_record
from notewell.sessions.record.turns import Run, Turn
from notewell.sessions.record.vouching import Vouched
from notewell.telling.recall.past import hidden_sessions
from notewell.telling.rules.programs import only_looks

# A fix is looked for among so many commands after the failure, not counting those that only look around.
_WITHIN = 5
_MOST_SESSIONS, _MOST_ROWS, _SAID_CHARACTERS = 4, 300, 400
# Two commands with this much of their words in common are tries at the same thing.
_ALIKE = 0.5


class Fix(NamedTuple):
    """`worked` are the commands, in their order, up to the one that did what had `failed`."""

    session: str
    time: str
    failed: str
    worked: list[str]
    said: str

    def lines(self) -> list[str]:
        when = f"{local(self.time)} (session {one_line(self.session, 128)})"
        return [
            f"On {when}, `{one_line(self.failed, 200)}` failed with this error too.",
            "Then this worked: " + ", then ".join(f"`{one_line(each)}`" for each in self.worked),
            *([f"The agent said: {self.said}"] if self.said else []),
        ]


def for_error(view: View, output: str) -> Fix | None:
    """The latest."""
    error, past = "\n".join(errors.telling_lines(view.project.filtered(output[-8000:]))), view.past
    asked = ([f'"{term.word}"' for term in terms.asked(cause)] for cause in errors.causes(error))
    rows = {row for words in asked if words for row in past.holding(" ".join(words), _MOST_ROWS)}
    entries = past.entries([row for row in rows if speaker_of(row) == ERROR])
    hidden = hidden_sessions(view) if entries else set()
    sessions = dict.fromkeys(entry.session for entry in sorted(entries, key=lambda each: each.time, reverse=True))
    for session in [each for each in sessions if not past.numbers_of([each]) & hidden][:_MOST_SESSIONS]:
        if fix := next(_fixes(read_record(view.project.records.path(session)), error), None):
            return fix
    return None


def _fixes(record: Record, error: str) -> Iterator[Fix]:
    """Newest first."""
    runs = [(turn, run) for turn in record.turns for run in turn.runs]
    for number, (turn, run) in reversed([*enumerate(runs)]):
        if not (run.error and errors.is_same(run.error, error)) or only_looks(run.command):
            continue
        later = [each for each in runs[number + 1 : number + 50] if not only_looks(each[1].command)][:_WITHIN]
        for count, (last, attempt) in enumerate(later, 1):
            if attempt.error is None and _is_alike(run.command, attempt.command):
                worked = [each.command for _, each in later[:count] if each.error is None]
                said = _said_of(last, run, worked)
                # Where the same command simply passed, the code was mended, and that is no advice unless it is told.
                if worked != [run.command] or said:
                    yield Fix(record.session, turn.time, run.command, worked, said)
                break


def _is_alike(failed: str, other: str) -> bool:
    """Another program with the same arguments counts, and so does the same one with more."""
    ours, theirs = {*failed.split()}, {*other.split()}
    return len(ours & theirs) >= _ALIKE * len(ours)


def _said_of(turn: Turn, run: Run, worked: Sequence[str]) -> str:
    """The sentences of the answer that speak of the error or of its fix, and bring in nothing that did not run."""
    about = stems(" ".join([run.error or "", *worked])) - stems(run.command)
    sentences = [each for line in answer_of(turn).splitlines() for each in prose.sentences(line)]
    vouched = Vouched([turn], [*worked, run.command])
    on_it = [each for each in sentences if stems(each) & about and vouched.covers_account(each)]
    best = sorted(on_it, key=lambda each: -len(stems(each) & about))[:2]
    return one_line(" ".join(each for each in on_it if each in best), _SAID_CHARACTERS)
