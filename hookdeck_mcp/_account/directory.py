"""Which projects a key reaches, asked once however many calls want to know."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
from cachetools import LRUCache

from hookdeck_mcp._account.credentials import Credential
from hookdeck_mcp._account.projects import Project, issued_project, listed_project
from hookdeck_mcp._api.endpoint import fingerprint
from hookdeck_mcp._api.failures import data_of
from hookdeck_mcp._api.request import Request
from hookdeck_mcp._api.sender import Sender
from hookdeck_mcp._errors import ActionError, ApiError, quoted
from hookdeck_mcp._secrets.masking import scrub

_FRESH_SECONDS = 300
_RETRY_SECONDS = 10
_PROJECT_ID = re.compile(r"tm_[A-Za-z0-9_-]+")
_MAX_LISTED = 15


@dataclass(frozen=True)
class Listing:
    projects: Sequence[Project] = ()
    complete: bool = False
    error: str = ""
    """Why it is not complete."""

    def find(self, wanted: str) -> Project:
        """By id or name."""
        matches = [project for project in self.projects if project.id == wanted] or [
            project for project in self.projects if project.is_called(wanted)
        ]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ActionError(f"The project name {quoted(wanted)} is ambiguous: {names(matches)}.")
        if self.complete:
            raise ActionError(
                f"This key reaches no project {quoted(wanted)}. It reaches: {names(self.projects)}."
            )
        if _PROJECT_ID.fullmatch(wanted):
            return Project(wanted)
        raise ActionError(
            f"Projects cannot be listed, so give the id of {quoted(wanted)} (tm_...). {self.error}"
        )


def names(projects: Sequence[Project]) -> str:
    more = ", …" if len(projects) > _MAX_LISTED else ""
    return ", ".join(project.label for project in projects[:_MAX_LISTED]) + more or "none"


@dataclass
class _Cached:
    listing: Listing = field(default_factory=Listing)
    fetched_at: float = float("-inf")
    lifetime: float = 0
    lock: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))


class Directory:
    def __init__(self) -> None:
        self._cache: LRUCache[tuple[str, str], _Cached] = LRUCache(maxsize=1024)

    async def listing(
        self, sender: Sender, credential: Credential, *, fresh: bool = False
    ) -> Listing:
        asked_at = anyio.current_time()
        key = credential.base.url, fingerprint(credential.key)
        cached = self._cache.setdefault(key, _Cached())
        async with cached.lock:
            if cached.fetched_at + (0 if fresh else cached.lifetime) < asked_at:
                await _refresh(cached, sender, credential)
            return cached.listing

    async def find(self, sender: Sender, credential: Credential, wanted: str) -> Project:
        asked_at = anyio.current_time()
        listing = await self.listing(sender, credential)
        try:
            return listing.find(wanted)
        except ActionError:
            # The project may be newer than the listing.
            cached = self._cache.get((credential.base.url, fingerprint(credential.key)))
            if cached and cached.fetched_at > asked_at - _RETRY_SECONDS:
                raise
            return (await self.listing(sender, credential, fresh=True)).find(wanted)


async def ask(sender: Sender, credential: Credential, path: str) -> Any:
    """A GET without a project header, where a stale one would turn a good key into a 401."""
    request = Request(credential.endpoint(), "GET", path)
    reply = await sender.send(request)
    return data_of(request, reply, lambda part: part and scrub(str(part), [credential.key]))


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
        passing = error.status is None or error.status == 429 or error.status >= 500
        cached.lifetime = _RETRY_SECONDS if passing else _FRESH_SECONDS
        if not (passing and cached.listing.projects):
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
