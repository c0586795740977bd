"""A promoted note, until its commit has reached every worktree."""

import pytest

from notewell import Memory
from support import commit, git, hook, injected, served

RULE = "Migrations must be reversible"


@pytest.fixture
def key(memory):
    memory.config("scopes.team", True)
    return memory.remember(RULE, kind="constraint").note.key


@pytest.mark.parametrize("agents_md", [False, True])
@pytest.mark.parametrize("is_added_later", [False, True])
def test_it_stays_in_service_in_other_worktrees(memory, repo, folder, tmp_path, key, agents_md, is_added_later):
    steps = [
        lambda: git(repo, "worktree", "add", "-q", tmp_path / "tree"),
        lambda: memory.promote(key, agents_md=agents_md),
    ]
    for step in steps[::-1] if is_added_later else steps:
        step()
    assert RULE in injected(hook("codex", "SessionStart", cwd=str(tmp_path / "tree")))
    assert injected(hook("codex", "SessionStart", session_id="s2")).count(RULE) == (not agents_md)
    commit(repo, {})
    assert served(Memory(tmp_path / "tree")) == [RULE]
    git(tmp_path / "tree", "merge", "-q", "main")
    assert [note.scope for note in Memory(tmp_path / "tree").show().notes] == ["rules" if agents_md else "team"]
    assert RULE not in (folder / "project.md").read_text()


def test_forgetting_it_meanwhile_takes_both_copies(memory, repo, tmp_path, key):
    git(repo, "worktree", "add", "-q", tmp_path / "tree")
    memory.promote(key)
    assert memory.forget(key).status == "forgotten"
    assert served(memory) + served(Memory(tmp_path / "tree")) == []


def test_a_rule_in_agents_md_goes_on_pausing(memory, repo, key):
    memory.remember(key=key, when='write "irreversible!"')
    memory.promote(key, agents_md=True)
    commit(repo, {})
    assert "when" not in (repo / "AGENTS.md").read_text()
    memory.status()
    assert Memory(session="s").guard(commands=["echo 'irreversible!' > a.rb"]).verdict == "deny"
