"""The HTTP connections that all calls share."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property

import anyio
import httpx

MAX_REQUESTS = 100


class Pool:
    """Lends httpx clients, each to one request at a time.

    One client's own pool checks every connection at every request, which halves the calls a second
    under load. What makes a client expensive is its TLS context, and these share one.
    """

    def __init__(self, network: httpx.AsyncBaseTransport | None = None) -> None:
        self._network = network
        self._slots = anyio.Semaphore(MAX_REQUESTS, fast_acquire=True)
        self._idle: list[httpx.AsyncClient] = []

    @asynccontextmanager
    async def client(self) -> AsyncIterator[httpx.AsyncClient]:
        async with self._slots:
            # The one used last is the likeliest to have a live connection.
            client = self._idle.pop() if self._idle else self._new_client()
            try:
                yield client
            finally:
                client.cookies.clear()  # Its next request may be another caller's.
                self._idle.append(client)

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()

    def _new_client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            transport=self._network,
            verify=True if self._network else self._tls,
            limits=httpx.Limits(keepalive_expiry=30),
            timeout=None,  # Each call has one deadline of its own.
        )
