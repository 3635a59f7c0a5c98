"""The `config` of sources and destinations.

Whether the API merges or replaces it is unconfirmed, and it refuses an `auth_type` without its
`auth`. So an edit reads the config with its secrets, merges here, and sends all of it.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from pydantic import Field

from hookdeck_mcp import ActionError, Api, Json, given
from hookdeck_mcp_gateway.arguments import Code
from hookdeck_mcp_gateway.editing import auth, merging
from hookdeck_mcp_gateway.names import named

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
Rate = Annotated[int, Field(ge=1)]
DestinationType = Literal["HTTP", "CLI", "MOCK_API"]


class CustomResponse(TypedDict, total=False):
    content_type: Literal["json", "text", "xml"]
    body: str


class SourceConfig(TypedDict, total=False):
    auth_type: Code
    auth: Json
    allowed_http_methods: list[Method]
    custom_response: CustomResponse
    trim_payload: bool


class GroupRate(TypedDict, total=False):
    rate: Rate
    rate_period: Literal["second", "minute", "hour"]


class DeliveryGroups(GroupRate, total=False):
    key: str
    overrides: dict[str, GroupRate]


class DeliveryPolicy(TypedDict, total=False):
    rate: Rate
    period: Literal["second", "minute", "hour", "concurrent"]
    groups: DeliveryGroups


class DestinationConfig(TypedDict, total=False):
    url: str
    path: str
    http_method: Method
    path_forwarding_disabled: bool
    auth_type: Code
    auth: Json
    delivery_policy: DeliveryPolicy
    delivery_timeout: Annotated[int, Field(ge=1, le=900)]


_AUTH_KEYS = ("auth_type", "auth")
# What each type of destination has no place for.
_FOREIGN_KEYS = {
    "HTTP": ("path",),
    "CLI": ("url", "delivery_policy", "delivery_timeout"),
    "MOCK_API": ("url", "path"),
}


def new(path: str, **fields: Any) -> Json:
    """The body of a new record, from its name, type, description and config."""
    config = merging.merged({}, fields.get("config"))
    config = auth.completed(path, fields.get("type"), config, config.get("auth", {}))
    return given(**fields | {"config": config or None})


async def update(api: Api, path: str, id: str, clear: Sequence[str], **fields: Any) -> Json:
    """`fields` are the name, type, description and config, each None if it stays."""
    merging.check_clear(clear, "description", "config.KEY")
    body = given(name=fields["name"]) | merging.described(fields["description"], clear)
    if fields["type"] or fields["config"] or merging.paths_under("config", clear):
        stored = await api.get(f"{path}/{id}", include="config.auth")
        body |= _edited(path, stored, fields["type"], fields["config"], clear)
    result: Json = await api.put(f"{path}/{id}", merging.require_change(body))
    return result


async def upsert(api: Api, path: str, name: str, **fields: Any) -> Json:
    """`fields` are the type, description and config."""
    if existing := await named(api, path, name):
        stored = await api.get(f"{path}/{existing[0]['id']}", include="config.auth")
        body = given(name=name, description=fields["description"] or stored.get("description"))
        body |= _edited(path, stored, fields["type"], fields["config"], ())
    else:
        body = new(path, name=name, **fields)
    result: Json = await api.put(path, body)
    return result


def _edited(
    path: str, stored: Json, type: str | None, changes: Json | None, clear: Sequence[str]
) -> Json:
    type, changes = type or stored["type"], changes or {}
    cleared = [name.split(".")[1:] for name in merging.paths_under("config", clear)]
    clears_auth = any([key] in cleared for key in _AUTH_KEYS)
    fresh_auth = clears_auth or _auth_changes_kind(stored, type, changes)
    dropped = (*_FOREIGN_KEYS.get(type, ()), *(_AUTH_KEYS if fresh_auth else ()))
    before = merging.merged(stored.get("config"), {})
    if stored.get("authenticated") and not (fresh_auth or "auth" in before or "auth" in changes):
        raise ActionError(
            "Nothing was changed: the API did not return this source's auth, so a write could "
            "drop it. Include config.auth with its real values."
        )

    config = {key: value for key, value in before.items() if key not in dropped}
    for keys in cleared:
        if keys not in (["auth"], ["auth_type"]):
            config = merging.without(config, keys, ".".join(["config", *keys]))
    config = auth.completed(path, type, merging.merged(config, changes), changes.get("auth", {}))

    # If the API merges, only a null removes a value. It replaces whatever lies deeper.
    gone = {keys[0] for keys in cleared} | (
        {"auth", *before.keys() & _AUTH_KEYS} if clears_auth else set()
    )
    for keys in cleared:
        if keys[0] == "delivery_policy" and len(keys) == 2:
            config["delivery_policy"].setdefault(keys[1], None)
    return {"type": type, "config": dict.fromkeys(sorted(gone)) | config}


def _auth_changes_kind(stored: Json, type: str, changes: Mapping[str, Any]) -> bool:
    """Another scheme has other fields, so its auth replaces the stored one."""
    config = stored.get("config") or {}
    if changes.get("auth_type", config.get("auth_type")) != config.get("auth_type"):
        return True
    new_provider = type != stored["type"] and type not in _FOREIGN_KEYS
    if (
        new_provider
        and (config.get("auth") or stored.get("authenticated"))
        and "auth" not in changes
    ):
        raise ActionError(
            "Nothing was changed: a new type would drop this source's verification. Give "
            'config.auth for the new type, or clear=["config.auth"].'
        )
    return new_provider
