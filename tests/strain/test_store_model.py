"""Every command that changes notes, in random order and with hand edits and undos between, against a plain model."""

import json
import os
import random
import shutil
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from notewell import NotewellError
from notewell.fronts import daemon_client
from notewell.notes.index.notebook import read_once
from notewell.notes.store.layout import Layout
from support import commit, git, mark

SEEDS = range(int(os.environ.get("FUZZ_EXAMPLES", 0)) // 100 or 2)
ROUNDS = 3
KEYS = "abc"
KINDS = ["fact", "decision", "command", "path"]
PLAIN, CORRECTION, WAITING, TEAM = "plain", "correction", "waiting", "team"


def place_of(key, kind, pending, scope):
    return key, TEAM if scope == "team" else WAITING if pending else CORRECTION if kind == "correction" else PLAIN


class NotNowError(Exception):
    pass


class Mem0(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"results": self.server.memories}).encode())


class Store:
    """The model has the text and kind of each note by its key and role, and what it held before each step."""

    def __init__(self, repo, chance):
        self.repo, self.choice = repo, chance.choice
        self.count, self.notes = 0, {}
        self.switch_on()

    def switch_on(self):
        self.folder = Path(self.call("on")["folder"])
        self.call("config", key="scopes.team", value=True)
        self.past, self.automatic, self.prose = [], set(), []

    def call(self, method, source="terminal", session=None, **params):
        with daemon_client.connect(os.environ["NOTEWELL_HOME"]) as daemon:
            caller = {"source": source, "session": session}
            return daemon.request(f"memory/{method}", {"cwd": str(self.repo), "caller": caller, **params})

    def needs(self, condition):
        if not condition:
            raise NotNowError

    def step(self):
        """Begins one step of undo, and gives a word that no note has."""
        self.past.append(dict(self.notes))
        self.count += 1
        return f"widget{self.count}"

    def pick(self, *roles):
        return self.choice(sorted(place for place in self.notes if place[1] in roles))

    def has(self, *roles):
        return any(role in roles for _, role in self.notes)

    def served(self):
        """The place and id of a note of the project's that is in service."""
        key, _ = self.pick(PLAIN, CORRECTION)
        role = CORRECTION if (key, CORRECTION) in self.notes else PLAIN
        return (key, role), self.call("get", key=key, scope="project")["note"]["id"]

    def drop(self, key):
        for role in (PLAIN, CORRECTION):
            self.notes.pop((key, role), None)

    def take(self, notes, text, kind, role=PLAIN):
        """A note whose key is made for it."""
        (note,) = notes
        self.notes[note["key"], role] = (text, kind)
        self.automatic |= {(role, text)} if note["auto"] else set()
        return note["key"]

    def do_remember(self):
        key = self.choice(KEYS)
        is_long = self.choice([False, True])
        kind = self.choice(KINDS)
        text = f"About {self.step()}" + "\nand more" * is_long
        self.drop(key)
        self.notes[key, PLAIN] = (text, kind)
        self.call("remember", text=text, key=key, kind=kind, scope="project")

    def do_correct(self):
        key = self.choice(KEYS)
        is_long = self.choice([False, True])
        text = f"Rather {self.step()}" + "\nand more" * is_long
        self.notes[key, CORRECTION] = (text, "correction")
        self.call("correct", text=text, key=key, scope="project")

    def do_change_kind(self):
        self.needs(self.has(PLAIN, CORRECTION))
        kind = self.choice(KINDS)
        by_key = self.choice([False, True])
        (key, role), id = self.served()
        text, old = self.notes[key, role]
        if old != kind:
            self.step()
            self.drop(key)
            self.notes[key, PLAIN] = (text, kind)
            if by_key and (role, text) not in self.automatic:
                self.call("remember", text=text, key=key, kind=kind, scope="project")
            else:
                self.call("apply", action="kind", ids=[id], kind=kind)

    def do_rewrite(self):
        self.needs(self.has(PLAIN, CORRECTION))
        place, id = self.served()
        self.notes[place] = (text := f"Reworded {self.step()}"), self.notes[place][1]
        self.call("apply", action="edit", ids=[id], text=text)

    def do_forget(self):
        self.needs(self.has(PLAIN, CORRECTION))
        restores = self.choice([False, True])
        (key, _), id = self.served()
        self.step()
        self.drop(key)
        self.call("forget", id=id)
        if restores:
            self.agrees()
            self.step()
            self.notes = dict(self.past[-2])
            self.call("restore", id=id)

    def do_erase(self):
        self.needs(self.has(PLAIN, CORRECTION))
        (key, _), id = self.served()
        self.drop(key)
        self.call("forget", id=id, erase=True)
        self.past = []
        with pytest.raises(NotewellError, match="erase"):
            self.call("undo")

    def do_purge(self):
        """Seldom, as the other commands need notes to work on."""
        self.needs(len(self.notes) > 8 or self.choice(range(10)) == 0)
        self.call("purge", confirm=True)
        self.notes = {place: note for place, note in self.notes.items() if place[1] == TEAM}
        self.switch_on()

    def do_move_and_link(self):
        """It ends where it began, for Kilo goes by the path."""
        first = self.repo
        for name in (f"moved{self.count}", first.name):
            old, self.repo = self.repo, self.repo.rename(first.with_name(name))
            if not self.call("status")["enabled"]:
                self.call("link", target=str(old))
            self.do_remember()
            self.agrees()

    def do_promote(self):
        self.needs(any(key not in "abc" and role == PLAIN for key, role in self.notes))
        key = self.choice(sorted(key for key, role in self.notes if key not in "abc" and role == PLAIN))
        self.step()
        self.notes[key, TEAM] = self.notes.pop((key, PLAIN))
        self.call("promote", key=key)

    def do_take_in(self):
        method = self.choice(["import", "seed"])
        text, path = f"Imported {self.step()}", self.repo / ("more.jsonl" if method == "import" else "more.json")
        path.write_text(json.dumps({"text": text} if method == "import" else [{"content": text}]))
        reply = self.call(method, **{"path" if method == "import" else "file": str(path)})
        self.take(reply["notes"], text, "fact")

    def do_pull(self):
        text = f"Pulled {self.step()}"
        with HTTPServer(("127.0.0.1", 0), Mem0) as server:
            server.memories = [{"id": text, "memory": text}]
            threading.Thread(target=server.handle_request, daemon=True).start()
            self.call("config", key="sync.host", value=f"http://127.0.0.1:{server.server_port}")
            self.call("config", key="sync.api", value="self-hosted")
            self.take(self.call("sync", direction="pull", namespace="shop")["notes"], text, "fact")

    def do_share_with_kilo(self):
        """A link that ends leaves Kilo its copies, so each is with a fresh Kilo."""
        kilo = Path.home() / ".local/share/kilo/memory" / self.folder.name
        kilo.mkdir(parents=True)
        (kilo / "state.json").write_text('{"enabled": true}')
        self.call("link", target="kilo")
        self.do_remember()
        self.call("unlink", target="kilo")
        shutil.rmtree(kilo)

    def do_say(self):
        text = f"Never touch {self.step()}."
        reply = self.call("record", session=f"chat{self.count}", prompt=text, answer="Noted.")
        self.take(reply["notes"], text, "constraint")

    def do_mark_unasked(self):
        text = f"Always polish {self.step()}"
        reply = self.call("record", session=f"chat{self.count}", prompt="Go", answer=mark(text, "polish it"))
        self.take(reply["notes"], text, "constraint", WAITING)

    def do_learn(self):
        said, session = f"the queue for {self.step()} lives in Redis", f"chat{self.count}"
        self.call("record", session=session, prompt=said, answer="I see.")
        self.call("learn", session=session)
        reply = self.call("record", session=session, answer=f'MEMORY: fact: {said} (you said: "{said}")')
        self.take(reply["notes"], said, "fact")

    def do_review(self):
        self.needs(self.has(WAITING))
        action = self.choice(["approve", "reject"])
        key, _ = self.pick(WAITING)
        self.step()
        text, kind = self.notes.pop((key, WAITING))
        if action == "approve":
            self.notes[key, PLAIN] = (text, kind)
        self.call("review", action=action, key=key)

    def do_clear_auto(self):
        self.needs(any((role, text) in self.automatic for (_, role), (text, _) in self.notes.items()))
        self.step()
        self.notes = {at: note for at, note in self.notes.items() if (at[1], note[0]) not in self.automatic}
        self.call("clear-auto")

    def do_settle_a_stale_note(self):
        action = self.choice(["fix", "keep", "tidy"])
        name = self.step()
        commit(self.repo, {f"src/{name}.py": name * 20})
        self.notes[name, PLAIN] = (f"See src/{name}.py", "fact")
        self.call("remember", text=f"See src/{name}.py", key=name)
        git(self.repo, "mv", f"src/{name}.py", f"src/new_{name}.py")
        commit(self.repo, {})
        self.step()
        if action == "tidy":
            self.call("tidy")
            for arguments in ({"action": "correct", "text": f"No {name}"}, {"action": "forget"}):
                assert self.call("tool", "tool:agent", name="memory_save", arguments={**arguments, "key": name})["ok"]
            self.drop(name)
        else:
            self.call("check", action=action, key=name)
            self.notes[name, PLAIN] = (f"See src/{'new_' * (action == 'fix')}{name}.py", "fact")

    def do_merge(self):
        name = self.step()
        self.notes[name, PLAIN] = (text := f"The {name} cache is cleared on each deploy"), "fact"
        self.call("remember", text=text, key=name)
        self.step()
        self.notes[f"{name}b", PLAIN] = (text := f"On each deploy the {name} cache is cleared"), "fact"
        self.call("remember", text=text, key=f"{name}b")
        self.step()
        self.drop(f"{name}b")
        self.call("check", action="merge", key=name)

    def do_undo(self):
        self.needs(self.past)
        times = self.choice([1, 2, 3])
        for _ in self.past[:times]:
            self.notes = self.past.pop()
            self.call("undo")

    def do_edit_by_hand(self):
        newline = self.choice(["\n", "\r\n"])
        deletes = self.choice([False, True])
        path = self.folder / "project.md"
        lines = path.read_text().splitlines()
        if deletes and (bullets := [line for line in lines if line.startswith("- ")]):
            self.step()
            lines.remove(line := self.choice(bullets))
            del self.notes[line.split()[1], PLAIN]
        self.prose.append(f"Prose {len(self.prose)}")
        path.write_text("\n".join([*lines, "", self.prose[-1]]), newline=newline)
        self.call("status")

    def do_add_by_hand(self):
        key, path = f"hand{self.step()}", self.folder / "environment.md"
        self.past.pop()
        for notes in (self.notes, *self.past):
            notes[key, PLAIN] = (f"Typed {key}", "tooling")
        path.write_text(f"{path.read_text()}\n* {key} :: Typed {key}\n")

    def do_rebuild(self):
        self.call("rebuild")

    def agrees(self):
        layouts = [Layout(self.folder, "project"), Layout(self.repo / ".notewell", "team")]
        read = [note for layout in layouts for note in read_once(layout).select()]
        in_files = sorted((place_of(n.key, n.kind, n.pending, n.scope), (n.text, n.kind)) for n in read)
        assert in_files == sorted(self.notes.items())
        export = self.call("export", path=str(self.repo.parent / "all.jsonl"), force=True)
        records = [each for each in map(json.loads, Path(export["path"]).read_text().splitlines()) if "key" in each]
        in_daemon = [
            (place_of(r["key"], r["kind"], r.get("pending"), r["scope"]), (r["text"], r["kind"])) for r in records
        ]
        assert sorted(in_daemon) == in_files
        lines = (self.folder / "project.md").read_text().splitlines()
        assert [line for line in lines if line.startswith("Prose")] == self.prose


@pytest.mark.parametrize("seed", SEEDS)
def test_the_files_the_daemon_and_a_plain_model_agree_after_every_step(repo, daemon, seed):
    """It goes on until every command has run several times."""
    store = Store(repo, chance := random.Random(seed))
    runs = Counter({name: 0 for name in vars(Store) if name.startswith("do_")})
    while waiting := [name for name, count in runs.items() if count < ROUNDS]:
        name = chance.choice([*waiting, *waiting, *runs, "do_undo", "do_undo", "do_undo"])
        with suppress(NotNowError):
            getattr(store, name)()
            runs[name] += 1
            print(name)
            store.agrees()
