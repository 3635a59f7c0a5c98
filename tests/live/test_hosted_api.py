"""Reads from your own Hookdeck project, with your own key: `make test-live`. It changes nothing."""

import pytest

pytestmark = pytest.mark.live

LISTED = {
    "gateway": (
        "sources",
        "destinations",
        "connections",
        "requests",
        "events",
        "attempts",
        "issues",
    ),
    "outpost": ("tenants", "events", "attempts"),
}


async def test_lists_and_records_can_be_read(agent, product):
    for tool in (f"{product}_{name}" for name in LISTED[product]):
        for row in (await agent.data(tool, "list", limit=1))["models"]:
            assert (await agent.data(tool, "get", id=row["id"]))["id"] == row["id"]


async def test_a_time_filter_is_honoured(agent, product):
    before = "created_before" if product == "gateway" else "time_before"

    assert (await agent.data(f"{product}_events", "list", **{before: "2001-01-01"}))["models"] == []


async def test_the_overview_gets_every_part(agent, product):
    assert "missing" not in await agent.data(f"{product}_investigate", "overview", since="24h")


async def test_the_latest_event_can_be_traced(agent, product):
    events = (await agent.data(f"{product}_events", "list", limit=1))["models"]
    if not events:
        pytest.skip("The project has no event.")

    assert "missing" not in await agent.data(f"{product}_investigate", "trace", id=events[0]["id"])
