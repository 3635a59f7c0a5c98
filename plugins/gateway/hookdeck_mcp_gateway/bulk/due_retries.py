"""Events that have an automatic retry due.

Retrying one by hand may deliver it twice, since the automatic retry can still follow. Such an event
is FAILED in recordings of the API and SCHEDULED in its docs, so only `next_attempt_at` tells.
"""

from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta

from hookdeck_mcp import Api
from hookdeck_mcp_gateway.arguments.list_filters import retry_due
from hookdeck_mcp_gateway.bulk.draft import Draft
from hookdeck_mcp_gateway.bulk.scope import MAX_IDS, Scope

_STATUSES_BETWEEN_ATTEMPTS = ["FAILED", "SCHEDULED"]


async def count_due(api: Api, scope: Scope) -> int:
    """How many of the scope's events have an attempt due."""
    return await scope.narrowed(**retry_due()).count(api)


async def count_awaiting_retry(api: Api, scope: Scope) -> int:
    """As `count_due`, without the events that a delay rule holds before their first attempt."""
    if "attempts" not in scope.filters:
        scope = scope.narrowed(attempts={"gte": 1})
    return await count_due(api, scope)


def in_either_status(scope: Scope) -> Scope:
    """The scope with both statuses that an event may have between attempts, in place of its own."""
    return scope.narrowed(status=_STATUSES_BETWEEN_ATTEMPTS)


async def leave_out_due(api: Api, draft: Draft) -> None:
    """Narrow a retry job to the events that will get no further attempt without it."""
    asked = draft.scope
    statuses = asked.filters.get("status", _STATUSES_BETWEEN_ATTEMPTS)
    if not set(statuses) & set(_STATUSES_BETWEEN_ATTEMPTS):
        return
    if statuses == ["SCHEDULED"] or "next_attempt_after" in asked.filters:
        api.note(
            "This query asks for events that have an attempt due. That attempt may still follow "
            "the job's, so each may be delivered twice."
        )
        return
    due_in_scope = await count_due(api, asked)
    due = max(due_in_scope, await count_awaiting_retry(api, in_either_status(asked)))
    if not due:
        return
    draft.facts["retry_due"] = due
    api.note(
        f"Left out: {due} with an automatic retry due, which a retry now could deliver twice. "
        "Plan again once their retries have run."
    )
    if not due_in_scope:
        return
    wanted = draft.count - due_in_scope
    narrowed = await _without_due(api, asked, wanted) if wanted > 0 else None
    if narrowed:
        await draft.narrow_to(api, narrowed)
    else:
        draft.count, draft.records = 0, []
    if draft.count < wanted:
        draft.facts["not_reached"] = wanted - draft.count
        api.note(
            f"No one query parts {wanted - draft.count} more from those with a retry due. Plan "
            "again after this job, or plan for one connection at a time."
        )


async def _without_due(api: Api, scope: Scope, wanted: int) -> Scope | None:
    """The API cannot filter for "no attempt due", so find the filter that comes nearest."""
    best, best_count = None, 0
    async for candidate in _candidates(api, scope):
        count = await candidate.count(api)
        if count > best_count:
            best, best_count = candidate, count
        if best_count >= wanted:
            break
    return best


async def _candidates(api: Api, scope: Scope) -> AsyncIterator[Scope]:
    """Parts of the scope that hold no event with an attempt due, the simplest first."""
    # Under one retry rule, the events that ran out of retries are the older ones.
    for oldest_due in await scope.narrowed(**retry_due()).records(api, limit=1, dir="asc"):
        created_at = datetime.fromisoformat(oldest_due["created_at"])
        yield scope.narrowed(created_before=created_at - timedelta(milliseconds=1))

    oldest = await scope.records(api, dir="asc")
    settled = [event for event in oldest if not event.get("next_attempt_at")]
    if not settled:
        return
    if "attempts" not in scope.filters:
        # The time keeps out an event that reaches this many attempts before the job starts.
        fewest = min(event.get("attempts") or 0 for event in settled)
        exhausted = scope.narrowed(attempts={"gte": fewest}, last_attempt_before=datetime.now(UTC))
        if not await count_due(api, exhausted):
            yield exhausted
    yield scope.narrowed(id=[event["id"] for event in settled[:MAX_IDS]])
