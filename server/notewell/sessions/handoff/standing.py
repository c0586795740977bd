"""Where a session's work stands, by its record: the parts of its digest."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from notewell.notes.format.text import one_line, outline
from notewell.notes.format.words import stems
from notewell.sessions.handoff import summaries
from notewell.sessions.language import prose, rule_likeness
from notewell.sessions.language.marked import without_marked
from notewell.sessions.record.reading import Record
from notewell.sessions.record.turns import Turn
from notewell.sessions.record.vouching import Vouched, names_something
from notewell.telling.rules.programs import only_looks

UNANSWERED = "The last prompt has no answer yet: that turn was interrupted, or is still running."
# Instructions and answers are read only so many turns back, as this is done after every turn.
_RECENT, _FEWEST_ANSWERS = 20, 3
_MOST_FILES, _MOST_ITEMS = 12, 12


class Standing(NamedTuple):
    """With a `summary`, a model has read every turn. One that `is_brief` did no work that goes on."""

    topic: str
    summary: str
    parts: dict[str, str]
    is_brief: bool


def of(record: Record, before: Mapping[str, str], marker: str) -> Standing:
    """`before` has the parts as they were ahead of the record's turns."""
    return _Work(record, before, marker).standing()


def without(text: str, unwanted: Sequence[str], share: float = 0.75) -> str:
    """Without the sentences that say one of these."""
    sentences = prose.sentences(text) if unwanted else []
    kept = [each for each in sentences if not any(says(each, other, share) for other in unwanted)]
    return text if kept == sentences else " ".join(kept)


def says(sentence: str, text: str, share: float = 0.75) -> bool:
    terms = stems(text)
    return bool(terms) and len(terms & stems(sentence)) >= share * len(terms)


class _Work:
    def __init__(self, record: Record, before: Mapping[str, str], marker: str) -> None:
        self._record, self._before, self._marker = record, before, marker
        self._turns = [turn for turn in record.turns if not turn.is_ours]
        self._withdrawn = record.marks.withdrawn

    def standing(self) -> Standing:
        before, marks = self._before, self._record.marks
        requests = [*islice(_each_once(map(self._request, reversed(self._turns))), 3)]
        requests += [each for each in [before.get("Last request")] if each and each not in requests]
        spoken = (one_line(" ".join(turn.said), 240) for turn in self._turns)
        goal = before.get("Goal") or _first(map(self._request, self._turns)) or _first(spoken)
        latest, *earlier = [each if outline(each) != outline(goal) else "" for each in requests[:3]] or [""]
        compacted, outcome, left = self._answers()
        left = self._checked("; ".join([*self._record.plan.values()][:_MOST_ITEMS]), "; ") or left
        is_open, failing, summary = self._is_unanswered(), self._failing(), self._checked(marks.summary)
        parts = {
            "Goal": goal,
            "Summary": summary or compacted,
            "Earlier": " | ".join(one_line(request, 140) for request in reversed(earlier) if request),
            "Last request": latest,
            "Left": f"{UNANSWERED} {left}".strip() if is_open else left,
            "Outcome": outcome,
            "Files": self._files(),
            "Failing": f"`{one_line(failing, 200)}`" if failing else "",
            "Ruled": self._ruled(f"{goal} {latest}"),
            "Commands": self._commands(failing),
        }
        prompts = (turn for turn in self._turns if turn.said and not summaries.is_goodbye(turn.said))
        is_single = len([*islice(prompts, 2)]) + ("Goal" in before) <= 1
        # A closing question is an offer, unless some work led up to it.
        is_talk = not (parts["Files"] or parts["Commands"] or failing) and (not left or left.endswith("?"))
        topic = without(marks.topic, self._withdrawn, 0.5) or goal or outcome
        is_brief = not is_open and (is_talk or (is_single and not left))
        return Standing(topic, summary if self._is_summed_up() else "", parts, is_brief)

    def _request(self, turn: Turn) -> str:
        request = summaries.request_in(turn.said)
        return request + summaries.title_in(turn.prompt) if request.endswith(":") else request

    def _answers(self) -> tuple[str, str, str]:
        """The gist of the agent's own summary, what it has done, and what it says is left."""
        before, recent = self._before, self._turns[-_RECENT:]
        compacted, outcome = before.get("Summary", ""), before.get("Outcome", "")
        left = before.get("Left", "").replace(UNANSWERED, "").strip()
        worked = max((n for n, turn in enumerate(recent) if turn.answer and turn.files), default=0)
        summed = [turn for turn in self._turns if turn.summary][-1:]
        compacted = next((summaries.read_answer(turn.summary).done for turn in summed), compacted)
        for turn in recent[min(worked, max(len(recent) - _FEWEST_ANSWERS, 0)) :]:
            if turn.summary:
                left = summaries.read_answer(turn.summary).left or left
            if not turn.answer or (outcome and not turn.files and summaries.is_goodbye(turn.typed.own)):
                continue
            text = without_marked(turn.answer, self._marker)
            for sentence in turn.withdrawn:
                text = text.replace(sentence, "") if sentence.endswith((".", "!")) else text
            lines = text.splitlines()
            answer = summaries.read_answer(
                "\n".join(each for each in lines if not any(says(each, t) for t in turn.doubted))
            )
            if turn.files or len(answer.done) > 80 or not outcome or summaries.request_in(turn.typed.own):
                outcome = answer.done or outcome
            # An answer to a question in passing leaves the work where it was.
            is_in_passing = not (turn.files or _acting(turn.commands)) and not left.endswith("?")
            if (answer.left and not answer.left.endswith("?")) or not is_in_passing or not left:
                left = answer.left
        return self._checked(compacted), self._checked(outcome), self._checked(left)

    def _checked(self, text: str, joint: str = " ") -> str:
        """The agent's words, without what was taken back, or what a marked line could not bring in either."""
        pieces = text.split(joint) if joint.strip() else prose.sentences(text)
        kept = [
            each
            for each in pieces
            if without(each, self._withdrawn, 0.5 if text == self._record.marks.summary else 0.75)
            and not (names_something(each) and not self._vouched.covers_account(each))
        ]
        return text if kept == pieces else joint.join(kept)

    @cached_property
    def _vouched(self) -> Vouched:
        return Vouched(self._turns, [*(file for turn in self._turns for file in turn.files), *self._before.values()])

    def _is_unanswered(self) -> bool:
        last = self._record.turns[-1]
        is_work = last.has_prompt and not (last.is_ours or summaries.is_goodbye(last.said))
        return is_work and not (last.is_closed and (last.answer or last.files or last.is_partial or not last.is_past))

    def _is_summed_up(self) -> bool:
        ids = [turn.id for turn in self._turns]
        read = ids.index(self._record.marks.summed_up) + 1 if self._record.marks.summed_up in ids else 0
        return all(summaries.is_goodbye(turn.said) and not (turn.runs or turn.files) for turn in self._turns[read:])

    def _failing(self) -> str:
        failing = self._before.get("Failing", "").removesuffix(".").strip("`")
        for command, error in (run for turn in self._turns for run in turn.runs):
            if command == failing or (error is not None and not only_looks(command)):
                failing = "" if error is None else command
        return failing

    def _files(self) -> str:
        old = re.sub(r"(?: and \d+ more)?\.?$", "", self._before.get("Files", "")).split(", ")
        files = [*_each_once([*(file for turn in reversed(self._turns) for file in reversed(turn.files)), *old])]
        more = f" and {len(files) - _MOST_FILES} more" if len(files) > _MOST_FILES else ""
        return ", ".join(files[:_MOST_FILES]) + more

    def _ruled(self, requests: str) -> str:
        said = [each for turn in self._turns[-_RECENT:] for each in turn.said]
        rules = (each for each in reversed(said) if _is_instruction(each))
        latest = [*islice(_each_once(rules), 4), *reversed(prose.sentences(self._before.get("Ruled", "")))]
        ended = _each_once(re.sub(r"(?<=\w)$", ".", rule) for rule in latest if rule not in requests)
        return " ".join(reversed([*ended][:4]))

    def _commands(self, failing: str) -> str:
        ran = (run.command for turn in reversed(self._turns) for run in reversed(turn.runs) if run.error is None)
        acting = (re.sub(r"^cd \S+ && ", "", each) for each in ran if each != failing and _acting([each]))
        commands = "; ".join(f"`{one_line(command, 100)}`" for command in islice(_each_once(acting), 4))
        return commands or self._before.get("Commands", "")


def _is_instruction(sentence: str) -> bool:
    return (
        len(sentence) <= 300
        and rule_likeness.weight(sentence) >= rule_likeness.INSTRUCTION
        and not sentence.endswith(("?", ":"))
    )


def _acting(commands: Iterable[str]) -> bool:
    return not all(map(only_looks, commands))


def _first(texts: Iterable[str]) -> str:
    return next(filter(None, texts), "")


def _each_once(texts: Iterable[str]) -> Iterable[str]:
    """Without the empty ones. It reads no further than it is asked to."""
    seen = {""}
    for text in texts:
        if text not in seen:
            seen.add(text)
            yield text
