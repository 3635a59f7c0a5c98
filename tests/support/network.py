"""A small API, an HTTP proxy and a SOCKS proxy, each on a loopback port."""

import asyncio
import base64
from contextlib import asynccontextmanager, suppress

from fastmcp import Client

from hookdeck_mcp._options import Options
from hookdeck_mcp._runtime import Runtime
from hookdeck_mcp._serve.server import build_server
from hookdeck_mcp.testing import Agent
from hookdeck_mcp_gateway import plugin as gateway

_EMPTY_PAGE = b'{"models":[]}'


@asynccontextmanager
async def agent_on_the_network(api_base, **options):
    """Unlike `connect`, it opens real connections."""
    options = {"api_key": "key_for_tests", "project": "tm_test"} | options
    runtime = Runtime(Options(api_base=api_base, **options), [gateway])
    async with Client(build_server(runtime)) as client:
        yield Agent(client)


@asynccontextmanager
async def listening(handle, tls=None):
    """Serves `handle(reader, writer)`, and gives the port."""
    connections = []

    async def connected(reader, writer):
        connections.append(asyncio.current_task())
        with suppress(OSError, EOFError, asyncio.CancelledError):
            await handle(reader, writer)
        writer.close()

    server = await asyncio.start_server(connected, "127.0.0.1", 0, ssl=tls)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for connection in connections:
            connection.cancel()
        await asyncio.gather(*connections)


def reply(status, body=b""):
    return b"HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s" % (status.encode(), len(body), body)


async def empty_api(reader, writer):
    while await reader.readuntil(b"\r\n\r\n"):
        writer.write(reply("200 OK", _EMPTY_PAGE))


class Proxy:
    """Passes requests to one loopback port, whatever host they name."""

    def __init__(self, api_port, login=None, refusal=None):
        self._api_port, self._login, self._refusal = api_port, login, refusal
        self.used = False

    async def http(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if self._refusal:
            writer.write(reply(self._refusal, b"<html>No</html>"))
        elif self._login and base64.b64encode(self._login.encode()) not in head:
            writer.write(reply("407 Proxy Authentication Required"))
        elif head.startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await self._relay(reader, writer)
        else:
            await self._relay(reader, writer, head)

    async def socks(self, reader, writer):
        await reader.read(100)
        writer.write(b"\5\2" if self._login else b"\5\0")
        if self._login:
            offer = await reader.read(600)
            known = all(part.encode() in offer for part in self._login.split(":"))
            writer.write(b"\1\0" if known else b"\1\1")
        if await reader.read(300):
            writer.write(b"\5\0\0\1" + bytes(6))
            await self._relay(reader, writer)

    async def _relay(self, reader, writer, first=b""):
        self.used = True
        api_reader, api_writer = await asyncio.open_connection("127.0.0.1", self._api_port)
        api_writer.write(first)
        await asyncio.gather(_copy(reader, api_writer), _copy(api_reader, writer))


async def _copy(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
    finally:
        writer.close()
