"""The filters of the list routes, which bulk operations share, and their form on the wire."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, TypedDict

from hookdeck_mcp import ActionError, Api, Arg, Ids, Json, Time, Window, next_cursor, timestamp
from hookdeck_mcp_gateway.arguments import (
    RARE,
    Code,
    Count,
    EventStatuses,
    PayloadFilter,
    RareIds,
    RareTime,
    RejectionCause,
    SearchTerm,
)
from hookdeck_mcp_gateway.names import SEVERAL, Connections, Destinations, Sources

PENDING = ["SCHEDULED", "QUEUED", "HOLD"]

Include = Annotated[Literal["data"], Arg("Add each row's payload.", rare=True)]


class TrafficFilters(TypedDict, total=False):
    source_id: Sources
    created_after: Time
    created_before: Time
    search_term: SearchTerm
    body: Annotated[PayloadFilter, 'JSON subset, e.g. {"order":{"id":1}}.']
    headers: Annotated[PayloadFilter, "As body."]
    parsed_query: Annotated[PayloadFilter, "As body."]
    path: Annotated[str, "Partial match."]
    bulk_retry_id: RareIds


class DeliveryFilters(TrafficFilters, total=False):
    status: EventStatuses
    connection_id: Connections
    destination_id: Destinations
    response_status: Annotated[Count, "503, 502,504 or 5xx."]
    error_code: Annotated[list[Code], SEVERAL, Arg("E.g. TIMEOUT.", example="TIMEOUT")]
    attempts: Annotated[Count, "3 or >=2."]
    issue_id: Ids
    cli_id: Ids
    delivery_group: Annotated[list[str], SEVERAL]
    successful_after: Time
    successful_before: Time
    last_attempt_after: Time
    last_attempt_before: Time
    next_attempt_after: RareTime
    next_attempt_before: RareTime
    cli_user_id: RareIds
    event_data_id: RareIds


class EventFilters(DeliveryFilters, total=False):
    id: Ids


class RequestFilters(TrafficFilters, total=False):
    id: Ids
    status: Literal["accepted", "rejected"]
    rejection_cause: Annotated[list[RejectionCause], SEVERAL]
    verified: bool
    ingested_after: Time
    ingested_before: Time
    events_count: Annotated[Count, RARE]
    ignored_count: Annotated[Count, RARE]
    cli_events_count: Annotated[Count, RARE]


class DisabledFilters(TypedDict, total=False):
    disabled_after: RareTime
    disabled_before: RareTime


Disabled = Annotated[bool, "true: only disabled. false: only enabled."]


def wire(filters: Mapping[str, Any]) -> Json:
    """Our filter names as the API's. It takes one value bare, and several as a list."""
    query: Json = {}
    for name, value in filters.items():
        field, _, side = name.rpartition("_")
        if isinstance(value, datetime):
            if side == "after" and (end := filters.get(f"{field}_before")):
                Window(value, end)  # Refuses a range that ends before it starts.
            query.setdefault(f"{field}_at", {})["gte" if side == "after" else "lte"] = timestamp(
                value
            )
        elif name == "attempts" and isinstance(value, list):
            raise ActionError("attempts takes one number or a range such as 2-4, not a list.")
        elif value is not None:
            single = isinstance(value, list) and len(value) == 1
            query["webhook_id" if name == "connection_id" else name] = value[0] if single else value
    return query


async def list_by_state(api: Api, path: str, query: Json, **states: bool | None) -> Json:
    """List with filters such as `disabled=False`, of which the API has only the true half."""
    for state, wanted in states.items():
        if wanted:
            query = query | {f"{state}_at": query.get(f"{state}_at") or {"any": True}}
    page: Json = await api.get(path, **query)
    if unwanted := [f"{state}_at" for state, wanted in states.items() if wanted is False]:
        rows = [row for row in page["models"] if not any(row.get(field) for field in unwanted)]
        if len(rows) < len(page["models"]) and next_cursor(page):
            api.note("Rows were filtered out of this page, so it is short. There are more pages.")
        page |= {"models": rows, "count": len(rows)}
    return page
