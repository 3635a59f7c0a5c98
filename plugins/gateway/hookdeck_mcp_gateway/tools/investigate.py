from typing import Annotated, Any

from hookdeck_mcp import ActionError, Api, Arg, Id, Json, Time, Tool, Window, given
from hookdeck_mcp_gateway.arguments import PayloadFilter, SearchTerm
from hookdeck_mcp_gateway.investigation.backlog import Backlog
from hookdeck_mcp_gateway.investigation.overview import Overview
from hookdeck_mcp_gateway.investigation.trace import Trace
from hookdeck_mcp_gateway.names import Connection, Destination, Source

investigate = Tool(
    "investigate", "Start here. Answers on-call questions in one call, and suggests the next."
)

Since = Annotated[Time, "ISO 8601, or ago as 15m, 2h, 7d."]
_LAST_HOUR: Any = "1h"


@investigate.action(write=False)
async def overview(
    api: Api,
    since: Since = _LAST_HOUR,
    connection_id: Annotated[Connection, Arg(aliases=("connection", "webhook_id"))] | None = None,
    source_id: Annotated[Source, Arg(aliases=("source",))] | None = None,
    destination_id: Annotated[Destination, Arg(aliases=("destination",))] | None = None,
) -> Json:
    """What is failing and why, worst first: deliveries, rejected requests, transformations,
    paused connections and open issues.
    """
    scope = given(webhook_id=connection_id, source_id=source_id, destination_id=destination_id)
    return await Overview(api, Window(since), scope).answer()


@investigate.action(write=False, example={"search_term": "ORD-1003"})
async def trace(
    api: Api,
    id: Annotated[Id, Arg("Of a request, event or attempt.", example="req_0001")] | None = None,
    search_term: SearchTerm | None = None,
    body: Annotated[PayloadFilter, 'JSON subset, e.g. {"order_id":1}.'] | None = None,
) -> Json:
    """Follow one webhook from arrival to each destination, and say why a connection ignored it.
    Give id, or search_term or body to find it.
    """
    search = given(search_term=search_term, body=body)
    if bool(id) == bool(search):
        raise ActionError("trace needs either id, or search_term or body.")
    return await (Trace(api).of_id(id) if id else Trace(api).of_search(search))


@investigate.action(write=False)
async def backlog(api: Api, since: Since = _LAST_HOUR) -> Json:
    """Which destinations have events waiting, whether that grows, and why."""
    return await Backlog(api, Window(since)).answer()
