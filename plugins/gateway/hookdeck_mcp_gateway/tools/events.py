from typing import Annotated, Any, Unpack

from hookdeck_mcp import Api, Arg, Excerpt, Id, Json, Offset, Tool, given
from hookdeck_mcp_gateway import outcomes
from hookdeck_mcp_gateway.arguments import RARE, ConnectionIds, Ordered, PageSize
from hookdeck_mcp_gateway.filters import EventFilters, Include, wire
from hookdeck_mcp_gateway.names import Source

events = Tool(
    "events",
    "An event is one request's delivery through one connection. Times: ISO 8601, or ago as 2h.",
    when_cut="Read the whole payload with gateway_events raw_body.",
)

EventId = Annotated[Id, Arg(aliases=("event_id",), example="evt_0001")]


class Filters(EventFilters, Ordered, total=False):
    include: Include


@events.action(write=False, example={"status": "FAILED", "created_after": "1h"})
async def list_(
    api: Api,
    request_id: Annotated[Id, RARE, Arg(example="req_0001")] | None = None,
    limit: PageSize = 20,
    **filters: Unpack[Filters],
) -> Any:
    """Search events, newest first. One awaiting another attempt is SCHEDULED, not FAILED."""
    path = f"/requests/{request_id}/events" if request_id else "/events"
    return await api.get(path, limit=limit, **wire(filters))


@events.action(write=False)
async def get(api: Api, id: EventId) -> Any:
    """Get one, with its headers and body."""
    return await api.get(f"/events/{id}")


@events.action(write=False)
async def raw_body(api: Api, id: EventId, offset: Offset = 0) -> Excerpt:
    """Read its body as text, a part at a time."""
    return await outcomes.raw_body(api, f"/events/{id}", offset)


@events.action(write=True)
async def retry(api: Api, id: EventId) -> Any:
    """Deliver it again, even if it succeeded. For many, use gateway_bulk plan."""
    event = await api.post(f"/events/{id}/retry")
    api.note(
        f"The retry was accepted, and the event's status is {event.get('status')}. Delivery runs "
        "in the background: gateway_attempts list shows how it went."
    )
    return event


@events.action(write=True, destructive=True)
async def cancel(api: Api, id: EventId) -> Json:
    """Stop a pending event from being delivered."""
    return await _stop(api, f"/events/{id}/cancel")


@events.action(write=True, destructive=True)
async def mute(api: Api, id: EventId) -> Json:
    """Stop a pending event's automatic retries, as cancel does."""
    return await _stop(api, f"/events/{id}/mute")


@events.action(write=True)
async def replay(
    api: Api,
    id: EventId,
    connection_ids: ConnectionIds | None = None,
    source_id: Source | None = None,
) -> Json:
    """Ingest its request again under today's rules, as a new event on the same connection
    unless others are named.
    """
    body = given(source_id=source_id, webhook_ids=connection_ids)
    return outcomes.created_events(api, await api.post(f"/events/{id}/replay", body))


async def _stop(api: Api, path: str) -> Json:
    event: Json = await api.put(path)
    if event.get("status") != "CANCELLED":
        api.note(f"Only a pending event can be cancelled. This one stays {event.get('status')}.")
    return event
