"""Building blocks for an action that answers a question from several requests."""

import math
from collections import Counter
from collections.abc import Awaitable, Iterable, Sequence
from datetime import datetime
from typing import Any

import anyio

from hookdeck_mcp import _json
from hookdeck_mcp._call.api import Api
from hookdeck_mcp._errors import ApiError
from hookdeck_mcp._json import Json
from hookdeck_mcp._results.clip import clip_to_fit
from hookdeck_mcp._times import parse_time, timestamp
from hookdeck_mcp._toolkit.window import Window

_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_WIDTH = 12
_MAX_MISSING = 4


def sparkline(values: Sequence[float]) -> str:
    """At most twelve bars, each the mean of its share of `values`. Only zero is the lowest bar."""
    width = min(len(values), _SPARKLINE_WIDTH)
    shares = [
        values[i * len(values) // width : (i + 1) * len(values) // width] for i in range(width)
    ]
    means = [sum(share) / len(share) for share in shares]
    top = max(means, default=0) or 1
    return "".join(_BARS[math.ceil(mean / top * (len(_BARS) - 1))] for mean in means)


class Report:
    """Fetches the parts of one answer, and keeps it honest about what it lacks."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.missing: dict[str, str] = {}
        """The parts that could not be fetched in full, each with the reason."""

    async def fetch(self, *essential: str, **parts: Awaitable[Any]) -> Json:
        """Await the parts concurrently. One that fails or hangs is None, and listed as missing.

        If every part named in `essential` fails, the first one's error is raised.
        """
        results: Json = dict.fromkeys(parts)
        errors: dict[str, ApiError] = {}
        # Half the time, so that a part that hangs leaves some for the requests that follow.
        patience = self._api.seconds_left / 2

        async def collect(name: str) -> None:
            try:
                with anyio.fail_after(patience):
                    results[name] = await parts[name]
            except TimeoutError:
                errors[name] = ApiError(f"Fetching {name} timed out. Try again.")
                self.missing[name] = "timed out"
            except ApiError as error:
                errors[name] = error
                self.missing[name] = f"HTTP {error.status}" if error.status else "no reply"

        try:
            async with anyio.create_task_group() as group:
                for name in parts:
                    group.start_soon(collect, name)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        if essential and errors.keys() >= set(essential):
            raise errors[essential[0]]
        return results

    async def metrics(self, part: str, path: str, /, **query: Any) -> list[Json]:
        """A metrics reply as flat rows, each with its dimensions, measures and `time_bucket`."""
        reply = await self._api.get(path, **query)
        if isinstance(reply, dict):
            if (reply.get("metadata") or {}).get("truncated"):
                self.missing[part] = "the API truncated it, so counts are at least those shown"
            reply = reply.get("data") or []
        return [
            {"time_bucket": row.get("time_bucket")} | (row.get("dimensions") or {}) | row["metrics"]
            for row in reply
        ]

    @staticmethod
    def sample(value: Any, room: int = 200) -> Any:
        """The beginning of a response body, a rule or the like."""
        return clip_to_fit(value, room)

    @staticmethod
    def time(moment: datetime | str | None) -> str | None:
        """A time in UTC, to the second."""
        return f"{timestamp(parse_time(moment))[:19]}Z" if moment else None

    @staticmethod
    def history(window: Window, points: Iterable[tuple[str, float]]) -> Json:
        """When something `began`, its `latest` bucket and its `trend`, from (time, count) pairs."""
        points = [point for point in points if point[1]]
        if not points:
            return {}
        series = window.series(points)
        # What shows in the first two buckets, of which one is partial, may predate the window.
        key = "began_by" if any(series[:2]) else "began"
        times = sorted(parse_time(time) for time, _ in points)
        return {
            key: Report.time(times[0]),
            "latest": Report.time(times[-1]),
            "trend": sparkline(series),
        }

    def finish(self, answer: Json, key: str, ranked: Sequence[Json], room: int) -> Json:
        """`answer` with as many of the ranked rows under `key` as `room` bytes hold.

        Rows have a `kind`. The first of each kind is placed before the second of any, so that one
        large problem does not hide the others. `left_out` counts the rest by kind.
        """
        if self.missing:
            answer = answer | {"missing": clip_to_fit(self.missing, 100 * _MAX_MISSING)}
            self._api.note("Some data could not be fetched, so this is partial: see data.missing.")
        kinds = [row["kind"] for row in ranked]
        firsts = {kinds.index(kind) for kind in set(kinds)}
        room -= _json.size(answer)
        shown: set[int] = set()
        full: set[str] = set()
        for index in sorted(range(len(ranked)), key=lambda index: index not in firsts):
            size = _json.size(ranked[index]) + 1
            if kinds[index] not in full and (size <= room or not shown):
                room -= size
                shown.add(index)
            else:
                full.add(kinds[index])
        answer = answer | {key: [ranked[index] for index in sorted(shown)]}
        left_out = Counter(kind for index, kind in enumerate(kinds) if index not in shown)
        return answer | {"left_out": dict(left_out)} if left_out else answer
