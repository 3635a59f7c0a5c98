"""Time and peak memory of Outpost's fleet-wide answers, with ten times the tenants or events."""

import re
import tracemalloc
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from functools import partial

import httpx

from benchmarks.replay import replay_key
from benchmarks.rows import Job, Row, interleaved
from hookdeck_mcp import Json
from hookdeck_mcp.sandbox import Sandbox
from hookdeck_mcp.testing import Agent, connect
from hookdeck_mcp_outpost import OutpostSettings, plugin
from hookdeck_mcp_outpost.sandbox import OutpostImitation, delivery, destinations, tenants

TENANTS, EVENTS = 100, 2000
ROUNDS = 7
CALLS: dict[str, tuple[str, Json]] = {
    "overview": ("outpost_investigate", {"action": "overview"}),
    "undelivered": ("outpost_investigate", {"action": "undelivered"}),
    "plan": (
        "outpost_bulk",
        {"action": "plan", "operation": "retry", "query": {"time_after": "1d"}},
    ),
}


class Fleet:
    """A self-hosted Outpost on which every second round of events failed, at every tenant."""

    def __init__(self, tenant_count: int, event_count: int) -> None:
        self._sandbox = Sandbox([plugin])
        self._replies: dict[str, tuple[int, bytes]] = {}
        self.settings = OutpostSettings(
            url=f"{self._sandbox.url}/outpost", api_key=OutpostImitation.ADMIN_KEY
        )
        self.failed = 0
        store = self._sandbox.imitations["outpost"].store(OutpostImitation.SELF_HOSTED)
        at, url = datetime.now(UTC) - timedelta(minutes=5), "https://example.test"
        for number in range(tenant_count):
            tenants.save(store, f"t{number}", at=at)
            body = {"type": "webhook", "topics": "*", "config": {"url": url}}
            destinations.add(store, f"t{number}", body, at)
        for number in range(event_count):
            turn, tenant = divmod(number, tenant_count)
            store.failing = {url: ("503", "down")} if turn % 2 else {}
            self.failed += turn % 2
            event = {"tenant_id": f"t{tenant}", "topic": "order.created", "data": {"n": number}}
            delivery.publish(store, event, at + timedelta(milliseconds=number))

    async def answer(self, request: httpx.Request) -> httpx.Response:
        """Repeats its replies, so that the sandbox's own work is not measured."""
        key = replay_key(str(request.url), timedelta(hours=1))
        if key not in self._replies:
            reply = await self._sandbox.handle_async_request(request)
            self._replies[key] = reply.status_code, reply.content
        status, content = self._replies[key]
        return httpx.Response(status, content=content)


async def _answer_bytes(agent: Agent, fleet: Fleet, tool: str, arguments: Json) -> int:
    text, _ = await agent.send(tool, **arguments)
    # A search that was cut short would look fast.
    assert re.search(rf'"(undelivered|estimated_count)":{fleet.failed}\b', text), text
    assert '"missing"' not in text, text
    return len(text.encode())


async def _peak_kilobytes(job: Job) -> float:
    tracemalloc.start()
    await job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1024


async def measure() -> AsyncIterator[Row]:
    fleets = {
        "usual": Fleet(TENANTS, EVENTS),
        f"{TENANTS * 10:,} tenants, not {TENANTS}": Fleet(TENANTS * 10, EVENTS),
        f"{EVENTS * 10:,} events, not {EVENTS:,}": Fleet(TENANTS, EVENTS * 10),
    }
    async with AsyncExitStack() as stack:
        agents = {
            size: await stack.enter_async_context(
                connect(
                    plugin, api=one.answer, settings=one.settings, allow_write=True, timeout=300
                )
            )
            for size, one in fleets.items()
        }
        for name, (tool, arguments) in CALLS.items():
            jobs = {
                size: partial(_answer_bytes, agents[size], fleet, tool, arguments)
                for size, fleet in fleets.items()
            }
            ms = await interleaved(ROUNDS, **jobs)
            peaks = {size: await _peak_kilobytes(job) for size, job in jobs.items()}
            for size in list(fleets)[1:]:
                label = f"Outpost's {name}: {size}"
                yield Row(label, "ms", ms[size], "the smaller", ms["usual"])
                yield Row(label, "KB", peaks[size], "the smaller", peaks["usual"])
            largest = max([await job() for job in jobs.values()])
            yield Row(f"Outpost's {name}: largest answer", "B", largest, "budget", 4000)
