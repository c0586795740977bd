"""What a value looks like by itself, whatever stands around it."""

import re
from enum import IntEnum

from notewell.notes.privacy.remembered import remembered


class Look(IntEnum):
    """The higher it is, the less its surroundings have to say."""

    PLAIN = 0  # A word, an identifier, a placeholder, a path, a piece of code or a technical term.
    WORDS = 1  # copper-otter-lantern, pebblewalnut
    NUMBER = 2  # 482913
    HASH = 3  # As long as a SHA-1 or SHA-256 hash, or a UUID. Some services' keys look the same.
    HEX = 4
    NAME = 5  # hunter2, but just as well node18.
    CHOSEN = 6  # Lighthouse_63, soleil2024
    STRONG = 7  # winter!2026, Xk29fjq0L
    RANDOM = 8
    UNMISTAKABLE = 9  # Tr0ub4dor&3, or a long run of digits and letters in both cases.


_STAND_IN = re.compile(
    r"(?i)\.\.\.|x{4}|\*{3}|redacted|placeholder|example|change_?me|[_-]here$|12345678|abcdefg|abc123"
    r"|^(?:your|my|the|some|insert|replace|dummy|fake|sample)[_-]"
)
_PLACEHOLDER = re.compile(
    r"(?i)\.\.\.|…|x{3}|\*{3}|•|redacted|placeholder|[_-]here$|^(?:your|insert|replace)|^[$%][{(a-z_]+[})%]?$|^<|^\W*\$[A-Z_]{4}|\$\{|\{\{"
    r"|^\[|^(?:pass|password|pwd|pw|secret|token)$"
)
_CREDENTIAL = re.compile(r"(?i)pass|pwd|hash|secret|token|key|user|value|input")
# These may have a random part.
_NAMED = re.compile(
    r"""(?x)
    [\w*]\.(?:[a-z]{2,3}|json|ya?ml|html|toml|parquet|local)$|^[\w.~@/-]*/[a-z.]{3,}/|://|%3A%2F  # a file or a URL
    |\$\{|\$\([a-z]|\.[a-z]{3,}\(|(?:[a-z][A-Z]|\.)\w*\$\d$|^\d{4}-\d\d-\d\d  # a variable, a call, a class or a time
    |^\$\w+\$|(?i:sha\d+[-:])|^(?:[A-Za-z0-9]+[-/@]){2,}[0-9a-f]{32,}$  # a hash, or a name that ends in one
    |^00-\w{32}-|^01[A-Z\d]{24}$  # a trace or a ULID
    |^(?:pk|price|prod|cus|acct|req|msg|toolu|call|run|ses|session|evt|user|org|sub|pi|ch|cs)_|^age1|^arn:|^i-0  # an id
    """
)
_CODE = re.compile(
    r"""(?x)
    (?:\$env:|%[({s]|[<{\[]|\#\{|~[/\d]|\.{1,2}[/\\]|\\\w|--?[A-Za-z]|\$[A-Z_]+/).*|.*-\$  # a template, path or flag
    |\$[A-Z_]+\d*|\$[a-z_]+(?:[A-Z][a-z]+)*\d?|%\w+%|[A-Z][A-Z0-9]*(?:[_#][A-Z0-9-]+)+=?  # a variable
    |[a-z]+_(?:pass\w*|pwd|key)\d|\w*(?i:password|token|login)_?[A-Za-z]{3}\w*  # an identifier that names a credential
    |[A-Za-z]*[a-z](?:V\d|2FA|OAuth2|256)[A-Za-z]*  # another with a digit
    |(?:[a-z_][\w.]*|[A-Z][A-Za-z.]*)[(\[](?:&?[\w.$-]*|.*[)\]].*)|\*[\w.-]+\*  # a call or a pattern
    |[A-Za-z_]\w+(?:(?:\??\.|::|->)[A-Za-z_]{2,}(?:\d{1,3}[A-Za-z_]+|(?<=v)\d)?)+!?  # an attribute
    |\#[\da-fA-F]+|[A-Z]+-[A-Z]*\d+[A-Z]?|[0-9a-f]{7,12}|(?:[0-9a-f]{2,4}[-:]){3}.*  # a ticket or a short hash
    |[a-z][a-z0-9.+_-]*@[a-z][a-z0-9]*(?:[.-][a-z0-9]+)+|(?:Ctrl|Cmd|Alt)\+.*  # an address or a shortcut
    |[A-Za-z/@-]+@v?\d{1,2}|[\w-]+/[\w-]+@\w+|[\w@./^~-]*\d\.\d[\w.+-]*|[\d\W]+  # a version or a number
    """
)
_TERM = re.compile(
    r"(?i)(?:argon2|[bs]crypt|pbkdf2|(?:hmac)?sha-?\d|md5|base(?:32|58|64)|(?:utf|aes|rsa|gpt)-?\d|scram|[hrep]s\d{3}"
    r"|ed25519|x509|pkcs|oauth|[12]fa|1password|auth0|fido|(?:wpa|ipv|u?int)\d|tls|ntlm|n?varchar)[\w!/+-]{0,16}"
    r"|(?:win(?:dows)?|a[rm][md]|android|ios|office|microsoft|outlook|ubuntu|python|node|java|postgres|erc|stm)\d\w*"
    r"|\d+[+-]?(?:bits?|bytes?|chars?|characters?|digits?|days?|hours?|min|[a-z]{1,2})"
)
_HEX = re.compile(r"(?:0x|[A-Za-z]{1,10}[-_])?(?=.{0,20}\d)([0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){2}[0-9a-fA-F-]*+)")
# A name has few runs of one case and few letters that are hard to say, and a random string has many of both.
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d{1,4}")
_HARD = re.compile(r"[^aeiouy\d]{2}(?=[^aeiouy\d]{2})|[qxzj][^aeiouy\d]|[^aeiouy\d][qxzjv]")
# How hosts, users and products are named: web01, j.doe2, api-v2, RE2-fast.
_NAME = re.compile(
    r"\D{1,7}\d{1,3}|.{,7}|.*-v\d+|[a-z_-]+0\d|[a-z]\.\w+|[A-Z\d]+\W.*|(?:[A-Z][a-z]+){2,}\d"
    r"|(?![a-z]{5,}-[a-z-]{8,}\d+$)[a-z\d]+(?:-[a-z\d]+|(?:[-_.][a-z\d]+){2,})"
)
_CAMEL_CASE = re.compile(r"[a-z]*(?:[A-Z](?=[a-z]{0,2}[aeiouy])[a-z]{2,}+){3,}(?:V?\d)?")
_DIGIT, _UPPER, _LOWER = re.compile(r"\d"), re.compile("[A-Z]"), re.compile("[a-z]")
_SIGN = re.compile(r"[!#$%^&*@?~]")
# How an ordinary word ends. A long one that ends otherwise is several in one.
_ENDING = re.compile(
    r"(?:ed|ing|ive|[ai]ble|al|ly|ry|ss|ful|ous|nt|ions?|ty|[iu]re|ich?|[ae]n|[el]rt|[aio]|[acdstz]e|or|ist|ies|ers)$"
)


@remembered
def look_of(value: str) -> Look:
    value = value[:400]
    if len(value) < 4 or re.fullmatch(r"\d+|(?:\d{6}-){7}\d+", value):
        return Look.NUMBER if 4 <= len(value) <= 12 else Look.HEX if len(value) >= 20 else Look.PLAIN
    if re.fullmatch("[A-Z2-7]{32}", value) and len({*value}) > 12:
        return Look.RANDOM
    if digits := _HEX.fullmatch(value):
        is_hash = "-" in digits[1] or len(digits[1]) in (40, 64) or len(digits[1]) < 32
        return Look.PLAIN if len({*value}) < 7 else Look.HASH if is_hash else Look.HEX
    words = re.split(r"[-_./\\+=: ]+", value.strip("_"))
    longest = max(words, key=len)
    is_random = len(value) >= 16 and _is_jumble(longest) and _is_jumble(value)
    is_long = is_random and len(longest) >= 24 and len({*longest}) > 12
    if _NAMED.search(value) or (_STAND_IN.search(value) and not (is_long and "..." not in value)):
        return Look.PLAIN
    is_code = _CODE.fullmatch(value) or _TERM.fullmatch(value)
    if is_random and " " not in value and len(longest) >= (16 if is_code else 12 if value.islower() else 6):
        is_plain_to_see = has_all(longest) and ((is_long and len(value) >= 30) or _SIGN.search(value))
        return Look.UNMISTAKABLE if is_plain_to_see else Look.RANDOM
    if len(value) >= 12 and len({*_SIGN.findall(value)}) > 1 and _is_jumble(value) and " " not in value:
        return Look.STRONG
    if is_code or (re.search(r"[/\\\[|]|\*\*|\.\*", value) and not (_is_jumble(longest) and has_all(longest))):
        return Look.PLAIN
    return _with_digits(value, longest) if _DIGIT.search(value) and " " not in value else _in_letters(value, words)


def is_stand_in(value: str) -> bool:
    """Whether it only shows where a value would go."""
    return bool(_PLACEHOLDER.search(value))


@remembered
def is_technical(value: str) -> bool:
    """Whether it is a placeholder, a path, a piece of code or a term. A number or an ordinary word is none."""
    if value.isalpha() and not re.search("[a-z][A-Z]", value):
        return is_stand_in(value) or bool(_TERM.fullmatch(value))
    if re.fullmatch(
        r"(?!self|this|process|config)[a-z]{4,}(?:\.[a-z]{4,}){2,}|[A-Z][a-z]+@\d+|[A-Z][a-z]*\d+[a-z]+\.[A-Z][a-z]+",
        value,
    ):
        return False
    is_identifier = re.fullmatch(r"_*[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+", value) and _CREDENTIAL.search(value)
    is_code = _NAMED.search(value) or _CODE.fullmatch(value) or _TERM.fullmatch(value) or is_identifier
    has_brackets = re.search(r"[(){}\[\]]", value) or (re.search("[<>]", value) and look_of(value) < Look.STRONG)
    return not value.isdigit() and bool(is_code or is_stand_in(value) or has_brackets)


def _in_letters(value: str, words: list[str]) -> Look:
    if len(words) == 1 and _is_jumble(value) and not (value.islower() or value.isupper()):
        return Look.CHOSEN if len(value) >= 12 else Look.NAME
    if len(value) >= 9 and re.fullmatch(r"\w+(?:[!#$%^&@]+\w\w+)+!?|\w*[a-z][A-Z]\w+!", value):
        return Look.NAME
    is_glued = len(value) >= 11 and re.fullmatch("[a-z]+(?:-[a-z]{4,})?", value) and not _ENDING.search(value)
    return Look.WORDS if is_glued or (len(words) >= 3 and "_" not in value) else Look.PLAIN


def _with_digits(value: str, longest: str) -> Look:
    is_mixed = has_all(longest) or len(re.findall(r"\d+", longest)) > 2
    is_jumble = is_mixed and _is_jumble(longest) and not re.fullmatch(r"[A-Za-z]{,10}\d{1,2}[A-Z]?", value)
    if len(value) >= 8 and (is_jumble or _SIGN.search(value)):
        return Look.UNMISTAKABLE if has_all(longest) and _SIGN.search(value) and len(value) >= 9 else Look.STRONG
    is_name = value.isupper() or len(longest) < 5 or _NAME.fullmatch(value)
    return Look.PLAIN if len(value) < 6 else Look.NAME if is_name else Look.CHOSEN


def has_all(word: str) -> bool:
    return bool(_DIGIT.search(word) and _UPPER.search(word) and _LOWER.search(word))


def _is_jumble(value: str) -> bool:
    runs = _RUN.findall(value)
    pieces = len(runs) + sum(len(_HARD.findall(run.lower())) for run in runs)
    shortest, most = (6, 3) if _DIGIT.search(value) else (8, 2.9)
    if len(value) < shortest or len(re.findall("[A-Za-z]", value)) < 4 or _CAMEL_CASE.fullmatch(value):
        return False
    return len("".join(runs)) < most * pieces
