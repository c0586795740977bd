"""Secrets that need no cue: vendors' formats, private keys, and the places where a URL or a command has one."""

import re
import warnings
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from notewell.notes.privacy.remembered import remembered
from notewell.notes.privacy.starts import matches_around
from notewell.notes.privacy.values import Look, is_stand_in, look_of

Span = tuple[int, int, str]

# Every quantifier is bounded or possessive, and every pattern starts at a token's edge, so time stays linear.
_TOKEN = re.compile(r"(?<![\w.-])_*+((?:\d{8,10}:)?[\w-]{2}[\w.-]{18,}+(?:=[0-9A-F]{8})?)", re.ASCII)
# It turns each character that a token may have into an x, and each other into a space.
_IN_TOKEN = bytes(ord("x" if chr(code).isalnum() or chr(code) in "_.-" else " ") for code in range(256))
# The prefixes that detect-secrets does not know.
_PREFIX = re.compile(
    r"(?:sk|xai|pplx|xapp|xox[a-z]|GOCSPX|tskey|PMAK|pat-(?:na|eu)1|AGE-SECRET-KEY)-|AIza|ATATT|oy2|ya29\.|hv[sbr]\."
    r"|(?:[sr]k|whsec|gsk|r8|npm|hf|github_pat|dckr_pat|do[opr]_v1|shp(?:at|ss)|lin_api|sntry[su]|sbp|glsa|ntn)_|dapi"
)
# What a vendor's key looks like when it happens to be easy to say.
_PREFIXED = re.compile(r"[A-Z\d]{20}|[a-z]{2,5}[-_](?=.*[A-Z]\w?[A-Z])[\w-]{20,}")
_PRIVATE_KEY = re.compile(
    r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
    r"(?:(?:\s|\\[rn]|[>\"'+])*+(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,200}+|[A-Za-z0-9+/=]{16,}+))++"
    r"(?:(?:\s|\\[rn]|[A-Za-z0-9+/=]){0,60}+-{4,5} ?END [A-Z0-9 ]{0,40}+-{4,5})?"
)
_MADE = {Look.HASH, Look.HEX, Look.STRONG, Look.RANDOM, Look.UNMISTAKABLE}
_WORD, _OPTIONS = r"[\"']?([^\s\"'`]{1,200}+)", r"\b[^\n|;]{0,200}? "
# By a sign that a text must hold to have one: each place, how a value there must look at least, and a part of the
# place's pattern that is quick to search for. A text without that part is spared the whole pattern.
_PLACES = {
    ("://", "a password or token in a URL"): [
        (r"://[^\s:/@]{0,100}+:([^\s/]{1,200})@[\w\[$<{-]", Look.WORDS, "@"),
        (r"://([\w-]{20,200}+)@", Look.HASH, "@"),
        (
            r"(?:hook|/v\d|\bapi\.|rest)[\w./-]{0,100}/(?:bot(?=\d))?((?:\d++:)?[\w-]{16,200}+)(?![.:]\w)",
            Look.RANDOM,
            r"/(?:bot(?=\d))?((?:\d++:)?[\w-]{16,200}+)(?![.:]\w)",
        ),
        (
            r"(?i:token|secret|hook)\b[^\n/]{0,80}+//[\w./-]{1,200}/([\w-]{16,200}+)(?![.:]\w)",
            Look.RANDOM,
            r"//[\w./-]{1,200}/([\w-]{16,200}+)(?![.:]\w)",
        ),
        (r"(?:(?:hook|token)[^\n]{0,100}|/v\d)/([0-9a-f]{32})(?![./]?\w)", Look.HEX, "/([0-9a-f]{32})"),
    ],
    (" -", "a password in a command"): [
        (rf"\b(?:curl|http){_OPTIONS}(?:-u|--user|-a)[ =]?[^\s:]{{0,80}}+:{_WORD}", Look.WORDS, "(?:-u|--user|-a)"),
        (rf"\b(?:mysql\w*|mariadb){_OPTIONS}-p{_WORD}", Look.WORDS, " -p"),
        (
            rf"\b(?:sshpass|login|mongo\w*|sqlcmd|(?:un)?zip|7z|mosquitto\w*|U \w+){_OPTIONS}-[pP] ?{_WORD}",
            Look.HASH,
            " -[pP]",
        ),
        (
            rf"\b(?:(?:redis-cli|ldap\w+){_OPTIONS}-[aw] |htpasswd -\w++ \S{{1,200}}+ \S{{1,80}}+ ){_WORD}",
            Look.HASH,
            "-[aw] |htpasswd -",
        ),
    ],
    ("", "a password after a user's name"): [
        (r"(?<![^\s\"'])[a-z_]{2,30}+[:/]([^\s/:@]{8,40}+)@[\w.]*[(/:A-Z]", Look.CHOSEN, "@"),
        (r"(?<!\S)[\w.*-]++:(?:\d++|\*):[\w*-]++:[\w.-]++:(\S++)", Look.WORDS, r":(?:\d++|\*):[\w*-]++:"),
        (
            r"(?<![^\s\"'`])[a-z][\w.@-]{2,40}+:([^\s\"'`:/=]{8,40}+)(?![^\s\"'`])",
            Look.STRONG,
            r":([^\s\"'`:/=]{8,40}+)(?![^\s\"'`])",
        ),
    ],
}
_IN_COMMAND = re.compile(
    rf"echo (?:-n )?{_WORD}[\"']? ?\|[^\n|]{{0,80}}?(?:sudo -S|--pass\w*-(?:stdin|fd))"
    rf"| --?(?:[a-z]{{1,12}}-?)?pass(?:word|phrase|wd|in|out)?[ =](?:pass:)?{_WORD}"
    rf"|ssh-keygen{_OPTIONS}-[NP] {_WORD}"
)
_compiled = cache(re.compile)


def shaped_secrets(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        yield from ((*match.span(), "a private key") for match in _PRIVATE_KEY.finditer(text))
    for (sign, kind), places in _PLACES.items():
        for pattern, least, part in places if sign in text else ():
            if _compiled(part).search(text):
                found = _compiled(pattern).finditer(text)
                if not sign:
                    # These places have no space in them, so it is enough to search around the parts.
                    parts = [match.span() for match in _compiled(part).finditer(text)]
                    found = matches_around(parts, _compiled(pattern), text)
                yield from ((*match.span(1), kind) for match in found if look_of(match[1]) >= least)
    for match in _tokens_in(text):
        if vendor := _vendor_of(token := match[1].rstrip(".")):
            yield match.start(1), match.start(1) + len(token), vendor


def placed_secrets(text: str) -> Iterator[Span]:
    """Whatever stands where a URL or a command has its password."""
    for (sign, kind), places in _PLACES.items():
        for pattern, least, part in places if sign and sign in text else ():
            if (least <= Look.WORDS or sign == " -") and _compiled(part).search(text):
                found = _compiled(pattern).finditer(text)
                yield from ((*match.span(1), kind) for match in found if _may_be_one(match[1]))
    is_command = " -" in text and any(part in text for part in ("echo ", "pass", "ssh-keygen"))
    for match in _IN_COMMAND.finditer(text) if is_command else ():
        if _may_be_one(match[match.lastindex or 0]):
            yield (*match.span(match.lastindex or 0), "a password in a command")


def _tokens_in(text: str) -> Iterator[re.Match[str]]:
    """A token has 20 of its characters in a row, so only the text around such a row is searched."""
    marked, rows, end = text.encode("ascii", "replace").translate(_IN_TOKEN) + b" ", [], 0
    while (start := marked.find(b"x" * 20, end)) >= 0:
        rows.append((start, end := marked.index(b" ", start)))
    return matches_around(rows, _TOKEN, text)


def _may_be_one(value: str) -> bool:
    return not (is_stand_in(value) or re.match(r"[-$<{]|\d+(?::\d+)?$|[A-Z]+(?:_[A-Z]+)*$", value))


@remembered
def _vendor_of(token: str) -> str | None:
    # Importing detect-secrets is slow, so words and plain hashes do not get that far.
    body = max(re.split(r"[-_.:]", token), key=len)
    is_made = {look_of(token), look_of(body)} & _MADE or _PREFIXED.fullmatch(token)
    if not is_made or "xxxx" in token.lower() or "EXAMPLE" in token or re.fullmatch("[0-9a-f-]+", token):
        return None
    known = next((kind for pattern, kind in _vendor_patterns() if pattern.match(token[:400])), None)
    return known or ("a service's key or token" if _PREFIX.match(token) else None)


@cache
def _vendor_patterns() -> list[tuple[re.Pattern[str], str]]:
    """Only the patterns are used: the plugins' own scanning could send a secret to its vendor to verify it."""
    import logging

    shown_by = warnings.showwarning
    # These are safe on long lines. The others are slow, find what is no secret, or need the library's global settings.
    names = "aws discord github_token gitlab_token jwt mailchimp openai pypi_token sendgrid slack square_oauth stripe"
    modules = [import_module(f"detect_secrets.plugins.{name}") for name in f"{names} telegram_token twilio".split()]
    # That import sends all of the program's warnings to the log.
    if warnings.showwarning is not shown_by:
        logging.captureWarnings(False)
    members = (each for module in modules for each in vars(module).values())
    plugins = (each for each in members if isinstance(getattr(each, "secret_type", None), str))
    return [(pattern, f"a credential ({each.secret_type})") for each in plugins for pattern in each.denylist]
