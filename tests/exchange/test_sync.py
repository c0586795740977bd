"""One memory on two machines, through a bare repository."""

import json
import shutil
import time

import pytest

from machines import World, all_in, settle
from notewell import Memory, NotewellError
from notewell.exchange.sync import digests
from notewell.notes.format.model import timestamp
from notewell.sessions.handoff import handoff
from support import commit, everything_in, git, json_lines, make_repo, run, served, snapshot, texts

RULE = "Never deploy the shop on a Friday afternoon"


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def laptop(world):
    return world.machine("laptop")


@pytest.fixture
def desktop(world):
    return world.machine("desktop")


def refusal(call, *arguments, **options):
    with pytest.raises(NotewellError) as raised:
        call(*arguments, **options)
    return raised.value


def plant(world, files):
    """Puts a made-up machine's snapshot beside the first that is there."""
    branch = world.branches()[0][:-12] + "0" * 12
    git(make_repo(world.top / "planted", files), "push", "-q", "--force", world.remote, f"HEAD:{branch}")


def test_edits_corrections_and_forgets_travel_and_each_machine_has_one_commit(world, laptop, desktop):
    for key, text in {"port": "The port is 80", "db": "We use MySQL", "old": "The cache is cold"}.items():
        laptop.remember(text, key=key)
    laptop.remember(RULE, kind="constraint", when='run "deploy"')
    settle(laptop, desktop)
    desktop.remember("The port is 8080", key="port")
    desktop.correct("We use SQLite", key="db")
    laptop.forget("old")
    settle(laptop, desktop)
    assert sorted(served(laptop)) == [f'{RULE} [when: run "deploy"]', "The port is 8080", "We use SQLite"]
    assert laptop.notes() == desktop.notes()
    assert "- port :: The port is 8080\n" in (laptop.folder / "project.md").read_text()
    assert texts(desktop.trash()) == ["The cache is cold"]
    assert desktop.session("s").guard(commands=["deploy"]).verdict == "deny"
    assert [git(world.remote, "rev-list", "--count", branch) for branch in world.branches()] == ["1", "1"]


def test_a_topic_travels_with_its_front_matter(laptop, desktop):
    (laptop.folder / "topics").mkdir()
    for owner in ("platform", "payments"):
        (laptop.folder / "topics" / "release.md").write_text(f"---\nowner: {owner}\n---\nTag it.\nPush the tag.\n")
        settle(laptop, desktop)
        (there,) = (desktop.folder / "topics").iterdir()
        assert (there.name, there.read_text().splitlines()[1]) == ("release.md", f"owner: {owner}")


@pytest.mark.parametrize("change", ["remember", "correct"])
def test_two_changes_to_one_note_keep_both_labelled_until_one_is_chosen(laptop, desktop, change):
    laptop.remember("Deploys go out weekly", key="deploys")
    settle(laptop, desktop)
    laptop.remember("Ask the release captain first", key="deploys")
    getattr(desktop, change)("Every green build ships", key="deploys")
    laptop.sync()
    assert texts(desktop.sync()) == ["Ask the release captain first"]
    settle(laptop, desktop)
    for machine in (laptop, desktop):
        assert sorted(served(machine)) == ["Ask the release captain first", "Every green build ships"]
        assert machine.index().text.count("conflicts with deploys") == 2
        assert len(machine.check().conflicts) == 1
    laptop.forget("release captain")
    settle(laptop, desktop)
    assert (served(desktop), "conflicts" in desktop.index().text) == (["Every green build ships"], False)


def test_an_edit_outlives_a_forget_that_did_not_know_of_it(laptop, desktop):
    laptop.remember("The port is 80", key="port")
    settle(laptop, desktop)
    laptop.forget("port")
    desktop.remember("The port is 8080", key="port")
    settle(laptop, desktop)
    assert served(laptop) == served(desktop) == ["The port is 8080"]


@pytest.mark.parametrize("forgetter", [0, 1])
def test_a_forgotten_note_stays_gone_although_a_conflict_gave_it_another_key(world, laptop, desktop, forgetter):
    machines, said = [laptop, desktop], ["Ask the release captain first", "Every green build ships"]
    for machine, text in zip(machines, said, strict=True):
        machine.sync()
        machine.remember(text, key="deploys")
    machines[forgetter].sync()
    machines[1 - forgetter].sync()
    machines[forgetter].forget(said[forgetter])
    settle(*machines)
    assert served(laptop) == served(desktop) == [said[1 - forgetter]]


def test_a_forgotten_note_stays_gone_although_an_erase_gave_it_another_key(laptop, desktop):
    key = laptop.remember("The walrus code is under the mat").note.key
    for text, number in [("The cook has another", 2), ("The porter has a spare", 3)]:
        laptop.remember(text, key=f"{key}_{number}")
    settle(laptop, desktop)
    desktop.forget("The cook has another")
    laptop.forget(key, erase=True)
    settle(laptop, desktop)
    assert served(laptop) == served(desktop) == ["The porter has a spare"]


@pytest.mark.parametrize("is_note", [True, False])
def test_an_erase_reaches_words_that_stand_only_in_the_record_of_another_machine(world, laptop, desktop, is_note):
    session = desktop.session("there")
    for number in range(12):
        answer = f"{'I looked at it. ' * 60}{RULE}, they say." if number == 5 else "Done."
        session.record(f"Rename module {number}, please.", answer, files=["a.py"])
    laptop.remember(RULE) if is_note else laptop.session("here").record(f"Is it true? {RULE}.", "Yes.", files=["a.py"])
    desktop.sync()
    assert b"afternoon" not in world.reachable()
    desktop.remember(f"Said the captain: {RULE}, or else", key="captain")
    laptop.sync()
    laptop.forget(RULE, erase=True)
    laptop.sync()
    assert any("inside 1 other note" in warning for warning in [*desktop.sync().warnings, *desktop.status().warnings])
    assert b"afternoon" not in everything_in(desktop.folder / ".internal" / "record")
    assert texts(desktop.recall("captain")) == [f"Said the captain: {RULE}, or else"]


def say_in_passing(machine, words):
    """In the middle of a session, where its digest does not have them."""
    for number in range(12):
        answer = f"{'I looked at it. ' * 60}{words}, they say." if number == 5 else "Done."
        machine.session(machine.home.parent.name).record(f"Rename module {number}, please.", answer, files=["a.py"])


def test_an_erase_of_a_long_text_reaches_its_end_on_another_machine(laptop, desktop):
    words = (
        " ".join(f"{size} {thing}" for size in ("big", "small", "old", "new") for thing in RULE.split()) + " Zanzibar"
    )
    for machine in (laptop, desktop):
        say_in_passing(machine, words)
    settle(laptop, desktop)
    assert b"Zanzibar" in all_in(desktop.home)
    laptop.forget(words, erase=True)
    settle(laptop, desktop)
    assert b"Zanzibar" not in all_in(desktop.home)


def test_an_erase_of_a_user_note_reaches_the_projects_of_a_machine_that_never_had_it(laptop, desktop):
    for machine in (laptop, desktop):
        machine.config("scopes.user", "true", global_=True)
    say_in_passing(desktop, RULE)
    settle(laptop, desktop)
    laptop.remember(RULE, scope="user")
    laptop.sync()
    laptop.forget(RULE, erase=True)
    settle(laptop, desktop)
    assert b"afternoon" not in all_in(desktop.home)


def test_an_erase_from_elsewhere_cuts_into_no_other_word(laptop, desktop):
    other = "Then use the cached wheels, and reuse the cache folder."
    desktop.session("s").record(f"Set up the build. Use the cache. {other}", "Done.", files=["a.py"])
    laptop.sync()
    laptop.remember("Use the cache", key="it")
    laptop.forget("it", erase=True)
    laptop.sync()
    desktop.sync()
    assert f"[redacted]. {other}" in desktop.show().digests[0].summary


def test_a_note_outlasts_a_conflict_on_a_machine_that_has_only_a_redacted_copy(laptop, desktop):
    original, rival = "Write to ops@shop.test for access", "Ask the release captain"
    laptop.config("privacy.pii", "true")
    desktop.remember(original, key="access")
    laptop.remember(rival, key="access")
    settle(desktop, laptop)
    assert sorted(served(desktop)) == [rival, original]
    assert sorted(served(laptop)) == [rival, "Write to [redacted] for access"]


def test_a_forget_from_elsewhere_holds_in_the_session_that_the_note_came_from(laptop, desktop):
    laptop.session("s").record(f"Add paging to the list. {RULE}.", "Done.", files=["a.py"])
    settle(laptop, desktop)
    desktop.forget("Friday")
    settle(desktop, laptop)
    laptop.session("s").record("Now the footer, please", "Done.", files=["b.py"])
    assert ("Friday" in laptop.show().digests[0].summary, laptop.recall("Friday").turns) == (False, [])


def test_notes_that_both_had_before_are_one_and_those_that_begin_alike_are_no_rivals(laptop, desktop):
    for machine, end in ((laptop, "fixtures"), (desktop, "screenshots")):
        machine.remember(RULE)
        machine.remember(f"The folder named test data holds {end}")
    settle(laptop, desktop)
    assert laptop.notes() == desktop.notes()
    assert (len(served(laptop)), ".other-" in laptop.index().text) == (3, False)


def test_what_arrives_is_announced_and_can_be_undone(laptop, desktop):
    laptop.remember(RULE)
    laptop.sync()
    said = run("sync", "--home", desktop.home, cwd=desktop.repo).stdout
    assert RULE in said
    run("undo", "--home", desktop.home, cwd=desktop.repo)
    settle(desktop, Memory(laptop.repo, home=laptop.home, source="hook:codex"))
    assert served(desktop) == served(laptop) == []
    assert "From another machine: 1 note to the trash" in " ".join(laptop.status().warnings)


def test_what_arrives_passes_the_filter_of_this_machine(world, laptop, desktop):
    key = "sk-" + "T3BlbkFJx7Qm2Lp9Zr4Vt8Kd1Nw6Hs5Yc0Ue3Ga"
    desktop.config("privacy.pii", True)
    Memory(laptop.repo, home=laptop.home, source="terminal").allow(key)
    laptop.remember(f"The sample key in the docs is {key}")
    laptop.remember("Invoices go to billing@corner-shop.de")
    laptop.sync()
    assert "seems to hold a secret" in desktop.sync().warnings[0]
    assert served(desktop) == ["Invoices go to [redacted]"]
    assert not any(each in all_in(desktop.home) for each in (key.encode(), b"billing@"))
    settle(laptop, desktop)
    assert len(served(laptop)) == 2
    assert "Invoices go to billing@corner-shop.de" in served(laptop)
    Memory(desktop.repo, home=desktop.home, source="terminal").allow(key)
    assert (len(desktop.sync().notes), desktop.status().warnings) == (1, [])


@pytest.mark.parametrize("text", [RULE, "Zanzibar"])
@pytest.mark.parametrize("is_forgotten", [False, True])
def test_an_erase_reaches_every_home_and_the_branch_of_a_machine_that_is_gone(
    world, laptop, desktop, text, is_forgotten
):
    container = world.machine("container")
    desktop.remember(text, key="it")
    desktop.session("s").record("What do we know of deploys here?", f"{text}.", files=["a.py"])
    container.remember("Only the container knew this")
    settle(desktop, container, laptop)
    shutil.rmtree(container.home)
    if is_forgotten:
        laptop.forget("it")
        settle(laptop, desktop)
    assert "The host may keep" in " ".join(laptop.forget("it", erase=True).warnings)
    word = text.split()[-1].lower().encode()
    assert word not in all_in(laptop.home).lower()
    laptop.sync()
    assert word not in world.reachable().lower()
    assert desktop.sync().erased
    assert word not in (all_in(desktop.home) + world.reachable()).lower()
    assert served(desktop) == texts(world.machine("new").sync()) == ["Only the container knew this"]


def test_an_erase_takes_a_copy_that_was_said_elsewhere_but_not_one_said_after_it(laptop, desktop):
    laptop.sync()
    laptop.remember(RULE)
    desktop.remember(RULE, key="friday")
    desktop.sync()
    laptop.forget(RULE, erase=True)
    settle(laptop, desktop)
    assert b"afternoon" not in all_in(laptop.home) + all_in(desktop.home)
    desktop.remember(RULE)
    settle(desktop, laptop)
    assert served(laptop) == served(desktop) == [RULE]


@pytest.mark.parametrize("query", ["marmalade7", "long-session"])
def test_an_erase_of_a_text_or_a_session_reaches_the_record_that_it_came_from(world, laptop, desktop, query):
    desktop.session("long-session").record("Rename the marmalade7 module, please.", "Renamed it.", files=["a.py"])
    settle(desktop, laptop)
    assert b"marmalade7" in all_in(laptop.home)
    laptop.forget(query, erase=True)
    settle(laptop, desktop)
    assert b"marmalade7" not in all_in(laptop.home) + all_in(desktop.home) + world.reachable()


@pytest.mark.parametrize("skew", [0, 86400, -86400])
def test_the_hand_off_travels_whatever_the_clock_and_the_worktree(laptop, desktop, skew, monkeypatch):
    desktop.session("old").record("Repaint the front page in blue.", "Painted.", files=["page.css"])
    desktop.sync()
    git(laptop.repo, "worktree", "add", "-q", "--detach", elsewhere := laptop.repo.with_name("side"))
    with monkeypatch.context() as patch:
        patch.setattr(handoff, "timestamp", lambda: timestamp(time.time() + skew))
        patch.setattr(digests, "moment", lambda stamp: min(stamp, timestamp(time.time() + skew)))
        laptop.sync()
        Memory(elsewhere, home=laptop.home, session="new").record(
            "Move the invoices to the new table.", "Half are moved.", files=["move.py"]
        )
        laptop.sync()
    waiting = desktop.session("next")
    assert "invoices" not in waiting.context(moment="start").text
    desktop.sync()
    assert "The last session:\n- " in (told := waiting.context("continue").text)
    assert "Move the invoices" in told
    assert "invoices" not in waiting.context("Go on.").text
    index = desktop.index().text
    assert index.index("Move the invoices") < index.index("Repaint")


def test_a_session_that_has_its_index_hears_once_of_what_arrives(laptop, desktop):
    laptop.remember("The port is 80", key="port")
    settle(laptop, desktop)
    (session := desktop.session("s")).context(moment="start")
    laptop.forget("port")
    laptop.remember(RULE)
    settle(laptop, desktop)
    told = session.remind(commands=["ls"]).text
    assert (RULE in told, "under these keys: port" in told) == (True, True)
    assert session.context("Tidy the cart.").text == ""


def test_user_notes_travel_between_projects_and_machines(laptop, desktop):
    for machine in (laptop, desktop):
        machine.config("scopes.user", True, global_=True)
    laptop.remember("Answer in short sentences, always", scope="user", key="style")
    settle(laptop, desktop)
    assert "short sentences" in (desktop.home / "user" / "project.md").read_text()
    desktop.forget("style", erase=True)
    settle(desktop, laptop)
    assert b"short sentences" not in all_in(laptop.home) + all_in(desktop.home)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"notewell.json": '{"format": 2}'}, "newer Notewell"),
        ({"README.md": "Hello"}, "damaged"),
        ({"notewell.json": '{"format": 1, "erases": {}}', "zz.jsonl": '{"tag": "cut sho'}, "damaged"),
        ({"notewell.json": '{"format": 1, "erases": {}}', "zz.jsonl": '{"session": "s", "version": ["1"]}'}, "damaged"),
    ],
)
def test_a_damaged_or_newer_snapshot_is_refused_whole(world, laptop, files, cause):
    laptop.remember(RULE)
    laptop.sync()
    (tag,) = (json.loads(line)["tag"] for line in world.reachable().splitlines() if line.startswith(b'{"tag"'))
    plant(world, {"00.jsonl": json.dumps({"gone": tag}), **files})
    before = (laptop.folder / "project.md").read_bytes()
    assert cause in str(refusal(laptop.sync))
    assert cause in laptop.status().sync.error
    assert (laptop.folder / "project.md").read_bytes() == before


def test_a_file_that_cannot_be_read_is_not_taken_for_forgotten_notes(laptop, desktop):
    laptop.remember(RULE, kind="fact")
    settle(laptop, desktop)
    for content in (b"", b"- caf\xe9\n"):
        (laptop.folder / "project.md").write_bytes(content)
        assert refusal(laptop.sync).code == "remote"
        desktop.sync()
        assert served(desktop) == [RULE]


def test_a_copied_home_and_a_lost_ledger_lose_nothing(world, laptop, desktop):
    laptop.remember(RULE)
    settle(laptop, desktop)
    shutil.copytree(laptop.home, copy := laptop.home.with_name("copy"))
    twin = type(laptop)(laptop.repo, copy)
    shutil.rmtree(desktop.folder / ".internal")
    for machine, text in ((laptop, "Tea is at four"), (twin, "Lunch is at noon"), (desktop, "Doors shut by nine")):
        machine.remember(text)
    settle(laptop, twin, desktop)
    assert laptop.notes() == twin.notes() == desktop.notes()
    assert len(served(twin)) == 4


def test_offline_it_says_why_and_catches_up_later(world, laptop, desktop):
    laptop.sync()
    succeeded = laptop.status().sync.succeeded
    away = world.remote.rename(world.top / "away")
    laptop.remember(RULE)
    where = ("--home", laptop.home, "--project", laptop.repo)
    assert "could not reach the sync remote" in run("sync", *where, code=1).stderr
    assert laptop.status().sync.succeeded == succeeded
    assert "It fails now. Git could not reach" in run("status", *where).stdout
    assert "problem sync" in run("doctor", *where, code=1).stdout
    away.rename(world.remote)
    settle(laptop, desktop)
    assert (served(desktop), laptop.status().sync.error) == ([RULE], None)
    assert "ok      sync" in run("doctor", *where).stdout


def test_setting_it_says_what_is_sent_and_refuses_the_projects_own_remote(world, laptop):
    said = run("config", "--global", "sync.remote", world.remote, "--home", laptop.home, cwd=laptop.repo).stdout
    assert all(words in said for words in ("digests", "not encrypted", "records"))
    git(laptop.repo, "remote", "add", "hub", "git@git.example.test:team/shop.git")
    before = snapshot(laptop.home)
    own = [world.code, laptop.repo, "https://git.example.test/Team/shop/", "ssh://git@git.example.test:22/team/shop"]
    odd = ["--upload-pack=touch x", "ext::sh -c x", "../memory.git", "https://me:hunter2@git.example.test/m.git"]
    for url in [*own, *odd]:
        assert refusal(laptop.config, "sync.remote", str(url), global_=True).code in ("invalid", "secret")
    assert snapshot(laptop.home) == before
    git(laptop.repo, "remote", "add", "later", world.remote)
    assert "keeps its code" in str(refusal(laptop.sync))
    assert world.branches() == []


def test_a_fork_is_another_project_and_a_shallow_clone_is_not(world, laptop):
    laptop.remember(RULE)
    laptop.sync()
    commit(laptop.repo, {"more.py": ""})
    git(laptop.repo, "push", "-q")
    shallow = world.machine("shallow", cloning=("--depth", "1"))
    fork = world.machine("fork", on=False)
    git(fork.repo, "remote", "set-url", "origin", "git@git.example.test:someone/shop.git")
    assert not any("other machines" in hint for hint in fork.status().hints)
    fork.on()
    settle(shallow, fork)
    assert (served(shallow), served(fork)) == ([RULE], [])


def test_nothing_is_sent_of_a_project_that_is_off_or_of_the_record(world, laptop):
    session = laptop.session("s")
    for prompt in ("Sort the stock list by name.", "Add a total.", "Add a footer too."):
        session.record(prompt, "The quokka is fine." if "Sort" in prompt else "It is there now.", files=["stock.py"])
    laptop.off()
    assert (refusal(laptop.sync).code, world.branches()) == ("off", [])
    laptop.on()
    laptop.sync()
    assert b"Add a footer" in world.reachable()
    assert b"quokka" in all_in(laptop.home)
    assert not any(each in world.reachable() for each in (b"quokka", str(world.top).encode()))
    assert "keep their copies" in laptop.purge(True).warnings[0]


def test_a_link_or_a_new_origin_shares_nothing_with_the_project_that_was_left(world, laptop, desktop):
    laptop.remember(RULE)
    settle(laptop, desktop)
    other = Memory(make_repo(world.top / "bank", {"bank.py": ""}), home=laptop.home)
    other.on()
    other.remember("The vault opens at nine")
    laptop.link(str(world.top / "bank"))
    settle(laptop, desktop)
    laptop.unlink()
    settle(other, laptop, desktop)
    assert served(laptop) == served(desktop) == [RULE]
    git(laptop.repo, "remote", "set-url", "origin", "git@git.example.test:client/app.git")
    laptop.remember("This client pays late")
    settle(laptop, desktop)
    assert (served(desktop), len(world.branches())) == ([RULE], 3)
    assert "another origin" in desktop.status().hints[0]
    git(desktop.repo, "remote", "set-url", "origin", "https://git.example.test/client/app")
    settle(desktop, laptop)
    assert (laptop.notes(), laptop.status().hints, len(served(desktop))) == (desktop.notes(), [], 2)


def test_after_the_history_is_rewritten_old_and_new_clones_meet(world, laptop):
    laptop.remember(RULE)
    laptop.sync()
    git(laptop.repo, "commit", "-q", "--amend", "-m", "another first commit")
    git(laptop.repo, "push", "-q", "--force")
    settle(fresh := world.machine("fresh"), laptop)
    assert (served(fresh), len(world.branches())) == ([RULE], 2)


def test_words_that_are_erased_from_a_quote_leave_every_machine(world, laptop, desktop):
    note = {"text": "Reviews need two people", "source": "auto:marker", "quote": "As Quincy Marmoset left, ask two"}
    laptop.import_(json_lines(world.top / "notes.jsonl", [note]))
    settle(laptop, desktop)
    assert b"Marmoset" in all_in(desktop.home)
    laptop.forget("Quincy Marmoset", erase=True)
    settle(laptop, desktop)
    assert b"Marmoset" not in all_in(laptop.home) + all_in(desktop.home) + world.reachable()
    assert served(desktop) == [note["text"]]


def test_an_erase_takes_an_edit_that_added_to_the_note_and_a_short_copy(world, laptop, desktop):
    laptop.remember("The walrus code is under the mat", key="door")
    settle(laptop, desktop)
    desktop.remember("The walrus code is under the mat, by the back door", key="door")
    for machine in (laptop, desktop):
        machine.remember("Walrus Tapir", key="name")
    desktop.sync()
    for key in ("door", "name"):
        laptop.forget(key, erase=True)
    settle(laptop, desktop)
    assert b"walrus" not in (all_in(laptop.home) + all_in(desktop.home) + world.reachable()).lower()


def test_a_purge_first_sends_an_erase_that_is_waiting(world, laptop):
    laptop.remember(RULE)
    laptop.sync()
    laptop.forget(RULE, erase=True)
    laptop.purge(True)
    laptop.on()
    assert (laptop.sync().notes, b"afternoon" in world.reachable()) == ([], False)


def test_a_redacted_copy_never_stands_in_for_the_note(world, laptop, desktop):
    laptop.remember(text := "Invoices go to billing@corner-shop.de")
    laptop.sync()
    desktop.config("privacy.pii", True)
    desktop.remember(RULE)
    desktop.sync()
    desktop.forget(RULE, erase=True)
    desktop.sync()
    assert texts(world.machine("new").sync()) == [text]


def test_a_key_that_was_made_of_erased_words_leaves_the_notes_that_carry_it(world, laptop, desktop):
    key = laptop.remember("The walrus code is under the mat").note.key
    settle(laptop, desktop)
    desktop.correct("The porter has a spare", key=key)
    desktop.remember("The cook has another", key=f"{key}_2")
    desktop.sync()
    laptop.forget(key, erase=True)
    settle(laptop, desktop)
    assert b"walrus" not in all_in(laptop.home) + all_in(desktop.home) + world.reachable()
    assert sorted(served(laptop)) == sorted(served(desktop)) == ["The cook has another", "The porter has a spare"]
