"""Holds requests back while an API says that a key's allowance is used up.

Nothing here reads a clock or sleeps. Each method is told the time, in seconds.
"""

import math
from collections import Counter, deque
from dataclasses import dataclass
from typing import Literal

from hookdeck_mcp._api import rate_headers
from hookdeck_mcp._api.rate_headers import WINDOW_SECONDS
from hookdeck_mcp._api.request import Reply

_RECHECK_SECONDS = 0.05
_KEPT_FOR_NEWCOMERS = 0.1
"""The part of an allowance that busy callers leave. Of Hookdeck's, it is one investigation."""


@dataclass(frozen=True)
class Wait:
    seconds: float
    cause: Literal["rate limit", "fair share"]


class Pacer:
    """What is known of one key's allowance on one host."""

    def __init__(self) -> None:
        self._limit = 0
        self._remaining = 0
        self._reset_at = -math.inf
        self._learned_at = -math.inf
        self._paused_until = -math.inf
        self._under_way = 0
        self._usage = _RecentUsage()

    def wait(self, now: float, deadline: float, caller: str | None = None) -> Wait | None:
        """How long to wait before asking again, or None if a request may go now.

        `caller` is given where several callers share the key.
        """
        if now < self._paused_until:
            return Wait(self._paused_until - now, "rate limit")
        if not self._limit:
            return None
        remaining, seconds_left = self._window(now)
        if caller and (seconds := self._wait_for_share(now, caller)):
            return Wait(seconds, "fair share")
        if remaining > self._under_way:
            return None
        if self._under_way:  # Their replies will say more.
            return Wait(_RECHECK_SECONDS, "rate limit")
        if now + seconds_left < deadline:
            return Wait(seconds_left, "rate limit")
        # A sliding window frees requests before its reset, so only the API can refuse this one.
        return None

    def begin(self, now: float, caller: str | None = None) -> None:
        self._under_way += 1
        if caller:
            self._usage.add(now, caller)

    def end(self, now: float, began_at: float, reply: Reply | None) -> None:
        self._under_way -= 1
        if reply is None:
            return
        remaining = rate_headers.count(reply.headers, "x-ratelimit-remaining")
        reset = None if remaining is None else rate_headers.seconds_to_reset(reply.headers)
        if reply.throttled:
            pause = rate_headers.retry_after(reply.headers)
            if pause is None and remaining == 0:
                pause = reset
            self._paused_until = max(self._paused_until, now + (pause or 0))
            self._reset_at = min(self._reset_at, self._paused_until)
        elif remaining is not None and reset is not None:
            limit = rate_headers.count(reply.headers, "x-ratelimit-limit")
            self._limit = limit or max(self._limit, remaining + 1)
            self._learn(now, began_at, remaining, now + reset)

    def _learn(self, now: float, began_at: float, remaining: int, reset_at: float) -> None:
        # Replies overtake each other. Of requests that overlapped, the lowest count is the latest.
        if began_at >= self._learned_at:
            self._learned_at = now
        elif remaining >= self._remaining:
            return
        self._remaining, self._reset_at = remaining, reset_at

    def _window(self, now: float) -> tuple[int, float]:
        """The requests and the seconds that are left of the current window."""
        if now < self._reset_at:
            return self._remaining, self._reset_at - now
        return self._limit, WINDOW_SECONDS

    def _wait_for_share(self, now: float, caller: str) -> float:
        """A caller past an equal share leaves what the others may need until the reset."""
        usage = self._usage.by_caller(now)
        for_newcomers = self._limit * _KEPT_FOR_NEWCOMERS
        if usage[caller] * len(usage) < self._limit - for_newcomers:
            return 0
        needed_a_second = (for_newcomers + usage.total() - usage[caller]) / WINDOW_SECONDS
        remaining, seconds_left = self._window(now)
        seconds_covered = (remaining - self._under_way - 1) / needed_a_second
        if seconds_covered >= seconds_left:
            return 0
        if self._under_way and now >= self._reset_at:  # A reply will say when this window ends.
            return _RECHECK_SECONDS
        return max(seconds_left - max(seconds_covered, 0), _RECHECK_SECONDS)


class _RecentUsage:
    """How many requests each caller has sent in the last minute."""

    def __init__(self) -> None:
        self._requests: deque[tuple[float, str]] = deque()
        self._counts: Counter[str] = Counter()

    def add(self, now: float, caller: str) -> None:
        self._requests.append((now, caller))
        self.by_caller(now)[caller] += 1

    def by_caller(self, now: float) -> Counter[str]:
        while self._requests and self._requests[0][0] <= now - WINDOW_SECONDS:
            _, caller = self._requests.popleft()
            self._counts[caller] -= 1
            if not self._counts[caller]:
                del self._counts[caller]
        return self._counts
