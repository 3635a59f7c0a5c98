from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import uuid4

from hookdeck_mcp import (
    ActionError,
    Api,
    ApiError,
    Arg,
    Change,
    Id,
    Irreversible,
    Json,
    Setup,
    Target,
    Tool,
    Write,
    given,
    timestamp,
)
from hookdeck_mcp_outpost.arguments import DestinationId, Strings, TenantId
from hookdeck_mcp_outpost.matching import passes_filter, subscribes
from hookdeck_mcp_outpost.settings import PUBLISH_API_KEY


def _unavailable(setup: Setup) -> str | None:
    # HOOKDECK_API_KEY does not count: a variable exported for CI must not start real deliveries.
    if setup.settings.url or setup.settings.publish_api_key or setup.caller_keys:
        return None
    return f"publishing needs the Outpost project's API key in {PUBLISH_API_KEY}"


publishing = Tool(
    "publish",
    "Sends a real event to a customer. It cannot be taken back.",
    unavailable=_unavailable,
    untrusted=["$.data"],
)


@publishing.action(write=True, destructive=True, example={"topic": "order.created"})
async def publish(
    api: Api,
    tenant_id: TenantId,
    data: Annotated[Json, Arg(example={"order_id": "ORD-1"})],
    topic: Annotated[str, Arg(target=True, example="order.shipped")] | None = None,
    destination_id: Annotated[DestinationId, "Deliver only there."] | None = None,
    event_id: Annotated[Id, Arg("An id is published only once.", aliases=("id",))] | None = None,
    metadata: Strings | None = None,
    eligible_for_retry: bool | None = None,
) -> Change:
    """Publish an event to the tenant's destinations that match it."""
    body = given(
        id=event_id,
        tenant_id=tenant_id,
        topic=topic,
        data=data,
        destination_id=destination_id,
        metadata=metadata and given(**metadata),
        eligible_for_retry=eligible_for_retry,
    )
    publisher = api
    if not api.settings.self_hosted:
        publisher = await api.with_project_key(api.settings.publish_api_key, PUBLISH_API_KEY)
    return Change(
        Target("tenant", tenant_id),
        Write("POST", "/publish", body),
        undo=Irreversible("A published event is delivered, and cannot be taken back."),
        summary="Send a real event to the tenant's destinations that match it.",
        dependents=lambda: _receivers(api, body),
        send=lambda: _send(publisher, body),
        result=lambda reply: _with_notes(api, tenant_id, reply),
    )


async def _receivers(api: Api, body: Json) -> Json:
    event = {"id": "", "time": timestamp(datetime.now(UTC))} | body
    rows = await api.get(f"/tenants/{body['tenant_id']}/destinations")
    chosen = [row for row in rows if body.get("destination_id") in (None, row["id"])]
    enabled = [row for row in chosen if not row.get("disabled_at")]
    reached = [row for row in enabled if subscribes(row, event) and passes_filter(row, event)]
    return {"destinations": [{"id": row["id"], "type": row["type"]} for row in reached]}


async def _send(publisher: Api, body: Json) -> Any:
    # With an id, a publish whose reply was lost can be repeated without a second delivery.
    body = {"id": str(uuid4())} | body
    try:
        return await publisher.post("/publish", body)
    except ApiError as error:
        if error.outcome_unknown:
            raise ActionError(f"{error} A repeat with event_id={body['id']} is safe.") from None
        raise


def _with_notes(api: Api, tenant_id: str, reply: Json) -> Json:
    if reply.get("duplicate"):
        api.note("This is a duplicate: the id was published before, so nothing new is delivered.")
    elif not reply.get("destination_ids"):
        api.note(
            "It reached no destination, so nothing will be delivered, and it is not stored. The "
            "tenant is unknown, or no enabled destination matches the topic and the data."
        )
        return reply | given(next=api.suggest("investigate.tenant", tenant_id=tenant_id))
    return reply
