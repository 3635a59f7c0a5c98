import math
from typing import Annotated, Any, Literal, NamedTuple, Required, TypedDict, Unpack

import anyio
from pydantic import Field

from hookdeck_mcp import (
    ActionError,
    Api,
    ApiError,
    Arg,
    BulkOf,
    Json,
    Paging,
    Report,
    Tool,
    given,
    timestamp,
)
from hookdeck_mcp_gateway.arguments import ConnectionIds, PageSize, RecordId
from hookdeck_mcp_gateway.filters import PENDING, EventFilters, RequestFilters, wire
from hookdeck_mcp_gateway.names import Connections, Source, Transformation

bulk = Tool("bulk", "Background jobs that act on every event or request that matches a query.")

POLL_SECONDS = 1.0
_SAMPLE_SIZE = 3
# An incident goes on while the agent reads the plan, so a little growth is no surprise.
_TOLERATED_GROWTH = 0.1


class IgnoredFilters(TypedDict, total=False):
    cause: list[Literal["DISABLED", "FILTERED", "TRANSFORMATION_FAILED", "CLI_DISCONNECTED"]]
    connection_id: Connections
    transformation_id: Transformation


class _Target(TypedDict, total=False):
    source_id: Source
    connection_ids: ConnectionIds


class ReplayFilters(RequestFilters, total=False):
    target: Required[_Target]


class _Operation(NamedTuple):
    path: str
    filters: Any
    listed_at: str | None
    single: str


_OPERATIONS = {
    "events_retry": _Operation("/bulk/events/retry", EventFilters, "/events", "events.retry"),
    "events_cancel": _Operation("/bulk/events/cancel", EventFilters, "/events", "events.cancel"),
    "ignored_events_retry": _Operation(
        "/bulk/ignored-events/retry", IgnoredFilters, None, "requests.retry"
    ),
    "requests_retry": _Operation(
        "/bulk/requests/retry", RequestFilters, "/requests", "requests.retry"
    ),
    "requests_replay": _Operation(
        "/bulk/requests/replay", ReplayFilters, "/requests", "requests.replay"
    ),
}
_SAMPLE_FIELDS = (
    "id",
    "webhook_id",
    "source_id",
    "status",
    "response_status",
    "rejection_cause",
    "created_at",
)

Operation = Literal[
    "events_retry", "events_cancel", "ignored_events_retry", "requests_retry", "requests_replay"
]
JobId = Annotated[RecordId, Arg(example="bch_0001")]
Query = Annotated[
    Json,
    Arg(
        "The same filters as in listing events or requests. For ignored events only cause, "
        "connection_id, transformation_id.",
        example={"connection_id": "orders", "status": "FAILED", "created_after": "1h"},
    ),
]
Target = Annotated[
    _Target, Arg("For a replay: {source_id} or {connection_ids}.", example={"source_id": "shopify"})
]


@bulk.action(write=False)
async def plan(api: Api, operation: Operation, query: Query, target: Target | None = None) -> Json:
    """Count and sample what a job would cover. Changes nothing."""
    scope = await _scope(api, operation, query, target)
    path, _, listed_at, _ = _OPERATIONS[operation]
    parts = {"count": _count(api, path, scope)}
    if listed_at:
        parts["sample"] = api.get(listed_at, limit=_SAMPLE_SIZE, **_without_target(_wire(scope)))
    found = await Report(api).fetch("count", **parts)
    count = found["count"]

    answer: Json = {"operation": operation, "estimated_count": count}
    if found.get("sample"):
        rows = found["sample"]["models"]
        answer["sample"] = [given(**{key: row.get(key) for key in _SAMPLE_FIELDS}) for row in rows]
    else:
        api.note(
            "The sample could not be fetched."
            if listed_at
            else "The API cannot list these, so there is no sample."
        )
    if caveat := _caveat(operation, scope):
        api.note(caveat)
    # Absolute times, so that the job covers what was counted.
    pinned = {
        name: timestamp(v) if name.endswith(("_after", "_before")) else v
        for name, v in scope.items()
    }
    start = api.suggest("bulk.start", operation=operation, query=pinned, expected_count=count)
    if not count:
        api.note("Nothing matches this query.")
    elif start:
        answer["next"] = start
    else:
        api.note(
            "This server cannot run the job: that needs --allow-write, and no --deny against it."
        )
    return answer


@bulk.action(write=False)
async def list_(
    api: Api,
    operation: Operation,
    in_progress: bool | None = None,
    limit: PageSize = 20,
    **paging: Unpack[Paging],
) -> Any:
    """List jobs."""
    return await api.get(
        _OPERATIONS[operation].path, in_progress=in_progress, limit=limit, **paging
    )


@bulk.action(write=False)
async def get(
    api: Api,
    operation: Operation,
    id: JobId,
    wait: Annotated[bool, "Wait for it to end, as long as a call may take."] = False,
) -> Any:
    """Get a job's progress."""
    path = f"{_OPERATIONS[operation].path}/{id}"
    job = await api.get(path)
    give_up_at = max(api.seconds_left / 5, POLL_SECONDS * 1.5)
    while wait and job.get("in_progress"):
        await api.progress(job.get("progress") or 0, 1)
        if api.seconds_left < give_up_at:
            api.note("The job is still running. Call again to wait longer.")
            break
        await anyio.sleep(POLL_SECONDS)
        job = await api.get(path)
    if job.get("failed_count"):
        api.note("Some of the job's work failed: see failed_count.")
    return job


@bulk.action(
    write=True,
    destructive=True,
    bulk_of=BulkOf(
        "operation", {name: operation.single for name, operation in _OPERATIONS.items()}
    ),
    example={"expected_count": 40},
)
async def start(
    api: Api,
    operation: Operation,
    query: Query,
    expected_count: Annotated[int, Field(ge=1), "The count from plan."],
    target: Target | None = None,
) -> Any:
    """Run a job, unless it has grown past what plan counted. events_cancel cannot be stopped."""
    scope = await _scope(api, operation, query, target)
    path = _OPERATIONS[operation].path
    count = await _count(api, path, scope)
    if not count:
        raise ActionError("No job was started: nothing matches this query.")
    if count > math.ceil(expected_count * (1 + _TOLERATED_GROWTH)):
        raise ActionError(
            f"No job was started: the query now matches {count}, not {expected_count}. Check it "
            "with gateway_bulk plan, then narrow it or pass the new count."
        )
    job = await api.post(path, {"query": _wire(scope)})
    return job | given(next=api.suggest("bulk.get", operation=operation, id=job["id"], wait=True))


@bulk.action(write=True)
async def stop(api: Api, operation: Operation, id: JobId) -> Any:
    """Stop a running job. What it has done stays done."""
    if operation == "events_cancel":
        raise ActionError("The API cannot stop an events_cancel job.")
    job = await api.post(f"{_OPERATIONS[operation].path}/{id}/cancel")
    if not job.get("cancelled_at"):
        api.note("The job was not stopped: it had ended already.")
    return job


async def _scope(api: Api, operation: str, query: Json, target: _Target | None) -> Json:
    """The API ignores a filter that it does not know, which would widen the job."""
    if target and query.get("target"):
        raise ActionError("target is given twice, also inside query. Give it once.")
    scope: Json = await api.check(
        _OPERATIONS[operation].filters, query | given(target=target), "query"
    )
    if not _without_target(scope):
        raise ActionError("query is empty, which would cover the whole project. Give a filter.")
    wire(scope)  # Refuses what cannot be sent, before anything is.
    return scope


def _caveat(operation: str, scope: Json) -> str | None:
    """How the job would differ from what its count suggests."""
    statuses = scope.get("status", ["SUCCESSFUL"])
    if operation == "events_retry" and "SUCCESSFUL" in statuses:
        return "This also delivers successful events again. Add status FAILED to leave them out."
    if operation == "events_cancel" and set(statuses).difference(PENDING):
        return (
            f"Only pending events can be cancelled. Give status {','.join(PENDING)} to count those."
        )
    if operation == "ignored_events_retry":
        return (
            "They are ignored again unless the cause is gone, so first enable the connection, or "
            "mend its filter or transformation."
        )
    return None


def _without_target(scope: Json) -> Json:
    return {name: value for name, value in scope.items() if name != "target"}


def _wire(scope: Json) -> Json:
    query = wire(_without_target(scope))
    if target := scope.get("target"):
        query["target"] = given(
            source_id=target.get("source_id"), webhook_ids=target.get("connection_ids")
        )
    return query


async def _count(api: Api, path: str, scope: Json) -> int:
    count = (await api.get(f"{path}/plan", query=_wire(scope))).get("estimated_count")
    if count is None:
        raise ApiError("The API gave no count for this query, so its size is unknown. Try again.")
    return int(count)
