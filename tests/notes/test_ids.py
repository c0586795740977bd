"""An id names one very note, and never falls back to a key or to words."""

import pytest

from notewell import Memory, NotewellError
from notewell.fronts.commands import chat
from support import Rpc, ask, commit, fill, git, run, texts


def code_of(job, *given, **named):
    with pytest.raises(NotewellError) as refusal:
        job(*given, **named)
    return refusal.value.code


@pytest.fixture
def namesakes(memory, folder):
    """The ids of two notes that share the key `port`."""
    fill(folder, [("port", "The shop is on 80"), ("port", "Metrics are scraped hourly")])
    return [note["id"] for note in ask("show")["notes"]]


def test_get_and_forget_take_that_note_and_a_second_forget_takes_no_other(memory, namesakes):
    assert ask("get", "--id", namesakes[1])["note"]["text"] == "Metrics are scraped hourly"
    run("forget", "--id", namesakes[1])
    assert ask("forget", "--id", namesakes[1], code=1)["error"]["code"] == "changed"
    assert texts(memory.show()) == ["The shop is on 80"]


def test_a_correction_retires_that_note_alone(memory, namesakes):
    saved = memory.correct("The shop is on 81", id=namesakes[0])
    assert [note.text for note in saved.replaced] == ["The shop is on 80"]
    assert sorted(texts(memory.show())) == ["Metrics are scraped hourly", "The shop is on 81"]
    memory.undo()
    assert sorted(note.id for note in memory.show().notes) == sorted(namesakes)


def test_a_note_that_was_corrected_is_not_corrected_again_unseen(memory):
    old = memory.remember("The port is 80").note
    correction = memory.correct("The port is 81", id=old.id).note
    assert code_of(memory.correct, "The port is 82", id=old.id) == "changed"
    memory.correct("The port is 82", id=correction.id)
    assert texts(memory.show()) == ["The port is 82"]


def test_forgetting_a_correction_does_not_revive_what_it_retired(memory):
    memory.remember("The port is 80", key="port")
    correction = memory.correct("The port is 81", key="port").note
    memory.forget(id=correction.id)
    assert not memory.show().notes
    memory.restore(id=correction.id)
    assert texts(memory.show()) == ["The port is 81"]


def test_restore_tells_apart_two_trashed_notes_under_one_key(memory):
    ids = []
    for text in ("First thing", "Second thing"):
        ids.append(memory.remember(text, key="k").note.id)
        memory.forget("k")
    assert [note.id for note in memory.trash().notes] == ids[::-1]
    run("restore", "--id", ids[0])
    assert texts(memory.show()) == ["First thing"]
    assert code_of(memory.restore, id=ids[0]) == "changed"


def test_the_inbox_goes_by_id(memory, repo):
    memory.config("capture.review", True)
    first, second = (
        Memory(repo, session="s").record("Go", "MEMORY: Totals are in cents\nMEMORY: Logs rotate daily").notes
    )
    assert memory.get(id=first.id).note.pending
    run("review", "edit", "--id", first.id, "Totals", "are", "in", "pence")
    assert chat.run(memory, f"review edit Logs rotate weekly --id {second.id}").ok
    assert sorted(texts(memory.show())) == ["Logs rotate weekly", "Totals are in pence"]
    assert code_of(memory.review, "reject", id=first.id) == "changed"


def test_check_and_promote_go_by_id(memory, repo, namesakes):
    commit(repo, {"src/old.py": "x = 1\n"})
    stale = memory.remember("The entry point is src/old.py").note
    git(repo, "mv", "src/old.py", "src/new.py")
    run("check", "fix", "--id", stale.id)
    assert "The entry point is src/new.py" in texts(memory.show())
    run("promote", "--id", namesakes[0], "--agents-md")
    assert "The shop is on 80" in (repo / "AGENTS.md").read_text()
    assert "Metrics are scraped hourly" in texts(memory.show())


@pytest.mark.parametrize(
    "command", ["get", "correct new", "forget", "restore", "review approve", "check keep", "promote"]
)
def test_an_id_is_never_taken_for_a_key_or_for_words(memory, command):
    memory.remember("The word is widget", key="widget")
    assert ask(*command.split(), "--id", "widget", code=1)["error"]["code"] == "not_found"
    assert texts(memory.show()) == ["The word is widget"]


def test_an_id_ends_with_its_text_and_outlives_the_index(memory, repo):
    first = memory.remember("Version one", key="k").note
    memory.rebuild()
    with Rpc() as rpc:
        assert rpc.call("memory/get", cwd=str(repo), id=first.id)["note"]["id"] == first.id
    memory.remember("Version two", key="k")
    assert code_of(memory.forget, id=first.id) == "changed"
    assert code_of(memory.get, "k", id=first.id) == "invalid"
    assert "Missing argument" in run("get", code=2).stderr


def test_erase_takes_the_note_that_an_id_names_in_the_trash(memory):
    note = memory.remember("Zanzibar signs in March").note
    memory.forget(id=note.id)
    assert memory.forget(id=note.id, erase=True).status == "erased"
    assert not memory.trash().notes
