"""Two homes share notes through a server that runs the real mem0ai library."""

import json
import subprocess
import urllib.request

import pytest

from notewell import Memory, NotewellError
from support import BASE_CONFIG, MEM0_KEY, MEM0_PEER, TOKEN, ask, everything_in, run, texts

pytestmark = pytest.mark.xdist_group("mem0")


class Fleet:
    def __init__(self, url, api, namespace, first, second):
        self.url, self.api, self.namespace, self.first, self.second = url, api, namespace, first, second

    def post(self, path, body):
        headers = {"X-API-Key": MEM0_KEY, "Authorization": f"Token {MEM0_KEY}"}
        with urllib.request.urlopen(
            urllib.request.Request(self.url + path, json.dumps(body).encode(), headers)
        ) as reply:
            return json.load(reply)

    def control(self, **state):
        return self.post("/control/", state)

    def fail(self, faults):
        """By the number of the request from now on; the first of a sync finds out which routes there are."""
        self.control(requests=[], faults=faults)

    def plant(self, *notes):
        messages = [{"role": "user", "content": text} for text in notes]
        self.post("/own/memories", {"messages": messages, "agent_id": self.namespace, "infer": False})

    def stored(self):
        found = self.post("/hosted/v3/memories/?page_size=200", {"filters": {"agent_id": self.namespace}})
        return sorted(each["memory"] for each in found["results"])


@pytest.fixture(params=["hosted", "own"])
def fleet(request, mem0_url, memory, repo, tmp_path, monkeypatch):
    (tmp_path / "second").mkdir()
    (tmp_path / "second" / "config.toml").write_text(BASE_CONFIG)
    fleet = Fleet(mem0_url, request.param, tmp_path.name, memory, Memory(repo, home=tmp_path / "second"))
    fleet.second.on()
    for each in (fleet.first, fleet.second):
        each.config("sync.namespace", fleet.namespace)
    monkeypatch.setenv("MEM0_API_KEY", MEM0_KEY)
    monkeypatch.setenv("MEM0_HOST", f"{mem0_url}/{request.param}")
    fleet.control(requests=[], faults={}, page_size=200, most_found=None)
    return fleet


def test_notes_travel_once_and_a_change_waits_in_the_inbox(fleet, home):
    first, second = fleet.first, fleet.second
    notes = [
        "The API listens on port 80",
        "Release:\n1. tag 🚀",
        *(f"Service {n} is owned by team {n}" for n in "abcde"),
    ]
    for text in notes:
        first.remember(text, kind="decision")
    assert (len(ask("sync", "push", "--dry-run")["notes"]), fleet.stored()) == (7, [])
    assert "Pushed 7 notes" in run("sync", "push").stdout
    fleet.control(page_size=3)
    assert (first.sync("push").known, len(second.sync("pull").notes), second.sync("pull").known) == (7, 7, 7)
    assert {(note.text, note.kind) for note in second.show().notes} == {(text, "decision") for text in notes}
    first.correct("The API listens on port 81", key="the_api_listens_on_port")
    first.sync("push")
    assert not first.sync("pull").notes
    assert "another text" in second.sync("push").skipped[0].reason
    assert [note.pending for note in second.sync("pull").notes] == [True]
    assert second.get("the_api_listens_on_port").note.text == notes[0]
    second.review("approve", "the_api_listens_on_port")
    assert second.get("the_api_listens_on_port").note.text.endswith("81")
    second.forget(notes[2])
    assert not second.sync("push").notes + second.sync("pull").notes
    fleet.control(page_size=200)
    assert fleet.stored() == sorted([*notes[1:], "The API listens on port 81"])
    assert "DELETE" not in [request[0] for request in fleet.control()["requests"]]
    assert MEM0_KEY.encode() not in everything_in(home)


def test_a_push_never_overwrites_a_text_that_it_has_not_taken_in(fleet):
    first, second = fleet.first, fleet.second
    first.remember("Port is 80", key="p")
    first.sync("push")
    second.remember("Port is 90", key="p")
    second.sync("pull")
    second.review("reject", "p")
    assert (len(second.sync("push").skipped), second.sync("pull").notes, fleet.stored()) == (1, [], ["Port is 80"])
    first.remember("Port is 81", key="p")
    first.sync("push")
    second.sync("pull")
    second.review("edit", "p", "Port is 80")
    second.sync("push")
    assert (len(first.sync("push").skipped), fleet.stored()) == (1, ["Port is 80"])
    assert [note.pending for note in first.sync("pull").notes] == [True]


def test_only_chosen_scopes_go_and_both_ways_are_filtered(fleet):
    first = fleet.first
    first.config("scopes.user", True, global_=True)
    first.remember("I like tabs", scope="user")
    first.remember("Ask ana@example.com about invoices")
    first.config("privacy.pii", True)
    first.sync("push")
    assert fleet.stored() == ["Ask [redacted] about invoices"]
    first.sync("push", scope="user")
    fleet.plant(f"Use {TOKEN}", "Call +44 20 7946 0958 for access")
    assert texts(first.sync("pull")) == ["Call [redacted] for access"]
    pulled = fleet.second.sync("pull")
    assert (len(pulled.notes), len(pulled.skipped), TOKEN in str(pulled)) == (2, 2, False)
    before = len(fleet.control()["requests"])
    assert first.recall("invoices").notes + first.context("invoices").notes
    assert len(fleet.control()["requests"]) == before


def test_a_refusal_a_pause_and_a_dropped_connection_lose_and_double_nothing(fleet, monkeypatch):
    notes = [f"Note number {name}" for name in "abc"]
    for text in notes:
        fleet.first.remember(text)
    with monkeypatch.context() as patch:
        patch.setenv("MEM0_API_KEY", "wrong")
        assert "401. Check MEM0_API_KEY" in run("sync", "push", code=1).stderr
    fleet.fail({"2": "drop", "4": 429, "6": "drop"})
    assert "1 of 3 notes were sent" in run("sync", "push", code=1).stderr
    assert (len(fleet.first.sync("push").notes), fleet.stored()) == (1, notes)
    fleet.fail(dict.fromkeys("2345", 503))
    with pytest.raises(NotewellError, match="503"):
        fleet.second.sync("pull")
    assert sorted(texts(fleet.second.sync("pull"))) == notes


@pytest.mark.parametrize("fleet", ["own"], indirect=True)
def test_a_note_that_is_too_long_is_named_and_the_others_go(fleet):
    fleet.first.remember("First note")
    fleet.first.remember("A long story.\n" * 3000, key="story")
    fleet.first.remember("Last note")
    reply = fleet.first.sync("push")
    assert sorted(texts(reply)) == fleet.stored() == ["First note", "Last note"]
    assert [each.path for each in reply.skipped] == ["story"]
    assert "too long" in reply.skipped[0].reason
    fleet.first.remember("A short story", key="story")
    assert texts(fleet.first.sync("push")) == ["A short story"]


@pytest.mark.parametrize("fleet", ["own"], indirect=True)
def test_a_fault_behind_the_server_is_not_blamed_on_a_long_note(fleet):
    fleet.first.remember("A long story.\n" * 300)
    fleet.fail({"3": {"code": "provider_auth_failed"}})
    with pytest.raises(NotewellError, match=r"provider refused its key.* 0 of 1 notes"):
        fleet.first.sync("push")


@pytest.mark.parametrize("fleet", ["own"], indirect=True)
def test_past_the_listings_limit_a_search_finds_the_rest_or_the_cut_is_reported(fleet):
    fleet.plant(*(f"Planted {number}" for number in range(1005)))
    whole = fleet.first.sync("pull", dry_run=True)
    assert (len(whole.notes), whole.truncated) == (1005, False)
    fleet.control(most_found=3)
    for name in "abcdefgh":
        fleet.first.remember(f"Mine {name}")
    assert len(fleet.first.sync("push").notes) == 8
    assert not fleet.first.sync("push").notes
    done = run("sync", "pull", "--dry-run")
    assert "listed only 1,00" in done.stderr


@pytest.mark.parametrize("fleet", ["hosted"], indirect=True)
def test_our_hosted_requests_are_those_of_the_official_client(fleet, tmp_path):
    def shapes():
        requests = fleet.control()["requests"]
        fleet.control(requests=[])
        return {(verb, path[:13], len(path), *sorted(query), *sorted(body)) for verb, path, query, body in requests}

    environment = {"HOME": str(tmp_path), "MEM0_TELEMETRY": "False"}
    subprocess.run([*MEM0_PEER, "client", f"{fleet.url}/hosted", fleet.namespace], env=environment, check=True)
    theirs = shapes()
    for text in ("One", "Two"):
        fleet.first.remember(text, key="n")
        fleet.first.sync("push")
    assert shapes() == theirs
    assert len(theirs) == 4


@pytest.mark.parametrize("fleet", ["own"], indirect=True)
def test_the_configured_host_beats_the_variables(fleet, monkeypatch):
    monkeypatch.setenv("MEM0_API_BASE", f"{fleet.url}/hosted")
    assert fleet.first.sync("pull").host.endswith("/hosted")
    fleet.first.config("sync.host", f"{fleet.url}/own/")
    assert fleet.first.sync("pull").host.endswith("/own")


def test_sync_says_what_it_lacks(memory):
    assert "sync.namespace" in run("sync", "push", code=1).stderr
    assert "MEM0_API_KEY is not set" in run("sync", "pull", "--namespace", "n", code=1).stderr
