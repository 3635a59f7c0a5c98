"""Finds the header in which a source takes its key, since that may have any name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import anyio

from hookdeck_mcp import Api, ApiError, Json, is_credential_name

_MAX_OWNERS_READ = 10
_AUTH_WITH_A_HEADER = ("API_KEY", "HMAC")
_PAYLOADS = ("data", "original_event_data", "transformed_event_data")
# Set by HTTP, proxies or a well-known sender. A request with only these needs no look-up.
_FAMILIAR = re.compile(
    r"host|user-agent|connection|date|origin|referer|via|forwarded|baggage|cache-control|pragma"
    r"|transfer-encoding|idempotency-key|traceparent|tracestate|x-request-id|x-real-ip"
    r"|(?:x-)?(?:accept|content|forwarded|hookdeck|cf|cdn|sec|amzn|b3|datadog|sentry|svix|stripe"
    r"|shopify|github|gitlab|slack|twilio|paypal)(?:-.*)?"
)
_UNCHECKED = (
    "A source's auth settings were not read, so its requests' unusual headers are masked, in case "
    "one holds its key."
)

_found_in_call: WeakKeyDictionary[Api, dict[str, set[str]]] = WeakKeyDictionary()


async def secret_headers(api: Api, reply: Any) -> set[str]:
    """The headers in this reply that hold a source's key, though their names do not say so."""
    unusual: dict[str, set[str]] = defaultdict(set)
    for owner, headers in _headers_in(reply):
        if names := {name.lower() for name in headers if _is_unusual(name)}:
            unusual[owner] |= names
    if not unusual:
        return set()

    found = _found_in_call.setdefault(api, {})
    unread = [owner for owner in unusual if owner not in found]
    async with anyio.create_task_group() as group:
        for owner in unread[:_MAX_OWNERS_READ]:
            group.start_soon(_read_header_name, api, owner, found)
    if not unusual.keys() <= found.keys():
        api.note(_UNCHECKED)
    return {name for owner, names in unusual.items() for name in found.get(owner, names)}


def _is_unusual(name: str) -> bool:
    return not (_FAMILIAR.fullmatch(name.lower()) or is_credential_name(name))


def _headers_in(record: Any) -> Iterator[tuple[str, Json]]:
    """Each object of headers, with the path of the source or connection that it belongs to."""
    if not isinstance(record, dict):
        return
    for row in record.get("models") or ():
        yield from _headers_in(row)
    if "aggregation_keys" in record:  # An issue.
        yield from _headers_in((record.get("data") or {}).get("trigger_event"))
    elif "rules" in record:
        yield from _headers_in_filters(record)
    elif record.get("source_id"):
        yield from _captured_headers(f"/sources/{record['source_id']}", record)
    elif record.get("webhook_id"):
        yield from _captured_headers(f"/connections/{record['webhook_id']}", record)


def _captured_headers(owner: str, record: Json) -> Iterator[tuple[str, Json]]:
    for payload in map(record.get, _PAYLOADS):
        if isinstance(payload, dict) and isinstance(payload.get("headers"), dict):
            yield owner, payload["headers"]


def _headers_in_filters(connection: Json) -> Iterator[tuple[str, Json]]:
    source = connection.get("source") or {}
    if (source.get("config") or {}).get("auth_type") in _AUTH_WITH_A_HEADER:
        for rule in connection["rules"] or ():
            for headers in _objects_in(rule.get("headers")):
                yield f"/sources/{source['id']}", headers


def _objects_in(condition: Any) -> Iterator[Json]:
    """A filter on headers, and those under its `$or`, `$and` and `$not`."""
    if isinstance(condition, dict):
        yield {name: test for name, test in condition.items() if not name.startswith("$")}
        condition = [condition.get(operator) for operator in ("$or", "$and", "$not")]
    if isinstance(condition, list):
        for inner in condition:
            yield from _objects_in(inner)


async def _read_header_name(api: Api, owner: str, found: dict[str, set[str]]) -> None:
    try:
        path = owner
        if owner.startswith("/connections/"):
            path = f"/sources/{(await api.get(owner))['source']['id']}"
        source = await api.get(path, include="config.auth")
    except ApiError as error:
        if error.status in (404, 410):  # A deleted source's key opens nothing.
            found[owner] = set()
        return
    name = ((source.get("config") or {}).get("auth") or {}).get("header_key")
    found[owner] = {name.lower()} if name else set()
