"""Secrets that their own shape or the syntax around them gives away."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from functools import cache

from notewell.privacy.values import is_password, is_placeholder, looks_random

Span = tuple[int, int, str]

# Every quantifier is bounded or possessive, and every pattern starts at a token's edge, so time stays linear.
_VENDORS = {
    "an API key": r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}+|sk-[A-Za-z0-9]{20,}+"
    r"|(?:gsk|xai|pplx|r8)[_-][A-Za-z0-9]{30,}+",
    "a Google credential": r"AIza[\w-]{30,}+|GOCSPX-[\w-]{20,}+|ya29\.[\w.-]{30,}+|1//0[\w-]{40,}+",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{20,}+|github_pat_\w{30,}+",
    "a GitLab token": r"gl(?:pat|dt|rt|ptt|cbt|oas)-[\w.-]{19,}+",
    "a Slack token": r"xox[a-z]-\d[\w-]{15,}+|xapp-\d[\w-]{15,}+",
    "a Stripe key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}+|whsec_[A-Za-z0-9+/=]{20,}+",
    "an AWS access key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "a package registry token": r"(?:npm|hf)_[A-Za-z0-9]{30,}+|pypi-Ag[\w-]{30,}+|dckr_pat_[\w-]{20,}+",
    "a service token": r"SG\.[\w-]{16,64}+\.[\w-]{16,}+|do[opr]_v1_[0-9a-f]{40,}+|hv[sbr]\.[\w-]{24,}+"
    r"|shp(?:at|ss|ca|pa)_[0-9a-fA-F]{32}|lin_api_\w{30,}+|sntry[su]_[\w+/=]{30,}+|sbp_[0-9a-f]{40}|dapi[0-9a-f]{32}"
    r"|(?:glsa|glc|nfp|ntn|figd|sb_secret)_[\w=-]{30,}+|tskey-[\w-]{20,}+|PMAK-[\w-]{40,}+|dp\.(?:pt|st)\.[\w.-]{30,}+"
    r"|\d{8,10}:AA[\w-]{30,}+|AGE-SECRET-KEY-1[A-Z0-9]{40,}+",
    "a JSON web token": r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+",
}
_KINDS = list(_VENDORS)
_VENDOR = re.compile(r"(?<![\w-])_*+(?:" + "|".join(f"({pattern})" for pattern in _VENDORS.values()) + ")", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
    r"(?:(?:\s|\\[rn]|[>\"'+])*+(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,200}+|[A-Za-z0-9+/=]{16,}+))++"
    r"(?:(?:\s|\\[rn]|[A-Za-z0-9+/=]){0,60}+-{4,5} ?END [A-Z0-9 ]{0,40}+-{4,5})?"
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,100}+:([^\s/]{1,200})@[\w\[$<{-]")
_URL_TOKEN = re.compile(r"://([\w-]{20,200}+)@")
_WEBHOOK = re.compile(r"(?:hooks\.slack\.com/\w++/\w++/\w++|discord(?:app)?\.com/api/webhooks/\d++)/([\w/-]{16,}+)")
_SCHEME = re.compile(r"(?i)\b(?:bearer|basic)[ \t]{1,4}([\w+/=.~-]{12,}+)")
_FLAGS = [
    re.compile(r"\b(?:mysql|mysqldump|mysqladmin|mariadb)\b[^\n|;]{0,200}? -p[\"']?([^\s\"'`]{1,200}+)"),
    re.compile(r"\b(?:redis|valkey)-cli\b[^\n|;]{0,200}? -a [\"']?([^\s\"'`]{1,200}+)"),
    re.compile(r"\b(?:sshpass|login|mongosh|mongo|sqlcmd)\b[^\n|;]{0,200}? -[pP] ?[\"']?([^\s\"'`]{1,200}+)"),
    re.compile(r"\b(?:unzip|zip)\b[^\n|;]{0,200}? -P ?[\"']?([^\s\"'`]{1,200}+)"),
    re.compile(r"\bhtpasswd -\w{0,4}b\w{0,4} [^\s]{1,200}+ [^\s]{1,80}+ [\"']?([^\s\"'`]{1,200}+)"),
    re.compile(r"\b(?:echo|printf) [\"']?([^\s\"'`]{1,200}+)[\"']? ?\| ?(?:sudo -S|[^\n|;]{0,80}?--password-stdin)"),
    re.compile(r"\b(?:curl|http)\b[^\n|;]{0,200}? (?:-u|--user|-a)[ =]?[\"']?[\w.@-]{0,80}+:([^\s\"'`]{1,200}+)"),
]
_CALLS = re.compile(
    r"(?:(?i:identified (?:with \w{1,40}+ )?by) |\.login\([\"'][^\"'\n]{1,80}+[\"'], ?)[\"']([^\"'\n]{1,200}+)[\"']"
)
_ONE_TIME_SEED = re.compile(r"(?i:\b(?:totp|otp|2fa|mfa)\b)[^\n]{0,60}?\b((?=[A-Z]*+[2-7])[A-Z2-7]{16,64}+)\b")
_PIN = re.compile(r"\bPIN\b(?: (?:code|for|of)\b[^\n.:=]{0,40}?)?(?: is|:| =) (\d{4,8}+)\b")
_LONG_TOKEN = re.compile(r"(?<![\w+/=.:@$-])[\w+/=.:@$-]{20,}+", re.ASCII)
_NAMED_PUBLIC = re.compile(
    r"(?i)(?:ssh-\w+|nistp\d+|public|pub_?key|publishable|fingerprint|\bid|_id|hash|digest|checksum|integrity|sha\d*"
    r"|nonce|commit|etag|cursor|base64|alphabet|site.?key|address|cid|sheet|document|folder)\b.{0,30}$"
)
_PUBLIC_BLOCK = re.compile(r"-----BEGIN (?:CERTIFICATE|[A-Z ]{0,12}PUBLIC KEY)[A-Z ]{0,12}-----[\sA-Za-z0-9+/=\\]*+")


def shaped_secrets(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        yield from ((*match.span(), "a private key") for match in _PRIVATE_KEY.finditer(text))
    if "://" in text:
        for match in _URL_PASSWORD.finditer(text):
            if not is_placeholder(match.group(1)):
                yield (*match.span(1), "a password in a URL")
        yield from ((*m.span(1), "a token in a URL") for m in _URL_TOKEN.finditer(text) if looks_random(m.group(1)))
    for match in _SCHEME.finditer(text):
        value = match.group(1).rstrip(".")
        if not is_placeholder(value) and (looks_random(value) or re.search(r"\d[A-Za-z]|=$", value)):
            yield (*match.span(1), "an authorization header")
    for pattern in _FLAGS if " -" in text else ():
        for match in pattern.finditer(text):
            if is_password(match.group(1), assigned=True) and not re.fullmatch(r"[\d:]+|-.*", match.group(1)):
                yield (*match.span(1), "a password in a command")
    for pattern, kind in ((_CALLS, "a password"), (_ONE_TIME_SEED, "a one-time password's seed"), (_PIN, "a PIN")):
        yield from ((*match.span(1), kind) for match in pattern.finditer(text) if not is_placeholder(match[1]))
    tokens = list(_LONG_TOKEN.finditer(text))
    if tokens:
        yield from ((*m.span(m.lastindex or 0), _KINDS[(m.lastindex or 1) - 1]) for m in _VENDOR.finditer(text))
        yield from ((*match.span(1), "a webhook URL") for match in _WEBHOOK.finditer(text))
        yield from _unlabelled(text, tokens)


def _unlabelled(text: str, tokens: list[re.Match[str]]) -> Iterator[Span]:
    public = (block.span() for block in _PUBLIC_BLOCK.finditer(text))
    block = next(public, None)
    for token in tokens:
        start, value = token.start(), token.group().rstrip(".:")
        while block and block[1] <= start:
            block = next(public, None)
        if (block and block[0] <= start) or not re.search(r"\d", value):
            continue
        if re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9]{32,200}", value) and looks_random(value):
            before = text[max(start - 50, 0) : start]
            if not re.fullmatch("(?:0x)?[0-9a-fA-F]+", value) and not _NAMED_PUBLIC.search(before):
                yield start, start + len(value), "a random string that looks like a key"
        # Importing detect-secrets is slow, so paths and plain hashes do not get that far.
        elif re.search(r"[A-Za-z0-9]{20}", value[:300]) and not re.fullmatch("[0-9a-f]+", value):
            for pattern, kind in _vendor_patterns():
                found = pattern.match(value[:300])
                if found and (found.end() >= 20):
                    yield start, start + len(value), kind


@cache
def _vendor_patterns() -> list[tuple[re.Pattern[str], str]]:
    """Only the patterns are used: the plugins' own scanning could send a secret to its vendor to verify it."""
    import logging

    shown_by = warnings.showwarning
    from detect_secrets.plugins import artifactory, discord, gitlab_token, mailchimp, openai, square_oauth, twilio

    # That import sends all of the program's warnings to the log.
    if warnings.showwarning is not shown_by:
        logging.captureWarnings(False)
    # These are safe on long lines. The others are slow, find what is no secret, or need the library's global settings.
    plugins = [
        artifactory.ArtifactoryDetector(),
        discord.DiscordBotTokenDetector(),
        gitlab_token.GitLabTokenDetector(),
        mailchimp.MailchimpDetector(),
        openai.OpenAIDetector(),
        square_oauth.SquareOAuthDetector(),
        twilio.TwilioKeyDetector(),
    ]
    return [(pattern, f"a credential ({plugin.secret_type})") for plugin in plugins for pattern in plugin.denylist]
