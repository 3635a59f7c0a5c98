"""Where events are waiting, for how long, and why."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Sequence
from datetime import datetime
from typing import Any

from hookdeck_mcp import Api, Json, Report, Window, given, sparkline
from hookdeck_mcp_gateway.filters import PENDING
from hookdeck_mcp_gateway.investigation import evidence
from hookdeck_mcp_gateway.investigation.evidence import by_id, cause_of, label
from hookdeck_mcp_gateway.names import MAX_PAGE

ROOM = 2500
_DETAILED = 6
# A depth that moved by less than this share is steady.
_NOISE = 0.1
# Fewer failed attempts than this share do not explain a queue.
_FAILING = 0.1


class Backlog:
    def __init__(self, api: Api, window: Window) -> None:
        self._api, self._window = api, window
        self._report = Report(api)

    async def answer(self) -> Json:
        api, report = self._api, self._report
        found = await report.fetch(
            "waiting_events",
            waiting_events=report.metrics(
                "waiting_events",
                "/metrics/events",
                date_range=evidence.month_before(self._window.end),
                measures=["count"],
                dimensions=["destination_id", "status", "response_status", "error_code"],
                filters={"status": PENDING},
            ),
            failed_attempts=report.metrics(
                "failed_attempts",
                "/metrics/attempts",
                date_range=self._window.bounds(),
                measures=["count", "failed_count"],
                dimensions=["destination_id"],
            ),
            paused_connections=api.get("/connections", paused_at={"any": True}, limit=MAX_PAGE),
        )
        waiting: dict[str, Counter[str]] = defaultdict(Counter)
        for row in found["waiting_events"]:
            if row["count"]:
                waiting[row["destination_id"]][row["status"]] += int(row["count"])
        deepest = sorted(waiting, key=lambda id: -waiting[id].total())
        if deepest:
            found |= await report.fetch(**self._details(deepest[:_DETAILED]))

        rows = [self._destination(id, waiting[id], found) for id in deepest]
        answer = {
            "status": "backlog"
            if rows
            else "unknown"
            if "waiting_events" in report.missing
            else "empty",
            "since": Report.time(self._window.start),
            "waiting": sum(counts.total() for counts in waiting.values()),
        }
        return report.finish(answer, "destinations", rows, ROOM)

    def _details(self, ids: Sequence[str]) -> dict[str, Awaitable[Any]]:
        parts: dict[str, Awaitable[Any]] = {
            "destinations": evidence.records(self._api, "/destinations", ids),
            "trend": self._report.metrics(
                "trend",
                "/metrics/queue-depth",
                date_range=self._window.bounds(),
                granularity=self._window.granularity,
                measures=["max_depth"],
                dimensions=["destination_id"],
                filters={"destination_id": ids},
            ),
        }
        # The unit of the max_age measure is unconfirmed. An event's own time is not.
        return parts | {
            f"oldest_{id}": self._api.get(
                "/events",
                destination_id=id,
                status=PENDING,
                order_by="created_at",
                dir="asc",
                limit=1,
            )
            for id in ids
        }

    def _destination(self, id: str, waiting: Counter[str], found: Json) -> Json:
        destinations = by_id(found.get("destinations"))
        oldest = next(iter(by_id(found.get(f"oldest_{id}")).values()), None)
        age = oldest and self._window.end - datetime.fromisoformat(oldest["created_at"])
        return given(
            kind="destination",
            destination=label(id, destinations),
            depth=waiting.total(),
            by_status=dict(waiting),
            oldest_age_seconds=age and int(age.total_seconds()),
            **self._trend(id, waiting.total(), found.get("trend") or []),
            **self._reason(id, waiting, destinations.get(id, {}), found),
        )

    def _trend(self, id: str, depth: int, buckets: Sequence[Json]) -> Json:
        points = [
            (row["time_bucket"], row["max_depth"]) for row in buckets if row["destination_id"] == id
        ]
        if not points or "trend" in self._report.missing:
            return {}
        # A bucket holds its highest depth, so the present depth is the last point.
        series = [*self._window.series(points)[:-1], depth]
        recent = series[-max(len(series) // 4, 2) :]
        if depth < max(recent) * (1 - _NOISE):
            direction = "draining"
        else:
            direction = "growing" if depth > recent[0] * (1 + _NOISE) else "steady"
        return {"direction": direction, "trend": sparkline(series)}

    def _reason(self, id: str, waiting: Counter[str], destination: Json, found: Json) -> Json:
        """What the data shows about the status in which most of the events wait."""
        api = self._api
        paused = [
            c for c in by_id(found["paused_connections"]).values() if c["destination"]["id"] == id
        ]
        tried: Json = next(
            (row for row in found["failed_attempts"] or () if row["destination_id"] == id), {}
        )
        policy = (destination.get("config") or {}).get("delivery_policy") or {}
        retrying = sum(
            row["count"]
            for row in found["waiting_events"]
            if row["destination_id"] == id and row["status"] == "SCHEDULED" and cause_of(row)
        )
        failing = {
            "SCHEDULED": retrying * 2 >= waiting["SCHEDULED"],
            "QUEUED": (tried.get("failed_count") or 0) > (tried.get("count") or 0) * _FAILING,
        }
        for status, _ in waiting.most_common():
            if status == "HOLD" and paused:
                return {
                    "reason": "paused",
                    "connections": [label(c["id"], {c["id"]: c}) for c in paused[:3]],
                    "next": api.suggest("connections.unpause", id=paused[0]["id"]),
                }
            if status == "QUEUED" and (policy.get("rate") or policy.get("groups")):
                return {
                    "reason": "rate limit",
                    "rate_limit": f"{policy['rate']} ({policy.get('period')})"
                    if policy.get("rate")
                    else "by group",
                    "next": api.suggest("destinations.get", id=id),
                }
            if failing.get(status):
                return {
                    "reason": "failing",
                    "failed_attempts": f"{tried['failed_count']:.0f} of {tried['count']:.0f}"
                    if tried
                    else None,
                    "next": api.suggest("investigate.overview", destination_id=id),
                }
            if status == "SCHEDULED":  # For later, and not because of a failure: a delay rule.
                return {
                    "reason": "delayed",
                    "next": api.suggest("connections.list", destination_id=id),
                }
        return {
            "reason": "unknown",
            "next": api.suggest("events.list", destination_id=id, status=",".join(waiting)),
        }
