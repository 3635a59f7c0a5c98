"""Traffic that the Gateway's metrics count, but of which the sandbox holds no records.

A week of uneventful deliveries, or a million of them, is only a list of times here.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from copy import copy
from datetime import UTC, datetime

import httpx

from hookdeck_mcp import timestamp
from hookdeck_mcp_gateway.sandbox import metrics

_SECONDS = {"m": 60, "h": 3600, "d": 86_400}


class History:
    """Set it as the sandbox's `intercept`."""

    def __init__(self, store):
        self.store = store
        self._series = {"requests": [], "events": []}

    def add(self, source_id, times, delivered_by, ignored=0):
        """Requests at these sorted Unix times, of which those connections delivered each."""
        request = {
            "source_id": source_id,
            "status": "ACCEPTED",
            "events_count": len(delivered_by),
            "ignored_count": ignored,
        }
        self._series["requests"].append((request, times))
        for id in delivered_by:
            event = {
                "source_id": source_id,
                "webhook_id": id,
                "destination_id": self.store.get("connections", id)["destination_id"],
                "status": "SUCCESSFUL",
                "response_status": 200,
                "attempts": 1,
            }
            self._series["events"].append((event, times))

    async def __call__(self, request):
        route = request.path.removeprefix("/metrics/")
        if route not in self._series or not request.path.startswith("/metrics/"):
            return None
        query = request.query
        totals = self._recorded(request, route)
        for fields, times in self._series[route]:
            if _passes(fields, query.get("filters", {})):
                values = tuple(fields.get(name) for name in query.get("dimensions", []))
                for bucket, count in _buckets(times, query):
                    totals[bucket, values].update(_measures(fields, count))
        rows = [_row(query, *key, total) for key, total in totals.items()]
        limit = self.store.metrics_row_limit
        metadata = {"row_limit": limit, "truncated": len(rows) > limit}
        # Last, so that a reply which is cut loses the records' rows, and with them the faults.
        return httpx.Response(200, json={"data": rows[::-1][:limit], "metadata": metadata})

    def _recorded(self, request, route):
        unlimited = copy(self.store)
        unlimited.metrics_row_limit = 10**9
        totals = defaultdict(Counter)
        for row in metrics.metrics(unlimited, request, route)["data"]:
            measures = row["metrics"]
            if "avg_ignored_per_request" in measures:
                measures["ignored"] = measures["avg_ignored_per_request"] * measures["count"]
            totals[row.get("time_bucket"), tuple(row["dimensions"].values())].update(measures)
        return totals


def _passes(fields, filters):
    for name, wanted in filters.items():
        value = fields.get(name)
        if isinstance(wanted, dict):
            if not int(wanted.get("min", 0)) <= value <= int(wanted.get("max", value)):
                return False
        elif str(value) not in (wanted if isinstance(wanted, list) else [wanted]):
            return False
    return True


def _buckets(times, query):
    start, end = (datetime.fromisoformat(query["date_range"][k]) for k in ("start", "end"))
    first, last = bisect_left(times, start.timestamp()), bisect_right(times, end.timestamp())
    granularity = query.get("granularity")
    if not granularity:
        yield from [(None, last - first)] if last > first else []
        return
    step = int(granularity[:-1]) * _SECONDS[granularity[-1]]
    while first < last:
        bucket = times[first] // step * step
        after = bisect_left(times, bucket + step, first, last)
        yield timestamp(datetime.fromtimestamp(bucket, UTC)), after - first
        first = after


def _measures(fields, count):
    return {
        "count": count,
        "accepted_count": count,
        "successful_count": count,
        "discarded_count": count if fields.get("events_count") == 0 else 0,
        "ignored": count * fields.get("ignored_count", 0),
    }


def _row(query, bucket, values, total):
    if total["count"]:
        total["avg_ignored_per_request"] = total["ignored"] / total["count"]
    return {
        "time_bucket": bucket,
        "dimensions": dict(zip(query.get("dimensions", []), values, strict=True)),
        "metrics": {name: total[name] for name in query["measures"]},
    }
