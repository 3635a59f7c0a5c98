"""Finds the events that matched a destination and have no attempt there.

No filter lists them. But each match leads to one first attempt, so up to any moment, matches less
first attempts is what was lost plus what was on its way. The lowest value that this balance takes
from a moment on is therefore the most that can have been lost by then. A span of time is read only
while that is more than the search has found.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from hookdeck_mcp import Json, Window
from hookdeck_mcp_outpost.arguments import MAX_PAGE
from hookdeck_mcp_outpost.log.bookmark import Bookmark
from hookdeck_mcp_outpost.log.reader import MAX_FILTERED_TARGETS, Reader, filters_for, together
from hookdeck_mcp_outpost.log.records import Delivery, Target
from hookdeck_mcp_outpost.log.scope import Scope
from hookdeck_mcp_outpost.log.tallies import Tallies, count_by_target

# Small enough that a page and its look-ups always fit into one call's requests.
_PAGE_ON_MANAGED = 250
_FEW_ENOUGH_TO_LOOK_UP = 50


@dataclass(frozen=True)
class Position:
    """Destinations are searched in order, in groups, and each group from its oldest event."""

    first_target: Target
    time: datetime | None = None
    cursor: Bookmark | None = None


@dataclass
class _Span:
    window: Window
    matched: Counter[Target] = field(default_factory=Counter)
    opening_balance: dict[Target, int] = field(default_factory=dict)
    lost_at_most: dict[Target, int] = field(default_factory=dict)
    """By the end of the span."""


class UnattemptedSearch:
    """If a read fails, what it has found is right, and a search from `position` finds the rest."""

    def __init__(
        self, reader: Reader, scope: Scope, tallies: Tallies, position: Position | None
    ) -> None:
        self._reader, self._scope, self._tallies = reader, scope, tallies
        self._page_size = _PAGE_ON_MANAGED if reader.is_rationed else MAX_PAGE
        self._lost: Counter[Target] = Counter()
        self.position = position or Position(Target("", ""))
        self.undelivered: list[Delivery] = []

    async def run(self) -> None:
        ceilings = {target: self._lost_at_most(target) for target in sorted(self._tallies)}
        first = self.position.first_target
        suspects = [target for target, most in ceilings.items() if most > 0 and target >= first]
        for start in range(0, len(suspects), MAX_FILTERED_TARGETS):
            group = suspects[start : start + MAX_FILTERED_TARGETS]
            if group[0] != self.position.first_target:
                self.position = Position(group[0])
            span = _Span(Window(self._scope.window.start, self._scope.logged_until))
            for target in group:
                span.matched[target] = self._tallies[target].logged.matched
                span.opening_balance[target] = self._tallies[target].unattempted_at_start
                span.lost_at_most[target] = ceilings[target]
            await self._search(span)

    def _lost_at_most(self, target: Target) -> int:
        tally = self._tallies[target]
        matched = tally.logged.matched
        if tally.unattempted_at_most < 0 and matched <= self._page_size:
            return matched  # More first attempts than events, so the counts prove nothing.
        return tally.unattempted_at_most if matched else 0

    async def _search(self, span: _Span) -> None:
        window = span.window
        if self.position.time and window.end <= self.position.time:
            return
        targets = [
            target
            for target, most in span.lost_at_most.items()
            if most > self._lost[target] and span.matched[target]
        ]
        if not targets:
            return
        is_small = sum(span.matched[target] for target in targets) <= 2 * self._page_size
        if is_small or window.end - window.start <= window.step:
            await self._read(window, targets)
            return
        for bucket in await self._buckets(span, targets):
            await self._search(bucket)

    async def _buckets(self, span: _Span, targets: Sequence[Target]) -> list[_Span]:
        """The span in shorter ones, oldest first."""
        window = span.window
        matched = await self._by_bucket(window, targets)
        balance = {target: span.opening_balance[target] for target in targets}
        buckets: list[_Span] = []
        for time, (events, first_attempts) in sorted(matched.items()):
            start, end = max(time, window.start), min(time + window.step, window.end)
            if start >= end:
                continue
            opening = balance
            balance = {t: opening[t] + events[t] - first_attempts[t] for t in targets}
            buckets.append(_Span(Window(start, end), events, opening, dict(balance)))

        later = span.lost_at_most
        for bucket in reversed(buckets):
            bucket.lost_at_most = {t: min(bucket.lost_at_most[t], later[t]) for t in targets}
            later = bucket.lost_at_most
        return buckets

    async def _by_bucket(
        self, window: Window, targets: Sequence[Target]
    ) -> dict[datetime, tuple[Counter[Target], Counter[Target]]]:
        """The events and the first attempts of each bucket."""
        counts: dict[datetime, tuple[Counter[Target], Counter[Target]]]
        counts = defaultdict(lambda: (Counter(), Counter()))
        filters = self._scope.filters | filters_for(targets)

        async def read(kind: str) -> None:
            rows = await count_by_target(
                self._reader, kind, window.start, window.end, filters, window.granularity
            )
            for row in rows:
                events, first_attempts = counts[datetime.fromisoformat(row["time_bucket"])]
                if kind == "events":
                    events[Target.of(row)] += int(row["count"])
                else:
                    first_attempts[Target.of(row)] += int(row.get("first_attempt_count") or 0)

        await together(partial(read, "events"), partial(read, "attempts"))
        return counts

    async def _read(self, window: Window, targets: Sequence[Target]) -> None:
        first_target, done_until = self.position.first_target, self.position.time
        filters = self._scope.filters | filters_for(targets)
        pages = self._reader.pages(
            "/events",
            after=self.position.cursor,
            time={"gte": max(window.start, done_until or window.start), "lt": window.end},
            limit=self._page_size,
            **filters,
        )
        async for events, cursor in pages:
            await self._take(_matches(events, set(targets)), filters)
            self.position = Position(first_target, done_until, cursor)
        self.position = Position(first_target, window.end)

    async def _take(self, matches: list[Delivery], filters: Json) -> None:
        if len(matches) > _FEW_ENOUGH_TO_LOOK_UP:
            # Most attempts follow their event at once, so a page of them clears most matches.
            page = await self._reader.page(
                "/attempts", time={"gte": matches[0].published_at}, dir="asc", **filters
            )
            attempted = {(Target.of(row), row["event_id"]) for row in page["models"]}
            matches = [delivery for delivery in matches if delivery.pair not in attempted]

        ids = [id for delivery in matches for id in (delivery.event_id, delivery.copy_id)]
        attempts = await self._reader.attempts_for(ids)
        for delivery in matches:
            if attempts[delivery.pair]:
                continue
            self._lost[delivery.target] += 1
            # From a backfill on, the copy stands for the event.
            if not attempts[delivery.target, delivery.copy_id]:
                self.undelivered.append(delivery)


def _matches(events: list[Json], targets: set[Target]) -> list[Delivery]:
    return [
        Delivery(target, event["id"], datetime.fromisoformat(event["time"]))
        for event in events
        for id in event.get("matched_destination_ids") or ()
        if (target := Target(event["tenant_id"], id)) in targets
    ]
