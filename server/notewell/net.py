"""JSON over HTTP, to a host that the user named. No error quotes a request or a reply."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import notewell
from notewell import limits
from notewell.errors import NotewellError

_AGENT = f"notewell/{notewell.__version__}"
_HEADERS = {"User-Agent": _AGENT, "Content-Type": "application/json", "Accept-Encoding": "identity"}
_ADVICE = {401: "Check the key.", 403: "Check the key.", 429: "It asks for a pause."}


class RemoteError(NotewellError):
    """`status` is 0 if no answer came. `retry_after` is in seconds."""

    def __init__(self, message: str, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(message, "remote")
        self.status = status
        self.retry_after = retry_after


def exchange(
    method: str, url: str, body: object, headers: dict[str, str], timeout: float, variable: Callable[[str], str | None]
) -> Any:
    """`variable` reads the client's environment, for its proxy. No redirect is followed: it would pass on the key."""
    import httpx2

    host = urlsplit(url).netloc.rpartition("@")[2]
    payload = None if body is None else json.dumps(body)
    deadline = time.monotonic() + timeout
    data = bytearray()
    try:
        # With a transport of its own, a client takes no proxy from this process's environment.
        if httpx2.URL(url).scheme == "https":
            transport = httpx2.HTTPTransport(proxy=_proxy(host, variable))
        else:
            transport = httpx2.HTTPTransport(verify=False)  # There is no TLS, so no certificates need loading.
        with (
            httpx2.Client(transport=transport, headers=_HEADERS, timeout=timeout, follow_redirects=False) as client,
            client.stream(method, url, content=payload, headers=headers) as reply,
        ):
            if not reply.is_success:
                raise _refusal(host, reply.status_code, reply.headers.get("Retry-After", ""))
            for chunk in reply.iter_raw():
                data += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(data) > limits.IMPORT_BYTES:
                    raise RemoteError(f"{host} sent over {limits.IMPORT_BYTES // limits.MB} MB. Check the URL.", 200)
    except (ValueError, httpx2.InvalidURL, httpx2.LocalProtocolError):
        raise RemoteError(f"The URL or the key for {host} holds a character that HTTP does not allow.", 400) from None
    except (OSError, httpx2.HTTPError) as error:
        is_late = isinstance(error, TimeoutError | httpx2.TimeoutException)
        what = "timed out" if is_late else f"could not be reached ({type(error).__name__})"
        raise RemoteError(f"{host} {what}. Check the URL, and that the server runs.") from None
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise RemoteError(f"{host} did not answer in JSON. Check the URL.", 200) from None


def _proxy(host: str, variable: Callable[[str], str | None]) -> str | None:
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    proxy, direct = (variable(name) or variable(name.upper()) or "" for name in ("https_proxy", "no_proxy"))
    if not proxy or proxy_bypass_environment(host, {"no": direct}):
        return None
    # Any other is spoken to as an HTTP proxy, since SOCKS would need another package.
    return proxy if proxy.startswith("https://") else f"http://{proxy.split('://')[-1]}"


def _refusal(host: str, status: int, retry_after: str) -> RemoteError:
    advice = _ADVICE.get(status, "Try again later." if status >= 500 else "Check the URL and the other settings.")
    return RemoteError(f"{host} answered with status {status}. {advice}", status, _seconds(retry_after))


def _seconds(header: str) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        wait = float(header) if header[:1].isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
        return min(max(wait, 0), 86400)
    return 0
