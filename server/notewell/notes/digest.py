"""A session digest's file name and text, in Kilo's format."""

from __future__ import annotations

import re

from notewell.notes.keys import sha1, slug
from notewell.notes.model import Digest, seconds_of, timestamp
from notewell.notes.text import one_line


def digest_name(digest: Digest) -> str:
    stem = slug(digest.session, 96 if digest.session.isascii() else 48) or "session"
    return f"{digest.updated.replace(':', '-')}_{stem}{name_ending(digest.session)}"


def name_ending(session: str) -> str:
    return f"_id_{sha1(session, 10)}.md"


def format_digest(digest: Digest) -> str:
    fallback = "Fallback: true\n" if digest.fallback else ""
    return (
        f"# Session {one_line(digest.session)}\n\nVersion: 1\nUpdated: {digest.updated}\n{fallback}"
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
    )


def is_request(prompt: str) -> bool:
    """A greeting or a thank-you is none."""
    return len(prompt.encode()) >= 16


def is_trivial(digest: Digest) -> bool:
    """Whether it is a plain digest of a session that was asked nothing and did nothing."""
    has_content = re.search(r" (?:Files|Commands): ", digest.summary) or len(digest.summary) > 160
    return digest.fallback and digest.summary.startswith("Goal: ") and not (is_request(digest.topic) or has_content)
