"""Whether a value next to a word like "password" is a secret, or only talk about one."""

from __future__ import annotations

import re

_PLACEHOLDER = re.compile(
    r"""(?x)
    \$[{(]|\$[A-Z_]+$|\$[a-z_]+$|\$env:|%\w+%$|%[s(]|[<{\[(]|\*{3}|•|\#\{|!(?:Ref|Sub|vault|secret)\b
    |(?:~|\.{1,2})?/[\w.-]+/[a-z_.]{2}|~/|\.{1,2}/|[A-Za-z]:\\|[a-z][a-z0-9+]{0,15}://|arn:
    |(?:\\[KSwd]|\.)(?:\.?[*+])$
    |[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$
    |[A-Za-z_][\w.]{0,60}(?:\([\w"'.,:$ -]*\)*(?:\.\w.*)?|\[[\w"'.$ -]*\]*)$
    |[A-Za-z_]+(?:\??\.[A-Za-z_]+|::[A-Za-z_]+)+!?$
    |[a-z]+(?:/[a-z][a-z0-9_.-]*)+$
    """
)
_STAND_IN = re.compile(
    r"(?i)\.\.\.|…|x{4}|redacted|placeholder|^(?:your|my|the|some|insert|replace|example|dummy|fake|sample)[_-]"
    r"|[_-](?:here|example)$|^change_?me$|^(?:[a-z]+_)*(?:pass(?:word|phrase)?|passwd|pwd?|secret|token|key)$"
)
_VARIABLE = re.compile(r"[a-z]+(?:[A-Z][a-z]+)*(?:Password|Secret|Token|Key)")
_TECHNICAL = re.compile(
    r"(?i)(?:argon2\w{0,2}|[bs]crypt|pbkdf2|sha-?\d{1,3}|md5|base(?:32|58|64)\w{0,3}|utf-?\d+|aes-?\d*|rsa-?\d*"
    r"|[hrep]s\d{3}|ed25519|x\.?509|pkcs#?\d+|oauth2?|[12]fa|1password|k8s|s3|ec2|auth0|v\d[\d.]*|u?int\d+|scram"
    r"|varchar|\d+[-+]?(?:bits?|bytes?|chars?|characters?|digits?|days?|[smhd])|\d+-\d+|\d+\+)(?:[-_(].*)?"
)
# What people say of a password, as opposed to what it is.
_ORDINARY = re.compile(
    r"""(?xi)
    [a-z]+(?:ed|ing|ive|[ai]ble|al|ly|ory|ary|less|ful|ous|[ae]nt|tions?|ments?|ity|ers?|ure|ic)
    |null|nil|none|true|false|yes|no|str|string|text|bytes|bool|boolean|int|any|char|secretstr|undefined|unknown
    |empty|blank|wrong|right|correct|same|weak|strong|long|short|old|new|set|unset|reset|hidden|shown|known|kept
    |sent|lost|safe|valid|invalid|random|unique|private|secret|here|there|above|below|elsewhere|gone|stale|fine
    |good|bad|plain|plaintext|cleartext|default|inherit|vault|keychain|keyring|env|environment|prompt|stdin|ask
    |tbd|todo|field|fields|hash|hashes|policy|rules?|login|auth|only|too|again|instead|first|once|twice|now|today
    |check|checks|change|changes|form|page|input|file|flow|length|strength|expiry|store|support|grant|mode|type
    |unchanged|written|chosen|given|forgotten|stolen|broken|simple|complex|bitwarden|lastpass|keepass|mine|yours
    |include|omit|async|enough|anymore|ok|okay|required|expires|works|fails|use|see|run|read|check|contact|min|max
    """
)
_FUNCTION_WORDS = frozenset(
    "a an the in on at to of for by from with without under via per not never always only also and or but if "  # noqa: SIM905
    "is are was be been must should can may will it its this that same as than too very now still when whatever "
    "what your our my their every each no one any all there here inside after before until over into "
    "im der die das nicht en el la le les dans no não na".split()
)
_HEX = re.compile(r"(?=.*\d)[0-9a-fA-F-]{16,}")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])")


def is_placeholder(value: str) -> bool:
    """A variable, a path, a piece of code or a stand-in."""
    if _STAND_IN.search(value) or _VARIABLE.fullmatch(value):
        return not (len(value) > 24 and looks_random(value) and "..." not in value)
    return _PLACEHOLDER.match(value) is not None and not (value[0] == "/" and looks_random(value))


def looks_random(value: str) -> bool:
    """Long, and not made of words."""
    if _HEX.fullmatch(value):
        return True
    if len(value) < 16 or max(map(len, re.split(r"[-_./+:=@ ]", value))) < 8:
        return False
    in_words = sum(len(word) for word in _WORD.findall(value) if _is_pronounceable(word))
    return in_words / sum(map(str.isalnum, value + "0")) < 0.5


def is_token(value: str, *, assigned: bool) -> bool:
    """A key or token is random; where it is assigned, a short one with a digit counts too."""
    if is_placeholder(value) or _TECHNICAL.fullmatch(value) or not value.isascii() or " " in value:
        return False
    is_mixed = bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    if re.fullmatch(r"[a-z]+(?:[-_][a-z]+\d?)+", value):
        return False
    return looks_random(value) or (is_mixed and len(value) >= (8 if assigned else 20) and value.count("-") < 2)


def is_password(value: str, *, assigned: bool = False, alone: bool = False) -> bool:
    """A plain word counts only where it is `assigned`, or stands `alone` at the end of its clause."""
    if len(value) < 4 or is_placeholder(value) or _TECHNICAL.fullmatch(value):
        return False
    if re.fullmatch(r"[^\W\d]+(?:[-' /][^\W\d]+)*", value):
        words = re.split("[- /]", value)
        if any(word.lower() in _FUNCTION_WORDS for word in words) or not value.isascii():
            return False
        if assigned:
            return not (_ORDINARY.fullmatch(value) and len(value) < 11 and not value.endswith("er"))
        if len(words) >= 3:
            return alone and not re.search("(?:ed|ing|ly)$", words[0])
        if looks_random(value) or re.search("[a-z][A-Z].*[a-z][A-Z]", value):
            return alone or looks_random(value)
        is_compound = len(value) >= 11 and value.endswith("er")
        return alone and len(words) == 1 and len(value) >= 6 and (is_compound or not _ORDINARY.fullmatch(value))
    if value.isdigit():
        return assigned or alone
    return assigned or re.search(r"\d|[!#$%^&*@?+=~]", value) is not None


def _is_pronounceable(word: str) -> bool:
    return re.search(r"(?i)[aeiouy]", word) is not None and not re.search(r"(?i)[^aeiouy]{4}|q[^ul]|[jxz]{2}", word)
