"""Search outside English, by keywords alone. The sentences are a model's."""

import json
import sqlite3
from contextlib import closing

import pytest

from notewell import Memory
from notewell.notes.index.terms import Term, asked, indexed
from support import DATA, fill, texts

CASES = json.loads((DATA / "word-forms.json").read_bytes())


def test_a_note_is_found_by_other_forms_of_its_words_and_comes_only_with_its_prompt(memory, repo, folder):
    session = Memory(repo, session="s")
    session.context(moment="start")
    fill(folder, [(f"n{number}", case["note"]) for number, case in enumerate(CASES)])
    for note, query, prompt, unrelated in map(dict.values, CASES):
        assert texts(memory.recall(query, mode="typed"))[:1] == [note]
        assert not session.context(unrelated).notes
        assert texts(session.context(prompt)) == [note]


@pytest.mark.parametrize(
    ("note", "query"),
    [
        ("Datenbankmigrationen laufen nur nachts", "Migration"),
        ("Die Sicherung läuft sonntags, auch die der Datenbank", "Datenbanksicherung"),
        ("يجب تشفير الفواتير قبل الإرسال", "ارسال فواتير"),
        ("Mật độ ảnh đại diện tối đa là hai lần", "dai"),
        ("Błędy zgłaszamy od razu", "bledy"),
        ("Οι πληρωμές ελέγχονται", "ΠΛΗΡΩΜΕΣ"),
    ],
)
def test_compounds_articles_and_plain_spellings(memory, note, query):
    memory.remember(note)
    assert texts(memory.recall(query)) == [note]


def test_english_is_left_as_it_is():
    assert indexed("Restart the authentication service") == ["restart", "the", "authentication", "service"]
    assert asked("restart the service") == asked("restart service") == [Term("restart", ""), Term("service", "")]
    assert asked("las facturas de los clientes") == [Term("facturas", "factu"), Term("clientes", "clien")]


def test_one_foreign_word_does_not_keep_a_note_from_an_english_prompt(memory, repo):
    session = Memory(repo, session="s")
    session.context(moment="start")
    memory.remember("The tax API is slow")
    assert texts(session.context("call the tax API for José")) == ["The tax API is slow"]


def test_an_erased_note_leaves_no_part_of_a_word(memory, folder):
    memory.remember("Datenbankmigrationen laufen nur nachts", key="nightly")
    memory.forget("nightly", erase=True)
    with closing(sqlite3.connect(folder / ".internal" / "index.db")) as database:
        assert not database.execute("SELECT word FROM words").fetchall()
    assert not memory.recall("Migrationen").notes


@pytest.mark.parametrize("query", ['"ы" OR * NEAR(', "\u0301\u0301\u0301\u0301", "ـــــ", "ال", "ß" * 500, "한" * 3000])
def test_odd_queries_find_nothing(memory, query):
    memory.remember("Релизы выходят по вторникам")
    assert not memory.recall(query).notes
