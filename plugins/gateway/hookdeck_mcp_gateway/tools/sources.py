from functools import partial
from typing import Annotated, Any, Unpack

from hookdeck_mcp import Api, Arg, Json, Tool
from hookdeck_mcp_gateway.arguments import (
    RARE,
    Clear,
    Code,
    Description,
    Name,
    PageSize,
    ResourcePaging,
)
from hookdeck_mcp_gateway.editing import configs, impact
from hookdeck_mcp_gateway.filters import Disabled, DisabledFilters, list_by_state, wire
from hookdeck_mcp_gateway.names import BY_NAME, Source, Sources
from hookdeck_mcp_gateway.outcomes import switch

sources = Tool(
    "sources",
    "Sources receive webhooks at a URL and verify them. Names work as ids.",
    impact=partial(impact.of_end, "source"),
)

SourceId = Annotated[Source, BY_NAME]
Type = Annotated[Code, Arg("WEBHOOK (default), STRIPE, SHOPIFY, GITHUB...", example="WEBHOOK")]
Config = Annotated[
    configs.SourceConfig,
    Arg(
        "Verification and more. Shapes: gateway_help topic=auth.",
        example={"allowed_http_methods": ["PUT"]},
    ),
]


class Filters(DisabledFilters, ResourcePaging, total=False):
    id: Sources
    name: str
    type: Annotated[list[Type], RARE]


@sources.action(write=False)
async def list_(
    api: Api,
    disabled: Annotated[Disabled, RARE] | None = None,
    limit: PageSize = 20,
    **filters: Unpack[Filters],
) -> Json:
    """List sources."""
    return await list_by_state(api, "/sources", wire(filters) | {"limit": limit}, disabled=disabled)


@sources.action(write=False)
async def get(api: Api, id: SourceId) -> Any:
    """Get one, with its URL."""
    return await api.get(f"/sources/{id}")


@sources.action(
    write=True, example={"type": "STRIPE", "config": {"auth": {"webhook_secret_key": "whsec_..."}}}
)
async def create(
    api: Api,
    name: Name,
    type: Type | None = None,
    description: Description | None = None,
    config: Config | None = None,
) -> Any:
    """Create one. It rejects requests until it has a connection."""
    body = configs.new("/sources", name=name, type=type, description=description, config=config)
    return await api.post("/sources", body)


@sources.action(write=True)
async def upsert(
    api: Api,
    name: Name,
    type: Type | None = None,
    description: Description | None = None,
    config: Config | None = None,
) -> Json:
    """Update the one of this name, or create it."""
    return await configs.upsert(
        api, "/sources", name, type=type, description=description, config=config
    )


@sources.action(write=True, example={"description": "The shop"})
async def update(
    api: Api,
    id: Source,
    name: Name | None = None,
    type: Type | None = None,
    description: Description | None = None,
    config: Config | None = None,
    clear: Annotated[Clear, "To remove: description or config.KEY."] | None = None,
) -> Json:
    """Change only what is named."""
    return await configs.update(
        api,
        "/sources",
        id,
        clear or [],
        name=name,
        type=type,
        description=description,
        config=config,
    )


@sources.action(write=True, destructive=True)
async def delete(api: Api, id: SourceId) -> Any:
    """Delete it and its connections."""
    return await api.delete(f"/sources/{id}")


@sources.action(write=True)
async def enable(api: Api, id: SourceId) -> Json:
    """Accept requests again."""
    return await switch(api, f"/sources/{id}", "enable")


@sources.action(write=True, destructive=True)
async def disable(api: Api, id: SourceId) -> Json:
    """Reject requests and disable its connections, which cancels their pending events for good.
    To keep them, use gateway_connections pause.
    """
    return await switch(api, f"/sources/{id}", "disable")
