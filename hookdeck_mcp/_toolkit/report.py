"""Building blocks for an action that answers a question from several requests."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import anyio

from hookdeck_mcp import _json
from hookdeck_mcp._call.api import Api
from hookdeck_mcp._call.result import Result
from hookdeck_mcp._errors import ApiError
from hookdeck_mcp._json import Json
from hookdeck_mcp._results.clip import clip_to_fit
from hookdeck_mcp._times import parse_time, timestamp
from hookdeck_mcp._toolkit import replies
from hookdeck_mcp._toolkit.replies import Checked
from hookdeck_mcp._toolkit.window import Window

_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_WIDTH = 12
_MISSING_SHOWN = 6
_ANSWER_BYTES = 4000
_MAX_ROWS = 50
_USUAL_ROW_LIMIT = 1000


def sparkline(values: Sequence[float]) -> str:
    """A trend as at most twelve bars: `sparkline([0, 1, 8])` is `"▁▂█"`.

    Each bar is the mean of its share of `values`. The lowest bar always means zero.
    """
    width = min(len(values), _SPARKLINE_WIDTH)
    shares = [
        values[i * len(values) // width : (i + 1) * len(values) // width] for i in range(width)
    ]
    means = [sum(share) / len(share) for share in shares]
    top = max(means, default=0) or 1
    return "".join(_BARS[math.ceil(mean / top * (len(_BARS) - 1))] for mean in means)


class Report:
    """Builds one answer from several requests, and names those that failed in its `missing`.

    report = Report(api)
    found = await report.fetch(tickets=report.page("/tickets"), agents=report.page("/agents"))
    return report.finish({"status": "problems"}, "findings", rows_from(found), room=3500)
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self.missing: dict[str, str] = {}
        """The parts that could not be fetched in full, each with the reason."""
        self.row_limit = _USUAL_ROW_LIMIT
        """The most rows that a metrics reply may have, as the last one stated it."""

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
                self.missing[name] = _why_missing(error)

        try:
            async with anyio.create_task_group() as group:
                for name in parts:
                    group.start_soon(collect, name)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        if essential and errors.keys() >= set(essential):
            raise errors[essential[0]]
        return results

    async def read(self, shape: type[Checked], path: str, /, **query: Any) -> Checked:
        """A reply as this pydantic model or other type. One that does not fit raises `ApiError`.

        `total = await report.read(Count, "/tickets/count")`
        """
        return replies.checked(shape, await self._api.get(path, **query), path)

    async def page(self, path: str, /, **query: Any) -> Json:
        """A list reply as it came, if its `models` are records with ids. Else it raises."""
        reply: Json = await self._api.get(path, **query)
        replies.checked(replies.Page, reply, path)
        return reply

    async def metrics(self, part: str, path: str, /, **query: Any) -> list[Json]:
        """A metrics reply as flat rows, each with its dimensions, measures and `time_bucket`.

        A reply that lacks what was asked for raises. One that was cut lists `part` as missing.
        """
        reply = await self._api.get(path, **query)
        rows, metadata = replies.metric_rows(reply, path, query)
        self.row_limit = int(metadata.row_limit or self.row_limit)
        if metadata.truncated:
            self.missing[part] = "the API truncated it, so counts are at least those shown"
        return rows

    @staticmethod
    def sample(value: Any, room: int = 200) -> Any:
        """The beginning of a response body, a rule or the like. Mask it first: `api.masked`."""
        return clip_to_fit(value, room)

    @staticmethod
    def time(moment: datetime | str | None) -> str | None:
        """A time in UTC, to the second."""
        return f"{timestamp(parse_time(moment))[:19]}Z" if moment else None

    @staticmethod
    def history(window: Window, points: Iterable[tuple[str, float]]) -> Json:
        """When something `began`, its `latest` bucket and its `trend`, from (time, count) pairs.

        The times are those of the window's buckets, and `rounded_to` says how long one is.
        """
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
            "rounded_to": window.granularity,
            "trend": sparkline(series),
        }

    def finish(self, answer: Json, key: str, ranked: Sequence[Json], room: int) -> Json:
        """`answer` with as many of the ranked rows under `key` as `room` bytes hold.

        Rows have a `kind`. The first of each kind is placed before the second of any, so that one
        large problem does not hide the others. `left_out` counts the rest by kind.
        """
        answer = self._with_missing(answer)
        kinds = [row["kind"] for row in ranked]
        room -= _json.size(answer)
        shown: set[int] = set()
        full: set[str] = set()
        for index in self.page_order(kinds):
            size = _json.size(ranked[index]) + 1
            if kinds[index] not in full and (size <= room or not shown):
                room -= size
                shown.add(index)
            else:
                full.add(kinds[index])
        answer = answer | {key: [ranked[index] for index in sorted(shown)]}
        left_out = Counter(kind for index, kind in enumerate(kinds) if index not in shown)
        return answer | {"left_out": dict(left_out)} if left_out else answer

    @staticmethod
    def page_order(kinds: Sequence[str]) -> list[int]:
        """The indexes of ranked rows, with the first row of each kind before the second of any.

        `Report.page_order(["outage", "outage", "pause"])` is `[0, 2, 1]`.
        """
        firsts = {kinds.index(kind) for kind in set(kinds)}
        return sorted(range(len(kinds)), key=lambda index: index not in firsts)

    def finish_page(
        self,
        answer: Mapping[str, Any],
        key: str,
        rows: Sequence[Mapping[str, Any]],
        *,
        next_page: Callable[[int], Json | None],
        later_kinds: Iterable[str] = (),
        ranks: Sequence[Any] | None = None,
    ) -> Json:
        """`answer` with as many of the first `rows` under `key` as keep the result to 4,000 bytes.

        That counts the notes, so write them first. `later_kinds` are those of the rows that follow
        and were not built. `left_out` counts all that is not shown, and `next_page` is given the
        number shown. `ranks` has a value for each row by which to sort them, lowest first.

            report.finish_page(
                {"status": "problems"}, "findings", rows[offset:],
                next_page=lambda shown: api.suggest("desk.overview", offset=offset + shown),
            )
        """
        head = self._with_missing(dict(answer))
        kinds = [*(row["kind"] for row in rows), *later_kinds]

        def page_of(count: int) -> Json:
            indexes = sorted(range(count), key=ranks.__getitem__) if ranks else range(count)
            page = head | {key: [rows[index] for index in indexes]}
            if count == len(kinds):
                return page
            left_out = dict(Counter(kinds[count:]))
            return page | _json.given(left_out=left_out, next_page=next_page(count))

        for count in range(min(len(rows), _MAX_ROWS), 1, -1):
            if self._fits(page := page_of(count)):
                return page
        return page_of(min(len(rows), 1))

    def _with_missing(self, answer: Json) -> Json:
        if not self.missing:
            return answer
        self._api.note("Some data could not be fetched, so this is partial: see data.missing.")
        shown = dict(islice(self.missing.items(), _MISSING_SHOWN))
        if others := len(self.missing) - len(shown):
            shown["…"] = f"and {others} more"
        return answer | {"missing": shown}

    def _fits(self, answer: Json) -> bool:
        if _json.size(answer) > _ANSWER_BYTES:
            return False
        result = Result(self._api._call, self._api._entry, answer).fitted()
        return not result.truncated and _json.size(result.envelope()) <= _ANSWER_BYTES


def _why_missing(error: ApiError) -> str:
    if isinstance(error, replies.WrongShapeError):
        return "the reply was not in the expected form"
    return f"HTTP {error.status}" if error.status else "no reply"
