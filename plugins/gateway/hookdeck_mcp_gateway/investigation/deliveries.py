"""A destination's latest deliveries, which show whether its failures have ended."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from hookdeck_mcp import Json
from hookdeck_mcp_gateway.investigation.reader import MONTH, Lookup, Reader
from hookdeck_mcp_gateway.investigation.shapes import Event

_EVENTS_READ = 100
_FAILURES_WEIGHED = 5
# After failures that came among successes, the successes must run this many times as long.
_LONGER_THAN_BEFORE = 3
_LONGEST_RUN_NEEDED = 50
_LONG_AGO = timedelta(minutes=15)
_RUN_NEEDED_LONG_AFTER = 10


class Deliveries:
    def __init__(self, reader: Reader, known_failures: Sequence[Event] = ()) -> None:
        self._reader = reader
        self._known_failures = known_failures
        self._latest: dict[str, list[Event]] = {}

    def lookup(self, destination_id: str) -> Lookup:
        async def fetch() -> None:
            page = await self._reader.page(
                Event,
                "/events",
                destination_id=destination_id,
                last_attempt_at={"gte": datetime.now(UTC) - MONTH},
                limit=_EVENTS_READ,
            )
            self._latest[destination_id] = page.models

        return Lookup(f"deliveries_to_{destination_id}", 8, fetch)

    def failures(self, destination_id: str | None) -> list[Event]:
        """The known events whose last attempt there failed, the latest attempt first."""
        events = [*self._known_failures, *self._latest.get(destination_id or "", [])]
        failed = {
            event.id: event
            for event in events
            if event.destination_id == destination_id and _last_attempt_failed(event)
        }
        return sorted(failed.values(), key=lambda event: event.attempted_at, reverse=True)

    def is_failing(self, destination_id: str | None) -> bool | None:
        """None if its deliveries were not fetched."""
        return self.go_on(destination_id, self.failures(destination_id))

    def go_on(self, destination_id: str | None, failures: Iterable[Event]) -> bool | None:
        """Whether too few deliveries have succeeded since these failures to call them over."""
        if destination_id not in self._latest:
            return None
        failed_at = sorted(event.attempted_at for event in failures)[-_FAILURES_WEIGHED:]
        if not failed_at:
            return False
        succeeded_at = [
            event.attempted_at
            for event in self._latest[destination_id]
            if event.status == "SUCCESSFUL"
        ]
        among = sum(failed_at[0] < moment < failed_at[-1] for moment in succeeded_at)
        since = sum(moment > failed_at[-1] for moment in succeeded_at)
        usual_run = among / max(len(failed_at) - 1, 1)
        needed = min(1 + math.ceil(usual_run * _LONGER_THAN_BEFORE), _LONGEST_RUN_NEEDED)
        if datetime.now(UTC) - failed_at[-1] > _LONG_AGO:
            needed = min(needed, _RUN_NEEDED_LONG_AFTER)
        return since < needed

    def probe(self, failures: Sequence[Event]) -> Json | None:
        """The retry of one event, or else the evidence. One with a retry due would go twice."""
        api = self._reader.api
        settled = [e for e in failures if e.status == "FAILED" and not e.has_retry_left]
        if settled and (retry := api.suggest("events.retry", id=settled[0].id)):
            api.note("Retry one event once its destination is repaired. If it arrives, send then.")
            return retry
        return api.suggest("investigate.trace", id=failures[0].id) if failures else None


def _last_attempt_failed(event: Event) -> bool:
    if event.status in ("HOLD", "QUEUED"):
        return event.cause is not None
    return event.failure_cause is not None
