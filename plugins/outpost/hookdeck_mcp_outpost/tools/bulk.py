from typing import Annotated

from pydantic import Field

from hookdeck_mcp import Api, Arg, BulkOf, Change, Json, Tool
from hookdeck_mcp_outpost.cursors import Continuation
from hookdeck_mcp_outpost.redelivery.query import Query
from hookdeck_mcp_outpost.redelivery.recovery import Recovery
from hookdeck_mcp_outpost.redelivery.selection import OperationName

bulk = Tool("bulk", "Recovers undelivered events across tenants. Follow data.next to the end.")

Operation = Annotated[
    OperationName,
    "retry: what failed. backfill: what a disabled destination missed, or was never attempted.",
]
Filters = Annotated[
    Json,
    Arg(
        "time_after (when published); optionally time_before, tenant_id, destination_id, topic, "
        "code.",
        example={"time_after": "1h", "tenant_id": "acme"},
    ),
]


@bulk.action(write=False)
async def plan(
    api: Api, operation: Operation, query: Filters, next: Continuation | None = None
) -> Json:
    """Count what would be sent, and say what could go wrong. Changes nothing."""
    checked = await Query.checked(api, operation, query)
    recovery = await Recovery.of(api, operation, checked, next)
    return recovery.plan()


@bulk.action(
    write=True,
    destructive=True,
    bulk_of=BulkOf("operation", {"retry": "events.retry", "backfill": "publish.publish"}),
    example={"expected_count": 6},
)
async def start(
    api: Api,
    operation: Operation,
    query: Filters,
    expected_count: Annotated[int, Field(ge=1), "The count from plan."],
    next: Continuation | None = None,
) -> Change:
    """Send each destination one event, and the rest once it arrives. Safe to repeat."""
    checked = await Query.checked(api, operation, query)
    recovery = await Recovery.of(api, operation, checked, next)
    return await recovery.change(expected_count)
