"""Search by meaning, on the real model; and what must hold with or without it."""

import json
import os
import shutil
import sqlite3
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from notewell import Memory
from support import CACHE, DATA, ask, eventually, everything_in, fill, hook, injected, need, only_reminds, run, texts

MODEL = "Xenova/all-MiniLM-L6-v2"
SQLITE = "We chose SQLite over Postgres"
CODING = [note["text"] for note in json.loads((DATA / "coding.json").read_text())["stores"][0]["notes"]]


@pytest.fixture
def snapshot_folder():
    pytest.importorskip("onnxruntime")
    return next(need(CACHE / "models" / "stamp", "fetch-model").parent.glob("models--*/snapshots/*"))


@pytest.fixture
def model(memory, snapshot_folder, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(CACHE / "models"))
    memory.config("search.model", MODEL)


@pytest.mark.parametrize("size", [2, 10, 1000])
@pytest.mark.parametrize("search", ["hybrid", "keywords"])
@pytest.mark.slow
def test_the_right_note_is_found_and_nonsense_finds_nothing(memory, folder, repo, request, size, search):
    if search == "hybrid":
        request.getfixturevalue("model")
    others = [text for text in CODING if not any(word in text.lower() for word in ("sql", "postgres", "database"))]
    fill(folder, [(f"n{n}", f"{others[n % len(others)]} ({n})") for n in range(size - 1)])
    memory.remember(SQLITE)
    assert memory.rebuild().search_state == ("ready" if search == "hybrid" else "none")
    question = "Which database do we use?" if search == "hybrid" else "Why SQLite rather than Postgres?"
    assert texts(memory.recall(question))[0] == SQLITE
    assert memory.remember("We picked SQLite instead of Postgres").similar[0].text == SQLITE
    session = Memory(repo, session="s")
    memory.undo()
    memory.forget(SQLITE)
    session.context(moment="start")
    memory.restore("we_chose_sqlite_over_postgres")
    assert texts(session.context(question))[0] == SQLITE
    for nonsense in ("best recipe for chocolate cake", "how tall is the Eiffel Tower", "symptoms of the flu"):
        assert not memory.recall(nonsense).notes
        assert "bear on this prompt" not in memory.context(nonsense).text


def test_a_long_topic_and_a_digest_are_searched_whole(memory, repo, model):
    holidays = "Holidays are booked through the staff portal. Time off needs two weeks' notice, and a manager's yes."
    memory.remember("\n\n".join([*CODING[40:90], holidays]), key="handbook")
    memory.remember(SQLITE)
    Memory(repo, session="s").record("The kitchen fridge is leaking again", "I called a repairman.")
    memory.rebuild()
    found = memory.recall("how to request vacation days").notes[0]
    assert (found.key, "staff portal" in found.passage, len(found.passage) < 500) == ("handbook", True, True)
    assert memory.recall("broken refrigerator").digests[0].session == "s"


def test_a_fact_at_the_end_of_a_long_note_is_found_and_shown(memory, model):
    steps = "".join(
        f"Stage {n} of the build compiles module {n} and copies its headers to the output.\n" for n in range(12)
    )
    facts = {
        "what does the kitten eat": "The office cat must be fed salmon every Friday evening.",
        "how long do we retain backups": "Database snapshots are kept for ninety days in cold storage.",
    }
    for number, fact in enumerate(facts.values()):
        memory.remember(steps + fact, key=f"build_{number}")
    # The second time, the vectors are carried over.
    memory.rebuild()
    memory.rebuild()
    for question, fact in facts.items():
        assert fact in memory.recall(question).notes[0].passage
    assert not memory.recall("how tall is the Eiffel Tower").notes


def test_a_prompt_in_another_language_brings_its_own_note_only(memory, repo, model):
    notes = ["Datenbankmigrationen laufen nur nachts", "Rechnungsnummern dürfen keine Lücken haben"]
    session = Memory(repo, session="s")
    session.context(moment="start")
    for text in notes:
        memory.remember(text)
    assert memory.rebuild().search_state == "ready"
    assert not session.context("Wir haben keine Tests für die Suche, schreib bitte welche").notes
    assert texts(session.context("Starte bitte die Migration der Datenbank")) == notes[:1]


def test_other_languages_rank_no_worse_than_by_keywords(memory, model):
    cases = {
        "資料庫遷移前一定要先備份": "備份",
        "部署只在星期二進行": "什麼時候部署",
        "テストはドッカーが必要です": "テストに必要なもの",
        "Резервные копии хранятся тридцать дней": "где хранятся копии",
        "Релизы выходят по вторникам": "релизы",
        "Die Rechnungen werden immer montags verschickt": "Wann werden Rechnungen verschickt",
        "Die Zugangsdaten liegen nicht im Verzeichnis": "Zugangsdaten",
        "Las facturas se envían los lunes": "facturas",
    }
    for text in [*cases, *CODING[:30]]:
        memory.remember(text)
    assert memory.rebuild().search_state == "ready"
    assert [texts(memory.recall(query))[0] for query in cases.values()] == list(cases)
    assert not memory.recall("天氣很熱").notes + memory.recall("рецепт борща").notes


def test_the_daemon_brings_a_note_to_a_prompt_by_meaning(memory, model, daemon):
    hook("codex", "SessionStart")
    run("remember", SQLITE)
    eventually(lambda: ask("status")["search_state"] == "ready")
    assert only_reminds(hook("codex", "UserPromptSubmit", prompt="ok, undo that last change"))
    assert SQLITE in injected(hook("codex", "UserPromptSubmit", prompt="Which database do we use?"))


def test_with_no_daemon_yet_a_question_is_still_answered_by_meaning(memory, model, with_daemon):
    memory.remember(SQLITE)
    assert texts(ask("recall", "Which database do we use?")) == [SQLITE]


def test_vectors_are_kept_in_the_index_and_follow_the_notes(memory, repo, model, folder):
    def vectors():
        with closing(sqlite3.connect(folder / ".internal" / "index.db")) as database:
            return [data for (data,) in database.execute("SELECT data FROM vectors ORDER BY row")]

    for text in CODING[:40]:
        memory.remember(text)
    assert memory.rebuild().search_state == ask("status")["search_state"] == "ready"
    assert len(vectors()) == 40
    memory.remember(SQLITE)
    erased = vectors()[-1]
    memory.forget(SQLITE, erase=True)
    assert erased not in everything_in(folder)
    for number in range(3):
        Memory(repo, session="s").record(f"Please do step {number} of the work", "Done.")
        memory.recall("work")
    assert len(vectors()) == 41
    (folder / ".internal" / "index.db").write_bytes(b"damaged" * 1000)
    memory.remember(SQLITE)
    assert texts(ask("recall", "which relational db did we pick"))[0] == SQLITE


def test_a_model_can_come_from_a_folder_and_a_broken_one_leaves_keywords(memory, snapshot_folder, tmp_path):
    memory.remember(SQLITE)
    run("config", "search.model", tmp_path / "mine")
    assert "has no model.onnx" in ask("status")["search_detail"]
    shutil.copytree(snapshot_folder, tmp_path / "mine")
    assert texts(ask("recall", "Which database do we use?")) == [SQLITE]
    (tmp_path / "mine" / "onnx" / "model_quantized.onnx").write_bytes(b"broken")
    assert "keywords (" + f"{tmp_path}/mine does not run" in run("status").stdout
    assert texts(ask("recall", "sqlite")) == [SQLITE]


def test_switching_on_fetches_the_model_or_says_why_not(repo, snapshot_folder, home, monkeypatch):
    is_up, paths = False, []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            paths.append(self.path)
            file = snapshot_folder / self.path.split("/", 5)[-1]
            if not (is_up and file.is_file()):
                return self.send_error(403)
            self.send_response(200)
            about = {"ETag": f'"{file.stem}"', "X-Repo-Commit": "0" * 40, "Content-Length": file.stat().st_size}
            for name, value in about.items():
                self.send_header(name, value)
            self.end_headers()
            return self.command == "GET" and self.wfile.write(file.read_bytes())

        do_GET = do_HEAD

    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for name in [name for name in os.environ if name.startswith("HF_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    (home / "config.toml").unlink()
    run("status")
    assert not paths
    assert "could not be downloaded" in run("on").stdout
    run("remember", SQLITE)
    assert texts(ask("recall", "sqlite")) == [SQLITE]
    is_up = True
    assert "Fetching the search model" in run("on").stderr
    assert texts(ask("recall", "Which database do we use?")) == [SQLITE]
    server.shutdown()


def test_without_onnx_runtime_keywords_answer_and_status_says_why(memory, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    memory.config("search.model", MODEL)
    memory.remember(SQLITE)
    assert (texts(memory.recall("sqlite")), "not installed" in memory.rebuild().search_detail) == ([SQLITE], True)


def test_a_past_turn_is_found_in_other_words_and_its_vectors_go_with_an_erase(memory, folder, model):
    said = "The office cat must be fed salmon every Friday evening."
    for number, prompt in enumerate([*CODING[:20], f"Rename the module. {said} Then sort the imports."]):
        Memory(session=f"s{number % 3}").record(prompt, "Done.")
    memory.rebuild()
    assert said in memory.recall("what does the kitten eat").turns[0].text
    assert memory.recall("medieval Hungarian poetry").turns == []
    memory.forget(said, erase=True)
    memory.rebuild()
    assert (memory.recall("what does the kitten eat").turns, b"salmon" in everything_in(folder)) == ([], False)


def test_a_short_prompt_that_shares_a_word_by_chance_brings_no_session(memory, model):
    Memory(session="a").record("The garden gnome by the pond is called Sphinx.", "I see.")
    Memory(session="b").record("Pagination is by cursor. Offsets broke when rows got deleted.", "I see.")
    memory.rebuild()
    session = Memory(session="new")
    session.context(moment="start")
    assert session.context("Upgrade Sphinx and rebuild the docs").text == ""
    assert "by cursor" in session.context("Add pagination to the orders endpoint").text
