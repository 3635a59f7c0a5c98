"""What `overview` and `backlog` both advise about a paused connection."""

from datetime import UTC, datetime, timedelta

from hookdeck_mcp import Api, Json, given
from hookdeck_mcp_gateway.investigation.deliveries import Deliveries
from hookdeck_mcp_gateway.investigation.shapes import Connection

# The shortest retention of any plan is three days.
_NEAR_RETENTION = timedelta(days=2)


def advice(api: Api, connection: Connection, deliveries: Deliveries, failing: bool | None) -> Json:
    """The fields of `Unpausing`, and the calls. `failing` is None when that is not known."""
    destination_id = connection.destination.id
    unpause = api.suggest("connections.unpause", id=connection.id)
    fields = given(
        caution="The pause may be deliberate. Ask before you unpause.",
        warning=_retention_warning(connection),
    )
    if failing is False:
        return fields | given(next=unpause)
    evidence = api.suggest("events.list", destination_id=destination_id, status="FAILED,SUCCESSFUL")
    first = deliveries.probe(deliveries.failures(destination_id)) if failing else None
    return fields | given(destination_failing=failing, next=first or evidence, then=unpause)


def _retention_warning(connection: Connection) -> str | None:
    if not connection.paused_at or datetime.now(UTC) - connection.paused_at < _NEAR_RETENTION:
        return None
    return "Held events are removed undelivered when retention ends: 3, 7 or 30 days, by plan."
