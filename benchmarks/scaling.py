"""Time and peak memory of one call, at a usual size and at ten times it."""

import json
import tracemalloc
from collections.abc import AsyncIterator, Callable
from functools import partial

import httpx

from benchmarks.rows import Row, interleaved
from hookdeck_mcp import Json
from hookdeck_mcp.testing import Agent, connect
from hookdeck_mcp_gateway import plugin


def page(rows: int) -> Json:
    end = {"id": "des_1", "name": "orders", "config": {"url": "https://example.test", "auth": {}}}
    row = {"name": "orders", "source": end, "destination": end, "rules": [{"type": "delay"}]}
    return {"models": [row | {"id": f"web_{number}"} for number in range(rows)]}


def payload(items: int) -> Json:
    return {"items": [{"sku": f"SKU-{number}", "note": "größe " * 12} for number in range(items)]}


def headers(count: int) -> Json:
    return {f"accept-{number}": f"https://a.test/?token=t{number}" for number in range(count)}


CASES: dict[str, tuple[str, Json, int, Callable[[int], Json]]] = {
    "A list of 250 rows, not 25": ("gateway_connections", {"action": "list"}, 25, page),
    "An event of 5 MB, not 0.5": (
        "gateway_events",
        {"action": "get", "id": "evt_1"},
        4000,
        lambda items: {"id": "evt_1", "data": {"body": payload(items)}},
    ),
    "An event with 2,000 headers to mask, not 200": (
        "gateway_events",
        {"action": "get", "id": "evt_1"},
        200,
        lambda count: {"id": "evt_1", "data": {"headers": headers(count)}},
    ),
    "A raw body of 5 MB, not 0.5": (
        "gateway_events",
        {"action": "raw_body", "id": "evt_1"},
        4000,
        lambda items: {"body": json.dumps(payload(items), ensure_ascii=False)},
    ),
}


async def measure() -> AsyncIterator[Row]:
    reply = [b""]

    async def call(agent: Agent, tool: str, arguments: Json, content: bytes) -> None:
        reply[0] = content
        await agent.data(tool, **arguments)

    def api(request: httpx.Request) -> httpx.Response:
        return httpx.Response(200, content=reply[0])

    async with connect(plugin, api=api, max_result_bytes=100_000) as agent:
        for name, (tool, arguments, usual, build) in CASES.items():
            jobs = {
                key: partial(call, agent, tool, arguments, json.dumps(build(count)).encode())
                for key, count in (("usual", usual), ("large", usual * 10))
            }
            ms, peaks = await interleaved(15, **jobs), {}
            for key, job in jobs.items():
                tracemalloc.start()
                await job()
                peaks[key] = tracemalloc.get_traced_memory()[1] / 1024
                tracemalloc.stop()
            yield Row(name, "ms", ms["large"], "the smaller", ms["usual"])
            yield Row(name, "KB", peaks["large"], "the smaller", peaks["usual"])
