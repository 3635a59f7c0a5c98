"""Which projects a key reaches, asked once however many calls want to know."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
from cachetools import LRUCache

from hookdeck_mcp._account.credentials import Credential
from hookdeck_mcp._account.listing import Listing
from hookdeck_mcp._account.projects import Project, issued_project, listed_project
from hookdeck_mcp._api.endpoint import fingerprint
from hookdeck_mcp._api.failures import data_of
from hookdeck_mcp._api.request import Request
from hookdeck_mcp._api.sender import Sender
from hookdeck_mcp._errors import ActionError, ApiError

_FRESH_SECONDS = 300
_RETRY_SECONDS = 10


@dataclass
class _Cached:
    listing: Listing = field(default_factory=Listing)
    fetched_at: float = float("-inf")
    lifetime: float = 0
    lock: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))


class Directory:
    """Whatever looks a project up does it here, so `--allowed-project` is applied here."""

    def __init__(self, allowed: Sequence[str] = ()) -> None:
        self._allowed = allowed
        self._cache: LRUCache[tuple[str, str], _Cached] = LRUCache(maxsize=1024)

    async def listing(
        self, sender: Sender, credential: Credential, *, fresh: bool = False
    ) -> Listing:
        """The projects that the key reaches and this server may work on."""
        reached = await self.reached_by(sender, credential, fresh=fresh)
        return reached.limited_to(self._allowed) if self._allowed else reached

    async def reached_by(
        self, sender: Sender, credential: Credential, *, fresh: bool = False
    ) -> Listing:
        """Every project that the key reaches. Not to be shown, as some may not be allowed."""
        asked_at = anyio.current_time()
        cached = self._cached(credential)
        async with cached.lock:
            lifetime = 0 if fresh else cached.lifetime
            if cached.fetched_at + lifetime < asked_at:
                await _refresh(cached, sender, credential)
            return cached.listing

    async def find(self, sender: Sender, credential: Credential, wanted: str) -> Project:
        asked_at = anyio.current_time()
        listing = await self.listing(sender, credential)
        try:
            return listing.find(wanted)
        except ActionError:
            if self._cached(credential).fetched_at > asked_at - _RETRY_SECONDS:
                raise
        # The project may be newer than the listing.
        listing = await self.listing(sender, credential, fresh=True)
        return listing.find(wanted)

    def _cached(self, credential: Credential) -> _Cached:
        key = credential.base.url, fingerprint(credential.key)
        return self._cache.setdefault(key, _Cached())


async def ask(sender: Sender, credential: Credential, path: str) -> Any:
    """A GET without a project header, where a stale one would turn a good key into a 401."""
    request = Request(credential.endpoint(), "GET", path)
    reply = await sender.send(request)
    return data_of(request, reply, secrets=[credential.key])


async def _refresh(cached: _Cached, sender: Sender, credential: Credential) -> None:
    # Most calls work without a listing, so it gets only a part of their time.
    sender = replace(sender, deadline=anyio.current_time() + sender.seconds_left / 3)
    try:
        rows = await ask(sender, credential, "/projects")
        if not isinstance(rows, list):
            raise ApiError("The list of projects has an unknown form.", status=200)
        cached.listing = Listing([listed_project(row) for row in rows], complete=True)
        cached.lifetime = _FRESH_SECONDS
    except ApiError as error:
        transient = error.status is None or error.status == 429 or error.status >= 500
        cached.lifetime = _RETRY_SECONDS if transient else _FRESH_SECONDS
        if not (transient and cached.listing.projects):
            cached.listing = await _own_project(sender, credential, str(error))
    cached.fetched_at = anyio.current_time()


async def _own_project(sender: Sender, credential: Credential, why: str) -> Listing:
    """A key that may not list projects may still describe its own."""
    try:
        reply = await ask(sender, credential, "/cli-auth/validate")
    except ApiError:
        return Listing(error=why)
    if not isinstance(reply, dict) or not reply.get("team_id"):
        return Listing(error=why)
    # Only a user's key reaches more than the project that it was issued for.
    return Listing([issued_project(reply)], complete=not reply.get("user_id"), error=why)
