"""Reads what a reply's headers say about the rate limit."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

WINDOW_SECONDS = 60.0
"""Hookdeck counts by the minute, so a longer wait is a sign of a wrong clock or header."""

# A number from here on is a Unix time, in 2001 or later, and not a duration.
_UNIX_SECONDS = 1e9
_UNIX_MILLISECONDS = 1e12


def count(headers: Mapping[str, str], name: str) -> int | None:
    try:
        return max(int(headers.get(name, "")), 0)
    except ValueError:
        return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds that the API asks us to wait."""
    return _seconds_until(headers, "retry-after")


def seconds_to_reset(headers: Mapping[str, str]) -> float | None:
    """Seconds until the allowance is renewed. Gateway sends an ISO time, Outpost a Unix time."""
    return _seconds_until(headers, "x-ratelimit-reset")


def _seconds_until(headers: Mapping[str, str], name: str) -> float | None:
    seconds = _parse(headers.get(name, ""))
    if seconds is None:
        return None
    if seconds >= _UNIX_SECONDS:
        # By the API's own clock, where it tells the time, since ours may be off.
        seconds -= _parse(headers.get("date", "")) or time.time()
    return min(max(seconds, 0), WINDOW_SECONDS)


def _parse(text: str) -> float | None:
    """A number of seconds, or a time in any usual form as a Unix time."""
    with suppress(ValueError):
        number = float(text)
        if math.isnan(number):
            return None
        return number / 1000 if number >= _UNIX_MILLISECONDS else number
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
