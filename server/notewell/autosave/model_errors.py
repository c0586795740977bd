"""Why a model gave no answer, told from statuses and codes. No message repeats what the server wrote."""

from __future__ import annotations

from enum import Enum, auto
from typing import Any

from notewell import net
from notewell.errors import NotewellError


class Cause(Enum):
    # The endpoint, the account or a setting: other turns would fare no better.
    ENDPOINT = auto()
    TOO_LONG = auto()
    CUT_OFF = auto()
    # The model or a filter objects to what the request says.
    REFUSED = auto()
    # The request was turned down with no code that says why. vLLM does so with one that is too long.
    UNCLEAR = auto()
    NOT_JSON = auto()


class ModelError(NotewellError):
    """`tokens` were used in spite of it. `retry_after` is in seconds."""

    def __init__(self, message: str, cause: Cause, *, tokens: int = 0, retry_after: float = 0) -> None:
        super().__init__(message, "remote")
        self.cause = cause
        self.tokens = tokens
        self.retry_after = retry_after


_NO_CREDIT = {"insufficient_quota", "billing_error"}
_TOO_LONG = {"context_length_exceeded", "exceed_context_size_error"}
_FILTERED = {"content_filter", "content_policy_violation", "ResponsibleAIPolicyViolation"}


def from_remote(error: net.RemoteError, host: str) -> ModelError:
    details = details_of(error)
    metadata = _object(details.get("metadata"))
    codes = {str(details.get("code")), str(details.get("type")), str(metadata.get("error_type"))}
    answered = f"{host} answered with status {error.status}."
    cause, message = Cause.ENDPOINT, str(error)
    if isinstance(error, net.LateError):
        message = f"{host} timed out. A model that thinks, or runs on this machine, may need a longer model.timeout."
    elif codes & _NO_CREDIT:
        message = f"{answered} The account has no credit left, or has reached its spending limit. Check its billing."
    elif codes & _TOO_LONG or error.status == 413:
        cause = Cause.TOO_LONG
        message = f"{answered} The request is too long for the model. Enlarge its context, or lower model.context."
    elif codes & _FILTERED or (error.status == 403 and "flagged_input" in metadata):
        cause = Cause.REFUSED
        message = f"{answered} Its content filter stopped the request. If that recurs, choose another model."
    elif error.status == 403:
        cause, message = Cause.UNCLEAR, f"{answered} Check the key, and that it may use this model."
    elif error.status == 404:
        message = f"{answered} It has no such model or route. Check model.name and model.url."
    elif error.status == 500:
        message = f"{answered} Try again later. If the server is yours, its log says why: the model may not load."
    elif error.status in (400, 422):
        cause = Cause.UNCLEAR
        message = f"{answered} Check model.name, the key, the account's credit and the size of the model's context."
    return ModelError(message, cause, retry_after=error.retry_after)


def details_of(error: net.RemoteError) -> dict[str, Any]:
    return _object(error.reply.get("error"))


def cut_off(tokens: int) -> ModelError:
    message = "The model ran out of room before it had answered. Raise model.max_tokens, or enlarge its context."
    return ModelError(message, Cause.CUT_OFF, tokens=tokens)


def context_full(tokens: int) -> ModelError:
    message = f"The model's context was full at {tokens} tokens, before it had answered. Enlarge it on the server."
    return ModelError(message, Cause.TOO_LONG, tokens=tokens)


def cut_in_silence(host: str, read: int, tokens: int) -> ModelError:
    message = (
        f"{host} cut the request to {read} tokens, as the model's context is too small for it. "
        "Enlarge that (in Ollama, OLLAMA_CONTEXT_LENGTH), or lower model.context."
    )
    return ModelError(message, Cause.TOO_LONG, tokens=tokens)


def not_json(tokens: int) -> ModelError:
    message = "The model's answer was not the JSON that it was asked for. If that recurs, choose a larger model."
    return ModelError(message, Cause.NOT_JSON, tokens=tokens)


def refused(tokens: int) -> ModelError:
    message = "The model or its content filter refused to answer. If that recurs, choose another model."
    return ModelError(message, Cause.REFUSED, tokens=tokens)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
