"""What several investigations look up, and how they word it."""

from collections.abc import Iterable

from hookdeck_mcp import Api, Json, Report, given
from hookdeck_mcp_gateway.arguments.names import MAX_PAGE, full_name

RESPONSE_NOT_STORED = "NOT_AVAILABLE_YET"
"""An attempt's `body` until Hookdeck has stored the destination's response."""


def cause_of(record: Json) -> str | None:
    """Why an event's last attempt, or an attempt, failed. Metrics may give 0 or "" for none."""
    status = int(record.get("response_status") or 0)
    if status and not 200 <= status < 300:
        return f"HTTP {status}"
    return record.get("error_code") or None


def event_link(api: Api, event_id: str) -> str | None:
    if api.project is None:
        return None
    return f"https://dashboard.hookdeck.com/events/{event_id}?team_id={api.project.id}"


def label(id: str, records: dict[str, Json]) -> Json:
    """An id, with its name if that was fetched."""
    return {"id": id, "name": full_name(records[id])} if id in records else {"id": id}


def by_id(page: Json | None) -> dict[str, Json]:
    return {record["id"]: record for record in page["models"]} if page else {}


async def records(api: Api, path: str, ids: Iterable[str | None]) -> Json | None:
    """The page of exactly these records. Asking for none would return all."""
    wanted = list(dict.fromkeys(filter(None, ids)))
    if not wanted:
        return None
    disabled = None if path == "/transformations" else True
    page: Json = await api.get(path, id=wanted, disabled=disabled, limit=MAX_PAGE)
    return page


async def latest_attempts(api: Api, event_id: str, limit: int) -> list[Json]:
    """Newest first. If the newest failed, it has the destination's response."""
    page = await api.get(
        "/attempts", event_id=event_id, order_by="created_at", dir="desc", limit=limit
    )
    attempts: list[Json] = page["models"]
    if attempts and attempts[0].get("status") == "FAILED" and "body" not in attempts[0]:
        attempts[0] = await api.get(f"/attempts/{attempts[0]['id']}")
    return attempts


def response_of(attempt: Json) -> Json:
    return given(
        attempt_id=attempt["id"],
        status=attempt.get("response_status"),
        error_code=attempt.get("error_code"),
        body=Report.sample(attempt.get("body")),
    )
