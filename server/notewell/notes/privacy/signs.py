"""The signs that a word of a prompt is a credential: what it looks like, what stands beside it, and the subject."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path

from notewell.notes.privacy.everyday import NOUNS, is_small, is_talk
from notewell.notes.privacy.frequency import commonest
from notewell.notes.privacy.remembered import remembered
from notewell.notes.privacy.slots import ACCOUNT, CODE, LINK, may_be_value, phrase_at
from notewell.notes.privacy.splitting import Word, is_in_code
from notewell.notes.privacy.values import is_technical, look_of

# In words: how far a cue reaches, and how long a terse prompt is.
_REACH, _TERSE = 30, 80
_TERSE_REACHES = {"login": 16, "lock": 10, "access": 10, "address": 6, "key": 6}
_DISTANCES, _RANKS, _LENGTHS = (1, 2, 4, 8, 16), (1000, 3000, 8000, 28_000), (3, 8, 20, 40, _TERSE)
_LANGUAGES = ("de", "es", "fr", "pt", "it", "nl", "pl", "ru", "uk", "sv", "da", "tr", "cs", "id", "fi")

# The words that programmers use in their work.
TRADE = Path(__file__).with_name("trade.txt")
SURE_SUBJECT = "a credential is the subject"
_SURE = ("password", "pin")
# Most numbers are ports and limits. One is weighed only if the prompt speaks of something that a number can open.
_TAKE_A_NUMBER = {"password", "pin", "lock", "login", "code", "key", "access"}
_DICTATION = re.compile(r"(?i)(?:^|[.!?:,] |\n)\W*(?:remember|from now on|going forward|always|never|we use)\b")
# A path, a URL, a flag, a file or a sigh.
_NO_VALUE = re.compile(
    r"^[hmu]+$|^[a-z._-]+/$|\.com/|^[-/~\\#@]|/.*/.*/|\\.*\\|[a-z]\.(?:[a-z]{1,3}|json|ya?ml|html|toml)(?:$|\?)"
)
_LETTER, _END = re.compile(r"\w"), re.compile("[.?!]")
# Words that are commoner than this are signs by themselves.
_NAMED_RANK = 1500


class Signs:
    """`asked` has the sorts of credential that the agent spoke of just before, and `found` the known secrets' words."""

    def __init__(self, text: str, words: Sequence[Word], asked: Collection[str], found: Collection[int]) -> None:
        self._text, self._words, self._asked, self._found = text, words, asked, found
        self._cues = [number for number, word in enumerate(words) if word.cue]
        self._sorts = {*map(self._sort_of_cue, self._cues)}
        self.is_dictated = _DICTATION.search(text[:2000]) is not None

    def candidates(self) -> Iterator[int]:
        """The words that are near a cue; in a terse prompt, also those that are odd, paired or asked for."""
        words, is_terse = self._words, len(self._words) <= _TERSE
        sure = [cue for cue in self._cues if self._sort_of_cue(cue) in _SURE]
        # A rule that is dictated must not be lost to a weak cue, and in a long prompt those mean other things.
        is_dictated = self.is_dictated
        reaches = {cue: _TERSE_REACHES.get(words[cue].cue, 4) if is_terse else 3 for cue in self._cues}
        reaches = ({} if is_dictated else reaches) | dict.fromkeys(sure, _REACH)
        near = {number for cue, reach in reaches.items() for number in range(cue - reach, cue + reach + 1)}
        is_asked = not {"password", "pin", "lock", "login"}.isdisjoint(self._asked)
        close = {number for cue in sure for number in range(cue - 8, cue + 9)}
        for number in (
            range(len(words)) if is_terse else sorted(each for each in near | close if 0 <= each < len(words))
        ):
            word = words[number]
            # "hmmm..." is no password.
            if not _may_be_weighed(word.text) or ".." in word.after or number in self._found:
                continue
            sort = _sort_of(word.text)
            if word.text.isdigit() and not (is_asked or self._sorts & _TAKE_A_NUMBER):
                continue
            is_odd = sort == "odd" or (sort == "rare" and not word.text[1:].islower())
            is_paired = sort == "rare" and number > 1 and words[number - 1].text in ("/", "//", "|", "try")
            is_offered = is_terse and (is_asked or ((is_odd or is_paired) and not is_dictated))
            if number in close or ((number in near or is_offered) and not _is_code(word.text)):
                yield number

    def of(self, number: int) -> list[str]:
        word, phrase = self._words[number], phrase_at(self._words, number)
        sort, rank = _sort_of(word.text), self._rank(word.text)
        own = [
            f"shape {_shape_of(word.text)}",
            f"rank {rank}" if sort in ("rare", "trade") else f"look {look_of(word.text).name}",
            f"{sort} has words of the trade {is_of_the_trade(word.text)}",
            f"{sort} of rank {rank}",
        ]
        own += [f"is a cue {word.cue}"] if word.cue else []
        own += [f"{sort} is technical"] if is_technical(word.text) else []
        own += [f"{sort} is talk {is_talk(word.text, by_ending=False)}"] if is_talk(word.text) else []
        rare = sum(not is_of_the_trade(self._words[each].text) for each in phrase)
        sides = {
            "before ": self._beside(number - 1, word.before, -1),
            "after ": self._beside(number + 1, word.after, 1),
            "phrase before ": self._beside(phrase.start - 1, self._words[phrase.start].before, -1),
            "phrase after ": self._beside(phrase.stop, self._words[phrase[-1]].after, 1),
            "second before ": self._beside(phrase.start - 2, "", -1),
        }
        place = [side + each for side, kinds in sides.items() for each in kinds]
        place += [f"phrase of {min(len(phrase), 4)} with {min(rare, 3)} rare", *self._of_prompt, *self._subject(number)]
        return [*own, *place, *[f"{sort}: {each}" for each in place if '"' not in each], *self._wording(number)]

    def is_weak(self, value: range) -> bool:
        """Whether it has a word that programmers use anyway and is no passphrase, and no credential is named."""
        is_named = not {"password", "pin", "login", "pass"}.isdisjoint([*self._sorts, *self._asked])
        texts = [self._words[number].text.lower() for number in value]
        is_phrase = len(texts) > 2 and "".join(texts).isalpha()
        return not (is_named or is_phrase or _trade().isdisjoint(texts))

    def _beside(self, number: int, punctuation: str, side: int) -> list[str]:
        """What the word of this number is to the one that it stands before (side -1) or after."""
        if not 0 <= number < len(self._words) or self._words[number].text == "\n":
            return ["edge"]
        word = self._words[number]
        between = punctuation + (word.after if side < 0 else word.before)
        is_found = number in self._found
        is_usual = not (word.cue or word.is_glued or is_found)
        found = _usual_kinds_of(word.text) if is_usual else _kinds_of(word.text, word.cue, word.is_glued, is_found)
        if not between:
            return found
        marks = {"quote" if each in "\"'`“”‘’«»„" else each for each in between}
        return [f"mark {each}" for each in sorted(marks)] + [f"apart {each}" for each in found]

    @cached_property
    def _of_prompt(self) -> list[str]:
        """The signs that all of its words share."""
        signs = ["dictated"] if self.is_dictated else []
        signs += ["foreign"] if self._language != "en" else []
        signs += [SURE_SUBJECT] if self._sorts & {*_SURE} and not self.is_dictated else []
        return [
            *signs,
            "the prompt speaks of " + " ".join(sorted({"password", "pin", "login"} & self._sorts)),
            f"length {_band(len(self._words), _LENGTHS)}",
            *(f"asked {sort} {len(self._words) <= 8}" for sort in self._asked),
        ]

    def _subject(self, number: int) -> Iterator[str]:
        words = self._words
        if is_in_code(self._text, words[number]):
            yield "in code"
        if any(abs(each - number) <= _REACH for each in self._found):
            yield "another was found"
        nearest = sorted(
            (cue for cue in self._cues if 0 < abs(cue - number) <= _REACH), key=lambda cue: -abs(cue - number)
        )
        for (sort, is_before), cue in {(self._sort_of_cue(cue), cue < number): cue for cue in nearest}.items():
            between = words[min(cue, number) : max(cue, number)]
            is_apart = any(each.text == "\n" or (each.after and _END.search(each.after)) for each in between)
            yield f"{sort} {'before' if is_before else 'after'} at {_band(len(between), _DISTANCES)}"
            yield f"{sort} {'in another sentence' if is_apart else 'in its sentence'}"
        if not nearest:
            yield "no cue"

    def _sort_of_cue(self, number: int) -> str:
        """In "password field", the cue only qualifies another word."""
        word, following = self._words[number], self._words[number + 1 : number + 2]
        qualifies = not word.after and any(each.text.lower() in NOUNS for each in following)
        return f"qualifying {word.cue}" if qualifies else word.cue

    def _wording(self, number: int) -> set[str]:
        near = [*self._words[max(number - 6, 0) : number], *self._words[number + 1 : number + 5]]
        english = _english()
        texts = {
            word.text.lower() for word in near if word.cue or english.get(word.text.lower(), _NAMED_RANK) < _NAMED_RANK
        }
        return {f'near "{text}"' for text in texts}

    def _rank(self, text: str) -> int:
        """From 0 for the commonest words of the prompt's language, or of English."""
        text = text.casefold()
        languages, forms = (_english(), _ranks_in(self._language)), (text, text.removesuffix("s"))
        return _band(min([each.get(form, 10**6) for each in languages for form in forms]), _RANKS)

    @cached_property
    def _language(self) -> str:
        return language_of(self._words)


def _kinds_of(text: str, cue: str = "", is_glued: bool = False, is_found: bool = False) -> list[str]:
    text = text.lower()
    has_letters = _LETTER.search(text)
    kinds = {
        f"cue {cue}": cue,
        "link": LINK.fullmatch(text),
        f"sign {text[:2]} {is_glued}": not has_letters,
        "account": ACCOUNT.fullmatch(text),
        "noun": text in NOUNS,
        "small": is_small(text),
        "found": is_found,
        "rare": text.isalpha() and not (is_small(text) or is_of_the_trade(text)),
        "odd": has_letters and not text.replace("'", "").isalpha(),
        f'"{text}"': _english().get(text, _NAMED_RANK) < _NAMED_RANK,
    }
    return [kind for kind, applies in kinds.items() if applies]


_usual_kinds_of = remembered(_kinds_of)


@remembered
def is_of_the_trade(text: str) -> bool:
    """Whether programmers use all of its words in their work."""
    parts = re.findall(r"[A-Z]?[^\W\dA-Z_]{2,}|[A-Z]{2,}", text)
    return bool(parts) and all(len(part) < 3 or part.lower() in _trade() for part in parts)


@cache
def _trade() -> frozenset[str]:
    return frozenset(TRADE.read_text("ascii").split())


@remembered
def _may_be_weighed(text: str) -> bool:
    """Three digits may begin a code, but three letters are no password."""
    if len(text) < (3 if text.isdigit() else 4):
        return False
    is_plain = not text.replace("-", "").isalpha() or not is_talk(text, by_ending=False)
    return is_plain and may_be_value(Word(0, len(text), text)) and not _NO_VALUE.search(text)


def _is_code(text: str) -> bool:
    """A number, and words that are joined by dots, may be a value too."""
    return is_technical(text) and not re.fullmatch(r"\d+(?:-\d+)+#?|\d+#|[^\W_]{3,}(?:\.[^\W_]{3,}){1,4}", text)


@remembered
def _sort_of(text: str) -> str:
    if re.sub("[-.'’]", "", text).isalpha():
        return "trade" if is_of_the_trade(text) else "rare"
    return "odd" if re.search(r"[^\W\d]", text) else "number"


@remembered
def _shape_of(text: str) -> str:
    """Its runs of letters, digits and signs: Apple_73 is Aa_9."""
    if CODE.fullmatch(text) or text.isdigit():
        return f"code of {_band(len(text), (3, 4, 5, 6, 8))} {text.isdigit()}"
    classes = "".join(
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c if c in "-_./" else "!" for c in text
    )
    runs = re.sub(r"(.)\1+", r"\1", classes)
    return runs if len(runs) <= 4 else f"{''.join(sorted({*runs}))} in {_band(len(runs), (6, 10))}"


def _band(number: int, limits: Sequence[int]) -> int:
    return bisect_left(limits, number)


def language_of(words: Sequence[Word]) -> str:
    texts = [word.text.casefold() for word in words[:_TERSE] if word.text.isalpha()]
    english = _english()
    if sum([english.get(text, _RANKS[1]) < _RANKS[1] for text in texts]) * 2 >= len(texts) or len(texts) < 3:
        return "en"
    return max(("en", *_LANGUAGES), key=lambda each: len(_commonest(each).intersection(texts)))


def english_rank(word: str) -> int | None:
    """Among the commonest words."""
    return _english().get(word)


@cache
def _english() -> dict[str, int]:
    return {word: rank for rank, word in enumerate(commonest("en", _RANKS[-1]))}


@lru_cache(2)
def _ranks_in(language: str) -> dict[str, int]:
    """Other languages have more forms of each word."""
    return {} if language == "en" else {word: rank // 2 for rank, word in enumerate(commonest(language, _RANKS[-1]))}


@cache
def _commonest(language: str) -> frozenset[str]:
    return frozenset(commonest(language, 500))
