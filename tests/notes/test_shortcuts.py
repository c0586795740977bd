"""The filter skips work wherever that cannot change its result. Each shortcut is compared with the long way here."""

import random
import re
from importlib import import_module

import pytest

from notewell.notes.format.markdown import Document
from notewell.notes.format.text import UNSEEN
from notewell.notes.privacy import cues, remembered, shapes, splitting, surroundings, unasked
from notewell.notes.privacy.recognised import Followed
from notewell.notes.privacy.secrets import as_shown
from notewell.notes.privacy.slots import words_for_slots

PIECES = """password Password: passphrase pass DB_PASS=lantern pw pin login account admin root user key token sha
    commit truststore sign in logging got into the my is as use for of to now was reset / : | = "a b" ' " ` ( ) , .
    ? 4821 gooseberry walnut herring purple teapot brigitte hunter2 Lighthouse_63 winter!2026 Xk29fjq0L Tr0ub4dor&3
    q#Zx!wKp$vRt 9f8e7d6c5b4a39219f8e7d6c5b4a3921 marta:Xk29fjq0L marta/sunbeam99@db.x/
    db:5432:app:app:walnut-otter-hat curl -u mysql -p htpasswd -b redis-cli -a echo sudo -S --password
    https://a.test/hook/ aB3dE5gH7jK9mN1pQ2rS4tU6vW8x ghp_ İ 密码 は пароль [redacted] alpha beta gamma delta""".split()  # noqa: SIM905


def jumbles(count):
    chance = random.Random(0)
    for _ in range(count):
        pieces = chance.sample(PIECES, 12) + ["and", "lantern"] * chance.choice([0, 3, 40])
        gaps = [" "] * 20 + ["", "", "\n", ": ", "\t"] + ["\u3000"] * chance.choice([0, 0, 0, 40])
        yield "".join(chance.choice(pieces) + chance.choice(gaps) for _ in range(chance.choice([4, 20, 200])))


def beginnings(items, so_far="", is_word=False):
    """The letters with which a match of a parsed pattern must begin, each way, and whether no letter is before them."""
    if not items:
        yield so_far, is_word
        return
    (operation, value), rest = items[0], items[1:]
    name = str(operation)
    if name == "LITERAL":
        yield from beginnings(rest, so_far + chr(value), is_word)
    elif name in ("BRANCH", "SUBPATTERN"):
        for branch in value[1] if name == "BRANCH" else [value[3]]:
            yield from beginnings([*branch, *rest], so_far, is_word)
    elif name == "IN" and all(str(kind) == "LITERAL" for kind, _ in value):
        for each in value:
            yield from beginnings([each, *rest], so_far, is_word)
    elif name == "MAX_REPEAT" and value[:2] == (0, 1):
        yield from beginnings(rest, so_far, is_word)
        yield from beginnings([*value[2], *rest], so_far, is_word)
    elif name == "MAX_REPEAT" and value[0] >= 1:
        yield from beginnings([*value[2]], so_far, is_word)
    elif name == "ASSERT" and value[0] == 1:
        yield from beginnings([*value[1]], so_far, is_word)
    elif name in ("ASSERT", "ASSERT_NOT", "AT"):
        is_edge = not so_far and str(items[0]) == str(parsed("(?<![a-z])")[0])
        yield from beginnings(rest, so_far, is_word or is_edge)
    else:
        yield so_far, is_word


def parsed(pattern):
    return [*import_module("re._parser").parse(pattern)]


@pytest.mark.parametrize(("pattern", "starts"), [(cues._CUE, cues._STARTS), (splitting._CASUAL, splitting._STARTS)])
def test_every_cue_begins_with_one_of_its_starts(pattern, starts):
    late = rf"|\w{{0,{splitting._MOST_BEFORE}}}(?:{'|'.join(splitting._LATE_STEMS)})"
    missing = {
        letters
        for letters, is_word in beginnings(parsed(pattern.pattern.replace(late, "")))
        if not letters.startswith((*starts.stems, *(starts.words if is_word else ())))
    }
    assert missing == set()


def test_the_quick_part_of_each_place_is_in_its_pattern():
    for pattern, _, part in (place for places in shapes._PLACES.values() for place in places):
        assert part in pattern or all(each in pattern for each in part.split("|"))


def test_patterns_that_are_tried_only_in_some_places_miss_nothing():
    for text in jumbles(500):
        lower = cues.in_lower_case(text)
        assert [cue[:2] for cue in cues.cues_in(text)] == [match.span() for match in cues._CUE.finditer(lower)]
        for some, every in [
            (splitting._casual_in(lower), splitting._CASUAL.finditer(lower)),
            (shapes._tokens_in(text), shapes._TOKEN.finditer(text)),
        ]:
            assert [match.span() for match in some] == [match.span() for match in every]


def test_looking_at_every_word_finds_the_same(monkeypatch):
    def found():
        asked = [(), (), ("key",), ("password",)]
        return [unasked.find_unasked(text, asked=asked[n % 4], is_typed=False) for n, text in enumerate(jumbles(600))]

    quickly = found()
    monkeypatch.setattr(unasked, "words_for_slots", lambda text, whole: words_for_slots(text, whole=True))
    monkeypatch.setattr(surroundings, "_may_be_one", lambda value, *_, **__: surroundings.look_of(value))
    for module in (shapes, surroundings):
        monkeypatch.setattr(module, "matches_around", lambda _, pattern, text: pattern.finditer(text))
    assert found() == quickly


def test_every_unseen_character_is_left_out():
    for text in [*(f"a{chr(code)}b" for code in range(0x10000)), "a\x1b[31mb", "a\x1b(Bb", "a\U000e0041b"]:
        assert as_shown(text) == UNSEEN.sub("", text).replace("\xa0", " ")


def test_a_value_is_found_alike_by_who_added_it_and_by_its_mark():
    maker, values = Followed([], b"key"), ["aaaaaaaa", "4821", "what?now", "half\ud800pair", "密码密码密码"]
    reader = Followed([maker.add(value) for value in values], b"key")
    text = "aaaaaaaaaaa 4821 x4821 what\udc00now half?pair 密码密码密码密码 what?no"
    assert maker.spans(text) == reader.spans(text)
    assert re.sub(r"\[redacted\]", "_", maker.scrub(text)) == "_ _ x4821 _ _ _ what?no"


def test_no_word_is_remembered_once_the_filter_is_done():
    def kept():
        return {text for results in remembered._all for text in results}

    with remembered.remembering():
        unasked.find_unasked("the password is Lighthouse_63", is_typed=True)
        assert "Lighthouse_63" in kept()
        for number in range(20_000):
            surroundings.look_of(f"word{number}")
        assert len(kept()) < 3000
    surroundings.look_of("Lighthouse_63")
    assert kept() == set()


def test_a_large_file_is_reread_as_it_would_be_parsed_wherever_it_changes():
    lines = ["## Facts\n", *(f"- n{number} :: Service {number} is small\n" for number in range(400))]
    old = Document("".join(lines))
    for place in range(3, len(lines)):
        text = "".join([*lines[:place], "- new :: Service 7 is large\n", *lines[place + 1 :]])
        document, was, now = old.reread(text)
        assert [entry.text for entry in document.entries()] == [entry.text for entry in Document(text).entries()]
        assert len(was) == len(now) < 6
