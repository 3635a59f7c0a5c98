"""What a bulk recovery would send, worked out from the log anew in each call."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from hookdeck_mcp import timestamp
from hookdeck_mcp_outpost.arguments import MAX_PAGE
from hookdeck_mcp_outpost.log.bookmark import Bookmark
from hookdeck_mcp_outpost.log.destinations import Destinations
from hookdeck_mcp_outpost.log.reader import Reader
from hookdeck_mcp_outpost.log.records import Delivery, Target
from hookdeck_mcp_outpost.log.scope import Scope
from hookdeck_mcp_outpost.log.search import Remaining, find_undelivered
from hookdeck_mcp_outpost.log.tallies import BY_TARGET
from hookdeck_mcp_outpost.redelivery.missed import MissedSearch, named_targets

OperationName = Literal["retry", "backfill"]
Obstacle = Literal["still_broken", "disabled", "deleted"]


@dataclass(frozen=True)
class Progress:
    """How far a recovery has come. The rest is in the log."""

    search: Remaining = field(default_factory=Remaining)
    searches_missed: bool = True
    missed_cursor: Bookmark | None = None
    missed_page_limit: int = MAX_PAGE
    was_counted_in_part: bool = False
    """Whether its plan's search was cut short, so that another may well find more."""
    began: datetime | None = None
    """The time of its first attempt."""
    quiet_until: datetime | None = None
    """Until then, the log may lack something that it sent."""


@dataclass
class Selection:
    destinations: Destinations
    to_send: list[Delivery] = field(default_factory=list)
    """Oldest first."""
    held_back: list[tuple[Obstacle, Delivery]] = field(default_factory=list)
    proven: set[Target] = field(default_factory=set)
    """The destinations at which an earlier call's probe arrived."""
    further: Progress | None = None
    """Where the search goes on, if it was cut short."""


async def select(
    reader: Reader, operation: OperationName, scope: Scope, codes: list[str], progress: Progress
) -> Selection:
    selection = Selection(Destinations(reader.api))
    proven, broken = await _earlier_probes(reader, operation, scope, progress.began)
    searcher = reader.leaving(share_of_time=0.6)
    if operation == "retry":
        found = await _failed(searcher, scope, codes, progress, selection)
    else:
        found = await _never_sent(searcher, scope, progress, selection)
    # What is not known to be disabled is probed, and Outpost then says so itself.
    await selection.destinations.read(searcher, [one.target.tenant_id for one in found])

    unique = {delivery.pair: delivery for delivery in found}.values()
    for delivery in sorted(unique, key=lambda one: (one.published_at, one.pair)):
        state = selection.destinations.state(delivery.target)
        if state == "disabled" or state == "deleted":
            selection.held_back.append((state, delivery))
        elif delivery.target in broken:
            selection.held_back.append(("still_broken", delivery))
        elif not _was_tried(delivery, progress.began):
            selection.to_send.append(delivery)
    selection.proven = proven
    return selection


async def _failed(
    reader: Reader, scope: Scope, codes: list[str], progress: Progress, selection: Selection
) -> list[Delivery]:
    found = await find_undelivered(reader, scope, replace(progress.search, unattempted=False))
    if found.error:
        raise found.error
    if found.remaining:
        selection.further = replace(progress, search=found.remaining)
    if not codes:
        return found.failed
    return [one for one in found.failed if any(a.code in codes for a in one.failures)]


async def _never_sent(
    reader: Reader, scope: Scope, progress: Progress, selection: Selection
) -> list[Delivery]:
    is_named = bool(scope.tenant_ids or scope.destination_ids)
    targets = await named_targets(reader, scope, selection.destinations) if is_named else []
    if not is_named:
        reader.api.note("To cover what a disabled destination missed, name it or its tenant.")

    found = await find_undelivered(reader, scope, replace(progress.search, failed=False))
    records = {target: selection.destinations.record(target) for target in targets}
    search = MissedSearch(reader, scope, records, progress.missed_cursor)
    is_unfinished = progress.searches_missed
    if is_unfinished:
        with reader.part("missed events"):
            await search.run(progress.missed_page_limit)
            is_unfinished = False
    page_limit = progress.missed_page_limit
    if is_unfinished and not found.remaining and search.cursor == progress.missed_cursor:
        page_limit = reader.page_limit_after_stall(page_limit)
    if found.remaining or is_unfinished:
        selection.further = replace(
            progress,
            search=found.remaining,
            searches_missed=is_unfinished,
            missed_cursor=search.cursor,
            missed_page_limit=page_limit,
        )
    return found.unattempted + search.missed


async def _earlier_probes(
    reader: Reader, operation: OperationName, scope: Scope, began: datetime | None
) -> tuple[set[Target], set[Target]]:
    """The destinations that mostly took this recovery's sends, and those that mostly did not."""
    if began is None:
        return set(), set()
    # A backfill's attempts look like any other, so there all attempts since then count.
    manual = {"manual": "true"} if operation == "retry" else {}
    rows = await reader.metrics(
        "earlier probes",
        "attempts",
        time={"start": timestamp(min(began, scope.now)), "end": timestamp(scope.horizon)},
        measures=["count", "failed_count"],
        dimensions=BY_TARGET,
        filters=(scope.filters | manual) or None,
    )
    tried = {Target.of(row) for row in rows if row["count"]}
    broken = {Target.of(row) for row in rows if row["failed_count"] > row["count"] / 2}
    return tried - broken, broken


def _was_tried(delivery: Delivery, began: datetime | None) -> bool:
    return began is not None and any(a.manual and a.time >= began for a in delivery.failures)
