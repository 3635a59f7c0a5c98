from typing import Annotated, Any, Literal, Unpack

from pydantic import Field

from hookdeck_mcp import Api, Arg, Change, Ids, Limit, Paging, Tool
from hookdeck_mcp_outpost.arguments import Direction, Strings, TenantId
from hookdeck_mcp_outpost.editing.tenants import plan_delete, plan_upsert

OwnId = Annotated[TenantId, Arg(aliases=("tenant_id",))]

tenants = Tool("tenants", "A tenant is one of your customers, under your own id.")
_HANDED_OUT = "A token that was handed out stays valid until it expires."


@tenants.action(write=False)
async def list_(
    api: Api,
    id: Annotated[Ids, Arg(aliases=("tenant_id",))] | None = None,
    dir: Direction | None = None,
    limit: Annotated[Limit, Field(le=100)] = 20,
    **paging: Unpack[Paging],
) -> Any:
    """List tenants, newest first."""
    return await api.get("/tenants", id=id, dir=dir, limit=limit, **paging)


@tenants.action(write=False)
async def get(api: Api, id: OwnId) -> Any:
    """Get one."""
    return await api.get(f"/tenants/{id}")


@tenants.action(write=True, example={"metadata": {"plan": "pro"}})
async def upsert(
    api: Api,
    id: OwnId,
    metadata: Annotated[Strings, "Merged into what is stored."] | None = None,
    clear: Annotated[list[str], Arg("To remove: metadata or metadata.KEY.", example=["metadata"])]
    | None = None,
) -> Change:
    """Create it, or change only the metadata that is named."""
    return await plan_upsert(api, id, metadata or {}, clear or [])


@tenants.action(write=True, destructive=True)
async def delete(api: Api, id: OwnId) -> Change:
    """Delete it and all its destinations. Its event history stays."""
    return await plan_delete(api, id)


# Gated although it is a GET: whoever holds the token can redirect this tenant's deliveries.
@tenants.action(write=True, changes=False, reveals=True, undo_impossible=_HANDED_OUT)
async def token(api: Api, id: OwnId) -> Any:
    """Get a token that manages this tenant for 24 hours. It is a secret."""
    return await api.get(f"/tenants/{id}/token")


# Gated like token: the link carries one.
@tenants.action(write=True, changes=False, reveals=True, undo_impossible=_HANDED_OUT)
async def portal(api: Api, id: OwnId, theme: Literal["light", "dark"] | None = None) -> Any:
    """Get a link that signs this tenant in to the portal. It is a secret."""
    return await api.get(f"/tenants/{id}/portal", theme=theme)
