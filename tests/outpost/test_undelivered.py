"""`outpost_investigate undelivered`."""

import json
from datetime import timedelta

import pytest

from hookdeck_mcp_outpost.log import failed, reader
from hookdeck_mcp_outpost.sandbox import delivery
from tests.outpost.fleet import Hook, ago, follow_to_the_end


async def undelivered(agent, **arguments):
    return await agent.data("outpost_investigate", "undelivered", **arguments)


async def test_it_tells_what_failed_from_what_was_never_attempted(store, operator, hook):
    sibling = Hook(store, "shop", "sibling")
    oldest, arrived, _ = hook.outage(3, at=ago(days=20), code="500")
    hook.retry([arrived])
    hook.drop(at=ago(days=1))
    sibling.drop(at=ago(days=2))
    Hook(store, "other", hook.id).outage(2, code="timeout")
    hook.outage(at=ago(days=31))

    answer = await undelivered(operator)

    assert (answer["undelivered"], answer["failed"], answer["never_attempted"]) == (6, 4, 2)
    assert "lower_bound" not in answer
    assert [
        (row["tenant_id"], row["failed"], row["never_attempted"], row["cause"])
        for row in answer["destinations"]
    ] == [("shop", 2, 1, "HTTP 500"), ("other", 2, 0, "timeout"), ("shop", 0, 1, "never attempted")]
    assert answer["destinations"][0]["oldest"]["event_id"] == oldest
    for only, total in [
        ({"tenant_id": "shop"}, 4),
        ({"destination_id": hook.id}, 5),
        ({"tenant_id": "shop", "destination_id": hook.id}, 3),
        ({"since": "36h"}, 3),
        ({"since": "40d"}, 7),
    ]:
        assert (await undelivered(operator, **only))["undelivered"] == total


async def test_a_failed_retry_of_an_event_that_had_arrived_is_no_loss(operator, hook):
    arrived = hook.publish()
    hook.fail()
    hook.retry(arrived, manual=True)

    assert (await undelivered(operator))["undelivered"] == 0


async def test_a_late_attempt_from_before_the_window_hides_no_loss(store, operator, hook):
    Hook(store, "shop", "sibling")
    store.stalled.add(hook.id)
    hook.publish(at=ago(minutes=70))
    delivery.resume(store, ago(minutes=50))
    hook.drop(at=ago(minutes=40))

    assert (await undelivered(operator, since="1h"))["never_attempted"] == 1


async def test_metrics_lead_to_one_loss_among_many_events(
    world, store, operator, hook, monkeypatch
):
    monkeypatch.setattr(reader.Reader, "event_page_size", 10)
    Hook(store, "shop", "sibling")
    for hours in range(1, 700, 3):
        hook.publish(at=ago(hours=hours))
    (lost,) = hook.drop(at=ago(days=9))
    store.stalled.add(hook.id)
    hook.publish(at=ago(days=20))
    delivery.resume(store, ago(days=19))

    answer = await undelivered(operator)

    assert (answer["undelivered"], answer["destinations"][0]["oldest"]["event_id"]) == (1, lost)
    (listing,) = [request for request in world.sent if request.path == "/events"]
    assert len(json.loads(listing.reply)["models"]) < 10


async def test_counts_settle_only_what_automatic_retries_repaired(
    world, store, operator, hook, monkeypatch
):
    monkeypatch.setattr(failed, "_AFFORDABLE_ON_MANAGED", 5)
    hook.retry(hook.outage(20))
    assert (await undelivered(operator))["undelivered"] == 0
    assert "/attempts" not in [request.path for request in world.sent]

    twice, _ = hook.outage(2)
    hook.retry([twice, twice], manual=True)
    assert (await undelivered(operator))["undelivered"] == 1


async def test_a_search_that_is_cut_short_goes_on_to_the_exact_total(
    world, store, operator, monkeypatch
):
    monkeypatch.setattr(reader, "MAX_PAGE", 4)
    monkeypatch.setattr(reader.Reader, "event_page_size", 3)
    for number in range(4):
        hook = Hook(store, f"t{number}")
        Hook(store, hook.tenant_id, "sibling")
        events = hook.outage(12, at=ago(days=2))
        hook.fail()
        hook.retry(events, at=ago(days=1))
        hook.mend()
        hook.retry(events[:2])
        hook.drop(8, at=ago(days=3) + timedelta(hours=number))
    agent = await world.agent(project="tm_outpost_stage")

    *cut, last = await follow_to_the_end(agent, await undelivered(agent))

    assert len(cut) > 1
    assert all(answer["lower_bound"] for answer in cut)
    assert (last["failed"], last["never_attempted"], last.get("lower_bound")) == (40, 32, None)


async def test_every_destination_can_be_reached(store, operator):
    for number in range(40):
        Hook(store, f"t{number}").outage()

    pages = await follow_to_the_end(operator, await undelivered(operator), "next_page")

    assert len({row["tenant_id"] for page in pages for row in page["destinations"]}) == 40
    assert {page["undelivered"] for page in pages} == {40}


async def test_a_log_that_cannot_be_read_is_an_error_and_not_a_zero(world, operator, hook):
    for route in ("/attempts", "/metrics/attempts"):
        world.answer(f"GET {route}", 403)

    assert "403" in await operator.error("outpost_investigate", "undelivered")


@pytest.mark.parametrize("cursor", ["evt_1", "W10=", "eyJ4IjoxfQ==", "ü"])
async def test_a_foreign_cursor_is_refused(operator, cursor):
    assert "not a cursor" in await operator.error("outpost_investigate", "undelivered", next=cursor)
