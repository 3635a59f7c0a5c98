"""Records as the API shows them."""

from hookdeck_mcp import Json
from hookdeck_mcp_gateway.sandbox.store import Store

# Kept on records so that lists can filter by them, but no part of the API's replies.
_HIDDEN = {
    "connections": ("source_id", "destination_id"),
    "requests": ("status", "bulk_retry_id"),
    "events": ("issue_id", "bulk_retry_id"),
    "ignored_events": ("updated_at",),
    "issues": ("issue_trigger_id",),
    "jobs": ("remaining",),
}


def view(store: Store, kind: str, record: Json, include: str | None = None) -> Json:
    shown = {key: value for key, value in record.items() if key not in _HIDDEN.get(kind, ())}
    if kind in ("sources", "destinations") and include != "config.auth":
        shown["config"] = {key: value for key, value in record["config"].items() if key != "auth"}
    elif kind == "connections":
        for end in ("source", "destination"):
            shown[end] = view(store, f"{end}s", store.get(f"{end}s", record[f"{end}_id"]))
    elif kind == "requests" and include == "data":
        shown["data"] = payload(store, record)
    elif kind == "events" and include == "data":
        destination = store.tables["destinations"].get(record["destination_id"], {"config": {}})
        target = {"url": destination["config"].get("url", ""), "method": "POST"}
        shown["data"] = target | payload(store, record)
    elif kind == "executions" and include == "data":
        for side in ("original", "transformed"):
            id = record[f"{side}_event_data_id"]
            shown[f"{side}_event_data"] = id and store.get("payloads", id)["data"]
    elif kind == "issues" and include == "data":
        reference = record["reference"]
        event = store.get("events", reference["event_id"])
        shown["data"] = {
            "trigger_event": view(store, "events", event, "data"),
            "trigger_attempt": store.get("attempts", reference["attempt_id"]),
        }
    return shown


def payload(store: Store, record: Json) -> Json:
    """Of a request or an event."""
    id = record.get("event_data_id") or record["original_event_data_id"]
    data: Json = store.get("payloads", id)["data"]
    return data
