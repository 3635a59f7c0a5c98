"""Turns whatever a call raised into a failure that is safe to show."""

import logging
import traceback
from typing import Literal

from hookdeck_mcp._call.context import Call
from hookdeck_mcp._call.outcome import Failure
from hookdeck_mcp._call.result import DEMO
from hookdeck_mcp._errors import ActionError, RefusalError
from hookdeck_mcp._json import escape_invisible
from hookdeck_mcp._secrets.scrubbing import scrub

logger = logging.getLogger("hookdeck_mcp")

_MAX_MESSAGE_BYTES = 1900
_NOTHING_CHANGED = "Nothing was changed."
_MAY_HAVE_CHANGED = "A change may have been made: check before repeating it."


def failure_of(call: Call, tool: str, error: Exception, *, changes: bool = False) -> Failure:
    """`changes` says whether the action is one that changes something."""
    while isinstance(error, ExceptionGroup):  # From an action's own task group.
        error = error.exceptions[0]
    message = escape_invisible(call.presentable(_message(call, tool, error)))
    message = message.encode(errors="replace")[:_MAX_MESSAGE_BYTES].decode(errors="ignore")

    kind: Literal["refused", "failed", "unknown"] = "failed"
    if call.log.writes_begun:
        kind = "unknown"
        if "outcome is unknown" not in message:
            message += f" {_MAY_HAVE_CHANGED}"
    elif isinstance(error, RefusalError):
        kind = "refused"
        if changes and "Nothing was" not in message:
            message += f" {_NOTHING_CHANGED}"
    if call.options.demo:
        message += f" {DEMO}"
    return Failure(kind, message)


def _message(call: Call, tool: str, error: Exception) -> str:
    if isinstance(error, ActionError):
        return str(error)
    if isinstance(error, TimeoutError):
        return f"{tool} did not finish within the server's timeout (--timeout)."

    # Only the errors that describe code are quoted. Others may quote data.
    cause = type(error).__name__
    if isinstance(error, TypeError | AttributeError | NameError):
        cause = scrub(repr(error), call.log.secrets)
    stack = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s failed with %s\n%s", tool, cause, stack)
    return (
        f"{tool} failed unexpectedly ({type(error).__name__}): the API's reply had an unknown "
        "form, or this is a bug. The server's log has the traceback."
    )
