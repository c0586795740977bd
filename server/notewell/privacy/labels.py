"""Secrets that only a nearby word gives away: `DB_PASSWORD=…`, "the token is …", a table's column."""

from __future__ import annotations

import re
from collections.abc import Iterator

from notewell.privacy.shapes import Span
from notewell.privacy.values import is_password, is_placeholder, is_token

_PASSWORD = (
    r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pass|pwd?)|passwort|kennwort|contraseña|mot de passe|(?<![a-z])senha"
    r"|wachtwoord|hasło|пароль|lösenord|密码|密碼|パスワード|비밀번호"
)
_TOKEN = (
    r"secret(?:_key_base)?|token|credentials?|(?<![a-z])(?:creds|auth|authorization|sig|signature|pat|dsn|login)"
    r"|(?:api|access|account|secret|private|signing|encryption|master|license|admin|auth|app|client|service|session"
    r"|subscription|write|deploy|shared)[ _-]?key|(?<=[a-z]_)key|(?<![a-z])key|session_?id|sessid|密钥|令牌|トークン"
)
_LABEL = re.compile(
    rf"(?i)(?:(?P<password>{_PASSWORD})|{_TOKEN})(?![a-z])(?:[_-](?:prod|dev|test|staging|\d)\w{{0,8}})?"
)
_VALUE = (
    r"(?:(?P<quote>[\"'`])(?P<quoted>(?:(?!(?P=quote)).){1,4000}+)(?P=quote)|[“‘](?P<curly>[^”’\n]{1,200}+)[”’]"
    r"|[\"'`]?+(?P<bare>[^\s\"'`，。]{1,4000}+))"
)
_ASSIGNED = re.compile(r"[\"'`*\]]{0,3}+[ \t]{0,80}+(?P<sign>::|:=|=>|[=:：>])(?!=)\*{0,2}+[ \t]{0,80}+" + _VALUE)
_SAID = re.compile(
    r"(?i)[`*]{0,2}+(?: (?:for|of|on|to|in|at|für|de|del|du|do|от|для)(?: [^\s:=]{1,40}+){1,5}?)??"
    r"(?::|['’]s(?= )| (?:is|was|are|to|be|ist|lautet|es|est|é|->|-|–|—)"
    r"(?: (?:now|still|just|always|currently|set to))?:?(?=\s)"
    r"| ?[是为為は는]:?)\s{0,8}+\*{0,2}+" + _VALUE
)
# A few words on, only a value that could be nothing else counts.
_LATER = re.compile(r"(?: [A-Za-z]{1,12}+){0,6}? (?:is|to) (?P<bare>(?=[^\s]{0,60}\d)[^\s\"'`]{8,200}+)")
_STRONG = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[!#$%^&*@?])[^/():]+$")
_BESIDE = re.compile(r"[ \t]{1,4}+" + _VALUE)
_PAIR = re.compile(
    r"(?i)(?: (?:are|is)|[^\n:]{0,30}+:| for [^\n]{1,30}? (?:are|is))? {1,3}`?[\w.@-]{1,60}+`? ?[/:] ?" + _VALUE
)
_BEFORE = re.compile(
    r"(?i)(?:^|\s)[\"'`]?([^\s\"'`]{4,200}+)[\"'`]? (?:is|as) (?:the|our|my|your|a)(?: [\w-]{1,30}){0,3} $"
)
_CLAUSE_END = re.compile(r"[.,;!)]?[ \t]{0,80}+(?:[\r\n]|$)|[.,;] ")
_PHRASE = re.compile(r"[a-z]{3,20}+(?: [a-z]{3,20}+){2,7}+(?=\.?[ \t]{0,80}+(?:[\r\n]|$))")
_PUBLIC_KEY = re.compile(
    r"(?i)(?:public|pub|publishable|primary|foreign|cache|partition|sort|idempotency|gpg|pgp|host|site|object|s3|row"
    r"|routing|dedupe?|lock|kms|ssh|page|next|continuation|origin)[ _-]?$"
)


def labelled_secrets(text: str) -> Iterator[Span]:
    done = 0
    for label in _LABEL.finditer(text):
        if label.start() < done:
            continue
        before = text[max(label.start() - 260, 0) : label.start()]
        span = None if _PUBLIC_KEY.search(before[-14:]) else _after(text, label, before) or _ahead(label, before)
        if span:
            done = span[1]
            yield (*span, "a password" if label.group("password") else "a key or token")
    if "|" in text:
        yield from _in_tables(text)


def _after(text: str, label: re.Match[str], before: str) -> tuple[int, int] | None:
    name = label.group().lower()
    names_password = bool(label.group("password"))
    in_identifier = before[-1:] in ("_", ".") or before[-1:].isalnum()
    is_flag = re.search(r"--[a-z-]{0,20}$", before[-24:]) is not None
    # These words have everyday meanings, so their value must look the part.
    is_vague = name in ("key", "sig", "signature", "auth", "login", "pat") or (name == "pass" and not in_identifier)
    for pattern in (_ASSIGNED, _SAID, _BESIDE, *([_PAIR] if name.startswith(("cred", "login")) else [])):
        match = pattern.match(text, label.end())
        if not match:
            continue
        start, end, is_quoted = _value(match)
        value = text[start:end]
        sign = match.group("sign") if pattern is _ASSIGNED else None
        if pattern is _BESIDE and _is_only_words(name, match, in_identifier or is_flag, before):
            continue
        alone = _CLAUSE_END.match(text, match.end() if is_quoted else end) is not None
        if (sign == "::" and not alone) or (sign == ">" and not before.endswith("<")):
            return None
        assigned = is_flag or sign in ("=", ":=", "=>", ">") or (sign is not None and is_quoted)
        if pattern is _PAIR:
            found = is_password(value) and not value.isdigit()
        elif is_vague and not names_password:
            found = is_token(value, assigned=False) and _is_vague_key(name, value, assigned, in_identifier, before)
        elif names_password or ("secret" in name and assigned and "-" not in value):
            if pattern is _SAID and not is_quoted and (phrase := _PHRASE.match(text, start)):
                value, end, alone = phrase.group(), phrase.end(), True
            if pattern is _BESIDE and not is_flag:
                alone = is_quoted or (alone and re.search(r"(?:,|with|and) $", before[-6:]) is not None)
            assigned = assigned and not is_vague and not value.startswith("-")
            found = is_password(value, assigned=assigned, alone=(alone or is_quoted) and not is_vague)
        else:
            found = is_token(value, assigned=assigned or (sign is not None and alone))
        # "The second pass is O(n^2)" and "tests pass: 12/12" hold no word.
        if found and (name != "pass" or in_identifier or re.search(r"[A-Za-z]{2}|^\d+$|(?:[A-Za-z]\d){2}", value)):
            return start, end
        if assigned:
            return None
    later = _LATER.match(text, label.end()) if names_password or name in ("login", "key") else None
    if later and not is_placeholder(later["bare"]):
        start, end, _ = _value(later)
        value = text[start:end]
        if re.fullmatch("[0-9a-f]{32}", value) if name == "key" else _STRONG.match(value) and is_password(value):
            return start, end
    return None


def _is_only_words(name: str, beside: re.Match[str], is_a_name: bool, before: str) -> bool:
    """Whether what follows a label is the rest of a title in bold, or the argument that one is told to pass."""
    if name == "pass" and not is_a_name and beside["quote"] == "`":
        return not re.search(r"(?i)\b(?:user\w*|login|account)\b", before[-40:])
    return re.fullmatch(r"[A-Za-z]+:?\*\*:?", beside["bare"] or "") is not None


def _is_vague_key(name: str, value: str, assigned: bool, in_identifier: bool, before: str) -> bool:
    if name == "key":
        # A bare "key" may be a cache key or a hash; `MAILGUN_KEY=` or "the Mailgun key is" is a credential.
        is_named = assigned and (in_identifier or before[-1:] in ("?", "&"))
        return is_named or bool(re.fullmatch(r"[\w+/=-]{24,}", value))
    return assigned or name in ("auth", "pat")


def _ahead(label: re.Match[str], before: str) -> tuple[int, int] | None:
    """A secret that comes before its label, as in "Use … as the password"."""
    match = _BEFORE.search(before) if re.search(r" (?:is|as) ", before[-110:]) else None
    if not match or label.group().lower() in ("key", "pass", "login", "auth", "signature", "sig"):
        return None
    follows = label.string[label.end() : label.end() + 5]
    if follows[:2].strip(" .,;!\n").isalpha() and not follows.startswith((" for ", " to ")) and " as " not in match[0]:
        return None
    value, offset = match.group(1), label.start() - len(before)
    found = is_password(value) if label.group("password") else is_token(value, assigned=False)
    return (offset + match.start(1), offset + match.end(1)) if found else None


def _value(match: re.Match[str]) -> tuple[int, int, bool]:
    if match.group("bare") is None:
        return (*match.span("quoted" if match.group("quote") else "curly"), True)
    value = re.split(r"[;&,](?=\w[\w ]{0,30}(?:=|$))|</", match.group("bare"), maxsplit=1)[0].rstrip(".,;:")
    for opener, closer in ("()", "[]", "{}", "<>"):
        if opener not in value:
            value = value.rstrip(closer + ".,;")
    return match.start("bare"), match.start("bare") + len(value), False


def _in_tables(text: str) -> Iterator[Span]:
    columns: dict[int, bool] | None = None
    for line in re.finditer(r"[^\n]++", text):
        if "|" not in line.group():
            columns = None
            continue
        cells = list(re.finditer(r"[^|]++", line.group()))
        values = [cell.group().strip().strip("`*") for cell in cells]
        labels = {
            number: bool(label.group("password"))
            for number, value in enumerate(values)
            if len(value) < 40 and (label := _LABEL.search(value)) and label.end() == len(value)
            if value.lower() not in ("key", "pass", "login")
        }
        # A label names the column below it, or the cell to its right.
        for number, password in {**(columns or {}), **{n + 1: each for n, each in labels.items()}}.items():
            value = values[number] if number < len(values) else ""
            if not 0 < len(value) < 400 or " " in value:
                continue
            if is_password(value) if password else is_token(value, assigned=True):
                start = line.start() + cells[number].start() + cells[number].group().index(value)
                yield start, start + len(value), "a password" if password else "a key or token"
        columns = labels if columns is None else columns
