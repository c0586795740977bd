import json
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from notewell import Memory
from support import HEAVY, YIELDING, daemons, texts

WRITER = """
import os, sys
from notewell.fronts import daemon_client
for number in range(int(sys.argv[2]), 40):
    text = f"Writer {sys.argv[1]} saved note {number}" + "\\nas a topic" * (number % 10 == 0)
    daemon_client.call(os.environ["NOTEWELL_HOME"], "remember", {"cwd": os.getcwd(), "text": text})
    print(number, flush=True)
"""


@HEAVY
@pytest.mark.parametrize("mode", ["files", "daemon"])
def test_every_acknowledged_note_survives_kills(request, memory, folder, home, mode):
    if mode == "daemon":
        request.getfixturevalue("daemon")
    kills = []

    def write(name):
        chance, done = random.Random(name), 0
        while done < 40:
            command = [*YIELDING, sys.executable, "-c", WRITER, str(name), str(done)]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
                for _ in range(chance.randint(8, 24)):
                    done += bool(writer.stdout.readline())
                time.sleep(chance.uniform(0, 0.02))
                writer.kill()
                done += len(writer.stdout.readlines())
            assert writer.returncode in (0, -signal.SIGKILL)
            kills.append(writer.returncode)
            for pid in daemons(home) if name == 0 else ():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))

    shown = memory.show()
    expected = [f"Writer {name} saved note {number}" for name in range(8) for number in range(40)]
    assert sorted(text.split("\n")[0] for text in texts(shown)) == sorted(expected)
    assert kills.count(-signal.SIGKILL) >= 8
    assert not shown.warnings
    assert all(json.loads(line) for line in (folder / "journal.jsonl").read_text().splitlines())


def test_threads_take_turns(memory, repo):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: Memory(repo).remember(f"Thread note {number}"), range(80)))
    assert len({note.key for note in memory.show().notes}) == 80
