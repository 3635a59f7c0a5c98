"""One Outpost's records, and its ways of refusing."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

from hookdeck_mcp import Json, timestamp
from hookdeck_mcp.sandbox import Refused

NO_ROUTE = "404 page not found"
DEFAULTS = {
    "TOPICS": "order.created,order.shipped,invoice.paid",
    "MAX_RETRY_LIMIT": "10",
    "RETRY_SCHEDULE": "",
    "ALERT_AUTO_DISABLE_DESTINATION": "true",
    "OTEL_EXPORTER_OTLP_HEADERS": "",
}


def stamp(at: datetime | None = None) -> str:
    return timestamp(at or datetime.now(UTC))


def refusal(status: int, message: str, data: list[str] | Json | None = None) -> Refused:
    return Refused(
        status, {"status": status, "message": message} | ({"data": data} if data else {})
    )


def invalid(reason: str) -> Refused:
    return refusal(422, "validation error", [reason])


@dataclass
class Store:
    self_hosted: bool = False
    """Such a server is imitated without RediSearch, so it cannot list tenants."""
    healthy: bool = True
    tenants: dict[str, Json] = field(default_factory=dict)
    destinations: dict[tuple[str, str], Json] = field(default_factory=dict)
    """By tenant and id."""
    events: dict[str, Json] = field(default_factory=dict)
    attempts: dict[str, Json] = field(default_factory=dict)
    failing: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The code and body with which a target, such as a webhook's URL, answers for now."""
    config: Json = field(default_factory=DEFAULTS.copy)
    custom_domain: Json = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    @property
    def topics(self) -> list[str]:
        return [topic for topic in self.config["TOPICS"].split(",") if topic]

    def new_id(self, prefix: str) -> str:
        self._counts[prefix] += 1
        return f"{prefix}_{self._counts[prefix]:04}"

    def tenant(self, id: str) -> Json:
        if id not in self.tenants:
            raise refusal(404, "tenant not found")
        return self.tenants[id]

    def destinations_of(self, tenant_id: str) -> list[Json]:
        return [row for (owner, _), row in self.destinations.items() if owner == tenant_id]

    def destination(self, tenant_id: str, id: str) -> Json:
        self.tenant(tenant_id)
        if (tenant_id, id) not in self.destinations:
            raise Refused(404, NO_ROUTE)
        return self.destinations[tenant_id, id]
