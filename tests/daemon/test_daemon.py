import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

import notewell
from notewell import limits, wire
from notewell.daemon.jobs import Jobs
from notewell.fronts import daemon_client
from processes import WINDOWS, freeze, kill
from support import (
    BASE_CONFIG,
    HEAVY,
    LENGTHY,
    ROOT,
    TOKEN,
    YIELDING,
    Rpc,
    ask,
    daemons,
    eventually,
    everything_in,
    run,
    start_daemon,
    texts,
)


def request(**members):
    return wire.frame({"jsonrpc": "2.0", "id": 7, **members})


MALFORMED = [
    (wire.frame(b"{not json"), -32700),
    (wire.frame(b'"\xff"'), -32700),
    (wire.frame(b"[" * 100_000), -32700),
    (wire.frame(b""), -32700),
    (wire.frame([{"jsonrpc": "2.0", "id": 1, "method": "x"}]), -32600),
    (wire.frame({"jsonrpc": "1.0", "id": 7, "method": "memory/status"}), -32600),
    (request(), -32600),
    (request(id=[1], method="memory/status"), -32600),
    (request(method="memory/nothing"), -32601),
    (request(method="textDocument/didOpen"), -32601),
    (request(method="$/cancelRequest"), -32601),
    (request(method="memory/status"), -32602),
    (request(method="memory/status", params=[1]), -32602),
    (request(method="memory/status", params={"cwd": "relative"}), -32602),
    (request(method="memory/recall", params={"cwd": "/x", "limit": "5"}), -32602),
    (request(method="memory/recall", params={"cwd": "/x", "query": {"jsonrpc": "2.0"}}), -32602),
    (request(method="memory/remember", params={"cwd": "/x"}), -32602),
    (request(method="initialize", params={"capabilities": 3}), -32602),
    (b"Content-Length: many\r\n\r\n", -32600),
    (wire.frame(b" " * (limits.FRAME_BYTES + 1)), -32600),
]


@pytest.fixture(params=["daemon", "alone"])
def rpc(request, repo):
    if request.param == "daemon":
        request.getfixturevalue("with_daemon")
    with Rpc() as client:
        yield client


def test_methods_return_what_the_command_prints(rpc, repo):
    assert rpc.call("memory/on", cwd=str(repo))["enabled"]
    assert rpc.call("memory/remember", cwd=str(repo), text="Größe 😀", key="k", kind=None)["status"] == "saved"
    assert rpc.call("memory/recall", cwd=str(repo), query="größe") == ask("recall", "größe")
    refusal = rpc.request("memory/get", cwd=str(repo), key="other")["error"]
    assert (refusal["code"], refusal["data"]) == (-32803, {"code": "not_found"})


def test_every_malformed_request_gets_a_reply(rpc, repo):
    for data, code in MALFORMED:
        rpc.send(data)
        assert rpc.reply()["error"]["code"] == code, data[:100]
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "memory/status", "params": {"cwd": str(repo)}, "x": 1})
    rpc.send(f"Content-Length: 5\r\n\r\n{body}content-length: {len(body)}\r\n\r\n{body}".encode())
    assert rpc.reply()["error"]["code"] == -32700
    assert rpc.reply()["result"]["enabled"] is False


def test_requests_piped_in_are_answered_before_exit(memory, repo, daemon):
    data = request(method="memory/status", params={"cwd": str(repo)}) + b'{"no": "header"}'
    replies = [json.loads(body) for body in wire.FrameReader().feed(run("lsp", input=data).stdout)]
    assert sorted("result" in reply for reply in replies) == [False, True]


def test_an_editor_hears_of_every_change(memory, folder, daemon):
    with Rpc() as editor:
        editor.call("initialize", capabilities={})
        run("remember", "From the terminal")
        eventually(lambda: any(each["params"].get("action") == "remember" for each in editor.notifications))
        assert "From the terminal" not in str(editor.notifications)
        editor.notifications.clear()
        (folder / "corrections.md").write_text("- By hand\n")
        eventually(lambda: any(each["params"].get("folder") == str(folder) for each in editor.notifications))
        assert editor.call("shutdown") is None
        editor.send({"method": "exit"})
    assert ask("daemon", "status")["pid"] == daemon


def terminate(pid):
    os.kill(pid, signal.SIGTERM)


@pytest.mark.parametrize("ending", [kill, terminate])
def test_an_editor_carries_on_with_the_next_daemon(memory, repo, home, daemon, ending):
    with Rpc() as editor:
        editor.call("initialize", capabilities={})
        ending(daemon)
        eventually(lambda: not daemons(home))
        assert editor.call("memory/remember", cwd=str(repo), text="After")["status"] == "saved"
        eventually(lambda: any(each["params"].get("action") == "remember" for each in editor.notifications))


@pytest.mark.slow
@pytest.mark.skipif(WINDOWS, reason="a lock that is held cannot be deleted there")
def test_an_editor_carries_on_though_a_dead_daemons_socket_stays_open(memory, repo, home, daemon):
    with Rpc() as editor:
        editor.call("initialize", capabilities={})
        freeze(daemon)
        for name in ("lock", "socket"):
            (home / "daemon" / name).unlink(missing_ok=True)
        assert editor.call("memory/remember", cwd=str(repo), text="After")["status"] == "saved"


@LENGTHY
def test_no_note_or_secret_reaches_a_log(memory, repo, home, with_daemon, tmp_path):
    with (tmp_path / "stderr").open("wb") as errors, Rpc(stderr=errors) as client:
        client.call("initialize", capabilities={}, initializationOptions={"key": TOKEN})
        client.call("memory/remember", cwd=str(repo), text="Quokka")
        assert TOKEN not in str(client.request("memory/remember", cwd=str(repo), text=TOKEN))
        client.send(wire.frame({"jsonrpc": "1.0", "id": 1, "params": [TOKEN, "Quokka"]}))
        client.reply()
    logs = everything_in(home / "daemon") + (tmp_path / "stderr").read_bytes()
    assert b"started" in logs
    assert b"Quokka" not in logs
    assert TOKEN.encode() not in logs


@HEAVY
@LENGTHY
@pytest.mark.slow
def test_thirty_cold_starts_leave_one_daemon(memory, home, with_daemon):
    command = [*YIELDING, "notewell", "remember"]
    clients = [subprocess.Popen([*command, f"Note {n}"], stdout=subprocess.DEVNULL) for n in range(30)]
    assert [client.wait() for client in clients] == [0] * 30
    eventually(lambda: daemons(home) == [ask("daemon", "status").get("pid")])
    assert len(memory.show().notes) == 30
    run("daemon", "stop")
    assert not daemons(home)


@LENGTHY
def test_a_newer_client_replaces_the_daemon_and_an_older_one_uses_it(memory, repo, home, daemon, tmp_path):
    package = shutil.copytree(ROOT / "server" / "notewell", tmp_path / "newer" / "notewell")
    (package / "__init__.py").write_text((package / "__init__.py").read_text().replace(notewell.__version__, "99.0.0"))
    with Rpc() as editor:
        editor.call("initialize", capabilities={})
        run("remember", "From the newer one", env={**os.environ, "PYTHONPATH": str(package.parent)})
        eventually(lambda: ask("daemon", "status").get("version") == "99.0.0" and len(daemons(home)) == 1)
        assert texts(editor.call("memory/show", cwd=str(repo))) == ["From the newer one"]
        run("remember", "From the older one")
    assert ask("daemon", "status")["version"] == "99.0.0"


def test_an_idle_daemon_exits(home, with_daemon):
    run("config", "--global", "daemon.idle", "1s")
    start_daemon(home)
    eventually(lambda: not daemons(home))
    assert not (home / "daemon" / "socket").exists()


@pytest.mark.skipif(WINDOWS, reason="needs Unix sockets")
def test_a_home_too_deep_for_a_socket_works(repo, tmp_path, with_daemon, monkeypatch):
    deep = tmp_path / ("deep é " * 20)
    deep.mkdir()
    (deep / "config.toml").write_text(BASE_CONFIG)
    monkeypatch.setenv("NOTEWELL_HOME", str(deep))
    pid = start_daemon(deep)
    assert ask("daemon", "stop")["pid"] == pid


def test_the_loopback_transport_wants_its_token(memory, repo, home, with_daemon):
    run("config", "--global", "daemon.transport", "tcp", env={**os.environ, "NOTEWELL_NO_DAEMON": "1"})
    start_daemon(home)
    assert ask("remember", "Over loopback")["status"] == "saved"
    port = json.loads((home / "daemon" / "endpoint.json").read_text())["port"]
    show = request(method="memory/show", params={"cwd": str(repo)})
    for opening in (b"", request(method="daemon/hello", params={"token": "guess"})):
        with socket.create_connection(("127.0.0.1", port), 30) as stranger:
            stranger.sendall(opening + show)
            answer = stranger.makefile("rb").read()
        assert b"token first" in answer
        assert b"Over loopback" not in answer


@LENGTHY
@pytest.mark.slow
def test_a_daemon_that_is_slow_to_start_is_awaited_and_gets_no_rivals(memory, repo, home, with_daemon, monkeypatch):
    slow = "import sys, time; from notewell.daemon import __main__, server; run = server.run\n"
    slow += "server.run = lambda *given: (print(flush=True), time.sleep(12), run(*given)); __main__.main(sys.argv[-1])"
    with subprocess.Popen([sys.executable, "-c", slow, "-m", "notewell.daemon", home], stdout=subprocess.PIPE) as late:
        late.stdout.readline()
        rivals = []
        monkeypatch.setattr(daemon_client, "start", lambda *given: rivals.append(given))
        assert daemon_client.call(str(home), "remember", {"cwd": str(repo), "text": "Meanwhile"})["status"] == "saved"
        assert (ask("daemon", "stop")["pid"], rivals) == (late.pid, [])


@LENGTHY
@pytest.mark.slow
def test_a_daemon_that_hangs_is_named(daemon):
    freeze(daemon)
    assert f"End process {daemon}" in run("daemon", "status", code=1).stderr


def test_a_job_that_is_added_without_end_still_runs():
    jobs, ran = Jobs(patience=0.2), []
    eventually(lambda: jobs.add("index", lambda: ran.append(True), 1) or ran)
