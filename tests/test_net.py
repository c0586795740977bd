"""JSON over HTTP, against servers on loopback."""

import json
import threading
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


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_https_goes_through_the_clients_proxy_which_sees_no_key(scheme):
    with serving() as (host, _), serving(403) as (proxy, requests):
        failure(f"https://{host}", HTTPS_PROXY=scheme + proxy)
    assert requests == [{"line": f"CONNECT {host}", "key": None, "body": b""}]


def test_the_proxy_is_not_for_http_for_excepted_hosts_or_from_this_process(monkeypatch):
    with serving() as (host, _), serving(403) as (proxy, requests):
        assert post(f"http://{host}", https_proxy=proxy, http_proxy=proxy) == {}
        failure(f"https://{host}", timeout=1, https_proxy=proxy, no_proxy="127.0.0.1")
        for name in ("https_proxy", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://{proxy}")
        assert post(f"http://{host}") == {}
        failure(f"https://{host}", timeout=1)
    assert not requests
