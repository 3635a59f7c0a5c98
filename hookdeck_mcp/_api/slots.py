"""Limits the requests that are under way in one process, and shares them out among callers."""

from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from cachetools import TTLCache

MAX_REQUESTS = 100

_HELD_PER_FREE_SLOT = 3
"""So one caller gets at most 75 slots, and a second who comes later at least 19."""

# Calls share one processor, so slots alone would let a busy caller slow everyone down.
_BURST = 100
_REQUESTS_A_SECOND = 50
_ACTIVE_SECONDS = 10


class Slots:
    """A semaphore that no caller can exhaust. A freed slot goes to whoever holds the fewest.

    The caller `None` is a process's only one, as on stdio, and may take every slot.
    """

    def __init__(self) -> None:
        self._free = MAX_REQUESTS
        self._held: Counter[str | None] = Counter()
        self._waiting: dict[str | None, deque[anyio.Event]] = {}

    @asynccontextmanager
    async def hold(self, caller: str | None) -> AsyncIterator[None]:
        if self._may_take(caller):
            self._take(caller)
        else:
            await self._wait(caller)
        try:
            yield
        finally:
            self._release(caller)

    def _may_take(self, caller: str | None) -> bool:
        if caller is None:
            return self._free > 0
        return self._held[caller] < self._free * _HELD_PER_FREE_SLOT

    def _take(self, caller: str | None) -> None:
        self._free -= 1
        self._held[caller] += 1

    async def _wait(self, caller: str | None) -> None:
        granted = anyio.Event()
        self._waiting.setdefault(caller, deque()).append(granted)
        try:
            await granted.wait()
        except BaseException:
            if granted.is_set():
                self._release(caller)
            else:
                self._stop_waiting(caller, granted)
            raise

    def _stop_waiting(self, caller: str | None, granted: anyio.Event) -> None:
        self._waiting[caller].remove(granted)
        if not self._waiting[caller]:
            del self._waiting[caller]

    def _release(self, caller: str | None) -> None:
        self._free += 1
        self._held[caller] -= 1
        if not self._held[caller]:
            del self._held[caller]
        while self._waiting:
            neediest = min(self._waiting, key=self._held.__getitem__)
            if not self._may_take(neediest):
                break
            granted = self._waiting[neediest][0]
            self._stop_waiting(neediest, granted)
            self._take(neediest)
            granted.set()


class SpeedLimit:
    """Spaces out a busy caller's requests, but only while another caller is active."""

    def __init__(self) -> None:
        self._booked_until: TTLCache[str, float] = TTLCache(
            maxsize=4096, ttl=_ACTIVE_SECONDS, timer=anyio.current_time
        )
        """For each active caller: when its requests so far would be over, evenly spaced."""

    def delay(self, caller: str, deadline: float) -> float:
        """Seconds until the caller's next turn, which is booked unless it is past the deadline."""
        now = anyio.current_time()
        booked_until = max(self._booked_until.get(caller, now), now)
        self._booked_until[caller] = booked_until
        if len(self._booked_until) == 1:
            return 0
        turn = booked_until - _BURST / _REQUESTS_A_SECOND
        if turn < deadline:
            self._booked_until[caller] += 1 / _REQUESTS_A_SECOND
        return max(turn - now, 0)
