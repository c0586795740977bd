"""The one gate that every text passes on its way into memory."""

from __future__ import annotations

from collections.abc import Container

from notewell.errors import NotewellError
from notewell.notes.format.keys import is_derived, normal_key
from notewell.notes.format.text import clean
from notewell.notes.privacy.personal import redact_personal
from notewell.notes.privacy.private import REDACTED, is_left_open, without_private
from notewell.notes.privacy.secrets import refuse_secrets


def admit(text: str, key: str | None, *, without_pii: bool, allowed: Container[str] = ()) -> tuple[str, str | None]:
    """The text and key as they will be stored. A key that held personal data or private words is dropped."""
    whole = clean(text)
    text = _without_private(whole)
    key = key.encode(errors="replace").decode().strip() if key else None
    if key and len(key) > 256:
        raise NotewellError("The key is over 256 characters. Give a short name, such as db.choice.", "invalid")
    refuse_secrets(text, key or "", allowed)
    kept = redact_personal(text) if without_pii else text
    if key and ((without_pii and redact_personal(key) != key) or (kept != whole and is_derived(key, whole))):
        key = key if is_derived(key, kept) else None
    return kept, normal_key(key) if key else None


def _without_private(text: str) -> str:
    if is_left_open(text):
        raise NotewellError(
            "Not saved: <private> is never closed. End it with </private>, or put it in backticks to speak of it.",
            "private",
        )
    if (kept := without_private(text)) == text:
        return text
    if not kept.replace(REDACTED, "").strip():
        raise NotewellError("Not saved: all of the text is marked as private, and that is never kept.", "private")
    return clean(kept)
