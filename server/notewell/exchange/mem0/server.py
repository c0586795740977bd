"""One namespace of a Mem0 server, on the hosted routes or the self-hosted ones. It has no way to delete."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from notewell import limits, net
from notewell.errors import NotewellError
from notewell.exchange.files.batch import too_large

_HOSTED = "https://api.mem0.ai"
_PAGE = 200
# The self-hosted server has no paging, and lists no more than this. Its search has no such limit.
_MOST_LISTED = 1000
_ATTEMPTS = 4
_LONGEST_PAUSE_SECONDS = 30
_TIMEOUT_SECONDS = 60
# Any embedding model takes a text of this size.
_SHORT_BYTES = 1000
# The self-hosted server answers 502 for all that fails behind it, with a code. For these, waiting does not help.
_LASTING_FAULTS = {
    "provider_auth_failed": "Its embedding provider refused its key. Mend that in Mem0's configuration.",
    "provider_bad_request": "Its embedding provider refused the request. See Mem0's log.",
}
# These say nothing about the text that was sent.
_OUTAGES = (
    "provider_auth_failed",
    "provider_rate_limited",
    "provider_timeout",
    "provider_unavailable",
    "datastore_unavailable",
    "vector_store_unavailable",
)


@dataclass(frozen=True, slots=True)
class Remote:
    id: str
    text: str
    metadata: dict[str, Any]


def is_too_long(text: str, error: NotewellError) -> bool:
    """Whether the length of this text may be why it was not stored, so that others are worth sending."""
    if not isinstance(error, net.RemoteError) or len(text.encode()) <= _SHORT_BYTES:
        return False
    return error.status in (400, 413, 422, 500, 502) and error.reply.get("code") not in _OUTAGES


class Mem0:
    """`api` is hosted, self-hosted, or auto to find out."""

    def __init__(self, host: str, api: str, namespace: str, variable: net.Variable) -> None:
        host = (host or variable("MEM0_API_BASE") or variable("MEM0_HOST") or _HOSTED).strip().rstrip("/")
        self.host = host if "://" in host else f"https://{host}"
        self.namespace = namespace
        self._key = (variable("MEM0_API_KEY") or "").strip()
        self._variable = variable
        if not re.fullmatch(r"https?://[^\s@?#\[]*(\[[0-9a-fA-F:]+\][^\s@?#]*)?", self.host):
            raise NotewellError("Mem0's host must be an http or https URL with no credentials in it.", "invalid")
        if self.host == _HOSTED and not self._key:
            raise NotewellError("MEM0_API_KEY is not set. Export it, or name your own server in sync.host.", "invalid")
        self._is_hosted = api != "self-hosted"
        if api == "auto" and self.host != _HOSTED:
            try:
                self._send("GET", "/v1/ping/")
            except net.RemoteError as error:
                if error.status not in (404, 405):
                    raise
                self._is_hosted = False

    def listing(self) -> tuple[list[Remote], bool]:
        """The namespace's memories, and whether the server may have left some out."""
        if not self._is_hosted:
            query = urlencode({"agent_id": self.namespace, "top_k": _MOST_LISTED})
            found = self._results(self._send("GET", f"/memories?{query}"))
            if len(found) < _MOST_LISTED:
                return list(found.values()), False
            searched = self._search_for_all()
            # A vector index, or a score below zero, can hide memories from a search. It then misses listed ones too.
            is_whole = found.keys() <= searched.keys() and len(searched) < limits.IMPORT_NOTES
            return list((found | searched).values()), not is_whole
        found, page = {}, 1
        while len(found) <= limits.IMPORT_NOTES:
            body = {"filters": {"agent_id": self.namespace}}
            reply = self._send("POST", f"/v3/memories/?page={page}&page_size={_PAGE}", body)
            more = self._results(reply)
            about = reply if isinstance(reply, dict) else {}
            is_repeat = more.keys() <= found.keys()
            found |= more
            page += 1
            if is_repeat or not about.get("next"):
                is_short = isinstance(about.get("count"), int) and about["count"] > len(found)
                return list(found.values()), is_short or bool(about.get("next"))
        raise too_large(f"{limits.IMPORT_NOTES:,} memories")

    def add(self, text: str, metadata: dict[str, str]) -> None:
        body = {"messages": [{"role": "user", "content": text}], "agent_id": self.namespace, "metadata": metadata}
        path = "/v3/memories/add/" if self._is_hosted else "/memories"
        # If its reply is lost it may have been stored, so only a new listing can say whether to send it again.
        self._send("POST", path, {**body, "infer": False}, is_repeatable=False)

    def update(self, remote: Remote, text: str, metadata: dict[str, str]) -> None:
        path = ("/v1/memories/{}/" if self._is_hosted else "/memories/{}").format(quote(remote.id, safe=""))
        self._send("PUT", path, {"text": text, "metadata": {**remote.metadata, **metadata}})

    def _search_for_all(self) -> dict[str, Remote]:
        body = {"query": "note", "filters": {"agent_id": self.namespace}, "top_k": limits.IMPORT_NOTES, "threshold": 0}
        try:
            return self._results(self._send("POST", "/search", body))
        except NotewellError:
            # It needs the server's embedding model, which the listing does not.
            return {}

    def _send(self, method: str, path: str, body: object = None, *, is_repeatable: bool = True) -> Any:
        credentials = {"Authorization": f"Token {self._key}"} if self._is_hosted else {"X-API-Key": self._key}
        headers = credentials if self._key else {}
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return net.exchange(method, self.host + path, body, headers, _TIMEOUT_SECONDS, self._variable)
            except net.RemoteError as error:
                if error.status in (401, 403):
                    message = f"{self.host} answered with status {error.status}. Check MEM0_API_KEY."
                    raise net.RemoteError(message, error.status) from None
                if advice := _LASTING_FAULTS.get(str(error.reply.get("code"))):
                    message = f"{self.host} answered with status {error.status}. {advice}"
                    raise net.RemoteError(message, error.status, reply=error.reply) from None
                is_passing = error.status == 429 or (is_repeatable and error.status in (0, 502, 503, 504))
                if attempt == _ATTEMPTS or not is_passing or error.retry_after > _LONGEST_PAUSE_SECONDS:
                    raise
                time.sleep(error.retry_after or 0.1 * attempt**2)
        return None

    def _results(self, reply: Any) -> dict[str, Remote]:
        items = reply.get("results") if isinstance(reply, dict) else reply
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise NotewellError(f"{self.host} does not answer as Mem0 does. Check sync.host and sync.api.", "remote")
        found = {}
        for item in items:
            text, about = item.get("memory"), item.get("metadata")
            name = str(item.get("id"))
            found[name] = Remote(name, text if isinstance(text, str) else "", about if isinstance(about, dict) else {})
        return found
