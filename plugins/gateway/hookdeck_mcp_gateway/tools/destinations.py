from functools import partial
from typing import Annotated, Any, Unpack

from hookdeck_mcp import Api, Arg, Json, Tool
from hookdeck_mcp_gateway.arguments import RARE, Clear, Description, Name, PageSize, ResourcePaging
from hookdeck_mcp_gateway.editing import configs, impact
from hookdeck_mcp_gateway.editing.configs import DestinationType
from hookdeck_mcp_gateway.filters import Disabled, DisabledFilters, list_by_state, wire
from hookdeck_mcp_gateway.names import BY_NAME, Destination, Destinations
from hookdeck_mcp_gateway.outcomes import switch

destinations = Tool(
    "destinations",
    "Destinations are where events are delivered, with auth and a rate limit. Names work as ids.",
    impact=partial(impact.of_end, "destination"),
)

DestinationId = Annotated[Destination, BY_NAME]
Config = Annotated[
    configs.DestinationConfig,
    Arg(
        "{url, auth_type, auth, delivery_policy}. Shapes: gateway_help topic=delivery.",
        example={"url": "https://app.example.test/hooks"},
    ),
]
_NEW = {"config": {"url": "https://billing.example.test/hooks"}}


class Filters(DisabledFilters, ResourcePaging, total=False):
    id: Destinations
    name: str
    type: Annotated[list[DestinationType], RARE]


@destinations.action(write=False)
async def list_(
    api: Api,
    disabled: Annotated[Disabled, RARE] | None = None,
    limit: PageSize = 20,
    **filters: Unpack[Filters],
) -> Json:
    """List destinations."""
    query = wire(filters) | {"limit": limit}
    return await list_by_state(api, "/destinations", query, disabled=disabled)


@destinations.action(write=False)
async def get(api: Api, id: DestinationId) -> Any:
    """Get one."""
    return await api.get(f"/destinations/{id}")


@destinations.action(write=True, example=_NEW)
async def create(
    api: Api,
    name: Name,
    type: DestinationType | None = None,
    description: Description | None = None,
    config: Config | None = None,
) -> Any:
    """Create one. The type defaults to HTTP, which needs config.url."""
    body = configs.new(
        "/destinations", name=name, type=type, description=description, config=config
    )
    return await api.post("/destinations", body)


@destinations.action(write=True, example=_NEW)
async def upsert(
    api: Api,
    name: Name,
    type: DestinationType | None = None,
    description: Description | None = None,
    config: Config | None = None,
) -> Json:
    """Update the one of this name, or create it."""
    return await configs.upsert(
        api, "/destinations", name, type=type, description=description, config=config
    )


@destinations.action(
    write=True, example={"config": {"delivery_policy": {"rate": 10, "period": "second"}}}
)
async def update(
    api: Api,
    id: Destination,
    name: Name | None = None,
    type: DestinationType | None = None,
    description: Description | None = None,
    config: Config | None = None,
    clear: Annotated[Clear, "To remove: description or config.KEY, at any depth."] | None = None,
) -> Json:
    """Change only what is named."""
    return await configs.update(
        api,
        "/destinations",
        id,
        clear or [],
        name=name,
        type=type,
        description=description,
        config=config,
    )


@destinations.action(write=True, destructive=True)
async def delete(api: Api, id: DestinationId) -> Any:
    """Delete it and its connections."""
    return await api.delete(f"/destinations/{id}")


@destinations.action(write=True)
async def enable(api: Api, id: DestinationId) -> Json:
    """Deliver to it again."""
    return await switch(api, f"/destinations/{id}", "enable")


@destinations.action(write=True, destructive=True)
async def disable(api: Api, id: DestinationId) -> Json:
    """Stop deliveries, and cancel pending events for good. To keep them, use
    gateway_connections pause.
    """
    return await switch(api, f"/destinations/{id}", "disable")
