"""The real Kilo CLI and OpenCode, as servers on loopback or for one run, in an empty environment."""

import json
import os
import re
import signal
import socket
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager

from support import CACHE, eventually, need

_PROGRAMS = {"kilo": "node_modules/@kilocode/*/bin/kilo", "opencode": "node_modules/opencode-*/bin/opencode"}
_OFF = "AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD SESSION_INGEST SHARE PRESENCE CLAUDE_CODE EXTERNAL_SKILLS"
MODEL = {"providerID": "scripted", "modelID": "m"}


class Server:
    """It serves any folder. This object talks to it about one."""

    def __init__(self, url, repo):
        self.url, self.repo = url, repo

    def get(self, route):
        return self._request(route, None)

    def call(self, route, **body):
        return self._request(route, json.dumps(body).encode())

    def say(self, text, session=None, more=()):
        """Returns the session, which is a new one by default."""
        session = session or self.call("session")["id"]
        self.call(f"session/{session}/message", model=MODEL, parts=[{"type": "text", "text": text}, *more])
        return session

    def command(self, line, session=None):
        session, (name, _, rest) = session or self.call("session")["id"], line[1:].partition(" ")
        self.call(f"session/{session}/command", model="scripted/m", command=name, arguments=rest)
        return session

    def shown(self, session):
        """The texts that the user sees in a session."""
        parts = (part for message in self.get(f"session/{session}/message") for part in message["parts"])
        return [part["text"] for part in parts if part["type"] == "text" and not part.get("synthetic")]

    @contextmanager
    def events(self):
        with urllib.request.urlopen(self._url("event"), None, 60) as stream:
            events = (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))
            next(events)
            yield events

    def _url(self, route):
        return f"{self.url}/{route}?directory={urllib.parse.quote(str(self.repo))}"

    def _request(self, route, data):
        request = urllib.request.Request(self._url(route), data, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request, None, 120) as reply:
            return json.loads(reply.read() or "null")


@contextmanager
def serve(name, repo, scratch, model_url=None):
    log, command = scratch / f"{name}.log", [program(name), "serve", "--hostname", "127.0.0.1", "--port", "0"]
    with environment(name, model_url) as variables, log.open("w") as output:
        streams = {"stdout": output, "stderr": output}
        server = subprocess.Popen(command, cwd=scratch, env=variables, start_new_session=True, **streams)
        try:
            yield Server(eventually(lambda: re.search(r"http://127\S+", log.read_text()), 120)[0], repo)
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def run_once(name, repo, model_url, *words, **more_variables):
    """What the one-shot `run` prints."""
    command = [program(name), "run", "--model", "scripted/m", *words]
    with environment(name, model_url) as variables:
        options = {"input": "", "capture_output": True, "text": True, "timeout": 180}
        done = subprocess.run(command, cwd=repo, env=variables | more_variables, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def program(name):
    return next(need(CACHE / "agents" / "stamp", "install-agents").parent.glob(_PROGRAMS[name]))


@contextmanager
def environment(name, model_url):
    """npm's registry is a port that refuses every connection, as for a user who is offline."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        own = {f"DISABLE_{each}": "1" for each in [*_OFF.split(), "CODEBASE_INDEXING"]}
        own |= {"TELEMETRY_LEVEL": "off", "NO_DAEMON": "1", "CONFIG_CONTENT": _config(model_url or nowhere)}
        common = {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin", "npm_config_registry": nowhere}
        common["NOTEWELL_PATIENCE"] = "2"
        yield common | {f"{name.upper()}_{each}": value for each, value in own.items()}


def _config(model_url):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{model_url}/v1", "apiKey": "none"}}
    return json.dumps(
        {"provider": {"scripted": {**provider, "models": {"m": {"tool_call": True}}}}, "permission": "allow"}
    )
