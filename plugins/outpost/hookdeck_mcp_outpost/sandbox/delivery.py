"""What happens to a published event."""

from datetime import datetime
from fnmatch import fnmatchcase

from hookdeck_mcp import Json, matches_filter
from hookdeck_mcp_outpost.sandbox.catalogue import target_of
from hookdeck_mcp_outpost.sandbox.store import Store, invalid, stamp


def publish(store: Store, body: Json, at: datetime | None = None) -> Json:
    if not isinstance(body.get("data"), dict):
        raise invalid("data is required")
    if store.topics and body.get("topic") not in store.topics:
        raise invalid(f"topic is {'invalid' if body.get('topic') else 'required'}")
    event = {
        "id": body.get("id") or store.new_id("evt"),
        "tenant_id": body["tenant_id"],
        "topic": body.get("topic", ""),
        "time": stamp(at),
        "eligible_for_retry": body.get("eligible_for_retry", True),
        "data": body["data"],
    } | ({"metadata": body["metadata"]} if body.get("metadata") else {})
    matched = [
        destination
        for destination in store.destinations_of(event["tenant_id"])
        if body.get("destination_id", destination["id"]) == destination["id"]
        and not destination["disabled_at"]
        and admits(destination, event)
    ]
    ids = [destination["id"] for destination in matched]
    duplicate = event["id"] in store.events
    if matched and not duplicate:
        store.events[event["id"]] = event | {"matched_destination_ids": ids}
        for destination in matched:
            attempt(store, event, destination, at)
    return {"id": event["id"], "duplicate": duplicate, "destination_ids": ids}


def admits(destination: Json, event: Json) -> bool:
    subscribed = any(fnmatchcase(event["topic"], topic) for topic in destination["topics"])
    return subscribed and matches_filter(destination.get("filter") or {}, event)


def attempt(
    store: Store, event: Json, destination: Json, at: datetime | None = None, number: int = 1
) -> None:
    failure = store.failing.get(target_of(destination))
    code, body = failure or ("200" if destination["type"] == "webhook" else "OK", "ok")
    id = store.new_id("atm")
    store.attempts[id] = {
        "id": id,
        "tenant_id": event["tenant_id"],
        "event_id": event["id"],
        "destination_id": destination["id"],
        "destination_type": destination["type"],
        "topic": event["topic"],
        "status": "failed" if failure else "success",
        "code": code,
        "time": stamp(at),
        "attempt_number": number,
        "manual": number > 1,
        "response_data": {"status": int(code), "body": body}
        if code.isdecimal()
        else {"error": body},
    }
