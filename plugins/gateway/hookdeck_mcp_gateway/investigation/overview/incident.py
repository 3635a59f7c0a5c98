"""How far before the window an incident reaches, so that its recovery covers all of it."""

from datetime import datetime, timedelta

from hookdeck_mcp_gateway.investigation.reader import MONTH, Reader, span_before
from hookdeck_mcp_gateway.investigation.shapes import Counted

_SEARCHED = timedelta(days=7)
_HOUR = timedelta(hours=1)
# Failures that are further apart than this, with deliveries between them, are two incidents.
_LONGEST_BREAK = timedelta(hours=2)


async def incident_start(reader: Reader, connection_id: str, known_start: datetime) -> datetime:
    """A time before the first of the failures that lead up to `known_start`."""
    part, searched = f"history_of_{connection_id}", span_before(known_start, _SEARCHED)
    hours = max(1, -(-(_SEARCHED // _HOUR + 2) // reader.report.row_limit))
    rows = await reader.metrics(
        part,
        Counted,
        "events",
        searched,
        measures=["count", "successful_count"],
        granularity=f"{min(hours, 24)}h",
        webhook_id=connection_id,
    )
    if not reader.is_whole(part):
        return known_start - MONTH

    start, delivered_before = known_start, False
    buckets = {row.time_bucket: row for row in rows if row.time_bucket}
    for moment in sorted(buckets, reverse=True):
        if delivered_before and start - moment > _LONGEST_BREAK:
            return start
        delivered_before = buckets[moment].successful_count == buckets[moment].count
        if not delivered_before:
            start = moment
    fills_the_search = not delivered_before and start - searched.start < timedelta(days=1)
    return known_start - MONTH if fills_the_search else start
