"""The secret filter. It is pure text matching: it connects to nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable

from notewell.errors import NotewellError
from notewell.notes.keys import is_derived, key_for
from notewell.privacy.labels import labelled_secrets
from notewell.privacy.shapes import Span, shaped_secrets

REDACTED = "[redacted]"
_MIXED = re.compile(r"(?=.*[A-Za-z])(?=.*[\d!#%^&*@]).{6}")


def find_secrets(text: str) -> list[Span]:
    """The start, end and kind of each secret, in order and without overlaps."""
    return merged([*shaped_secrets(text), *labelled_secrets(text)])


def merged(spans: Iterable[Span]) -> list[Span]:
    found: list[Span] = []
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]), found[-1][2])
        else:
            found.append((start, end, kind))
    return found


def redact(text: str) -> str:
    return cut_out(text, find_secrets(text))


def cut_out(text: str, spans: list[Span]) -> str:
    pieces, done = [], 0
    for start, end, _ in spans:
        pieces += [text[done:start], REDACTED]
        done = end
    return "".join([*pieces, text[done:]])


def redact_note(key: str, text: str) -> tuple[str, str]:
    """A key and text fit to serve. The key can be the label of a secret, or a copy of one."""
    spans = _in_note(key, text)
    if not spans:
        return key, text
    offset = len(key) + 4
    clean = cut_out(text, [(max(start - offset, 0), end - offset, kind) for start, end, kind in spans if end > offset])
    secrets = [_letters(f"{key} :: {text}"[start:end]) for start, end, _ in spans]
    copied = any(secret[:4] in _letters(key) for secret in secrets if secret)
    return key_for(clean) if copied or spans[0][0] < len(key) else key, clean


def refuse_secrets(text: str, key: str = "") -> None:
    spans = _in_note(key, text)
    if spans:
        raise NotewellError(
            f"Not saved: the text seems to hold {spans[0][2]}. "
            "Say where the secret is kept instead, such as the name of its variable.",
            "secret",
        )


def _in_note(key: str, text: str) -> list[Span]:
    # The text is judged on a line of its own, so that a key made of its first words adds no false label.
    offset = len(key) + 4
    spans = [(start + offset, end + offset, kind) for start, end, kind in find_secrets(text)]
    first, *rest = text.split(None, 1) or [""]
    if key and not spans and (not rest or (_MIXED.match(first) and not is_derived(key, text))):
        return find_secrets(f"{key} :: {first if rest else text}")
    return (find_secrets(key) if re.search(r"[A-Za-z0-9]{16}|[\s:=]", key) else []) + spans


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
