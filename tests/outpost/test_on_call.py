"""Investigating and recovering."""

import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from hookdeck_mcp_outpost import redelivery
from hookdeck_mcp_outpost.sandbox import delivery, destinations, tenants
from tests.support.world import follow

OUTAGE = {"destination_id": "des_acme_orders", "time_after": "1h"}
FAILED = [f"evt_acme_{number}" for number in range(32, 38)]


def add_customer(store, id, failures=0, minutes_ago=10):
    at = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    tenants.save(store, id, at=at)
    url = f"https://{id}.example.test"
    body = {"id": "main", "type": "webhook", "topics": "*", "config": {"url": url}}
    destination = destinations.add(store, id, body, at)
    store.failing = {url: ("connection_refused", "x" * 3000)} if failures else {}
    for _ in range(failures or 1):
        delivery.publish(store, {"tenant_id": id, "topic": "invoice.paid", "data": {}}, at)
    store.failing = {}
    return destination


async def test_the_overview_finds_the_outage_and_the_disabled_destination(world, managed):
    failing, disabled = (await managed.data("outpost_investigate", "overview"))["findings"]

    assert (failing["tenant_id"], failing["cause"]) == ("acme", "HTTP 500")
    assert (failing["failed_attempts"], failing["delivered_since"]) == (6, 3)
    assert "is locked" in failing["response"]["response_data"]["body"]
    await follow(managed, disabled["next"])
    assert world.outpost().destination("globex", "des_globex")["disabled_at"] is None


async def test_read_only_suggestions_are_reads(world):
    agent = await world.agent(project="tm_outpost")

    findings = (await agent.data("outpost_investigate", "overview"))["findings"]

    for finding in findings:
        assert (await follow(agent, finding["next"]))["models"][0]["status"] == "failed"


async def test_a_healthy_project_says_so_and_missing_data_does_not(world, managed):
    add_customer(world.outpost("tm_outpost_stage"), "calm")

    async def status(action, **arguments):
        answer = await managed.data(
            "outpost_investigate", action, project="tm_outpost_stage", **arguments
        )
        return answer["status"]

    assert [await status("overview"), await status("tenant", id="calm")] == ["healthy"] * 2
    world.answer("GET /tenants/calm/destinations", 403, times=1)
    assert await status("overview") == "unknown"
    world.answer("GET /metrics/attempts", 403)
    assert await status("tenant", id="calm") == "unknown"


async def test_a_long_disabled_destination_is_found_without_a_list_of_tenants(world, self_hosted):
    store = world.outpost("self-hosted")
    for number in range(30):
        add_customer(store, f"calm{number}")
    add_customer(store, "gone", 2, minutes_ago=5000)["disabled_at"] = "2026-01-01T00:00:00Z"

    result = await (await self_hosted()).result("outpost_investigate", "overview")

    assert [finding["tenant_id"] for finding in result["data"]["findings"]] == ["gone"]
    assert "only the 11 likeliest were checked" in " ".join(result["meta"]["notes"])


async def test_many_failing_tenants_are_ranked_within_the_limits(world, managed):
    for number in range(1, 61):
        add_customer(world.outpost(), f"t{number}", failures=number)
    rounds = world.count_rounds()

    text, _ = await managed.send("outpost_investigate", "overview")

    answer = json.loads(text)["data"]
    shown = [finding["failed_attempts"] for finding in answer["findings"]]
    assert shown == list(range(60, 60 - len(shown), -1))
    assert answer["left_out"] == {"delivery_failures": 61 - len(shown)}
    assert len(text.encode()) <= 4000
    assert len(rounds) <= 20
    assert max(rounds) <= 4


async def test_a_trace_leads_to_the_retry(world, managed):
    trace = await managed.data("outpost_investigate", "trace", id=FAILED[0])

    await follow(managed, trace["destinations"][0]["next"])

    row = (await managed.data("outpost_investigate", "trace", id=FAILED[0]))["destinations"][0]
    assert row["status"] == "success"
    assert [attempt["result"] for attempt in row["attempts"]] == ["HTTP 500", "HTTP 200"]


async def test_retrying_goes_on_where_it_stopped_and_repeats_nothing(world, managed):
    world.outpost().failing["https://acme.example.test/hooks"] = "500", "still down"

    first = await managed.data("outpost_events", "retry_failed", **OUTAGE, limit=4)
    second = await follow(managed, first["next"])

    assert (first["retried"], first["not_reached"]) == (FAILED[:4], 2)
    assert (second["retried"], second["not_reached"]) == (FAILED[4:], 0)
    assert [request.body["event_id"] for request in world.writes] == FAILED


async def test_a_second_run_skips_what_the_first_delivered(managed):
    await managed.data("outpost_events", "retry_failed", **OUTAGE)

    again = await managed.data("outpost_events", "retry_failed", **OUTAGE)

    assert (again["retried"], again["already_delivered"]) == ([], FAILED)


async def test_retrying_reports_progress(managed):
    seen = []

    async def on_progress(done, total, message):
        seen.append((done, total))

    arguments = {"action": "retry_failed"} | OUTAGE
    await managed.client.call_tool("outpost_events", arguments, progress_handler=on_progress)

    assert seen == [(done, 6) for done in range(1, 7)]


async def test_a_fault_on_the_way_leaves_an_exact_account(world, managed):
    accepted = httpx.Response(202, json={"success": True})
    world.answer("POST /retry", accepted, 400, httpx.ReadError("reset"), times=3)

    first = await managed.data("outpost_events", "retry_failed", **OUTAGE)
    second = await follow(managed, first["next"])

    assert first["retried"] == FAILED[:1]
    assert first["refused"] == [{"event_id": FAILED[1], "reason": "Planted fault"}]
    assert (first["outcome_unknown"], first["not_reached"]) == (FAILED[2:3], 3)
    assert second["retried"] == FAILED[3:]


async def test_retrying_stops_before_the_timeout(world, monkeypatch):
    monkeypatch.setattr(redelivery, "PAUSE_SECONDS", 0.4)
    world.outpost()
    agent = await world.agent(project="tm_outpost", allow_write=True, timeout=1.5)

    done = await agent.data("outpost_events", "retry_failed", **OUTAGE)

    assert done["not_reached"] == 6 - len(world.writes) > 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"destination_id": "des_globex", "time_after": "3h"}, "the destination is disabled"),
        ({"destination_id": "main", "time_after": "1h"}, "Give tenant_id"),
        (OUTAGE | {"next": "evt_other"}, "not a cursor"),
    ],
)
async def test_nothing_is_retried_when_it_cannot_go_right(world, managed, arguments, words):
    for id in ("one", "two"):
        add_customer(world.outpost(), id, failures=1)

    assert words in await managed.error("outpost_events", "retry_failed", **arguments)
    assert not world.writes


async def test_a_destination_that_delivers_again_is_told_from_one_that_fails(world, managed):
    add_customer(world.outpost(), "down", failures=3)

    for tenant, kind in (("acme", "recovered"), ("down", "failing")):
        answer = await managed.data("outpost_investigate", "tenant", id=tenant)
        assert (answer["status"], answer["destinations"][0]["kind"]) == ("problems", kind)
