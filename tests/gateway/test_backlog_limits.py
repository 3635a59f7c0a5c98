"""Which limit a backlog blames, and which depth its trend shows."""

import json

import httpx
import pytest

from hookdeck_mcp import timestamp
from tests.support.verdicts import ago


def queue_burst(stage, **fields):
    for _ in range(30):
        stage.send(at=10)
    for event in stage.store.all("events"):
        event |= {"status": "QUEUED", "attempts": 0, "response_status": None, **fields}


@pytest.mark.parametrize(
    ("policy", "project_limit", "reason"),
    [
        (None, 5, "project rate limit"),
        ({"rate": 1000, "period": "second"}, 5, "project rate limit"),
        ({"rate": 2, "period": "second"}, 5, "rate limit"),
        (None, 500, "unknown"),
        (None, None, "unknown"),
    ],
)
async def test_a_burst_above_the_project_s_throughput_is_explained(
    world, stage, policy, project_limit, reason
):
    stage.connect("crm", **({"delivery_policy": policy} if policy else {}))
    world.sandbox.platform.projects["tm_stage"]["max_events_per_second"] = project_limit
    queue_burst(stage)

    (row,) = (await stage.investigate("backlog"))["destinations"]

    assert row["reason"] == reason


async def test_a_group_s_limit_is_blamed_when_it_is_the_tighter(stage):
    groups = {"key": "body.customer", "rate": 1, "rate_period": "minute"}
    stage.connect("crm", delivery_policy={"rate": 1000, "period": "second", "groups": groups})
    queue_burst(stage, delivery_group="acme")

    result = await stage.agent.result("gateway_investigate", "backlog")

    (row,) = result["data"]["destinations"]
    assert (row["rate_limit"], row["limited_by"]) == ("1000 (second)", "group")
    assert row["group_rate_limit"] == "1 (minute) for each body.customer"
    assert row["delivery_groups"] == [{"group": "acme", "queued": 30}]
    assert "untrusted" in json.dumps(result["meta"])


async def test_a_steady_hold_is_steady_though_the_queue_depth_leaves_it_out(world, stage):
    stage.connect("crm")["paused_at"] = timestamp(ago(300))
    stage.send_each_minute(200, until=180)
    row = {"dimensions": {"destination_id": "des_crm"}, "metrics": {"max_depth": 1}}
    depths = {"data": [row | {"time_bucket": timestamp(ago(30))}]}
    world.answer("GET /metrics/queue-depth", httpx.Response(200, json=depths))

    (row,) = (await stage.investigate("backlog"))["destinations"]

    assert (row["depth"], row["direction"]) == (20, "steady")
