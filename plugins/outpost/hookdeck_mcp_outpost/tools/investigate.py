from typing import Annotated, Any

from hookdeck_mcp import Api, Arg, Json, Time, Tool, Window
from hookdeck_mcp_outpost.arguments import EventId, TenantId
from hookdeck_mcp_outpost.investigation.overview import Overview
from hookdeck_mcp_outpost.investigation.tenant import tenant_health
from hookdeck_mcp_outpost.investigation.trace import trace_event

investigate = Tool(
    "investigate", "Start here. Answers on-call questions in one call, and suggests the next."
)

Since = Annotated[Time, "ISO 8601, or ago as 15m, 2h, 7d."]
_LAST_HOUR: Any = "1h"


@investigate.action(write=False)
async def overview(api: Api, since: Since = _LAST_HOUR) -> Json:
    """Failing destinations across tenants, worst first and by cause, and disabled ones."""
    return await Overview(api, Window(since)).answer()


@investigate.action(write=False)
async def trace(
    api: Api,
    id: Annotated[EventId, Arg("Of an event.", aliases=("event_id",))],
    tenant_id: TenantId | None = None,
) -> Json:
    """Follow one event to each destination, and say why a destination did not match."""
    return await trace_event(api, id, tenant_id)


@investigate.action(write=False)
async def tenant(
    api: Api, tenant_id: Annotated[TenantId, Arg(aliases=("id",))], since: Since = _LAST_HOUR
) -> Json:
    """One customer's destinations: what each subscribes to, and how it is doing."""
    return await tenant_health(api, tenant_id, Window(since))
