"""Saving, correcting, forgetting and taking it back."""

import json

import pytest

from notewell import Memory, NotewellError
from support import DATA, LENGTHY, fill, make_repo, refused, texts

PAIRS = json.loads((DATA / "note-pairs.json").read_text())


def test_notes_that_start_alike_are_both_kept(memory):
    billing = memory.remember("The integration tests for the billing module need Docker")
    search = memory.remember("The integration tests for the search module need a GPU")
    assert billing.note.key == "the_integration_tests_for_the"
    assert search.note.key == "the_integration_tests_for_the_search"
    assert [note.key for note in search.similar] == [billing.note.key]
    assert len(memory.show().notes) == 2


@LENGTHY
def test_no_distinct_or_conflicting_pair_loses_a_text(memory):
    for pair in (pair for pair in PAIRS if pair["relation"] != "same"):
        memory.remember(pair["a"])
        memory.remember(pair["b"])
        assert {pair["a"], pair["b"]} <= set(texts(memory.show()))


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("Never log card numbers.", "NEVER  LOG CARD NUMBERS!", "known"),
        ("Use `pnpm e2e` here.", "Use pnpm e2e here", "known"),
        ('Don\'t call "x".', "Don’t call 'x'", "known"),
        ("Run ls -r", "Run ls -R", "saved"),
        ("See src/App.py", "See src/app.py", "saved"),
        ("Run git add .", "Run git add", "saved"),
        ("We use C++", "We use C", "saved"),
        ("Call `Make`", "Call `make`", "saved"),
        ("Keep it < 5", "Keep it > 5", "saved"),
        ("🚀", "🔥", "saved"),
        ('Run echo "$X"', "Run echo '$X'", "saved"),
        ("Split with `cut -d ' '`", "Split with `cut -d '  '`", "saved"),
        ("if x:\n    a\nb", "if x:\n    a\n    b", "saved"),
    ],
)
def test_only_the_same_statement_is_known(memory, first, second, status):
    memory.remember(first)
    assert memory.remember(second).status == status


def test_an_explicit_key_replaces_and_shows_the_old_text(memory):
    first = memory.remember("We use npm", key="Package Manager", kind="decision")
    second = memory.remember("We use pnpm", key="package_manager")
    assert (second.status, second.note.kind, second.note.created) == ("updated", "decision", first.note.created)
    assert [note.text for note in second.replaced] == ["We use npm"]
    assert texts(memory.show()) == ["We use pnpm"]


@pytest.mark.parametrize(
    "text",
    ["word " * 300 + "end", "  if x:\n    y\n\n- a :: b\n## Facts", "---\na: b\n---\nc", "a\u2028b"],
    ids=range(4),
)
@pytest.mark.parametrize("key", ["long", "../../escape", ".env", "con"])
def test_long_text_is_kept_whole_in_a_topic(memory, folder, text, key):
    saved = memory.remember(text, key=key, kind="decision").note
    memory.rebuild()
    note = memory.get(key).note
    assert (note.key, note.text, note.kind) == (saved.key, text, "decision")
    assert [str(path) for path in (folder / "topics").glob("[!.]*.md")] == [note.path]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("x " * 140_000, "256 KB"), (" \n", "empty"), ("a\0b", "NUL"), ("\ud800", "Unicode")],
    ids=range(4),
)
def test_text_that_cannot_be_kept_whole_is_refused(memory, text, cause):
    with pytest.raises(NotewellError, match=cause):
        memory.remember(text)
    assert not memory.show().notes


def test_a_correction_retires_its_note_until_undone(memory, folder):
    memory.remember("Tide tables are cached for six hours", key="ttl")
    memory.correct("Tide tables are cached for two hours", key="ttl")
    assert texts(memory.recall("six hours tide")) == ["Tide tables are cached for two hours"]
    assert "six" not in memory.index().text + (folder / "MEMORY.md").read_text()
    assert "six" in (folder / "project.md").read_text()
    memory.undo()
    assert texts(memory.recall("tide")) == ["Tide tables are cached for six hours"]
    assert "six" in memory.index().text


def test_a_note_and_its_correction_count_as_one(memory, folder):
    memory.remember("The port is 3000", key="port")
    memory.correct("The port is 4000", key="port")
    memory.correct("The port is 5000", key="port")
    assert texts(memory.recall("port")) == ["The port is 5000"]
    assert "4000" not in (folder / "corrections.md").read_text()
    assert len(memory.forget("3000").removed) == 2
    memory.restore("port")
    assert texts(memory.show()) == ["The port is 5000"]
    assert len(memory.remember("The port is 6000", key="port").replaced) == 2
    assert [(note.kind, note.text) for note in memory.show().notes] == [("fact", "The port is 6000")]
    assert "port" not in (folder / "corrections.md").read_text()


def test_a_correction_without_a_key_outranks_what_it_resembles(memory):
    old = memory.remember("The staging host is beacon").note
    reply = memory.correct("The staging host is called pharos since the move, not the old one")
    assert [note.key for note in reply.similar] == [old.key]
    assert texts(memory.recall("staging host beacon")) == [reply.note.text, old.text]


def test_a_mistyped_key_is_pointed_out(memory):
    memory.remember("The port is 3000", key="api_port")
    assert "Did you mean api_port?" in memory.correct("The port is 4000", key="api_prot").warnings[0]


def test_forget_takes_one_match_and_lists_several(memory):
    for text in ("Billing tests need Docker", "Search tests need a GPU", "Pull the latest image"):
        memory.remember(text)
    several = memory.forget("tests need")
    assert (several.status, len(several.matches), len(memory.show().notes)) == ("ambiguous", 2, 3)
    with refused("not_found"):
        memory.forget("late")
    assert memory.forget("gpu search").removed[0].text == "Search tests need a GPU"
    assert memory.forget("billing tests need docker.").removed[0].text == "Billing tests need Docker"
    assert texts(memory.trash()) == ["Billing tests need Docker", "Search tests need a GPU"]
    memory.restore("search_tests_need_a_gpu")
    assert texts(memory.trash()) == ["Billing tests need Docker"]


def test_forget_all_is_one_step_to_undo(memory):
    memory.remember("Alpha needs Docker")
    memory.remember("Beta needs Docker")
    assert len(memory.forget("docker", all=True).removed) == 2
    memory.undo()
    assert len(memory.show().notes) == 2


def test_restoring_never_overwrites_a_newer_note(memory):
    memory.remember("Old", key="k")
    memory.forget("k")
    memory.remember("New", key="k")
    restored = memory.restore("k")
    assert restored.added[0].key == "k_2"
    assert "back as k_2" in restored.warnings[0]
    assert sorted(texts(memory.show())) == ["New", "Old"]


def test_undo_walks_back_and_refuses_a_changed_note(memory, folder):
    first = memory.remember("One", key="k")
    memory.remember("Two", key="k")
    with refused("changed"):
        memory.undo(first.change)
    memory.undo()
    assert texts(memory.show()) == ["One"]
    memory.undo()
    assert texts(memory.show()) == []
    memory.remember("Three", key="k")
    (folder / "project.md").write_text("- k :: Edited by hand\n")
    with refused("changed"):
        memory.undo()
    assert texts(memory.show()) == ["Edited by hand"]


def test_the_log_says_who_where_and_what(memory, repo, folder):
    Memory(repo, source="tool:codex", session="s1").remember("One", key="k")
    (folder / "project.md").write_text("- k :: Two\n")
    edit, save = memory.log().changes
    assert (save.source, save.session, save.branch) == ("tool:codex", "s1", "main")
    assert (edit.source, edit.edits[0].before.text, edit.edits[0].after.text) == ("file", "One", "Two")


def test_a_note_deleted_by_hand_is_in_the_trash(memory, folder):
    memory.remember("Keep me", key="k")
    (folder / "project.md").write_text("")
    assert texts(memory.trash()) == ["Keep me"]


def test_provenance_survives_an_editor_that_empties_the_file_first(memory, folder):
    memory.remember("Mine", key="k")
    content = (folder / "project.md").read_text()
    (folder / "project.md").write_text("")
    memory.status()
    (folder / "project.md").write_text(content)
    assert memory.get("k").note.source == "api"


def test_an_ambiguous_key_lists_its_matches(memory, folder):
    fill(folder, [("k", "First"), ("k", "Second")])
    for attempt in (lambda: memory.get("k"), lambda: memory.remember("Third", key="k")):
        with refused("ambiguous", r"First.*Second"):
            attempt()
    memory.forget("First")
    assert memory.get("k").note.text == "Second"


def test_off_stops_serving_and_deletes_nothing(memory, folder):
    memory.remember("Alpha")
    memory.remember("Beta")
    memory.off()
    for attempt in (lambda: memory.recall("alpha"), memory.index, lambda: memory.remember("Gamma")):
        with refused("off"):
            attempt()
    memory.forget("beta")
    assert texts(memory.show()) == ["Alpha"]
    assert "Beta" not in (folder / "MEMORY.md").read_text()


def test_purge_needs_its_word_and_leaves_memory_off(memory, folder):
    memory.remember("Alpha")
    with refused("unconfirmed"):
        memory.purge()
    assert memory.purge("confirm").purged
    assert not memory.status().enabled
    assert not list(folder.parent.iterdir())
    memory.on()
    assert not memory.recall("alpha").notes
    assert not memory.trash().notes


def test_projects_do_not_see_each_other(memory, tmp_path):
    memory.remember("Only in the shop")
    other = Memory(make_repo(tmp_path / "other"))
    other.on()
    assert not other.recall("shop").notes
    assert [project.project for project in other.projects().projects] == [
        str(tmp_path / "other"),
        str(tmp_path / "shop"),
    ]


def test_a_sentence_never_forgets_the_note_that_shares_its_slug(memory):
    memory.remember("Use C++ for the core")
    with refused("not_found"):
        memory.forget("Use C# for the core")
    memory.remember("Makefiles need them", key="use_tabs")
    memory.remember("Use tabs.")
    assert memory.forget("Use tabs").removed[0].text == "Use tabs."
    assert memory.forget("Use tabs").removed[0].text == "Makefiles need them"


def test_languages_that_differ_by_a_sign_have_keys_of_their_own(memory):
    assert [memory.remember(f"About {key}", key=key).note.key for key in ("c", "c++", "C#")] == ["c", "cpp", "csharp"]


def test_a_known_text_says_that_its_new_key_or_kind_was_not_taken(memory):
    memory.remember("We shard by tenant?", kind="question")
    assert memory.remember("We shard by tenant.", kind="decision").status == "saved"
    memory.remember("Use pnpm")
    assert "stays a fact under use_pnpm" in memory.remember("Use pnpm", kind="constraint").warnings[0]


def test_items_under_a_bullet_belong_to_it(memory, folder):
    (folder / "project.md").write_text("## Constraints\n- Never do these:\n  - force push\n  - k :: its own note\n")
    assert sorted(texts(memory.show())) == ["Never do these: - force push", "its own note"]


def test_the_index_says_when_corrections_could_not_be_read(memory, folder):
    (folder / "corrections.md").write_bytes(b"- port :: caf\xe9\n")
    assert "corrections.md could not be read" in memory.index().text
