"""Failed deliveries, grouped by connection and cause."""

from collections.abc import Sequence
from dataclasses import dataclass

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

    @property
    def count(self) -> int:
        return self.failed + self.retrying

    def covers(self, record: Json) -> bool:
        return (record.get("webhook_id"), failure_cause(record)) == (self.connection_id, self.cause)

    async def sample(self, api: Api, window: Window, recent: Sequence[Json]) -> Json | None:
        """One of its events, and what the destination answered."""
        events = [event for event in recent if self.covers(event)]
        if not events:
            page = await api.get(
                "/events",
                webhook_id=self.connection_id,
                status=STATUSES,
                created_at={"gte": window.start},
                limit=1,
                **self.filter,
            )
            events = page["models"]
        if not events:
            return None
        attempts = await evidence.latest_attempts(api, events[0]["id"], 1)
        return {"event_id": events[0]["id"]} | (
            evidence.response_of(attempts[0]) if attempts else {}
        )

    def history(self, window: Window, buckets: Sequence[Json]) -> Json:
        points = [(row["time_bucket"], row["count"]) for row in buckets if self.covers(row)]
        return Report.history(window, points)

    def next_call(self, api: Api, window: Window, event_id: str | None) -> Json | None:
        query = {"connection_id": self.connection_id, "created_after": timestamp(window.start)}
        query |= {name: str(value) for name, value in self.filter.items()}
        plan = api.suggest(
            "bulk.plan", operation="events_retry", query=query | {"status": "FAILED"}
        )
        if self.failed and plan:
            return plan
        trace = api.suggest("investigate.trace", id=event_id) if event_id else None
        return trace or api.suggest("events.list", **query, status=",".join(STATUSES))


def group(rows: Sequence[Json]) -> list[Failure]:
    """Worst first."""
    failures: dict[tuple[str, str], Failure] = {}
    for row in rows:
        if row["count"] and (cause := failure_cause(row)):
            new = Failure(row["webhook_id"], cause, evidence.cause_filter(row))
            failure = failures.setdefault((row["webhook_id"], cause), new)
            if row["status"] == "FAILED":
                failure.failed += int(row["count"])
            else:
                failure.retrying += int(row["count"])
    return sorted(failures.values(), key=lambda failure: -failure.count)
