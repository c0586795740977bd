"""JSON over HTTP, against servers on loopback."""

import json
import socket
import threading
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from notewell import limits, net

KEY = "k3y-of-the-test"


@contextmanager
def serving(status=200, headers=None, chunks=(b"{}",)):
    """Yields the server's address, and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append({"line": f"{self.command} {self.path}", "key": self.headers["X-Key"], "body": body})
            self.send_response(status)
            for name, value in (headers or {}).items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(OSError):
                for chunk in chunks:
                    self.wfile.write(chunk)

        do_GET = do_CONNECT = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", requests
        server.shutdown()


def post(url, key=KEY, timeout=60, **variables):
    return net.exchange("POST", url, {"text": "Größe"}, {"X-Key": key}, timeout, variables.get)


def failure(url, **options):
    with pytest.raises(net.RemoteError) as caught:
        post(url, **options)
    return caught.value


def test_json_goes_and_comes():
    with serving(chunks=[b'{"a":', b" 1}"]) as (host, requests):
        assert post(f"http://{host}/path") == {"a": 1}
    assert requests == [{"line": "POST /path", "key": KEY, "body": json.dumps({"text": "Größe"}).encode()}]


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_no_redirect_is_followed(status):
    with serving() as (other, requests), serving(status, {"Location": f"http://{other}/"}) as (host, _):
        assert failure(f"http://{host}").status == status
    assert not requests


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("Fri, 01 Jan 2100 00:00:00 GMT", 86400), ("soon", 0)])
def test_a_refusal_says_how_long_to_wait_and_quotes_nothing(header, seconds):
    with serving(429, {"Retry-After": header}, [KEY.encode()]) as (host, _):
        error = failure(f"http://{host}/private")
    assert error.retry_after == seconds
    assert str(error) == f"{host} answered with status 429. It asks for a pause."


def test_a_pause_in_milliseconds_comes_before_the_one_in_seconds():
    with serving(429, {"retry-after-ms": "1500", "Retry-After": "2"}) as (host, _):
        assert failure(f"http://{host}").retry_after == 1.5


def test_a_refusal_whose_body_is_cut_short_keeps_its_status():
    with serving(503, {"Content-Length": "100"}) as (host, _):
        assert failure(f"http://{host}").status == 503


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"{KEY}…"])
def test_a_key_that_http_cannot_carry_is_not_quoted(key):
    with serving() as (host, _):
        error = failure(f"http://{host}", key=key)
    assert str(error) == f"The URL or the key for {host} holds a character that HTTP does not allow."


def test_an_answer_that_trickles_for_ever_times_out():
    def trickle():
        while not done.wait(0.01):
            yield b" "

    done = threading.Event()
    with serving(chunks=trickle()) as (host, _):
        error = failure(f"http://{host}", timeout=1)
        done.set()
    assert "timed out" in str(error)


def test_an_answer_past_the_size_limit_is_refused():
    with serving(chunks=[b" " * limits.MB] * 65) as (host, _):
        assert "sent over 64 MB" in str(failure(f"http://{host}"))


def test_an_answer_that_is_cut_short_counts_as_none():
    with serving(headers={"Content-Length": "100"}) as (host, _):
        assert failure(f"http://{host}").status == 0


@pytest.mark.parametrize(("name", "scheme"), [("HTTPS_PROXY", "http://"), ("https_proxy", ""), ("ALL_PROXY", "")])
def test_https_goes_through_the_clients_proxy_which_sees_no_key(name, scheme):
    with serving(403) as (proxy, requests):
        error = failure("https://model.invalid", **{name: f"{scheme}ana:sesame@{proxy}"})
    assert requests == [{"line": "CONNECT model.invalid:443", "key": None, "body": b""}]
    assert "It goes through a proxy" in str(error)
    assert "sesame" not in str(error)


def test_http_goes_through_its_own_proxy():
    with serving() as (proxy, requests):
        assert post("http://model.invalid/v1", http_proxy=proxy) == {}
    assert requests[0]["line"] == "POST http://model.invalid/v1"


@contextmanager
def socks_proxy(*answers):
    """It gives one answer to each message. Yields its URL, and the messages."""
    heard = []

    def converse():
        with listening.accept()[0] as connection:
            for answer in answers:
                heard.append(connection.recv(4096))
                connection.sendall(answer)
            while connection.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listening:
        threading.Thread(target=converse, daemon=True).start()
        yield f"socks5://127.0.0.1:{listening.getsockname()[1]}", heard


def test_a_socks_proxy_carries_the_request():
    granted, reply = b"\5\0\0\1" + bytes(6), b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"
    with socks_proxy(b"\5\0", granted, reply) as (proxy, heard):
        assert post("http://model.invalid/v1", ALL_PROXY=proxy) == {}
    assert b"model.invalid" in heard[1]


def test_a_proxy_that_speaks_no_socks_is_named_as_the_cause():
    with socks_proxy(b"HTTP/1.1 400 Bad Request\r\n\r\n") as (proxy, _):
        assert "It goes through a proxy" in str(failure("https://model.invalid", ALL_PROXY=proxy))


@pytest.mark.parametrize(
    ("url", "variables", "proxy"),
    [
        ("https://model.invalid", {"https_proxy": "lower", "HTTPS_PROXY": "upper", "all_proxy": "all"}, "lower"),
        ("http://model.invalid", {"https_proxy": "secure", "all_proxy": "all"}, "all"),
        ("http://model.invalid", {"https_proxy": "secure"}, None),
        ("https://eu.model.invalid:8443", {"all_proxy": "all", "NO_PROXY": "other, .model.invalid"}, None),
        ("https://model.invalid", {"all_proxy": "all", "no_proxy": "*"}, None),
        ("https://localhost.invalid", {"all_proxy": "all"}, "all"),
        *((f"https://{host}:1", {"all_proxy": "all"}, None) for host in ("LocalHost", "127.0.0.2", "[::1]", "0.0.0.0")),
    ],
)
def test_which_proxy_is_chosen(url, variables, proxy):
    assert net.proxy_for(url, variables.get) == proxy


@pytest.mark.parametrize("system", ["macosx_sysconf", "registry"])
def test_the_systems_proxy_serves_when_no_variable_is_set(system, monkeypatch):
    monkeypatch.setattr(urllib.request, f"getproxies_{system}", lambda: {"https": "system"}, raising=False)
    monkeypatch.setattr(urllib.request, f"proxy_bypass_{system}", lambda host: host == "near.invalid", raising=False)
    assert net.proxy_for("https://far.invalid", {}.get) == "system"
    assert net.proxy_for("https://near.invalid", {}.get) is None
    assert net.proxy_for("https://far.invalid", {"https_proxy": "named"}.get) == "named"


def test_the_proxy_is_not_for_loopback_or_from_this_process(monkeypatch):
    with serving() as (host, _), serving(403) as (proxy, requests):
        assert post(f"http://{host}", all_proxy=proxy, http_proxy=proxy) == {}
        for name in ("https_proxy", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://{proxy}")
        assert post(f"http://{host}") == {}
        assert net.proxy_for("https://model.invalid", {}.get) != f"http://{proxy}"
    assert not requests
