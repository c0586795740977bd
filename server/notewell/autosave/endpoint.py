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
    system, user = ({"role": role, "content": text} for role, text in zip(("system", "user"), texts, strict=True))
    body: dict[str, Any] = {"model": name}
    if api == "anthropic":
        route, headers = "/messages", {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}
        body |= {"system": texts[0], "messages": [user], "max_tokens": _ANSWER_TOKENS}
    else:
        route, headers = "/chat/completions", {"Authorization": f"Bearer {key}"} if key else {}
        # OpenAI's newer models refuse `max_tokens` and count their reasoning; other servers know only that name.
        limit = {"max_completion_tokens": _ANSWER_TOKENS * 4} if "//api.openai.com" in url else {}
        body |= {"messages": [system, user], **(limit or {"max_tokens": _ANSWER_TOKENS})}
    base = url.rstrip("/").removesuffix(route)
    base += "/v1" if re.fullmatch(r"\w+://[^/]+", base) else ""
    reply = net.exchange(base + route, body, headers, timeout, variable)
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
