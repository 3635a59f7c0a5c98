from typing import Annotated, Any, Literal, Unpack

from hookdeck_mcp import Api, Arg, Excerpt, Id, Json, Offset, Paging, Tool, given
from hookdeck_mcp_gateway import outcomes
from hookdeck_mcp_gateway.arguments import ConnectionIds, Direction, Ordered, PageSize, RareIds
from hookdeck_mcp_gateway.filters import DeliveryFilters, Include, RequestFilters, wire
from hookdeck_mcp_gateway.names import Source

requests = Tool(
    "requests",
    "Requests as they arrived at a source, before any connection made an event of them.",
    when_cut="Read the whole payload with gateway_requests raw_body.",
)

RequestId = Annotated[Id, Arg(aliases=("request_id",), example="req_0001")]


class Filters(RequestFilters, Paging, total=False):
    include: Include
    order_by: Literal["created_at", "ingested_at"]
    dir: Direction


class EventFilters(DeliveryFilters, Ordered, total=False):
    include: Include


@requests.action(write=False)
async def list_(api: Api, limit: PageSize = 20, **filters: Unpack[Filters]) -> Any:
    """Search requests, newest first."""
    return await api.get("/requests", limit=limit, **wire(filters))


@requests.action(write=False)
async def get(api: Api, id: RequestId) -> Any:
    """Get one, with its headers and body."""
    return await api.get(f"/requests/{id}")


@requests.action(write=False)
async def raw_body(api: Api, id: RequestId, offset: Offset = 0) -> Excerpt:
    """Read its body as text, a part at a time."""
    return await outcomes.raw_body(api, f"/requests/{id}", offset)


@requests.action(write=False)
async def events(
    api: Api,
    id: RequestId,
    event_id: RareIds | None = None,
    limit: PageSize = 20,
    **filters: Unpack[EventFilters],
) -> Any:
    """List the events made of it."""
    return await api.get(f"/requests/{id}/events", limit=limit, **wire({**filters, "id": event_id}))


@requests.action(write=False)
async def ignored_events(
    api: Api,
    id: RequestId,
    event_id: RareIds | None = None,
    limit: PageSize = 20,
    **paging: Unpack[Ordered],
) -> Any:
    """List the connections that ignored it, with the cause."""
    query = wire({**paging, "id": event_id})
    return await api.get(f"/requests/{id}/ignored_events", limit=limit, **query)


@requests.action(write=True)
async def retry(api: Api, id: RequestId, connection_ids: ConnectionIds | None = None) -> Json:
    """Make events of a rejected or ignored request after all."""
    reply = await api.post(f"/requests/{id}/retry", given(webhook_ids=connection_ids))
    return outcomes.created_events(api, reply)


@requests.action(write=True)
async def replay(
    api: Api,
    id: RequestId,
    connection_ids: ConnectionIds | None = None,
    source_id: Source | None = None,
) -> Json:
    """Ingest it again under today's rules, as a new request. It goes to every connection of its
    source unless others are named.
    """
    body = given(source_id=source_id, webhook_ids=connection_ids)
    return outcomes.created_events(api, await api.post(f"/requests/{id}/replay", body))
