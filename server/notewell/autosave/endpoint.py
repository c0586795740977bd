"""One call to an OpenAI-compatible or Anthropic endpoint."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

from notewell import net
from notewell.autosave import model_errors
from notewell.autosave.model_errors import Cause, ModelError
from notewell.autosave.model_prompt import size_of

# A limit that older models allow, and that fits in a small context beside the request.
_MODEST_TOKENS = 2000
# No context is smaller, so a lower count of a prompt's tokens says nothing about one.
_LEAST_CONTEXT = 128
# Prose and code have 2 to 5 bytes to a token.
_MANY_BYTES_OF_A_TOKEN = 6
_OPENAI_HOST = re.compile(r"(?i)(.+\.)?api\.openai\.com(:\d+)?")
_AZURE_HOST = re.compile(r"(?i).+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)(:\d+)?")


@dataclass(frozen=True, slots=True)
class Completion:
    """`text` is without the model's thinking."""

    text: str
    tokens: int


class _Limit(NamedTuple):
    name: str
    tokens: int


@dataclass(frozen=True, slots=True)
class Endpoint:
    """`max_tokens` is for the thinking and the answer together."""

    api: str
    url: str
    name: str
    max_tokens: int

    def complete(self, texts: tuple[str, str], key: str, timeout: float, variable: net.Variable) -> Completion:
        """`texts` are the instructions and the input. Raises `ModelError`."""
        host, deadline = net.host_of(self.url), time.monotonic() + timeout
        instructions, request = texts
        limit = _Limit(self._limit_name(), self.max_tokens)

        def post(request: str, limit: _Limit, seconds: float) -> Any:
            body = self._body(instructions, request) | {limit.name: limit.tokens}
            return net.exchange("POST", self.address(), body, self._headers(key), seconds, variable)

        while True:
            try:
                reply = post(request, limit, max(deadline - time.monotonic(), 1))
                read, written = self._usage(reply)
                if self._may_have_cut(reply, texts):
                    # Only a server that cuts requests reads no more of a longer one.
                    longer = post(request + " and so on" * 4, _Limit(limit.name, 1), timeout)
                    if self._usage(longer)[0] == read:
                        raise model_errors.cut_in_silence(host, read, read + written)
                return self._read(reply, limit.tokens)
            except net.RemoteError as error:
                failure, other = model_errors.from_remote(error, host), self._other_limit(limit, error)
                if not other or failure.cause not in (Cause.UNCLEAR, Cause.TOO_LONG):
                    raise failure from None
                limit = other

    def address(self) -> str:
        """Users give a bare host, a base URL or the whole route."""
        route = "/messages" if self.api == "anthropic" else "/chat/completions"
        base, mark, query = self.url.partition("?")
        base, host = base.rstrip("/").removesuffix(route), net.host_of(self.url)
        origin, _, path = base.partition(f"//{host}")
        if _AZURE_HOST.fullmatch(host) and path in ("", "/openai", "/anthropic"):
            is_dated = re.match(r"api-version=\d", query)
            path = f"/openai/deployments/{quote(self.name, safe='')}" if is_dated else f"/{self.api}/v1"
        return f"{origin}//{host}{path or '/v1'}{route}{mark}{query}"

    def _headers(self, key: str) -> dict[str, str]:
        if self.api == "anthropic":
            return {"Anthropic-Version": "2023-06-01"} | ({"X-Api-Key": key} if key else {})
        # On Azure's routes with a version, a bearer must be a token of Entra ID, which is a JWT.
        if key and "?api-version=" in self.url and not key.startswith("eyJ"):
            return {"api-key": key}
        return {"Authorization": f"Bearer {key}"} if key else {}

    def _body(self, instructions: str, request: str) -> dict[str, Any]:
        user = {"role": "user", "content": request}
        if self.api == "anthropic":
            return {"model": self.name, "system": instructions, "messages": [user]}
        return {"model": self.name, "messages": [{"role": "system", "content": instructions}, user]}

    def _limit_name(self) -> str:
        """Many servers know only the older name, and pass over the newer one in silence."""
        is_openai = self.api == "openai" and _OPENAI_HOST.fullmatch(net.host_of(self.url))
        return "max_completion_tokens" if is_openai else "max_tokens"

    def _other_limit(self, limit: _Limit, error: net.RemoteError) -> _Limit | None:
        """The limit to try next, if it may have been the limit that the server turned down."""
        if error.status not in (400, 413, 422):
            return None
        if self.api == "openai" and model_errors.details_of(error).get("param") == limit.name == "max_tokens":
            return _Limit("max_completion_tokens", limit.tokens)
        return _Limit(self._limit_name(), _MODEST_TOKENS) if limit.tokens > _MODEST_TOKENS else None

    def _usage(self, reply: Any) -> tuple[int, int]:
        """The tokens that the model read and wrote; 0 where the server does not say."""
        names = ("input", "output") if self.api == "anthropic" else ("prompt", "completion")
        with suppress(LookupError, TypeError, AttributeError, ValueError, OverflowError):
            read, written = (int(reply["usage"].get(f"{name}_tokens") or 0) for name in names)
            return read, written
        return 0, 0

    def _may_have_cut(self, reply: Any, texts: tuple[str, str]) -> bool:
        """Ollama drops the start of a request that is too long, and answers as if nothing had happened.

        It then has read a round number of tokens: about the context, or in later versions half of it and two more.
        """
        read = self._usage(reply)[0]
        if read < _LEAST_CONTEXT or not (is_own_server(self.url) or reply.get("system_fingerprint") == "fp_ollama"):
            return False
        is_round = any((read - more) % step == 0 for step in (50, 128) for more in (-1, 0, 2))
        return is_round or size_of("".join(texts)) > read * _MANY_BYTES_OF_A_TOKEN

    def _read(self, reply: Any, limit: int) -> Completion:
        read, written = self._usage(reply)
        tokens = read + written
        try:
            self._raise_error_in(reply)
            if self.api == "anthropic":
                message, reason = reply, reply.get("stop_reason")
            else:
                message, reason = reply["choices"][0].get("message"), reply["choices"][0].get("finish_reason")
            if reason in ("length", "model_length", "max_tokens", "model_context_window_exceeded"):
                # A hosted model may leave its thinking out of the count, or have a lower limit of its own.
                is_full = is_own_server(self.url) and 0 < written < limit
                raise model_errors.context_full(tokens) if is_full else model_errors.cut_off(tokens)
            if reason in ("content_filter", "refusal") or message.get("refusal"):
                raise model_errors.refused(tokens)
            content = message["content"] or ""
            parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
            if any(part["type"] == "refusal" for part in parts):
                raise model_errors.refused(tokens)
            return answer_in("".join(part["text"] for part in parts if part["type"] == "text"), tokens)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
            problem = f"The answer is not in the {self.api} format. Check model.url and model.api."
            raise ModelError(problem, Cause.ENDPOINT) from None

    def _raise_error_in(self, reply: Any) -> None:
        """OpenRouter has sent status 200 by the time that a provider fails."""
        choice = (reply.get("choices") or [{}])[0]
        error = reply.get("error") or choice.get("error")
        if not error and choice.get("finish_reason") != "error":
            return
        host, code = net.host_of(self.url), error.get("code") if isinstance(error, dict) else None
        if isinstance(code, int) and 400 <= code < 600:
            raise net.refusal(host, code, reply={"error": error})
        message = f"{host} sent an error in place of an answer. Check model.url, or try again later."
        raise net.RemoteError(message, 200, reply={"error": error})


def is_own_server(url: str) -> bool:
    """A server without TLS is the user's own, if on another machine."""
    return url.startswith("http:") or net.is_loopback(url)


def answer_in(text: str, tokens: int) -> Completion:
    """What follows the thinking. Some templates open the tag themselves, so only its end is in the text."""
    answer = text.rpartition("</think>")[2]
    if re.search(r"(?m)^[ \t]*<think>", answer):
        raise model_errors.cut_off(tokens)
    if not answer.strip():
        raise ModelError("The model's answer was empty. If that recurs, choose another.", Cause.ENDPOINT, tokens=tokens)
    return Completion(answer, tokens)
