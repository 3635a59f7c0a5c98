"""Groups the failed deliveries by connection and cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta

from hookdeck_mcp import Json
from hookdeck_mcp_gateway.investigation.overview.failures import Failure
from hookdeck_mcp_gateway.investigation.overview.survey import Survey
from hookdeck_mcp_gateway.investigation.reader import MAX_IDS, span_before
from hookdeck_mcp_gateway.investigation.shapes import AFTER_A_FAILURE, Counted, Delivery, Event

_SEARCHES_FOR_OLD_EVENTS = 2
# With no more than this many, each destination is checked by itself on the first page.
_FEW = 3
_FEWEST_BUCKETS = 8
_MOST_BUCKETS = 200


async def find(survey: Survey) -> list[Failure]:
    groups = _count(survey)
    _attach(survey, groups, survey.failed_events)
    await survey.reader.fetch(
        older_failures=_find_old_events(survey, groups),
        recoveries=_find_recoveries(survey, [g for g in groups.values() if g.count]),
    )
    # An earlier event belongs to the window too, if its last attempt was made in it.
    return [group for group in groups.values() if group.count or group.listed]


def failed_earlier(survey: Survey) -> int:
    return sum(row.count - row.retrying for row in survey.earlier_events if row.failure_cause)


Groups = dict[tuple[str, str], Failure]


def _group_of(survey: Survey, groups: Groups, delivery: Delivery) -> Failure | None:
    if (cause := delivery.failure_cause) is None:
        return None
    key = delivery.webhook_id, cause
    if key not in groups:
        groups[key] = Failure(
            survey, delivery.webhook_id, delivery.destination_id, cause, delivery.cause_filter
        )
    return groups[key]


def _count(survey: Survey) -> Groups:
    groups: Groups = {}
    for row in survey.events:
        if group := _group_of(survey, groups, row):
            group.failed += row.count - row.retrying
            group.retrying_new += row.retrying
    for row in survey.earlier_events:
        if group := _group_of(survey, groups, row):
            group.failed_earlier += row.count - row.retrying
            group.retrying_earlier += row.retrying

    delivered: Counter[str | None] = Counter()
    undelivered: Counter[str | None] = Counter()
    for row in survey.tail_events:
        delivered[row.destination_id] += row.count if row.status == "SUCCESSFUL" else 0
        undelivered[row.destination_id] += row.count if row.failure_cause else 0
        if row.failure_cause and (group := groups.get((row.webhook_id, row.failure_cause))):
            group.failed_in_tail = True
    for event in survey.failed_events:
        undelivered[event.destination_id] += event.attempted_at >= survey.tail.span.start
    if survey.tail.has_every_connection and not survey.is_review and not survey.scope:
        for group in groups.values():
            there = group.destination_id
            group.tail_was_clean = bool(there and delivered[there] and not undelivered[there])
    return groups


def _attach(survey: Survey, groups: Groups, events: Iterable[Event]) -> None:
    for event in events:
        if group := _group_of(survey, groups, event):
            group.listed[event.id] = event
    for group in groups.values():
        group.correct_counts()


async def _find_old_events(survey: Survey, groups: Groups) -> None:
    """Lists give the newest first, so newer failures can hide old events that failed again."""
    if survey.failure_page is None or survey.failure_page.is_complete:
        return
    for _ in range(_SEARCHES_FOR_OLD_EVENTS):
        unseen = [group for group in groups.values() if not group.count and not group.listed]
        ids = list(dict.fromkeys(group.connection_id for group in unseen))
        if not ids:
            return
        filters: Json = {"webhook_id": ids} if len(ids) <= MAX_IDS else {}
        page = await survey.reader.page(
            Event,
            "/events",
            status=AFTER_A_FAILURE,
            last_attempt_at={"gte": survey.window.start},
            created_at={"lte": span_before(survey.window.start, timedelta(days=1)).end},
            **survey.scope | filters,
        )
        survey.failed_events += page.models
        _attach(survey, groups, page.models)
        if page.is_complete:
            return
    if any(not group.count and not group.listed for group in groups.values()):
        survey.reader.report.missing["older_failures"] = "only the newest were read"


async def _find_recoveries(survey: Survey, groups: list[Failure]) -> None:
    """For the ranking: which of the connections with no late traffic had delivered again."""
    undecided = sorted((g for g in groups if g.ongoing is None), key=lambda group: -group.count)
    if len(undecided) <= _FEW:
        return
    window, row_limit = survey.window, survey.reader.report.row_limit
    most = min(MAX_IDS, row_limit // (_FEWEST_BUCKETS + 2))
    ids = list(dict.fromkeys(group.connection_id for group in undecided))[: max(most, 1)]
    buckets_each = min(max(row_limit // len(ids) - 2, 1), _MOST_BUCKETS)
    rows = await survey.reader.metrics(
        "recoveries",
        Counted,
        "events",
        window,
        by=["webhook_id"],
        measures=["count", "successful_count"],
        granularity=_granularity((window.end - window.start) / buckets_each),
        webhook_id=ids,
    )
    buckets: dict[str | None, list[Counted]] = defaultdict(list)
    for row in rows:
        buckets[row.webhook_id].append(row)
    for group in undecided:
        if own := buckets.get(group.connection_id):
            last = max(own, key=lambda row: row.time_bucket or window.start)
            if last.successful_count in (0, last.count):
                group.seems_over = last.successful_count > 0


def _granularity(at_least: timedelta) -> str:
    minutes = at_least // timedelta(minutes=1) + 1
    if minutes <= 60:
        return f"{minutes}m"
    if minutes < 24 * 60:
        return f"{minutes // 60 + 1}h"
    return f"{min(minutes // (24 * 60) + 1, 31)}d"
