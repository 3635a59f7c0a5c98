"""Every error that the package raises on purpose.

ActionError             a call failed; the agent reads the message
  RefusalError          ...because we turned it down, and nothing was changed
  ApiError              ...because of an API request
SetupError              the server cannot start as configured
  PluginError           a plugin is declared wrongly
"""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class ActionError(Exception):
    """A call failed. The message says what failed, why, and what to do next.

    `raise ActionError("The export is not ready. Call again in a minute.")`
    """


class RefusalError(ActionError):
    """Raise it to turn a call down before anything is changed.

    `raise RefusalError("A closed ticket cannot be renamed. Reopen it first.")`. The core adds
    that nothing was changed, and the audit line says `refused`.
    """


class ApiError(ActionError):
    """An API request failed.

    `status` is None when no reply came. `detail` is the API's own message, empty when the
    reply had none or was a web page. `body` is the reply's JSON, unmasked. `outcome_unknown`
    marks a write that may have happened.
    """

    def __init__(
        self,
        message: str,
        *,
        path: str = "",
        status: int | None = None,
        detail: str = "",
        body: Any = None,
        outcome_unknown: bool = False,
    ) -> None:
        super().__init__(message)
        self.path = path
        self.status = status
        self.detail = detail
        self.body = body
        self.outcome_unknown = outcome_unknown


class SetupError(Exception):
    """An option or variable keeps the server from starting."""


class PluginError(SetupError):
    """A plugin is declared wrongly. The message names the fix."""


def quoted(text: object, limit: int = 80) -> str:
    """Someone's text as it may appear in a message: short, and on one line."""
    text = str(text)
    return repr(text if len(text) <= limit else text[:limit] + "…")


def did_you_mean(word: str, valid: Iterable[str]) -> str:
    nearest = get_close_matches(word[:80].lower(), list(valid), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
