"""Holds requests back while a key's allowance, or a caller's share of it, is used up.

Nothing here reads a clock or sleeps. Each method is told the time, in seconds.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import Literal

from hookdeck_mcp._api import rate_headers
from hookdeck_mcp._api.rate_headers import WINDOW_SECONDS
from hookdeck_mcp._api.request import Reply

_RECHECK_SECONDS = 0.05
_RESERVE = 0.1
"""The part of a shared allowance that is kept for newcomers. Of 240, it is one investigation."""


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
        if caller and (seconds := self._wait_for_share(now, caller)):
            return Wait(seconds, "fair share")
        if self._available(now) > 0:
            return None
        if self._under_way:  # Their replies will say more.
            return Wait(_RECHECK_SECONDS, "rate limit")
        if now < self._reset_at < deadline:
            return Wait(self._reset_at - now, "rate limit")
        # Only the API can tell what its reset has freed, or what a sliding window frees before it.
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
            # Replies overtake each other, so a higher count may be an older one.
            if remaining < self._remaining or began_at >= self._learned_at:
                self._remaining, self._reset_at, self._learned_at = remaining, now + reset, now

    def _available(self, now: float) -> int:
        outdated = now >= self._learned_at + WINDOW_SECONDS
        return (self._limit if outdated else self._remaining) - self._under_way

    def _wait_for_share(self, now: float, caller: str) -> float:
        """In any minute, a caller gets an equal share, or all that the others do not use."""
        usage, reserve = self._usage, int(self._limit * _RESERVE)
        usage.forget_before(now - WINDOW_SECONDS)
        if not (own := usage.by_caller.get(caller)):
            return 0
        shared = self._limit - reserve
        if usage.total >= shared and len(own) * len(usage.by_caller) >= shared:
            return max(own[0] + WINDOW_SECONDS - now, _RECHECK_SECONDS)
        # Other processes may use the key too, which only the API's own count shows.
        scarce = now < self._reset_at and self._remaining <= reserve < len(own)
        if scarce and len(own) == max(map(len, usage.by_caller.values())):
            return self._reset_at - now
        return 0


class _RecentUsage:
    """When each caller sent its recent requests."""

    def __init__(self) -> None:
        self._callers_in_order: deque[str] = deque()
        self.by_caller: dict[str, deque[float]] = {}

    @property
    def total(self) -> int:
        return len(self._callers_in_order)

    def add(self, now: float, caller: str) -> None:
        self.forget_before(now - WINDOW_SECONDS)
        self._callers_in_order.append(caller)
        self.by_caller.setdefault(caller, deque()).append(now)

    def forget_before(self, time: float) -> None:
        while self._callers_in_order and self.by_caller[self._callers_in_order[0]][0] <= time:
            caller = self._callers_in_order.popleft()
            self.by_caller[caller].popleft()
            if not self.by_caller[caller]:
                del self.by_caller[caller]
