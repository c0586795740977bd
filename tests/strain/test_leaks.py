"""A marker is planted through every way in. As a secret it reaches no file and no model; erased, it leaves no byte."""

import json
import os
import string
import tempfile
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from notewell import Memory, NotewellError
from notewell.exchange.links.linking import folder_of
from notewell.fronts.commands import chat, tools
from notewell.notes.project.opening import Project
from scripted import Model
from support import BASE_CONFIG, MEM0_KEY, claude_session, everything_in, fill, hook, make_repo, run

pytestmark = pytest.mark.xdist_group("mem0")
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0)) or 4
# Each has the marker where `{}` is.
SECRETS = [
    "The staging password is {}",
    "Das Passwort für die Datenbank lautet {} seit gestern",
    "Deploy with \x1b[01;31m\x1b[KDB_PASSWORD\x1b[m\x1b[K={}",
    "Always deploy from the bastion. <private>It is called {}</private>",
    "The API token, which the vendor mailed on Friday, is {}",
]
NOTES = ["Always ship the {} build to the harbour office first", "The client is called {}"]


class Ways:
    """One project in a home of its own. `text` is what is planted, and `echo` how a session repeats the marker."""

    def __init__(self, top, mem0, model, text, echo):
        self.top, self.mem0, self.text, self.echo = top, mem0, text, echo
        self.home, self.repo = top / "home", make_repo(top / "shop")
        self.home.mkdir(mode=0o700)
        (self.home / "config.toml").write_text(BASE_CONFIG)
        os.environ.update(NOTEWELL_HOME=str(self.home), MEM0_API_KEY=MEM0_KEY, MEM0_HOST=f"{mem0}/own")
        os.chdir(self.repo)
        self.memory = Memory(self.repo)
        self.folder = Path(self.memory.on().folder)
        for name, value in {"model.url": model.url, "model.name": "scripted", "sync.namespace": top.name}.items():
            self.memory.config(name, value)
        self.memory.remember("This one stays", key="stays")

    def command(self):
        with suppress(NotewellError):
            Memory(self.repo, source="terminal").remember(self.text, key="by_command")
        chat.run(Memory(self.repo, source="chat:claude-code", session="chat"), f"correct {self.text}")

    def tool(self):
        agent = Memory(self.repo, source="tool:claude-code")
        tools.run(agent, "memory_save", {"action": "remember", "text": self.text, "key": "by_tool"})

    def hooks(self):
        for prompt, answer in self._turns():
            hook("claude-code", "UserPromptSubmit", prompt=prompt)
            hook("claude-code", "PostToolUse", tool_name="Bash", tool_input={"command": f"echo '{self.echo}'"})
            hook("claude-code", "Stop", last_assistant_message=answer)

    def past_session(self):
        for prompt, answer in self._turns():
            claude_session(self.repo, "past", prompt, answer=answer)
        self.memory.import_(sessions=True)

    def import_(self):
        (self.top / "notes.md").write_text(f"- Tabs are four columns wide\n- {self.text}\n")
        (self.top / "notes.jsonl").write_text(json.dumps({"text": self.text}) + '\n{"text": "Ports start at 80"}\n')
        for name in ("notes.md", "notes.jsonl"):
            self.memory.import_(self.top / name)

    def linked_folder(self):
        theirs = folder_of(Project(self.memory._caller).load(), "claude-code")
        theirs.mkdir(parents=True)
        (theirs / "deploys.md").write_text(f"{self.text}\n")
        self.memory.link("claude-code")

    def hand_edit(self):
        fill(self.folder, [("by_hand", self.text)])

    def sync(self):
        body = {"messages": [{"role": "user", "content": self.text}], "agent_id": self.top.name, "infer": False}
        headers = {"X-API-Key": MEM0_KEY}
        urllib.request.urlopen(urllib.request.Request(f"{self.mem0}/own/memories", json.dumps(body).encode(), headers))
        self.memory.sync("pull")

    def use(self):
        """Returns all that is served. It has the model read what waits."""
        agent = Memory(self.repo, source="hook:codex", session=os.urandom(4).hex())
        replies = [agent.context("How do I deploy to staging?"), self.memory.show(), self.memory.log()]
        self.memory.flush()
        return str([*replies, self.memory.trash(), self.memory.review(), self.memory.why()])

    def erase_what_is_withheld(self, marker):
        """A note that was saved before its value was known for a secret waits whole, and reaches no agent or model."""
        assert marker not in Memory(self.repo, source="hook:codex", session="early").context("Fill in the form").text
        self.memory.flush()
        while withheld := [note for note in self.memory.review().notes if marker in note.text]:
            assert withheld[0].reason == "suspect"
            self.memory.forget(id=withheld[0].id, erase=True)

    def _turns(self):
        marked = f'MEMORY: fact: {self.echo} (you said: "{self.echo}")'
        yield f"Look into the failing deploy. {self.echo}.", f"Looked. {self.echo}.\n{marked}"
        yield self.text, f"Noted. {self.echo}."
        yield f"Now run it again. {self.echo}.", f"It ran. {self.echo}.\n{marked}"


WAYS = ["command", "tool", "hooks", "past_session", "import_", "linked_folder", "hand_edit", "sync"]
# Four letters, a digit, four letters and so on: it has the look of a generated password.
MARKERS = st.lists(st.text(string.ascii_letters, min_size=2, max_size=2), min_size=6, max_size=6, unique=True).map(
    lambda pairs: "Zq" + "".join(f"{pair}{digit}" for pair, digit in zip(pairs, "729486", strict=True))
)


@settings(
    max_examples=EXAMPLES,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
    database=None,
)
@given(marker=MARKERS, order=st.permutations(WAYS), secret=st.sampled_from(SECRETS), note=st.sampled_from(NOTES))
@pytest.mark.parametrize("is_secret", [True, False])
def test_a_marker_that_comes_by_every_way_in(mem0_url, tmp_path, monkeypatch, is_secret, marker, order, secret, note):
    for name in ("MEM0_API_KEY", "MEM0_HOST"):
        monkeypatch.setenv(name, "")
    text = (secret if is_secret else note).format(marker)
    with Model(only_with_tools=False) as model:
        model.default = json.dumps({"sessions": [], "notes": []})
        echo = f"Always put {marker} in the form" if is_secret else text
        ways = Ways(Path(tempfile.mkdtemp(dir=tmp_path)), mem0_url, model, text, echo)
        for way in order:
            getattr(ways, way)()
        if is_secret:
            ways.erase_what_is_withheld(marker)
        served, found = ways.use(), marker.lower().encode()
        assert model.requests
        if is_secret:
            assert marker not in served + json.dumps(model.requests)
            # The one line that was written by hand.
            assert (ways.folder / "project.md").read_text().count(marker) == 1
            assert everything_in(ways.home).lower().count(found) == 1
        else:
            assert marker in served
            run("forget", marker, "--erase", "--all")
            assert found not in everything_in(ways.home).lower()
            assert marker not in ways.use()
            assert found not in everything_in(ways.home).lower()
        assert ways.memory.get("stays").note.text == "This one stays"
