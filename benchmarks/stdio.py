"""Start-up, latency, sizes and memory over stdio."""

import json
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.rows import Row, interleaved
from benchmarks.servers import GET_EVENT, Launch, Server, bare, official, ours, running, sandbox
from hookdeck_mcp import Window
from tests.support.world import size


async def measure() -> AsyncIterator[Row]:
    async with sandbox(delay=0.05) as api:
        launches = {"ours": ours(api), "bare": bare(api), "official": official(api)}
        ms = await interleaved(15, **{name: partial(start, launches[name]) for name in launches})
        yield Row("Spawn to `tools/list`", "ms", ms["ours"], "bare", ms["bare"])
        yield Row("Spawn to `tools/list`", "ms", ms["ours"], "official", ms["official"])

        async with running(ours(api, "gateway")) as we, running(official(api)) as they:
            async for row in against_the_official(we, they):
                yield row

        async with running(bare(api)) as least, running(official(api)) as they:
            yield await framework_floor(least, they)

    async with sandbox(delay=0) as api:
        async for row in memory(api):
            yield row


async def start(launch: Launch) -> None:
    async with running(launch) as server:
        await server.tools()


async def against_the_official(we: Server, they: Server) -> AsyncIterator[Row]:
    theirs = await they.tools()
    nouns = {tool["name"].partition("_")[2] for tool in theirs}
    shared = [tool for tool in await we.tools() if tool["name"].partition("_")[2] in nouns]
    yield Row(f"The {len(shared)} shared tools", "B", size(shared), "official", size(theirs))

    for name, arguments in (("Get an event", GET_EVENT), ("List events", {"action": "list"})):
        our_call = partial(we.call, "gateway_events", **arguments)
        their_call = partial(they.call, "hookdeck_events", **arguments)
        ms = await interleaved(100, ours=our_call, theirs=their_call)
        yield Row(name, "ms", ms["ours"], "official", ms["theirs"])
    page, their_page = [len((await call()).encode()) for call in (our_call, their_call)]
    yield Row("Default page of events", "B", page, "official", their_page)

    for name, question, sequence in (
        ("What is failing", {"action": "overview"}, what_is_failing),
        ("Trace an order", {"action": "trace", "body": {"order_id": "ORD-1000"}}, trace_an_order),
    ):
        one_call = partial(we.call, "gateway_investigate", **question)
        ms = await interleaved(30, ours=one_call, theirs=partial(sequence, they))
        answer, answers = await one_call(), await sequence(they)
        other = f"official, {len(answers)} calls"
        yield Row(name, "ms", ms["ours"], other, ms["theirs"])
        yield Row(name, "B", len(answer.encode()), other, len("".join(answers).encode()))


async def framework_floor(least: Server, they: Server) -> Row:
    for server in (least, they):
        await server.tools()
    ms = await interleaved(
        100,
        bare=partial(least.call, "gateway_events", **GET_EVENT),
        theirs=partial(they.call, "hookdeck_events", **GET_EVENT),
    )
    return Row("Get an event, on the bare server", "ms", ms["bare"], "official", ms["theirs"])


async def what_is_failing(server: Server) -> list[str]:
    """The shortest way: it relies on an issue having been opened."""
    last_hour = Window(datetime.now(UTC) - timedelta(hours=1)).bounds()
    counts = {"measures": ["count", "failed_count"], "dimensions": ["connection_id"]}
    return [
        await server.call("hookdeck_issues", action="list"),
        await server.call("hookdeck_metrics", action="events", **counts, **last_hour),
        await server.call("hookdeck_connections", action="list"),
    ]


async def trace_an_order(server: Server) -> list[str]:
    def first_id(text: str) -> str:
        return str(json.loads(text)["data"]["models"][0]["id"])

    found = await server.call("hookdeck_requests", action="list", body={"order_id": "ORD-1000"})
    events = await server.call("hookdeck_requests", action="events", id=first_id(found))
    return [
        found,
        events,
        await server.call("hookdeck_requests", action="ignored_events", id=first_id(found)),
        await server.call("hookdeck_attempts", action="list", event_id=first_id(events)),
        await server.call("hookdeck_connections", action="list", source_id="src_shopify"),
    ]


async def memory(api: str) -> AsyncIterator[Row]:
    async def after(calls: int, server: Server, tool: str = "gateway_events") -> float:
        for _ in range(calls):
            await server.call(tool, **GET_EVENT)
        return server.megabytes

    async with running(ours(api)) as we, running(bare(api)) as least, running(official(api)) as go:
        for server in (we, least, go):
            await server.tools()
        early, name = await after(2000, we), "Memory after 2,000 calls"
        yield Row(name, "MB", early, "bare", await after(2000, least))
        yield Row(name, "MB", early, "official", await after(2000, go, "hookdeck_events"))
        late = await after(18_000, we)
        yield Row("Memory after 20,000 calls", "MB", late, "after 2,000", early)
