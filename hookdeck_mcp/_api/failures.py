"""Words for a request that failed: what, why, and the next step."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from hookdeck_mcp import _json
from hookdeck_mcp._api.pacing import retry_after
from hookdeck_mcp._api.request import Reply, Request
from hookdeck_mcp._errors import ApiError

UNKNOWN_OUTCOME = (
    "The outcome is unknown: the change may have been made. Check with get or list before "
    "repeating it."
)
_MAX_DETAIL = 700
_DETAIL_KEYS = ("code", "message", "error", "errors", "detail", "data")
_NEXT_STEPS = {
    400: "Correct the arguments and call again.",
    404: "Check the id, and that it belongs to this project.",
    409: "It conflicts with what exists. Read the current state first.",
    410: "It has been deleted.",
    422: "Correct the arguments and call again.",
}


def unanswered(request: Request, cause: str, *, maybe_sent: bool) -> ApiError:
    unknown = request.mutates and maybe_sent
    host = urlsplit(request.endpoint.url).netloc
    if unknown:
        step = UNKNOWN_OUTCOME
    else:
        step = f"Nothing was changed. Try again, or check {request.endpoint.url_source}."
    return ApiError(
        f"{request.label} to {host} {cause}. {step}", path=request.path, outcome_unknown=unknown
    )


def data_of(
    request: Request,
    reply: Reply,
    clean: Callable[[Any], Any],
    explain: Callable[[ApiError], str | None] = lambda error: None,
) -> Any:
    """The data of a successful reply. `clean` masks an error body before it is quoted."""
    succeeded = 200 <= reply.status < 300
    if succeeded and reply.json is not None:
        return reply.json
    if succeeded and not reply.content.strip() and (request.mutates or reply.status == 204):
        return {}
    error = ApiError(
        "",
        path=request.path,
        status=reply.status,
        detail="" if succeeded else _detail(reply, clean),
        body=reply.json,
        outcome_unknown=request.mutates and (succeeded or reply.status >= 500),
    )
    foreign = reply.content.strip() and reply.json is None
    detail = (
        error.detail or f"the reply was {'a web page or other non-JSON' if foreign else 'empty'}"
    )
    step = explain(error) or _next_step(request, reply)
    caution = f" {UNKNOWN_OUTCOME}" if error.outcome_unknown else ""
    error.args = (
        f"{request.label} failed with HTTP {reply.status}: {detail.rstrip('.')}. {step}{caution}",
    )
    raise error


def _detail(reply: Reply, clean: Callable[[Any], Any]) -> str:
    body = reply.json
    if isinstance(body, dict):
        known = [body[key] for key in _DETAIL_KEYS if body.get(key)]
        parts = [clean(part) for part in known or [body]]
        text = ": ".join(dict.fromkeys(filter(None, map(_words, parts))))
    else:
        text = clean(reply.content.decode(errors="replace"))
        if text.lstrip().startswith("<") or "html" in reply.headers.get("content-type", ""):
            return ""
    return " ".join(text[:_MAX_DETAIL].split())


def _words(part: Any) -> str:
    if isinstance(part, list):
        return "; ".join(map(_words, part))
    if isinstance(part, dict) and part.keys() == {"message"}:
        return _words(part["message"])
    return part if isinstance(part, str) else _json.dumps(part) if part else ""


def _next_step(request: Request, reply: Reply) -> str:
    endpoint, status = request.endpoint, reply.status
    if status == 401:
        return f"The key from {endpoint.key_source} was not accepted. {endpoint.if_rejected}"
    if status == 403:
        return f"The key from {endpoint.key_source} lacks the scope for this. Use one that has it."
    if reply.throttled:
        wait = retry_after(reply.headers)
        return f"The API's rate limit is used up. Try again in {wait or 60:.0f} s."
    if status >= 500:
        return "The fault is on the API's side." + ("" if request.mutates else " Try again later.")
    if status < 400:
        redirect = "Redirects are not followed. " if status >= 300 else ""
        return f"{redirect}Check that {endpoint.url_source} points at the API."
    return _NEXT_STEPS.get(status, _NEXT_STEPS[400])
