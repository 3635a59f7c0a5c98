"""Holds requests back while an API says that a key's allowance is used up."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import anyio

from hookdeck_mcp._api.request import Reply

# Hookdeck counts by the minute, so a later reset is a sign of a wrong clock.
_LONGEST_WINDOW = 60.0


class Pace:
    """What is known of one key's allowance on one host."""

    def __init__(self) -> None:
        self._remaining = 0
        self._reset_at = 0.0
        self._paused_until = 0.0

    def delay(self) -> float:
        """Seconds until a request may go. Zero also counts that request."""
        now = anyio.current_time()
        until = max(self._paused_until, self._reset_at if self._remaining <= 0 else 0)
        if until > now:
            return until - now
        self._remaining -= 1
        return 0

    def observe(self, reply: Reply) -> None:
        now = anyio.current_time()
        reset = _seconds_until(reply.headers.get("x-ratelimit-reset"))
        remaining = reply.headers.get("x-ratelimit-remaining", "")
        if reply.throttled and (wait := retry_after(reply.headers)) is not None:
            self._paused_until, self._reset_at = now + wait, 0
        elif reset is not None and remaining.isdecimal():
            # Replies overtake each other, and do not count the requests still under way.
            same_window = now < self._reset_at
            self._remaining = (
                min(int(remaining), self._remaining) if same_window else int(remaining)
            )
            self._reset_at = now + min(reset, _LONGEST_WINDOW)


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, min(float(value), 86_400))
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds(), 0)
    return None


def _seconds_until(time: str | None) -> float | None:
    with suppress(ValueError, TypeError):
        return (datetime.fromisoformat(time or "") - datetime.now(UTC)).total_seconds()
    return None
