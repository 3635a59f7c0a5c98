"""Sends requests, with retries, pacing and limits. Imported at the first call."""

import logging

import anyio
import httpx
import tenacity
from cachetools import LRUCache

from hookdeck_mcp import _json
from hookdeck_mcp._api.endpoint import fingerprint
from hookdeck_mcp._api.failures import unanswered
from hookdeck_mcp._api.pacing import Pace, retry_after
from hookdeck_mcp._api.pool import Pool
from hookdeck_mcp._api.request import Reply, Request
from hookdeck_mcp._errors import ApiError
from hookdeck_mcp._version import VERSION

MAX_RESPONSE_BYTES = 32 * 1024 * 1024

_ATTEMPTS = 4
_BACKOFF = tenacity.wait_exponential(multiplier=0.2, max=4) + tenacity.wait_random(0, 0.1)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_HEADERS = {
    "User-Agent": f"hookdeck-mcp/{VERSION}",
    "Accept": "application/json",
    "Accept-Encoding": "gzip",
}

# httpx logs each URL, and the one that a login polls holds the new key.
logging.getLogger("httpx").setLevel(logging.WARNING)


class Transport:
    def __init__(self, network: httpx.AsyncBaseTransport | None = None) -> None:
        self._pool = Pool(network)
        self._paces: LRUCache[tuple[str, str], Pace] = LRUCache(maxsize=4096)

    async def aclose(self) -> None:
        await self._pool.aclose()

    async def send(self, request: Request, deadline: float) -> Reply:
        """The API's last reply, whatever its status. Raises ApiError when there is none."""
        key = request.endpoint.url, fingerprint(request.endpoint.key)
        exchange = _Exchange(self._pool, self._paces.setdefault(key, Pace()), request, deadline)
        with anyio.CancelScope(deadline=deadline):
            try:
                return await exchange.with_retries()
            except httpx.InvalidURL:
                raise unanswered(request, "is too long or no valid URL", maybe_sent=False) from None
            except httpx.HTTPError as error:
                sent = not isinstance(error, _NEVER_SENT)
                cause = "lost its connection" if sent else "could not connect"
                raise unanswered(
                    request,
                    f"{cause} ({str(error)[:120] or type(error).__name__})",
                    maybe_sent=sent,
                ) from None
        raise unanswered(request, "timed out", maybe_sent=exchange.under_way)


class _Exchange:
    """One request through its attempts. A write is repeated only if it surely did not happen."""

    def __init__(self, pool: Pool, pace: Pace, request: Request, deadline: float) -> None:
        self._pool, self._pace, self._request, self._deadline = pool, pace, request, deadline
        self.under_way = False

    async def with_retries(self) -> Reply:
        retrying = tenacity.AsyncRetrying(
            sleep=anyio.sleep,
            retry=tenacity.retry_if_exception(self._may_repeat_after)
            | tenacity.retry_if_result(self._may_repeat_reply),
            wait=self._wait,
            stop=self._out_of_attempts,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        reply: Reply = await retrying(self._attempt)
        return reply

    async def _attempt(self) -> Reply:
        while wait := self._pace.delay():
            if anyio.current_time() + wait >= self._deadline:
                raise ApiError(
                    f"{self._request.label} was not sent: the API's rate limit (HTTP 429) is used "
                    f"up for longer than this call may wait. Try again in {wait:.0f} s.",
                    status=429,
                )
            await anyio.sleep(wait)
        reply = await self._send()
        self._pace.observe(reply)
        return reply

    async def _send(self) -> Reply:
        request = self._request
        headers = _HEADERS | dict(request.endpoint.headers)
        content = None if request.body is None else _json.encode(request.body)
        if content is not None:
            headers["Content-Type"] = "application/json"
        outgoing = httpx.Request(request.method, request.url, headers=headers, content=content)
        async with self._pool.client() as client:
            self.under_way = True
            response = await client.send(outgoing, stream=True)
            try:
                return Reply(response.status_code, response.headers, await _read(request, response))
            finally:
                with anyio.CancelScope(shield=True):
                    await response.aclose()

    def _may_repeat_after(self, error: BaseException) -> bool:
        if self._request.mutates:
            return isinstance(error, _NEVER_SENT)
        return isinstance(error, httpx.TransportError)

    def _may_repeat_reply(self, reply: Reply) -> bool:
        transient = reply.status >= 500 and reply.status != 501
        return reply.throttled or (transient and not self._request.mutates)

    def _wait(self, state: tenacity.RetryCallState) -> float:
        self.under_way = False
        reply = _reply_of(state)
        return max((retry_after(reply.headers) or 0) if reply else 0, _BACKOFF(state))

    def _out_of_attempts(self, state: tenacity.RetryCallState) -> bool:
        reply = _reply_of(state)
        used_up = state.attempt_number >= _ATTEMPTS and not (reply and reply.throttled)
        return used_up or anyio.current_time() + state.upcoming_sleep >= self._deadline


def _reply_of(state: tenacity.RetryCallState) -> Reply | None:
    return state.outcome.result() if state.outcome and not state.outcome.failed else None


async def _read(request: Request, response: httpx.Response) -> bytes:
    declared = response.headers.get("content-length", "")
    if not (declared.isdecimal() and int(declared) > MAX_RESPONSE_BYTES):
        content = bytearray()
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_RESPONSE_BYTES:
                break
        else:
            return bytes(content)
    raise ApiError(
        f"The reply to {request.label} is larger than the limit of 32 MB. Ask for less.",
        path=request.path,
        outcome_unknown=request.mutates,
    )
