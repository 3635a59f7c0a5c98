"""Starting a job, as a change that the core previews, confirms and sends."""

import math

from hookdeck_mcp import Api, Change, Irreversible, Json, RefusalError, Target, Write, given
from hookdeck_mcp_gateway.bulk import due_retries, replay
from hookdeck_mcp_gateway.bulk.cautions import cautions
from hookdeck_mcp_gateway.bulk.draft import Draft
from hookdeck_mcp_gateway.bulk.jobs import running_job
from hookdeck_mcp_gateway.bulk.operations import OPERATIONS
from hookdeck_mcp_gateway.bulk.scope import Scope

# An incident goes on while the agent reads the plan, so a little growth is no surprise.
_TOLERATED_GROWTH = 0.1
_PAYLOAD_SEARCHES = ("body", "headers", "parsed_query", "path", "search_term")
_DELIVERED = Irreversible(
    "What a job has delivered cannot be taken back, though it can be stopped."
)
_CANCELLED = Irreversible("Cancelled events cannot be put back to wait, only retried at once.")


async def start_job(api: Api, scope: Scope, expected_count: int) -> Change:
    operation = OPERATIONS[scope.operation]
    count = await scope.count(api)
    if not count:
        raise RefusalError("No job was started: nothing matches this query.")
    if count > math.ceil(expected_count * (1 + _TOLERATED_GROWTH)):
        raise RefusalError(
            f"No job was started: the query now matches {count}, not {expected_count}. Check it "
            "with gateway_bulk plan, then narrow it or pass the new count."
        )
    facts = await _warn(api, Draft(scope, count, []))

    async def dependents() -> Json:
        return {"count": count} | facts

    def with_next(job: Json) -> Json:
        wait = api.suggest("bulk.get", operation=scope.operation, id=job["id"], wait=True)
        return job | given(next=wait)

    return Change(
        Target("bulk job", name=scope.operation),
        Write("POST", operation.path, {"query": scope.api_query()}),
        undo=_CANCELLED if scope.operation == "events_cancel" else _DELIVERED,
        summary=operation.summary.format(count=count),
        dependents=dependents,
        result=with_next,
        audit={"operation": scope.operation, "query": _without_payloads(scope), "count": count},
    )


async def _warn(api: Api, draft: Draft) -> Json:
    """The query runs as it was given, so say what a plan would have left out of it."""
    scope = draft.scope
    if scope.target:
        connections = await replay.receiving_connections(api, scope.target)
        draft.records = await scope.records(api)
        await replay.describe_replay(api, draft, connections)
    elif scope.operation == "events_retry" and (due := await due_retries.count_due(api, scope)):
        draft.facts["retry_due"] = due
        api.note(f"Of these, {due} have an automatic retry due, and so may be delivered twice.")
    if job := await running_job(api, scope):
        api.note(f"The job {job['id']} is still running for the same records. Stop one of the two.")
    for caution in cautions(scope):
        api.note(caution)
    return draft.facts


def _without_payloads(scope: Scope) -> Json:
    """An audit line says that a payload was searched, but not for what."""
    return {
        name: "(withheld)" if name in _PAYLOAD_SEARCHES else value
        for name, value in scope.as_argument().items()
    }
