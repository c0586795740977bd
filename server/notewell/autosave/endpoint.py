"""One call to an OpenAI-compatible or Anthropic endpoint."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from notewell import net

_ANSWER_TOKENS = 2000


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    tokens: int


def complete(
    api: str,
    url: str,
    name: str,
    key: str | None,
    texts: tuple[str, str],
    timeout: float,
    variable: Callable[[str], str | None],
) -> Completion:
    """`texts` are the instructions and the input. Raises `RemoteError`."""
    user = {"role": "user", "content": texts[1]}
    body: dict[str, Any] = {"model": name}
    if api == "anthropic":
        route = "/messages"
        headers = {"Anthropic-Version": "2023-06-01"} | ({"X-Api-Key": key.strip()} if key else {})
        body |= {"system": texts[0], "messages": [user], "max_tokens": _ANSWER_TOKENS}
    else:
        route = "/chat/completions"
        headers = {"Authorization": f"Bearer {key}".strip()} if key else {}
        body["messages"] = [{"role": "system", "content": texts[0]}, user]
        # OpenAI's newer models refuse `max_tokens` and count their reasoning; other servers know only that name.
        is_openai = "//api.openai.com" in url
        body |= {"max_completion_tokens": _ANSWER_TOKENS * 4} if is_openai else {"max_tokens": _ANSWER_TOKENS}
    base = url.rstrip("/").removesuffix(route)
    base += "/v1" if re.fullmatch(r"\w+://[^/]+", base) else ""
    reply = net.exchange("POST", base + route, body, headers, timeout, variable)
    try:
        if api == "anthropic":
            text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        else:
            text = str(reply["choices"][0]["message"]["content"] or "")
        usage = reply.get("usage") or {}
        names = ("input_tokens", "output_tokens") if api == "anthropic" else ("prompt_tokens", "completion_tokens")
        return Completion(text, sum(int(usage.get(each) or 0) for each in names))
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        raise net.RemoteError(f"The answer is not in the {api} format. Check model.url and model.api.", 200) from None
