"""The sandbox runs rules as Hookdeck's docs and recordings say that Gateway does."""

import pytest

from hookdeck_mcp_gateway.sandbox import saving


def ignored(stage):
    return [(row["cause"], row["meta"]) for row in stage.store.all("ignored_events")]


async def test_filters_are_loose_and_the_bare_path_is_empty(stage):
    rule = {"type": "filter", "body": {"total": {"$gte": 100}}, "path": "", "query": {"v": 2}}
    stage.connect("crm", rule)

    stage.send({"total": "150.00"}, query="v=2")
    stage.send({"total": 5}, path="/")

    assert stage.statuses() == ["SUCCESSFUL"]
    assert ignored(stage) == [("FILTERED", ["body", "path", "query"])]


@pytest.mark.parametrize(
    ("fields", "first", "second", "is_duplicate"),
    [
        ({}, {"id": 1}, {"id": 1}, True),
        ({}, {"id": 1}, {"id": "1"}, False),
        ({"include_fields": ["body.idd"]}, {"id": 1}, {"id": 2}, True),
        ({"include_fields": ["body.id"]}, {"id": ""}, {"other": 1}, True),
        ({"include_fields": ["body.a[*].b"]}, {"a": [{"b": 1, "c": 1}]}, {"a": [{"b": 1}]}, True),
        ({"include_fields": ["body.a[1].b"]}, {"a": [0, {"b": 1}]}, {"a": [0, {"b": 2}]}, False),
        ({"exclude_fields": ["body.at"]}, {"id": 1, "at": 1}, {"id": 1, "at": 2}, True),
        ({"exclude_fields": ["body.at"]}, {"id": 1, "at": 1}, {"id": 2, "at": 1}, False),
    ],
)
async def test_a_duplicate_is_recorded_with_its_original(
    stage, fields, first, second, is_duplicate
):
    stage.connect("crm", {"type": "deduplicate", "window": 60_000} | fields)

    original = stage.send(first)
    stage.send(second)

    record = ("DUPLICATE", {"duplicate_of_request_id": original["id"]})
    assert ignored(stage) == ([record] if is_duplicate else [])


async def test_a_duplicate_does_not_extend_the_window(stage):
    stage.connect("crm", {"type": "deduplicate", "window": 600_000})

    sent = [stage.send({"id": 1}, at=minutes_ago) for minutes_ago in (20, 12, 8)]

    assert [request["events_count"] for request in sent] == [1, 0, 1]


async def test_a_cli_without_a_listener_ignores_before_the_filter_runs(stage):
    stage.connect("laptop", {"type": "filter", "body": {"id": 1}})
    stage.store.get("destinations", "des_laptop")["type"] = "CLI"

    stage.send({"id": 2})
    stage.store.listening.add("web_laptop")
    stage.send({"id": 2})

    assert ignored(stage) == [("CLI_DISCONNECTED", None), ("FILTERED", ["body"])]


async def test_later_rules_and_the_event_get_a_transformations_output(stage):
    saving.create(stage.store, "transformations", {"id": "trs_wrap", "name": "wrap", "code": "."})
    stage.store.transforms["trs_wrap"] = lambda data: data | {"body": {"order": data["body"]}}
    transform = {"type": "transform", "transformation_id": "trs_wrap"}
    stage.connect("crm", transform, {"type": "filter", "body": {"order": {"id": 1}}})

    stage.send({"id": 1})

    [event] = (await stage.agent.data("gateway_events", "list", include="data"))["models"]
    assert event["data"]["body"] == {"order": {"id": 1}}


async def test_a_search_is_a_partial_match_without_operators(stage):
    stage.connect("crm")
    stage.send({"order": {"total": 150, "tags": ["a", "b"]}})

    async def found(wanted):
        page = await stage.agent.data("gateway_requests", "list", body={"order": wanted})
        return len(page["models"])

    assert await found({"total": 150, "tags": ["b"]}) == 1
    assert await found({"total": "150"}) == 0
    assert await found({"total": {"$gte": 100}}) == 0


async def test_a_doubtful_filter_is_saved_with_a_note(stage):
    stage.connect("crm")
    rule = {"type": "filter", "body": {"tags": {"$in": "vip"}}}

    result = await stage.agent.result("gateway_connections", "update", id="crm", rules=[rule])

    assert stage.store.get("connections", "web_crm")["rules"] == [rule]
    assert any("never matches a list" in note for note in result["meta"]["notes"])
