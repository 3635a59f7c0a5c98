"""Sends the requests of one call."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import anyio

from hookdeck_mcp._api.request import Reply, Request

if TYPE_CHECKING:  # Listing tools needs no HTTP client, so start-up does not import one.
    from hookdeck_mcp._api.transport import Transport


@dataclass(frozen=True)
class Sender:
    """The transport that all calls share, with one call's deadline and caller."""

    transport: "Transport"
    deadline: float
    caller: str | None = None
    """Whose fair share the requests count against. None where there is only one caller."""

    @property
    def seconds_left(self) -> float:
        return self.deadline - anyio.current_time()

    async def send(self, request: Request) -> Reply:
        return await self.transport.send(request, self.deadline, self.caller)
