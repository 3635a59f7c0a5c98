from typing import Annotated, Any, TypedDict, Unpack

from hookdeck_mcp import ActionError, Api, Arg, Id, Json, Paging, Time, Tool, given
from hookdeck_mcp_gateway.arguments import (
    RARE,
    Clear,
    Direction,
    LogLevel,
    Name,
    PageSize,
    RareIds,
    ResourcePaging,
)
from hookdeck_mcp_gateway.editing import impact, merging
from hookdeck_mcp_gateway.filters import wire
from hookdeck_mcp_gateway.names import (
    BY_NAME,
    SEVERAL,
    WEBHOOK_ID,
    Connection,
    Connections,
    Transformation,
    named,
)

transformations = Tool(
    "transformations",
    "JavaScript that a connection applies to each request. Names work as ids.",
    impact=impact.of_transformation,
)

TransformationId = Annotated[Transformation, BY_NAME]
JavaScript = Annotated[
    str,
    Arg(
        "See gateway_help topic=code.",
        example='addHandler("transform", (request, context) => request);',
    ),
]
Env = Annotated[dict[str, str], Arg("Secret variables, by name.", example={"REGION": "eu"})]


class Filters(ResourcePaging, total=False):
    id: Annotated[list[Transformation], SEVERAL]
    name: str


class ExecutionFilters(Paging, total=False):
    log_level: Annotated[list[LogLevel], SEVERAL]
    connection_id: Connections
    issue_id: RareIds
    created_after: Time
    created_before: Annotated[Time, RARE]
    dir: Annotated[Direction, RARE]


class Sample(TypedDict, total=False):
    headers: dict[str, str]
    body: Any
    path: str
    query: str
    parsed_query: Json


@transformations.action(write=False)
async def list_(api: Api, limit: PageSize = 20, **filters: Unpack[Filters]) -> Any:
    """List them, without their code."""
    page = await api.get("/transformations", limit=limit, **wire(filters))
    return page | {"models": [row | {"code": None} for row in page["models"]]}


@transformations.action(write=False)
async def get(api: Api, id: TransformationId) -> Any:
    """Get one, with its code."""
    return await api.get(f"/transformations/{id}")


@transformations.action(write=False)
async def executions(
    api: Api, id: TransformationId, limit: PageSize = 20, **filters: Unpack[ExecutionFilters]
) -> Any:
    """List its executions, with their logs."""
    return await api.get(f"/transformations/{id}/executions", limit=limit, **wire(filters))


@transformations.action(write=True)
async def create(api: Api, name: Name, code: JavaScript, env: Env | None = None) -> Any:
    """Create one. A connection's transform rule puts it to use."""
    return await api.post("/transformations", given(name=name, code=code, env=_env({}, env)))


@transformations.action(write=True)
async def upsert(api: Api, name: Name, code: JavaScript, env: Env | None = None) -> Any:
    """Update the one of this name, or create it."""
    found = await named(api, "/transformations", name)
    stored = await _stored_env(api, found[0]["id"]) if found else {}
    return await api.put("/transformations", given(name=name, code=code, env=_env(stored, env)))


@transformations.action(write=True, example={"env": {"REGION": "eu"}})
async def update(
    api: Api,
    id: Transformation,
    name: Name | None = None,
    code: JavaScript | None = None,
    env: Env | None = None,
    clear: Annotated[Clear, Arg("To remove: env or env.NAME.", example=["env"])] | None = None,
) -> Any:
    """Change only what is named."""
    clear = clear or []
    merging.check_clear(clear, "env", "env.NAME")
    body = given(name=name, code=code)
    if _env({}, env) or clear:
        kept = {} if "env" in clear else await _stored_env(api, id)
        for path in merging.paths_under("env", clear):
            kept = merging.without(kept, [path.removeprefix("env.")], path)
        body["env"] = _env(kept, env) or {}
    record = await api.put(f"/transformations/{id}", merging.require_change(body))
    if clear and (record.get("env") or {}).keys() - body["env"].keys():
        api.note("The API kept a variable that was to be cleared: see env.")
    return record


@transformations.action(write=True, destructive=True)
async def delete(api: Api, id: TransformationId) -> Any:
    """Delete it for good."""
    return await api.delete(f"/transformations/{id}")


# Gated although it stores nothing: it executes the caller's JavaScript on Hookdeck, and with
# `id` that code can read the stored secrets. The gate is about what a session can cause.
@transformations.action(write=True, example={"id": "flatten", "request": {"body": {"a": 1}}})
async def run(
    api: Api,
    code: JavaScript | None = None,
    id: TransformationId | None = None,
    request: Annotated[Sample, Arg("A sample: {headers, body, path}.", example={"body": {"b": 2}})]
    | None = None,
    event_id: Annotated[Id, Arg("Use this event as the sample.", example="evt_0001")] | None = None,
    env: Env | None = None,
    connection_id: Annotated[Connection, WEBHOOK_ID] | None = None,
) -> Any:
    """Try code, or a stored one, on a sample. Nothing is saved."""
    if not (code or id):
        raise ActionError("run needs code, or the id of a stored transformation.")
    sample = None
    if request or not event_id:
        headers = given(**(request or {}).get("headers", {}))
        # The API fails on a sample without a content type.
        if not any(name.lower() == "content-type" for name in headers):
            headers["content-type"] = "application/json"
        sample = {**(request or {}), "headers": headers}
    body = given(
        code=code,
        transformation_id=id,
        request=sample,
        event_id=event_id,
        env=_env({}, env),
        webhook_id=connection_id,
    )
    output = await api.put("/transformations/run", body)
    # The API answers 200 when the code throws, and "error" means only that it logged one.
    failed = output.get("log_level") == "fatal" or not output.get("request")
    if failed:
        api.note("The run failed: the code threw or returned no request. See console.")
    return {"outcome": "failed" if failed else "succeeded"} | output


def _env(stored: Json, changes: dict[str, str] | None) -> Json | None:
    return stored | given(**changes or {}) or None


async def _stored_env(api: Api, id: str) -> Json:
    """Whether the API merges `env` is unconfirmed, so every variable is sent."""
    record = await api.get(f"/transformations/{id}")
    if record.get("encrypted_env") and record.get("env") is None:
        raise ActionError(
            "Nothing was changed: the API did not return the stored variables, so a write could "
            'drop them. Use gateway_transformations update with clear=["env"] and all of env.'
        )
    return record.get("env") or {}
