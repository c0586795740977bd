"""How old a note is, in words, once that matters."""

import re
import time
from datetime import datetime

from notewell.notes.format.model import Note, seconds_of

_OLD_DAYS = 90
_DAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
_OF_ITS_TIME = re.compile(
    r"(?i)\b(?:today|tonight|tomorrow|yesterday|temporar(?:il)?y(?! (?:files?|dir\w*|folders?|tables?))|right now"
    r"|for (?:now|the moment|the time being)|at the moment|(?:this|next|last) (?:week(?:end)?|month|sprint|quarter)"
    rf"|(?:until|till|next|this) (?:{_DAYS})|(?:until|till) (?:further notice|next|noon|the end of|we|\d)"
    r"|for the next (?:few|\w+) (?:hours?|days?|weeks?)|heute|vorerst|hoy|por ahora|aujourd|demain|сегодня|завтра)"
    r"|今日|明日|今天|明天|暂时"
)


def age_of(note: Note) -> str | None:
    """A note that speaks of "tomorrow" or "for now" means nothing without the moment at which it was said."""
    if (saved := seconds_of(note.updated)) is None:
        return None
    days = int((time.time() - saved) // 86400)
    if _OF_ITS_TIME.search(note.text, 0, 1000):
        return f"saved {local(note.updated, '%Y-%m-%d %H:%M %Z')}" + (f", {_span(days)} ago" if days > 0 else "")
    return f"{_span(days)} old" if days >= _OLD_DAYS else None


def local(stamp: str, form: str = "%Y-%m-%d") -> str:
    """In this machine's zone."""
    try:
        return datetime.fromisoformat(stamp).astimezone().strftime(form)
    except (ValueError, OverflowError, OSError):
        return stamp[:10]


def _span(days: int) -> str:
    if days >= 730:
        return f"{days // 365} years"
    if days >= 60:
        return f"{days // 30} months"
    return "1 day" if days == 1 else f"{days} days"
