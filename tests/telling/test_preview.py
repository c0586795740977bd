"""What the Memory page is given: an agent's next session, where a note came from, and the offer to import."""

import pytest

from notewell import Memory, NotewellError
from notewell.agents import AGENTS
from notewell.fronts.commands import methods
from support import ask, claude_session, commit, everything_in, fill, hook, mark, run

FILES = {
    "AGENTS.md": "# Rules\n\n- Never open a hot kiln\n- Always log each firing\n",
    "CLAUDE.md": "# Rules\n\n- Never stack wet pots\n",
    ".cursor/rules/glaze.mdc": "---\nglobs: glaze/**\n---\n- Always sieve a glaze twice\n",
}


def printed(agent, session="s1"):
    """Gemini CLI gets it with the first prompt."""
    output = hook(agent, "BeforeAgent" if agent == "gemini" else "SessionStart", source="startup", session_id=session)
    return output.get("index") or output.get("additional_context") or output["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("agent", [name for name in AGENTS if name != "claude-desktop"])
def test_the_preview_is_what_the_hook_prints_and_accounts_for_every_note(memory, repo, folder, agent):
    commit(repo, FILES)
    fill(folder, [(f"n{number}", f"Shelf s{number} holds crate c{number}") for number in range(300)])
    Memory(repo, session="chat").record("Look around", mark("The courier is Kestrel", "so be it"))
    preview = memory.index(agent=agent)
    assert memory.why().sessions == []
    assert preview.text == printed(agent)
    counts = {group.reason: group.count for group in preview.left_out}
    assert counts["room"] == preview.omitted > 0
    assert counts["later"] == counts.pop("pending") == 1
    assert len(preview.notes) + sum(counts.values()) == memory.status().notes


def test_the_preview_goes_by_the_variables_of_the_agents_last_hook(memory, repo, monkeypatch):
    commit(repo, {"CLAUDE.md": FILES["CLAUDE.md"]})
    assert [group.files for group in memory.index(agent="opencode").left_out] == [{"CLAUDE.md": 1}]
    with monkeypatch.context() as patch:
        patch.setenv("OPENCODE_DISABLE_CLAUDE_CODE", "1")
        text = printed("opencode")
    assert "wet pots" in text
    assert ask("index", "--agent", "opencode")["text"] == text
    assert ask("index", "--agent", "emacs", code=1)["error"]["code"] == "invalid"


def test_an_imported_note_names_its_file_until_that_name_is_erased(memory, repo, home, tmp_path):
    commit(repo, {"docs/kilns.md": "- Kilns cool for a day\n"})
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "operation blue heron plan.md").write_text("- Glazes are sieved twice\n")
    for path in ("docs", tmp_path / "old"):
        memory.import_(path)
    assert {row.note.imported_from for row in memory.browse().rows} == {
        "docs/kilns.md",
        "old/operation blue heron plan.md",
    }
    memory.forget("operation blue heron", erase=True)
    assert b"operation blue heron" not in everything_in(home)


@pytest.mark.parametrize("text", ["", "  ", ' [when: run "make"]'])
def test_an_empty_text_approves_nothing(memory, repo, text):
    (note,) = Memory(repo, session="chat").record("Look around", mark("The courier is Kestrel", "so be it")).notes
    with pytest.raises(NotewellError) as refusal:
        memory.apply("approve", [note.id], text=text)
    assert refusal.value.code == "invalid"
    assert [each.id for each in memory.review().notes] == [note.id]


def test_an_edited_note_still_leads_to_its_quote(memory, repo):
    said = "stop moving crates by hand"
    (note,) = (
        Memory(repo, session="chat").record(f"Count and {said}", mark("Crates are never moved by hand", said)).notes
    )
    memory.apply("edit", [note.id], text="Crates are only moved by the crane")
    (row,) = memory.browse().rows
    assert row.note.quote == said
    assert row.note.session == "chat"


@pytest.mark.parametrize("answer", ["import", "decline"])
def test_the_offer_stands_until_it_is_answered(repo, home, answer):
    claude_session(repo, "old", "Draw the letterhead.")
    run("on")
    Memory(repo).import_(all=True, dry_run=True)
    assert ask("status")["offer"] == ["1 past session"]
    methods.call(str(home), answer, {"cwd": str(repo), **({"all": True} if answer == "import" else {})})
    assert ask("status")["offer"] == []


def test_an_editor_is_told_what_a_save_contradicts(memory, repo, home):
    memory.remember("The API port is 8080")
    said = "the API port is 9090"
    saved = Memory(repo, session="chat").record(f"Note that {said}", mark("The API port is 9090", said, "fact"))
    (row,) = methods.call(str(home), "shown", {"cwd": str(repo), "change": saved.change})["rows"]
    assert "8080" in row["reason"]
