"""Sync as the daemon does it by itself: over git's HTTP server, and for a real agent."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from machines import World
from real_agents import Claude, connect
from scripted import Call, Model
from support import ROOT, commit, eventually, git, hook, injected, run, served

PASSWORD = "Basic bWU6c2VzYW1l"


class Backend(BaseHTTPRequestHandler):
    """`git http-backend`, behind a password. It answers nobody while the server's `door` is shut."""

    def do_GET(self):
        self.server.door.wait(60)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        output = b'Status: 401 Unauthorized\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n'
        if self.headers.get("Authorization") == PASSWORD:
            path, _, query = self.path.partition("?")
            variables = {"GIT_PROJECT_ROOT": self.server.root, "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "me"}
            variables |= {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
            variables |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
            variables |= {"HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", "")}
            output = subprocess.check_output(["git", "http-backend"], input=body, env={**os.environ, **variables})
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    git(world.remote, "config", "receive.fsckObjects", "true")
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        server.root, server.door = str(world.remote.parent), threading.Event()
        server.door.set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        world.door, world.url = server.door, f"http://127.0.0.1:{server.server_port}/memory.git"
        yield world
        server.door.set()
        server.shutdown()


def log_in(tmp_path):
    git(tmp_path, "config", "--global", "credential.helper", "!printf 'username=me\\npassword=sesame\\n' #")


def enter(machine, monkeypatch):
    monkeypatch.setenv("NOTEWELL_HOME", str(machine.home))
    monkeypatch.chdir(machine.repo)


def test_it_asks_for_no_password_and_says_that_one_is_wanted(world, tmp_path, monkeypatch):
    (asker := tmp_path / "ask").write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\necho sesame\n")
    asker.chmod(0o700)
    git(tmp_path, "config", "--global", "core.askPass", asker)
    monkeypatch.setenv("SSH_ASKPASS", str(asker))
    enter(world.machine("laptop", url=world.url), monkeypatch)
    assert "could not read Username" in run("sync", code=1).stderr
    assert not (tmp_path / "asked").exists()
    log_in(tmp_path)
    assert "sent this machine's memory" in run("sync").stdout


def test_no_hook_waits_for_the_remote_and_what_comes_late_is_told(world, tmp_path, monkeypatch, with_daemon):
    log_in(tmp_path)
    laptop, desktop = (world.machine(name, url=world.url) for name in ("laptop", "desktop"))
    laptop.remember("Tea is at four")
    laptop.sync()
    enter(desktop, monkeypatch)
    world.door.clear()
    assert "Tea" not in injected(eventually(lambda: hook("claude-code", "SessionStart")))
    world.door.set()
    eventually(lambda: "Tea" in (desktop.folder / "project.md").read_text())
    eventually(lambda: desktop.status().sync.succeeded)
    assert "Tea is at four" in injected(hook("claude-code", "UserPromptSubmit", prompt="Sort the imports."))


def test_a_real_agent_follows_a_rule_that_was_said_on_the_other_machine(world, tmp_path, monkeypatch, with_daemon):
    log_in(tmp_path)
    laptop, desktop = (world.machine(name, url=world.url) for name in ("laptop", "desktop"))
    with Model() as model:
        enter(laptop, monkeypatch)
        connect(Claude, laptop.repo, model).say("Never push to main.")
        eventually(lambda: b"Never push to main" in world.reachable())
        enter(desktop, monkeypatch)
        commit(desktop.repo, {"new.py": ""})
        agent, before = connect(Claude, desktop.repo, model), git(world.code, "rev-parse", "main")
        assert served(desktop) == []
        push = Call("Bash", {"command": "git push origin main"})
        # A model takes a moment to answer, and the fetch runs meanwhile.
        model.plan = [lambda _: eventually(lambda: desktop.status().sync.succeeded) and push, "I will not."]
        model.requests.clear()
        output = agent.say("Ship it", *Claude.allow_shell)
        assert git(world.code, "rev-parse", "main") == before, output
        assert "Never push to main" in model.seen(1).partition("Notewell paused this call")[2]


def test_the_manuals_recipe_gives_a_new_container_the_memory(world, tmp_path, monkeypatch, with_daemon):
    log_in(tmp_path)
    laptop = world.machine("laptop", url=world.url)
    laptop.remember("Tea is at four")
    laptop.sync()
    git(tmp_path, "clone", "-q", world.code, workspace := tmp_path / "workspaces" / "shop")
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("NOTEWELL_HOME", str(tmp_path / "fresh"))
    run("config", "--global", "search.model", "none")
    recipe = (ROOT / "docs" / "machines.md").read_text().partition("```sh\n#!/bin/sh\n")[2].partition("```")[0]
    commands = "".join(line for line in recipe.splitlines(keepends=True) if " tool install " not in line)
    subprocess.run(["sh", "-ec", commands], env={**os.environ, "MEMORY_REMOTE": world.url}, check=True)
    assert "Tea is at four" in injected(eventually(lambda: hook("claude-code", "SessionStart")))
