"""`Report`: replies in a wrong shape, and answers in pages."""

import json

import httpx
import pytest

from hookdeck_mcp import Api, Plugin, Report, Tool
from hookdeck_mcp.testing import connect
from tests.support.desk import HOST

desk = Tool("desk", "The desk.")
ROW = {"time_bucket": "2026-01-01T00:00:00Z", "dimensions": {"team": "a"}, "metrics": {"count": 2}}


@desk.action(write=False)
async def count(api: Api):
    """Count tickets."""
    report = Report(api)
    query = {"measures": ["count"], "dimensions": ["team"], "granularity": "1h"}
    found = await report.fetch(
        counts=report.metrics("counts", "/metrics", **query), tickets=report.page("/tickets")
    )
    return report.finish({"counts": found["counts"]}, "findings", [], 3000)


@desk.action(write=False)
async def overview(api: Api, offset: int = 0):
    """List what is wrong."""
    api.note("A long note. " * 60)
    rows = [{"kind": "late", "number": number, "text": "é" * 150} for number in range(40)]
    return Report(api).finish_page(
        {},
        "findings",
        rows[offset:],
        next_page=lambda shown: api.suggest("desk.overview", offset=offset + shown),
    )


plugin = Plugin("help", host=HOST, tools=[desk])


async def counted(metrics, tickets):
    def api(request):
        reply = metrics if request.url.path.endswith("/metrics") else tickets
        return httpx.Response(200, content=json.dumps(reply))

    async with connect(plugin, api=api) as agent:
        return await agent.data("help_desk", "count")


@pytest.mark.parametrize("reply", [{"data": [ROW]}, [ROW]])
async def test_metrics_come_as_flat_rows(reply):
    answer = await counted(reply, {"models": []})

    assert answer == {
        "counts": [{"time_bucket": ROW["time_bucket"], "team": "a", "count": 2}],
        "findings": [],
    }


@pytest.mark.parametrize(
    "reply",
    [
        None,
        {},
        [],
        "ok",
        {"data": None, "models": None},
        {"data": {}, "models": {}},
        {"data": [1], "models": [1]},
        {"data": [{}], "models": [{}]},
        {"data": [ROW | {"metrics": {}}]},
        {"data": [ROW | {"metrics": {"count": None}}]},
        {"data": [ROW | {"metrics": {"count": "many"}}]},
        {"data": [ROW | {"metrics": {"count": -1}}]},
        {"data": [ROW | {"dimensions": {}}]},
        {"data": [ROW | {"time_bucket": None}]},
    ],
    ids=json.dumps,
)
async def test_a_reply_in_another_shape_is_missing_and_not_empty(reply):
    answer = await counted(reply, reply)

    assert answer["missing"].keys() == {"counts", "tickets"}


@pytest.mark.parametrize("budget", [24_000, 2500])
async def test_pages_keep_to_the_size_with_their_notes_and_hold_every_row_once(budget):
    numbers, arguments = [], {"action": "overview"}
    async with connect(plugin, api=lambda request: None, max_result_bytes=budget) as agent:
        while arguments:
            text, _ = await agent.send("help_desk", **arguments)
            page = json.loads(text)["data"]
            numbers += [row["number"] for row in page["findings"]]
            assert len(text.encode()) <= min(budget, 4000)
            assert page.get("left_out", {"late": 0}) == {"late": 40 - len(numbers)}
            arguments = page.get("next_page", {}).get("arguments")

    assert numbers == list(range(40))
