"""Fits the weights with which the filter for unasked text judges each word of a prompt, by logistic regression."""

import argparse
import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import wordfreq

from notewell.notes.privacy.signs import SURE_SUBJECT, TRADE, Signs
from notewell.notes.privacy.unasked import WEIGHTS, asked_for, numbers_in, read
from notewell.sessions.learning.keeping import KEPT_CHARACTERS, shortened

DATA = Path(__file__).parent.parent / "tests" / "data"
# A sign must be in so many invented prompts, so no word of the real ones gets into the weights.
FEWEST_PROMPTS = 4
# How much a word counts: of a secret, beside one, and in a harmless prompt. Real prompts seldom speak of credentials,
# while nearly all invented ones do, and a wrong redaction costs a dictated rule more than a word.
SECRET, BESIDE, INVENTED, DICTATED, REAL = 1.0, 0.15, 0.15, 1.0, 2.0
PENALTY, STEPS = 1.0, 400
# A leak costs more than a word does, so these are added to the fitted weights.
CAUTION = {"bias": 0.8, SURE_SUBJECT: 0.8}

Example = tuple[list[str], bool, float]


def examples_in(text: str, secret: str, asked: str, harmless: float = INVENTED) -> Iterator[Example]:
    """The signs of each word that would be weighed, whether it is of the secret, and how much it counts."""
    sorts = asked_for(asked)
    words, sure, placed, values = read(text, (), sorts, is_typed=True)
    start = text.find(secret) if secret else -1
    ours = {number for number, word in enumerate(words) if word.start < start + len(secret) and start < word.end}
    found = numbers_in(words, [*sure, *placed], values)
    signs = Signs(text, words, sorts, found)
    for number in signs.candidates():
        if number not in ours:
            yield signs.of(number), False, BESIDE if secret else max(harmless, DICTATED * signs.is_dictated)
        else:
            yield signs.of(number), True, SECRET / len(ours) ** 0.5
    # What the rules have found still shows what a credential looks like, and where it stands.
    blind = Signs(text, words, sorts, found - ours)
    yield from (
        (blind.of(number), True, SECRET / 2 / len(ours)) for number in blind.candidates() if number in ours & found
    )


def invented(path: Path) -> Iterator[list[Example]]:
    for case in map(json.loads, path.read_text().splitlines()):
        secret = "".join(case.get("secret", ()))
        text = case["text"].replace("@@", secret) if secret else case["text"]
        yield [*examples_in(text, secret, case.get("asked", ""))]


def real(path: Path) -> Iterator[list[Example]]:
    """Its prompts count as harmless."""
    for session in (session for project in json.loads(path.read_bytes()) for session in project["sessions"]):
        answers = ["", *(turn["answer"] for turn in session["turns"])]
        for turn, earlier in zip(session["turns"], answers, strict=False):
            yield [*examples_in(shortened(turn["prompt"], KEPT_CHARACTERS), "", earlier, REAL)]


def fit(prompts: list[list[Example]], others: list[list[Example]]) -> dict[str, float]:
    counts = Counter(sign for prompt in prompts for sign in {sign for signs, _, _ in prompt for sign in signs})
    names = ["bias", *sorted(sign for sign, count in counts.items() if count >= FEWEST_PROMPTS)]
    column, examples = (
        {name: number for number, name in enumerate(names)},
        [e for each in prompts + others for e in each],
    )
    cells = [(row, column[s]) for row, (signs, _, _) in enumerate(examples) for s in ["bias", *signs] if s in column]
    rows, columns = np.array(cells).T
    truth, worth = (np.array([example[part] for example in examples], float) for part in (1, 2))
    weights, pace, spread = np.zeros((3, len(names)))
    for step in range(1, STEPS + 1):
        odds = np.bincount(rows, weights[columns], len(examples))
        error = worth * (1 / (1 + np.exp(-odds)) - truth)
        slope = np.bincount(columns, error[rows], len(names)) + PENALTY * weights
        # Adam's steps, which slow down towards the end.
        pace, spread = 0.9 * pace + 0.1 * slope, 0.99 * spread + 0.01 * slope**2
        weights -= 0.1 * (1 - step / STEPS) * pace / (np.sqrt(spread / (1 - 0.99**step)) + 1e-8)
    for name, more in CAUTION.items():
        weights[column[name]] += more
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True) if abs(weight) >= 0.05}


def trade_words(documents: list[Path]) -> list[str]:
    """Those that several documents have as plain words in lower case, which leaves out people's names."""
    texts = (path.read_text(errors="replace") for path in documents)
    counts = Counter(word for text in texts for word in {*re.findall(r"(?<=[ `])[a-z]{3,14}(?=[ `,.:])", text)})
    return sorted(word for word, count in counts.items() if count >= (3 if wordfreq.zipf_frequency(word, "en") else 6))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", nargs="*", type=Path, help="files of real sessions, as measure_filter.py takes them")
    parser.add_argument("--trade", type=Path, help="a folder of texts by programmers, to list their words anew from")
    given = parser.parse_args()
    if given.trade:
        TRADE.write_text(textwrap.fill(" ".join(trade_words([*given.trade.iterdir()])), 120) + "\n")
    others = [prompt for path in given.real for prompt in real(path)]
    weights = fit([*invented(DATA / "prompts-training.jsonl")], others)
    WEIGHTS.write_text(json.dumps(weights, indent=0, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
