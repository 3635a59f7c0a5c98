from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Unpack

from hookdeck_mcp import (
    ActionError,
    Api,
    Arg,
    Cursor,
    Impact,
    Json,
    Limit,
    Time,
    Tool,
    given,
    paginate,
    timestamp,
)
from hookdeck_mcp_outpost.arguments import (
    SEVERAL,
    DestinationId,
    DestinationType,
    TenantId,
    Topics,
    destination_path,
)
from hookdeck_mcp_outpost.destination_fields import TypeFields
from hookdeck_mcp_outpost.destination_patch import MERGED, Fields, note_doubts, patch_for

OwnId = Annotated[DestinationId, Arg(aliases=("destination_id",))]
_SIGNING = ("secret", "previous_secret", "previous_secret_invalid_at")
_MOMENT = timedelta(seconds=50)


async def _impact(api: Api, arguments: Json) -> Impact:
    destination = await api.get(destination_path(arguments["tenant_id"], arguments["id"]))
    return Impact(destination, {"topics": destination["topics"]}, MERGED)


destinations = Tool(
    "destinations", "Where one tenant's events go: a webhook, a queue or a bucket.", impact=_impact
)


@destinations.action(write=False)
async def list_(
    api: Api,
    tenant_id: TenantId,
    type: Annotated[list[DestinationType], SEVERAL] | None = None,
    topics: Topics | None = None,
    limit: Limit = 20,
    next: Cursor | None = None,
) -> Json:
    """List a tenant's destinations."""
    rows = await api.get(f"/tenants/{tenant_id}/destinations", type=type, topics=topics)
    return paginate(rows, limit, next)


@destinations.action(write=False)
async def get(api: Api, tenant_id: TenantId, id: OwnId) -> Any:
    """Get one."""
    return await api.get(destination_path(tenant_id, id))


@destinations.action(
    write=True,
    example={"topics": ["order.shipped"], "config": {"url": "https://acme.example.test/shipping"}},
)
async def create(
    api: Api,
    tenant_id: TenantId,
    type: DestinationType,
    id: Annotated[OwnId, Arg("Optional; makes a repeat safe.", example="des_new")] | None = None,
    **fields: Unpack[Fields],
) -> Any:
    """Subscribe an existing tenant to topics. The type's defaults are filled in."""
    note_doubts(api, fields)
    known = await TypeFields.of(api, type)
    body: Json = given(id=id, type=type, topics=["*"]) | dict(fields)
    for part in ("config", "credentials"):
        body[part] = known.defaults(part) | known.checked(part, body.get(part))
    for name in body.keys() & {"metadata", "delivery_metadata"}:
        body[name] = given(**body[name])
    return await api.post(f"/tenants/{tenant_id}/destinations", body)


@destinations.action(write=True, example={"topics": ["order.shipped"]})
async def update(
    api: Api,
    tenant_id: TenantId,
    id: OwnId,
    type: Annotated[DestinationType, Arg("It cannot change.", example="kafka")] | None = None,
    clear: Annotated[
        list[str],
        Arg("To remove: filter, metadata, or a key as config.KEY.", example=["filter"]),
    ]
    | None = None,
    **fields: Unpack[Fields],
) -> Any:
    """Change only what is named.

    Keys of config, credentials and metadata that are not named stay, and so do other custom
    headers. To remove one header, clear config.custom_headers.NAME.
    """
    path = destination_path(tenant_id, id)
    stored = await api.get(path)
    if type not in (None, stored["type"]):
        raise ActionError(
            f"Nothing was changed: its type is {stored['type']}, and a type cannot change. Create "
            "another destination."
        )
    destination = await api.patch(path, await patch_for(api, stored, fields, clear or []))
    if destination.get("disabled_at"):
        api.note("It is still disabled, and gets nothing until outpost_destinations enable.")
    return destination


@destinations.action(write=True, destructive=True)
async def delete(api: Api, tenant_id: TenantId, id: OwnId) -> Any:
    """Delete it for good."""
    return await api.delete(destination_path(tenant_id, id))


@destinations.action(write=True)
async def enable(api: Api, tenant_id: TenantId, id: OwnId) -> Any:
    """Deliver new events to it again. Those that it missed are not sent."""
    return await _switch(api, destination_path(tenant_id, id), "enable")


@destinations.action(write=True)
async def disable(api: Api, tenant_id: TenantId, id: OwnId) -> Any:
    """Stop delivering to it. Events are not held for it."""
    return await _switch(api, destination_path(tenant_id, id), "disable")


# Gated although it is a GET: whoever holds the secret can forge this customer's webhooks.
@destinations.action(write=True, changes=False, reveals=True)
async def secret(api: Api, tenant_id: TenantId, id: OwnId) -> Json:
    """Show a webhook's signing secret."""
    return _signing(await _webhook(api, destination_path(tenant_id, id)))


@destinations.action(write=True, reveals=True)
async def rotate_secret(
    api: Api,
    tenant_id: TenantId,
    id: OwnId,
    previous_secret_invalid_at: Annotated[
        Time, Arg("When the old one ends, such as +1h. Default +24h.", example="+1h")
    ]
    | None = None,
) -> Json:
    """Make and show a new signing secret. The old one signs too, for a while."""
    if previous_secret_invalid_at and previous_secret_invalid_at < datetime.now(UTC) - _MOMENT:
        raise ActionError(
            "Nothing was changed: previous_secret_invalid_at is in the past, which would leave the "
            "customer no time to switch. Write +1h for an hour from now, or now to end it at once."
        )
    path = destination_path(tenant_id, id)
    await _webhook(api, path)
    # No stored credential goes back: an old expiry would end the new grace period at once.
    ends = previous_secret_invalid_at and timestamp(previous_secret_invalid_at)
    credentials = given(rotate_secret=True, previous_secret_invalid_at=ends)
    return _signing(await api.patch(path, {"type": "webhook", "credentials": credentials}))


async def _switch(api: Api, path: str, verb: str) -> Any:
    destination = await api.put(f"{path}/{verb}")
    if bool(destination.get("disabled_at")) != (verb == "disable"):
        api.note(f"The API accepted {verb}, but disabled_at shows that it has not taken effect.")
    return destination


async def _webhook(api: Api, path: str) -> Json:
    destination: Json = await api.get(path)
    if destination["type"] != "webhook":
        raise ActionError(f"Only a webhook has a signing secret. This is {destination['type']}.")
    return destination


def _signing(destination: Json) -> Json:
    """These results are not masked, so they hold nothing else of the record."""
    credentials = given(**{key: destination["credentials"].get(key) or None for key in _SIGNING})
    return {"id": destination["id"], "credentials": credentials}
