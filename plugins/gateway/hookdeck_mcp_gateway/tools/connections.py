from collections.abc import Sequence
from typing import Annotated, Any, Literal, Required, TypedDict, Unpack

from hookdeck_mcp import ActionError, Api, Arg, Json, Paging, Tool, given
from hookdeck_mcp_gateway.arguments import (
    RARE,
    Clear,
    Code,
    Description,
    Direction,
    Name,
    PageSize,
    RareTime,
)
from hookdeck_mcp_gateway.editing import configs, impact, merging, rules
from hookdeck_mcp_gateway.editing.rules import Rules
from hookdeck_mcp_gateway.filters import Disabled, DisabledFilters, list_by_state, wire
from hookdeck_mcp_gateway.names import (
    SEVERAL,
    Connection,
    Destination,
    Destinations,
    Source,
    Sources,
    full_name,
    named,
)
from hookdeck_mcp_gateway.outcomes import switch

connections = Tool(
    "connections",
    "Connections route a source's requests to a destination, through rules. Names work as ids.",
    impact=impact.of_connection,
)

ConnectionId = Annotated[Connection, Arg(aliases=("name", "connection_id", "webhook_id"))]


class Filters(DisabledFilters, Paging, total=False):
    id: Annotated[list[Connection], SEVERAL]
    name: str
    source_id: Sources
    destination_id: Destinations
    full_name: Annotated[str, Arg('Fuzzy match on "source -> connection".', rare=True)]
    paused_after: RareTime
    paused_before: RareTime
    order_by: Annotated[
        Literal[
            "full_name",
            "created_at",
            "updated_at",
            "sources.created_at",
            "sources.updated_at",
            "destinations.created_at",
            "destinations.updated_at",
        ],
        RARE,
    ]
    dir: Annotated[Direction, RARE]


class NewSource(TypedDict, total=False):
    name: Required[Name]
    type: Code
    description: Description
    config: configs.SourceConfig


class NewDestination(TypedDict, total=False):
    name: Required[Name]
    type: configs.DestinationType
    description: Description
    config: configs.DestinationConfig


class Fields(TypedDict, total=False):
    description: Description
    source_id: Source
    destination_id: Destination
    source: Annotated[
        NewSource,
        Arg("A new one, in place of source_id: {name, type, config}.", example={"name": "new"}),
    ]
    destination: Annotated[
        NewDestination,
        Arg(
            "A new one, in place of destination_id: {name, type, config}.",
            example={"name": "new", "type": "MOCK_API"},
        ),
    ]
    rules: Rules


_NEW = {"name": "billing", "source_id": "stripe", "destination_id": "orders"}


@connections.action(write=False)
async def list_(
    api: Api,
    disabled: Disabled | None = None,
    paused: Annotated[bool, Arg("true: only paused. false: the others.", rare=True)] | None = None,
    limit: PageSize = 20,
    **filters: Unpack[Filters],
) -> Json:
    """List connections."""
    query = wire(filters) | {"limit": limit}
    return await list_by_state(api, "/connections", query, disabled=disabled, paused=paused)


@connections.action(write=False)
async def get(api: Api, id: ConnectionId) -> Any:
    """Get one, with its source, destination and rules."""
    return await api.get(f"/connections/{id}")


# Not gated: incidents are investigated in read-only mode, and pausing is how the damage is
# stopped. It is reversible and loses nothing, because events are held until unpause.
@connections.action(write=False, changes=True)
async def pause(api: Api, id: ConnectionId) -> Json:
    """Hold new events instead of delivering them. Nothing is lost."""
    return await switch(api, f"/connections/{id}", "pause")


# Not gated, like pause: whoever can pause must be able to undo it.
@connections.action(write=False, changes=True)
async def unpause(api: Api, id: ConnectionId) -> Json:
    """Resume, and deliver the held events in the background."""
    return await switch(api, f"/connections/{id}", "unpause")


@connections.action(write=True, example=_NEW)
async def create(api: Api, name: Name | None = None, **fields: Unpack[Fields]) -> Any:
    """Connect a source to a destination. For fan-out, make one for each destination."""
    return await api.post("/connections", await _new_connection(api, name, fields))


@connections.action(write=True, example=_NEW)
async def upsert(api: Api, name: Name, **fields: Unpack[Fields]) -> Any:
    """Update the source's connection of this name, or create it."""
    found = await named(api, "/connections", name, source_id=fields.get("source_id"))
    if inline := fields.get("source"):
        found = [row for row in found if row["source"]["name"] == inline["name"]]
    if not found:
        return await api.put("/connections", await _new_connection(api, name, fields))
    if len(found) > 1:
        listed = ", ".join(f"{row['id']} ({full_name(row)})" for row in found)
        raise ActionError(f"Nothing was changed: several have this name. Give source_id. {listed}.")
    stored = found[0]
    destination_id = fields.get("destination_id", stored["destination"]["id"])
    if destination_id != stored["destination"]["id"] or {"source", "destination"} & fields.keys():
        raise ActionError(
            f"Nothing was changed: {stored['id']} exists, and the API cannot replace a "
            "connection's source or destination. Edit those with gateway_sources update or "
            "gateway_destinations update, or create another connection."
        )
    if not {"description", "rules"} & fields.keys():
        api.note("It exists already, and nothing was changed.")
        return stored
    # By id, because the API's upsert would also enable a disabled connection.
    return await update(api, stored["id"], None, fields.get("description"), fields.get("rules"))


@connections.action(write=True, example={"rules": [{"type": "retry", "count": 10}]})
async def update(
    api: Api,
    id: ConnectionId,
    name: Name | None = None,
    description: Description | None = None,
    rules: Rules | None = None,
    clear: Annotated[Clear, "To remove: description, rules, rules.TYPE or rules.TYPE.FIELD."]
    | None = None,
) -> Any:
    """Change only what is named. Its source and destination cannot be replaced."""
    clear = clear or []
    merging.check_clear(clear, "description", "rules", "rules.TYPE")
    body = given(name=name) | merging.described(description, clear)
    if rules or any(path.startswith("rules") for path in clear):
        body["rules"] = await _edited_rules(api, id, rules, clear)
    return await api.put(f"/connections/{id}", merging.require_change(body))


@connections.action(write=True, destructive=True)
async def delete(api: Api, id: ConnectionId) -> Any:
    """Delete it, and cancel its pending events for good."""
    return await api.delete(f"/connections/{id}")


@connections.action(write=True)
async def enable(api: Api, id: ConnectionId) -> Json:
    """Create events again. Also enables its source and destination."""
    return await switch(api, f"/connections/{id}", "enable")


@connections.action(write=True, destructive=True)
async def disable(api: Api, id: ConnectionId) -> Json:
    """Stop creating events, and cancel pending ones for good. To keep them, use pause."""
    return await switch(api, f"/connections/{id}", "disable")


async def _edited_rules(
    api: Api, id: str, changes: list[Json] | None, clear: Sequence[str]
) -> list[Json]:
    checked = await rules.checked(api, changes)
    stored = await api.get(f"/connections/{id}")
    return rules.edited(stored.get("rules") or [], checked, clear)


async def _new_connection(api: Api, name: str | None, fields: Fields) -> Json:
    body = given(name=name, **fields)
    for end in ("source", "destination"):
        if (end in body) == (f"{end}_id" in body):
            raise ActionError(f"A new connection needs either {end}_id or {end}.")
        if inline := body.get(end):
            if await named(api, f"/{end}s", inline["name"]):
                raise ActionError(
                    f"A {end} named {inline['name']} exists, and an inline one would overwrite "
                    f"it. Pass {end}_id instead."
                )
            body[end] = configs.new(f"/{end}s", **inline)
    if "rules" in body:
        body["rules"] = rules.edited([], await rules.checked(api, body["rules"]), ())
    return body
