"""Failed attempts, grouped by destination and cause."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any

from hookdeck_mcp import Api, Json, Report, Window, given, timestamp
from hookdeck_mcp_outpost.investigation import evidence

DIMENSIONS = ["tenant_id", "destination_id", "code"]
_SAMPLED = 3
_DETAILED = 8


@dataclass(frozen=True)
class Failure:
    tenant_id: str
    destination_id: str
    code: str
    count: int

    def is_at(self, row: Json) -> bool:
        return (row["tenant_id"], row["destination_id"]) == (self.tenant_id, self.destination_id)


class Failures:
    def __init__(self, api: Api, report: Report, window: Window, rows: Sequence[Json]) -> None:
        """`rows` are attempt metrics by DIMENSIONS."""
        self._api, self._report, self._window = api, report, window
        groups = (
            Failure(row["tenant_id"], row["destination_id"], row["code"], int(row["failed_count"]))
            for row in rows
            if row["failed_count"]
        )
        self.worst_first = sorted(groups, key=lambda failure: -failure.count)

    def details(self) -> dict[str, Awaitable[Any]]:
        """The requests whose results `describe` uses."""
        worst = self.worst_first[:_DETAILED]
        parts: dict[str, Awaitable[Any]] = {
            f"response_{rank}": self._sample(failure)
            for rank, failure in enumerate(worst[:_SAMPLED], start=1)
        }
        if worst:
            parts["trend"] = evidence.counts(
                self._report,
                "trend",
                self._window,
                DIMENSIONS,
                granularity=self._window.granularity,
                filters={"destination_id": sorted({failure.destination_id for failure in worst})},
            )
        return parts

    def describe(self, failure: Failure, found: Json) -> Json:
        worst = self.worst_first[:_DETAILED]
        rank = worst.index(failure) + 1 if failure in worst else 0
        # A truncated trend would put the beginning in the wrong place.
        has_trend = rank and "trend" not in self._report.missing
        return given(
            cause=evidence.cause_of(failure.code),
            failed_attempts=failure.count,
            **(self._history(failure, found["trend"]) if has_trend else {}),
            response=found.get(f"response_{rank}"),
        )

    def next_call(self, failure: Failure) -> Json | None:
        scope = {
            "tenant_id": failure.tenant_id,
            "destination_id": failure.destination_id,
            "time_after": timestamp(self._window.start),
        }
        retry = self._api.suggest("events.retry_failed", **scope)
        return retry or self._api.suggest("attempts.list", **scope, status="failed")

    def _history(self, failure: Failure, buckets: Sequence[Json]) -> Json:
        rows = [row for row in buckets if failure.is_at(row)]
        last = max((row["time_bucket"] for row in rows if row["failed_count"]), default="")
        own = [(r["time_bucket"], r["failed_count"]) for r in rows if r["code"] == failure.code]
        return {
            "of_attempts": int(sum(row["count"] for row in rows)),
            **Report.history(self._window, own),
            "delivered_since": int(sum(row["count"] for row in rows if row["time_bucket"] > last)),
        }

    async def _sample(self, failure: Failure) -> Json | None:
        # Attempts cannot be filtered by their code.
        page = await self._api.get(
            "/attempts",
            tenant_id=failure.tenant_id,
            destination_id=failure.destination_id,
            status="failed",
            time={"gte": self._window.start},
            include=["response_data"],
            limit=25,
        )
        fitting = (attempt for attempt in page["models"] if attempt.get("code") == failure.code)
        return next(map(evidence.response_of, fitting), None)
