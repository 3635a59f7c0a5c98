from datetime import datetime

import httpx
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


async def test_a_change_is_one_line_without_its_payload(writer, audit_lines):
    await writer.data("gateway_sources", "list")
    await writer.data(
        "gateway_sources",
        "update",
        id="stripe",
        description="private words",
        config={"auth": {"webhook_secret_key": "private-secret"}},
    )

    (line,) = audit_lines()
    assert datetime.fromisoformat(line.pop("time")).tzinfo
    assert line == {
        "caller": "local",
        "project": "tm_prod",
        "tool": "gateway_sources",
        "action": "update",
        "target": {"id": "src_stripe"},
        "outcome": "ok",
    }


async def test_each_outcome_is_told_apart(world, reader, writer, audit_lines):
    world.answer("POST /events/evt_0002/retry", httpx.ReadError("reset"))

    await reader.data("gateway_connections", "pause", id="vip")
    await reader.error("gateway_events", "retry", id='evt_1"\n{"forged":1}')
    await writer.error("gateway_events", "retry", id="evt_none")
    await writer.error("gateway_events", "retry", id="evt_0002")
    await writer.data("gateway_sources", "delete", id="stripe", dry_run=True)
    await writer.data("outpost_tenants", "token", id="acme", project="outbound")

    outcomes = [line["outcome"] for line in audit_lines()]
    assert outcomes == ["ok", "refused", "failed", "unknown", "dry_run", "ok"]


async def test_a_span_carries_the_action_and_an_error_status(reader):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)

    await reader.data("gateway_sources", "list")
    await reader.error("gateway_sources", "get", id="src_none")
    exporter.shutdown()  # The provider stays for the rest of the process.

    spans = [span for span in exporter.get_finished_spans() if "hookdeck.action" in span.attributes]
    assert [(s.name, s.attributes["hookdeck.action"], s.status.is_ok) for s in spans] == [
        ("tools/call gateway_sources", "list", True),
        ("tools/call gateway_sources", "get", False),
    ]
