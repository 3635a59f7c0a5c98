"""The HTTP connections that all calls share."""

import ssl
from functools import cached_property

import httpx
import socksio

from hookdeck_mcp._api.body import read_body
from hookdeck_mcp._api.certificates import tls_context
from hookdeck_mcp._api.proxies import Proxy, proxy_for
from hookdeck_mcp._api.request import Reply

_KEEP_ALIVE = httpx.Limits(keepalive_expiry=30)


class Pool:
    """Keeps connections open, and lends each to one request at a time.

    Each connection is an httpx transport of its own, because one shared transport checks all of
    its connections at every request, which halves the calls a second under load. Without httpx's
    client on top, no cookie is kept, no redirect is followed, no URL is logged, and the call's
    deadline is the only timeout.
    """

    def __init__(self, network: httpx.AsyncBaseTransport | None = None) -> None:
        """`network`, such as the sandbox, answers in place of the real one."""
        self._network = network
        self._idle: dict[tuple[str, bytes], list[httpx.AsyncBaseTransport]] = {}

    async def send(self, request: httpx.Request) -> Reply:
        url = request.url
        idle = self._idle.setdefault((url.scheme, url.netloc), [])
        # The one used last is the likeliest to be still connected.
        connection = idle.pop() if idle else self._new_connection(url)
        try:
            response = await connection.handle_async_request(request)
            return Reply(response.status_code, response.headers, await read_body(response))
        except socksio.SOCKSError as error:  # httpx lets this one through.
            raise httpx.ProxyError("it does not speak SOCKS 5") from error
        finally:
            idle.append(connection)

    def proxy_for(self, url: httpx.URL) -> Proxy | None:
        return None if self._network else proxy_for(url)

    async def aclose(self) -> None:
        for idle in list(self._idle.values()):
            while idle:
                await idle.pop().aclose()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Slow to make, so connections share one, and plain HTTP makes none."""
        return tls_context()

    def _new_connection(self, url: httpx.URL) -> httpx.AsyncBaseTransport:
        if self._network:
            return self._network
        through = None
        if proxy := self.proxy_for(url):
            proxy_tls = self._tls if proxy.url.scheme == "https" else None
            through = httpx.Proxy(proxy.url, ssl_context=proxy_tls)
        trusts_nobody = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls = self._tls if url.scheme == "https" else trusts_nobody
        return httpx.AsyncHTTPTransport(verify=tls, proxy=through, limits=_KEEP_ALIVE)
