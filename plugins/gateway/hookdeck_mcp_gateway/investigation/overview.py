"""What is wrong now, worst first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hookdeck_mcp import Api, Json, Report, Window, given, timestamp
from hookdeck_mcp_gateway.investigation import evidence
from hookdeck_mcp_gateway.investigation.evidence import label
from hookdeck_mcp_gateway.investigation.survey import DETAILED, Survey, subjects

ROOM = 3500


class Finding(NamedTuple):
    affected: float
    """Events or requests, which is what findings are ranked by."""
    row: Json


class Overview:
    def __init__(self, api: Api, window: Window, scope: Json) -> None:
        self._api, self._window = api, window
        self._survey = Survey(api, window, scope)

    async def answer(self) -> Json:
        survey = self._survey
        await survey.fetch()
        findings = [
            *self._failures(),
            *self._rejections(),
            *self._transformation_errors(),
            *self._stopped_connections(),
            *self._queues(),
            *self._issues(),
        ]
        rows = [finding.row for finding in sorted(findings, key=lambda finding: -finding.affected)]
        answer: Json = {
            "status": "problems" if rows else "unknown" if survey.report.missing else "healthy",
            "since": Report.time(self._window.start),
        }
        if survey.found["events"] is not None:
            answer["events"] = dict(_totals(survey.rows("events"), "status"))
            if not answer["events"]:
                self._api.note(
                    "No event was created in this window. gateway_requests list shows whether "
                    "requests came and were ignored."
                )
        if survey.failed_earlier:
            answer["failed_earlier"] = survey.failed_earlier
            self._api.note(
                "failed_earlier counts failed events from the 30 days before the window. To "
                "recover those too, call again with an earlier since."
            )
        answer = survey.report.finish(answer, "findings", rows, ROOM)
        if "left_out" in answer:
            self._api.note(
                "left_out counts lesser findings. Scope the call, or use gateway_metrics events."
            )
        return answer

    def _failures(self) -> Iterator[Finding]:
        totals = _totals(self._survey.rows("events"), "webhook_id")
        for group in self._survey.failures:
            totals[group.connection_id] += group.retrying_earlier
        # A truncated trend would put the beginning in the wrong place.
        buckets = [] if "trend" in self._survey.report.missing else self._survey.rows("trend")
        for rank, group in enumerate(self._survey.failures, start=1):
            response = self._survey.found.get(f"response_{rank}")
            event_id = response and response["event_id"]
            yield Finding(
                group.count or group.failed_earlier,
                given(
                    kind="delivery_failures",
                    connection=label(group.connection_id, self._survey.names),
                    cause=group.cause,
                    failed=group.failed,
                    retrying=group.retrying or None,
                    of_events=totals[group.connection_id],
                    failed_earlier=group.failed_earlier or None,
                    **(group.history(self._window, buckets) if rank <= DETAILED else {}),
                    response=response,
                    link=event_id and evidence.event_link(self._api, event_id),
                    next=group.next_call(self._api, self._window, event_id),
                ),
            )

    def _rejections(self) -> Iterator[Finding]:
        for row in self._survey.rejections():
            yield Finding(
                row["count"],
                given(
                    kind="rejected_requests",
                    source=label(row["source_id"], self._survey.names),
                    cause=row["rejection_cause"],
                    count=int(row["count"]),
                    next=self._api.suggest(
                        "requests.list",
                        source_id=row["source_id"],
                        rejection_cause=row["rejection_cause"] or None,
                        created_after=timestamp(self._window.start),
                    ),
                ),
            )

    def _transformation_errors(self) -> Iterator[Finding]:
        for row in self._survey.transformation_errors():
            yield Finding(
                row["count"],
                given(
                    kind="transformation_errors",
                    transformation=label(row["transformation_id"], self._survey.names),
                    connection=row.get("webhook_id")
                    and label(row["webhook_id"], self._survey.names),
                    failed=int(row.get("failed_count") or 0),
                    logged_errors=int(row.get("error_count") or 0) or None,
                    next=self._api.suggest(
                        "transformations.executions",
                        id=row["transformation_id"],
                        log_level="error,fatal",
                    ),
                ),
            )

    def _stopped_connections(self) -> Iterator[Finding]:
        for id, connection in self._survey.connections.items():
            if connection.get("disabled_at"):
                yield Finding(
                    0,
                    given(
                        kind="disabled_connection",
                        connection=label(id, self._survey.names),
                        since=Report.time(connection["disabled_at"]),
                        held=0,
                        also_disabled=[
                            end
                            for end in ("source", "destination")
                            if connection[end].get("disabled_at")
                        ]
                        or None,
                        effect="It ignores requests, and holds nothing.",
                        next=self._api.suggest(
                            "bulk.plan",
                            operation="ignored_events_retry",
                            query={"connection_id": id, "cause": "DISABLED"},
                        ),
                    ),
                )
            elif connection.get("paused_at"):
                held = self._survey.held(id)
                yield Finding(
                    held or 0,
                    given(
                        kind="paused_connection",
                        connection=label(id, self._survey.names),
                        since=Report.time(connection["paused_at"]),
                        held=held,
                        next=self._api.suggest("connections.unpause", id=id),
                    ),
                )

    def _queues(self) -> Iterator[Finding]:
        for row in self._survey.worst("queued_events"):
            yield Finding(
                row["count"],
                given(
                    kind="backlog",
                    connection=label(row["webhook_id"], self._survey.names),
                    queued_over_5_minutes=int(row["count"]),
                    next=self._api.suggest("investigate.backlog"),
                ),
            )

    def _issues(self) -> Iterator[Finding]:
        for issue in self._survey.open_issues():
            yield Finding(
                0,
                given(
                    kind="open_issue",
                    id=issue["id"],
                    type=issue.get("type"),
                    status=issue.get("status"),
                    about=[label(id, self._survey.names) for id in subjects(issue)[:2]],
                    last_seen_at=Report.time(issue.get("last_seen_at")),
                    next=self._api.suggest("issues.get", id=issue["id"]),
                ),
            )


def _totals(rows: Sequence[Json], dimension: str) -> Counter[str]:
    totals: Counter[str] = Counter()
    for row in rows:
        totals[row[dimension]] += int(row["count"])
    return totals
