"""Times as agents write them and as APIs want them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Any

from hookdeck_mcp._declare.arg import Arg
from hookdeck_mcp._errors import ActionError

_UNITS = {
    "seconds": "s sec secs second seconds",
    "minutes": "m min mins minute minutes",
    "hours": "h H hr hrs hour hours",
    "days": "d D day days",
    "weeks": "w W week weeks",
}
_UNIT_OF = {word: unit for unit, words in _UNITS.items() for word in words.split()}
_AMOUNT = r"(\d+(?:\.\d+)?) ?([A-Za-z]+) ?"
_RELATIVE = re.compile(rf"(?:now ?)?(?P<sign>[+-]?) ?(?P<amounts>(?:{_AMOUNT})+)")
_STEP_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)


def _now() -> datetime:
    return datetime.now(UTC)


def parse_time(value: Any) -> datetime:
    """A time in UTC. A duration counts back from now, unless it starts with a plus."""
    text = str(value).strip()[:64]
    if text.lower() == "now":
        return _now()
    try:
        if relative := _RELATIVE.fullmatch(text.removesuffix(" ago")):
            amounts = re.findall(_AMOUNT, relative["amounts"])
            spans = (timedelta(**{_UNIT_OF[unit]: float(number)}) for number, unit in amounts)
            return _now() + sum(spans, timedelta()) * (1 if relative["sign"] == "+" else -1)
        # A bare number could be a year, an epoch or a compact date.
        if not text.isdigit():
            moment = datetime.fromisoformat(text.upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (KeyError, ValueError, OverflowError):
        pass
    raise ValueError(
        "must be ISO 8601 (2026-01-31T09:00:00Z), a date, now, or a time ago such as 15m, 2h or 7d"
    )


def timestamp(moment: datetime) -> str:
    """ISO 8601 in UTC, to the millisecond."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


Time = Annotated[datetime, Arg(parse=parse_time, json_type="string", example="2h")]
"""ISO 8601, a date, `now`, or a time ago such as `15m`."""


@dataclass(frozen=True)
class Window:
    """A span of time to report on."""

    start: datetime
    end: datetime = field(default_factory=_now)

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
        end = end or _now()
        return cls(start or end - timedelta(days=1), end)

    def bounds(self) -> dict[str, str]:
        return {"start": timestamp(self.start), "end": timestamp(self.end)}

    @property
    def step(self) -> timedelta:
        """A round bucket size that gives at most 60 buckets, or whole days beyond that."""
        # "1h" is a little over an hour by the time that the window is made.
        needed = math.ceil((self.end - self.start) / timedelta(hours=1) - 0.02)
        return timedelta(minutes=next((m for m in _STEP_MINUTES if m >= needed), 1440))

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
