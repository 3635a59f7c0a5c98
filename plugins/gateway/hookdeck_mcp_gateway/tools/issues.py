from typing import Annotated, Any, Literal, TypedDict, Unpack

from hookdeck_mcp import Api, Arg, Ids, Paging, Tool
from hookdeck_mcp_gateway.arguments import (
    RARE,
    Code,
    Direction,
    IssueType,
    LogLevel,
    PageSize,
    RareIds,
    RareTime,
    RecordId,
    RejectionCause,
)
from hookdeck_mcp_gateway.editing import impact
from hookdeck_mcp_gateway.filters import wire
from hookdeck_mcp_gateway.names import (
    SEVERAL,
    Connections,
    Destinations,
    IssueTriggers,
    Sources,
    Transformation,
    issue_trigger_ids,
)

issues = Tool(
    "issues",
    "Problems that Hookdeck noticed and grouped, as issue triggers told it to.",
    impact=impact.of_issue,
)

IssueId = Annotated[RecordId, Arg(example="iss_0001")]
Status = Literal["OPENED", "ACKNOWLEDGED", "RESOLVED", "IGNORED"]


class AggregationKeys(TypedDict, total=False):
    connection_id: Connections
    source_id: Sources
    destination_id: Destinations
    transformation_id: list[Transformation]
    response_status: list[int]
    error_code: list[Code]
    rejection_cause: list[RejectionCause]
    log_level: list[LogLevel]
    delay: list[int]


class Filters(Paging, total=False):
    id: Ids
    type: Annotated[list[IssueType], SEVERAL]
    issue_trigger_id: IssueTriggers
    merged_with: RareIds
    created_after: RareTime
    created_before: RareTime
    first_seen_after: RareTime
    first_seen_before: RareTime
    last_seen_after: RareTime
    last_seen_before: RareTime
    dismissed_after: RareTime
    dismissed_before: RareTime
    order_by: Literal["created_at", "first_seen_at", "last_seen_at", "opened_at", "status"]
    dir: Direction


@issues.action(write=False, example={"filter_status": "OPENED"})
async def list_(
    api: Api,
    filter_status: Annotated[list[Status], SEVERAL, Arg(aliases=("status",))] | None = None,
    aggregation_keys: Annotated[AggregationKeys, RARE, Arg(example={"connection_id": "orders"})]
    | None = None,
    limit: PageSize = 20,
    **filters: Unpack[Filters],
) -> Any:
    """List issues."""
    if triggers := filters.get("issue_trigger_id"):
        filters["issue_trigger_id"] = await issue_trigger_ids(api, triggers)
    query = wire({**filters, "status": filter_status})
    return await api.get(
        "/issues", limit=limit, aggregation_keys=wire(aggregation_keys or {}), **query
    )


@issues.action(write=False)
async def get(api: Api, id: IssueId) -> Any:
    """Get one, with the record that opened it."""
    return await api.get(f"/issues/{id}")


@issues.action(write=True, example={"status": "RESOLVED"})
async def update(api: Api, id: IssueId, status: Status) -> Any:
    """Set its status."""
    return await api.put(f"/issues/{id}", {"status": status})


@issues.action(write=True, destructive=True)
async def dismiss(api: Api, id: IssueId) -> Any:
    """Dismiss it for good. This does not resolve it."""
    issue = await api.delete(f"/issues/{id}")
    api.note(f"Dismissing sets dismissed_at and leaves the status, which is {issue.get('status')}.")
    return issue
