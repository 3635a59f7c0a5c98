"""A quiet HTTP caller's time for one call, alone and beside a greedy caller."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from statistics import median
from time import perf_counter

from benchmarks.http import connected
from benchmarks.rows import Row
from benchmarks.servers import GET_EVENT, free_port, ours, running, sandbox
from tests.support.process import INITIALIZE, tool_call

_SECONDS_TO_SETTLE = 5


async def measure(greedy_calls: int = 200, samples: int = 60) -> AsyncIterator[Row]:
    """The greedy caller always has `greedy_calls` under way."""
    port = free_port()
    async with sandbox(delay=0.05) as api, running(ours(api, "--http", "--port", str(port)), port):
        quiet, greedy = await _open_session(port), await _open_session(port)
        alone = await _median_milliseconds(port, quiet, samples)
        load = [asyncio.create_task(_keep_calling(port, greedy, id)) for id in range(greedy_calls)]
        await asyncio.sleep(_SECONDS_TO_SETTLE)
        beside = await _median_milliseconds(port, quiet, samples)
        assert not any(task.done() for task in load), "The greedy caller has stopped."
        for task in load:
            task.cancel()
    name = f"A quiet caller beside one with {greedy_calls} calls under way"
    yield Row(name, "ms", beside, "alone", alone)


async def _open_session(port: int) -> Mapping[str, str]:
    async with connected(port) as connection:
        headers, _ = await connection.post(INITIALIZE, {})
    return {"Mcp-Session-Id": headers["mcp-session-id"]}


async def _median_milliseconds(port: int, session: Mapping[str, str], samples: int) -> float:
    times = []
    async with connected(port) as connection:
        for id in range(samples):
            start = perf_counter()
            _, reply = await connection.post(tool_call(id, "gateway_events", **GET_EVENT), session)
            times.append((perf_counter() - start) * 1000)
            assert b"web_orders" in reply, reply
    return median(times)


async def _keep_calling(port: int, session: Mapping[str, str], id: int) -> None:
    async with connected(port) as connection:
        while True:
            _, reply = await connection.post(tool_call(id, "gateway_events", **GET_EVENT), session)
            assert b"web_orders" in reply, reply
