"""JSON over HTTP, to a host that the user named. No error quotes a request or a reply."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import notewell
from notewell import limits
from notewell.errors import NotewellError

# Reads the client's environment. The daemon's own is that of whoever happened to start it.
Variable = Callable[[str], str | None]

_PROXY_KINDS = ("http", "https", "all", "no")
PROXY_VARIABLES = tuple(name for kind in _PROXY_KINDS for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY"))

_AGENT = f"notewell/{notewell.__version__}"
_HEADERS = {"User-Agent": _AGENT, "Content-Type": "application/json", "Accept-Encoding": "identity"}
_ADVICE = {
    401: "Check the key.",
    402: "The account or the key has no credit left. Add some.",
    403: "Check the key.",
    407: "The proxy wants a name and a password. Put them in its URL.",
    408: "Try again later.",
    429: "It asks for a pause.",
}
_LONGEST_PAUSE_SECONDS = 86400


class RemoteError(NotewellError):
    """`status` is 0 if no answer came. `retry_after` is in seconds.

    `reply` is the JSON of a refusal. It may repeat the key or the request, so it is for its codes and never shown.
    """

    def __init__(self, message: str, status: int = 0, retry_after: float = 0, reply: object = None) -> None:
        super().__init__(message, "remote")
        self.status = status
        self.retry_after = retry_after
        self.reply: dict[str, Any] = reply if isinstance(reply, dict) else {}


class LateError(RemoteError):
    """The server took the request, and did not finish its answer in time."""


def exchange(method: str, url: str, body: object, headers: dict[str, str], timeout: float, variable: Variable) -> Any:
    """No redirect is followed: it would pass on the key."""
    import httpx2
    from socksio import SOCKSError

    host, proxy = host_of(url), None
    payload = None if body is None else json.dumps(body)
    deadline = time.monotonic() + timeout
    try:
        proxy = proxy_for(url, variable)
        # With a transport of its own, a client takes no proxy from this process's environment.
        if httpx2.URL(url).scheme == "https" or proxy:
            transport = httpx2.HTTPTransport(proxy=_with_scheme(proxy) if proxy else None)
        else:
            transport = httpx2.HTTPTransport(verify=False)  # There is no TLS, so no certificates need loading.
        with (
            httpx2.Client(transport=transport, headers=_HEADERS, timeout=timeout, follow_redirects=False) as client,
            client.stream(method, url, content=payload, headers=headers) as reply,
        ):
            if reply.is_success:
                return _read_json(reply.iter_raw(), host, deadline)
            details = None
            with suppress(RemoteError, OSError, httpx2.HTTPError):
                details = _read_json(reply.iter_raw(), host, deadline)
            raise refusal(host, reply.status_code, _pause(reply.headers), details)
    except (ValueError, httpx2.InvalidURL, httpx2.LocalProtocolError):
        what = "The URL, the key or the proxy" if proxy else "The URL or the key"
        raise RemoteError(f"{what} for {host} holds a character that HTTP does not allow.") from None
    except (TimeoutError, httpx2.ReadTimeout):
        raise LateError(f"{host} timed out. Try again later.") from None
    except (OSError, httpx2.HTTPError, SOCKSError) as error:
        raise RemoteError(f"{host} could not be reached ({type(error).__name__}). {_route_advice(proxy)}") from None


def refusal(host: str, status: int, retry_after: float = 0, reply: object = None) -> RemoteError:
    advice = _ADVICE.get(status, "Try again later." if status >= 500 else "Check the URL and the other settings.")
    return RemoteError(f"{host} answered with status {status}. {advice}", status, retry_after, reply)


def host_of(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].partition("?")[0].rpartition("@")[2]


def is_loopback(url: str) -> bool:
    from ipaddress import ip_address

    with suppress(ValueError):
        name = urlsplit(url).hostname or ""
        if name == "localhost" or name.endswith(".localhost"):
            return True
        # Servers print 0.0.0.0 as their address, and users copy it.
        return ip_address(name).is_loopback or ip_address(name).is_unspecified
    return False


def proxy_for(url: str, variable: Variable) -> str | None:
    """From the variables, or if none is set, from the settings of macOS or Windows. Loopback has none."""
    from urllib import request

    if is_loopback(url):
        return None
    scheme, host = urlsplit(url).scheme, host_of(url)
    if named := _named_proxies(variable):
        is_excepted = request.proxy_bypass_environment(host, named)  # type: ignore[attr-defined]
        return None if is_excepted else named.get(scheme) or named.get("all")
    # urllib's `getproxies` would read this process's environment first.
    for system in ("macosx_sysconf", "registry"):
        proxies: dict[str, str] = getattr(request, f"getproxies_{system}", dict)()
        if scheme in proxies and not getattr(request, f"proxy_bypass_{system}")(host):
            return proxies[scheme]
    return None


def proxy_environment(variable: Variable) -> dict[str, str]:
    """The variables with which a child process that uses httpx chooses its proxies as `exchange` does."""
    named = _named_proxies(variable)
    if not named:
        return {}
    chosen = {scheme: named.get(scheme) or named.get("all") for scheme in ("http", "https")}
    direct = ",".join(filter(None, [named.get("no"), "localhost", "127.0.0.1", "::1"]))
    return {f"{scheme}_proxy": _with_scheme(proxy) for scheme, proxy in chosen.items() if proxy} | {"no_proxy": direct}


def _named_proxies(variable: Variable) -> dict[str, str]:
    values = {kind: variable(f"{kind}_proxy") or variable(f"{kind.upper()}_PROXY") for kind in _PROXY_KINDS}
    return {kind: value for kind, value in values.items() if value}


def _with_scheme(proxy: str) -> str:
    return proxy if "://" in proxy else f"http://{proxy}"


def _route_advice(proxy: str | None) -> str:
    if not proxy:
        return "Check the URL, and that the server runs."
    return "It goes through a proxy. Check that and the URL, or list the host in no_proxy."


def _read_json(chunks: Iterable[bytes], host: str, deadline: float) -> Any:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(data) > limits.IMPORT_BYTES:
            raise RemoteError(f"{host} sent over {limits.IMPORT_BYTES // limits.MB} MB. Check the URL.", 200)
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise RemoteError(f"{host} did not answer in JSON. Check the URL.", 200) from None


def _pause(headers: Mapping[str, str]) -> float:
    from email.utils import parsedate_to_datetime

    milliseconds, after = headers.get("retry-after-ms", ""), headers.get("retry-after", "")
    with suppress(ValueError, TypeError, OverflowError):
        if milliseconds[:1].isdigit():
            wait = float(milliseconds) / 1000
        elif after[:1].isdigit():
            wait = float(after)
        else:
            wait = parsedate_to_datetime(after).timestamp() - time.time()
        return min(max(wait, 0), _LONGEST_PAUSE_SECONDS)
    return 0
