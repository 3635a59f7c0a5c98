from typing import Annotated, Any, Literal, Unpack

from pydantic import Field

from hookdeck_mcp import ActionError, Api, ApiError, Arg, Ids, Impact, Json, Limit, Paging, Tool
from hookdeck_mcp_outpost.arguments import Direction, Strings, TenantId

OwnId = Annotated[TenantId, Arg(aliases=("tenant_id",))]


async def _stored(api: Api, id: str) -> Json | None:
    try:
        tenant: Json = await api.get(f"/tenants/{id}")
    except ApiError as error:
        # Any other 404, such as a proxy's, does not show that there is no metadata to keep.
        if error.status == 404 and "tenant" in error.detail.lower():
            return None
        raise
    return tenant


async def _impact(api: Api, arguments: Json) -> Impact:
    tenant = await _stored(api, arguments["id"])
    if tenant is None:
        return Impact(None)
    rows = await api.get(f"/tenants/{arguments['id']}/destinations")
    return Impact(tenant, {"destinations": [{"id": r["id"], "type": r["type"]} for r in rows]})


tenants = Tool("tenants", "A tenant is one of your customers, under your own id.", impact=_impact)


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
) -> Any:
    """Create it, or change only the metadata that is named."""
    # The API replaces the metadata, and erases it when none is sent.
    kept = dict((await _stored(api, id) or {}).get("metadata") or {})
    for path in sorted(set(clear or ()), reverse=True):
        if path == "metadata":
            kept.clear()
        elif not path.startswith("metadata.") or kept.pop(path[len("metadata.") :], None) is None:
            raise ActionError("clear takes metadata, or metadata.KEY for a key that is set.")
    merged = {key: value for key, value in (kept | (metadata or {})).items() if value is not None}
    return await api.put(f"/tenants/{id}", {"metadata": merged})


@tenants.action(write=True, destructive=True)
async def delete(api: Api, id: OwnId) -> Any:
    """Delete it and all its destinations. Its event history stays."""
    return await api.delete(f"/tenants/{id}")


# Gated although it is a GET: whoever holds the token can redirect this tenant's deliveries.
@tenants.action(write=True, changes=False, reveals=True)
async def token(api: Api, id: OwnId) -> Any:
    """Get a token that manages this tenant for 24 hours. It is a secret."""
    return await api.get(f"/tenants/{id}/token")


# Gated like token: the link carries one.
@tenants.action(write=True, changes=False, reveals=True)
async def portal(api: Api, id: OwnId, theme: Literal["light", "dark"] | None = None) -> Any:
    """Get a link that signs this tenant in to the portal. It is a secret."""
    return await api.get(f"/tenants/{id}/portal", theme=theme)
