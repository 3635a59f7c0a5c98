"""How much usually comes at this time of day and week. It needs no time zone and no requests."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from statistics import median_high

from hookdeck_mcp import Window

_DAY = timedelta(days=1)
_DAYS_COMPARED = 7
_SATURDAY = 5
# A history with this many gaps at times that were busy on the days around them follows no clock.
_ERRATIC_GAPS = 3
_BUSY = 5
_SHORTEST_HISTORY = timedelta(hours=3)


@dataclass(frozen=True)
class Expectation:
    """The least that came at the same time on comparable days."""

    in_whole_buckets: float
    in_partial_buckets: float
    """Pro rata, which is wrong for a sender that sends in bursts."""
    comparable_ago: timedelta
    """How far back the same time was last worth comparing with."""

    @property
    def total(self) -> float:
        return self.in_whole_buckets + self.in_partial_buckets


@dataclass(frozen=True)
class Rhythm:
    counts: Mapping[datetime, int]
    """By the start of the bucket. Those with nothing are left out."""
    step: timedelta
    lull: Window
    is_total: bool
    """Whether nothing at all came in the lull, which then goes back to the last thing that did."""

    def from_earlier_days(self) -> Expectation | None:
        """None if the history does not reach back to this time on an earlier day."""
        days = {bucket: self._earlier_days(bucket) for bucket in self._buckets()}
        if not any(days.values()):
            return None
        expected = {bucket: self._least(bucket, days[bucket]) for bucket in days}
        last = max(bucket for bucket in days if days[bucket])
        comparable = _of_the_same_kind(last, days[last]) or days[last]
        whole_lull_fits = [day for day in comparable if self.lull.end - (last - day) <= self._start]
        return self._sum(expected, last - (whole_lull_fits or comparable)[0])

    def from_earlier_hours(self) -> Expectation | None:
        """For a history of less than a day, if it was steady and far longer than the lull."""
        if not self.counts:
            return None
        length, lull_length = self._start - min(self.counts), self.lull.end - self._start
        seen = list(self._seen_buckets())[:-1]  # The last may be the one in which it stopped.
        if length < max(_SHORTEST_HISTORY, 2 * lull_length) or not seen:
            return None
        least = min(self.counts.get(bucket, 0) for bucket in seen)
        ago = (lull_length // self.step + 2) * self.step
        return self._sum(dict.fromkeys(self._buckets(), least), ago)

    @cached_property
    def _start(self) -> datetime:
        if self.is_total and self.counts:
            return min(self.lull.start, max(self.counts) + self.step)
        return self.lull.start

    def _buckets(self) -> Iterator[datetime]:
        if not self.counts:
            return
        first = min(self.counts)
        bucket = first + (self._start - first) // self.step * self.step
        while bucket < self.lull.end:
            yield bucket
            bucket += self.step

    def _seen_buckets(self) -> Iterator[datetime]:
        """Those before the lull, without the first, in which the history may have begun."""
        bucket = min(self.counts) + self.step
        while bucket + self.step <= self._start:
            yield bucket
            bucket += self.step

    @cached_property
    def _seen(self) -> frozenset[datetime]:
        return frozenset(self._seen_buckets())

    def _earlier_days(self, bucket: datetime) -> list[datetime]:
        """The same bucket on the latest days that were seen, the nearest first."""
        days = range(1, (bucket - min(self.counts)) // _DAY + 1)
        earlier = (bucket - number * _DAY for number in days)
        return [day for day in earlier if day in self._seen][:_DAYS_COMPARED]

    def _least(self, bucket: datetime, days: list[datetime]) -> int:
        if not days:
            return 0
        comparable = days if self._is_erratic else _of_the_same_kind(bucket, days)
        if not comparable and _is_weekend(bucket) and not self._works_on_this_weekend:
            return 0
        least = min(self.counts.get(day, 0) for day in comparable or days)
        return min(least, median_high(self.counts.get(day, 0) for day in days))

    @cached_property
    def _is_erratic(self) -> bool:
        gaps = [
            bucket
            for bucket in self._seen - self.counts.keys()
            if min(self.counts.get(bucket + shift, 0) for shift in (-_DAY, _DAY)) >= _BUSY
        ]
        return len({gap.date() for gap in gaps}) >= _ERRATIC_GAPS

    @cached_property
    def _works_on_this_weekend(self) -> bool:
        """With no earlier weekend to go by, only a sender that never rests is expected to."""
        return _is_weekend(max(self.counts)) and self._seen <= self.counts.keys()

    def _sum(self, expected: Mapping[datetime, int], ago: timedelta) -> Expectation:
        whole = partial = 0.0
        for bucket, count in expected.items():
            covered = min(bucket + self.step, self.lull.end) - max(bucket, self._start)
            if covered == self.step:
                whole += count
            else:
                partial += count * (covered / self.step)
        return Expectation(whole, partial, ago)


def _is_weekend(moment: datetime) -> bool:
    return moment.weekday() >= _SATURDAY


def _of_the_same_kind(bucket: datetime, days: list[datetime]) -> list[datetime]:
    return [day for day in days if _is_weekend(day) == _is_weekend(bucket)]
