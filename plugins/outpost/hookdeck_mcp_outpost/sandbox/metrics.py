"""The metrics routes. An unknown measure or dimension is refused, and an unknown filter ignored."""

from collections.abc import Callable, Sequence
from datetime import datetime
from statistics import fmean

from hookdeck_mcp import Json
from hookdeck_mcp.sandbox import Received, Routes, as_list, metric_rows, select
from hookdeck_mcp_outpost.sandbox.store import Store, refusal

routes = Routes()

Measure = Callable[[Sequence[Json]], float]

_EVENT_KEYS = ["tenant_id", "topic", "destination_id"]
_ATTEMPT_KEYS = [*_EVENT_KEYS, "destination_type", "status", "code", "manual", "attempt_number"]
_ROW_LIMIT = 100_000


def _count(test: Callable[[Json], bool]) -> Measure:
    return lambda rows: sum(map(test, rows))


_SUCCESSFUL = _count(lambda row: row["status"] == "success")
_FAILED = _count(lambda row: row["status"] == "failed")
_ATTEMPT_MEASURES: dict[str, Measure] = {
    "successful_count": _SUCCESSFUL,
    "failed_count": _FAILED,
    "error_rate": lambda rows: _FAILED(rows) / len(rows),
    "first_attempt_count": _count(lambda row: row["attempt_number"] == 1 and not row["manual"]),
    "retry_count": _count(lambda row: row["attempt_number"] > 1),
    "manual_retry_count": _count(lambda row: row["manual"]),
    "avg_attempt_number": lambda rows: fmean(row["attempt_number"] for row in rows),
}


@routes.on("GET /metrics/{kind:events|attempts}")
def metrics(store: Store, request: Received, kind: str) -> Json:
    store.open_log()
    query = request.query
    if query.get("time", {}).keys() != {"start", "end"} or not query.get("measures"):
        raise refusal(400, "time[start], time[end] and measures are required")
    start, end = query["time"]["start"], query["time"]["end"]
    seconds = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()

    def per_second(measure: Measure) -> Measure:
        return lambda rows: measure(rows) / seconds

    measures: dict[str, Measure] = {"count": len, "rate": per_second(len)}
    if kind == "attempts":
        rates = {"successful_rate": per_second(_SUCCESSFUL), "failed_rate": per_second(_FAILED)}
        measures |= _ATTEMPT_MEASURES | rates
    keys = _ATTEMPT_KEYS if kind == "attempts" else _EVENT_KEYS
    dimensions = as_list(query.get("dimensions"))
    for noun, known in (("measure", measures), ("dimension", keys)):
        if unknown := set(as_list(query.get(f"{noun}s"))).difference(known):
            raise refusal(400, f'unknown {noun} "{min(unknown)}"')

    filters = query.get("filters", {}) | {"time": {"gte": start, "lt": end}}
    try:
        if kind == "attempts":
            rows = select(store.attempts.values(), filters, ["time", *keys])
        else:
            rows = _events(store, filters, dimensions)
        return metric_rows(rows, "time", query, measures, _ROW_LIMIT, zero_fill=(start, end))
    except ValueError as error:
        raise refusal(400, str(error)) from None


def _events(store: Store, filters: Json, dimensions: list[str]) -> list[Json]:
    """Grouped by destination, an event counts for each that it matched, filtered for or not."""
    if "destination_id" in filters:
        filters = filters | {"matched_destination_ids": filters["destination_id"]}
    fields = ["time", "tenant_id", "topic", "matched_destination_ids"]
    events = select(store.events.values(), filters, fields)
    if "destination_id" not in dimensions:
        return events
    return [
        event | {"destination_id": id}
        for event in events
        for id in event["matched_destination_ids"]
    ]
