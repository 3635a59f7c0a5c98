"""Who is calling, and what one call has gathered so far."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import anyio

if TYPE_CHECKING:
    from hookdeck_mcp._account.account import Account
    from hookdeck_mcp._account.projects import Project
    from hookdeck_mcp._api.transport import Transport
    from hookdeck_mcp._table.catalog import Catalog

Progress = Callable[[float, float | None, str | None], Awaitable[None]]


@dataclass
class Session:
    """What one client has chosen with `hookdeck_projects use`."""

    project: "Project | None" = None
    switching: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    """Held during a switch, so that a call sent right behind it sees the new project."""


@dataclass(frozen=True)
class Caller:
    """What the transport knows about one request."""

    session: Session | None = None
    token: str | None = field(default=None, repr=False)
    """The request's bearer token, on a server that asks for one."""
    read_only: bool = False
    project: str | None = None
    progress: Progress | None = None


@dataclass
class Call:
    caller: Caller
    catalog: "Catalog"
    account: "Account"
    transport: "Transport"
    deadline: float
    budget: int
    problems: Sequence[str]
    """What went wrong when the server started."""
    project: "Project | None" = None
    project_argument: str | None = None
    dry_run: bool = False
    notes: list[str] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    """Values that this call has handled, and that no message may repeat."""
    writes_begun: int = 0
    """Writes that were sent and not refused."""
