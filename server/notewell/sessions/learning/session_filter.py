"""The filter as one session has it: a value that it has recognised once is redacted in all that follows."""

import re
from collections.abc import Collection, Iterable
from functools import partial

from notewell.notes.format.text import UNSEEN
from notewell.notes.privacy.everyday import is_talk
from notewell.notes.privacy.private import private_texts
from notewell.notes.privacy.recognised import GUESSED, ORDINARY, Followed
from notewell.notes.privacy.secrets import PRIVATE, cut_out, merged, odd_words
from notewell.notes.privacy.shapes import Span
from notewell.notes.privacy.unasked import find_unasked, parts_of
from notewell.notes.privacy.values import Look, look_of
from notewell.notes.project.opening import Project
from notewell.notes.store import secret_marks
from notewell.notes.store.boot_key import boot_key
from notewell.sessions.language import dictation, prose
from notewell.sessions.learning.keeping import KEPT_CHARACTERS, keepable
from notewell.sessions.record.lines import Event, reworded


class Watch:
    """`asked` has the sorts of credential that the agent's last question spoke of, and `new` the marks made here."""

    def __init__(self, project: Project, marks: Iterable[str] = (), asked: Collection[str] = ()) -> None:
        self._project = project
        self.followed = Followed(marks, boot_key(), project.allowed)
        self.asked = [*asked]
        self.new: list[str] = []

    @classmethod
    def of(cls, project: Project, session: str) -> "Watch":
        return cls(
            project, secret_marks.marks(project.internal, session), secret_marks.asked(project.internal, session)
        )

    def keepable(self, text: str, length: int = KEPT_CHARACTERS, *, is_prompt: bool = False) -> str:
        for private in private_texts(text):
            names = re.findall(r"(?<=[^.!?] )[A-Z][a-z]{3,}", private[:4000])
            for value in [*odd_words(private), *names, private]:
                self._follow(value, ORDINARY if look_of(value) < Look.HASH and value.count(" ") < 3 else "")
        return keepable(text, partial(self.filtered, is_prompt=is_prompt), length)

    def filtered(self, text: str, *, is_prompt: bool = False) -> str:
        """It is stricter than the filter for notes."""
        project = self._project
        asked, dictated = (self.asked, dictation.ordered(prose.read(text).own)) if is_prompt else ([], [])
        sure, placed, slight = find_unasked(text, project.allowed, asked=asked, is_typed=is_prompt, dictated=dictated)
        for value in _values(text, sure):
            self._follow(value, ORDINARY if value.isdigit() and len(value) < 6 else "")
        for value in _values(text, placed):
            # An everyday word, such as a name that is its own password, would be lost from all that follows.
            if not is_talk(value, by_ending=False) or re.search(r"[\d ]", value):
                self._follow(value, ORDINARY if value.isalpha() or len(value) < 6 else GUESSED)
            for part in parts_of(value):
                self._follow(part, ORDINARY)
        return project.without_unwanted(cut_out(text, merged([*sure, *placed, *slight, *self.followed.spans(text)])))

    def scrubbed(self, event: Event) -> Event:
        """Without the values, which may have been recognised after it was made."""
        return Event(**reworded(vars(event), self.followed.scrub)) if self.followed else event

    def _follow(self, value: str, doubt: str) -> None:
        if mark := self.followed.add(value, doubt):
            self.new.append(mark)


def _values(text: str, spans: list[Span]) -> list[str]:
    return [UNSEEN.sub("", text[start:end]) for start, end, kind in spans if kind != PRIVATE]
