"""Who is calling, and what their session has chosen."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio

from hookdeck_mcp._account.projects import Project

Progress = Callable[[float, float | None, str | None], Awaitable[None]]


@dataclass
class Session:
    """What one client has chosen with `hookdeck_projects use`."""

    project: Project | None = None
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
