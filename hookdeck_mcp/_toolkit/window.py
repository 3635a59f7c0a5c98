"""Spans of time to report on, and the arguments that choose one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import Annotated, TypedDict

from pydantic import Field

from hookdeck_mcp._declare.arg import Arg
from hookdeck_mcp._declare.types import Time
from hookdeck_mcp._errors import ActionError
from hookdeck_mcp._times import now, parse_time, timestamp

_STEP_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)


class MetricsRange(TypedDict, total=False):
    """The time range and bucket size of a metrics query: `**range: Unpack[MetricsRange]`."""

    start: Annotated[Time, "ISO 8601, or ago as 2h. Default 24h."]
    end: Annotated[Time, Arg("Default now.", example="5m")]
    granularity: Annotated[
        str,
        Field(pattern=r"^[1-9]\d?[smhdwM]$"),
        Arg("Bucket size: 5m, 1h, 1d. Omit for totals.", example="1h"),
    ]


@dataclass(frozen=True)
class Window:
    """A span of time to report on. One that ends before it starts is refused.

    window = Window(since)
    await api.get("/metrics", **window.bounds(), granularity=window.granularity)
    """

    start: datetime
    end: datetime = field(default_factory=now)

    def __post_init__(self) -> None:
        if self.start > self.end:
            raise ActionError(
                f"The time range starts ({timestamp(self.start)}) after it ends "
                f"({timestamp(self.end)}). A duration such as 2h means two hours ago."
            )
        if self.start == self.end and self.start.time() == time.min:
            raise ActionError(
                "The time range is empty: a date means the midnight at its beginning. To cover "
                "that day, end the range on the next."
            )

    @classmethod
    def between(cls, start: datetime | None, end: datetime | None) -> "Window":
        """From optional arguments: it ends now, and starts a day before its end."""
        end = end or now()
        return cls(start or end - timedelta(days=1), end)

    def bounds(self) -> dict[str, str]:
        return {"start": timestamp(self.start), "end": timestamp(self.end)}

    @property
    def step(self) -> timedelta:
        """A round bucket size that gives at most 60 buckets, or whole days beyond that."""
        # "1h" is a little over an hour by the time that the window is made.
        needed = math.ceil((self.end - self.start) / timedelta(hours=1) - 0.02)
        long_enough = (minutes for minutes in _STEP_MINUTES if minutes >= needed)
        return timedelta(minutes=next(long_enough, _STEP_MINUTES[-1]))

    @property
    def granularity(self) -> str:
        minutes = self.step // timedelta(minutes=1)
        return f"{minutes}m" if minutes < 60 else f"{minutes // 60}h"

    def series(self, points: Iterable[tuple[str, float]]) -> list[float]:
        """One value for each `step`, from (time, value) pairs. Gaps are zero."""
        first = math.floor(self.start.timestamp() / self.step.total_seconds())
        last = math.floor(self.end.timestamp() / self.step.total_seconds())
        values = [0.0] * (last - first + 1)
        for moment, value in points:
            bucket = math.floor(parse_time(moment).timestamp() / self.step.total_seconds())
            values[min(max(bucket, first), last) - first] += value
        return values
