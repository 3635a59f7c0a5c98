"""What happens to a request: each connection's rules make an event of it, or ignore it."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from hookdeck_mcp import Json, matches_filter, timestamp
from hookdeck_mcp_gateway.sandbox.delivery import deliver
from hookdeck_mcp_gateway.sandbox.store import Store, now

_PARTS = ("body", "headers", "path", "query")


def receive(
    store: Store,
    source_id: str,
    body: Any,
    *,
    headers: Json | None = None,
    at: datetime | None = None,
    rejection_cause: str | None = None,
    only: Sequence[str] | None = None,
) -> Json:
    """A request arrives. `only` limits it to those connections, as a replay can."""
    at, source = at or now(), store.get("sources", source_id)
    data = {
        "path": "/",
        "query": "",
        "parsed_query": {},
        "headers": {"content-type": "application/json"} | (headers or {}),
        "body": body,
        "is_large_payload": False,
    }
    if source["disabled_at"]:
        rejection_cause = "SOURCE_DISABLED"
    elif not store.all("connections", source_id=source_id):
        rejection_cause = "NO_CONNECTION"
    request = store.add(
        "requests",
        at,
        source_id=source_id,
        verified=source["authenticated"] and rejection_cause != "VERIFICATION_FAILED",
        original_event_data_id=store.add("payloads", at, data=data)["id"],
        rejection_cause=rejection_cause,
        status="rejected" if rejection_cause else "accepted",
        ingested_at=timestamp(at),
        events_count=0,
        cli_events_count=0,
        ignored_count=0,
    )
    if not rejection_cause:
        route(store, request, at, only)
    return request


def route(store: Store, request: Json, at: datetime, only: Sequence[str] | None) -> list[Json]:
    """Offer a request to its source's connections, and return the events made."""
    data = store.get("payloads", request["original_event_data_id"])["data"]
    events = []
    for connection in store.all("connections", source_id=request["source_id"]):
        if only is not None and connection["id"] not in only:
            continue
        outcome = _apply_rules(store, request, connection, data, at)
        if outcome is None:
            events.append(_create_event(store, request, connection, at))
        elif outcome:
            request["ignored_count"] += 1
            ids = {"webhook_id": connection["id"], "request_id": request["id"]}
            store.add("ignored_events", at, **ids, **outcome)
    return events


def _apply_rules(
    store: Store, request: Json, connection: Json, data: Json, at: datetime
) -> Json | None:
    """Why the connection ignores the request. The API documents no cause for a duplicate."""
    if connection["disabled_at"]:
        return {"cause": "DISABLED", "meta": None}
    for rule in connection["rules"]:
        if rule["type"] == "filter":
            tested = [part for part in _PARTS if rule.get(part) is not None]
            if unmet := [part for part in tested if not matches_filter(rule[part], data[part])]:
                return {"cause": "FILTERED", "meta": unmet}
        elif rule["type"] == "transform":
            id = rule["transformation_id"]
            if _throws(store, id, request, connection, data, at):
                return {"cause": "TRANSFORMATION_FAILED", "meta": {"transformation_id": id}}
        elif rule["type"] == "deduplicate" and _is_duplicate(store, connection, rule, data, at):
            return {}
    return None


def _throws(
    store: Store, id: str, request: Json, connection: Json, data: Json, at: datetime
) -> bool:
    payloads, message = store.throws.get(id, (None, ""))
    throws = payloads is not None and matches_filter(payloads, data["body"])
    store.add(
        "executions",
        at,
        transformation_id=id,
        webhook_id=connection["id"],
        original_event_data_id=request["original_event_data_id"],
        log_level="fatal" if throws else "info",
        logs=[{"type": "error", "message": message}] if throws else [],
    )
    return throws


def _is_duplicate(store: Store, connection: Json, rule: Json, data: Json, at: datetime) -> bool:
    values = [_field(data, path) for path in rule.get("include_fields") or _PARTS]
    key = json.dumps([connection["id"], values])
    if key in store.seen and at - store.seen[key] < timedelta(milliseconds=rule["window"]):
        return True
    store.seen[key] = at
    return False


def _field(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _create_event(store: Store, request: Json, connection: Json, at: datetime) -> Json:
    request["events_count"] += 1
    event = store.add(
        "events",
        at,
        webhook_id=connection["id"],
        source_id=connection["source_id"],
        destination_id=connection["destination_id"],
        request_id=request["id"],
        event_data_id=request["original_event_data_id"],
        status="HOLD",
        attempts=0,
        response_status=None,
        error_code=None,
        last_attempt_at=None,
        next_attempt_at=None,
        successful_at=None,
        cli_id=None,
    )
    if not connection["paused_at"] or timestamp(at) < connection["paused_at"]:
        delay = sum(rule["delay"] for rule in connection["rules"] if rule["type"] == "delay")
        deliver(store, event, "INITIAL", at + timedelta(milliseconds=delay))
    return event
