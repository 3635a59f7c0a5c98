"""Who is calling, and what their session has chosen."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio

from hookdeck_mcp._account.projects import Project
from hookdeck_mcp._table.read_only import ReadOnly

Progress = Callable[[float, float | None, str | None], Awaitable[None]]


@dataclass
class Session:
    """What one client has chosen with `hookdeck_projects use`."""

    project: Project | None = None
    switching: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))
    """Held during a switch, so that a call sent right behind it sees the new project."""


@dataclass(frozen=True)
class Identity:
    """Who is calling, in words that may be logged."""

    id: str
    """A person's OAuth subject, which outlasts their tokens, or a fingerprint of a fixed token."""
    name: str | None = None
    """The person's email address or name, if their token has one."""


OPERATOR = Identity("local")
"""The caller on stdio, and on an HTTP server that asks for no token."""


@dataclass(frozen=True)
class Caller:
    """What the transport knows about one request."""

    session: Session | None = None
    token: str | None = field(default=None, repr=False)
    """With `--caller-keys`, the request's bearer token, which is the caller's Hookdeck key."""
    identity: Identity = OPERATOR
    share_id: str | None = None
    """Over HTTP, whose fair share of the server the request counts against."""
    read_only: ReadOnly | None = None
    """Why this request may not write, even where the server allows it."""
    project: str | None = None
    progress: Progress | None = None
