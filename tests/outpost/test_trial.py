"""`outpost_destinations test`: topics and a filter, tried on a tenant's stored events."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from hookdeck_mcp_outpost.sandbox import delivery, destinations, tenants
from tests.support.budget import notes_of, within_budget

TOOL = "outpost_destinations"
SHOP = {"tenant_id": "shop", "id": "des_big"}
COUNTS = ("sampled", "passed", "newly_dropped", "newly_passed")
TOTALS = (50, 150, "150", 900)


@pytest.fixture
def test(world, managed):
    """One destination takes everything, so that every event is stored, and one large orders."""
    store, long_ago = world.outpost(), datetime.now(UTC) - timedelta(days=1)
    tenants.save(store, "shop", {}, long_ago)
    webhook = {"type": "webhook", "config": {"url": "https://shop.example.test"}}
    large = {"topics": ["order.created"], "filter": {"data": {"total": {"$gte": 100}}}}
    destinations.add(store, "shop", webhook | {"id": "des_all", "topics": ["*"]}, long_ago)
    destinations.add(store, "shop", webhook | {"id": "des_big"} | large, long_ago)
    events = [("order.created", {"total": total}) for total in TOTALS]
    for n, (topic, data) in enumerate([*events, ("order.shipped", {"total": 500})]):
        event = {"id": f"evt_shop_{n}", "tenant_id": "shop", "topic": topic, "data": data}
        delivery.publish(store, event, long_ago + timedelta(hours=n + 1))
    return partial(within_budget, world, managed, TOOL, "test", **SHOP)


def counts(data):
    return [data[name] for name in COUNTS]


async def test_the_present_settings_are_explained_in_outposts_dialect(test):
    result = await test()

    data = result["data"]
    assert counts(data) == [5, 2, 0, 0]
    deciding = [example["event"] for example in data["examples"]["dropped"]]
    assert deciding == [{"topic": "order.shipped"}, *({"data": {"total": t}} for t in ("150", 50))]
    assert "differs_from_record" not in data
    assert "untrusted" in notes_of(result)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"topics": ["order.*"]}, [5, 3, 0, 1]),
        ({"topics": ["order.shipped"]}, [5, 1, 2, 1]),
        ({"filter": {"data": {"total": {"$lt": 200}}}}, [5, 2, 1, 1]),
        ({"clear": ["filter"]}, [5, 4, 0, 2]),
        ({"limit": 2}, [2, 1, 0, 0]),
    ],
)
async def test_a_change_is_counted_against_the_present(test, change, expected):
    assert counts((await test(**change))["data"]) == expected


async def test_a_misspelt_field_is_caught(test):
    result = await test(filter={"data": {"totl": 150}})

    assert result["data"]["fields_never_seen"] == [{"path": "data.totl", "nearest": "data.total"}]
    assert "Nothing would pass" in notes_of(result)


async def test_no_events_is_nothing_to_try(test):
    assert (await test(time_after="1m"))["data"]["status"] == "nothing to try"


async def test_a_difference_from_the_record_is_reported(world, test):
    world.outpost().destination("shop", "des_big")["filter"] = None

    differences = (await test())["data"]["differs_from_record"]

    assert (differences["count"], differences["examples"][0]["recorded"]) == (2, "dropped")


async def test_an_edit_of_the_filter_tries_itself_and_others_do_not(world, managed, test):
    change = {"filter": {"data": {"totl": 150}}}

    preview = await managed.data(TOOL, "update", **SHOP, **change, dry_run=True)
    saved = await managed.data(TOOL, "update", **SHOP, **change)
    world.forget_requests()
    other = await managed.data(TOOL, "update", **SHOP, **change, metadata={"team": "a"})

    assert counts(preview["trial"]) == counts(saved["trial"]) == [5, 0, 2, 0]
    assert "trial" not in other
    assert "/events" not in {request.path for request in world.sent}
