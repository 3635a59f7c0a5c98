"""Makes the calls that edit one record take turns, from their read to their write."""

import asyncio
from collections.abc import Hashable
from weakref import WeakValueDictionary

RecordLocks = WeakValueDictionary[Hashable, asyncio.Lock]
"""A process's locks by record. Each lasts while some call holds it or waits for it."""


class Turns:
    """The records that one call has to itself."""

    def __init__(self, locks: RecordLocks) -> None:
        self._locks = locks
        self._held: dict[Hashable, asyncio.Lock] = {}

    async def take(self, record: Hashable) -> None:
        if record not in self._held:
            # Not anyio's lock, which only the task that took it may release.
            lock = self._locks.setdefault(record, asyncio.Lock())
            await lock.acquire()
            self._held[record] = lock

    def release(self) -> None:
        for lock in self._held.values():
            lock.release()
        self._held.clear()
