"""An argument is applied or refused, never dropped."""

import json
from datetime import UTC, datetime, timedelta

import pytest


@pytest.mark.parametrize(
    ("sent", "query"),
    [
        ({"limit": "5"}, {"limit": "5"}),
        ({"limit": 5.0}, {"limit": "5"}),
        ({"response_status": 503, "attempts": 3}, {"response_status": "503", "attempts": "3"}),
        ({"status": " failed"}, {"status": "FAILED"}),
        ({"status": ["Failed", "hold"]}, {"status": ["FAILED", "HOLD"]}),
        ({"status": '["FAILED","HOLD"]'}, {"status": ["FAILED", "HOLD"]}),
        ({"id": "evt_1, evt_2"}, {"id": ["evt_1", "evt_2"]}),
        ({"webhook_id": "web_orders"}, {"webhook_id": "web_orders"}),
        ({"search_term": 820982911946154508}, {"search_term": "820982911946154508"}),
        ({"search_term": "null"}, {"search_term": "null"}),
        ({"path": "a&b=c #d,e"}, {"path": "a&b=c #d,e"}),
        ({"filters": '{"cli_user_id":"u"}'}, {"cli_user_id": "u"}),
        ({"created_after": "2026-01-31"}, {"created_at": {"gte": "2026-01-31T00:00:00.000Z"}}),
        (
            {"body": {"type": "x"}, "last_attempt_before": "2026-01-31T10:00+01:00"},
            {"body": '{"type":"x"}', "last_attempt_at": {"lte": "2026-01-31T09:00:00.000Z"}},
        ),
        ({"id": None, "status": "", "body": {}, "source_id": [], "next": "null", "limit": 0}, {}),
        ({"offset": 0, "dry_run": False, "filters": {}}, {}),
        ({"toolCallId": "1", "sessionId": "2", "chatInput": "3", "tool": "4"}, {}),
        ({"wait_for_previous": True}, {}),
        *(({"next": word}, {}) for word in (["null"], [None], [""], "None", "undefined", False)),
        ({"limit": [0], "path": [None]}, {}),
    ],
    ids=str,
)
async def test_what_has_one_meaning_is_applied(world, reader, sent, query):
    await reader.data("gateway_events", "LIST", **sent)

    assert world.sent[0].query == {"limit": "20"} | query


@pytest.mark.parametrize(
    ("sent", "value"), [("false", "false"), (False, "false"), ("True", "true")]
)
async def test_false_is_a_value_where_the_action_takes_it(world, reader, sent, value):
    await reader.data("gateway_requests", "list", verified=sent)

    assert world.sent[0].query["verified"] == value


@pytest.mark.parametrize(
    ("text", "minutes"), [("15m", 15), ("-2h", 120), ("7d", 10_080), ("now", 0), ("1h 30m ago", 90)]
)
async def test_a_duration_counts_back_from_now(world, reader, text, minutes):
    before = datetime.now(UTC) - timedelta(milliseconds=1)
    await reader.data("gateway_events", "list", created_after=text)

    sent = datetime.fromisoformat(world.sent[0].query["created_at"]["gte"])
    assert before <= sent + timedelta(minutes=minutes) <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({"staus": "FAILED"}, "Did you mean status?"),
        ({"filters": {"staus": "FAILED"}}, "Did you mean status?"),
        (
            {"action": "get", "id": "e", "status": "FAILED"},
            "does not apply to this action, only to",
        ),
        ({"action": "get"}, "id must be given"),
        ({"action": "get", "id": "null"}, "id must be given"),
        ({"action": "sendMessage"}, "Actions: list, get, raw_body."),
        ({"action": None}, "needs an action"),
        ({"action": ["list", "get"]}, "has no action"),
        ({"limit": "many"}, "limit should be a valid integer"),
        ({"limit": True}, "limit must be one integer"),
        ({"limit": -1}, "greater than or equal to 1"),
        ({"limit": 256}, "less than or equal to 255"),
        ({"status": "BROKEN"}, "must be one of: SCHEDULED"),
        ({"id": " , "}, "holds only commas"),
        ({"created_after": "last week"}, "a time ago such as 15m"),
        ({"id": ["evt_1"] * 1001}, "1,001 items, more than the limit of 1,000"),
        ({"id": "evt_1," * 1001}, "1,001 items, more than the limit of 1,000"),
        ({"attempt_count": 0}, "Did you mean attempts?"),
        ({"staus": None}, "Did you mean status?"),
        ({"filters": {"staus": ""}}, "Did you mean status?"),
        ({"filters": {"offset": 0}}, "offset does not apply to this action"),
        ({"filters": {"dry_run": False}}, "dry_run"),
        ({"filters": {"toolCallId": "1"}}, "'toolCallId' is not accepted"),
        ({"verified": False}, "'verified' is not accepted"),
        ({"offset": 1}, "only to raw_body"),
        ({"dry_run": True}, "dry_run"),
        ({"created_after": "1h", "created_before": "2h"}, "after it ends"),
        ({"next": "a", "prev": "b"}, "next or prev, not both"),
        ({"connection_id": "web_a", "webhook_id": "web_b"}, "given twice"),
        ({"body": "ORD-1"}, "for plain text use search_term"),
        ({"search_term": 8.2e17}, "has lost digits"),
        ({"path": "x" * 1_100_000}, "limit of 1 MB"),
        ({"body": json.loads('{"a":' * 70 + "1" + "}" * 70)}, "limit of 64 levels"),
        ({"filters": '{"a":' * 70 + "1" + "}" * 70}, "limit of 64 levels"),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_anything_else_is_refused_before_a_request(world, reader, sent, words):
    assert words in await reader.error("gateway_events", **{"action": "list"} | sent)
    assert not world.sent


@pytest.mark.parametrize(
    ("tool", "id", "fillers"),
    [
        ("gateway_events", "evt_0001", {"attempts": 0, "status": "", "limit": "0", "filters": {}}),
        ("gateway_events", "evt_0001", {"webhook_id": None}),
        ("gateway_sources", "shopify", {"clear": [], "config": {}, "dry_run": "false"}),
    ],
    ids=["another action's", "an alias", "a withheld action's"],
)
async def test_a_filler_for_another_action_of_the_tool_is_excused(reader, tool, id, fillers):
    assert await reader.data(tool, "get", id=id, **fillers) == await reader.data(tool, "get", id=id)


@pytest.mark.parametrize("value", [0, False, None, "", [], {}, "null"], ids=repr)
async def test_a_misspelt_filter_never_widens_a_bulk_job(world, reader, value):
    query = {"status": "QUEUED,SCHEDULED", "attempt_count": value}

    text = await reader.error("gateway_bulk", "plan", operation="events_cancel", query=query)

    assert "'query.attempt_count' is not accepted. Did you mean attempts?" in text
    assert not world.sent


async def test_an_object_sent_as_text_makes_the_same_request(world, writer):
    config = {"url": "https://a.example.test", "delivery_policy": {"rate": "5", "period": "Second"}}

    await writer.data("gateway_destinations", "create", name="a", config=config)
    await writer.data("gateway_destinations", "create", name="b", config=json.dumps(config))

    assert [request.body["config"]["delivery_policy"] for request in world.writes] == [
        {"rate": 5, "period": "second"}
    ] * 2


async def test_text_that_looks_like_json_stays_text(writer):
    source = await writer.data("gateway_sources", "create", name="123", description='{"a": [1]}')

    assert (source["name"], source["description"]) == ("123", '{"a": [1]}')


async def test_an_unknown_tool_gets_the_nearest(reader):
    assert "Did you mean gateway_events?" in await reader.error("gateway_event", "list")
    assert "gateway_events" in await reader.error("hookdeck_events", "list")
