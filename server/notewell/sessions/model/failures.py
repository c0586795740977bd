"""Why a model gave no answer, told from statuses and codes. No message repeats what the server wrote."""

from typing import Any

from notewell import net
from notewell.errors import NotewellError

CUT_OFF = "The model ran out of room before it had answered. Raise model.max_tokens, or lower model.context."
REFUSED = "The model or its content filter refused to answer. If that recurs, choose another model."
NOT_JSON = (
    "The model's answer was not the JSON that it was asked for. If that recurs, choose a larger model. If its server "
    "cuts long requests, lower model.context or raise the server's (in Ollama, OLLAMA_CONTEXT_LENGTH)."
)
_NO_CREDIT = {"insufficient_quota", "billing_error"}
_TOO_LONG = {"context_length_exceeded", "exceed_context_size_error"}
_FILTERED = {"content_filter", "content_policy_violation", "ResponsibleAIPolicyViolation"}
_ADVICE = {
    400: "Check model.name, the key and the account's credit, or lower model.context and model.max_tokens.",
    403: "Check the key, and that it may use this model.",
    404: "It has no such model or route. Check model.name and model.url.",
    500: "Try again later. If the server is yours, its log says why: the model may not load.",
}


class ModelError(NotewellError):
    """`tokens` were used in spite of it. `retry_after` is in seconds."""

    def __init__(self, message: str, tokens: int = 0, *, retry_after: float = 0) -> None:
        super().__init__(message, "remote")
        self.tokens, self.retry_after = tokens, retry_after


class RefusalError(ModelError):
    """The model or a filter objects to what the request says, and would do so again."""


class UnreadableError(ModelError):
    """The answer is not what was asked for. It may be chance, or a refusal in prose."""


def from_remote(error: net.RemoteError, host: str) -> ModelError:
    details = _object(error.reply.get("error"))
    metadata = _object(details.get("metadata"))
    codes = {str(details.get("code")), str(details.get("type")), str(metadata.get("error_type"))}
    if isinstance(error, net.LateError):
        return ModelError(f"{host} timed out. A model that thinks, or a local one, may need a longer model.timeout.")
    if codes & _FILTERED or (error.status == 403 and "flagged_input" in metadata):
        return RefusalError(REFUSED)
    advice = _ADVICE.get(400 if error.status == 422 else error.status)
    if codes & _NO_CREDIT:
        advice = "The account has no credit left, or has reached its spending limit. Check its billing."
    elif codes & _TOO_LONG or error.status == 413:
        advice = "The request is too long for the model. Lower model.context, and if that fails, model.max_tokens."
    message = f"{host} answered with status {error.status}. {advice}" if advice else str(error)
    return ModelError(message, retry_after=error.retry_after)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
