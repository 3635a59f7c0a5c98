"""What the investigations all look up, and how they word it."""

from collections.abc import Awaitable
from typing import Any

from hookdeck_mcp import Api, Json, Report, Window, given

ROOM = 3500


def counts(
    report: Report, part: str, window: Window, dimensions: list[str], **query: Any
) -> Awaitable[list[Json]]:
    """Rows of attempt metrics, each with `count` and `failed_count`."""
    return report.metrics(
        part,
        "/metrics/attempts",
        time=window.bounds(),
        measures=["count", "failed_count"],
        dimensions=dimensions,
        **query,
    )


def cause_of(code: object) -> str:
    """An attempt's `code` is an HTTP status, or a word such as connection_refused."""
    return f"HTTP {code}" if str(code).isdecimal() else str(code or "unknown")


def label(id: str, destination: Json | None) -> Json:
    """A destination has no name, so it is shown with its type and target where those are known."""
    known = destination or {}
    return given(id=id, type=known.get("type"), target=known.get("target") or None)


def response_of(attempt: Json) -> Json:
    return given(
        event_id=attempt["event_id"],
        attempt_id=attempt["id"],
        response_data=Report.sample(attempt.get("response_data")),
    )


def after_disabling(api: Api, tenant_id: str, id: str) -> Json | None:
    """Enable it if that is allowed, or else look at why it was disabled."""
    return api.suggest("destinations.enable", tenant_id=tenant_id, id=id) or api.suggest(
        "attempts.list", tenant_id=tenant_id, destination_id=id, include=["response_data"], limit=3
    )
