import re
from typing import Annotated, Any, Literal, TypedDict, Unpack

from hookdeck_mcp import ActionError, Api, Arg, Json, Paging, Tool, given
from hookdeck_mcp_gateway import names
from hookdeck_mcp_gateway.arguments import (
    RARE,
    Clear,
    Direction,
    IssueType,
    LogLevel,
    PageSize,
    RejectionCause,
)
from hookdeck_mcp_gateway.editing import impact, merging
from hookdeck_mcp_gateway.filters import Disabled, list_by_state, wire
from hookdeck_mcp_gateway.names import BY_NAME, IssueTrigger, named
from hookdeck_mcp_gateway.outcomes import switch

issue_triggers = Tool(
    "issue_triggers",
    "Alert rules: when an issue opens, and who is told. Names work as ids.",
    impact=impact.of_issue_trigger,
)

_CHANNELS = (
    "email",
    "slack",
    "microsoft_teams",
    "discord",
    "pagerduty",
    "opsgenie",
    "betteruptime",
    "incidentio",
)
# A scope is a name pattern, or a list of ids.
_SCOPES: dict[str, Any] = {
    "connections": list[names.Connection],
    "sources": list[names.Source],
    "destinations": list[names.Destination],
    "transformations": list[names.Transformation],
    "rejection_causes": list[RejectionCause],
}
_LISTING = re.compile(r"[,\[]|^\s*(web|src|des|trs)_[^*]*$")


class _Configs(TypedDict, total=False):
    strategy: Literal["first_attempt", "final_attempt"]
    log_level: LogLevel
    delay: int
    rejection_causes: Any
    excluded_rejection_causes: list[RejectionCause]
    connections: Any
    sources: Any
    destinations: Any
    transformations: Any


TriggerId = Annotated[IssueTrigger, BY_NAME]
Name = Annotated[str, Arg(target=True, example="paging")]
Configs = Annotated[
    _Configs,
    Arg(
        "When it fires. Shapes: gateway_help topic=alerts.",
        example={"strategy": "first_attempt", "connections": "*"},
    ),
]
Channels = Annotated[
    Json, Arg('E.g. {"email":{}}.', example={"slack": {"channel_name": "#alerts"}})
]
_NEW = {"configs": {"strategy": "final_attempt", "connections": "*"}, "channels": {"email": {}}}


class Filters(Paging, total=False):
    name: str
    type: IssueType
    order_by: Annotated[Literal["created_at", "type"], RARE]
    dir: Annotated[Direction, RARE]


@issue_triggers.action(write=False)
async def list_(
    api: Api,
    disabled: Annotated[Disabled, RARE] | None = None,
    limit: PageSize = 20,
    **filters: Unpack[Filters],
) -> Json:
    """List triggers."""
    query = wire(filters) | {"limit": limit}
    return await list_by_state(api, "/issue-triggers", query, disabled=disabled)


@issue_triggers.action(write=False)
async def get(api: Api, id: TriggerId) -> Any:
    """Get one."""
    return await api.get(f"/issue-triggers/{id}")


@issue_triggers.action(write=True, example=_NEW)
async def create(
    api: Api,
    type: IssueType,
    name: Name | None = None,
    configs: Configs | None = None,
    channels: Channels | None = None,
) -> Any:
    """Create one."""
    body = given(type=type, name=name, channels={}) | await _edited(api, {}, configs, channels)
    return await api.post("/issue-triggers", body)


@issue_triggers.action(write=True, example=_NEW)
async def upsert(
    api: Api,
    name: Name,
    type: IssueType,
    configs: Configs | None = None,
    channels: Channels | None = None,
) -> Any:
    """Update the one of this name, or create it."""
    stored = next(iter(await named(api, "/issue-triggers", name)), {})
    if stored.get("type", type) != type:
        raise ActionError(
            f"Nothing was changed: this is a {stored['type']} trigger, and stays one."
        )
    body = given(
        name=name, type=type, configs=stored.get("configs"), channels=stored.get("channels") or {}
    )
    return await api.put("/issue-triggers", body | await _edited(api, stored, configs, channels))


@issue_triggers.action(write=True, example={"channels": {"pagerduty": {}}})
async def update(
    api: Api,
    id: IssueTrigger,
    name: Name | None = None,
    configs: Configs | None = None,
    channels: Channels | None = None,
    clear: Annotated[
        Clear, Arg("To remove: channels.NAME or configs.KEY.", example=["channels.email"])
    ]
    | None = None,
) -> Any:
    """Change only what is named."""
    merging.check_clear(clear or [], "channels.NAME", "configs.KEY")
    stored = await api.get(f"/issue-triggers/{id}")
    body = given(name=name)
    for path in clear or []:
        field, *keys = path.split(".")
        body[field] = stored[field] = merging.without(stored.get(field) or {}, keys, path)
    body |= await _edited(api, stored, configs, channels)
    return await api.put(f"/issue-triggers/{id}", merging.require_change(body))


@issue_triggers.action(write=True, destructive=True)
async def delete(api: Api, id: TriggerId) -> Any:
    """Delete it for good."""
    return await api.delete(f"/issue-triggers/{id}")


@issue_triggers.action(write=True)
async def enable(api: Api, id: TriggerId) -> Json:
    """Open issues again."""
    return await switch(api, f"/issue-triggers/{id}", "enable")


@issue_triggers.action(write=True)
async def disable(api: Api, id: TriggerId) -> Json:
    """Stop opening issues."""
    return await switch(api, f"/issue-triggers/{id}", "disable")


async def _edited(api: Api, stored: Json, configs: _Configs | None, channels: Json | None) -> Json:
    """The parts that change, each whole."""
    changes: Json = dict(configs or {})
    for name in changes.keys() & _SCOPES:
        changes[name] = await _scope(api, name, changes[name])
    parts = {"configs": changes, "channels": _channels(channels or {})}
    return {name: merging.merged(stored.get(name), part) for name, part in parts.items() if part}


async def _scope(api: Api, name: str, value: Any) -> Any:
    """The API takes any text for a pattern, so ids in a text would make a trigger never fire."""
    if isinstance(value, list) and len(value) == 1 and "*" in str(value[0]):
        value = value[0]
    if isinstance(value, str) and name != "rejection_causes" and not _LISTING.search(value):
        return value.strip()
    return value if value == "*" else await api.check(_SCOPES[name], value, f"configs.{name}")


def _channels(channels: Json) -> Json:
    if channels.keys() - _CHANNELS:
        raise ActionError(f"channels takes only: {', '.join(_CHANNELS)}.")
    settings: Json = {
        name: {} if value is True else value for name, value in given(**channels).items()
    }
    if not all(isinstance(value, dict) for value in settings.values()):
        raise ActionError(
            'Each channel is an object, as in {"email":{}}. To remove one, use clear.'
        )
    return settings
