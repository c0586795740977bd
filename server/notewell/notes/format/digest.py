"""A session digest's file name and text, in Kilo's format."""

from __future__ import annotations

import re
from collections.abc import Mapping

from notewell.notes.format.keys import sha1, slug
from notewell.notes.format.model import Digest, seconds_of, timestamp
from notewell.notes.format.text import one_line, visible

# The parts of a hand-off in their order, each with its share of the room.
_SHARES = {
    "Goal": 4,
    "Summary": 6,
    "Earlier": 1,
    "Last request": 4,
    "Left": 6,
    "Outcome": 6,
    "Files": 4,
    "Failing": 2,
    "Ruled": 2,
    "Commands": 1,
}
_LABEL = re.compile(rf"(?:^|(?<=[.!?…。]) )({'|'.join(_SHARES)}): ")


def digest_name(digest: Digest) -> str:
    stem = slug(digest.session, 96 if digest.session.isascii() else 48) or "session"
    return f"{digest.updated.replace(':', '-')}_{stem}{name_ending(digest.session)}"


def name_ending(session: str) -> str:
    return f"_id_{sha1(session, 10)}.md"


def format_digest(digest: Digest) -> str:
    fields = {
        "Version": "1",
        "Updated": digest.updated,
        "Fallback": "true" if digest.fallback else None,
        "Worktree": digest.worktree,
        "Branch": digest.branch,
        "Brief": "true" if digest.brief else None,
    }
    head = "".join(f"{name}: {visible(value)}\n" for name, value in fields.items() if value and "\n" not in value)
    return (
        f"# Session {one_line(digest.session)}\n\n{head}"
        f"Topic: {one_line(digest.topic, 80)}\n\n## Summary\n{one_line(digest.summary)}\n"
    )


def parse_digest(content: str, name: str, modified: float) -> Digest:
    """Whatever a hand-written file lacks comes from its name, its date or its first words."""
    head, *rest = re.split(r"(?im)^[ \t]*+##[ \t]*+summary[ \t]*+$", content.replace("\r", "\n"), maxsplit=1)
    fields = {key.lower(): value.strip() for key, value in re.findall(r"(?m)^[ \t]*+(\w++):(.*)$", head)}
    session = re.search(r"(?im)^[ \t]*+# session (.+)$", head)
    summary = one_line(rest[0] if rest else head)
    return Digest(
        session=session.group(1).strip() if session else name.removesuffix(".md"),
        topic=fields.get("topic") or one_line(re.split("[.;]", summary)[0], 80),
        summary=summary,
        updated=timestamp(seconds_of(fields.get("updated")) or modified),
        fallback=fields.get("fallback", "").lower() == "true",
        worktree=fields.get("worktree") or None,
        branch=fields.get("branch") or None,
        brief=fields.get("brief", "").lower() == "true",
    )


def format_summary(parts: Mapping[str, str], size: int) -> str:
    """The parts of a hand-off on one line of `size` bytes at most. Each keeps its share, so none crowds out another."""
    texts = {name: one_line(text) for name, text in parts.items() if text}
    room, shares = size - sum(len(name) + 4 for name in texts), sum(_SHARES[name] for name in texts)
    for name in sorted(texts, key=lambda name: len(texts[name].encode()) / _SHARES[name]):
        texts[name] = _cut(texts[name], room * _SHARES[name] // shares)
        room, shares = room - len(texts[name].encode()), shares - _SHARES[name]
    lines = (f"{name}: {text}" for name, text in texts.items())
    return " ".join(line if line[-1] in ".!?…。" else f"{line.removesuffix(':')}." for line in lines)


def parts_of(summary: str) -> dict[str, str]:
    """The reverse of `format_summary`. A summary in other words has none."""
    head, *pieces = _LABEL.split(summary)
    if head:
        return {}
    parts: dict[str, str] = {}
    for name, text in zip(pieces[::2], pieces[1::2], strict=True):
        last = next(reversed(parts), None)
        # An answer may use a label's word too.
        if last and [*_SHARES].index(name) <= [*_SHARES].index(last):
            parts[last] += f" {name}: {text}"
        else:
            parts[name] = text
    return parts


def fitted(summary: str, size: int) -> str:
    """The summary on one line of `size` bytes at most."""
    line = one_line(summary)
    parts = parts_of(line) if len(line.encode()) > size else {}
    return format_summary(parts, size) if parts else _cut(line, size)


def is_trivial(digest: Digest) -> bool:
    """Whether it is a plain digest of a session that was only greeted or thanked, and did nothing."""
    has_content = re.search(r" (?:Files|Commands|Failing): ", digest.summary) or len(digest.summary) > 160
    is_request = len(digest.topic.encode()) >= 16
    return digest.fallback and digest.summary.startswith("Goal: ") and not (is_request or has_content)


def _cut(text: str, size: int) -> str:
    if len(text.encode()) <= size:
        return text
    start = text.encode()[: max(size - 3, 0)].decode(errors="ignore")
    whole_sentences = re.match(r".*[.!?](?= )", start)
    if whole_sentences and whole_sentences.end() * 4 >= len(start) * 3:
        return whole_sentences[0]
    return re.sub(r"[,;]? \S{0,80}$", "", start) + "…"
