"""Query semantics that Hookdeck's APIs share: ranges, pages and metrics."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from hookdeck_mcp._json import Json
from hookdeck_mcp._times import parse_time, timestamp

_ORDER = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "M": 2_592_000}


def as_list(value: Any) -> list[Any]:
    """A query value as a list: `as_list("a")` is `["a"]`, and `as_list(None)` is empty."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _within(wanted: Any) -> Callable[[Any], bool]:
    """A test for a query value: one value, a list of them, or `gte`, `lte` and the like."""
    if not isinstance(wanted, dict):
        words = set(map(_word, as_list(wanted)))
        return lambda value: not words.isdisjoint(map(_word, as_list(value)))
    bounds = [
        (_ORDER[name], int(bound) if str(bound).isdigit() else timestamp(parse_time(bound)))
        for name, bound in wanted.items()
        if name in _ORDER
    ]
    return lambda value: value is not None and all(test(value, bound) for test, bound in bounds)


def _word(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def select(records: Iterable[Json], query: Json, fields: Iterable[str]) -> list[Json]:
    """The records that pass the query's filters on these fields. Other filters are ignored.

    `select(tickets, request.query, ["status", "created_at"])`
    """
    rows = list(records)
    for field in fields:
        if field in query:
            test = _within(query[field])
            rows = [row for row in rows if test(row.get(field))]
    return rows


def seek_page(rows: Sequence[Json], query: Json, order_by: str, limit: int) -> Json:
    """One page, newest first unless asked otherwise. Raises ValueError for a foreign cursor.

    `seek_page(tickets, request.query, order_by="created_at", limit=20)`
    """
    direction = query.get("dir", "desc").lower()

    def position(row: Json) -> list[str]:
        return [row.get(order_by) or "", row["id"]]

    def precedes(first: list[str], second: list[str]) -> bool:
        return first < second if direction == "asc" else first > second

    rows = sorted(rows, key=position, reverse=direction == "desc")
    start, end = 0, limit
    if cursor := query.get("next") or query.get("prev"):
        mark = bytes.fromhex(cursor).decode().split("|", 1)
        if "next" in query:
            start = sum(not precedes(mark, position(row)) for row in rows)
            end = start + limit
        else:
            end = sum(precedes(position(row), mark) for row in rows)
            start = max(end - limit, 0)
    models = rows[start:end]
    pagination: Json = {"order_by": order_by, "dir": direction, "limit": limit}
    if models and end < len(rows):
        pagination["next"] = "|".join(position(models[-1])).encode().hex()
    if models and start:
        pagination["prev"] = "|".join(position(models[0])).encode().hex()
    return {"pagination": pagination, "models": models}


def metric_rows(
    records: Iterable[Json],
    time_field: str,
    query: Json,
    measures: Mapping[str, Callable[[Sequence[Json]], float]],
    row_limit: int = 1000,
    zero_fill: tuple[str, str] | None = None,
) -> Json:
    """A metrics reply: the records grouped by the query's granularity and dimensions.

        metric_rows(tickets, "created_at", request.query, measures={"count": len})

    `zero_fill` is a range in which empty buckets get a row too. Raises ValueError for a
    granularity that the APIs refuse.
    """
    granularity, dimensions = query.get("granularity"), as_list(query.get("dimensions"))
    if granularity and not re.fullmatch(r"[1-9]\d?[smhdwM]", granularity):
        raise ValueError("granularity is invalid")
    step = granularity and int(granularity[:-1]) * _SECONDS[granularity[-1]]
    groups: dict[tuple[Any, ...], list[Json]] = defaultdict(list)
    for record in records:
        bucket = _bucket(record[time_field][:19], step) if step else None
        groups[bucket, *(record.get(name) for name in dimensions)].append(record)
    if zero_fill and step:
        series = {key[1:] for key in groups} if dimensions else {()}
        for bucket in _buckets(*zero_fill, step):
            for values in series:
                groups.setdefault((bucket, *values), [])
    rows = [
        ({"time_bucket": key[0]} if step else {})
        | {
            "dimensions": dict(zip(dimensions, key[1:], strict=True)),
            "metrics": {
                name: measures[name](group) if group else 0 for name in as_list(query["measures"])
            },
        }
        for key, group in sorted(groups.items(), key=lambda item: item[0][0] or "")
    ]
    metadata = {
        "query_time_ms": 1,
        "row_count": min(len(rows), row_limit),
        "row_limit": row_limit,
        "truncated": len(rows) > row_limit,
    }
    return {
        "data": rows[:row_limit],
        "metadata": metadata | ({"granularity": granularity} if step else {}),
    }


@lru_cache(maxsize=8192)
def _bucket(time: str, step: int) -> str:
    seconds = datetime.fromisoformat(f"{time}Z").timestamp()
    return timestamp(datetime.fromtimestamp(seconds // step * step, UTC))


def _buckets(start: str, end: str, step: int) -> list[str]:
    first, last = (int(parse_time(time).timestamp()) // step for time in (start, end))
    if last - first > 100_000:
        raise ValueError("the time range has too many buckets")
    return [timestamp(datetime.fromtimestamp(n * step, UTC)) for n in range(first, last + 1)]
