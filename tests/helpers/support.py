"""Helpers that run real programs for the tests."""

import inspect
import json
import os
import queue
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import forking
from notewell import NotewellError, wire
from notewell.fronts import daemon_client
from notewell.notes.format.model import timestamp
from notewell.sessions.language import injected as injected_texts
from notewell.sessions.record.files import Records
from notewell.sessions.record.reading import read_record
from processes import WINDOWS
from processes import daemons as daemons

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
PASSED_ON = ("PATH", "PYTEST", "LANG", "SSL_", "REQUESTS_CA", "CURL_CA", "NODE_EXTRA_CA", "HF_", "TMPDIR")
PASSED_ON += ("SYSTEM", "WINDIR", "WINE", "COMSPEC", "TEMP", "TMP") if WINDOWS else ()
# Read now, while HOME is still the real one.
CACHE = Path(
    os.environ.get("NOTEWELL_DEV_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "notewell-dev")
)
# Tests that start a crowd of processes take turns with the editor's, and yield to hooks, which have a deadline.
HEAVY, YIELDING = pytest.mark.xdist_group("heavy"), [] if WINDOWS else ["nice", "-n", "19"]
# Root ignores permissions unless it gives up that right.
IS_ROOT = not WINDOWS and os.geteuid() == 0
WITHOUT_ROOT = ["setpriv", "--bounding-set", "-dac_override", "--inh-caps", "-dac_override"] if IS_ROOT else []
LACKS_GIT = WINDOWS and not shutil.which("git")
NEEDS_LINKS = pytest.mark.skipif(WINDOWS, reason="needs symbolic links")
NEEDS_MODES = pytest.mark.skipif(WINDOWS, reason="needs POSIX modes")
# Starting a process is slow under Wine, so scripts/test-windows leaves out the tests that start many, or that wait.
LENGTHY = pytest.mark.lengthy
IN_CI = bool(os.environ.get("CI"))
REMINDER = injected_texts.REMINDER.format(word="MEMORY")
# Prompts, each with the note that it makes.
CORRECTIONS = {
    "No, we use pnpm here, never npm": "we use pnpm here, never npm",
    "That is wrong: this project uses Vitest, not Jest. Remember that.": "this project uses Vitest, not Jest.",
    "Never push to main.": "Never push to main.",
}
MEM0_KEY, MEM0_PEER = "m0-test-key", [CACHE / "peers/venv/bin/python", ROOT / "tests/helpers/mem0_server.py"]
BASE_CONFIG = 'search.model = "none"\n'
# Built in pieces, so that no scanner takes this file for a leak.
TOKEN = "gh" + "p_" + "Zk3vQ8mX1bT7nW4cR9yH2dL6sJ0fA5gUeP1o"


def need(path, script):
    """Skips a test whose program is not installed; in CI that is a failure."""
    if not path.exists():
        (pytest.fail if IN_CI else pytest.skip)(f"run scripts/{script} first")
    return path


def lengthy_but(values, *kept):
    """A test's parameters, of which only some are worth their time under Wine."""
    return [pytest.param(value, marks=() if value in kept else LENGTHY) for value in values]


def git(cwd, *arguments):
    if LACKS_GIT:
        pytest.skip("needs git")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "protocol.file.allow=always"]
    done = subprocess.run(["git", *identity, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def make_repo(path, files=None):
    path.mkdir(parents=True, exist_ok=True)
    if LACKS_GIT and not files:
        # Notewell reads this file, and needs no other, to know a repository and its branch.
        (path / ".git").mkdir()
        (path / ".git" / "HEAD").write_bytes(b"ref: refs/heads/main\n")
        return path
    git(path, "init", "-q", "-b", "main")
    commit(path, files or {})
    return path


def commit(repo, files):
    for name, content in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(content)
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", "change")


def run(*arguments, code=0, prefix=(), **options):
    """Runs the `notewell` command, which must exit with `code` and no stack trace.

    With an `env`, or any other option but `input` and `cwd`, it starts from cold.
    """
    command, given = ["notewell", *map(str, arguments)], options.setdefault("input", "")
    is_plain = not prefix and options.keys() <= {"input", "cwd"} and "PYTHONPATH" not in os.environ
    if is_plain and isinstance(given, str) and sys.platform == "linux":
        ended, *streams = forking.run(command[1:], given.encode(), options.get("cwd", "."))
        done = subprocess.CompletedProcess(command, ended, *(each.decode() for each in streams))
    else:
        options |= {"encoding": "utf-8"} if isinstance(given, str) else {}
        done = subprocess.run([*prefix, *command], capture_output=True, timeout=120, **options)
    assert done.returncode == code, (done.stdout, done.stderr)
    assert not any(sign in str(done.stderr) for sign in ("Traceback", "with an unexpected")), done.stderr
    return done


@contextmanager
def refused(code, words=None):
    """The `words` are for a cause that the code does not tell, such as a file's name."""
    with pytest.raises(NotewellError, match=words) as refusal:
        yield refusal
    assert refusal.value.code == code


def ask(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def texts(reply):
    return [note["text"] for note in reply["notes"]] if isinstance(reply, dict) else [n.text for n in reply.notes]


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"it never happened: {inspect.getsource(check).strip()}"
        time.sleep(0.05)
    return result


def start_daemon(home):
    with daemon_client.wait_for_daemon(str(home), None, 60) as daemon:
        return daemon.about["pid"]


def everything_in(folder):
    """The bytes of every file under a folder."""
    return b"\n".join(map(_bytes_if_there, filter(Path.is_file, Path(folder).rglob("*"))))


def _bytes_if_there(path):
    """SQLite deletes its log whenever a daemon closes its last connection."""
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return b""


def recorded(folder):
    """The turns in a memory folder's records."""
    return [turn for path in Records(folder / ".internal").paths() for turn in read_record(path).turns]


def sentences(folder):
    return sorted(each for turn in recorded(folder) for each in turn.said)


def snapshot(folder):
    """Without the index, which any read may bring up to date."""
    paths = (path for path in Path(folder).rglob("*") if not path.name.startswith("index.db"))
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


def fill(folder, notes, file="project.md", section="Facts"):
    """Writes many notes at once, as a hand edit would."""
    lines = "".join(f"- {key} :: {text}\n" for key, text in notes)
    path = folder / file
    path.write_text(path.read_text("utf-8").replace(f"## {section}\n", f"## {section}\n{lines}"), "utf-8")


class Rpc:
    """A JSON-RPC client on `notewell lsp`."""

    def __init__(self, **options):
        self.process = subprocess.Popen(["notewell", "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.notifications = []
        self.requests = queue.Queue()
        self._replies = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        assert self.process.wait(30) == 0

    def send(self, data):
        self.process.stdin.write(data if isinstance(data, bytes) else wire.frame({"jsonrpc": "2.0", **data}))
        self.process.stdin.flush()

    def reply(self):
        return self._replies.get(timeout=60)

    def request(self, method, **params):
        self.send({"id": 1, "method": method, "params": params})
        return self.reply()

    def call(self, method, **params):
        reply = self.request(method, **params)
        assert "error" not in reply, reply
        return reply["result"]

    def _read(self):
        frames = wire.FrameReader()
        while data := self.process.stdout.read1(1 << 16):
            for message in map(json.loads, frames.feed(data)):
                if "method" not in message:
                    self._replies.put(message)
                elif "id" in message:
                    self.requests.put(message)
                else:
                    self.notifications.append(message)


def hook(agent, event, **payload):
    """What the hook prints for an event, or None."""
    payload = {"session_id": "s1", "cwd": os.getcwd(), "hook_event_name": event, **payload}
    output = run("hook", agent, event, input=json.dumps(payload)).stdout
    return json.loads(output) if output else None


def ago(days):
    return timestamp(time.time() - days * 86400)


def json_lines(path, rows, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)
    return path


def claude_session(cwd, session, *prompts, days=3, answer="Done.", **about):
    """Adds turns to a session of Claude Code's."""
    about = {"sessionId": session, "cwd": str(cwd), "timestamp": ago(days), **about}
    turns = [(("user", prompt), ("assistant", [{"type": "text", "text": answer}])) for prompt in prompts]
    rows = [{"type": role, "message": {"content": content}, **about} for turn in turns for role, content in turn]
    folder = Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
    return json_lines(folder / f"{session}.jsonl", rows, "a")


def injected(output):
    return output["hookSpecificOutput"]["additionalContext"]


def only_reminds(output):
    return injected(output) == REMINDER


def served(memory):
    return texts(memory.show())


def waiting(memory):
    return texts(memory.review())


def mark(text, quote, kind="constraint", replaces=""):
    return f'Done.\n\nMEMORY: {kind}: {text} (you said: "{quote}")' + (replaces and f" [replaces: {replaces}]")


SAVED_AS = {
    "clean": str.encode,
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def write(folder, files, saved_as="clean"):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(SAVED_AS[saved_as](text))
    return folder
