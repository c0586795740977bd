"""Slugs and keys, by Kilo's rules. Hooks import this, so it stays light."""

from __future__ import annotations

import re
import unicodedata
from itertools import chain, takewhile

# hashlib loads OpenSSL, which would take a tenth of a hook's time. `random` avoids it in the same way.
try:
    from _sha1 import sha1 as _sha1  # type: ignore[import-not-found]
except ImportError:
    from hashlib import sha1 as _sha1

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator

_KEY_LENGTH = 80
_NORMAL = re.compile(r"(?!_)[a-z0-9_.-]{1,80}(?<!_)")
# A note's triggers are no part of its key.
_WHEN = re.compile(r"(?<=\S) \[when: .*")


def slug(text: str, length: int) -> str:
    """Letters, digits and `_.-`, cut to a length in UTF-16 code units as JavaScript would."""
    return _cut(re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFKC", text)).strip("_"), length)


def sha1(text: str, digits: int) -> str:
    try:
        data = text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        # JSON can spell half a character, which stands for no byte of a file's name.
        data = text.encode("utf-8", "surrogatepass")
    return str(_sha1(data, usedforsecurity=False).hexdigest()[:digits])


def normal_key(key: str) -> str:
    """The form in which keys are stored and compared. Vowel signs count, and a long key ends in a hash of the whole."""
    if _NORMAL.fullmatch(key):
        return key
    spelt = unicodedata.normalize("NFKC", _without_signs(key).lower())
    whole = re.sub(r"[^\w.-]+", _marks_or_gap, spelt).strip("_")
    if _cut(whole, _KEY_LENGTH) != whole:
        return f"{_cut(whole, _KEY_LENGTH - 11)}_{sha1(whole, 10)}".replace("\ufffd", "")
    return whole or short_key(key)


def rival_key(key: str, digits: str) -> str:
    """For one of two texts that were given to a key on two machines. The other keeps the key."""
    return normal_key(f"{key[: _KEY_LENGTH - 11]}.other-{digits}")


def disputed_key(key: str) -> str:
    """The reverse of `rival_key`. Any other key stays as it is."""
    return re.sub(r"(?:\.other-[0-9a-f]{4})+$", "", key) if ".other-" in key else key


def stems_of(key: str) -> list[str]:
    """The key, and each that it may have been made from by adding a number or a rival's ending."""
    ending = re.search(r"(?:\.other-[0-9a-f]{4}|_\d+)$", key)
    return [key, *stems_of(key[: ending.start()])] if ending and ending.start() else [key]


def short_key(key: str) -> str:
    """The key without vowel signs, and cut to length. Kilo and Notewell 0.1 store every key like this."""
    return slug(_without_signs(key).lower(), _KEY_LENGTH).rstrip("_\ufffd") or _hashed(key)


def key_for(text: str, *taken: Container[str]) -> str:
    """The text's first five words, then as many more as make it unique, then a number."""
    words = _without_stops(slug(_WHEN.sub("", text[:400]).lower(), 120))
    # The cut to a key's length can end at a dot within a word.
    options = (key.rstrip("._") or _hashed(text) for key in _options(words, text))
    return _first_free(options, taken)


def dotted_key_for(text: str, *taken: Container[str]) -> str:
    """The same with the words' full stops, as Kilo and releases up to 0.2 derive it.

    It is for keys that are derived anew at each reading, since links and corrections may name them.
    """
    return _first_free(_options(slug(text[:400].lower(), 120), text), taken)


def numbered(key: str, *taken: Container[str]) -> str:
    """The key itself if it is free, else the key with a free number."""
    if not _is_in(key, taken):
        return key
    stem = _cut(key, _KEY_LENGTH - 8).rstrip("_\ufffd")
    # Doubling and then halving finds a free number quickly, however many notes share the stem.
    used, free = 1, 2
    while _is_in(f"{stem}_{free}", taken):
        used, free = free, free * 2
    while free - used > 1:
        middle = (used + free) // 2
        used, free = (middle, free) if _is_in(f"{stem}_{middle}", taken) else (used, middle)
    return f"{stem}_{free}"


def file_stem(key: str) -> str:
    """The key as the name of a file that is neither hidden nor reserved on Windows."""
    return f"_{key}" if re.match(r"\.|(con|prn|aux|nul|com\d|lpt\d)(\.|$)", key) else key


def is_derived(key: str, text: str) -> bool:
    """Whether a key only repeats the start of its text, or of what follows the headings in front of that."""
    if key.count("_") >= 4 and "__" not in key and text[: len(key)].lower().replace(" ", "_") == key:
        return True
    text = _WHEN.sub("", text[:400])
    words, stem = re.sub("_+", "_", slug(text.lower(), 400)), re.sub(r"_\d+$", "", key)
    spellings = (words, _without_stops(words)) if "." in words else (words,)
    if key.count("_") < 4:
        return key in spellings
    return any(each.startswith(stem) or (":" in text[:400] and f"_{stem}" in each) for each in spellings)


def _without_stops(words: str) -> str:
    """Of a slug. A dot within a word or before it stays, as in node.js and .env."""
    return "_".join(filter(None, (word.rstrip(".") for word in words.split("_"))))


def _options(slugged: str, text: str) -> Iterator[str]:
    """The keys that a text can have, shortest first."""
    words = [word for word in slugged.split("_") if word]
    yield short_key("_".join(words[:5]) or text)
    yield from (short_key("_".join(words[:count])) for count in range(6, len(words) + 1))


def _first_free(options: Iterator[str], taken: tuple[Container[str], ...]) -> str:
    first = next(options)
    free = (key for key in chain([first], options) if not _is_in(key, taken))
    return next(free, None) or numbered(first, *taken)


def _hashed(text: str) -> str:
    return f"memory_{sha1(text.strip(), 10)}"


def _is_in(key: str, taken: tuple[Container[str], ...]) -> bool:
    return any(key in each for each in taken)


def _cut(name: str, length: int) -> str:
    return name[:length] if name.isascii() else name.encode("utf-16-le")[: length * 2].decode("utf-16-le", "replace")


def _without_signs(key: str) -> str:
    """C, C++ and C# must not share a key."""
    return re.sub(r"(?<=\w)(\+\+|#)(?![^\W_])", lambda sign: "sharp" if sign[1] == "#" else "pp", key)


def _marks_or_gap(run: re.Match[str]) -> str:
    """Of the characters between two letters, the marks on the first letter stay, and the rest become one gap."""
    marks = "".join(takewhile(lambda each: unicodedata.category(each)[0] == "M", run[0])) if run.start() else ""
    return marks if marks == run[0] else f"{marks}_"
