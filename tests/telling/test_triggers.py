"""Which calls a rule's triggers match."""

import json

import pytest

from notewell import Memory
from notewell.notes.format.ending import Parts, Trigger, parts_of, triggers_in
from support import DATA, commit, git, refused, texts

CASES = json.loads((DATA / "triggers.json").read_text("utf-8"))


def is_paused(command="", session=iter(range(10**6)), **call):  # noqa: B008
    reply = Memory(session=str(next(session))).guard(commands=[command] if command else [], **call)
    return reply.verdict == "deny"


@pytest.mark.parametrize("case", CASES, ids=[case["rule"][:50] for case in CASES])
def test_a_rule_pauses_the_commands_that_break_it_and_no_others(memory, case):
    memory.remember(case["rule"], kind="constraint")
    assert [each for each in case["breaking"] if not is_paused(each)] == []
    assert [each for each in case["harmless"] if is_paused(each)] == []


def test_a_bare_push_is_one_of_the_current_branch(memory, repo):
    memory.remember("Never push to main")
    assert is_paused("git push")
    git(repo, "switch", "-c", "topic")
    assert not is_paused("git push -u origin HEAD")
    assert is_paused("git switch main && git merge topic && git push")


def test_adding_everything_adds_the_file_unless_git_ignores_it(memory, repo):
    memory.remember("Keys stay out of git", when='run "git add .env", run "git commit .env"')
    (repo / ".env").write_text("A=1")
    assert is_paused("git add -A && git commit -m wip")
    git(repo, "add", ".env")
    assert is_paused("git commit -m wip")
    git(repo, "reset")
    (repo / ".gitignore").write_text(".env\n")
    assert not is_paused("git add -A && git commit -m 'Ignore .env'")


def test_existing_spares_a_file_that_git_does_not_have_yet(memory, repo):
    commit(repo, {"db/1.sql": ""})
    (repo / "db/2.sql").write_text("")
    memory.remember("Applied migrations stay as they are", when='edit existing "db/**"')
    assert [is_paused(files=[f"db/{number}.sql"]) for number in (1, 2, 3)] == [True, False, False]


def test_a_new_script_is_looked_into_and_the_projects_own_is_not(memory, repo):
    commit(repo, {"release.sh": "npm publish\n"})
    (repo / "mine.sh").write_text("#!/bin/sh\nnpm publish\n")
    memory.remember("Publish only through release.sh", when='run "npm publish"')
    assert [*map(is_paused, ("./release.sh", "./mine.sh", "bash mine.sh"))] == [False, True, True]


def test_a_message_in_a_file_is_read(memory, repo):
    memory.remember("Commits name a ticket", when='run "git commit" without "SHOP-*"')
    (repo / "good").write_text("SHOP-4 Fix")
    (repo / "bad").write_text("Fix")
    assert [is_paused(f"git commit -F {name}") for name in ("good", "bad")] == [False, True]


def test_a_rule_that_only_names_a_command_comes_with_it_and_pauses_nothing(memory):
    rule = memory.remember("Demande-moi avant `make deploy`", kind="constraint").note.text
    reply = Memory(session="s").guard(commands=["bash -lc 'make deploy'"])
    assert (reply.verdict, texts(reply)) == (None, [rule])


def test_only_text_that_is_added_counts(memory, repo):
    commit(repo, {"src/a.py": "print(1)\n"})
    memory.remember("Log, do not print", when='write "print(" in "src/**"')

    def writes(path, old, new):
        return is_paused(files=[path], texts={path: [old, new]})

    assert writes("src/a.py", "x = 1", "print(x)")
    assert writes("src/a.py", None, "print(1)\nprint(2)")
    assert not writes("src/a.py", None, "x = 1\nprint(1)")
    assert not writes("src/a.py", "print(1)", "print(2)")
    assert not writes("src/a.py", "", "pprint(2)")
    assert not writes("tools/a.py", "", "print(2)")
    assert is_paused("echo 'print(2)' >> src/a.py")


def test_a_rule_holds_in_a_sibling_worktree(memory, repo, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "tree")
    memory.remember("Generated code stays", when='edit "gen/**"')
    assert is_paused(files=[str(tmp_path / "tree/gen/a.py")])


@pytest.mark.parametrize("rule", ["Use uv, not pip", "Always run `pip check` first", "pip is slow on the build host"])
def test_a_rule_that_only_shares_a_word_does_not_even_remind(memory, rule):
    memory.remember(rule, kind="constraint")
    assert texts(memory.remind(commands=["uv pip compile a.in", "grep pip setup.cfg"])) == []


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ('No. [when: run "a [b]"]', Parts("No.", "", 'run "a [b]"')),
        ('No [When: run "a"] [in: ./web/].', Parts("No", "web", 'run "a"')),
        ("Sizes are whole [in: bytes] [when: ready]", Parts("Sizes are whole [in: bytes] [when: ready]")),
        ("Write `[in: folder]`", Parts("Write `[in: folder]`")),
        ("See [in: the wiki] and [[other]]", Parts("See [in: the wiki] and [[other]]")),
    ],
)
def test_the_ending_is_told_from_the_text(text, parts):
    assert parts_of(text) == parts


@pytest.mark.parametrize(
    ("when", "triggers"),
    [
        ("run “a b”, 'c' or edit `d`", [Trigger("run", "a b"), Trigger("run", "c"), Trigger("edit", "d")]),
        ("run git push -f; edit db/**", [Trigger("run", "git push -f"), Trigger("edit", "db/**")]),
        ('write "from "x"", "y" in "a", "b"', [Trigger("write", each, ("a", "b")) for each in ('from "x"', "y")]),
        ('write "x" in "a", write "y"', [Trigger("write", "x", ("a",)), Trigger("write", "y")]),
    ],
)
def test_a_when_is_read_as_people_write_it(when, triggers):
    assert [*triggers_in(when)] == triggers


@pytest.mark.parametrize("when", ["", "git push", 'run ""', 'in "src"', 'delete "x"'])
def test_a_when_that_cannot_be_read_is_refused(memory, when):
    with refused("invalid", "Write it like this") as refusal:
        memory.remember("Never do that", when=when)
    assert refusal.value.code == "invalid"
    assert memory.show().notes == []
