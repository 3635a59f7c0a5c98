"""What a dry run would touch."""

from hookdeck_mcp import Api, Impact, Json, Report, next_cursor
from hookdeck_mcp_gateway.filters import PENDING
from hookdeck_mcp_gateway.names import MAX_PAGE, full_name, named


async def current(api: Api, path: str, arguments: Json, **query: str) -> Json | None:
    """The record that an update, or an upsert by name, is about."""
    if "id" in arguments:
        id = arguments["id"]
    elif found := await named(api, path, arguments["name"], source_id=arguments.get("source_id")):
        id = found[0]["id"]
    else:
        return None
    record: Json = await api.get(f"{path}/{id}", **query)
    return record


async def of_connection(api: Api, arguments: Json) -> Impact:
    connection = await current(api, "/connections", arguments)
    if connection is None:
        return Impact(None)
    return Impact(connection, await _dependents(api, {"webhook_id": connection["id"]}))


async def of_end(kind: str, api: Api, arguments: Json) -> Impact:
    """For a source or a destination."""
    record = await current(api, f"/{kind}s", arguments, include="config.auth")
    if record is None:
        return Impact(None)
    return Impact(record, await _dependents(api, {f"{kind}_id": record["id"]}))


async def of_transformation(api: Api, arguments: Json) -> Impact:
    record = await current(api, "/transformations", arguments)
    if record is None:
        return Impact(None)
    page = await api.get("/connections", disabled=True, limit=MAX_PAGE)
    users = [
        connection
        for connection in page["models"]
        if any(
            rule.get("transformation_id") == record["id"] for rule in connection.get("rules") or ()
        )
    ]
    return Impact(record, _connections(api, page | {"models": users}))


async def of_issue(api: Api, arguments: Json) -> Impact:
    return Impact(await current(api, "/issues", arguments))


async def of_issue_trigger(api: Api, arguments: Json) -> Impact:
    return Impact(await current(api, "/issue-triggers", arguments))


async def _dependents(api: Api, scope: Json) -> Json:
    report = Report(api)
    parts = {
        "pending_events": api.get("/bulk/events/cancel/plan", query=scope | {"status": PENDING})
    }
    if "webhook_id" not in scope:
        parts["connections"] = api.get("/connections", **scope, disabled=True, limit=MAX_PAGE)
    found = await report.fetch(**parts)
    dependents = _connections(api, found["connections"]) if found.get("connections") else {}
    if found["pending_events"]:
        dependents["pending_events"] = found["pending_events"].get("estimated_count")
    return dependents | ({"missing": report.missing} if report.missing else {})


def _connections(api: Api, page: Json) -> Json:
    if next_cursor(page):
        api.note(f"Only the first {MAX_PAGE} connections were checked, so more may depend on it.")
    return {"connections": [{"id": row["id"], "name": full_name(row)} for row in page["models"]]}
