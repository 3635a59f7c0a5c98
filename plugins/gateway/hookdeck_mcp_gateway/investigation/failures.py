"""Failed deliveries, grouped by connection and cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

from hookdeck_mcp import Api, Json, Report, Window, timestamp
from hookdeck_mcp_gateway.investigation import evidence

DIMENSIONS = ["webhook_id", "status", "response_status", "error_code"]
# An event that failed and will be tried again is SCHEDULED, with its last failure on it.
STATUSES = ["FAILED", "SCHEDULED"]


def failure_cause(record: Json) -> str | None:
    """For an event or a metrics row."""
    if record.get("status") not in STATUSES:
        return None
    return evidence.cause_of(record) or ("unknown" if record["status"] == "FAILED" else None)


@dataclass
class Failure:
    connection_id: str
    cause: str
    filter: Json
    failed: int = 0
    retrying: int = 0
    retrying_earlier: int = 0
    """Of `retrying`, the events that were created before the window."""
    failed_earlier: int = 0
    """Events that were created before the window. They are not in `failed`."""

    @property
    def count(self) -> int:
        return self.failed + self.retrying

    def covers(self, record: Json) -> bool:
        return (record.get("webhook_id"), failure_cause(record)) == (self.connection_id, self.cause)

    def latest_of(self, events: Sequence[Json]) -> Json | None:
        own = filter(self.covers, events)
        return max(own, key=lambda event: event.get("last_attempt_at") or "", default=None)

    async def sample(self, api: Api, event: Json | None) -> Json | None:
        """What the destination answered to this event, or else to its newest."""
        if event is None:
            query = self.filter | {"webhook_id": self.connection_id, "status": STATUSES}
            event = next(iter((await api.get("/events", limit=1, **query))["models"]), None)
        if event is None:
            return None
        attempts = await evidence.latest_attempts(api, event["id"], 1)
        return {"event_id": event["id"]} | (evidence.response_of(attempts[0]) if attempts else {})

    def history(self, window: Window, buckets: Sequence[Json]) -> Json:
        points = [(row["time_bucket"], row["count"]) for row in buckets if self.covers(row)]
        history = Report.history(window, points)
        if self.retrying_earlier:
            history.pop("began", None)
            history["began_by"] = Report.time(window.start)
        return history

    def next_call(self, api: Api, window: Window, event_id: str | None) -> Json | None:
        since = "created_after" if self.failed else "last_attempt_after"
        query = {"connection_id": self.connection_id, since: timestamp(window.start)}
        query |= {name: str(value) for name, value in self.filter.items()}
        plan = api.suggest(
            "bulk.plan", operation="events_retry", query=query | {"status": "FAILED"}
        )
        if plan and (self.failed or not self.retrying):
            return plan
        trace = api.suggest("investigate.trace", id=event_id) if event_id else None
        return trace or api.suggest("events.list", **query, status=",".join(STATUSES))


def group(rows: Sequence[Json], earlier: Sequence[Json]) -> list[Failure]:
    """Worst first, from the metrics of the window and of the time before it."""
    failures: dict[tuple[str, str], Failure] = {}
    for row, is_earlier in [*zip(rows, repeat(False)), *zip(earlier, repeat(True))]:
        if (count := int(row["count"])) and (cause := failure_cause(row)):
            new = Failure(row["webhook_id"], cause, evidence.cause_filter(row))
            failure = failures.setdefault((row["webhook_id"], cause), new)
            if row["status"] == "SCHEDULED":
                failure.retrying += count
                failure.retrying_earlier += count * is_earlier
            elif is_earlier:
                failure.failed_earlier += count
            else:
                failure.failed += count
    return sorted(failures.values(), key=lambda failure: -failure.count)
