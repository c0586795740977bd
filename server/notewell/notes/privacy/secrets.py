"""The secret filter. It is pure text matching: it connects to nothing."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Collection, Container, Iterable

from notewell.errors import NotewellError
from notewell.notes.format.keys import dotted_key_for, is_derived
from notewell.notes.format.text import UNSEEN, one_line
from notewell.notes.privacy.private import REDACTED as REDACTED
from notewell.notes.privacy.private import private_spans, private_texts
from notewell.notes.privacy.remembered import last_remembered, remembering
from notewell.notes.privacy.shapes import Span, shaped_secrets
from notewell.notes.privacy.surroundings import suspects
from notewell.notes.privacy.values import Look, look_of

PRIVATE = "text that is marked as private"
_UNUSUAL = re.compile(r"[^\t\n\r -~]")


@remembering()
def find_secrets(text: str, allowed: Container[str] = (), *, asked: Collection[str] = ()) -> list[Span]:
    """The start, end and kind of each secret, in order and without overlaps. The text is judged as it is shown.

    A person has said that the `allowed` values are no secrets. `asked` is `asked_in` the answer before it.
    """
    shown = as_shown(text)
    found = merged([*shaped_secrets(shown), *suspects(shown, asked)])
    spans = [span for span in found if shown[span[0] : span[1]] not in allowed]
    spans = merged([*((start, end, PRIVATE) for start, end in private_spans(shown)), *spans])
    return as_written(text, spans) if spans and shown != text else spans


@last_remembered
def as_shown(text: str) -> str:
    # Each code starts with a character that is unseen by itself, and it is quicker to look at the few unusual ones.
    has_unseen = UNSEEN.search("".join(_UNUSUAL.findall(text)))
    return (UNSEEN.sub("", text) if has_unseen else text).replace("\xa0", " ")


def secret_values(text: str) -> list[str]:
    return _values(text, find_secrets(text))


def odd_words(text: str) -> list[str]:
    """The words that could be a secret, were there a cue."""
    words = (word.strip(".,;:()'\"`") for word in text[:4000].split())
    return [word for word in words if look_of(word) > Look.PLAIN]


def merged(spans: Iterable[Span]) -> list[Span]:
    found: list[Span] = []
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]), found[-1][2])
        else:
            found.append((start, end, kind))
    return found


def redact(text: str, allowed: Container[str] = ()) -> str:
    return cut_out(text, find_secrets(text, allowed))


def cut_out(text: str, spans: list[Span]) -> str:
    pieces, done = [], 0
    for start, end, _ in spans:
        pieces += [text[done:start], REDACTED]
        done = end
    return "".join([*pieces, text[done:]])


def redact_note(key: str, text: str, allowed: Container[str] = ()) -> tuple[str, str]:
    """A key and text fit to serve. The key can be the label of a secret, or a copy of one."""
    in_key, in_text = in_note(key, text, allowed)
    if not (in_key or in_text):
        return key, text
    clean = cut_out(text, in_text)
    secrets = [_letters(each) for each in [*_values(text, in_text), *" ".join(private_texts(text)).split()]]
    is_copied = any(secret[:4] in _letters(key) for secret in secrets if secret)
    return dotted_key_for(clean) if in_key or is_copied else key, clean


def refuse_secrets(text: str, key: str = "", allowed: Container[str] = ()) -> None:
    in_key, in_text = in_note(key, text, allowed)
    if in_text:
        raise refusal(text, in_text)
    if in_key:
        raise NotewellError(f"Not saved: the key seems to hold {in_key[0][2]}. Give it a name instead.", _code(in_key))


def refusal(text: str, spans: list[Span]) -> NotewellError:
    """It points at the first secret by what stands before it."""
    start, _, kind = spans[0]
    line = text.rfind("\n", 0, start) + 1
    lead = " ".join(one_line(text[line:start][-60:]).split()[-4:])
    place = f"line {text.count(chr(10), 0, start) + 1}, column {len(UNSEEN.sub('', text[line:start])) + 1}"
    place += f', after "{lead}"' if lead else ""
    more = f", and {len(spans) - 1} more" if len(spans) > 1 else ""
    return NotewellError(
        f"Not saved: the text seems to hold {kind} ({place}){more}. "
        "Say where the secret is kept instead, such as the name of its variable.",
        _code(spans),
    )


def _code(spans: list[Span]) -> str:
    return "private" if spans[0][2] == PRIVATE else "secret"


def in_note(key: str, text: str, allowed: Container[str] = ()) -> tuple[list[Span], list[Span]]:
    """The secrets in a key, and those in its text. A key is a cue, unless it only repeats the text's first words."""
    in_key = find_secrets(key, allowed) if re.search(r"[A-Za-z0-9]{16}|[\s:=<]", key) else []
    in_text = find_secrets(text, allowed)
    if key and not in_text and not is_derived(key, text):
        sign = " :: " if len(text.split(None, 1)) == 1 else "\n"
        offset, labelled = len(key + sign), find_secrets(f"{key}{sign}{text[:400]}", allowed)
        in_text = [(start - offset, end - offset, kind) for start, end, kind in labelled if start >= offset]
    return in_key, in_text


def as_written(text: str, spans: list[Span]) -> list[Span]:
    """Moves spans of the text as it is shown to where they are among the codes."""
    places, shifts = [], [0]
    for code in UNSEEN.finditer(text):
        places.append(code.start() - shifts[-1])
        shifts.append(shifts[-1] + len(code[0]))
    return [(a + shifts[bisect(places, a)], b + shifts[bisect(places, b - 1)], kind) for a, b, kind in spans]


def _values(text: str, spans: list[Span]) -> list[str]:
    return [UNSEEN.sub("", text[start:end]) for start, end, kind in spans if kind != PRIVATE]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
