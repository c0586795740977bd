"""One call to an OpenAI-compatible or Anthropic endpoint."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

from notewell import net
from notewell.sessions.model.failures import CUT_OFF, REFUSED, ModelError, RefusalError, from_remote

_OPENAI_HOST = re.compile(r"(?i)(.+\.)?api\.openai\.com(:\d+)?")
_AZURE_HOST = re.compile(r"(?i).+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)(:\d+)?")


class Completion(NamedTuple):
    """`text` is without the model's thinking."""

    text: str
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
        try:
            reply = net.exchange("POST", self.address(), self.body(*texts), self._headers(key), timeout, variable)
            return self._read(reply)
        except net.RemoteError as error:
            raise from_remote(error, net.host_of(self.url)) from None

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

    def body(self, instructions: str, request: str) -> dict[str, Any]:
        user = {"role": "user", "content": request}
        if self.api == "anthropic":
            return {"model": self.name, "system": instructions, "messages": [user], "max_tokens": self.max_tokens}
        messages = [{"role": "system", "content": instructions}, user]
        return {"model": self.name, "messages": messages, self._limit_name(): self.max_tokens}

    def _limit_name(self) -> str:
        """OpenAI's reasoning models take only the newer name. Many other servers pass over it in silence."""
        host, version = net.host_of(self.url), re.search(r"api-version=(\d{4}-\d\d)", self.url)
        is_recent_azure = _AZURE_HOST.fullmatch(host) and not (version and version[1] < "2024-09")
        return "max_completion_tokens" if is_recent_azure or _OPENAI_HOST.fullmatch(host) else "max_tokens"

    def _tokens(self, reply: Any) -> int:
        """Those that the model read and wrote; 0 if the server does not say."""
        names = ("input", "output") if self.api == "anthropic" else ("prompt", "completion")
        with suppress(LookupError, TypeError, AttributeError, ValueError, OverflowError):
            return sum(int(reply["usage"].get(f"{name}_tokens") or 0) for name in names)
        return 0

    def _read(self, reply: Any) -> Completion:
        tokens = self._tokens(reply)
        try:
            self._raise_error_in(reply)
            if self.api == "anthropic":
                message, reason = reply, reply.get("stop_reason")
            else:
                message, reason = reply["choices"][0].get("message"), reply["choices"][0].get("finish_reason")
            if reason in ("length", "model_length", "max_tokens", "model_context_window_exceeded"):
                raise ModelError(CUT_OFF, tokens)
            if reason in ("content_filter", "refusal") or message.get("refusal"):
                raise RefusalError(REFUSED, tokens)
            content = message["content"] or ""
            parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
            if any(part["type"] == "refusal" for part in parts):
                raise RefusalError(REFUSED, tokens)
            return answer_in("".join(part["text"] for part in parts if part["type"] == "text"), tokens)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
            raise ModelError(f"The answer is not in the {self.api} format. Check model.url and model.api.") from None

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


def answer_in(text: str, tokens: int) -> Completion:
    """What follows the thinking. Some templates open the tag themselves, so only its end is in the text."""
    answer = text.rpartition("</think>")[2]
    if re.search(r"(?m)^[ \t]*<think>", answer):
        raise ModelError(CUT_OFF, tokens)
    if not answer.strip():
        raise ModelError("The model's answer was empty. If that recurs, choose another.", tokens)
    return Completion(answer, tokens)
