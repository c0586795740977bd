"""Eight clients at work while the daemon is killed, replaced by a newer one, and a project is purged."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from notewell import Memory
from notewell.fronts import daemon_client
from support import HEAVY, YIELDING, ask, daemons, eventually, hook, make_repo, run, start_daemon, texts

SECONDS = float(os.environ.get("SOAK_SECONDS", 12))
pytestmark = pytest.mark.timeout(3 * SECONDS + 300)
CLIENT = """
import itertools, os, sys
from notewell import NotewellError
from notewell.fronts import daemon_client
name, kept, doomed = sys.argv[1:]
def call(method, cwd, **params):
    return daemon_client.call(os.environ["NOTEWELL_HOME"], method, {"cwd": cwd, "caller": {"session": name}, **params})
for number in itertools.count():
    text = f"Client {name} saved {number}" + "\\nas a topic" * (number % 20 == 0)
    call("remember", kept, text=text)
    os.write(1, ascii(text).encode() + b"\\n")
    call("context", kept, prompt=text)
    call("record", kept, prompt=text, answer="Done")
    call("recall", kept, query=f"client {number}")
    try:
        call("remember", doomed, text=text)
    except NotewellError as error:
        assert error.code == "off", error
"""
NEWER = """
import sys, notewell
notewell.__version__ = "999"
from notewell.daemon.__main__ import main
while True:
    main(sys.argv[-1])
"""


@HEAVY
def test_no_acknowledged_note_is_lost_and_nothing_is_left_running(memory, repo, home, tmp_path, daemon):
    doomed, chance, log = Memory(make_repo(tmp_path / "doomed")), random.Random(0), tmp_path / "acknowledged"
    doomed.on()
    with log.open("ab") as output:

        def start():
            return subprocess.Popen(
                [*YIELDING, sys.executable, "-c", CLIENT, f"c{chance.random()}", repo, tmp_path / "doomed"],
                stdout=output,
            )

        clients, began, events = [start() for _ in range(8)], time.monotonic(), ["upgrade", "purge"]
        try:
            while events or time.monotonic() < began + SECONDS:
                size = log.stat().st_size
                eventually(lambda size=size: log.stat().st_size > size + 500, 120)
                assert [client.poll() for client in clients] == [None] * 8
                clients[victim := chance.randrange(8)].kill()
                clients[victim].wait()
                clients[victim] = start()
                hook("codex", "SessionStart")
                is_due = events and time.monotonic() > began + SECONDS * (3 - len(events)) / 3
                if is_due and events.pop() == "purge":
                    assert doomed.purge(True).purged
                elif is_due:
                    newer = subprocess.Popen([sys.executable, "-c", NEWER, "-m", "notewell.daemon", home])
                    eventually(lambda: has_made_way(home), 120)
                for pid in daemons(home) if not is_due and chance.random() < 0.4 else ():
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
        finally:
            for client in clients:
                client.kill()
                client.wait()

    shown, acknowledged = memory.show(), [json.loads(line.replace("'", '"')) for line in log.read_text().splitlines()]
    assert ({*acknowledged} - {*texts(shown)}, len(shown.notes), shown.warnings) == (set(), len({*texts(shown)}), [])
    assert not Path(doomed.status().folder).exists()
    eventually(lambda: run("daemon", "stop") and not daemons(home), 60)
    newer.wait()
    print(len(acknowledged), "notes were acknowledged")


def has_made_way(home):
    """Does what a newer client does to an older daemon."""
    if running := daemon_client.connect(str(home)):
        with running, suppress(OSError):
            if running.about["version"] == "999":
                return True
            running.request("daemon/stop", {})
    return False


def test_steady_work_grows_neither_memory_nor_descriptors(memory, repo, home, with_daemon):
    pid = start_daemon(home)

    def work(rounds):
        for number in range(rounds):
            for method, params in {
                "remember": {"text": f"Version {number}", "key": f"k{number % 5}"},
                "recall": {"query": f"version {number}"},
                "context": {"prompt": f"Which version is {number}", "caller": {"session": f"s{number % 5}"}},
            }.items():
                daemon_client.call(str(home), method, {"cwd": str(repo), **params})
        eventually(lambda: ask("daemon", "status")["connections"] == 1)
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096, len(os.listdir(f"/proc/{pid}/fd"))

    # The daemon's caches of words and notes take some thousand rounds to fill, so a long run starts measuring later.
    before, after = work(int(SECONDS * 12.5)), work(int(SECONDS * 25))
    print("resident bytes and descriptors:", before, after)
    assert after[0] - before[0] < 8_000_000
    assert after[1] <= before[1] + 2
