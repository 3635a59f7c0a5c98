"""The demo's story, over the last two hours of a shop that sends webhooks to three customers.

Acme's endpoint answered 500 for a quarter of an hour, and has recovered. Globex's refused its
deliveries until it was disabled. Initech takes only large orders.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from hookdeck_mcp_outpost.sandbox import delivery, destinations, tenants
from hookdeck_mcp_outpost.sandbox.store import Store, stamp

_ACME = "https://acme.example.test/hooks"
_GLOBEX = "https://globex.example.test/hooks"


def stage(store: Store) -> None:
    present = datetime.now(UTC)
    _configure(store, present - timedelta(days=30))
    for step in range(40):
        minutes = 118 - 3 * step
        at = present - timedelta(minutes=minutes)
        store.failing = {_GLOBEX: ("401", '{"error":"signature mismatch"}')}
        if 10 <= minutes <= 25:
            store.failing[_ACME] = ("500", '{"error":"relation \\"orders\\" is locked"}')
        if step == 5:
            store.destination("globex", "des_globex")["disabled_at"] = stamp(at)
        order = {"order_id": f"ORD-{2000 + step}", "total": 40 + step * 37 % 600}
        for tenant_id in ("acme", "globex", "initech"):
            event = {"tenant_id": tenant_id, "topic": "order.created", "data": order}
            delivery.publish(store, {"id": f"evt_{tenant_id}_{step + 1}"} | event, at)


def _configure(store: Store, at: datetime) -> None:
    def add(tenant_id: str, id: str, topics: list[str], type: str = "webhook", **body: Any) -> None:
        destinations.add(store, tenant_id, {"id": id, "type": type, "topics": topics} | body, at)

    for tenant_id in ("acme", "globex", "initech"):
        tenants.save(store, tenant_id, {"name": tenant_id.title()}, at)
    headers = '{"x-api-key":"demo-acme-key"}'
    add("acme", "des_acme_orders", ["*"], config={"url": _ACME, "custom_headers": headers})
    add(
        "acme",
        "des_acme_invoices",
        ["invoice.paid"],
        "rabbitmq",
        config={"server_url": "mq.acme.example.test:5671", "exchange": "billing", "tls": "true"},
        credentials={"username": "outpost", "password": "demo-acme-password"},
    )
    add("globex", "des_globex", ["order.created"], config={"url": _GLOBEX})
    add(
        "initech",
        "des_initech",
        ["order.created", "order.shipped"],
        config={"url": "https://initech.example.test/hooks"},
        filter={"data": {"total": {"$gte": 500}}},
    )
    store.config["OTEL_EXPORTER_OTLP_HEADERS"] = "x-api-key=demo-telemetry-key"
