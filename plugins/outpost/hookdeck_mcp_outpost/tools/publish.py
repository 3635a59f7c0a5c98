from typing import Annotated, Any
from uuid import uuid4

from hookdeck_mcp import ActionError, Api, ApiError, Arg, Id, Json, Setup, Tool, given
from hookdeck_mcp_outpost.arguments import DestinationId, Strings, TenantId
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
) -> Any:
    """Publish an event to the tenant's destinations that match it."""
    event_id = event_id or str(uuid4())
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
    try:
        reply = await publisher.post("/publish", body)
    except ApiError as error:
        if error.outcome_unknown:
            raise ActionError(f"{error} A repeat with event_id={event_id} is safe.") from None
        raise
    if reply.get("duplicate"):
        api.note("This is a duplicate: the id was published before, so nothing new is delivered.")
    elif not reply.get("destination_ids"):
        api.note(
            "It reached no destination, so nothing will be delivered, and it is not stored. The "
            "tenant is unknown, or no enabled destination matches the topic and the data."
        )
        return reply | given(next=api.suggest("investigate.tenant", tenant_id=tenant_id))
    return reply
