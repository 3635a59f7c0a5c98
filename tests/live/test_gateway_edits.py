"""Checks what edits assume, on your own project. Each is a dry run, so it changes nothing."""

import pytest

from tests.support.process import over_stdio

pytestmark = pytest.mark.live


@pytest.fixture
async def preview(product):
    if product != "gateway":
        pytest.skip("The project is not an Event Gateway.")
    async with over_stdio("--allow-write") as writer:

        async def preview(tool, **arguments):
            return await writer.result(f"gateway_{tool}", "update", **arguments, dry_run=True)

        yield preview


async def rows(agent, tool, **arguments):
    found = (await agent.data(f"gateway_{tool}", "list", **arguments))["models"]
    if not found:
        pytest.skip(f"The project has no {tool} with {arguments}.")
    return found


async def test_a_source_without_a_secret_can_be_edited(agent, preview):
    source, *_ = await rows(agent, "sources", type="PUBLISH_API")
    config = {"custom_response": {"content_type": "text", "body": "Only a dry run"}}

    result = await preview("sources", id=source["id"], config=config)

    assert result["data"]["can_undo"]


async def test_real_rules_and_channels_could_be_put_back(agent, preview):
    results = [
        await preview("connections", id=connection["id"], clear=["rules"])
        for connection in await rows(agent, "connections")
    ]
    for trigger in (await agent.data("gateway_issue_triggers", "list"))["models"]:
        if clear := [f"channels.{name}" for name in trigger.get("channels", ())]:
            results.append(await preview("issue_triggers", id=trigger["id"], clear=clear))

    for result in results:
        assert "refuse" not in result["meta"].get("undo_impossible", ""), result["data"]["target"]


async def test_a_disabled_destination_s_connections_are_disabled(agent, preview):
    destinations = [row["id"] for row in await rows(agent, "destinations", disabled=True)]

    connections = await rows(agent, "connections", destination_id=destinations)

    assert all(connection.get("disabled_at") for connection in connections)


async def test_an_event_that_awaits_a_retry_is_counted_as_pending(agent, preview):
    event, *_ = await rows(agent, "events", attempts=">=1", next_attempt_after="+1m")

    result = await preview("connections", id=event["webhook_id"], description="Only a dry run")

    assert result["data"]["dependents"]["pending_events"] > 0
