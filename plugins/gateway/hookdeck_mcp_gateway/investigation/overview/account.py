"""The totals of requests and events, and the second look at what the metrics row limit cut."""

from collections import Counter
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

from hookdeck_mcp import Json
from hookdeck_mcp_gateway.investigation.findings import RequestAccount
from hookdeck_mcp_gateway.investigation.overview.survey import OPEN, UNDELIVERED, Survey
from hookdeck_mcp_gateway.investigation.shapes import Counted, EventCount, RequestCount, Total

_SOURCES_RECOUNTED = 10
_KEPT_FOR_DETAILS = 3
# An event is made a moment after its request, so at a window's edges the two counts differ.
_TOLERATED_SHARE = 0.1
_TOLERATED_COUNT = 5


@dataclass
class Account:
    requests: RequestAccount | None = None
    events: dict[str, int] | None = None
    open_issues: int | None = None


async def take_account(survey: Survey) -> Account:
    """A reply that was cut stays listed as missing, but the trouble it hid is still found."""
    found = await survey.reader.fetch(**_narrower_parts(survey))
    if (undelivered := found.get("undelivered_events")) is not None:
        survey.events = _merged(survey.events, undelivered)
        is_whole = survey.reader.is_whole("undelivered_events", "earlier_events")
        survey.has_every_undelivered_event = is_whole
    without_events: list[RequestCount] = found.get("requests_without_events") or []
    survey.current.add_requests(row for row in without_events if row.status == "REJECTED")
    await _recount_suspects(survey, without_events)

    account = Account(_request_totals(survey, found), _event_totals(survey, found))
    if total := found.get("issue_count"):
        account.open_issues = total.count
    _check_balance(survey, account)
    return account


def _was_cut(survey: Survey, part: str) -> bool:
    return survey.was_read(part) and not survey.reader.is_whole(part)


def _narrower_parts(survey: Survey) -> dict[str, Awaitable[Any]]:
    reader, window = survey.reader, survey.window
    parts: dict[str, Awaitable[Any]] = {}
    if _was_cut(survey, "events"):
        parts["event_totals"] = reader.metrics(
            "event_totals", Counted, "events", window, by=["status"], **survey.scope
        )
        parts["undelivered_events"] = survey.count_events(
            "undelivered_events", window, status=UNDELIVERED
        )
    if _was_cut(survey, "requests"):
        parts["request_totals"] = reader.metrics(
            "request_totals",
            RequestCount,
            "requests",
            window,
            by=["status"],
            measures=["count", "discarded_count"],
            source_id=survey.source_ids,
        )
        parts["requests_without_events"] = survey.count_requests(
            "requests_without_events", window, events_count={"max": 0}
        )
    if survey.issue_page and not survey.issue_page.is_complete:
        reader.report.missing["issues"] = "only the first page was read"
        if not survey.scope:
            parts["issue_count"] = reader.get(Total, "/issues/count", status=OPEN)
    return parts


def _merged(cut: list[EventCount], undelivered: list[EventCount]) -> list[EventCount]:
    return [row for row in cut if row.status not in UNDELIVERED] + undelivered


async def _recount_suspects(survey: Survey, without_events: list[RequestCount]) -> None:
    """Count again for the few sources whose connections ignore more than they used to."""
    suspects = _suspect_sources(survey, without_events)
    parts: dict[str, Awaitable[Any]] = {}
    for prefix, traffic in survey.periods.items():
        lacking = {
            "requests": any(traffic.arrivals(id) is None for id in suspects),
            "events": bool(suspects),
        }
        counters = {"requests": survey.count_requests, "events": survey.count_by_connection}
        for kind, count in counters.items():
            can_afford = survey.reader.requests_left - len(parts) > _KEPT_FOR_DETAILS
            if lacking[kind] and can_afford and _was_cut(survey, f"{prefix}{kind}"):
                part = f"{prefix}{kind}_of_suspects"
                parts[part] = count(part, traffic.span, source_id=suspects)
    found = await survey.reader.fetch(**parts)
    for prefix, traffic in survey.periods.items():
        traffic.add_requests(found.get(f"{prefix}requests_of_suspects") or [])
        part = f"{prefix}events_of_suspects"
        if part in found and survey.reader.is_whole(part):
            traffic.add_events(found[part])
            traffic.sources_with_every_connection.update(suspects)


def _suspect_sources(survey: Survey, without_events: list[RequestCount]) -> list[str]:
    ignored_now = {id: a.ignored_per_request for id, a in survey.current.sources.items()}
    for row in without_events:
        if row.source_id and row.status == "ACCEPTED":
            ignored_now.setdefault(row.source_id, max(row.avg_ignored_per_request, 1))
    rise = {}
    for id, ignored in ignored_now.items():
        usual = survey.baseline.sources.get(id)
        rise[id] = ignored - (usual.ignored_per_request if usual else 0)
    risen = [id for id in rise if id and rise[id] > 0]
    return sorted(risen, key=lambda id: -rise[id])[:_SOURCES_RECOUNTED]


def _request_totals(survey: Survey, found: Json) -> RequestAccount | None:
    if not survey.was_read("requests"):
        return None
    if rows := found.get("request_totals"):
        return {
            "received": sum(row.count for row in rows),
            "rejected": sum(row.count for row in rows if row.status == "REJECTED"),
            "discarded": sum(row.discarded_count for row in rows if row.status == "ACCEPTED"),
        }
    sources = [a for id, a in survey.current.sources.items() if survey.is_in_scope(id)]
    return {
        "received": sum(arrivals.received for arrivals in sources),
        "rejected": sum(arrivals.rejections.total() for arrivals in sources),
        "discarded": sum(arrivals.discarded for arrivals in sources),
    }


def _event_totals(survey: Survey, found: Json) -> dict[str, int] | None:
    if not survey.was_read("events"):
        return None
    totals: Counter[str] = Counter()
    for row in found.get("event_totals") or survey.events:
        totals[row.status] += row.count
    return dict(totals)


def _check_balance(survey: Survey, account: Account) -> None:
    """Each request that was neither rejected nor discarded has made at least one event."""
    if not survey.sees_whole_sources or not survey.reader.is_whole("events", "requests"):
        return
    events_by_source: Counter[str | None] = Counter()
    for row in survey.events:
        events_by_source[row.source_id] += row.count
    unaccounted = 0
    for id, arrivals in survey.current.sources.items():
        routed = arrivals.accepted - arrivals.discarded
        lacking = routed - events_by_source[id] - events_by_source[None]
        if lacking > max(routed * _TOLERATED_SHARE, _TOLERATED_COUNT):
            unaccounted += lacking
    if unaccounted:
        reason = f"{unaccounted} accepted requests have no event in this window"
        survey.reader.report.missing["events_of_requests"] = reason
