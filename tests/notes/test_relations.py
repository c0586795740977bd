"""What is certain is labelled, what is possible is asked, and a correction finds the note that it corrects."""

import json

import pytest

from notewell import Memory
from notewell.fronts.commands import tools
from support import DATA, commit, run, texts

CASES = DATA / "cases"


@pytest.mark.parametrize("way", ["imported", "one by one"])
def test_notes_that_only_look_alike_get_no_label(memory, way):
    if way == "imported":
        memory.import_(CASES / "02-false-conflicts.md")
    for line in (CASES / "02-false-conflicts.md").read_text().splitlines() if way != "imported" else ():
        if line.startswith("- "):
            memory.remember(line[2:])
    found = memory.check()
    assert (memory.status().notes, found.conflicts, found.duplicates, "conflicts with" in memory.index().text) == (
        8,
        [],
        [],
        False,
    )
    assert way != "imported" or found.possible == []


@pytest.mark.parametrize("pair", json.loads((CASES / "10-changed-facts.json").read_text()))
def test_a_changed_fact_is_shown_to_the_saver_and_never_offered_for_merging(memory, pair):
    memory.remember(pair["a"])
    saved, found = memory.remember(pair["b"]), memory.check()
    assert (saved.status, saved.duplicates, found.duplicates, "conflicts with" in memory.index().text) == (
        "saved",
        [],
        [],
        False,
    )
    shown = [pair["a"]] if pair["relation"] == "conflict" else []
    assert ([each.text for each in saved.may_replace], [each.other.text for each in found.possible]) == (shown, shown)


@pytest.mark.parametrize(
    ("first", "second", "is_certain"),
    [
        ("The API listens on port 8080", "The API listens on port 9090", True),
        ("Squash commits before merging", "Never squash commits before merging", True),
        ("The cache is in /var/cache/a", "The cache is in /var/cache/b", True),
        ("Use npm", "Use pnpm, not npm", True),
        ("Use black", "Use ruff, not black", True),
        ("We use Jest", "We use Vitest instead of Jest", True),
        ("The package manager is npm", "The package manager is pnpm", True),
        ("The database is Postgres", "The database is SQLite", True),
        ("The database is Postgres", "The database is PostgreSQL", False),
        ("The build is slow", "The build is flaky", False),
        ("Use npm", "Use pnpm", False),
        ("Use ESLint", "Use Prettier", False),
        ("The backend uses Postgres", "The backend uses Redis", False),
        ("The frontend uses Next.js", "The frontend uses Three.js", False),
        ("The admin API listens on port 8080", "The public API listens on port 9090", False),
        ("The file `a.json` is in the root", "The file `b.json` is in the root", False),
        ("Update `api/deps.lock`", "Update `web/deps.lock`", False),
        ("Prefer named exports over default exports", "Use named exports instead of default exports", False),
    ],
)
def test_only_what_cannot_both_hold_is_labelled(memory, first, second, is_certain):
    memory.remember(first)
    assert bool(memory.remember(second).conflicts) == is_certain


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Run `make test` first", "Run `make test -j4` first"),
        ("Tests time out", "Tests time out in 5s"),
        ("Call the sync job", "Call the sync_job"),
    ],
)
def test_notes_that_differ_in_code_or_a_number_are_no_rewordings(memory, first, second):
    memory.remember(first)
    assert memory.remember(second).duplicates == []


def test_whoever_saves_is_asked_and_can_settle_it(memory):
    memory.remember("Start the simulator: `make simulate`")
    assert (
        "Does it replace one of these?" in run("remember", "Start the simulator: `just simulate`", "--key", "b").stdout
    )
    assert "Does the first replace the second?" in run("check").stdout
    said = tools.run(
        memory, "memory_save", {"action": "remember", "text": "Start the simulator: `task sim`", "key": "c"}
    )
    assert "Does it replace" in said.text
    for key in "bc":
        memory.check("keep", key)
    assert memory.check().possible == []


@pytest.mark.parametrize(
    ("wrong", "typed"),
    [
        ("The API listens on port 8080", "The API listens on port 9090, not 8080"),
        ("The API listens on port 8080", "Actually, the port is 9090, not 8080"),
        ("Format code with black", "no, format code with ruff, not black"),
        ("The database is Postgres", "The database is SQLite"),
        ("Use npm", "Use pnpm"),
        ("Sheets are read by `load_sheet()`", "Sheets are read by `read_sheet()`"),
        ("Squash commits before merging", "Do not squash commits before merging"),
    ],
)
def test_a_correction_takes_the_note_that_it_corrects_out_of_service(memory, wrong, typed):
    others = ["The worker has 8080 slots", "Black glaze is fired twice"]
    for text in (wrong, *others):
        memory.remember(text)
    output = run("correct", typed).stdout
    assert ("It replaces:" in output, wrong in output, "undo" in output) == (True, True, True)
    assert {*texts(memory.show())} == {typed, *others}
    memory.undo()
    assert {*texts(memory.show())} == {wrong, *others}


def test_a_correction_that_may_mean_several_lists_them_and_retires_none(memory):
    meant = {"The admin API listens on port 8080", "The public API listens on port 8080"}
    for text in meant:
        memory.remember(text)
    saved = memory.correct("The API listens on port 9090, not 8080")
    assert ({note.text for note in saved.may_replace}, saved.replaced, memory.status().notes) == (meant, [], 3)


@pytest.mark.parametrize(
    ("note", "typed"),
    [
        ("The API listens on port 8080", "The staging API listens on port 9090"),
        ("The API listens on port 8080", "Invoices are sent on Mondays"),
        ("Use ESLint", "Use prettier"),
        ("Use ESLint in the frontend", "Use Prettier in the frontend"),
        ("Run `eslint` before a commit", "Run `prettier` before a commit"),
        ("Format code with black", "Format code with ruff"),
        ("To release:\n1. Use npm\n2. Tag it", "Use pnpm, not npm"),
    ],
)
def test_a_correction_of_something_else_or_of_a_part_retires_nothing(memory, note, typed):
    memory.remember(note)
    assert memory.correct(typed).replaced == []


def test_a_correction_of_a_note_of_the_users_holds_for_this_project_only(memory, home):
    memory.config("scopes.user", True, global_=True)
    memory.remember("Use npm", scope="user")
    assert (memory.correct("Use pnpm, not npm").note.scope, texts(memory.show())) == ("project", ["Use pnpm, not npm"])
    assert texts(Memory(home.parent / "user").show()) == ["Use npm"]


def test_a_correction_of_the_repositorys_instructions_says_that_those_win(memory, repo):
    commit(repo, {"AGENTS.md": "# Tools\n\n- Use npm\n- Tag releases\n"})
    warning = run("correct", "Use pnpm, not npm").stderr
    assert 'AGENTS.md says "Use npm"' in warning
    assert f"promote {memory.recall(scope='project').notes[0].key} --agents-md" in warning
    assert memory.correct("Invoices are sent on Mondays").warnings == []
