"""Every test gets a throwaway HOME and NOTEWELL_HOME, and an environment with nothing else of the machine's."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from needs_cache import uses_cache
from notewell import Memory
from processes import WINDOWS, daemons, kill
from support import BASE_CONFIG, CACHE, MEM0_PEER, PASSED_ON, make_repo, need, start_daemon


def pytest_configure(config):
    config.addinivalue_line("markers", "lengthy: scripts/test-windows runs it only when asked to, with -m")
    config.addinivalue_line("markers", "cached: it needs a real agent, editor, framework or model from the cache")
    config.addinivalue_line("markers", "slow: scripts/test runs it only when given an argument, such as -m slow")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if is_cached := uses_cache(item):
            item.add_marker("cached")
        if is_cached or item.path.parent.name in ("real", "strain"):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Notewell's home folder. Only tests that ask for `daemon` or `with_daemon` get one."""
    for name in [name for name in os.environ if not name.startswith(PASSED_ON)]:
        monkeypatch.delenv(name)
    home = tmp_path / "notewell"
    home.mkdir(mode=0o700)
    (home / "config.toml").write_text(BASE_CONFIG)
    (home / "config.toml").chmod(0o600)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    if WINDOWS:
        for name, below in {"USERPROFILE": "", "APPDATA": "AppData/Roaming", "LOCALAPPDATA": "AppData/Local"}.items():
            monkeypatch.setenv(name, str(tmp_path / "user" / below))
    monkeypatch.setenv("NOTEWELL_HOME", str(home))
    monkeypatch.setenv("NOTEWELL_NO_DAEMON", "1")
    monkeypatch.setenv("NOTEWELL_PATIENCE", "10" if WINDOWS else "5")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(tmp_path)
    yield home
    for pid in daemons(tmp_path):
        with suppress(OSError):
            kill(pid)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    path = make_repo(tmp_path / "shop")
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def memory(repo):
    memory = Memory(repo)
    memory.on()
    return memory


@pytest.fixture
def folder(memory):
    return Path(memory.status().folder)


@pytest.fixture
def with_daemon(monkeypatch):
    """Lets clients start a daemon."""
    monkeypatch.delenv("NOTEWELL_NO_DAEMON")


@pytest.fixture
def daemon(home, with_daemon):
    """The process id of a running daemon."""
    return start_daemon(home)


@pytest.fixture(scope="session")
def mem0_url(tmp_path_factory):
    """A server that runs the real mem0ai library. Its tests are in the group mem0."""
    need(CACHE / "peers" / "stamp", "install-peers")
    folder = tmp_path_factory.mktemp("mem0")
    environment = {"HOME": str(folder), "MEM0_TELEMETRY": "False"}
    with subprocess.Popen([*MEM0_PEER, folder], env=environment, stdout=subprocess.PIPE, text=True) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


@pytest.fixture
def say(memory, repo):
    """Each call is a session of its own, unless one is named."""
    numbers = iter(range(10_000))

    def say(prompt, answer="Done.", session=None):
        return Memory(repo, session=session or f"chat{next(numbers)}").record(prompt, answer)

    return say
