"""An empty list shows the filters that emptied it, whichever tool it comes from."""

import pytest


@pytest.mark.parametrize(
    ("tool", "arguments", "filters"),
    [
        (
            "gateway_events",
            {"status": "failed", "attempts": 0, "connection_id": "orders", "limit": 5},
            {"status": ["FAILED"], "attempts": 0, "connection_id": ["web_orders"]},
        ),
        (
            "gateway_requests",
            {"verified": False, "created_before": "2001-01-01"},
            {"verified": False, "created_before": "2001-01-01T00:00:00Z"},
        ),
        ("gateway_connections", {"disabled": True}, {"disabled": True}),
        ("outpost_attempts", {"topic": "none"}, {"topic": ["none"]}),
        (
            "outpost_destinations",
            {"tenant_id": "acme", "type": "kafka"},
            {"tenant_id": "acme", "type": ["kafka"]},
        ),
    ],
)
async def test_an_empty_list_echoes_its_filters(world, tool, arguments, filters):
    agent = await world.agent(project="tm_outpost" if "outpost" in tool else "tm_prod")

    result = await agent.result(tool, "list", **arguments)

    assert (result["data"]["models"], result["data"]["filters"]) == ([], filters)
    assert "data.filters" in " ".join(result["meta"]["notes"])


async def test_the_echo_is_masked_before_it_is_cut(reader):
    headers = {"x-api-key": "planted", "x-note": "x" * 5000}

    text, _ = await reader.send("gateway_requests", "list", headers=headers)

    assert "x-api-key" in text
    assert "planted" not in text
    assert len(text) < 2000


async def test_a_list_with_rows_or_without_filters_has_no_echo(world, reader):
    empty = await world.agent(project="staging")

    assert "filters" not in await reader.data("gateway_events", "list", status="FAILED")
    assert "filters" not in await empty.data("gateway_events", "list")
