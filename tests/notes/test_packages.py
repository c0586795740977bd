"""Monorepos: notes that belong to a folder."""

import pytest

from notewell import Memory
from support import commit, mark, refused, served, texts

WEB, API = "We use vitest here, not jest.", "We use jest here, not vitest."


@pytest.fixture
def at(memory, repo):
    commit(repo, {f"packages/{name}/{file}": "{}" for name in ("web", "api") for file in ("package.json", "src/a.ts")})
    commit(repo, {"docs/a.md": ""})
    numbers = iter(range(1000))
    return lambda folder: Memory(repo / folder, session=f"s{next(numbers)}")


def folders(memory):
    return {note.statement: note.folder for note in memory.show().notes}


def test_a_rule_that_is_dictated_in_a_package_is_labelled_and_replaces_no_others(memory, at):
    at("packages/web/src").record(WEB, "Done.")
    at("packages/api").record(API, "Done.")
    at("docs").record("Never push to main.", "Done.")
    assert folders(memory) == {WEB: "packages/web", API: "packages/api", "Never push to main.": ""}
    assert memory.check().conflicts == []
    ours, theirs = (line for line in at("packages/web").index().text.splitlines() if ":: We use" in line)
    assert ours.endswith(WEB)
    assert theirs.startswith("- (said in packages/api;")


def test_the_same_rule_can_be_said_of_two_packages(memory, at):
    for name in ("web", "api"):
        at(f"packages/{name}").record(WEB, "Done.")
    assert sorted(note.folder for note in memory.show().notes) == ["packages/api", "packages/web"]


@pytest.mark.parametrize(
    ("cwd", "ending", "folder"),
    [
        ("packages/web", "", "packages/web"),
        ("packages/web", " [in: .]", ""),
        (".", " [in: packages/api/]", "packages/api"),
        (".", " [in: the frontend]", ""),
    ],
)
def test_the_agent_says_how_far_a_rule_reaches(memory, at, cwd, ending, folder):
    at(cwd).record(WEB, mark("Tests use vitest, not jest", WEB) + ending)
    assert folders(memory) == {"Tests use vitest, not jest": folder}


def test_an_agent_in_a_package_is_told_so(at):
    assert "You are in packages/web" in at("packages/web/src").index().text
    assert "You are in" not in at("docs").index().text


def test_a_change_of_mind_reaches_only_its_own_package(memory, at):
    web = memory.remember("Tests use vitest", folder="packages/web").note
    said = "Switch the tests to jest"
    at("packages/api").record(said, mark("Tests use jest", said, replaces=web.key))
    at("packages/api").correct("Tests use mocha, not vitest")
    assert web.text in served(memory)
    said = "Switch the tests to ava"
    at("packages/web").record(said, mark("Tests use ava", said, replaces=web.key))
    assert web.text not in served(memory)
    assert folders(memory)["Tests use ava"] == "packages/web"


def test_an_exception_for_one_package_leaves_the_repositorys_rule(memory, at):
    whole, said = memory.remember("Tests use vitest").note, "In the api, tests use jest"
    at(".").record(said, mark("Tests use jest", said, replaces=whole.key) + " [in: packages/api]")
    assert folders(memory) == {"Tests use vitest": "", "Tests use jest": "packages/api"}


def test_a_correction_by_key_stays_in_its_package(memory, at):
    key = at("packages/web").remember("Tests use vitest", folder=".").note.key
    assert memory.correct("Tests use ava", key=key).note.folder == "packages/web"


def test_a_packages_rule_pauses_only_what_is_done_there(memory, at):
    memory.remember("No jest", folder="packages/web", when='run "jest", edit "src/**", run "git push"')

    def is_paused(cwd, command):
        return at(cwd).guard(commands=[command]).verdict == "deny"

    assert is_paused("packages/web", "npx jest")
    assert is_paused(".", "cd packages/web && npx jest")
    assert is_paused(".", "npx jest packages/web")
    assert is_paused(".", "rm packages/web/src/a.ts")
    assert is_paused("packages/api", "git push")
    assert not is_paused("packages/api", "npx jest; rm src/a.ts")
    assert not is_paused(".", "rm src/a.ts")


def test_what_was_dictated_in_a_package_spares_only_the_others(memory, at):
    at("packages/web").record("Never run terraform apply.", "Done.")
    verdicts = [at(each).guard(commands=["terraform apply"]).verdict for each in (".", "packages/web", "packages/api")]
    assert verdicts == ["deny", "deny", None]


def test_a_packages_note_that_was_not_given_comes_with_its_files(memory, at):
    note, agent = memory.remember("Prices are in cents", folder="packages/api").note, at(".")
    calls = ["packages/web/src/a.ts", "packages/api/src/a.ts", "packages/api/package.json"]
    assert [texts(agent.guard(reads=[each])) for each in calls] == [[], [note.text], []]


@pytest.mark.parametrize("folder", ["packages/nope", "..", "docs/a.md"])
def test_a_folder_that_is_not_the_projects_is_refused(memory, at, folder):
    with refused("invalid", "no folder of this project"):
        memory.remember("Prices are in cents", folder=folder)
