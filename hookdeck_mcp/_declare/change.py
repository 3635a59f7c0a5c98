"""A change that an action has worked out, and that the core previews, confirms and sends."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from hookdeck_mcp._json import Json

Query = Mapping[str, Any] | Sequence[tuple[str, Any]]


@dataclass(frozen=True)
class Target:
    """What a change works on: `Target("connection", "web_1", "shop -> orders")`.

    A record that does not exist yet has no id. A person's confirmation is bound to the id.
    """

    kind: str
    id: str | None = None
    name: str | None = None


@dataclass(frozen=True)
class Write:
    """One request that changes something: `Write("PUT", "/tickets/7", {"title": "Refund"})`."""

    method: Literal["POST", "PUT", "PATCH", "DELETE"]
    path: str
    body: Any = None
    _: KW_ONLY
    query: Query = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    as_form: bool = False
    """Send the body as a form, not as JSON."""

    @property
    def label(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(frozen=True)
class Undo:
    """The call of this plugin's `tool.action` that puts back what a change replaced.

        Undo("tickets.update", {"id": "7", "title": "The old title"})
        Undo("tickets.delete", lambda created: {"id": created["id"]})

    The second form gets the API's reply. `note` says what the undo does not bring back. If the
    call would hold a secret, be too large or be refused, the core says so in its place.
    """

    action: str
    arguments: Json | Callable[[Any], Json]
    note: str = ""


@dataclass(frozen=True)
class Irreversible:
    """Why a change cannot be undone, in one sentence: `Irreversible("The mail was sent.")`."""

    reason: str


@dataclass(frozen=True)
class Change:
    """What an editing action returns in place of sending its writes.

        @tickets.action(write=True)
        async def rename(api: Api, id: Id, title: str) -> Change:
            '''Give a ticket another title.'''
            ticket = await api.read_for_edit(f"/tickets/{id}")
            return Change(
                Target("ticket", id, ticket["title"]),
                Write("PATCH", f"/tickets/{id}", {"title": title}),
                before=ticket,
                undo=Undo("tickets.rename", {"id": id, "title": ticket["title"]}),
            )

    The return annotation declares it, and gives the action a `dry_run` argument. The action
    itself may only read, and may be run more than once for one call.
    """

    target: Target
    writes: Write | Sequence[Write]
    """Sent in order. With none, nothing needs changing, and the result is `before`."""
    _: KW_ONLY
    undo: Undo | Irreversible
    before: Json | None = None
    """The record as it is, or None if it is new. A preview compares the first write with it."""
    merged: Sequence[str] = ()
    """Fields that the API merges a write into, key by key, where a null removes a key."""
    summary: str = ""
    """What it would do, in a sentence, where the target and the writes do not show that."""
    dependents: Callable[[], Awaitable[Json]] | None = None
    """Fetches what depends on the target. Only a preview or a confirmation calls it."""
    details: Json = field(default_factory=dict)
    """Further fields for both the preview and the result."""
    send: Callable[[], Awaitable[Any]] | None = None
    """Carries the change out, where sending `writes` in order is not enough. Returns the reply."""
    result: Callable[[Any], Any] | None = None
    """Turns the last reply into the result's data, and adds notes on it. It may be async."""
    audit: Json = field(default_factory=dict)
    """Further names and counts for the audit line's target. Never a payload."""

    @property
    def all_writes(self) -> Sequence[Write]:
        return [self.writes] if isinstance(self.writes, Write) else self.writes
