"""Notewell and its peers behind one interface. Each runs as real processes in a throwaway folder."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from notewell.fronts import daemon_client
from notewell.notes.format.keys import key_for
from notewell.notes.index.model_files import ModelFiles

HERE = Path(__file__).parent
CACHE = Path(
    os.environ.get("NOTEWELL_DEV_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "notewell-dev")
)
Notes = list[dict[str, Any]]


def timed(command: list[Any], data: str = "", **options: Any) -> tuple[str, float]:
    start = time.perf_counter()
    output = subprocess.run(command, input=data, capture_output=True, text=True, check=True, **options).stdout
    return output, time.perf_counter() - start


class Notewell:
    """Saves and searches go over JSON-RPC to the daemon."""

    name = "notewell"

    def __init__(self, folder: Path, notes: Notes) -> None:
        self.home, self.cwd = str(folder / "home"), str(folder / "project")
        self._connect()
        self.open_project(Path(self.cwd), notes)

    def open_project(self, path: Path, notes: Notes) -> None:
        path.mkdir()
        self.cwd = str(path)
        source = Path(self.call("on")["folder"], "project.md")
        # Keys that only number the notes are replaced by those that Notewell would make.
        self._keys: dict[str, str] = {}
        for note in notes:
            is_number = re.fullmatch(r"n\d+", note["key"])
            self._keys[key_for(note["text"], self._keys) if is_number else note["key"]] = note["key"]
        lines = (f"- {key} :: {' '.join(note['text'].split())}\n" for key, note in zip(self._keys, notes, strict=True))
        source.write_text("## Facts\n" + "".join(lines), encoding="utf-8")
        assert self.call("rebuild")["search_state"] == "ready"

    def save(self, key: str, text: str) -> float:
        start = time.perf_counter()
        assert self.call("remember", text=text)["status"] == "saved"
        return time.perf_counter() - start

    def search(self, query: str) -> tuple[list[str], float]:
        start = time.perf_counter()
        notes = self.call("recall", query=query, limit=5)["notes"]
        return [self._keys.get(note["key"], "") for note in notes], time.perf_counter() - start

    def seconds(self, name: str, **params: Any) -> float:
        start = time.perf_counter()
        self.call(name, **params)
        return time.perf_counter() - start

    def cold_start(self, session: str) -> tuple[str, float]:
        self.close()
        result = self.hook("", session, "SessionStart")
        time.sleep(6)
        self._connect()
        return result

    def hook(self, prompt: str, session: str, event: str = "UserPromptSubmit", **more: Any) -> tuple[str, float]:
        payload = json.dumps({"session_id": session, "cwd": self.cwd, "prompt": prompt, **more})
        command = [sys.executable, "-E", "-P", "-m", "notewell", "hook", "codex", event]
        return timed([*command, "--home", self.home], payload)

    def injected(self, prompt: str, session: str) -> list[str]:
        """What the hook adds to a prompt, in a session whose index had room for no note."""
        self.hook("ok", session)
        for path in Path(self.home).glob("memory/*/.internal/sessions/*.jsonl"):
            path.write_text(json.dumps({"briefed": "0"}))
        output = self.hook(prompt, session)[0]
        text = json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""
        return [self._keys[key] for key in re.findall(r"(?m)^- (?:\(.*?\) )?(\S+) :: ", text)]

    def first_answer(self, query: str) -> float:
        self.close()
        command = [sys.executable, "-m", "notewell", "recall", query, "--json", "--home", self.home]
        output, seconds = timed(command, cwd=self.cwd)
        assert json.loads(output)["notes"]
        time.sleep(3)
        self._connect()
        return seconds

    def close(self) -> None:
        self._link.socket.close()
        timed([sys.executable, "-m", "notewell", "daemon", "stop", "--home", self.home])

    def _connect(self) -> None:
        connection = daemon_client.wait_for_daemon(self.home, self.cwd, 30)
        assert connection
        connection.socket.settimeout(None)
        self._link, self.pid = connection, connection.about["pid"]

    def call(self, name: str, **params: Any) -> Any:
        return self._link.request(f"memory/{name}", {"cwd": self.cwd, **params})


class _Piped:
    """A peer that answers one JSON line with another."""

    def start(self, command: list[Any], **variables: str) -> None:
        pipe, environment = subprocess.PIPE, {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **variables}
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, env=environment
        )
        self.pid = self._process.pid

    def ask(self, request: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def first_answer(self, query: str) -> float:
        self.close()
        start = time.perf_counter()
        self.open()
        self.search(query)
        return time.perf_counter() - start

    def close(self) -> None:
        self._process.communicate()


class Mem0(_Piped):
    name = "mem0"

    def __init__(self, folder: Path, notes: Notes) -> None:
        self._folder = folder
        self.open()
        for note in notes:
            self.save(note["key"], note["text"])

    def open(self) -> None:
        files = ModelFiles("Xenova/all-MiniLM-L6-v2", self._folder, os.environ.get, "").find()
        assert files, "run scripts/fetch-model first"
        command = [CACHE / "peers/venv/bin/python", HERE / "mem0_peer.py", self._folder, *files]
        self.start(command, MEM0_TELEMETRY="False", PYTHONPATH=str(HERE.parent.parent / "server"))

    def save(self, key: str, text: str) -> float:
        return self.ask({"key": key, "text": text})[1]

    def search(self, query: str) -> tuple[list[str], float]:
        return tuple(self.ask({"text": query}))


class ServerMemory(_Piped):
    """It matches substrings and does not rank."""

    name = "server-memory"

    def __init__(self, folder: Path, notes: Notes) -> None:
        self._folder = folder
        self.open()
        self._tool("create_entities", entities=[self._entity(note["key"], note["text"]) for note in notes])

    def open(self) -> None:
        program = CACHE / "peers/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
        self.start(["node", program], MEMORY_FILE_PATH=str(self._folder / "memory.jsonl"))
        about = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "b", "version": "1"}}
        self.ask({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": about})

    def save(self, key: str, text: str) -> float:
        return self._tool("create_entities", entities=[self._entity(key, text)])[1]

    def search(self, query: str) -> tuple[list[str], float]:
        graph, seconds = self._tool("search_nodes", query=query)
        return [entity["name"] for entity in graph["entities"][:5]], seconds

    def _entity(self, key: str, text: str) -> dict[str, Any]:
        return {"name": key, "entityType": "note", "observations": [text]}

    def _tool(self, name: str, **arguments: Any) -> tuple[Any, float]:
        start, params = time.perf_counter(), {"name": name, "arguments": arguments}
        reply = self.ask({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        return json.loads(reply["result"]["content"][0]["text"]), time.perf_counter() - start
