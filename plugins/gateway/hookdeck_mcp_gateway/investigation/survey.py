"""Fetches what an overview needs: one round for the counts, and one for the details."""

from collections.abc import Awaitable
from datetime import timedelta
from typing import Any

from hookdeck_mcp import Api, ApiError, Json, Report, Window, next_cursor
from hookdeck_mcp_gateway.investigation import evidence, failures
from hookdeck_mcp_gateway.investigation.evidence import by_id
from hookdeck_mcp_gateway.names import MAX_PAGE

_MAX_REQUESTS = 20
_SAMPLED = 3
# More findings of one kind than this cannot fit in an answer, so their details are not fetched.
DETAILED = 8
# A busy project always has events queued for a moment.
_STUCK_AFTER = timedelta(minutes=5)
_CONNECTION_PARTS = ("connections", "paused_connections", "disabled_connections")


class Survey:
    def __init__(self, api: Api, window: Window, scope: Json) -> None:
        self._api, self._window, self._scope = api, window, scope
        self.report = Report(api)
        self.found: Json = {}
        self.failures: list[failures.Failure] = []
        self.failed_earlier = 0
        """Failed events that were created before the window."""
        self.connections: dict[str, Json] = {}
        """Those in scope or, without a scope, those that are paused or disabled."""
        self.names: dict[str, Json] = {}
        self._related: set[str] = set(scope.values())

    async def fetch(self) -> None:
        counts = self._counts()
        self.found = await self.report.fetch(*counts, **counts)
        for part in _CONNECTION_PARTS:
            self.connections |= by_id(self.found.get(part))
        for connection in self.connections.values():
            self._related |= {
                connection["id"],
                connection["source"]["id"],
                connection["destination"]["id"],
            }
            self._related.update(
                filter(
                    None, (rule.get("transformation_id") for rule in connection.get("rules") or ())
                )
            )
        self._check_scope()
        recent = list(by_id(self.found["recent_failures"]).values())
        self.report.missing.pop("recent_failures", None)  # Samples can be found without it.
        groups = failures.group(self.rows("events"), self.rows("earlier_events"))
        self.failed_earlier = sum(group.failed_earlier for group in groups)
        # An earlier event belongs to the window too, if its last attempt was made in it.
        self.failures = [group for group in groups if group.count or group.latest_of(recent)]
        details = self._details()
        samples = self._samples(recent, _MAX_REQUESTS - len(counts) - len(details))
        self.found |= await self.report.fetch(**details, **samples)
        self.names = dict(self.connections)
        for part in ("connection_names", "source_names", "transformation_names"):
            self.names |= by_id(self.found.get(part))

    def rows(self, part: str) -> list[Json]:
        return self.found.get(part) or []

    def worst(self, part: str) -> list[Json]:
        return sorted(
            (row for row in self.rows(part) if row["count"]), key=lambda row: -row["count"]
        )

    def held(self, connection_id: str) -> int | None:
        if self.found["events"] is None or self.found["earlier_events"] is None:
            return None
        rows = [*self.rows("events"), *self.rows("earlier_events")]
        key = connection_id, "HOLD"
        return sum(int(row["count"]) for row in rows if (row["webhook_id"], row["status"]) == key)

    def rejections(self) -> list[Json]:
        return [row for row in self.worst("rejected_requests") if self._in_scope(row["source_id"])]

    def transformation_errors(self) -> list[Json]:
        rows = [
            row | {"count": max(row.get("failed_count") or 0, row.get("error_count") or 0)}
            for row in self.rows("transformation_errors")
            if self._in_scope(row.get("webhook_id"))
        ]
        return sorted((row for row in rows if row["count"]), key=lambda row: -row["count"])

    def open_issues(self) -> list[Json]:
        issues = by_id(self.found["issues"]).values()
        return [i for i in issues if not i.get("dismissed_at") and self._in_scope(*subjects(i))]

    def _counts(self) -> dict[str, Awaitable[Any]]:
        api, scope, window = self._api, self._scope, self._window
        parts: dict[str, Awaitable[Any]] = {
            "events": self._metrics("events", "events", failures.DIMENSIONS, filters=scope),
            "earlier_events": self._metrics(
                "earlier_events",
                "events",
                failures.DIMENSIONS,
                date_range=evidence.month_before(window.start),
                filters=scope | {"status": [*failures.STATUSES, "HOLD"]},
            ),
            "queued_events": self._metrics(
                "queued_events",
                "events",
                ["webhook_id"],
                date_range=evidence.month_before(window.end - _STUCK_AFTER),
                filters=scope | {"status": "QUEUED"},
            ),
            "rejected_requests": self._metrics(
                "rejected_requests",
                "requests",
                ["source_id", "rejection_cause"],
                filters={"status": "REJECTED", "source_id": scope.get("source_id")},
            ),
            "transformation_errors": self._metrics(
                "transformation_errors",
                "transformations",
                ["transformation_id", "webhook_id"],
                measures=["failed_count", "error_count"],
            ),
            "issues": api.get(
                "/issues",
                status=["OPENED", "ACKNOWLEDGED"],
                order_by="last_seen_at",
                dir="desc",
                limit=100,
            ),
            # Most samples are among these, which saves a round.
            "recent_failures": api.get(
                "/events",
                status=failures.STATUSES,
                last_attempt_at={"gte": window.start},
                limit=50,
                **scope,
            ),
        }
        listing = {"disabled": True, "limit": MAX_PAGE}
        if scope:
            filters = {"id" if name == "webhook_id" else name: id for name, id in scope.items()}
            return parts | {"connections": api.get("/connections", **filters, **listing)}
        return parts | {
            f"{state}_connections": api.get(
                "/connections", **{f"{state}_at": {"any": True}}, **listing
            )
            for state in ("paused", "disabled")
        }

    def _details(self) -> dict[str, Awaitable[Any]]:
        worst = list(dict.fromkeys(group.connection_id for group in self.failures[:DETAILED]))
        errors = self.transformation_errors()[:DETAILED]
        others = [row["webhook_id"] for row in (*errors, *self.worst("queued_events")[:DETAILED])]
        issue_ids = [id for issue in self.open_issues()[:DETAILED] for id in subjects(issue)]
        sources = [row["source_id"] for row in self.rejections()[:DETAILED]]
        connections = [*worst, *others, *(id for id in issue_ids if id.startswith("web_"))]
        named = {
            "source": sources,
            "transformation": [row["transformation_id"] for row in errors],
            "connection": [] if self._scope else connections,
        }
        parts: dict[str, Awaitable[Any]] = {
            f"{kind}_names": evidence.records(self._api, f"/{kind}s", ids)
            for kind, ids in named.items()
            if ids
        }
        if worst:
            parts["trend"] = self._metrics(
                "trend",
                "events",
                failures.DIMENSIONS,
                filters={"webhook_id": worst, "status": failures.STATUSES},
                granularity=self._window.granularity,
            )
        return parts

    def _samples(self, recent: list[Json], requests_left: int) -> dict[str, Awaitable[Any]]:
        parts: dict[str, Awaitable[Any]] = {}
        for rank, group in enumerate(self.failures[:_SAMPLED], start=1):
            event = group.latest_of(recent)
            requests_left -= 2 if event else 3  # The event, its attempts, and the last in full.
            if requests_left >= 0:
                parts[f"response_{rank}"] = group.sample(self._api, event)
        return parts

    def _metrics(
        self, part: str, route: str, dimensions: list[str], **query: Any
    ) -> Awaitable[Any]:
        defaults = {"date_range": self._window.bounds(), "measures": ["count"]}
        return self.report.metrics(
            part, f"/metrics/{route}", dimensions=dimensions, **defaults | query
        )

    def _check_scope(self) -> None:
        page = self.found.get("connections")
        # A source without connections is a finding in itself: it rejects every request.
        if page and not page["models"] and not self.rejections():
            raise ApiError(
                "No connection matches this scope. See gateway_connections list.", status=404
            )
        for part in (*_CONNECTION_PARTS, "issues"):
            if next_cursor(self.found.get(part)):
                self.report.missing[part] = "only the first page was read"

    def _in_scope(self, *ids: str | None) -> bool:
        """Whether one of these is a connection in scope, or something that one of those uses."""
        return not self._scope or not self._related.isdisjoint(ids)


def subjects(issue: Json) -> list[str]:
    keys = issue.get("aggregation_keys") or {}
    return [id for name, ids in keys.items() if name.endswith("_id") for id in ids]
