"""Fetching the search model from a hub on loopback, and finding it where the hub's client puts it."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from notewell.notes.index.model_files import ModelFiles
from support import eventually, run


@pytest.fixture
def hub(monkeypatch):
    """The files by name: their bytes, or a status and the hub's code for it."""
    files = {"tokenizer.json": b"{}", "model.onnx": b"weights"}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            found = files.get(self.path.split("/", 5)[-1], (404, "EntryNotFound"))
            if found is None:
                return
            status, code, body = (200, "", found) if isinstance(found, bytes) else (*found, b"")
            self.send_response(status)
            about = {"ETag": f'"{body.hex()}"', "X-Repo-Commit": "0" * 40, "Content-Length": len(body)}
            for name, value in {**about, "X-Error-Code": code}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    for name in [name for name in os.environ if name.startswith("HF_")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield files
        server.shutdown()


def model_files(home):
    return ModelFiles("some/model", home, os.environ.get, os.environ["HOME"])


def fetched(home):
    files = model_files(home)
    files.fetch()
    eventually(lambda: not files.is_fetching(), 90)
    return files


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        ("model.onnx", (404, "EntryNotFound"), "it has no ONNX weights"),
        ("tokenizer.json", (401, "RepoNotFound"), "there is no public model of that name"),
        ("tokenizer.json", (403, ""), "the hub answered with status 403"),
    ],
)
def test_a_failed_download_names_its_cause(hub, home, name, answer, cause):
    hub[name] = answer
    assert f"({cause})" in fetched(home).absence()


def test_a_dropped_connection_is_not_taken_for_a_missing_file(hub, home):
    hub["onnx/model_quantized.onnx"] = None
    # The client pauses for over 20 seconds between its tries.
    hurried = "import runpy, time; time.sleep = lambda _: None; runpy.run_module(%r, run_name='__main__')"
    subprocess.run([sys.executable, "-c", hurried % ModelFiles.__module__, "some/model", home], check=True)
    assert "(no connection)" in model_files(home).absence()


def test_a_download_into_an_unexpanded_folder_is_found_and_loopback_has_no_proxy(hub, home, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", "~/$PART")
    monkeypatch.setenv("PART", "models")
    # As a proxy, the hub would be asked for a whole URL, and find no file.
    monkeypatch.setenv("ALL_PROXY", os.environ["HF_ENDPOINT"].replace("http", "socks5"))
    assert fetched(home).find()[0].is_relative_to(tmp_path / "user/models/hub")


def plant(cache):
    folder = cache / "models--some--model"
    for name, text in {"refs/main": "0", "snapshots/0/model.onnx": "broken", "snapshots/0/tokenizer.json": ""}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("variables", "cache"),
    [
        ({"HF_HUB_CACHE": "~/new", "HUGGINGFACE_HUB_CACHE": "~/old"}, "new"),
        ({"HUGGINGFACE_HUB_CACHE": "${HOME}/old", "HF_HOME": "~/home"}, "old"),
        ({"XDG_CACHE_HOME": "~/xdg"}, "xdg/huggingface/hub"),
    ],
)
def test_the_cache_is_where_the_client_has_it(hub, home, tmp_path, monkeypatch, variables, cache):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    plant(tmp_path / "user" / cache)
    assert model_files(home).find()


def test_the_daemon_finds_a_cache_that_is_named_through_a_clients_variable(hub, memory, daemon, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setenv("HUGGINGFACE_HUB_CACHE", "$SCRATCH/cache")
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    plant(tmp_path / "cache")
    memory.config("search.model", "some/model")
    eventually(lambda: "some/model does not run" in run("status").stdout)
