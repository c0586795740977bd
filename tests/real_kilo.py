"""The real Kilo CLI as a server on loopback, in an empty environment."""

import json
import os
import re
import signal
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager

from support import CACHE, eventually, need

_OFF = "AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD SESSION_INGEST SHARE PRESENCE CLAUDE_CODE EXTERNAL_SKILLS"


class Kilo:
    def __init__(self, url, repo):
        self.url, self.repo = url, repo

    def call(self, route, **body):
        url = f"{self.url}/{route}?directory={urllib.parse.quote(str(self.repo))}"
        data = None if route == "memory/show" else json.dumps(body).encode()
        with urllib.request.urlopen(
            urllib.request.Request(url, data, {"Content-Type": "application/json"}), None, 120
        ) as reply:
            return json.load(reply)

    def say(self, text):
        session, model = self.call("session")["id"], {"providerID": "scripted", "modelID": "m"}
        return self.call(f"session/{session}/message", model=model, parts=[{"type": "text", "text": text}])


@contextmanager
def start_kilo(repo, scratch, model_url="http://127.0.0.1:9"):
    program = next(need(CACHE / "agents" / "stamp", "install-agents").parent.glob("node_modules/@kilocode/*/bin/kilo"))
    environment = {f"KILO_DISABLE_{name}": "1" for name in [*_OFF.split(), "CODEBASE_INDEXING"]}
    environment |= {"KILO_TELEMETRY_LEVEL": "off", "KILO_PURE": "1", "KILO_NO_DAEMON": "1", "PATH": "/usr/bin:/bin"}
    environment |= {"HOME": os.environ["HOME"], "KILO_CONFIG_CONTENT": _config(model_url)}
    log, command = scratch / "kilo.log", [program, "serve", "--hostname", "127.0.0.1", "--port", "0"]
    with log.open("w") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output, start_new_session=True)
    try:
        yield Kilo(eventually(lambda: re.search(r"http://127\S+", log.read_text()), 120)[0], repo)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def say_to_opencode(repo, model_url, prompt):
    """One session of the real OpenCode, which Kilo is a fork of."""
    program = next(
        need(CACHE / "agents" / "stamp", "install-agents").parent.glob("node_modules/opencode-*/bin/opencode")
    )
    environment = {f"OPENCODE_DISABLE_{name}": "1" for name in _OFF.split()}
    environment |= {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin", "OPENCODE_PURE": "1"}
    environment["OPENCODE_CONFIG_CONTENT"] = _config(model_url)
    command = [program, "run", "--model", "scripted/m", *prompt.split()]
    subprocess.run(command, cwd=repo, env=environment, input=b"", capture_output=True, timeout=180, check=True)


def _config(model_url):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{model_url}/v1", "apiKey": "none"}}
    return json.dumps(
        {"provider": {"scripted": {**provider, "models": {"m": {"tool_call": True}}}}, "permission": "allow"}
    )
