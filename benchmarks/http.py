"""Throughput and memory over HTTP."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from statistics import median
from time import perf_counter

from benchmarks.rows import Row
from benchmarks.servers import GET_EVENT, bare, free_port, ours, running, sandbox
from hookdeck_mcp import Json
from tests.support.process import INITIALIZE, tool_call

# Longer than a wave takes, so that each has all its sessions alive at once and the same peak.
_SESSION_SECONDS = 30
_CALL = tool_call(1, "gateway_events", **GET_EVENT)
_CALL["params"]["_meta"] = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
_SESSIONLESS = {
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": "tools/call",
    "Mcp-Name": "gateway_events",
}


class Connection:
    """An HTTP library would use up the core that the server needs."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def post(self, message: Json, headers: Mapping[str, str]) -> tuple[dict[str, str], bytes]:
        body = json.dumps(message)
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._writer.write(
            "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"Accept: application/json, text/event-stream\r\n{lines}"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        _, *fields = (await self._reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        received = dict(field.split(": ", 1) for field in fields)
        if "content-length" in received:
            return received, await self._reader.readexactly(int(received["content-length"]))
        return received, await self._reader.readuntil(b"\r\n0\r\n\r\n")


@asynccontextmanager
async def connected(port: int) -> AsyncIterator[Connection]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    yield Connection(reader, writer)
    writer.close()


async def calls_a_second(port: int, callers: int, calls: int) -> float:
    async def caller() -> None:
        async with connected(port) as connection:
            for _ in range(calls // callers):
                _, reply = await connection.post(_CALL, _SESSIONLESS)
                assert b"web_orders" in reply, reply

    start = perf_counter()
    await asyncio.gather(*(caller() for _ in range(callers)))
    return calls / (perf_counter() - start)


async def abandon(port: int, clients: int) -> None:
    """Each opens a session, makes a call and leaves without closing it."""
    for _ in range(clients):
        async with connected(port) as connection:
            headers, _ = await connection.post(INITIALIZE, {})
            session = {"Mcp-Session-Id": headers["mcp-session-id"]}
            _, reply = await connection.post(tool_call(1, "gateway_help"), session)
            assert b"read-only" in reply, reply


async def throughput() -> AsyncIterator[Row]:
    ports = free_port(), free_port()
    async with (
        sandbox(delay=0.05) as api,
        running(ours(api, "--http", "--port", str(ports[0])), ports[0]),
        running(bare(api, str(ports[1])), ports[1]),
    ):
        rates = {}
        for callers in (50, 200):
            rounds = [[await calls_a_second(p, callers, 600) for p in ports] for _ in range(5)]
            rates[callers], theirs = map(median, zip(*rounds, strict=True))
            yield Row(f"{callers} callers", "calls/s", rates[callers], "bare", theirs)
        yield Row("200 callers", "calls/s", rates[200], "50 callers", rates[50])


async def memory() -> AsyncIterator[Row]:
    port = free_port()
    async with sandbox(delay=0) as api:
        command, variables = ours(api, "--http", "--port", str(port))
        expiry = {"HOOKDECK_MCP_SESSION_TIMEOUT": str(_SESSION_SECONDS)}
        async with running((command, {**variables, **expiry}), port) as server:
            await calls_a_second(port, 50, 2000)
            early = server.megabytes
            await calls_a_second(port, 50, 18_000)
            yield Row("After 20,000 calls", "MB", server.megabytes, "after 2,000", early)

            waves = []
            for _ in range(6):
                await abandon(port, 2000)
                await asyncio.sleep(_SESSION_SECONDS + 2)
                waves.append(server.megabytes)
            name = "After six waves of 2,000 abandoned clients"
            yield Row(name, "MB", waves[-1], "after two", waves[1])
