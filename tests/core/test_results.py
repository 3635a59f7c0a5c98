import json

import pytest

from hookdeck_mcp.testing import connect
from hookdeck_mcp_gateway import plugin as gateway
from hookdeck_mcp_outpost import plugin as outpost


async def test_a_result_is_one_block_of_compact_json_that_names_its_project(reader):
    result = await reader.client.call_tool("gateway_sources", {"action": "get", "id": "stripe"})

    (block,) = result.content
    envelope = json.loads(block.text)
    assert result.structured_content is None
    assert block.text == json.dumps(envelope, separators=(",", ":"))
    assert envelope["meta"] == {"active_project_id": "tm_prod", "active_project_name": "production"}


async def test_list_rows_are_slim_and_get_is_whole(reader):
    (row,) = (await reader.data("gateway_connections", "list", name="vip"))["models"]
    whole = await reader.data("gateway_connections", "get", id="vip")
    events, _ = await reader.send("gateway_events", "list")

    assert row["source"] == {"id": "src_shopify", "name": "shopify", "type": "SHOPIFY"}
    assert None not in row.values()
    assert whole["paused_at"] is None
    assert "url" in whole["source"]
    assert len(json.loads(events)["data"]["models"]) == 20
    assert len(events) < 10_000


@pytest.mark.parametrize("budget", [2000, 24_000])
async def test_cursors_yield_every_large_row_exactly_once(world, budget):
    agent, store = await world.agent(max_result_bytes=budget), world.gateway()
    for payload in store.all("payloads"):
        payload["data"]["body"] = {"text": "x" * 50_000}

    ids, cursor = [], None
    while True:
        text, _ = await agent.send(
            "gateway_events", "list", status="FAILED", include="data", limit=250, next=cursor
        )
        assert len(text.encode()) <= budget
        result = json.loads(text)
        assert result["meta"]["truncated"]
        ids += [row["id"] for row in result["data"]["models"]]
        if not (cursor := result["data"]["pagination"].get("next")):
            break

    assert sorted(ids) == [event["id"] for event in store.all("events", status="FAILED")]


async def test_a_huge_record_is_cut_and_says_how_to_read_the_rest(world, reader):
    world.gateway().get("payloads", "edt_0001")["data"]["body"] = {"items": ["é" * 500] * 5000}

    text, _ = await reader.send("gateway_events", "get", id="evt_0001")

    result = json.loads(text)
    assert len(text.encode()) <= 24_000
    assert result["data"]["status"] == "SUCCESSFUL"
    assert "more items]" in result["data"]["data"]["body"]["items"][-1]
    assert "gateway_events raw_body" in result["meta"]["notes"][-1]


@pytest.mark.parametrize(
    ("tool", "arguments", "marked"),
    [
        ("gateway_events", {"action": "get", "id": "evt_0001"}, True),
        ("gateway_events", {"action": "raw_body", "id": "evt_0001"}, True),
        ("gateway_attempts", {"action": "list"}, True),
        ("gateway_issues", {"action": "get", "id": "iss_0001"}, True),
        ("gateway_events", {"action": "list"}, False),
        ("outpost_events", {"action": "list", "project": "outbound"}, True),
        ("outpost_metrics", {"action": "events", "project": "outbound"}, False),
    ],
)
async def test_what_strangers_wrote_is_marked(reader, tool, arguments, marked):
    notes = (await reader.result(tool, **arguments))["meta"].get("notes", [])

    assert any("untrusted" in note for note in notes) == marked


async def test_the_demo_says_so_in_every_result_and_touches_no_credential(home, monkeypatch):
    monkeypatch.setenv("HOOKDECK_OUTPOST_URL", "http://127.0.0.1:9")

    async with connect(gateway, outpost) as agent:
        texts = [
            (await agent.send("gateway_sources", "list"))[0],
            (await agent.send("gateway_sources", "get", id="none"))[0],
            (await agent.send("gateway_help"))[0],
            (await agent.send("hookdeck_login", reauth=True))[0],
            json.dumps(await agent.result("outpost_topics", "list", project="outbound")),
        ]

    assert all("Demo data" in text for text in texts)
    assert not (home / ".config").exists()
